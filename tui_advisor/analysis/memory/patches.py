"""The cache lines that a stream touches in some of the loops around it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import expm1, gcd, prod

import numpy as np

from tui_advisor.analysis.memory.records import LINE
from tui_advisor.analysis.memory.sets import PAGE, SLOTS
from tui_advisor.analysis.memory.streams import IRREGULAR, SAMPLE_RUN, Stream, Streams
from tui_advisor.project.tables import Float

_DENSE = 0.9  # of the lines between a patch's ends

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


def _rolled(intervals: list[Interval], sweep: Sweep, copies: int) -> tuple[list[Interval], Sweep]:
    """An unrolled walk down a column, as the source has it: only so does it compare with another down the same."""
    step, rest = divmod(abs(sweep[0]), max(copies, 1))
    first = [(low, high) for low, high in intervals if (low - step, high - step) not in intervals]
    if rest or step <= LINE or len(first) * copies != len(intervals):
        return intervals, sweep
    return first, (step, sweep[1] * copies)


@dataclass
class Patch:
    """Addresses are those with every loop further out at its first trip."""

    stream: Stream
    intervals: list[Interval]
    sweeps: list[Sweep]
    line: int
    grain: int
    size: float  # in whole lines
    span: float  # from its first line to its last
    scattered: bool  # where in its span it lies is not known

    @classmethod
    def of(cls, streams: Streams, stream: Stream, trips: Sequence[float], line: int = LINE) -> "Patch":
        """`trips` are those of its innermost loops."""
        moves = stream.walk[: len(trips)]
        regular = moves.index(IRREGULAR) if IRREGULAR in moves else len(moves)
        steps = [(move, n) for move, n in zip(moves[:regular], trips, strict=False) if isinstance(move, int) and move]
        back = sum(step * (n - 1) for step, n in steps if step < 0)
        intervals = list(
            {
                (each.origin + back + low, each.origin + back + high)
                for each in stream.members
                for low, high in each.spans(line)
            }
        )
        if steps and steps[0][0] == moves[0]:
            intervals, steps[0] = _rolled(intervals, steps[0], round(streams.factor[stream.loops[0]]))
        sweeps = sorted(((abs(step), n) for step, n in steps), reverse=True)
        grain = gcd(line, *(move if isinstance(move, int) else stream.members[0].size for move in stream.moves))
        size, room = covered(intervals, sweeps, line, grain), streams.room(stream)
        size *= prod(n for move, n in zip(moves[regular:], trips[regular:], strict=True) if move)
        if moves and not regular:  # lines drawn at random repeat
            row = stream.members[0].row
            novelty = max(streams.novelty(row), 1 / SAMPLE_RUN) / streams.sharing(stream)
            size *= streams.lanes[row] * (novelty if line > 1 else 1)
            if room < float("inf") and novelty > 0.5:
                size = -room * expm1(-size / room)
        span = max(high for _, high in intervals) - min(intervals)[0] + sum(step * (n - 1) for step, n in sweeps)
        scattered = regular < len(moves)
        size = max(min(size, room), line)
        return cls(stream, intervals, sweeps, line, grain, size, room if scattered else span + line - grain, scattered)

    def share_in(self, other: "Patch", shift: float, room: float) -> float:
        """Of its lines, those that another patch of an object of `room` bytes has too, when moved by `shift`."""
        density = min(1.0, other.size / other.span)
        if self.scattered or other.scattered:
            return min(1.0, other.size / max(self.span, other.span))
        low, other_low = min(self.intervals)[0], min(other.intervals)[0] + shift
        common = min(low + self.span, other_low + other.span) - max(low, other_low)
        # Patches too large to miss each other meet even where their object was allocated anew in between.
        share = max(common / self.span * density, 1 - (room - other.size) / self.size, 0.0)
        if common > 0 and density < _DENSE and [step for step, _ in self.sweeps] == [step for step, _ in other.sweeps]:
            moved = [(low + shift, high + shift) for low, high in other.intervals]
            own, theirs, both = (
                covered(each, self.sweeps, self.line, self.grain)
                for each in (self.intervals, moved, self.intervals + moved)
            )
            share = (own + theirs - both) / own * min(1.0, other.size / theirs)
        return min(1.0, max(0.0, share))

    @cached_property
    def slots(self) -> Float:
        """The share of its lines at each place in a page. Some steps leave most places out."""
        if self.scattered or self.size > _DENSE * self.span or not self.sweeps:
            return np.full(SLOTS, 1 / SLOTS)
        places = np.zeros(PAGE)
        for low, high in self.intervals:
            places[np.arange(int(low), int(min(high, low + PAGE))) % PAGE] = 1
        spectrum = np.fft.rfft(places)
        for step, trips in (each for each in self.sweeps if each[0] <= LINE):
            spectrum *= _comb(step, trips)
        lines = (np.fft.irfft(spectrum) > 0.5).astype(float)
        # Neighbours in a line count once, so only the line's first byte that is touched stands for it.
        first = lines * (np.roll(lines, 1) == 0) if lines.sum() < LINE else lines
        spectrum = np.fft.rfft(first)
        for step, trips in (each for each in self.sweeps if each[0] > LINE):
            spectrum *= _comb(step, trips)
        slots: Float = np.fft.irfft(spectrum).reshape(SLOTS, LINE).sum(axis=1).clip(0)
        return slots / float(slots.sum())


def _comb(step: int, trips: float) -> Float:
    """The spectrum of a sweep's places in a page: multiplying by it moves a pattern to each of them."""
    places = np.arange(min(round(trips), 4 * PAGE)) * (step % PAGE) % PAGE
    return np.fft.rfft(np.bincount(places, minlength=PAGE))  # type: ignore[return-value]
