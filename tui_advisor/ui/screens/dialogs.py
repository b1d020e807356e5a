"""The three kinds of pop-up: a page to read, a list to pick from, and a form."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Static

from tui_advisor.errors import AdvisorError
from tui_advisor.report.text import line
from tui_advisor.ui.widgets.document import Block, Document, Item, one_line
from tui_advisor.ui.widgets.entry import Entry


class Dialog(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,ctrl+c", "dismiss", "Close")]

    def __init__(self, title: str, hint: str) -> None:
        super().__init__()
        self.box = Container(classes="box")
        self.box.border_title, self.box.border_subtitle = Content(title), Content(hint)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.dismiss()


class Page(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,i,enter", "dismiss", "Close")]

    def __init__(self, title: str, blocks: Iterable[Block], hint: str = "↑↓ scroll  q close") -> None:
        super().__init__(title, hint)
        self.blocks = list(blocks)
        self.document = Document()

    def compose(self) -> ComposeResult:
        with self.box:
            yield self.document

    def on_mount(self) -> None:
        self.document.load(lambda: self.blocks)


def error_page(error: AdvisorError) -> Page:
    return Page("That did not work", [line(error.cause, "bold red"), line(error.cure)], "q close")


@dataclass(frozen=True)
class Option:
    label: str
    choose: Callable[[], object]
    detail: str = ""
    current: bool = False


class Menu(Page):
    """Digits pick the first nine options."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding(str(digit), f"pick({digit - 1})") for digit in range(1, 10)]

    def __init__(self, title: str, options: Sequence[Option], above: Iterable[Block] = ()) -> None:
        self.options = options
        super().__init__(title, [*above, *self._items()], "enter choose  q close")

    def _items(self) -> Iterator[Item]:
        width = max((len(option.label) for option in self.options), default=0)
        marked = any(option.current for option in self.options)
        for index, option in enumerate(self.options):
            digit = (f"{index + 1} " if index < 9 else "  ", "cyan")
            mark = ("● " if option.current else "  " * marked, "green")
            text = Text.assemble(digit, mark, line(option.label.ljust(width + 2)), line(option.detail, "dim"))
            yield Item(one_line(text), choose=partial(self.action_pick, index), first=option.current)

    def action_pick(self, index: int) -> None:
        if index < len(self.options):
            self.dismiss()
            self.app.call_later(self.app.attempt, self.options[index].choose)  # type: ignore[attr-defined]


@dataclass(frozen=True, eq=False)
class Field:
    key: str
    label: str
    value: str
    help: str = ""
    choices: Sequence[str] = ()  # none for free text


class Choice(Widget, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,l,space", "turn(1)", "Next"),
        Binding("left,h", "turn(-1)", "Previous"),
    ]

    def __init__(self, field: Field) -> None:
        super().__init__()
        self.choices, self.value = list(dict.fromkeys([*field.choices, field.value])), field.value

    def render(self) -> Text:
        return line(f"‹ {self.value} ›") if len(self.choices) > 1 else line(self.value, "dim")

    def action_turn(self, step: int) -> None:
        self.value = self.choices[(self.choices.index(self.value) + step) % len(self.choices)]
        self.refresh()

    def on_click(self) -> None:
        self.action_turn(1)


class Form(Dialog):
    """`accept` gets the values by key. If it raises an AdvisorError, the form shows that and stays open."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "accept", "Accept", priority=True),
        Binding("down", "app.focus_next", "Next", priority=True),
        Binding("up", "app.focus_previous", "Previous", priority=True),
    ]

    def __init__(
        self,
        title: str,
        fields: Sequence[Field],
        accept: Callable[[dict[str, str]], object],
        verb: str,
        above: str = "",
    ) -> None:
        super().__init__(title, f"{'↑↓ move  ' * (len(fields) > 1)}enter {verb}  esc cancel")
        self._accept, self._above = accept, above
        self._inputs = {field: Choice(field) if field.choices else Entry(field.value) for field in fields}
        self._note = Static(classes="note")

    def compose(self) -> ComposeResult:
        with self.box:
            if self._above:
                yield Static(line(self._above), classes="above")
            with Container(classes="fields"):
                for field, widget in self._inputs.items():
                    yield Static(line(field.label))
                    yield widget
            yield self._note

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        for field, widget in self._inputs.items():
            if widget is event.widget:
                self._note.update(line(field.help, "dim"))

    def action_accept(self) -> None:
        try:
            self._accept({field.key: widget.value.strip() for field, widget in self._inputs.items()})
        except AdvisorError as error:
            self._note.update(line(str(error), "red"))
        else:
            self.dismiss()
