"""How many iterations a source loop did, once its parts' factors and its copies are known."""

from tui_advisor.binary import graph, isa
from tui_advisor.binary.affine import affine_loop, uses_frame_slot
from tui_advisor.binary.graph import Block
from tui_advisor.binary.isa import Flow, Operation
from tui_advisor.binary.source.groups import Group
from tui_advisor.binary.source.parts import Part, forward, goes_round
from tui_advisor.binary.source.places import Place
from tui_advisor.binary.source.terms import Terms, entries, scaled
from tui_advisor.binary.source.trips import unit_counters
from tui_advisor.binary.source.witnesses import Witnesses

_IDLE = (Operation.MOVE, Operation.OTHER)


class Iterations:
    def __init__(self, witnesses: Witnesses) -> None:
        self._witnesses, self._nests, self._scope, self._site = (
            witnesses,
            witnesses.nests,
            witnesses.scope,
            witnesses.site,
        )
        self._own_parts = [part for part in self._scope.parts if not part.echoes]
        self._own = set(self._own_parts)
        extent = self._site.extent
        self._is_one_loop = bool(extent.control) and not extent.shared and not extent.implicit

    def count(self, groups: list[Group], known: dict[Part, Terms]) -> Terms:
        """`known` are those of some whole parts, should their own tests not tell."""
        tops = (top for top in self._own_parts if top.parent not in self._own)
        tangled = known | {top: scaled(self._ends(top), top.factor) for top in tops if self._ends_by_tests(top)}
        total = [term for terms in tangled.values() for term in terms]
        if not any(group.copies.keys() - {b for p in group.parts for b in p.blocks} for group in groups):
            total += (term for part in self._own_parts if part.parent not in self._own for term in self._idle(part))
        for group in groups:
            parts = [part for part in group.parts if self._nests.whole(part) not in tangled]
            inside = {block for top in tangled for block in top.blocks}
            terms: Terms = [((block, None), count) for block, count in group.copies.items() if block not in inside]
            for part in parts:
                if group.counted:
                    terms += [(edge, -1) for edge in part.exits if self._hands_over(part, *edge)]
                else:
                    terms += scaled(self._trips(part), part.factor)
                    terms += entries(part.blocks) if not group.copies and self._starts_with_step(part) else ()
            outer = self._nests.whole(parts[0].parent) if parts else None
            if outer and outer in self._own and self._is_threaded(group):  # a trip of it may miss the inner cycles
                terms += self._trips(outer) + scaled(entries({b for part in parts for b in part.blocks}), -1)
            total += scaled(terms + group.corrections, group.jam)
        return total

    def misses_last(self) -> bool:
        """Whether an endless loop was rotated to end on its first statement, so that the last iteration has no trip."""
        exits = [(top, block) for top in self._own if top.parent not in self._own for block, _ in top.exits]
        if not self._site.extent.leaves or not exits or any(block not in top.latches for top, block in exits):
            return False
        places = (self._nests.places.of[each.address] for top, _ in exits for each in top.instructions())
        first = min((at.within(self._site.frame).line for at in places if self._witnesses.in_body(at)), default=0)
        last = {self._nests.place(block).within(self._site.frame).line for _, block in exits}
        return last == {first} and first < self._site.extent.whole[1][0] - 1 and not self._is_test(exits[0][1])

    def _ends_by_tests(self, top: Part) -> bool:
        """Whether a loop of nested cycles ends every iteration with one and the same test."""
        cycles = [top, *(part for part in top.below() if part in self._own)]
        if (
            self._site.extent.shared
            or self._site.extent.implicit
            or not (cycles[1:] or top.loop.entries[1:])
            or (any(p.factor != 1 for p in cycles) and set(cycles).issuperset(top.below()))
        ):
            return False
        tests = self._tests(top)
        if len({self._nests.place(block) for block in tests}) != 1 or not tests.isdisjoint(self._before_body(top)):
            return False
        if any(block in tests and not self._is_body(block) for block in top.loop.entries):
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
        early = [edge for edge in top.exits if not self._is_test(edge[0]) and not self._hands_over(top, *edge)]
        return [*(((block, None), 1) for block in tests), *((edge, 1) for edge in early)]

    def _is_threaded(self, group: Group) -> bool:
        """Not so for the loop over an OpenMP thread's chunks, nor for the dimensions of an array statement."""
        plain = not group.copies and all(part.factor == 1 for part in group.parts)
        return plain and self._is_one_loop

    def _trips(self, part: Part) -> Terms:
        """The trips that start the body: all but those that the loop's own test ends first."""
        terms = entries(part.blocks)
        terms += [
            ((b, to), 1) for b in part.latches for to in b.following if to in part.loop.entries and goes_round(b, to)
        ]
        if len(part.loop.entries) == 1 and len(part.latches) == len(part.loop.latches):
            terms = [((part.header, None), 1)]
        before_body = self._before_body(part)
        unfinished = [edge for edge in part.exits if edge[0] in before_body or self._hands_over(part, *edge)]
        return terms + [(edge, -1) for edge in unfinished]

    def _idle(self, part: Part) -> Terms:
        """The first or last of a call may have no trip, if all it would do is find its inner loop empty."""
        inner_loops, extent = list(self._scope.inner_loops()), self._site.extent
        if any(each.parent is part.parent for inner in inner_loops for each in inner.parts):
            return []
        is_outer = extent.first is not None and (inner_loops or self._witnesses.peeled)
        if is_outer and part.factor == 1 and not (part.header in part.tests and part.header in self._before_body(part)):
            late = (each for each, value in unit_counters(part.loop).items() if value and value - 1 == extent.first)
            if any(self._nests.variables.in_register(each, part.header.address) == extent.counter for each in late):
                return entries(part.blocks)
        for inner in inner_loops:
            marked = self._nests.start_marks(inner.site)
            if part.exits and all(b in marked and inner.site.controls(self._nests.place(b)) for b, _ in part.exits):
                guards = (block for block in marked - part.blocks if block.dominates(part.header))
                return [((block, None), 1) for block in guards]
        return []

    def _starts_with_step(self, part: Part) -> bool:
        """Whether a guarded loop is entered at its step, the first iteration having had nothing to do."""
        top, places = part.header, self._nests.places
        if (
            top in part.latches
            or top not in part.tests
            or top not in self._before_body(part)
            or not self._is_test(top)
            or part.factor != 1
        ):
            return False
        if any(not inner.blocks <= part.blocks for inner in self._scope.inner_loops()):
            return False
        updates = (isa.linear_update(each) for each in top.instructions if self._site.controls(places.of[each.address]))
        steps = (
            affine_loop(part.loop).constant_step(update.register) for update in updates if update and update.constant
        )
        return bool(self._site.extent.bounds) and self._nests.place(top) in self._guards(part) and any(steps)

    def _hands_over(self, part: Part, block: Block, to: Block) -> bool:
        """Whether an exit leads, in mid-iteration, to another part that will count the same iteration."""
        if block in part.latches or part.factor != 1 or not self._witnesses.in_body(self._nests.place(block)):
            return False
        outer = self._nests.whole(part.parent)
        others = {each.header for each in self._own if each is not part and self._nests.whole(each.parent) is outer}
        others -= {each.header for each in part.above()}
        between = {each for each in self._nests.beside[outer] if not self._is_test(each) and not each.calls}
        between = {each for each in between if not self._works_elsewhere(each)}
        return to in others or (to in between and bool(others & forward([to], between | others)))

    def _works_elsewhere(self, block: Block) -> bool:
        """For the loop around this one."""
        places = (
            self._nests.places.of[each.address]
            for each in block.instructions
            if isa.work(each).operation not in (*_IDLE, Operation.ADDRESS)
        )
        outer = self._nests.around(self._site)[-1:]
        return any(outer[0].holds(place) and not self._site.holds(place) for place in places) if outer else False

    def _guards(self, part: Part) -> set[Place]:
        """The places of the loop's tests that stand beside a part."""
        beside = self._witnesses.blocks.intersection(self._nests.beside[self._nests.outer(part)])
        return {self._nests.place(block) for block in beside if self._is_test(block)}

    def _is_test(self, block: Block) -> bool:
        return block.last.flow is Flow.BRANCH and self._site.controls(self._nests.place(block))

    def _is_body(self, block: Block) -> bool:
        """Whether it does some of the body's work. Moves between registers are given any line."""
        places, extent = self._nests.places, self._site.extent
        marks = (mark for each in block.instructions[1:] for mark in places.statements.get(each.address, ()))
        working = (each for each in block.instructions if each.memory or isa.work(each).operation not in _IDLE)
        stores = any(
            isa.work(each).stored and not uses_frame_slot(self._nests.function, each) for each in block.instructions
        )
        return (
            (stores and not block.calls)
            or any(self._witnesses.in_body(places.of[each.address]) for each in working)
            or any(extent.holds(mark) and not extent.controls(mark) for mark in marks)
        )

    def _loads_ahead(self, part: Part, block: Block) -> bool:
        """Whether all that a test does of the body is to load for it, while gcc marks the body in a later block."""
        places, marked = self._nests.places.of, self._witnesses.marked
        body = (isa.work(each) for each in block.instructions if self._witnesses.in_body(places[each.address]))
        only_loads = all(work.operation in _IDLE and not work.stored for work in body)
        return self._is_test(block) and only_loads and block not in marked and not marked.isdisjoint(part.blocks)

    def _before_body(self, part: Part) -> set[Block]:
        """The tests at the top of a loop that was not rotated."""
        site, place = self._site, self._nests.place
        if site.extent.tests_last:
            return set()
        if not site.extent.control:
            jumps_back = all(latch.last.flow is not Flow.BRANCH for latch in part.latches)
            return {part.header} if jumps_back and len(part.exits) == 1 else set()
        found: set[Block] = set()
        for block in part.ordered:
            earlier = [
                before for before in block.predecessors if before in part.blocks and not goes_round(before, block)
            ]
            if found.issuperset(earlier) and (not self._is_body(block) or self._loads_ahead(part, block)):
                found.add(block)
        # Where the body left no trace, a copy of the test in front of the loop shows that it was rotated.
        guards = self._guards(part) if found.intersection(part.latches) else set()
        rotated = {block for block in part.latches if place(block) in guards or site.extent.trips}
        return found - rotated
