"""The verdict on a loop, and the evidence for it."""

from dataclasses import dataclass
from typing import Literal

from tui_advisor.analysis.records import Location

Verdict = Literal["none", "reduction", "carried"]
FindingKind = Literal["raw", "war", "waw", "call", "exit"]
Basis = Literal["observed", "code", "extrapolated", "suspected"]
KIND_LABELS = {
    "raw": "Read after write",
    "war": "Write after read",
    "waw": "Write after write",
    "call": "Ordered call",
    "exit": "Early exit",
}


@dataclass(frozen=True, slots=True)
class Finding:
    """One reason why two iterations must keep their order.

    Besides the three kinds of data dependence, "call" is I/O or a library's hidden state, and "exit" is a way out of
    the loop that depends on its data.
    """

    kind: FindingKind
    variable: str  # or the allocation site, or the library function; "" if it has no name
    earlier: Location | None  # what the earlier iteration did
    later: Location | None
    distance: int | None  # the least, in source iterations
    through: Literal["memory", "scalar", "library", "control"]
    evidence: Basis  # "suspected" alone gives no verdict
    earlier_stack: tuple[Location, ...] = ()  # the calls that lead from the loop to the access
    later_stack: tuple[Location, ...] = ()


@dataclass(frozen=True, slots=True)
class Reduction:
    variable: str
    operator: str  # "+", "*", "min", "max", "&", "|" or "^"
    location: Location | None
    array: bool  # the place updated moves, as in a histogram; otherwise it is one scalar
    instructions: tuple[int, ...] = ()  # the loads and stores that update it in memory; none for a register


@dataclass(frozen=True, slots=True)
class Private:
    """Storage that each iteration writes before it reads, so that each thread needs its own."""

    variable: str
    location: Location | None
    size: int | None  # bytes of scratch storage; None for a scalar
    last: bool = False  # read after the loop


@dataclass(frozen=True, slots=True)
class Dependence:
    """Of one source loop, over all its compiled copies, callers, threads and processes."""

    verdict: Verdict | None
    reason: str  # one sentence: why the verdict, or why there is none
    observed: float  # share of its iterations that were followed access by access
    findings: tuple[Finding, ...] = ()
    reductions: tuple[Reduction, ...] = ()
    privates: tuple[Private, ...] = ()
    declared: bool = False  # an OpenMP work-sharing loop: parallel on the program's own word

    @property
    def parallel(self) -> bool:
        return self.verdict in ("none", "reduction")

    @property
    def array_updates(self) -> frozenset[int]:
        """The instructions that reduce into arrays: on a GPU each store among them is an atomic."""
        return frozenset(at for each in self.reductions if each.array for at in each.instructions)
