"""Decides which source loop each machine loop is a part of."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property

from tui_advisor.binary.graph import Block, Function, Loop
from tui_advisor.binary.isa import Flow, work
from tui_advisor.binary.source.parts import Part, Scope, Site
from tui_advisor.binary.source.places import Frame, Place, Places, Position, in_library
from tui_advisor.binary.source.text import Extent, Text, whole_lines
from tui_advisor.binary.source.variables import Variables

Texts = Callable[[str], Text | None]

# Optimisers move code into and out of loops, and an instruction with no line of its own takes that of the one before.
# So a source loop need not hold all of a machine loop, but it must hold these shares of its instructions.
_SHARE_WITH_CONTROL, _SHARE_WITHOUT = 0.35, 0.7
_SHARES_WORK = re.compile(r"omp_get_num_threads$|GOMP_loop_\w*(start|next)|__kmpc_(for_static|dispatch)_init")
_MOST_UNROLLED = 16  # iterations of a loop that gcc unrolls completely
_GUARD_REACH = 4  # lines between a loop's header and its body, where there is no text to show them


class Nests:
    """The scopes of one machine function."""

    def __init__(self, function: Function, places: Places, variables: Variables, texts: Texts) -> None:
        self.function, self.places, self.variables, self._texts = function, places, variables, texts
        self._written: dict[Frame, list[Extent]] = {}
        self._census = cache(self._count_places)
        self._trails: dict[Place, list[Site]] = {}
        self._sites: dict[Part, Site] = {}
        self.part_of: dict[Block, Part] = {}  # the innermost
        self._parts: list[Part] = []  # outer ones first
        for loop in function.loops:
            self._add(loop)
        for part in reversed(self._parts):
            if part not in self._sites or not all(self._nested(part, child) for child in part.children):
                self._sites[part] = self._by_contents(part)
        self._reassign_empty()
        self._widen_inferred()
        self.root = Scope(places.root, None, None)
        self.scope_of: dict[Part, Scope] = {}
        self._realised = set(self._sites.values())
        for part in self._parts:
            self._attach(part)

    def place(self, block: Block) -> Place:
        """Of the instruction that ends it."""
        return self.places.of[block.last.address]

    def blocks_touching(self, site: Site) -> set[Block]:
        """Those with an instruction of the loop's."""
        at = self._blocks_at.get(site.frame, {})
        return {block for position, blocks in at.items() if site.extent.holds(position) for block in blocks}

    @cached_property
    def _blocks_at(self) -> dict[Frame, dict[Position, set[Block]]]:
        found: dict[Frame, dict[Position, set[Block]]] = {}
        for block in self.function.blocks:
            for place in {self.places.of[each.address] for each in block.instructions}:
                for frame, position in place.chain():
                    found.setdefault(frame, {}).setdefault(position, set()).add(block)
        return found

    def is_shared(self, scope: Scope) -> bool:
        """Whether it is an OpenMP work-sharing loop: by its directive, or else by the calls that hand out iterations."""
        if self._text(scope.frame):
            return scope.site.extent.shared
        for part in scope.parts:
            asks = [block for block in self._asks_for_work if block.dominates(part.header)]
            if (
                asks
                and self.places.root.routine.outlined
                and not any(
                    each.extent and each is not scope and asks[-1] not in each.blocks for each in scope.lineage()
                )
            ):
                return True
        return False

    @cached_property
    def _asks_for_work(self) -> list[Block]:
        return [block for block in self.function.blocks if block.callee and _SHARES_WORK.match(block.callee.symbol)]

    def trail(self, place: Place) -> list[Site]:
        """The loops of the text that hold a place, outermost first."""
        if place not in self._trails:
            outer = self.trail(place.frame.caller) if place.frame.caller else []
            own = [Site(place.frame, loop) for loop in self._loops_in(place.frame) if loop.holds(place.position)]
            self._trails[place] = outer + own
        return self._trails[place]

    def _text(self, frame: Frame) -> Text | None:
        text = self._texts(frame.routine.start.file) if frame.routine.start.line else None
        return text if text and text.agrees_with(frame.routine) else None

    def _loops_in(self, frame: Frame) -> list[Extent]:
        if frame not in self._written:
            start, text = frame.routine.start, self._text(frame)
            # A loop that starts before a lambda or an OpenMP body is not one of its own.
            self._written[frame] = [
                loop if self._asks_for_work else replace(loop, shared=False)
                for loop in (text.loops if text else ())
                if start.line <= loop.line <= frame.last_line + _GUARD_REACH or (loop.shared and loop.holds(start))
                if not (text and text.is_alternative(loop)) or any(map(loop.controls, self.places.positions))
                if not (frame.routine.is_lambda and loop.holds(start))
            ]
        return self._written[frame]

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
            if site and site != self._sites[part] and self._sites[part] in self.around(site):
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

    def _count_places(self, part: Part) -> Counter[Place]:
        places = Counter(self.places.of[each.address] for each in part.instructions())
        return Counter({place: count for place, count in places.items() if place.position.line})

    def _shares(self, census: Counter[Place]) -> dict[Site, float]:
        shares: Counter[Site] = Counter()
        for place, count in census.items():
            shares.update(dict.fromkeys(self.trail(place), count))
        return {site: count / census.total() for site, count in shares.items()}

    def around(self, site: Site) -> list[Site]:
        """The loops that hold a loop, outermost first."""
        whole = site.extent.whole
        own = [
            Site(site.frame, loop)
            for loop in self._loops_in(site.frame)
            if loop != site.extent and loop.whole[0] <= whole[0] and whole[1] <= loop.whole[1]
        ]
        return [*self.trail(site.frame.caller), *own] if site.frame.caller else own

    def _by_tests(self, part: Part) -> Site | None:
        """The outermost loop of the text that has one of the part's tests."""
        jumps = [block for block in part.latches if block.last.flow is Flow.JUMP and len(part.latches) == 1]
        tests = [self.place(block) for block in part.tests + jumps if self.places.locates_branch(block)]
        census = self._census(part)
        held = [site for site, share in self._shares(census).items() if share >= _SHARE_WITH_CONTROL]
        site = min((site for site in held if any(map(site.controls, tests))), key=self._depth, default=None)
        if site and not self._text(home := self._home(part, census)[0]) and site.frame in home.lineage[:-1]:
            return None
        return site

    def _nested(self, part: Part, child: Part) -> bool:
        """Either way round, since compilers interchange loops. An outer loop's exit may have an inner one's line."""
        outer, inner = self._sites[part], self._sites[child]
        return outer.holds(inner.start) or inner in self.around(outer)

    def _depth(self, site: Site) -> int:
        return len(self.around(site))

    def _by_contents(self, part: Part) -> Site:
        """For a part whose tests have no line, as is usual in vector and OpenMP loops, or whose text is not at hand."""
        census = self._census(part)
        if not census:
            return Site(self.places.root, Extent("", 0, whole_lines(-part.header.address, -part.header.address)))
        frame, lines = self._home(part, census)
        outer = next((self._sites[each] for each in part.above() if each in self._sites), None)
        # The part around this one may only hand out the chunks of a shared loop.
        taken = [*self.around(outer), *([] if outer.extent.shared else [outer])] if outer else []
        held = sorted((s for s, share in self._shares(census).items() if share >= _SHARE_WITHOUT), key=self._depth)
        inner = [self._sites[child] for child in part.children]
        if inner:
            return self._around_children(part, inner, [site for site in held if site not in taken]) or (
                outer if outer and outer in held and self._text(frame) else self._infer(part, frame, lines, outer)
            )
        if not (text := self._text(frame)):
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
            places = [self.places.of[each.address] for block in own for each in block.instructions]
            statement = not first.extent.control and sum(map(first.holds, places)) >= _SHARE_WITHOUT * len(places)
            marked = any(any(map(site.extent.controls, self._marks(part))) for site in fresh if site != first)
            if (statement and not marked) or (first.extent.shared and any(block.calls for block in own)):
                return first
        around = [site for site in fresh if site not in inner and all(site in self.around(each) for each in inner)]
        while len(around) > 1 and self._was_unrolled(around[-1], around[-2], part):
            around.pop()
        return around[-1] if around else next((site for site in fresh if site in inner), None)

    def _marks(self, part: Part) -> set[Position]:
        entries = {entry.address for entry in part.loop.entries}  # marks there may belong to the code before
        inside = (each.address for each in part.instructions() if each.address not in entries)
        return {mark for address in inside for mark in self.places.statements.get(address, ())}

    def _was_unrolled(self, site: Site, outer: Site, part: Part) -> bool:
        """Completely, so that a part within it is one of the loop around it."""
        inside = (block for block in part.ordered if block.last.flow is Flow.BRANCH and block not in part.tests)
        if any(site.controls(self.place(block)) for block in inside if self.part_of[block] is part):
            return True
        if site.extent.trips:
            return site.extent.trips <= _MOST_UNROLLED
        return any(map(outer.extent.controls, self._marks(part))) and not any(map(site.controls, self._branches))

    @cached_property
    def _branches(self) -> set[Place]:
        return {self.place(block) for block in self.function.blocks if block.last.flow is Flow.BRANCH}

    def _home(self, part: Part, census: Counter[Place]) -> tuple[Frame, Counter[Position]]:
        """The innermost frame that holds the part, and how many of its instructions are at each line of that frame."""
        lines: dict[Frame, Counter[Position]] = {}
        for place, count in census.items():
            for frame, position in place.chain():
                lines.setdefault(frame, Counter())[position._replace(column=0)] += count
        tests = [place.frame.lineage for place in map(self.place, part.tests) if place.position.line]
        homes = [
            frame
            for frame, counts in lines.items()
            if counts.total() >= _SHARE_WITHOUT * census.total() and all(frame in frames for frames in tests)
        ]
        frame = max(homes, key=lambda frame: len(frame.lineage))
        return frame, lines[frame]

    def _infer(self, part: Part, frame: Frame, lines: Counter[Position], outer: Site | None) -> Site:
        """A loop that the text does not show, from the lines of its instructions, tests and guards."""
        file = lines.most_common(1)[0][0].file
        floor = outer.extent.line if outer and outer.frame is frame else frame.routine.start.line

        def line_of(place: Place) -> int:
            return at.line if (at := place.within(frame)).file == file else 0

        body = sorted(position.line for position in lines.elements() if position.file == file)
        body = [line for line in body if line > floor] or body
        top = body[len(body) // 5]  # all but strays are at or after this line
        tests = [line_of(self.place(block)) for block in part.tests if self.places.locates_branch(block)]
        marks = [
            mark.line
            for instruction in list(part.instructions())[1:]
            for mark in self.places.statements.get(instruction.address, ())
            if mark.file == file and max(floor, body[0] - _GUARD_REACH) < mark.line <= top
        ]
        guards = [line for line in map(line_of, self._branches) if max(floor, body[0] - _GUARD_REACH) < line <= body[0]]
        candidates = [line for line in tests if floor <= line <= top] or marks or [max(guards, default=body[0])]
        # Its own inner loops start further down, unless they share its line.
        inner = [self._sites[child].extent.line for child in part.children if self._sites[child].frame is frame]
        line = min(candidates + inner)
        control = (whole_lines(line, line),)
        return Site(frame, Extent(file, line, whole_lines(line, max(line, body[-1])), control))

    def _reassign_empty(self) -> None:
        """The version of an outer loop whose inner loop would not run has nothing but that one's guard."""

        def has_body(part: Part, site: Site) -> bool:
            places = (self.places.of[each.address] for each in part.instructions() if each.memory or work(each).flop)
            return any(site.holds(place) and not site.controls(place) for place in places)

        working = {site: part for part, site in self._sites.items() if has_body(part, site)}
        for part, site in self._sites.items():
            outer = working[site].parent if site in working and not has_body(part, site) else None
            if outer and outer.parent is part.parent and len(part.blocks) > 1:
                self._sites[part] = self._sites[outer]

    def _widen_inferred(self) -> None:
        """The parts of one inferred loop agree on its first line, but not on its last."""
        inferred = {
            part: site
            for part, site in self._sites.items()
            if site.extent.line and site.extent not in self._loops_in(site.frame)
        }
        widest: dict[tuple[Frame, int], Extent] = {}
        for frame, extent in sorted(inferred.values(), key=lambda site: site.extent.whole[1]):
            widest[frame, extent.line] = extent
        for part, (frame, extent) in inferred.items():
            self._sites[part] = Site(frame, widest[frame, extent.line])
        for (frame, _), extent in widest.items():
            self._written[frame] = sorted(
                [*self._loops_in(frame), extent], key=lambda loop: (loop.whole[0], -loop.whole[1][0])
            )
        self._trails.clear()

    def _attach(self, part: Part) -> None:
        """Gives a part its scope, under that of the part around it even where the compiler interchanged the two."""
        site = self._sites[part]
        scope = self.scope_of[part.parent] if part.parent else self.root
        if not scope.extent or scope.site != site:
            lineage = scope.lineage()
            skipped = {each.site for each in lineage if each.extent} | {self._sites[each] for each in part.below()}
            loops = [each for each in self.around(site) if each in self._realised and each not in skipped]
            for frame in site.frame.lineage:
                if not in_library(frame.routine.start.file) and all(each.frame is not frame for each in lineage):
                    scope = scope.child(frame, None)
                for loop in loops:
                    if loop.frame is frame:
                        scope = scope.child(*loop)
            scope = scope.child(*site)
        scope.parts.append(part)
        self.scope_of[part] = scope

    def written_scope(self, place: Place, scope: Scope) -> Scope:
        """The innermost scope within `scope` that holds a place, by the source alone."""
        frames = place.frame.lineage
        for child in scope.children.values():
            if child.site.holds(place) if child.extent else child.frame in frames:
                return self.written_scope(place, child)
        return scope

    def assign(self, block: Block) -> list[Scope]:
        """The scope of each instruction. What was hoisted out of a loop's blocks does not count as the loop's."""
        base = self.scope_of[self.part_of[block]] if block in self.part_of else self.root
        found: dict[Place, Scope] = {}
        scopes: list[Scope] = []
        for place in (self.places.of[each.address] for each in block.instructions):
            if base.children and place not in found:
                lineage = self.written_scope(place, base).lineage()
                outside = [each for each in lineage[: lineage.index(base)] if each.extent and block not in each.blocks]
                found[place] = outside[-1].parent or base if outside else lineage[0]
            scopes.append(scopes[-1] if scopes and not place.position.line else found.get(place, base))
        return scopes


def _reaching(latch: Block, header: Block) -> set[Block]:
    blocks, pending = {header}, [latch]
    for block in pending:
        if block not in blocks:
            blocks.add(block)
            pending += block.predecessors
    return blocks
