"""Footprints and reuse at each loop level, worked out from steps and trip counts. No cache is assumed.

A cache that holds all that one iteration of a loop touches keeps whatever the next iteration uses again. Each line
is then fetched once for each entry of that loop. So the outermost loop whose iteration fits decides the traffic.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import expm1, gcd, prod

from tui_advisor.analysis.memory.records import LINE
from tui_advisor.analysis.memory.streams import IRREGULAR, Member, Stream, Streams

PROGRAM = -1  # the level above all loops
_PAGE = 4096  # addresses a multiple of this apart compete for the same sets in any cache
_OVERFLOWS = 1.2  # of a cache's size: short of this some of its sets overflow and others do not
_TRIANGULAR = 1.5  # trip counts that range this far to each side of their mean
_SMALL_PART = 8  # an irregular access that stayed within this fraction of an object is taken never to leave it

Interval = tuple[float, float]
Sweep = tuple[int, float]  # step, trips


def covered(intervals: Collection[Interval], sweeps: Sequence[Sweep], line: int, grain: int = 1) -> float:
    """Bytes, in whole lines, that intervals cover as they move by each step. Steps are positive, the largest first.

    An address's place in its line is known up to a multiple of `grain`, and the rest is averaged over.
    """
    if not sweeps:
        total, end = 0.0, float("-inf")
        for low, high in sorted(intervals):
            low, high = low // grain * grain, -(-high // grain) * grain + line - grain
            total, end = total + max(0.0, high - max(low, end)), max(end, high)
        return total
    (step, trips), base = sweeps[0], min(low for low, _ in intervals)
    within_one = max(low for low, _ in intervals) - base < step
    moved = sorted((0 if within_one else round((low - base) / step), low, high) for low, high in intervals)
    cuts = [0, *(at + 1 for at, (one, other) in enumerate(pairwise(moved)) if other[0] - one[0] >= trips), len(moved)]
    total = 0.0
    for start, stop in pairwise(cuts):
        within = {(low - by * step, high - by * step) for by, low, high in moved[start:stop]}
        inner = covered(within, sweeps[1:], line, grain)
        total += inner + min(inner, step) * (trips - 1 + moved[stop - 1][0] - moved[start][0])
    return total


@dataclass(frozen=True, slots=True)
class Level:
    """One loop around an access. Bytes are those of one run of the instruction."""

    working_set: float  # the cache that one iteration needs
    fetched: float
    written_back: float


@dataclass(slots=True)
class _Union:
    """All that some trips of a loop touch."""

    total: float
    shares: dict[int, float]  # by row of the shard's accesses: lines go to the first stream that touches them


class Reuse:
    """Of one traced thread."""

    def __init__(self, streams: Streams) -> None:
        self._streams = streams
        self._inside: dict[int, list[tuple[Stream, int]]] = defaultdict(list)  # with the loops below that level
        for stream in streams.all:
            for depth, loop in enumerate((*stream.loops, PROGRAM)):
                self._inside[loop].append((stream, depth))
        self._sizes: list[int] = streams.shard.objects.size.tolist()
        self._footprints: dict[tuple[int, int, int], float] = {}
        self._crowding: dict[tuple[int, int], float] = {}
        self._moving: dict[int, bool] = {}
        self._levels: dict[int, list[Level]] = {}
        self._unions: dict[tuple[int, bool, bool, int], _Union] = {}

    def footprint(self, loop: int, line: int = LINE) -> float:
        """Of one entry."""
        return self._union(loop, line=line).total

    def own_footprint(self, stream: Stream, depth: int, line: int = LINE) -> float:
        """Of a stream alone, in one entry of its `depth` innermost loops."""
        if (key := (id(stream), depth, line)) not in self._footprints:
            self._footprints[key] = min(self._cover(stream, stream.members, depth, line), self._room(stream))
        return self._footprints[key]

    def levels(self, row: int) -> list[Level]:
        """From the innermost loop around an access out to the whole program."""
        if row in self._levels:
            return self._levels[row]
        stream, member = self._streams.of_row[row]
        levels, need = self._levels.setdefault(row, []), 0.0
        for depth, loop in enumerate((*stream.loops, PROGRAM)):
            runs = prod(self._streams.trips[each] for each in stream.loops[: depth + 1])
            if (key := (id(stream), depth)) not in self._crowding:
                self._crowding[key] = self._crowded(stream, depth)
            need = max(need, self._union(loop, whole=False).total + self._crowding[key])
            dirty = self._union(loop, writes=True).shares[row] if member.write else 0.0
            levels.append(Level(need, self._union(loop).shares[row] / runs, dirty / runs))
        return levels

    def traffic(self, row: int, cache: float, blocked: int = 1) -> tuple[float, float]:
        """Bytes fetched into a cache of this size, and written back from it, for one run of the instruction.

        The `blocked` innermost loops are taken to keep all that they reuse.
        """
        stream, member = self._streams.of_row[row]
        levels, kept = self.levels(row), 1.0
        fetched, written = levels[blocked - 1].fetched, levels[blocked - 1].written_back
        for depth in range(blocked, len(levels)):
            kept = min(kept, self._share_that_fits(stream, depth, cache / levels[depth].working_set))
            fetched += kept * (levels[depth].fetched - levels[depth - 1].fetched)
            written += kept * (levels[depth].written_back - levels[depth - 1].written_back)
        if IRREGULAR in stream.walk:
            # Reuse at random distances: the cache keeps only its share of what the access ranges over.
            depth = max(at for at, move in enumerate(stream.walk) if move == IRREGULAR) + 1
            first = stream.walk.index(IRREGULAR)
            missing = 1 - cache / self.own_footprint(stream, depth)
            each = self.own_footprint(stream, first) / len(stream.members)
            each /= prod(self._streams.trips[loop] for loop in stream.loops[:first])
            if first == 0:
                each *= self._streams.lanes[row]
                scattered = each * min(missing, self._streams.novelty(row))
            else:
                scattered = each * missing
            fetched, written = max(fetched, scattered), max(written, scattered * member.write)
        return float(fetched), float(written)

    def _share_that_fits(self, stream: Stream, depth: int, room: float) -> float:
        """Of the work of a loop whose average iteration fits in the cache `room` times.

        In a triangular nest the iterations differ in size, and the large ones do most of the work. Their sizes are
        taken to follow the beta distribution that has the range and mean that were seen.
        """
        contexts, least, most = self._streams.shard.contexts, 1.0, 1.0
        for loop, move in zip(stream.loops[:depth], stream.walk, strict=False):
            if move:
                least *= contexts.least_trips[loop] / self._streams.trips[loop]
                most *= contexts.most_trips[loop] / self._streams.trips[loop]
        if most < _TRIANGULAR or least > 1 / _TRIANGULAR or not self._moves_anything(stream, depth):
            return min(1.0, max(0.0, (_OVERFLOWS - 1 / room) / (_OVERFLOWS - 1)))
        size, shape = min(1.0, max(0.0, room / most)), max(most - 1, 1.0)
        return float(1 - (1 - size) ** shape * (1 + shape * size))

    def _moves_anything(self, stream: Stream, depth: int) -> bool:
        """If not, each iteration of that loop holds a whole triangle, and all are alike."""
        loop = (*stream.loops, PROGRAM)[depth]
        if loop not in self._moving:
            self._moving[loop] = loop != PROGRAM and any(each.walk[below] != 0 for each, below in self._inside[loop])
        return self._moving[loop]

    def _union(self, loop: int, whole: bool = True, writes: bool = False, line: int = LINE) -> _Union:
        """Of one entry of the loop, or of one trip."""
        if (key := (loop, whole, writes, line)) in self._unions:
            return self._unions[key]
        alike: dict[tuple[object, ...], tuple[Stream, int, list[Member]]] = {}
        for stream, below in self._inside[loop]:
            if members := [member for member in stream.members if member.write or not writes]:
                depth = below + whole
                trips = (self._streams.trips[each] for each in stream.loops[:depth])
                alike.setdefault((stream.home, stream.walk, *trips), (stream, depth, []))[2].extend(members)
        union, taken = _Union(0.0, {}), defaultdict[int, float](float)
        for stream, depth, members in alike.values():
            wanted = min(self._cover(stream, members, depth, line), self._room(stream))
            if self._is_sized(stream):
                left = wanted
                for target in stream.objects:
                    more = min(left, self._sizes[target] + line - taken[target])
                    taken[target], left = taken[target] + more, left - more
                wanted -= left
            union.total += wanted
            first = [member for member in members if self._streams.of_row[member.row][0].context == stream.context]
            union.shares |= dict.fromkeys((member.row for member in members), 0.0)
            union.shares |= dict.fromkeys((member.row for member in first), wanted / len(first))
        self._unions[key] = union
        return union

    def _cover(self, stream: Stream, members: Iterable[Member], depth: int, line: int) -> float:
        moves, trips = stream.walk[:depth], [self._streams.trips[loop] for loop in stream.loops[:depth]]
        regular = moves.index(IRREGULAR) if IRREGULAR in moves else len(moves)
        sweeps = [
            (abs(move), each)
            for move, each in zip(moves[:regular], trips, strict=False)
            if isinstance(move, int) and move
        ]
        intervals = [(member.origin, member.origin + member.size) for member in members]
        grain = gcd(line, *(move if isinstance(move, int) else stream.members[0].size for move in stream.moves))
        total = covered(intervals, sorted(sweeps, reverse=True), line, grain)
        total *= prod(each for move, each in zip(moves[regular:], trips[regular:], strict=True) if move)
        if moves and not regular:  # lines drawn at random repeat
            row, room = stream.members[0].row, self._room(stream)
            total *= self._streams.lanes[row] * (self._streams.novelty(row) if line > 1 else 1)
            if room < float("inf") and self._streams.novelty(row) > 0.5:
                total = -room * expm1(-total / room)
        return max(total, line)

    def _is_sized(self, stream: Stream) -> bool:
        return bool(stream.objects) and all(self._sizes[target] > 0 for target in stream.objects)

    def _room(self, stream: Stream) -> float:
        """The most that it could touch."""
        if not self._is_sized(stream):
            return float("inf")
        size = sum(self._sizes[target] + LINE for target in stream.objects)
        seen = max(self._streams.extent[member.row] for member in stream.members) + LINE
        pooled = self._streams.shard.objects.blocks[stream.objects[0]] > 1
        return seen if stream.walk[:1] == (IRREGULAR,) and not pooled and seen * _SMALL_PART < size else size

    def _crowded(self, stream: Stream, depth: int) -> float:
        """The extra cache that a stream needs when steps of a power of two send all its lines to a few sets."""
        steps = [abs(move) for move in stream.walk[:depth] if isinstance(move, int) and abs(move) > LINE]
        if not steps or IRREGULAR in stream.walk[:depth]:
            return 0.0
        period = min(_PAGE, *(step & -step for step in steps))
        short = [
            (abs(move), self._streams.trips[loop])
            for move, loop in zip(stream.walk[:depth], stream.loops, strict=False)
            if isinstance(move, int) and 0 < abs(move) < period
        ]
        residues = {(each.origin % period, each.origin % period + each.size) for each in stream.members}
        used = covered(list(residues), sorted(short, reverse=True), LINE, gcd(LINE, *(step for step, _ in short)))
        return self.own_footprint(stream, depth) * (period / used - 1) if used < period else 0.0
