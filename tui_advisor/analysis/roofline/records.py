"""The roofline's dots, and what limits each loop."""

from dataclasses import dataclass
from typing import Literal

Arithmetic = Literal["float", "f64", "f32", "integer"]


@dataclass(frozen=True, slots=True)
class Dot:
    region: int
    operations: float  # FLOP or integer operations; 0 for a loop that only moves data
    elapsed_s: float
    share: float  # of the elapsed time in which the program was running
    threads: int  # that were busy, on average
    traffic: dict[str, float]  # bytes: "L1" is all loads and stores; "L2", "L3" and "DRAM" come with the memory pass

    @property
    def rate(self) -> float:
        return self.operations / self.elapsed_s

    def intensity(self, level: str = "L1") -> float | None:
        return self.operations / self.traffic[level] if self.traffic.get(level) else None

    def bandwidth(self, level: str = "L1") -> float | None:
        return self.traffic[level] / self.elapsed_s if level in self.traffic else None


@dataclass(frozen=True, slots=True)
class Limit:
    """The least time that one resource needs for a loop's own work, as it is compiled."""

    name: str  # a roof's, or one of those in `limits`
    kind: Literal["compute", "memory", "latency"]
    least_s: float
    evidence: str


@dataclass(frozen=True, slots=True)
class Bottleneck:
    region: int
    elapsed_s: float  # its own
    limits: tuple[Limit, ...]  # the one that binds it, then the tightest first
    ideal_s: float  # its operations at the top roof, or the least traffic that its data allows: the slower
    threads: int
    decoy: str | None  # a roof that its cache-aware dot lies just under, and that is not the culprit
    has_traffic: bool  # beyond L1
    cause: str
    explained: bool  # what binds it accounts for a fair part of its time

    @property
    def reason(self) -> str:
        aside = f" Its dot lies just under the {self.decoy} roof, but that is not the culprit." if self.decoy else ""
        return self.cause + aside

    @property
    def bound(self) -> Limit:
        return self.limits[0]

    @property
    def headroom(self) -> float:
        """How many times faster it could run before it meets a limit."""
        return max(1.0, self.elapsed_s / max(limit.least_s for limit in self.limits))

    @property
    def is_sure(self) -> bool:
        """A loop far from every limit that is known may be at one that is not."""
        return self.has_traffic or self.headroom < 2

    @property
    def bound_label(self) -> str:
        return self.bound.name if self.is_sure and self.explained else f"{self.bound.name}?"

    @property
    def win_s(self) -> float:
        """The most elapsed time that tuning could save without changing its operations or the data it needs."""
        return max(0.0, self.elapsed_s - self.ideal_s)
