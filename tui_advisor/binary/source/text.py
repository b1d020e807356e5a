"""Where the loops are in a C, C++ or Fortran file. The text is skimmed, not compiled."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import PurePath

from tui_advisor.binary.source.constants import Constants
from tui_advisor.binary.source.places import Position, Routine

Point = tuple[int, int]  # line and column, from 1
Span = tuple[Point, Point]
_LAST_COLUMN = 1 << 30
_FIXED_FORM = (".f", ".for", ".ftn", ".f77")
_FORTRAN = (*_FIXED_FORM, ".f90", ".f95", ".f03", ".f08", ".f18", ".fpp")
_SHARING = re.compile(r"omp\b.*\b(for|do|loop|taskloop|distribute|workshare)\b", re.S | re.I)


def whole_lines(first: int, last: int) -> Span:
    return (first, 0), (last, _LAST_COLUMN)


def _holds(span: Span, position: Position) -> bool:
    if not span[0][0] <= position.line <= span[1][0]:
        return False
    return not position.column or span[0] <= position[1:] <= span[1]


@dataclass(frozen=True)
class Extent:
    """A loop's place in a file."""

    file: str
    line: int  # of its `for`, `do` or `while`
    whole: Span  # from its directives, if it has any
    control: tuple[Span, ...] = ()  # all that is not its body
    shared: bool = False  # under an OpenMP work-sharing directive
    step: int = 1  # of its counter, where that is a literal
    trips: int = 0  # where its bounds are literals
    leaves: bool = False  # its body has a break, a return or the like
    assignments: int = 0  # in its body, to elements and accumulators; 0 if unknown

    def __hash__(self) -> int:
        return self.line

    def holds(self, position: Position) -> bool:
        return position.file == self.file and _holds(self.whole, position)

    def controls(self, position: Position) -> bool:
        return self.holds(position) and any(_holds(span, position) for span in self.control)


class Text:
    def __init__(self, file: str, text: str) -> None:
        self.file = file
        self._lines = text.split("\n")
        suffix = PurePath(file).suffix.lower()
        self._statements = list(_fortran_statements(self._lines, suffix in _FIXED_FORM)) if suffix in _FORTRAN else []
        loops = _fortran_loops(file, self._statements) if self._statements else _CText(file, text).loops()
        self._alternatives = [
            (text.count("\n", 0, each.start()), text.count("\n", 0, each.end()))
            for each in _ALTERNATIVES.finditer(text)
        ]
        self.loops = sorted(loops, key=lambda loop: (loop.whole[0], -loop.whole[1][0]))  # outer ones first

    def is_alternative(self, loop: Extent) -> bool:
        """Whether its header, and not all its body, is in a branch of an `#if`, so that it may not have been compiled."""
        return any(first < loop.line <= last < loop.whole[1][0] for first, last in self._alternatives)

    def agrees_with(self, routine: Routine) -> bool:
        """False where the file was edited after the build, so that the routine is no longer at its line."""
        line = routine.start.line
        return line <= len(self._lines) and routine.word.lower() in "".join(self._lines[line - 1 : line]).lower()

    def spells_array(self, statement: Extent) -> bool:
        """Whether a Fortran statement has a section or a whole-array intrinsic."""
        return any(first == statement.line and _ARRAY_SYNTAX.search(code) for first, _, code in self._statements)

    def statement(self, line: int) -> Extent:
        """The statement at a line, as a loop of its own."""
        found = ((first, last) for first, last, _ in self._statements if first <= line <= last)
        first, last = next(found, (line, line))
        return Extent(self.file, first, whole_lines(first, last), assignments=1)


_NOT_CODE = re.compile(
    r"""//(?:[^\n\\]|\\.)*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:[^"\\\n]|\\.)*"|'(?<![0-9a-fA-F]')(?:[^'\\\n]|\\.)+'"""
    r"|#(?:[^\n\\]|\\.)*",
    re.S,
)
_OTHER_BRANCH = re.compile(r"^[ \t]*#[ \t]*el(?:se|if).*?^[ \t]*#[ \t]*endif", re.S | re.M)
_ALTERNATIVES = re.compile(r"#[ \t]*if[^#]*(?:#[ \t]*(?:el|pragma)[^#]*)*#[ \t]*endif")
_LOOP_WORD = re.compile(r"\b(?:(for|while)\s*\(|(do)\b|goto\s+(\w+)|(\w*(?:FOR|EACH|LOOP|for_?(?:each|all))\w*)\s*\()")
_BRACKET = re.compile(r"[(){}]")
_BRACKET_OR_END = re.compile(r"[({;}]")
_STATEMENT_WORD = re.compile(
    r"\s*(?:(\{)|(if|for|while|switch|_Pragma)\b[\w\s]*\(|(do)\b|[A-Z_]+\s*\([^;{]*\)\s*(?=\{))"
)
_ELSE, _BODY_FOLLOWS = re.compile(r"\s*else\b"), re.compile(r"\s*[{\w]")
_C_LEAVES = re.compile(r"\b(break|return|goto)\b")
_C_ASSIGNMENT = re.compile(r"(?:[]).>]\w*\s*=(?<!>=)(?!=)|[-+*/|&^]=|[;{]\s*\*?\w+[+]*\s*=(?!=))[^;]*")
_C_STEP = re.compile(r"[^;]*;[^;]*;\s*\w+\s*[+-]=\s*(\d+)[uUlL]*\s*\)")
_C_TRIPS = re.compile(r"[^;=]*=([^;,]+);\s*\w+\s*(<=?|!=)([^;&|]+);[\w\s]*\+\+")


def _blank(match: re.Match[str]) -> str:
    text = match[0]
    return "\n" * text.count("\n") + " " * (len(text) - text.rfind("\n") - 1)


class _CText:
    def __init__(self, file: str, text: str) -> None:
        self._file = file
        self._lines = text.split("\n")
        self._code = _NOT_CODE.sub(_blank, text)
        if self._code.count("{") != self._code.count("}"):  # each branch of an #if opens the same block
            self._code = _NOT_CODE.sub(_blank, _OTHER_BRANCH.sub(_blank, text))
        self._constants = Constants.of_c(text)
        self._code_lines = self._code.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._code_lines)]

    def loops(self) -> Iterator[Extent]:
        code, tails = self._code, set()
        for word in _LOOP_WORD.finditer(code):
            start = word.start()
            if word[2]:
                body_end = self._statement_end(word.end())
                tails.add(code.find("while", body_end))
                end = self._plain_end(body_end)
                yield self._extent(start, end, (word.end(), body_end), (start, word.end()), (body_end, end))
            elif word[3]:
                *_, label = (
                    None,
                    *re.compile(rf"\b{word[3]}\s*:(?!:)").finditer(code, code.rfind("\n}", 0, start) + 1, start),
                )
                if label:
                    first, line = self._point(label.start())[0], self._point(start)[0]
                    yield Extent(self._file, first, whole_lines(first, line), (whole_lines(line, line),))
            elif start not in tails:
                body = self._closed(word.end() - 1)
                if word[1] or _BODY_FOLLOWS.match(code, body):
                    end = self._statement_end(body)
                    yield self._extent(start, end, (body, end), (start, body))

    def _extent(self, start: int, end: int, body: tuple[int, int], *control: tuple[int, int]) -> Extent:
        line = first = self._point(start)[0]
        spans = [self._span(*span) for span in control]
        whole = self._span(start, end)
        if not whole[0][1]:
            above = line - 1
            while above and line - above < 8 and not self._code_lines[above - 1].strip():
                if self._lines[above - 1].lstrip().startswith("#") and "pragma" in self._lines[above - 1]:
                    first = above
                above -= 1
            whole, spans[0] = ((first, 0), whole[1]), ((first, 0), spans[0][1])
        shared = bool(_SHARING.search("\n".join(self._lines[first - 1 : line - 1])))
        step, trips = _C_STEP.fullmatch(self._code, *control[0]), _C_TRIPS.match(self._code, *control[0])
        span = self._constants.value(f"({trips[3]}) - ({trips[1]})") if trips else None
        count = max(span + (trips[2] == "<="), 0) if trips and span is not None else 0
        leaves, assignments = bool(_C_LEAVES.search(self._code, *body)), len(_C_ASSIGNMENT.findall(self._code, *body))
        stride = int(step[1]) if step else 1
        return Extent(self._file, line, whole, tuple(spans), shared, stride, count, leaves, assignments)

    def _point(self, offset: int) -> Point:
        line = bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1] + 1

    def _span(self, start: int, end: int) -> Span:
        """Widened to whole lines where no other code shares them, since tabs and encodings can shift columns."""
        (first, left), (last, right) = self._point(start), self._point(max(end - 1, start))
        before, after = self._code_lines[first - 1][: left - 1], self._code_lines[last - 1][right:]
        return (first, left if before.strip() else 0), (last, right if after.strip() else _LAST_COLUMN)

    def _closed(self, at: int) -> int:
        """Just past the bracket that closes the one at `at`."""
        depth = 0
        for bracket in _BRACKET.finditer(self._code, at):
            depth += 1 if bracket[0] in "({" else -1
            if not depth:
                return bracket.end()
        return len(self._code)

    def _plain_end(self, at: int) -> int:
        while mark := _BRACKET_OR_END.search(self._code, at):
            if mark[0] in ";}":
                return mark.end() if mark[0] == ";" else mark.start()
            at = self._closed(mark.start())
        return len(self._code)

    def _statement_end(self, at: int) -> int:
        while word := _STATEMENT_WORD.match(self._code, at):
            if word[1]:
                return self._closed(word.end() - 1)
            if word[3]:
                return self._plain_end(self._statement_end(word.end()))
            at = self._closed(word.end() - 1) if word[2] else word.end()
            if word[2] == "if":
                at = self._statement_end(at)
                if not (other := _ELSE.match(self._code, at)):
                    return at
                at = other.end()
        return self._plain_end(at)


_Statement = tuple[int, int, str]  # first line, last line, and the code in lower case
_QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|!.*""")
_DIRECTIVE = re.compile(r"\s*!\$omp&?|[c*]\$omp&?")
_DO = re.compile(
    r"(?:\w+\s*:\s*)?(?:do(?:\s*(\d+)\s*,?\s*|\s+|$)(?=$|while\s*\(|concurrent|\w+\s*=.*,)|forall\s*\([^=]*=[^=]*\)$)"
)
_END_DO = re.compile(r"end\s*(do|forall)\b")
_DO_BOUNDS = re.compile(r"\w+\s*=\s*(?:([^,]+),([^,]+)$|[^()]*,[^()]*,\s*-?(\d+)$)")
_LEAVES = re.compile(r"\b(exit|return|go\s*to)\b")
_ARRAY_SYNTAX = re.compile(r"[(,][^()]*:|\b(sum|product|dot_product|m(in|ax)(val|loc)|matmul|count|where)\s*\(")
_ASSIGNMENT = re.compile(r"[^=]*[)%]\w*\s*=[^=]|(\w+)\s*=.*\b\1\b")
_GO_TO = re.compile(r"\bgo\s*to\s*(\d+)$")
_END_OF_UNIT = re.compile(r"end(\s*(subroutine|function|program)\b.*)?$")


def _fortran_statements(lines: list[str], fixed_form: bool) -> Iterator[_Statement]:
    """With continuation lines joined. A directive starts with `!$omp`."""
    first, last, joined = 0, 0, ""
    for number, line in enumerate(map(str.lower, lines), 1):
        if directive := _DIRECTIVE.match(line):
            code = "!$omp " + line[directive.end() :].strip()
        elif (
            line.startswith("#")
            or (fixed_form and line[:1] in ("c", "*"))
            or not (code := _QUOTED_OR_COMMENT.sub("", line).strip())
        ):
            continue
        if fixed_form and not directive and line[:5].isspace() and "\t" not in line[:5] and line[5:6] not in " 0\t":
            joined += code[1:]
        elif joined.endswith("&"):
            joined = joined[:-1] + code.removeprefix("&")
        else:
            yield from ((first, last, part.strip()) for part in joined.split(";") if part)
            first, joined = number, code
        last = number
    yield from ((first, last, part.strip()) for part in joined.split(";") if part)


def _fortran_loops(file: str, statements: list[_Statement]) -> Iterator[Extent]:
    opened: list[tuple[int, re.Match[str]]] = []
    labels: dict[str, int] = {}
    constants = Constants.of_fortran(code for *_, code in statements)
    for index, (first, last, code) in enumerate(statements):
        label = code[: len(code) - len(code.lstrip("0123456789"))]
        code = code[len(label) :].lstrip()
        labels[label] = first
        if do := _DO.match(code):
            opened.append((index, do))
        elif (jump := _GO_TO.search(code)) and jump[1] in labels:
            yield Extent(file, labels[jump[1]], whole_lines(labels[jump[1]], last), (whole_lines(first, last),))
        elif _END_OF_UNIT.match(code):
            labels, opened = {}, []
        closes = bool(_END_DO.match(code))
        while opened and (closes or opened[-1][1][1] == label):
            start, do = opened.pop()
            line, end, _ = statements[start]
            above = statements[max(start - 1, 0)]
            directive = above[2].startswith("!$omp") and not above[2].startswith("!$omp end")
            top = above[0] if directive else line
            control = (whole_lines(top, end), *([whole_lines(first, last)] if closes and first > end else []))
            low, high, step = bounds.groups() if (bounds := _DO_BOUNDS.match(do.string, do.end())) else ("", "", "")
            shared, span = (
                directive and bool(_SHARING.search(above[2])),
                constants.value(f"({high}) - ({low})") if high else None,
            )
            trips = 0 if span is None else max(span + 1, 0)
            body = [code for _, _, code in statements[start + 1 : index + (not closes)]]
            leaves, assignments = any(map(_LEAVES.search, body)), sum(bool(_ASSIGNMENT.match(code)) for code in body)
            yield Extent(
                file, line, whole_lines(top, last), control, shared, int(step or 1), trips, leaves, assignments
            )
            closes = False
