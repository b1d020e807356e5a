"""Plays a site's measured tasks out on several CPUs."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tui_advisor.analysis.threading.records import Prediction, ThreadingSettings
from tui_advisor.devices.overheads import Overheads
from tui_advisor.project.sites import Entry
from tui_advisor.project.tables import Float

_PLAYED_CHUNKS = 16  # for each CPU; with more, a bound is as good as playing them out
_CHUNK_COST = 0.01  # of a well-chosen chunk's own time


@dataclass(frozen=True)
class Workload:
    entries: Sequence[Entry]
    hottest_lock: float = 0.0  # its share of the time under locks
    task_factor: float = 1.0  # source iterations in each timed task
    time_factor: float = 1.0  # brings the timed run's seconds to those of the undisturbed one


class _Tasks:
    """The time taken by the first so many tasks, with each bin's longest kept apart from its equal fellows."""

    def __init__(self, entry: Entry, count_factor: float, time_factor: float) -> None:
        tasks, seconds, longest = np.array(entry.tasks, float), np.array(entry.bin_s), np.array(entry.longest_s)
        apart = longest > 0
        rest = (tasks - apart) / 2, (seconds - longest) / 2
        counts = np.column_stack([rest[0], apart, rest[0]]).ravel()
        times = np.column_stack([rest[1], longest, rest[1]]).ravel()
        self.count = max(round(counts.sum() * count_factor), 1)
        self.marks: Float = np.append(0, counts[counts > 0].cumsum()) * self.count / counts.sum()
        self._times: Float = np.append(0, times[counts > 0].cumsum()) * time_factor
        self.total_s = float(self._times[-1])

    def before(self, positions: Float) -> Float:
        return np.asarray(np.interp(positions, self.marks, self._times))


def simulate(
    workload: Workload, settings: ThreadingSettings, cpus: int, overheads: Overheads, memory_s: Sequence[float] = (0, 0)
) -> Prediction:
    """`memory_s` is the time that the site's traffic needs at the bandwidth of one thread, and at that of `cpus`."""
    scale = workload.time_factor * settings.iterations * settings.duration
    serial_s = scale * sum(entry.total_s for entry in workload.entries)
    stages = np.zeros(3)
    for entry in workload.entries:
        if entry.seconds > 0:
            stages += np.multiply(_one_entry(entry, workload, settings, cpus, overheads), entry.total_s / entry.seconds)
    balanced, with_overhead, with_locks = np.maximum.accumulate(np.maximum(stages, serial_s / cpus)).tolist()
    parallel_s = with_locks
    if memory_s[0] and "bandwidth" not in settings.remedies:
        # Its own serial time bounds the time that one thread spent on that traffic.
        waiting_s = min(memory_s[0] * settings.iterations * settings.duration, serial_s)
        parallel_s = max(parallel_s, waiting_s * memory_s[1] / memory_s[0])
    losses = np.diff([serial_s / cpus, balanced, with_overhead, with_locks, parallel_s]).tolist()
    return Prediction(serial_s, parallel_s, *losses)


def _one_entry(
    entry: Entry, workload: Workload, settings: ThreadingSettings, cpus: int, overheads: Overheads
) -> tuple[float, float, float]:
    """Its time with no costs, with the runtime's, and with waiting for locks too."""
    scale, remedies = workload.time_factor * settings.iterations * settings.duration, settings.remedies
    if not entry.tasks or cpus == 1:
        return (entry.seconds * scale,) * 3
    tasks = _Tasks(entry, workload.task_factor * settings.iterations, scale)
    head_s, between_s = entry.head_s * scale, entry.between_s * scale
    schedule = settings.schedule if settings.model == "openmp" else "dynamic"
    site_s = 0 if "site-overhead" in remedies else overheads.site_at(cpus)
    chunk_s, task_s = (0.0, 0.0) if "task-overhead" in remedies else (overheads.chunk, overheads.task)
    size = 1
    if "chunking" in remedies:
        worthwhile = overheads.chunk / _CHUNK_COST * tasks.count / max(tasks.total_s, 1e-12)
        size = max(int(min(worthwhile, tasks.count / (_PLAYED_CHUNKS * cpus))), 1)

    def finish(hand_out_s: float) -> float:
        return head_s + max(
            _makespan(tasks, cpus, schedule, size, hand_out_s, overheads.threads) + between_s / cpus, between_s
        )

    balanced, loaded = finish(0), finish(chunk_s)
    if entry.nested_tasks:  # Brent's bound, for tasks that make tasks
        span_s = entry.span_s * workload.time_factor * settings.duration
        nested = (entry.seconds * scale - span_s) / cpus + span_s
        made = 0 if "chunking" in remedies else (entry.nested_tasks + sum(entry.tasks)) * settings.iterations
        balanced, loaded = min((balanced, loaded), (nested, nested + made * task_s / cpus), key=lambda times: times[0])

    locks = 0 if "lock-overhead" in remedies else entry.locks * settings.iterations
    contended = "lock-contention" not in remedies
    loaded += site_s + locks * (overheads.handover if contended else overheads.lock) / cpus
    queue_s = workload.hottest_lock * (entry.locked_s * scale + locks * overheads.handover / overheads.threads)
    return balanced, loaded, max(loaded, site_s + head_s + queue_s * contended)


def _makespan(tasks: _Tasks, cpus: int, schedule: str, size: int, hand_out_s: float, sharers: int) -> float:
    """`hand_out_s` is what a chunk costs when `sharers` threads take turns at one counter."""
    if schedule == "static":
        each, more = divmod(tasks.count, cpus)
        edges = np.arange(cpus + 1.0) * each + np.minimum(np.arange(cpus + 1), more)
        return float(np.diff(tasks.before(edges)).max())
    if schedule == "guided":
        starts = [0]
        while (left := tasks.count - starts[-1]) > 0:
            starts.append(starts[-1] + max(math.ceil(left / cpus), size))
        edges = np.array(starts, float)
    elif (chunks := math.ceil(tasks.count / size)) > _PLAYED_CHUNKS * cpus:
        # A chunk starts once the work before it has been shared out (Graham).
        begins = tasks.before(tasks.marks)
        latest = float((begins / cpus + tasks.before(tasks.marks + size) - begins).max())
        return max(latest + chunks * hand_out_s / cpus, chunks * hand_out_s / sharers)
    else:
        edges = np.arange(chunks + 1.0) * size
    free = [0.0] * cpus
    for seconds in np.diff(tasks.before(edges)).tolist():
        heapq.heapreplace(free, free[0] + seconds + hand_out_s)
    return max(free)
