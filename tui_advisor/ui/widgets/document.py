"""Scrolling text made of Rich renderables, with items that the cursor stops on and sections that fold."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from rich.console import RenderableType
from rich.segment import Segment
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType

from tui_advisor.ui.widgets.lines import LineView

NARROWEST = 4


@dataclass(frozen=True)
class Item:
    """The cursor stops here. Enter calls `choose`, or else goes to `region`."""

    content: RenderableType
    region: int | None = None
    choose: Callable[[], object] | None = None
    subject: Any = None  # whatever its pane wants to know it by
    first: bool = False  # the cursor starts here


@dataclass(frozen=True)
class Section:
    title: Text
    blocks: Sequence["Block"]
    starts_open: bool = True


Block = RenderableType | Item | Section


def one_line(text: Text) -> Text:
    text.no_wrap, text.overflow = True, "ellipsis"
    return text


class Document(LineView):
    """Plain strings are shown as they are, never as markup."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,space", "choose", "Open", tooltip="Go to or change the item; fold or unfold a section"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._source: Callable[[], Iterable[Block]] = tuple
        self._lines: list[list[Segment]] = []
        self._stops: dict[int, tuple[int, Item | Section]] = {}  # first line -> line after the last, block
        self._open: dict[str, bool] = {}
        self._keeps_in_view = False
        self.drawn_width = 0

    def load(self, source: Callable[[], Iterable[Block]]) -> None:
        """`source` is called again when the width changes, so that it may fit its blocks to `drawn_width`."""
        self._source = source
        self._draw()

    @property
    def current(self) -> Item | Section | None:
        return self._stops[self.cursor][1] if self.cursor in self._stops else None

    @property
    def subject(self) -> Any:
        return self.current.subject if isinstance(self.current, Item) else None

    def go_to(self, region: int) -> None:
        """The first item that stands for it, unless the cursor is on one."""
        found = [at for at, (_, block) in self._stops.items() if isinstance(block, Item) and block.region == region]
        if found and self.cursor not in found:
            self._keeps_in_view = True  # it may have no size to scroll by yet
            self.move_cursor(found[0])
            if not 0 <= found[0] - self.scroll_offset.y < self.page_height:
                self.scroll_to_line(found[0] - self.page_height // 2)

    def _draw(self) -> None:
        self.drawn_width = self.line_width if self.line_width >= NARROWEST else 76  # as it is before the first layout
        position = list(self._stops).index(self.cursor) if self.cursor in self._stops else 0
        had_stops = bool(self._stops)
        self._lines, self._stops = [], {}
        self._add(self._source(), indent=0)
        if self._stops:
            items = {at: block for at, (_, block) in self._stops.items() if isinstance(block, Item) and not had_stops}
            kept = list(self._stops)[min(position, len(self._stops) - 1)]
            self.cursor = max(items, key=lambda at: items[at].first, default=kept)
        self.set_line_count(len(self._lines))
        if had_stops != bool(self._stops):
            self.refresh_bindings()

    def _add(self, blocks: Iterable[Block], indent: int) -> None:
        console = self.app.console
        options = console.options.update(width=max(1, self.drawn_width - indent), highlight=False, markup=False)
        for block in blocks:
            first = len(self._lines)
            if isinstance(block, Section):
                sign = ("▾ " if self._is_open(block) else "▸ ", "dim")
                content: RenderableType = one_line(Text.assemble(sign, block.title))
            else:
                content = block.content if isinstance(block, Item) else block
            lines = console.render_lines(Text(content) if isinstance(content, str) else content, options, pad=False)
            self._lines += [[Segment(" " * indent), *line] for line in lines]
            if isinstance(block, Item | Section):
                self._stops[first] = (len(self._lines), block)
            if isinstance(block, Section) and self._is_open(block):
                self._add(block.blocks, indent + 2)

    def _is_open(self, section: Section) -> bool:
        return self._open.get(section.title.plain, section.starts_open)

    def line(self, index: int, width: int) -> Iterator[Segment]:
        yield from self._lines[index]

    def under_cursor(self, index: int) -> bool:
        return self.has_focus and self.cursor in self._stops and self.cursor <= index < self._stops[self.cursor][0]

    def cursor_text(self) -> str:
        lines = self.as_text().splitlines()
        return "\n".join(lines[self.cursor : self._stops[self.cursor][0]] if self.current else lines)

    def move_cursor(self, index: int) -> None:
        for first in (self.cursor, index):
            self.refresh_lines(first, self._stops[first][0] - first if first in self._stops else 0)
        self.cursor = index

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "choose" or bool(self._stops)

    def on_resize(self, event: events.Resize) -> None:
        if NARROWEST <= self.line_width != self.drawn_width:
            self._draw()
        if isinstance(self.current, Item) and (self.current.first or self._keeps_in_view):
            self.scroll_to_line(self.cursor - self.page_height // 2)

    def action_step(self, lines: int) -> None:
        """To the next stop if it is in view; until then, scroll."""
        top = self.scroll_offset.y
        ahead = [first for first in self._stops if (first - self.cursor) * lines > 0][:: 1 if lines > 0 else -1]
        if not any(top <= first < top + self.page_height for first in ahead):
            top += lines * max(1, self.page_height // 3)
            self.scroll_to_line(top)
        if found := [first for first in ahead if top <= first < top + self.page_height]:
            self.jump(found[0])

    def action_page(self, pages: int) -> None:
        self._scroll_with_cursor(self.scroll_offset.y + pages * self.page_height, last=False)

    def action_edge(self, direction: int) -> None:
        self._scroll_with_cursor(direction * self.line_count, last=direction > 0)

    def _scroll_with_cursor(self, top: int, last: bool) -> None:
        top = max(0, min(top, self.line_count - self.page_height))
        self.scroll_to_line(top)
        if in_view := [first for first in self._stops if top <= first < top + self.page_height]:
            self.jump(in_view[-1 if last else 0])

    def action_choose(self) -> None:
        block = self.current
        if isinstance(block, Section):
            self._open[block.title.plain] = not self._is_open(block)
            self._draw()
        elif block and block.choose:
            block.choose()
        elif block:
            self.post_message(self.Chosen())

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        index = self.scroll_offset.y + event.y
        for first, (end, block) in self._stops.items():
            if first <= index < end:
                self.jump(first)
                if event.chain == 2 or isinstance(block, Section):
                    self.action_choose()
                return
