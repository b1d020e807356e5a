"""Pieces of text reports, shared with the explorer. Text from a program never passes through Rich's markup."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TextIO

from rich import box
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.measure import Measurement
from rich.table import Table
from rich.text import Text

from tui_advisor.report.escapes import plain

_ASCII = str.maketrans("…·×–—→←█▓▒░▏▎▍▌▋▊▉─━│┃●•○▲▼✓✗µ", ".-x--><##:.  ||###-=||**o^vyxu")
PIPE_WIDTH = 120

Cell = str | Text


def line(text: str, style: str = "") -> Text:
    return Text(plain(text), style)


def heading(text: str) -> Text:
    return line(text, "bold")


@dataclass(frozen=True)
class Column:
    label: str
    left: bool = False  # figures are set to the right, and never cut
    shrink: bool = False  # gives way, with an ellipsis, on a narrow screen
    wrap: bool = False  # gives way by taking more lines


def _cell(cell: Cell) -> Text:
    return line(cell) if isinstance(cell, str) else cell


@dataclass(frozen=True)
class _Shrinking:
    """One line, cut to its cell. A line number at its end is kept, since nothing can be found without it."""

    text: Text

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return self.text.__rich_measure__(console, options)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        number = re.search(r":\d+$", self.text.plain)
        head, tail = self.text.divide([number.start() if number else len(self.text)])
        head.truncate(max(options.max_width - tail.cell_len, 1), overflow="ellipsis")
        yield Text.assemble(head, tail, no_wrap=True, overflow="ellipsis")


def table(columns: Sequence[Column | str], rows: Iterable[Sequence[Cell]]) -> Table:
    """A bare string among the columns is the label of a column of figures."""
    specs = [Column(column) if isinstance(column, str) else column for column in columns]
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0), header_style="bold")
    for spec in specs:
        # Rich narrows only the columns that may wrap, so it is the cells of a shrinking one that refuse to.
        flexible = spec.shrink or spec.wrap
        label = _Shrinking(line(spec.label)) if spec.shrink else line(spec.label)
        result.add_column(label, justify="left" if spec.left or flexible else "right", no_wrap=not flexible)
    for row in rows:
        cells = [_cell(cell) for cell in row]
        result.add_row(*(_Shrinking(cell) if spec.shrink else cell for spec, cell in zip(specs, cells, strict=True)))
    return result


@dataclass(frozen=True)
class ByWidth:
    """The wide form where there is room for it, else the narrow one."""

    wide: RenderableType
    narrow: RenderableType

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        fits = console.measure(self.wide, options=options.update_width(PIPE_WIDTH)).maximum <= options.max_width
        yield self.wide if fits else self.narrow


@dataclass(frozen=True)
class Legend:
    """Keys side by side, never split between lines. They are indented if they then still fit on one."""

    keys: Sequence[Text]
    indent: int = 0
    gap: str = "  "

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        gap = Text.assemble((self.gap, "dim"))
        rows: list[list[Text]] = [[]]
        for key in self.keys:
            if rows[-1] and len(gap.join([*rows[-1], key])) > options.max_width:
                rows.append([])
            rows[-1].append(key)
        indent = " " * self.indent * (self.indent + len(gap.join(self.keys)) <= options.max_width)
        yield from (Text.assemble(indent, gap.join(row)) for row in rows)


def bar(share: float, width: int) -> str:
    halves = round(max(0.0, min(1.0, share)) * width * 2)
    return ("━" * (halves // 2) + "╸" * (halves % 2)).ljust(width)


def facts(pairs: Iterable[tuple[str, Cell]]) -> Table:
    """Labels, each with its value beside it."""
    result = Table.grid(padding=(0, 2, 0, 0))
    result.add_column(style="dim", no_wrap=True)
    result.add_column(overflow="fold")
    for label, value in pairs:
        result.add_row(line(label), _cell(value))
    return result


def left_out(rows: int) -> list[Text]:
    """The line under a table that was cut short."""
    return [line(f"{rows:,} more rows; --top N shows them.", "dim")] if rows else []


def show(
    blocks: Iterable[RenderableType], stream: TextIO, width: int | None = None, piped_width: int = PIPE_WIDTH
) -> None:
    """Prints with colour on a terminal only, without trailing spaces, and in ASCII where the locale demands it."""
    width = width or (None if stream.isatty() or "COLUMNS" in os.environ else piped_width)
    console = Console(file=stream, width=width, markup=False, highlight=False, emoji=False)
    with console.capture() as capture:
        for block in blocks:
            console.print(block)
    text = "".join(row.rstrip(" ") + "\n" for row in capture.get().split("\n")[:-1])
    if console.options.ascii_only:
        text = text.translate(_ASCII).encode("ascii", "replace").decode()
    stream.write(text)
