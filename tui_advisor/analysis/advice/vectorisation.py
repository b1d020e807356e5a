"""Why a loop is scalar, and advice on the instructions that it runs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tui_advisor.analysis.advice.hot_loop import HotLoop
from tui_advisor.analysis.code_index import is_any
from tui_advisor.analysis.memory.accesses import variable
from tui_advisor.analysis.names import short_name
from tui_advisor.analysis.records import Advice
from tui_advisor.analysis.roofline.limits import CHAIN, DIVIDER
from tui_advisor.analysis.units import count, digits, percent, seconds
from tui_advisor.libraries import Effect, Role, library_call

_NOTABLE = 0.25  # of a loop's time or work


@dataclass(frozen=True, slots=True)
class Obstacle:
    why: str
    cure: str = ""  # none where the loop cannot be vectorised as it is, or where other advice deals with it


def why_scalar(loop: HotLoop) -> Obstacle | None:
    """For an innermost scalar loop that was counted: what most surely stands in the way."""
    region, code, dependence = loop.region, loop.code, loop.dependence
    if not region.innermost or region.vector or not region.iterations:
        return None
    if (calls := loop.usual & (code.operation == "call")).any():
        return _call_obstacle(loop, int((loop.ran.count * calls).argmax()))
    if dependence and dependence.verdict == "carried":
        return Obstacle(dependence.reason)
    if any(part.vector for part in region.parts):
        if loop.trips < 2 * max(part.factor for part in region.parts if part.vector):
            return Obstacle(f"It was vectorised, but {digits(loop.trips)} iterations a call seldom fill a vector.")
        return Obstacle(
            "It was vectorised, but a test at run time, for overlap or for unit stride, chose the scalar version.",
            _simd(loop),
        )
    if loop.trips < loop.host_lanes:
        return Obstacle(f"It makes only {digits(loop.trips)} iterations a call.")
    if scattered := [each for each in loop.accesses if each.stride in ("irregular", "constant")]:
        access = max(scattered, key=lambda each: (each.write, each.bytes))
        how = (
            "at scattered places"
            if access.stride == "irregular"
            else f"with a stride of {count(access.steps[0].bytes)} bytes"
        )
        return Obstacle(f"{variable(access)} is {'written' if access.write else 'read'} {how} at {loop.place(access)}.")
    return _assumed_obstacle(loop)


def _call_obstacle(loop: HotLoop, row: int) -> Obstacle:
    index = loop.profile.index
    symbol, place = loop.code.callee_symbol[row], index.location(int(loop.ran.instruction[row])) or loop.region.place
    targets = index.targets(int(loop.ran.instruction[row]))
    if not targets or index.function_role[targets[0]] != Role.USER:
        return Obstacle(f"It calls {symbol or 'through a pointer'} at {place}.")
    name = short_name(index.code.regions.name[index.scope_region[index.function_scope[targets[0]]]])
    tree = loop.profile.tree
    is_leaf = tree.end[loop.node] - loop.node == 2
    cure = f"Let {name} be inlined (define it in a header, or build with -flto), or mark it {loop.in_dialect('declare simd')}."
    return Obstacle(
        f"It calls {name} at {place}.", cure if is_leaf and loop.dependence and loop.dependence.parallel else ""
    )


def _assumed_obstacle(loop: HotLoop) -> Obstacle:
    """Nothing that was seen at run time forbids it, so the compiler was not allowed to or could not prove it safe."""
    code, dependence, index = loop.code, loop.dependence, loop.profile.index
    if (loop.ran.count * code.frame_slot).sum() > 0.35 * loop.ran.count.sum():
        return Obstacle("It keeps its variables in memory, as code built without optimisation does.", "Build with -O3.")
    in_loop = np.isin(index.code.instructions.scope, code.scope[:1])
    if (code.operation == "root").any() and is_any(
        index.code.instructions.callee_symbol[in_loop], "sqrt", "sqrtf"
    ).any():
        return Obstacle("Its square root must set errno for a negative argument.", "Build with -O3 -fno-math-errno.")
    if not dependence or not dependence.parallel:
        return Obstacle("Nothing in its code shows why, and its dependences are not known.")
    if dependence.verdict == "reduction" and (code.flop > 0).any():
        names = ", ".join(sorted({each.variable for each in dependence.reductions} - {""})) or "a value"
        return Obstacle(
            f"It accumulates into {names}, and the compiler may not reorder floating-point arithmetic.",
            f"Declare the reduction with {loop.in_dialect('simd' + loop.reduction_clauses())} and build with -fopenmp-simd; rounding will differ a little.",
        )
    branches = loop.usual & (code.operation == "branch") & (code.loop != 0)
    if branches.sum() > max(part.factor for part in loop.region.parts) if loop.region.parts else False:
        cure = f"Compute both sides and choose with ?:, then add {loop.in_dialect('simd')} and build with -O3 -fopenmp-simd -fno-trapping-math."
        return Obstacle("It branches inside its body.", cure)
    written = [each for each in loop.accesses if each.write]
    read = [each for each in loop.accesses if not each.write and written and each.objects != written[0].objects]
    why = "The compiler was not asked to: gcc at -O2 vectorises only loops that need no run-time test and no remainder."
    if read:
        why = f"The compiler must assume that {variable(written[0])} may overlap {variable(read[0])}, and made no run-time test for it."
    return Obstacle(why, _simd(loop))


def _simd(loop: HotLoop) -> str:
    if not (loop.dependence and loop.dependence.parallel):
        return ""
    return (
        f"No dependence was seen in {percent(loop.dependence.observed)} of its iterations. If that holds for every input, add "
        f"{loop.in_dialect('simd' + loop.reduction_clauses())} and build with -fopenmp-simd, or declare the pointers `restrict` and build with -O3."
    )


def instruction_advice(loop: HotLoop) -> Iterator[Advice]:
    rules = (_vectorise, _widen, _remainder, _mixed_precision, _divisions, _scalar_math)
    return filter(None, (rule(loop) for rule in rules))


def _vectorise(loop: HotLoop) -> Advice | None:
    obstacle = why_scalar(loop)
    if not obstacle or not obstacle.cure:
        return None
    callees_s = loop.region.elapsed_s - loop.region.self_elapsed_s
    return Advice("not-vectorised", obstacle.cure, loop.core_gain_s + callees_s, obstacle.why)


def _widen(loop: HotLoop) -> Advice | None:
    vector, work, machine, code = loop.region.vector, loop.region.self_work, loop.profile.machine, loop.code
    if not (vector and work and machine and loop.bottleneck) or loop.bottleneck.bound.name == CHAIN:
        return None
    wide = loop.usual & (code.lanes > 1) & (code.element != "")
    width = max((int(code.lanes[row]) * int(code.element[row][1:]) // 8 for row in np.flatnonzero(wide)), default=0)
    fusable = all((loop.usual & (code.flop > 0) & (code.operation == kind)).any() for kind in ("add", "multiply"))
    unfused = fusable and not work.fma_flop and machine.host.isa in ("AVX2", "AVX-512")
    narrow = 0 < width < machine.host.vector_bytes and loop.trips >= 2 * loop.host_lanes
    if not (narrow or unfused):
        return None
    flags = "-march=native"
    if narrow and machine.host.isa == "AVX-512":
        flags += " -mprefer-vector-width=512"
    if unfused and vector.isa != "SSE":
        flags += " -ffp-contract=fast"
    # The three-operand forms that come with the wider vectors also save moves, so the width alone is no bound.
    evidence = f"It runs {vector.isa} code with {8 * width}-bit vectors{' and no FMA' * unfused}, on a CPU with {machine.host.isa}."
    return Advice("vector-width", f"Build for this CPU: {flags}.", loop.core_gain_s, evidence)


def _remainder(loop: HotLoop) -> Advice | None:
    region, work = loop.region, loop.region.self_work
    bodies = [part for part in region.parts if part.vector and part.kind not in ("peel", "remainder")]
    if not bodies or not work or not region.iterations or not region.innermost:
        return None
    per_trip = max(part.factor for part in bodies)
    outside = 1 - sum((part.trips or 0) * part.factor for part in bodies) / region.iterations
    if outside < _NOTABLE or loop.trips > 4 * per_trip:
        return None
    text = (
        f"Pad the data so that the trip count is a multiple of {per_trip:g}, fix the trip count at compile time, or merge "
        "this loop with the one around it."
    )
    evidence = (
        f"It makes {digits(loop.trips)} iterations a call and its vector body takes {per_trip:g} at a time, so "
        f"{percent(outside)} of them run in peel or remainder code."
    )
    return Advice("remainder", text, loop.core_gain_s, evidence)


def _mixed_precision(loop: HotLoop) -> Advice | None:
    code, ran, work = loop.code, loop.ran, loop.region.self_work
    converts = loop.usual & (code.operation == "convert") & is_any(code.element, "f32", "f64")
    both = {"f32", "f64"} <= set(code.element[converts])
    if not (work and both) or ran.count[converts].sum() < _NOTABLE * ran.count[code.flop > 0].sum():
        return None
    text = (
        f"Keep the arithmetic at {loop.hottest(converts)} in single precision, if that is accurate enough: write constants "
        "as 0.5f, and call sqrtf and its kin."
    )
    evidence = (
        f"It converts between single and double precision {count(ran.count[converts].sum())} times, and does "
        f"{percent(1 - work.single_flop / (work.flop or 1))} of its FLOP in double, with half the lanes."
    )
    return Advice("mixed-precision", text, loop.core_gain_s, evidence)


def _divisions(loop: HotLoop) -> Advice | None:
    bottleneck, divides = loop.bottleneck, loop.usual & (loop.code.operation == "divide")
    if not bottleneck or bottleneck.bound.name != DIVIDER or not divides.any():
        return None
    text = (
        f"Divide less at {loop.hottest(divides)}: multiply by a reciprocal computed once, or bring several divisions "
        "over one denominator (-freciprocal-math lets the compiler do it)."
        if (divides & (loop.code.flop > 0)).any()
        else f"Divide less at {loop.hottest(divides)}: make the divisor a constant or a power of two, or keep a running remainder."
    )
    evidence = f"{bottleneck.bound.evidence}, take at least {percent(min(1, 1 / bottleneck.headroom))} of its time."
    return Advice("division", text, loop.core_gain_s, evidence)


def _scalar_math(loop: HotLoop) -> Advice | None:
    tree, region = loop.profile.tree, loop.region
    called = {
        call.math: None
        for symbol in loop.code.callee_symbol[loop.usual & (loop.code.callee_symbol != "")]
        if (call := library_call(symbol)).effect is Effect.MATH and call.lanes == 1
    }
    if not called or not region.innermost or (loop.dependence and loop.dependence.verdict == "carried"):
        return None
    callees = [child for node in tree.nodes_of(region.id).tolist() for child in tree.children(node)]
    math_s = sum(
        tree.elapsed_s[child] for child in callees if tree.index.function_role[tree.function_row[child]] == Role.MATH
    )
    if math_s < _NOTABLE * region.elapsed_s:
        return None
    text = (
        "Use the vector math library: with gcc, build this file with -O3 -ffast-math -march=native (it links libmvec); with "
        "clang, add -fveclib=libmvec. Move any call whose argument does not change out of the loop."
    )
    evidence = (
        f"It calls {', '.join(called)} one value at a time, for {seconds(math_s)} of its {seconds(region.elapsed_s)}."
    )
    return Advice("scalar-math", text, math_s + loop.core_gain_s, evidence)
