"""The shards of all processes as one set of tables, on one clock, cut to what the program asked to have profiled."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, get_type_hints

import numpy as np

from tui_advisor.analysis.gpu.intervals import Intervals
from tui_advisor.analysis.gpu.records import Site
from tui_advisor.project.gpu import Devices, GpuShard
from tui_advisor.project.tables import Bool, Int, Table, pick

NS = 1e-9
_DEEPEST_RANGE = 32
_TABLES = get_type_hints(GpuShard)
# The table that each column of references points into.
_REFERENCES = {
    "operation": "operations",
    "call": "calls",
    "function": "functions",
    "thread": "threads",
    "site": "sites",
}


class Events:
    """Times are nanoseconds from the start of the first process."""

    def __init__(self, shards: Sequence[GpuShard]) -> None:
        self.origin = min((int(shard.usage.time[0]) for shard in shards), default=0)
        self.usage = [replace(shard.usage, time=shard.usage.time - self.origin) for shard in shards]
        self.end = max((int(usage.time[-1]) for usage in self.usage), default=0)
        self.process = np.repeat(np.arange(len(shards)), [len(shard.threads) for shard in shards])  # of each thread
        self.operation_process = np.repeat(np.arange(len(shards)), [len(shard.operations) for shard in shards])

        devices = {row.key: row for shard in shards for row in shard.devices.rows()}
        self.devices = Devices.from_rows(devices.values())
        merged = GpuShard(**{name: self._merge(shards, name) for name in _TABLES})
        self.operations, self.functions, self.threads = merged.operations, merged.functions, merged.threads
        self.operations.device = np.array(
            [list(devices).index(key) for shard in shards for key in shard.devices.key[shard.operations.device]],
            np.int64,
        )
        self.tasks, self.calls, self.ranges = merged.tasks, merged.calls, merged.ranges
        self.states, self.samples = merged.states, merged.samples
        self.sites = [
            Site(row.function, row.module, row.file or None, row.line or None, row.loop or None, row.callee or None)
            for row in merged.sites.rows()
        ]
        if len(shards) > 1:
            self._sort()
        self.profiled = self._cut_to_profiled()

    def _merge(self, shards: Sequence[GpuShard], name: str) -> Any:
        tables: list[Table] = [getattr(shard, name) for shard in shards]
        table = replace(tables[0]) if len(tables) == 1 else _TABLES[name].concatenate(tables)
        for column, values in vars(table).items():
            if column in ("start", "end", "time"):
                setattr(table, column, values - self.origin)
            elif column in _REFERENCES and values.dtype != object and len(tables) > 1:
                sizes = [len(getattr(shard, _REFERENCES[column])) for shard in shards]
                offsets = np.repeat(np.cumsum([0, *sizes[:-1]]), [len(part) for part in tables])
                setattr(table, column, np.where(values < 0, -1, values + offsets))
        return table

    def _sort(self) -> None:
        order = np.argsort(self.calls.start, kind="stable")
        self.calls = self.calls.take(order)
        self.tasks.call = pick(np.argsort(order), self.tasks.call)
        self.tasks = self.tasks.take(np.argsort(self.tasks.start, kind="stable"))
        self.ranges = self.ranges.take(np.argsort(self.ranges.start, kind="stable"))
        self.states = self.states.take(np.argsort(self.states.time, kind="stable"))
        self.samples = self.samples.take(np.argsort(self.samples.time, kind="stable"))

    def _cut_to_profiled(self) -> Intervals | None:
        """Keeps what was launched between cudaProfilerStart and Stop, if the program calls either."""
        starts, ends = [], []
        switches = self.calls.take(self.calls_of("start", "stop"))
        for process in np.unique(self.process[switches.thread]):
            own = switches.take(self.process[switches.thread] == process)
            kinds = self.functions.kind[own.function]
            opened = 0 if kinds[0] == "stop" else None
            for kind, call in zip(kinds, own.rows(), strict=True):
                if kind == "start" and opened is None:
                    opened = call.end
                elif kind == "stop" and opened is not None:
                    starts.append(opened)
                    ends.append(call.start)
                    opened = None
            if opened is not None:
                starts.append(opened)
                ends.append(self.end)
        if not starts:
            return None
        windows = Intervals.union(starts, ends)
        self.tasks = self.tasks.take(windows.holds(self.launch_times()))
        kept = windows.holds(self.calls.start)
        self.tasks.call = pick(np.cumsum(kept) - 1, self.tasks.call)
        self.calls = self.calls.take(kept)
        self.ranges = self.ranges.take(windows.before(self.ranges.end) > windows.before(self.ranges.start))
        # Work that was launched in a window may end after it.
        return windows | Intervals.union(self.launch_times(), self.tasks.end)

    def launch_times(self) -> Int:
        return np.where(self.tasks.call >= 0, pick(self.calls.start, self.tasks.call), self.tasks.start)

    def tasks_of(self, *kinds: str) -> Bool:
        return np.isin(self.operations.kind, kinds)[self.tasks.operation]

    def calls_of(self, *kinds: str) -> Bool:
        return np.isin(self.functions.kind, kinds)[self.calls.function]

    def task_time(self, rows: Any) -> Intervals:
        return Intervals.union(self.tasks.start[rows], self.tasks.end[rows])

    def call_time(self, rows: Any) -> Intervals:
        return Intervals.union(self.calls.start[rows], self.calls.end[rows])

    def time_with_calls(self, rows: Any) -> Intervals:
        """Of these tasks, and of the calls that submitted them."""
        calls = self.tasks.call[rows]
        return self.task_time(rows) | self.call_time(calls[calls >= 0])

    def site(self, row: int) -> Site | None:
        return self.sites[row] if row >= 0 else None

    @cached_property
    def task_device(self) -> Int:
        return self.operations.device[self.tasks.operation]

    @cached_property
    def task_thread(self) -> Int:
        """That submitted each task, or -1."""
        threads: Int = pick(self.calls.thread, self.tasks.call)
        return threads

    @cached_property
    def task_site(self) -> Int:
        sites: Int = pick(self.calls.site, self.tasks.call)
        return sites

    @cached_property
    def range_levels(self) -> list[tuple[int, Int]]:
        """For each thread, the rows of its outermost ranges, then of those inside them, and so on."""
        levels = []
        for thread, rows in groups(self.ranges.thread):
            for _ in range(_DEEPEST_RANGE):
                reach = np.maximum.accumulate(self.ranges.end[rows])
                outer = np.r_[True, self.ranges.start[rows][1:] >= reach[:-1]]
                levels.append((thread, rows[outer]))
                rows = rows[~outer]
                if not len(rows):
                    break
        return levels

    @cached_property
    def task_range(self) -> Int:
        """The innermost range around each task's launch: of its own thread, or else of its process's main thread.

        Frameworks launch from helper threads, such as PyTorch's for the backward pass, while the caller waits.
        """
        found = np.full(len(self.tasks), -1)
        if not len(self.ranges):
            return found
        launched = self.launch_times()
        task_process = self.operation_process[self.tasks.operation]
        is_main = self.threads.pid == self.threads.tid
        for thread, rows in sorted(self.range_levels, key=lambda level: not is_main[level[0]]):
            own = task_process == self.process[thread] if is_main[thread] else self.task_thread == thread
            times = launched[own]
            around = rows[np.maximum(np.searchsorted(self.ranges.start[rows], times, "right") - 1, 0)]
            inside = (self.ranges.start[around] <= times) & (times < self.ranges.end[around])
            found[own] = np.where(inside, around, found[own])
        return found


def groups(keys: Int) -> list[tuple[int, Int]]:
    """Each distinct key, with its rows in order."""
    order = np.argsort(keys, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []
    return [(int(keys[rows[0]]), rows) for rows in parts]
