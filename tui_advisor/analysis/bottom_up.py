"""The call tree turned over: a region's own time, split by who called it."""

from collections import defaultdict
from functools import cached_property

from tui_advisor.analysis.tree import CallTree


class Caller:
    """A chain of regions from the one that spent the time up to one of its callers."""

    def __init__(self, tree: CallTree, chain: tuple[int, ...], routes: list[tuple[int, float]]) -> None:
        """Each route is a node of the chain's last region, and the self time that was spent below it."""
        self._tree, self._routes = tree, routes
        self.chain = chain
        self.region = chain[-1]
        self.self_s = sum(seconds for _, seconds in routes)

    @cached_property
    def callers(self) -> list["Caller"]:
        parents = [(int(self._tree.parent[node]), seconds) for node, seconds in self._routes]
        return _by_region(self._tree, self.chain, [route for route in parents if route[0] >= 0])


def _by_region(tree: CallTree, chain: tuple[int, ...], routes: list[tuple[int, float]]) -> list[Caller]:
    grouped = defaultdict(list)
    for region, route in zip(tree.region[[node for node, _ in routes]].tolist(), routes, strict=True):
        grouped[region].append(route)
    found = (Caller(tree, (*chain, region), own) for region, own in grouped.items())
    return sorted(found, key=lambda caller: -caller.self_s)


def bottom_up(tree: CallTree) -> list[Caller]:
    """The regions that have time of their own, most first."""
    return _by_region(tree, (), [route for route in enumerate(tree.self_s.tolist()) if route[1]])
