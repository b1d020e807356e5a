"""Lanes of events over a window of time. The cursor is on a lane; the mark in the axis's middle picks the event."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from rich.cells import set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from tui_advisor.analysis.gpu.timeline import Lane
from tui_advisor.project.tables import Int
from tui_advisor.report.escapes import plain
from tui_advisor.ui.widgets.lines import LineView

# A glyph as well as a colour for each kind. Those with no glyph are drawn by how much of the cell they fill.
_LOOKS = {
    "busy": ("", "green"),
    "kernel": ("", "green"),
    "on_device": ("=", "green"),
    "fill": ("=", "green"),
    "to_device": (">", "cyan"),
    "from_device": ("<", "cyan"),
    "map": ("=", "cyan"),
    "fault": ("=", "cyan"),
    "launch": ("L", "magenta"),
    "copy": ("C", "cyan"),
    "wait": ("w", "blue"),
    "memory": ("M", "magenta"),
    "range": ("─", "blue"),
    "running": ("+", "yellow"),
    **dict.fromkeys(("setup", "start", "stop"), ("S", "magenta")),
}
_WAITING = ("·", "red")
_SHADES = "░▒▓█"
_SHORTEST_LABEL = 6  # cells
_TICK_ROOM = 14
_DIM = Style(dim=True)
KEY = (
    "░▒▓█ kernels, by the time they fill  > < copies in, out  = other copies",
    "L launch  C copy  w wait  M memory  S set-up: the thread's runtime calls",
    "+ computing  · waiting: the thread's own code, from samples",
)


class Timeline(LineView):
    header_height = 1

    def __init__(self) -> None:
        super().__init__()
        self.lanes: Sequence[Lane] = ()
        self.window = (0, 1)

    def load(self, lanes: Sequence[Lane], window: tuple[int, int]) -> None:
        self.lanes, self.window = lanes, window
        self.set_line_count(len(lanes))

    def under_cursor(self, index: int) -> bool:
        return False  # the title shows it: a background would hide the lane's own shades

    def render_line(self, y: int) -> Strip:
        """The key goes under the lanes, where there is room."""
        if 0 <= (row := y - self.header_height - self.line_count - 1) < len(KEY):
            return self.strip([Segment(f" {KEY[row]}", _DIM)], self.plain_style)
        return super().render_line(y)

    def _title_width(self, width: int) -> int:
        return min(max((len(lane.title) for lane in self.lanes), default=0) + 2, width // 4)

    def _edges(self, width: int) -> Int:
        return np.linspace(*self.window, max(width - self._title_width(width), 1) + 1).astype(np.int64)

    def header(self, index: int, width: int) -> Iterator[Segment]:
        cells, (start, end) = len(self._edges(width)) - 1, self.window
        rough = (end - start) * _TICK_ROOM / cells
        power = 10 ** max(math.floor(math.log10(rough)), 0)
        step = next(power * each for each in (1, 2, 5, 10) if power * each >= rough)
        decimals = max(0, 9 - math.floor(math.log10(step)))
        axis = [" "] * cells
        for tick in range(-(-start // step) * step, end, step):
            label, at = f"│{tick / 1e9:.{decimals}f}", (tick - start) * cells // (end - start)
            if at + len(label) <= cells and not at <= cells // 2 < at + len(label):
                axis[at : at + len(label)] = label
        yield Segment(set_cell_size(" seconds", self._title_width(width)) + "".join(axis[: cells // 2]), _DIM)
        yield Segment("▼", Style(bold=True))
        yield Segment("".join(axis[cells // 2 + 1 :]), _DIM)

    def line(self, index: int, width: int) -> Iterator[Segment]:
        lane, chosen = self.lanes[index], index == self.cursor
        title = set_cell_size(f"{'>' if chosen else ' '}{lane.title}", self._title_width(width) - 1)
        yield Segment(title, Style(reverse=chosen and self.has_focus, bold=chosen))
        yield Segment(" ")
        cells = lane.cells(self._edges(width))
        drawn = zip(cells.event.tolist(), cells.kind, cells.share.tolist(), strict=True)
        for (event, kind), same in groupby(drawn, key=lambda cell: cell[:2]):
            shares = [share for *_, share in same]
            glyph, colour = _LOOKS.get(kind, _WAITING)
            if event >= 0 and kind != "busy" and len(shares) >= _SHORTEST_LABEL:
                label = set_cell_size(f"│{plain(lane.name(event))}", len(shares))
                yield Segment(label, Style(color=colour, reverse=True))
            else:
                shades = (glyph or _SHADES[min(int(share * 4.2), 3)] if share else " " for share in shares)
                yield Segment("".join(shades), Style(color=colour, dim=bool(glyph) and max(shares) < 0.25))
