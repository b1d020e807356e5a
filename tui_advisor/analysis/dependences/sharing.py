"""How the scalars that a parallel loop assigns are shared out. Thread and offload directives both start from this."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from tui_advisor.analysis.dependences.loop_text import LoopText
from tui_advisor.analysis.dependences.records import Reduction
from tui_advisor.analysis.records import Location, Region
from tui_advisor.analysis.source_text import SourceFile

_FORTRAN_OPERATORS = {"&": "iand", "|": "ior", "^": "ieor"}


@dataclass(frozen=True, slots=True)
class Sharing:
    reduced: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by operator, as it is spelt
    private: list[str] = field(default_factory=list)
    stepped: list[str] = field(default_factory=list)  # induction variables
    unexplained: list[str] = field(default_factory=list)  # their old values are read, in a way that no clause covers
    unnamed: list[Reduction] = field(default_factory=list)  # that no clause can name

    def changes(self) -> Iterator[str]:
        """What must be done by hand."""
        for each in self.unnamed:
            what = (each.variable or "the value") + (f" at {each.location}" if each.location else "")
            yield f"Accumulate {what} in a local, and add reduction({each.operator}:) for it."
        for name in self.stepped:
            yield f"Compute {name} from the loop's index, inside the loop, instead of stepping it."
        for name in self.unexplained:
            yield f"The loop reads and assigns {name}: add a reduction for it, or make it local to an iteration."

    def declarations(self, source: SourceFile, line: int) -> list[str]:
        """C++ has built-in reductions for arithmetic types only."""
        classes = ((each, source.class_of(name, line)) for each, names in self.reduced.items() for name in names)
        return [
            f"#pragma omp declare reduction({operator}: {kind}: omp_out {operator}= omp_in) "
            f"initializer(omp_priv = {kind}({'1' * (operator == '*')}))"
            for operator, kind in dict.fromkeys(classes)
            if kind and operator in "+*|^"
        ]


def with_packed(found: Sequence[Reduction], text: LoopText, region: Region) -> Iterator[Reduction]:
    """A compiler keeps several sums in one register, which has the name of one of them at most. Adds the rest."""
    written = {name: how for name, how in text.assigned.items() if how.reduces}
    operators = {
        each.operator
        for each in found
        for name, how in written.items()
        if not each.array and each.operator == how.reduces
        if each.variable == name
        or not each.location
        or each.location.file != region.file  # in an overloaded operator
        or each.location.line - (region.line or 0) in how.lines
    }
    for name, how in written.items():
        if how.reduces in operators and region.file and region.line:
            yield Reduction(name, how.reduces, Location(region.file, region.line + how.lines[0]), False)
    lines = {(how.reduces, (region.line or 0) + line) for how in written.values() for line in how.lines}
    for each in found:  # such a register, once spilled, is known only as a place on the stack
        spilled = each.variable.startswith("stack of") and not each.array and each.operator in operators
        there = each.location and (each.operator, each.location.line) in lines
        yield replace(each, variable="") if spilled and there else each


def share(text: LoopText, reductions: Sequence[Reduction]) -> Sharing:
    sharing, scalars = Sharing(), [each for each in reductions if not each.array]
    operators = {name: how.reduces for name, how in text.assigned.items() if how.reduces}
    running = [name for name, how in text.assigned.items() if how.updates or how.read_before]
    named = {*operators, *(each.variable for each in scalars)}
    unclaimed = [name for name in running if name not in named and not text.assigned[name].steps]
    nameless = sum(not each.variable for each in scalars)
    for each in scalars:
        name = each.variable or (unclaimed[0] if len(unclaimed) == nameless == 1 else "")
        if name in text.assigned or (name.isidentifier() and (text.fortran or not each.instructions)):
            operators.setdefault(name, each.operator)
        else:
            sharing.unnamed.append(each)
    for name, operator in operators.items():
        sharing.reduced[_FORTRAN_OPERATORS.get(operator, operator) if text.fortran else operator].append(name)
    for name, how in text.assigned.items():
        if name not in operators:
            (sharing.stepped if how.steps else sharing.unexplained if name in running else sharing.private).append(name)
    return sharing


def rewrite_first(text: LoopText, region: Region, around: Region | None) -> str:
    """What must change before a directive can stand above the loop; else ""."""
    if not text.found:
        return ""
    if not text.counted:
        return "Write it as counted `do` loops." if text.fortran else "Write it as a counted loop, first on its line."
    if text.leaves:
        return "Replace its early exit by a flag that is tested afterwards: a parallel loop cannot be left."
    if around and around.kind == "loop" and (around.file, around.line) == (region.file, region.line):
        return "Start it on a line of its own, apart from the loop around it."
    return ""
