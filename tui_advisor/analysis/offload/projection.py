"""A result on one target, with one choice of settings: every loop's estimate, and the program's."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from itertools import takewhile
from math import isinf
from typing import TYPE_CHECKING

import numpy as np

from tui_advisor.analysis.offload.choice import best_regions, outermost_nodes
from tui_advisor.analysis.offload.costing import Costing
from tui_advisor.analysis.offload.directives import write_directives
from tui_advisor.analysis.offload.flows import Flows
from tui_advisor.analysis.offload.nodes import Nodes
from tui_advisor.analysis.offload.plan import plan_steps
from tui_advisor.analysis.offload.port import Policy, Port
from tui_advisor.analysis.offload.reasons import limit
from tui_advisor.analysis.offload.records import (
    Bound,
    Cost,
    Dialect,
    Directive,
    Estimate,
    OffloadSettings,
    PlanStep,
    ProgramEstimate,
    Range,
    Verdict,
)
from tui_advisor.analysis.units import factor, percent, size
from tui_advisor.devices.targets import Target, load_target

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile

MOST_ESTIMATES = 300
_KEPT = 8
_NOTABLY_FASTER = 1.5
_NOTABLY_IDLE = 0.2
_LEAST_SAMPLES = 3
_LEAST_GAIN = 0.005  # of the run: less is not worth a port of its own


class Projections:
    """Keeps what does not depend on the device, so that a what-if only has to time it again."""

    def __init__(self, profile: "Profile") -> None:
        nodes = Nodes(profile.tree, profile.result.source)
        whole_run = profile.result.complete and not profile.result.main_pass.options.get("window")
        flows = Flows(nodes, profile.accesses, max(len(profile.result.ranks), 1), whole_run)
        port = lru_cache(_KEPT)(lambda policy: Port(profile, policy, nodes, flows))
        self._under = lru_cache(_KEPT)(lambda settings: Projection(profile, port(Policy.of(settings)), settings))
        self._hides_taxes = bool(profile.result.main_pass.options.get("profile_jit"))
        self._default = cache(
            lambda: OffloadSettings(load_target(installed=profile.machine.host.gpus if profile.machine else ()))
        )

    def under(self, settings: OffloadSettings | None) -> "Projection":
        settings = settings or self._default()
        return self._under(replace(settings, hide_taxes=True) if self._hides_taxes else settings)


class Projection:
    def __init__(self, profile: "Profile", port: Port, settings: OffloadSettings) -> None:
        self._profile, self._port, self.settings = profile, port, settings
        self._costing = Costing(profile, self._port, settings)
        self._alone = cache(self._judge_alone)
        self._estimate = cache(self._judge_in_program)

    def estimate(self, region: int) -> Estimate | None:
        """None for a function."""
        found = self._profile.regions.get(region)
        return self._estimate(region) if found and found.kind == "loop" else None

    def _loops_over(self, least_s: float) -> list[int]:
        return [loop.id for loop in takewhile(lambda loop: loop.elapsed_s >= least_s, self._profile.loops_by_time)]

    @cached_property
    def estimates(self) -> dict[int, Estimate]:
        return {loop.id: self._estimate(loop.id) for loop in self._profile.loops_by_time}

    @cached_property
    def longest(self) -> frozenset[int]:
        """The loops whose estimates are worth making unasked. Those of all 50,000 would take many seconds."""
        return frozenset(loop.id for loop in self._profile.loops_by_time[:MOST_ESTIMATES])

    @cached_property
    def program(self) -> ProgramEstimate:
        """With the recommended regions."""
        return self.port(self._chosen)

    @cached_property
    def plan(self) -> list[PlanStep]:
        """Empty where no set of loops gains."""
        return [] if self._unusable else plan_steps(self._profile, self._costing, self.port, self._chosen)

    def port(self, regions: Iterable[int]) -> ProgramEstimate:
        """With these loops ported together. Those that hold no kernel, or lie within another, add nothing."""
        profile, tree = self._profile, self._profile.tree
        wanted = [] if self._unusable else list(regions)
        tops = tuple(node for node in outermost_nodes(tree, wanted) if self._port.heads(node))
        cost = self._costing.cost(tops)
        if cost and isinf(cost.kernel_s):
            cost, tops = None, ()
        measured_s = profile.elapsed_s
        rest_s = max(measured_s - cost.measured_s, 0.0) if cost else measured_s
        total_s = rest_s + (cost.total_s if cost else 0.0)
        span = cost.total_range if cost else Range(0.0, 0.0)
        node_s = None if not cost or cost.node_s is None else rest_s + cost.node_s
        ported = {int(tree.region[node]) for node in tops}
        bounds: dict[Bound, float] = defaultdict(float)
        for node in tops:
            if own := self._alone(int(tree.region[node])).cost:
                bounds[own.bounded_by] += tree.elapsed_s[node] / measured_s
        return ProgramEstimate(
            self.settings.target,
            tuple(region for region in dict.fromkeys(wanted) if region in ported),
            cost,
            measured_s,
            rest_s + (cost.host_s if cost else 0.0),
            profile.mpi_s,
            total_s,
            measured_s / total_s,
            Range(measured_s / (rest_s + span.high), measured_s / (rest_s + span.low)),
            node_s and node_s / total_s,
            dict(sorted(bounds.items(), key=lambda item: -item[1])),
            tuple(region for region in sorted(ported) if self._alone(region).verdict == "thread-instead"),
        )

    def rejected(self, most: int) -> list[Estimate]:
        """The longest loops that are not recommended: one a nest, and none inside or around a recommended one."""
        profile, tree = self._profile, self._profile.tree
        taken, found = set(self._owner), list[Estimate]()
        timed = self._loops_over(_LEAST_GAIN * profile.busy_s)
        # Of loops that take the same time, the outermost says most.
        for region in sorted(timed, key=lambda key: (-profile.regions[key].elapsed_s, tree.nodes_of(key)[0])):
            tops = self._port.tops(region)
            if len(found) < most and taken.isdisjoint(tops) and any(self._port.nodes.is_own[top] for top in tops):
                found.append(self._estimate(region))
                if (
                    not found[-1].cost or len(found[-1].cost.kernels) <= 1
                ):  # else its kernels each have a reason of their own
                    taken.update(tree.below(np.array(tops)).tolist())
        return found

    def on_targets(self, targets: Iterable[Target]) -> list[ProgramEstimate]:
        """Each with its own best regions, fastest first."""
        each = (
            Projection(self._profile, self._port, replace(self.settings, target=target)).program for target in targets
        )
        return sorted(each, key=lambda estimate: estimate.total_s)

    def directives(self, region: int, dialect: Dialect = "openmp") -> list[Directive]:
        tops = self._port.tops(region)
        return write_directives(self._profile, self._costing, tops, dialect) if tops and not self._unusable else []

    @cached_property
    def notes(self) -> list[str]:
        """What all the estimates take for granted."""
        settings, costing, notes = self.settings, self._costing, [self._unusable]
        if (traced := self._profile.result.passes.get("memory")) and traced.differs:
            notes.append(f"The memory pass is not used: {traced.differs.rstrip('.')}.")
        if not self._port.watched:
            notes.append("Counts only: accesses are assumed coalesced and cached, and copies are left out.")
        elif settings.data_transfer != "full":
            notes.append(
                "Copies are free."
                if settings.data_transfer == "off"
                else "Arrays are copied at each entry of a region."
            )
        if not self._port.policy.assume_serial:
            notes.append("Loops whose dependences were not checked are assumed parallel.")
        elif not self._profile.has("memory"):
            notes.append("Dependences were not collected: run `collect offload`, or give --no-assume-dependencies.")
        idle = 1 - self._profile.busy_s / self._profile.elapsed_s
        if idle > _NOTABLY_IDLE and idle * self._profile.elapsed_s > 0.1:
            notes.append(f"No thread ran in {percent(idle)} of the time (I/O, sleep, other jobs); no GPU cuts that.")
        if costing.ranks > 1:
            gpus = "one GPU" if costing.gpus == 1 else f"{costing.gpus} GPUs"
            buffers = "stay on the device" if settings.gpu_aware_mpi else "cross to the host at each call"
            notes.append(f"{costing.ranks} ranks share {gpus}; MPI buffers {buffers}; MPI time is unchanged.")
        if settings.target.basis == "data sheet":
            notes.append(f"{settings.target.name} rests on its data sheet: no estimate for it was checked on the card.")
        what_if = {
            "pinned host memory": settings.pinned,
            f"{settings.precision} precision": settings.precision != "same",
            "a coalesced layout": settings.coalesced,
            "narrow copies": settings.narrow_copies,
            "launches hidden": settings.hide_taxes,
        }
        if any(what_if.values()):
            notes.append(f"What if: {', '.join(name for name, on in what_if.items() if on)}.")
        return list(filter(None, notes))

    def as_json(self) -> dict[str, object]:
        program, cost = self.program, self.program.cost
        span = program.program_speedup_range
        return {
            "target": self.settings.target.name,
            "accuracy": self.settings.accuracy,
            "accelerated_speedup": program.accelerated_speedup,
            "program_speedup": program.program_speedup,
            "program_speedup_range": [span.low, span.high],
            "node_program_speedup": program.node_program_speedup,
            "accelerated_fraction": program.accelerated_fraction,
            "regions": list(program.regions),
            **{key: getattr(program, key) for key in ("measured_s", "total_s", "host_s", "mpi_s")},
            **{key: getattr(cost, key, 0.0) for key in ("kernel_s", "transfer_s", "launch_s")},
            "kernels": cost.kernels if cost else (),
            "transfers": cost.transfers if cost else (),
            "notes": self.notes,
        }

    @cached_property
    def _unusable(self) -> str:
        passes = self._profile.result.passes
        differs = passes["tripcounts"].differs
        return differs and f"No estimates: the counts are of other work than was timed ({differs.rstrip('.')})."

    def _without_kernel(self, region: int, tops: tuple[int, ...]) -> Estimate:
        node = max(tops, key=lambda each: self._profile.tree.elapsed_s[each])
        if not self._port.nodes.is_looped(node):
            return Estimate(region, "not-modelled", False, "Its iterations were not counted, or it was unrolled away.")
        judged = self._port.judge(node)
        return Estimate(region, "dependence" if judged.known else "not-modelled", False, judged.why)

    def _judge_alone(self, region: int) -> Estimate:
        """Before it is known which other regions are better."""
        port, target = self._port, self.settings.target
        tops = self._port.tops(region)

        def rejected(verdict: Verdict, reason: str, cost: Cost | None = None) -> Estimate:
            return Estimate(region, verdict, False, reason, cost)

        if self._unusable:
            return rejected("not-modelled", self._unusable)
        if not any(port.nodes.is_own[node] for node in tops):
            return rejected("not-modelled", "It is in a system or math library; a GPU has its own.")
        # A serial loop is not worth a closer look for the sake of parallel ones that were never sampled.
        if not (self._parallel_s(region) or any(map(port.is_kernel, tops))) or not any(map(port.heads, tops)):
            return self._without_kernel(region, tops)
        if port.samples(tops) < _LEAST_SAMPLES:
            return rejected("not-modelled", "It ran too briefly to be timed. It is counted in the loops around it.")
        cost = self._costing.cost(tops)
        assert cost
        if isinf(cost.kernel_s):
            return rejected("not-modelled", f"{target.name} has no FP64 units; --precision single models it in FP32.")
        memory = target.memory_gib * 2**30
        if memory and (cost.device_bytes or 0) > memory:
            return rejected(
                "too-large", f"Its arrays take {size(cost.device_bytes)}; the device has {size(memory)}.", cost
            )
        heads = [head for node in tops for head in port.heads(node)]
        assumed = {(head, port.judge(node).why) for head in heads for node in port.launched(head).nest}
        assumed.update(filter(None, map(port.uncollapsed, heads)))
        regions, tree = self._profile.regions, self._profile.tree
        assumptions = sorted({f"{regions[int(tree.region[head])].place}: {why}" for head, why in assumed if why})
        return Estimate(region, *self._verdict(tops, cost), cost, tuple(assumptions))

    def _verdict(self, tops: tuple[int, ...], cost: Cost) -> tuple[Verdict, bool, str]:
        why, gains, span = limit(cost, self._profile.regions), cost.speedup > 1, cost.speedup_range
        narrow = cost.measured_s / self._costing.with_narrow_copies(tops, cost)
        if narrow > max(1.0, _NOTABLY_FASTER * cost.speedup):
            why += f". Copying only the part that the host touches would give {factor(narrow)}"
            if not gains:
                return "marginal", False, f"{factor(cost.speedup)}: {why}."
        if span.low < 1 < span.high:
            return (
                "marginal",
                gains,
                f"Between {factor(span.low)} and {factor(span.high)}, within the model's error: {why}.",
            )
        other = cost.measured_s / self._costing.with_other_memory(tops, cost)
        if (other > 1) != gains:
            memory = "pageable" if self.settings.pinned else "pinned"
            return "marginal", gains, f"{factor(cost.speedup)}, but {factor(other)} from {memory} memory: {why}."
        if not gains:
            return "not-profitable", False, f"{factor(cost.speedup)}: {why}."
        if cost.node_s is not None and cost.node_s < cost.total_s and (machine := self._profile.machine):
            threads = f"{machine.host.cores} cores would give about {factor(cost.measured_s / cost.node_s)}"
            return "thread-instead", True, f"{factor(cost.speedup)}, but {threads}: {why}."
        return "offload", True, f"{factor(cost.speedup)}: {why}."

    def _parallel_s(self, region: int) -> float:
        return sum(map(self._port.parallel_s, self._port.tops(region)))

    @cached_property
    def _chosen(self) -> list[int]:
        least_s = _LEAST_GAIN * self._profile.busy_s
        timed = (region for region in self._loops_over(least_s) if self._parallel_s(region) >= least_s)
        gaining = {
            each.region: each.cost
            for each in map(self._alone, timed)
            if each.recommended and each.cost and each.cost.measured_s - each.cost.total_s >= least_s
        }
        return best_regions(self._profile.tree, gaining)

    @cached_property
    def _owner(self) -> dict[int, int]:
        """For each node within or around a recommended region, that region."""
        tree, owner = self._profile.tree, dict[int, int]()
        for region in reversed(self._chosen):
            for top in self._port.tops(region):
                owner |= dict.fromkeys([*tree.ancestors(top), *range(top, tree.end[top])], region)
        return owner

    def _judge_in_program(self, region: int) -> Estimate:
        alone, tree = self._alone(region), self._profile.tree
        if not alone.cost or region in self._chosen:
            return alone
        nodes = tree.nodes_of(region).tolist()
        owned = [node for node in nodes if node in self._owner]
        within = [node for node in owned if self._owner[node] in tree.region[[*tree.ancestors(node)]]]
        # A loop that loses alone is ported all the same where it only ever runs within a recommended one.
        if not alone.recommended and len(within) < len(nodes):
            return alone
        if not owned:
            least = f"It saves under {percent(_LEAST_GAIN)} of the run. {alone.reason}"
            return replace(alone, verdict="not-profitable", recommended=False, reason=least)
        other = self._profile.regions[self._owner[(within or owned)[0]]]
        reason = f"It is part of the {other.title}." if within else f"The {other.title}, inside it, gains as much."
        return replace(
            alone,
            verdict="inside" if within else "around",
            recommended=False,
            reason=f"{reason} Alone, {alone.reason[0].lower()}{alone.reason[1:]}",
        )
