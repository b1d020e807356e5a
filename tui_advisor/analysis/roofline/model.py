"""Dots for the chart, and the limit that really binds each of them."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np

from tui_advisor.analysis.memory.records import LINE, Traffic
from tui_advisor.analysis.ragged import sums
from tui_advisor.analysis.records import Region, Work
from tui_advisor.analysis.roofline.faults import page_faults
from tui_advisor.analysis.roofline.limits import CHAIN, FAULTS, ISSUE, LATENCY, Core
from tui_advisor.analysis.roofline.records import Arithmetic, Bottleneck, Dot, Limit
from tui_advisor.analysis.roofline.traffic import cache_shares, node_traffic
from tui_advisor.analysis.units import factor, percent, seconds
from tui_advisor.libraries import Role
from tui_advisor.project.tables import Float, Int

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile

LEAST_SHARE = 1e-3  # of the CPU time: however long the run, at most a thousand regions are modelled
_NEGLIGIBLE = 1e-3  # of a region's bytes: the traffic of such nodes is not worth modelling
_NOISE = 1e-4  # of its loads and stores: less traffic than this is the model's rounding
_COPIER = re.compile(r"mem(cpy|move|pcpy|set)|bzero")
_MOVER = re.compile(_COPIER.pattern + "|memcmp|read|write|recv|send")
AT_THE_ROOF = 1.5  # headroom below this is as near as real code comes


class Roofline:
    """Where ranks ran on several hosts, work and threads are those of the average host."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._hosts = len(profile.result.main_pass.hosts)
        self.bottleneck = cache(self._bottleneck)
        self._traffic = cache(partial(node_traffic, profile))

    @cached_property
    def threads(self) -> int:
        """Whose roofs suit the program best: those busy where most time goes."""
        working = (each for each in self._profile.regions.values() if each.role != Role.OPENMP)
        top = max(working, key=lambda region: region.self_elapsed_s, default=None)
        return self._threads(top.self_s, top.self_elapsed_s) if top else 1

    def element(self, arithmetic: Arithmetic = "float") -> str:
        """Whose compute roof suits the program best: the precision of most of its FLOP."""
        if arithmetic != "float":
            return "i32" if arithmetic == "integer" else arithmetic
        work = self._profile.tree.self_work
        return "f32" if np.nansum(work.single_flop) > np.nansum(work.flop) / 2 else "f64"

    def dots(self, arithmetic: Arithmetic = "float", total: bool = False) -> list[Dot]:
        """Most time first."""
        dots = []
        for region in self._long_enough:
            cpu_s, elapsed_s = (region.total_s, region.elapsed_s) if total else self._own_time(region)
            if self._is_timed(cpu_s, elapsed_s) and (work := region.total_work if total else region.self_work):
                operations = _operations(work, arithmetic) / self._hosts
                threads = self._threads(cpu_s - region.imbalance_s * total, elapsed_s)
                share = elapsed_s / self._profile.busy_s
                dots.append(Dot(region.id, operations, elapsed_s, share, threads, self.traffic(region.id, total)))
        return sorted(dots, key=lambda dot: -dot.elapsed_s)

    @cached_property
    def ranking(self) -> list[Bottleneck]:
        """Most seconds to win first."""
        found = filter(None, (self.bottleneck(region.id) for region in self._long_enough))
        return sorted(found, key=lambda bottleneck: -bottleneck.win_s)

    def traffic(self, region: int, total: bool = False) -> dict[str, float]:
        """Bytes by level. Levels beyond L1 need the memory pass."""
        return {level: each.bytes for level, each in self.levels(region, total).items()}

    def levels(self, region: int, total: bool = False, least: bool = False, only: str = "") -> dict[str, Traffic]:
        profile, tree = self._profile, self._profile.tree
        record = profile.regions[region]
        if not (work := record.total_work if total else record.self_work):
            return {}
        levels = {"L1": Traffic(work.loaded, work.stored)}
        nodes = tree.below(tree.nodes_of(region)) if total else tree.nodes_of(region)
        nodes = nodes[tree.self_work.bytes[nodes] > _NEGLIGIBLE * work.bytes].tolist()
        watched = [node for node in nodes if profile.accesses.was_watched(node)]
        moved = tree.self_work.bytes
        if profile.machine and tree.traces and moved[watched].sum() >= 0.9 * moved[nodes].sum():
            for level, share in self.caches(region).items():
                if only not in ("", level):
                    continue
                moved_here = sum((self._traffic(node, share, least) for node in watched), Traffic())
                levels[level] = moved_here if moved_here.bytes + moved_here.doubt > _NOISE * work.bytes else Traffic()
        return {level: each * (1 / self._hosts) for level, each in levels.items()}

    def caches(self, region: int) -> dict[str, float]:
        """For each level beyond L1, the cache inside it that one of the region's threads has to itself."""
        profile, record = self._profile, self._profile.regions[region]
        assert profile.machine
        busy = self._threads(record.total_s - record.imbalance_s, record.elapsed_s)
        team = self._team[profile.tree.nodes_of(region)].max()
        return cache_shares(profile.machine.host, min(max(busy, int(team)), profile.machine.host.threads))

    def faults(self, region: int) -> float:
        """Its own page faults, and those in memcpy and its kin."""
        return float(self._faults[self._profile.tree.nodes_of(region)].sum()) / self._hosts

    @cached_property
    def _faults(self) -> Float:
        faults = page_faults(self._profile)
        return faults + sums(self._profile.tree.parent[self._copiers], faults[self._copiers], len(faults))

    def _scattered_misses(self, region: int) -> dict[str, float]:
        accesses, nodes = self._profile.accesses, self._profile.tree.nodes_of(region).tolist()
        scattered = [each for node in nodes for each in accesses.repeated(node) if accesses.is_unforeseen(each)]
        return {
            level: sum(accesses.traffic(each, share).fetched for each in scattered) / LINE / self._hosts
            for level, share in self.caches(region).items()
        }

    @cached_property
    def _team(self) -> Int:
        """For each node in an OpenMP loop, the team's size. All of it shares the caches, even if it is not all busy."""
        tree, team = self._profile.tree, np.ones(len(self._profile.tree), np.int64)
        sharing = tree.below(np.flatnonzero(self._profile.code.regions.explicit[tree.region_row]))
        in_team = np.isin(tree.frame_nodes, sharing)
        team[sharing] += self._profile.merged.survey.frames.thread[in_team].max(initial=0)
        return team

    def _threads(self, cpu_s: float, elapsed_s: float) -> int:
        threads = max(1, round(cpu_s / elapsed_s / self._hosts)) if elapsed_s else 1
        return min(threads, self._profile.machine.host.threads) if self._profile.machine else threads

    def _is_timed(self, cpu_s: float, elapsed_s: float) -> bool:
        return self._profile.has_rates and elapsed_s > 0 and cpu_s >= self._least_s

    @cached_property
    def _least_s(self) -> float:
        return max(LEAST_SHARE * self._profile.cpu_s, self._profile.least_timed_s)

    @cached_property
    def _long_enough(self) -> list[Region]:
        return list(takewhile(lambda region: region.total_s >= self._least_s, self._profile.regions.values()))

    def _own_time(self, region: Region) -> tuple[float, float]:
        """CPU and elapsed. The bytes of memcpy and its kin count as the caller's own, so their time must too."""
        cpu_s, elapsed_s = self._copying.get(region.id, (0.0, 0.0))
        return region.self_s + cpu_s, region.self_elapsed_s + elapsed_s

    def moving_s(self, region: Region) -> float:
        """Its own elapsed time, and that of the library calls whose bytes count as its own."""
        return region.self_elapsed_s + self._moving.get(region.id, (0.0, 0.0))[1]

    def _callees(self, symbol: re.Pattern[str]) -> Int:
        """The nodes of the system's functions with such a name, whose bytes were counted at the call."""
        tree, code, counts = self._profile.tree, self._profile.code, self._profile.tree.counts
        sites = tree.index.instruction_rows(counts.shard.amounts.instruction)
        symbols = code.instructions.callee_symbol
        scopes = tree.index.instruction_scope[[site for site in sites.tolist() if symbol.search(symbols[site])]]
        in_library = (tree.index.function_role[tree.function_row] == Role.SYSTEM) & (tree.parent >= 0)
        called = np.flatnonzero(in_library & np.isin(tree.scope_row[tree.parent], scopes))
        names = code.functions.symbol[tree.function_row[called]]  # a stripped libc does not name memcpy's variants
        return called.compress([not name or bool(symbol.search(name)) for name in names])

    def _times_by_caller(self, nodes: Int) -> dict[int, tuple[float, float]]:
        tree = self._profile.tree
        regions, group = np.unique(tree.region[tree.parent[nodes]], return_inverse=True)
        times = (sums(group, column[nodes], len(regions)).tolist() for column in (tree.total_s, tree.elapsed_s))
        return dict(zip(regions.tolist(), zip(*times, strict=True), strict=True))

    @cached_property
    def _copiers(self) -> Int:
        return self._callees(_COPIER)

    @cached_property
    def _copying(self) -> dict[int, tuple[float, float]]:
        return self._times_by_caller(self._copiers)

    @cached_property
    def _moving(self) -> dict[int, tuple[float, float]]:
        return self._times_by_caller(self._callees(_MOVER))

    def _bottleneck(self, region: int) -> Bottleneck | None:
        profile, record = self._profile, self._profile.regions[region]
        cpu_s, elapsed_s = self._own_time(record)
        if not (
            self._is_timed(cpu_s, elapsed_s) and profile.machine and (work := record.self_work) and work.instructions
        ):
            return None
        threads = self._threads(cpu_s, elapsed_s)
        core, ran = Core(profile.machine, threads), profile.tree.executions(profile.tree.nodes_of(region))
        code = profile.code.instructions.take(ran.instruction)
        limits = [
            Limit(each.name, each.kind, each.least_s / self._hosts, each.evidence)
            for each in core.limits(code, ran, work, record.calls or 0, profile.code.loops)
        ]
        levels = self.levels(region)
        limits += [core.memory(level, each) for level, each in levels.items() if each.bytes and level in core.roofs]
        misses = self._scattered_misses(region) if len(levels) > 1 else {}
        if core.waiting_s(misses) > _NEGLIGIBLE * elapsed_s:
            limits.append(core.latency(misses, work.instructions / self._hosts))
        if (faults := core.faults(self.faults(region))).least_s > elapsed_s / 20:
            limits.append(replace(faults, least_s=min(faults.least_s, elapsed_s)))
        # The issue width is assumed, so a measured roof that needs about as long goes before it.
        limits.sort(key=lambda limit: -limit.least_s * (0.9 if limit.name == ISSUE else 1))
        # How far misses overlap is not known. They bind a loop that is far from its limits, if they could explain that.
        explained = limits[0].least_s > elapsed_s / 3
        if limits[0].name != FAULTS and 2 * core.waiting_s(misses) > elapsed_s - limits[0].least_s > elapsed_s / 2:
            limits.sort(key=lambda limit: limit.name != LATENCY)
            explained = True

        least = self.levels(region, least=True)
        floors = [
            core.memory(level, each).least_s for level, each in least.items() if level in core.roofs.keys() - {"L1"}
        ]
        floors.append(core.top_compute_s(work) / self._hosts)
        if self._carries_values(ran.instruction):
            floors += [limit.least_s for limit in limits if limit.name == CHAIN]
        nearest, modelled = _nearest_roof(core, work, elapsed_s * self._hosts), len(levels) > 1
        nearest_s = next((limit.least_s for limit in limits if limit.name == nearest), 0.0)
        decoy = nearest if modelled and nearest_s < limits[0].least_s / AT_THE_ROOF else None
        cause = _cause(elapsed_s, limits[0], modelled, profile.has("memory"))
        if (copying_s := elapsed_s - record.self_elapsed_s) > elapsed_s / 10:
            cause += f" The {seconds(copying_s)} that it spends in memcpy or memset count as its own."
        return Bottleneck(
            region, elapsed_s, tuple(limits), min(max(floors), elapsed_s), threads, decoy, modelled, cause, explained
        )

    def _carries_values(self, instructions: Int) -> bool:
        """A reduction's chain can be split, and any other cannot."""
        code = self._profile.code
        carried = code.recurrences.write[code.recurrences.kind == "carried"]
        return bool(np.isin(carried, code.instructions.address[instructions]).any())


def _cause(elapsed_s: float, bound: Limit, modelled: bool, traced: bool) -> str:
    share = min(1.0, bound.least_s / elapsed_s)
    if bound.name == LATENCY:
        return f"{bound.name}: {bound.evidence}."
    text = f"{bound.name} ({percent(share)} of its time): {bound.evidence}."
    if bound.least_s > AT_THE_ROOF * elapsed_s:
        text += " It ran faster than that allows, so the figure is too high or the roof too low."
    if not modelled:
        why = "(the memory pass did not watch enough of it)" if traced else "without the memory pass"
        return f"{text} Its traffic beyond L1 is not known {why}, and may bind it instead."
    if share < 1 / 2 and bound.name != FAULTS:
        text += f" It runs {factor(1 / share)} slower than that, perhaps through latencies, branches or short trips."
    return text


def _operations(work: Work, arithmetic: Arithmetic) -> float:
    return {
        "float": work.flop,
        "f64": work.flop - work.single_flop,
        "f32": work.single_flop,
        "integer": work.integer_ops,
    }[arithmetic]


def _nearest_roof(core: Core, work: Work, elapsed_s: float) -> str | None:
    elements = ("", "f32" if work.single_flop > work.flop / 2 else "f64")
    times = {
        name: (work.bytes if roof.kind == "memory" else work.flop) / roof.value
        for name, roof in core.roofs.items()
        if roof.element in elements or name == "Scalar Add"
    }
    above = [name for name, time in times.items() if elapsed_s / AT_THE_ROOF <= time <= elapsed_s]
    return max(above, key=times.__getitem__) if above and work.flop else None
