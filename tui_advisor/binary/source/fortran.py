"""Finds the statements and loops of a Fortran file, in free or fixed form."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from operator import itemgetter

from tui_advisor.binary.source.extents import (
    SHARING_DIRECTIVE,
    Extent,
    collapse_depth,
    is_contiguous,
    whole_lines,
)

Statement = tuple[int, int, str]  # first line, last line, and the code in lower case
_QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|!.*""")
_DIRECTIVE = re.compile(r"\s*!\$omp&?|[c*]\$omp&?")
_DO = re.compile(
    r"(?:\w+\s*:\s*)?(?:do(?:\s*(\d+)\s*,?\s*|\s+|$)(?=$|while\s*\(|concurrent|\w+\s*=.*,)|forall\s*\([^=]*=[^=]*\)$)"
)
_END_DO = re.compile(r"end\s*(do|forall)\b")
_DO_BOUNDS = re.compile(r"\w+\s*=\s*(?:([^,]+),([^,]+)$|([^(),]+),([^(),]+),\s*(-?\d+)$)")
_FIRST_SUBSCRIPT = re.compile(r"\w\(([^(),]*)[,)]")
_LEAVES = re.compile(r"\b(exit|return|go\s*to)\b")
_ASSIGNMENT = re.compile(r"[^=]*[)%]\w*\s*=[^=]|(\w+)\s*=.*\b\1\b")
_GO_TO = re.compile(r"\bgo\s*to\s*(\d+)$")
_END_OF_UNIT = re.compile(r"end(\s*(subroutine|function|program)\b.*)?$")
_OPENS = re.compile(r"(?:\w+\s*:\s*)?(?:if\s*\(.*\)\s*then$|select\b|where\s*\([^=]*(?:[<>/=]=[^=]*)*\)$)")
_CLOSES = re.compile(r"end\s*(if|select|where)\b")
_JUMPS = re.compile(r"\b(?:return|go\s*to|(?:exit|cycle)\s+\w+|(exit|cycle))\b")


def read_statements(lines: list[str], fixed_form: bool) -> Iterator[Statement]:
    """With continuation lines joined. A directive starts with `!$omp`."""
    first, last, joined = 0, 0, ""
    for number, line in enumerate(map(str.lower, lines), 1):
        if directive := _DIRECTIVE.match(line):
            code = "!$omp " + line[directive.end() :].strip()
        elif line.startswith(("#", "c", "*") if fixed_form else "#"):
            code = ""
        else:
            code = _QUOTED_OR_COMMENT.sub("", line).strip()
        if not code:
            continue
        if fixed_form and not directive and line[:5].isspace() and "\t" not in line[:5] and line[5:6] not in " 0\t":
            joined += code[1:]
        elif joined.endswith("&"):
            joined = joined[:-1] + code.removeprefix("&")
        else:
            yield from ((first, last, part.strip()) for part in joined.split(";") if part)
            first, joined = number, code
        last = number
    yield from ((first, last, part.strip()) for part in joined.split(";") if part)


def find_loops(file: str, statements: list[Statement]) -> Iterator[Extent]:
    opened: list[tuple[int, re.Match[str]]] = []
    labels: dict[str, int] = {}
    for index, (first, last, code) in enumerate(statements):
        label = code[: len(code) - len(code.lstrip("0123456789"))]
        code = code[len(label) :].lstrip()
        labels[label] = first
        if do := _DO.match(code):
            opened.append((index, do))
        elif (jump := _GO_TO.search(code)) and jump[1] in labels:
            yield Extent(file, labels[jump[1]], whole_lines(labels[jump[1]], last), (whole_lines(first, last),))
        elif _END_OF_UNIT.match(code):
            labels, opened = {}, []
        closes = bool(_END_DO.match(code))
        while opened and (closes or opened[-1][1][1] == label):
            yield _extent(file, statements, *opened.pop(), index, closes)
            closes = False


def always_reaches(statements: list[Statement], origin: int, target: int) -> bool:
    loops = choices = 0
    for index in range(bisect_right(statements, origin, key=itemgetter(0)), len(statements)):
        _, last, code = statements[index]
        if target <= last:
            return not (loops or choices or re.match(r"if\s*\(", code))
        do, jump = _DO.match(code), _JUMPS.search(code)
        if (do and do[1]) or (jump and not (loops and jump[1])):
            return False
        loops += bool(do) - bool(_END_DO.match(code))
        choices += bool(_OPENS.match(code)) - bool(_CLOSES.match(code))
    return False


def _extent(
    file: str,
    statements: list[Statement],
    start: int,
    do: re.Match[str],
    end: int,
    has_end_do: bool,
) -> Extent:
    line, header_end, _ = statements[start]
    above, _, code_above = statements[max(start - 1, 0)]
    directive = code_above if code_above.startswith("!$omp") and not code_above.startswith("!$omp end") else ""
    top, (first, last, _) = above if directive else line, statements[end]
    control = (whole_lines(top, header_end), *([whole_lines(first, last)] if has_end_do and first > header_end else []))
    bounds = _DO_BOUNDS.match(do.string, do.end())
    low, high, step = (*filter(None, bounds.groups()), "1")[:3] if bounds else ("", "", "1")
    low, high = (high, low) if step.startswith("-") else (low, high)
    counter = do.string[do.end() :].partition("=")[0].strip() if high else ""
    body = [code for _, _, code in statements[start + 1 : end + (not has_end_do)]]
    return Extent(
        file,
        line,
        whole_lines(top, last),
        control,
        shared=bool(SHARING_DIRECTIVE.search(directive)),
        collapse=collapse_depth(directive),
        step=abs(int(step)) or 1,
        bounds=f"({high}) - ({low}) + 1" if high else "",
        leaves=any(map(_LEAVES.search, body)),
        contiguous=step in ("1", "-1")
        and bool(counter)
        and is_contiguous(counter, _FIRST_SUBSCRIPT.findall("\n".join(body))),
        assignments=sum(bool(_ASSIGNMENT.match(code)) for code in body),
    )
