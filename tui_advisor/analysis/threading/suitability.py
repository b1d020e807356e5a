"""What threading each site would gain, and the program with them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from tui_advisor.analysis.threading.records import REMEDIES, Prediction, Site, ThreadingSettings
from tui_advisor.analysis.threading.simulator import Workload, simulate
from tui_advisor.analysis.threading.sites import mark_key
from tui_advisor.devices.overheads import ASSUMED, Overheads
from tui_advisor.project.sites import Entry, TimedSite, Timing
from tui_advisor.project.tables import find_rows

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile

_WORTHWHILE = 1.05  # the least gain for which a loop is proposed


class Suitability:
    def __init__(self, profile: "Profile", timing: Timing, settings: ThreadingSettings) -> None:
        self._profile, self._timing, self.settings = profile, timing, settings
        self._host_cpus = profile.machine.host.threads if profile.machine else None
        self.cpus = settings.cpus or max(self._host_cpus or 8, 2)
        measured = profile.result.document("overheads", Overheads) if settings.model == "openmp" else None
        self.overheads = measured or ASSUMED[settings.model]
        self._predictions: dict[tuple[Site, int, ThreadingSettings], Prediction] = {}

    @cached_property
    def sites(self) -> list[Site]:
        """Those in the plan first, then by the time that each would save."""
        return sorted(self._profile.sites, key=lambda site: (site not in self.plan, not site.safe, -self.saved_s(site)))

    def predict(self, site: Site, cpus: int | None = None, **changes: object) -> Prediction | None:
        """None for a site that was not timed. `changes` are fields of the settings."""
        if not (workload := self._workloads.get(site)):
            return None
        key = site, cpus or self.cpus, replace(self.settings, **changes)  # type: ignore[arg-type]
        if key not in self._predictions:
            self._predictions[key] = simulate(workload, key[2], key[1], self.overheads, self._memory_s(site, key[1]))
        return self._predictions[key]

    def saved_s(self, site: Site, cpus: int | None = None) -> float:
        prediction = self.predict(site, cpus)
        return prediction.serial_s - prediction.parallel_s if prediction else 0.0

    def benefits(self, site: Site) -> dict[str, float]:
        """The site's gain with each remedy over its gain without, all else as it is."""
        applied = self.settings.remedies
        pairs = (
            (name, self.predict(site, remedies=applied | {name}), self.predict(site, remedies=applied - {name}))
            for name in REMEDIES
        )
        return {name: better.gain / plain.gain for name, better, plain in pairs if better and plain}

    def was_timed(self, site: Site) -> bool:
        """Whether its tasks' times were measured one by one, rather than taken to be equal."""
        return site.annotated or self._timed_loop(site) is not None

    @cached_property
    def plan(self) -> dict[Site, float]:
        """The sites that count towards the program's gain, each with the share of its time that is inside no other."""
        timed = self._timed_marks
        plan = {
            site: timed[site].outermost_s / sum(entry.total_s for entry in timed[site].entries)
            for site in timed
            if site in self._workloads
        }
        return {site: share for site, share in plan.items() if share} or self._best_loops()

    def program(self, cpus: int | None = None) -> Prediction | None:
        scale = self.settings.iterations * self.settings.duration
        parts = [(share, prediction) for site, share in self.plan.items() if (prediction := self.predict(site, cpus))]
        if not parts:
            return None
        # The timed run has the program's waits for input, and none of its waits for a core.
        whole_s = (
            self._timing.total_s
            if self._timed_marks
            else max(self._timing.total_s, float(self._profile.tree.self_elapsed_s.sum()))
        )
        sums = sum(
            share * np.array([p.serial_s, p.parallel_s, p.imbalance_s, p.overhead_s, p.contention_s, p.bandwidth_s])
            for share, p in parts
        )
        serial_s, parallel_s, *losses = np.asarray(sums).tolist()
        rest_s = max(whole_s - serial_s / scale, 0.0)
        return Prediction(rest_s + serial_s, rest_s + parallel_s, *losses)

    def notes(self) -> Iterator[str]:
        if not self.overheads.measured:
            cause = ", since libgomp could not be timed on two idle cores" if self.settings.model == "openmp" else ""
            yield f"The runtime's overheads are assumed{cause}."
        if self._host_cpus and self.cpus > self._host_cpus:
            yield f"Beyond this machine's {self._host_cpus} CPUs, bandwidth is held and overheads are extrapolated."

    @cached_property
    def _timed_marks(self) -> dict[Site, TimedSite]:
        by_key = {
            mark_key(self._profile, self._timing.marks[each.mark]): each
            for each in self._timing.sites
            if each.mark >= 0
        }
        return {
            site: by_key[key]
            for site in self._profile.sites
            if site.annotated and (key := (site.name, site.location)) in by_key
        }

    def _timed_loop(self, site: Site) -> TimedSite | None:
        """Of a source loop's machine loops, the one that took longest."""
        index = self._profile.index
        rows = find_rows(index.code.loops.header, np.array([each.loop for each in self._timing.sites], np.int64))
        regions = index.code.regions.id[index.scope_region[index.loop_scope[rows]]] if len(index.code.loops) else ()
        own = (
            each
            for each, row, region in zip(self._timing.sites, rows, regions, strict=False)
            if row >= 0 and region == site.region
        )
        return max(own, key=lambda each: sum(entry.total_s for entry in each.entries), default=None)

    @cached_property
    def _workloads(self) -> dict[Site, Workload]:
        found = {site: Workload(each.entries, each.hottest_lock) for site, each in self._timed_marks.items()}
        for site in self._profile.sites:
            region = self._profile.regions.get(site.region or 0)
            if site.annotated or not region or not (region.elapsed_s and site.tasks and site.entries):
                continue
            if site.blocked and not self._profile.result.passes["suitability"].options.get("select"):
                continue
            # The survey has the loop's undisturbed time and the counts its iterations; timing adds only their shape.
            seconds, tasks = region.elapsed_s / site.entries, max(round(site.tasks / site.entries), 1)
            even = Entry(site.entries, region.elapsed_s, seconds, 0, 0, 0, 0, 0, 0, (tasks,), (seconds,), (0,))
            entries = timed.entries if (timed := self._timed_loop(site)) else (even,)
            trips, total_s = (
                sum(each.entries * sum(each.tasks) for each in entries),
                sum(each.total_s for each in entries),
            )
            times = site.entries / sum(each.entries for each in entries)
            if trips and total_s:
                repeated = [replace(each, total_s=each.total_s * times) for each in entries]
                found[site] = Workload(repeated, 0, site.tasks / (trips * times), region.elapsed_s / (total_s * times))
        return {site: each for site, each in found.items() if any(entry.seconds for entry in each.entries)}

    def _memory_s(self, site: Site, cpus: int) -> tuple[float, float]:
        machine = self._profile.machine
        traffic = self._profile.roofline.traffic(site.region, total=True).get("DRAM", 0) if site.region else 0
        one, many = (machine and machine.bandwidth("DRAM", threads) for threads in (1, cpus))
        return (traffic / one, traffic / many) if one and many else (0, 0)

    def _best_loops(self) -> dict[Site, float]:
        """The safe loops that save most, with none running inside another."""
        tree = self._profile.tree
        own = np.zeros(len(tree))
        by_region = {}
        for site in self._profile.sites:
            prediction = self.predict(site)
            if site.safe and site.region and prediction and prediction.gain >= _WORTHWHILE:
                nodes = tree.nodes_of(site.region)
                own[nodes] = self.saved_s(site) * tree.elapsed_s[nodes] / self._profile.regions[site.region].elapsed_s
                by_region[site.region] = site
        inner = np.zeros(len(tree) + 1)
        for node in reversed(range(len(tree))):
            # Threading an outer loop leaves more room for change, so an inner one has to be clearly better.
            inner[tree.parent[node]] += own[node] if own[node] * _WORTHWHILE >= inner[node] else inner[node]
        plan: dict[Site, float] = {}
        node = 0
        while node < len(tree):
            if own[node] and own[node] * _WORTHWHILE >= inner[node]:
                site = by_region[int(tree.region[node])]
                plan[site] = plan.get(site, 0) + float(own[node]) / self.saved_s(site)
                node = int(tree.end[node])
            else:
                node += 1
        return plan
