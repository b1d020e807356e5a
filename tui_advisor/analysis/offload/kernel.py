"""A kernel as the model sees it. It describes the program, and holds nothing of any device."""

from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Literal

from tui_advisor.analysis.offload.operations import Mix

WARP = 32
BLOCK = 256


@dataclass(frozen=True, slots=True)
class Stage:
    """A stretch of one thread's code: the kernel's body, or a loop or call inside it. Figures are for one trip."""

    parent: int = -1  # the body is stage 0
    trips: float = 1  # in one trip of the parent
    uneven: float = 1  # trips of a warp's slowest thread over the average thread's
    longest: float = 1  # and of the launch's slowest thread over that
    clustered: float = 1  # trips of the blocks that do most of the work over the average block's
    work: Mix = field(default_factory=dict)  # of the average thread
    issued: Mix = field(default_factory=dict)  # by a warp, which takes every branch that any of its threads takes
    chain_clocks: float = 0  # the longest path through its arithmetic
    carried_clocks: float = 0  # the part of that which the next trip must wait for
    load_depth: float = 0  # loads that must follow one another
    pipelined: bool = False  # a compiler can unroll it and start the loads of several trips at once


@dataclass(frozen=True, slots=True)
class Request:
    """What one access by the threads of a warp asks of the memory system."""

    l1_clocks: float
    sectors: float
    lines: float
    updates: float  # as an atomic: the lanes in one sector go together, unless two of them share a word


@dataclass(frozen=True, slots=True, eq=False)
class Scatter:
    """What sampled addresses tell of an irregular access."""

    request: Request
    draws: int
    distinct: dict[int, tuple[float, float]]  # by granule: how many those draws touched, and the last rate of new ones
    busiest_word: float  # share of the draws
    busiest_line: float
    of_neighbours: bool  # the request is of threads that were sampled side by side


@dataclass(frozen=True, slots=True, eq=False)
class Stream:
    """Accesses that move together through one array. A step is in bytes, or None where it is irregular."""

    stage: int
    use: Literal["load", "store", "atomic"]
    element: int
    count: float  # in one trip of its stage, by the average thread
    issued: float  # and by a warp
    thread_steps: tuple[float | None, ...]  # for each dimension of `Kernel.shape`
    loop_steps: tuple[float | None, ...]  # for its stage and each one around it, less the body
    extent: float  # the bytes that it stays within
    objects: tuple[int, ...]  # several where pointers are swapped between launches
    offsets: tuple[int, ...] = (0,)
    real: bool = False  # holds floating-point numbers
    private: bool = False  # each thread has its own `extent` bytes
    scatter: Scatter | None = None


@dataclass(frozen=True, eq=False)
class Kernel:
    shape: tuple[float, ...]  # trips of the collapsed loops in the average launch, innermost first
    stages: tuple[Stage, ...]  # parents first
    streams: tuple[Stream, ...]
    launches: float = 1
    reductions: int = 0  # into scalars
    registers: int = 32

    @cached_property
    def threads(self) -> float:
        return prod(self.shape)

    @cached_property
    def _by_stage(self) -> list[tuple[tuple[int, ...], float, float]]:
        found: list[tuple[tuple[int, ...], float, float]] = [((), 1.0, 1.0)]
        for index, stage in enumerate(self.stages[1:], 1):
            path, runs, warp_runs = found[stage.parent]
            found.append(((index, *path), runs * stage.trips, warp_runs * stage.trips * stage.uneven))
        return found

    def path(self, stage: int) -> tuple[int, ...]:
        """This stage and those around it, less the body."""
        return self._by_stage[stage][0]

    def runs(self, stage: int) -> float:
        """Trips of a stage by the average thread."""
        return self._by_stage[stage][1]

    def warp_runs(self, stage: int) -> float:
        return self._by_stage[stage][2]
