"""Measures the OpenMP runtime's overheads on this machine."""

import ctypes
import json
import os
import subprocess
import sys
from pathlib import Path

from tui_advisor.devices.overheads import ASSUMED, Overheads

_MOST_THREADS = 16  # in the measurement
_COSTS = ("site", "chunk", "task", "lock", "handover")  # in the order of openmp/overheads.c
_DISTURBED = 2e-6  # for each thread: an operation that takes longer has waited for a core


def measure_openmp() -> Overheads:
    """In a process of its own, since the runtime leaves threads behind. Assumed figures where it cannot be measured."""
    threads = min(len(os.sched_getaffinity(0)), _MOST_THREADS)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("OMP_", "GOMP_"))}
    if threads > 1:
        command = [sys.executable, "-P", "-m", __name__, str(threads)]
        done = subprocess.run(command, env=environment | {"OMP_PROC_BIND": "true"}, capture_output=True, check=False)
        costs = json.loads(done.stdout or "[]")
        if costs and max(costs) < _DISTURBED * threads:
            return Overheads(
                threads, **{name: max(cost, 1e-9) for name, cost in zip(_COSTS, costs, strict=True)}, measured=True
            )
    return ASSUMED["openmp"]


if __name__ == "__main__":
    results = (ctypes.c_double * len(_COSTS))()
    if ctypes.CDLL(str(Path(__file__).with_name("liboverheads.so"))).measure_overheads(int(sys.argv[1]), results) & 1:
        print(list(results))
