"""What the nests inside a loop touch, one after another, and how much lies between two uses of a line."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from tui_advisor.analysis.memory.patches import Patch
from tui_advisor.analysis.memory.sets import SLOTS, survival
from tui_advisor.analysis.memory.streams import Stream
from tui_advisor.analysis.ragged import sums
from tui_advisor.project.tables import Float

_SEARCHED = (6, 48, 50_000)  # earlier patches of the same object: the least and most for one, and the most in all
_ALL = 0.99
_SAME = 0.8
_MANY = 256
_LARGEST = 9  # patches whose sets are worked out; the others are taken as spread evenly


@dataclass(frozen=True, slots=True)
class Visit:
    """A patch in one trip of the loop."""

    patch: Patch
    nest: int  # visits of one nest are interleaved; nests follow one another
    offset: float  # from the patch's addresses
    step: int | None  # from trip to trip; None if irregular
    presence: float  # the share of trips in which it is made
    room: float  # of its object


class Sequence:
    """Two trips: with n visits, place n + i is visit i, and place i is the same in the trip before."""

    def __init__(self, visits: list[Visit]) -> None:
        self.visits = visits
        self._count = count = len(visits)
        self.place = {visit.patch.stream: count + at for at, visit in enumerate(visits)}
        self._of_object: dict[int, list[int]] = defaultdict(list)
        self._rank = []
        self._searched = max(_SEARCHED[0], min(_SEARCHED[1], _SEARCHED[2] // max(count, 1)))
        for at, visit in enumerate(visits):
            self._rank.append(len(self._of_object[visit.patch.stream.home]))
            self._of_object[visit.patch.stream.home].append(at)
        nests = np.array([visit.nest for visit in visits], np.int64)
        self._nest = np.concatenate([nests, nests + nests.max(initial=0) + 1])
        self._sizes = np.tile([visit.patch.size for visit in visits], 2)
        self._home = np.array([visit.patch.stream.home for visit in visits], np.int64)
        self._room = np.array([visit.room for visit in visits])
        self._presence = np.tile([visit.presence for visit in visits], 2)
        found = [(place, *each) for place in range(count, 2 * count) for each in self.earlier(place)]
        found += [(place - count, earlier - count, share) for place, earlier, share in found if earlier >= count]
        table = np.array(sorted(found)).reshape(-1, 3)
        self._later, self._earlier, self._share = table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2]
        self._twin = np.arange(count)  # the first visit that touches much the same lines
        for later, earlier, share in found:
            one, other = later % count, earlier % count
            if share > _SAME and _SAME < self._sizes[one] / self._sizes[other] < 1 / _SAME:
                self._twin[max(one, other)] = min(one, other)
        for at in range(count):
            self._twin[at] = self._twin[self._twin[at]]
        self._between = cache(self._bytes_between)
        self.survival = cache(self._survival)

    def earlier(self, place: int, writes: bool = False) -> Iterator[tuple[int, float]]:
        """The places at which a visit's lines were last touched, nearest first, each with its share of them."""
        visit, found = self.visits[place - self._count], 0.0
        same, rank = self._of_object[visit.patch.stream.home], self._rank[place - self._count]
        for back in range(1, min(len(same), self._searched + 1)):
            other, before = self.visits[same[rank - back]], back > rank
            if (before and None in (visit.step, other.step)) or (writes and not other.patch.stream.writes):
                continue
            shift = other.offset - visit.offset - before * (other.step or 0)
            share = visit.patch.share_in(other.patch, shift, visit.room) * min(1.0, other.presence / visit.presence)
            if share > found + 1 - _ALL:
                yield same[rank - back] + self._count * (not before), share - found
                if (found := share) > _ALL:
                    return

    def footprint(self) -> float:
        """Of one trip."""
        return float(self.own_bytes().sum())

    def own_bytes(self) -> Float:
        """By visit, those that it is the first to touch in the average trip."""
        return self._distinct(self._count, self._presence[self._count :])

    def _distinct(self, start: int, weight: Float, apart: tuple[int, int] = (0, 0)) -> Float:
        """The bytes in such a share of each place from `start` on, less those that an earlier one of them has too.

        Two nests that are `apart` are taken to have none in common.
        """
        links = np.arange(*np.searchsorted(self._later, (start, start + len(weight))))
        links = links[self._earlier[links] >= start]
        later, earlier = self._later[links], self._earlier[links]
        twice = np.minimum(weight[later - start], weight[earlier - start]) * self._share[links]
        twice *= (self._nest[earlier] != apart[0]) | (self._nest[later] != apart[1]) | (apart[0] == apart[1])
        once: Float = (weight - sums(later - start, twice, len(weight))).clip(0)
        once *= self._sizes[start : start + len(weight)]
        return once

    def _bytes_between(self, first: int, last: int, presence: float) -> tuple[float, dict[int, float]]:
        """From a moment in one nest to the like moment in another: the end of one, all between, and the other's start.

        Returns the total, and the bytes of the largest twins.
        """
        start, stop = np.searchsorted(self._nest, (first, last + 1)).tolist()
        nest = self._nest[start:stop]
        weight = (self._presence[start:stop] / presence).clip(max=1)  # nests as rare as each other run together
        weight /= 1 + ((nest == first) | (nest == last))
        twins, each = np.unique(self._twin[np.arange(start, stop) % self._count], return_inverse=True)
        sizes = sums(each, self._distinct(start, weight, (first, last)), len(twins))
        # However its patches were misjudged to lie, an object has only so many lines.
        _, home = np.unique(self._home[twins], return_inverse=True)
        sizes *= (self._room[twins] / sums(home, sizes, len(twins))[home].clip(1)).clip(max=1)
        largest = np.argsort(-sizes)[:_LARGEST]
        return float(sizes.sum()), dict(zip(twins[largest].tolist(), sizes[largest].tolist(), strict=True))

    def _survival(self, stream: Stream, earlier: int, cache: float) -> Float:
        """Of a stream's lines, since that place."""
        place = self.place[stream]
        visit = self.visits[place - self._count]
        if earlier == place - self._count > _MANY:  # a long trip is much the same from wherever it is taken
            earlier, place = _MANY, _MANY + self._count
        total, largest = self._between(int(self._nest[earlier]), int(self._nest[place]), visit.presence)
        if total < cache / SLOTS or total > 4 * cache:
            return np.full(3, float(total < cache))
        # Its own lines may be listed under the visits that touched them before.
        place, others, own = self.place[stream], dict(largest), min(visit.patch.size, total)
        links = slice(*np.searchsorted(self._later, (place, place + 1)))
        left = own
        for twin in self._twin[np.append([place, earlier], self._earlier[links]) % self._count].tolist():
            if twin in others:
                others[twin], left = max(0.0, others[twin] - left), max(0.0, left - others[twin])
        rest = np.full(SLOTS, max(0.0, total - own - sum(others.values())) / SLOTS)
        patches = [self.visits[twin].patch.slots * size for twin, size in others.items() if size]
        return survival(visit.patch.slots * own, np.array([*patches, rest]), cache)
