"""The copy that counts: a counter on few edges, and on the instructions whose work varies."""

import math
from collections.abc import Container
from dataclasses import dataclass
from itertools import count

from tui_advisor import libraries
from tui_advisor.binary import isa
from tui_advisor.binary.graph import Block, Function
from tui_advisor.binary.isa import Flow, Instruction, registers
from tui_advisor.binary.isa.x86_64.assembler import Fixup
from tui_advisor.binary.liveness import Liveness
from tui_advisor.collect.rewriter.copier import Copier, FragmentWriter
from tui_advisor.collect.rewriter.flow_network import OUTSIDE, Arc, span
from tui_advisor.collect.rewriter.fragment import Fragment, Order
from tui_advisor.collect.rewriter.induction import Induction, find_induction
from tui_advisor.project.tables import Int, Table

WORD = 8
_TRIPS = 8  # assumed of every loop, to tell hot edges from cold


@dataclass
class Arcs(Table):
    """A function's flow network. Its ends are block addresses: 0 for the outside, and one block's for that block."""

    source: Int
    target: Int
    kind: Int
    tail: Int
    head: Int
    counter: Int  # -1 for an arc of the tree
    step: Int  # what one pass adds to the counter; for an arc of the tree, its sign
    first: Int  # its subtree
    end: Int


BLOCK, EDGE, ENTRY, DISPATCH, TAIL_CALL, OTHER = range(6)


@dataclass
class Meters(Table):
    """Counters that sum what an instruction does, and the factor that turns each into lanes or bytes."""

    instruction: Int
    counter: Int
    lanes: Int
    loaded: Int
    stored: Int


@dataclass
class CountingFragment:
    fragment: Fragment
    counters: int
    nodes: int
    arcs: Arcs
    meters: Meters
    sites: dict[int, int]  # the arc whose flow is each linked call's count
    dispatches: list[tuple[int, int]]  # the edges of table jumps: the arcs of the jump's block and of the arrival
    catches: bool  # control can come back from the original and run on


def counting_fragment(function: Function, order: Order) -> CountingFragment:
    return _Counting(FragmentWriter(function, order)).build()


def _frequency(block: Block, other: Block | None = None) -> float:
    """A guess at how often a block runs, or the edge from it to another."""
    loop = block.loop
    while loop and other and other not in loop.blocks:
        loop = loop.parent
    if not loop:
        return 1 / _TRIPS if block.loop is None and not block.successors and block.calls else 1
    always = all(block.dominates(latch) for latch in loop.latches[:4])
    return float(_TRIPS ** min(loop.depth, 16) * (1 if always else 0.5))


class _Counting(Copier):
    def __init__(self, writer: FragmentWriter) -> None:
        super().__init__(writer, writer.function.blocks)
        self.function = function = writer.function
        self.live = Liveness(function, cautious=True)
        self.words = count(0, WORD)
        self.meters: list[tuple[int, int, int, int, int]] = []
        self.arcs: dict[tuple[int, Block | None, Block | None], Arc] = {}
        inductions = {found.block: found for loop in function.loops if (found := find_induction(loop))}
        self._connect(inductions)
        span(list(self.arcs.values()), 2 * len(function.blocks) + 1)
        self.counters = {key: next(self.words) for key, arc in self.arcs.items() if arc.counted}
        self.inductions: dict[Block, tuple[Induction, int]] = {}  # by each of its blocks, with the word for its start
        for block, induction in inductions.items():
            if (BLOCK, block, block) in self.counters:
                self.inductions |= dict.fromkeys(induction.blocks, (induction, next(self.words)))

    def _connect(self, inductions: Container[Block]) -> None:
        """Each block is an arc from an odd node to the next even one."""

        def add(kind: int, source: Block | None, target: Block | None, cost: float) -> None:
            tail, head = 2 * source.order + 2 if source else OUTSIDE, 2 * target.order + 1 if target else OUTSIDE
            self.arcs[kind, source, target] = Arc(head, tail, cost) if kind == BLOCK else Arc(tail, head, cost)

        add(ENTRY, None, self.function.entry, 0.9)
        for block in self.writer.patches.returns:
            add(OTHER, None, block, 0)
        for block in self.function.blocks:
            add(BLOCK, block, block, -1 if block in inductions else _frequency(block))
            if block.callee and block.last.flow is Flow.BRANCH:
                add(TAIL_CALL, block, None, 1)
            if block.calls or block.tables or not block.successors:
                # A call may never come back, or come back twice, so only the tree can know this arc.
                add(OTHER, block, None, math.inf)
            for to in block.successors:
                if block.tables:
                    add(DISPATCH, None, to, 2 * _frequency(to))
                else:
                    detour = block.last.flow is Flow.BRANCH and to.address == block.last.target
                    share = 1.01 / len(block.successors) if to.order > block.order else 1.01
                    add(EDGE, block, to, _frequency(block, to) * share * (2.5 if detour else 1))
        # Landing pads too small to patch run in the original. Their copies still have to hang in the tree.
        for block in self.function.landing_pads:
            if (OTHER, None, block) not in self.arcs:
                add(OTHER, None, block, 0)

    def build(self) -> CountingFragment:
        assembler, entry = self.assembler, self.function.entry
        assembler.label("entry")
        self._probe(ENTRY, None, entry)
        self.write()
        for block in self.writer.patches.returns:
            assembler.label(("return", block))
            self._probe(OTHER, None, block)
            assembler.jump(self.label(block))

        rows = []
        for (kind, source, target), arc in self.arcs.items():
            counter = self.counters.get((kind, source, target), -WORD) // WORD
            induction = self._stepping(source) if kind == BLOCK and source else None
            step = abs(induction.step) if induction else 1 if arc.counted else arc.sign
            ends = source.address if source else 0, target.address if target else 0
            rows.append((*ends, kind, arc.tail, arc.head, counter, step, arc.subtree.start, arc.subtree.stop))
        row_of = {key: row for row, key in enumerate(self.arcs)}
        blocks = self.function.blocks
        return CountingFragment(
            self.writer.finish(["entry"]),
            next(self.words) // WORD,
            2 * len(blocks) + 1,
            Arcs.from_rows(rows),
            Meters.from_rows(self.meters),
            {b.last.address: row_of.get((TAIL_CALL, b, None), row_of[BLOCK, b, b]) for b in blocks if b.callee},
            [(row_of[BLOCK, b, b], row_of[DISPATCH, None, to]) for b in blocks if b.tables for to in b.successors],
            self._catches(),
        )

    def _catches(self) -> bool:
        reached = list(self.writer.patches.returns)
        seen = set(reached)
        for block in reached:
            reached += (to for to in block.successors if to not in seen)
            seen.update(block.successors)
        return any(block.last.flow is Flow.RETURN or block.loop for block in seen)

    def _stepping(self, block: Block) -> Induction | None:
        induction, _ = self.inductions.get(block, (None, 0))
        return induction if induction and induction.block is block else None

    def has_probe(self, source: Block | None, target: Block) -> bool:
        left = self.inductions.get(source) if source else None
        return (EDGE if source else DISPATCH, source, target) in self.counters or left is not self.inductions.get(
            target
        )

    def write_probe(self, source: Block | None, target: Block) -> None:
        self._probe(EDGE if source else DISPATCH, source, target)

    def _probe(self, kind: int, source: Block | None, target: Block) -> None:
        live, entered = self.live.at_start[target], self.inductions.get(target)
        if entered:
            live |= 1 << entered[0].register
        if (left := self.inductions.get(source) if source else None) is not entered:
            if left:
                self._leave_loop(*left, live)
            if entered:
                self.assembler.store(entered[0].register, entered[1], Fixup.COUNTER)
        if (counter := self.counters.get((kind, source, target))) is not None:
            self.assembler.increment(counter, live)

    def _leave_loop(self, induction: Induction, start: int, live: int) -> None:
        counter = self.counters[BLOCK, induction.block, induction.block]
        self.assembler.add_progress(counter, induction.register, induction.bits, induction.step > 0, start, live)

    def before_leaving(self, block: Block) -> None:
        live = registers.ALL & ~registers.FLAGS
        if block in self.inductions:
            self._leave_loop(*self.inductions[block], live)
        if (counter := self.counters.get((TAIL_CALL, block, None))) is not None:
            self.assembler.increment(counter, live)
        if block.callee and block.callee.imported:
            buffers = [buffer for buffer in libraries.library_call(block.callee.symbol).buffers if buffer.length]
            if buffers:
                writes = sum(buffer.write for buffer in buffers)
                counter = self._meter(block.last, 0, len(buffers) - writes, writes)
                factors = [registers.ARGUMENTS[position] for position in buffers[0].length]
                self.assembler.add_product(counter, factors, registers.PASSED | registers.PRESERVED)

    def _meter(self, instruction: Instruction, lanes: int, loaded: int, stored: int, counter: int | None = None) -> int:
        counter = next(self.words) if counter is None else counter
        self.meters.append((instruction.address, counter // WORD, lanes, loaded, stored))
        return counter

    def write_body(self, block: Block) -> None:
        body = self.body(block)
        counter = None if self._stepping(block) else self.counters.get((BLOCK, block, block))
        metered = any(each.repeat_count is not None or each.lane_mask is not None for each in body)
        if counter is None and not metered:
            super().write_body(block)
            return
        # An induction register is read by the probes on the loop's exits, whatever the program does with it.
        kept = 1 << self.inductions[block][0].register if block in self.inductions else 0
        lives = [live | kept for live in [*self.live.before_each(block), self.live.at_end[block]][: len(body) + 1]]
        place = next((n for n, live in enumerate(lives) if not live & registers.FLAGS), 0)
        masks: dict[tuple[int, int], int] = {}
        for n, live in enumerate(lives):
            if n == place and counter is not None:
                self.assembler.increment(counter, live)
            if n < len(body):
                self._write_meter(body[n], live, masks)
                self.move(body[n])
                masks = {key: word for key, word in masks.items() if not body[n].writes >> key[0] & 1}

    def _write_meter(self, instruction: Instruction, live: int, masks: dict[tuple[int, int], int]) -> None:
        """`masks` holds the counters of masks that have not changed since they were added up."""
        if (register := instruction.repeat_count) is not None:
            loaded = sum(operand.size for operand in instruction.memory if operand.reads)
            stored = sum(operand.size for operand in instruction.memory if operand.writes)
            if stored:  # a compare or scan stops early
                self.assembler.add_product(self._meter(instruction, 0, loaded, stored), [register], live)
        elif (mask := instruction.lane_mask) is not None and mask >= registers.FIRST_MASK:
            work = isa.work(instruction)
            if work.flop or instruction.memory:
                if (key := (mask, work.lanes)) not in masks:
                    masks[key] = next(self.words)
                    self.assembler.add_active_lanes(masks[key], mask, work.lanes, live)
                self._meter(instruction, 1, 0, 0, masks[key])
