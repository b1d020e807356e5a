"""Describes a block's accesses to the tracer, and says which registers it must capture for their addresses."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from tui_advisor import libraries
from tui_advisor.binary import isa
from tui_advisor.binary.affine import affine_loop, uses_frame_slot
from tui_advisor.binary.graph import Block, Function
from tui_advisor.binary.isa import Instruction, MemoryOperand, registers

_NO_CAPTURES = dict.fromkeys(("base", "index", "mask", "length", "length_factor"), -1)
TRACED_ROLES = ("update", "lanes")


def role_fields(roles: Iterable[tuple[int, str, str]]) -> dict[int, dict[str, int]]:
    """What the code map's roles add to each instruction's sites."""
    fields: dict[int, dict[str, int]] = defaultdict(dict)
    for at, role, operator in roles:
        if role == "update":  # the tracer only asks whether two operators are the same
            fields[at]["update"] = int.from_bytes(operator.encode()[:7])
        else:
            fields[at]["used"] = int.from_bytes(int(operator[::-1], 2).to_bytes(8), signed=True)
    return fields


def _surroundings(block: Block, instruction: Instruction, site: Mapping[str, int]) -> dict[str, int]:
    if not block.loop or block.loop.children:
        return {"uneven": "mask" in site}
    irregular = affine_loop(block.loop).stride(instruction.address) is None and not site["frame_slot"]
    return {"innermost": block.loop.header.address, "uneven": irregular or "mask" in site}


class BlockSites:
    def __init__(self, function: Function, block: Block, roles: Mapping[int, Mapping[str, int]]) -> None:
        self.sites: list[dict[str, int]] = []  # `struct site`, with `module` set to 1 for an address in the module
        self.captures: dict[int, list[tuple[int, int, int]]] = {}  # before an instruction: (register, word, bytes)
        self._held: dict[int, int] = {}  # the word that has each register's present value
        self._words = 0
        tables = {table.load for table in block.tables}
        for instruction in block.instructions:
            if instruction.address not in tables:
                for site in self._sites(function, instruction):
                    site |= _surroundings(block, instruction, site)
                    self._add(instruction, **roles.get(instruction.address, {}), **site)
            if instruction is block.last and block.callee and block.callee.imported:
                for buffer in libraries.library_call(block.callee.symbol).buffers:
                    self._add(instruction, **self._buffer(instruction, buffer))
            self._held = {register: at for register, at in self._held.items() if not instruction.writes >> register & 1}

    def are_plain(self) -> bool:
        """Whether each access is of a fixed number of bytes at one address."""
        return all(site["mask"] < 0 and site["length"] < 0 and not site.get("index_size") for site in self.sites)

    def _add(self, instruction: Instruction, **site: int) -> None:
        self.sites.append({**_NO_CAPTURES, "instruction": instruction.address, "lanes": 1, **site})

    def _capture(self, instruction: Instruction, register: int | None, size: int = 8) -> int:
        if register is None:
            return -1
        word = self._held.get(register)
        if word is None:
            word = self._words
            self.captures.setdefault(instruction.address, []).append((register, word, size))
            self._words += 1 if register < registers.FIRST_VECTOR else 8
            if register < registers.FIRST_VECTOR:
                self._held[register] = word
        return word

    def _sites(self, function: Function, instruction: Instruction) -> Iterator[dict[str, int]]:
        """Reads come before writes."""
        for write in (False, True):
            for operand in instruction.memory:
                if (operand.writes if write else operand.reads) and self._matters(function, instruction, operand):
                    site = self._operand(instruction, operand)
                    slot = uses_frame_slot(function, instruction) and operand.base == instruction.memory[0].base
                    yield site | {"write": write, "frame_slot": slot or operand.base == registers.STACK_POINTER}

    @staticmethod
    def _matters(function: Function, instruction: Instruction, operand: MemoryOperand) -> bool:
        """Not so a pop, which only restores a register, or a constant."""
        if instruction.is_push_or_pop and operand.reads and not any(each.writes for each in instruction.memory):
            return instruction.flow is isa.Flow.CALL and not instruction.pointer_slot
        if operand.base is None and operand.index is None and not operand.thread_local:
            return not function.module.is_constant(operand.displacement) and not instruction.pointer_slot
        return operand.size > 0

    def _operand(self, instruction: Instruction, operand: MemoryOperand) -> dict[str, int]:
        site = {
            "size": operand.size,
            "scale": operand.scale,
            "displacement": operand.displacement,
            "thread_local": operand.thread_local,
            "module": operand.base is None and operand.index is None and not operand.thread_local,
            "base": self._capture(instruction, operand.base),
        }
        if instruction.repeat_count is not None:
            return site | {"length": self._capture(instruction, instruction.repeat_count)}
        mask = instruction.lane_mask
        if mask is None:
            return site | {"index": self._capture(instruction, operand.index)}
        lanes, index_size = isa.work(instruction).lanes, instruction.index_size
        site |= {"index": self._capture(instruction, operand.index, lanes * index_size), "index_size": index_size}
        if not index_size and not instruction.masks_memory(lanes):
            return site
        size = operand.size if index_size else operand.size // lanes
        in_vector, packed = mask < registers.FIRST_MASK, instruction.packs_lanes
        captured = self._capture(instruction, mask, lanes * size if in_vector else lanes // 8)
        return site | {"size": size, "lanes": lanes, "mask": captured, "mask_in_vector": in_vector, "packed": packed}

    def _buffer(self, call: Instruction, buffer: libraries.Buffer) -> dict[str, int]:
        pointer, *lengths = (self._capture(call, registers.ARGUMENTS[n]) for n in (buffer.pointer, *buffer.length))
        site = {"write": buffer.write, "size": buffer.size, "base": pointer, "described": buffer.described}
        return site | dict(zip(("length", "length_factor"), lengths, strict=False))
