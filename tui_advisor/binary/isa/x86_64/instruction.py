"""Decoded instructions: where they go, and which registers and memory they use."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

import iced_x86 as iced
from iced_x86 import FlowControl, Mnemonic, OpAccess, OpKind, Register, RegisterExt

from tui_advisor.binary.isa.x86_64 import registers
from tui_advisor.binary.isa.x86_64.registers import NUMBER


class Flow(Enum):
    NEXT = auto()
    BRANCH = auto()  # conditional
    JUMP = auto()
    INDIRECT_JUMP = auto()
    CALL = auto()  # direct if it has a target
    RETURN = auto()
    STOP = auto()  # traps
    INVALID = auto()


_FLOWS = {
    FlowControl.CONDITIONAL_BRANCH: Flow.BRANCH,
    FlowControl.UNCONDITIONAL_BRANCH: Flow.JUMP,
    FlowControl.INDIRECT_BRANCH: Flow.INDIRECT_JUMP,
    FlowControl.CALL: Flow.CALL,
    FlowControl.INDIRECT_CALL: Flow.CALL,
    FlowControl.RETURN: Flow.RETURN,
    FlowControl.EXCEPTION: Flow.STOP,
}
_SPECIAL_FLOWS = {
    Mnemonic.INVALID: Flow.INVALID,
    Mnemonic.XBEGIN: Flow.INVALID,  # its abort path cannot be followed
    Mnemonic.SYSCALL: Flow.NEXT,
    Mnemonic.HLT: Flow.STOP,
}
_READS = {OpAccess.READ, OpAccess.COND_READ, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE}
_WRITES = {OpAccess.WRITE, OpAccess.COND_WRITE, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE}
_MASKED = {Mnemonic.VMASKMOVPS, Mnemonic.VMASKMOVPD, Mnemonic.VPMASKMOVD, Mnemonic.VPMASKMOVQ}
_REARRANGES = re.compile("perm|shuf|unpck|align|pack|dup|conflict|sadbw|multishift|affine")
_PACKS = re.compile("vp?(compress|expand)")
_INFO = iced.InstructionInfoFactory()
_FORMATTER = iced.Formatter(iced.FormatterSyntax.INTEL)
_FORMATTER.hex_prefix, _FORMATTER.hex_suffix, _FORMATTER.uppercase_hex = "0x", "", False
_FORMATTER.space_after_operand_separator, _FORMATTER.branch_leading_zeros = True, False


def signed(value: int, bits: int = 64) -> int:
    return ((value & (1 << bits) - 1) ^ 1 << bits - 1) - (1 << bits - 1)


@dataclass(frozen=True, slots=True)
class MemoryOperand:
    """`base + index * scale + displacement`. With neither register, the displacement is the address of static data."""

    base: int | None
    index: int | None  # a vector register for a gather or scatter
    scale: int
    displacement: int
    size: int  # bytes; one element of a gather or scatter
    reads: bool
    writes: bool
    thread_local: bool


_EFFECTS = ("reads", "writes", "kills", "memory")
_effects_of: dict[bytes, tuple[int, int, int, tuple[MemoryOperand, ...]]] = {}


class Instruction:
    __slots__ = ("address", "code", "end", "flow", "raw", "target", *_EFFECTS)
    reads: int
    writes: int  # the registers that it may change; what a callee changes is not included
    kills: int  # those of whose old value nothing is left
    memory: tuple[MemoryOperand, ...]  # with the stack word of a push or pop, and without return addresses

    def __init__(self, raw: iced.Instruction, code: bytes) -> None:
        self.raw = raw
        self.code = code
        self.address: int = raw.ip
        self.end: int = raw.next_ip
        self.flow = _SPECIAL_FLOWS.get(raw.mnemonic) or _FLOWS.get(raw.flow_control, Flow.NEXT)
        self.target: int = raw.near_branch_target  # of a direct branch, jump or call; else 0

    def __repr__(self) -> str:
        return f"{self.address:#x}: {self.text}"

    @property
    def text(self) -> str:
        return _FORMATTER.format(self.raw)

    @property
    def is_padding(self) -> bool:
        return self.raw.mnemonic in (Mnemonic.NOP, Mnemonic.INT3)

    @property
    def is_push_or_pop(self) -> bool:
        return self.raw.is_stack_instruction

    @property
    def repeat_count(self) -> int | None:
        """The register that says how many elements a repeated string instruction moves."""
        return registers.RCX if self.raw.is_string_instruction and self.raw.has_rep_prefix else None

    @property
    def lane_mask(self) -> int | None:
        """The mask register, or for AVX2's masked moves and gathers the vector register, that chooses its lanes."""
        raw = self.raw
        if raw.op_mask != Register.NONE:
            return NUMBER[raw.op_mask]
        return (
            NUMBER[raw.op2_register] if raw.is_vsib else NUMBER[raw.op1_register] if raw.mnemonic in _MASKED else None
        )

    def masks_memory(self, lanes: int) -> bool:
        """Whether each of `lanes` bits of its `lane_mask` stands for one element in memory, unlike in a shuffle."""
        raw = self.raw
        one_each = not raw.is_broadcast and iced.MemorySizeExt.element_count(raw.memory_size) == lanes
        return one_each and (raw.op0_kind == OpKind.MEMORY or not _REARRANGES.search(self.text))

    @property
    def packs_lanes(self) -> bool:
        """Whether the lanes that its mask chooses lie next to each other in memory."""
        return bool(_PACKS.match(self.text))

    @property
    def index_size(self) -> int:
        """The bytes in each index of a gather or scatter; else 0."""
        return 8 if self.raw.is_vsib64 else 4 if self.raw.is_vsib32 else 0

    @property
    def is_position_dependent(self) -> bool:
        return bool(self.target or self.raw.is_ip_rel_memory_operand)

    @property
    def pointer_slot(self) -> int:
        """The static address that an indirect call or jump reads its target from, or 0."""
        indirect = self.flow in (Flow.CALL, Flow.INDIRECT_JUMP) and self.raw.is_ip_rel_memory_operand
        return self.raw.ip_rel_memory_address if indirect else 0

    @property
    def mentioned_address(self) -> int:
        """The static address, or the constant that could be one, among its operands; else 0."""
        raw = self.raw
        if raw.is_ip_rel_memory_operand:
            return raw.ip_rel_memory_address
        if raw.op_count == 2 and raw.op1_kind in (OpKind.IMMEDIATE32, OpKind.IMMEDIATE32TO64, OpKind.IMMEDIATE64):
            return raw.immediate(1)
        return raw.memory_displacement if raw.memory_base == Register.NONE else 0

    def _fill(self, name: str) -> Any:
        """The effects are worked out when first asked for, once for each encoding, and are plain attributes after."""
        if name not in _EFFECTS:
            raise AttributeError(name)
        if not (effects := _effects_of.get(self.code)):
            effects = self._effects()
            if not self.raw.is_ip_rel_memory_operand:
                _effects_of[self.code] = effects
        self.reads, self.writes, self.kills, self.memory = effects
        return getattr(self, name)

    if not TYPE_CHECKING:  # which would then allow any attribute
        __getattr__ = _fill

    def _effects(self) -> tuple[int, int, int, tuple[MemoryOperand, ...]]:
        raw = self.raw
        info = _INFO.info(raw)
        reads = (raw.rflags_read & registers.STATUS_BITS) << registers.FIRST_FLAG
        writes = (raw.rflags_modified & registers.STATUS_BITS) << registers.FIRST_FLAG
        kills = 0 if self._may_keep_flags() else writes
        for used in info.used_registers():
            register, access = used.register, used.access
            if (number := NUMBER.get(register)) is None:
                continue
            if access in _READS:
                reads |= 1 << number
            if access in _WRITES:
                writes |= 1 << number
            if access == OpAccess.WRITE and RegisterExt.size(register) >= 4:
                kills |= 1 << number
        if raw.mnemonic == Mnemonic.SYSCALL:
            reads |= registers.GENERAL
            writes |= registers.mask(registers.RAX)
        used_memory = info.used_memory()
        if self.flow in (Flow.CALL, Flow.RETURN):
            used_memory = [used for used in used_memory if self.flow is Flow.CALL and used.access == OpAccess.READ]
        return reads, writes, kills, tuple(map(self._operand, used_memory))

    def _may_keep_flags(self) -> bool:
        """A shift by 0, or a string instruction repeated 0 times, changes no flag."""
        raw = self.raw
        return raw.is_string_instruction or Register.CL in (raw.op1_register, raw.op2_register)

    def _operand(self, used: iced.UsedMemory) -> MemoryOperand:
        return MemoryOperand(
            NUMBER.get(used.base),
            NUMBER.get(used.index),
            used.scale,
            signed(used.displacement),
            iced.MemorySizeExt.size(used.memory_size) or iced.MemorySizeExt.size(self.raw.memory_size),
            used.access in _READS,
            used.access in _WRITES,
            used.segment == Register.FS,
        )


def decode(code: bytes, address: int) -> list[Instruction]:
    return [
        Instruction(raw, code[raw.ip - address : raw.next_ip - address]) for raw in iced.Decoder(64, code, ip=address)
    ]
