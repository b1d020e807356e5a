"""A source loop's calls and iterations, as weighted sums of how often blocks and edges ran."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import nan

from tui_advisor.binary import isa
from tui_advisor.binary.graph import Block
from tui_advisor.binary.isa import Flow, Operation
from tui_advisor.binary.source.copies import Group, measure_innermost, measure_outer
from tui_advisor.binary.source.nests import Nests
from tui_advisor.binary.source.parts import Part, Scope, forward
from tui_advisor.binary.source.widths import find_jams
from tui_advisor.binary.source.witnesses import Witnesses

Run = tuple[Block, Block | None]  # an edge, or with None a block
Terms = list[tuple[Run, float]]
_IDLE = (Operation.MOVE, Operation.OTHER)


@dataclass
class Tally:
    """A weight is NaN where the figure cannot be told from the machine code."""

    calls: dict[Part | None, Terms] = field(default_factory=dict)  # by the part around the loop
    jams: dict[Part | None, int] = field(default_factory=dict)
    iterations: Terms = field(default_factory=list)


def tally_loops(nests: Nests) -> dict[Scope, Tally]:
    """Also sets each part's `factor` and `role`, and each loop's `blocks`."""
    beside: dict[Part | None, list[Block]] = defaultdict(list)
    for block in nests.function.blocks:
        beside[nests.part_of.get(block)].append(block)
    tallies: dict[Scope, Tally] = {}
    for scope in reversed(list(nests.root.walk())):
        if scope.extent:
            tallies[scope] = _LoopCount(nests, scope, beside, tallies).tally
    for scope, tally in tallies.items():
        _undo_interchange(nests, scope, tally, tallies)
    return tallies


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
        for outer, group in groups.items():
            self._count_iterations(outer, group)
        seeds: dict[Part | None, set[Block]] = defaultdict(set)
        for part in scope.parts:
            if part.parent not in self._own:
                seeds[part.parent] |= part.blocks
        for outer, group in groups.items():
            if outer not in self._own:
                seeds[outer] |= group.copies.keys()
        for outer, blocks in self._count_orphans():
            seeds[outer] |= blocks
        for outer, blocks in seeds.items():
            group = groups.get(outer, Group([], []))
            self.tally.jams[outer] = group.jam
            self.tally.calls[outer] = _scaled(self._calls(outer, blocks, group.parts), group.jam)
        self._name_roles(groups.values())

    def _groups(self) -> dict[Part | None, Group]:
        groups: dict[Part | None, Group] = {}
        for part in sorted(self._scope.parts, key=lambda part: part.header.order):
            if self._own.isdisjoint(part.children):
                groups.setdefault(part.parent, Group([], self._beside[part.parent])).parts.append(part)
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
        for part in self._scope.parts:
            if part.children:
                part.factor = max((self._done[inner].jams.get(part, 1) for inner in self._inner), default=1)
        return groups

    def _count_iterations(self, outer: Part | None, group: Group) -> None:
        terms: Terms = [((block, None), count) for block, count in group.copies.items()]
        for part in group.parts:
            if not group.counted:
                terms += _scaled(self._trips(part), part.factor)
        # Jump threading splits one loop into nested cycles, and then a trip of the outer one may miss the inner.
        if outer in self._own and outer and self._is_threaded(outer, group):
            inside = {block for part in group.parts for block in part.blocks}
            terms += self._trips(outer) + _scaled(_entries(inside), -1)
        self.tally.iterations += _scaled(terms, group.jam)

    def _is_threaded(self, outer: Part, group: Group) -> bool:
        """Not so for the loop over an OpenMP thread's chunks, nor for the dimensions of an array statement."""
        plain = not group.copies and all(part.factor == 1 for part in group.parts)
        return plain and bool(self._site.extent.control) and not self._site.extent.shared

    def _trips(self, part: Part) -> Terms:
        """The trips that start the body: all but those that the loop's own test ends first."""
        shared = [child for child in part.children if child.loop is part.loop]
        terms: Terms = [((entry, None), 1) for entry in part.loop.entries[:1]]
        terms += [((latch, part.header), -1) for child in shared for latch in child.latches]
        terms += [
            (run, 1) for run, _ in _entries(part.blocks) if run[1] in part.loop.entries[1:] and self._skips(part, run)
        ]
        before_body = self._before_body(part)
        unfinished = [edge for edge in part.exits if edge[0] in before_body or self._hands_over(part, *edge)]
        return terms + [(edge, -1) for edge in unfinished]

    def _hands_over(self, part: Part, block: Block, to: Block) -> bool:
        """Whether an exit leads, in mid-iteration, to another part that will count the same iteration."""
        if block in part.latches or not self._witnesses.in_body(self._nests.place(block)) or part.parent in self._own:
            return False
        others = {each.header for each in self._own if each is not part and each.parent is part.parent}
        between = {each for each in self._beside[part.parent] if not self._is_test(each)}
        return to in others or (to in between and bool(others & forward([to], between | others)))

    def _is_test(self, block: Block) -> bool:
        return block.last.flow is Flow.BRANCH and self._site.controls(self._nests.place(block))

    def _skips(self, part: Part, run: Run) -> bool:
        """Whether a side entrance leads into the body, past the header."""
        return run[1] is not None and any(map(self._is_body, forward([run[0]], part.blocks - {part.header})))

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
        if not site.extent.line:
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
            earlier = [before for before in block.predecessors if before.order < block.order and before in part.blocks]
            if found.issuperset(earlier) and not self._is_body(block):
                found.add(block)
        # Where the body left no trace, a copy of the test in front of the loop shows that it was rotated.
        guards = {place(block) for block in self._beside[part.parent] if self._is_test(block)}
        rotated = {block for block in part.latches if place(block) in guards or site.extent.trips}
        return found - rotated if site.extent.control else set()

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
            between = [b for b in block.predecessors if b in following and b.order < block.order and b not in core]
            core.update(between)
            pending += between
        guards, pending = set(), list(core)
        for block in pending:
            found = [
                before
                for before in block.predecessors
                if before not in core and before not in guards and self._nests.part_of.get(before) is outer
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
        return is_own and not (outer and any(block is source for source, _ in outer.exits))

    def _leads_in(self, block: Block, outer: Part | None) -> bool:
        passes = block.last.flow in (Flow.NEXT, Flow.JUMP) or (
            block.calls and self._site.controls(self._nests.place(block))
        )
        return self._nests.part_of.get(block) is outer and (passes or self._is_guard(block, outer))

    def _repeats(self, parts: list[Part], core: set[Block], outer: Part | None) -> Terms:
        """Where an outer loop was unrolled, the same main part comes again for each further call."""
        widest = max((part.factor for part in parts), default=0)
        mains = [part for part in parts if part.factor == widest]
        terms: Terms = []
        for index, part in enumerate(mains):
            earlier = [each for each in mains[:index] if self._signature(each) == self._signature(part)]
            following = forward([block for each in earlier for block in each.blocks], core)
            if part.header in following:
                start, above = None, part.header.dominator
                while above and above in following and self._leads_in(above, outer):
                    start, above = above, above.dominator
                terms += [((start, None), 1)] if start else _entries(part.blocks)
        return terms

    def _signature(self, part: Part) -> set[int]:
        lines = (self._nests.places.of[block.last.address].position.line for block in part.blocks)
        return {*lines, *(place.position.line for _, place in self._witnesses.of_trip(part) if place)}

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
