"""The places in a function's frame that can be followed like registers: spills and local scalars."""

from collections import defaultdict

from tui_advisor.binary import isa
from tui_advisor.binary.graph import Block, Function
from tui_advisor.binary.isa import Instruction, registers, semantics

_POINTERS = registers.mask(registers.STACK_POINTER, registers.FRAME_POINTER)
_REALIGNMENT = 1 << 32  # puts a realigned frame far from the places that are reached through the old pointer
FIRST_SLOT = 64  # slots are numbered after the registers


class Frame:
    """`slots` gives, for each instruction that uses such a place, its pseudo-register.

    A place is left out where something else may reach it: its address is taken, it overlaps another, or it lies above a
    taken address and may be read before the function itself has written it.
    """

    def __init__(self, function: Function) -> None:
        self._accesses: dict[int, list[tuple[Block, Instruction]]] = defaultdict(list)  # by offset
        self._taken: set[int] = set()
        at_end: dict[Block, dict[int, int]] = {}
        for block in function.blocks:
            earlier = [at_end[before] for before in block.predecessors if before in at_end]
            first, *others = earlier or [{registers.STACK_POINTER: 0}]
            pointers = {name: at for name, at in first.items() if all(other.get(name) == at for other in others)}
            for instruction in block.instructions:
                if (instruction.reads | instruction.writes) & _POINTERS:
                    self._visit(block, instruction, pointers)
            at_end[block] = pointers
        offsets = self._separate()
        suspect = self._read_first(function, offsets)
        lowest = min(self._taken, default=0)
        self.slots = {
            instruction.address: FIRST_SLOT + number
            for number, offset in enumerate(offsets)
            if not (suspect >> number & 1 and lowest <= offset < 0)
            for _, instruction in self._accesses[offset]
        }

    def _visit(self, block: Block, instruction: Instruction, pointers: dict[int, int]) -> None:
        for operand in instruction.memory[:1]:
            if operand.base in pointers and not (instruction.is_push_or_pop and operand is instruction.memory[-1]):
                offset = pointers[operand.base] + operand.displacement
                if operand.index is None:
                    self._accesses[offset].append((block, instruction))
                else:
                    self._taken.add(offset)
        if instruction.flow is isa.Flow.CALL:
            return
        if semantics.realigns_stack(instruction) and registers.STACK_POINTER in pointers:
            pointers[registers.STACK_POINTER] -= _REALIGNMENT
            return
        update = isa.linear_update(instruction)
        known = [pointers[source] for source, factor in update.terms if source in pointers] if update else []
        for register in registers.members(instruction.writes & _POINTERS):
            pointers.pop(register, None)
        if update and known:
            if len(update.terms) == 1 and _POINTERS >> update.register & 1:
                pointers[update.register] = known[0] + update.constant
            else:
                self._taken.add(known[0] + update.constant)

    def _separate(self) -> list[int]:
        """The offsets that are both loaded and stored, whose address is not taken and that overlap no other."""
        offsets = sorted(self._accesses)
        separate, reach = [], -2 * _REALIGNMENT
        for offset, following in zip(offsets, [*offsets[1:], _REALIGNMENT], strict=False):
            operands = [instruction.memory[0] for _, instruction in self._accesses[offset]]
            end = offset + max(operand.size for operand in operands)
            both_ways = any(each.reads for each in operands) and any(each.writes for each in operands)
            if both_ways and reach <= offset and end <= following and offset not in self._taken:
                separate.append(offset)
            reach = max(reach, end)
        return separate

    def _read_first(self, function: Function, offsets: list[int]) -> int:
        """The slots, as bits, that some path reads before it writes them."""
        reads: dict[Block, int] = defaultdict(int)
        writes: dict[Block, int] = defaultdict(int)
        for number, offset in enumerate(offsets):
            for block, instruction in self._accesses[offset]:
                if instruction.memory[0].reads:
                    reads[block] |= 1 << number & ~writes[block]
                else:
                    writes[block] |= 1 << number
        exposed, written = 0, dict[Block, int]()
        for block in function.blocks:
            before = -1 if block.order else 0
            for earlier in block.predecessors:
                before &= written.get(earlier, -1)
            exposed |= reads[block] & ~before
            written[block] = before | writes[block]
        return exposed
