"""A host with its measured roofs: the record that each result keeps."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

from tui_advisor.devices.host import Cache, Host


@dataclass(frozen=True, slots=True)
class Roof:
    name: str  # "L2", "DRAM", "Scalar Add", "DP Vector FMA", "Int32 Vector Add", ...
    kind: Literal["compute", "memory"]
    threads: int
    value: float  # operations or bytes a second; for memory, the best of several mixes of loads and stores
    element: str = ""  # compute: "f32", "f64", "i8" to "i64"
    operation: str = ""  # compute: "add", "fma", or "fma+add" on a CPU that has separate adders
    vector: bool = False
    read_only: float | None = None  # memory: bytes a second with loads alone


@dataclass(frozen=True, slots=True)
class Machine:
    host: Host
    roofs: tuple[Roof, ...]  # for one thread, and for `host.threads`
    under_load: bool  # other jobs took the cores during the measurement, so the roofs are rough
    fault_s: float | None = None  # the first write to a page
    add_s: float | None = None  # a floating-point add that waits for the one before

    def at(self, threads: int) -> list[Roof]:
        """The roofs for any number of threads: one thread's times their number, up to the whole machine's."""
        threads = max(1, min(threads, self.host.threads))
        whole = {roof.name: roof for roof in self.roofs if roof.threads == self.host.threads}
        if threads == self.host.threads:
            return list(whole.values())
        roofs = []
        for one in self.roofs:
            if one.threads == 1:
                limit = whole[one.name]
                value = min(one.value * threads, max(one.value, limit.value))
                read_only = None
                if one.read_only and limit.read_only:
                    read_only = min(one.read_only * threads, max(one.read_only, limit.read_only))
                roofs.append(Roof(**{**asdict(one), "threads": threads, "value": value, "read_only": read_only}))
        return roofs

    def bandwidth(self, level: str, threads: int) -> float | None:
        """Of "L1", "L2", "L3" or "DRAM"; None for a level that this machine lacks."""
        return next((roof.value for roof in self.at(threads) if roof.name == level), None)

    def peak(self, element: str, threads: int) -> float:
        """The top compute roof for this element type."""
        return max(roof.value for roof in self.at(threads) if roof.element == element)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        host = data["host"]
        caches = tuple(Cache(**cache) for cache in host["caches"])
        return cls(
            Host(**{**host, "caches": caches, "gpus": tuple(host["gpus"])}),
            tuple(Roof(**roof) for roof in data["roofs"]),
            data["under_load"],
            data.get("fault_s"),
            data.get("add_s"),
        )
