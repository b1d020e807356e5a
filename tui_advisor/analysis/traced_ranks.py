"""Whose traces stand for a run of many ranks. Traces are kept apart, not summed, so each costs time at every opening.

Every rank's conflicts are looked at once, so that none is missed in a loop because its rank was left out.
"""

from collections import defaultdict
from dataclasses import dataclass

from tui_advisor.project.result import Pass
from tui_advisor.project.tables import Bool, Int, Table, Tables, Text

FEW_RANKS = 4  # up to this many are all read


@dataclass
class _Contexts(Table):
    address: Int


@dataclass
class _Conflicts(Table):
    context: Int
    kind: Text
    certain: Bool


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
    """As many as show each loop's kinds of conflict; then, up to a few, those that entered other loops or functions."""
    places: dict[int, set[object]] = defaultdict(set)
    conflicts: dict[int, set[object]] = defaultdict(set)
    for image, outline in traced.shards(_Outline):
        if image.rank is not None:
            address, found = outline.contexts.address, outline.conflicts
            places[image.rank].update(address.tolist())
            conflicts[image.rank].update(zip(address[found.context].tolist(), found.kind, found.certain, strict=True))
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
