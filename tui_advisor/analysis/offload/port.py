"""The direct port: which loops become kernels, and what a set of ported loops then holds. No device is involved."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import inf, prod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tui_advisor.analysis.memory.records import Access, MemoryObject
from tui_advisor.analysis.offload import barriers
from tui_advisor.analysis.offload.choice import outermost_nodes
from tui_advisor.analysis.offload.describe import describe, describe_bulk
from tui_advisor.analysis.offload.flows import Crossing, Flows, Site
from tui_advisor.analysis.offload.kernel import Kernel
from tui_advisor.analysis.offload.nodes import Nodes
from tui_advisor.analysis.offload.records import OffloadSettings
from tui_advisor.analysis.offload.traffic import left_in_cache, touched_bytes
from tui_advisor.analysis.offload.work_groups import WorkGroups
from tui_advisor.libraries import Effect, library_call

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile

_HOST_ONLY = {Effect.MPI: "calls MPI", Effect.IO: "does I/O", Effect.STATEFUL: "calls a function with hidden state"}
_LEAST_COUNTED = 0.9
_TINY_THREADS = 64
_FORK_S = 1e-6  # for a team of host threads to start and finish a loop
_FEW_SAMPLES = 5
_INSTRUCTION_S = 0.5e-9  # of host code too short to have been sampled
_BULK_BYTES_PER_S = 2e9  # a memcpy is no slower


class Policy(NamedTuple):
    """The settings that decide which loops are kernels."""

    watched: bool
    checked: bool
    assume_serial: bool
    parallel: frozenset[int]
    serial: frozenset[int]

    @classmethod
    def of(cls, settings: OffloadSettings) -> "Policy":
        high = settings.accuracy == "high"
        assume_serial = high if settings.assume_dependencies is None else settings.assume_dependencies
        return cls(settings.accuracy != "low", high, assume_serial, settings.set_parallel, settings.set_dependency)


class Copying(NamedTuple):
    """The settings that decide what is copied."""

    gpu_aware_mpi: bool = False
    narrow: bool = False


class Judgement(NamedTuple):
    parallel: bool
    why: str  # of a serial loop, the reason; of a parallel one, what was assumed, or ""
    known: bool = True


@dataclass(frozen=True, slots=True, eq=False)
class Launched:
    """A kernel in its place in the program."""

    nest: tuple[int, ...]  # nodes, outermost first; none for a memcpy or memset
    node: int
    kernel: Kernel
    sites: frozenset[Site]
    arrays: dict[int, MemoryObject]
    read: dict[int, float]  # by array: the share of launches that do, which is less than all where arrays are swapped
    written: dict[int, float]
    real_size: dict[int, int]  # of the arrays that hold floating-point numbers
    elapsed_s: float


@dataclass(frozen=True, slots=True, eq=False)
class Ported:
    """Some nodes with all their kernels on the device."""

    nodes: tuple[int, ...]
    kernels: tuple[Launched, ...]
    arrays: dict[int, MemoryObject]
    measured_s: float
    host_s: float


class Port:
    def __init__(self, profile: "Profile", policy: Policy, nodes: Nodes, flows: Flows) -> None:
        self._profile, self.policy, self.nodes, self.flows = profile, policy, nodes, flows
        self.tree = profile.tree
        # A trace that stopped early, or of other work, would miss copies.
        self.watched = policy.watched and bool(self.tree.traces) and not profile.result.passes["memory"].differs
        self.work_groups = WorkGroups(profile)
        self.judge = cache(self._judge)
        self.heads = cache(self._heads)
        self.parallel_s = cache(self._parallel_s)
        self.uncollapsed = cache(self._uncollapsed)
        self.nest = cache(self._nest)
        self.launched = cache(self._launched)
        self.ported = cache(self._ported)
        self.crossings = cache(self._crossings)
        self.threaded_s = cache(self._threaded_s)
        self._host_warmth = cache(self._left_in_host_cache)
        self.tops = cache(lambda region: outermost_nodes(self.tree, [region]))
        self.ranks, self.hosts = max(len(profile.result.ranks), 1), max(len(profile.result.main_pass.hosts), 1)

    def _judge(self, node: int) -> Judgement:
        nodes, region = self.nodes, int(self.tree.region[node])
        if region in self.policy.serial:
            return Judgement(False, "It was declared serial with --set-dependency.")
        if self.tree.recursive[node]:
            return Judgement(False, "It recurses, which the model does not follow.", known=False)
        if self.tree.counted[node] < _LEAST_COUNTED:
            return Judgement(False, "Much of its time is in code that could not be counted.", known=False)
        if why := self.work_groups.obstacle(node):
            return Judgement(False, why, known=False)
        if self.work_groups.stands_for_function(node):
            unwatched = Judgement(False, "A kernel with barriers is modelled only with the memory pass.", known=False)
            return Judgement(True, barriers.ASSUMED) if self.watched else unwatched
        judged = self._by_dependences(node, region)
        if not judged.parallel and not self.tree.mpi_s[node]:
            return judged
        calls = {
            effect: next(iter(symbols))
            for each in nodes.own_below(node)
            for effect, symbols in nodes.calls_by_effect(each).items()
        }
        for effect, does in _HOST_ONLY.items():
            if effect in calls and (effect is Effect.MPI or region not in self.policy.parallel):
                return Judgement(False, f"It {does} ({calls[effect]}), so it stays on the host.")
        if judged.parallel and Effect.ALLOCATE in calls:
            return Judgement(True, "; ".join(filter(None, (judged.why, "its allocations are assumed to be taken out"))))
        return judged

    def _by_dependences(self, node: int, region: int) -> Judgement:
        if region in self.policy.parallel:
            return Judgement(True, "declared parallel with --set-parallel")
        if self.nodes.code.regions.explicit[self.tree.region_row[node]] or self.work_groups.loops_over_items(node):
            return Judgement(True, "")
        found = self._profile.dependences.get(region)
        in_the_code = found and any(each.evidence == "code" for each in found.findings)
        if found and found.verdict and (self.policy.checked or in_the_code):
            return Judgement(found.parallel, "" if found.parallel else found.reason)
        if not self.policy.assume_serial:
            return Judgement(True, "assumed parallel: its dependences were not checked")
        why = found.reason if found and self.policy.checked else "Its dependences were not checked."
        cure = "It is taken as serial; --no-assume-dependencies or --set-parallel lifts that."
        return Judgement(False, f"{why} {cure}", known=False)

    def _parallel_s(self, node: int) -> float:
        """The time in kernels at or below a node, the most that a port could save. Unsampled code is not looked at."""
        if node >= 0 and self.is_kernel(node):
            return float(self.tree.elapsed_s[node])
        return sum(self.parallel_s(child) for child in self.tree.children(node) if self.tree.elapsed_s[child])

    def is_kernel(self, node: int) -> bool:
        looped = self.nodes.is_looped(node) or self.work_groups.stands_for_function(node)
        return self.nodes.is_own[node] and looped and self.judge(node).parallel

    def _heads(self, node: int) -> tuple[int, ...]:
        """The outermost parallel loops at or below a node; for -1, in the program.

        A serial loop below it that holds only tiny parallel ones is host code as a whole: nobody would launch those.
        """
        if node >= 0 and self.is_kernel(node):
            return (node,)
        heads: list[int] = []
        for child in self.tree.children(node):
            if node >= 0 and self.work_groups.is_function(child):
                continue  # a thread that waits for a kernel helps with it, but runs only some of its work-groups
            inner = self.heads(child)
            tiny = (prod(map(self.nodes.trips, self.nest(head))) < _TINY_THREADS for head in inner)
            if inner == (child,) or not (self.tree.is_loop[child] and all(tiny)):
                heads += inner
        return tuple(heads)

    def _sums_into_scalar(self, node: int) -> bool:
        found = self._profile.dependences.get(int(self.tree.region[node]))
        return bool(found and any(not each.array for each in found.reductions))

    def _nested_in(self, outer: int) -> int | None:
        """The one loop that is all of this loop's body, if it can share its index space."""
        tree, nodes = self.tree, self.nodes
        children = [each for each in tree.children(outer) if nodes.calls(each)]
        if len(children) != 1 or not self.is_kernel(inner := children[0]) or not nodes.spread(inner).uniform:
            return None
        found = self._profile.dependences.get(int(tree.region[outer]))
        if self._sums_into_scalar(inner) and not self._sums_into_scalar(outer):
            return None
        if nodes.calls(inner) < 0.99 * nodes.iterations(outer) or (found and any(each.size for each in found.privates)):
            return None
        return None if self._statement_beside(outer, inner) is not None else inner

    def _uncollapsed(self, head: int) -> tuple[int, str] | None:
        """A loop that a kernel's threads each run alone for a reason that the user can lift, and that reason."""
        tree, outer = self.tree, self.nest(head)[-1]
        children = [each for each in tree.children(outer) if self.nodes.calls(each)]
        if len(children) != 1 or not self.nodes.is_looped(inner := children[0]) or self._sums_into_scalar(inner):
            return None
        if self.work_groups.stands_for_function(head):
            return None
        if not self.judge(inner).known:
            return inner, "taken as serial inside each thread, since it has no dependence verdict"
        if self._nested_in(outer) == inner:
            return inner, "not collapsed, because the bounds of the loop inside depend on an outer index"
        row = self._statement_beside(outer, inner) if self.is_kernel(inner) else None
        place = None if row is None else tree.index.location(row)
        return (inner, f"not collapsed, because of the statement at {place}") if place else None

    def _statement_beside(self, outer: int, inner: int) -> int | None:
        """An instruction of the outer loop's body. Those hoisted out of the inner loop keep their lines."""
        code, ran = self.nodes.code, self.nodes.ran(outer)
        around, within = (next(code.regions.take([self.tree.region_row[each]]).rows()) for each in (outer, inner))
        rows = ran.instruction[ran.count > 0.5 * self.nodes.iterations(outer)]
        for row, each in zip(rows.tolist(), code.instructions.take(rows).rows(), strict=True):
            between = each.file == around.file and around.line < each.line <= around.end_line
            between &= not within.line <= each.line <= within.end_line
            real_load = each.loaded and each.isa and each.variable
            stores = each.stored and not each.frame_slot and (between or not each.line)
            if stores or (between and (each.flop or (real_load and not each.frame_slot))):
                return int(row)
        return None

    def _nest(self, head: int) -> tuple[int, ...]:
        nest = [head]
        while (inner := self._nested_in(nest[-1])) is not None and not self._has_moving_bounds(nest, inner):
            nest.append(inner)
        return tuple(nest)

    def _has_moving_bounds(self, nest: Sequence[int], inner: int) -> bool:
        """`collapse` takes a rectangle, and equal trip counts do not make one."""
        *outers, own = (self._profile.regions[int(self.tree.region[node])] for node in (*nest, inner))
        lines = [each.line for each in outers if each.line and each.file == own.file]
        return bool(own.file and own.line and self.nodes.source(own.file).has_moving_bounds(lines, own.line))

    def name(self, array: MemoryObject, kernels: Iterable[Launched]) -> str:
        """Small blocks are followed as one object, which only the code that uses it can name."""
        if array.kind != "other":
            return array.name
        code = self.nodes.code.instructions
        rows = {
            access.instruction: access.write
            for each in kernels
            for access in self._profile.accesses.within(each.node)
            if array.id in each.arrays and access.objects[:1] == (array,) and not access.frame_slot
        }
        stored = {self.nodes.source(code.file[row]).stored_in(code.line[row]) for row, write in rows.items() if write}
        names = stored - {""} or {code.variable[row] for row in rows} - {"", "this"}
        return ", ".join(sorted(names)) or array.name

    def _launched(self, head: int) -> Launched:
        nest = self.nest(head)
        found = [each for node in nest if (each := self._profile.dependences.get(int(self.tree.region[node])))]
        atomics = frozenset(address for each in found for address in each.array_updates)
        scalars = {(each.variable, each.location) for one in found[:1] for each in one.reductions if not each.array}
        accesses = self._profile.accesses if self.watched else None
        whole = self.work_groups.whole(head)
        if accesses and whole != head:
            kernel = self.work_groups.from_totals(head, self.nodes, accesses)
        else:
            kernel = describe(self.nodes, accesses, nest, atomics, len({name or place for name, place in scalars}))
            kernel = self.work_groups.whole_launch(head, kernel)
        inside = [access for node in self.nodes.own_below(whole) for access in accesses.of(node)] if accesses else []
        sites = {Site(node) for node in range(whole, self.tree.end[whole])}
        sites |= {Site(access.node, access.instruction) for access in inside if self.nodes.is_bulk(access.instruction)}
        return self._placed(nest, head, kernel, sites, inside, float(self.tree.elapsed_s[whole]))

    def _placed(
        self,
        nest: tuple[int, ...],
        node: int,
        kernel: Kernel,
        sites: set[Site],
        accesses: list[Access],
        elapsed_s: float,
    ) -> Launched:
        streams = {key: each for each in kernel.streams if not each.private for key in each.objects}
        arrays, real_size = {}, {}
        used: tuple[dict[int, float], dict[int, float]] = ({}, {})
        for access in accesses:
            if stream := next((streams[each.id] for each in access.objects if each.id in streams), None):
                turns = len(stream.objects) if stream.extent <= max(each.size for each in access.objects) else 1
                for array in self.flows.objects_of(access):
                    arrays[array.id] = array
                    used[access.write][array.id] = max(1 / turns, used[access.write].get(array.id, 0))
                    if stream.real:
                        real_size[array.id] = stream.element
        return Launched(nest, node, kernel, frozenset(sites), arrays, *used, real_size, elapsed_s)

    def _bulk_calls(self, node: int) -> Iterator[Launched]:
        code, calls = self.nodes.code.instructions, defaultdict(list)
        for access in self._profile.accesses.of(node):
            known = library_call(symbol) if (symbol := code.callee_symbol[access.instruction]) else None
            fills = not known or (
                known.effect is Effect.PURE and any(each.write and each.length for each in known.buffers)
            )
            if fills and self.nodes.is_bulk(access.instruction):
                calls[access.instruction].append(access)
        in_library = sum(self.tree.elapsed_s[each] for each in self.tree.children(node) if not self.nodes.is_own[each])
        moved = sum(access.bytes or 0 for call in calls.values() for access in call)
        # A loop of copies with no known dependence is what a compiler left of a nest: nobody would launch each row.
        by_rows = calls and self.nodes.is_looped(node) and not self.heads(node) and not self.judge(node).known
        rows = max(1.0, self.nodes.trips(node)) if by_rows else 1.0
        for instruction, call in calls.items():
            own = sum(access.bytes or 0 for access in call)
            if own:
                elapsed_s = min(in_library * own / moved, own / _BULK_BYTES_PER_S)
                yield self._placed((), node, describe_bulk(call, rows), {Site(node, instruction)}, call, elapsed_s)

    @cached_property
    def _samples(self) -> list[float]:
        samples = self.tree.samples
        counts: list[float] = np.bincount(samples.node, samples.samples, len(self.tree)).tolist()
        return counts

    def samples(self, nodes: Iterable[int]) -> float:
        return sum(sum(self._samples[node : self.tree.end[node]]) for node in nodes)

    def _threaded_s(self, launched: Launched) -> float | None:
        """On all the host's cores, as far as its memory bandwidth allows."""
        profile, tree, node = self._profile, self.tree, launched.node
        if not (machine := profile.machine):
            return None
        if not launched.nest or not launched.elapsed_s:
            return launched.elapsed_s
        warm = self._host_warmth(self.nodes.outermost_loop[node]).get(node)
        warm = self._host_warmth(node)[node] if warm is None else warm  # it lies within another kernel
        read, written = launched.read, launched.written
        # What is written is fetched first, and then written back.
        moved = sum(
            size * (max(read.get(key, 0), written.get(key, 0)) + written.get(key, 0))
            for key, size in touched_bytes(launched.kernel).items()
        )
        moved *= (1 - warm) * launched.kernel.launches / self.hosts
        memory_s = moved / (machine.bandwidth("DRAM", machine.host.threads) or inf)
        cores = min(machine.host.cores * self.hosts, launched.kernel.threads * self.ranks)
        shared_s = (tree.total_s[node] - tree.imbalance_s[node]) / cores
        return min(launched.elapsed_s, float(max(shared_s, memory_s)) + launched.kernel.launches / self.ranks * _FORK_S)

    def _left_in_host_cache(self, top: int) -> dict[int, float]:
        """For each kernel in a loop, the share of its data that those before it left in the host's last cache."""
        machine = self._profile.machine
        capacity = sum(each.size * each.instances for each in machine.host.caches[-1:]) if machine else 0
        heads = sorted(self.heads(top), key=self.nodes.first_seen.__getitem__)
        touched = [touched_bytes(self.launched(head).kernel) for head in heads]
        return dict(zip(heads, left_in_cache(touched, capacity * self.hosts / self.ranks), strict=True))

    def _host_side(self, top: int) -> Iterator[int]:
        at = top
        for head in self.heads(top):
            yield from range(at, head)
            at = int(self.tree.end[head])
        yield from range(at, self.tree.end[top])

    def _ported(self, tops: tuple[int, ...]) -> Ported:
        tree = self.tree
        kernels = [self.launched(head) for top in tops for head in self.heads(top)]
        arrays = {key: array for each in kernels for key, array in each.arrays.items()}
        host = [node for top in tops for node in self._host_side(top)]
        if self.watched:
            copying = (node for node in host if node in self.flows.bulk_nodes and self.nodes.is_own[node])
            calls = (each for node in copying for each in self._bulk_calls(node))
            kernels += [each for each in calls if arrays.keys() & each.arrays.keys()]
            arrays |= {key: array for each in kernels for key, array in each.arrays.items()}
        measured_s = float(tree.elapsed_s[list(map(self.work_groups.whole, tops))].sum())
        # Threads that wait for one another do so no longer.
        waiting = {node for node in host if tree.imbalance_s[node] >= tree.total_s[node] > 0}
        host = [node for node in host if node not in waiting]
        host_s = float(tree.self_elapsed_s[host].sum()) - sum(each.elapsed_s for each in kernels if not each.nest)
        calls_out = any(
            self.nodes.calls_by_effect(node).keys() - {Effect.MATH, Effect.PURE, Effect.UNKNOWN, Effect.FORK}
            for node in host
        )
        if sum(self._samples[node] for node in host) < _FEW_SAMPLES and not calls_out:
            # One stray sample is longer than many a ported region, so counts say more.
            host_s = _INSTRUCTION_S * float(np.nansum(tree.self_work.instructions[host])) / self.ranks
        return Ported(tops, tuple(kernels), arrays, measured_s, max(host_s, 0.0))

    def _crossings(self, ported: Ported, copying: Copying) -> tuple[Crossing, ...]:
        """With data left on the device for as long as the host does not touch it."""
        device = {site for each in ported.kernels for site in each.sites}
        return tuple(self.crossing(array, device, ported.kernels, copying) for array in ported.arrays.values())

    def crossing(
        self, array: MemoryObject, device: set[Site], kernels: Sequence[Launched], copying: Copying
    ) -> Crossing:
        if copying.gpu_aware_mpi:
            device = device | set(filter(self.flows.is_mpi, self.flows.sites(array.id)))
        if found := self.flows.crossing(array.id, device, copying.narrow):
            return found
        # Only other threads touched it, and flows between threads are not followed.
        read, written = (any(array.id in getattr(each, use) for each in kernels) for use in ("read", "written"))
        return Crossing(array, read, written, read * array.size, written * array.size)
