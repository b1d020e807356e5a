"""Gives a function a private copy for each hot call path, so that it is counted by caller at no run-time cost."""

import heapq
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from tui_advisor.collect.rewriter.counting import CountingFragment

_MOST_COPIES = 2000
_LEAST_BYTES = 1 << 20


@dataclass
class Copy:
    function: int
    caller: int = -1  # the copy that it is private to
    callees: dict[int, int] = field(default_factory=dict)  # by call site; any other site leads to a shared copy


def plan_copies(fragments: Mapping[int, CountingFragment], seconds: Mapping[int, float]) -> list[Copy]:
    """The shared copies in the order of `fragments`, then the private ones. `seconds` is the time under each site."""
    copies = [Copy(function) for function in fragments]
    sites = Counter(link.callee for each in fragments.values() for link in each.fragment.links)
    budget = max(_LEAST_BYTES, sum(len(each.fragment.code) for each in fragments.values()) // 2)
    queue: list[tuple[float, int, int, int, int]] = []

    def offer(index: int, most: float, depth: int) -> None:
        for link in fragments[copies[index].function].fragment.links:
            heapq.heappush(queue, (-min(most, seconds.get(link.site, 0)), depth, index, link.site, link.callee))

    for index, copy in enumerate(copies):
        # The shared copy of a function with several callers is left with whichever of them get no private one.
        offer(index, float("inf") if sites[copy.function] <= 1 else 0, 0 if sites[copy.function] <= 1 else 8)
    while queue:
        heat, depth, index, site, callee = heapq.heappop(queue)
        above = index
        while above >= 0 and copies[above].function != callee:
            above = copies[above].caller
        size = len(fragments[callee].fragment.code)
        if above >= 0:
            copies[index].callees[site] = above
        elif (
            (sites[callee] > 1 or copies[index].caller >= 0)
            and not fragments[callee].catches  # its handlers would carry on in the shared copy
            and size <= budget
            and len(copies) < len(fragments) + _MOST_COPIES
        ):
            budget -= size
            copies[index].callees[site] = len(copies)
            copies.append(Copy(callee, index))
            offer(len(copies) - 1, -heat, depth + 1)
    return copies
