"""Integer instructions whose result is a linear function of registers."""

from dataclasses import dataclass

from iced_x86 import Mnemonic, OpKind, Register, RegisterExt

from tui_advisor.binary.isa.x86_64.instruction import Instruction, signed
from tui_advisor.binary.isa.x86_64.registers import NUMBER, RAX, RBP, RSP

_COPIES = (Mnemonic.MOV, Mnemonic.MOVSXD)
_SIGNS = {Mnemonic.ADD: 1, Mnemonic.SUB: -1, Mnemonic.INC: 1, Mnemonic.DEC: -1}


@dataclass(frozen=True, slots=True)
class LinearUpdate:
    """`register = sum(factor * source) + constant`, in `bits` bits. Widening a 32-bit value counts as a copy."""

    register: int
    terms: tuple[tuple[int, int], ...]  # (source register, factor)
    constant: int
    bits: int


def linear_update(instruction: Instruction) -> LinearUpdate | None:
    """The one linear result of an instruction, if it has one; for a push or pop, that is the stack pointer."""
    raw = instruction.raw
    mnemonic = raw.mnemonic
    if mnemonic in (Mnemonic.PUSH, Mnemonic.POP):
        return LinearUpdate(RSP, ((RSP, 1),), raw.stack_pointer_increment, 64)
    if mnemonic == Mnemonic.LEAVE:
        return LinearUpdate(RSP, ((RBP, 1),), 8, 64)
    if mnemonic == Mnemonic.CDQE:
        return LinearUpdate(RAX, ((RAX, 1),), 0, 64)
    if (register := _whole_register(instruction)) is None:
        return None
    bits = 8 * RegisterExt.size(raw.op0_register)
    last = raw.op_count - 1
    source = NUMBER.get(raw.op1_register) if last and raw.op1_kind == OpKind.REGISTER else None
    immediate = OpKind.IMMEDIATE8 <= raw.op_kind(last) <= OpKind.IMMEDIATE32TO64
    number = signed(raw.immediate(last), bits) if immediate else 0

    def result(constant: int, *terms: tuple[int, int]) -> LinearUpdate:
        return LinearUpdate(register, terms, constant, bits)

    if mnemonic == Mnemonic.LEA:
        parts = ((raw.memory_base, 1), (raw.memory_index, raw.memory_index_scale))
        terms = ((NUMBER[part], factor) for part, factor in parts if part not in (Register.NONE, Register.RIP))
        return result(signed(raw.memory_displacement, bits), *terms)
    if mnemonic in (Mnemonic.INC, Mnemonic.DEC):
        return result(_SIGNS[mnemonic], (register, 1))
    if mnemonic in (Mnemonic.NEG, Mnemonic.NOT):
        return result(-(mnemonic == Mnemonic.NOT), (register, -1))
    if immediate:
        if mnemonic == Mnemonic.MOV:
            return result(number)
        if mnemonic in _SIGNS:
            return result(_SIGNS[mnemonic] * number, (register, 1))
        if mnemonic == Mnemonic.SHL:
            return result(0, (register, 1 << number % bits))
        if mnemonic == Mnemonic.IMUL and source is not None:
            return result(0, (source, number))
    elif source is not None:
        if mnemonic in _COPIES:
            return result(0, (source, 1))
        if mnemonic in (Mnemonic.XOR, Mnemonic.SUB) and source == register:
            return result(0)
        if mnemonic in _SIGNS:
            return result(0, (register, 1), (source, _SIGNS[mnemonic]))
    return None


def _whole_register(instruction: Instruction) -> int | None:
    register = instruction.raw.op0_register
    return NUMBER[register] if RegisterExt.is_gpr32(register) or RegisterExt.is_gpr64(register) else None


def added_to(instruction: Instruction) -> int | None:
    """The register that it adds another operand to, or subtracts one from."""
    raw = instruction.raw
    adds = raw.mnemonic in (Mnemonic.ADD, Mnemonic.SUB) and raw.op0_register != raw.op1_register
    return _whole_register(instruction) if adds else None


def is_linear_in(instruction: Instruction, varying: int) -> bool:
    """Whether its one general result is a linear function of the `varying` registers, if all else stays the same."""
    raw = instruction.raw
    if instruction.is_push_or_pop:
        return False
    if raw.mnemonic == Mnemonic.IMUL and raw.op_count == 2 and _whole_register(instruction) is not None:
        return varying.bit_count() <= 1 and raw.op0_register != raw.op1_register
    return added_to(instruction) is not None or linear_update(instruction) is not None


def is_repeatable(instruction: Instruction) -> bool:
    """Whether the same registers and memory always give the same result. A clock or a random source has no inputs."""
    return bool(instruction.reads or instruction.memory or linear_update(instruction))


def is_plain_load(instruction: Instruction) -> bool:
    """A move from memory to a general register, with or without sign extension."""
    return instruction.raw.mnemonic in _COPIES and instruction.raw.op1_kind == OpKind.MEMORY


def compared_constant(instruction: Instruction) -> int:
    """What an instruction that sets the flags holds its register against: a comparison's immediate, or else 0."""
    raw = instruction.raw
    immediate = raw.mnemonic == Mnemonic.CMP and OpKind.IMMEDIATE8 <= raw.op1_kind <= OpKind.IMMEDIATE32TO64
    return signed(raw.immediate(1), 32) if immediate else 0


def subtracts(instruction: Instruction) -> bool:
    return instruction.raw.mnemonic == Mnemonic.SUB


def tests_low_bit(instruction: Instruction) -> bool:
    """Whether it sets the flags by a number's parity, as the check for an unrolled loop's remainder does."""
    raw = instruction.raw
    return raw.mnemonic == Mnemonic.TEST and raw.op1_kind != OpKind.REGISTER and raw.immediate(1) == 1


def sets_frame_pointer(instruction: Instruction) -> bool:
    return instruction.raw.op0_register == Register.RBP and instruction.raw.op1_register == Register.RSP


def loads_above_frame_pointer(instruction: Instruction) -> bool:
    """A load of the word that is the return address, if the frame pointer is in use as one."""
    raw = instruction.raw
    return raw.memory_base == Register.RBP and raw.memory_displacement == 8 and is_plain_load(instruction)


def jump_register(instruction: Instruction) -> int | None:
    """The register that an indirect jump or call goes through; None if it goes through memory."""
    return NUMBER.get(instruction.raw.op0_register)
