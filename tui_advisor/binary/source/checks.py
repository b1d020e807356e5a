"""Second opinions on a loop's counts. Where one differs from a count in the run itself, that count is unknown."""

from collections.abc import Iterator
from math import isnan

from tui_advisor.binary import isa
from tui_advisor.binary.graph import Block
from tui_advisor.binary.isa import Flow
from tui_advisor.binary.source.groups import Group
from tui_advisor.binary.source.masks import masks_its_tail
from tui_advisor.binary.source.nests import Nests
from tui_advisor.binary.source.parts import Scope, Site, forward
from tui_advisor.binary.source.terms import ANY_TRIPS, Doubt, Tally, Terms, entries, excess, function_calls, scaled
from tui_advisor.binary.source.trips import constant_trips
from tui_advisor.binary.source.unrolled import written_calls
from tui_advisor.binary.source.widths import elements_passed, is_scalar
from tui_advisor.binary.source.witnesses import FLOAT_KINDS, VOTES, Witnesses

_GUARDS = 2  # of an inner loop, which may have the place of the outer one's header
_JAMS = (2, 3, 4)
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
    # Vector code has lost some of the body's operations, such as its branches. Those cannot vouch for the count.
    vectors = {block for block in blocks - inside if not is_scalar(block.instructions)}
    opinions = [each for each in opinions if any(run[0] in vectors for run, _ in each)] or opinions
    if not opinions and (marked := witnesses.first_marked(blocks)):  # a body with no code of its own
        opinions = [[((block, None), 1) for block in marked]]
    if opinions and not any(group.corrections for group in groups):
        yield Doubt([excess(each, [term for term in iterations if term[1] > 0]) for each in opinions])


def doubt_from_remainder(witnesses: Witnesses, group: Group) -> Terms:
    """Straight-line copies that finish a loop of any length can do all but one of a trip's iterations, and no more."""
    main = max(group.parts, key=lambda part: part.factor)
    onward = {*group.beside, *(block for part in group.parts for block in part.blocks)}
    after = forward(main.blocks, onward)
    # A scalar version for arrays that overlap is no remainder.
    joined = (part for part in group.parts if part.header in after or main.header in forward(part.blocks, onward))
    last = min((main, *joined), key=lambda part: part.factor)
    if witnesses.site.extent.trips or constant_trips(last.loop) or masks_its_tail(witnesses, last.ordered):
        return []
    if not group.copies and not _stores_after(witnesses, group):
        return []
    missing, widest = last.factor - 1 - sum(group.copies.values()), max(part.factor for part in group.parts)
    oversized: Terms = [((block, None), count) for block, count in group.copies.items() if 1 < widest < count / 2]
    guard = last.header  # short calls go straight from it to the copies
    while guard.dominator in onward and guard.dominator and not all(map(guard.dominates, after & group.copies.keys())):
        guard = guard.dominator
    calls: Terms = entries(last.blocks) if guard is last.header else [((guard, None), 1)]
    return oversized + (scaled(calls, missing / 2) if missing > 0 else [])


def _stores_after(witnesses: Witnesses, group: Group) -> bool:
    """Whether straight-line code that follows the loop makes a store that the loop makes too."""
    inside = [block for part in group.parts for block in part.blocks]
    stores = {each for block in inside for each in witnesses.of_block(block, True) if each[0] == "store" and each[1]}
    after = forward(inside, set(group.beside)) & witnesses.blocks
    return any(not stores.isdisjoint(witnesses.of_block(block)) for block in after)


def doubt_from_strides(witnesses: Witnesses, group: Group) -> Terms:
    """A loop that the text shows to walk arrays one element at a time does an iteration for each that it passes."""
    passed = {part: elements_passed(witnesses, part) for part in group.parts if not witnesses.uses_intrinsics(part)}
    return [((part.header, None), count - part.factor) for part, count in passed.items() if count > part.factor]


def doubt_from_peeled(witnesses: Witnesses, tally: Tally) -> Iterator[Doubt]:
    """With an inner loop peeled, little shows whether this one was unrolled or has copies beside it."""
    nests, parts = witnesses.nests, witnesses.scope.parts
    inside = {block for part in parts for block in part.blocks}
    tops = [part for part in parts if part.parent not in parts]
    for site in witnesses.peeled:
        outside = (block for block in nests.blocks_touching(site) - inside if block.last.flow is Flow.BRANCH)
        has_copies = any(site.controls(nests.place(block)) and _works_for(nests, site, block) for block in outside)
        if has_copies:  # a call may run nothing else
            yield Doubt([tally.all_calls], of_calls=True)
        if has_copies or (tops[1:] and not all(map(witnesses.stride, tops))) or _looks_rearranged(witnesses):
            yield Doubt([tally.iterations])
            return


def _looks_rearranged(witnesses: Witnesses) -> bool:
    """Whether its own tests stand between the peeled copies, as after an interchange, or its steps were jammed."""
    nests, site, parts = witnesses.nests, witnesses.site, witnesses.scope.parts
    inside = {block for part in parts for block in part.blocks}
    branches = (block for block in inside if block.last.flow is Flow.BRANCH and inside.issuperset(block.successors))
    interchanged = sum(site.controls(nests.place(block)) for block in branches) > _GUARDS
    header = (each for block in inside for each in block.instructions if site.controls(nests.places.of[each.address]))
    updates = filter(None, map(isa.linear_update, header))
    steps = {abs(each.constant) / site.extent.step for each in updates if each.terms == ((each.register, 1),)}
    jammed = 1 not in steps and not steps.isdisjoint(_JAMS)
    return interchanged or (jammed and all(part.factor == 1 for part in parts))


def doubt_from_versions(witnesses: Witnesses) -> Iterator[Doubt]:
    """A version of the loop around may do this one's arithmetic with no loop for it, and all in registers."""
    parts = next((each.parts for each in witnesses.scope.lineage()[1:] if each.extent), [])
    for part in parts:
        if not part.children and part.parent not in parts and not part.echoes:
            for block in filter(part.always_runs, part.ordered):
                if lanes := max(witnesses.of_block(block)[kind, None] for kind in FLOAT_KINDS):
                    yield Doubt([[((block, None), lanes)]])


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
        if around and around[-1] not in nests.realised:
            _count_from_text(nests, scope, tallies, own[outer] if outer else [])
        elif not outer and not around:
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
            doubts = [[excess(tally.iterations, written)]]
            if not any(block.calls for part in scope.parts for block in part.blocks):
                doubts.append([excess(written, tally.iterations)])
            tally.doubts += map(Doubt, doubts)
            own[scope] += doubts  # for the loops whose calls are its iterations


def _count_from_text(nests: Nests, scope: Scope, tallies: dict[Scope, Tally], doubts: list[list[Terms]]) -> None:
    """The loop around it was unrolled into copies that may be unlike, or else icx collapsed the two into one.

    `doubts` are those of the iterations of the next loop out.
    """
    tally = tallies[scope]
    has_calls = any(block.calls for part in scope.parts for block in part.blocks)
    outer_shared = nests.root.frame.routine.outlined  # a directive may leave it to one thread
    if not has_calls and not outer_shared and (written := written_calls(nests, scope.site, tallies)):
        tally.calls = {None: written}
        tally.doubts += (Doubt(sums, of_calls=True) for sums in doubts)
        vectors = [part for part in scope.parts if not is_scalar(list(part.instructions()))]
        if "GNU" in nests.places.producer and len(vectors or scope.parts) < nests.around(scope.site)[-1].extent.trips:
            tally.doubts.append(Doubt([tally.iterations]))  # some of the copies were jammed into one
    elif nests.places.collapses_nests and nests.around(scope.site)[-1].extent.bounds:
        tally.doubts.append(Doubt([scaled(tally.all_calls, ANY_TRIPS)], of_calls=True))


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
