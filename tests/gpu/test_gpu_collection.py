"""Real collections: OpenCL on PoCL, OpenMP target on the host, and CUDA against a mock of CUPTI."""

import sys
from pathlib import Path

import pytest

import tui_advisor
from tui_advisor.errors import AdvisorError

PACKAGE = Path(tui_advisor.__file__).parent
PROGRAMS = Path(__file__).parents[1] / "programs/gpu"
BYTES = 16 << 20


def said(profile):
    return " ".join(event.text for event in profile.result.passes["gpu"].events)


def test_counts_bytes_sizes_and_lines(collect, habits, marked):
    trace = collect(habits, "transfer", 6, analysis="gpu").gpu
    tasks = {task.name: task for task in trace.tasks}
    assert (trace.summary.to_device_bytes, trace.summary.from_device_bytes) == (7 * BYTES, 6 * BYTES)
    assert (tasks["spin"].instances, tasks["spin"].grid) == (6, "64")
    assert tasks["copy to device"].site.line == marked("habits.c", "send")
    assert trace.summary.verdict == "transfer-bound"
    assert any("had just been copied back" in advice.text for advice in trace.summary.advice)
    assert "ran on the CPU" in " ".join(trace.warnings)
    events = trace.events
    assert (events.tasks.start >= events.calls.start[events.tasks.call]).all()  # the two clocks were joined


def test_functions_found_with_dlsym_and_a_program_that_insists_on_a_gpu(collect, build, habits):
    program = build("gpu/looked_up.c", "-ldl")
    assert collect(program, "gpu", analysis="gpu").result.main_pass.exit_status == 2
    profile = collect(program, "gpu", analysis="gpu", force_cpu=True)
    summary = profile.gpu.summary
    assert profile.result.main_pass.exit_status == 0
    assert (summary.kernels[0].launches, summary.to_device_bytes, summary.mapped_bytes) == (3, 4 << 16, 2 * 4000)
    assert summary.devices[0].on_cpu


@pytest.mark.parametrize(
    ("habit", "verdict", "state", "mark"),
    [
        ("cpu", "cpu-bound", "running", "think"),
        ("helper", "cpu-bound", "running", "think"),
        ("sleep", "wait-bound", "sleep", "sleep"),
        ("child", "wait-bound", "child", "child"),
    ],
)
def test_why_the_device_was_idle(collect, habits, marked, habit, verdict, state, mark):
    profile = collect(habits, habit, 10, analysis="gpu")
    cause = profile.gpu.summary.idle[0]
    assert profile.result.main_pass.exit_status == 0  # no sleep was cut short
    assert (profile.gpu.summary.verdict, cause.state) == (verdict, state)
    assert marked("habits.c", mark) in (cause.site.line, cause.site.loop_line)


def test_python_lines(collect, build, habits, marked):
    library = build("gpu/steps.c", "-shared", "-fPIC", "-lOpenCL", "-g0")
    trace = collect(sys.executable, PROGRAMS / "steps.py", library, analysis="gpu").gpu
    causes = {cause.state: cause.site.line for cause in reversed(trace.summary.idle) if cause.site}
    assert (causes["sleep"], causes["running"]) == (marked("steps.py", "load"), marked("steps.py", "sum"))
    assert marked("steps.py", "result") in [task.site.line for task in trace.tasks if task.site]


def test_two_processes_share_one_device(collect, habits):
    summary = collect("sh", "-c", f"{habits} gpu 3 & {habits} gpu 4; wait", analysis="gpu").gpu.summary
    assert (len(summary.devices), summary.kernels[0].launches) == (1, 7)


def test_a_killed_program_leaves_its_trace(collect, habits):
    profile = collect(habits, "crash", analysis="gpu")
    assert not profile.result.complete
    assert profile.gpu.summary.kernels[0].launches == 10


def test_past_the_limit_totals_are_kept(collect, habits, monkeypatch):
    monkeypatch.setenv("TUI_ADVISOR_GPU_EVENTS", "100")
    profile = collect(habits, "launch", 150, analysis="gpu")
    summary = profile.gpu.summary
    assert (len(profile.gpu.events.tasks), summary.kernels[0].launches, summary.busy_s) == (100, 150, None)
    assert "Only its first 100 tasks" in said(profile)
    monkeypatch.setenv("TUI_ADVISOR_GPU_EVENTS", "many")
    with pytest.raises(AdvisorError, match="Give a number"):
        collect(habits, "launch", analysis="gpu")


def test_run_traces_a_program_that_uses_a_device(collect, habits):
    profile = collect(habits, "gpu", 40, analysis="offload")
    assert set(profile.result.passes) == {"survey", "gpu"}
    assert profile.gpu.summary.kernels[0].launches == 40


def test_no_device_is_not_an_idle_device(collect, build, habits, advisor, tmp_path):
    plain = collect("sleep", "0.01", analysis="gpu")
    assert "used no GPU" in plain.gpu.summary.problem
    assert (plain.gpu.summary.verdict, plain.gpu.summary.busy_s) == (None, None)
    for kind in ("summary", "gpu"):
        assert "used no GPU" in advisor("report", kind, cwd=plain.result.folder.parents[1]).stdout
    driverless = collect(habits, "gpu", analysis="gpu", env={"OCL_ICD_VENDORS": str(tmp_path)})
    assert "there may be no device" in driverless.gpu.problem
    hip = build(
        "gpu/mock_cuda.c", "-DLIBRARY", "-shared", "-fPIC", f"-I{PACKAGE}/collect/agent/gpu", name="libamdhip64.so"
    )
    assert (
        "HIP, whose work cannot be traced" in collect("true", analysis="gpu", env={"LD_PRELOAD": str(hip)}).gpu.problem
    )


def test_target_regions_that_fall_back_to_the_host(collect, build):
    program = build(PACKAGE / "demo_projects/iso3dfd_target/iso3dfd_target.c", "-fopenmp", "-foffload=disable", "-lm")
    assert "fell back to the host" in collect(program, 24, 2, analysis="gpu").gpu.problem


@pytest.fixture
def mock_cuda(build, collect, monkeypatch):
    headers = f"-I{PACKAGE}/collect/agent/gpu"
    library = build("gpu/mock_cuda.c", "-DLIBRARY", "-shared", "-fPIC", headers, name="libcupti.so.13")

    def run(*arguments, cupti=library, **environment):
        monkeypatch.setenv("TUI_ADVISOR_CUPTI", str(cupti))
        return collect(build("gpu/mock_cuda.c", headers, "-ldl"), *arguments, analysis="gpu", env=environment)

    return run


def test_cupti_records_and_nvtx_ranges(mock_cuda):
    profile = mock_cuda(MOCK_DROPPED="7")
    [task] = profile.gpu.tasks
    assert (task.name, task.instances, task.grid, task.block) == ("scale(float*)", 10, "128x2", "32")
    assert task.range == "[bold]step"
    assert len(profile.gpu.summary.devices) == 2
    assert [(call.name, call.calls) for call in profile.gpu.summary.calls] == [("cudaLaunchKernel", 10)]
    assert "7 records were dropped" in said(profile)


def test_cupti_troubles_are_said(mock_cuda):
    assert "was not found" in mock_cuda(cupti="/nowhere").gpu.problem
    assert "another tool took it" in mock_cuda(MOCK_ERROR="39").gpu.problem
    assert "error 27" in mock_cuda(MOCK_ERROR="27").gpu.problem
    handed_over = mock_cuda("own-profiler").gpu
    assert handed_over.summary.kernels[0].launches == 6
    assert "another tool took it" in handed_over.warnings[0]
