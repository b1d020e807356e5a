"""Source text with a margin of figures. Only the blocks of lines in view are highlighted."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import ClassVar

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Token
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.strip import Strip

from tui_advisor.report.escapes import plain
from tui_advisor.ui.widgets.lines import LineView

BLOCK = 64  # lines lexed at once
LONGEST_LINE = 2000
NARROW = 100  # columns, below which indentation is halved
_MORE = Segment("›", Style(color="cyan"))
_STYLES = {
    Token.Comment: "bright_black italic",
    Token.Comment.Preproc: "magenta",
    Token.Comment.PreprocFile: "green",
    Token.Keyword: "magenta",
    Token.Keyword.Type: "cyan",
    Token.Name.Builtin: "cyan",
    Token.Name.Function: "blue bold",
    Token.Number: "yellow",
    Token.Operator.Word: "magenta",
    Token.String: "green",
}
_LANGUAGES = {
    **dict.fromkeys(("f90", "f95", "f03", "f08"), "fortran"),
    **dict.fromkeys(("f", "for", "ftn", "f77"), "fortranfixed"),
    **{"c": "c", "rs": "rust", "go": "go", "jl": "julia", "py": "python", "s": "gas", "zig": "zig", "pyx": "cython"},
}


def language_of(file: str) -> str:
    return _LANGUAGES.get(file.rpartition(".")[2].lower(), "cpp")


@cache
def lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, stripnl=False)


@cache
def _style(token: tuple[str, ...]) -> Style | None:
    found = next((_STYLES[kind] for kind in reversed(token.split()) if kind in _STYLES), None)  # type: ignore[attr-defined]
    return Style.parse(found) if found else None


class SourceView(LineView):
    """Also shows logs, as text in no language."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "shift(-1)", "Left", show=False, tooltip="Scroll left"),
        Binding("right,l", "shift(1)", "Right", show=False, tooltip="Scroll right"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []
        self.margin: Callable[[int], list[Segment]] = lambda index: []
        self.heading: Callable[[], list[list[Segment]]] = list
        self.searched = ""
        self._language = ""
        self._blocks: dict[int, list[list[Segment]]] = {}
        self._shift = 0
        self._wanted = (-1, 0)

    def load(self, text: str, file: str | None = None) -> None:
        self.lines = text.removesuffix("\n").split("\n") if text else []
        self._language = language_of(file) if file else ""
        self._blocks, self._shift = {}, 0
        self.set_line_count(len(self.lines))

    def show_from(self, first: int, count: int) -> None:
        """Scroll so that these lines are in view, with some above them, unless they are already."""
        self._wanted = (first, count)
        top, page = self.scroll_offset.y, self.page_height
        if self.size.height and not top <= first <= top + page - min(count, page - 2):
            self.scroll_to_line(first - max(min(2, page // 4), (page - count) // 3))

    def on_resize(self, event: events.Resize) -> None:
        if self._wanted[0] == self.cursor:
            event.prevent_default()
            self.show_from(*self._wanted)

    def find(self, direction: int, skip: int) -> bool:
        """Jump to the next line that holds `searched`, `skip` or more lines on, round the end if need be."""
        wanted, count = self.searched.lower(), len(self.lines)
        for distance in range(skip, count + skip):
            if wanted in self.lines[index := (self.cursor + direction * distance) % count].lower():
                self.jump(index)
                return True
        return False

    def _highlight(self, block: int) -> list[list[Segment]]:
        first = block * BLOCK
        lines = [plain(line[:LONGEST_LINE]).expandtabs(4) for line in self.lines[first : first + BLOCK]]
        if not self._language:
            return [[Segment(line)] for line in lines]
        in_comment = self._language in ("c", "cpp", "rust", "go") and self._in_comment(first)
        rows: list[list[Segment]] = [[]]
        for token, text in lexer(self._language).get_tokens("\n".join(["/*" if in_comment else "", *lines]) + "\n"):
            for number, part in enumerate(text.split("\n")):
                if number:
                    rows.append([])
                rows[-1].append(Segment(part, _style(token)))
        return [list(Segment.simplify(row)) for row in rows[1:]]

    def _in_comment(self, index: int) -> bool:
        for line in reversed(self.lines[max(0, index - 8 * BLOCK) : index]):
            opens, closes = line.rfind("/*"), line.rfind("*/")
            if closes > opens:
                return False
            if opens >= 0 and "//" not in line[:opens] and not line.count('"', 0, opens) % 2:
                return True
        return False

    def line(self, index: int, width: int) -> Iterator[Segment]:
        margin = Strip(self.margin(index))
        yield from margin
        if index // BLOCK not in self._blocks:
            self._blocks[index // BLOCK] = self._highlight(index // BLOCK)
        code = Strip(self._blocks[index // BLOCK][index % BLOCK])
        if self._language and width < NARROW:
            code = code.crop((len(code.text) - len(code.text.lstrip(" "))) // 2)
        if self.searched and (start := code.text.lower().find(self.searched.lower())) >= 0:
            end = start + len(self.searched)
            found = code.crop(start, end).apply_style(Style(reverse=True))
            code = Strip.join([code.crop(0, start), found, code.crop(end)])
        code, room = code.crop(self._shift), width - margin.cell_length
        yield from (*code.crop(0, room - 1), _MORE) if code.cell_length > room else code

    def header(self, index: int, width: int) -> list[Segment]:
        return self.heading()[index]

    def as_text(self) -> str:
        heading = [Strip(line).text for line in self.heading()]
        lines = (Strip(self.margin(index)).text + plain(line) for index, line in enumerate(self.lines))
        return "".join(line.rstrip() + "\n" for line in (*heading, *lines))

    def cursor_text(self) -> str:
        return plain(self.lines[self.cursor]).strip() if self.lines else ""

    def action_shift(self, direction: int) -> None:
        self._shift = max(0, self._shift + direction * 16)
        self.refresh()
