"""Wraps one function that was generated at run time in an ELF file, so that it is read like any other."""

import struct
from collections.abc import Sequence

ADDRESS = 0x1000  # of the function
_HEADERS = 64 + 56  # the file's, and its one segment's
_PROGBITS, _SYMTAB, _STRTAB = 1, 2, 3
# A compile unit (name, line table, start, length) with one subprogram (name, file, line, start, length), in DWARF 4.
_ABBREVIATIONS = bytes.fromhex("01 11 01 0308 1017 1101 1207 0000" + "02 2e 00 0308 3a0b 3b06 1101 1207 0000" + "00")


def synthetic_elf(name: str, code: bytes, source: str, lines: Sequence[tuple[int, int]]) -> bytes:
    """`lines` are the offset at which each run of code starts, in order, and its line; 0 for none."""
    sections = {
        ".text": (_PROGBITS, code),
        ".symtab": (_SYMTAB, bytes(24) + struct.pack("<IBBHQQ", 1, 0x12, 0, 1, ADDRESS, len(code))),
        ".strtab": (_STRTAB, b"\0" + _string(name)),
    }
    if first := min((line for _, line in lines if line), default=0):
        extent = struct.pack("<QQ", ADDRESS, len(code))
        unit = b"\1" + _string(source) + bytes(4) + extent
        function = b"\2" + _string(name) + struct.pack("<BI", 1, first) + extent
        sections |= {
            ".debug_abbrev": (_PROGBITS, _ABBREVIATIONS),
            ".debug_info": (_PROGBITS, _sized(struct.pack("<HIB", 4, 0, 8) + unit + function + b"\0")),
            ".debug_line": (_PROGBITS, _line_table(source, lines, len(code))),
        }
    names = b"\0" + b"".join(map(_string, [*sections, ".shstrtab"]))
    sections[".shstrtab"] = (_STRTAB, names)

    body, table = b"", bytes(64)
    for section, (kind, data) in sections.items():
        flags, address = (6, ADDRESS) if section == ".text" else (0, 0)
        link, info, entry = (3, 1, 24) if kind == _SYMTAB else (0, 0, 0)
        named = names.index(b"\0" + _string(section)) + 1
        table += struct.pack(
            "<IIQQQQIIQQ", named, kind, flags, address, _HEADERS + len(body), len(data), link, info, 1, entry
        )
        body += data
    count = len(sections) + 1
    header = struct.pack(
        "<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", 3, 62, 1, 0, 64, _HEADERS + len(body), 0, 64, 56, 1, 64, count, count - 1
    )
    return header + struct.pack("<IIQQQQQQ", 1, 5, _HEADERS, ADDRESS, ADDRESS, len(code), len(code), 1) + body + table


def _string(text: str) -> bytes:
    return text.encode(errors="surrogateescape") + b"\0"


def _sized(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data


def _signed(value: int) -> bytes:
    """LEB128, padded to five bytes."""
    return bytes(value >> shift & 0x7F | (0x80 if shift < 28 else 0) for shift in range(0, 35, 7))


def _line_table(source: str, lines: Sequence[tuple[int, int]], size: int) -> bytes:
    opcode_lengths = bytes([0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1])
    header = struct.pack("<BBBbBB", 1, 1, 1, -5, 14, 13) + opcode_lengths + b"\0" + _string(source) + bytes(4)

    def set_address(offset: int) -> bytes:
        return b"\0\x09\2" + struct.pack("<Q", ADDRESS + offset)

    before = [1, *(line for _, line in lines)]
    rows = (
        set_address(at) + b"\3" + _signed(line - last) + b"\1" for (at, line), last in zip(lines, before, strict=False)
    )
    return _sized(struct.pack("<H", 4) + _sized(header) + b"".join(rows) + set_address(size) + b"\0\1\1")
