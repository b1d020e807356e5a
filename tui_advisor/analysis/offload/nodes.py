"""Facts about nodes of the call tree that the rest of the model builds on."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from tui_advisor.analysis.offload.kernel import WARP
from tui_advisor.analysis.source_text import SourceFile
from tui_advisor.analysis.tree import CallTree
from tui_advisor.analysis.work import Executions
from tui_advisor.libraries import Effect, Role, library_call
from tui_advisor.project.tables import Bool, Int, find_rows

_OUTLINED = re.compile(r"_omp_fn|omp_outlined|\.DIR\.OMP\.")  # by gcc, clang and Intel


@dataclass(frozen=True, slots=True)
class TripSpread:
    """How a loop's trips vary between neighbouring iterations of the loop around it."""

    uniform: bool = True
    uneven: float = 1.0  # the most among 32 neighbours, over their mean
    longest: float = 1.0  # the most of all, over that
    clustered: float = 1.0  # the work of the stretch of neighbours that a typical trip belongs to, over the average one


def consecutive(outer_trips: Int) -> list[Int]:
    """The positions of samples, in runs that stay within one entry of the outer loop and skip none of its trips."""
    moves = np.diff(outer_trips)
    return np.split(np.arange(len(outer_trips)), np.flatnonzero((moves < 0) | (moves > 1)) + 1)


class Nodes:
    def __init__(self, tree: CallTree, source: Callable[[str], str | None]) -> None:
        self.source = cache(lambda file: SourceFile.of(file, source(file)))
        self.tree = tree
        self.code = tree.index.code
        self.ran = cache(self._ran)
        self.calls_by_effect = cache(self._calls_by_effect)
        self.team = cache(self._team)
        self.calls = cache(self._calls)
        self.iterations = cache(self._iterations)
        self.spread = cache(self._spread)
        self._loops_within = cache(self._find_loops_within)

    def _ran(self, node: int) -> Executions:
        return self.tree.executions(node)

    @cached_property
    def is_own(self) -> list[bool]:
        """The program's code, as against a library that a device has its own of, or cannot call."""
        tree = self.tree
        own = tree.index.function_role[tree.function_row] == Role.USER
        for node, symbol in enumerate(self.code.functions.symbol[tree.function_row]):
            if own[node] and library_call(symbol).effect is Effect.MATH:  # linked into the program
                own[node : tree.end[node]] = False
        found: list[bool] = own.tolist()
        return found

    @cached_property
    def outermost_loop(self) -> list[int]:
        """For each node, the outermost loop around it, or else the node itself."""
        found: list[int] = []
        for node, parent in enumerate(self.tree.parent.tolist()):
            found.append(found[parent] if parent >= 0 and self.tree.is_loop[found[parent]] else node)
        return found

    def own_below(self, node: int) -> list[int]:
        return [each for each in range(node, self.tree.end[node]) if self.is_own[each]]

    @cached_property
    def first_seen(self) -> list[int]:
        """For each node, a number that puts those of one loop in the order that they ran."""
        first = np.zeros(len(self.tree) + 1, np.int64)
        for trace in reversed(self.tree.traces):
            first[trace.node[::-1]] = np.arange(len(trace.node))[::-1]
        order: list[int] = first[:-1].tolist()
        return order

    @cached_property
    def _looped_scopes(self) -> Bool:
        return np.isin(np.arange(len(self.code.scopes)), self.tree.index.loop_scope)

    @cached_property
    def _calling_scopes(self) -> frozenset[int]:
        return frozenset(self.tree.index.instruction_scope[self.code.instructions.callee_symbol != ""].tolist())

    def is_looped(self, node: int) -> bool:
        """A loop that ran, and that the compiler did not unroll away."""
        tree = self.tree
        return bool(tree.is_loop[node] and tree.iterations[node] > 0 and self._looped_scopes[tree.scope_row[node]])

    def made_trips(self, node: int) -> bool:
        """A short loop may run all its iterations in the code around its machine loop."""
        headers = self.code.loops.header[self.tree.index.loop_scope == self.tree.scope_row[node]]
        return bool(np.isin(self.code.instructions.loop[self.ran(node).instruction], headers).any())

    def is_specialised(self, node: int, instruction: int) -> bool:
        """Whether it is written in a loop inside this one that was unrolled away for a bound which the CPU's compiler
        traced. A kernel takes that bound as an argument, and keeps the loop.
        """
        regions, code, tree = self.code.regions, self.code.instructions, self.tree
        if not self.holds(node, instruction) or self.written_in(node, instruction) != node:
            return False
        source = self.source(code.file[instruction])
        inner = source.loop_around(int(code.line[instruction]), int(regions.line[tree.region_row[node]]))
        return inner is not None and source.has_variable_bound(inner)

    def is_bulk(self, instruction: int) -> bool:
        """Of one that touches memory: it is a library call or a string instruction, with no fixed length."""
        code = self.code.instructions
        return bool(code.callee_symbol[instruction] or not (code.loaded[instruction] or code.stored[instruction]))

    def holds(self, node: int, instruction: int) -> bool:
        regions, code, row = self.code.regions, self.code.instructions, self.tree.region_row[node]
        within = 0 < regions.line[row] <= code.line[instruction] <= regions.end_line[row]
        return bool(within and regions.file[row] == code.file[instruction])

    def _find_loops_within(self, node: int) -> list[int]:
        """Those of its own machine function."""
        tree = self.tree
        own = node + 1 + np.flatnonzero(tree.activation[node + 1 : tree.end[node]] == tree.activation[node])
        return list(filter(self.is_looped, own.tolist()))

    def written_in(self, node: int, instruction: int) -> int:
        """The loop within a node that the compiler moved an access out of; else the node.

        Such an access keeps its line. Or it has one from elsewhere, or is a broadcast, and the loop uses what it loads.
        """
        tree, code = self.tree, self.code.instructions
        for loop in self._loops_within(node):
            if tree.parent[loop] == node and self.holds(loop, instruction):
                return loop
        stray = code.line[instruction] and not self.holds(node, instruction)
        if code.stored[instruction] or not (stray or code.operation[instruction] == "shuffle"):
            return node
        for loop in self._loops_within(node):
            rows = self.ran(loop).instruction
            rows = rows[code.loop[rows] != code.loop[instruction]]
            invariant = np.bitwise_or.reduce(code.reads[rows]) & ~np.bitwise_or.reduce(code.writes[rows])
            if invariant & code.writes[instruction]:
                return loop
        return node

    def _calls_by_effect(self, node: int) -> dict[Effect, dict[str, float]]:
        """How often it called each function of another module."""
        if self.tree.scope_row[node] not in self._calling_scopes:
            return {}
        ran, found = self.ran(node), defaultdict[Effect, dict[str, float]](lambda: defaultdict(float))
        symbols = self.code.instructions.callee_symbol[ran.instruction]
        for at in np.flatnonzero(symbols != "").tolist():
            found[library_call(symbols[at]).effect][symbols[at]] += ran.count[at]
        return dict(found)

    def _is_outlined(self, node: int) -> bool:
        symbol = self.code.functions.symbol[self.tree.function_row[node]]
        return bool(self.tree.activation[node] == node and _OUTLINED.search(symbol))

    def _team(self, node: int) -> float:
        """The OpenMP threads that each made one of its calls, where a serial program would have made one for all."""
        tree, parent = self.tree, int(self.tree.parent[node])
        if parent < 0:
            return 1.0
        if self.code.regions.explicit[tree.region_row[parent]]:
            return 1.0
        if self._is_outlined(node):
            # Which of a node's forks led to which body is not known, so all are taken to have the same team.
            calls = self.calls_by_effect(parent).get(Effect.FORK, {})
            forks = sum(count for symbol, count in calls.items() if "_create" not in symbol and "_task" not in symbol)
            entries = sum(self.calls(each) for each in tree.children(parent) if self._is_outlined(each))
            return self.team(parent) * max(1, round(entries / forks) if forks else 1)
        return self.team(parent)

    def _calls(self, node: int) -> float:
        """An inlined function's are not counted: take the most that any of its code ran, or its loops were entered."""
        tree = self.tree
        if not np.isnan(tree.calls[node]):
            return float(tree.calls[node])
        return max([float(self.ran(node).count.max(initial=0)), *map(self.calls, tree.children(node))])

    def entries(self, node: int) -> float:
        return max(1.0, self.calls(node) / self.team(node))

    def _iterations(self, node: int) -> float:
        """A team shares those of a work-sharing loop, and repeats those of any loop around it."""
        tree = self.tree
        shared = self.team(node) == 1 or self.code.regions.explicit[tree.region_row[node]]
        around = not shared and self.code.regions.explicit[tree.region_row[node : tree.end[node]]].any()
        return max(0.0, float(tree.iterations[node])) / (self.team(node) if around else 1.0)

    def trips(self, node: int) -> float:
        return self.iterations(node) / self.entries(node)

    @cached_property
    def _trip_samples(self) -> dict[int, tuple[Int, Int, int, float]]:
        """By node, of the machine loop that did most: trips, the outer trip of each, the most seen, and its factor."""
        found: dict[int, tuple[Int, Int, int, float]] = {}
        weights: dict[int, int] = {}
        for trace in self.tree.traces:
            samples, contexts = trace.shard.trip_samples, trace.shard.contexts
            factors = np.fmax(
                1, np.append(self.code.loops.factor, 1)[find_rows(self.code.loops.header, contexts.address)]
            )
            order = np.argsort(samples.context, kind="stable")
            keys, starts = np.unique(samples.context[order], return_index=True)
            for context, rows in zip(keys.tolist(), np.split(order, starts[1:]), strict=False):
                node = int(trace.node[context])
                if contexts.trips[context] > weights.get(node, 0):
                    weights[node] = contexts.trips[context]
                    found[node] = (
                        samples.trips[rows],
                        samples.outer_trip[rows],
                        int(contexts.most_trips[context]),
                        float(factors[context]),
                    )
        return found

    def _spread(self, node: int) -> TripSpread:
        if node not in self._trip_samples:
            return TripSpread()
        trips, outer_trips, most, factor = self._trip_samples[node]
        runs = [trips[rows] for rows in consecutive(outer_trips)]
        # Peeling for alignment moves a vector loop's count by one.
        slack = factor > 1
        if all(np.ptp(run) <= slack for run in runs):
            return TripSpread()
        whole = [run[: len(run) // WARP * WARP] for run in runs if len(run) >= WARP]
        warps = np.concatenate(whole).reshape(-1, WARP) if whole else max(runs, key=len)[None]
        uneven = float(warps.max(axis=1).mean() / max(warps.mean(), 1))
        mean = max(self.trips(node) / factor, 1.0)
        uneven = max(1.0, min(uneven, most / mean))
        stretches = np.array([run.reshape(-1, WARP).max(axis=1).mean() for run in whole] or [1.0])
        clustered = float(np.mean(stretches**2) / stretches.mean() ** 2)
        return TripSpread(False, uneven, max(1.0, most / mean / uneven), clustered)
