"""A result's GPU trace, and all that is worked out from it."""

from functools import cached_property

import numpy as np

from tui_advisor.analysis.gpu.advice import advise, underused
from tui_advisor.analysis.gpu.events import NS, Events
from tui_advisor.analysis.gpu.idle import IdleAnalysis
from tui_advisor.analysis.gpu.records import Balance, DeviceUse, GpuSummary, IdleCause, TaskRow
from tui_advisor.analysis.gpu.timeline import Lane, build_lanes
from tui_advisor.analysis.gpu.totals import Totals, kernels_by_name
from tui_advisor.project.gpu import GpuMonitor, GpuShard, Readings
from tui_advisor.project.result import Result
from tui_advisor.project.tables import Float

Window = tuple[int, int]  # nanoseconds from the program's start
_LEAST_READINGS = 5  # the driver's figures lag, and say nothing of a short span


class GpuTrace:
    """Where a window may be None, that is the whole run."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self._pass = result.passes["gpu"]
        self.events = Events([shard for _, shard in self._pass.shards(GpuShard)])
        self.idle = IdleAnalysis(self.events)
        self.totals = Totals(self.events, self.idle)

    @property
    def span(self) -> Window:
        """From the first kernel to the last."""
        return self.idle.first, self.idle.last

    @property
    def problem(self) -> str | None:
        """Why there is nothing to judge."""
        if self.idle.devices:
            return None
        reasons = [event.text for event in self._pass.events if event.level == "error"]
        return " ".join(reasons) or "No kernel ran in the part of the program that was traced."

    @property
    def warnings(self) -> list[str]:
        """What the trace lacks."""
        return [event.text for event in self._pass.events if event.level != "info"]

    @cached_property
    def lanes(self) -> list[Lane]:
        return build_lanes(self.events)

    @cached_property
    def tasks(self) -> list[TaskRow]:
        return self.totals.tasks()

    def tasks_in(self, window: Window | None) -> list[TaskRow]:
        return self.totals.tasks(window) if window else self.tasks

    def balance(self, window: Window | None = None) -> Balance:
        return self.idle.balance(*window or self.span)

    def causes(self, window: Window | None = None) -> list[IdleCause]:
        return self.idle.causes(*window or self.span)

    @cached_property
    def summary(self) -> GpuSummary:
        elapsed_s, calls = self._pass.elapsed_s, self.totals.calls()
        if self.problem:
            return GpuSummary(problem=self.problem, elapsed_s=elapsed_s, calls=calls)
        events, balance, causes = self.events, self.balance(), self.causes()
        # Of the tasks past the limit on events it is not known which overlapped.
        whole = not events.operations.more.any()
        return GpuSummary(
            verdict=balance.verdict,
            underused=underused(events, self.tasks),
            elapsed_s=elapsed_s,
            startup_s=self.idle.first * NS,
            span_s=balance.span_s,
            shares=balance.shares,
            cpu_cores=balance.cpu_cores,
            busy_s=events.task_time(slice(None)).total * NS if whole else None,
            kernel_s=events.task_time(events.tasks_of("kernel")).total * NS if whole else None,
            to_device_bytes=sum(task.bytes or 0 for task in self.tasks if task.kind == "to_device"),
            from_device_bytes=sum(task.bytes or 0 for task in self.tasks if task.kind == "from_device"),
            mapped_bytes=sum(task.bytes or 0 for task in self.tasks if task.kind == "map"),
            devices=[self._device_use(device) for device in self.idle.devices],
            kernels=kernels_by_name(self.tasks),
            calls=calls,
            idle=causes,
            ranges=self.totals.ranges(),
            advice=advise(events, self.idle, self.tasks, causes),
        )

    def _device_use(self, device: int) -> DeviceUse:
        row = list(self.events.devices.rows())[device]
        monitor = self._result.tables("gpu-monitor", GpuMonitor)
        readings = monitor.readings if monitor else Readings.from_rows()
        readings = readings.take(readings.device == row.key)
        during = readings.take(self.idle.span.holds(readings.time - self.events.origin))
        return DeviceUse(
            name=row.name,
            api=row.api,
            on_cpu=row.on_cpu,
            busy=self.idle.busy[device].total / self.idle.span.total,
            utilisation=_mean(during.utilisation),
            memory_bytes=max(_known(readings.memory_bytes).tolist(), default=None),
            power_w=_mean(during.power_w),
        )


def _known(values: Float) -> Float:
    return values[~np.isnan(values)]


def _mean(values: Float) -> float | None:
    return float(_known(values).mean()) if len(_known(values)) >= _LEAST_READINGS else None
