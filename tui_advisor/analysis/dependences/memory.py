"""What one traced context of a loop says: the conflicts that were seen, and those that its strides lead to."""

from collections import defaultdict
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any

from tui_advisor.analysis.code_index import CodeIndex
from tui_advisor.analysis.dependences.dataflow import Dataflow
from tui_advisor.analysis.dependences.evidence import Evidence
from tui_advisor.analysis.dependences.overlap import Sweep, UndecidedError, least_distance, neighbours_meet
from tui_advisor.analysis.dependences.records import Basis, Finding, FindingKind, Private, Reduction
from tui_advisor.analysis.dependences.thread import RARE, Seen, Thread
from tui_advisor.analysis.records import Region

_MOST_PAIRS = 20_000  # of accesses to compare in one context; beyond this, strides clear nothing


def _turned(sweep: Sweep, trips: int) -> Sweep:
    """As the next loop inside sees it, had that one been outside."""
    return Sweep(sweep.origin, sweep.size, sweep.inner[-1][0], (*sweep.inner[:-1], (sweep.step, trips)))


class LoopContext:
    def __init__(self, index: CodeIndex, dataflow: Dataflow, thread: Thread, context: int, region: Region) -> None:
        self._index, self._dataflow, self._thread, self._row, self._region = index, dataflow, thread, context, region
        self.context = thread.contexts[context]
        self.factor = thread.factor[context]
        self._trips = thread.most_trips(context)
        self._updates = dataflow.with_role("update")
        self._partials = dataflow.with_role("partial", self.context.address)

    def scratch(self) -> set[tuple[Thread, int]]:
        """The objects that whole trips were seen to write before they read them."""
        conflicts = self._thread.conflicts.get(self._row, []) if self.context.whole_pairs else []
        return {(self._thread, each.object) for each in conflicts if each.kind == "private"}

    def add_conflicts(self, evidence: Evidence, scratch: Container[tuple[Thread, int]]) -> None:
        for conflict in self._thread.within.get(self._row, []):
            self._add_within_trip(evidence, conflict)
        slots = self._dataflow.with_role("slot").keys()
        for conflict in self._thread.conflicts.get(self._row, []):
            pair = {conflict.earlier, conflict.later}
            # The dataflow sees every value that passes from one direct use of a frame slot to another.
            # Only a variable, and never a spill, can also be read through its address.
            covered = (
                slots
                if conflict.kind in ("waw", "private") and self._thread.name(-1, *pair)
                else self._dataflow.followed_slots
            )
            if pair <= covered or pair <= self._partials.keys() or any(map(self._counts_trips, pair)):
                continue
            # In a partly followed trip, scratch storage looks shared because the write that comes first was skipped.
            if not conflict.certain and conflict.kind != "private" and (self._thread, conflict.object) in scratch:
                continue
            earlier = self._find(conflict.earlier, conflict.kind != "war")
            later = self._find(conflict.later, conflict.kind not in ("raw", "reduction"))
            name = self._thread.name(conflict.object, conflict.later, conflict.earlier)
            location = self._index.location_at(conflict.earlier)
            if conflict.kind == "private" and self._is_chosen_write(later):
                evidence.findings.append(self._finding(conflict._replace(kind="waw"), name, earlier, later, "observed"))
            elif conflict.kind == "reduction":
                array = any(self._thread.moves(row, self._row) for row in (earlier, later) if row is not None)
                operator = self._updates.get(conflict.later, "+")
                evidence.reductions.append(Reduction(name, operator, location, array, tuple(sorted(pair))))
            elif conflict.kind == "private":
                array = later is not None and conflict.object > 0 and self._thread.moves(later, self._row)
                size = self._thread.objects[conflict.object].size if array else None
                evidence.privates.append(Private(name, location, size))
            else:
                basis: Basis = "observed" if conflict.certain else "suspected"
                evidence.findings.append(self._finding(conflict, name, earlier, later, basis))

    def _add_within_trip(self, evidence: Evidence, conflict: Any) -> None:
        """Masked or scattered accesses met in one trip. That counts if they were made for different iterations."""
        own = self._thread.own_rows(self._row) if self.factor > 1 else []
        earlier, later = (
            [row for row in own if self._thread.accesses[row].instruction == at]
            for at in (conflict.earlier, conflict.later)
        )
        if not earlier or not later:
            return
        first, second = (self._thread.seen(rows[-1], self._row) for rows in (earlier, later))
        places = {self._index.location_at(at) for at in (conflict.earlier, conflict.later)}
        if first.sweep and second.sweep:
            alike = first.entry == second.entry and replace(first.sweep, origin=second.sweep.origin) == second.sweep
            shift = abs(first.sweep.origin - second.sweep.origin)
            if alike and 0 < abs(first.sweep.step) / self.factor <= shift < first.sweep.size:
                kind: FindingKind = "war" if not first.access.write else "waw" if second.access.write else "raw"
                evidence.findings.append(self._between(kind, earlier[-1], later[-1], 0, "observed"))
        elif first.access.write and second.access.write and len(places) == 1:
            self._add_shared_place(evidence, earlier[-1], later[-1])

    def _add_shared_place(self, evidence: Evidence, earlier: int, later: int) -> None:
        """For two iterations' copies of one store."""
        access = self._thread.accesses[later]
        if operator := self._updates.get(at := access.instruction):
            name = self._thread.name(access.last_object, at)
            evidence.reductions.append(Reduction(name, operator, self._index.location_at(at), True, (at,)))
        else:
            evidence.findings.append(self._between("waw", earlier, later, 0, "observed"))

    def add_short_cuts(self, evidence: Evidence) -> None:
        """A register that stands in for memory hides the flow through it, which a meeting within one trip gives
        away."""
        reloads = self._dataflow.with_role("reload", self.context.address)
        if not reloads and not self._partials:
            return
        for rows in self._by_object.values():
            for write, read in self._pairs(rows):
                stored, loaded = self._seen[write].access, self._seen[read].access
                peeks = stored.instruction in self._partials and loaded.instruction not in {
                    *self._updates,
                    *self._partials,
                }
                if loaded.write or not (peeks or loaded.instruction in reloads):
                    continue
                trips = self._distance(self._seen[write], self._seen[read])
                if trips is not None and (peeks or (trips, read) > (0, write)):
                    evidence.findings.append(self._between("raw", write, read, 0, "extrapolated"))
                elif trips is not None:
                    evidence.findings.append(self._between("war", read, write, 0, "extrapolated"))

    def add_unrolled(self, evidence: Evidence) -> None:
        """Iterations that meet within one trip, as those of `b[i / 2] = x` do: a store has fewer places than
        iterations."""
        stores = (
            [row for row in self._thread.own_rows(self._row) if self._thread.accesses[row].write]
            if self.factor > 1
            else []
        )
        places: dict[object, int] = {}
        for row in stores:
            seen = self._thread.seen(row, self._row)
            if seen.sweep and seen.sweep.size <= 8 and 0 < abs(seen.sweep.step) < self.factor * seen.sweep.size:
                key = seen.sweep, seen.entry, self._index.location_at(seen.access.instruction)
                if (earlier := places.setdefault(key, row)) != row:
                    self._add_shared_place(evidence, earlier, row)

    def extrapolate(self, evidence: Evidence, scratch: Container[tuple[Thread, int]], paired: bool) -> bool:
        """Adds the meetings that lie beyond the trips that were followed. Returns whether every access was accounted
        for. `paired` is whether neighbouring trips were followed whole under any caller."""
        complete = True
        for target, rows in self._by_object.items():
            pairs = self._pairs(rows)
            if (self._thread, target) in scratch and not self.context.whole_pairs:
                pairs = [(write, other) for write, other in pairs if not self._stays(write)]
            complete &= len(pairs) < _MOST_PAIRS
            for write, other in pairs:
                try:
                    complete &= self._compare(evidence, write, other, paired)
                except UndecidedError:
                    complete = False
        return complete

    def is_independent_across(self, around: int) -> bool:
        """Whether no two of its trips meet even in different trips of a loop round it. The trace cannot tell, and it
        matters where the compiler has interchanged the two."""
        if not self._thread.contexts[around].is_loop:
            return False
        for rows in self._by_object.values():
            seen = {row: self._thread.seen(row, around) for row in rows}
            if not all(each.sweep and each.exact for each in seen.values()):
                return False
            turned = {row: _turned(each.sweep, each.trips) for row, each in seen.items() if each.sweep}
            try:
                if any(least_distance(turned[one], turned[other], self._trips) for one, other in self._pairs(rows)):
                    return False
            except UndecidedError:
                return False
        return True

    def _stays(self, row: int) -> bool:
        sweep = self._seen[row].sweep
        return sweep is not None and not sweep.step

    def _compare(self, evidence: Evidence, write: int, other: int, paired: bool) -> bool:
        first, second = self._seen[write], self._seen[other]
        # A rare path is followed when it is taken, but not the trips around it.
        rare = min(self._thread.frequency(first), self._thread.frequency(second)) < RARE
        if not (first.sweep and second.sweep and (first.entry == second.entry or rare)):
            return False
        neighbours_seen = self.context.whole_pairs > 0
        if neighbours_seen and not first.sweep.step and not second.sweep.step:
            return True
        if neighbours_seen and first.sweep.step != second.sweep.step and not (first.exact and second.exact):
            return True  # triangles that cross, as in a transposition: their bounding boxes say nothing
        known = max(first.trips, second.trips)
        trips = least_distance(first.sweep, second.sweep, known)
        if not trips and known < self._trips and not self.context.whole_entries:
            # Entries vary in length, and this one may have been among the longest.
            further = least_distance(first.sweep, second.sweep, self._trips)
            if further and first.sweep.step == second.sweep.step:
                self._add_meeting(evidence, write, other, further, sure=False)
        elif trips:
            # Had neighbouring trips met, the trace would show it. They may only seem to, as in a triangle.
            sure = self._is_sure(first, second)
            refutable = (neighbours_seen and first.sweep.step == second.sweep.step) if sure else paired
            if (
                (rare and first.exact and second.exact)
                or not refutable
                or not neighbours_meet(first.sweep, second.sweep, known)
            ):
                self._add_meeting(evidence, write, other, trips, sure)
        return True

    def _add_meeting(self, evidence: Evidence, write: int, other: int, trips: int, sure: bool) -> None:
        first, second = self._seen[write], self._seen[other]
        assert first.sweep and second.sweep
        pair = (first.access.instruction, second.access.instruction)
        operators = {self._updates.get(each) or self._partials.get(each) for each in pair}
        if any(map(self._counts_trips, pair)):
            return
        if len(operators) == 1 and (operator := operators.pop()):
            name, location = self._thread.name(first.access.last_object, *pair), self._index.location_at(pair[0])
            evidence.reductions.append(Reduction(name, operator, location, self._thread.moves(write, self._row), pair))
            return
        # A place that every trip writes may be scratch storage.
        basis: Basis = "extrapolated" if first.sweep.step and sure else "suspected"
        kind: FindingKind = "waw" if second.access.write else "raw" if trips > 0 else "war"
        earlier, later = (write, other) if trips > 0 else (other, write)
        evidence.findings.append(
            self._between(kind, earlier, later, abs(trips) * (first.sweep.step == second.sweep.step), basis)
        )

    def _is_sure(self, first: Seen, second: Seen) -> bool:
        return self._thread.is_regular(first) and self._thread.is_regular(second) and first.entry == second.entry

    @cached_property
    def _rows(self) -> list[int]:
        return self._thread.rows_within(self._row)

    @cached_property
    def _by_object(self) -> dict[int, list[int]]:
        """The accesses to each object that the loop writes and that outlives a trip."""
        found = defaultdict(list)
        for row in self._rows:
            if (target := self._thread.accesses[row].last_object) >= 0:
                found[target].append(row)
        return {
            target: rows
            for target, rows in found.items()
            if any(self._thread.accesses[row].write for row in rows)
            and not self._thread.is_born_within(target, self._row)
        }

    @cached_property
    def _seen(self) -> dict[int, Seen]:
        return {row: self._narrowed(row) for rows in self._by_object.values() for row in rows}

    def _narrowed(self, row: int) -> Seen:
        seen = self._thread.seen(row, self._row)
        return replace(seen, sweep=self._dataflow.narrowed(seen.sweep, seen.access)) if seen.sweep else seen

    def _is_chosen_write(self, row: int | None) -> bool:
        """Whether only some iterations make a store that the loop never reads. An unrolled trip may always make one."""
        accesses = self._thread.accesses
        if row is None or self.factor == 1 or accesses[row].instruction not in self._dataflow.with_role("conditional"):
            return False
        alike = (accesses[each] for each in self._rows if accesses[each].last_object == accesses[row].last_object)
        return accesses[row].context == self._row and all(each.write for each in alike)

    def _pairs(self, rows: list[int]) -> list[tuple[int, int]]:
        writes = [row for row in rows if self._thread.accesses[row].write]
        return list(product(writes[: _MOST_PAIRS // len(rows) + 1], rows))

    def _distance(self, first: Seen, second: Seen) -> int | None:
        """In trips, and 0 within one; None if they are not known to meet."""
        if not (first.sweep and second.sweep and first.entry == second.entry):
            return None
        try:
            return least_distance(first.sweep, second.sweep, max(first.trips, second.trips), same_trip=True)
        except UndecidedError:
            return None

    @cached_property
    def _by_instruction(self) -> dict[tuple[int, bool], int]:
        accesses = self._thread.accesses
        return {(accesses[row].instruction, accesses[row].write): row for row in reversed(self._rows)}

    def _find(self, instruction: int, write: bool) -> int | None:
        return self._by_instruction.get((instruction, write), self._by_instruction.get((instruction, not write)))

    def _counts_trips(self, instruction: int) -> bool:
        """Whether a store steps the loop's own counter or iterator, kept in memory: by a constant, once a trip, on the
        loop's first or last line."""
        row = self._by_instruction.get((instruction, True)) if instruction in self._dataflow.with_role("step") else None
        if row is None or self._thread.moves(row, self._row):
            return False
        access = self._thread.accesses[row]
        if any(self._thread.contexts[each].is_loop for each in self._thread.path(access.context, self._row)):
            return False
        if not self.context.followed - self.context.entries <= access.seen <= self.context.followed:
            return False
        index, calls = self._index, self._thread.stack(row, self._row)
        at = index.instruction_row(instruction)
        place = calls[0] if calls else index.location(at)
        if place and place.line not in (self._region.line, self._region.end_line):
            return False
        if access.context != self._row:
            function = index.code.regions.name[index.scope_region[index.instruction_scope[at]]]
            return "operator++" in function or "operator--" in function
        name, text = index.code.instructions.variable[at], self._dataflow.text(self._region)
        return not name or not text.found or name in text.own

    def _finding(self, conflict: Any, name: str, earlier: int | None, later: int | None, basis: Basis) -> Finding:
        stacks = (() if row is None else self._thread.stack(row, self._row) for row in (earlier, later))
        places = (self._index.location_at(conflict.earlier), self._index.location_at(conflict.later))
        distance = self._iterations(conflict.distance or self._trips_apart(earlier, later), earlier, later)
        return Finding(conflict.kind, name, *places, distance, "memory", basis, *stacks)

    def _trips_apart(self, earlier: int | None, later: int | None) -> int:
        """By their steps, for accesses that met in trips which were noted many at a time. 0 if that does not tell."""
        if earlier is None or later is None:
            return 0
        first, second = (self._thread.seen(row, self._row) for row in (earlier, later))
        if not (first.sweep and second.sweep and first.entry == second.entry and first.sweep.step == second.sweep.step):
            return 0
        with suppress(UndecidedError):
            return max(least_distance(first.sweep, second.sweep, self._trips) or 0, 0)
        return 0

    def _between(self, kind: FindingKind, earlier: int, later: int, trips: int, basis: Basis) -> Finding:
        first, second = self._thread.accesses[earlier], self._thread.accesses[later]
        return Finding(
            kind,
            self._thread.name(first.last_object, second.instruction, first.instruction),
            self._index.location_at(first.instruction),
            self._index.location_at(second.instruction),
            self._iterations(trips, earlier, later),
            "memory",
            basis,
            self._thread.stack(earlier, self._row),
            self._thread.stack(later, self._row),
        )

    def _iterations(self, trips: int, earlier: int | None, later: int | None) -> int | None:
        """A distance in source iterations. Where a trip holds several, only whole vectors tell which of them met."""
        if self.factor == 1 or not trips:
            return trips or None
        if earlier is None or later is None:
            return None
        first, second = (self._thread.seen(row, self._row) for row in (earlier, later))
        if not (first.sweep and second.sweep and first.entry == second.entry):
            return None
        step = first.sweep.step
        if step != second.sweep.step or not first.sweep.size == second.sweep.size == abs(step):
            return None
        return round(abs((first.sweep.origin - second.sweep.origin) * self.factor / step)) or None
