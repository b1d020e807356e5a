"""Names short enough for a table."""

import re
from functools import lru_cache

_OPERATOR = re.compile(r"\boperator ?(\(\)|\[\]|[<>=!+\-*/%&|^~,]+|(new|delete)(\[\])?)")
_LAMBDA = re.compile(r"\{lambda\(.*?\)#(\d+)\}")
_INNERMOST_BRACKETS = re.compile(r"<[^<>()]*>|\([^<>()]*\)|\[[^\[\]]*\]")
_CLONE_SUFFIX = re.compile(r"(\.(constprop|isra|part|cold|lto_priv|llvm|_omp_fn|omp_outlined)\w*(\.\d+)?)+$")
_QUALIFIERS = re.compile(r"( const| volatile| &&?)+(?=::|$)")
_SCOPES_KEPT = 2


@lru_cache(maxsize=1 << 16)
def short_name(name: str) -> str:
    """Without return type, template and function arguments, outer namespaces and the compiler's suffixes."""
    if "(" not in name and "<" not in name and "::" not in name:
        return _CLONE_SUFFIX.sub("", name) or name
    operators = [match[0] for match in _OPERATOR.finditer(name)]
    numbers = iter(range(len(operators)))
    text = _LAMBDA.sub(r"lambda#\1", _OPERATOR.sub(lambda _: f"\0{next(numbers)}\0", name))
    removed = 1
    while removed:
        text, removed = _INNERMOST_BRACKETS.subn("", text)
    words = _QUALIFIERS.sub("", text.strip()).split()
    scopes = [scope for scope in (words[-1] if words else "").split("::") if scope]
    if len(scopes) > 1 and scopes[-2].startswith("lambda#"):
        scopes.pop()  # its call operator
    text = "::".join(scopes[-_SCOPES_KEPT:])
    return re.sub(r"\0(\d+)\0", lambda match: operators[int(match[1])], text) or name


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


def place(file: str | None, line: int | None) -> str:
    """ "heat.c:88", or as much of it as is known."""
    return f"{file_name(file)}:{line}" if file and line else file_name(file or "")
