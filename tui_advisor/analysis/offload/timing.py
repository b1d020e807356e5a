"""How long one launch of a kernel takes on a target."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, inf, prod

from tui_advisor.analysis.offload import constants as fit
from tui_advisor.analysis.offload.constants import LINE, SECTOR
from tui_advisor.analysis.offload.kernel import BLOCK, WARP, Kernel
from tui_advisor.analysis.offload.operations import Mix, operation_cost
from tui_advisor.analysis.offload.records import Bound
from tui_advisor.analysis.offload.traffic import Caches, Traffic, launch_traffic, trips_at_once
from tui_advisor.devices.targets import Target

_REDUCTION = {("integer", 4): 14, ("arithmetic", 4): 8}  # shuffles, shared memory and a barrier, for each thread
_REDUCTION_CLOCKS = 300


@dataclass(frozen=True, slots=True)
class Arithmetic:
    """Of one warp, from its start to its end."""

    slots: float
    fp64_slots: float
    integer_slots: float
    trip_clocks: tuple[float, ...]  # of each stage with nothing else to do, waits for loads left out
    operations: dict[str, float]  # of the average thread, by kind
    lane_use: float


@dataclass(frozen=True, slots=True)
class LaunchTime:
    seconds: float
    bounded_by: Bound
    bound_s: dict[Bound, float]
    traffic: dict[Bound, float]
    occupancy: float
    coalescing: float


def _total(mix: Mix, figure: str) -> float:
    return sum(count * getattr(operation_cost(*key), figure) for key, count in mix.items())


def _overhead(kernel: Kernel, stage: int) -> Mix:
    """What a thread does besides the source's arithmetic. The CPU's own counters and addresses were left out."""
    accesses = sum(stream.issued for stream in kernel.streams if stream.stage == stage)
    at_once = trips_at_once(kernel, stage)
    slots = accesses * (1 + fit.ADDRESS_SLOTS) + (fit.TRIP_SLOTS / at_once if stage else fit.THREAD_SLOTS)
    slots += kernel.stages[stage].pipelined * fit.LOOP_SLOTS / max(kernel.stages[stage].trips, 1)
    mix = {("branch", 4): slots}  # what they are does not matter: they take one slot each
    if not stage:
        mix["integer-divide", 4] = len(kernel.shape) - 1
        mix |= {key: count * kernel.reductions for key, count in _REDUCTION.items()}
    return mix


@lru_cache(maxsize=1 << 14)
def arithmetic(kernel: Kernel) -> Arithmetic:
    sums = dict.fromkeys(("slots", "fp64_slots", "integer_slots"), 0.0)
    operations = dict.fromkeys(("fp32", "fp64", "integer", "special"), 0.0)
    trip_clocks, used, offered = [], 0.0, 0.0
    for index, stage in enumerate(kernel.stages):
        overhead, runs = _overhead(kernel, index), kernel.warp_runs(index)
        trip = {figure: _total(stage.issued, figure) + _total(overhead, figure) for figure in sums}
        for figure in sums:
            sums[figure] += runs * trip[figure]
        for key, count in stage.work.items():
            operations[operation_cost(*key).kind] += count * kernel.runs(index)
        used += kernel.runs(index) * (_total(stage.work, "slots") + 1)
        offered += runs * (_total(stage.issued, "slots") + 1)
        # Special functions hold branches, which keep them from overlapping one another.
        special = {key: count for key, count in stage.issued.items() if operation_cost(*key).kind == "special"}
        in_order = (
            _total(special, "clocks") + trip["slots"] - _total(special, "slots") + trip["fp64_slots"] * (not special)
        )
        if stage.pipelined:
            clocks = max(stage.carried_clocks, stage.chain_clocks / trips_at_once(kernel, index), in_order)
        elif index:
            clocks = max(stage.chain_clocks, in_order) + operation_cost("branch", 4).clocks
        else:
            indexing = (len(kernel.shape) - 1) * operation_cost("integer-divide", 4).clocks
            clocks = max(stage.chain_clocks, in_order) + indexing + kernel.reductions * _REDUCTION_CLOCKS
        trip_clocks.append(clocks)
    updates = (each.count * kernel.runs(each.stage) for each in kernel.streams if each.use == "atomic")
    operations["atomic"] = sum(updates) + kernel.reductions / BLOCK
    lanes = kernel.threads / (WARP * ceil(kernel.threads / WARP))
    return Arithmetic(**sums, trip_clocks=tuple(trip_clocks), operations=operations, lane_use=lanes * used / offered)


cached_traffic = lru_cache(maxsize=1 << 14)(launch_traffic)


def _thread_clocks(kernel: Kernel, traffic: Traffic, target: Target, cold: float) -> tuple[float, float]:
    """From a thread's start to its end on an idle device: the average warp's, and the slowest one's."""
    memory_clocks = target.memory_latency_ns * 1e-9 * target.clock_hz
    average = slowest = fit.START_CLOCKS
    for index, (stage, clocks) in enumerate(zip(kernel.stages, arithmetic(kernel).trip_clocks, strict=True)):
        at_once, depth = trips_at_once(kernel, index), stage.load_depth
        waits = (
            depth * target.l1_latency_clocks
            + min(depth, at_once * traffic.l1_misses[index]) * (target.l2_latency_clocks - target.l1_latency_clocks)
            + min(depth, at_once * traffic.l2_misses[index]) * cold * max(0, memory_clocks - target.l2_latency_clocks)
        )
        batches = min(1.0, 1 / at_once + fit.LOOP_WAITS / max(stage.trips, 1))
        clocks = (clocks + waits * batches) * kernel.warp_runs(index)
        average += clocks
        slowest += clocks * prod(kernel.stages[each].longest for each in kernel.path(index))
    return average, slowest


def _overlapped(clocks: Iterable[float]) -> float:
    return float(sum(each**fit.OVERLAP for each in clocks) ** (1 / fit.OVERLAP))


def launch_time(kernel: Kernel, target: Target, warm: float = 0.0) -> LaunchTime:
    """`warm` is the share of its data that is in the last-level cache at its start."""
    units, clock = target.compute_units, target.clock_hz
    resident = max(1, min(target.threads_per_unit, target.registers_per_unit // kernel.registers) // BLOCK)
    traffic = cached_traffic(kernel, Caches(units, resident, target.l1_kib * 1024, target.l2_mib * 2**20))
    work = arithmetic(kernel)
    blocks = ceil(kernel.threads / BLOCK)
    queue = ceil(blocks / units)  # the blocks of the busiest unit
    busiest = min(1.0, queue * BLOCK / kernel.threads)
    average, slowest = _thread_clocks(kernel, traffic, target, 1 - warm)
    alike = all(stage.uneven < 1.2 for stage in kernel.stages)  # neighbours are, so whole blocks are slow
    # Long blocks gather on a unit as short ones leave, and it must finish all that it holds when the queue runs out.
    clustered = max(stage.clustered for stage in kernel.stages)
    busiest *= max(1 + (clustered - 1) * min(1.0, resident / queue), alike * slowest / average / queue)

    lanes = WARP * ceil(kernel.threads / WARP) * work.lane_use ** (1 - max(1.0, target.warp_size / WARP) ** 0.5)
    fp64 = work.fp64_slots and (work.fp64_slots / target.fp64_lanes if target.fp64_lanes else inf)
    compute = lanes * max(max(work.slots, 2 * work.integer_slots) / target.fp32_lanes, fp64)
    sector_clocks = SECTOR / target.l2_bytes_per_clock
    loads = max(traffic.load_sectors * sector_clocks, traffic.load_lines * fit.L2_LINE_CLOCKS)
    stores = max(
        traffic.store_sectors * sector_clocks * fit.L2_STORE_COST, traffic.store_lines * fit.L2_STORE_LINE_CLOCKS
    )
    stores *= 1 + fit.PIECEMEAL_COST * (1 - warm) * traffic.piecemeal_sectors / max(traffic.store_sectors, 1)
    queued = max(traffic.contended_clocks, blocks * bool(kernel.reductions) * fit.ATOMIC_WORD_CLOCKS[True])
    waves = ceil(queue / resident)
    clocks: dict[Bound, float] = {
        "compute": busiest * compute,
        "l1": busiest * traffic.l1_clocks * LINE / target.l1_bytes_per_clock,
        "l2": busiest * max(loads, stores),
        "memory": (1 - warm) * traffic.memory_cost / (target.memory_gb_per_s * 1e9 * target.memory_efficiency) * clock,
        "atomics": _overlapped([busiest * traffic.updates * fit.ATOMIC_CLOCKS, queued]),
        "latency": max(slowest, waves * average) + (waves - 1) * fit.TURNOVER_CLOCKS,
    }
    combined = _overlapped(clocks.values())
    dispatch = (queue - 1) * fit.DISPATCH_CLOCKS + min(slowest, combined)
    bound_s: dict[Bound, float] = {bound: each / clock for bound, each in clocks.items()}
    bound_s["launch"] = fit.EMPTY_KERNEL_S + (queue - 1) * fit.DISPATCH_CLOCKS / clock
    occupancy = min(kernel.threads, units * resident * BLOCK) / (units * target.threads_per_unit)
    bounded_by = max(bound_s, key=bound_s.__getitem__)
    starved = blocks < units or (bounded_by == "latency" and queue < resident)
    moved: dict[Bound, float] = {
        "l1": traffic.sector_bytes,
        "l2": (traffic.load_sectors + traffic.store_sectors + traffic.updates) * SECTOR,
        "memory": (1 - warm) * traffic.memory_bytes,
    }
    return LaunchTime(
        fit.EMPTY_KERNEL_S + max(combined, dispatch) / clock,
        "trip-count" if starved and bounded_by not in ("launch", "atomics", "memory") else bounded_by,
        bound_s,
        moved,
        occupancy,
        traffic.asked_bytes / traffic.sector_bytes if traffic.sector_bytes else 1.0,
    )
