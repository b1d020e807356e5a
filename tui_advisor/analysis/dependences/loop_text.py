"""The scalars that a loop's source assigns. Optimised code does not say where its temporaries were declared."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

from tui_advisor.analysis.records import Location, Region
from tui_advisor.analysis.source_text import SourceFile, continued, flattened, is_fortran

_C_NOISE = re.compile(r"//.*|/\*(?s:.*?)\*/|\"(?:\\.|[^\"\\])*\"|'(?:\\.|[^'\\])'|^\s*#.*|ANNOTATE_\w+(\(.*?\))?", re.M)
_C_DECLARATION = re.compile(
    r"(?:^|[;{}(])\s*(?!(?:else|return|do|case|goto|delete|throw)\b)"
    r"(?:[A-Za-z_][\w:]*(?:<[^;()]*>)?(?:\s+|\s*[*&]+\s*)){1,6}(?=[A-Za-z_]\w*\s*[=;,\[({:])"
)
_C_ASSIGNMENT = re.compile(
    r"(?<![\w.>])(?:(?:\+\+|--)\s*(?P<stepped>[A-Za-z_]\w*)\b(?!\s*(?:[\[.]|->))"
    r"|(?P<name>[A-Za-z_]\w*)\s*(?P<operator>\+\+|--|(?:[-+*/%&|^]|<<|>>)?=(?!=)))"
)
_FORTRAN_ASSIGNMENT = re.compile(r"(?:^|;)[ \t\d]*(?:if\s*\(.*\)[ \t]*)?([a-z]\w*)\s*=(?![=>])([^;\n]*)", re.M)
# The forms that OpenMP can share out, once what is in inner brackets is gone.
_C_COUNTED = re.compile(
    r"[^;]*:[^;]*|[^;,]*=[^;,]*;(?![^;]*(?:&&|\|\|))[^;,]*(?:[<>]|!=)[^;,]*;"
    r"\s*(?:(?:\+\+|--)\s*\w+\s*|\w+\s*(?:\+\+|--|[-+]=[^,]*)\s*|(\w+)\s*=\s*\1\s*[-+][^,]*)"
)
_FORTRAN_COUNTED = re.compile(r"[\s\d]*(?:\w+\s*:\s*)?do\s*(?:\d+\s*,?\s*)?\w+\s*=")
_EXTREME = re.compile(r"(?:std::)?(?:f|d|a)?(min|max)[f1]?\s*\((.*)\)", re.S)


@dataclass(frozen=True, slots=True)
class Assignment:
    updates: bool  # the first one makes the new value from the old
    read_before: bool  # the first one
    reduces: str = ""  # the operator, if the loop does nothing with the variable but accumulate into it
    lines: tuple[int, ...] = ()  # where it does so, counted from the loop's first
    steps: bool = False  # it is added to, and has other uses


@dataclass(frozen=True)
class LoopText:
    fortran: bool
    found: bool
    counted: bool  # a `for` or `do` that OpenMP can share out, at the start of its line
    own: set[str]  # declared inside it, or private by OpenMP's rules
    assigned: dict[str, Assignment]  # the others
    leaves: bool = False  # by a `break`, `exit` or `return`, whether or not that was ever taken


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
    return _read_loop(loop_code(source, region), region.is_fortran)


@lru_cache(256)
def _read_loop(code: str, fortran: bool) -> LoopText:
    code = SourceFile(code, fortran).loop(1) or code  # its last line may go on with other statements
    text = (_read_fortran if fortran else _read_c)(code)
    if fortran:  # join continued lines, and keep the numbers of those after them
        code = re.sub(r"(?:.*&\s*\n)+.*", lambda each: re.sub("[&\n]", "", each[0]) + "\n" * each[0].count("\n"), code)
    uses = {name: _with_uses(how, name, code, fortran) for name, how in text.assigned.items()}
    return replace(text, assigned=uses, leaves=_leaves(code, fortran))


def _leaves(code: str, fortran: bool) -> bool:
    body = code.partition("\n" if fortran else "(")[2]
    if re.search(r"\breturn\b", body) and not re.search(r"\]\s*\(.*?\)[^;{]*\{", body):  # unless in a lambda
        return True
    body = body if fortran else re.sub(r"\bswitch\b", "while", re.sub(r"\bdo\b", "while (1)", body))
    while found := re.search(r"^[ \t]*(\w+\s*:\s*)?do\b" if fortran else r"\b(for|while)\b", body, re.M):
        inner = SourceFile(body[found.start() :], fortran).loop(1)
        body = body[: found.start()] + (body[found.start() + len(inner) :] if inner else "")
    return bool(re.search(r"\bexit\b(?!\s*\()" if fortran else r"\bbreak\b", body))


def _with_uses(how: Assignment, name: str, code: str, fortran: bool) -> Assignment:
    if not how.updates:
        return how
    start, end = (r"[;)\n]", r"[^;\n]*") if fortran else (r"[;{})]|\belse\b", r"[^;{}]*(?=;)")
    statements = list(re.finditer(rf"(?:{start})\s*((?:\+\+|--)?\s*{name}\b(?!\s*[(\[.]){end})", code))
    operators = {_accumulation(each[1].strip(), name) for each in statements if re.search(r"=|\+\+|--", each[1])}
    rest = code
    for each in reversed(statements):
        rest = rest[: each.start(1)] + rest[each.end(1) :] if _accumulation(each[1].strip(), name) else rest
    if len(operators) == 1 and "" not in operators and not mentions(rest, name):
        lines = tuple(code.count("\n", 0, each.start(1)) for each in statements)
        return replace(how, reduces=operators.pop(), lines=lines)
    stepping = rf"(\+\+|--)\s*{name}\b|\b{name}\s*(\+\+|--|[-+]=)"
    return replace(how, steps="+" in operators or bool(re.search(stepping, code)))


def _accumulation(statement: str, name: str) -> str:
    """The operator of a statement such as `s += x`, `s = x + s` or `s = max(s, x)`; else ""."""
    if re.fullmatch(rf"(\+\+|--)\s*{name}|{name}\s*(\+\+|--)", statement):
        return "+"
    if not (found := re.fullmatch(rf"{name}\s*([-+*&|^]?)=(?!=)\s*(.*)", statement, re.S)):
        return ""
    operator, value = found.groups()
    flat = flattened(value).replace("->", ".")
    if len(re.findall(rf"(?<![\w.%])(?<!->){name}\b", value)) != (not operator) or "," in flat:
        return ""
    if operator:
        return operator.replace("-", "+")
    if (extreme := _EXTREME.fullmatch(value)) and re.fullmatch(r"[\w:\s]+", flat):
        return extreme[1] * (name in map(str.strip, flattened(extreme[2]).split(",")))
    if re.search(r"[<>?&|^=]", flat):
        return ""
    if re.search(rf"(^|\+)\s*{name}\s*($|[-+])", flat):
        return "+"
    return "*" * bool(re.fullmatch(rf"{name}\s*\*[^-+*/%]*", flat))


def variable_at(source: Callable[[str], str | None], place: Location | None, guess: str) -> str:
    """The variable that a line assigns. Debug information's `guess` may be one that the register held earlier."""
    text = "".join(_lines(source(place.file))[place.line - 1 : place.line]) if place else ""
    if guess and mentions(text.lower(), re.split(r"\W", guess)[0].lower()):
        return guess
    fortran = bool(place and is_fortran(place.file))
    assigned = (_read_fortran if fortran else _read_c)(_code(text, fortran)).assigned
    return next(iter(assigned)) if len(assigned) == 1 else guess


def mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w.%])(?<!->){name}\b", text))


def _read_c(text: str) -> LoopText:
    own = set(re.findall(r"\A[^(]*\(\s*(\w+)\s*=", text))
    for declaration in _C_DECLARATION.finditer(text):
        statement = flattened(text[declaration.end() :].partition(";")[0])
        own.update(re.findall(r"(?:^|,)[\s*&]*([A-Za-z_]\w*)", statement))
    assigned: dict[str, Assignment] = {}
    for found in _C_ASSIGNMENT.finditer(text):
        name, before = found["stepped"] or found["name"], text[: found.start()]
        through_pointer = before.rstrip().endswith("*") and (found["operator"] or "").endswith("=")
        if name not in own and name not in assigned and not through_pointer:
            value = text[found.end() :].partition(";")[0]
            assigned[name] = Assignment(found["operator"] != "=" or _updates(value, name), mentions(before, name))
    header = SourceFile(text, False).header(text)
    counted = bool(_C_COUNTED.fullmatch(flattened(header).replace("::", "")))
    return LoopText(False, bool(text.strip()), counted, own, assigned)


def _updates(value: str, name: str) -> bool:
    """Whether the expression that `value` starts with reads a variable."""
    depth = 0
    for at, character in enumerate(value):
        depth += (character in "([") - (character in ")]")
        if depth < 0 or (character == "," and not depth):
            return mentions(value[:at], name)
    return mentions(value, name)


def _read_fortran(text: str) -> LoopText:
    text = continued(text)
    indices = re.findall(r"\bdo\s+(?:\d+\s*,?\s*)?(\w+)\s*=", text)
    assigned: dict[str, Assignment] = {}
    for found in _FORTRAN_ASSIGNMENT.finditer(text):
        if (name := found[1]) not in indices:
            assigned.setdefault(name, Assignment(mentions(found[2], name), mentions(text[: found.start(1)], name)))
    counted = bool(_FORTRAN_COUNTED.match(text))
    return LoopText(True, bool(text.strip()), counted, set(indices), assigned)
