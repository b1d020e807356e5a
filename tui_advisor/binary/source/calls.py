"""How often a source loop was called."""

from collections.abc import Iterator

from tui_advisor.binary import isa
from tui_advisor.binary.graph import Block
from tui_advisor.binary.isa import Flow
from tui_advisor.binary.source.parts import Part, forward, goes_round
from tui_advisor.binary.source.terms import Terms, entries
from tui_advisor.binary.source.trips import unit_counters
from tui_advisor.binary.source.witnesses import Witnesses


class Calls:
    def __init__(self, witnesses: Witnesses) -> None:
        self._witnesses, self._nests, self._scope, self._site = (
            witnesses,
            witnesses.nests,
            witnesses.scope,
            witnesses.site,
        )
        self.has_repeats = False

    def count(self, outer: Part | None, seeds: set[Block], parts: list[Part]) -> Terms:
        """Entries into the loop's code, from its guards on: they are all that a call with no iteration runs."""
        allowed = seeds.union(self._nests.beside[outer])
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
        guards -= _with_detours(core, guards, outer)
        self._scope.blocks |= core | {block for block in guards | following if self._is_guard(block, outer)}
        again = [((block, to), 1.0) for block in core for to in block.successors if to in guards]
        repeats = self._repeats(parts, core, outer)
        arrays = [self._witnesses.arrays_stored(part) for part in parts] if repeats else []
        self.has_repeats |= any(not each or "" in each or each != arrays[0] for each in arrays)
        return entries(core | guards) + again + repeats

    def times_unrolled(self, parts: list[Part], outer: Part | None) -> int:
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
        most, has_remainder = max(calls.values(), default=1), any(p.blocks - outer.blocks for p in self._scope.parts)
        return most if most == 1 or has_remainder or not unit_counters(outer.loop) else 1

    def _is_guard(self, block: Block, outer: Part | None) -> bool:
        is_own = block.last.flow is Flow.BRANCH and self._site.holds(self._nests.place(block))
        leaves_outer = block in self._nests.part_of and block in self._nests.part_of[block].tests
        return is_own and not leaves_outer and not any(map(isa.tests_low_bit, block.instructions))

    def _leads_in(self, block: Block, outer: Part | None) -> bool:
        passes = block.last.flow in (Flow.NEXT, Flow.JUMP) or (
            block.calls and self._site.controls(self._nests.place(block))
        )
        return self._nests.whole(self._nests.part_of.get(block)) is outer and (passes or self._is_guard(block, outer))

    def _repeats(self, parts: list[Part], core: set[Block], outer: Part | None) -> Terms:
        """Where an outer loop was unrolled, the same main part comes again for each further call."""
        terms: Terms = []
        for part, earlier in self._alike_mains(parts):
            # An exit from the middle of an iteration continues the same call.
            ends = [
                b
                for each in earlier
                for b, _ in each.exits
                if b in each.latches or self._site.controls(self._nests.place(b))
            ]
            following = forward(ends, core)
            if part.header in following:
                start, above = None, part.header.dominator
                while above and above in following and self._leads_in(above, outer):
                    start, above = above, above.dominator
                terms += [((start, None), 1)] if start else entries(part.blocks)
        return terms

    def _alike_mains(self, parts: list[Part]) -> Iterator[tuple[Part, list[Part]]]:
        """Each of the widest parts, with those like it that come before."""
        widest = max((part.factor for part in parts), default=0)
        tops = [part for part in parts if part.parent not in self._scope.parts]
        signatures = {part: self._signature(part) for part in tops} if tops[1:] else {}
        mains = [part for part in tops if part.factor == widest or self._widens_again(part, signatures, widest)]
        for index, part in enumerate(mains):
            yield part, [each for each in mains[:index] if signatures[each] == signatures[part]]

    def _widens_again(self, part: Part, signatures: dict[Part, tuple[set[int], int]], widest: float) -> bool:
        """Whether it has a main part's vectors, unrolled otherwise, and follows that one's remainder."""
        everything = set(self._nests.function.blocks)

        def leads(first: Part, second: Part) -> bool:
            return first is not second and second.header in forward(first.blocks, everything)

        alike = [each for each in signatures if signatures[each] == signatures[part] and leads(each, part)]
        if not any(each.factor == widest for each in alike):
            return False
        narrower = (each for each in signatures if signatures[each][1] < signatures[part][1] and leads(each, part))
        return any(all(leads(earlier, each) for earlier in alike) for each in narrower)

    def _signature(self, part: Part) -> tuple[set[int], int]:
        """The lines of its work, and the most lanes in any."""
        works = {each.address: isa.work(each) for each in part.instructions() if each.memory or isa.work(each).flop}
        places = filter(self._witnesses.in_body, map(self._nests.places.of.__getitem__, works))
        lanes = (isa.work(each).lanes for each in part.instructions() if each.reads)  # not where it clears a register
        return {place.position.line for place in places}, max(lanes, default=1)


def _with_detours(core: set[Block], guards: set[Block], outer: Part | None) -> set[Block]:
    """The guards from which other code leads back to the loop's, so that one call would enter it twice."""
    detours: set[Block] = set()
    first = min((block.order for block in guards), default=None)
    pending = [
        b
        for block in core | guards
        for b in block.predecessors
        if b not in core and b not in guards and not goes_round(b, block)
    ]
    for block in pending:
        if (
            first is not None
            and block.order >= first
            and block not in detours
            and block not in core
            and (not outer or block in outer.blocks)
        ):
            detours.add(block)
            pending += (before for before in block.predecessors if not goes_round(before, block))
    return detours & guards
