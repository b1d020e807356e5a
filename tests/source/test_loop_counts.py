"""Calls and iterations of optimised loops, against counters written into their source."""

from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest
from loop_counters import true_counts

LOOPS = Path(__file__).parents[1] / "programs" / "loops"
TOLERANCE = 0.02
BUILDS = [
    ("shapes.c", "gcc", "-O0"),
    ("shapes.c", "gcc", "-O2 -fopenmp"),
    ("shapes.c", "gcc", "-O3 -march=native"),
    ("shapes.c", "clang", "-O3 -march=native -fopenmp"),
    ("shapes.cpp", "g++", "-O3 -march=native -fopenmp"),
    ("shapes.f90", "gfortran", "-O2 -fopenmp"),
    ("shapes.f90", "gfortran", "-O3 -fno-inline"),
]


@pytest.fixture(scope="module")
def truth(can_collect, tmp_path_factory):
    return cache(lambda source: true_counts(LOOPS / source, tmp_path_factory.mktemp("counted")))


@pytest.mark.parametrize(("source", "compiler", "flags"), BUILDS)
def test_counts_are_those_of_the_source(source, compiler, flags, build, collect, truth):
    program = build(LOOPS / source, *flags.split(), "-lm", compiler=compiler)
    profile = collect(program, analysis="tripcounts", env={"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"})
    counted = defaultdict(lambda: [0, 0])
    for region in profile.regions.values():
        if region.kind == "loop" and region.file == str(LOOPS / source) and region.line in truth(source):
            counted[region.line][0] += region.calls
            counted[region.line][1] += region.iterations
    faults = {line: list(truth(source)[line].faults(*counts, TOLERANCE)) for line, counts in counted.items()}
    assert {line: each for line, each in faults.items() if each} == {}
    assert len(counted) >= 0.8 * len(truth(source))  # the others were unrolled completely


def test_the_idle_lanes_of_a_pair_of_floats_do_no_flop(build, collect):
    profile = collect(build("loops/pairs.c", "-O2"), analysis="tripcounts")
    [loop] = (each for each in profile.regions.values() if (each.name, each.kind) == ("pull", "loop"))
    assert loop.self_flop == 6 * loop.iterations == 600_000_000
