"""The values of loop bounds that are constants of their own file."""

import ast
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Self

_C_DEFINITION = re.compile(
    r"^(?:[ \t]*#[ \t]*define[ \t]+(\w+)[ \t]+|(?:static +)?const(?:expr)? [\w: ]*?(\w+) *= *)([^;\n]*)", re.M
)
_C_ENUM, _C_OPTIONAL = re.compile(r"\benum\b[^{;]*\{([^}]*)"), re.compile(r"#\s*if(?:ndef\s+|\s*!\s*defined\W+)(\w+)")
_ASSIGNMENT = re.compile(r"(\w+)\s*=\s*((?:[^,()]|\([^()]*\))*)")
_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.LShift: lambda number, by: number << min(by, 64),
}
_LONGEST, _DEEPEST = 200, 6


class Constants:
    def __init__(self, definitions: list[tuple[str, str]]) -> None:
        self._definitions = definitions
        counts = Counter(name for name, _ in definitions)
        self._expressions = {name: expression for name, expression in definitions if counts[name] == 1}

    @classmethod
    def of_c(cls, text: str) -> Self:
        """Macros that the command line may set are left out."""
        definitions = [(macro or name, value) for macro, name, value in _C_DEFINITION.findall(text)]
        definitions += (each for members in _C_ENUM.findall(text) for each in _ASSIGNMENT.findall(members))
        optional = set(_C_OPTIONAL.findall(text))
        return cls([(name, re.split(r"/[/*]", value)[0]) for name, value in definitions if name not in optional])

    @classmethod
    def of_fortran(cls, statements: Iterable[str]) -> Self:
        return cls([each for code in statements if "parameter" in code for each in _ASSIGNMENT.findall(code)])

    def __or__(self, other: "Constants") -> "Constants":
        return Constants(self._definitions + other._definitions)

    def value(self, expression: str, depth: int = 0) -> int | None:
        if len(expression) > _LONGEST or depth > _DEEPEST or not re.fullmatch(r"[-+*/<()\w\s]+", expression):
            return None
        if any(name not in self._expressions for name in re.findall(r"\b[^\W\d]\w*", expression)):
            return None
        try:
            plain = re.sub(r"\b(\d+)[uUlL]+\b", r"\1", " ".join(expression.split()))
            return self._evaluate(ast.parse(plain, mode="eval").body, depth)
        except (SyntaxError, ValueError, ZeroDivisionError):
            return None

    def _evaluate(self, node: ast.expr, depth: int) -> int:
        match node:
            case ast.Constant(int(number)):
                return number
            case ast.Name(name) if (value := self.value(self._expressions.get(name, ""), depth + 1)) is not None:
                return value
            case ast.UnaryOp(ast.USub(), operand):
                return -self._evaluate(operand, depth)
            case ast.BinOp(left, kind, right) if type(kind) in _OPERATORS:
                return _OPERATORS[type(kind)](self._evaluate(left, depth), self._evaluate(right, depth))
        raise ValueError("not a constant")
