"""What to change in a program that uses a GPU: each with its evidence, its line, and the most that it could save."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tui_advisor.analysis.gpu.events import NS, Events, groups
from tui_advisor.analysis.gpu.idle import TRANSFERS, IdleAnalysis
from tui_advisor.analysis.gpu.intervals import Intervals
from tui_advisor.analysis.gpu.records import STATE_LABELS, IdleCause, Site, TaskRow
from tui_advisor.analysis.names import short_name
from tui_advisor.analysis.records import Advice
from tui_advisor.analysis.units import count, percent, seconds, size
from tui_advisor.project.tables import Bool, Int, pick

_WORTHWHILE = 0.05  # of the span
_WORTHWHILE_WAIT = 0.01  # removing a wait is often a one-line change
_REPEATED = 4  # times, from which something is in a loop
_SCALAR_BYTES = 1024  # a copy this small is made for its value, and costs only the wait
_TINY_KERNEL_S = 20e-6
_MOST_OF_A_KIND = 3


def advise(events: Events, idle: IdleAnalysis, tasks: list[TaskRow], causes: list[IdleCause]) -> list[Advice]:
    """Greatest gain first. Gains overlap, and do not add up."""
    adviser = _Adviser(events, idle, tasks)
    kinds = (
        adviser.repeated_copies(),
        adviser.pageable_copies(),
        adviser.outer_copies(),
        adviser.page_faults(),
        adviser.tiny_kernels(),
        adviser.small_grids(),
        adviser.allocations(),
        _host_code(causes),
    )
    found = [_greatest(kind, _WORTHWHILE * adviser.span_s) for kind in kinds]
    found.append(_greatest(adviser.waits(), _WORTHWHILE_WAIT * adviser.span_s))
    return sorted((advice for kind in found for advice in kind), key=_loss)


def _loss(advice: Advice) -> float:
    return -(advice.gain_s or 0)


def _greatest(found: Iterator[Advice], least_s: float) -> list[Advice]:
    return sorted((advice for advice in found if -_loss(advice) >= least_s), key=_loss)[:_MOST_OF_A_KIND]


def _at(site: Site | None) -> str:
    if not site:
        return ""
    return f" at {site.place}" if site.file else f" in {short_name(site.function)}"


def _host_code(causes: list[IdleCause]) -> Iterator[Advice]:
    for cause in causes:
        if cause.site:
            callee = f", in {short_name(cause.site.callee)}" if cause.site.callee else ""
            evidence = f"The GPU stood idle while the host was {STATE_LABELS[cause.state]}{_at(cause.site)}{callee}."
            if "DataLoader" in (cause.site.callee or ""):
                cure = "The data loader cannot keep up: raise num_workers, or do less for each item."
            elif cause.state == "running":
                cure = "Move that work to the GPU, or launch first so that the two overlap."
            else:
                cure = "Do it on another thread, or ahead of time, so that the GPU has work meanwhile."
            yield Advice("host-work" if cause.state == "running" else "host-wait", f"{evidence} {cure}", cause.idle_s)


class _Adviser:
    def __init__(self, events: Events, idle: IdleAnalysis, tasks: list[TaskRow]) -> None:
        self.events, self.idle, self.tasks = events, idle, tasks
        self.span_s = idle.span.total * NS
        self.kernel_time = events.task_time(events.tasks_of("kernel"))

    def _usual_site(self, sites: Int) -> Site | None:
        known = sites[sites >= 0]
        return self.events.site(int(np.bincount(known).argmax())) if len(known) else None

    def _exposed(self, rows: Any) -> Intervals:
        """The time of these copies and of their calls, where no kernel hid it."""
        return self.events.time_with_calls(rows) - self.kernel_time

    def _large_copies(self, *kinds: str) -> Int:
        return np.flatnonzero(self.events.tasks_of(*kinds) & (self.events.tasks.bytes > _SCALAR_BYTES))

    def repeated_copies(self) -> Iterator[Advice]:
        events, tasks = self.events, self.events.tasks
        copies = self._large_copies("to_device", "from_device")
        copies = copies[tasks.buffer[copies] != 0]
        inward = events.tasks_of("to_device")
        buffer = tasks.buffer[copies] * len(events.usage) + events.operation_process[tasks.operation[copies]]
        order = np.lexsort((events.task_device[copies], tasks.bytes[copies], buffer))
        copies, buffer = copies[order], buffer[order]
        earlier, later = copies[:-1], copies[1:]
        again = (np.diff(buffer) == 0) & (np.diff(tasks.bytes[copies]) == 0) & inward[later]
        again &= np.diff(events.task_device[copies]) == 0
        returned = again & ~inward[earlier]
        unchanged = again & inward[earlier] & (tasks.content[later] != 0)
        unchanged &= tasks.content[later] == tasks.content[earlier]
        for found, rows, evidence, cure in (
            (
                later[returned],
                np.r_[earlier[returned], later[returned]],
                "had just been copied back from it",
                "Unless the host changes that data, keep it on the device: copy, or map, once outside the loop.",
            ),
            (
                later[unchanged],
                later[unchanged],
                "was the same as the time before, wherever it was sampled",
                "If it is constant, copy, or map, it once outside the loop.",
            ),
        ):
            if len(found) >= _REPEATED:
                where = _at(self._usual_site(events.task_site[found]))
                what = f"{count(len(found))} copies{where} sent the device {size(tasks.bytes[found].sum())}"
                exposed = self._exposed(rows) & self.idle.span  # the first wait may include compiling the kernels
                yield Advice("repeated-copies", f"{what} that {evidence}. {cure}", exposed.total * NS)

    def pageable_copies(self) -> Iterator[Advice]:
        events = self.events
        rows = self._large_copies(*TRANSFERS)
        rows = rows[events.operations.pageable[events.tasks.operation[rows]]]
        if len(rows):
            text = (
                f"{size(events.tasks.bytes[rows].sum())} crossed from or to pageable memory, most often"
                f"{_at(self._usual_site(events.task_site[rows])) or ' at an unknown line'}. Pinned memory"
                " (cudaMallocHost, pin_memory=True) is several times as fast, and lets copies overlap kernels."
            )
            yield Advice("pageable-copies", text, self._exposed(rows).total * NS)

    def outer_copies(self) -> Iterator[Advice]:
        outside = (self._exposed(self._large_copies(*TRANSFERS)) - self.idle.span).total * NS
        if outside > self.span_s / 2:
            text = (
                f"Copies before the first kernel and after the last took {seconds(outside)}, beside"
                f" {seconds(self.span_s)} for all between, which alone the verdict judges. Do more with the data while"
                " it is on the device, or make it there."
            )
            yield Advice("outer-copies", text, outside)

    def page_faults(self) -> Iterator[Advice]:
        events = self.events
        if len(faults := events.task_time(events.tasks_of("fault"))):
            kernels = np.flatnonzero(events.tasks_of("kernel"))
            stalled = faults.before(events.tasks.end[kernels]) - faults.before(events.tasks.start[kernels])
            worst = kernels[stalled.argmax()]
            name = short_name(events.operations.name[events.tasks.operation[worst]])
            text = (
                f"Kernels waited for pages of managed memory, {name}{_at(events.site(events.task_site[worst]))} the"
                " longest. Prefetch them (cudaMemPrefetchAsync), and keep the host off them between kernels."
            )
            yield Advice("page-faults", text, faults.total * NS)

    def tiny_kernels(self) -> Iterator[Advice]:
        tiny = [row for row in self.tasks if row.kind == "kernel" and row.total_s < row.instances * _TINY_KERNEL_S]
        launches = sum(row.instances for row in tiny)
        if launches >= max(_REPEATED, sum(row.instances for row in self.tasks if row.kind == "kernel") / 2):
            most = max(tiny, key=lambda row: row.instances)
            text = (
                f"{count(launches)} kernels ran for {seconds(sum(row.total_s for row in tiny) / launches)} on average,"
                f" most often {short_name(most.name)}{_at(most.site)}. Fuse them, give each more work, or launch them"
                " as a graph. (Tracing itself adds about 2 us to each launch.)"
            )
            yield Advice("tiny-kernels", text, self.span_s * self.idle.balance(0, self.idle.last).shares["launch"])

    def small_grids(self) -> Iterator[Advice]:
        if not underused(self.events, self.tasks):
            return
        for row in self.tasks:
            if row.fill is not None and row.fill < 0.5 and row.total_s >= row.instances * _TINY_KERNEL_S:
                blocks = f" in blocks of {row.block}" if row.block else ""
                text = (
                    f"{short_name(row.name)}{_at(row.site)} has {row.grid} threads{blocks}, enough for"
                    f" {percent(row.fill)} of the device. Give it more threads, or run several side by side."
                )
                yield Advice("small-grid", text, min(row.total_s, self.kernel_time.total * NS) * (1 - row.fill))

    def _idle_in(self, calls: Int, begun: bool) -> float:
        """Of the gaps laid to these calls' threads: the seconds during the calls, or all of those `begun` in them."""
        ns = 0
        for thread, gaps in self.idle.gaps:
            own = self.events.call_time(calls[self.events.calls.thread[calls] == thread])
            ns += int(gaps.begun_within(own.start, own.end).sum()) if begun else (gaps & own).total
        return ns * NS / len(self.idle.devices)

    def _repeated_calls(self, wanted: Any) -> Iterator[tuple[Site | None, Int]]:
        calls = np.flatnonzero(wanted & self.idle.span.holds(self.events.calls.start))
        sites = [site.place + site.function for site in self.events.sites]
        first_alike = {place: row for row, place in reversed(list(enumerate(sites)))}
        alike = pick(np.array([first_alike[place] for place in sites], np.int64), self.events.calls.site[calls])
        for site, rows in groups(alike):
            if len(rows) >= _REPEATED:
                yield self.events.site(site), calls[rows]

    def _names(self, calls: Int) -> str:
        return " and ".join(sorted(set(self.events.functions.name[np.unique(self.events.calls.function[calls])])))

    def allocations(self) -> Iterator[Advice]:
        for site, calls in self._repeated_calls(self.events.calls_of("memory", "setup")):
            text = (
                f"{count(len(calls))} calls of {self._names(calls)}{_at(site)} kept the GPU waiting between kernels."
                " Do that once, before the loop, and reuse the result."
            )
            yield Advice("repeated-setup", text, self._idle_in(calls, begun=False))

    def _submitting(self, tasks: Any) -> Bool:
        """Marks the calls that submitted these tasks."""
        calls = np.zeros(len(self.events.calls) + 1, bool)
        calls[self.events.tasks.call[tasks]] = True
        return calls[:-1]

    def waits(self) -> Iterator[Advice]:
        events = self.events
        scalar_reads = self._submitting(events.tasks_of("from_device") & (events.tasks.bytes <= _SCALAR_BYTES))
        waits, after_read = events.calls_of("wait"), np.zeros(len(events.calls), bool)
        # A wait after a bulk copy, or before one that fetches, is for the data.
        bulk, fetch = (self._submitting(self._large_copies(*kinds)) for kinds in (TRANSFERS, ["from_device"]))
        for _, rows in groups(events.calls.thread):
            after_read[rows[1:]] = scalar_reads[rows[:-1]]
            waits[rows[1:]] &= ~bulk[rows[:-1]]
            waits[rows[:-1]] &= ~fetch[rows[1:]]
        for site, calls in self._repeated_calls(waits | scalar_reads):
            # The host could have run ahead only for as long as it waited.
            gain = min(self._idle_in(calls, begun=True), events.call_time(calls).total * NS)
            if reads := int(max(scalar_reads[calls].sum(), after_read[calls].sum())):
                evidence = f"{count(reads)} reads of a single result{_at(site)}"
                evidence += " (as by .item(), .cpu() or print)" if site and site.module == "Python" else ""
                cure = "Keep it on the device, and read it only every so many steps."
            else:
                evidence = f"{count(len(calls))} calls of {self._names(calls)}{_at(site)}"
                cure = "Work in one stream runs in order anyway: wait only where the host needs a result."
            yield Advice("needless-waits", f"{evidence} each let the GPU run dry. {cure}", gain)


def underused(events: Events, tasks: list[TaskRow]) -> bool | None:
    """Whether the kernels, those that overlap taken together, had work for under half of the device while they ran."""
    kernels = [row for row in tasks if row.kind == "kernel"]
    if not kernels or any(row.fill is None for row in kernels):
        return None
    is_kernel = events.tasks_of("kernel")
    busy = sum(
        events.task_time(is_kernel & (events.task_device == device)).total for device in range(len(events.devices))
    )
    return sum(row.total_s * (row.fill or 0) for row in kernels) < busy * NS / 2
