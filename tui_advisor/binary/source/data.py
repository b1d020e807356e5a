"""Variables as DWARF declares them: where they live, how large they are, and what their members are called."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from operator import itemgetter
from typing import NamedTuple

from tui_advisor.binary.dwarf.constants import At, Tag
from tui_advisor.binary.dwarf.forms import sleb, uleb, unsigned
from tui_advisor.binary.dwarf.units import Entry, Unit
from tui_advisor.binary.elf import Module, Symbol
from tui_advisor.binary.isa import registers
from tui_advisor.binary.source import names

_FLOATING = (3, 4)  # DW_ATE_complex_float and DW_ATE_float
POINTERS = (Tag.POINTER_TYPE, Tag.REFERENCE_TYPE, Tag.RVALUE_REFERENCE_TYPE)
RECORDS = (Tag.STRUCTURE_TYPE, Tag.CLASS_TYPE, Tag.UNION_TYPE)
FRAME_BASE = -1
_ADDR, _DEREF, _REG, _BREG, _REGX, _FBREG, _PIECE = 0x03, 0x06, 0x50, 0x70, 0x90, 0x91, 0x93
_LITERAL, _STACK_VALUE, _CONSTANT_SIZES = 0x30, b"\x9f", {0x08: 1, 0x0A: 2, 0x0C: 4}
_PLUS_CONSTANT = 0x23
_ADDRX = (0xA1, 0xFB)


class Home(NamedTuple):
    """A register, or the memory at a register plus an offset. With no register, the offset is an address."""

    register: int | None  # as DWARF numbers it, or FRAME_BASE
    offset: int | None = None  # None for the register itself
    indirect: bool = False  # it holds the variable's address and not the variable


def homes(expression: bytes, unit: Unit) -> Iterator[Home]:
    """Those that a location expression names, one for each piece. Values that must be computed have none."""
    at = 0
    while at < len(expression):
        operator, at = expression[at], at + 1
        if operator == _ADDR:
            home, at = Home(None, unsigned(expression, at, 8)), at + 8
        elif operator in _ADDRX:
            index, at = uleb(expression, at)
            home = Home(None, unit.address(index))
        elif _REG <= operator < _BREG:
            home = Home(operator - _REG)
        elif operator == _REGX:
            number, at = uleb(expression, at)
            home = Home(number)
        elif _BREG <= operator < _REGX or operator == _FBREG:
            offset, at = sleb(expression, at)
            home = Home(FRAME_BASE if operator == _FBREG else operator - _BREG, offset)
        elif operator == _PIECE:
            at = uleb(expression, at)[1]
            continue
        else:
            return
        if expression[at : at + 1] == bytes([_PLUS_CONSTANT]) and home.offset is not None:
            more, at = uleb(expression, at + 1)
            home = home._replace(offset=home.offset + more)
        if expression[at : at + 1] == bytes([_DEREF]):
            home, at = home._replace(indirect=True), at + 1
        if at < len(expression) and expression[at] != _PIECE:
            return
        yield home


def constant_value(entry: Entry) -> int | None:
    """Of an integer that is the same wherever it is in scope."""
    if isinstance(value := entry.inherited(At.CONST_VALUE), int):
        return value
    expressions = {expression for *_, expression in entry.locations()}
    if (
        entry.tag != Tag.FORMAL_PARAMETER
        or len(expressions) != 1
        or (expression := expressions.pop())[-1:] != _STACK_VALUE
    ):
        return None
    if len(expression) == 2 and _LITERAL <= expression[0] < _REG:
        return expression[0] - _LITERAL
    size = _CONSTANT_SIZES.get(expression[0])
    return unsigned(expression, 1, size) if size == len(expression) - 2 else None


@cache
def type_of(entry: Entry | None) -> Entry | None:
    """Past typedefs and qualifiers."""
    for _ in range(32):
        entry = entry and entry.inherited(At.TYPE)
        if not entry or entry.tag in (*POINTERS, *RECORDS, Tag.ARRAY_TYPE) or entry.get(At.BYTE_SIZE):
            return entry
    return None


def result_registers(function: Entry | None) -> int:
    """Those in which it may return a value, as a mask."""
    if not function:
        return registers.RETURNED
    if not (kind := type_of(function)):
        return registers.RETURNED if function.inherited(At.TYPE) else 0
    if kind.tag in RECORDS or size_of(kind) > 8 or kind.tag == Tag.ARRAY_TYPE:
        return registers.RETURNED
    return registers.mask(registers.FIRST_VECTOR if kind.get(At.ENCODING) in _FLOATING else registers.RAX)


def has_descriptor(kind: Entry | None) -> bool:
    """A Fortran array that is allocatable, a pointer or of assumed shape."""
    return bool(kind and kind.tag == Tag.ARRAY_TYPE and kind.get(At.DATA_LOCATION))


@cache
def size_of(kind: Entry | None) -> int:
    """0 if it is known only at run time. Of a descriptor, just the pointer that it starts with."""
    if not kind:
        return 0
    if isinstance(size := kind.get(At.BYTE_SIZE), int):
        return size
    if kind.tag != Tag.ARRAY_TYPE or has_descriptor(kind):
        return 8 if kind.tag not in RECORDS else 0
    size = size_of(type_of(kind))
    for dimension in kind.children(Tag.SUBRANGE_TYPE):
        count, low, high = (dimension.get(name) for name in (At.COUNT, At.LOWER_BOUND, At.UPPER_BOUND))
        low = int(names.is_fortran(kind)) if low is None else low
        if isinstance(low, int) and isinstance(high, int):
            count = high - low + 1
        size *= max(count, 0) if isinstance(count, int) else 0
    return size


def element_of(kind: Entry | None) -> Entry | None:
    """The type itself, unless it is an array."""
    return element_of(type_of(kind)) if kind and kind.tag == Tag.ARRAY_TYPE else kind


@cache
def member_at(kind: Entry | None, offset: int) -> tuple[tuple[str, ...], Entry | None]:
    """The members that lead to an offset in an object, less a library's own, and the last one's type."""
    if kind and kind.tag == Tag.ARRAY_TYPE and not has_descriptor(kind):
        element = type_of(kind)
        return member_at(element, offset % (size_of(element) or 1))
    if not kind or kind.tag not in RECORDS:
        return (), kind
    members = _members(kind)
    if (row := bisect_right(members, offset, key=itemgetter(0)) - 1) < 0:
        return (), None
    start, member = members[row]
    path, inner = member_at(type_of(member), offset - start)
    name = member.get(At.NAME) or "_M_"
    return (path if name.startswith(("_M_", "__")) else (name, *path)), inner


@cache
def _members(record: Entry) -> list[tuple[int, Entry]]:
    """By offset."""
    members = ((each.get(At.DATA_MEMBER_LOCATION), each) for each in record.children(Tag.MEMBER, Tag.INHERITANCE))
    return sorted(((start, each) for start, each in members if isinstance(start, int)), key=itemgetter(0))


class Static(NamedTuple):
    address: int
    size: int
    name: str
    kind: Entry | None


@cache
def declared_statics(unit: Unit) -> list[Static]:
    """A unit's global, static, module and COMMON variables, by address."""
    found = {}
    for entry in unit.find(Tag.VARIABLE, At.LOCATION):
        if isinstance(expression := entry.get(At.LOCATION), bytes):
            for register, address, indirect in homes(expression, unit):
                if register is None and address and not indirect and (name := entry.inherited(At.NAME)):
                    found[address] = Static(address, size_of(type_of(entry)), name, type_of(entry))
    return [found[address] for address in sorted(found)]


def symbol_name(symbol: Symbol) -> str:
    """Compilers number a function's static variables."""
    name, _, number = symbol.name.rpartition(".")
    return names.demangle(name if number.isdigit() else symbol.name)


def static_variables(module: Module, units: set[Unit]) -> list[Symbol]:
    """A module's static data under its source names. A COMMON block that `units` declare is split into its members."""
    declared = {
        each.address: each
        for unit in units
        if names.is_fortran(unit.root)
        for each in declared_statics(unit)
        if each.size
    }
    found = {symbol.address: Symbol(symbol_name(symbol), symbol.address, symbol.size) for symbol in module.variables}
    found |= {address: Symbol(each.name, address, each.size) for address, each in declared.items()}
    return [found[address] for address in sorted(found)]
