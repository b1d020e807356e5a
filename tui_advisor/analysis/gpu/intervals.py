"""Sets of time, which count overlaps once and tell in logarithmic time how much of any window they cover."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from tui_advisor.project.tables import Bool, Int

_FAR = 1 << 62


class Intervals:
    """Disjoint half-open intervals of nanoseconds, in order."""

    def __init__(self, start: Int, end: Int) -> None:
        self.start = start
        self.end = end

    @classmethod
    def union(cls, start: Any, end: Any) -> Self:
        """Of intervals in any order, which may overlap or be empty."""
        start, end = np.asarray(start, np.int64), np.asarray(end, np.int64)
        if not (real := end > start).all():
            start, end = start[real], end[real]
        if not len(start):
            return cls(start, end)
        if (start[1:] < start[:-1]).any():
            order = np.argsort(start, kind="stable")
            start, end = start[order], end[order]
        reach = np.maximum.accumulate(end)
        apart = start[1:] > reach[:-1]
        return cls(start[np.r_[True, apart]], reach[np.r_[apart, True]])

    def __len__(self) -> int:
        return len(self.start)

    def take(self, rows: Any) -> "Intervals":
        return Intervals(self.start[rows], self.end[rows])

    def __invert__(self) -> "Intervals":
        start, end = np.r_[-_FAR, self.end], np.r_[self.start, _FAR]
        return Intervals(start, end).take(slice(int(end[0] == -_FAR), len(end) - int(start[-1] == _FAR)))

    def __and__(self, other: "Intervals") -> "Intervals":
        if len(other) < len(self):
            return other & self
        first = np.searchsorted(other.end, self.start, "right")
        counts = np.searchsorted(other.start, self.end, "left") - first
        mine = np.repeat(np.arange(len(self)), counts)
        theirs = np.arange(len(mine)) + (first - np.cumsum(counts) + counts)[mine]
        return Intervals(
            np.maximum(self.start[mine], other.start[theirs]), np.minimum(self.end[mine], other.end[theirs])
        )

    def __sub__(self, other: "Intervals") -> "Intervals":
        return self & ~other if len(self) and len(other) else self

    def __or__(self, other: "Intervals") -> "Intervals":
        return Intervals.union(np.r_[self.start, other.start], np.r_[self.end, other.end])

    @cached_property
    def _sums(self) -> Int:
        return np.concatenate([[0], np.cumsum(self.end - self.start)])

    @property
    def total(self) -> int:
        return int(self._sums[-1])

    def before(self, times: Any) -> Int:
        """How much of the set lies before each time."""
        if not len(self):
            return np.zeros(np.shape(times), np.int64)
        begun = np.searchsorted(self.start, times, "right")
        overhang = np.where(begun > 0, np.maximum(self.end[begun - 1] - times, 0), 0)
        covered: Int = self._sums[begun] - overhang
        return covered

    def within(self, start: int, end: int) -> int:
        return int(np.diff(self.before(np.array([start, end])))[0])

    def begun_within(self, start: Int, end: Int) -> Int:
        """The whole length of the intervals that begin in each window."""
        return self._sums[np.searchsorted(self.start, end)] - self._sums[np.searchsorted(self.start, start)]

    def holds(self, times: Int) -> Bool:
        return np.searchsorted(self.start, times, "right") > np.searchsorted(self.end, times, "right")
