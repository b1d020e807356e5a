"""A source loop's calls and iterations, as weighted sums of how often blocks and edges ran."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import nan, prod

from tui_advisor.binary import graph, isa
from tui_advisor.binary.graph import Block
from tui_advisor.binary.isa import Flow, Operation
from tui_advisor.binary.source.copies import Group, measure_innermost, measure_outer
from tui_advisor.binary.source.nests import Nests
from tui_advisor.binary.source.parts import Part, Scope, forward, goes_round
from tui_advisor.binary.source.widths import by_trip_counts, find_jams
from tui_advisor.binary.source.witnesses import Witnesses

Run = tuple[Block, Block | None]  # an edge, or with None a block
Terms = list[tuple[Run, float]]
_SHORT_LOOP = 32
_BULK_CALL = re.compile("mem(set|cpy|move)")
_IDLE = (Operation.MOVE, Operation.OTHER)


@dataclass
class Tally:
    """A weight is NaN where the figure cannot be told from the machine code."""

    calls: dict[Part | None, Terms] = field(default_factory=dict)  # by the part around the loop
    merged: dict[Part | None, int] = field(
        default_factory=dict
    )  # iterations of the outer loop in one trip of that part
    iterations: Terms = field(default_factory=list)


def tally_loops(nests: Nests) -> dict[Scope, Tally]:
    """Also sets each part's `factor` and `role`, and each loop's `blocks`."""
    beside: dict[Part | None, list[Block]] = defaultdict(list)
    for block in nests.function.blocks:
        beside[nests.part_of.get(block)].append(block)
    for part in nests.scope_of:
        if (whole := _whole(nests, part)) is not part:
            beside[whole] = beside[whole] + beside[part]
    tallies: dict[Scope, Tally] = {}
    for scope in reversed(list(nests.root.walk())):
        if scope.extent:
            tallies[scope] = _LoopCount(nests, scope, beside, tallies).tally
    for scope, tally in tallies.items():
        _undo_interchange(nests, scope, tally, tallies)
    return tallies


def _whole(nests: Nests, part: Part | None) -> Part | None:
    """Jump threading splits one loop into nested cycles. This is the outermost of them."""
    while part and part.parent and nests.scope_of[part.parent] is nests.scope_of[part]:
        part = part.parent
    return part


def _undo_interchange(nests: Nests, scope: Scope, tally: Tally, tallies: dict[Scope, Tally]) -> None:
    """The inner source loop's iterations and the outer one's calls can still be told. The other two figures cannot."""
    for inner in scope.inner_loops():
        written, own = inner.site.extent.whole, scope.site.extent.whole
        if inner.frame is scope.frame and scope.site.extent.line and written[0] < own[0] and own[1] <= written[1]:
            other = tallies[inner]
            tally.iterations, other.iterations = other.iterations, _scaled(other.iterations, nan)
            other.calls, tally.calls = tally.calls, {part: _scaled(terms, nan) for part, terms in tally.calls.items()}


def _scaled(terms: Terms, factor: float) -> Terms:
    return [(run, weight * factor) for run, weight in terms]


def _entries(blocks: set[Block]) -> Terms:
    """How often control came in from outside."""
    terms: Terms = []
    for block in sorted(blocks, key=lambda block: block.order):
        inside = [before for before in block.predecessors if before in blocks]
        if not block.order or len(inside) < len(block.predecessors):
            outside = [before for before in block.predecessors if before not in blocks]
            if not block.order or not inside:
                terms += [((block, None), 1), *(((before, block), -1) for before in inside)]
            else:
                terms += [((before, block), 1) for before in outside]
    return terms


class _LoopCount:
    def __init__(
        self, nests: Nests, scope: Scope, beside: dict[Part | None, list[Block]], done: dict[Scope, Tally]
    ) -> None:
        self._nests, self._scope, self._site, self._beside, self._done = nests, scope, scope.site, beside, done
        self._own = set(scope.parts)
        self._inner = list(scope.inner_loops())
        self._witnesses = Witnesses(nests, scope)
        self.tally = Tally()
        groups = self._groups()
        self._count_iterations(groups)
        seeds: dict[Part | None, set[Block]] = defaultdict(set)
        for part in scope.parts:
            seeds[self._outer(part)] |= part.blocks
        for group in groups:
            if group.parts[0].parent not in self._own:
                seeds[self._outer(group.parts[0])] |= group.copies.keys()
        for outer, blocks in self._count_orphans():
            seeds[outer] |= blocks
        for outer, blocks in seeds.items():
            within = [group for group in groups if self._outer(group.parts[0]) is outer]
            jam, parts = max((group.jam for group in within), default=1), [p for group in within for p in group.parts]
            self.tally.calls[outer] = _scaled(self._calls(outer, blocks, parts), jam)
            self.tally.merged[outer] = jam * self._times_unrolled(parts, outer)
        self._count_replaced(groups)
        self._name_roles(groups)

    def _count_replaced(self, groups: list[Group]) -> None:
        """Versions of a short loop may be unrolled beyond recognition, and of any loop replaced by memset or memcpy."""
        extent = self._site.extent
        if 0 < extent.trips <= _SHORT_LOOP and not extent.leaves and not extent.shared:
            self.tally.iterations = [
                term for terms in self.tally.calls.values() for term in _scaled(terms, extent.trips)
            ]
            return
        for group in groups:
            inside = {block for part in group.parts for block in part.blocks}
            calls = [block for block in group.beside if block.callee and _BULK_CALL.search(block.callee.symbol)]
            for block in calls if not self._inner else ():
                joined = block in forward(inside, set(group.beside)) or inside & forward(
                    [block], inside.union(group.beside)
                )
                if self._witnesses.in_body(self._nests.place(block)) and not joined:
                    self.tally.iterations.append(((block, None), nan))

    def _outer(self, part: Part) -> Part | None:
        """The part of another loop that this one lies in."""
        return _whole(self._nests, next((each for each in part.above() if each not in self._own), None))

    def _groups(self) -> list[Group]:
        groups: dict[Part | None, Group] = {}
        leaves = {part for part in self._own if self._own.isdisjoint(part.children)}
        for part in sorted(self._scope.parts, key=lambda part: part.header.order):
            part.factor = max((self._done[each].merged.get(part, 1) for each in self._inner), default=1)
            if part in leaves:
                outer = _whole(self._nests, part.parent)
                if outer not in groups:
                    beside = [block for block in self._beside[outer] if self._nests.part_of.get(block) not in leaves]
                    groups[outer] = Group([], beside)
                groups[outer].parts.append(part)
        innermost = []
        for outer, group in groups.items():
            if not any(part.children for part in group.parts):
                measure_innermost(self._witnesses, group)
                innermost.append(group)
            elif not any(outer in self._done[inner].calls for inner in self._inner):
                measure_outer(self._witnesses, group)
        jams = find_jams(self._witnesses, [group.parts[0] for group in innermost]) if innermost else []
        for group, jam in zip(innermost, jams, strict=True):
            group.jam = jam
        for group in groups.values():
            self._apply_trip_counts(group)
        return list(groups.values())

    def _apply_trip_counts(self, group: Group) -> None:
        """Constant trip counts overrule what the work suggests."""
        part = group.parts[0]
        if (known := by_trip_counts(self._nests, part)) and (known[0] != part.factor or not known[1]):
            part.factor, left_over = known
            entering = next(block for block in part.header.predecessors if block not in part.blocks)
            group.copies = {entering: left_over} if len(entering.successors) == 1 else {}
            group.counted = False
        outer = [by_trip_counts(self._nests, each) for each in part.above()]
        if outer and outer[0] and "GNU" in self._nests.places.producer:
            group.jam = prod(known[0] for known in outer if known)

    def _count_iterations(self, groups: list[Group]) -> None:
        tangled = {top for top in self._own if top.parent not in self._own and self._ends_by_tests(top)}
        for top in tangled:
            self.tally.iterations += self._ends(top)
        for group in groups:
            parts = [part for part in group.parts if _whole(self._nests, part) not in tangled]
            inside = {block for top in tangled for block in top.blocks}
            terms: Terms = [((block, None), count) for block, count in group.copies.items() if block not in inside]
            for part in parts:
                if group.counted:
                    terms += [(edge, -1) for edge in part.exits if self._hands_over(part, *edge)]
                else:
                    terms += _scaled(self._trips(part), part.factor)
            outer = _whole(self._nests, parts[0].parent) if parts else None
            if outer and outer in self._own and self._is_threaded(group):  # a trip of it may miss the inner cycles
                terms += self._trips(outer) + _scaled(_entries({b for part in parts for b in part.blocks}), -1)
            self.tally.iterations += _scaled(terms, group.jam)

    def _ends_by_tests(self, top: Part) -> bool:
        """Whether a loop of nested cycles ends every iteration with one and the same test."""
        cycles = [top, *(part for part in top.below() if part in self._own)]
        if self._site.extent.shared or not cycles[1:] or any(p.factor != 1 for p in cycles):
            return False
        tests = self._tests(top)
        if len({self._nests.place(block) for block in tests}) != 1 or not tests.isdisjoint(self._before_body(top)):
            return False
        inner = {block for part in top.below() if part not in self._own for block in part.latches}
        return all(
            cycle.isdisjoint(top.loop.entries) and cycle & inner
            for cycle in graph.cycles([b for b in top.ordered if b not in tests])
        )

    def _tests(self, top: Part) -> set[Block]:
        return {block for block, _ in top.exits if self._is_test(block) and self._nests.places.locates_branch(block)}

    def _ends(self, top: Part) -> Terms:
        """Each run of the loop's test, and each exit from its body."""
        tests = self._tests(top)
        early = [edge for edge in top.exits if edge[0] not in tests and not self._hands_over(top, *edge)]
        return [*(((block, None), 1) for block in tests), *((edge, 1) for edge in early)]

    def _is_threaded(self, group: Group) -> bool:
        """Not so for the loop over an OpenMP thread's chunks, nor for the dimensions of an array statement."""
        plain = not group.copies and all(part.factor == 1 for part in group.parts)
        return plain and bool(self._site.extent.control) and not self._site.extent.shared

    def _trips(self, part: Part) -> Terms:
        """The trips that start the body: all but those that the loop's own test ends first."""
        terms = _entries(part.blocks)
        terms += [
            ((b, to), 1) for b in part.latches for to in b.following if to in part.loop.entries and goes_round(b, to)
        ]
        if len(part.loop.entries) == 1 and len(part.latches) == len(part.loop.latches):
            terms = [((part.header, None), 1)]
        before_body = self._before_body(part)
        unfinished = [edge for edge in part.exits if edge[0] in before_body or self._hands_over(part, *edge)]
        return terms + [(edge, -1) for edge in unfinished]

    def _hands_over(self, part: Part, block: Block, to: Block) -> bool:
        """Whether an exit leads, in mid-iteration, to another part that will count the same iteration."""
        if block in part.latches or not self._witnesses.in_body(self._nests.place(block)) or part.parent in self._own:
            return False
        outer = self._outer(part)
        others = {each.header for each in self._own if each.parent not in self._own and self._outer(each) is outer} - {
            part.header
        }
        between = {each for each in self._beside[outer] if not self._is_test(each)}
        return to in others or (to in between and bool(others & forward([to], between | others)))

    def _is_test(self, block: Block) -> bool:
        return block.last.flow is Flow.BRANCH and self._site.controls(self._nests.place(block))

    def _is_body(self, block: Block) -> bool:
        """Whether it does some of the body's work. Moves between registers are given any line."""
        places, extent = self._nests.places, self._site.extent
        marks = (mark for each in block.instructions[1:] for mark in places.statements.get(each.address, ()))
        working = (each for each in block.instructions if each.memory or isa.work(each).operation not in _IDLE)
        return any(self._witnesses.in_body(places.of[each.address]) for each in working) or any(
            extent.holds(mark) and not extent.controls(mark) for mark in marks
        )

    def _before_body(self, part: Part) -> set[Block]:
        """The tests at the top of a loop that was not rotated."""
        site, place = self._site, self._nests.place
        if not site.extent.control:
            top = part.header
            return (
                {top}
                if top not in part.latches
                and all(latch.last.flow is not Flow.BRANCH for latch in part.latches)
                and len(part.exits) == 1
                else set()
            )
        found: set[Block] = set()
        for block in part.ordered:
            earlier = [
                before for before in block.predecessors if before in part.blocks and not goes_round(before, block)
            ]
            if found.issuperset(earlier) and not self._is_body(block):
                found.add(block)
        # Where the body left no trace, a copy of the test in front of the loop shows that it was rotated.
        guards = {place(block) for block in self._beside[self._outer(part)] if self._is_test(block)}
        rotated = {block for block in part.latches if place(block) in guards or site.extent.trips}
        return found - rotated

    def _count_orphans(self) -> Iterator[tuple[Part | None, set[Block]]]:
        """Each call of an inner loop from outside this one's parts is an iteration that was peeled or left over."""
        counted: set[Part | None] = set()
        for inner in sorted(self._inner, key=lambda inner: inner.site.extent.whole):
            calls = self._done[inner].calls
            for outer, terms in calls.items():
                if outer not in self._own:
                    if outer not in counted and not self._own.isdisjoint(calls):
                        counted.add(outer)
                        self.tally.iterations += terms
                    inside = {block for part in self._own for block in part.blocks}
                    yield outer, {b for b in inner.blocks - inside if not outer or b in outer.blocks}

    def _calls(self, outer: Part | None, seeds: set[Block], parts: list[Part]) -> Terms:
        """Entries into the loop's code, from its guards on: they are all that a call with no iteration runs."""
        allowed = seeds.union(self._beside[outer])
        following = forward(list(seeds), allowed)
        core, pending = set(seeds), list(seeds)
        for block in pending:
            between = [b for b in block.predecessors if b in following and b not in core and not goes_round(b, block)]
            core.update(between)
            pending += between
        guards, pending = set(), list(core)
        for block in pending:
            found = [
                before
                for before in block.predecessors
                if before not in core and before not in guards and before in allowed
                if self._leads_in(before, outer)
                or (not before.calls and all(to in core or to in guards for to in before.successors))
            ]
            guards.update(found)
            pending += found
        self._scope.blocks |= core | {block for block in guards | following if self._is_guard(block, outer)}
        again = [((block, to), 1.0) for block in core for to in block.successors if to in guards]
        return _entries(core | guards) + again + self._repeats(parts, core, outer)

    def _is_guard(self, block: Block, outer: Part | None) -> bool:
        is_own = block.last.flow is Flow.BRANCH and self._site.holds(self._nests.place(block))
        leaves_outer = block in self._nests.part_of and block in self._nests.part_of[block].tests
        return is_own and not leaves_outer and not any(map(isa.tests_low_bit, block.instructions[-2:]))

    def _leads_in(self, block: Block, outer: Part | None) -> bool:
        passes = block.last.flow in (Flow.NEXT, Flow.JUMP) or (
            block.calls and self._site.controls(self._nests.place(block))
        )
        return _whole(self._nests, self._nests.part_of.get(block)) is outer and (passes or self._is_guard(block, outer))

    def _repeats(self, parts: list[Part], core: set[Block], outer: Part | None) -> Terms:
        """Where an outer loop was unrolled, the same main part comes again for each further call."""
        terms: Terms = []
        for part, earlier in self._alike_mains(parts):
            following = forward([block for each in earlier for block in each.blocks], core)
            if part.header in following:
                start, above = None, part.header.dominator
                while above and above in following and self._leads_in(above, outer):
                    start, above = above, above.dominator
                terms += [((start, None), 1)] if start else _entries(part.blocks)
        return terms

    def _alike_mains(self, parts: list[Part]) -> Iterator[tuple[Part, list[Part]]]:
        """Each of the widest parts, with those like it that come before."""
        widest = max((part.factor for part in parts), default=0)
        mains = [part for part in parts if part.factor == widest]
        signatures = {part: self._signature(part) for part in mains} if mains[1:] else {}
        for index, part in enumerate(mains):
            yield part, [each for each in mains[:index] if signatures[each] == signatures[part]]

    def _times_unrolled(self, parts: list[Part], outer: Part | None) -> int:
        """The most calls on one way through a trip of the outer loop, if no loop between the two explains them."""
        if (
            not outer
            or "GNU" in self._nests.places.producer
            or self._nests.around(self._site)[-1:] != [self._nests.scope_of[outer].site]
        ):
            return 1
        calls: dict[Part, int] = {}
        for part, earlier in self._alike_mains(parts):
            before = (calls[each] for each in earlier if part.header in forward(each.blocks, outer.blocks))
            calls[part] = 1 + max(before, default=0)
        return max(calls.values(), default=1)

    def _signature(self, part: Part) -> set[int]:
        places = (
            self._nests.places.of[each.address] for each in part.instructions() if each.memory or isa.work(each).flop
        )
        return {place.position.line for place in places if self._witnesses.in_body(place)}

    def _name_roles(self, groups: Iterable[Group]) -> None:
        everything = set(self._nests.function.blocks)
        leaves = [part for group in groups for part in group.parts]
        if len(leaves) < 2:
            return
        body = max(leaves, key=lambda part: (part.factor, part.loop.depth, len(list(part.instructions()))))
        for part in leaves:
            widest = max(each.factor for each in leaves if each.parent is part.parent)
            mains = [each for each in leaves if each.parent is part.parent and each.factor == widest]
            if part.factor == widest:
                part.role = "body" if part.factor == body.factor and (widest > 1 or part is body) else "version"
            elif any(part.header in forward([main.header], everything) for main in mains):
                part.role = "remainder"
            else:
                leads = any(main.header in forward([part.header], everything) for main in mains)
                part.role = "peel" if leads else "version"
