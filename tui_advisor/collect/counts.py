"""The counting pass: plans the copies and their counters, and turns counters back into runs of blocks and edges."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from tui_advisor.addresses import OFFSET_MASK
from tui_advisor.binary.elf import Module
from tui_advisor.collect.images import ProcessImage
from tui_advisor.collect.instrumenting import InstrumentingCollector
from tui_advisor.collect.passes import Shard
from tui_advisor.collect.rewriter.clones import Copy, plan_copies
from tui_advisor.collect.rewriter.counting import (
    BLOCK,
    EDGE,
    ENTRY,
    WORD,
    Arcs,
    CountingFragment,
    Meters,
    counting_fragment,
)
from tui_advisor.collect.rewriter.fragment import Link, Order
from tui_advisor.collect.rewriter.linker import Placed, write_plan
from tui_advisor.libraries import Role
from tui_advisor.project.counts import Amounts, Calls, Copies, CountsShard, Runs
from tui_advisor.project.tables import Int, Table, Tables


@dataclass
class _Placements(Table):
    """Each copy, and where its rows start in the other tables."""

    function: Int
    caller: Int
    arcs: Int
    meters: Int


@dataclass
class _Dispatches(Table):
    """Edges of table jumps. Only the arcs of their two ends are known."""

    jump: Int
    arrival: Int


@dataclass
class _Layout(Tables):
    """What the counters mean. Counters and nodes are numbered across all copies, and addresses are untagged."""

    copies: _Placements
    arcs: Arcs
    meters: Meters
    calls: Calls  # `count` holds the row of an arc
    dispatches: _Dispatches


class _LayoutBuilder:
    def __init__(self) -> None:
        self.words = self.nodes = self.arc_count = self.meter_count = 0
        self.copies: list[tuple[int, int, int, int]] = []
        self.arcs: list[Arcs] = []
        self.meters: list[Meters] = []
        self.calls: list[tuple[int, int, int, int]] = []
        self.dispatches: list[tuple[int, int]] = []

    def add(self, function: int, caller: int, counting: CountingFragment, callees: Mapping[int, int]) -> None:
        arcs, first = counting.arcs, self.arc_count
        tag = function & ~OFFSET_MASK
        self.calls += ((len(self.copies), tag + site, to, first + counting.sites[site]) for site, to in callees.items())
        self.dispatches += ((first + jump, first + arrival) for jump, arrival in counting.dispatches)
        self.copies.append((function, caller, first, self.meter_count))
        nodes = {name: getattr(arcs, name) + self.nodes for name in ("tail", "head", "first", "end")}
        self.arcs.append(replace(arcs, counter=np.where(arcs.counter < 0, -1, arcs.counter + self.words), **nodes))
        if len(counting.meters):
            self.meters.append(replace(counting.meters, counter=counting.meters.counter + self.words))
        self.words += counting.counters
        self.nodes += counting.nodes
        self.arc_count += len(arcs)
        self.meter_count += len(counting.meters)

    def layout(self) -> _Layout:
        return _Layout(
            _Placements.from_rows(self.copies),
            Arcs.concatenate(self.arcs),
            Meters.concatenate(self.meters),
            Calls.from_rows(self.calls),
            _Dispatches.from_rows(self.dispatches),
        )


class CountsCollector(InstrumentingCollector):
    library = "counts"
    can_pause = True

    def prepare(self) -> Mapping[str, str]:
        builder = _LayoutBuilder()
        plans = [
            self._place(*each, builder)
            for each in self.functions_by_module([role for role in Role if role.instrumented])
        ]
        for plan in plans:
            plan(np.uint64(max(builder.words, 1)).tobytes())
        builder.layout().save(self.folder / "layout.npz")
        return {}

    def _place(self, module: Module, functions: list[int], builder: _LayoutBuilder) -> partial[None]:
        """Lays out a module's copies. Its plan is written once the size of a thread's counters is known."""
        fragments = self.rewrite(counting_fragment, module, map(Order, functions))
        seconds = {site - module.tag: time for site, time in self.seconds_under.items()}
        copies = plan_copies(fragments, seconds)
        shared = {function: index for index, function in enumerate(functions)}

        def callee(copy: Copy, link: Link) -> int:
            return copy.callees.get(link.site, shared[link.callee])

        placed, first = [], len(builder.copies)
        for copy in copies:
            counting = fragments[copy.function]
            placed.append(Placed(counting.fragment, builder.words * WORD, patched=copy.caller < 0))
            callees = {link.site: first + callee(copy, link) for link in counting.fragment.links}
            builder.add(module.tag + copy.function, first + copy.caller if copy.caller >= 0 else -1, counting, callees)
        return partial(write_plan, self.folder, module, placed, lambda index, link: callee(copies[index], link))

    @cached_property
    def _layout(self) -> _Layout:
        return _Layout.load(self.folder / "layout.npz")

    def harvest(self, image: ProcessImage) -> Iterator[Shard]:
        counters = _read_counters(image)
        if counters.any():
            patched = [int(file.name.removeprefix("patched-"), 16) for file in image.folder.glob("patched-*")]
            yield Shard(_shard(self._layout, counters, patched))


def _read_counters(image: ProcessImage) -> Int:
    areas = (image.array(file.name, np.int64) for file in image.folder.glob("counters-*"))
    total = np.atleast_1d(sum((area for area in areas if len(area)), np.int64(0)))
    pauses = image.array("pauses", np.int64)
    if not len(pauses):
        return total
    return pauses[1:] if pauses[0] else pauses[1:] + total


def _flows(arcs: Arcs, counters: Int) -> Int:
    counted = arcs.counter >= 0
    flows = np.where(counted, counters[arcs.counter] // np.abs(arcs.step), 0)
    net = np.zeros(max(arcs.head.max(), arcs.tail.max()) + 2, np.int64)
    np.add.at(net, arcs.head + 1, flows)
    np.subtract.at(net, arcs.tail + 1, flows)
    below = net.cumsum()
    # A thread that was stopped in mid-function leaves the flow out of balance by one.
    return np.where(counted, flows, arcs.step * (below[arcs.end] - below[arcs.first])).clip(0)


def _shard(layout: _Layout, counters: Int, patched: list[int]) -> CountsShard:
    copies, arcs, meters = layout.copies, layout.arcs, layout.meters
    tag = copies.function & ~OFFSET_MASK
    kept = np.isin(tag, patched)
    row = np.append(np.cumsum(kept) - 1, -1)  # so that -1 stays -1
    flows = _flows(arcs, counters)
    copy_of_arc = copies.arcs.searchsorted(np.arange(len(arcs)), "right") - 1

    def runs(arc: Int, target: Int, count: Int) -> Runs:
        copy = copy_of_arc[arc]
        return Runs(row[copy], tag[copy] + arcs.source[arc], np.where(target, tag[copy] + target, 0), count).take(
            count > 0
        )

    plain = np.flatnonzero((arcs.kind == BLOCK) | (arcs.kind == EDGE))
    # Jumps that share a target share its arrivals, in proportion to how often each ran.
    jump, arrival = layout.dispatches.jump, layout.dispatches.arrival
    share = flows[jump] / np.bincount(arrival, flows[jump], len(arcs))[arrival].clip(1)
    copy_of_meter = copies.meters.searchsorted(np.arange(len(meters)), "right") - 1
    amount = counters[meters.counter]
    return CountsShard(
        Copies(copies.function, row[copies.caller], flows[arcs.kind == ENTRY]).take(kept),
        Calls(row[layout.calls.copy], layout.calls.site, row[layout.calls.callee], flows[layout.calls.count]).take(
            flows[layout.calls.count] > 0
        ),
        Runs.concatenate([
            runs(plain, np.where(arcs.kind[plain] == EDGE, arcs.target[plain], 0), flows[plain]),
            runs(jump, arcs.target[arrival], np.rint(flows[arrival] * share).astype(np.int64)),
        ]),
        Amounts(
            row[copy_of_meter],
            tag[copy_of_meter] + meters.instruction,
            np.where(meters.lanes, amount, -1),
            amount * meters.loaded,
            amount * meters.stored,
        ).take(kept[copy_of_meter]),
    )  # fmt: skip
