"""Schedules whose answers are known."""

import pytest

from tui_advisor.analysis.threading.records import ThreadingSettings
from tui_advisor.analysis.threading.simulator import Workload, simulate
from tui_advisor.devices.overheads import Overheads
from tui_advisor.project.sites import Entry

FREE = Overheads(2, site=0, chunk=0, task=0, lock=0, handover=0)


def workload(times, per_bin=1, entries=1, hottest_lock=0.0, longest=None, **fields):
    total = sum(times) * per_bin + fields.get("head_s", 0)
    entry = {"head_s": 0, "between_s": 0, "span_s": 0, "nested_tasks": 0, "locks": 0, "locked_s": 0} | fields
    bins = (per_bin,) * len(times), tuple(time * per_bin for time in times), tuple(longest or times)
    return Workload([Entry(entries, entries * total, total, *entry.values(), *bins)], hottest_lock)


def predict(load, cpus, overheads=FREE, memory_s=(0, 0), **settings):
    return simulate(load, ThreadingSettings(**settings), cpus, overheads, memory_s)


@pytest.mark.parametrize("schedule", ["static", "dynamic", "guided"])
def test_equal_tasks_scale_until_they_run_out(schedule):
    load = workload([1.0] * 64)
    assert [predict(load, cpus, schedule=schedule).gain for cpus in (2, 8, 64, 256)] == pytest.approx(
        [2, 8, 64, 64], 0.04
    )


def test_tasks_that_do_not_divide_evenly_leave_cpus_idle():
    assert predict(workload([1.0] * 5), 4).gain == pytest.approx(5 / 2)


def test_a_giant_task_bounds_the_gain():
    assert predict(workload([100.0] + [1.0] * 100), 16, schedule="dynamic").gain == pytest.approx(2)


def test_a_giant_task_is_not_lost_in_a_bin_of_many():
    load = workload([2.0] + [1.0] * 9, per_bin=1000, longest=[1001.0] + [1.0] * 9)
    assert predict(load, 256, schedule="dynamic").gain == pytest.approx(11000 / 1001, 0.01)


def test_a_triangle_needs_a_dynamic_schedule():
    load = workload([float(n) for n in range(512)], per_bin=100)
    static = predict(load, 4)
    assert static.gain == pytest.approx(16 / 7, 0.01)
    assert static.imbalance_s == pytest.approx(static.parallel_s - static.serial_s / 4)
    assert predict(load, 4, schedule="dynamic").gain == pytest.approx(4, 0.01)


def test_tiny_tasks_lose_to_their_overhead_until_they_are_chunked():
    load, costs = workload([10e-9] * 100, per_bin=10**7), Overheads(2, 0, 100e-9, 0, 0, 0)
    assert predict(load, 2, costs, schedule="dynamic").gain == pytest.approx(2 / 11, 0.01)
    for remedy in ("chunking", "task-overhead"):
        assert predict(load, 2, costs, schedule="dynamic", remedies=frozenset([remedy])).gain == pytest.approx(2, 0.02)


def test_a_short_site_pays_for_each_entry_and_gains_from_longer_tasks():
    load, costs = workload([1e-6] * 2, entries=1000), Overheads(2, 3e-6, 0, 0, 0, 0)
    assert predict(load, 2, costs).gain == pytest.approx(0.5)
    assert predict(load, 2, costs, duration=3).gain == predict(load, 2, costs, iterations=3).gain == pytest.approx(1)


def test_a_hot_lock_serialises_its_share():
    load = workload([1.0] * 256, hottest_lock=1.0, locks=256, locked_s=64.0)
    assert predict(load, 2).gain == pytest.approx(2)
    assert predict(load, 32).gain == pytest.approx(4)
    assert predict(load, 32).contention_s == pytest.approx(56)
    assert predict(load, 32, remedies=frozenset(["lock-contention"])).gain == pytest.approx(32)


def test_work_before_the_first_task_is_serial():
    assert predict(workload([1.0] * 8, head_s=8.0), 8).gain == pytest.approx(16 / 9)


def test_recursive_tasks_scale_beyond_the_outermost_two():
    assert predict(workload([500.0] * 2, nested_tasks=1000, span_s=1.0), 10).gain == pytest.approx(10, 0.01)


def test_memory_bandwidth_is_a_ceiling():
    prediction = predict(workload([1.0] * 64), 16, memory_s=(48.0, 16.0))
    assert (prediction.gain, prediction.bandwidth_s) == pytest.approx((4, 12))
