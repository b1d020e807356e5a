"""A table whose rows fold. Cells are made when they are drawn, and children are asked for when they are opened."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import indexOf
from typing import Any, ClassVar, Generic, TypeVar

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.strip import Strip

from tui_advisor.ui.widgets.lines import LineView

T = TypeVar("T")
GAP = 2
DEEPEST_INDENT = 6
_NAME = "name"  # the first column's key
_DIM = Style(dim=True)


@dataclass(frozen=True)
class Column(Generic[T]):
    label: str
    value: Callable[[T], Any]  # what it sorts by; None sorts last
    cell: Callable[[T], Text | str]
    width: int = 0  # at least the label's
    numeric: bool = True  # aligned right, and sorted from the largest
    help: str = ""
    group: str = ""
    detail: bool = False  # shown only while its group is expanded

    @property
    def key(self) -> str:
        return f"{self.group}/{self.label}"


def no_children(item: Any) -> Sequence[Any]:
    return ()


@dataclass(frozen=True)
class Rows(Generic[T]):
    roots: Sequence[T]
    key: Callable[[T], Hashable]
    name: Callable[[T], Text]
    text: Callable[[T], str]  # the whole name, for sorting and searching
    children: Callable[[T], Sequence[T]] = no_children
    starts_open: Callable[[T], bool] = bool
    heading: str = "Loop or function"
    empty: str = "Nothing to show."
    width: int = 28  # the least for names
    indent: int = 2


class TreeTable(LineView, Generic[T]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose", "Go to", tooltip="Go to the row's source"),
        Binding("space", "fold", "Fold", show=False, tooltip="Fold or unfold the row"),
        Binding("left,h", "left", "Left", show=False, tooltip="Previous column; on the name, fold or go up"),
        Binding("right,l", "right", "Right", show=False, tooltip="Next column; on the name, unfold first"),
        Binding("s", "sort", "Sort", tooltip="Sort by the marked column; again to reverse"),
        Binding("less_than_sign", "sort_by_next(-1)", "Sort left", show=False, tooltip="Sort by the previous column"),
        Binding("greater_than_sign", "sort_by_next(1)", "Sort right", show=False, tooltip="Sort by the next column"),
        Binding("o", "expand_group", "Columns", show=False, tooltip="Expand or collapse the marked column's group"),
        Binding("E", "unfold_all(True)", "Unfold all", show=False, tooltip="Unfold every row"),
        Binding("C", "unfold_all(False)", "Fold all", show=False, tooltip="Fold every row"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.rows: Rows[T] = Rows((), id, lambda item: Text(), str)
        self.items: list[T] = []
        self.sorted_by: str | None = None
        self._descending = True
        self._depths: list[int] = []
        self._all_columns: Sequence[Column[T]] = ()
        self._columns: list[Column[T]] = []
        self._open: dict[Hashable, bool] = {}
        self._all_open: bool | None = None
        self._expanded_groups: set[str] = set()
        self._marked = -1  # column; -1 is the name
        self._first = 0  # column in view
        self._fit = lru_cache(4)(self._fit_columns)

    def load(self, rows: Rows[T], columns: Sequence[Column[T]]) -> None:
        """Show other rows. The cursor, the folds and the order stay where they still apply."""
        kept = None if self.current is None else self.rows.key(self.current)
        self.rows, self._all_columns = rows, columns
        self.header_height = 2 if any(column.group for column in columns) else 1
        self._choose_columns()
        self._flatten(kept)

    @property
    def current(self) -> T | None:
        return self.items[self.cursor] if self.items else None

    @property
    def marked_column(self) -> Column[T] | None:
        return self._columns[self._marked] if self._marked >= 0 else None

    def reveal(self, lineage: Sequence[Hashable]) -> None:
        """Put the cursor on the last of these keys, unfolding the others."""
        if self.current is not None and self.rows.key(self.current) == lineage[-1]:
            return
        if (index := self._index(lineage[-1])) is not None:
            self.move_cursor(index)
            return
        self._open.update(dict.fromkeys(lineage[:-1], True))
        self._flatten(lineage[-1], otherwise=self.cursor)

    def cursor_text(self) -> str:
        if (item := self.current) is None:
            return ""
        cells = (
            f"{column.label}: {text}" for column in self._all_columns if (text := str(column.cell(item)).strip(" ━╸"))
        )
        return "\t".join([self.rows.text(item), *cells])

    def _index(self, key: Hashable) -> int | None:
        try:
            return indexOf(map(self.rows.key, self.items), key)
        except ValueError:
            return None

    def _is_open(self, item: T) -> bool:
        chosen = self._open.get(self.rows.key(item), self._all_open)
        return self.rows.starts_open(item) if chosen is None else chosen

    def _flatten(self, cursor_key: Hashable, otherwise: int = 0) -> None:
        values = {_NAME: self.rows.text, **{column.key: column.value for column in self._all_columns}}
        value = values.get(self.sorted_by or "")

        def in_order(items: Sequence[T]) -> Iterator[T]:
            if value is None or len(items) < 2:
                return iter(items)
            keys = list(map(value, items))
            known = [index for index, key in enumerate(keys) if key is not None]
            known.sort(key=keys.__getitem__, reverse=self._descending)
            return map(items.__getitem__, known + [index for index, key in enumerate(keys) if key is None])

        items: list[T] = []
        depths: list[int] = []
        children_of, is_open = self.rows.children, self._is_open
        pending = [in_order(self.rows.roots)]
        if children_of is no_children:
            items = list(pending.pop())
            depths = [0] * len(items)
        while pending:
            for item in pending[-1]:
                items.append(item)
                depths.append(len(pending) - 1)
                if is_open(item) and (children := children_of(item)):
                    pending.append(in_order(children))
                    break
            else:
                pending.pop()
        self.items, self._depths = items, depths
        self.set_line_count(len(items))
        index = None if cursor_key is None else self._index(cursor_key)
        self.move_cursor(otherwise if index is None else index)

    def _reflatten(self) -> None:
        if self.current is not None:
            self._flatten(self.rows.key(self.current))

    def _choose_columns(self) -> None:
        self._columns = [c for c in self._all_columns if not c.detail or c.group in self._expanded_groups]
        self._marked = min(self._marked, len(self._columns) - 1)
        self._first = max(0, min(self._first, self._marked))
        self._fit.cache_clear()

    def _fit_columns(self, width: int, first: int) -> tuple[int, list[tuple[int, int]]]:
        """The name's width, and the index and width of each column that fits beside it."""
        least = min(width, max(self.rows.width, min(width // 3, 56)))
        room, shown = width - 1, []
        for index, column in list(enumerate(self._columns))[first:]:
            alone = sum(other.group == column.group for other in self._columns) == 1
            size = max(column.width, cell_len(column.label) + 1, alone * (len(column.group) + 1))
            if room - size - GAP < least:
                break
            room -= size + GAP
            shown.append((index, size))
        return min(room, max(least, 72)) if shown else room, shown

    def _cell(self, content: Text | str, size: int, right: bool) -> Iterable[Segment]:
        text, console = Text(content) if isinstance(content, str) else content, self.app.console
        if text.cell_len > size:
            text = text.copy()
            text.truncate(size, overflow="ellipsis")
        style, padding = console.get_style(text.style or "none"), Segment(" " * (size - text.cell_len))
        segments = Segment.apply_style(text.render(console), style) if text.spans else [Segment(text.plain, style)]
        return (padding, *segments) if right else (*segments, padding)

    def line(self, index: int, width: int) -> Iterator[Segment]:
        item, depth = self.items[index], self._depths[index]
        name_width, shown = self._fit(width, self._first)
        deepest = max(DEEPEST_INDENT, name_width // 3)
        depth *= self.rows.indent
        indent = " " * depth if depth <= deepest else f"{self._depths[index]}·".rjust(deepest)
        indent += ("▾ " if self._is_open(item) else "▸ ") if self.rows.children(item) else "  "
        yield Segment(indent, _DIM)
        yield from self._cell(self.rows.name(item), max(1, name_width - len(indent)), False)
        for column, size in ((self._columns[number], size) for number, size in shown):
            yield Segment(" " * GAP)
            yield from self._cell(column.cell(item), size, column.numeric)

    def render_line(self, y: int) -> Strip:
        if not self.items and y == self.header_height:
            return self.strip([Segment(f"  {self.rows.empty}", _DIM)], self.plain_style)
        return super().render_line(y)

    def header(self, index: int, width: int) -> Iterator[Segment]:
        name_width, shown = self._fit(width, self._first)
        if index < self.header_height - 1:
            yield from self._group_header(name_width, shown)
            return
        labels = [(-1, "  " + self.rows.heading, name_width - 1, False)]
        labels += [(n, self._columns[n].label, size, self._columns[n].numeric) for n, size in shown]
        for number, label, size, right in labels:
            text = Text()
            text.append(label, "bold reverse" if number == self._marked >= 0 else "bold")
            if self.sorted_by == (_NAME if number < 0 else self._columns[number].key):
                arrow = Text("▾" if self._descending else "▴", "cyan")
                text = Text.assemble(arrow, text) if right else Text.assemble(text, arrow)
            yield from self._cell(text, size, right)
            if number < 0:
                yield Segment("‹" if self._first else " ", Style(color="cyan"))
            if number != labels[-1][0]:
                yield Segment(" " * GAP)
        if labels[-1][0] < len(self._columns) - 1:
            yield Segment("›", Style(color="cyan"))

    def _group_header(self, name_width: int, shown: list[tuple[int, int]]) -> Iterator[Segment]:
        spans: dict[str, int] = {}
        for number, size in shown:
            group = self._columns[number].group
            spans[group] = spans.get(group, 0) + size + GAP
        yield Segment(" " * name_width)
        for group, span in spans.items():
            expands = any(column.detail and column.group == group for column in self._all_columns)
            sign = ("◂ " if group in self._expanded_groups else "▸ ") if expands else ""
            title = f"{group} {sign}".ljust(span - GAP, "─").rstrip() if group else ""
            gap = GAP - (len(title) > span - GAP)
            yield Segment(" " * gap)
            yield from self._cell(Text(title, "dim"), span - gap, False)

    def _mark(self, number: int) -> None:
        self._marked = max(-1, min(number, len(self._columns) - 1))
        self._first = max(0, min(self._first, self._marked))
        while self._first < self._marked and self._marked not in dict(self._fit(self.line_width, self._first)[1]):
            self._first += 1
        self.refresh()

    def _foldable(self, is_open: bool) -> bool:
        item = self.current
        return item is not None and bool(self.rows.children(item)) and self._is_open(item) == is_open

    def action_fold(self) -> None:
        if (item := self.current) is not None:
            self._open[self.rows.key(item)] = not self._is_open(item)
            self._reflatten()

    def action_left(self) -> None:
        if self._marked >= 0:
            self._mark(self._marked - 1)
        elif self._foldable(is_open=True):
            self.action_fold()
        elif self.items and (depth := self._depths[self.cursor]):
            self.jump(next(index for index in range(self.cursor, -1, -1) if self._depths[index] < depth))

    def action_right(self) -> None:
        if self._marked < 0 and self._foldable(is_open=False):
            self.action_fold()
        else:
            self._mark(self._marked + 1)

    def action_sort(self) -> None:
        column = self.marked_column
        key = column.key if column else _NAME
        self._descending = not self._descending if key == self.sorted_by else bool(column and column.numeric)
        self.sorted_by = key
        self._reflatten()

    def action_sort_by_next(self, step: int) -> None:
        keys = [column.key for column in self._columns]
        self._mark((keys.index(self.sorted_by) if self.sorted_by in keys else self._marked) + step)
        self.action_sort()

    def action_expand_group(self) -> None:
        """With the name marked, every group."""
        column = self.marked_column
        groups = {column.group} if column else {column.group for column in self._all_columns}
        self._expanded_groups ^= groups if groups <= self._expanded_groups else groups - self._expanded_groups
        self._choose_columns()
        if column:
            self._mark(next(number for number, shown in enumerate(self._columns) if shown.group == column.group))
        self.refresh()

    def action_unfold_all(self, unfold: bool) -> None:
        self._open.clear()
        self._all_open = unfold
        self._reflatten()
        self.post_message(self.Moved())

    def on_click(self, event: events.Click) -> None:
        index = self.scroll_offset.y + event.y - self.header_height
        if event.y >= self.header_height:
            if index < self.line_count and 0 <= event.x - self.rows.indent * self._depths[index] < 2:
                self.move_cursor(index)
                self.action_fold()
            return
        edge, shown = self._fit(self.line_width, self._first)
        clicked = -1
        for number, size in shown:
            clicked = number if event.x >= edge else clicked
            edge += size + GAP
        self._mark(clicked)
        if event.y == self.header_height - 1:
            self.action_sort()
        else:
            self.action_expand_group()
