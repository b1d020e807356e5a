"""Whether two regular accesses ever meet, worked out from their steps and trip counts."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

_MOST_TRIES = 2000


@dataclass(frozen=True, slots=True)
class Sweep:
    """The bytes at `origin + step * trip + sum(inner step * inner trip)`, within one entry of a loop."""

    origin: int
    size: int
    step: int
    inner: tuple[tuple[int, int], ...]  # step and trips of each loop between that one and the access


def only_bytes(sweep: Sweep, used: str) -> Sweep:
    """Narrows it to the bytes that have a 1 in `used`, if those are evenly spaced."""
    runs = [(run.start(), len(run[0])) for run in re.finditer("1+", used)]
    periods = {later[0] - earlier[0] for earlier, later in pairwise(runs)}
    if len(periods) > 1 or len({size for _, size in runs}) != 1:
        return sweep
    return Sweep(
        sweep.origin + runs[0][0], runs[0][1], sweep.step, (*sweep.inner, (max(periods, default=0), len(runs)))
    )


class UndecidedError(Exception):
    """The search was too long."""


def neighbours_meet(first: Sweep, second: Sweep, trips: int) -> bool:
    for way in (1, -1):  # the second's trip less the first's
        terms = [(second.step - first.step, int(way < 0), trips - 1 - (way > 0)), *_inner_terms(first, second)]
        gap = first.origin - second.origin - way * second.step
        if any(_Search(terms, 1).solutions(gap - second.size + 1, gap + first.size - 1)):
            return True
    return False


def least_distance(first: Sweep, second: Sweep, trips: int, same_trip: bool = False) -> int | None:
    """The trip of `second` less that of `first`, at a meeting in two different trips; None if they never meet so.

    Where both have one step, it is the distance that is least in size.
    """
    if first.step == second.step:
        own = [(first.step, 1 - trips, trips - 1)]
    else:
        own = [(-first.step, 0, trips - 1), (second.step, 0, trips - 1)]
    gap = first.origin - second.origin
    solutions = _Search([*own, *_inner_terms(first, second)], len(own)).solutions(
        gap - second.size + 1, gap + first.size - 1
    )
    distances = (trip[0] if len(own) == 1 else trip[1] - trip[0] for trip in solutions)
    return next((distance for distance in distances if distance or same_trip), None)


def _inner_terms(first: Sweep, second: Sweep) -> list[tuple[int, int, int]]:
    """What the inner loops can add to the second's address less the first's: a factor and its range for each step."""
    low: Counter[int] = Counter()
    high: Counter[int] = Counter()
    for sweep, sign in ((first, -1), (second, 1)):
        for step, count in sweep.inner:
            if step:
                (high if step * sign > 0 else low)[abs(step)] += count - 1
    return [(step, -low[step], high[step]) for step in {*low, *high}]


class _Search:
    """Solves `low <= sum(factor * x) <= high` in bounded integers, largest factor first, small values first."""

    def __init__(self, terms: list[tuple[int, int, int]], wanted: int) -> None:
        self._order = sorted(range(len(terms)), key=lambda n: -abs(terms[n][0]))
        self._terms = [terms[n] for n in self._order]
        self._wanted = wanted
        self._tries = 0
        ends = [sorted((factor * low, factor * high)) for factor, low, high in self._terms]
        self._rest = [(sum(end[0] for end in ends[n:]), sum(end[1] for end in ends[n:])) for n in range(len(ends) + 1)]

    def solutions(self, low: int, high: int, chosen: tuple[int, ...] = ()) -> Iterator[list[int]]:
        """The values of the first `wanted` terms."""
        level = len(chosen)
        if level == len(self._terms):
            if low <= 0 <= high:
                yield [chosen[self._order.index(n)] for n in range(self._wanted)]
            return
        factor, least, most = self._terms[level]
        below, above = low - self._rest[level + 1][1], high - self._rest[level + 1][0]
        if factor:
            below, above = (below, above) if factor > 0 else (-above, -below)
            least, most = max(least, -(-below // abs(factor))), min(most, above // abs(factor))
        elif below <= 0 <= above:
            least, most = max(least, -1), min(most, 1)
        else:
            return
        settled = all(n >= self._wanted for n in self._order[level:])
        for value in _outwards(least, most):
            self._tries += 1
            if self._tries > _MOST_TRIES:
                raise UndecidedError
            for solution in self.solutions(low - factor * value, high - factor * value, (*chosen, value)):
                yield solution
                if settled:  # other values would give the same answer
                    return


def _outwards(least: int, most: int) -> Iterator[int]:
    if least > most:
        return
    start = min(max(0, least), most)
    for offset in range(max(most - start, start - least) + 1):
        yield from (value for value in dict.fromkeys((start + offset, start - offset)) if least <= value <= most)
