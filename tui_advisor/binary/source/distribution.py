"""Finds loops that were split into several, each of which runs all the iterations for some of the statements."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable

from tui_advisor.binary.graph import Block
from tui_advisor.binary.source.parts import Part, forward
from tui_advisor.binary.source.places import Place
from tui_advisor.binary.source.witnesses import FLOAT_KINDS, Witnesses


def mark_echoes(witnesses: Witnesses) -> list[Part]:
    """Sets `echoes` on all parts but those of one such loop, and returns those that may be echoes.

    The loops around must have been marked.
    """
    nests, parts = witnesses.nests, witnesses.scope.parts
    within = [part for part in parts if any(each.echoes for each in part.above())]
    for part in within if len(within) < len(parts) else ():
        part.echoes = True
    if witnesses.site.extent.collapse > 1:  # a cycle that only advances the outer indices
        for part in parts:
            is_idle = not any(place for block in part.blocks for _, place in witnesses.of_block(block))
            part.echoes |= part.parent in parts and is_idle
    unclear: list[Part] = []
    siblings: dict[Part | None, list[Part]] = defaultdict(list)
    for part in parts:
        if part.parent not in parts and not part.echoes:
            siblings[nests.outer(part)].append(part)
    for outer, tops in siblings.items():
        work = {top: statements(witnesses, top.blocks) for top in tops} if tops[1:] else {}
        kept = max(work, key=lambda top: (bool(top.children), _always_stores(witnesses, top)), default=None)
        if not kept:
            continue
        for top in work:
            others = [each for each in tops if work[each] & work[kept]]
            if work[top] and all(work[top].isdisjoint(work[each]) for each in others):
                onward = outer.blocks if outer else set(nests.function.blocks)
                verdicts = [_is_echo(witnesses, top, each, onward) for each in others]
                unclear += [top] if None in verdicts else []
                if any(verdicts):
                    for part in (top, *top.below()):
                        part.echoes |= part in parts
    return unclear


def statements(witnesses: Witnesses, blocks: Iterable[Block]) -> set[Hashable]:
    """Those whose work some blocks do. The loops of one array statement differ in their arithmetic instead."""
    found = {witness for block in blocks for witness in witnesses.of_block(block, True)}
    if not witnesses.site.extent.control:
        kinds: set[Hashable] = {kind for kind, _ in found if kind in (*FLOAT_KINDS, "order")}
        return kinds or {kind for kind, _ in found if kind == "store"}
    places = [place for kind, place in found if place and kind == "store"]
    places = places or [place for kind, place in found if place and kind in (*FLOAT_KINDS, "call")]
    return {witnesses.nests.statement(witnesses.site.frame, place) for place in places}


def _is_echo(witnesses: Witnesses, part: Part, other: Part, onward: set[Block]) -> bool | None:
    """Parts that share out the range of the index follow one another too, but each does all that is unconditional."""
    first, second = sorted((part, other), key=lambda each: each.header.order)
    if second.header not in forward(first.blocks, onward):
        return False
    if not witnesses.site.extent.control:
        return len(part.exits) == len(other.exits) == 1
    # Vectors made of several statements have the line of any one of them, but go to the same array.
    stored = [witnesses.arrays_stored(each) for each in (part, other)]
    if (stored[0] & stored[1]) - {""}:
        return False
    roots = [{re.split("[.%]", name)[0] for name in names} for names in stored]
    is_sure = bool(part.children or other.children) or (roots[0].isdisjoint(roots[1]) and "" not in roots[0] | roots[1])
    if _always_stores(witnesses, part) or _always_stores(witnesses, other):
        return is_sure or None
    return False if witnesses.nests.text(witnesses.site.frame) else None


def _always_stores(witnesses: Witnesses, part: Part) -> bool:
    """Or has an inner loop that is always called."""
    nests = witnesses.nests
    places: list[Place | None] = [place for kind, place in witnesses.of_trip(part) if kind == "store"]
    places += (nests.scope_of[child].site.start for child in part.children)
    return any(place and nests.always_reaches(witnesses.site, place) for place in places)
