"""What reports, the explorer and the Python API are given. Units are seconds and bytes; None is not measured."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, slots=True)
class Location:
    file: str
    line: int


@dataclass(frozen=True, slots=True)
class Vector:
    isa: str
    lanes: int
    mask_use: float


@dataclass(frozen=True, slots=True)
class Part:
    """One machine loop of a source loop."""

    kind: str
    address: int
    self_s: float
    trips: int | None
    vector: Vector | None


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
    parts: list[Part] = field(default_factory=list)
    calls: int | None = None
    iterations: int | None = None
    self_flop: int | None = None
    total_flop: int | None = None
    self_bytes: int | None = None
    total_bytes: int | None = None
    vector: Vector | None = None


@dataclass(slots=True)
class CallPath:
    """A region as reached by one chain of calls and loops: a row of the top-down tree."""

    node: int  # row in the call tree
    region: int
    self_s: float
    total_s: float
    elapsed_s: float
    calls: int | None
    iterations: int | None
    total_flop: int | None
    total_bytes: int | None
    children: list["CallPath"] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Advice:
    id: str
    text: str
    gain_s: float | None = None  # the most that following it could save
