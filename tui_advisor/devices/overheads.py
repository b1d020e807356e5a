"""What threading runtimes cost. OpenMP's figures are measured where they can be; the others are assumed."""

import math
from dataclasses import dataclass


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
