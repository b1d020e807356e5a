"""The traces of all threads as accesses by node of the call tree, and as figures for each source loop."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from tui_advisor.analysis.instruction_mix import ARITHMETIC
from tui_advisor.analysis.memory.objects import VariableNames, name_objects
from tui_advisor.analysis.memory.records import (
    LINE,
    Access,
    AccessRow,
    LoopMemory,
    MemoryObject,
    Step,
    Strides,
    Traffic,
)
from tui_advisor.analysis.memory.reuse import Reuse
from tui_advisor.analysis.memory.sets import PAGE
from tui_advisor.analysis.memory.streams import IRREGULAR, SCATTERED, Streams
from tui_advisor.analysis.tree import CallTree
from tui_advisor.analysis.units import ratio

_RARE = 8  # trips for each run


class Accesses:
    def __init__(self, tree: CallTree, source: Callable[[str], str | None]) -> None:
        self._tree, self._source = tree, source
        self._of: dict[int, list[Access]] = {}
        self._loops: dict[int, LoopMemory | None] = {}
        self._groups: dict[int, int] = {}

    @cached_property
    def objects(self) -> list[list[MemoryObject]]:
        """For each row of `tree.traces`, and each row of its shard's objects."""
        return [name_objects(self._tree, trace) for trace in self._tree.traces]

    @cached_property
    def names(self) -> VariableNames:
        return VariableNames(self._tree.index, self.objects, self._source)

    def of(self, node: int) -> list[Access]:
        """A node's own, in the order of their instructions."""
        if node not in self._of:
            self._of[node] = self._gather(node) if node in self._rows else []
        return self._of[node]

    def was_watched(self, node: int) -> bool:
        return node in self._rows or node in self._contexts

    def repeated(self, node: int) -> list[Access]:
        """A loop's own, less spills and those before or after its iterations. Other code's, if it is in a loop."""
        looping = (each for each in self.of(node) if each.steps and not each.frame_slot)
        return [each for each in looping if node not in self._contexts or each.steps[0].node == node]

    def within(self, node: int) -> list[Access]:
        return [access for inner in range(node, self._tree.end[node]) for access in self.of(inner)]

    def trip_range(self, node: int) -> tuple[int, int] | None:
        """Least and most source iterations in the entries that were watched.

        Trips are seen per machine loop. Those of a loop with several are put together only where each always ran alike.
        """
        parts: dict[int, tuple[float, float]] = {}
        entries = set()
        for trace, context in self._contexts.get(node, ()):
            contexts, factor = self._streams[trace].shard.contexts, self._streams[trace].factor[context]
            least, most = parts.get(contexts.address[context], (np.inf, 0))
            least, most = (
                min(least, contexts.least_trips[context] * factor),
                max(most, contexts.most_trips[context] * factor),
            )
            parts[contexts.address[context]] = least, most
            entries.add((trace, contexts.parent[context], contexts.entries[context]))
        mean = self._tree.iterations[node] / self._tree.calls[node] if self._tree.calls[node] > 0 else np.nan
        if not parts or np.isnan(mean):
            return None
        if all(least == most for least, most in parts.values()) and len({each[:2] for each in entries}) == len(entries):
            return (round(mean), round(mean)) if abs(mean - round(mean)) < 1e-6 else None
        least, most = max(parts.values(), key=lambda part: part[1])
        return (round(least), round(most)) if least <= mean <= most else None

    def traffic(self, access: Access, cache: float, blocked: int = 0) -> Traffic:
        """That an access causes over the whole run, beyond a cache of this size."""
        if not access.executions or not access.bytes or access.frame_slot:
            return Traffic()
        index, ran = self._tree.index, self._tree.counts.instruction_runs
        each = self._reuse[access.trace].traffic(access.row, cache, min(blocked, len(access.steps)))
        # An access under a condition skips trips, but touches the same lines until it skips whole ones.
        header = index.instruction_header[access.instruction]
        skipping = max(1.0, ran[header] / ran[access.instruction]) if header >= 0 else 1.0
        most = access.bytes + access.executions * LINE * self._streams[access.trace].lanes[access.row]
        if skipping > _RARE and access.stride != "unit":  # little is known of what lies between two of its runs
            each = replace(each, doubt=each.fetched)
        runs = skipping * access.executions
        return each * (min(runs, most / max(each.fetched, each.written)) if each.bytes else 0.0)

    def is_unforeseen(self, access: Access) -> bool:
        """Prefetchers follow an access that goes steadily on within a page, by even steps or not."""
        streams = self._streams[access.trace]
        move = streams.of_row[access.row][0].walk[0]
        if move == IRREGULAR:
            return streams.novelty(access.row) > SCATTERED
        return abs(access.steps[0].bytes or 0) > PAGE / 2

    def first_writes(self, node: int) -> float:
        """The bytes of newly allocated memory that a node is the first to write, over the whole run."""
        stores = (each for each in self.of(node) if each.write and each.executions and not each.frame_slot)
        return sum(self._reuse[each.trace].first_writes(each.row) * (each.executions or 0) for each in stores)

    def footprint(self, access: Access, depth: int = 1, line: int = LINE) -> float:
        """Of the access and those that move with it, in one entry of its `depth` innermost loops."""
        stream, _ = self._streams[access.trace].of_row[access.row]
        return self._reuse[access.trace].own_footprint(stream, depth, line)

    def line_use(self, access: Access, depth: int = 1) -> float:
        return min(1.0, self.footprint(access, depth, line=1) / self.footprint(access, depth))

    def working_set(self, access: Access, depth: int) -> float:
        """The cache that keeps its lines from one iteration of the loop so far out to the next."""
        return self._reuse[access.trace].working_set(self._streams[access.trace].of_row[access.row][0], depth)

    def loop(self, region: int) -> LoopMemory | None:
        if region not in self._loops:
            nodes = [node for node in self._tree.nodes_of(region).tolist() if self.was_watched(node)]
            self._loops[region] = self._summarise(nodes) if nodes else None
        return self._loops[region]

    @cached_property
    def _streams(self) -> list[Streams]:
        return [Streams(self._tree, trace) for trace in self._tree.traces]

    @cached_property
    def _reuse(self) -> list[Reuse]:
        return [Reuse(streams) for streams in self._streams]

    @cached_property
    def _contexts(self) -> dict[int, list[tuple[int, int]]]:
        """The trace and context of each loop node's machine loops."""
        found = defaultdict(list)
        for row, trace in enumerate(self._tree.traces):
            for context in np.flatnonzero(trace.shard.contexts.is_loop & (trace.shard.contexts.entries > 0)).tolist():
                found[int(trace.node[context])].append((row, context))
        return dict(found)

    @cached_property
    def _rows(self) -> dict[int, dict[tuple[int, bool], list[tuple[int, int]]]]:
        """By node, then instruction and direction: the traces and rows that saw it."""
        found: dict[int, dict[tuple[int, bool], list[tuple[int, int]]]] = defaultdict(lambda: defaultdict(list))
        for at, (trace, streams) in enumerate(zip(self._tree.traces, self._streams, strict=True)):
            rows = np.array(list(streams.of_row), np.int64)
            rows = rows[trace.node[trace.shard.accesses.context[rows]] >= 0]
            seen, instructions = trace.shard.accesses.take(rows), streams.instruction[rows]
            nodes = self._tree.beside(trace.node[seen.context], self._tree.index.instruction_scope[instructions])
            for row, node, instruction, write in zip(
                *(each.tolist() for each in (rows, nodes, instructions, seen.write)), strict=True
            ):
                found[node][instruction, write].append((at, row))
        return dict(found)

    def _gather(self, node: int) -> list[Access]:
        tree, code = self._tree, self._tree.index.code.instructions
        ran = tree.executions(node)
        figures = {each.instruction: each for each in ran.rows()}
        typed = {code.element[row] for row in figures if code.lanes[row] > 1 and code.operation[row] in ARITHMETIC}
        found = []
        for (instruction, write), sightings in sorted(self._rows[node].items()):
            trace, row = max(sightings, key=self._evidence)
            streams = self._streams[trace]
            stream, member = streams.of_row[row]
            steps = tuple(
                Step(
                    int(tree.traces[trace].node[loop]),
                    move / streams.factor[loop] if isinstance(move, int) else None,
                    move == IRREGULAR,
                    streams.factor[loop],
                )
                for loop, move in zip(stream.loops, stream.moves, strict=True)
            )
            alike = [(trace, row), *(each for each in sightings if each[0] == trace)]
            objects = {self.objects[trace][target]: None for _, at in alike for target in streams.of_row[at][0].objects}
            counted = figures.get(instruction)
            name = self.names.of(instruction, objects) if code.operation[instruction] != "call" else ""
            found.append(
                Access(
                    node, instruction, name or _names(objects), write,
                    self._element(instruction, member.size, steps, typed), member.size,
                    counted and counted.count, counted and (counted.stored if write else counted.loaded),
                    bool(code.frame_slot[instruction]), tuple(objects), int(streams.extent[row]), steps, member.origin,
                    self._groups.setdefault(id(stream), len(self._groups)), trace, row, streams.samples.get(row),
                )
            )  # fmt: skip
        return found

    def _evidence(self, sighting: tuple[int, int]) -> tuple[int, int]:
        """The forking thread knows the loops around a parallel region, which its workers do not."""
        streams = self._streams[sighting[0]]
        return len(streams.of_row[sighting[1]][0].loops), int(streams.shard.accesses.seen[sighting[1]])

    def _element(self, instruction: int, size: int, steps: tuple[Step, ...], typed: set[str]) -> int:
        """A vector move's own type means little: compilers use `movups` for doubles and for integers."""
        code = self._tree.index.code.instructions
        operation, lanes = code.operation[instruction], int(code.lanes[instruction])
        if operation in ("gather", "scatter", "call") or lanes <= 1 or size <= 8:
            return size
        if operation not in ("move", "shuffle", "logic"):
            return max(size // lanes, 1)
        sizes = {int(element[1:]) // 8 for element in typed} or {1, 2, 4, 8}
        step = abs(steps[0].bytes or 0) if steps else 0
        return int(step) if step in sizes else max(sizes)

    def _summarise(self, nodes: list[int]) -> LoopMemory:
        index = self._tree.index
        own = [access for node in nodes for access in self.repeated(node)]
        weight = Counter[str]()
        merged: dict[tuple[object, ...], list[Access]] = defaultdict(list)
        for access in own:
            if stride := access.stride:
                weight["unit" if stride == "uniform" else stride] += (access.bytes or 0) / access.element or 1  # type: ignore[assignment]
            merged[access.variable, index.location(access.instruction), access.write, stride].append(access)
        total = weight.total()
        rows = []
        for copies in merged.values():
            main = max(copies, key=lambda access: access.bytes or 0)
            moved = None if main.bytes is None else sum(access.bytes or 0 for access in copies)
            location, step = index.location(main.instruction), main.steps[0].bytes
            rows.append(
                AccessRow(
                    main.variable, location, main.write, main.stride, step, main.element, moved, self.footprint(main)
                )
            )
        strides = Strides(*(weight[name] / total for name in ("unit", "constant", "irregular"))) if total else None
        rows.sort(key=lambda row: -(row.bytes or 0))
        if not (nodes := [node for node in nodes if node in self._contexts]):
            return LoopMemory(strides, rows, None, None, None, None)
        heaviest = max(nodes, key=lambda node: (self._tree.total_s[node], np.nan_to_num(self._tree.iterations[node])))
        trace, context = max(self._contexts[heaviest], key=lambda each: self._reuse[each[0]].footprint(each[1]))
        reuse = self._reuse[trace]
        footprint = reuse.footprint(context)
        ranges = [self.trip_range(node) for node in nodes]
        known = [each for each in ranges if each] if all(ranges) else []
        return LoopMemory(
            strides,
            rows,
            footprint,
            None if reuse.is_vast(context) else ratio(min(footprint, reuse.footprint(context, line=1)), footprint),
            min((least for least, _ in known), default=None),
            max((most for _, most in known), default=None),
        )


def _names(objects: Iterable[MemoryObject]) -> str:
    """Two, where pointers are swapped."""
    names = list(dict.fromkeys(each.name for each in sorted(objects, key=lambda each: each.kind == "other")))
    return ", ".join(names[:2]) + ", ..." * (len(names) > 2) or "unknown memory"
