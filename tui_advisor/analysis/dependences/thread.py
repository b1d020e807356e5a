"""One traced thread, arranged for questions about a loop's context."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from tui_advisor.analysis.code_index import is_any
from tui_advisor.analysis.dependences.overlap import Sweep
from tui_advisor.analysis.memory.objects import VariableNames
from tui_advisor.analysis.memory.records import MemoryObject
from tui_advisor.analysis.records import Location
from tui_advisor.analysis.tree import CallTree, Trace
from tui_advisor.project.tables import Int, find_rows

RARE = 0.1  # of the followed trips
_COPIES = ("memset", "memcpy", "memmove")


@dataclass(frozen=True, slots=True)
class Seen:
    """An access as it moves in one entry of a loop."""

    access: Any  # a row of `trace.Accesses`
    sweep: Sweep | None  # None if it is irregular, or was not seen to move
    entry: int  # equal for those whose sweeps can be compared
    trips: int  # that the entry is known to have made
    exact: bool  # every inner loop always made the same number of trips


class Thread:
    def __init__(
        self, tree: CallTree, trace: Trace, objects: list[MemoryObject], names: VariableNames, tested_at_end: set[int]
    ) -> None:
        self._index, self._shard, self.objects = tree.index, trace.shard, objects
        self._counts = tree.counts
        self._names, self._tested_at_end = names, tested_at_end
        self.rows_by_scope = cache(self._rows_by_scope)
        self.contexts = list(trace.shard.contexts.rows())
        self.accesses = list(trace.shard.accesses.rows())
        self._children: dict[int, list[int]] = defaultdict(list)
        for row, context in enumerate(self.contexts):
            self._children[context.parent].append(row)
        self._own: dict[int, list[int]] = defaultdict(list)
        for row, access in enumerate(self.accesses):
            if access.seen:
                self._own[access.context].append(row)
        self.conflicts: dict[int, list[Any]] = defaultdict(list)
        self.within: dict[int, list[Any]] = defaultdict(list)  # meetings in one trip of a loop
        self.beside: dict[int, list[Any]] = defaultdict(list)  # and in one pass through the context around a loop
        nearby = {"within": self.within, "beside": self.beside}
        for conflict in trace.shard.conflicts.rows():
            if conflict.count:
                nearby.get(conflict.kind, self.conflicts)[conflict.context].append(conflict)
        loops = find_rows(tree.index.code.loops.header, trace.shard.contexts.address)
        factor = np.append(tree.index.code.loops.factor, 1.0)[loops]
        self.factor: list[float] = np.where(factor > 0, factor, 1.0).tolist()

    @cached_property
    def _steps(self) -> dict[tuple[int, int], Any]:
        return {(step.access, step.context): step for step in self._shard.steps.rows()}

    @cached_property
    def instruction_rows(self) -> Int:
        """By access."""
        return self._index.instruction_rows(self._shard.accesses.instruction)

    @cached_property
    def lanes(self) -> list[int]:
        return list(self._index.code.instructions.lanes[self.instruction_rows].tolist())

    @cached_property
    def scattered(self) -> list[bool]:
        """Whether each access is a gather or scatter."""
        return list(
            is_any(self._index.code.instructions.operation[self.instruction_rows], "gather", "scatter").tolist()
        )

    @cached_property
    def touches(self) -> dict[int, dict[int, tuple[int, int]]]:
        """By access and object: the offsets of the first byte seen, and of the one past the last."""
        found: dict[int, dict[int, tuple[int, int]]] = defaultdict(dict)
        for each in self._shard.touches.rows():
            found[each.access][each.object] = each.low, each.high
        return found

    @cached_property
    def copies(self) -> dict[int, Location | None]:
        """The accesses that are calls to memset, memcpy or memmove, or string instructions."""
        code, rows = self._index.code.instructions, self.instruction_rows
        copying = (code.loaded[rows] + code.stored[rows] == 0) & is_any(code.callee_symbol[rows], "", *_COPIES)
        return {row: self._index.location(rows[row]) for row in np.flatnonzero(copying).tolist()}

    def scope_at(self, address: int) -> int:
        return int(self._index.instruction_scope[self._index.instruction_row(address)])

    def _rows_by_scope(self, context: int) -> dict[int, list[int]]:
        """A context's own accesses to objects."""
        found = defaultdict(list)
        for row in self.own_rows(context):
            if self.accesses[row].last_object >= 0:
                found[self.scope_at(self.accesses[row].instruction)].append(row)
        return found

    def most_trips(self, context: int) -> int:
        """Through the body of a loop: one that tests at the top starts a last trip only to leave."""
        loop = self.contexts[context]
        return max(int(loop.most_trips) - (loop.address not in self._tested_at_end), 1)

    def children(self, context: int) -> list[int]:
        return self._children.get(context, [])

    def below(self, context: int) -> list[int]:
        found = [context]
        for each in found:
            found += self.children(each)
        return found

    def own_rows(self, context: int) -> list[int]:
        return self._own.get(context, [])

    def rows_within(self, context: int) -> list[int]:
        return [row for each in self.below(context) for row in self.own_rows(each)]

    def path(self, inner: int, outer: int) -> list[int]:
        """The contexts from `inner` up to `outer`, without it."""
        found = []
        while inner != outer:
            found.append(inner)
            inner = self.contexts[inner].parent
        return found

    def stack(self, row: int, context: int) -> tuple[Location, ...]:
        """The calls that lead from a loop to an access."""
        sites = (self.contexts[each].site for each in reversed(self.path(self.accesses[row].context, context)))
        return tuple(place for site in sites if site and (place := self._index.location_at(site)))

    def moves(self, row: int, context: int) -> bool:
        """Whether an access was seen at more than one address in an entry of a loop."""
        return self._moves_in(row, [*self.path(self.accesses[row].context, context), context])

    def moves_around(self, row: int, context: int) -> bool:
        """Whether it starts at another address in another pass through a context."""
        return self._moves_in(row, self.path(context, 0))

    def _moves_in(self, row: int, contexts: list[int]) -> bool:
        steps = (self._steps.get((row, each)) for each in contexts)
        return any(step and (step.differing or (step.step and step.agreeing)) for step in steps)

    def seen(self, row: int, context: int) -> Seen:
        access = self.accesses[row]
        loops = [each for each in self.path(access.context, context) if self.contexts[each].is_loop]
        origin, steps = access.last, []
        for loop in (*loops, context):
            step = self._steps.get((row, loop))
            trips = self.most_trips(loop)
            if not step or step.differing or (not step.agreeing and trips > 1):
                return Seen(access, None, 0, 0, False)
            origin -= step.step * step.last_trip
            steps.append((step.step, trips))
        exact = all(self.contexts[loop].least_trips == self.contexts[loop].most_trips for loop in loops)
        if self.scattered[row]:  # the steps are the first lane's, and each of the others is an iteration on
            lanes, apart = self.lanes[row], steps[0][0] / self.factor[access.context]
            if not 1 < lanes <= self.factor[access.context] or abs(apart) < access.size or apart % access.size:
                return Seen(access, None, 0, 0, False)
            steps.insert(0, (int(apart), lanes))
        sweep = Sweep(origin, access.size, steps[-1][0], tuple(steps[:-1]))
        own, loop = self._steps[row, context], self.contexts[context]
        known = max(own.last_trip + 1, self.most_trips(context) - (loop.most_trips - loop.least_trips))
        return Seen(access, sweep, own.last_entry, known, exact)

    def frequency(self, seen: Seen) -> float:
        """The share of its own loop's trips, or its function's calls, in which an access was made."""
        own = self.contexts[seen.access.context]
        return float(seen.access.seen / max(own.followed - own.entries if own.is_loop else own.entries, 1))

    def is_regular(self, seen: Seen) -> bool:
        """An access under a condition may skip a place, and one in a loop of varying length may not reach it."""
        return seen.exact and self.frequency(seen) * self.active_share(seen.access) > 1 - RARE

    def active_share(self, access: Any) -> float:
        """Of its lanes, over the whole run."""
        row = self._index.instruction_row(access.instruction)
        runs = self._counts.instruction_runs[row]
        return float(self._counts.instruction_active[row] / runs) if runs else 1.0

    def in_one_trip(self, one: int, other: int, context: int) -> bool:
        """Whether two accesses were last seen in the same trip of the innermost loop at or around a context."""
        loop = next((each for each in self.path(context, 0) if self.contexts[each].is_loop), None)
        steps = (self._steps.get((row, loop or 0)) for row in (one, other))
        return len({step and (step.last_entry, step.last_trip) for step in steps}) == 1

    def name(self, target: int, *instructions: int) -> str:
        """Of the variable that these instructions use, or else of the object."""
        touched = [self.objects[target]] if target >= 0 else []
        names = (self._names.of(self._index.instruction_row(at), touched) for at in instructions)
        known = next((name for name in names if name not in ("", "this")), "")
        return str(known or (self.objects[target].name if target >= 0 else ""))

    def is_born_within(self, target: int, context: int) -> bool:
        """Whether an object is a block that the loop allocates, or the frame of a function that it calls."""
        objects, inside = self._shard.objects, self.below(context)
        if objects.kind[target] == "stack":
            return any(self.contexts[each].address == objects.site[target] for each in inside[1:])
        return objects.kind[target] != "static" and int(objects.context[target]) in inside
