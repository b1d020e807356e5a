"""Instruction sets. Nothing outside this package knows an instruction's encoding or mnemonic."""

from tui_advisor.binary.isa.x86_64 import assembler, registers, semantics
from tui_advisor.binary.isa.x86_64.instruction import Flow, Instruction, MemoryOperand, decode
from tui_advisor.binary.isa.x86_64.linear import (
    LinearUpdate,
    added_to,
    compared_constant,
    is_linear_in,
    is_plain_load,
    is_repeatable,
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
    "added_to",
    "assembler",
    "compared_constant",
    "decode",
    "is_linear_in",
    "is_plain_load",
    "is_repeatable",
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
