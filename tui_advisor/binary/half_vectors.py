"""Pairs of floats, which compilers keep in the low half of a register and work on with four-lane instructions."""

from dataclasses import replace

from tui_advisor.binary import isa
from tui_advisor.binary.graph import Block, Function
from tui_advisor.binary.isa import Instruction, Operation, Work, registers

_PAIR = 8  # bytes


def _is_of_four_floats(work: Work) -> bool:
    return work.flop > 0 and work.element == "f32" and work.lanes == 4


def half_vector_work(function: Function) -> dict[int, Work]:
    """By address, for the arithmetic whose upper two lanes are idle."""
    found: dict[int, Work] = {}
    if not any(_is_of_four_floats(isa.work(each)) for each in function.instructions()):
        return found
    at_end: dict[Block, int] = {}
    for block in function.blocks:
        halves = 0  # registers
        for before in block.predecessors:
            halves |= at_end.get(before, 0)
        for each in block.instructions:
            work = isa.work(each)
            if _is_of_four_floats(work) and each.reads & halves:
                found[each.address] = replace(work, lanes=2, flop=work.flop // 2)
            half = each.address in found or _moves_a_pair(each, work, halves)
            halves = halves & ~each.writes | (each.writes & registers.VECTOR) * half
        at_end[block] = 0 if block.calls else halves
    return found


def _moves_a_pair(instruction: Instruction, work: Work, halves: int) -> bool:
    sources = instruction.reads & registers.VECTOR
    if work.operation is not Operation.MOVE or sources.bit_count() + bool(work.loaded) != 1:
        return False
    return work.loaded == _PAIR or (not work.loaded and (work.element == "i64" or bool(sources & halves)))
