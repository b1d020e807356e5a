"""Where annotations stand in the source."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from tui_advisor.analysis.records import Location

_OWN_FILES = ("advisor-annotate.h", "advisor_annotate.f90")
_ANNOTATION = re.compile(r"\bannotate_([a-z_]+)\b(?:\s*\(([^\n]*))?", re.I)


class AnnotationText:
    def __init__(self, source: Callable[[str], str | None]) -> None:
        self._source = source
        self.in_file = cache(self._in_file)

    def _in_file(self, file: str) -> list[tuple[int, str, str]]:
        """The line of each, its name in lower case less the prefix, and the text after its opening bracket."""
        lines = enumerate((self._source(file) or "").split("\n"), 1)
        return [
            (number, each[1].lower(), each[2] or "") for number, text in lines for each in _ANNOTATION.finditer(text)
        ]

    def is_annotation(self, place: Location | None) -> bool:
        """Whether the code at a place may be an annotation's own."""
        return bool(
            place
            and (place.file.endswith(_OWN_FILES) or any(line == place.line for line, *_ in self.in_file(place.file)))
        )

    def is_own_file(self, place: Location | None) -> bool:
        return bool(place and place.file.endswith(_OWN_FILES))

    def is_between(self, place: Location | None, opening: str, closing: str) -> bool:
        before = (name for line, name, _ in reversed(self.in_file(place.file)) if line <= place.line) if place else ()
        return next((name for name in before if name in (opening, closing)), closing) == opening

    def calls(self, files: list[str], name: str, argument: str) -> Iterator[Location]:
        """Fortran's annotations, which do not know their own place."""
        for file in files:
            for line, found, rest in self.in_file(file):
                if (
                    found == name
                    and not file.endswith(_OWN_FILES)
                    and (not argument or re.match(rf"\s*['\"]{re.escape(argument)}\s*['\"]", rest))
                ):
                    yield Location(file, line)
