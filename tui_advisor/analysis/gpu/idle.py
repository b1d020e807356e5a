"""Divides the span from the first kernel to the last: what each device did, and when it did nothing, why.

A gap in a device's work is laid to the thread that submitted the task which ended it.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np

from tui_advisor.analysis.gpu.events import NS, Events, groups
from tui_advisor.analysis.gpu.intervals import Intervals
from tui_advisor.analysis.gpu.records import STATE_LABELS, VERDICTS, Balance, IdleCause
from tui_advisor.project.tables import Int

DEVICE_WORK = ("kernel", "on_device", "fill")
TRANSFERS = ("to_device", "from_device", "map", "fault")
# A gap this short is the cost of getting from one launch to the next, a framework's dispatch included.
SHORT_GAP_NS = 50_000
_STATES = list(STATE_LABELS)
_RUNNING = _STATES.index("running")


@dataclass
class HostTime:
    """The time in which a device waited for one thread's own code. Each sample stands for the part nearest to it."""

    thread: int
    time: Intervals
    edges: Int  # between the samples' parts, measured along `time`
    state: Int
    site: Int

    def weights(self, start: int, end: int) -> Int:
        low, high = self.time.before(np.array([start, end]))
        clipped: Int = np.clip(self.edges, low, high)
        return clipped[1:] - clipped[:-1]


class IdleAnalysis:
    def __init__(self, events: Events) -> None:
        self.events = events
        kernels = events.tasks_of("kernel")
        self.first, self.last = 0, 0
        if kernels.any():
            self.first, self.last = int(events.tasks.start[kernels].min()), int(events.tasks.end[kernels].max())
        self.span = Intervals.union([self.first], [self.last])
        if events.profiled:
            self.span &= events.profiled
        self.devices: list[int] = np.flatnonzero(np.bincount(events.task_device[kernels])).tolist()
        self.busy: dict[int, Intervals] = {}
        self.gaps: list[tuple[int, Intervals]] = []  # with the thread that each device waited for
        self._parts: list[tuple[str, Intervals]] = []
        self._host: list[HostTime] = []
        self._thread_calls = dict(groups(events.calls.thread))
        self._copy_calls = events.calls_of("copy")
        for device in self.devices:
            self._divide(device)

    def _divide(self, device: int) -> None:
        events = self.events
        own = events.task_device == device
        work = events.task_time(own & events.tasks_of(*DEVICE_WORK)) & self.span
        if len(faults := events.task_time(own & events.tasks_of("fault"))):
            work -= faults  # a kernel stands still while its pages are fetched
        transfers = (events.task_time(own & events.tasks_of(*TRANSFERS)) & self.span) - work
        self.busy[device] = work | transfers if len(transfers) else work
        self._parts += [("gpu", work), ("transfer", transfers)]

        gaps = self.span - self.busy[device]
        if (submitted := own & (events.tasks.call >= 0)).any():  # nobody asks for a page migration
            own = submitted
        starts, threads = events.tasks.start[own], events.task_thread[own]
        awaited = threads[np.minimum(np.searchsorted(starts, gaps.end), len(starts) - 1)]
        for thread, rows in groups(awaited):
            self.gaps.append((thread, gaps.take(rows)))
            self._explain(thread, gaps.take(rows))

    def _explain(self, thread: int, gaps: Intervals) -> None:
        calls = self._thread_calls.get(thread, np.zeros(0, np.int64))
        copying = self.events.call_time(calls[self._copy_calls[calls]])
        short = gaps.end - gaps.start < SHORT_GAP_NS
        long_gaps = gaps.take(~short)
        host = long_gaps - self.events.call_time(calls)
        self._parts += [
            ("transfer", gaps & copying),
            ("launch", gaps.take(short) - copying),
            ("launch", long_gaps - host - copying),
        ]
        if sampled := self._sample(thread, host):
            self._host.append(sampled)
        else:
            self._parts.append(("unknown", host))

    def _sample(self, thread: int, host: Intervals) -> HostTime | None:
        events = self.events
        states = events.states.take((events.states.thread == thread) & host.holds(events.states.time))
        if not len(states):
            return None
        place = host.before(states.time)
        state = np.fromiter(map(_STATES.index, states.state), np.int64, len(states))
        site = states.site.copy()
        samples = events.samples.take((events.samples.thread == thread) & host.holds(events.samples.time))
        sample_place = host.before(samples.time)
        for running in (True, False):
            wanted = ((state == _RUNNING) == running) & (site < 0)
            if (alike := samples.running == running).any():
                site[wanted] = samples.site[alike][_nearest(sample_place[alike], place[wanted])]
        edges = np.r_[0, place[:-1] + np.diff(place) // 2, host.total]
        return HostTime(thread, host, edges, state, site)

    def balance(self, start: int, end: int) -> Balance:
        span = self.span.within(start, end)
        if not span:
            return Balance(None, 0.0, {}, None)
        totals = dict.fromkeys([*VERDICTS, "unknown"], 0)
        for share, time in self._parts:
            totals[share] += time.within(start, end)
        for host in self._host:
            weights = host.weights(start, end)
            totals["cpu"] += int(weights[host.state == _RUNNING].sum())
            totals["wait"] += int(weights[host.state != _RUNNING].sum())
        shares = {share: total / span / len(self.devices) for share, total in totals.items()}
        inside = self.span & Intervals.union([start], [end])
        cpu_ns = sum(
            (np.interp(inside.end, usage.time, usage.cpu_ns) - np.interp(inside.start, usage.time, usage.cpu_ns)).sum()
            for usage in self.events.usage
        )
        return Balance(VERDICTS.get(max(shares, key=shares.__getitem__)), span * NS, shares, float(cpu_ns / span))

    def causes(self, start: int, end: int) -> list[IdleCause]:
        """The host's own code in the gaps, longest first. What one native loop computes is taken together."""
        by_site: Counter[tuple[int, int]] = Counter()
        for host in self._host:
            totals = np.bincount((host.site + 1) * len(_STATES) + host.state, host.weights(start, end))
            for key in np.flatnonzero(totals).tolist():
                by_site[key % len(_STATES), key // len(_STATES) - 1] += int(totals[key])
        places: defaultdict[object, list[IdleCause]] = defaultdict(list)
        for (state, row), ns in by_site.most_common():
            site = self.events.site(row)
            by_loop = site and state == _RUNNING and site.module != "Python"
            place = site and (site.function, site.file, site.loop_line if by_loop else site.line)
            places[state, place].append(IdleCause(_STATES[state], site, ns * NS / len(self.devices)))
        return sorted(map(_together, places.values()), key=lambda cause: -cause.idle_s)


def _together(causes: list[IdleCause]) -> IdleCause:
    """At the first and hottest's line; with its callee only if that took most of the time."""
    hottest, idle_s = causes[0], sum(cause.idle_s for cause in causes)
    site = hottest.site
    if site and hottest.idle_s < idle_s / 2:
        site = replace(site, callee=None)
    return IdleCause(hottest.state, site, idle_s)


def _nearest(points: Int, wanted: Int) -> Int:
    """The row of the nearest of sorted `points`, of which there must be some, to each wanted value."""
    return np.searchsorted(points[:-1] + np.diff(points) // 2, wanted)
