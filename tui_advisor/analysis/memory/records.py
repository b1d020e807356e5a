"""Accesses and the objects they touch. Sizes are bytes."""

from dataclasses import dataclass
from typing import Literal

from tui_advisor.analysis.records import Location
from tui_advisor.project.tables import Int

LINE = 64  # of a CPU cache
_ROUGH = 0.15
StrideClass = Literal["uniform", "unit", "constant", "irregular"]


@dataclass(frozen=True, slots=True)
class Traffic:
    """Between a cache and the level beyond it."""

    fetched: float = 0.0
    written: float = 0.0
    doubt: float = 0.0  # how far `fetched` could be off, for irregular accesses or a working set near the cache's size

    def __add__(self, other: "Traffic") -> "Traffic":
        return Traffic(self.fetched + other.fetched, self.written + other.written, self.doubt + other.doubt)

    def __mul__(self, times: float) -> "Traffic":
        return Traffic(self.fetched * times, self.written * times, self.doubt * times)

    @property
    def bytes(self) -> float:
        return self.fetched + self.written

    @property
    def is_rough(self) -> bool:
        return bool(self.doubt > _ROUGH * self.fetched)


@dataclass(frozen=True, slots=True)
class MemoryObject:
    id: int  # equal in all threads and processes
    kind: str  # as in `trace.Objects`
    name: str  # its name in the source, or where it was allocated
    allocated_at: Location | None
    size: int
    blocks: int


@dataclass(frozen=True, slots=True)
class Step:
    """How an access moves with one source loop around it."""

    node: int  # of the loop in the call tree
    bytes: float | None  # in one source iteration; None where it is irregular, or where no move was seen
    irregular: bool
    factor: float  # source iterations in one trip of the machine loop


@dataclass(slots=True)
class Access:
    """The reads, or the writes, of one instruction in one node of the call tree.

    Unrolling makes several of these from one source access, and vectorising makes one wider. Either way `steps` are per
    source iteration, and `bytes / element` summed over the copies is how often the source access was made.
    """

    node: int
    instruction: int  # row of `code.instructions`
    variable: str  # as the source names it there, else the objects it touches
    write: bool
    element: int  # size of one lane
    size: int  # of one access; of one lane, for a gather or scatter
    executions: float | None  # of the instruction, over the whole run
    bytes: float | None  # over the whole run
    frame_slot: bool  # a spill or local scalar
    objects: tuple[MemoryObject, ...]  # most touched first
    extent: int  # between the lowest and highest address seen, summed over its objects
    steps: tuple[Step, ...]  # from the innermost loop outwards, callers' loops too
    origin: int  # its address with every loop at its first iteration, where the steps are regular
    group: int  # accesses of one group move in step through one object: their origins differ by a fixed offset
    trace: int  # the row of `tree.traces` in which it was seen most, and its row in that shard's `accesses`
    row: int
    samples: Int | None = None  # rows of that shard's `address_samples`

    def step(self, loop: int) -> Step | None:
        """For the loop at this node of the call tree."""
        return next((step for step in self.steps if step.node == loop), None)

    @property
    def stride(self) -> StrideClass | None:
        """In the innermost loop."""
        if not self.steps:
            return None
        inner = self.steps[0]
        if inner.bytes is None:
            return "irregular" if inner.irregular else None
        if not inner.bytes:
            return "uniform"
        whole_vectors = inner.factor == 1 and abs(inner.bytes) == self.size  # as a loop of intrinsics moves
        return "unit" if abs(inner.bytes) <= self.element or whole_vectors else "constant"


@dataclass(frozen=True, slots=True)
class Strides:
    """Shares of a loop's own accesses. Stride 0 counts as unit."""

    unit: float
    constant: float
    irregular: float


@dataclass(frozen=True, slots=True)
class AccessRow:
    """One source access of a loop, over its compiled copies and callers."""

    variable: str
    location: Location | None
    write: bool
    stride: StrideClass | None
    step: float | None  # in one source iteration
    element: int
    bytes: float | None
    footprint: float | None  # in one entry of the loop


@dataclass(frozen=True, slots=True)
class LoopMemory:
    """A source loop's use of memory, over all its callers. A function's strides are in the loop that calls it."""

    strides: Strides | None
    rows: list[AccessRow]  # its own accesses, most bytes first
    footprint: float | None  # of one entry, with the loops and calls inside it
    line_use: float | None  # share of the bytes of the lines it touches that it uses
    least_trips: int | None  # source iterations in one entry, of those that were watched
    most_trips: int | None
