"""A projection from the CPU program, beside what the finished port achieved."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tui_advisor.analysis.gpu.events import NS
from tui_advisor.analysis.gpu.idle import TRANSFERS
from tui_advisor.analysis.gpu.trace import GpuTrace
from tui_advisor.analysis.offload.records import Cost, OffloadSettings
from tui_advisor.devices.targets import load_target
from tui_advisor.errors import AdvisorError

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile


@dataclass(frozen=True, slots=True)
class Figures:
    total_s: float  # of the ported part: from its first copy or launch to the end of its last
    kernel_s: float
    transfer_s: float
    launches: int
    to_device_bytes: int | None
    from_device_bytes: int | None


@dataclass(frozen=True, slots=True)
class KernelPair:
    """Either side is None where no kernel of the other was launched as often."""

    loop: str | None
    kernel: str | None
    launches: int
    predicted_s: float | None
    achieved_s: float | None


@dataclass(frozen=True, slots=True)
class PortComparison:
    target: str
    device: str
    host_s: float  # that the ported loops took on the CPU
    predicted: Figures
    achieved: Figures
    kernels: list[KernelPair]


def is_port_of(port: "Profile", original: "Profile") -> bool:
    return port.has("gpu") and not port.has("tripcounts") and original.has("tripcounts")


def compare_port(original: "Profile", port: "Profile") -> PortComparison:
    """The projection is that of the recommended loops, on the traced card if it is among the targets."""
    trace = port.gpu
    assert trace
    if trace.problem:
        raise AdvisorError(f"Result {port.result.name} has no kernel to compare with.", trace.problem)
    device = trace.summary.devices[0].name
    projection = original.offload(OffloadSettings(load_target(installed=[device])))
    assert projection
    if not (cost := projection.program.cost):
        raise AdvisorError(
            f"Result {original.result.name} recommends no loop for offloading, so it predicts nothing of a port.",
            "See why with: tui-advisor report offload",
        )
    predicted = Figures(
        cost.total_s, cost.kernel_s, cost.transfer_s, cost.launches, cost.to_device_bytes, cost.from_device_bytes
    )
    pairs = _pair_kernels(original, cost, trace)
    return PortComparison(projection.settings.target.name, device, cost.measured_s, predicted, _achieved(trace), pairs)


def _achieved(trace: GpuTrace) -> Figures:
    events, summary = trace.events, trace.summary
    work = events.tasks_of("kernel", *TRANSFERS)
    whole = events.time_with_calls(work)
    copying = events.time_with_calls(events.tasks_of(*TRANSFERS)) - events.task_time(events.tasks_of("kernel"))
    return Figures(
        int(whole.end[-1] - whole.start[0]) * NS,
        sum(kernel.total_s for kernel in summary.kernels),
        copying.total * NS,
        sum(kernel.launches for kernel in summary.kernels),
        summary.to_device_bytes,
        summary.from_device_bytes,
    )


def _pair_kernels(original: "Profile", cost: Cost, trace: GpuTrace) -> list[KernelPair]:
    """Among kernels that were launched equally often, the one with the most similar number of threads is taken."""
    operations = trace.events.operations
    threads = dict(zip(operations.name, operations.threads.tolist(), strict=True))
    left, pairs = list(trace.summary.kernels), []
    for estimate in sorted(cost.kernels, key=lambda estimate: -estimate.kernel_s):
        alike = [kernel for kernel in left if kernel.launches == estimate.launches]
        distances = [abs(math.log(max(threads[kernel.name], 1) / max(estimate.threads, 1))) for kernel in alike]
        twin = left.pop(left.index(alike[distances.index(min(distances))])) if alike else None
        name, achieved_s = (twin.name, twin.total_s) if twin else (None, None)
        place = original.regions[estimate.region].place
        pairs.append(KernelPair(place, name, estimate.launches, estimate.kernel_s, achieved_s))
    return pairs + [KernelPair(None, kernel.name, kernel.launches, None, kernel.total_s) for kernel in left]
