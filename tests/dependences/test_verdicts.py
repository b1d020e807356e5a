"""Loops with known answers, collected for real. The answers are model-labelled, in each function's name."""

import re
import subprocess
from pathlib import Path

import pytest

# Where a compiler's rewriting is known to cost the right answer. None may be called safer than it is.
EXCUSED = {
    "reduction_max_through_pointer",  # clang threads the jumps of an unrolled loop
    "reduction_bin_maxima",  # gcc loads the next iteration's bin early
    "reduction_greatest",  # unoptimised std::max returns a reference
}


def verdicts(profile):
    """Of each named function's outermost loops."""
    for loop in profile.regions.values():
        named = re.search(r"(none|reduction|carried)_\w+", loop.name)
        if named and loop.kind == "loop" and profile.regions[loop.parent].kind != "loop":
            yield named[0], named[1], profile.dependences[loop.id]


@pytest.fixture(scope="module")
def arrays(build, collect):
    return collect(build("dependences/arrays.c", "-lm"), analysis="dependencies")


def check(profile, least):
    found = list(verdicts(profile))
    assert len(found) >= least
    assert [name for name, truth, got in found if got.parallel and truth != "none" and got.verdict != truth] == []
    assert {name: got.reason for name, truth, got in found if got.verdict != truth and name not in EXCUSED} == {}


@pytest.mark.parametrize(
    ("source", "compiler", "level", "least"),
    [
        ("scalars.c", "gcc", "-O0", 65),
        ("scalars.c", "gcc", "-O3", 65),
        ("scalars.c", "clang", "-O2", 65),
        ("pieces.c", "gcc", "-O2", 20),
        ("pieces.c", "gcc", "-O3", 20),
        ("pieces.c", "clang", "-O3", 20),
        ("containers.cpp", "g++", "-O2", 15),
        ("fields.f90", "gfortran", "-O2", 10),
    ],
)
def test_verdicts(build, collect, source, compiler, level, least):
    check(collect(build(f"dependences/{source}", level, "-lm", compiler=compiler), analysis="dependencies"), least)


@pytest.mark.skipif("avx512vl" not in Path("/proc/cpuinfo").read_text(), reason="the CPU has no AVX-512")
@pytest.mark.parametrize(("compiler", "width"), [("gcc", 256), ("gcc", 512), ("clang", 512)])
def test_verdicts_under_masks(build, collect, compiler, width):
    flags = "-O3", "-march=skylake-avx512", f"-mprefer-vector-width={width}", "-lm"
    program = build("dependences/masks.c", *flags, compiler=compiler)
    profile = collect(program, analysis="dependencies")
    check(profile, 50)
    alone = subprocess.run([program], capture_output=True, text=True, check=True).stdout
    assert all(alone in each.output for each in profile.result.passes.values())


def test_a_chain_of_calls_is_carried_whichever_register_holds_the_pointer(build, collect):
    profile = collect(build("dependences/scalars.c", "-O3", "-funroll-loops", "-lm"), analysis="dependencies")
    assert [name for name, truth, got in verdicts(profile) if got.parallel and truth == "carried"] == []


def test_verdicts_through_memory(arrays):
    check(arrays, 28)


@pytest.mark.parametrize("level", ["-O2", "-O3"])
def test_swept_loops_lose_no_meeting(build, collect, level):
    profile = collect(build("rewriting/sweeps.c", level, "-lm"), analysis="dependencies", exhaustive=True)
    check(profile, 12)
    found = {name: got for name, _, got in verdicts(profile)}
    assert {name for name, got in found.items() if got.findings and got.findings[0].evidence != "observed"} == set()
    assert found["none_in_place"].observed > 0.99
    assert found["carried_far_back"].findings[0].distance == 15_000


def test_an_interchange_does_not_hide_a_dependence(build, collect):
    profile = collect(build("dependences/interchanged.c", "-O3"), analysis="dependencies")
    found = {loop.line: profile.dependences[loop.id] for loop in profile.regions.values() if loop.kind == "loop"}
    assert (found[10].verdict, found[11].verdict) == ("none", "carried")
    assert not found[16].parallel


def test_findings_give_kind_distance_variable_and_calls(arrays):
    found = {name: got for name, _, got in verdicts(arrays)}
    far, ahead, generator = (
        found[f"carried_{name}"].findings[0] for name in ("very_far", "very_far_ahead", "generator")
    )
    assert (far.kind, far.variable, far.distance) == ("raw", "a", 980_003)
    assert (ahead.kind, ahead.distance) == ("war", 666_666)
    assert (generator.variable, generator.distance, len(generator.later_stack)) == ("state", 1, 1)


def test_scratch_storage_and_reductions_are_named(arrays):
    found = {name: got for name, _, got in verdicts(arrays)}
    assert [each.variable for each in found["none_scratch_row"].privates] == ["row"]
    assert [(each.variable, each.operator, each.array) for each in found["reduction_forces"].reductions] == [
        ("force", "+", True)
    ]
    assert [each.array for each in found["reduction_in_callee"].reductions] == [False]
    assert 0 < found["none_far_halves"].observed < 1
