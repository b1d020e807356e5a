"""The time of ported code on one target: kernels, copies, launches, and what stays on the host."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from math import ceil, inf
from typing import TYPE_CHECKING, Any

from tui_advisor.analysis.memory.records import MemoryObject
from tui_advisor.analysis.offload import constants
from tui_advisor.analysis.offload.flows import Crossing
from tui_advisor.analysis.offload.port import Copying, Launched, Port, Ported
from tui_advisor.analysis.offload.records import Bound, Cost, KernelEstimate, OffloadSettings, Range, Transfer
from tui_advisor.analysis.offload.timing import arithmetic, launch_time
from tui_advisor.analysis.offload.traffic import left_in_cache, touched_bytes
from tui_advisor.analysis.offload.what_if import REAL_SIZE, changed

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile

# See docs/accuracy.md. Other cards' errors have not been measured, and are taken as wider.
KERNEL_ERROR, TRANSFER_ERROR, LAUNCH_ERROR = 1.6, 1.4, 1.2
_UNVALIDATED = {"validated": 1.0, "calibrated": 1.2}
_DATA_SHEET, _UNWATCHED = 1.5, 3.0
_SCALAR_BYTES = 8
_FEW_BLOCKS = 4
_ADDED = ("size", "to_device_bytes", "from_device_bytes", "time_s")


def _by_site(transfers: Iterable[Transfer]) -> Iterator[Transfer]:
    """The rows of a matrix, each allocated by itself, are shown as one object."""
    sites = defaultdict(list)
    for each in transfers:
        sites[each.name, each.allocated_at].append(each)
    for alike in sites.values():
        if len(alike) <= _FEW_BLOCKS or any(each.size is None for each in alike):
            yield from alike
            continue
        sums: dict[str, Any] = {key: sum(getattr(each, key) for each in alike) for key in _ADDED}
        most = {key: max(getattr(each, key) for each in alike) for key in ("copies_in", "copies_out", "forced_by")}
        yield replace(alike[0], **sums, **most, resident=all(each.resident for each in alike))


def _joined(alike: Sequence[KernelEstimate]) -> KernelEstimate:
    """One source loop, over its callers and instantiations. The slowest of them comes first."""
    launches, kernel_s = sum(each.launches for each in alike), sum(each.kernel_s for each in alike)
    figures: dict[str, Any] = {"threads": round(sum(each.threads * each.launches for each in alike) / (launches or 1))}
    for key in ("bound_s", "traffic", "operations"):
        parts = [getattr(each, key) for each in alike]
        figures[key] = {name: sum(each.get(name, 0.0) for each in parts) for part in parts for name in part}
    for key in ("occupancy", "coalescing", "lane_use") if 0 < kernel_s < inf else ():
        figures[key] = sum(getattr(each, key) * each.kernel_s for each in alike) / kernel_s
    return replace(alike[0], launches=launches, kernel_s=kernel_s, **figures)


class Costing:
    def __init__(self, profile: "Profile", port: Port, settings: OffloadSettings) -> None:
        self._profile, self.port, self.settings = profile, port, settings
        self._tree, self.target = profile.tree, settings.target
        self.ranks = port.ranks
        self.gpus = ceil(self.ranks / settings.ranks_per_gpu) if settings.ranks_per_gpu else port.hosts
        self.copies = port.watched and settings.data_transfer != "off"
        self.copying = Copying(settings.gpu_aware_mpi, settings.narrow_copies)
        self.kernel = cache(self._kernel)
        self.cost = lru_cache(1 << 12)(self._cost)
        self.crossings = lru_cache(8)(self._crossings)

    def _kernel(self, launched: Launched, warm: float) -> KernelEstimate:
        kernel = changed(launched.kernel, self.settings.precision, self.settings.coalesced)
        one, work, launches = launch_time(kernel, self.target, warm), arithmetic(kernel), kernel.launches
        return KernelEstimate(
            int(self._tree.region[launched.node]),
            len(launched.nest),
            round(launches),
            round(kernel.threads),
            one.seconds * launches / self.gpus,
            one.bounded_by,
            {bound: seconds * launches / self.gpus for bound, seconds in one.bound_s.items()},
            {level: moved * launches for level, moved in one.traffic.items()},
            {kind: count * kernel.threads * launches for kind, count in work.operations.items()},
            one.occupancy,
            one.coalescing,
            work.lane_use,
            kernel.registers,
        )

    def _phases(self, kernels: Iterable[Launched]) -> Iterable[list[Launched]]:
        """Kernels that take turns: those within one outermost loop, in the order that they run."""
        phases = defaultdict(list)
        for each in sorted(kernels, key=lambda each: self.port.nodes.first_seen[each.node]):
            phases[self.port.nodes.outermost_loop[each.node]].append(each)
        return phases.values()

    def _warmth(self, phase: Sequence[Launched]) -> list[float]:
        """For each kernel, the share of its data that those before it left in the last-level cache."""
        if not self.port.watched:
            return [1.0] * len(phase)
        touched = [
            touched_bytes(changed(each.kernel, self.settings.precision, self.settings.coalesced)) for each in phase
        ]
        capacity = self.target.l2_mib * 2**20 * self.gpus / self.ranks
        return [round(each, 1) for each in left_in_cache(touched, capacity)]

    def launch_s(self, launches: float, kernel_s: float) -> float:
        """The host queues kernels while the device runs earlier ones, so only what it cannot hide is paid."""
        queueing = launches * self.target.launch_us * 1e-6
        return max(queueing / self.ranks - kernel_s, min(queueing, launches * constants.KERNEL_GAP_S) / self.gpus)

    def wait_s(self, waits: float) -> float:
        """After each wait the queue is empty, and the next launch is paid in full."""
        return waits * (self.target.launch_us + self.target.wait_us) * 1e-6 / self.ranks

    def copy_s(self, crossing: Crossing, pinned: bool | None = None) -> float:
        target = self.target
        if target.integrated or not self.copies:
            return 0.0
        pinned = self.settings.pinned if pinned is None else pinned
        rates = (target.to_device_gb_per_s, target.from_device_gb_per_s)
        inward, outward = (max(rate, target.pinned_gb_per_s) if pinned else rate for rate in rates)
        blocks = 1 if crossing.array.kind == "other" else crossing.array.blocks
        fixed = (crossing.copies_in + crossing.copies_out) * blocks * target.copy_us * 1e-6
        staged = 0 if pinned else min(crossing.bytes_out, crossing.copies_out * constants.STAGING_BYTES)
        return (fixed + (crossing.bytes_in / inward + (crossing.bytes_out + staged) / outward) / 1e9) / self.gpus

    def _scale(self, kernels: Iterable[Launched]) -> dict[int, float]:
        """Of each array's size, in another precision."""
        size = REAL_SIZE.get(self.settings.precision)
        return {key: size / old for each in kernels for key, old in each.real_size.items() if old >= 4} if size else {}

    def _at_each_entry(self, groups: Iterable[tuple[float, Sequence[Launched]]]) -> list[Crossing]:
        """With no data left on the device from one entry of a group of kernels to the next."""
        counts: dict[int, list[float]] = defaultdict(lambda: [0.0, 0.0])
        arrays: dict[int, MemoryObject] = {}
        for entries, kernels in groups:
            for way, use in enumerate(("read", "written")):
                launches: dict[int, float] = defaultdict(float)
                for each in kernels:
                    for key, share in getattr(each, use).items():
                        launches[key] += share * each.kernel.launches
                for key, times in launches.items():
                    counts[key][way] += min(entries, times)
            arrays |= {key: array for each in kernels for key, array in each.arrays.items()}
        return [
            Crossing(arrays[key], a, b, a * arrays[key].size, b * arrays[key].size) for key, (a, b) in counts.items()
        ]

    def _crossings(self, ported: Ported) -> list[Crossing]:
        if not self.copies:
            return []
        found = list(self.port.crossings(ported, self.copying))
        if self.settings.data_transfer != "full":
            entries = ((self.port.nodes.entries(top), self.port.ported((top,)).kernels) for top in ported.nodes)
            least = {each.array.id: each for each in self._at_each_entry(entries)}
            found = [max(each, least.get(each.array.id, each), key=self.copy_s) for each in found]
        scale = self._scale(ported.kernels)
        return [
            replace(each, bytes_in=each.bytes_in * ratio, bytes_out=each.bytes_out * ratio)
            if (ratio := scale.get(each.array.id))
            else each
            for each in found
        ]

    def _transfer(self, crossing: Crossing, ported: Ported) -> Transfer:
        array, moved = crossing.array, not self.target.integrated
        forced_by = sorted(crossing.forced_by, key=lambda node: -self._tree.total_s[node])
        name = self.port.name(array, ported.kernels)
        return Transfer(
            name if name == array.name else f"small blocks ({name})",
            array.kind,
            array.allocated_at,
            None if array.kind == "other" else array.size,
            moved * round(crossing.copies_in),
            moved * round(crossing.copies_out),
            moved * round(crossing.bytes_in),
            moved * round(crossing.bytes_out),
            self.copy_s(crossing),
            max(crossing.copies_in, crossing.copies_out) <= 1.5 * self.ranks,
            tuple(dict.fromkeys(int(self._tree.region[node]) for node in forced_by)),
        )

    def result_of(self, launched: Launched) -> Transfer | None:
        """A reduction's total is cleared before each launch and read after it."""
        if not launched.kernel.reductions or not self.copies or self.target.integrated:
            return None
        found = self._profile.dependences[int(self._tree.region[launched.node])].reductions
        name = ", ".join(dict.fromkeys(each.variable or "a sum" for each in found if not each.array))
        times, size = round(launched.kernel.launches), _SCALAR_BYTES * launched.kernel.reductions
        seconds = 2 * times * self.target.copy_us * 1e-6 / self.gpus
        return Transfer(name, "scalar", None, size, times, times, times * size, times * size, seconds, times == 1, ())

    def _node_s(self, ported: Ported) -> float | None:
        threaded = [seconds for each in ported.kernels if (seconds := self.port.threaded_s(each)) is not None]
        if len(threaded) < len(ported.kernels):
            return None
        return min(ported.measured_s, ported.host_s + sum(threaded))

    def _kernels(self, ported: Ported, crossings: Sequence[Crossing]) -> tuple[list[KernelEstimate], float]:
        """Slowest first, and the time that launching them and waiting for them adds."""
        kernels, launch_s = [], 0.0
        for phase in self._phases(ported.kernels):
            kernels += (own := list(map(self.kernel, phase, self._warmth(phase))))
            launch_s += self.launch_s(sum(each.launches for each in own), sum(each.kernel_s for each in own))
        waits = sum(each.copies_out for each in crossings)
        waits += sum(each.kernel.launches for each in ported.kernels if each.kernel.reductions)
        launch_s += self.wait_s(min(sum(each.launches for each in kernels), max(waits, self.ranks)))
        if self.settings.hide_taxes:
            launch_s = len(kernels) * self.target.launch_us * 1e-6
        loops = defaultdict(list)
        for each in sorted(kernels, key=lambda each: -each.kernel_s):
            region = self._profile.regions[each.region]
            loops[(region.file, region.line) if region.line else region.id, not each.collapsed].append(each)
        joined = (_joined(alike) if alike[1:] else alike[0] for alike in loops.values())
        return sorted(joined, key=lambda each: -each.kernel_s), launch_s

    def _cost(self, tops: tuple[int, ...]) -> Cost | None:
        """None if they hold no kernel."""
        ported = self.port.ported(tops)
        if not ported.kernels:
            return None
        crossings, scale = self.crossings(ported), self._scale(ported.kernels)
        kernels, launch_s = self._kernels(ported, crossings)
        arrays = _by_site(self._transfer(each, ported) for each in crossings)
        transfers = [*arrays, *filter(None, map(self.result_of, ported.kernels))]
        kernel_s, transfer_s = sum(each.kernel_s for each in kernels), sum(each.time_s for each in transfers)
        parts: dict[Bound, float] = {"transfer": transfer_s, "host": ported.host_s, "launch": launch_s}
        parts[kernels[0].bounded_by] = parts.get(kernels[0].bounded_by, 0.0) + kernel_s
        every_launch = self._at_each_entry((each.kernel.launches, [each]) for each in ported.kernels)
        unreused = sum((each.bytes_in + each.bytes_out) * scale.get(each.array.id, 1) for each in every_launch)
        held = sum(each.size * scale.get(key, 1) for key, each in ported.arrays.items()) * self.ranks / self.gpus
        return Cost(
            measured_s=ported.measured_s,
            node_s=self._node_s(ported),
            kernel_s=kernel_s,
            transfer_s=transfer_s,
            launch_s=launch_s,
            host_s=ported.host_s,
            total_range=self._range(kernel_s, transfer_s, launch_s, ported.host_s),
            launches=sum(each.launches for each in kernels),
            to_device_bytes=sum(each.to_device_bytes for each in transfers) if self.copies else None,
            from_device_bytes=sum(each.from_device_bytes for each in transfers) if self.copies else None,
            bytes_without_reuse=round(unreused) if self.copies else None,
            device_bytes=round(held) if self.port.watched else None,
            bounded_by=max(parts, key=parts.__getitem__),
            kernels=tuple(kernels),
            transfers=tuple(sorted(transfers, key=lambda each: -each.time_s)),
        )

    def _range(self, kernel_s: float, transfer_s: float, launch_s: float, host_s: float) -> Range:
        wider = _UNVALIDATED.get(self.target.basis, _DATA_SHEET) * (1 if self.port.watched else _UNWATCHED)
        parts = ((kernel_s, KERNEL_ERROR * wider), (transfer_s, TRANSFER_ERROR), (launch_s, LAUNCH_ERROR))
        return Range(
            host_s + sum(seconds / error for seconds, error in parts),
            host_s + sum(seconds * error for seconds, error in parts),
        )

    def with_narrow_copies(self, tops: tuple[int, ...], cost: Cost) -> float:
        """The total time if repeated copies moved only what the host touches."""
        ported = self.port.ported(tops)
        if not any(each.forced_by for each in self.crossings(ported)):
            return cost.total_s
        whole, narrow = (
            self.port.crossings(ported, each) for each in (self.copying, self.copying._replace(narrow=True))
        )
        return cost.total_s - min(cost.transfer_s, sum(map(self.copy_s, whole)) - sum(map(self.copy_s, narrow)))

    def with_other_memory(self, tops: tuple[int, ...], cost: Cost) -> float:
        """The total time if pageable memory were pinned, or pinned memory pageable."""
        crossings = self.crossings(self.port.ported(tops))
        return cost.total_s + sum(self.copy_s(each, not self.settings.pinned) - self.copy_s(each) for each in crossings)
