"""Second opinions on a loop's counts. Where one differs from a count in the run itself, that count is unknown."""

from collections.abc import Iterator
from math import isnan

from tui_advisor.binary import isa
from tui_advisor.binary.graph import Block
from tui_advisor.binary.isa import Flow
from tui_advisor.binary.source.groups import Group
from tui_advisor.binary.source.nests import Nests
from tui_advisor.binary.source.parts import Scope, Site
from tui_advisor.binary.source.terms import ANY_TRIPS, Doubt, Tally, Terms, entries, excess, function_calls, scaled
from tui_advisor.binary.source.trips import constant_trips
from tui_advisor.binary.source.widths import is_scalar
from tui_advisor.binary.source.witnesses import VOTES, Witnesses

_OPINIONS, _WEAKEST = 3, 0.25  # the witnesses that are asked, and the least of their votes beside the first one's


def doubts_from_work(witnesses: Witnesses, groups: list[Group], iterations: Terms) -> Iterator[Doubt]:
    """All the work at one place, over the least that any block does there, should come to the iterations too."""
    parts = [part for group in groups for part in group.parts]
    if not all(is_scalar(list(part.instructions())) for part in parts):
        return
    inside = {block for part in parts for block in part.blocks}
    blocks = inside | witnesses.blocks.intersection(block for group in groups for block in group.beside)
    seen = [each for each in witnesses.common(parts) if each[1] and each[0] != "branch"] or [
        each for part in parts for block in part.ordered for each in witnesses.of_block(block, True) if each[1]
    ]
    placed = sorted(dict.fromkeys(seen), key=lambda each: -VOTES[each[0]])[:_OPINIONS]
    asked = [each for each in placed if VOTES[each[0]] >= _WEAKEST * VOTES[placed[0][0]]]
    opinions = [witnesses.runs(witness, blocks, inside) for witness in asked]
    if not opinions and (marked := witnesses.first_marked(blocks)):  # a body with no code of its own
        opinions = [[((block, None), 1) for block in marked]]
    if opinions and not any(group.corrections for group in groups):
        yield Doubt([excess(each, [term for term in iterations if term[1] > 0]) for each in opinions])


def doubt_from_remainder(witnesses: Witnesses, group: Group) -> Terms:
    """Straight-line copies that finish a loop of any length can do all but one of a trip's iterations, and no more."""
    last = min(group.parts, key=lambda part: part.factor)
    if not group.copies or witnesses.site.extent.trips or constant_trips(last.loop):
        return []
    missing, widest = last.factor - 1 - sum(group.copies.values()), max(part.factor for part in group.parts)
    oversized: Terms = [((block, None), count) for block, count in group.copies.items() if 1 < widest < count / 2]
    return oversized + (scaled(entries(last.blocks), missing / 2) if missing > 0 else [])


def doubt_from_peeled(witnesses: Witnesses, iterations: Terms) -> Iterator[Doubt]:
    """With an inner loop peeled, little shows whether this one was unrolled or has copies beside it."""
    nests, parts = witnesses.nests, witnesses.scope.parts
    inside = {block for part in parts for block in part.blocks}
    tops = [part for part in parts if part.parent not in parts]
    for site in witnesses.peeled:
        outside = (block for block in nests.blocks_touching(site) - inside if block.last.flow is Flow.BRANCH)
        has_copies = any(site.controls(nests.place(block)) and _works_for(nests, site, block) for block in outside)
        if has_copies or (tops[1:] and not all(map(witnesses.stride, tops))):
            yield Doubt([iterations])
            return


def _works_for(nests: Nests, site: Site, block: Block) -> bool:
    working = (each for each in block.instructions if isa.work(each).flop or isa.work(each).stored)
    return any(site.in_body(nests.places.of[each.address]) for each in working)


def check_nest(nests: Nests, tallies: dict[Scope, Tally]) -> None:
    """A loop is called at most once in an iteration of the loop around it, and just once if nothing can skip it.

    One with constant bounds does the same iterations in each call.
    """
    own = {scope: [each.sums for each in tally.doubts if not each.of_calls] for scope, tally in tallies.items()}
    for scope in (each for each in nests.root.walk() if each.extent and not nests.is_shared(each)):
        site, tally, around = scope.site, tallies[scope], nests.around(scope.site)
        outer = next((each for each in scope.lineage()[1:] if each.extent), None)
        if not nests.text(site.frame):  # nested parts may then be two loops
            nested = (part for part in scope.parts if part.parent in scope.parts and site.extent.control)
            tally.doubts += [Doubt([tally.iterations])] if any(part.is_enclosed for part in nested) else []
        if not all(map(nests.text, site.frame.lineage)):
            # A loop between the two may have been unrolled, but then a part comes again.
            if outer and not tally.repeats:
                tally.doubts.append(Doubt([excess(tally.all_calls, tallies[outer].iterations)], of_calls=True))
            continue
        if not outer and not around:
            _limit_calls(tally, function_calls(nests.function))
        elif outer and around[-1:] == [outer.site] and outer.site.extent.control:
            most = tallies[outer].iterations
            surplus = [excess(tally.all_calls, most), excess(tally.entered, most)]
            tallies[outer].doubts += [] if tally.repeats else [Doubt(surplus)]
            _limit_calls(tally, most)
            if _is_always_called(nests, outer, scope) and not any(isnan(weight) for _, weight in most):
                # These include the calls with no iteration, of which the compiler may leave no trace.
                tally.calls = {None: most}
                tally.doubts = [each for each in tally.doubts if not each.of_calls]
                tally.doubts += (Doubt(sums, of_calls=True) for sums in (surplus, *own[outer]))
        if site.extent.trips and not site.extent.leaves:
            written = scaled(tally.all_calls, site.extent.trips)
            tally.doubts.append(Doubt([excess(tally.iterations, written)]))
            if not any(block.calls for part in scope.parts for block in part.blocks):
                tally.doubts.append(Doubt([excess(written, tally.iterations)]))


def _limit_calls(tally: Tally, most: Terms) -> None:
    """Where a part was wrongly taken for a further call, it may be doing the same iterations again."""
    surplus = excess(tally.all_calls, most)
    tally.doubts.append(Doubt([surplus], of_calls=True))
    if tally.repeats:
        tally.doubts.append(Doubt([scaled(surplus, ANY_TRIPS), tally.iterations]))


def _is_always_called(nests: Nests, outer: Scope, inner: Scope) -> bool:
    """A callee may throw or jump out before the inner loop, and a directive may leave that to one thread."""
    if nests.root.frame.routine.outlined and not any(nests.is_shared(each) for each in outer.lineage() if each.extent):
        return False
    last = max((part.header.order for part in inner.parts), default=0)
    calls_first = any(block.calls and block.order < last for part in outer.parts for block in part.blocks)
    return not calls_first and nests.always_reaches(outer.site, inner.site.start)
