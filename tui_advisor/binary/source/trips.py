"""The trip count of a machine loop whose counter runs between constants, or over a constant distance."""

from functools import cache

from tui_advisor.binary import isa
from tui_advisor.binary.affine import CONSTANT, affine_loop, changed_by
from tui_advisor.binary.graph import Block, Loop
from tui_advisor.binary.isa import Instruction, registers

_Value = tuple[tuple[Block, int, int] | None, int]  # a register at a position in a block, or nothing; plus a constant
_MOST_STEPS = 64


@cache
def constant_trips(loop: Loop) -> int | None:
    """For a loop that is left only at its end. It may be one too few where the test is not for equality."""
    if len(loop.exits) != 1 or not (count := _count(loop)):
        return None
    start, end, step = count
    trips = (end[1] - start[1]) // step
    return trips if start[0] == end[0] and trips > 0 else None


def starts_from_constant(loop: Loop) -> bool:
    return (count := _count(loop)) is not None and count[0][0] is None


def unit_counters(loop: Loop) -> dict[int, int | None]:
    """The registers that each trip increases by one, and their first values where those are constants."""
    entering = [block for block in loop.header.predecessors if block not in loop.blocks]
    counters = [register for register, step in affine_loop(loop).steps.items() if step == {CONSTANT: 1}]
    starts = {each: _value(entering[0], len(entering[0].instructions), each) for each in counters if entering}
    return {each: None if base or entering[1:] else value for each, (base, value) in starts.items()}


def _count(loop: Loop) -> tuple[_Value, _Value, int] | None:
    """The first value, the limit and the step of the counter that a loop's first exit tests."""
    entering = [block for block in loop.header.predecessors if block not in loop.blocks]
    setter = _flag_setter(loop.exits[0][0]) if loop.exits else None
    if len(loop.entries) > 1 or len(entering) != 1 or not setter or setter.memory:
        return None
    steps = {register: affine_loop(loop).steps.get(register) for register in registers.members(setter.reads)}
    counters = [(register, step[CONSTANT]) for register, step in steps.items() if step and step.keys() == {CONSTANT}]
    limits = [register for register, step in steps.items() if step == {}]
    if len(counters) != 1 or len(counters) + len(limits) != len(steps):
        return None
    (counter, step), before = counters[0], entering[0]
    start = _value(before, len(before.instructions), counter)
    end = _value(before, len(before.instructions), limits[0]) if limits else (None, isa.compared_constant(setter))
    return start, end, step


def has_counter(loop: Loop) -> bool:
    """Whether it is left by a test of a register that each of its trips steps once."""
    setters = filter(None, (_flag_setter(block) for block, _ in loop.exits if block.loop is loop))
    return any(affine_loop(loop).steps.get(register) for each in setters for register in registers.members(each.reads))


def _flag_setter(test: Block) -> Instruction | None:
    return next((each for each in reversed(test.instructions) if each.writes & registers.FLAGS), None)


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
