"""Registers by number, sets of them as bit masks, and their roles in the System V ABI.

0-15 are the general registers in encoding order, 16-47 the vector ones, 48-55 the mask ones and 56-61 the flags.
"""

from collections.abc import Iterator

from iced_x86 import Register, RegisterExt, RflagsBits

RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15 = range(16)
STACK_POINTER, FRAME_POINTER = RSP, RBP
FIRST_VECTOR, FIRST_MASK, FIRST_FLAG = 16, 48, 56
ARGUMENTS = (RDI, RSI, RDX, RCX, R8, R9)
FROM_DWARF = {
    **dict(enumerate((RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, *range(R8, FIRST_VECTOR)))),
    **{first + n: FIRST_VECTOR + half + n for first, half in ((17, 0), (67, 16)) for n in range(16)},
}


def mask(*numbers: int) -> int:
    return sum(1 << number for number in set(numbers))


def members(registers: int) -> Iterator[int]:
    while registers:
        lowest = registers & -registers
        yield lowest.bit_length() - 1
        registers ^= lowest


GENERAL = mask(*range(FIRST_VECTOR))
VECTOR = mask(*range(FIRST_VECTOR, FIRST_MASK))
MASKS = mask(*range(FIRST_MASK, FIRST_FLAG))
STATUS_BITS = RflagsBits.OF | RflagsBits.SF | RflagsBits.ZF | RflagsBits.AF | RflagsBits.CF | RflagsBits.PF
FLAGS = STATUS_BITS << FIRST_FLAG
ALL = GENERAL | VECTOR | MASKS | FLAGS

PRESERVED = mask(RBX, RSP, RBP, R12, R13, R14, R15)
PASSED = mask(*ARGUMENTS, RAX, R10, *range(FIRST_VECTOR, FIRST_VECTOR + 8))  # with the varargs count and static chain
RETURNED = mask(RAX, RDX, FIRST_VECTOR, FIRST_VECTOR + 1)


def _numbers() -> dict[int, int]:
    families = ((Register.RAX, 16, 0), (Register.ZMM0, 32, FIRST_VECTOR), (Register.K0, 8, FIRST_MASK))
    whole = {first + n: number + n for first, count, number in families for n in range(count)}
    return {
        register: whole[full]
        for register in range(Register.AL, Register.K7 + 1)
        if (full := RegisterExt.full_register(register)) in whole  # type: ignore[arg-type]
    }


NUMBER = _numbers()  # of each of iced's registers, whatever its width
