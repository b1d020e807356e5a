"""How much work each loop and function stands for, by the counts and the survey. Work is blocks plus accesses."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping
from copy import copy
from dataclasses import dataclass

import numpy as np

from tui_advisor.project.counts import CountsShard
from tui_advisor.project.result import Result
from tui_advisor.project.survey import SurveyShard

_RARE = 16  # a block that runs in fewer than one trip in this many
_SWEEP_TRIPS, _SWEPT_BYTES = 5, 64  # a sweep costs as much as following so many trips, and a unit for so many bytes


@dataclass(frozen=True)
class LoopWeight:
    work: float  # over the whole run, callees included
    trips: int
    entries: int
    simple: bool  # holds no loop or call


class Weights:
    """Summed over threads and processes."""

    def __init__(self, result: Result, seconds_under: Mapping[int, float]) -> None:
        code = result.code
        self.runs: Counter[int] = Counter()
        self._edges: Counter[tuple[int, int]] = Counter()
        self._calls: Counter[tuple[int, int]] = Counter()  # by site and callee
        self._entries: Counter[int] = Counter()
        shards = [self._add(shard) for _, shard in result.shards("tripcounts", CountsShard)]
        self.processes = sum(shards) / max([*shards, 1]) or 1  # how many as busy as the busiest

        rows = code.instructions
        blocks, first, inverse = np.unique(rows.block, return_index=True, return_inverse=True)
        cost = 1 + np.bincount(inverse, (rows.loaded > 0).astype(int) + (rows.stored > 0), len(blocks))
        self._cost = dict(zip(blocks.tolist(), cost.tolist(), strict=True))
        moved = np.bincount(inverse, (rows.loaded + rows.stored) * ~rows.frame_slot, len(blocks))
        self._bytes = dict(zip(blocks.tolist(), moved.tolist(), strict=True))
        self.total = float(sum(each * self.runs[block] for block, each in self._cost.items()))
        self.loop_of = dict(zip(blocks.tolist(), rows.loop[first].tolist(), strict=True))
        self._function_of = dict(zip(blocks.tolist(), rows.function[first].tolist(), strict=True))
        self.parent = dict(zip(code.loops.header.tolist(), code.loops.parent.tolist(), strict=True))
        self.cpu_s = sum(float(shard.frames.cpu_s.sum()) for _, shard in result.shards("survey", SurveyShard))
        self.elapsed_s = result.passes["survey"].elapsed_s or self.cpu_s
        calls = rows.take(rows.operation == "call")
        self._block_of = dict(zip(calls.address.tolist(), calls.block.tolist(), strict=True))
        self._seconds_under = seconds_under
        self._weigh(self._cost)

    def when_swept(self, headers: Container[int]) -> "Weights":
        """The same, should every entry of these loops turn out to be fit for a sweep."""
        costs = dict(self._cost)
        for block, loop in self.loop_of.items():
            if loop in headers and (weight := self.loops.get(loop)):
                followed = costs[block] * _SWEEP_TRIPS * weight.entries / weight.trips
                costs[block] = min(costs[block], followed + self._bytes[block] / _SWEPT_BYTES)
        swept = copy(self)
        swept._weigh(costs)
        return swept

    def _weigh(self, costs: Mapping[int, float]) -> None:
        self._work = {block: costs[block] * runs for block, runs in self.runs.items()}
        self.functions: Counter[int] = Counter()
        self._add_callees()
        self.loops = self._loop_weights()

    def _add(self, shard: CountsShard) -> int:
        function = shard.copies.function.tolist()
        for each in shard.copies.rows():
            self._entries[each.function] += each.entries
        for call in shard.calls.rows():
            self._calls[call.site, function[call.callee]] += call.count
        for run in shard.runs.rows():
            if run.target:
                self._edges[run.source, run.target] += run.count
            else:
                self.runs[run.source] += run.count
        return int(shard.runs.count.sum())

    def _add_callees(self) -> None:
        """A call weighs what its callee does on average, or failing that what the survey's time under it is worth."""
        block_of = self._block_of
        self._calling = {block for block in block_of.values() if self.runs[block]}
        own: defaultdict[int, float] = defaultdict(float)
        for block, work in self._work.items():
            own[self._function_of[block]] += work
        calls = defaultdict(list)
        for (site, callee), count in self._calls.items():
            calls[self._function_of.get(block_of.get(site, 0), 0)].append((site, callee, count))

        under: dict[int, float] = {}
        stack = list(own)
        opened: set[int] = set()
        while stack:  # callees first; a recursive call adds nothing
            function = stack[-1]
            if function not in opened:
                opened.add(function)
                stack += (callee for _, callee, _ in calls[function] if callee not in opened)
            elif stack.pop() not in self.functions:
                for site, callee, count in calls[function]:
                    under[site] = self.functions[callee] * count / max(self._entries[callee], 1)
                self.functions[function] = int(own[function] + sum(under[site] for site, _, _ in calls[function]))
        rate = self.total / self.cpu_s if self.cpu_s else 0
        for site, block in block_of.items():
            if self.runs[block]:
                self._work[block] += under.get(site) or min(self._seconds_under.get(site, 0) * rate, self.total)

    def around(self, block: int) -> list[int]:
        """The headers of the loops that hold a block, innermost first."""
        loops, loop = [], self.loop_of.get(block, 0)
        while loop:
            loops.append(loop)
            loop = self.parent.get(loop, 0)
        return loops

    def _loop_weights(self) -> dict[int, LoopWeight]:
        work: defaultdict[int, float] = defaultdict(float)
        entries: Counter[int] = Counter({header: self._entries[header] for header in self.parent})
        complex_loops = set(self.parent.values())
        for block in self.runs:
            for loop in self.around(block):
                work[loop] += self._work[block]
                if block in self._calling:
                    complex_loops.add(loop)
        for (source, target), count in self._edges.items():
            if (loop := self.loop_of.get(target, 0)) and loop not in self.around(source):
                entries[loop] += count
        return {
            loop: LoopWeight(
                total, max(self.runs[loop], entries[loop], 1), max(entries[loop], 1), loop not in complex_loops
            )
            for loop, total in work.items()
        }

    def rare_blocks(self) -> set[int]:
        """Where control leaves a loop's usual paths."""

        def is_rare(block: int, loop: int) -> bool:
            return 0 < self.runs[block] * _RARE < self.runs[loop]

        return {
            target
            for source, target in self._edges
            if (loop := self.loop_of.get(target)) and is_rare(target, loop) and not is_rare(source, loop)
        }
