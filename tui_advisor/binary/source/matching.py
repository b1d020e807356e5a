"""Decides which source loop each machine loop is a part of."""

from collections import Counter, defaultdict
from functools import cache

from tui_advisor.binary.graph import Block, Loop
from tui_advisor.binary.isa import Flow, Operation, work
from tui_advisor.binary.source.extents import Extent, whole_lines
from tui_advisor.binary.source.inference import infer_loop
from tui_advisor.binary.source.outline import Outline
from tui_advisor.binary.source.parts import Part, Site
from tui_advisor.binary.source.places import Frame, Place, Position
from tui_advisor.binary.source.separation import Separation

# Optimisers move code into and out of loops, and an instruction with no line of its own takes that of the one before.
# So a source loop need not hold all of a machine loop, but it must hold these shares of its instructions.
_SHARE_WITH_CONTROL, _SHARE_WITHOUT = 0.35, 0.7
_MOST_UNROLLED = 16  # iterations of a loop that gcc unrolls completely


class Matching:
    """Located tests decide first. The other parts follow from the inside out, by what they hold."""

    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._census = cache(self._count_places)
        self._sites: dict[Part, Site] = {}
        self._parts: list[Part] = []
        self.part_of: dict[Block, Part] = {}  # the innermost
        for loop in outline.function.loops:
            if not self._is_the_compilers(loop):
                self._add(loop)
        for part in reversed(self._parts):
            if part not in self._sites or not all(self._nested(part, child) for child in part.children):
                self._sites[part] = self._by_contents(part)
        self.sites = self._sites = {part: self._sites[part] for part in self._parts}  # outer ones first
        separation = Separation(outline, self._sites, self._holders)
        separation.by_text()
        self._reassign_empty()
        separation.by_lines()
        self._widen_inferred()

    def _add(self, loop: Loop) -> None:
        parent = self.part_of.get(loop.header)
        part = self._adopt(Part(loop, loop.blocks, parent))
        if part not in self._sites or len(part.latches) < 2 or len(loop.entries) > 1:
            return
        # Nested source loops can share a header. The inner one is then made of the cycles that stay within it.
        inner: dict[Site, set[Block]] = {}
        for latch in part.latches:
            cycle = Part(loop, _reaching(latch, loop.header), part)
            site = self._by_tests(cycle)
            if site and site != self._sites[part] and self._sites[part] in self._outline.around(site):
                inner.setdefault(site, set()).update(cycle.blocks)
        for site, blocks in list(inner.items())[:1]:
            if not blocks.issuperset(part.latches):
                part.latches = [latch for latch in part.latches if latch not in blocks]
                self._adopt(Part(loop, blocks, part), site)

    def _adopt(self, part: Part, site: Site | None = None) -> Part:
        if site := site or self._by_tests(part):
            self._sites[part] = site
        self._parts.append(part)
        if part.parent:
            part.parent.children.append(part)
        self.part_of.update(dict.fromkeys(part.blocks, part))
        return part

    def _is_the_compilers(self, loop: Loop) -> bool:
        """Loops that the source does not have.

        On the host, gcc runs the teams of an OpenMP target region in turn. A reduction retries its atomic update. And
        of a version that can never run, a jump to itself may be left.
        """
        own = [block for block in loop.ordered if block.loop is loop]
        if len(loop.blocks) == len(loop.header.instructions) == 1 and loop.header.last.flow is Flow.JUMP:
            return True
        if any(block.callee and block.callee.symbol == "GOMP_teams4" for block in own):
            return True
        instructions = (each for block in own for each in block.instructions) if len(loop.blocks) <= 3 else ()
        atomics = (
            self._outline.places.of[each.address] for each in instructions if work(each).operation is Operation.ATOMIC
        )
        return any(
            site.frame is place.frame and place.position.line < site.extent.line
            for place in atomics
            for site in self._outline.trail(place)
        )

    def _by_tests(self, part: Part) -> Site | None:
        """The outermost loop of the text that has one of the part's tests."""
        jumps = [block for block in part.latches if block.last.flow is Flow.JUMP and len(part.latches) == 1]
        tests = [
            self._outline.place(block) for block in part.tests + jumps if self._outline.places.locates_branch(block)
        ]
        census, held = self._census(part), self._holders(part)
        site = min((site for site in held if any(map(site.controls, tests))), key=self._depth, default=None)
        if site and not self._outline.text(home := self._home(part, census)[0]) and site.frame in home.lineage[:-1]:
            return None
        outer = self._outline.around(site)[-1:] if site else []
        return outer[0] if site and outer and self._leaves_from_between(part, site, outer[0]) else site

    def _holders(self, part: Part) -> list[Site]:
        return [site for site, share in self._shares(self._census(part)).items() if share >= _SHARE_WITH_CONTROL]

    def _leaves_from_between(self, part: Part, site: Site, outer: Site) -> bool:
        """Whether an exit is a statement of the outer loop's own, which gcc marks."""
        for block, _ in part.exits:
            place, statements = self._outline.place(block), self._outline.places.statements
            marks = (mark for each in block.instructions for mark in statements.get(each.address, ()))
            if outer.in_body(place) and not site.holds(place) and place.position[:2] in (mark[:2] for mark in marks):
                return True
        return False

    def _nested(self, part: Part, child: Part) -> bool:
        """Either way round, since compilers interchange loops. An outer loop's exit may have an inner one's line."""
        outer, inner = self._sites[part], self._sites[child]
        if outer == inner:
            places = (self._outline.places.of[each.address] for block in part.tests for each in block.instructions[-2:])
            return all(outer.holds(place) for place in places if place.position.line)
        return outer.holds(inner.start) or inner in self._outline.around(outer)

    def _by_contents(self, part: Part) -> Site:
        """For a part whose tests have no line, as is usual in vector and OpenMP loops, or whose text is not at hand."""
        census = self._census(part)
        if not census:
            return Site(
                self._outline.places.root, Extent("", 0, whole_lines(-part.header.address, -part.header.address))
            )
        frame, lines = self._home(part, census)
        outer = next((self._sites[each] for each in part.above() if each in self._sites), None)
        # The part around this one may only hand out the chunks of a shared loop.
        taken = [*self._outline.around(outer), *([] if outer.extent.shared else [outer])] if outer else []
        held = sorted((s for s, share in self._shares(census).items() if share >= _SHARE_WITHOUT), key=self._depth)
        inner = [self._sites[child] for child in part.children]
        if inner:
            return self._around_children(part, inner, [site for site in held if site not in taken]) or (
                outer
                if outer and outer in held and self._outline.text(frame)
                else self._infer(part, frame, lines, outer)
            )
        if not (text := self._outline.text(frame)):
            return self._infer(part, frame, lines, outer)
        statement = text.statement(lines.most_common(1)[0][0].line)
        alone = sum(count for at, count in lines.items() if statement.holds(at)) >= _SHARE_WITHOUT * lines.total()
        fresh = [site for site in held if site not in taken]
        while len(fresh) > 1 and self._was_unrolled(fresh[-1], fresh[-2], part):
            fresh.pop()
        if fresh and not (alone and part.parent and text.spells_array(statement)):
            return fresh[-1]
        if outer and outer in held and not alone:
            return outer
        return Site(frame, statement) if alone else self._infer(part, frame, lines, outer)

    def _around_children(self, part: Part, inner: list[Site], fresh: list[Site]) -> Site | None:
        """The next loop out from its children's, unless it is another dimension of theirs or hands out their chunks."""
        first = inner[0]
        own = [block for block in part.ordered if self.part_of[block] is part]
        if all(site == first for site in inner):
            places = [self._outline.places.of[each.address] for block in own for each in block.instructions]
            statement = not first.extent.control and sum(map(first.holds, places)) >= _SHARE_WITHOUT * len(places)
            marked = any(any(map(site.extent.controls, self._outline.marks(part))) for site in fresh if site != first)
            if (statement and not marked) or (first.extent.shared and any(block.calls for block in own)):
                return first
        around = [
            site for site in fresh if site not in inner and all(site in self._outline.around(each) for each in inner)
        ]
        while len(around) > 1 and self._was_unrolled(around[-1], around[-2], part):
            around.pop()
        return around[-1] if around else next((site for site in fresh if site in inner), None)

    def _was_unrolled(self, site: Site, outer: Site, part: Part) -> bool:
        """Completely, so that a part within it is one of the loop around it."""
        inside = (block for block in part.ordered if block.last.flow is Flow.BRANCH and block not in part.tests)
        if any(site.controls(self._outline.place(block)) for block in inside if self.part_of[block] is part):
            return True
        if site.extent.trips:
            return site.extent.trips <= _MOST_UNROLLED
        return any(map(outer.extent.controls, self._outline.marks(part))) and not any(
            map(site.controls, self._outline.branches)
        )

    def _reassign_empty(self) -> None:
        """The version of an outer loop whose inner loop would not run has nothing but that one's guard."""

        def has_body(part: Part, site: Site, besides: Site | None = None) -> bool:
            places = (
                self._outline.places.of[each.address] for each in part.instructions() if each.memory or work(each).flop
            )
            return any(
                site.holds(at) and not site.controls(at) and not (besides and besides.holds(at)) for at in places
            )

        working = {site: part for part, site in self._sites.items() if has_body(part, site)}
        within: dict[Site, list[Site]] = defaultdict(list)
        for each in working:
            for site in () if each.extent.trips else self._outline.around(each):
                within[site].append(each)
        for part, site in self._sites.items():
            # Where an outer loop's last iteration was peeled, its test may be left on the inner loop's branch.
            inside = [each for each in within[site] if each not in map(self._sites.get, part.above())]
            for inner in inside if len(part.blocks) == 1 else ():
                if (
                    not has_body(part, site, inner)
                    and has_body(part, inner)
                    and any(map(inner.extent.controls, self._outline.marks(part)))
                ):
                    self._sites[part] = inner
            outer = working[site].parent if site in working and not has_body(part, site) else None
            if outer and outer.parent is part.parent and len(part.blocks) > 1:
                self._sites[part] = self._sites[outer]

    def _widen_inferred(self) -> None:
        """The parts of one inferred loop agree on its first line, but not on its last."""
        inferred = {
            part: site
            for part, site in self._sites.items()
            if site.extent.line and site.extent not in self._outline.loops_in(site.frame)
        }
        widest: dict[tuple[Frame, int], Extent] = {}
        for frame, extent in sorted(inferred.values(), key=lambda site: site.extent.whole[1]):
            widest[frame, extent.line] = extent
        for part, (frame, extent) in inferred.items():
            self._sites[part] = Site(frame, widest[frame, extent.line])
        for (frame, _), extent in widest.items():
            self._outline.add_loop(frame, extent)

    def _home(self, part: Part, census: Counter[Place]) -> tuple[Frame, Counter[Position]]:
        """The innermost frame that holds the part, and how many of its instructions are at each line of that frame."""
        lines: dict[Frame, Counter[Position]] = {}
        for place, count in census.items():
            for frame, position in place.chain():
                lines.setdefault(frame, Counter())[position._replace(column=0)] += count
        tests = [place.frame.lineage for place in map(self._outline.place, part.tests) if place.position.line]
        homes = [
            frame
            for frame, counts in lines.items()
            if counts.total() >= _SHARE_WITHOUT * census.total() and all(frame in frames for frames in tests)
        ]
        frame = max(homes, key=lambda frame: len(frame.lineage))
        return frame, lines[frame]

    def _count_places(self, part: Part) -> Counter[Place]:
        places = Counter(self._outline.places.of[each.address] for each in part.instructions())
        return Counter({place: count for place, count in places.items() if place.position.line})

    def _shares(self, census: Counter[Place]) -> dict[Site, float]:
        shares: Counter[Site] = Counter()
        for place, count in census.items():
            shares.update(dict.fromkeys(self._outline.trail(place), count))
        return {site: count / census.total() for site, count in shares.items()}

    def _depth(self, site: Site) -> int:
        return len(self._outline.around(site))

    def _infer(self, part: Part, frame: Frame, lines: Counter[Position], outer: Site | None) -> Site:
        return infer_loop(self._outline, part, frame, lines, outer, [self._sites[child] for child in part.children])


def _reaching(latch: Block, header: Block) -> set[Block]:
    blocks, pending = {header}, [latch]
    for block in pending:
        if block not in blocks:
            blocks.add(block)
            pending += block.predecessors
    return blocks
