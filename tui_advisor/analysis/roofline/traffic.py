"""Bytes that cross each level of the host's memory."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tui_advisor.analysis.memory.records import Traffic
from tui_advisor.devices.host import Host

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile

_PACKED = 0.6  # of each line used


def cache_shares(host: Host, threads: int) -> dict[str, float]:
    """For each level beyond L1, one thread's share of the cache whose misses it serves."""
    names = [f"L{cache.level}" for cache in host.caches[1:]] + ["DRAM"]
    return {
        name: cache.size * min(cache.instances, threads) / threads
        for name, cache in zip(names, host.caches, strict=False)
    }


def nest_depth(profile: Profile, node: int) -> int:
    """How many loops around a node walk through data. Loops further out, such as time loops, only repeat the walk."""
    own = [access for access in profile.accesses.of(node) if not access.frame_slot]
    depth = max((depth for access in own for depth, step in enumerate(access.steps, 1) if step.bytes), default=1)
    for step in max((access.steps for access in own), key=len, default=())[depth:]:
        # What moves with an outer loop alone is loaded outside the inner ones.
        hoisted = (access.steps[0].bytes for access in profile.accesses.of(step.node) if access.steps)
        if not any(hoisted) or not getattr(
            profile.dependences.get(int(profile.tree.region[step.node])), "parallel", False
        ):
            break
        depth += 1
    return depth


def node_traffic(profile: Profile, node: int, cache: float, least: bool = False) -> Traffic:
    """Of a node's own accesses. The `least` is what perfect blocking and layout would leave."""
    accesses, depth, total = profile.accesses, nest_depth(profile, node) if least else 0, Traffic()
    for access in accesses.of(node):
        moved = accesses.traffic(access, cache, depth)
        use = accesses.line_use(access, min(depth, len(access.steps))) if least and moved.bytes else 1.0
        if 0 < use < _PACKED:  # side by side, what it uses may fit where it did not
            moved = accesses.traffic(access, cache * round(1 / use), depth)
        if least and moved.fetched and access.stride == "irregular":
            use = min(use, (access.bytes or 0) / moved.fetched)
        total += moved * use
    return total
