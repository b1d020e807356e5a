"""The private, firstprivate and lastprivate clauses of a parallel loop, from its text and the text around it.

A directive is compiled from the source, so what the optimiser kept in registers or dropped still needs its clause.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

from tui_advisor.analysis.dependences.loop_text import LoopText, loop_code, mentions
from tui_advisor.analysis.dependences.records import Dependence
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.source_text import SourceFile, continued, flattened

_NAME = r"[A-Za-z_]\w*"
_C_STORE = re.compile(rf"(?<![\w.>*])({_NAME})((?:\s*\[[^;=]*?\]|\.\w+)+)\s*([-+*/%&|^]?=(?!=)|\+\+|--)([^;]*)")
_FORTRAN_STORE = re.compile(rf"(?:^|;|\))[ \t\d]*({_NAME})((?:\s*\([^;=\n]*?\)|%\w+)+)\s*(=)(?![=>])([^;\n]*)", re.M)
_FORTRAN_BLOCK = re.compile(
    r"^\s*(?:\w+\s*:\s*)?(?:(?P<close>end\s*(?:do|if|select|where))|(?P<other>else|case)"
    r"|(?P<loop>do\b(?!\s*\d))|(?P<choice>if\b.*\bthen\s*$|select\b))",
    re.M,
)


class Copies:
    """Which variables of one loop each thread needs its own copy of, and how the copies start and end."""

    def __init__(self, source: SourceFile, regions: Mapping[int, Region], region: Region, text: LoopText) -> None:
        self._source, self._text, self._line = source, text, region.line or 1
        self._code = self._joined(source.loop(self._line) or loop_code(lambda _: source.text, region))
        outermost = region
        while (around := regions.get(outermost.parent or 0)) and around.kind == "loop":
            outermost = around
        lines, end = source.text.split("\n"), self._line + source.loop(self._line).count("\n")
        start = (around and around.line) or 1
        last = max(end, start + _function_lines("\n".join(lines[start - 1 :]), source.fortran))
        self._head = self._joined("\n".join(lines[start - 1 : self._line - 1]))
        # A loop around it leads back to what stands before it.
        again = lines[(outermost.line or self._line) - 1 : self._line - 1]
        self._afterwards = [self._joined("\n".join(each)) for each in (lines[end:last], again)]

    def scratch(self, dependence: Dependence) -> list[str]:
        """Arrays and structures in which every iteration sets the same places."""
        reduced = {re.split(r"\W", each.variable)[0] for each in dependence.reductions}
        stores: dict[str, list[re.Match[str]]] = {}
        for found in (_FORTRAN_STORE if self._source.fortran else _C_STORE).finditer(self._code):
            stores.setdefault(found[1], []).append(found)
        moving = self._moving()
        return [
            name
            for name, (first, *others) in stores.items()
            if name not in {*self._text.own, *self._text.assigned, *reduced, "if", "where", "forall"}
            if first[3] == "=" and not mentions(self._code[: first.start(1)] + first[4], name)
            if not any(mentions(each[2], other) for each in (first, *others) for other in moving)
            if not self._is_chosen(first.start(1)) and self._can_be_copied(name, first[2])
        ]

    def clauses(self, scalars: Iterable[str], stored: Iterable[str], dependence: Dependence) -> dict[str, list[str]]:
        """The names under each clause that has any. The loop may read parts of `stored` ones that it does not write."""
        scalars = list(dict.fromkeys(scalars))
        names = list(dict.fromkeys([*scalars, *stored]))
        seen_last = {each.variable for each in dependence.privates if each.last}
        first = [name for name in names if name not in scalars or self._may_be_read_unset(name)]
        last = [name for name in names if name in seen_last or self._is_read_later(name) or self._outlives(name)]
        last += (name for name in self._outside_indices() if name not in names and self._is_read_later(name))
        groups = {"private": [name for name in names if name not in first + last]}
        return {key: found for key, found in (groups | {"firstprivate": first, "lastprivate": last}).items() if found}

    def _joined(self, code: str) -> str:
        return continued(code.lower()) if self._source.fortran else code

    def _headers(self) -> list[tuple[str, str]]:
        """The index and the rest of the header, of the loop and of each inside it."""
        fortran = rf"\bdo\s+(?:\d+\s*,?\s*)?({_NAME})\s*=(.*)"
        c = rf"\bfor\s*\([\w:\s]*?({_NAME})\s*=([^;]*;[^;]*)"
        return re.findall(fortran if self._source.fortran else c, self._code)

    def _outside_indices(self) -> list[str]:
        declared = self._source.declared(self._code)
        return list(dict.fromkeys(index for index, _ in self._headers() if index not in declared))

    def _moving(self) -> set[str]:
        """What may differ between iterations. An inner loop's index does not, if its bounds do not."""
        moving, inner = {*self._text.own, *self._text.assigned}, self._headers()[1:]
        for index, _ in inner:
            others = moving - {index}
            if not any(mentions(bounds, other) for name, bounds in inner if name == index for other in others):
                moving = others
        return moving

    def _can_be_copied(self, name: str, path: str) -> bool:
        """A clause copies an array or a structure, but not what a pointer leads to."""
        if self._source.fortran:
            return bool(re.fullmatch(r"(%\w+)*", flattened(path).strip())) and ("%" not in path or "(" not in path)
        return "[" not in path or ("." not in path and self._source.is_local_array(name, self._line))

    def _around(self, at: int) -> Iterator[tuple[bool, int]]:
        """For each construct around a place, from the inside out: whether it is a choice, and where it ends."""
        return _fortran_around(self._code, at) if self._source.fortran else _c_around(self._code, at)

    def _is_chosen(self, at: int) -> bool:
        skips = re.search(r"\b(continue|cycle|go\s*to)\b", self._code[:at])
        return bool(skips) or any(choice for choice, _ in self._around(at))

    def _may_be_read_unset(self, name: str) -> bool:
        """Whether it is used outside the branch or inner loop that first sets it."""
        found = re.search(rf"(?<![\w.%>]){re.escape(name)}\s*=(?!=)", self._code)
        if not found or any(index == name for index, _ in self._headers()):
            return False
        _, end = next(self._around(found.start()), (False, len(self._code)))
        return _reads_first(self._code[end:], name, self._source.fortran, sure=True)

    def _is_read_later(self, name: str) -> bool:
        return name.isidentifier() and any(_reads_first(each, name, self._source.fortran) for each in self._afterwards)

    def _outlives(self, name: str) -> bool:
        """Whether it is not simply a local of the function."""
        if not (name.isidentifier() and self._source.text):
            return False
        opening, _, body = self._head.partition("\n" if self._source.fortran else "{")
        if self._source.fortran:
            return mentions(opening, name.lower()) or not mentions(body, name.lower())
        by_value = mentions(opening, name) and not re.search(rf"&\s*{name}\b", opening)
        return not by_value and name not in self._source.declared(body)


def _function_lines(code: str, fortran: bool) -> int:
    """How many lines after its first the function that some code starts with ends."""
    depth = 0
    ends = r"^[ \t]*(end[ \t]*(subroutine|function|program|$)|contains)" if fortran else "[{}]"
    for found in re.finditer(ends, code, re.I | re.M):
        depth += (found[0] == "{") - (found[0] == "}")
        if depth <= 0:
            return code.count("\n", 0, found.start())
    return code.count("\n")


def _reads_first(code: str, name: str, fortran: bool, sure: bool = False) -> bool:
    """Whether some code uses a variable before it sets it. With `sure`, a branch that sets it does not count."""
    name = name.lower() if fortran else name
    if not (found := re.search(rf"(?<![\w.%])(?<!->){name}\b(\s*=(?!=)([^;\n]*))?", code)):
        return False
    return (
        not found[1] or mentions(found[2], name) or (sure and bool(re.search(r"\b(if|else)\b", code[: found.start()])))
    )


def _c_around(code: str, at: int) -> Iterator[tuple[bool, int]]:
    def chooses(head: str) -> bool:
        return bool(re.search(r"\b(if|else|switch|case)\b|\?|&&|\|\|", head))

    before = _without_round_brackets(code[:at])
    heads = re.split(r"[{}]", before)
    if re.search(r"\b(if|else|for|while)\b|[?(]", bare := heads[-1].rpartition(";")[2]):
        yield chooses(bare), at + len(code[at:].partition(";")[0])
    opened: list[str] = []
    for head, brace in zip(heads, re.findall(r"[{}]", before), strict=False):
        opened = [*opened, head.rpartition(";")[2]] if brace == "{" else opened[:-1]
    depth = 0
    for found in re.finditer(r"[{}]", code[at:]):
        depth += 1 if found[0] == "{" else -1
        if depth < 0 and opened:
            depth = 0
            yield chooses(opened.pop()), at + found.start()


def _without_round_brackets(code: str) -> str:
    while (flat := re.sub(r"\([^()]*\)", " ", code)) != code:
        code = flat
    return code


def _fortran_around(code: str, at: int) -> Iterator[tuple[bool, int]]:
    if re.match(r"[\s\d]*(if|where)\b", code[:at].rpartition("\n")[2]):
        yield True, at + len(code[at:].partition("\n")[0])
    opened: list[bool] = []
    depth = 0
    for found in _FORTRAN_BLOCK.finditer(code):
        opens = bool(found["loop"] or found["choice"])
        if found.start() < at:
            opened = [*opened, bool(found["choice"])] if opens else opened[:-1] if found["close"] else opened
        elif opens or depth:
            depth += 1 if opens else -bool(found["close"])
        elif opened:
            yield opened[-1], found.start()
            opened = opened[:-1] if found["close"] else opened
