"""What directives need to know of a loop that only its text says: which names it declares and assigns."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

_FORTRAN = re.compile(r"\.(f|for|ftn|f\d\d)$", re.IGNORECASE)
_NOT_CODE = {
    False: re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|^[ \t]*#[^\n]*""", re.S | re.M),
    True: re.compile(r"""![^\n]*|"[^"\n]*"|'[^'\n]*'"""),
}
_STATEMENT = re.compile(r"\bfor\s*\(|[;{}]")
_DECLARATION = re.compile(
    r"\s*(?!(?:return|else|do|goto|case)\b)(?:[\w:]+(?:<[^;=]*>)?[\s*&]+)+(\w+\s*(?:[=,\[(:].*)?)", re.S
)
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}")
_ASSIGNED = {
    False: re.compile(
        r"(?<![\w.>*])([A-Za-z_]\w*)\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)|(?:\+\+|--)(\w+)\b(?![\[.-])"
    ),
    True: re.compile(r"(?:^|\)|;|\bdo\b(?:\s+\d+)?)\s*([a-z]\w*)\s*=(?!=)()", re.I | re.M),
}


def is_fortran(file: str) -> bool:
    return bool(_FORTRAN.search(file))


def flattened(code: str) -> str:
    """Without brackets and what is in them."""
    while (flat := _BRACKETS.sub("", code)) != code:
        code = flat
    return code


def continued(code: str) -> str:
    """Fortran with its continued lines joined."""
    return re.sub(r"&\s*\n\s*&?", "", code)


class Statement(NamedTuple):
    first: int  # line
    last: int
    text: str
    bare: bool  # the body of an `if` or a loop, with no braces
    crowded: bool  # its lines hold something else too


@dataclass(frozen=True)
class SourceFile:
    text: str  # with comments and strings blanked; "" if the file was not kept
    fortran: bool

    @classmethod
    @lru_cache(16)  # asked for once a loop
    def of(cls, file: str, text: str | None) -> "SourceFile":
        fortran = is_fortran(file)
        return cls(_NOT_CODE[fortran].sub(lambda found: "\n" * found[0].count("\n"), text or ""), fortran)

    @lru_cache(256)  # noqa: B019  (equal sources share entries, and few are held)
    def loop(self, line: int) -> str:
        """The loop that starts on this line, to its end; "" if none does."""
        rest = "\n".join(self.text.split("\n")[line - 1 :])
        if not re.match(r"\s*(\w+\s*:\s*)?do\b" if self.fortran else r"\s*(for|while)\b", rest, re.I):
            return ""
        depth = 0
        if self.fortran:
            for found in re.finditer(r"^\s*(?:(end\s*do)|(?:\w+\s*:\s*)?do)\b.*", rest, re.I | re.M):
                if not (depth := depth + (-1 if found[1] else 1)):
                    return rest[: found.end()]
            return ""
        for found in re.finditer(r"[(){};]", rest):
            depth += (found[0] in "({") - (found[0] in ")}")
            if not depth and found[0] in "};" and not re.match(r"\s*else\b", rest[found.end() :]):
                return rest[: found.end()]
        return ""

    def header(self, loop: str) -> str:
        """What follows `do`, or is in the brackets of `for`; else ""."""
        if self.fortran:
            found = re.match(r"\s*(?:\w+\s*:\s*)?do\b((?:.*&\s*\n)*.*)", loop, re.I)
            return found[1] if found else ""
        depth, start = 0, re.match(r"\s*for\s*(?=\()", loop)
        for found in re.finditer(r"[()]", loop) if start else ():
            if start and not (depth := depth + (1 if found[0] == "(" else -1)):
                return loop[start.end() + 1 : found.start()]
        return ""

    def beside(self, outer: int, inner: int) -> str:
        """The statements of the loop on one line that are outside the loop on another."""
        around, within = self.loop(outer), self.loop(inner).strip()
        if outer == inner or not within or within not in around:
            return ""
        rest = around.partition(self.header(around))[2].replace(within, "", 1) if self.header(around) else ""
        return re.sub(r"\bend\s*do\b.*" if self.fortran else r"\A\)|[{}]", "", rest, flags=re.I).strip()

    def has_moving_bounds(self, outers: list[int], inner: int) -> bool:
        """Whether the header of the loop on a line depends on the indices of the loops on some others."""
        loop = self.loop(inner)
        if inner in outers:  # the last on its line
            loop = "".join(re.findall(r"(?s)\A.*(\bfor\s*\(.*)", loop.partition("\n")[0]))
            outers = [line for line in outers if line != inner] + [inner] * (loop.strip() != self.loop(inner).strip())
        moving = {name for line in outers for name in self.assigned("; " + self.header(self.loop(line)))[:1]}

        def moves(code: str) -> bool:
            return any(self.spelling(name, code) for name in moving)

        for outer, within in zip(outers, [*outers[1:], inner], strict=False):
            for statement in re.split("\n" if self.fortran else ";", self.beside(outer, within)):
                moving.update(self.assigned(statement) if moves(statement) else ())
        return moves(self.header(loop))

    def statement(self, line: int) -> Statement:
        """The whole of what is on a line."""
        first = last = line
        lines = [each.strip() for each in self.text.split("\n")]
        if last > len(lines) or not self.text:
            return Statement(first, last, "", False, False)
        if self.fortran:
            while first > 1 and lines[first - 2].endswith("&"):
                first -= 1
            while last < len(lines) and lines[last - 1].endswith("&"):
                last += 1
            text = "\n".join(lines[first - 1 : last])
            return Statement(first, last, text, bool(re.match(r"if\b(?!.*\bthen$)", text, re.I | re.S)), ";" in text)
        before = ""
        while first > 1:
            before = re.split(r"[{}]", "\n".join(lines[max(first - 20, 0) : first - 1]))[-1]
            before = flattened(before).rpartition(";")[2].strip()
            if not before or re.search(r"(:|\b(if|else|for|while|do))$", before):
                break
            first -= 1
        while last < len(lines) and not lines[last - 1].endswith((";", "{", "}")):
            last += 1
        text = "\n".join(lines[first - 1 : last])
        bare = bool(before.rstrip(":") == before != "" or re.match(r"if\b(?!.*\{)", text, re.S))
        crowded = text.count(";") > 1 or bool(re.match(r"else\b|\}|.*\{.*;", text, re.S))
        return Statement(first, last, text, bare, crowded)

    def class_of(self, name: str, line: int) -> str:
        """The type of a variable declared before a line, if this file shows that to be a class; else ""."""
        before = "\n".join(self.text.split("\n")[max(line - 500, 0) : line])
        earlier = r"(?:\w+(?:\s*=[^,;(){}]*|\([^()]*\)|\{[^{}]*\})?\s*,\s*)*?"
        kind = r"(?<![\w:])(?!return\b|else\b)([A-Za-z_][\w:]*(?:<[^;(){}]*>)?)"
        kinds = [] if self.fortran else re.findall(rf"{kind}(?:[\s&]+|(?<=>)){earlier}{name}\s*[=;,({{)]", before)
        if not kinds:
            return ""
        found: str = kinds[-1]
        word = re.escape(found)
        defined = (
            rf"\b(struct|class)\s+{word}\s*[:{{]|\busing\s+{word}\s*=[^;]*complex\s*<|complex\s*<[^;]*>\s*{word}\s*;"
        )
        return found if re.search(r"complex<", found) or re.search(defined, self.text) else ""

    def is_local_array(self, name: str, line: int) -> bool:
        """Whether its last declaration before a line is that of a C array, of which `private` makes a copy."""
        for statement in reversed(_STATEMENT.split("\n".join(self.text.split("\n")[max(line - 500, 0) : line - 1]))):
            if re.search(rf"[\w*&]\s*\([^)]*[\w*&]\s*\b{name}\b", statement) and statement.rstrip().endswith(")"):
                return False  # a parameter
            if name in self.declared(statement):
                return bool(re.search(rf"\b{name}\s*\[", statement))
        return False

    def loop_around(self, line: int, after: int) -> int | None:
        """Where the innermost loop around a line starts, if that is after another line."""
        return next(
            (at for at in range(line, after, -1) if (text := self.loop(at)) and at + text.count("\n") >= line), None
        )

    def has_variable_bound(self, line: int) -> bool:
        """Of the loop on this line. Numbers and names in capitals are taken as constants."""
        header = "".join(self.text.split("\n")[line - 1 : line])
        found = re.search(
            r"\bdo\b[^=]*=[^,]*,([^,]*)" if self.fortran else r"\bfor\s*\([^;]*;[^;<>=]*[<>]=?([^;]*);", header, re.I
        )
        return bool(found and re.search(r"\b[A-Za-z_]" if self.fortran else r"\b[A-Z_]*[a-z]", found[1]))

    def declared(self, code: str) -> set[str]:
        names: set[str] = set()
        for statement in [] if self.fortran else _STATEMENT.split(code):
            if found := _DECLARATION.fullmatch(statement):
                names.update(re.findall(r"(?:^|,)[\s*&]*([A-Za-z_]\w*)", flattened(found[1])))
        return names

    def subscripted(self, code: str) -> set[str]:
        return set(re.findall(r"(?<![\w.>\]])([A-Za-z_]\w*(?:(?:\.|->)\w+)*)\s*\[", code))

    def assigned(self, code: str) -> list[str]:
        """Whole variables, in the order that they are first assigned."""
        names = ("".join(each) for each in _ASSIGNED[self.fortran].findall(code))
        return list(dict.fromkeys(name.lower() if self.fortran else name for name in names))

    def spelling(self, name: str, code: str) -> str:
        """As the code writes a name such as `grid.u`, or a start of it that the code subscripts; else ""."""
        parts = re.split(r"\.|->|%", name)
        for length in range(len(parts), 0, -1):
            pattern = r"(?<![\w.>%])" + r"(?:\.|->|%)".join(map(re.escape, parts[:length])) + r"\b(?!\.|->|%)"
            pattern += r"(?=\s*[\[(])" * (length < len(parts))
            if found := re.search(pattern, code, re.I * self.fortran):
                return found[0]
        return ""

    def stored_in(self, line: int) -> str:
        """The array that a line assigns to an element of; else ""."""
        text = "".join(self.text.split("\n")[line - 1 : line])
        found = re.match(
            r"\s*(\w+)\s*" + (r"\(.*?\)" if self.fortran else r"\[.*?\]") + r"\s*([-+*]?=(?!=)|\+\+|--)", text
        )
        return found[1] if found and found[1].lower() != "if" else ""

    def is_container(self, name: str) -> bool:
        """A C++ class, whose data a map clause cannot name without a pointer to it."""
        earlier = r"(?:\w+(?:\([^;]*\)|\{[^;]*\})?\s*,\s*)*"  # in the same declaration
        return bool(re.search(rf"\w<[^;(){{}}]*>[\s&]*{earlier}\b{re.escape(name)}\b", self.text))
