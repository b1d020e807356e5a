"""How attribute values are encoded."""

import re
from enum import Enum, auto
from typing import Any

IMPLICIT_CONST = 0x21
_INDIRECT = 0x16
_STRING = 0x08
_SIGNED = 0x0D
_ZERO = re.compile(b"\0")


class Kind(Enum):
    """What a decoded number stands for."""

    CONSTANT = auto()
    ADDRESS = auto()
    ADDRESS_INDEX = auto()
    BLOCK = auto()
    STRING = auto()
    STRING_OFFSET = auto()
    LINE_STRING_OFFSET = auto()
    SHARED_STRING_OFFSET = auto()
    STRING_INDEX = auto()
    UNIT_REFERENCE = auto()
    FILE_REFERENCE = auto()
    SHARED_REFERENCE = auto()
    SIGNATURE = auto()
    LIST_INDEX = auto()


# Sizes other than a number of bytes: that of a section offset, or a LEB128 number. For a block, the size of its length.
_OFFSET, _LEB = -1, -2
_BLOCK = Kind.BLOCK  # an enumeration's members are slow to look up

_FORMS: dict[int, tuple[Kind, int]] = {
    0x01: (Kind.ADDRESS, 8),
    0x03: (Kind.BLOCK, 2),
    0x04: (Kind.BLOCK, 4),
    0x05: (Kind.CONSTANT, 2),
    0x06: (Kind.CONSTANT, 4),
    0x07: (Kind.CONSTANT, 8),
    0x09: (Kind.BLOCK, _LEB),
    0x0A: (Kind.BLOCK, 1),
    0x0B: (Kind.CONSTANT, 1),
    0x0C: (Kind.CONSTANT, 1),
    0x0E: (Kind.STRING_OFFSET, _OFFSET),
    0x0F: (Kind.CONSTANT, _LEB),
    0x10: (Kind.FILE_REFERENCE, _OFFSET),
    0x11: (Kind.UNIT_REFERENCE, 1),
    0x12: (Kind.UNIT_REFERENCE, 2),
    0x13: (Kind.UNIT_REFERENCE, 4),
    0x14: (Kind.UNIT_REFERENCE, 8),
    0x15: (Kind.UNIT_REFERENCE, _LEB),
    0x17: (Kind.CONSTANT, _OFFSET),
    0x18: (Kind.BLOCK, _LEB),
    0x19: (Kind.CONSTANT, 0),
    0x1A: (Kind.STRING_INDEX, _LEB),
    0x1B: (Kind.ADDRESS_INDEX, _LEB),
    0x1C: (Kind.SHARED_REFERENCE, 4),
    0x1D: (Kind.SHARED_STRING_OFFSET, _OFFSET),
    0x1E: (Kind.CONSTANT, 16),
    0x1F: (Kind.LINE_STRING_OFFSET, _OFFSET),
    0x20: (Kind.SIGNATURE, 8),
    IMPLICIT_CONST: (Kind.CONSTANT, 0),
    0x22: (Kind.LIST_INDEX, _LEB),
    0x23: (Kind.LIST_INDEX, _LEB),
    0x24: (Kind.SHARED_REFERENCE, 8),
    **{0x25 + n: (Kind.STRING_INDEX, n + 1) for n in range(4)},
    **{0x29 + n: (Kind.ADDRESS_INDEX, n + 1) for n in range(4)},
    0x1F01: (Kind.ADDRESS_INDEX, _LEB),
    0x1F02: (Kind.STRING_INDEX, _LEB),
    0x1F20: (Kind.SHARED_REFERENCE, _OFFSET),
    0x1F21: (Kind.SHARED_STRING_OFFSET, _OFFSET),
}


def unsigned(data: bytes | memoryview, at: int, size: int) -> int:
    return int.from_bytes(data[at : at + size], "little")


def uleb(data: bytes | memoryview, at: int) -> tuple[int, int]:
    """An unsigned LEB128 number, and the position after it."""
    value = data[at]
    if value < 0x80:
        return value, at + 1
    value, shift = 0, 0
    while True:
        byte = data[at]
        value |= (byte & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if byte < 0x80:
            return value, at


def sleb(data: bytes | memoryview, at: int) -> tuple[int, int]:
    value, end = uleb(data, at)
    return (value - (1 << 7 * (end - at)) if data[end - 1] & 0x40 else value), end


def string(data: memoryview, at: int) -> tuple[str, int]:
    if not (end := _ZERO.search(data, at)):
        raise IndexError("a string runs past its section")
    return str(data[at : end.start()], errors="surrogateescape"), end.end()


def initial_length(data: memoryview, at: int) -> tuple[int, int, int]:
    """Where the contents of the table at `at` start and end, and the size of its section offsets."""
    length = unsigned(data, at, 4)
    if length == 0xFFFFFFFF:
        return at + 12, at + 12 + unsigned(data, at + 4, 8), 8
    return at + 4, at + 4 + length, 4


def fixed_size(form: int, offset_size: int) -> int | None:
    kind, size = _FORMS.get(form, (Kind.BLOCK, _LEB))
    if kind is Kind.BLOCK or size == _LEB:
        return None
    return offset_size if size == _OFFSET else size


def read(form: int, data: memoryview, at: int, offset_size: int) -> tuple[Kind, Any, int]:
    """A value's kind, the value, and the position after it."""
    if form == _STRING:
        return Kind.STRING, *string(data, at)
    if form == _SIGNED:
        return Kind.CONSTANT, *sleb(data, at)
    if form == _INDIRECT:
        form, at = uleb(data, at)
        return read(form, data, at, offset_size)
    kind, size = _FORMS[form]
    if size == _LEB:
        value, at = uleb(data, at)
    else:
        size = offset_size if size == _OFFSET else size
        value, at = int.from_bytes(data[at : at + size], "little") if size else 1, at + size
    if kind is _BLOCK:
        return kind, bytes(data[at : at + value]), at + value
    return kind, value, at
