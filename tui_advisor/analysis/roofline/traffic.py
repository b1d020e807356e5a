"""Bytes that cross each level of the host's memory."""

from collections.abc import Iterable
from dataclasses import dataclass

from tui_advisor.analysis.memory.accesses import Accesses
from tui_advisor.analysis.memory.records import Access
from tui_advisor.devices.host import Host


@dataclass(frozen=True, slots=True)
class Traffic:
    fetched: float = 0.0
    written: float = 0.0

    def __add__(self, other: "Traffic") -> "Traffic":
        return Traffic(self.fetched + other.fetched, self.written + other.written)

    @property
    def bytes(self) -> float:
        return self.fetched + self.written


def cache_shares(host: Host, threads: int) -> dict[str, float]:
    """For each level beyond L1, one thread's share of the cache whose misses it serves."""
    names = [f"L{cache.level}" for cache in host.caches[1:]] + ["DRAM"]
    return {
        name: cache.size * min(cache.instances, threads) / threads
        for name, cache in zip(names, host.caches, strict=False)
    }


def nest_depth(own: Iterable[Access]) -> int:
    """How many loops around these accesses walk through their data. Loops further out only repeat the walk."""
    moving = (depth for access in own for depth, step in enumerate(access.steps, 1) if step.bytes)
    return max(moving, default=1)


def node_traffic(accesses: Accesses, node: int, cache: float, least: bool = False) -> Traffic:
    """Of a node's own accesses. The `least` is what perfect blocking and layout would leave."""
    own = [access for access in accesses.of(node) if access.steps and not access.frame_slot]
    depth, total = nest_depth(own) if least else 1, Traffic()
    for access in own:
        fetched, written = accesses.traffic(access, cache, depth)
        use = accesses.line_use(access, min(depth, len(access.steps))) if least else 1.0
        if least and access.stride == "irregular":
            use = min(use, (access.bytes or 0) / fetched if fetched else 1.0)
        total += Traffic(fetched * use, written * use)
    return total
