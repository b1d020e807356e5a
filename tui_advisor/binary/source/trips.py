"""The trip count of a machine loop whose counter runs between constants, or over a constant distance."""

from functools import cache

from tui_advisor.binary import isa
from tui_advisor.binary.affine import CONSTANT, affine_loop, changed_by
from tui_advisor.binary.graph import Block, Loop
from tui_advisor.binary.isa import registers

_Value = tuple[tuple[Block, int, int] | None, int]  # a register at a position in a block, or nothing; plus a constant
_MOST_STEPS = 64


@cache
def constant_trips(loop: Loop) -> int | None:
    """For a loop that is left only at its end. It may be one too few where the test is not for equality."""
    entering = [block for block in loop.header.predecessors if block not in loop.blocks]
    if len(loop.entries) > 1 or len(loop.exits) != 1 or not entering:
        return None
    test = loop.exits[0][0]
    setter = next((each for each in reversed(test.instructions) if each.writes & registers.FLAGS), None)
    if not setter or setter.memory:
        return None
    steps = {register: affine_loop(loop).steps.get(register) for register in registers.members(setter.reads)}
    counters = [(register, step[CONSTANT]) for register, step in steps.items() if step and step.keys() == {CONSTANT}]
    limits = [register for register, step in steps.items() if step == {}]
    if len(counters) != 1 or len(counters) + len(limits) != len(steps):
        return None
    (counter, step), before = counters[0], entering[0]
    start = _value(before, len(before.instructions), counter)
    end = _value(before, len(before.instructions), limits[0]) if limits else (None, isa.compared_constant(setter))
    trips = (end[1] - start[1]) // step
    return trips if start[0] == end[0] and trips > 0 and len(entering) == 1 else None


def _value(block: Block, position: int, register: int) -> _Value:
    """What a register holds before an instruction, traced back through copies and constant offsets."""
    offset = 0
    for _ in range(_MOST_STEPS):
        writer = next((n for n in reversed(range(position)) if changed_by(block.instructions[n]) >> register & 1), None)
        if writer is None:
            if not block.dominator or _changed_since_dominator(block) >> register & 1:
                break
            block = block.dominator
            position = len(block.instructions)
            continue
        update = isa.linear_update(block.instructions[writer])
        if not update or len(update.terms) > 1 or any(factor != 1 for _, factor in update.terms):
            return (block, writer + 1, register), offset
        offset += update.constant
        if not update.terms:
            return None, offset
        position, register = writer, update.terms[0][0]
    return (block, 0, register), offset


def _changed_since_dominator(block: Block) -> int:
    changed, seen, pending = 0, {block.dominator}, list(block.predecessors)
    for between in pending:
        if between not in seen:
            seen.add(between)
            pending += between.predecessors
            for instruction in between.instructions:
                changed |= changed_by(instruction)
    return changed
