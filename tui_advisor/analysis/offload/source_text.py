"""What directives need to know of a loop that only its text says: which names it declares and assigns."""

import re
from dataclasses import dataclass

_FORTRAN = re.compile(r"\.(f|for|f77|f90|f95|f03|f08)$", re.IGNORECASE)
_NOT_CODE = {
    False: re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|^[ \t]*#[^\n]*""", re.S | re.M),
    True: re.compile(r"""![^\n]*|"[^"\n]*"|'[^'\n]*'"""),
}
_STATEMENT = re.compile(r"\bfor\s*\(|[;{}]")
_DECLARATION = re.compile(
    r"\s*(?!(?:return|else|do|goto|case)\b)(?:[\w:]+(?:<[^;=]*>)?[\s*&]+)+(\w+\s*(?:[=,\[(:].*)?)", re.S
)
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_ASSIGNED = {
    False: re.compile(
        r"(?<![\w.>*])([A-Za-z_]\w*)\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)|(?:\+\+|--)(\w+)\b(?![\[.-])"
    ),
    True: re.compile(r"(?:^|\)|;|\bdo\b(?:\s+\d+)?)\s*([a-z]\w*)\s*=(?!=)()", re.I | re.M),
}


def is_fortran(file: str) -> bool:
    return bool(_FORTRAN.search(file))


@dataclass(frozen=True)
class SourceFile:
    text: str  # with comments and strings blanked; "" if the file was not kept
    fortran: bool

    @classmethod
    def of(cls, file: str, text: str | None) -> "SourceFile":
        fortran = is_fortran(file)
        return cls(_NOT_CODE[fortran].sub(lambda found: "\n" * found[0].count("\n"), text or ""), fortran)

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
                declarators = found[1]
                while _BRACKETS.search(declarators):
                    declarators = _BRACKETS.sub("", declarators)
                names.update(re.findall(r"(?:^|,)[\s*&]*([A-Za-z_]\w*)", declarators))
        return names

    def subscripted(self, code: str) -> set[str]:
        return set(re.findall(r"(?<![\w.>\]])([A-Za-z_]\w*(?:(?:\.|->)\w+)*)\s*\[", code))

    def assigned(self, code: str) -> list[str]:
        """Whole variables, in the order that they are first assigned."""
        names = ("".join(each) for each in _ASSIGNED[self.fortran].findall(code))
        return list(dict.fromkeys(name.lower() if self.fortran else name for name in names))

    def is_read_first(self, code: str, name: str) -> bool:
        """Whether its first use in the code needs its old value, as a sum's or a running index's does."""
        first = re.search(rf"(?<![\w.>%]){name}\b([^;\n]*)", code, re.I * self.fortran)
        rest = first[1] if first else ""
        return not re.match(r"\s*=(?!=)", rest) or bool(re.search(rf"\b{name}\b", rest, re.I * self.fortran))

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
        found = re.match(r"\s*(\w+)\s*" + (r"\(.*?\)" if self.fortran else r"\[.*?\]") + r"\s*[-+*]?=(?!=)", text)
        return found[1] if found and found[1].lower() != "if" else ""

    def is_container(self, name: str) -> bool:
        """A C++ class, whose data a map clause cannot name without a pointer to it."""
        earlier = r"(?:\w+(?:\([^;]*\)|\{[^;]*\})?\s*,\s*)*"  # in the same declaration
        return bool(re.search(rf"\w<[^;(){{}}]*>[\s&]*{earlier}\b{re.escape(name)}\b", self.text))
