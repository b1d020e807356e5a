"""What has been found of one loop so far, and the verdict that follows from it."""

from dataclasses import dataclass, field, replace

from tui_advisor.analysis.dependences.records import Dependence, Finding, Private, Reduction
from tui_advisor.analysis.units import count, percent

_STRENGTH = ("observed", "code", "extrapolated", "suspected")
_KINDS = ("raw", "call", "exit", "war", "waw")


@dataclass
class Evidence:
    findings: list[Finding] = field(default_factory=list)
    reductions: list[Reduction] = field(default_factory=list)
    privates: list[Private] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # sentences; any one of them forbids calling the loop parallel
    extrapolated: bool = False  # cleared by its strides, with no two whole iterations seen

    @property
    def is_carried(self) -> bool:
        return any(finding.evidence != "suspected" for finding in self.findings)

    def doubt(self, sentence: str) -> None:
        self.doubts.append(sentence)

    def conclude(self, observed: float, declared: bool) -> Dependence:
        findings, reductions = _distinct_findings(self.findings), _distinct_reductions(self.reductions)
        if declared:  # what is left in its registers is the runtime's way of sharing out iterations
            findings = tuple(each for each in findings if each.through == "memory" and each.evidence == "observed")
        privates = {each.variable: each for each in sorted(self.privates, key=lambda each: each.last)}
        result = Dependence(None, "", observed, findings, reductions, tuple(privates.values()), declared)
        parallel = replace(result, verdict="reduction" if reductions else "none")
        if declared:
            warning = f" Check that this is meant: {describe(findings[0])}" if findings else ""
            return replace(parallel, reason=f"It is an OpenMP work-sharing loop, parallel by declaration.{warning}")
        if findings and findings[0].evidence != "suspected":
            return replace(result, verdict="carried", reason=describe(findings[0]))
        if findings or self.doubts:
            return replace(result, reason=f"Unconfirmed: {describe(findings[0])}" if findings else self.doubts[0])
        watched = "any of its iterations" if observed >= 1 else f"the {percent(observed)} of iterations watched"
        basis = "follows from its strides" if self.extrapolated else f"was seen in {watched}"
        if not reductions:
            return replace(parallel, reason=f"No dependence {basis}.")
        names = ", ".join(dict.fromkeys(f"{each.variable or 'a temporary'} ({each.operator})" for each in reductions))
        return replace(parallel, reason=f"It reduces into {names}; no other dependence {basis}.")


def describe(finding: Finding) -> str:
    name = finding.variable or ("a value held in a register" if finding.through == "scalar" else "memory")
    name = f"memory {name}" if name.startswith("allocated at") else name
    earlier, later = (f" at {place}" if place else "" for place in (finding.earlier, finding.later))
    if finding.kind == "call":
        return f"It calls {name}{later}, whose calls must keep their order."
    if finding.kind == "exit":
        return f"Whether it goes on depends on its data{later}."
    distance = finding.distance
    other = "the next" if distance == 1 else f"one {count(distance)} later" if distance else "a later one"
    if finding.kind == "raw":
        return f"An iteration writes {name}{earlier}, and {other} reads it{later}."
    if finding.kind == "war":
        return f"An iteration reads {name}{earlier}, and {other} overwrites it{later}."
    return (
        f"An iteration writes {name}{earlier}, and {other} overwrites it{later}: the last to write decides the result."
    )


def _distinct_findings(findings: list[Finding]) -> tuple[Finding, ...]:
    """Strongest first, and one for each pair of lines, however many copies the compiler made."""

    def rank(each: Finding) -> tuple[object, ...]:
        strength = _STRENGTH.index(each.evidence)
        return max(strength, 1), _KINDS.index(each.kind), not each.variable, strength, each.distance or 1 << 62

    distinct: dict[tuple[object, ...], Finding] = {}
    named = {(each.kind, each.earlier, each.later) for each in findings if each.variable}
    for each in sorted(findings, key=rank):
        if each.variable or (each.kind, each.earlier, each.later) not in named:
            distinct.setdefault((each.kind, each.earlier, each.later, each.variable), each)
    return tuple(distinct.values())


def _distinct_reductions(reductions: list[Reduction]) -> tuple[Reduction, ...]:
    """The vector accumulators that a compiler makes of a variable have no name of their own."""
    named = {(each.operator, each.location): each.variable for each in reductions if each.variable}
    only = {each.operator: each.variable for each in reductions if each.variable}
    distinct: dict[tuple[object, ...], Reduction] = {}
    for each in sorted(reductions, key=lambda each: not each.variable):
        variable = each.variable or named.get((each.operator, each.location)) or only.get(each.operator, "")
        key = variable or each.location, each.operator
        first = distinct.setdefault(key, each)
        instructions = tuple(sorted({*first.instructions, *each.instructions}))
        distinct[key] = replace(first, array=first.array or each.array, instructions=instructions)
    return tuple(distinct.values())
