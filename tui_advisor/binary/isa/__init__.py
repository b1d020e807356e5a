"""Instruction sets. Nothing outside this package knows an instruction's encoding or mnemonic."""

from tui_advisor.binary.isa.x86_64 import assembler, registers, semantics
from tui_advisor.binary.isa.x86_64.instruction import Flow, Instruction, MemoryOperand, decode
from tui_advisor.binary.isa.x86_64.linear import (
    LinearUpdate,
    compared_constant,
    is_plain_load,
    jump_register,
    linear_update,
    loads_above_frame_pointer,
    sets_frame_pointer,
    subtracts,
    tests_low_bit,
)
from tui_advisor.binary.isa.x86_64.operations import Operation, Work, work
from tui_advisor.binary.isa.x86_64.shuffles import Shuffle

RELATIVE_RELOCATION = 8  # R_X86_64_RELATIVE

__all__ = [
    "RELATIVE_RELOCATION",
    "Flow",
    "Instruction",
    "LinearUpdate",
    "MemoryOperand",
    "Operation",
    "Shuffle",
    "Work",
    "assembler",
    "compared_constant",
    "decode",
    "is_plain_load",
    "jump_register",
    "linear_update",
    "loads_above_frame_pointer",
    "registers",
    "semantics",
    "sets_frame_pointer",
    "subtracts",
    "tests_low_bit",
    "work",
]
