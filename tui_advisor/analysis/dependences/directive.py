"""The `omp parallel for` line for a loop whose iterations are independent."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tui_advisor.analysis.dependences.loop_text import LoopText, read_loop
from tui_advisor.analysis.dependences.records import Dependence
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.units import size

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile

_CHUNK_S = 20e-6  # of work in a dynamic chunk, which then costs about 1% to hand out
_LEAST_CHUNKS = 256
_FORTRAN_OPERATORS = {"&": "iand", "|": "ior", "^": "ieor"}


@dataclass(frozen=True, slots=True)
class ParallelFor:
    line: str
    first: tuple[str, ...]  # what must be changed before the line is safe


def parallel_for(profile: "Profile", region: Region) -> ParallelFor | None:
    dependence = profile.dependences.get(region.id)
    if not dependence or not dependence.parallel or dependence.declared:
        return None
    text, first = read_loop(profile.result.source, region), list[str]()
    if not text.found:
        first.append("The source was not found: make each scalar that the loop assigns private.")
    elif not text.counted:
        first.append("Write it as a counted loop.")
    reduced = _reductions(dependence, text, first)
    clauses = _privates(dependence, text, {name for names in reduced.values() for name in names}, first)
    clauses += (f"reduction({operator}:{', '.join(names)})" for operator, names in reduced.items())
    start = "!$omp parallel do" if text.fortran else "#pragma omp parallel for"
    return ParallelFor(" ".join([start, *clauses, _schedule(profile, region)]), tuple(first))


def _reductions(dependence: Dependence, text: LoopText, first: list[str]) -> dict[str, list[str]]:
    """The variables that a clause can name, by operator."""
    reduced = defaultdict(list)
    named = {each.variable for each in dependence.reductions}
    unclaimed = [name for name, how in text.assigned.items() if (how.updates or how.read_before) and name not in named]
    for each in dependence.reductions:
        name = each.variable or (unclaimed.pop() if len(unclaimed) == 1 else "")
        at = f" at {each.location}" if each.location else ""
        if name in text.assigned or (name.isidentifier() and (text.fortran or not each.instructions)):
            reduced[_FORTRAN_OPERATORS.get(each.operator, each.operator) if text.fortran else each.operator].append(
                name
            )
        elif each.array:
            first.append(
                f"Put `omp atomic` on the update of {name or 'the array'}{at}, or give each thread its own copy."
            )
        else:
            first.append(
                f"Accumulate {name or 'the value'}{at} in a local, and add reduction({each.operator}:) for it."
            )
    return reduced


def _privates(dependence: Dependence, text: LoopText, reduced: set[str], first: list[str]) -> list[str]:
    names = []
    for name, how in text.assigned.items():
        if name not in reduced and (how.updates or how.read_before):
            first.append(f"Compute {name} from the loop's index, inside the loop, instead of stepping it.")
        elif name not in reduced:
            names.append(name)
    for each in dependence.privates:
        if each.variable in text.own or each.variable in text.assigned or each.last or not each.variable:
            continue
        if text.fortran and each.variable.isidentifier():
            names.append(each.variable)
        elif each.size is not None:
            first.append(f"Give each thread its own {each.variable} ({size(each.size)}): it is scratch storage.")
        else:
            first.append(f"Every iteration writes {each.variable} at {each.location}: make it a local variable.")
    last = {each.variable for each in dependence.privates if each.last}
    groups = {"private": [n for n in names if n not in last], "lastprivate": [n for n in names if n in last]}
    return [f"{clause}({', '.join(members)})" for clause, members in groups.items() if members]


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
