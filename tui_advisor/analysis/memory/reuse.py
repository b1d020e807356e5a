"""Footprints and cache misses, worked out from steps and trip counts.

Each line that a stream touches was last touched by a nest earlier in the same trip of some loop around it, or in the
trip before, or never. What was touched in between decides whether a cache still holds it.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from math import exp, prod

import numpy as np

from tui_advisor.analysis.memory.nests import POINTS, Nests, Point
from tui_advisor.analysis.memory.patches import Patch
from tui_advisor.analysis.memory.records import LINE, Traffic
from tui_advisor.analysis.memory.sequence import Sequence, Visit
from tui_advisor.analysis.memory.streams import IRREGULAR, SAMPLE_RUN, Stream, Streams
from tui_advisor.project.tables import Float

PROGRAM = -1  # the level above all loops
_MOST_SAMPLED = 300  # streams in a triangular nest; a larger one is taken at its average trip
_MOST_COMPARED = 1000
_REPEATED = 2
_NEGLIGIBLE = 1e-7  # bytes in a run of an instruction


@dataclass(frozen=True, slots=True)
class _Use:
    """Some of the lines that a stream needs, and when they were last touched."""

    bytes: float  # for each run of its instructions
    depth: int  # of the loop in which that was; the innermost is 0
    sequence: Sequence | None  # None for never
    earlier: int = 0

    @property
    def carried(self) -> bool:
        """From the trip before."""
        return bool(self.sequence and self.earlier < len(self.sequence.visits))


class Reuse:
    """Of one traced thread."""

    def __init__(self, streams: Streams) -> None:
        self._streams = streams
        self._nests = Nests(streams)
        self._inside: dict[int, list[tuple[Stream, int]]] = defaultdict(list)  # with the loops below that level
        for stream in (each for each in streams.all if each.has_lines):
            for depth, loop in enumerate((*stream.loops, PROGRAM)):
                self._inside[loop].append((stream, depth))
        self._box = cache(lambda stream, trips, line: Patch.of(streams, stream, trips, line))
        self._sequence = cache(self._make_sequence)
        self._trips_to_fill = cache(self._count_trips_to_fill)
        self._repeats = cache(streams.repeats)
        self._written_share = cache(self._share_written)
        self._touched = cache(self._touched_in)
        self._varies = cache(self._loop_varies)
        self._uses = cache(lambda *key: list(self._find_uses(*key)))
        self._missed = cache(self._missed_bytes)

    def footprint(self, loop: int, line: int = LINE) -> float:
        """Of one entry."""
        trips = self._streams.trips[loop]
        return self._touched(loop, trips) if self.is_vast(loop) else self._sequence(loop, None, trips, line).footprint()

    def is_vast(self, loop: int) -> bool:
        """As an interpreter's loop is. Its footprint is only estimated, in whole lines."""
        return len(self._inside[loop]) > _MOST_COMPARED

    def own_footprint(self, stream: Stream, depth: int, line: int = LINE) -> float:
        """Of a stream alone, in one entry of its `depth` innermost loops."""
        return self._patch(stream, depth, None, line).size

    def working_set(self, stream: Stream, depth: int) -> float:
        """The cache that keeps its lines for one trip of the loop so far out. It may crowd into few of the sets."""
        own = self._patch(stream, depth, None)
        crowded = own.size * float(own.slots @ own.slots) * len(own.slots)
        return self._sequence(stream.loops[depth], None).footprint() + crowded - own.size

    def traffic(self, row: int, cache: float, blocked: int = 0) -> Traffic:
        """Into and out of a cache of this size, for one run of the instruction.

        The `blocked` innermost loops are taken to keep all that they reuse.
        """
        stream, member = self._streams.of_row[row]
        if not stream.has_lines:
            return Traffic()
        fetched, low, high = self._missed(stream, cache, blocked, False) / len(stream.members)
        written, doubt = 0.0, abs(high - low) / 2
        if member.write:
            distinct = len({each.origin for each in stream.members})
            share = self._written_share(stream) if distinct > 1 else 1.0
            written = self._missed(stream, cache, blocked, True)[0] * share / sum(each.write for each in stream.members)
        traffic = Traffic(float(fetched), float(written), float(doubt))
        if IRREGULAR in stream.walk:
            traffic = self._with_irregular_moves(row, cache, traffic)
        if (repeats := self._repeats(stream)) > _REPEATED:
            # Where the repeats go is not known: to the same lines at best, and anywhere in its range at worst.
            best, worst = 1 / repeats, max(1 / repeats, 1 - cache / max(float(self._streams.extent[row]), 1))
            return replace(traffic * ((best + worst) / 2), doubt=(worst - best) / 2 * traffic.fetched)
        return traffic

    def _with_irregular_moves(self, row: int, cache: float, regular: Traffic) -> Traffic:
        stream, member = self._streams.of_row[row]
        first = stream.walk.index(IRREGULAR)
        most = self.own_footprint(stream, first) * int(self._streams.lanes[row]) / len(stream.members)
        most /= prod(self._streams.trips[loop] for loop in stream.loops[:first])
        scattered = most * self._random_misses(stream, first, cache)
        fetched, written = max(regular.fetched, scattered), max(regular.written, scattered * member.write)
        if first and row in self._streams.samples:  # irregular rows may still overlap
            measured = max(LINE, member.size) * self._streams.novelty(row, self._runs_to_fill(stream, cache))
            fetched, written = min(fetched, measured), min(written, measured)
        return Traffic(fetched, written, max(min(regular.doubt, fetched), min(most - fetched, fetched) / 2))

    def first_writes(self, row: int) -> float:
        """Bytes, for one run of the instruction, that nothing has written since their object was allocated."""
        stream, member = self._streams.of_row[row]
        if not (member.write and stream.has_lines):
            return 0.0
        # A buffer that a loop allocates anew often has its first block from before the loop.
        births = self._streams.shard.objects.context[list(stream.objects)]
        anew = min(len(set(stream.loops) - set(self._streams.loops[born])) for born in births)
        uses = self._uses(stream, None, True)
        first = (use for use in uses if not use.sequence or use.depth > anew or (use.depth == anew and use.carried))
        return sum(use.bytes for use in first) / sum(each.write for each in stream.members)

    def _share_written(self, stream: Stream) -> float:
        writer = replace(stream, members=[each for each in stream.members if each.write])
        trips = self._nests.extents(stream, min(2, len(stream.loops)), None)
        return Patch.of(self._streams, writer, trips).size / self._box(stream, tuple(trips), LINE).size

    def _random_misses(self, stream: Stream, first: int, cache: float) -> float:
        """The share of its irregular moves to lines which it has not touched since the cache was last filled."""
        last = max(at for at, move in enumerate(stream.walk) if move == IRREGULAR)
        runs = self._runs_to_fill(stream, cache)
        if runs >= prod(self._streams.trips[loop] for loop in stream.loops[: last + 1]):
            return 0.0
        moves = runs / prod(self._streams.trips[loop] for loop in stream.loops[:first])
        row, each = stream.members[0].row, self.own_footprint(stream, first)
        moves *= self._streams.lanes[row]
        # Sampled addresses tell of recent reuse. Further back, its moves are taken as drawn evenly from its range.
        sampled = min(moves, SAMPLE_RUN / 2) if first == 0 and row in self._streams.samples else 0
        novel = self._streams.novelty(row, sampled) if sampled else 1.0
        peers = sum(
            len(other.members)
            for other, _ in self._inside[stream.loops[0]]
            if (other.context, other.home) == (stream.context, stream.home) and IRREGULAR in other.walk[: first + 1]
        )
        drawn = (moves * peers - sampled) * novel * each / len(stream.members)
        sharing = 1 if first else self._streams.sharing(stream)
        return novel * exp(-drawn / self.own_footprint(stream, last + 1)) / sharing

    def _runs_to_fill(self, stream: Stream, cache: float) -> float:
        """Of its instructions, while the program touches as much as the cache holds."""
        runs = 1.0
        for loop in stream.loops:
            runs *= (trips := self._trips_to_fill(loop, cache))
            if trips < self._streams.trips[loop]:
                break
        return runs

    def _count_trips_to_fill(self, loop: int, cache: float) -> float:
        """All of them, if an entry fits."""
        trips, touched = [1.0], [self._sequence(loop, None).footprint()]
        while touched[-1] < cache and trips[-1] < self._streams.trips[loop]:
            trips.append(min(4 * trips[-1], self._streams.trips[loop]))
            touched.append(self._touched(loop, trips[-1]))
        return float(np.interp(cache, touched, trips))

    def _touched_in(self, loop: int, trips: float) -> float:
        """About what so many trips touch: each stream's own lines in one, grown as its footprint grows."""
        sequence, by_object = self._sequence(loop, None), defaultdict[tuple[int, float], float](float)
        below = dict(self._inside[loop])
        for visit, own in zip(sequence.visits, sequence.own_bytes().tolist(), strict=True):
            stream, turns = visit.patch.stream, max(1.0, trips * visit.presence)
            if own and turns > 1 and visit.step != 0:
                grown = self._box(stream, (*self._nests.extents(stream, below[stream], None), turns), LINE)
                own *= grown.size / visit.patch.size
            by_object[stream.home, visit.room] += own / visit.presence * min(1.0, trips * visit.presence)
        return sum(min(size, room) for (_, room), size in by_object.items())

    def _missed_bytes(self, stream: Stream, cache: float, blocked: int, writes: bool) -> Float:
        """For each of the cache's margins, averaged over the nest by the runs at each point."""
        missed, runs = np.zeros(3), 0.0
        for point in range(POINTS) if any(map(self._varies, stream.loops)) else (None,):
            weight = prod(self._nests.trips(loop, point) for loop in stream.loops)
            runs += weight
            for use in self._uses(stream, point, writes):
                if not use.sequence:
                    missed += weight * use.bytes
                elif use.depth >= blocked and use.bytes > _NEGLIGIBLE:
                    missed += weight * use.bytes * (1 - use.sequence.survival(stream, use.earlier, cache))
        return missed / runs

    def _find_uses(self, stream: Stream, point: Point, writes: bool) -> Iterator[_Use]:
        """With `writes`, only a write counts as a use: a line is written back once for all that it stays through."""
        lines = self._patch(stream, 0, point).size * self._streams.lanes[stream.members[0].row]
        served = 0.0  # the share of `lines` that other streams were found to touch first
        for depth, loop in enumerate((*stream.loops, PROGRAM)):
            sequence = self._sequence(loop, point if self._varies(loop) else None)
            count, place = len(sequence.visits), sequence.place[stream]
            now, before = 0.0, []
            for earlier, share in sequence.earlier(place, writes):
                if earlier < count:
                    before.append((earlier, share))
                elif (now := now + share) > served:
                    yield _Use(lines * (now - served), depth, sequence, earlier)
                    served = now
            if loop == PROGRAM or served > 0.999:
                break
            trips, new = self._nests.trips(loop, point), self._growth(stream, depth, point)
            again, others = lines * (1 - new) * (1 - served), 0.0
            for gap, share in self._trailing(stream, depth, point, trips):
                wide = self._sequence(loop, None, gap)
                late = min(again, lines * share * (1 - served))
                yield _Use(late, depth, wide, wide.place[stream] - len(wide.visits))
                again -= late
            for earlier, share in before:
                others += (share := share / max(1 - now, share))
                yield _Use(again * share, depth, sequence, earlier)
            yield _Use(again * max(0.0, 1 - others), depth, sequence, place - count)
            # Lines that are new to it may be those that another stream had in the trip before.
            lines, own = lines * new, (1 - new) * trips / max(trips - 1, 1)
            if before and own < 0.95:
                reached = (now + sum(share for _, share in before) - own) / (1 - own) * (1 - 1 / trips)
                if reached > served:
                    yield _Use(lines * (reached - served), depth, sequence, max(before, key=lambda each: each[1])[0])
                    served = reached
        yield _Use(lines * max(0.0, 1 - served), depth, None)

    def _trailing(self, stream: Stream, depth: int, point: Point, trips: float) -> Iterator[tuple[int, float]]:
        """Where one access follows many trips behind another, as in a flattened stencil: how many, and the share of a
        trip's lines that it finds so.
        """
        step, origins = stream.walk[depth], sorted({member.origin for member in stream.members})
        if not step or not isinstance(step, int):
            return
        gaps = ((high - low) // abs(step) for low, high in pairwise(origins) if high - low > 2 * LINE)
        inner, last = self._nests.extents(stream, depth, point), 2

        def added(after: int) -> float:
            one, more = (self._box(stream, (*inner, each), LINE).size for each in (after, after + 1))
            return (more - one) / self._patch(stream, depth, point).size

        for gap in {gap.bit_length(): gap for gap in sorted(gaps) if last < gap < trips}.values():
            yield gap, max(0.0, added(last) - added(gap + 1)) * (1 - gap / trips)
            last = gap + 1

    def _growth(self, stream: Stream, depth: int, point: Point) -> float:
        """Of the lines that it touches in each trip of a loop, the share that it had not touched in an earlier one."""
        loops = stream.loops[: depth + 1]
        *inner, trips = (self._nests.trips(loop, point, loops) for loop in loops)
        middle = tuple(map(max, inner, self._nests.extents(stream, depth, point))) if point is None else tuple(inner)
        each = self._box(stream, middle, LINE).size
        if depth == 0:
            each *= self._streams.lanes[stream.members[0].row]
        return min(1.0, self._patch(stream, depth + 1, point).size / (trips * each))

    def _patch(self, stream: Stream, depth: int, point: Point, line: int = LINE) -> Patch:
        return self._box(stream, tuple(self._nests.extents(stream, depth, point)), line)

    def _loop_varies(self, loop: int) -> bool:
        inside = self._inside[loop]
        return len(inside) <= _MOST_SAMPLED and any(self._nests.varies(*each) for each in inside)

    def _make_sequence(self, loop: int, point: Point, trips: float = 0, line: int = LINE) -> Sequence:
        """Of a trip of the loop, or of so many `trips` taken as one."""
        contexts, seen = self._streams.shard.contexts, self._streams.shard.accesses.seen
        followed = max(1, contexts.followed[loop]) if loop != PROGRAM and not trips else 1
        numbers: dict[object, int] = {}
        visits = []
        for stream, below in self._inside[loop]:
            depth = below + bool(trips)
            moves = [move if isinstance(move, int) else 0 for move in stream.walk[depth:]]
            offset = sum(
                move * self._nests.trip(each, point)
                for move, each in zip(moves, stream.loops[depth:], strict=True)
                if move
            )
            step = None if IRREGULAR in stream.walk[depth : depth + 1] else moves[0] if moves else 0
            entries = contexts.entries[stream.loops[below - 1]] if below else seen[stream.members[0].row]
            nest = numbers.setdefault(stream.loops[below - 1] if below else stream, len(numbers))
            room = sum(self._streams.sizes[each] + line for each in stream.objects if self._streams.sizes[each] > 0)
            extents = self._nests.extents(stream, depth, point)
            patch = self._box(stream, (*extents[:below], trips) if trips else tuple(extents), line)
            visits.append(Visit(patch, nest, offset, step, min(1.0, max(1, entries) / followed), room or float("inf")))
        return Sequence(sorted(visits, key=lambda visit: visit.nest))
