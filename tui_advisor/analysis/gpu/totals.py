"""Tasks, runtime calls and NVTX ranges, summed over any window of the trace."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from tui_advisor.analysis.gpu.events import NS, Events
from tui_advisor.analysis.gpu.idle import IdleAnalysis
from tui_advisor.analysis.gpu.records import CallRow, Kernel, RangeRow, TaskRow, task_label
from tui_advisor.project.tables import Float, Int, pick

_LANES_PER_UNIT = 128  # threads that a GPU's multiprocessor can issue for at once


class WindowSums:
    """Counts, time and bytes by group, of events that are sorted by start. An event on the window's edge is cut."""

    def __init__(self, start: Int, end: Int, group: Int, groups: int, size: Int | None = None) -> None:
        self._start, self._end, self._group, self._groups = start, end, group, groups
        self._size = np.zeros(len(start)) if size is None else size.astype(float)
        self._length = (end - start).astype(float)
        self._reach = np.maximum.accumulate(end)

    def within(self, start: int, end: int) -> tuple[Int, Float, Float]:
        rows = slice(np.searchsorted(self._reach, start), np.searchsorted(self._start, end, "right"))
        group, starts, ends = self._group[rows], self._start[rows], self._end[rows]
        counts = np.bincount(group, minlength=self._groups)
        ns = np.bincount(group, self._length[rows], self._groups).astype(float)
        sizes = np.bincount(group, self._size[rows], self._groups).astype(float)
        edge = np.flatnonzero((starts < start) | (ends > end))
        inside = np.maximum(np.minimum(ends[edge], end) - np.maximum(starts[edge], start), 0)
        np.subtract.at(ns, group[edge], self._length[rows][edge] - inside)
        outside = edge[inside == 0]
        np.subtract.at(counts, group[outside], 1)
        np.subtract.at(sizes, group[outside], self._size[rows][outside])
        return counts, ns * NS, sizes


def device_fill(events: Events) -> Float:
    """For each operation, the most of its device that a launch can occupy; NaN where that is unknown."""
    operations = events.operations
    units = events.devices.units[operations.device].astype(float)
    units[(units == 0) | (operations.kind != "kernel")] = np.nan
    lanes = np.where(events.devices.on_cpu[operations.device], 1, _LANES_PER_UNIT)
    blocks = np.where(operations.blocks > 0, operations.blocks, np.inf)
    fill: Float = np.minimum(np.minimum(blocks, operations.threads / lanes) / units, 1)
    return fill


class Totals:
    """A window of None is the whole run, with what came after the limit on events."""

    def __init__(self, events: Events, idle: IdleAnalysis) -> None:
        self.events = events
        self._idle = idle
        names: dict[str, int] = {}
        self._range_name = np.array([names.setdefault(name, len(names)) for name in events.ranges.name], np.int64)
        self._range_names = list(names)
        self._task_range = pick(self._range_name, events.task_range)

    @cached_property
    def _tasks(self) -> tuple[list[tuple[int, int, int]], WindowSums]:
        events = self.events
        shape = (len(events.operations), len(events.sites) + 1, len(self._range_names) + 1)
        keys = (events.tasks.operation * shape[1] + events.task_site + 1) * shape[2] + self._task_range + 1
        distinct = np.unique(keys)
        operation, site, label = (
            (axis.tolist() for axis in np.unravel_index(distinct, shape)) if len(keys) else ([],) * 3
        )
        group = np.searchsorted(distinct, keys)
        sums = WindowSums(events.tasks.start, events.tasks.end, group, len(distinct), events.tasks.bytes)
        return [(o, s - 1, r - 1) for o, s, r in zip(operation, site, label, strict=True)], sums

    def tasks(self, window: tuple[int, int] | None = None) -> list[TaskRow]:
        """Longest first."""
        operations = list(self.events.operations.rows())
        fills = device_fill(self.events).tolist()
        keys, sums = self._tasks
        parts = list(zip(keys, *(column.tolist() for column in sums.within(*window or self._everything)), strict=True))
        if not window:
            parts += [((row, -1, -1), op.more, op.more_ns * NS, op.more_bytes) for row, op in enumerate(operations)]
        rows: dict[object, TaskRow] = {}
        for (operation, site_row, label), instances, seconds, size in parts:
            if instances:
                op, site = operations[operation], self.events.site(site_row)
                key = (op.kind, op.name, op.grid, op.block, op.pageable, site and site.place, label)
                if earlier := rows.get(key):
                    instances, seconds = instances + earlier.instances, seconds + earlier.total_s
                    size += earlier.bytes or 0
                rows[key] = TaskRow(
                    kind=op.kind,
                    name=task_label(op.kind, op.name),
                    instances=instances,
                    total_s=seconds,
                    bytes=int(size) or None,
                    grid=op.grid or None,
                    block=op.block or None,
                    registers=op.registers or None,
                    pageable=op.pageable,
                    fill=None if np.isnan(fills[operation]) else fills[operation],
                    site=site,
                    range=self._range_names[label] if label >= 0 else None,
                )
        return sorted(rows.values(), key=lambda row: -row.total_s)

    @property
    def _everything(self) -> tuple[int, int]:
        return -(1 << 62), 1 << 62

    @cached_property
    def _calls(self) -> WindowSums:
        calls = self.events.calls
        return WindowSums(calls.start, calls.end, calls.function, len(self.events.functions))

    def calls(self, window: tuple[int, int] | None = None) -> list[CallRow]:
        functions = self.events.functions
        counts, seconds, _ = self._calls.within(*window or self._everything)
        if not window:
            counts, seconds = counts + functions.more, seconds + functions.more_ns * NS
        rows = [
            CallRow(name, int(counts[functions.name == name].sum()), float(seconds[functions.name == name].sum()))
            for name in set(functions.name[counts > 0])
        ]
        return sorted(rows, key=lambda row: (-row.total_s, row.name))

    @cached_property
    def _ranges(self) -> WindowSums:
        ranges = self.events.ranges
        return WindowSums(ranges.start, ranges.end, self._range_name, len(self._range_names))

    def ranges(self, window: tuple[int, int] | None = None) -> list[RangeRow]:
        if not self._range_names:
            return []
        ranges, bounds = self.events.ranges, window or self._everything
        counts, host_s, _ = self._ranges.within(*bounds)
        device_s: defaultdict[str | None, float] = defaultdict(float)
        for task in self.tasks(window):
            device_s[task.range] += task.total_s
        idle_s = np.zeros(len(self._range_names))
        for thread, gaps in self._idle.gaps:
            own = ranges.thread == thread
            ns = gaps.before(np.clip(ranges.end[own], *bounds)) - gaps.before(np.clip(ranges.start[own], *bounds))
            idle_s += np.bincount(self._range_name[own], ns, len(idle_s)) * NS / len(self._idle.devices)
        rows = [
            RangeRow(name, int(counts[row]), float(host_s[row]), device_s[name], float(idle_s[row]))
            for row, name in enumerate(self._range_names)
            if counts[row]
        ]
        return sorted(rows, key=lambda row: -max(row.host_s, row.device_s))


def kernels_by_name(tasks: list[TaskRow]) -> list[Kernel]:
    kernels: dict[str, Kernel] = {}
    for task in tasks:
        if task.kind == "kernel":
            earlier = kernels.get(task.name, Kernel(task.name, 0, 0.0))
            kernels[task.name] = Kernel(task.name, earlier.launches + task.instances, earlier.total_s + task.total_s)
    return sorted(kernels.values(), key=lambda kernel: -kernel.total_s)
