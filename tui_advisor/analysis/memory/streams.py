"""One thread's accesses as streams: addresses that move in step through one object."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tui_advisor.analysis.code_index import is_any
from tui_advisor.analysis.memory.records import LINE
from tui_advisor.analysis.tree import CallTree, Trace
from tui_advisor.project.tables import Int, find_rows

_REGULAR = 0.75  # share of an access's moves that must agree
SAMPLE_RUN = 1024
SCATTERED = 0.25  # of its addresses are in a line that it has not just used
_WINDOW_LINES = 64
_LONGEST_CREEP = 4 * LINE
_SMALL_PART = 8  # an irregular access that stayed within this fraction of an object is taken never to leave it
IRREGULAR, UNSEEN = "irregular", "unseen"
Move = int | str  # bytes in one trip of a machine loop, or one of the two above


@dataclass(slots=True)
class Member:
    row: int  # of the shard's accesses
    origin: int
    size: int
    write: bool
    kept: str = ""  # of a vector load that drops some bytes: a 1 or a 0 for each

    def spans(self, line: int) -> list[tuple[int, int]]:
        """From its origin. What is loaded and dropped fills cache lines, but is not used."""
        return (
            [run.span() for run in re.finditer("1+", self.kept)] if line == 1 and "1" in self.kept else [(0, self.size)]
        )


@dataclass(slots=True, eq=False)
class Stream:
    context: int
    loops: tuple[int, ...]  # contexts, from the innermost outwards
    moves: tuple[Move, ...]
    walk: tuple[Move, ...]  # `moves`, with an average step where it goes steadily on by uneven ones
    home: int  # the object it was last seen in
    objects: tuple[int, ...]  # all that it was seen in, most touched first
    members: list[Member] = field(default_factory=list)
    is_remainder: bool = False  # of uneven rows: the stream of the loop's main part stands for its lines too

    @property
    def has_lines(self) -> bool:
        """Of its own. A frame slot is taken to be always cached."""
        return bool(self.objects) and not self.is_remainder

    @property
    def writes(self) -> bool:
        return any(member.write for member in self.members)


class Streams:
    def __init__(self, tree: CallTree, trace: Trace) -> None:
        self.shard = shard = trace.shard
        code, contexts, accesses = tree.index.code, shard.contexts, shard.accesses
        self.instruction = tree.index.instruction_rows(accesses.instruction)
        scattered = is_any(code.instructions.operation[self.instruction], "gather", "scatter")
        self.lanes = np.where(scattered, code.instructions.lanes[self.instruction], 1)  # addresses in one run
        self.trips: list[float] = np.maximum(contexts.trips / np.maximum(contexts.entries, 1), 1).tolist()
        self.sizes: list[int] = shard.objects.size.tolist()
        self.machine_loop = np.where(contexts.is_loop, find_rows(code.loops.header, contexts.address), -1)
        factor = np.append(code.loops.factor, 1.0)[self.machine_loop]
        self.factor: list[float] = np.where(factor > 0, factor, 1.0).tolist()

        loops: list[tuple[int, ...]] = [()] * (len(contexts) + 1)
        for context, (parent, is_loop) in enumerate(zip(contexts.parent.tolist(), contexts.is_loop, strict=True)):
            loops[context] = (context, *loops[parent]) if is_loop else loops[parent]
        self.loops = loops  # around each context, from the innermost outwards
        moves, origins = self._moves()
        touched: dict[int, list[int]] = defaultdict(list)
        touches = shard.touches.take(np.argsort(-shard.touches.seen, kind="stable"))
        for access, target in zip(touches.access.tolist(), touches.object.tolist(), strict=True):
            touched[access].append(target)
        self.extent = np.bincount(touches.access, touches.high - touches.low, len(accesses))

        partial = code.roles.take(code.roles.role == "lanes")
        kept = dict(zip(partial.instruction.tolist(), partial.operator.tolist(), strict=True))

        self._gaps: dict[int, tuple[Int, Int]] = {}
        streams: dict[tuple[object, ...], Stream] = {}
        self.of_row: dict[int, tuple[Stream, Member]] = {}
        for row, access in enumerate(accesses.rows()):
            if self.instruction[row] < 0 or not access.seen:
                continue
            around = loops[access.context]
            fixed = 0 if code.instructions.frame_slot[self.instruction[row]] else UNSEEN
            moved = tuple(moves.get((row, loop), fixed) for loop in around)
            key = (access.context, moved, access.last_object, *sorted(touched[row]))
            if key not in streams:
                walk = self._walk(row, around, moved) if IRREGULAR in moved else moved
                streams[key] = Stream(access.context, around, moved, walk, access.last_object, tuple(touched[row]))
            member = Member(row, origins[row], max(access.size, 1), access.write, kept.get(access.instruction, ""))
            if streams[key].members and IRREGULAR in moved[1:] and isinstance(moved[0], int) and moved[0]:
                first, loop = streams[key].members[0], around[moved.index(IRREGULAR)]
                if self._last_seen[row, loop] != self._last_seen[first.row, loop]:  # in other rows, anywhere apart
                    member.origin = first.origin + (member.origin - first.origin) % moved[0]
            streams[key].members.append(member)
            self.of_row[row] = streams[key], member
        self.all = list(streams.values())  # in the order in which they first ran
        self._mark_remainders(tree.index.instruction_scope[self.instruction])

    def _mark_remainders(self, scopes: Int) -> None:
        parts: dict[tuple[int, ...], list[Stream]] = defaultdict(list)
        for stream in self.all:
            depth = next((at for at, move in enumerate(stream.moves[:2]) if move == IRREGULAR), None)
            if depth is not None and stream.walk[depth] != IRREGULAR:
                parts[stream.loops[depth], scopes[stream.members[0].row], stream.home].append(stream)
        for alike in parts.values():
            main = max(alike, key=lambda each: self.shard.accesses.seen[[one.row for one in each.members]].sum())
            for stream in alike:
                stream.is_remainder = stream.context != main.context

    def room(self, stream: Stream) -> float:
        """The most that it could touch."""
        sizes = [self.sizes[target] for target in stream.objects]
        seen = float(max(self.extent[member.row] for member in stream.members)) + LINE
        if not sizes or min(sizes) <= 0:
            return seen if IRREGULAR in stream.walk else float("inf")
        size = sum(sizes) + LINE * len(sizes)
        pooled = self.shard.objects.blocks[stream.objects[0]] > 1
        return seen if stream.walk[:1] == (IRREGULAR,) and not pooled and seen * _SMALL_PART < size else size

    def sharing(self, stream: Stream) -> int:
        """How many of its irregular accesses stay within one small, slowly moving window, and so share lines."""
        origins = {member.origin // LINE for member in stream.members}
        is_near = max(origins) - min(origins) < _WINDOW_LINES and self.novelty(stream.members[0].row) < SCATTERED
        return len(origins) if is_near else 1

    def repeats(self, stream: Stream) -> float:
        """How often it runs for each time that its loops account for. Recursion and callbacks repeat without a loop."""
        contexts, loops = self.shard.contexts, list(stream.loops)
        inner = np.array([self.shard.accesses.seen[stream.members[0].row] / self.lanes[stream.members[0].row]])
        each = np.append(inner, contexts.entries[loops]) / np.append(contexts.followed[loops], 1).clip(1)
        return float(each[: max(1, len(loops))].clip(1).prod())

    def _moves(self) -> tuple[dict[tuple[int, int], Move], list[int]]:
        steps = self.shard.steps
        steps = steps.take(steps.agreeing + steps.differing > 0)
        regular = steps.agreeing >= _REGULAR * (steps.agreeing + steps.differing)
        origins = self.shard.accesses.last.copy()
        np.subtract.at(origins, steps.access, steps.step * steps.last_trip * regular)
        keys = zip(steps.access.tolist(), steps.context.tolist(), strict=True)
        values = (step if even else IRREGULAR for step, even in zip(steps.step.tolist(), regular, strict=True))
        return dict(zip(keys, values, strict=True)), origins.tolist()

    def _walk(self, row: int, loops: tuple[int, ...], moves: tuple[Move, ...]) -> tuple[Move, ...]:
        """Rows of uneven length that follow one another, as in a sparse matrix, use a cache as even rows do."""
        walk, span = list(moves), float(self.shard.accesses.size[row])
        for depth, (loop, move) in enumerate(zip(loops, moves, strict=True)):
            if move == IRREGULAR and depth == 0:
                steps = np.diff(self.shard.address_samples.address[self.samples.get(row, [])])
                onward = steps[(steps >= 0) & (steps <= _LONGEST_CREEP)]
                if not onward.any() or len(onward) < 0.95 * len(steps):
                    break
                move = walk[depth] = max(1, round(float(onward.mean())))
            elif move == IRREGULAR:
                commonest = abs(self._commonest[row, loop])
                if not commonest or commonest > max(4 * span, _LONGEST_CREEP):
                    break
                move, spread = (
                    max(round(span), commonest if commonest > 2 * span else 0),
                    self.extent[row] / self.trips[loop],
                )
                move = round(spread) if span < spread < max(4 * span, _LONGEST_CREEP) else move
                if move * self.trips[loop] > 2 * self.sizes[self.shard.accesses.last_object[row]] > 0:
                    break
                walk[depth] = move
            span += abs(move) * (self.trips[loop] - 1) if isinstance(move, int) else 0
        if walk[0] == IRREGULAR and row in self.samples:
            # A search starts at the same place each time, and yet goes elsewhere.
            lines, runs = self.novelty(row) * min(len(self.samples[row]), SAMPLE_RUN), float(self.lanes[row])
            for depth in range(1, len(loops)):
                runs *= self.shard.contexts.most_trips[loops[depth - 1]]
                if walk[depth] == 0 and (lines > 2 * runs or (depth > 1 and walk[depth - 1] != moves[depth - 1])):
                    walk[depth] = IRREGULAR
        return tuple(walk)

    @cached_property
    def _last_seen(self) -> dict[tuple[int, int], tuple[int, int]]:
        steps = self.shard.steps.take(self.shard.steps.differing > 0)
        return {(each.access, each.context): (each.last_entry, each.last_trip) for each in steps.rows()}

    @cached_property
    def _commonest(self) -> dict[tuple[int, int], int]:
        return {(each.access, each.context): each.step for each in self.shard.steps.rows() if each.differing}

    @cached_property
    def samples(self) -> dict[int, Int]:
        """Rows of `address_samples`, by access."""
        access = self.shard.address_samples.access
        order = np.argsort(access, kind="stable")
        rows, starts = np.unique(access[order], return_index=True)
        return dict(zip(rows.tolist(), np.split(order, starts[1:]), strict=False))

    def novelty(self, row: int, window: float = SAMPLE_RUN / 2) -> float:
        """The share of an irregular access's addresses whose line is not among so many addresses before."""
        if row not in self.samples:
            return 1.0
        if row not in self._gaps:
            self._gaps[row] = self._measure_gaps(row)
        gaps, known = self._gaps[row]
        window = min(window, known.max() / 2)
        return float(np.mean(gaps[known >= window] > window))

    def _measure_gaps(self, row: int) -> tuple[Int, Int]:
        """For each sample, how far back its line was last used, and how far back its run goes."""
        lines = self.shard.address_samples.address[self.samples[row]] // LINE
        order, gaps = np.argsort(lines, kind="stable"), np.full(len(lines), len(lines))
        again = np.diff(lines[order]) == 0
        gaps[order[1:][again]] = np.diff(order)[again]
        return gaps, np.arange(len(lines)) % SAMPLE_RUN
