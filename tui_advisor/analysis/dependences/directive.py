"""The `omp parallel for` line for a loop whose iterations are independent.

Optimised code does not say which of its temporaries were variables declared outside the loop, so the source is read.
"""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tui_advisor.analysis.dependences.records import Dependence
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.units import size

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile

_CHUNK_S = 20e-6  # of work in a dynamic chunk, which then costs about 1% to hand out
_LEAST_CHUNKS = 256
_FORTRAN_OPERATORS = {"&": "iand", "|": "ior", "^": "ieor"}
_C_NOISE = re.compile(r"//.*|/\*(?s:.*?)\*/|\"(?:\\.|[^\"\\])*\"|'(?:\\.|[^'\\])'|^\s*#.*|ANNOTATE_\w+(\(.*?\))?", re.M)
_C_DECLARATION = re.compile(
    r"(?:^|[;{}(])\s*(?!(?:else|return|do|case|goto|delete|throw)\b)"
    r"(?:[A-Za-z_][\w:]*(?:<[^;()]*>)?(?:\s+|\s*[*&]+\s*))+(?=[A-Za-z_]\w*\s*[=;,\[({:])"
)
_C_ASSIGNMENT = re.compile(r"(?<![\w.>])(?:(?:\+\+|--)\s*([A-Za-z_]\w*)\b(?!\s*(?:[\[.]|->))|([A-Za-z_]\w*)\s*(\+\+|--|(?:[-+*/%&|^]|<<|>>)?=(?!=)))")  # fmt: skip
_FORTRAN_ASSIGNMENT = re.compile(
    r"^\s*(?:\w+\s*:\s*)?(?:do\s+(?:\d+\s*,?\s*)?|if\s*\(.*\)\s*)?([a-z]\w*)\s*=(?![=>])(.*)", re.M
)


@dataclass(frozen=True, slots=True)
class ParallelFor:
    line: str
    first: tuple[str, ...]  # what must be changed before the line is safe


def is_fortran(file: str | None) -> bool:
    return bool(re.search(r"\.(f|for|ftn|f\d\d)$", file or "", re.I))


def parallel_for(profile: "Profile", region: Region) -> ParallelFor | None:
    dependence = profile.dependences.get(region.id)
    if not dependence or not dependence.parallel or dependence.declared:
        return None
    fortran = is_fortran(region.file)
    lines = (profile.result.source(region.file) or "").split("\n") if region.file and region.line else []
    text = "\n".join(lines[(region.line or 1) - 1 : region.end_line or region.line])
    declared, assigned = _fortran_variables(text) if fortran else _c_variables(text)
    clauses, first = _sharing(dependence, declared, assigned, fortran)
    if not text.strip():
        first.append("The source was not found: make each scalar that the loop assigns private.")
    elif not re.search(r"\bdo\b(?!\s*while)" if fortran else r"\bfor\b", text.split("\n")[0], re.I):
        first.append("Write it as a counted loop.")
    start = "!$omp parallel do" if fortran else "#pragma omp parallel for"
    return ParallelFor(" ".join([start, *clauses, _schedule(profile, region)]), tuple(first))


def _sharing(
    dependence: Dependence, declared: set[str], assigned: dict[str, bool], fortran: bool
) -> tuple[list[str], list[str]]:
    first: list[str] = []
    reduced: dict[str, list[str]] = {}
    known = {each.variable for each in dependence.reductions}
    stepped = [name for name, updated in assigned.items() if updated and name not in known]
    for each in dependence.reductions:
        name = each.variable or (stepped.pop() if len(stepped) == 1 else "")
        assigned.pop(name, None)
        at = f" at {each.location}" if each.location else ""
        if name.isidentifier() and (fortran or not each.array) and (not each.instructions or fortran or name in known):
            reduced.setdefault(
                _FORTRAN_OPERATORS.get(each.operator, each.operator) if fortran else each.operator, []
            ).append(name)
        elif each.array:
            first.append(
                f"Put `omp atomic` on the update of {name or 'the array'}{at}, or give each thread its own copy."
            )
        else:
            first.append(
                f"Accumulate {name or 'the value'}{at} in a local variable, named in reduction({each.operator}:)."
            )
    first += (f"Compute {name} from the loop's index instead of stepping it." for name in stepped)
    last = {each.variable for each in dependence.privates if each.last}
    scalars = [name for name in assigned if name not in stepped]
    for each in dependence.privates:
        if each.variable in declared or each.variable in assigned:
            continue
        if each.size is not None and fortran and each.variable.isidentifier():
            scalars.append(each.variable)
        elif each.size is not None:
            first.append(f"Give each thread its own {each.variable} ({size(each.size)}): it is scratch storage.")
        elif not each.last and each.variable:
            first.append(f"Every iteration writes {each.variable} at {each.location}: make it a local variable.")
    groups = {"private": [n for n in scalars if n not in last], "lastprivate": [n for n in scalars if n in last]}
    clauses = [f"{clause}({', '.join(names)})" for clause, names in groups.items() if names]
    return clauses + [f"reduction({operator}:{', '.join(names)})" for operator, names in reduced.items()], first


def _c_variables(text: str) -> tuple[set[str], dict[str, bool]]:
    """Those declared in a loop; and the others that it assigns, with whether the first assignment is an update."""
    text = _C_NOISE.sub(" ", text)
    declared: set[str] = set()
    for found in _C_DECLARATION.finditer(text):
        statement = text[found.end() :].partition(";")[0]
        while (flat := re.sub(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}", "", statement)) != statement:
            statement = flat
        declared.update(re.findall(r"(?:^|,)[\s*&]*([A-Za-z_]\w*)", statement))
    assigned: dict[str, bool] = {}
    for found in _C_ASSIGNMENT.finditer(text):
        name, rest = found[1] or found[2], re.split(r"[;,]", text[found.end() :])[0]
        if found[3] != "=" or not text[: found.start()].rstrip().endswith("*"):
            assigned.setdefault(name, found[3] != "=" or bool(re.search(rf"(?<![\w.>]){name}\b", rest)))
    index = re.match(r"[^(]*\(\s*(\w+)\s*=", text)
    return declared, {
        name: update for name, update in assigned.items() if name not in declared and name != (index and index[1])
    }


def _fortran_variables(text: str) -> tuple[set[str], dict[str, bool]]:
    """OpenMP makes the indices of Fortran loops private by itself."""
    text = re.sub(r"&\s*\n\s*&?", "", re.sub(r"!.*", "", text.lower()))
    indices = set(re.findall(r"\bdo\s+(?:\d+\s*,?\s*)?(\w+)\s*=", text))
    assigned: dict[str, bool] = {}
    for name, rest in _FORTRAN_ASSIGNMENT.findall(text):
        if name not in indices:
            assigned.setdefault(name, bool(re.search(rf"\b{name}\b", rest)))
    return indices, assigned


def _schedule(profile: "Profile", region: Region) -> str:
    """Dynamic where the loops inside, which take most of its time, vary in length."""
    tree = profile.tree
    inner = [node for top in tree.nodes_of(region.id).tolist() for node in range(top + 1, tree.end[top])]
    heavy = (node for node in inner if tree.is_loop[node] and tree.total_s[node] >= region.total_s / 4)
    ranges = (profile.accesses.trip_range(node) for node in heavy)
    if not any(each and each[1] > 1.5 * each[0] for each in ranges) or not (region.iterations and region.calls):
        return "schedule(static)"
    worthwhile = _CHUNK_S * region.iterations / region.total_s if region.total_s else 1
    chunk = int(min(worthwhile, region.iterations / region.calls / _LEAST_CHUNKS))
    return f"schedule(dynamic, {1 << chunk.bit_length() - 1})" if chunk > 1 else "schedule(dynamic)"
