"""Applies the rules to each hot loop, and keeps the advice that is worth the work."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from tui_advisor.analysis.advice.hot_loop import HotLoop
from tui_advisor.analysis.advice.instructions import instruction_advice
from tui_advisor.analysis.advice.layout import layout_advice
from tui_advisor.analysis.dependences.directive import parallel_for
from tui_advisor.analysis.dependences.records import Dependence
from tui_advisor.analysis.records import Advice, Region
from tui_advisor.analysis.roofline.limits import Core
from tui_advisor.analysis.roofline.model import AT_THE_ROOF
from tui_advisor.analysis.units import count, seconds
from tui_advisor.libraries import Role

if TYPE_CHECKING:
    from tui_advisor.analysis.offload.projection import Projection
    from tui_advisor.analysis.profile import Profile

HOT = 0.01  # of the time that the program was running
_SHORTEST_PARALLEL_CALL_S = 20e-6  # several times what a fork and a barrier cost


def advise(profile: Profile) -> dict[int, list[Advice]]:
    if not profile.has_rates:
        return {}
    advice: dict[int, list[Advice]] = {}
    threaded: set[int] = set()
    hot = (each for each in profile.regions.values() if each.elapsed_s >= HOT * profile.busy_s)
    loops = [HotLoop(profile, each) for each in hot if each.role == Role.USER]
    for loop in sorted(loops, key=lambda each: each.node):  # outer loops first
        is_loop = loop.region.kind == "loop"
        found = [*layout_advice(loop), *(instruction_advice(loop) if is_loop else ())]
        least_s = max(HOT * profile.busy_s, (1 - 1 / AT_THE_ROOF) * loop.region.self_elapsed_s)
        found = [each for each in found if (each.gain_s or 0) >= least_s]
        if threaded.isdisjoint(profile.tree.ancestors(loop.node)) and (threads := _parallelise(loop)):
            threaded.add(loop.node)
            found.append(threads)
        if found:
            advice[loop.region.id] = sorted(found, key=lambda each: -(each.gain_s or 0))
    return advice


def with_offload(profile: Profile, projection: Projection | None) -> dict[int, list[Advice]]:
    """All advice, by region."""
    advice = dict(profile.advice)
    for region in projection.program.regions if projection else ():
        advice[region] = [*advice.get(region, ()), *offload_advice(projection, profile.regions[region])]
    return {region: sorted(found, key=lambda each: -(each.gain_s or 0)) for region, found in advice.items() if found}


def offload_advice(projection: Projection | None, region: Region) -> list[Advice]:
    """Apart from the other advice, since it depends on the target."""
    estimate = projection.estimate(region.id) if projection else None
    if not (projection and estimate and estimate.recommended and estimate.cost):
        return []
    text = f"Offload it to {projection.settings.target.name}: `tui-advisor report offload` has the directives."
    return [Advice("offload", text, estimate.cost.measured_s - estimate.cost.total_range.low, estimate.reason)]


def _parallelise(loop: HotLoop) -> Advice | None:
    profile, region, dependence, machine = loop.profile, loop.region, loop.dependence, loop.profile.machine
    if not (machine and dependence and dependence.parallel and region.calls) or region.explicit:
        return None
    if any(loop.region_at(node).explicit for node in profile.tree.ancestors(loop.node)):
        return None
    cores = machine.host.threads
    nodes = profile.tree.frame_nodes[profile.merged.survey.frames.thread > 0]
    on_workers = ((loop.node <= nodes) & (nodes < profile.tree.end[loop.node])).any()
    already_busy = on_workers or region.total_s / region.elapsed_s > 1.25 or region.imbalance_s or region.mpi_s
    if already_busy or loop.trips < 2 or region.elapsed_s / region.calls < _SHORTEST_PARALLEL_CALL_S:
        return None
    if _shares_arrays_needlessly(loop, dependence):
        return None
    least_s, limit = region.elapsed_s / min(cores, loop.trips), ""
    if traffic := profile.roofline.levels(region.id, total=True, only="DRAM").get("DRAM"):
        memory_s = Core(machine, cores).memory("DRAM", traffic).least_s
        if memory_s > least_s:
            least_s, limit = memory_s, " Memory bandwidth limits the gain."
    if region.elapsed_s < 1.2 * least_s:
        return None
    if not (directive := parallel_for(profile, region)):
        return None
    text = f"Run it on {cores} threads with `{directive.line.removesuffix(' schedule(static)')}`."
    text += f" First: {' '.join(directive.first)}" * bool(directive.first)
    if re.match(r"(parallel|for|do)\b", loop.directive):
        text = f"It has an OpenMP directive already: build with -fopenmp, and run it on {cores} threads."
    each_s = seconds(region.elapsed_s / region.calls)
    evidence = f"One thread runs its {count(loop.trips)} iterations, in {each_s} a call. {dependence.reason}{limit}"
    return Advice("parallelise", text, region.elapsed_s - least_s, evidence)


def _shares_arrays_needlessly(loop: HotLoop, dependence: Dependence) -> bool:
    """Each thread would need its own copy of an array, and the loop only repeats its work or holds a better one."""
    if not (any(each.array for each in dependence.reductions) or any(each.size for each in dependence.privates)):
        return False
    profile, tree = loop.profile, loop.profile.tree
    steps = (access.step(loop.node) for access in profile.accesses.within(loop.node))
    if not any(step and step.bytes for step in steps) and all(each.array for each in dependence.reductions):
        return True
    inner = (node for node in range(loop.node + 1, tree.end[loop.node]) if tree.is_loop[node])
    return any(
        tree.total_s[node] > 0.8 * tree.total_s[loop.node]
        and tree.elapsed_s[node] > _SHORTEST_PARALLEL_CALL_S * tree.calls[node]
        and getattr(profile.dependences.get(int(tree.region[node])), "verdict", None) == "none"
        for node in inner
    )
