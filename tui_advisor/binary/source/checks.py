"""Second opinions on a loop's counts. Where one differs from a count in the run itself, that count is unknown."""

from collections.abc import Iterator
from math import isnan

from tui_advisor.binary import isa
from tui_advisor.binary.source.groups import Group
from tui_advisor.binary.source.nests import Nests
from tui_advisor.binary.source.parts import Part, Scope
from tui_advisor.binary.source.terms import ANY_TRIPS, Doubt, Tally, Terms, entries, excess, scaled
from tui_advisor.binary.source.trips import constant_trips, unit_counters
from tui_advisor.binary.source.widths import is_scalar, is_wide, marked_steps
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
    opinions: list[Terms] = []
    placed = sorted(dict.fromkeys(seen), key=lambda each: -VOTES[each[0]])
    for witness in (each for each in placed[:_OPINIONS] if VOTES[each[0]] >= _WEAKEST * VOTES[placed[0][0]]):
        opinions.append(witnesses.runs(witness, blocks, inside))
    if opinions and not any(group.corrections for group in groups):
        yield Doubt([excess(each, iterations) for each in opinions])


def doubt_from_remainder(witnesses: Witnesses, group: Group) -> Terms:
    """Straight-line copies that finish a loop of any length must be able to do all but one of a trip's iterations."""
    last = min(group.parts, key=lambda part: part.factor)
    missing = last.factor - 1 - sum(group.copies.values())
    if not group.copies or not missing > 0 or witnesses.site.extent.trips or constant_trips(last.loop):
        return []
    return scaled(entries(last.blocks), missing / 2)


def doubt_from_peeled(witnesses: Witnesses, iterations: Terms) -> Iterator[Doubt]:
    """With an inner loop peeled, little shows whether this one was unrolled or has copies beside it."""
    nests, parts = witnesses.nests, witnesses.scope.parts
    inside = {block for part in parts for block in part.blocks}
    for site in witnesses.peeled:
        outside = (each for block in nests.blocks_touching(site) - inside for each in block.instructions)
        working = (each for each in outside if isa.work(each).flop or isa.work(each).stored)
        beside = any(site.in_body(nests.places.of[each.address]) for each in working)
        tops = [part for part in parts if part.parent not in parts]
        is_single = all(_does_one_iteration(witnesses, top) for top in tops)
        if beside or not (is_single or (tops[1:] and all(map(witnesses.stride, tops)))):
            yield Doubt([iterations])


def _does_one_iteration(witnesses: Witnesses, part: Part) -> bool:
    passes_one = any(stride == each.memory[0].size and not is_wide(each) for each, stride in witnesses.streams(part))
    return passes_one or bool(unit_counters(part.loop)) or marked_steps(witnesses, part, witnesses.scope) == 1


def check_nest(nests: Nests, tallies: dict[Scope, Tally]) -> None:
    """A loop is called at most once in an iteration of the loop around it, and just once if nothing can skip it.

    One with constant bounds does the same iterations in each call.
    """
    own = {scope: [each.sums for each in tally.doubts if not each.of_calls] for scope, tally in tallies.items()}
    for scope in (each for each in nests.root.walk() if each.extent):
        site, tally, around = scope.site, tallies[scope], nests.around(scope.site)
        if nests.is_shared(scope):
            continue
        if not all(map(nests.text, site.frame.lineage)):
            # Nested parts may then be the cycles of one loop, or two loops.
            if (
                not nests.text(site.frame)
                and site.extent.control
                and any(_is_enclosed(p) for p in scope.parts if p.parent in scope.parts)
            ):
                tally.doubts.append(Doubt([tally.iterations]))
            continue
        outer = next((each for each in scope.lineage()[1:] if each.extent), None)
        if not outer and not around:
            _limit_calls(tally, entries(set(nests.function.blocks)))
        elif outer and around[-1:] == [outer.site] and outer.site.extent.control:
            most = tallies[outer].iterations
            surplus = [excess(tally.all_calls, most), excess(tally.entered, most)]
            tallies[outer].doubts += [] if tally.repeats else [Doubt(surplus)]
            _limit_calls(tally, most)
            is_known = not any(isnan(weight) for _, weight in most)
            if is_known and nests.always_reaches(outer.site, site.start) and not _may_be_cut_off(nests, outer, scope):
                # These include the calls with no iteration, of which the compiler may leave no trace.
                tally.calls = {None: most}
                tally.doubts = [*(each for each in tally.doubts if not each.of_calls), Doubt(surplus, of_calls=True)]
                tally.doubts += (Doubt(sums, of_calls=True) for sums in own[outer])
        if site.extent.trips and not site.extent.leaves:
            written = scaled(tally.all_calls, site.extent.trips)
            tally.doubts.append(Doubt([excess(tally.iterations, written)]))
            if not any(block.calls for part in scope.parts for block in part.blocks):
                tally.doubts.append(Doubt([excess(written, tally.iterations)]))


def _is_enclosed(part: Part) -> bool:
    """Unlike a cycle that jump threading made, which has its own way out of the loop."""
    return all(part.parent and to in part.parent.blocks for _, to in part.exits)


def _limit_calls(tally: Tally, most: Terms) -> None:
    """Where a part was wrongly taken for a further call, it may be doing the same iterations again."""
    surplus = excess(tally.all_calls, most)
    tally.doubts.append(Doubt([surplus], of_calls=True))
    if tally.repeats:
        tally.doubts.append(Doubt([scaled(surplus, ANY_TRIPS), tally.iterations]))


def _may_be_cut_off(nests: Nests, outer: Scope, inner: Scope) -> bool:
    """A callee may throw or jump out before the inner loop, and a directive may leave that to one thread."""
    if nests.root.frame.routine.outlined and not any(nests.is_shared(each) for each in outer.lineage() if each.extent):
        return True
    last = max((part.header.order for part in inner.parts), default=0)
    return any(block.calls and block.order < last for part in outer.parts for block in part.blocks)
