"""Advice on the instructions that a loop runs."""

import math
from collections.abc import Iterator

import numpy as np

from tui_advisor.analysis.advice.hot_loop import HotLoop
from tui_advisor.analysis.advice.obstacles import explain_scalar, why_scalar
from tui_advisor.analysis.code_index import is_any
from tui_advisor.analysis.records import Advice
from tui_advisor.analysis.roofline.limits import CHAIN, DIVIDER
from tui_advisor.analysis.units import count, digits, percent, seconds
from tui_advisor.libraries import Effect, Role, library_call

_NOTABLE = 0.25  # of a loop's time or work


def instruction_advice(loop: HotLoop) -> Iterator[Advice]:
    rules = (_vectorise, _widen, _remainder, _mixed_precision, _divisions, _scalar_math)
    return filter(None, (rule(loop) for rule in rules))


def _vectorise(loop: HotLoop) -> Advice | None:
    obstacle = why_scalar(loop)
    if not obstacle or not obstacle.cure:
        return None
    callees_s = loop.region.elapsed_s - loop.region.self_elapsed_s
    # Unoptimised code, and a call that is inlined, lose more than their scalar arithmetic.
    gain_s = loop.core_gain_s(math.inf if obstacle.rewrites else loop.vector_gain) + callees_s
    return Advice("not-vectorised", obstacle.cure, gain_s, explain_scalar(loop) or obstacle.why)


def _widen(loop: HotLoop) -> Advice | None:
    vector, work, machine, code = loop.region.vector, loop.region.self_work, loop.profile.machine, loop.code
    if not (vector and work and machine and loop.bottleneck) or loop.bottleneck.bound.name == CHAIN:
        return None
    wide = loop.usual & (code.lanes > 1) & (code.element != "")
    width = max((int(code.lanes[row]) * int(code.element[row][1:]) // 8 for row in np.flatnonzero(wide)), default=0)
    fusable = all((loop.usual & (code.flop > 0) & (code.operation == kind)).any() for kind in ("add", "multiply"))
    # Where the same file has FMAs or AVX, it was built for them, and the compiler chose otherwise here.
    has_fma = "fma" in loop.profile.code.instructions.operation[loop.in_file]
    unfused = fusable and not has_fma and machine.host.isa in ("AVX2", "AVX-512")
    narrow = 0 < width < machine.host.vector_bytes and loop.trips >= 2 * loop.host_lanes
    narrow &= vector.isa == "SSE" or (machine.host.isa == "AVX-512" and width == 32)
    if not (narrow or unfused):
        return None
    flags = "-march=native"
    if narrow and machine.host.isa == "AVX-512":
        flags += " -mprefer-vector-width=512"
    if unfused and vector.isa != "SSE":
        flags += " -ffp-contract=fast"
    fewer = (machine.host.vector_bytes / width if narrow else 1) * (1 + unfused)
    found = f"{vector.isa} code with {8 * width}-bit vectors{' and no FMA' * unfused}"
    evidence = f"It runs {found}, on a CPU with {machine.host.isa}."
    return Advice("vector-width", f"Build for this CPU: {flags}.", loop.core_gain_s(fewer), evidence)


def _remainder(loop: HotLoop) -> Advice | None:
    region, work = loop.region, loop.region.self_work
    bodies = [part for part in region.parts if part.vector and part.kind not in ("peel", "remainder")]
    if not bodies or not work or not region.iterations or not region.innermost:
        return None
    per_trip, tree = max(part.factor or 1 for part in bodies), loop.profile.tree
    looped = np.nansum(tree.iterations[tree.nodes_of(region.id)]) or 1  # without copies that were unrolled completely
    outside = 1 - sum((part.trips or 0) * (part.factor or 1) for part in bodies) / looped
    if outside < _NOTABLE or loop.trips > 4 * per_trip:
        return None
    text = (
        f"Pad the data so that the trip count is a multiple of {per_trip:g}, fix the trip count at compile time, "
        "or merge this loop with the one around it."
    )
    evidence = (
        f"It makes {digits(loop.trips)} iterations a call and its vector body takes {per_trip:g} at a time, so "
        f"{percent(outside)} of them run in peel or remainder code."
    )
    return Advice("remainder", text, loop.core_gain_s(1 + outside * (per_trip - 1)), evidence)


def _mixed_precision(loop: HotLoop) -> Advice | None:
    code, ran, work = loop.code, loop.ran, loop.region.self_work
    converts = loop.usual & (code.operation == "convert") & is_any(code.element, "f32", "f64")
    both = {"f32", "f64"} <= set(code.element[converts])
    if not (work and both) or ran.count[converts].sum() < _NOTABLE * ran.count[code.flop > 0].sum():
        return None
    text = (
        f"Keep the arithmetic at {loop.hottest(converts)} in single precision, if that is accurate enough: "
        "write constants as 0.5f, and call sqrtf and its kin."
    )
    evidence = (
        f"It converts between single and double precision {count(ran.count[converts].sum())} times, and does "
        f"{percent(1 - work.single_flop / (work.flop or 1))} of its FLOP in double, with half the lanes."
    )
    return Advice(
        "mixed-precision",
        text,
        loop.core_gain_s(2 * max(1, loop.vector_gain) * ran.count.sum() / ran.count[~converts].sum()),
        evidence,
    )


def _divisions(loop: HotLoop) -> Advice | None:
    bottleneck, divides = loop.bottleneck, loop.usual & (loop.code.operation == "divide")
    if not bottleneck or bottleneck.bound.name != DIVIDER or not divides.any():
        return None
    how = (
        "multiply by a reciprocal computed once, or bring several divisions over one denominator "
        "(-freciprocal-math lets the compiler do it)"
        if (divides & (loop.code.flop > 0)).any()
        else "make the divisor a constant or a power of two, or keep a running remainder"
    )
    text = f"Divide less at {loop.hottest(divides)}: {how}."
    evidence = f"{bottleneck.bound.evidence}, take at least {percent(1 / bottleneck.headroom)} of its time."
    return Advice("division", text, loop.core_gain_s(1, without=DIVIDER), evidence)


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
        float(tree.elapsed_s[child])
        for child in callees
        if tree.index.function_role[tree.function_row[child]] == Role.MATH
    )
    if math_s < _NOTABLE * region.elapsed_s:
        return None
    text = (
        "Use the vector math library: with gcc, build this file with -O3 -ffast-math -march=native (it links "
        "libmvec); with clang, add -fveclib=libmvec. Move any call whose argument does not change out of the loop."
    )
    evidence = (
        f"It calls {', '.join(called)} one value at a time, for {seconds(math_s)} of its {seconds(region.elapsed_s)}."
    )
    return Advice("scalar-math", text, math_s * (1 - 1 / (2 * loop.host_lanes)) + loop.core_gain_s(math.inf), evidence)
