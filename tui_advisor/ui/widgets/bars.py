"""The one-line bars above and below the panes."""

from collections.abc import Sequence

from rich.text import Text
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from tui_advisor.ui.perspectives import Tab


class Bar(Widget):
    """The left part gives way to the right one."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self._parts = (Text(), Text())

    def set(self, left: Text, right: Text) -> None:
        if (left, right) != self._parts:
            self._parts = (left, right)
            self.refresh()

    def fitted_left(self, room: int) -> Text:
        return self._parts[0].copy()

    def render_line(self, y: int) -> Strip:
        room = max(1, self.size.width - self._parts[1].cell_len)
        left = self.fitted_left(room)
        left.truncate(room, overflow="ellipsis", pad=True)
        segments = Text.assemble(left, self._parts[1]).render(self.app.console)
        return Strip(segments).apply_style(self.rich_style).crop(0, self.size.width)


class JobBar(Bar):
    pass


class Hints(Bar):
    def show_keys(self, keys: Sequence[tuple[str, str]], pinned: Sequence[tuple[str, str]]) -> None:
        def hints(pairs: Sequence[tuple[str, str]]) -> list[Text]:
            return [Text.assemble(" ", (key, "bold cyan"), f" {hint} ") for key, hint in pairs]

        self.set(Text("\n").join(hints(keys)), Text().join(hints(pinned)))

    def fitted_left(self, room: int) -> Text:
        """Whole hints, as many as fit."""
        text = Text()
        for hint in self._parts[0].split("\n"):
            if text.cell_len + hint.cell_len <= room:
                text += hint
        return text


class TabBar(Bar):
    class Picked(Message):
        def __init__(self, tab: str) -> None:
            super().__init__()
            self.tab = tab

    def __init__(self) -> None:
        super().__init__()
        self._tabs: Sequence[Tab] = ()
        self._current = ""
        self._ends: list[int] = []

    def show_tabs(self, tabs: Sequence[Tab], current: str) -> None:
        if (tabs, current) != (self._tabs, self._current):
            self._tabs, self._current = tabs, current
            self.refresh()

    def fitted_left(self, room: int) -> Text:
        roomy = [(" ", " ", 99), (" ", " ", 12), ("", " ", 12)]
        for padding, gap, letters in (*roomy, *(("", "", letters) for letters in range(12, -1, -1))):
            labels = []
            for number, tab in enumerate(self._tabs, 1):
                title = gap + (tab.title if letters == 99 else tab.short_title or tab.title)
                if tab.id != self._current:
                    labels.append(Text.assemble(" ", (str(number), "cyan"), title[:letters] + padding))
                elif padding:
                    labels.append(Text.assemble((f" {number}{title} ", "bold reverse blue")))
                else:
                    labels.append(Text.assemble(" ", (f"{number}{title}", "bold reverse blue")))
            if sum(map(len, labels)) <= room:
                break
        self._ends = [sum(map(len, labels[:count])) for count in range(1, len(labels) + 1)]
        return Text().join(labels)

    def on_click(self, event: events.Click) -> None:
        if tab := next((tab for tab, end in zip(self._tabs, self._ends, strict=True) if event.x < end), None):
            self.post_message(self.Picked(tab.id))
