"""The call tree as rows to read from the top. A row is a view of its arrays, made when it is asked for."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from tui_advisor.analysis.regions import LEAST_COUNTED, whole
from tui_advisor.analysis.tree import CallTree


class CallPaths:
    def __init__(self, tree: CallTree) -> None:
        self.tree = tree
        self.total_s, self.elapsed_s = tree.total_s.copy(), tree.elapsed_s.copy()
        # Under recursion a region's time goes to just one of its nodes on a stack.
        for node in np.flatnonzero((tree.parent >= 0) & (tree.total_s[tree.parent] < tree.total_s))[::-1].tolist():
            for above in tree.ancestors(node):
                if self.total_s[above] >= self.total_s[node]:
                    break
                self.total_s[above], self.elapsed_s[above] = self.total_s[node], self.elapsed_s[node]
        self._order = np.lexsort((-np.nan_to_num(tree.total_work.instructions), -tree.total_s, tree.parent))
        self._first = np.searchsorted(tree.parent[self._order], np.arange(-1, len(tree) + 1))
        self.below = lru_cache(256)(self._below)

    def _below(self, node: int) -> list["CallPath"]:
        return [CallPath(self, each) for each in self._order[self._first[node + 1] : self._first[node + 2]].tolist()]

    @property
    def roots(self) -> list["CallPath"]:
        """Those with no time are left out: they pool minor call paths, whose work their callers' totals include."""
        return [path for path in self.below(-1) if path.total_s]


@dataclass(slots=True)
class CallPath:
    """A region as reached by one chain of calls and loops."""

    paths: CallPaths
    node: int  # row in the call tree

    @property
    def children(self) -> list["CallPath"]:
        """Most total time first."""
        return self.paths.below(self.node)

    @property
    def region(self) -> int:
        return int(self.paths.tree.region[self.node])

    @property
    def self_s(self) -> float:
        return float(self.paths.tree.self_s[self.node])

    @property
    def total_s(self) -> float:
        return float(self.paths.total_s[self.node])

    @property
    def elapsed_s(self) -> float:
        return float(self.paths.elapsed_s[self.node])

    @property
    def calls(self) -> int | None:
        return whole(self.paths.tree.calls[self.node])

    @property
    def iterations(self) -> int | None:
        return whole(self.paths.tree.iterations[self.node]) if self.paths.tree.is_loop[self.node] else None

    @property
    def total_flop(self) -> int | None:
        return self._total(self.paths.tree.total_work.flop[self.node])

    @property
    def total_bytes(self) -> int | None:
        work = self.paths.tree.total_work
        return self._total(work.loaded[self.node] + work.stored[self.node])

    def _total(self, value: float) -> int | None:
        return whole(value) if self.paths.tree.counted[self.node] >= LEAST_COUNTED else None
