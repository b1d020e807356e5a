"""Finds the loops of a C or C++ file by its keywords and brackets."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from tui_advisor.binary.source.extents import (
    LAST_COLUMN,
    SHARING_DIRECTIVE,
    Extent,
    Point,
    Span,
    collapse_depth,
    is_contiguous,
    whole_lines,
)

_NOT_CODE = re.compile(
    r"""//(?:[^\n\\]|\\.)*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:[^"\\\n]|\\.)*"|'(?<![0-9a-fA-F]')(?:[^'\\\n]|\\.)+'"""
    r"|#(?:[^\n\\]|\\.)*",
    re.S,
)
_OTHER_BRANCH = re.compile(r"^[ \t]*#[ \t]*el(?:se|if).*?^[ \t]*#[ \t]*endif", re.S | re.M)
_LOOP_WORD = re.compile(r"\b(?:(for|while)\s*\(|(do)\b|goto\s+(\w+)|(\w*(?:FOR|EACH|LOOP|for_?(?:each|all))\w*)\s*\()")
_BRACKET = re.compile(r"[(){}]")
_BRACKET_OR_END = re.compile(r"[({;}]")
_STATEMENT_WORD = re.compile(
    r"\s*(?:(\{)|(if|for|while|switch|_Pragma)\b[\w\s]*\(|(do)\b|[A-Z_]+\s*\([^;{]*\)\s*(?=\{))"
)
_ELSE, _BODY_FOLLOWS = re.compile(r"\s*else\b"), re.compile(r"\s*[{\w]")
_LEAVES = re.compile(r"\b(break|return|goto)\b")
_ASSIGNMENT = re.compile(r"(?:[]).>]\w*\s*=(?<!>=)(?!=)|[-+*/|&^]=|[;{]\s*\*?\w+[+]*\s*=(?!=))[^;]*")
_COUNTER = re.compile(r";\s*(?:(\w+)\s*(?:\+\+|--)|(?:\+\+|--)\s*(\w+))\s*\)$")
_LAST_SUBSCRIPT = re.compile(r"\[([^][]*)\](?!\s*\[)")
_JUMPS, _FAR_JUMPS = re.compile(r"\b(break|continue|return|goto|throw)\b"), re.compile(r"\b(return|goto|throw)\b")
_INTRINSIC = re.compile(r"\b_mm\d*_\w+\s*\(")
_BRACE = re.compile(r"[ \t]*\{")
_CHOICE, _BLANKS = re.compile(r"[?{]|&&|\|\|"), re.compile(r"\s*")
_FIRST_VALUE = re.compile(r"[^;=]*=\s*(\d+)\s*;")
_STEP = re.compile(r"[^;]*;[^;]*;\s*(\w+)\s*[+-]=\s*(\d+)[uUlL]*\s*\)")
_TRIPS = re.compile(r"[^;=]*=([^;,]+);\s*\w+\s*(?:(<=?|!=)([^;&|]+);[\w\s]*\+[+=]|(>=?)([^;&|]+);[\w\s]*-[-=])")


def _blank(match: re.Match[str]) -> str:
    text = match[0]
    return "\n" * text.count("\n") + " " * (len(text) - text.rfind("\n") - 1)


class CText:
    def __init__(self, file: str, text: str) -> None:
        self._file = file
        self._lines = text.split("\n")
        self._code = _NOT_CODE.sub(_blank, text)
        if self._code.count("{") != self._code.count("}"):  # each branch of an #if opens the same block
            self._code = _NOT_CODE.sub(_blank, _OTHER_BRANCH.sub(_blank, text))
        self._code_lines = self._code.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._code_lines)]

        self._bodies: dict[tuple[int, Span], int] = {}  # where each loop's starts

    def loops(self) -> Iterator[Extent]:
        code, tails = self._code, set()
        for word in _LOOP_WORD.finditer(code):
            start = word.start()
            if word[2]:
                body_end = self._statement_end(word.end())
                tails.add(code.find("while", body_end))
                opening = brace.end() if (brace := _BRACE.match(code, word.end())) else word.end()
                end, closing = self._plain_end(body_end), body_end - (code[body_end - 1] == "}")
                yield self._extent(start, end, (word.end(), body_end), (start, opening), (closing, end))
            elif word[3]:
                function = code.rfind("\n}", 0, start) + 1
                label = re.compile(rf"\b{word[3]}\s*:(?!:)").search(code, function, start)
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
        directive = "\n".join(self._lines[first - 1 : line - 1])
        step, trips = _STEP.fullmatch(self._code, *control[0]), _TRIPS.match(self._code, *control[0])
        bounds = ""
        if trips and (step or "=" not in trips[0].rpartition(";")[2]):
            high, low = (trips[3], trips[1]) if trips[2] else (trips[1], trips[5])
            bounds = f"({high}) - ({low}) + {int((trips[2] or trips[4]) in ('<=', '>='))}"
        self._bodies[line, spans[0]] = body[0]
        counter = _COUNTER.search(self._code, *control[0])
        first_value = _FIRST_VALUE.match(self._code, *control[0])
        return Extent(
            self._file,
            line,
            whole,
            tuple(spans),
            bool(SHARING_DIRECTIVE.search(directive)),
            collapse_depth(directive),
            step=max(int(step[2]), 1) if step else 1,
            bounds=bounds,
            tests_last=len(control) > 1,
            counter=step[1] if step else (counter[1] or counter[2]) if counter else "",
            first=int(first_value[1]) if first_value and counter and "++" in counter[0] else None,
            leaves=bool(_LEAVES.search(self._code, *body)),
            contiguous=bool(
                counter and is_contiguous(counter[1] or counter[2], _LAST_SUBSCRIPT.findall(self._code, *body))
            ),
            intrinsics=bool(_INTRINSIC.search(self._code, *body)),
            assignments=len(_ASSIGNMENT.findall(self._code, *body)),
        )

    def always_reaches(self, origin: Extent | Point, target: Point) -> bool:
        code, goal = self._code, self._offset(target)
        at = self._body(origin) if isinstance(origin, Extent) else self._function_body(origin)
        while at <= goal:
            word = _STATEMENT_WORD.match(code, at)
            if (end := self._statement_end(at)) <= at:
                return False
            if end <= goal:
                if (_FAR_JUMPS if word and (word[2] in ("for", "while") or word[3]) else _JUMPS).search(code, at, end):
                    return False
                at = end
            elif word and word[1]:
                at = word.end()
            else:
                header_end = end if not word else self._closed(word.end() - 1) if word[2] else word.end()
                return goal < header_end and not _CHOICE.search(code, at, goal)
        return False

    def _body(self, loop: Extent) -> int:
        starts = (self._bodies.get((loop.line, span)) for span in reversed(loop.control))
        return next(filter(None, starts), len(self._code) + 1)

    def _function_body(self, start: Point) -> int:
        at = self._offset(start)
        while (mark := _BRACKET_OR_END.search(self._code, at)) and mark[0] == "(":
            at = self._closed(mark.start())
        return mark.start() if mark and mark[0] == "{" else len(self._code) + 1

    def _offset(self, point: Point) -> int:
        """With no column, of the line's first word."""
        start = self._starts[min(point[0], len(self._starts)) - 1]
        blanks = _BLANKS.match(self._code, start)
        return start + point[1] - 1 if point[1] or not blanks else blanks.end()

    def _point(self, offset: int) -> Point:
        line = bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1] + 1

    def _span(self, start: int, end: int) -> Span:
        """Widened to whole lines where no other code shares them, since tabs and encodings can shift columns."""
        (first, left), (last, right) = self._point(start), self._point(max(end - 1, start))
        before, after = self._code_lines[first - 1][: left - 1], self._code_lines[last - 1][right:]
        return (first, left if before.strip() else 0), (last, right if after.strip() else LAST_COLUMN)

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
