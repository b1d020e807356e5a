"""Why a region is as fast or as slow as it is on the device, in words that point at something to change."""

from collections.abc import Mapping

from tui_advisor.analysis.offload.records import Cost, KernelEstimate, Transfer
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.units import count, percent, seconds, size

_WASTEFUL = 0.6


def _kernel_limit(kernel: KernelEstimate, place: str) -> str:
    bound = kernel.bounded_by
    if bound == "trip-count":
        return f"the kernel at {place} has only {count(kernel.threads)} threads, too few to fill the device"
    if bound == "atomics":
        return f"the kernel at {place} queues for {count(kernel.operations['atomic'])} atomic updates"
    if bound == "latency":
        crowded = f", and at about {kernel.registers} registers few threads hide it" * (kernel.occupancy < _WASTEFUL)
        return f"the kernel at {place} waits for loads and for its own results{crowded}"
    if bound == "compute":
        idle = f", with {percent(1 - kernel.lane_use)} of lanes idle in branches" * (kernel.lane_use < _WASTEFUL)
        return f"the kernel at {place} is bound by arithmetic{idle}"
    level = {"l1": "the L1 cache", "l2": "the L2 cache"}.get(bound, "memory")
    scattered = f", and uses {percent(kernel.coalescing)} of the bytes it fetches" * (kernel.coalescing < _WASTEFUL)
    return f"the kernel at {place} is bound by the bandwidth of {level}{scattered}"


def _copies(transfer: Transfer, regions: Mapping[int, Region]) -> str:
    name = f"the array {transfer.name}" if transfer.name.startswith("allocated at") else transfer.name
    moved = f"{size(transfer.to_device_bytes + transfer.from_device_bytes)} of {name}"
    if transfer.resident:
        return moved
    culprit = next((f" for the {regions[each].title}" for each in transfer.forced_by if each in regions), "")
    return f"{moved}, in {count(transfer.copies_in + transfer.copies_out)} copies{culprit}"


def limit(cost: Cost, regions: Mapping[int, Region]) -> str:
    """A clause that names the largest part of the cost."""
    total = seconds(cost.total_s)
    if cost.bounded_by == "transfer":
        return f"copies take {seconds(cost.transfer_s)} of {total}, above all {_copies(cost.transfers[0], regions)}"
    if cost.bounded_by == "host":
        return f"{seconds(cost.host_s)} of {total} is serial code that stays on the host"
    if cost.bounded_by == "launch":
        each = seconds(cost.measured_s / max(cost.launches, 1))
        together = seconds(cost.launch_s + cost.kernel_s)
        return f"{count(cost.launches)} launches and their kernels take {together}, each for {each} of CPU work"
    kernel = cost.kernels[0]
    return _kernel_limit(kernel, regions[kernel.region].place)
