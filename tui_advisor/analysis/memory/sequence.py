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
from tui_advisor.project.tables import Bool, Float

_SEARCHED = 48  # earlier patches of the same object
_ALL = 0.99
_SAME = 0.8
_LARGEST = 8  # patches whose sets are worked out; the others are taken as spread evenly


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
        for at, visit in enumerate(visits):
            self._rank.append(len(self._of_object[visit.patch.stream.home]))
            self._of_object[visit.patch.stream.home].append(at)
        nests = np.array([visit.nest for visit in visits], np.int64)
        self._nest = np.concatenate([nests, nests + nests.max(initial=0) + 1])
        self._sizes = np.tile([visit.patch.size for visit in visits], 2)
        self._presence = np.array([visit.presence for visit in visits])
        found = [(place, *each) for place in range(count, 2 * count) for each in self.earlier(place)]
        found += [(place - count, earlier - count, share) for place, earlier, share in found if earlier >= count]
        table = np.array(found).reshape(-1, 3)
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
        for back in range(1, min(len(same), _SEARCHED + 1)):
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
        trip = np.repeat([0, 1], self._count) * np.tile(self._presence, 2)
        return float(self._distinct(trip, True).sum())

    def _distinct(self, weight: Float, overlaps: Bool | bool) -> Float:
        """By twin, the bytes in such a share of each place, counting once those that two places have."""
        twice = np.minimum(weight[self._later], weight[self._earlier]) * self._share * overlaps
        sizes = self._sizes * (weight - np.bincount(self._later, twice, len(weight))).clip(0)
        return sums(np.tile(self._twin, 2), sizes, self._count)

    def _bytes_between(self, first: int, last: int, presence: float) -> Float:
        """From a moment in one nest to the like moment in another: half of those two, and all between."""
        weight = ((first <= self._nest) & (self._nest <= last)) / (1.0 + np.isin(self._nest, (first, last)))
        weight *= np.tile(self._presence / presence, 2).clip(max=1)  # nests as rare as each other run together
        # The end of one nest and the start of the other are different lines, even of the same array.
        ends = (self._nest[self._earlier] == first) & (self._nest[self._later] == last) & (first != last)
        return self._distinct(weight, ~ends)

    def _survival(self, stream: Stream, earlier: int, cache: float) -> Float:
        """Of a stream's lines, since that place."""
        place = self.place[stream]
        own, presence = self.visits[place - self._count].patch, self.visits[place - self._count].presence
        sizes = self._between(int(self._nest[earlier]), int(self._nest[place]), presence).copy()
        total = float(sizes.sum())
        if total < cache / 64 or total > 4 * cache:
            return np.full(3, float(total < cache))
        # Its own lines may be listed under the visits that touched them before.
        left = min(own.size, total)
        for at in self._twin[np.append([place, earlier], self._earlier[self._later == place]) % self._count].tolist():
            taken = min(left, sizes[at])
            sizes[at], left = sizes[at] - taken, left - taken
        mine = min(own.size, total) - left
        largest = [at for at in np.argsort(-sizes)[:_LARGEST].tolist() if sizes[at] > 0]
        others = [self.visits[at].patch.slots * sizes[at] for at in largest]
        rest = np.full(SLOTS, max(0.0, sizes.sum() - sizes[largest].sum()) / SLOTS)
        return survival(own.slots * max(mine, 1.0), [*others, rest], cache)
