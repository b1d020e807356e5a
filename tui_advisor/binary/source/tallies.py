"""A source loop's calls and iterations, as weighted sums of how often blocks and edges ran."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import nan, prod

from tui_advisor.binary.graph import Block
from tui_advisor.binary.source.calls import Calls
from tui_advisor.binary.source.copies import Group, measure_innermost, measure_outer
from tui_advisor.binary.source.iterations import Iterations
from tui_advisor.binary.source.nests import Nests
from tui_advisor.binary.source.parts import Part, Scope, forward
from tui_advisor.binary.source.terms import Terms, scaled
from tui_advisor.binary.source.widths import by_trip_counts, find_jams
from tui_advisor.binary.source.witnesses import Witnesses

_SHORT_LOOP = 32  # iterations
_BULK_CALL = re.compile("mem(set|cpy|move)")


@dataclass
class Tally:
    """A weight is NaN where the figure cannot be told from the machine code."""

    calls: dict[Part | None, Terms] = field(default_factory=dict)  # by the part around the loop
    merged: dict[Part | None, int] = field(default_factory=dict)  # outer iterations in one trip of that part
    iterations: Terms = field(default_factory=list)


def tally_loops(nests: Nests) -> dict[Scope, Tally]:
    """Also sets each part's `factor` and `role`, and each loop's `blocks`."""
    tallies: dict[Scope, Tally] = {}
    for scope in reversed(list(nests.root.walk())):
        if scope.extent:
            tallies[scope] = _LoopCount(nests, scope, tallies).tally
    for scope, tally in tallies.items():
        _undo_interchange(nests, scope, tally, tallies)
    return tallies


def _undo_interchange(nests: Nests, scope: Scope, tally: Tally, tallies: dict[Scope, Tally]) -> None:
    """The inner source loop's iterations and the outer one's calls can still be told. The other two figures cannot."""
    for inner in scope.inner_loops():
        written, own = inner.site.extent.whole, scope.site.extent.whole
        if inner.frame is scope.frame and scope.site.extent.line and written[0] < own[0] and own[1] <= written[1]:
            other = tallies[inner]
            tally.iterations, other.iterations = other.iterations, scaled(other.iterations, nan)
            other.calls, tally.calls = tally.calls, {part: scaled(terms, nan) for part, terms in tally.calls.items()}


class _LoopCount:
    def __init__(self, nests: Nests, scope: Scope, done: dict[Scope, Tally]) -> None:
        self._nests, self._scope, self._site, self._done = nests, scope, scope.site, done
        self._own = set(scope.parts)
        self._inner = list(scope.inner_loops())
        self._witnesses = Witnesses(nests, scope)
        self.tally = Tally()
        groups = self._groups()
        iterations = Iterations(self._witnesses)
        self.tally.iterations = iterations.count(groups)
        calls = Calls(self._witnesses)
        seeds: dict[Part | None, set[Block]] = defaultdict(set)
        for part in scope.parts:
            seeds[self._nests.outer(part)] |= part.blocks
        for group in groups:
            if group.parts[0].parent not in self._own:
                seeds[self._nests.outer(group.parts[0])] |= group.copies.keys()
        for outer, blocks in self._count_orphans():
            seeds[outer] |= blocks
        for outer, blocks in seeds.items():
            within = [group for group in groups if self._nests.outer(group.parts[0]) is outer]
            jam, parts = max((group.jam for group in within), default=1), [p for group in within for p in group.parts]
            self.tally.calls[outer] = scaled(calls.count(outer, blocks, parts), jam)
            self.tally.merged[outer] = jam * calls.times_unrolled(parts, outer)
        if (
            not any(group.counted and group.parts[0].parent not in self._own for group in groups)
            and iterations.misses_last()
        ):
            self.tally.iterations += (term for terms in self.tally.calls.values() for term in terms)
        self._count_replaced(groups)
        self._name_roles(groups)

    def _groups(self) -> list[Group]:
        groups: dict[Part | None, Group] = {}
        leaves = {part for part in self._own if self._own.isdisjoint(part.children)}
        for part in sorted(self._scope.parts, key=lambda part: part.header.order):
            part.factor = max((self._done[each].merged.get(part, 1) for each in self._inner), default=1)
            if part in leaves:
                outer = self._nests.whole(part.parent)
                if outer not in groups:
                    beside = [
                        block for block in self._nests.beside[outer] if self._nests.part_of.get(block) not in leaves
                    ]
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
            beside = set(group.beside)
            joined = forward(part.blocks, beside) | {
                b for b in group.copies if part.header in forward([b], beside | part.blocks)
            }
            versions = group.copies.keys() - joined - part.blocks
            group.copies = {block: group.copies[block] * known[0] / part.factor for block in versions}
            part.factor, left_over = known
            entering = next(block for block in part.header.predecessors if block not in part.blocks)
            group.copies |= {entering: left_over} if left_over and len(entering.successors) == 1 else {}
            group.counted = False
        outer = [by_trip_counts(self._nests, each) for each in part.above()]
        if outer and outer[0] and "GNU" in self._nests.places.producer:
            group.jam = prod(known[0] for known in outer if known)

    def _count_orphans(self) -> Iterator[tuple[Part | None, set[Block]]]:
        """Each call of an inner loop from outside this one's parts is an iteration that was peeled or left over."""
        counted: set[Part | None] = set()
        for inner in sorted(self._inner, key=lambda inner: inner.site.extent.whole):
            calls = self._done[inner].calls
            for outer, terms in calls.items():
                if outer not in self._own or outer in self._nests.dispatchers:
                    if outer not in counted and not (self._own - self._nests.dispatchers).isdisjoint(calls):
                        counted.add(outer)
                        self.tally.iterations += terms
                    inside = {block for part in self._own for block in part.blocks}
                    if outer not in self._own:
                        yield outer, {b for b in inner.blocks - inside if not outer or b in outer.blocks}

    def _count_replaced(self, groups: list[Group]) -> None:
        """Versions of a short loop may be unrolled beyond recognition, and of any loop replaced by memset or memcpy."""
        extent = self._site.extent
        plain = not (self._inner or extent.leaves or extent.shared or any(b.calls for p in self._own for b in p.blocks))
        if plain and 0 < extent.trips <= _SHORT_LOOP:
            self.tally.iterations = [
                term for terms in self.tally.calls.values() for term in scaled(terms, extent.trips)
            ]
            return
        for group in () if self._inner else groups:
            inside, beside = {block for part in group.parts for block in part.blocks}, set(group.beside)
            for block in beside & self._witnesses.blocks:
                if block.callee and _BULK_CALL.search(block.callee.symbol):
                    joined = block in forward(inside, beside) or inside & forward([block], inside | beside)
                    if self._witnesses.in_body(self._nests.place(block)) and not joined:
                        self.tally.iterations.append(((block, None), nan))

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
