"""Strides, footprints and traffic. benchmarks/traffic.py has the comparison with cachegrind."""

import json
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tui_advisor.analysis.memory.patches import covered
from tui_advisor.analysis.roofline.traffic import node_traffic

REPEATS = 3
KIB = 1 << 10


@pytest.fixture(scope="module", params=["-O2", "-O3"])
def profile(request, build, collect):
    return collect(build("traffic.c", request.param), REPEATS, analysis="memory")


def innermost(profile, function):
    loops = (each for each in profile.regions.values() if each.name == function and each.innermost)
    return max(loops, key=lambda each: each.iterations)


def fetched(profile, function, cache):
    nodes = profile.tree.nodes_of(innermost(profile, function).id).tolist()
    return sum(node_traffic(profile, node, cache).fetched for node in nodes) / REPEATS


def test_steps_are_per_source_iteration_for_each_loop(profile):
    (node,) = profile.tree.nodes_of(innermost(profile, "stencil").id)
    stores = [each for each in profile.accesses.of(node) if each.write and each.steps[0].node == node]
    store = max(stores, key=lambda each: each.bytes)
    assert [step.bytes for step in store.steps] == [8, 800, 80_000, 0]
    assert (store.element, store.variable, store.objects[0].name) == (8, "out", "a")


def test_stride_classes(profile):
    rows = profile.memory(innermost(profile, "lookup").id).rows
    assert {row.variable: row.stride for row in rows} == {"out": "unit", "index": "unit", "table": "irregular"}
    columns = profile.memory(innermost(profile, "columns").id)
    assert (columns.strides.unit, columns.strides.constant) == pytest.approx((0.5, 0.5))
    assert (columns.least_trips, columns.most_trips) == (1000, 1000)


def test_footprint_and_line_use(profile):
    assert profile.memory(innermost(profile, "triad").id).footprint == pytest.approx(24e6, rel=0.01)
    assert profile.memory(innermost(profile, "fields").id).line_use == pytest.approx(0.25)


def test_gaps_that_a_vector_loop_loads_and_drops_are_not_used(build, collect):
    profile = collect(build("gaps.c", "-O3"), analysis="memory")
    loop = innermost(profile, "first_fields")
    assert loop.vector and profile.memory(loop.id).line_use == pytest.approx(0.4, rel=0.02)
    assert profile.memory(innermost(profile, "whole_points").id).strides.unit == 1


@pytest.mark.parametrize(
    ("function", "cache", "arrays"),
    [
        ("triad", 512 * KIB, 3),
        ("stencil", 32 * KIB, 4),  # three planes come in again for each one written
        ("stencil", 512 * KIB, 2),
        ("columns", 32 * KIB, 9),  # a line for each element read
        ("columns", 512 * KIB, 2),
    ],
)
def test_traffic_follows_the_cache_size(profile, function, cache, arrays):
    assert fetched(profile, function, cache) == pytest.approx(arrays * 8e6, rel=0.1)


def test_a_stride_of_a_power_of_two_defeats_a_cache_that_is_large_enough(profile):
    assert fetched(profile, "conflicts", 32 * KIB) == pytest.approx(256 * 256 * (64 + 8), rel=0.05)


def test_rows_of_a_sparse_matrix_stream(profile):
    assert fetched(profile, "sparse", 512 * KIB) == pytest.approx(12e6 + 0.8e6, rel=0.15)


def test_a_loop_finds_what_the_one_before_it_left(profile):
    loops = (each for each in profile.regions.values() if each.name == "twice" and each.innermost)
    first, second = (
        node_traffic(profile, profile.tree.nodes_of(each.id)[0], 32 * KIB).fetched
        for each in sorted(loops, key=lambda r: r.line)
    )
    assert first == pytest.approx(REPEATS * 8e6, rel=0.1)
    assert second < first / 10


def test_only_the_long_rows_of_a_triangle_miss(profile):
    missing = sum(16 * i for i in range(3000) if 16 * i > 1.06 * 32 * KIB)
    assert fetched(profile, "triangle", 32 * KIB) == pytest.approx(missing, rel=0.15)


def test_traffic_is_rough_where_the_working_set_is_near_the_cache_size(profile):
    (node,) = profile.tree.nodes_of(innermost(profile, "stencil").id)
    planes = 4 * 100 * 100 * 8
    assert [node_traffic(profile, node, planes * times).is_rough for times in (0.4, 1, 3)] == [False, True, False]


def test_reports(profile, advisor):
    project = profile.result.folder.parent
    # Which loops make the default list depends on a few samples.
    chosen = ",".join(str(innermost(profile, function).id) for function in ("columns", "lookup"))
    text = advisor("report", "memory", "--select", chosen, "--project-dir", project, cwd=project).stdout
    assert "8,000 B" in text
    assert "irregular" in text
    report = json.loads(advisor("report", "memory", "--format", "json", "--project-dir", project, cwd=project).stdout)
    (triad,) = (row for row in report["regions"] if row["id"] == innermost(profile, "triad").id)
    assert triad["strides"] == {"unit": 1, "constant": 0, "irregular": 0}


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.sampled_from([4, 8, 32]), st.lists(st.tuples(st.integers(1, 4), st.integers(1, 9)), min_size=1, max_size=3))
def test_a_nest_covers_what_enumeration_finds(size, levels):
    sweeps, span = [], size
    for gaps, trips in levels:
        sweeps.insert(0, (span * gaps, trips))
        span *= gaps * trips
    starts = map(sum, product(*(range(0, step * trips, step) for step, trips in sweeps)))
    assert covered([(0, size)], sweeps, line=1) == len({start + byte for start in starts for byte in range(size)})
