"""A source loop's calls and iterations, as weighted sums of how often blocks and edges ran."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import nan, prod

from tui_advisor.binary.graph import Block
from tui_advisor.binary.source.calls import Calls
from tui_advisor.binary.source.checks import (
    check_nest,
    doubt_from_peeled,
    doubt_from_remainder,
    doubt_from_strides,
    doubt_from_versions,
    doubts_from_work,
)
from tui_advisor.binary.source.copies import measure_innermost, measure_outer
from tui_advisor.binary.source.distribution import mark_echoes, statements
from tui_advisor.binary.source.groups import Group
from tui_advisor.binary.source.iterations import Iterations
from tui_advisor.binary.source.masks import correct_masked
from tui_advisor.binary.source.nests import Nests
from tui_advisor.binary.source.parts import Part, Scope, forward
from tui_advisor.binary.source.replaced import count_replaced
from tui_advisor.binary.source.terms import ANY_TRIPS, Doubt, Tally, Terms, entries, scaled
from tui_advisor.binary.source.widths import by_trip_counts, find_jams, is_scalar
from tui_advisor.binary.source.witnesses import Witnesses

_SHORT_LOOP = 32  # iterations


def tally_loops(nests: Nests) -> dict[Scope, Tally]:
    """Also sets each part's `factor` and `role`, and each loop's `blocks`."""
    tallies: dict[Scope, Tally] = {}
    loops = [Witnesses(nests, scope) for scope in nests.root.walk() if scope.extent]
    unclear = [mark_echoes(witnesses) for witnesses in loops]
    for witnesses, parts in zip(reversed(loops), reversed(unclear), strict=True):
        tally = tallies[witnesses.scope] = _LoopCount(witnesses, tallies).tally
        tally.doubts += (Doubt([[((part.header, None), part.factor)]]) for part in parts)
    for scope, tally in tallies.items():
        _undo_interchange(nests, scope, tally, tallies)
    check_nest(nests, tallies)
    return tallies | dict(_inlined_calls(nests, tallies))


def _inlined_calls(nests: Nests, tallies: dict[Scope, Tally]) -> Iterator[tuple[Scope, Tally]]:
    """An inlined function is called as often as a loop that each of its calls gets to."""
    for scope in nests.root.walk():
        if scope.parent and not scope.extent:
            loops = (each for each in scope.inner_loops() if not nests.is_shared(each))
            if loop := next((each for each in loops if nests.always_reaches(scope.frame, each.site.start)), None):
                yield scope, Tally(tallies[loop].calls, doubts=[each for each in tallies[loop].doubts if each.of_calls])


def _undo_interchange(nests: Nests, scope: Scope, tally: Tally, tallies: dict[Scope, Tally]) -> None:
    """The inner source loop's iterations and the outer one's calls can still be told. The other two figures cannot."""
    for inner in scope.inner_loops():
        written, own = inner.site.extent.whole, scope.site.extent.whole
        if inner.frame is scope.frame and scope.site.extent.line and written[0] < own[0] and own[1] <= written[1]:
            other = tallies[inner]
            tally.iterations, other.iterations = other.iterations, scaled(other.iterations, nan)
            other.calls, tally.calls = tally.calls, {part: scaled(terms, nan) for part, terms in tally.calls.items()}


class _LoopCount:
    def __init__(self, witnesses: Witnesses, done: dict[Scope, Tally]) -> None:
        nests, scope = witnesses.nests, witnesses.scope
        self._nests, self._scope, self._site, self._done = nests, scope, scope.site, done
        self._own = {part for part in scope.parts if not part.echoes}
        self._inner = list(scope.inner_loops())
        self._witnesses = witnesses
        self.tally = Tally()
        groups = self._groups()
        iterations = Iterations(witnesses)
        self.tally.iterations = self._elements_stored() or iterations.count(groups, self._by_inner_calls())
        self._count_calls(groups, self._seeds(groups))
        is_counted = any(group.counted and group.parts[0].parent not in self._own for group in groups)
        if not is_counted and iterations.misses_last():
            self.tally.iterations += self.tally.all_calls
        self.tally.doubts += (Doubt([scaled(group.doubt, group.jam)]) for group in groups if group.doubt)
        self.tally.doubts += doubt_from_peeled(witnesses, self.tally)
        if self._is_short():  # its versions may be unrolled beyond recognition
            self.tally.iterations, self.tally.doubts = scaled(self.tally.all_calls, self._site.extent.trips), []
        if not self._inner:
            self.tally.doubts += doubts_from_work(witnesses, groups, self.tally.iterations)
            self.tally.doubts += () if self._is_short() else doubt_from_versions(witnesses)
        self._name_roles(groups)

    def _is_short(self) -> bool:
        extent = self._site.extent
        calls = any(block.calls for part in self._own for block in part.blocks)
        return 0 < extent.trips <= _SHORT_LOOP and not (self._inner or extent.leaves or extent.shared or calls)

    def _seeds(self, groups: list[Group]) -> dict[Part | None, set[Block]]:
        """The blocks of its parts and other copies, by the part around them. Those copies are counted too."""
        seeds: dict[Part | None, set[Block]] = defaultdict(set)
        for part in self._scope.parts:
            if not (part.echoes and (outer := self._nests.outer(part)) and outer.echoes):
                seeds[self._nests.outer(part)] |= part.blocks
        for group in groups:
            replaced = [] if self._inner else count_replaced(self._witnesses, group, self.tally)
            if group.parts[0].parent not in self._own:
                seeds[self._nests.outer(group.parts[0])] |= {*group.copies, *replaced}
        for outer, blocks in self._count_orphans():
            seeds[outer] |= blocks
        return seeds

    def _count_calls(self, groups: list[Group], seeds: dict[Part | None, set[Block]]) -> None:
        calls, tally = Calls(self._witnesses), self.tally
        for outer, blocks in seeds.items():
            within = [group for group in groups if self._nests.outer(group.parts[0]) is outer]
            parts = [part for group in within for part in group.parts]
            is_dimension = not self._site.extent.control and any(part.parent in self._own for part in parts)
            jam = 1 if is_dimension else max((group.jam for group in within), default=1)
            tally.calls[outer] = scaled(calls.count(outer, blocks, parts), jam)
            tally.merged[outer] = jam * calls.times_unrolled(parts, outer)
            widest = max((part.factor for part in parts), default=0)
            mains = dict.fromkeys(self._top(part) for part in parts if part.factor == widest)
            tally.entered += (term for part in mains for term in scaled(entries(part.blocks), jam))
        tally.repeats = calls.has_repeats

    def _top(self, part: Part) -> Part:
        return self._top(part.parent) if part.parent in self._own and part.parent else part

    def _elements_stored(self) -> Terms:
        """By an array statement with several dimensions, whose loops are often threaded into one another."""
        leaves = [part for part in self._scope.parts if part in self._own and not part.children]
        if self._site.extent.control or self._inner or not any(part.parent in self._own for part in leaves):
            return []
        inside = {block for part in self._own for block in part.blocks}
        for witness in self._witnesses.common(leaves):
            runs = self._witnesses.runs(witness, inside, inside) if witness[0] == "store" and witness[1] else []
            if any(((block, None), 1) in runs and is_scalar(block.instructions) for block in inside):
                return runs
        return []

    def _by_inner_calls(self) -> dict[Part, Terms]:
        """Where jump threading left no clear trips, an inner loop that every iteration calls stands for them."""
        tops = [
            top
            for top in self._scope.parts
            if top in self._own - self._nests.dispatchers and top.parent not in self._own
        ]
        tangled = [top for top in tops if top.loop.entries[1:] or not self._own.isdisjoint(top.children)]
        for inner in sorted(self._inner, key=lambda inner: inner.site.extent.whole) if tangled else ():
            is_clear = not self._nests.is_shared(inner) and not self._done[inner].repeats
            if is_clear and self._nests.always_reaches(self._site, inner.site.start):
                return {top: calls for top in tangled if (calls := self._done[inner].calls.get(top))}
        return {}

    def _groups(self) -> list[Group]:
        groups: dict[Part | None, Group] = {}
        leaves = {part for part in self._own if self._own.isdisjoint(part.children)}
        for part in sorted(self._scope.parts, key=lambda part: part.header.order):
            top = part if not self._site.extent.implicit else self._nests.whole(part) if part in leaves else None
            part.factor = max((self._done[each].merged.get(top, 1) for each in self._inner if top), default=1)
            if part in leaves:
                outer = self._nests.whole(part.parent)
                if outer not in groups:
                    beside = [
                        block for block in self._nests.beside[outer] if self._nests.part_of.get(block) not in leaves
                    ]
                    groups[outer] = Group([], self._without_echoes(beside))
                groups[outer].parts.append(part)
        innermost = []
        for outer, group in groups.items():
            encloses = outer in self._own and any(outer in self._done[inner].calls for inner in self._inner)
            if not encloses and not any(part.children for part in group.parts):
                measure_innermost(self._witnesses, group)
                group.doubt += doubt_from_remainder(self._witnesses, group)
                innermost.append(group)
            elif not any(outer in self._done[inner].calls for inner in self._inner):
                measure_outer(self._witnesses, group)
        jams = find_jams(self._witnesses, [group.parts[0] for group in innermost]) if innermost else []
        for group, jam in zip(innermost, jams, strict=True):
            group.jam = jam
        for group in groups.values():
            self._apply_trip_counts(group)
        for group in innermost:
            correct_masked(self._witnesses, group)
            group.doubt += doubt_from_strides(self._witnesses, group)
        for part in self._scope.parts:
            if part.echoes and not part.children:
                measure_innermost(self._witnesses, Group([part], self._nests.beside[self._nests.whole(part.parent)]))
        return list(groups.values())

    def _without_echoes(self, blocks: list[Block]) -> list[Block]:
        echoed = statements(self._witnesses, (b for part in self._scope.parts if part.echoes for b in part.blocks))
        return [b for b in blocks if not (echoed and (own := statements(self._witnesses, [b])) and own <= echoed)]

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
                if (outer not in self._own and not (outer and outer.echoes)) or outer in self._nests.dispatchers:
                    if outer not in counted and not (self._own - self._nests.dispatchers).isdisjoint(calls):
                        counted.add(outer)
                        self.tally.iterations += terms
                        if self._may_be_collapsed(inner, outer):
                            self.tally.doubts.append(Doubt([scaled(terms, ANY_TRIPS)]))
                            self._done[inner].doubts.append(Doubt([scaled(terms, ANY_TRIPS)], of_calls=True))
                    inside = {block for part in self._own for block in part.blocks}
                    if outer not in self._own:
                        yield outer, {b for b in inner.blocks - inside if not outer or b in outer.blocks}

    def _may_be_collapsed(self, inner: Scope, outer: Part | None) -> bool:
        """Whether an inner loop's parts there are a version of the whole nest, with no way to or from this loop's."""
        everything = set(self._nests.function.blocks)
        orphans = {block for part in inner.parts if self._nests.outer(part) is outer for block in part.blocks}
        own = {block for part in self._own for block in part.blocks}
        apart = own.isdisjoint(forward(orphans, everything)) and orphans.isdisjoint(forward(own, everything))
        return self._nests.places.collapses_nests and apart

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
