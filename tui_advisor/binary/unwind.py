"""What `.eh_frame` and `.gcc_except_table` say of a module's code: function extents and landing pads.

Entries are read one at a time through the header's search table; pyelftools would parse them all.
"""

import struct
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Read = Callable[[int, int], bytes]

_OMIT, _PC_RELATIVE, _SORTED_TABLE = 0xFF, 0x10, 0x3B  # DW_EH_PE_*
_ULEB, _SLEB = 0x01, 0x09
_FIXED = {0x00: "<Q", 0x02: "<H", 0x03: "<I", 0x04: "<Q", 0x0A: "<h", 0x0B: "<i", 0x0C: "<q"}
_DEFINE_CFA = {0x0C, 0x0D, 0x0E, 0x0F}  # DW_CFA_def_cfa, _register, _offset, _expression


@dataclass(frozen=True, slots=True)
class UnwindEntry:
    start: int
    end: int
    exception_table: int
    starts_in_frame: bool  # a frame exists at its first byte, so it is a part of some function and cannot be called


@dataclass(frozen=True, slots=True)
class CallSites:
    """An exception from a call in this range goes to `landing_pad`."""

    start: int
    end: int
    landing_pad: int


class _Cursor:
    def __init__(self, read: Read, address: int) -> None:
        self.read, self.address = read, address

    def fixed(self, layout: str) -> int:
        size = struct.calcsize(layout)
        self.address += size
        return int(struct.unpack(layout, self.read(self.address - size, size))[0])

    def byte(self) -> int:
        return self.fixed("B")

    def leb(self, signed: bool = False) -> int:
        value = shift = 0
        while True:
            byte = self.byte()
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value - (1 << shift) if signed and byte & 0x40 else value

    def encoded(self, encoding: int) -> int:
        here, form = self.address, encoding & 0x0F
        value = self.leb(form == _SLEB) if form in (_ULEB, _SLEB) else self.fixed(_FIXED[form])
        return value + here if value and encoding & 0x70 == _PC_RELATIVE else value


class UnwindTable:
    def __init__(self, read: Read, header: int | None) -> None:
        self._read = read
        self._encodings: dict[int, tuple[int, int, bool]] = {}
        self.starts: list[int] = []
        self._entries: list[int] = []
        if header is not None and read(header + 3, 1)[0] == _SORTED_TABLE:
            cursor = _Cursor(read, header + 4)
            cursor.encoded(read(header + 1, 1)[0])
            count = cursor.encoded(read(header + 2, 1)[0])
            table = np.frombuffer(read(cursor.address, 8 * count), "<i4").astype(np.int64) + header
            self.starts, self._entries = table[::2].tolist(), table[1::2].tolist()

    def entry_at(self, address: int) -> UnwindEntry | None:
        row = bisect_right(self.starts, address) - 1
        if row < 0:
            return None
        cursor = _Cursor(self._read, self._entries[row])
        end_of_entry = cursor.fixed("<I") + cursor.address
        pointers, exceptions, augmented = self._common(cursor.address - cursor.fixed("<I"))
        start = cursor.encoded(pointers)
        end = start + cursor.encoded(pointers & 0x0F)
        rules = cursor.leb() + cursor.address if augmented else cursor.address
        table = cursor.encoded(exceptions) if exceptions != _OMIT else 0
        in_frame = rules < end_of_entry and self._read(rules, 1)[0] in _DEFINE_CFA
        return UnwindEntry(start, end, table, in_frame) if address < end else None

    def call_sites(self, address: int) -> list[CallSites]:
        """The ranges that have a landing pad, in the function or part at `address`."""
        entry = self.entry_at(address)
        if not entry or not entry.exception_table:
            return []
        cursor = _Cursor(self._read, entry.exception_table)
        pads = entry.start if (encoding := cursor.byte()) == _OMIT else cursor.encoded(encoding)
        if cursor.byte() != _OMIT:
            cursor.leb()
        encoding = cursor.byte()
        end = cursor.leb() + cursor.address
        sites = []
        while cursor.address < end:
            start, size, pad = (cursor.encoded(encoding) for _ in range(3))
            cursor.leb()
            if pad:
                sites.append(CallSites(entry.start + start, entry.start + start + size, pads + pad))
        return sites

    def _common(self, address: int) -> tuple[int, int, bool]:
        """A CIE's encodings of code pointers and exception tables, and whether its entries have augmentation data."""
        if address not in self._encodings:
            augmentation = self._read(address + 9, 16).partition(b"\0")[0].decode()
            cursor = _Cursor(self._read, address + 10 + len(augmentation))
            augmented = augmentation.startswith("z")
            for _ in range(3 + augmented):  # alignment factors, return column, augmentation length
                cursor.leb()
            found = {"R": 0, "L": _OMIT}
            for letter in augmentation:
                if letter == "P":
                    cursor.encoded(cursor.byte())
                elif letter in found:
                    found[letter] = cursor.byte()
            self._encodings[address] = found["R"], found["L"], augmented
        return self._encodings[address]
