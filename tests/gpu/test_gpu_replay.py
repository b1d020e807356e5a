"""Traces recorded on an H100, of tests/programs/gpu, the OpenMP and OpenCL demos, and CUDA and OpenACC ports."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from tui_advisor.analysis.gpu.compare import compare_gpu

CASES = Path(__file__).parents[2] / "benchmarks/offload-cases"


def advice(summary):
    return {each.id: each.text for each in reversed(summary.advice)}


@pytest.mark.parametrize(
    ("name", "verdict", "earned"),
    [
        ("habit-gpu", "gpu-bound", set()),
        ("habit-graph", "gpu-bound", set()),
        ("habit-cpu", "cpu-bound", {"host-work"}),
        ("habit-sleep", "wait-bound", {"host-wait"}),
        ("habit-transfer", "transfer-bound", {"repeated-copies", "pageable-copies"}),
        ("habit-constant", "transfer-bound", {"repeated-copies", "pageable-copies"}),
        ("habit-launch", "launch-bound", {"tiny-kernels"}),
        ("habit-narrow", "gpu-bound", {"small-grid"}),
        ("habit-waits", "gpu-bound", {"needless-waits", "host-work"}),
        ("habit-managed", "transfer-bound", {"page-faults"}),
        ("port-triad", "gpu-bound", {"outer-copies", "pageable-copies"}),
        ("opencl", "cpu-bound", {"host-work", "repeated-copies"}),
    ],
)
def test_verdict_and_advice(replay, name, verdict, earned):
    summary = replay(name).gpu.summary
    assert (summary.verdict, set(advice(summary))) == (verdict, earned)
    assert sum(summary.shares.values()) == pytest.approx(1)
    assert all(0 < each.gain_s < summary.elapsed_s for each in summary.advice)


def test_managed_memory_moves_each_page_once(replay):
    summary = replay("habit-managed").gpu.summary
    assert (summary.to_device_bytes, summary.from_device_bytes) == (20 * 4 << 20, 0)


def test_openacc(replay):
    kernels = replay("openacc").gpu.summary.kernels
    assert {(each.name.partition("$")[0], each.launches) for each in kernels} == {
        ("clear", 15),
        ("deposit", 15),
        ("push", 15),
    }


def test_only_small_grids_are_underuse(replay):
    assert [replay(name).gpu.summary.underused for name in ("habit-narrow", "habit-gpu")] == [True, False]


@pytest.mark.parametrize("name", ["jacobi2d", "triad"])
def test_a_port_has_its_own_counts_and_times(replay, name):
    truth = next(case for case in json.loads((CASES / "truth.json").read_text())["cases"] if case["name"] == name)
    summary = replay(f"port-{name}").gpu.summary
    assert sum(kernel.launches for kernel in summary.kernels) == truth["launches"]
    assert (summary.to_device_bytes, summary.from_device_bytes) == (
        truth["to_device_bytes"],
        truth["from_device_bytes"],
    )
    assert summary.kernel_s == pytest.approx(truth["kernel_s"], rel=0.03)


def test_keeping_the_fields_on_the_device_mends_the_openmp_port(replay):
    profiles = [replay(f"iso3dfd-{name}") for name in ("naive", "tuned")]
    naive, tuned = (profile.gpu.summary for profile in profiles)
    change = compare_gpu(*profiles)
    assert change.before.total_s > 5 * change.after.total_s
    assert change.kernels[0].before_s == pytest.approx(change.kernels[0].after_s, rel=0.1)
    assert (naive.verdict, tuned.verdict) == ("transfer-bound", "gpu-bound")
    assert "iso3dfd_target.c:18" in advice(naive)["repeated-copies"]
    assert "repeated-copies" not in advice(tuned)


def test_pytorch_loader_and_item_are_named(replay, marked):
    trace = replay("train").gpu
    summary, found = trace.summary, advice(trace.summary)
    assert summary.verdict == "wait-bound"
    assert f"train.py:{marked('train.py', 'loader')}" in found["host-wait"]
    assert "data loader" in found["host-wait"]
    assert (
        f"100 reads of a single result at train.py:{marked('train.py', 'item')} (as by .item()"
        in found["needless-waits"]
    )
    ranges = {row.name: row for row in summary.ranges}
    assert ranges["backward"].instances == 100
    assert ranges["backward"].device_s > ranges["forward"].device_s  # though another thread launches it
    assert summary.devices[0].utilisation == pytest.approx(summary.shares["gpu"], abs=0.1)


@pytest.mark.parametrize("name", ["habit-streams", "two"])
def test_overlap_of_streams_or_processes_counts_once(replay, name):
    summary = replay(name).gpu.summary
    assert len(summary.devices) == 1
    assert summary.kernel_s <= summary.span_s
    assert summary.kernels[0].total_s > 1.8 * summary.kernel_s


def test_each_of_two_cards_has_its_own_idle_time(replay):
    def one_after_the_other(shards):
        second = shards[1]
        second.devices = replace(second.devices, key=["card 1"])
        delay = int(shards[0].tasks.end.max() - second.tasks.start.min())
        for table in (second.tasks, second.calls):
            table.start, table.end = table.start + delay, table.end + delay

    summary = replay("two", one_after_the_other).gpu.summary
    assert [round(device.busy, 1) for device in summary.devices] == [0.5, 0.5]
    assert summary.shares["gpu"] == pytest.approx(0.5, abs=0.02)


def test_graph_kernels_are_counted_at_the_graphs_launch(replay, marked):
    [task] = replay("habit-graph").gpu.tasks
    assert (task.instances, task.site.line) == (250, marked("habits.c", "graph"))


def test_profiler_start_and_stop_bound_the_trace_and_ranges_group_it(replay):
    assert {task.range: task.instances for task in replay("habit-window").gpu.tasks} == {
        "even": 5,
        "odd": 5,
        "step": 10,
    }


def test_windows_add_up_to_the_whole(replay):
    trace = replay("train").gpu
    first, last = trace.span
    middle = (first + 2 * last) // 3
    windows = [(first, middle), (middle, last)]
    for share, whole in trace.balance().shares.items():
        parts = [trace.balance(window) for window in windows]
        assert sum(part.shares[share] * part.span_s for part in parts) == pytest.approx(whole * trace.summary.span_s)
    kernel_s = sum(task.total_s for window in windows for task in trace.tasks_in(window) if task.kind == "kernel")
    assert kernel_s == pytest.approx(sum(kernel.total_s for kernel in trace.summary.kernels))
    assert trace.balance((0, first)).verdict is None


def test_reports_and_export(replay, advisor):
    folder = replay("two").result.folder.parents[1]
    contract = json.loads(advisor("report", "--format", "json", cwd=folder).stdout)["gpu"]
    assert contract["verdict"] == "gpu-bound"
    assert [(kernel["name"], kernel["launches"]) for kernel in contract["kernels"]] == [("spin(float*, int)", 400)]
    events = json.loads(advisor("report", "--format", "chrome", cwd=folder).stdout)["traceEvents"]
    kernels = [event for event in events if event.get("cat") == "kernel"]
    assert sum(event["dur"] for event in kernels) / 1e6 == pytest.approx(contract["kernels"][0]["total_s"])
    assert len({event["tid"] for event in kernels}) == 2
    assert "gpu-bound" in advisor("report", "gpu", cwd=folder).stdout


def test_projection_beside_the_port(replay, build, collect, advisor):
    original = collect(build(CASES / "jacobi2d.c", "-lm"), analysis="offload").result.folder.parent
    port = replay("port-jacobi2d").result.folder.parent
    found = json.loads(advisor("compare", port, original, "--format", "json", cwd=port).stdout)["gpu"]
    assert found["before"]["launches"] == found["after"]["launches"] == 500
    [pair] = found["kernels"]
    assert pair["loop"].startswith("jacobi2d.c:")
    assert pair["kernel"].startswith("relax")
    assert pair["after_s"] == pytest.approx(pair["before_s"], rel=0.5)
    assert "achieved" in advisor("compare", original, port, cwd=port).stdout
