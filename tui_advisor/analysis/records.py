"""What reports, the explorer and the Python API are given. Units are seconds and bytes; None is not measured."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from tui_advisor.analysis.names import file_name, place, short_name
from tui_advisor.libraries import Role


@dataclass(frozen=True, slots=True)
class Location:
    file: str
    line: int

    def __str__(self) -> str:
        return place(self.file, self.line)


@dataclass(frozen=True, slots=True)
class Vector:
    isa: str
    lanes: int
    mask_use: float | None  # share of lanes that were active


@dataclass(frozen=True, slots=True)
class Part:
    """One machine loop of a source loop."""

    kind: str
    address: int
    self_s: float
    trips: int | None
    vector: Vector | None
    factor: float | None = 1.0  # source iterations in one trip


class Work(NamedTuple):
    """What instructions did. Masked-off lanes are left out."""

    instructions: float
    flop: float
    single_flop: float
    vector_flop: float
    fma_flop: float
    integer_ops: float
    loaded: float  # bytes
    stored: float
    loads: float  # instructions; each lane of a gather or scatter is one
    stores: float

    @property
    def bytes(self) -> float:
        return self.loaded + self.stored


class RegionDetails(Protocol):
    """Makes a region's larger records when they are read: kept, those of 50,000 regions would take 25 MB."""

    def work(self, row: int, total: bool) -> Work | None: ...

    def parts(self, row: int) -> list[Part]: ...


@dataclass(slots=True)
class Region:
    """A source loop or function, summed over compiled copies, callers, threads and processes."""

    id: int
    parent: int | None  # lexical
    kind: Literal["loop", "function"]
    name: str  # whole
    module: str
    file: str | None
    line: int | None
    end_line: int | None
    self_s: float
    total_s: float
    elapsed_s: float
    self_elapsed_s: float
    role: str = "user"  # of its module
    explicit: bool = False  # an OpenMP work-sharing loop
    innermost: bool = False  # a loop with no loop written inside it
    imbalance_s: float = 0.0  # of total_s: waiting in an OpenMP runtime
    mpi_s: float = 0.0  # of total_s
    counted: float | None = None  # share of total_s in code that was counted, or that does no arithmetic to count
    calls: int | None = None
    iterations: int | None = None
    vector: Vector | None = None
    data_types: tuple[str, ...] = ()
    traits: tuple[str, ...] = ()
    row: int = -1  # of `code.regions`
    details: RegionDetails | None = field(default=None, repr=False, compare=False)
    instance: str = ""  # its short name, where other instances of its template would have the same

    @property
    def self_work(self) -> Work | None:
        return self.details.work(self.row, total=False) if self.details else None

    @property
    def total_work(self) -> Work | None:
        return self.details.work(self.row, total=True) if self.details else None

    @property
    def parts(self) -> list[Part]:
        return self.details.parts(self.row) if self.details else []

    @property
    def self_flop(self) -> int | None:
        return round(work.flop) if (work := self.self_work) else None

    @property
    def total_flop(self) -> int | None:
        return round(work.flop) if (work := self.total_work) else None

    @property
    def self_bytes(self) -> int | None:
        return round(work.bytes) if (work := self.self_work) else None

    @property
    def total_bytes(self) -> int | None:
        return round(work.bytes) if (work := self.total_work) else None

    @property
    def is_fortran(self) -> bool:
        return bool(re.search(r"\.(f|for|ftn|fpp|f\d\d)$", self.file or "", re.IGNORECASE))

    @property
    def short_name(self) -> str:
        return self.instance or short_name(self.name)

    @property
    def place(self) -> str:
        """ "heat.c:88", or the module where there is no source, with a loop's address in it."""
        if self.file:
            return place(self.file, self.line)
        module, parts = file_name(self.module), self.parts
        return f"{module.partition('.so')[0]}+{parts[0].address:#x}" if parts else module

    @property
    def label(self) -> str:
        if self.role == Role.OPENMP:
            return f"[OpenMP wait] {self.short_name}"
        return f"loop in {self.short_name}" if self.kind == "loop" else self.short_name

    @property
    def title(self) -> str:
        return f"{self.label} at {self.place}" if self.place else self.label


@dataclass(frozen=True, slots=True)
class LineFigures:
    """A source line. Its total includes what it calls."""

    self_s: float
    total_s: float
    executions: int | None  # of its most often run instruction
    flop: int | None
    bytes: int | None


@dataclass(frozen=True, slots=True)
class AssemblyLine:
    address: int  # in its module
    text: str
    file: str
    line: int
    part: str  # of the machine loop it is in, or ""
    self_s: float
    executions: int | None


@dataclass(frozen=True, slots=True)
class Advice:
    id: str
    text: str  # the change to make
    gain_s: float | None = None  # the most elapsed time that following it could save
    evidence: str = ""
