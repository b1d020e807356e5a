"""Counts under AVX-512, whose masks and long vectors change the shape of loops."""

from collections import defaultdict
from pathlib import Path

import pytest
from loop_counters import true_counts

TAILS = Path(__file__).parents[1] / "programs" / "loops" / "tails.c"
WIDE = ("-march=skylake-avx512", "-mprefer-vector-width=512")
FOLDED = "-mllvm -prefer-predicate-over-epilogue=predicate-dont-vectorize"
TRIPS = 512 * 20_000  # of each loop of lanes.c

pytestmark = pytest.mark.skipif("avx512vl" not in Path("/proc/cpuinfo").read_text(), reason="the CPU has no AVX-512")


@pytest.fixture(scope="module")
def truth(can_collect, tmp_path_factory):
    return true_counts(TAILS, tmp_path_factory.mktemp("counted"))


@pytest.mark.parametrize(
    ("compiler", "flags", "may_be_unknown"),
    [
        ("gcc", "-O3", {"interchanged", "overwritten", "three_steps"}),
        ("gcc", "-Ofast -funroll-loops", {"interchanged", "guarded", "overwritten", "three_steps"}),
        ("clang", "-O3", set()),
        ("clang", "-O3 -mtune=generic", set()),
        ("clang", f"-O2 {FOLDED}", {"overwritten"}),
    ],
)
def test_counts_are_right_or_unknown(compiler, flags, may_be_unknown, build, collect, truth):
    profile = collect(build(TAILS, *WIDE, *flags.split(), compiler=compiler), analysis="tripcounts")
    loops = [each for each in profile.regions.values() if each.kind == "loop" and each.line in truth]
    unknown = {loop.name for loop in loops if None in (loop.calls, loop.iterations)}
    assert unknown <= may_be_unknown
    faults = defaultdict(list)
    for loop in (each for each in loops if each.name not in unknown):
        faults[loop.name] += truth[loop.line].faults(loop.calls, loop.iterations, 0.02)
    assert {name: each for name, each in faults.items() if each} == {}
    assert len(faults) + len(unknown) == 10


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_only_active_lanes_work_and_the_programmers_masks_end_no_loop(compiler, build, collect):
    profile = collect(build("loops/lanes.c", *WIDE, compiler=compiler), analysis="memory")
    loops = {each.name: each for each in profile.regions.values() if each.kind == "loop"}
    flop = {"merged": 10, "narrow": 2, "gathered": 5, "strided": 5, "packed": 5}
    assert {name: (loops[name].iterations, loops[name].self_flop) for name in flop} == {
        name: (TRIPS, TRIPS * count) for name, count in flop.items()
    }
    assert (loops["merged"].vector.mask_use, loops["narrow"].vector.mask_use) == (5 / 8, 2 / 4)
    assert (loops["narrow"].self_bytes, loops["gathered"].self_bytes) == (TRIPS * 2 * 16, TRIPS * (32 + 2 * 40))
    assert profile.accesses.loop(loops["strided"].id).strides.irregular == 0
    assert profile.accesses.loop(loops["gathered"].id).strides.irregular > 0.5
