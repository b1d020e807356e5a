"""The memory pass: plans the tracing copies and their budget, and reads the tracers' records."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tui_advisor.addresses import OFFSET_MASK
from tui_advisor.binary.elf import Module
from tui_advisor.collect.codemap import static_data
from tui_advisor.collect.images import ProcessImage
from tui_advisor.collect.instrumenting import InstrumentingCollector
from tui_advisor.collect.marks import read_annotations
from tui_advisor.collect.passes import Shard
from tui_advisor.collect.rewriter.fragment import Order
from tui_advisor.collect.rewriter.linker import Placed, write_plan
from tui_advisor.collect.rewriter.tracing import TracingFragment, tracing_fragment
from tui_advisor.collect.tracing.budget import Budget
from tui_advisor.collect.tracing.choice import chosen_loops
from tui_advisor.collect.tracing.records import record
from tui_advisor.collect.tracing.shard import read_shard
from tui_advisor.collect.tracing.sites import TRACED_ROLES
from tui_advisor.collect.tracing.weights import Weights
from tui_advisor.libraries import Role
from tui_advisor.project.code import CodeMap
from tui_advisor.project.sites import Annotations
from tui_advisor.project.tables import Int
from tui_advisor.project.writer import PassWriter

_MOST_VARIABLES = 20_000  # of a module; the smallest beyond these join the object that stands for small blocks


class _Orders:
    """What the code map and the counts tell the rewriter about each function."""

    def __init__(self, code: CodeMap, weights: Weights) -> None:
        def owners(addresses: Int) -> list[int]:
            return list(code.instructions.function[code.instructions.address.searchsorted(addresses)].tolist())

        self.ran = set(owners(np.fromiter(weights.runs, np.int64)))
        self.rare: dict[int, list[int]] = defaultdict(list)
        rare = np.array(sorted(weights.rare_blocks()), np.int64)
        for owner, block in zip(owners(rare), rare.tolist(), strict=True):
            self.rare[owner].append(block & OFFSET_MASK)
        self.roles: dict[int, list[tuple[int, str, str]]] = defaultdict(list)
        roles = code.roles.take(np.isin(code.roles.role, TRACED_ROLES))
        for owner, each in zip(owners(roles.instruction), roles.rows(), strict=True):
            self.roles[owner].append((each.instruction & OFFSET_MASK, each.role, each.operator))

    def of(self, tag: int, functions: list[int]) -> Iterator[Order]:
        """Functions that the counting pass never entered are left out."""
        for function in functions:
            if (at := tag + function) in self.ran:
                yield Order(function, rare=tuple(self.rare[at]), roles=tuple(self.roles[at]))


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
        budget = self.budget
        counts = np.array([self.counts["block"], self.counts["loop"], budget.total, budget.exhaustive], np.int64)
        return b"".join(rows.tobytes() for table in ([counts], *self.records.values()) for rows in table)


class MemoryCollector(InstrumentingCollector):
    library = "trace"
    can_pause = True
    _annotations = Annotations((), ())

    def prepare(self) -> Mapping[str, str]:
        self._static_names: dict[int, str] = {}
        weights = Weights(self.result, self.seconds_under)
        chosen, around = chosen_loops(self.result, weights, self.options.select)
        orders = _Orders(self.result.code, weights)
        modules = {
            module: fragments.values()
            for module, functions in self.functions_by_module([Role.USER])
            if (fragments := self.rewrite(tracing_fragment, module, orders.of(module.tag, functions)))
        }
        sweeping = {
            module.tag + header
            for module, fragments in modules.items()
            for each in fragments
            for header in each.loops["header"][each.loops["sweeps"] > 0].tolist()
        }
        plan = _TracePlan(Budget(weights, sweeping, chosen, around, self.options.exhaustive))
        for number, (module, tracings) in enumerate(modules.items(), 1):
            self._write_plan(module, number, [plan.add(tracing, module.tag, number) for tracing in tracings])
        (self.folder / "trace").write_bytes(bytes(plan))
        (self.folder / "statics").write_text(json.dumps(list(self._static_names.items())))
        return {}

    def _write_plan(self, module: Module, number: int, placed: list[Placed]) -> None:
        index = {each.fragment.function: row for row, each in enumerate(placed)}
        statics = static_data(module, index, self.search_dirs)
        self._static_names |= {module.tag + each.address: each.name for each in statics}
        variables = sorted((each.size, each.address) for each in statics)[-_MOST_VARIABLES:]
        extra = np.array([number, *(word for size, address in variables for word in (address, size))], np.int64)
        write_plan(self.folder, module, placed, lambda _, link: index[link.callee], extra.tobytes())

    def finish(self, writer: PassWriter) -> None:
        if self._annotations.marks:
            writer.add_document("annotations", self._annotations)

    def harvest(self, image: ProcessImage) -> Iterator[Shard]:
        self._annotations = max(self._annotations, read_annotations(image), key=lambda each: len(each.marks))
        names = dict(json.loads((self.folder / "statics").read_text()))
        for number in sorted(int(file.name.removeprefix("context-")) for file in image.folder.glob("context-*")):
            shard = read_shard(image, number)
            shard.objects.name[:] = [names.get(site, "") for site in shard.objects.site.tolist()]
            if len(shard.accesses):
                yield Shard(shard, thread=number)
