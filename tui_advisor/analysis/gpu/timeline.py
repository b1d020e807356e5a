"""The rows of the timeline. The time to draw a window depends on its cells, and hardly on the events."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from tui_advisor.analysis.gpu.events import Events, groups
from tui_advisor.analysis.gpu.intervals import Intervals
from tui_advisor.analysis.gpu.records import STATE_LABELS, task_label
from tui_advisor.analysis.names import short_name
from tui_advisor.project.tables import Float, Int, Text

_RANGE_LEVELS = 3  # shown for each thread


@dataclass(frozen=True, slots=True)
class Cells:
    share: Float  # of each cell that is covered
    kind: Text  # what covers most of it: a kind of task or call, "range", "busy", or a thread's state
    event: Int  # the lane's event that covers the cell's middle, or -1


class Lane:
    """Events of one stream, one thread, or one level of a thread's ranges, by start."""

    def __init__(self, title: str, start: Int, end: Int, group: Int, kinds: Text, names: Text) -> None:
        """Each event's `group` is its row in `kinds` and `names`."""
        self.title = title
        self.start, self.end = start, end
        self._group, self._names = group, names
        self._kinds = np.unique(kinds[np.bincount(group, minlength=len(kinds)) > 0])
        rows = ((kinds == kind)[group] for kind in self._kinds)
        self._covers = [Intervals.union(start[own], end[own]) for own in rows]

    def name(self, event: int) -> str:
        return str(self._names[self._group[event]])

    def event_at(self, times: Int) -> Int:
        event = np.searchsorted(self.start, times, "right") - 1
        return np.where((event >= 0) & (self.end[event] > times), event, -1)

    def cells(self, edges: Int) -> Cells:
        covered = np.diff([cover.before(edges) for cover in self._covers])
        share = np.minimum(covered.sum(0) / np.maximum(np.diff(edges), 1), 1)
        return Cells(share, self._kinds[covered.argmax(0)], self.event_at(edges[:-1] + np.diff(edges) // 2))


def _texts(*texts: str) -> Text:
    return np.array(texts, object)


def _titled(events: Events) -> Callable[[int, str], str]:
    several = len(events.usage) > 1
    pids = dict(zip(events.process.tolist(), events.threads.pid.tolist(), strict=True))
    return lambda process, title: f"{pids.get(process, '?')} {title}" if several else title


def task_title(kind: str, name: str) -> str:
    return task_label(kind, short_name(name) if kind == "kernel" else name)


def stream_title(number: int) -> str:
    return f"stream {number}" if number else "no stream"


def device_lanes(events: Events) -> Iterator[tuple[int, Lane]]:
    """Each stream, with its device."""
    operations, titled = events.operations, _titled(events)
    names = _texts(*(task_title(row.kind, row.name) for row in operations.rows()))
    keys = np.stack([operations.device, events.operation_process, operations.stream], 1)
    streams, stream_of = np.unique(keys, axis=0, return_inverse=True)
    for stream, rows in groups(stream_of[events.tasks.operation]):
        device, process, number = streams[stream].tolist()
        start, end, group = events.tasks.start[rows], events.tasks.end[rows], events.tasks.operation[rows]
        yield device, Lane(titled(process, stream_title(number)), start, end, group, operations.kind, names)


def thread_title(events: Events, thread: int) -> str:
    pid, tid = events.threads.pid[thread], events.threads.tid[thread]
    return _titled(events)(int(events.process[thread]), "main thread" if pid == tid else f"thread {tid}")


def build_lanes(events: Events) -> list[Lane]:
    """Devices with their streams, then threads with their ranges and their own code."""
    lanes = []
    streams = list(device_lanes(events))
    for device, name in enumerate(events.devices.name):
        if busy := events.task_time(events.task_device == device):
            title = f"GPU {device} busy" if len(events.devices) > 1 else "GPU busy"
            lanes.append(Lane(title, busy.start, busy.end, np.zeros(len(busy), np.int64), _texts("busy"), _texts(name)))
            lanes += [lane for owner, lane in streams if owner == device]
    calls, ranges = events.calls, events.ranges
    for thread, rows in groups(calls.thread):
        start, end, group = calls.start[rows], calls.end[rows], calls.function[rows]
        lanes.append(
            Lane(thread_title(events, thread), start, end, group, events.functions.kind, events.functions.name)
        )
        for rows in [rows for owner, rows in events.range_levels if owner == thread][:_RANGE_LEVELS]:
            names, group = np.unique(ranges.name[rows], return_inverse=True)
            kinds = np.full(len(names), "range", object)
            lanes.append(Lane("  ranges", ranges.start[rows], ranges.end[rows], group, kinds, names))
        if lane := _own_code_lane(events, thread, events.call_time(calls.thread == thread)):
            lanes.append(lane)
    return lanes


def _own_code_lane(events: Events, thread: int, in_calls: Intervals) -> Lane | None:
    """Each sample's state is drawn from half way to its neighbours, less the runtime calls."""
    states = events.states.take(events.states.thread == thread)
    if len(states) < 2:
        return None
    edges = np.r_[states.time[0], states.time[:-1] + np.diff(states.time) // 2, states.time[-1]]
    kinds, group = np.unique(states.state, return_inverse=True)
    changes = np.flatnonzero(np.r_[True, group[1:] != group[:-1]])
    starts = edges[changes]
    pieces = Intervals(starts, np.r_[starts[1:], edges[-1]]) - in_calls
    if not pieces:
        return None
    group = group[changes][np.searchsorted(starts, pieces.start, "right") - 1]
    return Lane("  own code", pieces.start, pieces.end, group, kinds, _texts(*(STATE_LABELS[kind] for kind in kinds)))
