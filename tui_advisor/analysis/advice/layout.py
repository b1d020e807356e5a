"""Advice on the order in which a loop walks through memory."""

import re
from collections.abc import Iterator

from tui_advisor.analysis.advice.hot_loop import HotLoop
from tui_advisor.analysis.memory.records import LINE, Access
from tui_advisor.analysis.memory.sets import PAGE
from tui_advisor.analysis.records import Advice
from tui_advisor.analysis.roofline.limits import FAULTS, LATENCY
from tui_advisor.analysis.roofline.model import AT_THE_ROOF
from tui_advisor.analysis.roofline.traffic import nest_depth
from tui_advisor.analysis.units import count, factor, percent, size
from tui_advisor.libraries import Role

_NOTABLE = 0.2  # of a loop's bytes
_LARGEST_STRUCTURE = 512
_MISS_S = 5e-9  # a scattered miss of L2, with several in flight
_ANEW = 3  # times that each page is faulted in
_NAMED = 6


def layout_advice(loop: HotLoop) -> Iterator[Advice]:
    if not loop.bottleneck or not loop.accesses:
        return
    if loop.bottleneck.bound.name == FAULTS:
        yield from filter(None, [_keep_pages(loop)])
        return
    # Unit strides also let a loop be vectorised, or spare it shuffles.
    reordered_s, same_code_s = loop.layout_gain_s(2 * loop.host_lanes), loop.layout_gain_s()
    if found := _interchange(loop, reordered_s) or _split_structures(loop, reordered_s) or _block(loop, same_code_s):
        yield found
    if found := _irregular(loop, same_code_s):
        yield found


def _keep_pages(loop: HotLoop) -> Advice | None:
    """The first touch of an array cannot be avoided, but further ones can."""
    assert loop.bottleneck
    faults, stores = loop.profile.roofline.faults(loop.region.id), (each for each in loop.accesses if each.write)
    arrays = list({each: None for access in stores for each in access.objects if each.kind in ("heap", "mapped")})
    held = sum(each.size for each in arrays)
    if not arrays or faults * PAGE < _ANEW * held:
        return None
    arrays.sort(key=lambda each: -each.size)
    names = ", ".join(list(dict.fromkeys(each.name for each in arrays))[:_NAMED]) + " and others" * (
        len(arrays) > _NAMED
    )
    text = (
        f"Allocate {names} once and reuse the memory. To try that without a change to the code, run with "
        "MALLOC_TOP_PAD_=1000000000 and MALLOC_MMAP_MAX_=0, so that glibc keeps what is freed."
    )
    evidence = (
        f"It writes to {size(held)} that is freed and allocated again, so the kernel clears about "
        f"{size(faults * PAGE)} of new pages for it."
    )
    in_libc = (each for each in loop.profile.regions.values() if each.role == Role.SYSTEM)
    freeing_s = sum(each.self_elapsed_s for each in in_libc if re.search("munmap|brk|madvise", each.name))
    return Advice("page-faults", text, loop.layout_gain_s() + freeing_s, evidence)


def _bytes(accesses: list[Access]) -> float:
    return sum(access.bytes or 0 for access in accesses)


def _strided(loop: HotLoop, depth: int = 0) -> list[Access]:
    """The accesses that would skip elements if the loop so many levels out were innermost."""
    return [
        access
        for access in loop.accesses
        if depth or access.stride != "unit"
        if access.steps[depth].irregular * (depth > 0) or abs(access.steps[depth].bytes or 0) > access.element
    ]


def _interchange(loop: HotLoop, gain_s: float) -> Advice | None:
    strided = [access for access in _strided(loop) if abs(access.steps[0].bytes or 0) >= LINE]
    if _bytes(strided) < _NOTABLE * _bytes(loop.accesses):
        return None
    tree = loop.profile.tree
    for depth in range(1, min(len(access.steps) for access in loop.accesses)):
        mended = [access for access in strided if 0 < abs(access.steps[depth].bytes or 0) <= access.element]
        if not mended or _bytes(_strided(loop, depth)) > _bytes(strided) / 2:
            continue
        worst = max(mended, key=lambda access: access.bytes or 0)
        step = worst.steps[depth]
        outer = loop.region_at(step.node)
        outer_dependence = loop.profile.dependences.get(outer.id)
        text = f"Interchange this loop with the one at {outer.place}, making that one innermost"
        if tree.activation[step.node] != tree.activation[loop.node]:
            text += f" (it is in the caller, {outer.short_name})"
        if not (outer_dependence and outer_dependence.parallel):
            text += ", if the order of its iterations allows; otherwise transpose the array"
        evidence = (
            f"{worst.variable} at {loop.place(worst)} moves {size(abs(worst.steps[0].bytes or 0))} an iteration here "
            f"and one element there, so each access needs another cache line."
        )
        return Advice("strided-access", f"{text}.", gain_s, evidence)
    return None


def _split_structures(loop: HotLoop, gain_s: float) -> Advice | None:
    fields = [access for access in _strided(loop) if abs(access.steps[0].bytes or 0) <= _LARGEST_STRUCTURE]
    if _bytes(fields) < _NOTABLE * _bytes(loop.accesses):
        return None
    worst = max(fields, key=lambda access: access.bytes or 0)
    use = loop.profile.accesses.line_use(worst, min(nest_depth(loop.profile, loop.node), len(worst.steps)))
    shuffled = loop.ran.count[loop.code.operation == "shuffle"].sum() > _NOTABLE * loop.ran.count.sum()
    assert loop.bottleneck
    outer = (each for each in loop.bottleneck.limits if each.kind == "memory" and each.name != "L1")
    matters = loop.parallel or any(each.least_s > _NOTABLE * loop.bottleneck.elapsed_s for each in outer)
    if not shuffled and (use > 1 / AT_THE_ROOF or not matters):
        return None
    evidence = (
        f"{worst.variable} at {loop.place(worst)} moves {size(abs(worst.steps[0].bytes or 0))} an iteration, and "
        + (
            f"{percent(use)} of each cache line is used."
            if use <= 1 / AT_THE_ROOF
            else "shuffles must sort its fields into vectors."
        )
    )
    if worst.size > worst.element:  # vectors that take in the other fields: most of its loads go too
        gain_s = loop.layout_gain_s(2 * loop.host_lanes, without="L1")
    array = re.split(r"(\.|%|->)\w+$", worst.variable)[0]
    text = f"Turn {array} from an array of structures into a structure of arrays: one array for each field."
    if array == worst.variable:  # no field is named
        text += " If it holds no structures, keep the elements that this loop uses side by side."
    return Advice("strided-access", text, gain_s, evidence)


def _block(loop: HotLoop, gain_s: float) -> Advice | None:
    profile, bottleneck = loop.profile, loop.bottleneck
    assert bottleneck and profile.machine
    now, least = profile.roofline.levels(loop.region.id), profile.roofline.levels(loop.region.id, least=True)
    shares = profile.roofline.caches(loop.region.id)
    limit = bottleneck.bound
    if limit.name == LATENCY:  # of the misses at one of the levels
        limit = next((each for each in bottleneck.limits if each.name in shares), limit)
    if limit.name not in shares or now[limit.name].bytes < AT_THE_ROOF * least[limit.name].bytes:
        return None
    cache, depth = shares[limit.name], nest_depth(profile, loop.node)

    def wasted(access: Access, blocked: int = depth) -> float:
        return profile.accesses.traffic(access, cache, 1).bytes - profile.accesses.traffic(access, cache, blocked).bytes

    worst = max(loop.accesses, key=wasted)
    if wasted(worst) <= 0 or any(step.irregular for step in worst.steps[:depth]):  # only a regular nest has tiles
        return None
    level = next(at for at in range(len(worst.steps)) if wasted(worst, at + 1) >= wasted(worst) / 2)
    reuser, need = loop.region_at(worst.steps[level].node), profile.accesses.working_set(worst, level)
    text = (
        f"Block (tile) the loops inside the one at {reuser.place}, so that one of its iterations touches less than "
        f"{size(cache / 2)}."
    )
    evidence = (
        f"That loop uses {worst.variable} again in its next iteration, but only a cache of {size(need)} would keep it: "
        f"{limit.name} traffic is {size(now[limit.name].bytes)}, where {size(least[limit.name].bytes)} would do."
    )
    return Advice("cache-blocking", text, gain_s, evidence)


def _irregular(loop: HotLoop, gain_s: float) -> Advice | None:
    profile, bottleneck = loop.profile, loop.bottleneck
    assert bottleneck and profile.machine
    caches = list(profile.roofline.caches(loop.region.id).values())[:2]
    scattered = [
        access for access in loop.accesses if access.stride == "irregular" and profile.accesses.is_unforeseen(access)
    ]
    if not caches or not scattered:
        return None
    fetched = [profile.accesses.traffic(access, caches[-1]).fetched for access in scattered]
    misses = sum(fetched) / LINE
    is_notable = sum(fetched) > 2 * _bytes(scattered) and misses * _MISS_S > _NOTABLE * loop.region.self_s
    if not (is_notable or (misses and bottleneck.bound_label == LATENCY)):
        return None
    worst = scattered[fetched.index(max(fetched))]
    array = worst.objects[0].name if worst.objects and worst.objects[0].kind != "other" else worst.variable
    if loop.dependence and loop.dependence.verdict == "carried":
        text = (
            f"If each step decides the next, as in a search or a list, make {array} smaller or put what is visited "
            "together side by side, or advance several searches in turn so that their misses overlap."
        )
    else:
        text = (
            f"Sort the indices or renumber the data, so that consecutive iterations use nearby parts of {array}; "
            "failing that, prefetch it some iterations ahead."
        )
    evidence = (
        f"{worst.variable} at {loop.place(worst)} is {'written' if worst.write else 'read'} at scattered places over "
        f"{size(worst.extent)}: about {count(misses)} misses of L{len(caches)}, which fetch "
        f"{factor(sum(fetched) / _bytes(scattered))} the bytes used."
    )
    return Advice("irregular-access", text, gain_s, evidence)
