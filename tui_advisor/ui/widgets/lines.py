"""The base of every scrolling view: it draws only the visible lines, and only two of them when the cursor moves."""

from collections.abc import Iterable
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

_NOT_DIM = Style(dim=False)


class LineView(ScrollView, can_focus=True, inherit_bindings=False):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"cursor", "idle-cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "step(1)", "Down", show=False, system=True),
        Binding("up,k", "step(-1)", "Up", show=False, system=True),
        Binding("pagedown,ctrl+f,ctrl+d", "page(1)", "Page down", show=False, system=True),
        Binding("pageup,ctrl+b,ctrl+u", "page(-1)", "Page up", show=False, system=True),
        Binding("home,g", "edge(-1)", "First line", show=False, system=True),
        Binding("end,G", "edge(1)", "Last line", show=False, system=True),
    ]
    ALLOW_SELECT = False
    header_height = 0

    class Moved(Message):
        """The user moved the cursor."""

    class Chosen(Message):
        """The user pressed Enter on the cursor's line, or clicked it twice."""

    def __init__(self) -> None:
        super().__init__()
        # It is blank while all fits. Left to appear, it would take a second layout, which does not always come.
        self.set_reactive(LineView.show_vertical_scrollbar, True)
        self.plain_style = Style()
        self.cursor = 0
        self.line_count = 0

    def line(self, index: int, width: int) -> Iterable[Segment]:
        raise NotImplementedError

    def header(self, index: int, width: int) -> Iterable[Segment]:
        raise NotImplementedError

    def under_cursor(self, index: int) -> bool:
        return index == self.cursor

    @property
    def line_width(self) -> int:
        return max(0, self.size.width - self.styles.scrollbar_size_vertical)

    @property
    def page_height(self) -> int:
        return max(1, self.size.height - self.header_height)

    def set_line_count(self, count: int) -> None:
        self.line_count = count
        self.cursor = max(0, min(self.cursor, count - 1))
        size = Size(1, count + self.header_height)
        if self.styles.height and self.styles.height.is_auto:
            self.virtual_size = size
        else:  # the same, without laying out the whole screen again
            self.set_reactive(LineView.virtual_size, size)
            self._scroll_update(size)
        self.refresh()

    def as_text(self) -> str:
        """Every line, not only the visible ones."""
        width = self.line_width
        lines = [self.header(index, width) for index in range(self.header_height)]
        lines += [self.line(index, width) for index in range(self.line_count)]
        return "".join(Strip(line).text.rstrip() + "\n" for line in lines)

    def cursor_text(self) -> str:
        return Strip(self.line(self.cursor, self.line_width)).text.strip() if self.line_count else ""

    def render_lines(self, crop: Region) -> list[Strip]:
        self.plain_style = self.rich_style  # which Textual works out anew at each use
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        width, style = self.line_width, self.plain_style
        index = self.scroll_offset.y + y - self.header_height
        segments: Iterable[Segment] = ()
        if y < self.header_height:
            segments = self.header(y, width)
        elif index < self.line_count:
            segments = self.line(index, width)
            if self.under_cursor(index):
                style = self.get_component_rich_style("cursor" if self.has_focus else "idle-cursor")
                if style.reverse:  # which would turn each coloured word into a coloured block
                    segments = Segment.strip_styles(segments)
                elif self.has_focus:
                    segments = Segment.apply_style(segments, post_style=_NOT_DIM)
        return self.strip(segments, style)

    def strip(self, segments: Iterable[Segment], style: Style) -> Strip:
        return Strip(Segment.apply_style(segments, style)).adjust_cell_length(self.line_width, style)

    def move_cursor(self, index: int) -> None:
        index = max(0, min(index, self.line_count - 1))
        for changed in (self.cursor, index):
            self.refresh_line(changed + self.header_height)
        if not self.size:
            self.refresh()
        self.cursor = index
        if self.size.height and not 0 <= index - self.scroll_offset.y < self.page_height:
            # Scrolling repaints the whole pane, so it goes half a page at a time.
            self.scroll_to_line(index - self.page_height // 2)

    def scroll_to_line(self, top: int) -> None:
        self.scroll_to(y=max(0, top), animate=False, force=True)

    def on_resize(self, event: events.Resize) -> None:
        self.move_cursor(self.cursor)

    def jump(self, index: int) -> None:
        """Move the cursor on the user's behalf."""
        if self.line_count:
            self.move_cursor(index)
            self.post_message(self.Moved())

    def action_step(self, lines: int) -> None:
        self.jump(self.cursor + lines)

    def action_page(self, pages: int) -> None:
        self.jump(self.cursor + pages * self.page_height)

    def action_edge(self, direction: int) -> None:
        self.jump(direction * self.line_count)

    def action_choose(self) -> None:
        if self.line_count:
            self.post_message(self.Chosen())

    def on_click(self, event: events.Click) -> None:
        index = self.scroll_offset.y + event.y - self.header_height
        if event.y >= self.header_height and index < self.line_count:
            self.jump(index)
            if event.chain == 2:
                self.action_choose()
