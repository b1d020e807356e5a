"""An order of work for a program whose loops each lose to their own copies, and gain only together."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from heapq import nlargest
from math import ceil, isinf
from typing import TYPE_CHECKING

from tui_advisor.analysis.memory.records import MemoryObject
from tui_advisor.analysis.offload.choice import outermost_nodes
from tui_advisor.analysis.offload.costing import Costing
from tui_advisor.analysis.offload.flows import Site
from tui_advisor.analysis.offload.port import Launched
from tui_advisor.analysis.offload.records import PlanStep, ProgramEstimate

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile

_MOST_STEPS = 12
_MOST_KERNELS = 600  # the longest are planned; the search is quadratic in their number
_MOST_WORK = 500_000
_LEAST_GAIN = 0.005  # of the run
_SHARED_BY_ALL = 0.5  # an array that more of the loops than this use says nothing about which belong together


class _Savings:
    """The time that porting more loops would save. Only the arrays of those loops are looked at again."""

    def __init__(self, costing: Costing, kernels: dict[int, list[Launched]]) -> None:
        self._costing, self.ported = costing, set[int]()
        self.arrays = {
            region: {key: array for each in own for key, array in each.arrays.items()}
            for region, own in kernels.items()
        }
        self.users: dict[int, set[int]] = defaultdict(set)
        for region, arrays in self.arrays.items():
            for key in arrays:
                self.users[key].add(region)
        self._kernels = kernels
        self.most_flows = max(map(costing.port.flows.flow_count, self.users), default=0)
        self.work = 0  # flows looked at
        self._copies: dict[tuple[int, frozenset[int]], float] = {}
        self.gain = {region: sum(map(self._kernel_gain, own)) for region, own in kernels.items()}

    def _kernel_gain(self, launched: Launched) -> float:
        costing = self._costing
        own, result = costing.kernel(launched, 0.0), costing.result_of(launched)
        result_s = result.time_s + costing.wait_s(own.launches) if result else 0.0
        return launched.elapsed_s - own.kernel_s - costing.launch_s(own.launches, own.kernel_s) - result_s

    def _copies_s(self, array: MemoryObject, regions: frozenset[int]) -> float:
        if regions and (array.id, regions) not in self._copies:
            costing, kernels = self._costing, [each for region in regions for each in self._kernels[region]]
            device: set[Site] = {site for each in kernels for site in each.sites}
            self.work += costing.port.flows.flow_count(array.id)
            crossing = costing.port.crossing(array, device, kernels, costing.copying)
            self._copies[array.id, regions] = costing.copy_s(crossing) + costing.wait_s(crossing.copies_out)
        return self._copies.get((array.id, regions), 0.0)

    def of(self, more: frozenset[int]) -> float:
        saved = sum(self.gain[region] for region in more)
        for key, array in {key: array for region in more for key, array in self.arrays[region].items()}.items():
            before = frozenset(self.users[key] & self.ported)
            saved -= self._copies_s(array, before | (more & self.users[key])) - self._copies_s(array, before)
        return saved


def _moves(savings: _Savings) -> list[tuple[frozenset[int], float]]:
    """Each move ports one loop, or all that use one array. The best for its size goes first, even if it loses."""
    singles = sorted(
        (region for region in savings.arrays if savings.gain[region] > 0), key=lambda region: -savings.gain[region]
    )
    groups = {frozenset(users) for users in savings.users.values()}
    groups |= {frozenset([region]) for region in singles[: _MOST_WORK // 20 // max(savings.most_flows, 1)]}
    value = {group: savings.of(group) for group in groups}
    remaining = {key: frozenset(users) for key, users in savings.users.items()}
    moves = []
    while value:
        # While all moves lose, the one that leaves an array on the device for good does more than the smallest.
        whole = set(remaining.values())
        worthy = [group for group in value if value[group] > 0 or group in whole] or list(value)
        best = max(worthy, key=lambda group: (value[group] / len(group), len(group), -min(group)))
        moves.append((best, value[best]))
        savings.ported |= best
        remaining |= {key: remaining[key] - best for region in best for key in savings.arrays[region]}
        affected = {user for region in best for key in savings.arrays[region] for user in savings.users[key]} | best
        stale = {group - best for group in value if not group.isdisjoint(affected)}
        value = {group: saved for group, saved in value.items() if group.isdisjoint(affected)}
        if savings.work > _MOST_WORK:  # from here on, only whole arrays are weighed
            stale &= set(remaining.values())
        value |= {group: savings.of(group) for group in stale if group}
    return moves


def _steps(moves: list[tuple[frozenset[int], float]], least_s: float) -> list[frozenset[int]]:
    """Up to the best total. A step ends where the total is better than ever, or else where it has grown large."""
    totals, total = [], 0.0
    for _, saved in moves:
        totals.append(total := total + saved)
    if not totals or max(totals) < least_s:
        return []
    enough = max(max(totals) - least_s, least_s)
    end = next(at for at, each in enumerate(totals) if each >= enough) + 1
    loops = sum(len(group) for group, _ in moves[:end])
    steps: list[frozenset[int]] = []
    step, best = frozenset[int](), 0.0
    for at, (group, _) in enumerate(moves[:end]):
        step |= group
        better = totals[at] > best + least_s and len(step) >= loops // _MOST_STEPS
        if better or at == end - 1 or len(step) >= max(10, ceil(2 * loops / _MOST_STEPS)):
            steps.append(step)
            step, best = frozenset(), max(best, totals[at])
    return steps


def _kernel_heads(profile: "Profile", costing: Costing, recommended: Iterable[int]) -> Iterator[int]:
    """The outermost parallel loops, but where a loop inside one makes the better kernel."""
    better = outermost_nodes(profile.tree, list(recommended))
    for head in costing.port.heads(-1):
        inside = [node for node in better if head < node < profile.tree.end[head]]
        yield from [inner for node in inside for inner in costing.port.heads(node)] or [head]


def plan_steps(
    profile: "Profile", costing: Costing, port: Callable[[Iterable[int]], ProgramEstimate], recommended: Iterable[int]
) -> list[PlanStep]:
    tree, regions = profile.tree, profile.regions
    least_s = _LEAST_GAIN * profile.busy_s
    if costing.port.parallel_s(-1) < least_s:
        return []
    kernels: dict[int, list[Launched]] = defaultdict(list)
    heads = nlargest(_MOST_KERNELS, _kernel_heads(profile, costing, recommended), key=tree.elapsed_s.__getitem__)
    for launched in map(costing.port.launched, sorted(heads)):
        if not isinf(costing.kernel(launched, 0.0).kernel_s):
            kernels[int(tree.region[launched.node])].append(launched)
    savings = _Savings(costing, kernels)
    if sum(gain for gain in savings.gain.values() if gain > 0) < least_s:
        return []
    done: list[int] = []
    lines: set[tuple[str, int]] = set()
    plan = []
    for step in _steps(_moves(savings), least_s):
        ordered = sorted(step, key=lambda region: -regions[region].elapsed_s)
        done += ordered
        for top in outermost_nodes(tree, ordered):
            for node in costing.port.nodes.own_below(top):
                if (inner := regions.get(int(tree.region[node]))) and inner.file and inner.line:
                    lines |= {
                        (inner.file, line) for line in range(inner.line, max(inner.end_line or 0, inner.line) + 1)
                    }
        arrays = {key: array for region in step for key, array in savings.arrays[region].items()}
        general = {key for key in arrays if len(savings.users[key]) > max(2, _SHARED_BY_ALL * len(kernels))}
        shared = sorted(arrays, key=lambda key: (key in general, -len(savings.users[key] & step), -arrays[key].size))
        estimate = port(done)
        transfers = estimate.cost.transfers if estimate.cost else ()
        plan.append(
            PlanStep(
                tuple(ordered),
                tuple(dict.fromkeys(arrays[key].name for key in shared)),
                len(lines),
                estimate.program_speedup,
                sum(each.to_device_bytes + each.from_device_bytes for each in transfers),
                sum(each.time_s for each in transfers),
                tuple(dict.fromkeys(region for each in transfers for region in each.forced_by)),
            )
        )
    return plan
