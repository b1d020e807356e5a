"""A GPU trace beside what was predicted of that port, or beside an earlier trace."""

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
    """Either time is None where that side has no such kernel."""

    loop: str | None  # of a projection
    kernel: str | None
    launches: int
    before_s: float | None
    after_s: float | None


@dataclass(frozen=True, slots=True)
class GpuComparison:
    before: Figures  # predicted, or traced earlier
    after: Figures
    kernels: list[KernelPair]
    device: str
    target: str | None = None  # of a projection
    host_s: float | None = None  # that its loops took on the CPU


def is_trace(profile: "Profile") -> bool:
    return profile.has("gpu") and not profile.has("tripcounts")


def compare_gpu(old: "Profile", new: "Profile") -> GpuComparison | None:
    """None unless one is a trace, and the other a trace or a projection."""
    if is_trace(old) and is_trace(new):
        return _compare_traces(_trace_of(old), _trace_of(new))
    original, port = (new, old) if is_trace(old) else (old, new)
    return _compare_port(original, _trace_of(port)) if is_trace(port) and original.has("tripcounts") else None


def _trace_of(profile: "Profile") -> GpuTrace:
    trace = profile.gpu
    assert trace
    if trace.problem:
        raise AdvisorError(f"Result {profile.result.name} has no kernel to compare.", trace.problem)
    return trace


def _compare_traces(old: GpuTrace, new: GpuTrace) -> GpuComparison:
    before, after = ({kernel.name: kernel for kernel in trace.summary.kernels} for trace in (old, new))
    pairs = [
        KernelPair(
            None, name, kernel.launches, *(side[name].total_s if name in side else None for side in (before, after))
        )
        for name, kernel in (before | after).items()
    ]
    return GpuComparison(_achieved(old), _achieved(new), pairs, new.summary.devices[0].name)


def _compare_port(original: "Profile", trace: GpuTrace) -> GpuComparison:
    """The projection is that of the recommended loops, on the traced card if it is among the targets."""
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
    return GpuComparison(predicted, _achieved(trace), pairs, device, projection.settings.target.name, cost.measured_s)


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
