"""Why a loop was not vectorised."""

from dataclasses import dataclass

import numpy as np

from tui_advisor.analysis.advice.hot_loop import HotLoop
from tui_advisor.analysis.code_index import is_any
from tui_advisor.analysis.memory.records import LINE
from tui_advisor.analysis.names import short_name
from tui_advisor.analysis.roofline.model import LEAST_SHARE
from tui_advisor.analysis.units import count, digits
from tui_advisor.libraries import Role


@dataclass(frozen=True, slots=True)
class Obstacle:
    why: str
    cure: str = ""  # none where the loop cannot be vectorised as it is, or where other advice deals with it
    rewrites: bool = False  # the cure changes its instructions beyond recognition


def why_scalar(loop: HotLoop) -> Obstacle | None:
    """For an innermost scalar loop that was counted: what most surely stands in the way."""
    region, code, dependence = loop.region, loop.code, loop.dependence
    if not loop.innermost or region.vector or not region.iterations:
        return None
    if (calls := loop.usual & (code.operation == "call")).any():
        return _call_obstacle(loop, int((loop.ran.count * calls).argmax()))
    if dependence and dependence.verdict == "carried":
        return Obstacle(dependence.reason)
    if any(part.vector for part in region.parts):
        if loop.trips < 2 * max(part.factor or 1 for part in region.parts if part.vector):
            return Obstacle(f"It was vectorised, but {digits(loop.trips)} iterations a call seldom fill a vector.")
        return Obstacle(
            "It was vectorised, but a test at run time, for overlap or for unit stride, chose the scalar version.",
            _simd(loop),
        )
    if loop.trips < 2 * loop.host_lanes:
        return Obstacle(f"It makes only {digits(loop.trips)} iterations a call.")
    return _build_obstacle(loop) or _stride_obstacle(loop, LINE) or _assumed_obstacle(loop)


def _stride_obstacle(loop: HotLoop, least: int = 0) -> Obstacle | None:
    """Rare accesses decide nothing. Compilers can shuffle reads with a short stride into vectors."""
    usual = set(loop.ran.instruction[loop.usual].tolist())
    apart = [
        each
        for each in loop.accesses
        if each.instruction in usual
        and each.stride in ("irregular", "constant")
        and (each.write or each.stride == "irregular" or abs(each.steps[0].bytes or 0) >= least)
    ]
    if not apart:
        return None
    access = max(apart, key=lambda each: (each.write, each.bytes))
    fact = f"{access.variable} is {'written' if access.write else 'read'}"
    if access.stride == "irregular":
        return Obstacle(f"{fact} at scattered places at {loop.place(access)}.")
    fact += f" with a stride of {count(access.steps[0].bytes)} bytes at {loop.place(access)}"
    return Obstacle(f"{fact}, so the compiler may have judged vectors not worth it.")


def _call_obstacle(loop: HotLoop, row: int) -> Obstacle:
    index = loop.profile.index
    symbol, place = loop.code.callee_symbol[row], index.location(int(loop.ran.instruction[row])) or loop.region.place
    targets = index.targets(int(loop.ran.instruction[row]))
    if not targets or index.function_role[targets[0]] != Role.USER:
        return Obstacle(f"It calls {symbol or 'through a pointer'} at {place}.")
    name = short_name(index.code.regions.name[index.scope_region[index.function_scope[targets[0]]]])
    tree = loop.profile.tree
    is_leaf = tree.end[loop.node] - loop.node == 2
    declare = loop.in_dialect("declare simd")
    cure = f"Let {name} be inlined (define it in a header, or build with -flto), or mark it {declare}."
    unit_strides = all(each.stride in ("unit", "uniform") for each in loop.accesses)
    return Obstacle(f"It calls {name} at {place}.", cure * bool(is_leaf and unit_strides and loop.parallel), True)


def _build_obstacle(loop: HotLoop) -> Obstacle | None:
    """Flags that forbid it, whatever its accesses are like."""
    code, dependence, everything = loop.code, loop.dependence, loop.profile.code.instructions
    recurrences = loop.profile.code.recurrences
    counters = np.isin(code.address, recurrences.write[recurrences.kind == "induction"]) & loop.usual
    if counters.any() and code.frame_slot[counters].all():
        return Obstacle(
            "It keeps its counter in memory, as code built without optimisation does.", "Build with -O3.", True
        )
    named_calls = everything.callee_symbol[np.isin(everything.scope, code.scope)]
    if "root" in code.operation and is_any(named_calls, "sqrt", "sqrtf").any():
        why = "Its square root must set errno for a negative argument"
        if dependence and dependence.verdict == "reduction":
            return Obstacle(
                f"{why}, and the compiler may not reorder its reduction.",
                "Build this file with -O3 -march=native -ffast-math; rounding will differ a little.",
            )
        return Obstacle(f"{why}.", "Build with -O3 -march=native -fno-math-errno -fno-trapping-math.")
    return None


def _assumed_obstacle(loop: HotLoop) -> Obstacle:
    """Nothing that was seen at run time forbids it, so the compiler was not allowed to or could not prove it safe."""
    code, dependence = loop.code, loop.dependence
    if not dependence or not dependence.parallel:
        return _stride_obstacle(loop) or Obstacle("Nothing in its code shows why, and its dependences are not known.")
    if "simd" in loop.directive:
        return Obstacle(
            "It has `omp simd`, which the build ignored or the compiler could not follow.",
            "Build with -O3 -march=native -fopenmp-simd -fno-trapping-math.",
        )
    if dependence.verdict == "reduction" and (code.flop > 0).any():
        names = ", ".join(sorted({each.variable for each in dependence.reductions} - {""})) or "a value"
        exact = all(each.operator in ("min", "max") for each in dependence.reductions)
        caveat = "" if exact else "; rounding will differ a little"
        return Obstacle(
            f"It reduces into {names}, and the compiler may not reorder floating-point operations.",
            f"Declare the reduction: add {loop.simd} and build with -fopenmp-simd{caveat}.",
        )
    branches = loop.usual & (code.operation == "branch") & (code.loop != 0)
    # Each iteration may end in a test of its own.
    if branches.sum() > sum(part.factor or 1 for part in loop.region.parts if part.trips):
        return Obstacle(
            "It branches inside its body.",
            f"Compute both sides and choose one, add {loop.simd} and build with -O3 -fopenmp-simd -fno-trapping-math.",
        )
    if strided := _stride_obstacle(loop):
        return strided
    named = sorted(loop.accesses, key=lambda each: (len(each.objects) != 1, -(each.bytes or 0)))
    written = [each for each in named if each.write]
    read = [each for each in named if not each.write and written and each.objects != written[0].objects]
    why = "Nothing that was seen forbids it."
    if read and not loop.region.is_fortran:
        why = f"Probably the compiler assumes that {loop.name(written[0])} may overlap {loop.name(read[0])}."
    elif not any(each.vector and each.module == loop.region.module for each in loop.profile.regions.values()):
        why += " Probably the build did not ask for it: gcc at -O2 vectorises few loops."
    return Obstacle(why, _simd(loop))


def _simd(loop: HotLoop) -> str:
    if not (loop.dependence and loop.parallel):
        return ""
    otherwise = "build with -O3" if loop.region.is_fortran else "declare the pointers `restrict` and build with -O3"
    cure = f"add {loop.simd} and build with -fopenmp-simd, or {otherwise}"
    if loop.region.explicit:
        return f"{cure[0].upper()}{cure[1:]}."
    return f"{loop.dependence.reason} If that holds for every input, {cure}."


def explain_scalar(loop: HotLoop) -> str:
    """Our own evidence, then the compiler's word."""
    region = loop.region
    is_hot = region.total_s > LEAST_SHARE * loop.profile.cpu_s
    if not (is_hot and region.line and loop.innermost) or region.vector:
        return ""
    lines = range(region.line, (region.end_line or region.line) + 1)
    said = dict.fromkeys(each.text for each in loop.profile.remarks if each.line in lines and each.file == region.file)
    obstacle = why_scalar(loop)
    sentences = [obstacle.why] if obstacle else []
    return " ".join(sentences + [f"The compiler says: {'; '.join(list(said)[:2])}."] * bool(said))
