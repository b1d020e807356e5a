"""The `omp parallel for` line for a loop whose iterations are independent."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tui_advisor.analysis.dependences.copies import Copies
from tui_advisor.analysis.dependences.loop_text import LoopText, mentions, read_loop
from tui_advisor.analysis.dependences.records import Dependence
from tui_advisor.analysis.dependences.sharing import rewrite_first, share
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.source_text import SourceFile
from tui_advisor.analysis.units import size

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile

_CHUNK_S = 20e-6  # of work in a dynamic chunk, which then costs about 1% to hand out
_LEAST_CHUNKS = 256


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
    first += filter(None, [rewrite_first(text, region, profile.regions.get(region.parent or 0))])
    if shared := _shared_around(profile, region):
        first.append(f"Take the directive off the loop at {shared.place}, whose threads already run this one.")
    sharing = share(text, dependence.reductions)
    for each in (each for each in dependence.reductions if each.array):
        what = (each.variable or "the array") + (f" at {each.location}" if each.location else "")
        first.append(f"Put `omp atomic` on the update of {what}, or give each thread its own copy.")
    first += sharing.changes()
    source = SourceFile.of(region.file or "", profile.result.source(region.file or ""))
    first += (f"Put `{each}` above the directive." for each in sharing.declarations(source, region.line or 0))
    copies = Copies(source, profile.regions, region, text)
    stored = _stored(dependence, text, copies.scratch(dependence), first, source, region)
    clauses = [
        f"{key}({', '.join(names)})" for key, names in copies.clauses(sharing.private, stored, dependence).items()
    ]
    clauses += (f"reduction({operator}:{', '.join(names)})" for operator, names in sharing.reduced.items())
    start = "!$omp parallel do" if text.fortran else "#pragma omp parallel for"
    return ParallelFor(" ".join([start, *clauses, _schedule(profile, region)]), tuple(first))


def _shared_around(profile: "Profile", region: Region) -> Region | None:
    tree = profile.tree
    nodes = (node for own in tree.nodes_of(region.id).tolist() for node in tree.ancestors(own))
    around = (profile.regions.get(int(tree.region[node])) for node in nodes)
    return next((each for each in around if each and each.explicit), None)


def _stored(
    dependence: Dependence, text: LoopText, scratch: list[str], first: list[str], source: SourceFile, region: Region
) -> list[str]:
    """The `scratch` of the text, and what else the run showed. What no clause can copy is added to `first`."""
    stored = list(scratch)
    for each in dependence.privates:
        name = each.variable
        if name.startswith("stack of") and each.location and each.location.file == region.file:
            line = source.statement(each.location.line).text.lower()
            name = next(
                (own for own in scratch if mentions(line, own.lower())), source.stored_in(each.location.line) or name
            )
        if name in text.own or name in text.assigned or re.split(r"\W", name)[0] in stored or each.last or not name:
            continue
        if name.isidentifier() and (text.fortran or source.is_local_array(name, region.line or 0)):
            stored.append(name)
        elif each.size is not None:
            first.append(f"Give each thread its own {each.variable} ({size(each.size)}): it is scratch storage.")
        else:
            first.append(f"Every iteration writes {each.variable} at {each.location}: make it a local variable.")
    return stored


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
