"""On a machine with an NVIDIA GPU and nvcc: are the GPU trace's verdicts and figures right, and what does it cost?

Usage: gpu_trace.py [--ports FOLDER] [--keep FOLDER]. The ports are CUDA programs that report their own launches, bytes
and kernel times, as those of the offload cases do.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from tui_advisor.analysis.profile import Profile
from tui_advisor.project.store import Project

PROGRAMS = Path(__file__).resolve().parents[1] / "tests/programs/gpu"
HABITS = {
    "gpu": ("gpu-bound", 20), "cpu": ("cpu-bound", 20), "sleep": ("wait-bound", 20), "child": ("wait-bound", 10),
    "transfer": ("transfer-bound", 20), "constant": ("transfer-bound", 20), "launch": ("launch-bound", 3000),
    "narrow": ("gpu-bound", 20), "streams": ("gpu-bound", 20), "waits": ("gpu-bound", 40), "graph": ("gpu-bound", 50),
    "window": ("gpu-bound", 20), "crash": ("launch-bound", 20), "managed": ("transfer-bound", 20),
}  # fmt: skip


def output(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False).stdout


def trace(project, *command):
    printed = output(sys.executable, "-m", "tui_advisor", "collect", "gpu", "--project-dir", project, "--", *command)
    return printed, Profile(Project.open(project).result()).gpu.summary


def build(source, folder, *flags):
    lib = Path(shutil.which("nvcc")).resolve().parents[1] / "lib64"
    command = ["nvcc", "-O2", "-g", "-std=c++17", "-arch=native", "-x", "cu", source, "-o", folder / source.stem]
    subprocess.run([*command, "-Xlinker", f"-rpath={lib}", *flags], check=True)
    return folder / source.stem


def judge_habits(program, folder):
    for habit, (expected, rounds) in HABITS.items():
        _, summary = trace(folder / f"habit-{habit}", program, habit, rounds)
        launches = sum(kernel.launches for kernel in summary.kernels)
        advice = " ".join(each.id for each in summary.advice)
        print(f"{habit:9} {summary.verdict} (expected {expected}), {launches} kernels; {summary.problem or advice}")


def measure_cost(program, folder):
    for habit, rounds in (("launch", 100_000), ("gpu", 500)):
        plain, traced = [], []
        for _ in range(3):
            plain.append(float(output(program, habit, rounds).split()[-2]))
            traced.append(float(trace(folder / f"cost-{habit}", program, habit, rounds)[0].split()[-2]))
        plain, traced = median(plain), median(traced)
        print(f"{rounds} x {habit}: {plain:.4f} s, traced {traced:.4f} s: {traced / plain - 1:+.1%}, ", end="")
        print(f"{(traced - plain) / rounds * 1e6:+.2f} us a launch")


def judge_port(port, folder):
    """A port does its region once as a warm-up, and then as often as it is told. Short kernels need several runs."""

    def own_runs(more):
        runs = [json.loads(line) for line in output(port, "traced", more).splitlines()]
        return runs, sum(seconds for run in runs for _, seconds in run["kernels"].values())

    runs, own_s = own_runs(0)
    if own_s < 1e-3:
        runs, own_s = own_runs(9)
    _, summary = trace(folder / f"port-{port.name}", port, "timed", len(runs) - 1)
    traced = [sum(kernel.launches for kernel in summary.kernels), summary.to_device_bytes, summary.from_device_bytes]
    own = [sum(run[key] for run in runs) for key in ("launches", "to_device_bytes", "from_device_bytes")]
    print(f"{port.name:15} counts and bytes {'equal' if traced == own else 'DIFFER'}; kernels {own_s:.6f} s, ", end="")
    print(f"traced {summary.kernel_s / own_s - 1:+.1%}; {summary.verdict}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ports", type=Path)
    parser.add_argument("--keep", type=Path, help="where to leave the projects")
    args = parser.parse_args()
    sources = (
        [path for path in sorted(args.ports.glob("*.cu")) if "#define TOLERANCE" in path.read_text()]
        if args.ports
        else []
    )
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        folder = args.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        ports = pool.map(lambda source: build(source, Path(scratch), "-lcupti"), sources)
        habits = build(PROGRAMS / "habits.c", Path(scratch))
        ports = list(ports)
        judge_habits(habits, folder)
        measure_cost(habits, folder)
        for port in ports:
            judge_port(port, folder)


if __name__ == "__main__":
    main()
