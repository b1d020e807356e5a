"""Trip counts at sample points of a nest. In a triangular one they follow the trip number of a loop further out."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from tui_advisor.analysis.memory.streams import Stream, Streams
from tui_advisor.project.tables import Int

POINTS = 34  # with the generators, a Fibonacci lattice: even in each loop and in each pair of loops
_GENERATORS = (1, 13, 15, 9, 5)
_USUAL = (0.62, 0.38, 0.71, 0.29, 0.55)  # of their trips: loops that are not triangular are seen here, off any diagonal
_TRIANGULAR = 1.3  # trip counts that range this far to each side of their mean
_FEWEST_TRIPS = 16  # shorter loops that vary are remainders, or rows of a sparse matrix
_STEADY = 0.7  # rises less falls, as a share of both
Point = int | None


@dataclass(frozen=True, slots=True)
class _Law:
    driver: int  # the loop whose trip number it follows
    first: float
    slope: float


class Nests:
    def __init__(self, streams: Streams) -> None:
        self._streams = streams
        contexts, samples = streams.shard.contexts, streams.shard.trip_samples
        mean = np.array(streams.trips)
        varied = (contexts.most_trips >= np.maximum(_TRIANGULAR * mean, _FEWEST_TRIPS)) & contexts.is_loop
        self._laws: dict[int, _Law] = {}
        for loop in np.flatnonzero(varied & (contexts.least_trips <= mean / _TRIANGULAR)).tolist():
            own = samples.context == loop
            if own.any() and (law := self._law(loop, samples.trips[own], samples.outer_trip[own])):
                self._laws[loop] = law

    def _law(self, loop: int, trips: Int, outer_trips: Int) -> _Law | None:
        contexts, around = self._streams.shard.contexts, self._streams.loops[loop]
        changes = np.diff(trips)
        beside = changes[(np.diff(outer_trips) == 1) & (changes != 0)]
        depth, changes = (1, beside) if len(beside) else (2, changes[changes != 0])
        if depth >= len(around) or (len(changes) >= 3 and abs(np.sign(changes).mean()) < _STEADY):
            return None
        least, most = float(contexts.least_trips[loop]), float(contexts.most_trips[loop])
        slope = (most - least) / max(1, contexts.most_trips[around[depth]] - 1)
        rising = np.sign(changes).mean() > 0 if len(changes) >= 3 else trips[0] < self._streams.trips[loop]
        return _Law(around[depth], least, slope) if rising else _Law(around[depth], most, -slope)

    def varies(self, stream: Stream, depth: int) -> bool:
        """From one entry of its `depth` innermost loops to another."""
        loops = stream.loops[:depth]
        moving = (loop for loop, move in zip(loops, stream.walk, strict=False) if isinstance(move, int) and move)
        return any(loop in self._laws and self._laws[loop].driver not in loops for loop in moving)

    def trips(self, loop: int, point: Point, whole: Container[int] = ()) -> float:
        """Loops that run `whole` are taken at their middle trip."""
        if point is None or not (law := self._laws.get(loop)):
            return self._streams.trips[loop]
        return max(1.0, law.first + law.slope * self.trip(law.driver, point, whole))

    def trip(self, loop: int, point: Point, whole: Container[int] = ()) -> float:
        """The number of the one under way."""
        last, turn = self.trips(loop, point, whole) - 1, len(self._streams.loops[loop]) % len(_GENERATORS)
        if loop in whole:
            return last / 2
        return round(last * (_USUAL[turn] if point is None else (point * _GENERATORS[turn] % POINTS + 0.5) / POINTS))

    def extents(self, stream: Stream, depth: int, point: Point) -> list[float]:
        """The trips of a box with the footprint of its innermost loops. Rows that coincide fill the longest."""
        loops = stream.loops[:depth]
        extents = [self.trips(loop, point, loops) for loop in loops]
        for at, loop in enumerate(loops):
            if (law := self._laws.get(loop)) and law.driver in loops and not stream.walk[loops.index(law.driver)]:
                longest = extents[at] + abs(law.slope) * extents[loops.index(law.driver)] / 2
                extents[at] = min(longest, float(self._streams.shard.contexts.most_trips[loop]))
        return extents
