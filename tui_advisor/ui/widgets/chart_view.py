"""The roofline chart. It is drawn anew only when its size or content changes; the selection is painted over it."""

from collections.abc import Sequence

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from tui_advisor.report.chart import Ceiling, Chart, Mark, Window, draw

_POINTER = Style(color="cyan", bold=True)


class ChartView(Widget, can_focus=True):
    ALLOW_SELECT = False

    class Picked(Message):
        def __init__(self, mark: int) -> None:
            super().__init__()
            self.mark = mark

    def __init__(self) -> None:
        super().__init__()
        self.ceilings: Sequence[Ceiling] = ()
        self.marks: Sequence[Mark] = ()
        self.window: Window | None = None  # None fits everything
        self.selected: int | None = None
        self._unit = "FLOP"
        self._caption: Sequence[Text] = ()
        self._chart: Chart | None = None
        self._strips: list[Strip] = []

    def load(self, ceilings: Sequence[Ceiling], marks: Sequence[Mark], unit: str) -> None:
        self.ceilings, self.marks, self._unit, self.selected = ceilings, marks, unit, None
        self.look_at(self.window)

    def look_at(self, window: Window | None) -> None:
        self.window, self._chart = window, None
        self.refresh()

    def on_resize(self) -> None:
        self.look_at(self.window)

    def point_at(self, mark: int | None, caption: Sequence[Text]) -> None:
        for index in (self.selected, mark):
            if self._chart and index is not None and (cell := self._chart.cells[index]):
                self.refresh(Region(cell[0] - 1, cell[1], 3, 1))
        self.selected, self._caption = mark, caption
        self.refresh(Region(0, self.size.height - self._caption_height, self.size.width, self._caption_height))

    @property
    def _caption_height(self) -> int:
        return max(3, min(6, self.size.height // 6))

    @property
    def chart(self) -> Chart:
        if not self._chart:
            width, height = self.size.width - 1, self.size.height - self._caption_height
            self._chart = draw(self.ceilings, self.marks, width, height, self.window, self._unit)
            self._strips = [Strip(line.render(self.app.console)) for line in self._chart.lines]
        return self._chart

    def _caption_lines(self) -> list[Text]:
        return [line for text in self._caption for line in text.wrap(self.app.console, max(1, self.size.width - 1))]

    def as_text(self) -> str:
        return "".join(line.plain.rstrip() + "\n" for line in (*self.chart.lines, *self._caption_lines()))

    def render_line(self, y: int) -> Strip:
        chart, strip = self.chart, Strip([])
        if (row := y - (self.size.height - self._caption_height)) >= 0:
            if row < len(lines := self._caption_lines()):
                if row == self._caption_height - 1 and len(lines) > self._caption_height:
                    lines[row].append("…")
                strip = Strip(Text.assemble(lines[row]).render(self.app.console))
        elif y < len(self._strips):
            strip = self._strips[y]
            if self.selected is not None and (cell := chart.cells[self.selected]) and cell[1] == y:
                mark = self.marks[self.selected]
                pointer = [Segment("▶", _POINTER), Segment(mark.glyph, Style.parse(mark.style)), Segment("◀", _POINTER)]
                strip = Strip.join([strip.crop(0, cell[0] - 1), Strip(pointer), strip.crop(cell[0] + 2)])
        style = self.rich_style
        return strip.apply_style(style).adjust_cell_length(self.size.width, style)

    def on_click(self, event: events.Click) -> None:
        cells = [(index, cell) for index, cell in enumerate(self.chart.cells) if cell]
        distances = [(abs(column - event.x) + 2 * abs(row - event.y), index) for index, (column, row) in cells]
        if distances and min(distances)[0] <= 4:
            self.post_message(self.Picked(min(distances)[1]))
