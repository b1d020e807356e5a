"""The scalars that a loop's source assigns. Optimised code does not say where its temporaries were declared."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from tui_advisor.analysis.records import Location, Region

_C_NOISE = re.compile(r"//.*|/\*(?s:.*?)\*/|\"(?:\\.|[^\"\\])*\"|'(?:\\.|[^'\\])'|^\s*#.*|ANNOTATE_\w+(\(.*?\))?", re.M)
_C_DECLARATION = re.compile(
    r"(?:^|[;{}(])\s*(?!(?:else|return|do|case|goto|delete|throw)\b)"
    r"(?:[A-Za-z_][\w:]*(?:<[^;()]*>)?(?:\s+|\s*[*&]+\s*)){1,6}(?=[A-Za-z_]\w*\s*[=;,\[({:])"
)
_C_ASSIGNMENT = re.compile(
    r"(?<![\w.>])(?:(?:\+\+|--)\s*(?P<stepped>[A-Za-z_]\w*)\b(?!\s*(?:[\[.]|->))"
    r"|(?P<name>[A-Za-z_]\w*)\s*(?P<operator>\+\+|--|(?:[-+*/%&|^]|<<|>>)?=(?!=)))"
)
_FORTRAN_ASSIGNMENT = re.compile(r"(?:^|;)[ \t\d]*(?:if\s*\(.*\)\s*)?([a-z]\w*)\s*=(?![=>])([^;\n]*)", re.M)


@dataclass(frozen=True, slots=True)
class Assignment:
    """The first one to a variable."""

    updates: bool  # the new value is made from the old
    read_before: bool


@dataclass(frozen=True)
class LoopText:
    fortran: bool
    found: bool
    counted: bool  # a `for` or a counted `do`
    own: set[str]  # declared inside it, or private by OpenMP's rules
    assigned: dict[str, Assignment]  # the others


@lru_cache(16)
def _lines(text: str | None) -> list[str]:
    return (text or "").split("\n")


def loop_code(source: Callable[[str], str | None], region: Region) -> str:
    """Its lines, without comments and strings."""
    lines = _lines(source(region.file)) if region.file and region.line else []
    return _code("\n".join(lines[(region.line or 1) - 1 : region.end_line or region.line]), region.is_fortran)


def _code(text: str, fortran: bool) -> str:
    if fortran:
        return re.sub(r"!.*|'[^'\n]*'|\"[^\"\n]*\"", "", text.lower())
    return _C_NOISE.sub(lambda noise: " " + "\n" * noise[0].count("\n"), text)


def read_loop(source: Callable[[str], str | None], region: Region) -> LoopText:
    return (_read_fortran if region.is_fortran else _read_c)(loop_code(source, region))


def variable_at(source: Callable[[str], str | None], place: Location | None, guess: str) -> str:
    """The variable that a line assigns. Debug information's `guess` may be one that the register held earlier."""
    text = "".join(_lines(source(place.file))[place.line - 1 : place.line]) if place else ""
    if guess and _mentions(text.lower(), re.split(r"\W", guess)[0].lower()):
        return guess
    fortran = bool(place and _is_fortran(place.file))
    assigned = (_read_fortran if fortran else _read_c)(_code(text, fortran)).assigned
    return next(iter(assigned)) if len(assigned) == 1 else guess


def _is_fortran(file: str) -> bool:
    return bool(re.search(r"\.(f|for|ftn|f\d\d)$", file, re.I))


def _mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w.%])(?<!->){name}\b", text))


def _read_c(text: str) -> LoopText:
    own = set(re.findall(r"\A[^(]*\(\s*(\w+)\s*=", text))
    for declaration in _C_DECLARATION.finditer(text):
        statement = text[declaration.end() :].partition(";")[0]
        while (flat := re.sub(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}", "", statement)) != statement:
            statement = flat
        own.update(re.findall(r"(?:^|,)[\s*&]*([A-Za-z_]\w*)", statement))
    assigned: dict[str, Assignment] = {}
    for found in _C_ASSIGNMENT.finditer(text):
        name, before = found["stepped"] or found["name"], text[: found.start()]
        through_pointer = before.rstrip().endswith("*") and (found["operator"] or "").endswith("=")
        if name not in own and name not in assigned and not through_pointer:
            value = text[found.end() :].partition(";")[0]
            assigned[name] = Assignment(found["operator"] != "=" or _updates(value, name), _mentions(before, name))
    return LoopText(False, bool(text.strip()), _mentions(text.partition("\n")[0], "for"), own, assigned)


def _updates(value: str, name: str) -> bool:
    """Whether the expression that `value` starts with reads a variable."""
    depth = 0
    for at, character in enumerate(value):
        depth += (character in "([") - (character in ")]")
        if depth < 0 or (character == "," and not depth):
            return _mentions(value[:at], name)
    return _mentions(value, name)


def _read_fortran(text: str) -> LoopText:
    text = re.sub(r"&\s*\n\s*&?", "", text)
    indices = re.findall(r"\bdo\s+(?:\d+\s*,?\s*)?(\w+)\s*=", text)
    assigned: dict[str, Assignment] = {}
    for found in _FORTRAN_ASSIGNMENT.finditer(text):
        if (name := found[1]) not in indices:
            assigned.setdefault(name, Assignment(_mentions(found[2], name), _mentions(text[: found.start(1)], name)))
    counted = bool(re.search(r"\bdo\b(?!\s*(while|$))", text.partition("\n")[0]))
    return LoopText(True, bool(text.strip()), counted, set(indices), assigned)
