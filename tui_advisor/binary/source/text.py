"""Where the loops are in a C, C++ or Fortran file. The text is skimmed, not compiled."""

import os
import re
from collections.abc import Callable, Mapping
from functools import cached_property, reduce
from operator import or_
from pathlib import PurePath

from tui_advisor.binary.source import fortran
from tui_advisor.binary.source.c_text import CText
from tui_advisor.binary.source.constants import Constants
from tui_advisor.binary.source.extents import (
    Extent,
    Point,
    outer_first,
    whole_lines,
)
from tui_advisor.binary.source.places import Routine

_FIXED_FORM = (".f", ".for", ".ftn", ".f77")
_FORTRAN = (*_FIXED_FORM, ".f90", ".f95", ".f03", ".f08", ".f18", ".fpp")
_ALTERNATIVES = re.compile(r"#[ \t]*if[^#]*(?:#[ \t]*(?:el|pragma)[^#]*)*#[ \t]*endif")
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"([^"\n\0]+)"', re.M)
_MOST_HEADERS = 12
_ARRAY_SYNTAX = re.compile(r"[(,][^()]*:|\b(sum|product|dot_product|m(in|ax)(val|loc)|matmul|count|where)\s*\(")

Texts = Callable[[str], "Text | None"]


class Text:
    def __init__(self, file: str, text: str) -> None:
        self.file = file
        self._lines = text.split("\n")
        suffix = PurePath(file).suffix.lower()
        self._statements = (
            list(fortran.read_statements(self._lines, suffix in _FIXED_FORM)) if suffix in _FORTRAN else []
        )
        self._text = text

    @cached_property
    def _c(self) -> CText:
        return CText(self.file, self._text)

    @cached_property
    def loops(self) -> list[Extent]:
        loops = fortran.find_loops(self.file, self._statements) if self._statements else self._c.loops()
        return sorted(loops, key=outer_first)

    @cached_property
    def _alternatives(self) -> list[tuple[int, int]]:
        text = self._text
        return [(text.count("\n", 0, m.start()), text.count("\n", 0, m.end())) for m in _ALTERNATIVES.finditer(text)]

    @cached_property
    def _constants(self) -> Constants:
        if self._statements:
            return Constants.of_fortran(code for *_, code in self._statements)
        return Constants.of_c(self._text)

    @cached_property
    def _includes(self) -> list[str]:
        folder = os.path.dirname(self.file)
        return [os.path.normpath(os.path.join(folder, name)) for name in _INCLUDE.findall(self._text)]

    def trips(self, loop: Extent, known: Mapping[str, int], texts: Texts) -> int:
        """0 unless its bounds are made of `known` values and of constants, of this file or the headers beside it."""
        expression = re.sub(r"\w+", lambda name: str(known.get(name[0], name[0])), loop.bounds)
        values = self._constants.value(expression)
        if values is None and not re.search(r"\b[a-z_][a-z_\d]*\b", expression) and expression:
            values = self._with_headers(texts).value(expression)
        return -(-max(values or 0, 0) // loop.step)

    def _with_headers(self, texts: Texts) -> Constants:
        found = [self]
        for text in found:
            for header in map(texts, text._includes[:_MOST_HEADERS]):
                found += [header] if header and header not in found and len(found) <= _MOST_HEADERS else []
        return reduce(or_, (text._constants for text in found))

    def always_reaches(self, origin: Extent | Point, target: Point) -> bool:
        """Whether every iteration of a loop, or every call of the function that starts at a point, gets to `target`."""
        if self._statements:
            line = origin.line if isinstance(origin, Extent) else origin[0]
            return line < target[0] and fortran.always_reaches(self._statements, line, target[0])
        return self._c.always_reaches(origin, target)

    def statements_before(self, point: Point) -> int:
        """In the same line."""
        line, column = point
        return "".join(self._lines[line - 1 : line])[: max(column - 1, 0)].count(";")

    def is_unconditional(self, statement: Extent) -> bool:
        """Whether a Fortran statement does the same for every element."""
        return not re.search(r"\b(where|merge|mask|pack)\b|[<>]", self._code_at(statement) or "<")

    def _code_at(self, statement: Extent) -> str:
        return ";".join(code for first, _, code in self._statements if first == statement.line)

    def is_one_dimensional(self, statement: Extent) -> bool:
        """Whether a Fortran statement assigns to a section with one range."""
        return self._code_at(statement).partition("=")[0].count(":") == 1

    def keyword_column(self, loop: Extent) -> int:
        """That of a C loop's `for`; else 0."""
        return 0 if self._statements else self._lines[loop.line - 1].find("for", max(loop.whole[0][1] - 1, 0)) + 1

    def is_alternative(self, loop: Extent) -> bool:
        """Whether its header, but not all its body, is in a branch of an `#if` that may not have been compiled."""
        return any(first < loop.line <= last < loop.whole[1][0] for first, last in self._alternatives)

    def agrees_with(self, routine: Routine) -> bool:
        """False where the file was edited after the build, so that the routine is no longer at its line."""
        line = routine.start.line
        return line <= len(self._lines) and routine.word.lower() in "".join(self._lines[line - 1 : line]).lower()

    def spells_array(self, statement: Extent) -> bool:
        """Whether a Fortran statement has a section or a whole-array intrinsic."""
        return bool(_ARRAY_SYNTAX.search(self._code_at(statement)))

    def statement(self, line: int) -> Extent:
        """The statement at a line, as a loop of its own."""
        found = ((first, last) for first, last, _ in self._statements if first <= line <= last)
        first, last = next(found, (line, line))
        return Extent(self.file, first, whole_lines(first, last), assignments=1)
