"""Where each memory object's data goes, and so how often it crosses the link once some code is on the device."""

import re
from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from functools import cache, partial
from math import inf, prod
from typing import NamedTuple

import numpy as np

from tui_advisor.analysis.memory.accesses import Accesses
from tui_advisor.analysis.memory.records import Access, MemoryObject
from tui_advisor.analysis.offload.footprint import granules
from tui_advisor.analysis.offload.nodes import Nodes
from tui_advisor.analysis.offload.streams import SMALL_BLOCKS, step_in
from tui_advisor.analysis.tree import Trace
from tui_advisor.libraries import Effect, library_call
from tui_advisor.project.tables import pick

_UNINITIALISED = re.compile(r"malloc|aligned_alloc|(posix_)?memalign|_Zn[wa]m\w*")
_PAGE = 4096
_SPAN = 0  # in place of a granule: from the first byte to the last
_VECTOR_SLACK = 256  # bytes by which vector code seems to overshoot
_SLICE = 0.5  # kernels that use less of an object than this are given just their part


class Site(NamedTuple):
    """Code that is either all on the host or all on the device: a node's own, or one library call that it makes."""

    node: int
    call: int = -1  # row of the instruction


@dataclass(frozen=True, slots=True, eq=False)
class _Flow:
    writer: frozenset[Site]  # empty where the object is as it was allocated
    toucher: frozenset[Site]
    write: bool
    common: int  # node
    times: float
    source: int  # flows from one write share this


@dataclass(frozen=True, slots=True)
class Crossing:
    array: MemoryObject
    copies_in: float
    copies_out: float
    bytes_in: float
    bytes_out: float
    forced_by: frozenset[int] = frozenset()  # nodes whose host code makes it cross again and again
    host_ends: frozenset[tuple[Site, bool]] = frozenset()  # of every crossing, with whether it is to the device


@dataclass(slots=True)
class _History:
    array: MemoryObject
    sites: set[Site] = field(default_factory=set)
    readers: set[Site] = field(default_factory=set)
    writers: set[Site] = field(default_factory=set)
    flows: list[_Flow] = field(default_factory=list)


def _most_bytes(array: MemoryObject) -> float:
    return max(array.size, SMALL_BLOCKS) if array.kind == "other" else array.size


def _representative(traces: list[Trace]) -> int:
    """Of the main threads, the one that saw most. Those of other ranks are taken to do the same."""
    mains = {trace.process: row for row, trace in reversed(list(enumerate(traces)))}
    return max(mains.values(), key=lambda row: len(traces[row].shard.accesses))


class Flows:
    def __init__(self, nodes: Nodes, accesses: Accesses, processes: int, whole_run: bool) -> None:
        """Without the `whole_run`, code that was not watched may have written anything, and may go on to read it."""
        self._whole_run = whole_run
        self._nodes, self._accesses, self._processes = nodes, accesses, processes
        self._histories: dict[int, _History] = {}
        self._touched: dict[tuple[int, int], dict[int, MemoryObject]] = defaultdict(dict)
        self.bulk_nodes: set[int] = set()  # that call memcpy or its kin
        self._crossing = cache(self._cross)
        self._beside, self._replaced = cache(self._sites_beside), cache(self._is_replaced)
        self._reach = cache(self._bytes_reached)
        if nodes.tree.traces:
            self._read(_representative(nodes.tree.traces))

    def objects_of(self, access: Access) -> list[MemoryObject]:
        """As the representative thread knew them, if it made this access."""
        return list(self._touched.get((access.node, access.instruction), {}).values() or access.objects)

    def sites(self, array: int) -> Set[Site]:
        return self._histories[array].sites if array in self._histories else frozenset()

    def is_mpi(self, site: Site) -> bool:
        return (
            site.call >= 0 and library_call(self._nodes.code.instructions.callee_symbol[site.call]).effect is Effect.MPI
        )

    def crossing(self, array: int, on_device: Set[Site], narrow: bool) -> Crossing | None:
        """None if the representative thread never touched it from any of those sites."""
        sites = frozenset(self.sites(array) & on_device)
        return self._crossing(array, sites, narrow) if sites else None

    def _read(self, row: int) -> None:
        tree = self._nodes.tree
        trace, arrays = tree.traces[row], self._accesses.objects[row]
        touches = trace.shard.touches
        seen = trace.shard.accesses.take(touches.access)
        instructions = tree.index.instruction_rows(seen.instruction)
        nodes = trace.node[seen.context]
        known = (instructions >= 0) & (nodes >= 0)
        nodes[known] = tree.beside(nodes[known], tree.index.instruction_scope[instructions[known]])
        # The last trips of a vector loop run outside its machine loop, so a context alone does not say whose they are.
        ends: dict[tuple[int, int, bool], set[Site]] = defaultdict(set)
        statements: dict[tuple[int, int, bool, Site], int] = {}  # a context's own, with how often each was seen
        columns = (touches.object, seen.context, seen.write, nodes, instructions, touches.seen)
        for target, context, write, node, instruction, times in zip(*(each.tolist() for each in columns), strict=True):
            array = arrays[target]
            if instruction < 0 or node < 0:
                site = Site(node)
            elif self._nodes.is_bulk(instruction):
                site = Site(node, instruction)
                self.bulk_nodes.add(node)
            else:
                site = Site(self._nodes.written_in(node, instruction))
            ends[target, context, write].add(site)
            if instruction >= 0 and site.node == trace.node[context] >= 0 and self._nodes.holds(node, instruction):
                statements[target, context, write, site] = times
            history = self._histories.get(array.id) or self._histories.setdefault(array.id, _History(array))
            history.sites.add(site)
            (history.writers if write else history.readers).add(site)
            self._touched[node, instruction][array.id] = array

        def end(target: int, context: int, write: bool) -> frozenset[Site]:
            return frozenset(ends.get((target, context, write)) or [Site(int(trace.node[context]))] * (context >= 0))

        scale = self._scales(trace)
        allocators = pick(
            tree.index.code.instructions.callee_symbol, tree.index.instruction_rows(trace.shard.objects.site), ""
        )
        blank = [self._whole_run and bool(_UNINITIALISED.fullmatch(symbol)) for symbol in allocators]
        for flow in trace.shard.flows.rows():
            array = arrays[flow.object]
            writer, toucher = end(flow.object, flow.writer, True), end(flow.object, flow.toucher, flow.write)
            common = max(flow.common, 0)
            times = max(flow.count * scale[common], 1.0)
            if flow.writer < 0 and flow.write and blank[flow.object]:
                continue
            history = self._histories.get(array.id) or self._histories.setdefault(array.id, _History(array))
            history.flows.append(_Flow(writer, toucher, flow.write, int(trace.node[common]), times, flow.writer))
        # Nor is a flow recorded within one context, as from those last trips to a statement after their loop.
        for (target, context, write, site), times in statements.items():
            inner = frozenset(each for each in ends.get((target, context, True), ()) if each.node > site.node)
            if inner and any(tree.is_loop[each.node] for each in inner):
                times = max(times * scale[context], 1.0)
                found = _Flow(inner, frozenset([site]), write, site.node, times, context)
                self._histories[arrays[target].id].flows.append(found)

    def _scales(self, trace: Trace) -> list[float]:
        """For each context: its trips or calls in the whole run, over those that were followed."""
        nodes, contexts = self._nodes, trace.shard.contexts
        seen = np.where(contexts.is_loop, contexts.trips, contexts.entries)
        followed = np.where(contexts.is_loop, contexts.followed, contexts.entries)
        # A loop's parts are entered one after another, so the most entries of any part are the loop's.
        watched = np.ones(len(nodes.tree) + 1)
        np.maximum.at(watched, trace.node, contexts.entries)
        entered: list[float] = []  # true entries for each one seen
        for node, parent in zip(trace.node.tolist(), contexts.parent.tolist(), strict=True):
            if node >= 0 and nodes.tree.calls[node] > 0:
                entered.append(nodes.entries(node) / watched[node])
            else:
                entered.append(entered[parent] if entered else self._processes)
        scales: list[float] = (np.maximum(seen, 1) / np.maximum(followed, 1) * entered).tolist()
        return scales

    def _bytes_reached(self, array: int, node: int, write: bool, common: int, granule: int) -> float:
        """The most that a node's accesses could cover in one trip of `common`."""
        nodes, size = self._nodes, _most_bytes(self._histories[array].array)
        own = [
            access
            for access in self._accesses.of(node)
            if access.write == write and access.bytes and any(each.id == array for each in self.objects_of(access))
        ]
        if not own:
            return 0.0
        groups: dict[int, list[Access]] = defaultdict(list)
        for access in own:
            groups[access.group].append(access)
        main = max(groups.values(), key=lambda group: sum(access.bytes or 0 for access in group))
        loops = [step.node for step in main[0].steps if step.node > common]
        steps = {loop: step_in(nodes, main[0], loop) for loop in dict.fromkeys(loops)}
        if len(main[0].objects) > 1:  # a step from one array to another, as pointers are swapped
            steps = {loop: 0 if step is None or abs(step) >= size else step for loop, step in steps.items()}
            steps |= {loop: None for loop in loops[:1] if main[0].steps[0].irregular}
        runs = nodes.iterations(node) if nodes.is_looped(node) else nodes.entries(node)
        made = (
            sum(access.bytes or 0 for access in own)
            / runs
            * prod(nodes.trips(loop) for loop, step in steps.items() if step != 0)
        )
        if None in steps.values():
            return min(size, made * granule if granule else size)
        dimensions = tuple((step or 0, nodes.trips(loop)) for loop, step in steps.items())
        offsets = tuple(sorted({access.origin - main[0].origin for access in main}))
        if granule == _SPAN:
            return min(size, sum(abs(step) * (trips - 1) for step, trips in dimensions) + offsets[-1] - offsets[0])
        covered = granule * granules(dimensions, offsets, max(access.size for access in main), granule, 1)
        parts = {nodes.code.instructions.loop[access.instruction] for access in own}
        covered *= len(groups) / len(parts) if len(groups) > len(parts) else 1
        return min(size, covered, made if granule == 1 else size)

    def _covered(self, array: int, sites: Iterable[Site], write: bool, common: int, granule: int) -> set[float]:
        """The different amounts that these sites reach; just the whole, as soon as one reaches that."""
        whole, found = _most_bytes(self._histories[array].array), set()
        for node in sorted({site.node for site in sites if site.node >= 0}):
            if (reached := self._reach(array, node, write, common, granule)) >= whole:
                return {reached}
            found.add(reached)
        return found

    def flow_count(self, array: int) -> int:
        return len(self._histories[array].flows) if array in self._histories else 0

    def _replaces_all(self, array: int, flow: _Flow, side: Set[Site]) -> bool:
        """Whether the toucher's side of the link writes all that anybody reads, so that the old data is not needed."""
        return self._replaced(array, flow, self._beside(array, flow) & side)

    def _sites_beside(self, array: int, flow: _Flow) -> frozenset[Site]:
        """Those that use the array in the same nest as the toucher."""
        tree = self._nodes.tree
        first = min(site.node for site in flow.toucher)
        top = next((node for node in [*reversed(list(tree.ancestors(first))), first] if node > flow.common), first)
        end = int(tree.end[top])
        return frozenset(site for site in self.sites(array) if top <= site.node < end)

    def _is_replaced(self, array: int, flow: _Flow, beside: frozenset[Site]) -> bool:
        if sum(self._covered(array, flow.toucher, True, flow.common, 1)) >= self._histories[array].array.size > 0:
            return True
        # Loops that write equally much are taken to write the same places; an interior and its edges add up.
        written = sum(self._covered(array, beside | flow.toucher, True, flow.common, 1))
        span = max(self._covered(array, beside | flow.toucher, True, flow.common, _SPAN), default=0.0)
        history = self._histories[array]
        return written >= history.array.size > 0 or all(
            self._reach(array, node, False, -1, 1) <= written + 1
            and self._reach(array, node, False, -1, _SPAN) <= span + _VECTOR_SLACK
            for node in sorted({site.node for site in history.readers if site.node >= 0})
        )

    def _cross(self, array: int, device: frozenset[Site], narrow: bool) -> Crossing:
        history = self._histories[array]
        most: dict[tuple[bool, int], _Flow] = {}  # one copy serves all that follow one write
        host_sites = history.sites - device
        ends: set[tuple[Site, bool]] = set()
        forced: set[int] = set()
        for flow in history.flows:
            inward = flow.toucher <= device
            if inward == (bool(flow.writer) and flow.writer <= device):
                continue
            if flow.write and self._replaces_all(array, flow, device if inward else host_sites):
                continue
            host = (flow.writer if inward else flow.toucher) - device
            ends |= {(site, inward) for site in host}
            forced |= {site.node for site in host if site.node >= 0 and flow.times > 1.5 * self._processes}
            key = inward, flow.source
            if key not in most or flow.times > most[key].times:
                most[key] = flow
        copies, moved = [0.0, 0.0], [0.0, 0.0]
        device_part = cache(partial(self._device_part, array, device))
        for (inward, _), flow in most.items():
            part = device_part(inward, flow.common)
            own = self._host_part(array, device, inward, flow) if narrow else part
            copies[inward] += flow.times if own else 1
            moved[inward] += part + (flow.times - 1) * min(own, part)
        if not (self._whole_run or copies[False] or device.isdisjoint(history.writers)):
            copies[False], moved[False] = 1, device_part(False, -1)
        return Crossing(
            history.array, copies[True], copies[False], moved[True], moved[False], frozenset(forced), frozenset(ends)
        )

    def _device_part(self, array: int, device: Set[Site], inward: bool, common: int) -> float:
        """The bytes of one copy."""
        whole = self._histories[array].array
        granule = 1 if whole.kind == "other" else _PAGE
        used = sum(sum(self._covered(array, device, write, common, granule)) for write in (False, True)[not inward :])
        sliced = whole.kind == "other" or (used < _SLICE * whole.size and whole.blocks == 1)
        return used if used and sliced else whole.size

    def _host_part(self, array: int, device: Set[Site], inward: bool, flow: _Flow) -> float:
        """The bytes of one copy that the host has written, or will read."""
        host = (flow.writer if inward else flow.toucher) - device
        if flow.write and not inward:
            return 0.0
        if not host or any(map(self.is_mpi, host)):  # the length of a message is not recorded
            return inf
        return sum(self._covered(array, host, inward, flow.common, 1)) or inf
