"""The memory pass: plans the tracing copies and their budget, and reads the tracers' records."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from tui_advisor.addresses import OFFSET_MASK
from tui_advisor.binary.elf import Module
from tui_advisor.binary.flow import decode_function
from tui_advisor.collect.images import ProcessImage
from tui_advisor.collect.instrumenting import InstrumentingCollector
from tui_advisor.collect.passes import Shard
from tui_advisor.collect.rewriter.linker import Placed, write_plan
from tui_advisor.collect.rewriter.tracing import TracingFragment, tracing_fragment
from tui_advisor.collect.steps import marked_blocks
from tui_advisor.collect.tracing.budget import Budget
from tui_advisor.collect.tracing.choice import chosen_loops
from tui_advisor.collect.tracing.records import record
from tui_advisor.collect.tracing.shard import read_shard
from tui_advisor.collect.tracing.weights import Weights
from tui_advisor.collect.workers import map_functions
from tui_advisor.libraries import Role

_MOST_VARIABLES = 20_000  # of a module; the smallest beyond these join the object that stands for small blocks


def _rewrite(
    instrumented: frozenset[int], rare: frozenset[int], traps: frozenset[int], module: Module, address: int
) -> TracingFragment:
    return tracing_fragment(decode_function(module, address), instrumented, rare, traps)


class _TracePlan:
    """`struct trace_plan`: the records of all modules, renumbered to run through them."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.records: dict[str, list[Any]] = {name: [np.zeros(0, record(name))] for name in ("block", "loop", "site")}
        self.counts = dict.fromkeys(self.records, 0)

    def add(self, tracing: TracingFragment, tag: int, module_number: int) -> Placed:
        blocks, loops, sites, first = tracing.blocks, tracing.loops, tracing.sites, dict(self.counts)
        for column in (blocks["address"], blocks["call"], loops["header"], sites["instruction"]):
            column[column > 0] += tag
        for column in (blocks["loop"], loops["parent"]):
            column[column >= 0] += first["loop"]
        blocks["function"] = first["block"]
        blocks["first_site"] += first["site"]
        blocks["quota"][0] = self.budget.of_function(int(blocks["address"][0]))
        sites["module"] *= module_number
        for loop in loops:
            for field, value in self.budget.of_loop(int(loop["header"]), int(loop["depth"])).items():
                loop[field] = value
        for name, rows in zip(self.records, (blocks, loops, sites), strict=True):
            self.records[name].append(rows)
            self.counts[name] += len(rows)
        return Placed(tracing.fragment, number=first["block"])

    def __bytes__(self) -> bytes:
        counts = np.array([self.counts["block"], self.counts["loop"], self.budget.glances], np.int64)
        return b"".join(rows.tobytes() for table in ([counts], *self.records.values()) for rows in table)


class MemoryCollector(InstrumentingCollector):
    library = "trace"
    can_pause = True

    def prepare(self) -> Mapping[str, str]:
        weights = Weights(self.result, self.seconds_under)
        chosen, around = chosen_loops(self.result, weights, self.options.select)
        plan, rare = _TracePlan(Budget(weights, chosen, around, self.options.exhaustive)), weights.rare_blocks()
        for number, (module, functions) in enumerate(self.functions_by_module([Role.USER]), 1):
            own_rare = frozenset(block & OFFSET_MASK for block in rare if block & ~OFFSET_MASK == module.tag)
            fragments = map_functions(
                partial(_rewrite, frozenset(functions), own_rare, marked_blocks(self.folder, module)), module, functions
            )
            self._write_plan(module, number, [plan.add(tracing, module.tag, number) for tracing in fragments])
        (self.folder / "trace").write_bytes(bytes(plan))
        return {}

    def _write_plan(self, module: Module, number: int, placed: list[Placed]) -> None:
        index = {each.fragment.function: row for row, each in enumerate(placed)}
        variables = sorted({(each.size, each.address) for each in module.variables})[-_MOST_VARIABLES:]
        extra = np.array([number, *(word for size, address in variables for word in (address, size))], np.int64)
        write_plan(self.folder, module, placed, lambda _, link: index[link.callee], extra.tobytes())

    def harvest(self, image: ProcessImage) -> Iterator[Shard]:
        for number in sorted(int(file.name.removeprefix("context-")) for file in image.folder.glob("context-*")):
            shard = read_shard(image, number)
            if len(shard.accesses):
                yield Shard(shard, thread=number)
