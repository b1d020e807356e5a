"""Counts that the machine loops alone would get wrong: each is right, or unknown."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from loop_counters import true_counts

from tui_advisor.analysis.code_index import CodeIndex
from tui_advisor.analysis.tallies import LoopCounts
from tui_advisor.project.code import AMOUNT
from tui_advisor.project.counts import Amounts, Calls, Copies, CountsShard, Runs

LOOPS = Path(__file__).parents[1] / "programs" / "loops"
SOURCE = LOOPS / "rearranged.c"
MASKED = ("-O2", "-mllvm", "-prefer-predicate-over-epilogue=predicate-dont-vectorize")
needs_avx2 = pytest.mark.skipif("avx2" not in Path("/proc/cpuinfo").read_text(), reason="the CPU has no AVX2")


def loops_by_line(profile):
    return {region.line: region for region in profile.regions.values() if region.kind == "loop"}


@pytest.fixture(scope="module")
def profile(build, collect):
    program = build(SOURCE, "-O3", "-funroll-loops", "-fopenmp", "-foffload=disable")
    return collect(program, analysis="tripcounts", env={"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"})


@pytest.fixture(scope="module")
def truth(can_collect, tmp_path_factory):
    return true_counts(SOURCE, tmp_path_factory.mktemp("counted"))


@pytest.mark.parametrize(
    ("function", "loops"),
    [
        ("distributed", 1),
        ("split_by_index", 1),
        ("dot", 1),
        ("two_breaks", 1),
        ("checksum", 1),
        ("run_length", 1),
        ("descend", 1),
        ("later_pairs", 2),
        ("repeated", 2),
        ("cleared", 1),
        ("down_columns", 2),
        ("collapsed", 1),
    ],
)
def test_counts_are_exact(function, loops, profile, truth):
    found = {line: loop for line, loop in loops_by_line(profile).items() if loop.name.split("::")[0] == function}
    assert len(found) == loops
    for line, loop in found.items():
        assert loop.iterations == truth[line].iterations
        assert truth[line].shared or loop.calls == truth[line].calls


def test_an_inlined_function_has_calls(profile, truth, line_of):
    [dot] = (region for region in profile.regions.values() if region.kind == "function" and region.name == "dot")
    assert dot.calls == truth[line_of(SOURCE.name, "dot") + 2].calls


def test_interchange_leaves_two_counts_unknown(profile, truth, line_of):
    line = line_of(SOURCE.name, "interchanged")
    outer, inner = (loops_by_line(profile)[each] for each in (line, line + 1))
    assert (outer.calls, outer.iterations) == (truth[line].calls, None)
    assert (inner.calls, inner.iterations) == (None, truth[line + 1].iterations)


def test_copies_that_no_work_tells_apart_are_not_guessed(profile, truth, line_of):
    line = line_of(SOURCE.name, "bodiless")
    assert loops_by_line(profile)[line].iterations in (None, truth[line].iterations)


def test_a_count_that_the_nest_contradicts_is_unknown(profile):
    """As if the compiler had hidden half of an outer loop's iterations."""
    code, shard = profile.tree.index.code, profile.tree.counts.shard
    outer = min(line for line, loop in loops_by_line(profile).items() if loop.name == "later_pairs")
    [scope] = code.scopes.id[code.scopes.region == loops_by_line(profile)[outer].id]
    rows = (code.tallies.scope == scope) & (code.tallies.doubt == 0)
    hidden = np.isin(shard.runs.source, code.tallies.source[rows & (code.tallies.iterations > 0)])
    halved = replace(shard.runs, count=np.where(hidden & (shard.runs.target == 0), 1, shard.runs.count))
    for runs, is_known in ((shard.runs, True), (halved, False)):
        counts = LoopCounts(profile.tree.index, replace(shard, runs=runs))
        assert np.isfinite(counts.figures[1, code.scopes.id[counts.scope] == scope]).all() == is_known


def test_calls_are_not_taken_from_iterations_that_constant_bounds_refute(build, collect, tmp_path):
    """gcc jams two steps, and gives the third one's loop the line of the loop over steps."""
    truth = true_counts(LOOPS / "tails.c", tmp_path)
    loops = loops_by_line(collect(build(LOOPS / "tails.c", "-O3"), analysis="tripcounts"))
    for line, loop in loops.items():
        assert loop.name != "three_steps" or loop.calls in (None, truth[line].calls)


@needs_avx2
def test_an_unmetered_mask_leaves_only_short_loops_unknown(build, collect, line_of):
    program = build(LOOPS / "masked.c", *MASKED, "-march=haswell", compiler="clang")
    loops = loops_by_line(collect(program, analysis="tripcounts"))
    assert loops[line_of("masked.c", "short")].iterations is None
    assert loops[line_of("masked.c", "long")].iterations == pytest.approx(4001 * 100_000, rel=0.005)


def test_the_iterations_of_a_masked_trip_are_its_active_lanes(build, code_of, line_of):
    """Mapped but not run, so that it needs no AVX-512: one trip is given 9 active lanes."""
    index = CodeIndex(code_of(build(LOOPS / "masked.c", *MASKED, "-march=skylake-avx512", compiler="clang")))
    code = index.code
    [scope] = np.flatnonzero(code.regions.line[index.scope_region] == line_of("masked.c", "short"))
    tallies = code.tallies.take((code.tallies.scope == code.scopes.id[scope]) & (code.tallies.doubt == 0))
    first = tallies.source[tallies.target == AMOUNT][0]
    header = code.instructions.loop[index.instruction_rows(first)]
    amounts = Amounts.from_rows([(0, first, 9, 0, 0)])
    shard = CountsShard(Copies.from_rows([]), Calls.from_rows([]), Runs.from_rows([(0, header, 0, 1)]), amounts)
    assert LoopCounts(index, shard).figures[1].sum() == 9


def test_without_the_text_fortran_loops_keep_their_lines(build, code_of, tmp_path):
    source = Path(shutil.copy(LOOPS / "stencil.f90", tmp_path))
    headers = {number for number, line in enumerate(source.read_text().splitlines(), 1) if "! loop" in line}
    programs = [build(source, *flags.split(), compiler="gfortran") for flags in ("-O3", "-O2 -fopenmp")]
    source.unlink()
    for regions in (code_of(program).regions for program in programs):
        assert set(regions.line[regions.kind == "loop"].tolist()) == headers
