"""General registers as linear functions of their values at a loop's header, or at the function's entry."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from tui_advisor.binary import isa
from tui_advisor.binary.graph import Block, Function, Loop
from tui_advisor.binary.isa import Flow, Instruction, MemoryOperand, registers

CONSTANT = -1
Linear = dict[int, int]  # the factor of each register's starting value, and of CONSTANT; no zeros
Values = dict[int, Linear]  # a register that is missing holds something else


def combine(terms: Iterable[tuple[Linear, int]]) -> Linear:
    total: Linear = {}
    for linear, factor in terms:
        for symbol, part in linear.items():
            total[symbol] = total.get(symbol, 0) + part * factor
    return {symbol: factor for symbol, factor in total.items() if factor}


def changed_by(instruction: Instruction) -> int:
    """The general registers that it, or its callee by the ABI, may change."""
    return (~registers.PRESERVED if instruction.flow is Flow.CALL else instruction.writes) & registers.GENERAL


def _evaluate(values: Values, terms: Iterable[tuple[int | None, int]], constant: int) -> Linear | None:
    known = [(values.get(register), factor) for register, factor in terms if register is not None]
    parts = [(linear, factor) for linear, factor in known if linear is not None]
    return combine([*parts, ({CONSTANT: 1}, constant)]) if len(parts) == len(known) else None


def _advance(values: Values, instruction: Instruction, constants: bool) -> None:
    if changed := changed_by(instruction):
        reads = instruction.reads
        update = isa.linear_update(instruction) if constants or any(reads >> known & 1 for known in values) else None
        result = _evaluate(values, update.terms, update.constant) if update else None
        for register in registers.members(changed):
            values.pop(register, None)
        if update and result is not None:
            values[update.register] = result


def _agreed(states: list[Values]) -> Values:
    return {register: value for register, value in states[0].items() if all(s.get(register) == value for s in states)}


def _propagate(
    blocks: list[Block], start: Values, constants: bool = True
) -> tuple[dict[Block, Values], dict[int, Linear | None]]:
    """The values at each block's end, and each memory instruction's address, on a pass that starts at `blocks[0]`.

    Without `constants`, only what derives from the starting values is followed, which is much less work.
    """
    at_start: dict[Block, Values] = {}
    at_end: dict[Block, Values] = {}
    addresses: dict[int, Linear | None] = {}
    changed = True
    while changed:
        changed = False
        for block in blocks:
            earlier = [at_end[before] for before in block.predecessors if before in at_end]
            values = (
                start
                if block is blocks[0]
                else _agreed([*earlier, at_start.get(block, earlier[0])] if earlier else [{}])
            )
            if at_start.get(block) == values:
                continue
            changed, at_start[block], values = True, values, dict(values)
            for instruction in block.instructions:
                if instruction.memory:
                    addresses[instruction.address] = _address(values, instruction.memory[0])
                _advance(values, instruction, constants)
            at_end[block] = values
    return at_end, addresses


def _address(values: Values, operand: MemoryOperand) -> Linear | None:
    if operand.base is not None and operand.base not in values:
        return None
    return _evaluate(values, ((operand.base, 1), (operand.index, operand.scale)), operand.displacement)


@dataclass(frozen=True)
class AffineLoop:
    steps: dict[int, Linear]  # what one trip adds to a register, in terms of invariant ones; {} for an invariant one
    addresses: dict[int, Linear | None]  # of each instruction's first memory operand, in header values

    def constant_step(self, register: int) -> int | None:
        return _as_constant(self.steps.get(register))

    def stride(self, instruction: int) -> Linear | None:
        """What one trip adds to an instruction's address."""
        address = self.addresses.get(instruction)
        if address is None or any(register not in self.steps for register in address if register != CONSTANT):
            return None
        return combine((self.steps[register], factor) for register, factor in address.items() if register != CONSTANT)

    def constant_stride(self, instruction: int) -> int | None:
        return _as_constant(self.stride(instruction))


def _as_constant(linear: Linear | None) -> int | None:
    return linear.get(CONSTANT, 0) if linear is not None and linear.keys() <= {CONSTANT} else None


@cache
def affine_loop(loop: Loop) -> AffineLoop:
    if len(loop.entries) > 1:
        return AffineLoop({}, {})
    at_end, addresses = _propagate(
        loop.ordered, {number: {number: 1} for number in registers.members(registers.GENERAL)}
    )
    latest = _agreed([at_end[latch] for latch in loop.latches])
    steps = {register: combine([(value, 1), ({register: 1}, -1)]) for register, value in latest.items()}
    invariant = {CONSTANT} | {register for register, step in steps.items() if not step}
    return AffineLoop({register: step for register, step in steps.items() if step.keys() <= invariant}, addresses)


@cache
def frame_offsets(function: Function) -> dict[int, int]:
    """For each instruction that uses a fixed place in the frame, its offset from the stack pointer at entry.

    Places in a realigned frame have no such offset; `uses_frame_slot` knows those too.
    """
    pointer = registers.STACK_POINTER
    _, addresses = _propagate(function.blocks, {pointer: {pointer: 1}}, constants=False)
    return {
        instruction: address.get(CONSTANT, 0)
        for instruction, address in addresses.items()
        if address and address.get(pointer) == 1
    }


def uses_frame_slot(function: Function, instruction: Instruction) -> bool:
    """Whether it accesses a fixed place in the function's own frame: a spill, a local scalar or a stack argument."""
    if not instruction.memory:
        return False
    operand = instruction.memory[0]
    if operand.index is not None:
        return False
    if operand.base == registers.STACK_POINTER or instruction.address in frame_offsets(function):
        return True
    return operand.base == registers.FRAME_POINTER and _keeps_frame_pointer(function)


@cache
def _keeps_frame_pointer(function: Function) -> bool:
    """gcc may set it after realigning the stack, and then it is at no known offset."""
    writers = [each for each in function.instructions() if each.writes >> registers.FRAME_POINTER & 1]
    return [isa.sets_frame_pointer(each) for each in writers if not each.is_push_or_pop] == [True]


def reads_return_address(function: Function) -> bool:
    """Through its frame pointer, as the functions do in which libgcc starts to unwind."""
    if not any(map(isa.sets_frame_pointer, function.entry.instructions)):
        return False
    loads = [each for each in function.instructions() if isa.loads_above_frame_pointer(each)]
    return any(frame_offsets(function).get(each.address) == 0 for each in loads)
