"""Names short enough for a table."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache

_OPERATOR = re.compile(r"\boperator ?(\(\)|\[\]|[<>=!+\-*/%&|^~,]+|(new|delete)(\[\])?)")
_LAMBDA = re.compile(r"\{lambda\(.*?\)#(\d+)\}")
_INNERMOST_BRACKETS = re.compile(r"<[^<>()]*>|\([^<>()]*\)|\[[^\[\]]*\]")
_CLONE_SUFFIX = re.compile(r"(\.(constprop|isra|part|cold|lto_priv|llvm|_omp_fn|omp_outlined)\w*(\.\d+)?)+$")
_QUALIFIERS = re.compile(r"( const| volatile| &&?)+(?=::|$)")
_WORD = re.compile(r"(?:(?:un)?signed |long )*-?[\w@#]+\**|\S")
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


def instance_names(names: Collection[str]) -> dict[str, str]:
    """For the instances of one template: the short name, with just the arguments that tell them apart."""
    words = {name: list(_WORD.finditer(name)) for name in names}
    found = {}
    for name, telling in _differences(words, 0):
        scopes = short_name(name).split("::")
        before = name[: telling[0].start()] if telling else ""
        at = max((n for n, scope in enumerate(scopes) if f"{scope}<" in before), default=-1)
        arguments = [word[0] for word in telling if word[0][0].isalnum() or word[0][0] in "-_"]
        scopes[at] += f"<{','.join(arguments)}>" * bool(arguments)
        found[name] = "::".join(scopes)
    return found


def _differences(words: dict[str, list[re.Match[str]]], start: int) -> Iterator[tuple[str, list[re.Match[str]]]]:
    """For each name, the words at which it parts from the others."""
    for at in range(start, max(map(len, words.values())) if len(words) > 1 else 0):
        alike: dict[str, dict[str, list[re.Match[str]]]] = defaultdict(dict)
        for name, own in words.items():
            alike[own[at][0] if at < len(own) else ""][name] = own
        if len(alike) > 1:
            for group in alike.values():
                yield from ((name, words[name][at : at + 1] + later) for name, later in _differences(group, at + 1))
            return
    yield from ((name, []) for name in words)


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


def place(file: str | None, line: int | None) -> str:
    """ "heat.c:88", or as much of it as is known."""
    return f"{file_name(file)}:{line}" if file and line else file_name(file or "")
