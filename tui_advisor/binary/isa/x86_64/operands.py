"""Reads and writes one instruction's operands as values."""

from functools import reduce

from iced_x86 import ConditionCode, MemorySizeExt, OpKind, Register, RegisterExt

from tui_advisor.binary.isa.values import ALL_BYTES, Machine, Op, Relation, Value, low_bytes
from tui_advisor.binary.isa.x86_64 import registers
from tui_advisor.binary.isa.x86_64.instruction import Instruction, MemoryOperand, signed
from tui_advisor.binary.isa.x86_64.operations import work
from tui_advisor.binary.isa.x86_64.registers import FIRST_FLAG as FLAGS
from tui_advisor.binary.isa.x86_64.registers import NUMBER

_RELATIONS = {
    code: relation
    for relation, codes in {
        Relation.LESS: (ConditionCode.B, ConditionCode.BE, ConditionCode.L, ConditionCode.LE, ConditionCode.S),
        Relation.GREATER: (ConditionCode.A, ConditionCode.AE, ConditionCode.G, ConditionCode.GE, ConditionCode.NS),
        Relation.EQUAL: (ConditionCode.E,),
        Relation.UNEQUAL: (ConditionCode.NE,),
        Relation.UNORDERED: (ConditionCode.P, ConditionCode.NP),
    }.items()
    for code in codes
}
ELEMENT_BYTES = {"b": 1, "w": 2, "d": 4, "q": 8, "ss": 4, "sd": 8}
_HIGH_BYTE_REGISTERS = (Register.AH, Register.BH, Register.CH, Register.DH)


class Operands:
    def __init__(self, instruction: Instruction, machine: Machine, name: str) -> None:
        self.instruction = instruction
        self.raw = instruction.raw
        self.machine = machine
        self.make = machine.make
        self.name = name  # less any leading "v"
        self.count: int = self.raw.op_count

    def size(self, n: int) -> int:
        if self.raw.op_kind(n) == OpKind.REGISTER:
            return RegisterExt.size(self.raw.op_register(n))
        return MemorySizeExt.size(self.raw.memory_size)

    def in_memory(self, n: int) -> bool:
        return self.raw.op_kind(n) == OpKind.MEMORY

    def is_immediate(self, n: int) -> bool:
        return OpKind.IMMEDIATE8 <= self.raw.op_kind(n) <= OpKind.IMMEDIATE32TO64

    @property
    def immediate(self) -> int:
        return self.raw.immediate(self.count - 1)

    def get(self, n: int) -> Value:
        if self.is_immediate(n):
            return self.machine.constant(signed(self.raw.immediate(n), 8 * min(self.size(0), 8) or 64))
        if self.in_memory(n):
            return self.load(self.instruction.memory[0])
        register = self.raw.op_register(n)
        if register not in NUMBER:
            return self.make(Op.OTHER, detail=self.raw.ip)
        value = self.machine.read(NUMBER[register])
        return self.make(Op.OTHER, value, detail="high") if register in _HIGH_BYTE_REGISTERS else value

    def put(self, value: Value, n: int = 0, intended: bool = True) -> None:
        if self.in_memory(n):
            self.store(self.instruction.memory[0], value)
        elif (register := NUMBER.get(self.raw.op_register(n))) is not None:
            if self.size(n) < 4:
                mask = 2 if self.raw.op_register(n) in _HIGH_BYTE_REGISTERS else low_bytes(self.size(n))
                value = self.make(Op.MERGE, self.machine.read(register), value, mask=mask)
            elif self.raw.op_mask != Register.NONE and not self.name.startswith(("blendm", "pblendm")):
                value = self.masked(value, register)
            self.machine.write(register, value, intended)

    def masked(self, value: Value, register: int) -> Value:
        mask = self.machine.read(NUMBER[self.raw.op_mask])
        if register >= registers.FIRST_MASK:
            return self.make(Op.AND, mask, value)
        zero = self.machine.constant(0)
        old = zero if self.raw.zeroing_masking else self.machine.read(register)
        loads = self.raw.is_vsib or (self.name.startswith("mov") and self.in_memory(1) and self.size(1) > 8)
        select = self.make(Op.SELECT, mask, value, zero if loads else old, lanewise=True)
        if loads and old is not zero:
            self.machine.may_merge(select, old)
        return select

    def address(self, base: int | None, index: int | None, scale: int, displacement: int) -> Value:
        parts = [] if base is None else [self.machine.read(base)]
        if index is not None:
            scaled = self.machine.read(index)
            parts.append(scaled if scale == 1 else self.integer(Op.MULTIPLY, scaled, self.machine.constant(scale)))
        if displacement or not parts:
            parts.append(self.machine.constant(displacement))
        return reduce(lambda left, right: self.integer(Op.ADD, left, right), parts)

    def place(self, operand: MemoryOperand) -> Value:
        address = self.address(operand.base, operand.index, operand.scale, operand.displacement)
        return self.make(Op.OTHER, address, detail="thread") if operand.thread_local else address

    def load(self, operand: MemoryOperand) -> Value:
        if (slot := self.machine.slot()) is not None:
            return self.make(Op.COPY, self.machine.read(slot), mask=low_bytes(operand.size))
        return self.make(Op.LOAD, self.place(operand), detail=self.moved(operand))

    def moved(self, operand: MemoryOperand) -> int:
        """In bytes, over all the lanes of a gather or scatter."""
        return operand.size * (work(self.instruction).lanes if self.raw.is_vsib else 1)

    def store(self, operand: MemoryOperand, value: Value, *masks: Value) -> None:
        value = self.make(Op.COPY, value, mask=low_bytes(self.moved(operand) or 8), lanewise=True)
        if (slot := self.machine.slot()) is not None:
            if self.raw.op_mask != Register.NONE:
                mask = self.machine.read(NUMBER[self.raw.op_mask])
                value = self.make(Op.SELECT, mask, value, self.machine.read(slot), lanewise=True)
            self.machine.write(slot, value)
            return
        if self.raw.op_mask != Register.NONE:
            masks = (self.machine.read(NUMBER[self.raw.op_mask]),)
        self.make(Op.STORE, self.place(operand), value, *masks, detail=self.moved(operand))

    def pair(self) -> tuple[Value, Value]:
        """The two inputs of `a = a OP b`, or of `a = b OP c`, less any immediate after them."""
        last = self.count - 1 - (self.count > 2 and self.is_immediate(self.count - 1))
        return self.get(last - 1), self.get(last)

    def inputs(self) -> list[Value]:
        """Every explicit operand that is read, less immediates."""
        register = NUMBER.get(self.raw.op0_register)
        first = self.count == 2 + self.is_immediate(self.count - 1) and register is not None
        first = first and bool(self.instruction.reads >> (register or 0) & 1) and self.raw.op_mask == Register.NONE
        return [self.get(n) for n in range(not first, self.count) if not self.is_immediate(n)]

    def integer(self, op: Op, *operands: Value) -> Value:
        return self.make(op, *operands, lanewise=True)

    def lanes(self, op: Op, *operands: Value) -> Value:
        """A vector unit's operation: on the lowest lane alone if the mnemonic says so."""
        scalar = self.name.endswith(("ss", "sd")) and not self.name.startswith("p")
        mask = low_bytes(ELEMENT_BYTES[self.name[-2:]]) if scalar else ALL_BYTES
        floating = not self.name.startswith(("p", "k"))
        detail = self.name if op is Op.OTHER else None
        return self.make(op, *operands, detail=detail, mask=mask, lanewise=not scalar, floating=floating)

    def condition(self) -> Value:
        relation = _RELATIONS.get(self.raw.condition_code, Relation.OTHER)
        return self.make(Op.TEST, self.machine.read(FLAGS), detail=relation)

    def set_flags(self, left: Value, right: Value | None = None, size: int = 0) -> None:
        right = right or self.machine.constant(0)
        flags = self.make(Op.COMPARE, left, right, mask=low_bytes(size or self.size(0)))
        self.machine.write(FLAGS, flags, intended=False)

    def result(self, value: Value) -> None:
        """Of integer arithmetic, which may be there for its flags alone."""
        self.put(value)
        if self.raw.rflags_modified:
            self.set_flags(value)

    def same_inputs(self) -> bool:
        last = self.count - 1
        registers_only = self.raw.op_kind(last) == self.raw.op_kind(last - 1) == OpKind.REGISTER
        return registers_only and self.raw.op_register(last) == self.raw.op_register(last - 1)
