"""Writes machine code: moved instructions, and the few that probes are made of.

Probes keep their data in a per-thread area that `%gs` points to. What depends on where the code will be loaded, or on
where its data will be, is left as a fixup.
"""

import struct
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from functools import cache

import iced_x86 as iced
from iced_x86 import Code, Register

from tui_advisor.binary.isa.x86_64 import registers
from tui_advisor.binary.isa.x86_64.instruction import Instruction, signed

PATCH_SIZE = 5  # a jump with a 32-bit displacement
LANDING_MARK = bytes.fromhex("f30f1efa")  # endbr64
BELOW, EQUAL, NOT_EQUAL = 2, 4, 5  # condition codes
RED_ZONE = 128
_GS = b"\x65"


class Fixup(Enum):
    """What must still be added to a field. "Here" is the address of the code that holds the field."""

    TO_MODULE = auto()  # 32 bits: the module's load bias, less here
    FROM_MODULE = auto()  # 32 bits: here, less the bias
    OWN_POINTER = auto()  # 64 bits: here
    MODULE_POINTER = auto()  # 64 bits: the bias
    COUNTER = auto()  # 32 bits: the offset of this code's counters in the per-thread area
    NUMBER = auto()  # 32 bits: the number of this code's first traced block


class Assembler:
    def __init__(self) -> None:
        self.code = bytearray()
        self.labels: dict[Hashable, int] = {}
        self.fixups: defaultdict[Fixup, list[int]] = defaultdict(list)
        self.address_fields: list[tuple[int, int, int]] = []  # that were moved: position, original address, size
        self._references: list[tuple[int, Hashable, str, int]] = []

    def __len__(self) -> int:
        return len(self.code)

    def label(self, name: Hashable) -> None:
        self.labels[name] = len(self.code)

    def align(self, size: int, offset: int = 0) -> None:
        """Pads with traps, for a place that nothing falls into."""
        self.code += b"\xcc" * ((offset - len(self.code)) % size)

    def finish(self) -> bytes:
        for position, label, layout, addend in self._references:
            struct.pack_into(layout, self.code, position, self.labels[label] + addend)
        return bytes(self.code)

    def field(self, value: int, fixup: Fixup | None = None, label: Hashable = None, layout: str = "<i") -> None:
        """A number, plus the position of `label` if there is one."""
        if fixup:
            self.fixups[fixup].append(len(self.code))
        if label is not None:
            self._references.append((len(self.code), label, layout, value))
        self.code += struct.pack(layout, value)

    # Moved instructions

    def move(self, instruction: Instruction) -> None:
        """Any instruction but a direct branch, jump or call."""
        start = len(self.code)
        self.code += instruction.code
        if instruction.raw.code == Code.MOV_R64_IMM64:
            self.address_fields.append((len(self.code) - 8, instruction.end - 8, 8))
        elif instruction.raw.is_ip_rel_memory_operand:
            position = start + _displacement_offset(instruction.code)
            self.address_fields.append((position, instruction.address + position - start, 4))
            self.fixups[Fixup.TO_MODULE].append(position)
            struct.pack_into("<i", self.code, position, signed(instruction.raw.ip_rel_memory_address) - len(self.code))

    def trap(self) -> None:
        """A breakpoint, then a no-op by which agent/common/steps.c knows it for ours."""
        self.code += b"\xcc\x0f\x1f\x80STEP"

    def move_table_load(self, load: Instruction, table: int, copy: Hashable) -> None:
        """The instruction that reads the jump table at `table`, made to read its copy from the same registers."""
        raw = load.raw.copy()
        raw.memory_displacement, raw.memory_displ_size = 1 << 30, 8
        code = _encode(raw)
        assert _displacement_offset(code) == len(code) - 4
        self.code += code[:-4]
        self.field(signed(load.raw.memory_displacement) - table, Fixup.FROM_MODULE, copy)

    def move_branch(self, branch: Instruction, label: Hashable) -> None:
        if branch.raw.is_jcc_short or branch.raw.is_jcc_near:
            self.branch(branch.raw.condition_code - iced.ConditionCode.O, label)
        else:  # loop and jrcxz have only a short form
            self.code += branch.code[:-1] + b"\x02\xeb\x05"
            self.jump(label, short=False)

    # Control

    def branch(self, condition: int, label: Hashable) -> None:
        self._transfer(bytes([0x70 + condition]), bytes([0x0F, 0x80 + condition]), label)

    def jump(self, label: Hashable, short: bool = True) -> None:
        self._transfer(b"\xeb" if short else b"", b"\xe9", label)

    def _transfer(self, short: bytes, near: bytes, label: Hashable) -> None:
        if short and label in self.labels and (back := self.labels[label] - len(self.code) - 2) >= -128:
            self.code += short + struct.pack("b", back)
        else:
            self.code += near
            self.field(-len(self.code) - 4, label=label)

    def leave(self, address: int, call: bool = False, fixup: Fixup | None = Fixup.TO_MODULE) -> None:
        """A jump or call to an address in the module. The displacement is its last four bytes."""
        self.code += b"\xe8" if call else b"\xe9"
        self.field(signed(address) - len(self.code) - 4, fixup)

    def call_hook(self, hook: int, number: int, otherwise: Hashable = None) -> None:
        """Calls the agent with a block's number. It keeps every register, and may divert control to `otherwise`."""
        self._move_stack(-RED_ZONE)
        self.code += b"\x68"
        self.field(number, Fixup.NUMBER)
        self._thread(b"\xff", 2, hook, wide=False)  # it returns with `ret 136`
        if otherwise is not None:
            self.code += b"\xeb\x05"  # and two bytes further on to divert
            self.jump(otherwise, short=False)

    # Per-thread data. `live` is the mask of registers that must be kept.

    def increment(self, counter: int, live: int) -> None:
        if not live & registers.FLAGS:
            self._thread(b"\xff", 0, counter, Fixup.COUNTER)
            return
        with self._scratch(live & ~registers.FLAGS) as scratch:
            self.load(scratch, counter, Fixup.COUNTER)
            self._add_keeping_flags(scratch, 1)
            self.store(scratch, counter, Fixup.COUNTER)

    def add_progress(self, counter: int, register: int, bits: int, rising: bool, start: int, live: int) -> None:
        """Adds how far a register has risen, or fallen, from the value stored at `start`."""
        with self._scratch(live, register) as scratch:
            self._registers(b"\x8b", scratch, register, bits == 64)
            self._thread(b"\x2b", scratch, start, Fixup.COUNTER, bits == 64)
            if not rising:
                self._registers(b"\xf7", 3, scratch, bits == 64)
            self._thread(b"\x01", scratch, counter, Fixup.COUNTER)

    def add_product(self, counter: int, factors: list[int], live: int) -> None:
        """Adds the product of some registers."""
        with self._scratch(live, *factors) as scratch:
            self._registers(b"\x8b", scratch, factors[0])
            for factor in factors[1:]:
                self._registers(b"\x0f\xaf", scratch, factor)
            self._thread(b"\x01", scratch, counter, Fixup.COUNTER)

    def add_active_lanes(self, counter: int, mask: int, lanes: int, live: int) -> None:
        with self._scratch(live) as scratch:
            code, first = (
                (Code.VEX_KMOVW_R32_KR, Register.EAX) if lanes <= 16 else (Code.VEX_KMOVQ_R64_KR, Register.RAX)
            )
            self.code += _encode(iced.Instruction.create_reg_reg(code, first + scratch, _mask_register(mask)))  # type: ignore[arg-type]
            if lanes not in (16, 64):
                self._registers(b"\xc1", 4, scratch)  # shift out the bits that no lane has
                self.code.append(64 - lanes)
            self.code += b"\xf3"
            self._registers(b"\x0f\xb8", scratch, scratch)
            self._thread(b"\x01", scratch, counter, Fixup.COUNTER)

    def load(self, register: int, offset: int, fixup: Fixup | None = None) -> None:
        self._thread(b"\x8b", register, offset, fixup)

    def store(self, register: int, offset: int, fixup: Fixup | None = None, size: int = 8) -> None:
        """Stores a general register, or `size` bytes of a vector or mask one."""
        if register < registers.FIRST_VECTOR:
            self._thread(b"\x89", register, offset, fixup)
        else:
            self.code += _wide_store(register, size)
            self.field(offset, fixup)

    def set_byte(self, offset: int, value: int) -> None:
        self._thread(b"\xc6", 0, offset, wide=False)
        self.code.append(value)

    def compare_byte(self, offset: int, value: int, fixup: Fixup | None = None) -> None:
        self._thread(b"\x80", 7, offset, fixup, wide=False)
        self.code.append(value)

    def count_down(self, offset: int, register: int | None, at_zero: Hashable, live: int) -> None:
        """Takes one from `register`, or else from the word at `offset`, and branches if that leaves zero."""
        if register is not None:
            self._registers(b"\xff", 1, register)
        elif not live & registers.FLAGS:
            self._thread(b"\xff", 1, offset)
        else:  # jrcxz tests a register without the flags; the next word keeps rcx meanwhile
            self.store(registers.RCX, offset + 8)
            self.load(registers.RCX, offset)
            self._add_keeping_flags(registers.RCX, -1)
            self.store(registers.RCX, offset)
            self.code += b"\xe3\x02\xeb\x0e"
            self.load(registers.RCX, offset + 8)
            self.jump(at_zero, short=False)
            self.load(registers.RCX, offset + 8)
            return
        self.branch(EQUAL, at_zero)

    @contextmanager
    def _scratch(self, live: int, *operands: int) -> Iterator[int]:
        """A general register to overwrite, and freedom to change the flags. What is live is kept on the stack."""
        usable = registers.GENERAL & ~registers.mask(registers.RSP, *operands)
        scratch = next(registers.members(usable & ~live or usable))
        prefix = b"\x41" if scratch >= 8 else b""
        saves = [(b"\x9c", b"\x9d")] if live & registers.FLAGS else []
        if live >> scratch & 1:
            saves.append((prefix + bytes([0x50 + scratch % 8]), prefix + bytes([0x58 + scratch % 8])))
        if saves:
            self._move_stack(-RED_ZONE)
            self.code += b"".join(push for push, _ in saves)
        yield scratch
        if saves:
            self.code += b"".join(pop for _, pop in reversed(saves))
            self._move_stack(RED_ZONE)

    def _move_stack(self, distance: int) -> None:
        self._add_keeping_flags(registers.RSP, distance)

    def _add_keeping_flags(self, register: int, number: int) -> None:
        short, low = -128 <= number < 128, register % 8
        self.code += bytes([0x48 | 5 * (register >> 3), 0x8D, (0x40 if short else 0x80) | low << 3 | low])
        self.code += (b"\x24" if low == registers.RSP else b"") + struct.pack("b" if short else "<i", number)

    def _registers(self, opcode: bytes, first: int, second: int, wide: bool = True) -> None:
        self.code += bytes(
            [0x40 | wide << 3 | first >> 3 << 2 | second >> 3, *opcode, 0xC0 | first % 8 << 3 | second % 8]
        )

    def _thread(self, opcode: bytes, register: int, offset: int, fixup: Fixup | None = None, wide: bool = True) -> None:
        self.code += _GS + bytes([0x40 | wide << 3 | register >> 3 << 2, *opcode, register % 8 << 3 | 4, 0x25])
        self.field(offset, fixup)


def _encode(raw: iced.Instruction) -> bytes:
    encoder = iced.Encoder(64)
    encoder.encode(raw, 0)
    return encoder.take_buffer()


def _displacement_offset(code: bytes) -> int:
    decoder = iced.Decoder(64, code)
    return decoder.get_constant_offsets(decoder.decode()).displacement_offset


def _mask_register(number: int) -> int:
    return Register.K0 + number - registers.FIRST_MASK


@cache
def _wide_store(register: int, size: int) -> bytes:
    """A store to the per-thread area, less its displacement. Only what the program itself needs is asked of the CPU."""
    vector = register - registers.FIRST_VECTOR
    if register >= registers.FIRST_MASK:
        code, source = Code.VEX_KMOVW_M16_KR if size <= 2 else Code.VEX_KMOVQ_M64_KR, _mask_register(register)
    elif size == 64 or vector >= 16:
        code, source = Code.EVEX_VMOVUPS_ZMMM512_K1Z_ZMM, Register.ZMM0 + vector
    else:
        code, source = Code.VEX_VMOVUPS_YMMM256_YMM, Register.YMM0 + vector
    memory = iced.MemoryOperand(displ=1 << 30, displ_size=8, seg=Register.GS)
    return _encode(iced.Instruction.create_mem_reg(code, memory, source))[:-4]  # type: ignore[arg-type]
