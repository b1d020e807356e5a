"""Dependences that stand plainly in a loop's text, as in `a[i] = 1 - a[i - 1]`, and that an optimiser may remove."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tui_advisor.analysis.dependences.loop_text import LoopText, loop_code, read_loop
from tui_advisor.analysis.dependences.records import Finding, FindingKind
from tui_advisor.analysis.records import Location, Region

_C_HEADER = re.compile(r"\s*for\s*\([^;]*;[^;]*;\s*(?:\+\+\s*(\w+)|(\w+)\s*\+\+)\s*\)")
_FORTRAN_HEADER = re.compile(r"\s*do\s+(\w+)\s*=[^,\n]*,[^,\n]*\n")
_CHOICES = re.compile(r"\b(if|for|while|do|switch|goto|break|continue|return|where|select|cycle|exit|merge)\b|[?&|]")
_C_ELEMENT = re.compile(r"(?<![\w.>\]])(\w+)((?:\[[^\[\]]*\])+)(?!\s*(?:[.\[]|->))\s*(=(?!=))?")
_FORTRAN_ELEMENT = re.compile(r"(?<![\w%])(\w+)\(([^():]*)\)(?!\s*%)\s*(=(?![=>]))?")


class _Element(NamedTuple):
    place: tuple[str, ...]  # the array and its subscripts, with that of the loop's counter left empty
    offset: int
    write: bool
    line: int


def plain_dependences(source: Callable[[str], str | None], region: Region) -> Iterator[Finding]:
    """Only where every iteration runs every statement, and the counter goes up by one."""
    code = loop_code(source, region)
    header = (_FORTRAN_HEADER if region.is_fortran else _C_HEADER).match(code)
    if not header or not region.file or not region.line or not region.iterations or not region.calls:
        return
    counter, body = header[header.lastindex or 1], _body(code[header.end() :], region.is_fortran)
    text = read_loop(source, region)
    if _CHOICES.search(body) or re.search(rf"\b{counter}\s*([-+*/]?=(?!=)|\+\+|--)|(\+\+|--)\s*{counter}\b", body):
        return
    yield from _held_elements(body, text, Location(region.file, region.line))
    changing = {*text.own, *text.assigned, counter}
    elements = []
    for found in (_FORTRAN_ELEMENT if region.is_fortran else _C_ELEMENT).finditer(body):
        subscripts = re.split(r",|\]\[", re.sub(r"\s|^\[|\]$", "", found[2]))
        offsets = [re.fullmatch(rf"{counter}([-+]\d+)?", each) for each in subscripts]
        place = (found[1], *("" if offset else each for each, offset in zip(subscripts, offsets, strict=True)))
        if sum(map(bool, offsets)) == 1 and changing.isdisjoint(re.findall(r"\w+", " ".join(place))):
            line = region.line + code.count("\n", 0, header.end() + found.start())
            elements.append(_Element(place, int(next(filter(None, offsets))[1] or 0), bool(found[3]), line))
    for write in (each for each in elements if each.write):
        for other in elements:
            distance = abs(write.offset - other.offset)
            if write.place == other.place and 0 < distance < region.iterations / region.calls:
                earlier, later = (write, other) if write.offset > other.offset else (other, write)
                kind: FindingKind = "waw" if other.write else "raw" if earlier.write else "war"
                places = Location(region.file, earlier.line), Location(region.file, later.line)
                yield Finding(kind, write.place[0], *places, distance, "memory", "code")


def _held_elements(body: str, text: LoopText, place: Location) -> Iterator[Finding]:
    """`previous = a[i]` after a use of `previous`, which an optimiser may turn into a load of `a[i - 1]`."""
    for name, how in text.assigned.items():
        found = re.search(rf"\b{name}\s*=\s*\w+[\[(]", body)
        # A call may set its argument, so the use must be in plain arithmetic.
        used = found and re.search(rf"[-+/=]\s*{name}\b|\b{name}\s*[-+*/]", body[: found.start()])
        passed = found and re.search(rf"[(,]\s*{name}\s*[,)]", body[: found.start()])
        if how.read_before and not how.updates and used and not passed:
            yield Finding("raw", name, place, place, 1, "scalar", "code")


def _body(code: str, fortran: bool) -> str:
    if fortran:
        return re.split(r"\bend\s*do\b", code)[0]
    return code.partition("}" if code.lstrip().startswith("{") else ";")[0]
