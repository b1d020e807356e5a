"""Finds the loops that the tracer may *sweep*: let run at full speed, and work out afterwards what they touched.

That needs every access to be made in every trip, at an address that moves by the same amount each time. The amount
need not be known: the tracer reads it from two trips that it follows.
"""

import math
from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import dataclass

from tui_advisor.binary import isa
from tui_advisor.binary.affine import affine_loop
from tui_advisor.binary.graph import Block, Loop
from tui_advisor.binary.isa import Instruction, registers
from tui_advisor.binary.liveness import Liveness
from tui_advisor.collect.tracing.sites import BlockSites

_Loads = frozenset[int]
_MOST_BLOCKS = 255  # they are counted in a byte


@dataclass(frozen=True)
class Sweep:
    usual: set[Block]  # a sweep ends where a trip leaves these: at an exit, a call or a conditional access
    every_trip: list[Block]  # those of them that no usual trip goes round, in order
    steering: _Loads  # loads from fixed places that addresses are made of, which the loop must not write

    def reached(self, block: Block) -> int:
        """How many of `every_trip` a trip has been through by the end of this block."""
        return sum(each.order <= block.order for each in self.every_trip)


def find_sweep(loop: Loop, sites: Mapping[Block, BlockSites], rare: Container[int], live: Liveness) -> Sweep | None:
    if loop.children or loop.entries[1:]:
        return None
    usual = {
        block
        for block in loop.blocks
        if not (block.callee or block.tables or block.address in rare) and sites[block].are_plain()
    }
    while True:
        ordered = _on_whole_trips(loop, usual)
        every_trip = _unavoidable(loop, ordered)
        usual = {block for block in ordered if block in every_trip or not sites[block].sites}
        if len(usual) == len(ordered):
            break
    detours = {to for block in usual for to in block.successors} & loop.blocks - usual
    if not usual or len(every_trip) > _MOST_BLOCKS or any(live.at_start[to] & registers.FLAGS for to in detours):
        return None
    accesses = {site["instruction"] for block in usual for site in sites[block].sites}
    steering = _Walk(Loop(loop.entries, usual, None), every_trip).steering(accesses)
    return None if steering is None else Sweep(usual, every_trip, steering)


def _on_whole_trips(loop: Loop, blocks: set[Block]) -> list[Block]:
    """Those of the blocks that lie on a way through them from the header back to it, in order."""
    reached: list[Block] = []
    for block in loop.ordered:
        if block in blocks and (block is loop.header or any(each in reached for each in block.predecessors)):
            reached.append(block)
    leading_back = {loop.header}
    for block in reached[::-1]:
        if leading_back.isdisjoint(block.successors):
            reached.remove(block)
        else:
            leading_back.add(block)
    return reached


def _unavoidable(loop: Loop, ordered: list[Block]) -> list[Block]:
    found, furthest = [], 0.0
    for block in ordered:
        if block.order >= furthest:
            found.append(block)
        onward = (math.inf if to is loop.header else to.order for to in block.successors if to in ordered)
        furthest = max(furthest, *onward)
    return found


class _Walk:
    """Goes through one trip, knowing which registers are the same in every trip, and which move evenly."""

    def __init__(self, loop: Loop, every_trip: list[Block]) -> None:
        self._steps = affine_loop(loop).steps
        self._trip = [(each, block in every_trip) for block in loop.ordered for each in block.instructions]
        self._writers = Counter(register for each, _ in self._trip for register in registers.members(each.writes))

    def steering(self, accesses: set[int]) -> _Loads | None:
        """None unless all these instructions' addresses move evenly."""
        # A step that was spilled is unknown to `affine_loop`. Such registers are taken to move evenly until refuted.
        adders = {
            register: each
            for each, sure in self._trip
            if sure and (register := isa.added_to(each)) is not None
            if self._writers[register] == 1 and register not in self._steps
        }
        while True:
            loads, refuted = self._walk(accesses, adders)
            if not refuted:
                return loads
            adders = {register: each for register, each in adders.items() if register not in refuted}

    def _walk(self, accesses: set[int], adders: dict[int, Instruction]) -> tuple[_Loads | None, set[int]]:
        fixed = registers.ALL & ~registers.mask(*self._writers)
        even = fixed | registers.mask(*self._steps, *adders)
        made_of: dict[int, _Loads] = {}
        needed: set[int] = set()
        refuted: set[int] = set()
        for each, sure in self._trip:
            pointers = registers.mask(*(n for at in each.memory for n in (at.base, at.index) if n is not None))
            if each.address in accesses:
                if pointers & ~even:
                    return None, set()
                needed.update(*(made_of.get(register, ()) for register in registers.members(pointers)))
            loads = frozenset([each.address] if each.memory else []).union(
                *(made_of.get(register, ()) for register in registers.members(each.reads))
            )
            moving = each.reads & ~fixed
            is_linear = not pointers & moving and isa.is_linear_in(each, moving)
            if (register := isa.added_to(each)) is not None and adders.get(register) is each:
                needed |= loads
                if not is_linear or moving != 1 << register:
                    refuted.add(register)
            stays = sure and not moving and isa.is_repeatable(each)
            moves_evenly = sure and is_linear and not moving & ~even
            fixed = fixed & ~each.writes | each.writes * stays
            even = even & ~each.writes | each.writes * stays | (each.writes & registers.GENERAL) * moves_evenly
            made_of |= dict.fromkeys(registers.members(each.writes), loads)
        return frozenset(needed), refuted
