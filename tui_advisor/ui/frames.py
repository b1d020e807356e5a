"""Sends a terminal only the cells that changed, and only the parts of a style that did.

Textual repaints whole panes and spells out every colour for every word, which a slow link feels at each key.
"""

import re
from functools import lru_cache
from itertools import groupby, product
from math import dist

from rich.cells import cell_len

Look = tuple[str, str, str]  # parameters of an SGR sequence: attributes, foreground and background
Cell = tuple[str, Look] | None  # None where it is not known

_FRAME = re.compile(r"\x1b\[\d+;\d+H")
_TOKEN = re.compile(r"\x1b\[(\d+);(\d+)H|\x1b\[([\d;]*)m|([^\x1b\n]+)|\n|(\x1b)")
_PARAMETER = re.compile(r"[34]8;2;\d+;\d+;\d+|[34]8;5;\d+|\d+")
_PLAIN: Look = ("", "39", "49")
_COLOURS = [*product((0, 95, 135, 175, 215, 255), repeat=3), *((grey,) * 3 for grey in range(8, 239, 10))]
_ENDS = {"1": "22", "2": "22", "3": "23", "4": "24", "7": "27"}  # of attributes
_WORTH_A_JUMP = 8  # unchanged cells


def _among_256(colour: str) -> str:
    """The nearest of the colour cube and the greys."""
    layer, *rest = colour.split(";")
    if rest[:1] != ["2"]:
        return colour
    rgb = [int(part) for part in rest[1:]]
    return f"{layer};5;{16 + min(range(len(_COLOURS)), key=lambda number: dist(_COLOURS[number], rgb))}"


@lru_cache(4096)
def _look(parameters: str) -> Look:
    attributes, foreground, background = [], "39", "49"
    for part in _PARAMETER.findall(parameters):
        code = int(part.partition(";")[0])
        if 30 <= code <= 39 or 90 <= code <= 97:
            foreground = _among_256(part)
        elif 40 <= code <= 49 or 100 <= code <= 107:
            background = _among_256(part)
        elif code:
            attributes.append(part)
    return ";".join(attributes), foreground, background


@lru_cache(4096)
def _change(old: Look, new: Look) -> str:
    afresh = ["0", *(part for part in new if part not in _PLAIN)]
    changed = [part for part, before in zip(new, old, strict=True) if part and part != before]
    if old[0] and old[0] != new[0]:
        ends = [_ENDS.get(attribute, "0") for attribute in old[0].split(";")]
        changed = afresh if "0" in ends else min(ends + changed, afresh, key=lambda parts: len(";".join(parts)))
    return f"\x1b[{';'.join(changed)}m" if changed else ""


@lru_cache(4096)
def _is_narrow(glyph: str) -> bool:
    return cell_len(glyph) == 1


@lru_cache(4096)
def _cells(text: str, look: Look) -> tuple[Cell, ...]:
    """A space shows no foreground unless it is reversed or underlined, so most spaces are alike."""
    space = (" ", ("", "", look[2])) if set(look[0].split(";")) <= {"", "1", "2", "3"} else (" ", look)
    return tuple(space if glyph == " " else (glyph, look) for glyph in text)


class Frames:
    def __init__(self) -> None:
        self._rows: dict[int, list[Cell]] = {}
        self._sent: list[str] = []
        self._at = (0, 0)
        self._pen = _PLAIN

    def forget(self) -> None:
        """After anything else has drawn on the terminal, or resized it."""
        self._rows = {}

    def shrink(self, data: str) -> str:
        """What is not a frame passes as it is."""
        if not _FRAME.match(data):
            return data
        self._sent, self._at, self._pen = [], (0, 0), _PLAIN
        row, column, look = 1, 1, _PLAIN
        for y, x, parameters, text, unknown in _TOKEN.findall(data):
            if unknown:
                self.forget()
                return data
            if y:
                row, column = int(y), int(x)
            elif text:
                column += self._put(row, column, text, look)
            elif parameters:
                look = _look(parameters)
        self._move(row, column)
        return "".join(self._sent) + _change(self._pen, _PLAIN)

    def _put(self, row: int, column: int, text: str, look: Look) -> int:
        shown = self._rows.setdefault(row, [])
        narrow = text.isascii() or all(map(_is_narrow, set(text)))
        cells = _cells(text, look) if narrow else (None,) * cell_len(text)
        end = column + len(cells)
        shown += [None] * (end - len(shown))
        before, shown[column:end] = tuple(shown[column:end]), cells
        if not narrow:
            self._write(row, column, text, look)
            self._at = (0, 0)  # terminals disagree on the widths of such text
        elif before != cells:
            start, position, stop = None, 0, 0
            for same, run in groupby(old == new for old, new in zip(before, cells, strict=True)):
                length = len(list(run))
                if not same:
                    start, stop = position if start is None else start, position + length
                elif start is not None and length >= _WORTH_A_JUMP:
                    self._write(row, column + start, text[start:stop], look)
                    start = None
                position += length
            if start is not None:
                self._write(row, column + start, text[start:stop], look)
        return len(cells)

    def _write(self, row: int, column: int, text: str, look: Look) -> None:
        self._move(row, column)
        blank = not text.strip(" ") and _cells(" ", look) == _cells(" ", self._pen)
        if not blank:
            self._sent.append(_change(self._pen, look))
            self._pen = look
        self._sent.append(text)
        self._at = (row, column + len(text))

    def _move(self, row: int, column: int) -> None:
        if (row, column) != self._at:
            ahead = row == self._at[0] and column > self._at[1]
            self._sent.append(f"\x1b[{column - self._at[1]}C" if ahead else f"\x1b[{row};{column}H")
            self._at = (row, column)
