"""What the tracer records of a program that it can follow only in part."""

from pathlib import Path

import pytest

from tui_advisor.project.trace import TraceShard

STEPS, ROWS, COLUMNS = 400, 300, 1000
GRID = ROWS * COLUMNS * 8


class Trace:
    def __init__(self, profile):
        [(_, self.shard)] = profile.result.shards("memory", TraceShard)
        functions = profile.code.functions
        self.symbols = dict(zip(functions.address.tolist(), functions.symbol.tolist(), strict=True))

    def function(self, context):
        contexts = self.shard.contexts
        while context > 0 and contexts.is_loop[context]:
            context = contexts.parent[context]
        return self.symbols.get(int(contexts.address[context])) if context > 0 else None

    def loops(self, function):
        """With their rows, outermost first."""
        rows = enumerate(self.shard.contexts.rows())
        return [(row, each) for row, each in rows if each.is_loop and self.function(row) == function]


@pytest.fixture(scope="module")
def program(build):
    return build("rewriting/stepper.c", "-fno-tree-vectorize", "-fno-ipa-cp", "-fno-ipa-sra")


@pytest.fixture(scope="module")
def trace(program, collect):
    return Trace(collect(program, STEPS, analysis="memory"))


def test_trips_are_exact_although_most_are_skipped(trace):
    (_, rows), (_, columns) = trace.loops("smooth")
    assert (rows.least_trips, rows.most_trips) == (ROWS - 1, ROWS - 1)
    assert (columns.least_trips, columns.most_trips) == (COLUMNS, COLUMNS)
    assert 0 < columns.followed < 0.1 * STEPS * ROWS * COLUMNS
    assert rows.whole_pairs > 0


def test_steps_are_kept_for_each_enclosing_loop(trace):
    steps = trace.shard.steps
    for (row, _), step in zip(trace.loops("smooth"), (8 * COLUMNS, 8), strict=True):
        own = steps.take(steps.context == row)
        assert set(own.step[own.agreeing > 0]) == {step}
        assert not own.differing.any()


def test_only_the_time_loop_carries_the_grids(trace):
    conflicts = trace.shard.conflicts
    flows = conflicts.take((conflicts.kind == "raw") & conflicts.certain & (conflicts.object >= 0))
    flows = flows.take(trace.shard.objects.size[flows.object] == GRID)
    assert {trace.function(context) for context in flows.context} == {"main"}
    assert set(flows.distance) == {1}


def test_a_rare_read_by_the_host_is_seen(trace):
    flows = trace.shard.flows
    grids = flows.take((trace.shard.objects.size[flows.object] == GRID) & ~flows.write)
    pairs = {(trace.function(each.writer), trace.function(each.toucher)) for each in grids.rows()}
    assert {("fill", "smooth"), ("smooth", "checkpoint")} <= pairs


def test_rows_of_a_matrix_are_pooled(trace):
    objects = trace.shard.objects
    [pool] = objects.take((objects.kind == "heap") & (objects.blocks > 1)).rows()
    assert pool.size == 1024 * pool.blocks > 1024 * 900


def test_exhaustive_follows_every_trip_of_the_chosen_loop(program, collect):
    trace = Trace(collect(program, 20, analysis="memory", select=("stepper.c:24",), exhaustive=True))
    [(_, chosen)] = trace.loops("checkpoint")
    assert chosen.whole == chosen.trips == 2 * ROWS * COLUMNS
    (_, rows), (_, columns) = trace.loops("smooth")
    assert rows.whole == 0
    assert columns.followed < columns.trips / 100


def test_varying_trip_counts_are_sampled_over_the_whole_run(build, collect):
    trace = Trace(collect(build("rewriting/lengthening.c"), analysis="memory", exhaustive=True))
    [_, (inner, _)] = trace.loops("lengthening")
    samples = trace.shard.trip_samples.take(trace.shard.trip_samples.context == inner)
    assert (samples.trips == 1 + samples.outer_trip // 100).all()
    assert (samples.outer_trip[1:] > samples.outer_trip[:-1]).all()
    assert samples.outer_trip[-1] > 80_000
    assert len(samples) < 2500


def test_only_active_and_gathered_lanes_touch_memory(build, collect):
    if "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this processor has no AVX2")
    trace = Trace(collect(build("rewriting/lanes.c", "-mavx2", "-fno-ipa-icf"), analysis="memory"))
    across = (each for each in trace.shard.conflicts.rows() if each.kind not in ("within", "beside"))
    found = {(trace.function(each.context), each.kind, each.distance) for each in across if each.certain}
    assert {each for each in found if each[0] != "main"} == {("earlier_cells", "raw", 1005 // 8 - 900 // 8)}


def test_main_is_not_taken_for_a_callee_of_a_constructor(build, collect):
    trace = Trace(collect(build("rewriting/constructor.c"), analysis="memory"))
    callers = {
        trace.function(row): trace.function(each.parent)
        for row, each in enumerate(trace.shard.contexts.rows())
        if row and not each.is_loop
    }
    assert callers["main"] == callers["prepare"]
