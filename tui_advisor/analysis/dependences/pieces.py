"""Meetings between the pieces that a compiler makes of one source loop, which the tracer takes for separate loops.

Most pieces share out the iterations: a peel, the vector body, a remainder, the two sides of a split range. Others
each do some statements of every iteration, as when an assignment becomes a `memset`.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from tui_advisor.analysis.code_index import CodeIndex
from tui_advisor.analysis.dependences.dataflow import Dataflow
from tui_advisor.analysis.dependences.evidence import Evidence
from tui_advisor.analysis.dependences.overlap import Sweep, UndecidedError, least_distance
from tui_advisor.analysis.dependences.records import Basis, Finding, FindingKind, Reduction
from tui_advisor.analysis.dependences.thread import Thread
from tui_advisor.analysis.records import Region
from tui_advisor.project.tables import find_rows

_MOST_PAIRS = 5_000
_ANY_TRIP = 3  # trips for a place that may have been touched in any, so that some remain between the first and last
_SCALAR = 8  # bytes
_NEARLY_ALL = 0.75  # of a call's iterations


@dataclass(frozen=True, slots=True)
class _Use:
    """What one access touched in the last call of the loop that was followed."""

    row: int
    loop: int  # the context of its machine loop; -1 for straight-line code
    sweep: Sweep
    trips: int
    sure: bool  # that it touched all of that

    def bytes(self, first: int = 0, last: int = 0) -> Sweep:
        """All in one trip, less some trips at either end."""
        sweep, trips = self.sweep, self.trips - first - last
        return Sweep(sweep.origin + first * sweep.step, sweep.size, 0, (*sweep.inner, (sweep.step, trips)))


def _overlap(one: Sweep, other: Sweep) -> bool:
    filled = all(trips > 0 for sweep in (one, other) for _, trips in sweep.inner)
    return filled and least_distance(one, other, 1, same_trip=True) is not None


class Pieces:
    """Those under one calling context. `loops` are its machine loops' contexts there."""

    def __init__(self, index: CodeIndex, dataflow: Dataflow, thread: Thread, loops: list[int], region: Region) -> None:
        self._index, self._dataflow, self._thread, self._loops, self._region = index, dataflow, thread, loops, region
        self._parent = thread.contexts[loops[0]].parent
        rows = find_rows(index.code.loops.header, np.array([thread.contexts[loop].address for loop in loops]))
        self._part = dict(zip(loops, index.code.loops.part[rows].tolist(), strict=True))
        self._scope = int(index.loop_scope[rows[0]])

    def add(self, evidence: Evidence) -> None:
        straight = list(self._straight_rows())
        if len(self._loops) + bool(straight) < 2 or self._holds_several_calls():
            return
        pieces = [(-1, straight), *((loop, self._thread.rows_within(loop)) for loop in self._loops)]
        self._add_observed(evidence, pieces)
        by_object: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for loop, rows in pieces:
            for row in rows:
                for target in self._thread.touches[row]:
                    by_object[target].append((row, loop))
        for target, members in by_object.items():
            writes = any(self._thread.accesses[row].write for row, _ in members)
            if not writes or len({loop for _, loop in members}) < 2:
                continue
            uses = self._uses(target, members)
            for _, (one, other) in zip(range(_MOST_PAIRS), self._pairs(uses), strict=False):
                try:
                    self._compare(evidence, one, other, uses)
                except UndecidedError:
                    continue

    def _add_observed(self, evidence: Evidence, pieces: list[tuple[int, list[int]]]) -> None:
        """Meetings at masked or irregular accesses, between a vector or unrolled body and its peel or remainder."""
        thread = self._thread
        if all(thread.factor[loop] == 1 for loop in self._loops):
            return
        found = {thread.accesses[row].instruction: (row, loop) for loop, rows in pieces for row in rows}
        judged = {each.object for loop in self._loops for each in thread.conflicts.get(loop, ())}
        for conflict in thread.beside.get(self._parent, ()):
            if conflict.object in judged or not {conflict.earlier, conflict.later} <= found.keys():
                continue
            (earlier, one), (later, other) = found[conflict.earlier], found[conflict.later]
            distributed = self._part.get(one) == self._part.get(other) == "body"
            if not (distributed or self._is_copy(earlier) or self._is_copy(later)):
                self._add_finding(evidence, earlier, later, "observed")

    def _is_inside(self, scope: int) -> bool:
        while scope not in (self._scope, -1):
            scope = int(self._index.scope_parent[scope])
        return scope >= 0

    def _is_copy(self, row: int) -> bool:
        """A call or string instruction that the compiler made of a statement: outside the loop, on a line of it."""
        place, region = self._thread.copies.get(row), self._region
        return bool(place and place.file == region.file and (region.line or 0) <= place.line <= (region.end_line or 0))

    def _straight_rows(self) -> Iterator[int]:
        thread = self._thread
        for scope, rows in thread.rows_by_scope(self._parent).items():
            yield from rows if self._is_inside(scope) else (row for row in rows if self._is_copy(row))
        for child in thread.children(self._parent):
            context = thread.contexts[child]
            if child not in self._loops and self._is_inside(thread.scope_at(context.site or context.address)):
                yield from thread.rows_within(child)

    def _holds_several_calls(self) -> bool:
        """Whether there are two bodies for one statement, as where the loop around this one was unrolled."""
        seen: set[object] = set()
        for loop in self._loops:
            writes = (self._thread.accesses[row] for row in self._thread.rows_within(loop))
            lines = {
                self._index.location_at(each.instruction) for each in writes if each.write and each.last_object >= 0
            }
            if self._part[loop] == "body":
                if not seen.isdisjoint(lines):
                    return True
                seen |= lines
        return False

    def _uses(self, target: int, members: list[tuple[int, int]]) -> list[_Use]:
        """None of scratch storage, sums and scattered writes: the trips of the body show how those are used."""
        thread, uses, irregular = self._thread, list[_Use](), []
        repeating = {loop for _, loop in members if loop >= 0 and thread.most_trips(loop) > 1}
        for row, loop in members:
            access = thread.accesses[row]
            around = [each for each in thread.path(access.context, self._parent) if thread.contexts[each].is_loop]
            seen = thread.seen(row, around[-1]) if around else None
            if loop in repeating and access.write and not (seen and seen.sweep and seen.sweep.step):
                return []
            sweep = self._dataflow.narrowed((seen and seen.sweep) or Sweep(access.last, access.size, 0, ()), access)
            use = _Use(row, loop, sweep, seen.trips if seen else 1, not seen or thread.is_regular(seen))
            if seen and not seen.sweep:
                irregular.append(use)
            elif access.instruction in self._dataflow.masked and (share := thread.active_share(access)) < 1:
                uses += self._within_mask(use, share) if access.last_object == target else ()
            elif access.last_object == target:
                uses.append(use if loop >= 0 else replace(use, sweep=use.bytes(), trips=1))
        return [*self._whole_copies(uses), *self._extremes(target, irregular, uses)] if repeating else []

    def _within_mask(self, use: _Use, share: float) -> Iterator[_Use]:
        """What is left of a masked access if its idle lanes are the last ones, as in a tail."""
        thread, sweep, lanes = self._thread, use.sweep, self._thread.lanes[use.row]
        if sweep.inner or thread.scattered[use.row]:
            return
        if use.loop >= 0:
            if (1 - share) * use.trips < 1 < use.trips:
                yield replace(use, trips=use.trips - 1)
            return
        rising = all(each.step >= 0 for each in self._body_sweeps())
        # The count is an average, which holds for the last call only if all are alike.
        active = share * lanes if self._calls_are_alike() and (share * lanes).is_integer() else share > 0
        if use.trips == 1 and active and rising:
            yield replace(use, sweep=replace(sweep, size=sweep.size * int(active) // lanes), sure=False)

    def _body_sweeps(self) -> Iterator[Sweep]:
        for loop in self._loops:
            yield from filter(None, (self._thread.seen(row, loop).sweep for row in self._thread.own_rows(loop)))

    def _calls_are_alike(self) -> bool:
        contexts = (self._thread.contexts[loop] for loop in self._loops)
        return all(each.least_trips == each.most_trips for each in contexts)

    def _whole_copies(self, uses: list[_Use]) -> Iterator[_Use]:
        """A copy that is written out in line is a string instruction with odd ends, or if it is short, vector moves."""
        statements = defaultdict(list)
        for use in uses:
            access = self._thread.accesses[use.row]
            statements[self._index.location_at(access.instruction), access.write].append(use)
        for own in statements.values():
            copy = next((use for use in own if use.loop < 0 and self._is_copy(use.row)), None)
            if any(use.loop >= 0 for use in own):
                yield from own
            elif copy:
                low = min(use.sweep.origin for use in own)
                size = max(use.sweep.origin + use.sweep.size for use in own) - low
                yield replace(copy, sweep=Sweep(low, size, 0, ()))
            elif all(use.sweep.size <= _SCALAR for use in own):
                yield from own

    def _extremes(self, target: int, irregular: list[_Use], regular: list[_Use]) -> Iterator[_Use]:
        """The lowest and highest places of irregular accesses, as where a boundary wraps round. These are known over
        all calls only, so every call must be alike."""
        thread = self._thread
        writes = [use for use in regular if thread.accesses[use.row].write]
        if (
            not writes
            or not self._calls_are_alike()
            or any(thread.moves_around(use.row, self._parent) for use in writes)
        ):
            return
        known = writes[0].bytes()
        lowest = known.origin + sum(min(step * (trips - 1), 0) for step, trips in known.inner)
        base = lowest - thread.touches[writes[0].row][target][0]
        for use in irregular:
            low, high = thread.touches[use.row][target]
            for offset in (low, high - thread.accesses[use.row].size):
                start = base + offset + use.sweep.origin - thread.accesses[use.row].last
                yield replace(use, sweep=replace(use.sweep, origin=start), trips=_ANY_TRIP)

    def _pairs(self, uses: list[_Use]) -> Iterator[tuple[_Use, _Use]]:
        """The earlier first."""
        thread = self._thread
        for one, other in combinations(sorted(uses, key=lambda use: thread.accesses[use.row].time), 2):
            first, second = thread.accesses[one.row], thread.accesses[other.row]
            apart = one.loop != other.loop or first.instruction == second.instruction or self._flank(one, other, uses)
            if apart and (first.write or second.write) and first.time and self._are_comparable(one, other):
                yield one, other

    def _flank(self, one: _Use, other: _Use, uses: list[_Use]) -> bool:
        """Whether they are copies of the body before and after it, and not a value's way to a register and back."""
        first, second = (self._thread.accesses[use.row] for use in (one, other))
        if one.loop >= 0 or other.loop >= 0 or self._is_copy(one.row) or self._is_copy(other.row):
            return False
        between = (self._thread.accesses[use.row] for use in uses if use.loop >= 0 and use.sweep.step)
        place = self._index.location_at
        made = {(place(each.instruction), each.write) for each in between if first.time < each.time < second.time}
        return made >= {(place(each.instruction), each.write) for each in (first, second)}

    def _are_comparable(self, *uses: _Use) -> bool:
        """Whether they were seen in one call. Beside a copy, which every call makes, it is enough that none moves."""
        thread, rows = self._thread, [use.row for use in uses]
        if thread.in_one_trip(rows[0], rows[1], self._parent):
            return True
        copies = any(use.loop < 0 and self._is_copy(use.row) for use in uses)
        return copies and not any(thread.moves_around(row, self._parent) for row in rows)

    def _compare(self, evidence: Evidence, one: _Use, other: _Use, uses: list[_Use]) -> None:
        sure = one.sure and other.sure
        if not _overlap(one.bytes(), other.bytes()):
            return
        if self._flank(one, other, uses):
            meet = True
        elif one.loop == other.loop:  # the two sides of a memmove
            meet = one.loop < 0 and self._is_copy(one.row) and one.sweep.origin != other.sweep.origin
        elif self._does_every_iteration(one, other) and self._does_every_iteration(other, one):
            bodies = [use for use in (one, other) if use.loop >= 0]
            if any(self._part[use.loop] != "body" for use in bodies):
                return
            body, rest = (one, other) if one.loop >= 0 else (other, one)
            beside = self._in_step(rest, body)
            meet = not beside or least_distance(body.sweep, beside, body.trips) is not None
            sure = sure and beside is not None and not self._has_peel(body, uses)
        else:
            # Rotation leaves half of the first iteration before the loop, and half of the last one after it.
            meet = _overlap(one.bytes(last=other.loop < 0), other.bytes(first=one.loop < 0))
        if meet:
            self._add_finding(evidence, one.row, other.row, "extrapolated" if sure else "suspected")

    def _does_every_iteration(self, use: _Use, other: _Use) -> bool:
        if use.loop < 0:
            return self._is_copy(use.row) and use.sweep.size > abs(other.sweep.step)
        if other.loop < 0:
            return True
        region, thread = self._region, self._thread
        own = thread.contexts[use.loop].trips * thread.factor[use.loop] / max(thread.contexts[use.loop].entries, 1)
        return bool(own > _NEARLY_ALL * (region.iterations or 0) / (region.calls or 1))

    def _in_step(self, use: _Use, body: _Use) -> Sweep | None:
        """As it would move through the trips of another piece; None if it does not keep that pace."""
        step, sweep = body.sweep.step, use.sweep
        if use.loop >= 0 and sweep.step == step:
            return sweep
        length = sweep.size * use.trips
        contiguous = use.loop < 0 or (sweep.size == abs(sweep.step) and not sweep.inner)
        if (
            not step
            or not contiguous
            or not body.trips - 1 <= length / abs(step) < self._thread.most_trips(body.loop) + 2
        ):
            return None
        low = sweep.origin + min(sweep.step * (use.trips - 1), 0)
        return Sweep(low if step > 0 else low + length + step, abs(step), step, ())

    def _has_peel(self, body: _Use, uses: list[_Use]) -> bool:
        """Then the body's first trip is not the first iteration."""
        time = self._thread.accesses[body.row].time
        earlier = (use for use in uses if use.loop != body.loop and self._thread.accesses[use.row].time < time)
        return any(self._part[use.loop] != "body" if use.loop >= 0 else not self._is_copy(use.row) for use in earlier)

    def _add_finding(self, evidence: Evidence, earlier: int, later: int, basis: Basis) -> None:
        first, second = self._thread.accesses[earlier], self._thread.accesses[later]
        name = self._thread.name(first.last_object, second.instruction, first.instruction)
        pair = first.instruction, second.instruction
        places = self._index.location_at(pair[0]), self._index.location_at(pair[1])
        operators = {self._dataflow.with_role("update").get(each) for each in pair}
        if len(operators) == 1 and (operator := operators.pop()):
            if basis == "observed":
                evidence.reductions.append(Reduction(name, operator, places[0], True, pair))
            return
        kind: FindingKind = "war" if not first.write else "waw" if second.write else "raw"
        evidence.findings.append(Finding(kind, name, *places, None, "memory", basis))
