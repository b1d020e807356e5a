"""How much each analysis slows the offload cases, beside perf record, callgrind and cachegrind.

A stopwatch linked into each program says how long it ran, so a tool's own start-up and finishing are listed apart.
Valgrind and `--exhaustive` run once a case, and take most of the time.
"""

import argparse
import json
import os
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean, geometric_mean, median

CASES = Path(__file__).with_name("offload-cases")
STOPWATCH = r"""
#include <stdio.h>
#include <time.h>
static double began;
static double read_clock(void) {
  struct timespec now;
  clock_gettime(CLOCK, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}
__attribute__((constructor)) static void start(void) { began = read_clock(); }
__attribute__((destructor)) static void stop(void) { fprintf(stderr, "stopwatch %.6f\n", read_clock() - began); }
"""
COLLECT = [sys.executable, "-m", "tui_advisor", "collect"]
TOOLS = {
    **{name: [*COLLECT, name, "--"] for name in ("survey", "tripcounts", "memory")},
    "exhaustive": [*COLLECT, "memory", "--exhaustive", "--"],
    "perf record": shlex.split("perf record -q -o perf.data -e cpu-clock -F 1000 --call-graph dwarf --"),
    "callgrind": ["valgrind", "-q", "--tool=callgrind"],
    "cachegrind": ["valgrind", "-q", "--tool=cachegrind", "--cache-sim=yes"],
}
SLOW = ("exhaustive", "callgrind", "cachegrind")


def children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(tool, folder, clock):
    """Seconds inside the program, and seconds beyond them."""
    began = clock()
    done = subprocess.run([*tool, "./app"], cwd=folder, input="", capture_output=True, text=True, check=True)
    inside = sum(float(line.split()[1]) for line in done.stderr.splitlines() if line.startswith("stopwatch "))
    return inside, clock() - began - inside


def row(label, cells):
    print("| " + " | ".join([label, *cells]) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="CASE")
    parser.add_argument("--without", nargs="+", default=[], choices=TOOLS, metavar="TOOL")
    parser.add_argument("--flags", default="", help="more for the compiler; Valgrind cannot run AVX-512")
    parser.add_argument("--repeats", type=int, default=3, help="alternating runs, of which the median is taken")
    parser.add_argument("--cpu", action="store_true", help="CPU time and not wall time, for a busy machine")
    args = parser.parse_args()
    clock, clock_name = (
        (children_cpu_s, "CLOCK_PROCESS_CPUTIME_ID") if args.cpu else (time.monotonic, "CLOCK_MONOTONIC")
    )
    tools = {name: tool for name, tool in TOOLS.items() if name not in args.without and shutil.which(tool[0])}
    ratios, beyond = defaultdict(list), defaultdict(list)
    row("Case", tools)
    row("---", ["---"] * len(tools))
    for case in json.loads((CASES / "truth.json").read_text())["cases"]:
        if args.only and case["name"] not in args.only:
            continue
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "stopwatch.c").write_text(STOPWATCH)
            sources = f"{shlex.quote(os.fspath(CASES.resolve() / case['source']))} stopwatch.c -DCLOCK={clock_name}"
            subprocess.run(
                f"{case['build'].format(src=sources, exe='app')} {args.flags}", shell=True, cwd=folder, check=True
            )
            runs = defaultdict(list)
            for repeat in range(args.repeats):
                for name, tool in {"alone": [], **tools}.items():
                    if not repeat or name not in SLOW:
                        runs[name].append(measure(tool, folder, clock))
        for name in tools:
            ratios[name].append(median(run[0] for run in runs[name]) / median(run[0] for run in runs["alone"]))
            beyond[name].append(runs[name][0][1])  # the first time, with nothing cached
        row(case["name"], [f"{ratios[name][-1]:.2f}x" for name in tools])
    row("Geometric mean", [f"{geometric_mean(ratios[name]):.2f}x" for name in tools])
    row("Worst", [f"{max(ratios[name]):.2f}x" for name in tools])
    row("Mean seconds beyond the program", [f"{fmean(beyond[name]):.1f}" for name in tools])


main()
