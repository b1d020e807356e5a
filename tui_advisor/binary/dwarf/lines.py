"""A unit's line table."""

import os
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from operator import itemgetter
from typing import Any, NamedTuple

from tui_advisor.binary.dwarf import forms
from tui_advisor.binary.dwarf.forms import Kind, sleb, string, uleb, unsigned

_PATH, _DIRECTORY_INDEX = 1, 2


class Row(NamedTuple):
    """Several rows at one address are its views: statements that begin there, then the instruction's own place."""

    address: int
    file: str  # "" after the end of a sequence
    line: int
    column: int
    is_stmt: bool


class LineTable:
    def __init__(self, data: memoryview, at: int, directory: str, resolve: Callable[[Kind, Any], Any]) -> None:
        at, self._end, offset_size = forms.initial_length(data, at)
        version = unsigned(data, at, 2)
        at += 4 if version >= 5 else 2
        self._start = at + offset_size + unsigned(data, at, offset_size)
        at += offset_size + (2 if version >= 4 else 1)
        self._data = data
        self._default_is_stmt = bool(data[at])
        self._line_base = int.from_bytes(data[at + 1 : at + 2], signed=True)
        self._line_range = data[at + 2] or 1
        self._operand_counts = data[at + 3 : at + 3 + data[at + 3]]
        at += 3 + data[at + 3]
        if version >= 5:
            folders, at = _described_entries(data, at, offset_size, resolve)
            files, _ = _described_entries(data, at, offset_size, resolve)
        else:
            folders, files = _listed_entries(data, at)
        self.files = [
            os.path.normpath(os.path.join(directory, folders[folder][0], name)) if name else ""
            for name, folder in files
        ]
        self._rows: list[Row] | None = None

    def file(self, number: int) -> str:
        return self.files[number] if number < len(self.files) else ""

    def between(self, start: int, end: int) -> list[Row]:
        """The rows from `start` up to `end`, led by the one in force at `start` if none is right there."""
        if self._rows is None:
            self._rows = self._run()
        first = bisect_left(self._rows, start, key=itemgetter(0))
        if first == bisect_right(self._rows, start, key=itemgetter(0)):
            first = max(first - 1, 0)
        return self._rows[first : bisect_left(self._rows, end, key=itemgetter(0))]

    def _run(self) -> list[Row]:
        data, at, end = self._data, self._start, self._end
        opcode_base = len(self._operand_counts)
        steps = [divmod(opcode - opcode_base, self._line_range) for opcode in range(256)]
        new: Any = tuple.__new__  # twice as fast as Row(...)
        sequences: list[list[Row]] = []
        rows: list[Row] = []
        address, file, line, column, is_stmt = 0, self.file(1), 1, 0, self._default_is_stmt
        while at < end:
            opcode = data[at]
            at += 1
            if opcode >= opcode_base:
                advance, line_step = steps[opcode]
                address += advance
                line += line_step + self._line_base
                rows.append(new(Row, (address, file, line, column, is_stmt)))
            elif opcode == 5:
                column, at = uleb(data, at)
            elif opcode == 6:
                is_stmt = not is_stmt
            elif opcode == 1:
                rows.append(new(Row, (address, file, line, column, is_stmt)))
            elif opcode == 3:
                step, at = sleb(data, at)
                line += step
            elif opcode == 4:
                number, at = uleb(data, at)
                file = self.file(number)
            elif opcode == 2:
                step, at = uleb(data, at)
                address += step
            elif opcode == 8:
                address += steps[255][0]
            elif opcode == 9:
                address += unsigned(data, at, 2)
                at += 2
            elif opcode == 0:
                length, at = uleb(data, at)
                if data[at] == 1:
                    # The linker leaves the sequences of discarded functions at address 0.
                    if rows and rows[0].address and (rows := [row for row in rows if row.address < address]):
                        sequences.append([*rows, Row(address, "", 0, 0, False)])
                    rows = []
                    address, file, line, column, is_stmt = 0, self.file(1), 1, 0, self._default_is_stmt
                elif data[at] == 2:
                    address = unsigned(data, at + 1, length - 1)
                at += length
            else:
                for _ in range(self._operand_counts[opcode]):
                    _, at = uleb(data, at)
        rows = []
        for sequence in sorted(sequences, key=lambda rows: rows[0].address):
            if not rows or sequence[0].address >= rows[-1].address:
                rows += sequence
        return rows


def _described_entries(
    data: memoryview, at: int, offset_size: int, resolve: Callable[[Kind, Any], Any]
) -> tuple[list[tuple[str, int]], int]:
    """Version 5's directories or files, numbered from 0, as (path, directory number)."""
    layout = []
    fields, at = data[at], at + 1
    for _ in range(fields):
        content, at = uleb(data, at)
        form, at = uleb(data, at)
        layout.append((content, form))
    count, at = uleb(data, at)
    entries = []
    for _ in range(min(count, len(data))):
        values = {}
        for content, form in layout:
            kind, value, at = forms.read(form, data, at, offset_size)
            values[content] = resolve(kind, value)
        entries.append((values[_PATH], values.get(_DIRECTORY_INDEX, 0)))
    return entries, at


def _listed_entries(data: memoryview, at: int) -> tuple[list[tuple[str, int]], list[tuple[str, int]]]:
    """The directories and files of earlier versions, which are numbered from 1."""
    folders, files = [("", 0)], [("", 0)]
    while data[at]:
        name, at = string(data, at)
        folders.append((name, 0))
    at += 1
    while data[at]:
        name, at = string(data, at)
        folder, at = uleb(data, at)
        at = uleb(data, uleb(data, at)[1])[1]
        files.append((name, folder))
    return folders, files
