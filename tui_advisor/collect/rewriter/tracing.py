"""The copies that the memory pass runs.

The *traced* copy calls the tracer at the start of each block, and captures the registers that its addresses are made
of. At a loop's header the tracer can divert it to a *free-running* copy of that loop, which comes back after a given
number of trips, at the loop's exits, or at a rare block. It serves for trips that are skipped, and for those that are
swept (tracing/sweeps.py). Calls from there, and calls that the tracer declines, run in
a *plain* copy.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from tui_advisor.binary.graph import Block, Function, Loop
from tui_advisor.binary.isa import Flow, Instruction, registers
from tui_advisor.binary.isa.x86_64.assembler import BELOW, NOT_EQUAL, RED_ZONE, Fixup
from tui_advisor.binary.liveness import Liveness
from tui_advisor.collect.rewriter.copier import Copier, FragmentWriter
from tui_advisor.collect.rewriter.fragment import Fragment, Order
from tui_advisor.collect.tracing.records import array_length, kinds, offset, pack
from tui_advisor.collect.tracing.sites import BlockSites, role_fields
from tui_advisor.collect.tracing.sweeps import Sweep, find_sweep

_HOOK, _ARMED, _COUNTDOWN, _SPARE, _SWEEPING, _REACHED, _CAPTURES = (
    offset("area", field) for field in ("hook", "armed", "countdown", "spare", "sweeping", "reached", "captures")
)
_VISITS = _CAPTURES + 8 * array_length("area", "captures")
_RARE_VISITS = 8  # how often a rare block calls the tracer back
_PLAIN, _HEADER, _ENTRY, _RETURN = map(kinds("block_kind").index, ("plain", "header", "entry", "return"))


@dataclass
class TracingFragment:
    """Its records number blocks, loops and sites from 0, and hold addresses in the module's file."""

    fragment: Fragment
    blocks: Any
    loops: Any
    sites: Any


def tracing_fragment(function: Function, order: Order) -> TracingFragment:
    writer = FragmentWriter(function, order)
    assembler, returns = writer.assembler, writer.patches.returns
    plain, traced = _Plain(writer, function.blocks), _Traced(writer)
    assembler.label("entry")
    assembler.compare_byte(_ARMED, 0)
    assembler.branch(NOT_EQUAL, "traced")
    assembler.label("plain")
    plain.write()
    assembler.label("traced")
    assembler.call_hook(_HOOK, 0, "plain")
    traced.write()
    for number, block in enumerate(returns, 1 + len(function.blocks)):
        assembler.label(("return", block))
        assembler.call_hook(_HOOK, number, plain.label(block))
        assembler.jump(traced.label(block))
    sweeps: dict[Loop, Sweep] = {}
    if function.loops:
        live = Liveness(function, cautious=True)
        for loop in function.loops:
            if sweep := find_sweep(loop, traced.sites, order.rare, live):
                sweeps[loop] = sweep
            _FreeRunning(writer, loop, traced, live, sweep).write()

    number_of: dict[Loop | None, int] = {None: -1} | {loop: number for number, loop in enumerate(function.loops)}
    nest = max((loop.depth for loop in function.loops), default=0)
    red_zone = 0 if any(block.calls for block in function.blocks) else RED_ZONE
    blocks = [{"address": function.address, "kind": _ENTRY, "loop": -1, "nest": nest}]
    sites: list[dict[str, int]] = []
    for block in function.blocks:
        own = traced.sites[block].sites
        blocks.append({
            "address": block.address,
            "kind": _HEADER if _is_header(block) else _PLAIN,
            "loop": number_of[block.loop],
            "first_site": len(sites),
            "sites": len(own),
            "call": block.last.address if block.calls else 0,
            "ends_call": not block.successors and not block.calls,
            "red_zone": red_zone,
        })  # fmt: skip
        sites += own
    steering = {load for sweep in sweeps.values() for load in sweep.steering}
    for site in sites:
        site["steers"] = site["instruction"] in steering
    for loop, sweep in sweeps.items():
        for block, following in pairwise(sweep.every_trip):
            blocks[1 + block.order]["next_swept"] = following.order - block.order
        for block in loop.blocks - sweep.usual:
            blocks[1 + block.order]["detour"] = True
    blocks += [{"address": block.address, "kind": _RETURN, "loop": -1} for block in returns]
    loops = [
        {"header": loop.header.address, "parent": number_of[loop.parent], "depth": loop.depth, "sweeps": loop in sweeps}
        for loop in function.loops
    ]
    fragment = writer.finish(["plain", "traced"])
    return TracingFragment(fragment, pack("block", blocks), pack("loop", loops), pack("site", sites))


def _is_header(block: Block) -> bool:
    return block.loop is not None and block in block.loop.entries


class _Plain(Copier):
    callee_entry = "plain"


class _Traced(Copier):
    callee_entry = "traced"

    def __init__(self, writer: FragmentWriter) -> None:
        function = writer.function
        super().__init__(writer, function.blocks)
        roles = role_fields(writer.order.roles)
        self.sites = {block: BlockSites(function, block, roles) for block in function.blocks}

    def write_body(self, block: Block) -> None:
        self.assembler.call_hook(_HOOK, 1 + block.order, ("free", block) if _is_header(block) else None)
        for instruction in self.body(block):
            self._capture(block, instruction)
            self.move(instruction)
        if block.last.flow is not Flow.NEXT:
            self._capture(block, block.last)

    def _capture(self, block: Block, instruction: Instruction) -> None:
        for register, word, size in self.sites[block].captures.get(instruction.address, ()):
            self.assembler.store(register, _CAPTURES + 8 * word, size=size)

    def before_leaving(self, block: Block) -> None:
        self.assembler.set_byte(_ARMED, 1)


class _FreeRunning(_Plain):
    def __init__(
        self, writer: FragmentWriter, loop: Loop, traced: _Traced, live: Liveness, sweep: Sweep | None
    ) -> None:
        super().__init__(writer, loop.blocks)
        self.loop, self.traced, self.live, self.sweep = loop, traced, live, sweep
        self.rare = [
            block
            for block in self.blocks
            if block.address in writer.order.rare
            and block not in loop.entries
            and not live.at_start[block] & registers.FLAGS
        ]
        self.register = self._spare_register()
        self.detours: list[Block] = []

    def _spare_register(self) -> int | None:
        """One to borrow for the countdown of a tight loop, which a counter in memory would slow."""
        flags_live = any(self.live.at_start[block] & registers.FLAGS for block in self.loop.entries)
        if flags_live or self.loop.children or any(block.callee or block.tables for block in self.blocks):
            return None
        unused = registers.GENERAL & ~registers.mask(registers.STACK_POINTER, registers.FRAME_POINTER)
        for block in self.blocks:
            for instruction in block.instructions:
                unused &= ~(instruction.reads | instruction.writes)
        return next(registers.members(unused), None)

    def write(self) -> None:
        assembler = self.assembler
        assembler.align(64, self.blocks[0].address)
        super().write()
        for block in self.loop.entries:
            assembler.label(("free", block))
            if self.register is not None:
                assembler.store(self.register, _SPARE)
                assembler.load(self.register, _COUNTDOWN)
            assembler.jump((self, "trip", block))
        for block in dict.fromkeys((*self.loop.entries, *self.rare, *self.detours)):
            assembler.label((self, "back", block))
            self._return_register()
            assembler.jump(self.traced.label(block))

    def label(self, block: Block) -> Hashable:
        return (self, block) if block in self.loop.blocks else self.traced.label(block)

    def write_body(self, block: Block) -> None:
        if block in self.loop.entries:
            self.assembler.count_down(_COUNTDOWN, self.register, (self, "back", block), self.live.at_start[block])
            self.assembler.label((self, "trip", block))
        elif block in self.rare:
            self.assembler.compare_byte(_VISITS + 1 + block.order, _RARE_VISITS, Fixup.NUMBER)
            self.assembler.branch(BELOW, (self, "back", block))
        super().write_body(block)

    def has_probe(self, source: Block | None, target: Block) -> bool:
        return self._ends_sweep(source, target) or (self.register is not None and target not in self.loop.blocks)

    def write_probe(self, source: Block | None, target: Block) -> None:
        if self.sweep and source and self._ends_sweep(source, target):
            self.assembler.set_byte(_REACHED, self.sweep.reached(source))
        if target in self.loop.blocks:
            self.detours.append(target)
            self.assembler.compare_byte(_SWEEPING, 0)
            self.assembler.branch(NOT_EQUAL, (self, "back", target))
        else:
            self._return_register()

    def _ends_sweep(self, source: Block | None, target: Block) -> bool:
        return self.sweep is not None and source in self.sweep.usual and target not in self.sweep.usual

    def _return_register(self) -> None:
        if self.register is not None:
            self.assembler.store(self.register, _COUNTDOWN)
            self.assembler.load(self.register, _SPARE)
