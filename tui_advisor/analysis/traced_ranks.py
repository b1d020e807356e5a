"""Whose traces stand for a run of many ranks. Traces are kept apart, not summed, so each costs time at every opening.

Every rank's conflicts are looked at once, so that none is missed in a busy loop because its rank was left out.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from tui_advisor.project.result import Pass
from tui_advisor.project.tables import Bool, Int, Table, Tables, Text

FEW_RANKS = 4  # up to this many are all read
_LEAST_SHARE = 0.01  # of a thread's loop trips


@dataclass
class _Contexts(Table):
    parent: Int
    address: Int
    trips: Int

    def matter(self) -> Bool:
        """Ranks differ most in the small loops that pack their faces and edges, and no few would show all those."""
        below = self.trips.tolist()
        for row, parent in zip(range(len(self) - 1, 0, -1), self.parent[::-1].tolist(), strict=False):
            below[parent] += below[row]
        return np.array(below) >= _LEAST_SHARE * int(self.trips.sum())


@dataclass
class _Conflicts(Table):
    context: Int
    kind: Text


@dataclass
class _Outline(Tables):
    """The few columns of a `TraceShard` that the choice needs."""

    contexts: _Contexts
    conflicts: _Conflicts


@dataclass
class Ranks(Table):
    rank: Int


@dataclass
class TracedRanks(Tables):
    chosen: Ranks


def choose_ranks(traced: Pass) -> TracedRanks:
    """As many as show each busy loop's kinds of conflict; then, up to a few, those that were busy elsewhere."""
    places: dict[int, set[object]] = defaultdict(set)
    conflicts: dict[int, set[object]] = defaultdict(set)
    for image, outline in traced.shards(_Outline):
        if image.rank is not None:
            address, matter = outline.contexts.address, outline.contexts.matter()
            found = outline.conflicts.take(matter[outline.conflicts.context])
            places[image.rank].update(address[matter].tolist())
            conflicts[image.rank].update(zip(address[found.context].tolist(), found.kind, strict=True))
    chosen: list[int] = []
    while True:
        best = max(sorted(places), key=lambda rank: (len(conflicts[rank]), len(places[rank])))
        if chosen and not conflicts[best] and (not places[best] or len(chosen) >= FEW_RANKS):
            return TracedRanks(Ranks.from_rows((rank,) for rank in sorted(chosen)))
        chosen.append(best)
        for unseen in (places, conflicts):
            seen = set(unseen[best])
            for each in unseen.values():
                each -= seen
