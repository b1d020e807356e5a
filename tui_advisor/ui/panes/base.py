"""What all panes share: a frame, a notice while there is nothing to show, search, and keeping up with the workspace."""

from asyncio import Event
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from itertools import compress, repeat
from operator import contains, not_
from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widget import Widget

from tui_advisor.errors import AdvisorError
from tui_advisor.ui.perspectives import PANES
from tui_advisor.ui.widgets.document import Block, Document, Item
from tui_advisor.ui.widgets.lines import LineView
from tui_advisor.ui.widgets.tree_table import Column, Rows, TreeTable, no_children
from tui_advisor.ui.workspace import Workspace

if TYPE_CHECKING:
    from textual.widgets import Input

    from tui_advisor.analysis.profile import Profile
    from tui_advisor.ui.screens.main import MainScreen

T = TypeVar("T")
_TITLE_START = 3  # corner, line and space
_TITLE_GAP = " · "


def make_pane(name: str, workspace: Workspace) -> "Pane":
    module, _, kind = PANES[name].where.partition(":")
    pane: Pane = getattr(import_module(f"{__package__}.{module}"), kind)(name, workspace)
    return pane


class Pane(Widget):
    """A subclass composes its widgets, fills them in `show`, and moves to the selected region in `follow`.

    Neither is called while the pane is hidden. Bindings with a tooltip appear in the help and the command palette.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "start_search", "Search", tooltip="Search; a leading ! shows what does not match"),
    ]
    searchable = False
    follows_after_show = True

    def __init__(self, name: str, workspace: Workspace) -> None:
        super().__init__(name=name)
        self.workspace = workspace
        self.spec = PANES[name]
        self.search_text = ""
        self.most_lines = 0  # that it could ever fill; 0 if there is no telling
        self._notice: Text | None = None
        self.composed = Event()
        self._revision = -1
        self._followed = -1
        self._stacked: Sequence[str] = ()
        self._titles: list[tuple[str, str]] = []
        self._zoomed = False
        self._search_box: Input | None = None

    def show(self) -> None:
        """The result, the settings or the marks have changed."""

    def follow(self) -> None:
        """The selection has changed, or `show` has run and `follows_after_show` is set."""

    def search(self) -> None:
        """`search_text` has changed."""

    def explanation(self) -> Iterable[Block]:
        """What `i` says, ahead of the selected region's name and verdict."""
        return ()

    def missing(self) -> str | None:
        """Why there is nothing to show."""
        return self.workspace.missing(self.spec.needs)

    @property
    def profile(self) -> "Profile":
        assert self.workspace.profile
        return self.workspace.profile

    @property
    def main(self) -> "MainScreen":
        return self.screen  # type: ignore[return-value]

    @property
    def view(self) -> LineView | None:
        return next((child for child in self.children if isinstance(child, LineView)), None)

    def as_text(self) -> str:
        return self.view.as_text() if self.view and not self._notice else ""

    def copied_text(self) -> str:
        return self.view.cursor_text() if self.view and not self._notice else ""

    def set_status(self, text: str) -> None:
        """A few words in the bottom edge."""
        self.border_subtitle = Content(text) if text else None

    def needs_at_most(self, lines: int) -> None:
        """Whatever is filtered or folded, so that panes stay put while the user works."""
        if lines != self.most_lines:
            self.most_lines = lines
            self.parent.place_again()  # type: ignore[union-attr]

    def select(self, region: int | None, line: int | None = None) -> None:
        """Tell the other panes. This one is there already."""
        if region is not None:
            self.workspace.select(region, line)
            self._followed = self.workspace.selection_count

    def catch_up(self) -> None:
        if not self.composed.is_set():
            return
        stale = self._revision != self.workspace.revision
        moved = self._followed != self.workspace.selection_count
        self._revision, self._followed = self.workspace.revision, self.workspace.selection_count
        try:
            if stale:
                self._set_notice(self.missing())
                if not self._notice:
                    self.show()
            if (moved or (stale and self.follows_after_show)) and not self._notice:
                self.follow()
        except AdvisorError as error:
            self._set_notice(str(error))

    def on_mount(self) -> None:
        self.composed.set()
        self.catch_up()
        if self.main.tab and self.main.pane is self:
            self.take_focus()

    def _set_notice(self, notice: str | None) -> None:
        changed = bool(notice) != bool(self._notice)
        self._notice = Text(notice, justify="center") if notice else None
        self.set_class(bool(notice), "-notice")
        if notice:
            self.set_status("")
            self.refresh()
        if changed:
            self.refresh_bindings()
            if self.has_focus_within:
                self.take_focus()

    def render(self) -> Text:
        return self._notice or Text()

    def take_focus(self) -> None:
        if not self.composed.is_set():
            return
        inner = next((child for child in self.query("*") if child.can_focus), None)
        self.can_focus = inner is None or bool(self._notice) or self.has_class("-collapsed")
        if self.display and self.parent and self.parent.display:
            self.screen.set_focus(self if self.can_focus else inner, scroll_visible=False)

    def frame(self, stacked: Sequence[str], collapsed: bool, zoomed: bool) -> None:
        self.set_class(collapsed, "-collapsed")
        self._stacked, self._zoomed = stacked, zoomed
        self._fit_titles()

    def on_resize(self) -> None:
        self._fit_titles()

    def _fit_titles(self) -> None:
        """Titles of the panes behind this one lose letters until all fit."""
        room = (self.outer_size.width or 80) - 2 * _TITLE_START
        for letters in range(24, 0, -1):
            self._titles = [(name, _clipped(name, 99 if name == self.name else letters)) for name in self._stacked]
            if len(_TITLE_GAP.join(title for _, title in self._titles)) <= room:
                break
        titles = [Content.styled(title, "bold" if name == self.name else "dim") for name, title in self._titles]
        self.border_title = Content.styled(_TITLE_GAP, "dim").join(titles) + (" (zoomed)" if self._zoomed else "")

    def title_at(self, x: int) -> str | None:
        x -= _TITLE_START
        for name, title in self._titles:
            if -1 <= x <= len(title):
                return name
            x -= len(title) + len(_TITLE_GAP)
        return None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not self._notice and (action != "start_search" or self.searchable)

    async def action_start_search(self) -> None:
        from tui_advisor.ui.widgets.entry import Entry

        if not self._search_box:
            self._search_box = Entry(placeholder="Search", classes="search")
            await self.mount(self._search_box)
        self.screen.set_focus(self._search_box)

    def on_input_changed(self, event: "Input.Changed") -> None:
        if event.input is self._search_box:
            self.call_after_refresh(self._search_for_typed)  # the letter shows first

    def _search_for_typed(self) -> None:
        if self._search_box and self._search_box.value != self.search_text:
            self.search_text = self._search_box.value
            self.search()

    def on_input_submitted(self, event: "Input.Submitted") -> None:
        if event.input is self._search_box:
            self._search_for_typed()
            self.take_focus()
            if not self.search_text:
                self.end_search()

    def end_search(self) -> bool:
        """Whether there was one."""
        if not self._search_box:
            return False
        self.take_focus()
        self._search_box.remove()
        self._search_box, self.search_text = None, ""
        self.search()
        self.refresh_bindings()
        return True


def _clipped(name: str, letters: int) -> str:
    title = PANES[name].title
    return title if len(title) <= letters else title[: letters - 1].rstrip() + "…"


class TextPane(Pane):
    """Write `blocks`. They may be fitted to `self.width`."""

    follows_selection = False

    def __init__(self, name: str, workspace: Workspace) -> None:
        super().__init__(name, workspace)
        self.document = Document()

    def blocks(self) -> Iterable[Block]:
        raise NotImplementedError

    @property
    def width(self) -> int:
        return self.document.drawn_width

    def compose(self) -> ComposeResult:
        yield self.document

    def _guarded_blocks(self) -> Iterator[Block]:
        """The document asks again when it is resized, whatever has happened to the result meanwhile."""
        try:
            yield from () if self.missing() else self.blocks()
        except AdvisorError as error:
            yield Text(str(error), "red")

    def show(self) -> None:
        if not self.follows_selection:
            self.document.load(self._guarded_blocks)

    def follow(self) -> None:
        if self.follows_selection:
            self.document.load(self._guarded_blocks)

    def _region(self) -> int | None:
        return item.region if isinstance(item := self.document.current, Item) else None

    def on_line_view_moved(self) -> None:
        if not self.follows_selection:
            self.select(self._region())

    def on_line_view_chosen(self) -> None:
        if (region := self._region()) is not None:
            self.main.go_to(region)


class TablePane(Pane, Generic[T]):
    """Write `columns` and `rows`; and `region_of` and `lineage` if rows stand for regions."""

    searchable = True

    def __init__(self, name: str, workspace: Workspace) -> None:
        super().__init__(name, workspace)
        self.table: TreeTable[T] = TreeTable()
        self._rows = self.table.rows
        self._searched: tuple[list[T], list[str]] | None = None  # every row, and its text in lower case

    def columns(self) -> Sequence[Column[T]]:
        raise NotImplementedError

    def rows(self) -> Rows[T]:
        raise NotImplementedError

    def region_of(self, item: T) -> int | None:
        return None

    def lineage(self, region: int) -> Sequence[object]:
        """The keys of the rows from a root down to that region's; none if it has no row."""
        return ()

    def searched_items(self, rows: Rows[T]) -> Iterable[T]:
        items = list(rows.roots)
        for item in items:
            items += rows.children(item)
        return items

    def compose(self) -> ComposeResult:
        yield self.table

    def show(self) -> None:
        self._rows, self._searched = self.rows(), None
        self._narrow()

    def _narrow(self) -> None:
        rows = self._rows
        if wanted := self.search_text.removeprefix("!").lower():
            items, texts = self._search_index()
            matches = map(contains, texts, repeat(wanted))
            found = list(compress(items, map(not_, matches) if self.search_text.startswith("!") else matches))
            rows = replace(rows, roots=found, children=no_children, empty="Nothing matches.")
        self.table.load(rows, self.columns())

    def _search_index(self) -> tuple[list[T], list[str]]:
        if not self._searched:
            items = list(self.searched_items(self._rows))
            self._searched = items, [text.lower() for text in map(self._rows.text, items)]
        return self._searched

    async def action_start_search(self) -> None:
        await super().action_start_search()
        self.call_after_refresh(self._search_index)  # while the user reaches for the first letter

    def search(self) -> None:
        self._narrow()
        if self.search_text:
            self.table.jump(0)
        else:
            self.follow()

    def end_search(self) -> bool:
        ended, self._searched = super().end_search(), None
        return ended

    def follow(self) -> None:
        selected, current = self.workspace.selected, self.table.current
        if selected is None or (current is not None and self.region_of(current) == selected.id):
            return
        if lineage := self.lineage(selected.id):
            self.table.reveal(lineage)

    def explanation(self) -> Iterator[Block]:
        column, item = self.table.marked_column, self.table.current
        if column:
            value = Text() if item is None else Text.assemble(": ", column.cell(item))
            yield Text.assemble((column.label, "bold cyan"), value)
            yield column.help
        else:
            yield Text("To have a column explained, mark it with → and press i.", "dim")

    def on_line_view_moved(self) -> None:
        if (item := self.table.current) is not None:
            self.select(self.region_of(item))

    def on_line_view_chosen(self) -> None:
        if (item := self.table.current) is not None and (region := self.region_of(item)) is not None:
            self.main.go_to(region, "source")
        else:
            self.table.action_fold()
