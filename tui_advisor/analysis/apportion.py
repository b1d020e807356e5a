"""Shares the counts of each instrumented copy among the call paths that reached it. Totals are conserved."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import sqrt
from typing import NamedTuple

import numpy as np

from tui_advisor.analysis.forest import ROOT, Forest
from tui_advisor.analysis.ragged import sums
from tui_advisor.analysis.work import Counts
from tui_advisor.project.tables import Float

# A call graph has exponentially many paths. A path gets a node if another pass saw it, if it is among a copy's few
# heaviest, or if it carries this share of all instructions. The others are pooled under a root.
_PATHS_KEPT = 6
_NOTABLE_SHARE = 1e-4
# Calls are taken to do equal work unless each is long and the survey's times differ from that by more than noise.
_LONG_CALL = 1000  # instructions
_CLEAR_DIFFERENCE = 0.15


class Edge(NamedTuple):
    caller: int  # copy
    scope: int  # of the call
    callee: int
    count: float  # type: ignore[assignment]


@dataclass
class Apportioned:
    """Keyed by nodes of the forest."""

    node: list[int] = field(default_factory=list)
    cell: list[int] = field(default_factory=list)
    weight: list[float] = field(default_factory=list)
    calls: dict[int, float] = field(default_factory=lambda: defaultdict(float))  # of each activation that has counts
    pooled_work: dict[int, Float] = field(default_factory=dict)  # of callees that have no node below this one
    recursive_calls: dict[tuple[int, int], float] = field(default_factory=lambda: defaultdict(float))


def apportion(forest: Forest, counts: Counts, sample_s: float) -> Apportioned:
    return _Apportioner(forest, counts, sample_s).run()


class _Apportioner:
    def __init__(self, forest: Forest, counts: Counts, sample_s: float) -> None:
        self.forest, self.counts, self.sample_s = forest, counts, sample_s
        self.function: list[int] = counts.copy_function.tolist()
        self.entries: list[int] = counts.shard.copies.entries.tolist()
        self.unexplained = [float(entries) for entries in self.entries]
        self.out = Apportioned()
        self.placed: dict[int, dict[int, float]] = {}  # copy -> activation -> weight

    def run(self) -> Apportioned:
        edges = self._direct_edges()
        edges += self._edges_by_name()
        order, forward, backward = self._sort(edges)
        inward: dict[int, list[Edge]] = defaultdict(list)
        for edge in forward:
            inward[edge.callee].append(edge)
        arrivals = {copy: sum(edge.count for edge in inward[copy]) + self.unexplained[copy] for copy in order}

        cells, work = self.counts.cells, self.counts.work.matrix
        inclusive = np.column_stack([sums(cells.copy, column, len(self.function)) for column in work.T])
        notable = _NOTABLE_SHARE * inclusive[:, 0].sum()
        for copy in reversed(order):
            for edge in inward[copy]:
                inclusive[edge.caller] += inclusive[copy] * (edge.count / arrivals[copy])

        bounds = np.searchsorted(cells.copy, np.arange(len(self.function) + 1)).tolist()
        scopes = cells.scope.tolist()
        for copy in order:
            self._place(copy, self._callers(copy, inward[copy], arrivals[copy]), inclusive[copy], notable)
            for activation, weight in self.placed[copy].items():
                for cell in range(bounds[copy], bounds[copy + 1]):
                    self.out.node.append(self.forest.inside(activation, scopes[cell]))
                    self.out.cell.append(cell)
                    self.out.weight.append(weight)
        for edge in backward:
            self._note_recursion(edge)
        return self.out

    def _direct_edges(self) -> list[Edge]:
        index, calls = self.forest.index, self.counts.shard.calls
        scopes = np.append(index.instruction_scope, 0)[index.instruction_rows(calls.site)]
        edges = list(map(Edge, calls.copy.tolist(), scopes.tolist(), calls.callee.tolist(), calls.count.tolist()))
        for edge in edges:
            self.unexplained[edge.callee] = max(0.0, self.unexplained[edge.callee] - edge.count)
        return [edge for edge in edges if edge.count > 0]

    def _edges_by_name(self) -> list[Edge]:
        """Calls into other modules reach shared copies, and are counted only as runs of the calling instruction."""
        index, counts = self.forest.index, self.counts
        code, ran = index.code.instructions, counts.executions
        shared = {self.function[copy]: copy for copy in np.flatnonzero(counts.shard.copies.caller < 0).tolist()}
        leaving = np.flatnonzero(((code.callee == 0) & (code.callee_symbol != ""))[ran.instruction])
        claims: dict[int, list[Edge]] = defaultdict(list)
        for row in leaving.tolist():
            site, cell = int(ran.instruction[row]), counts.cell_of_execution[row]
            for function in {*index.targets(site), *self.forest.aliases.get(code.callee_symbol[site], ())}:
                if (copy := shared.get(function)) is not None and self.unexplained[copy]:
                    caller, scope = int(counts.cells.copy[cell]), int(counts.cells.scope[cell])
                    claims[copy].append(Edge(caller, scope, copy, float(ran.count[row])))
        edges = []
        for copy, claimed in claims.items():
            total = sum(edge.count for edge in claimed)
            scale = min(1.0, self.unexplained[copy] / total)
            self.unexplained[copy] = max(0.0, self.unexplained[copy] - total)
            edges += [edge._replace(count=edge.count * scale) for edge in claimed]
        return edges

    def _sort(self, edges: list[Edge]) -> tuple[list[int], list[Edge], list[Edge]]:
        """Copies with callers first, and the edges that agree with that order and those that close a cycle."""
        outward: dict[int, list[Edge]] = defaultdict(list)
        for edge in sorted(edges, key=lambda edge: -edge.count):
            outward[edge.caller].append(edge)
        called = {edge.callee for edge in edges if edge.callee != edge.caller}
        ran = np.unique(self.counts.cells.copy).tolist()
        order: list[int] = []
        seen = set()
        for start in sorted(ran, key=lambda copy: (copy in called, not self.unexplained[copy])):
            stack = [] if start in seen else [(start, iter(outward[start]))]
            seen.add(start)
            while stack:
                onward = next(stack[-1][1], None)
                if onward is None:
                    order.append(stack.pop()[0])
                elif onward.callee not in seen:
                    seen.add(onward.callee)
                    stack.append((onward.callee, iter(outward[onward.callee])))
        order = [copy for copy in reversed(order) if self.function[copy] >= 0]
        position = {copy: at for at, copy in enumerate(order)}
        edges = [edge for edge in edges if edge.caller in position and edge.callee in position]
        forward = [edge for edge in edges if position[edge.caller] < position[edge.callee]]
        return order, forward, [edge for edge in edges if position[edge.caller] >= position[edge.callee]]

    def _callers(self, copy: int, inward: list[Edge], arrivals: float) -> dict[int, float]:
        """Each calling node's share of the copy's entries."""
        forest, function = self.forest, self.function[copy]
        shares: dict[int, float] = defaultdict(float)
        for edge in inward:
            for activation, weight in self.placed[edge.caller].items():
                shares[forest.inside(activation, edge.scope)] += weight * edge.count / arrivals
        if rest := self.unexplained[copy] / arrivals if arrivals else 1.0:
            seen = self._seen_callers(function) or dict(shares) or {ROOT: 1.0}
            total = sum(seen.values())
            for node, amount in seen.items():
                shares[node] += rest * amount / total
        return shares

    def _seen_callers(self, function: int) -> dict[int, float]:
        """Who calls it through pointers or a runtime. Code that only passes the call on shows in no stack."""
        forest = self.forest
        jumps = forest.index.tail_calls.get(function, ())
        sources = [
            forest.indirect_seconds.get(function),
            forest.indirect_entries.get(function),
            *(forest.indirect_seconds.get(target) for jump in jumps for target in forest.index.targets(jump)),
        ]
        for source in filter(None, sources):
            seen = {
                node: float(amount)
                for node, amount in source.items()
                if amount and (node, forest.entered.get((node, function))) not in forest.recursions
            }
            if seen:
                return seen
        return {}

    def _place(self, copy: int, callers: dict[int, float], inclusive: Float, notable: float) -> None:
        forest, function, entries = self.forest, self.function[copy], self.entries[copy]
        weights = self._by_time(function, callers) if inclusive[0] > _LONG_CALL * entries else callers
        placed: dict[int, float] = defaultdict(float)
        for position, caller in enumerate(sorted(weights, key=weights.__getitem__, reverse=True)):
            weight, calls = weights[caller], callers[caller] * entries
            if position >= _PATHS_KEPT and (caller, function) not in forest.entered and weight * inclusive[0] < notable:
                self.out.pooled_work[caller] = self.out.pooled_work.get(caller, 0.0) + weight * inclusive
                caller = ROOT
            activation = forest.enter(caller, function)
            placed[activation] += weight
            self.out.calls[activation] += calls
            if (caller, activation) in forest.recursions:
                self.out.recursive_calls[caller, activation] += calls
        self.placed[copy] = placed

    def _by_time(self, function: int, callers: dict[int, float]) -> dict[int, float]:
        seconds = self.forest.seconds.get(function, {})
        total = sum(seconds.get(caller, 0.0) for caller in callers)
        if len(callers) < 2 or not total:
            return callers
        difference = sum(abs(seconds.get(caller, 0.0) / total - share) for caller, share in callers.items()) / 2
        if difference < _CLEAR_DIFFERENCE + sqrt(len(callers) * self.sample_s / total):
            return callers
        # One sample's worth goes by calls, so that a caller with no sample keeps some of the work.
        return {
            caller: (seconds.get(caller, 0.0) + self.sample_s * share) / (total + self.sample_s)
            for caller, share in callers.items()
        }

    def _note_recursion(self, edge: Edge) -> None:
        forest, scope = self.forest, self.forest.index.function_scope[self.function[edge.callee]]
        for activation, weight in self.placed[edge.caller].items():
            above = next((node for node in forest.path(activation) if forest.scope[node] == scope), None)
            if above is not None:
                caller = forest.inside(activation, edge.scope)
                forest.recursions.add((caller, above))
                self.out.recursive_calls[caller, above] += weight * edge.count
