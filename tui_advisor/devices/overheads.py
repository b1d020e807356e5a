"""What threading runtimes cost. OpenMP's figures are measured on this machine; the others are assumed."""

import ctypes
import json
import math
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

_MOST_THREADS = 16  # in the measurement
_COSTS = ("site", "chunk", "task", "lock", "handover")  # in the order of openmp/overheads.c
_DISTURBED = 2e-6  # for each thread: an operation that takes longer has waited for a core


@dataclass(frozen=True)
class Overheads:
    """Seconds, with `threads` threads."""

    threads: int
    site: float  # to start and join a parallel region
    chunk: float  # to hand out iterations at run time
    task: float
    lock: float  # to take and release one that no other thread uses
    handover: float  # the same for one that another thread had last
    measured: bool = False

    def site_at(self, cpus: int) -> float:
        """Threads are woken and joined through a tree."""
        return self.site * math.log2(cpus) / math.log2(self.threads)


ASSUMED = {
    "openmp": Overheads(2, site=1e-6, chunk=60e-9, task=400e-9, lock=15e-9, handover=120e-9),
    "tbb": Overheads(2, site=2e-6, chunk=200e-9, task=200e-9, lock=15e-9, handover=120e-9),
    "other": Overheads(2, site=30e-6, chunk=1e-6, task=1e-6, lock=25e-9, handover=300e-9),
}


def measure_openmp() -> Overheads:
    """In a process of its own, since the runtime leaves threads behind. Assumed figures where it cannot be measured."""
    threads = min(len(os.sched_getaffinity(0)), _MOST_THREADS)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("OMP_", "GOMP_"))}
    if threads > 1:
        command = [sys.executable, "-I", __file__, str(threads)]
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
