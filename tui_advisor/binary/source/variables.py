"""The source's names for what a function keeps in registers, in its frame and behind pointers.

DWARF says where a variable is, but a hot loop works on copies that it does not list. So names are carried forward from
there, through moves, spills and address arithmetic.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import cache, cached_property
from operator import attrgetter
from typing import NamedTuple

from tui_advisor.binary import isa
from tui_advisor.binary.affine import changed_by, frame_offsets, uses_frame_slot
from tui_advisor.binary.dwarf.constants import At, Tag
from tui_advisor.binary.dwarf.info import DebugInfo
from tui_advisor.binary.dwarf.units import Entry
from tui_advisor.binary.elf import Symbol
from tui_advisor.binary.graph import Block, Function
from tui_advisor.binary.isa import Flow, Instruction, registers
from tui_advisor.binary.source import data, names
from tui_advisor.binary.source.data import Home, type_of
from tui_advisor.binary.source.places import in_library

_AGGREGATES = (Tag.ARRAY_TYPE, *data.RECORDS)
_INTERNAL = ("__", "_M_")
_BIAS = 16  # bytes
_RETURN_ADDRESS = 8  # between the canonical frame address and the stack pointer at entry


class _Local(NamedTuple):
    start: int
    end: int
    home: Home
    name: str
    kind: Entry | None
    in_scope: bool = True


class _Target(NamedTuple):
    """What a pointer points to. A call's result has no name until a variable receives it."""

    name: str
    kind: Entry | None
    call: int = 0
    address: int = 0  # of static data


_Sum = tuple[dict[_Target, int], int]  # pointers with their factors, and a constant; other numbers are left out
_Slot = tuple[int | None, int]
_Known = dict[int | _Slot, _Sum]


class Variables:
    """Nothing is read or traced until it is asked for."""

    def __init__(self, function: Function, debug: DebugInfo | None) -> None:
        self._function = function
        self._entry = debug.subprogram_at(function.address) if debug else None
        self.returns = data.result_registers(self._entry)

    @cached_property
    def _tracer(self) -> "_Tracer":
        return _Tracer(self._function, self._entry)

    def used_by(self, instruction: int) -> str:
        """The variable that an instruction loads or stores, or that receives a call's result; "" if unknown."""
        return self._tracer.names.get(instruction, "")

    def element_sizes(self, instruction: int) -> tuple[int, ...]:
        """Of the array that an instruction uses, and then of the member within an element; none if unknown."""
        kinds = self._tracer.kinds.get(instruction, ())
        return tuple(filter(None, (data.size_of(data.element_of(kind)) for kind in kinds)))

    def in_register(self, register: int, *instructions: int) -> str:
        """The variable that a register holds just before the first of these instructions at which it holds one."""
        held = self._tracer.in_registers.get(register, ())
        return next((each.name for at in instructions for each in reversed(held) if each.start <= at < each.end), "")


class _Tracer:
    def __init__(self, function: Function, entry: Entry | None) -> None:
        self._function = function
        self.names: dict[int, str] = {}
        self.kinds: dict[int, tuple[Entry | None, Entry | None]] = {}  # of the object, and of the member
        self.in_registers: dict[int, list[_Local]] = defaultdict(list)
        self._in_frame: dict[tuple[int, int, int], list[_Local]] = defaultdict(list)  # by base, offset and size
        self._in_records: dict[_Slot, list[_Local]] = defaultdict(list)  # passed by reference, or shared with threads
        self._covering = cache(self._find_covering)
        self._arrivals: dict[int, list[tuple[int, _Target]]] = defaultdict(list)  # pointers, by address
        self._addresses = sorted(instruction.address for instruction in function.instructions())
        self._statics = data.declared_statics(entry.unit) if entry else []
        self._by_reference = bool(entry and names.is_fortran(entry))  # in C, such a place is only a copy's origin
        self._separator = "%" if self._by_reference else "."
        self._is_fixed = bool(function.module.loads[0].p_vaddr)  # not position-independent
        if entry:
            bases = (home for *_, where in entry.locations(At.FRAME_BASE) for home in data.homes(where, entry.unit))
            self._frame_base = next(bases, None)  # None for the canonical frame address
            self._spans = [(code.start, code.end) for code in function.ranges]
            self._read_scope(entry, self._spans, own=True)
            self._follow_pointers()

    def _read_scope(self, scope: Entry, spans: list[tuple[int, int]], own: bool) -> None:
        """A variable with a single location is there only while its scope runs."""
        for child in scope.children(Tag.FORMAL_PARAMETER, Tag.VARIABLE) if own else ():
            name = (child.inherited(At.NAME) or "") if (locations := child.locations()) else ""
            for start, end, expression in locations if name.isidentifier() and not name.startswith(_INTERNAL) else ():
                for home in data.homes(expression, child.unit):
                    for low, high in [(start, end)] if start else spans:
                        self._place(_Local(low, high, home, name, type_of(child)))
                    for low, high in () if start or spans is self._spans else self._spans:
                        self._place(_Local(low, high, home, name, type_of(child), in_scope=False))
        for child in scope.children(Tag.LEXICAL_BLOCK):
            self._read_scope(child, child.ranges() or spans, own)
        for child in scope.children(Tag.INLINED_SUBROUTINE):
            self._read_scope(child, child.ranges() or spans, not in_library(child.file(At.DECL_FILE)))

    def _place(self, local: _Local) -> None:
        number, offset, indirect = local.home
        if number == data.FRAME_BASE and self._frame_base and offset is not None:
            number, offset = self._frame_base.register, offset + (self._frame_base.offset or 0)
        if number == data.FRAME_BASE and offset is not None:
            register, offset = number, offset + _RETURN_ADDRESS
        elif number is None or (register := registers.FROM_DWARF.get(number, -2)) < 0:
            return
        in_frame = register in (data.FRAME_BASE, registers.STACK_POINTER) or (
            offset and register == registers.FRAME_POINTER
        )
        if not local.in_scope and (offset is None or not in_frame):
            return  # only an address in the frame is worth knowing early: compilers take it before the scope starts
        if offset is None:
            self.in_registers[register].append(local)
            if local.kind and local.kind.tag in data.POINTERS:
                self._arrive(local, register, _Target(local.name, type_of(local.kind)))
        elif in_frame:
            self._in_frame[register, offset, 8 if indirect else data.size_of(local.kind)].append(local)
        elif not offset and not indirect and self._by_reference and local.kind and local.kind.tag in _AGGREGATES:
            self._arrive(local, register, _Target(local.name, local.kind))
        else:
            self._in_records[register, offset].append(local)

    def _arrive(self, local: _Local, register: int, target: _Target) -> None:
        for address in self._addresses[
            bisect_left(self._addresses, local.start) : bisect_left(self._addresses, local.end)
        ]:
            self._arrivals[address].append((register, target))

    def _follow_pointers(self) -> None:
        """In one pass: what a loop changes by more than a step is named again by DWARF, or lost."""
        at_end: dict[Block, _Known] = {}
        for block in self._function.blocks:
            first, *others = [at_end[before] for before in block.predecessors if before in at_end] or [{}]
            known = dict(first)
            for other in others:
                known = {at: value for at, value in known.items() if at in other and other[at][0] == value[0]}
            for instruction in block.instructions:
                for register, target in self._arrivals.get(instruction.address, ()):
                    if (held := _pointee(known.get(register))) and held.call:
                        self._receive(known[register], target.name)
                    if not (held and held.name and target.name == "this"):
                        known[register] = {target: 1}, 0
                self._step(instruction, known)
            at_end[block] = known

    def _receive(self, value: _Sum | None, name: str) -> None:
        if (target := _pointee(value)) and target.call and name and name != "this":
            self.names.setdefault(target.call, name)

    def _step(self, instruction: Instruction, known: _Known) -> None:
        result: _Sum | None = None
        changed = changed_by(instruction)
        if not changed and not instruction.memory:
            return
        if instruction.flow is Flow.CALL:
            result = {_Target("", None, instruction.address): 1}, 0
        elif instruction.memory and not instruction.is_push_or_pop:
            result = self._access(instruction, known)
        elif update := isa.linear_update(instruction):
            result = self._sum(instruction, known, update.terms, update.constant)
        for register in registers.members(changed):
            known.pop(register, None)
        if result and result[0] and changed:
            known[registers.RAX if instruction.flow is Flow.CALL else next(registers.members(changed))] = result

    def _sum(self, instruction: Instruction, known: _Known, terms: tuple[tuple[int, int], ...], constant: int) -> _Sum:
        pointers: dict[_Target, int] = defaultdict(int)
        offset, indexed = constant, len(terms) > 1
        for register, factor in terms:
            if register in known and abs(factor) == 1:
                offset += known[register][1] * factor
                for target, count in known[register][0].items():
                    pointers[target] += count * factor
        pointers = {target: count for target, count in pointers.items() if count}
        if (only := _pointee((pointers, offset))) and only.address:
            return self._moved(only, offset - constant, offset, indexed) or (pointers, offset)
        if any(target.name for target in pointers):  # beside a pointer, a call's result is a number
            return {target: count for target, count in pointers.items() if target.name}, offset
        bases = [register for register, factor in terms if factor == 1]
        # Position-independent code can name static data only relative to the instruction.
        relative = not terms and (instruction.memory or isa.work(instruction).operation is isa.Operation.ADDRESS)
        static = self._static(constant, bool(terms)) if relative or self._is_fixed else None
        if relative and not static and not instruction.memory:
            static = self._static(constant, indexed=True)
        return self._local(instruction, bases, constant) or static or (pointers, offset)

    def _moved(self, base: _Target, before: int, after: int, indexed: bool) -> _Sum | None:
        """The static data that is meant when an offset from `base` changes; None if it is still `base`.

        The linker places symbols, so no compiler goes from one to another, though it does go between the members of a
        COMMON block. But `base` may be only where a pointer to just before or just past its neighbour happened to fall.
        """
        found = self._static(base.address + after, indexed or after < 0)
        symbol = self._symbol_at(base.address)
        if not found or not symbol or 0 <= base.address + after - symbol.address < symbol.size:
            return found
        return found if 0 < before < min(after, symbol.size) or not (indexed or found[1]) else None

    def _static(self, address: int, indexed: bool) -> _Sum | None:
        """An index from 1, or a stencil's `i - 1`, puts the base just before the array that is meant."""
        ahead = self._static_at(address + _BIAS) if indexed else None
        found = ahead if ahead and ahead.size > 2 * _BIAS else self._static_at(address)
        return found and ({_Target(found.name, found.kind, address=found.address): 1}, address - found.address)

    def _static_at(self, address: int) -> data.Static | None:
        row = bisect_right(self._statics, address, key=attrgetter("address")) - 1
        if row >= 0 and address - self._statics[row].address < self._statics[row].size:
            return self._statics[row]
        symbol = self._symbol_at(address)
        return data.Static(symbol.address, symbol.size, data.symbol_name(symbol), None) if symbol else None

    def _symbol_at(self, address: int) -> Symbol | None:
        symbols = self._function.module.variables
        row = bisect_right(symbols, address, key=attrgetter("address")) - 1
        return symbols[row] if row >= 0 and address - symbols[row].address < symbols[row].size else None

    def _local(self, instruction: Instruction, bases: list[int], displacement: int) -> _Sum | None:
        if not self._in_frame or (registers.STACK_POINTER not in bases and registers.FRAME_POINTER not in bases):
            return None
        from_entry = frame_offsets(self._function).get(instruction.address)
        offsets = dict.fromkeys(bases, displacement) | ({} if from_entry is None else {data.FRAME_BASE: from_entry})
        for register, offset in offsets.items():
            for local, start in self._covering(register, offset):
                if local.start <= instruction.end and instruction.address < local.end:
                    return {_Target(local.name, None if local.home.indirect else local.kind): 1}, offset - start
        return None

    def _find_covering(self, register: int, offset: int) -> list[tuple[_Local, int]]:
        """The variables that are at a place in the frame at some time, and where each starts. Scopes share places."""
        found = [
            (local, start)
            for (base, start, size), locals in reversed(self._in_frame.items())
            if base == register and 0 <= offset - start < size
            for local in locals
        ]
        return sorted(found, key=lambda each: not each[0].in_scope)

    def _access(self, instruction: Instruction, known: _Known) -> _Sum | None:
        """Names the access, and gives the pointer that it loads or adds to, if it may."""
        operand = instruction.memory[0]
        terms = tuple((r, factor) for r, factor in ((operand.base, 1), (operand.index, operand.scale)) if r is not None)
        address = self._sum(instruction, known, terms, operand.displacement)
        target, loaded = _pointee(address), None
        for local in self._in_records.get((operand.base, operand.displacement), ()) if operand.index is None else ():
            if local.start <= instruction.address < local.end:
                address = {_Target(local.name, None if local.home.indirect else local.kind): 1}, 0
                target = _pointee(address)
                loaded = ({_Target(local.name, local.kind): 1}, 0) if local.home.indirect else None
        if target and target.name and not operand.thread_local:
            path, kind = data.member_at(target.kind, address[1] % (data.size_of(target.kind) or 1 << 62))
            name = self.names[instruction.address] = self._separator.join((target.name, *path)).removeprefix("this.")
            self.kinds[instruction.address] = target.kind, kind
            at_start = bool(path) or not address[1]
            if (kind and kind.tag in data.POINTERS) or (
                at_start and (data.has_descriptor(kind) or not (target.kind or terms))
            ):
                loaded = {_Target(name, type_of(kind)): 1}, 0
        slot = (operand.base, operand.displacement) if uses_frame_slot(self._function, instruction) else None
        if operand.writes and not operand.reads:
            others = instruction.reads & registers.GENERAL & ~registers.mask(*dict(terms))
            value = known.get(next(registers.members(others))) if others and operand.size == 8 else None
            self._receive(value, self.names.get(instruction.address, ""))
            if slot and value:
                known[slot] = value
            elif slot:
                known.pop(slot, None)
        if operand.size != 8 or operand.writes:
            return None
        loaded = loaded or (known.get(slot) if slot else None)
        if isa.is_plain_load(instruction):
            return loaded
        held = known.get(next(registers.members(changed_by(instruction)), -1))
        if isa.work(instruction).operation is not isa.Operation.ADD or (held and loaded):
            return None
        return held or (None if isa.subtracts(instruction) else loaded)


def _pointee(value: _Sum | None) -> _Target | None:
    if not value or len(value[0]) != 1:
        return None
    [(target, factor)] = value[0].items()
    return target if factor == 1 else None
