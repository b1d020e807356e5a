"""Sites, their problems, and the predictions for them. Times are seconds."""

from dataclasses import dataclass
from typing import Literal

from tui_advisor.analysis.records import Location

MODELS = ("openmp", "tbb", "other")
SCHEDULES = ("static", "dynamic", "guided")
CPU_COUNTS = (2, 4, 8, 16, 32, 64, 128, 256)
# Each runtime-modelling choice, and how to get it in a real program.
REMEDIES = {
    "site-overhead": "Open one parallel region around the caller's loop, and keep only `omp for` here.",
    "task-overhead": "Use a static schedule, or stop making tasks below some size.",
    "lock-overhead": "Use `omp atomic` or a reduction, or take the lock once for many updates.",
    "lock-contention": "Give each thread its own copy and merge at the end, or split the lock by the data it guards.",
    "chunking": "Hand out iterations in batches: schedule(dynamic, N), or a grain size in TBB.",
    "bandwidth": "Block the loop for the caches, or run on a machine with more memory channels.",
}


@dataclass(frozen=True)
class ThreadingSettings:
    model: str = "openmp"
    cpus: int | None = None  # None for those of the machine that the program ran on
    schedule: str = "static"  # OpenMP's; the other models always balance at run time
    iterations: float = 1.0  # factors on the number of tasks, and on the duration of each
    duration: float = 1.0
    remedies: frozenset[str] = frozenset()  # keys of REMEDIES that are taken as applied


@dataclass(frozen=True, slots=True)
class Problem:
    kind: str
    severity: Literal["error", "warning", "remark"]
    label: str
    text: str
    mend: str  # what should I do next?
    variable: str = ""
    earlier: Location | None = None
    later: Location | None = None
    earlier_stack: tuple[Location, ...] = ()
    later_stack: tuple[Location, ...] = ()


@dataclass(frozen=True, slots=True)
class Site:
    """An annotated site, or a loop whose iterations are its tasks."""

    name: str
    location: Location | None
    annotated: bool
    region: int | None  # the loop itself, or the one that makes an annotated site's tasks
    entries: int | None
    tasks: int | None
    observed: float | None  # share of its tasks that were checked for dependences
    problems: tuple[Problem, ...]

    @property
    def blocked(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)

    @property
    def safe(self) -> bool:
        return self.observed is not None and all(problem.severity == "remark" for problem in self.problems)


@dataclass(frozen=True, slots=True)
class Prediction:
    """`parallel_s` is `serial_s` over the CPUs, plus the four losses."""

    serial_s: float
    parallel_s: float
    imbalance_s: float
    overhead_s: float
    contention_s: float
    bandwidth_s: float

    @property
    def gain(self) -> float:
        return self.serial_s / self.parallel_s
