"""Innermost loops whose trips can be read from a register on the way out, so that nothing is added to their body."""

from dataclasses import dataclass

from tui_advisor.binary import isa
from tui_advisor.binary.affine import affine_loop
from tui_advisor.binary.graph import Block, Loop
from tui_advisor.binary.isa import registers

# A 32-bit register that is not the loop's bound might wrap round with a longer step.
_LONGEST_UNTESTED_STEP = 4


@dataclass(frozen=True)
class Induction:
    blocks: frozenset[Block]  # the loop less its calls, across which neither the register nor its start is safe
    block: Block  # where the register takes its step
    register: int
    step: int
    bits: int


def find_induction(loop: Loop) -> Induction | None:
    blocks = frozenset(block for block in loop.blocks if not block.calls)
    if loop.children or len(loop.entries) > 1 or any(block.tables for block in loop.blocks):
        return None
    latches = [block for block in loop.latches if block in blocks]
    writers: dict[int, list[tuple[Block, isa.Instruction]]] = {}
    tested = 0
    for block in blocks:
        for instruction in block.instructions:
            for register in registers.members(instruction.writes & registers.GENERAL):
                writers.setdefault(register, []).append((block, instruction))
        if not loop.blocks.issuperset(block.successors):
            setters = (each for each in reversed(block.instructions) if each.writes & registers.FLAGS)
            tested |= next((each.reads for each in setters), 0)

    found = []
    for register, ((block, instruction), *others) in sorted(writers.items()):
        update = isa.linear_update(instruction)
        if others or not update or register == registers.STACK_POINTER or not latches:
            continue
        if not all(block.dominates(latch) for latch in latches):
            continue
        if update.terms == ((register, 1),):
            step: int | None = update.constant
        else:  # it takes the value of another register, which is only known along whole trips
            step = affine_loop(loop).constant_step(register) if blocks == loop.blocks else None
        if step and (tested >> register & 1 or abs(step) <= (_LONGEST_UNTESTED_STEP if update.bits == 32 else 1 << 20)):
            found.append(Induction(blocks, block, register, step, update.bits))
    return max(found, key=lambda each: (tested >> each.register & 1, each.bits), default=None)
