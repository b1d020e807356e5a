"""Where the loops are in a C, C++ or Fortran file. The text is skimmed, not compiled."""

import re
from collections.abc import Mapping
from pathlib import PurePath

from tui_advisor.binary.source import fortran
from tui_advisor.binary.source.c_text import CText
from tui_advisor.binary.source.constants import Constants
from tui_advisor.binary.source.extents import (
    Extent,
    outer_first,
    whole_lines,
)
from tui_advisor.binary.source.places import Routine

_FIXED_FORM = (".f", ".for", ".ftn", ".f77")
_FORTRAN = (*_FIXED_FORM, ".f90", ".f95", ".f03", ".f08", ".f18", ".fpp")
_ALTERNATIVES = re.compile(r"#[ \t]*if[^#]*(?:#[ \t]*(?:el|pragma)[^#]*)*#[ \t]*endif")
_ARRAY_SYNTAX = re.compile(r"[(,][^()]*:|\b(sum|product|dot_product|m(in|ax)(val|loc)|matmul|count|where)\s*\(")


class Text:
    def __init__(self, file: str, text: str) -> None:
        self.file = file
        self._lines = text.split("\n")
        suffix = PurePath(file).suffix.lower()
        self._statements = (
            list(fortran.read_statements(self._lines, suffix in _FIXED_FORM)) if suffix in _FORTRAN else []
        )
        loops = fortran.find_loops(file, self._statements) if self._statements else CText(file, text).loops()
        self._alternatives = [
            (text.count("\n", 0, each.start()), text.count("\n", 0, each.end()))
            for each in _ALTERNATIVES.finditer(text)
        ]
        self._constants = (
            Constants.of_fortran(code for *_, code in self._statements) if self._statements else Constants.of_c(text)
        )
        self.loops = sorted(loops, key=outer_first)

    def trips(self, loop: Extent, known: Mapping[str, int]) -> int:
        """0 unless its bounds are made of the file's constants and `known` values."""
        expression = re.sub(r"\w+", lambda name: str(known.get(name[0], name[0])), loop.bounds)
        return max(self._constants.value(expression) or 0, 0)

    def is_alternative(self, loop: Extent) -> bool:
        """Whether its header, but not all its body, is in a branch of an `#if` that may not have been compiled."""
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
