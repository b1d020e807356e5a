"""Predicted gains against real OpenMP runs on this machine's cores, and what timing the tasks costs.

Run it on an idle machine: python benchmarks/suitability.py [CASE...]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).parent / "threading" / "cases.c"
TOOL = [sys.executable, "-m", "tui_advisor"]
TOLERANCE = 0.15
RUNS = 5
CASES = [
    ("even", "static"),
    ("triangle", "static"),
    ("triangle", "dynamic"),
    ("giant", "dynamic"),
    ("mandelbrot", "static"),
    ("product", "static"),
    ("short_loops", "static"),
    ("tiny_tasks", "dynamic"),
    ("triad", "static"),
    ("hot_lock", "static"),
    ("light_lock", "static"),
]


def output(*command, cwd=None, **variables):
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, check=True, capture_output=True, text=True)
    return done.stdout


def best_seconds(program, **variables):
    return min(float(output(program, **variables).split()[0]) for _ in range(RUNS))


def measure(case, schedule, cpus, folder):
    """The predicted gain, the real one, and the slowdown of the timed run."""
    include = output(*TOOL, "include-dir").strip()
    for name, flags in (("serial", []), ("threaded", ["-fopenmp"])):
        output("gcc", "-O2", "-g", f"-I{include}", f"-DCASE={case}", *flags, SOURCE, "-o", folder / name, "-lm")
    lines = [number for number, text in enumerate(SOURCE.read_text().splitlines(), 1) if f"@{case} " in text]
    selection = [f"--select={SOURCE.name}:{line}" for line in lines]
    timed_s = float(output(*TOOL, "collect", "suitability", *selection, "--", folder / "serial", cwd=folder).split()[0])
    report = output(
        *TOOL, "report", "suitability", "--format=json", f"--cpus={cpus}", f"--schedule={schedule}", cwd=folder
    )
    serial_s = best_seconds(folder / "serial")
    threaded_s = best_seconds(
        folder / "threaded", OMP_NUM_THREADS=str(cpus), OMP_SCHEDULE=schedule, OMP_PROC_BIND="true"
    )
    return json.loads(report)["sites"][0]["gain"], serial_s / threaded_s, timed_s / serial_s


def main():
    cpus, errors = len(os.sched_getaffinity(0)), []
    if os.getloadavg()[0] > 1:
        print("This machine is busy, so the measured gains may be too low.", file=sys.stderr)
    print(f"{cpus} CPUs\n| Case | Schedule | Predicted | Measured | Error | Timed run |\n|---|---|---|---|---|---|")
    for case, schedule in (each for each in CASES if each[0] in sys.argv[1:] or not sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            predicted, real, slowdown = measure(case, schedule, cpus, Path(folder))
        errors.append(predicted / real - 1)
        print(
            f"| {case} | {schedule} | {predicted:.2f}x | {real:.2f}x | {errors[-1]:+.0%} | {slowdown:.2f}x |",
            flush=True,
        )
    within = sum(abs(error) <= TOLERANCE for error in errors)
    print(f"{within} of {len(errors)} within {TOLERANCE:.0%}")
    return int(within < len(errors))


if __name__ == "__main__":
    sys.exit(main())
