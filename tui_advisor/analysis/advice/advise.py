"""Applies the rules to each hot loop, and keeps the advice that is worth the work."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tui_advisor.analysis.advice.hot_loop import HotLoop
from tui_advisor.analysis.advice.instructions import instruction_advice
from tui_advisor.analysis.advice.layout import layout_advice
from tui_advisor.analysis.records import Advice, Region
from tui_advisor.analysis.roofline.limits import Core
from tui_advisor.analysis.roofline.model import AT_THE_ROOF
from tui_advisor.analysis.units import count, percent, seconds
from tui_advisor.libraries import Role

if TYPE_CHECKING:
    from tui_advisor.analysis.offload.projection import Projection
    from tui_advisor.analysis.profile import Profile

HOT = 0.01  # of the program's elapsed time
_SHORTEST_PARALLEL_CALL_S = 20e-6  # several times what a fork and a barrier cost


def advise(profile: Profile) -> dict[int, list[Advice]]:
    if not profile.has_rates:
        return {}
    advice: dict[int, list[Advice]] = {}
    threaded: set[int] = set()
    hot = (each for each in profile.regions.values() if each.elapsed_s >= HOT * profile.elapsed_s)
    loops = [HotLoop(profile, each) for each in hot if each.kind == "loop" and each.role == Role.USER]
    for loop in sorted(loops, key=lambda each: each.node):  # outer loops first
        found = [*layout_advice(loop), *instruction_advice(loop)]
        least_s = max(HOT * profile.elapsed_s, (1 - 1 / AT_THE_ROOF) * loop.region.self_elapsed_s)
        found = [each for each in found if (each.gain_s or 0) >= least_s]
        if threaded.isdisjoint(profile.tree.ancestors(loop.node)) and (threads := _parallelise(loop)):
            threaded.add(loop.node)
            found.append(threads)
        if found:
            advice[loop.region.id] = sorted(found, key=lambda each: -(each.gain_s or 0))
    return advice


def offload_advice(projection: Projection | None, region: Region) -> list[Advice]:
    """Apart from the other advice, since it depends on the target."""
    estimate = projection.estimate(region.id) if projection else None
    if not (projection and estimate and estimate.recommended and estimate.cost):
        return []
    text = f"Offload it to {projection.settings.target.name}: `tui-advisor report offload` has the directives."
    return [Advice("offload", text, estimate.cost.measured_s - estimate.cost.total_s, estimate.reason)]


def _parallelise(loop: HotLoop) -> Advice | None:
    profile, region, dependence, machine = loop.profile, loop.region, loop.dependence, loop.profile.machine
    if not (machine and dependence and dependence.parallel and region.calls) or region.explicit:
        return None
    cores = machine.host.threads
    already_busy = region.total_s / region.elapsed_s > 1.25 or region.imbalance_s or region.mpi_s
    if already_busy or loop.trips < 2 or region.elapsed_s / region.calls < _SHORTEST_PARALLEL_CALL_S:
        return None
    least_s, limit = region.elapsed_s / min(cores, loop.trips), ""
    if traffic := profile.roofline.levels(region.id, total=True).get("DRAM"):
        memory_s = Core(machine, cores).memory("DRAM", traffic).least_s
        if memory_s > least_s:
            least_s, limit = memory_s, " Memory bandwidth limits the gain."
    if region.elapsed_s < 1.2 * least_s:
        return None
    shared = sorted({each.variable for each in dependence.privates if each.size is not None and each.variable})
    text = f"Run it on {cores} threads with {loop.in_dialect('parallel for' + loop.reduction_clauses())}"
    text += f", giving each thread its own {', '.join(shared)}." if shared else "."
    evidence = (
        f"One thread runs its {count(loop.trips)} iterations in {seconds(region.elapsed_s / region.calls)} a call, and no "
        f"dependence{' but a reduction' * (dependence.verdict == 'reduction')} was seen in {percent(dependence.observed)} of them.{limit}"
    )
    return Advice("parallelise", text, region.elapsed_s - least_s, evidence)
