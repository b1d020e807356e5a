"""The loops that the source text shows for a machine function, and the traces of them in its line table."""

import re
from dataclasses import replace
from functools import cache, cached_property

from tui_advisor.binary.affine import uses_frame_slot
from tui_advisor.binary.graph import Block, Function, Loop
from tui_advisor.binary.isa import Flow, work
from tui_advisor.binary.source.extents import Extent, collapsed, outer_first
from tui_advisor.binary.source.parts import Part, Site
from tui_advisor.binary.source.places import Frame, Place, Places, Position, in_library
from tui_advisor.binary.source.text import Text, Texts

HEADER_REACH = 4  # lines between a loop's header and its body, where there is no text to show them
_SHARES_WORK = re.compile(r"omp_get_num_(threads|teams)$|GOMP_loop_\w*(start|next)|__kmpc_(for_static_init|dispatch_)")


class Outline:
    def __init__(self, function: Function, places: Places, texts: Texts) -> None:
        self.function, self.places, self._texts = function, places, texts
        self._written: dict[Frame, list[Extent]] = {}
        self._trails: dict[Place, list[Site]] = {}
        self.around = cache(self._around)

    def place(self, block: Block) -> Place:
        """Of the instruction that ends it."""
        return self.places.of[block.last.address]

    def text(self, frame: Frame) -> Text | None:
        if in_library(frame.routine.start.file) and frame not in self._looping:
            return None  # skimming the header of every inlined accessor would take longer than all else
        text = self._texts(frame.routine.start.file) if frame.routine.start.line else None
        return text if text and text.agrees_with(frame.routine) else None

    @cached_property
    def _looping(self) -> set[Frame]:
        """The frames that hold an exit of some machine loop."""
        exits = {block for loop in self.function.loops for block, _ in loop.exits}
        return {frame for block in exits for frame in self.place(block).frame.lineage}

    def loops_in(self, frame: Frame) -> list[Extent]:
        if frame not in self._written:
            start, text = frame.routine.start, self.text(frame)
            if not text:
                return self._written.setdefault(frame, [])
            # A counter's first value may be all that the debug information has kept of it.
            counters = {loop.counter for loop in text.loops if start.line <= loop.line <= frame.last_line}
            known = {name: value for name, value in frame.constants.items() if name not in counters}
            # A loop that starts before a lambda or an OpenMP body is not one of its own.
            loops = [
                replace(
                    loop,
                    shared=loop.shared and bool(self.asks_for_work),
                    trips=text.trips(loop, known, self._texts),
                )
                for loop in text.loops
                if start.line <= loop.line <= frame.last_line + HEADER_REACH or (loop.shared and loop.holds(start))
                if not text.is_alternative(loop) or any(map(loop.controls, self.places.positions))
                if not (frame.routine.is_lambda and loop.holds(start))
            ]
            self._written[frame] = collapsed(loops)
        return self._written[frame]

    def add_loop(self, frame: Frame, extent: Extent) -> None:
        """One that was inferred from the machine code."""
        self._written[frame] = sorted([*self.loops_in(frame), extent], key=outer_first)
        self._trails.clear()
        self.around.cache_clear()

    def trail(self, place: Place) -> list[Site]:
        """The loops of the text that hold a place, outermost first."""
        if place not in self._trails:
            outer = self.trail(place.frame.caller) if place.frame.caller else []
            own = [Site(place.frame, loop) for loop in self.loops_in(place.frame) if loop.holds(place.position)]
            self._trails[place] = outer + own
        return self._trails[place]

    def _around(self, site: Site) -> list[Site]:
        """The loops that hold a loop, outermost first."""
        whole = site.extent.whole
        own = [
            Site(site.frame, loop)
            for loop in self.loops_in(site.frame)
            if loop.whole[0] <= whole[0] and whole[1] <= loop.whole[1] and loop != site.extent
        ]
        return [*self.trail(site.frame.caller), *own] if site.frame.caller else own

    def always_reaches(self, origin: Site | Frame, place: Place) -> bool:
        """Whether the text shows that every iteration of a loop, or every call of a function, gets to a place."""
        if isinstance(origin, Site) and not origin.extent.control:
            text = self.text(origin.frame)
            return bool(text and origin.holds(place) and text.is_unconditional(origin.extent))
        chain, top = place.chain(), origin.frame if isinstance(origin, Site) else origin
        if top not in place.frame.lineage:
            return False
        for frame, position in chain[place.frame.lineage.index(top) :]:
            start = origin.extent if frame is top and isinstance(origin, Site) else frame.routine.start[1:]
            text = self.text(frame)
            if not (text and position.line and position.file == text.file and text.always_reaches(start, position[1:])):
                return False
        return True

    def statement(self, frame: Frame, place: Place) -> tuple[int, int]:
        """Tells apart the statements that hold places, as far as lines and semicolons do."""
        position, text = place.within(frame), self.text(frame)
        return position.line, text.statements_before(position[1:]) if text else 0

    def written_loops(self) -> list[Site]:
        """Those of the user's text, in every frame that has code."""
        frames = (frame for frame in self._blocks_at if not in_library(frame.routine.start.file))
        return [Site(frame, loop) for frame in sorted(frames, key=lambda f: f.key) for loop in self.loops_in(frame)]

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

    def marks(self, part: Part) -> set[Position]:
        entries = {entry.address for entry in part.loop.entries}  # marks there may belong to the code before
        inside = (each.address for each in part.instructions() if each.address not in entries)
        return {mark for address in inside for mark in self.places.statements.get(address, ())}

    def start_marks(self, site: Site) -> set[Block]:
        """The blocks where gcc marks a loop's keyword: each run of one is a call."""
        text, (file, line, _) = self.text(site.frame), site.start.position
        column = text.keyword_column(site.extent) if text else 0
        return self.marked_blocks.get(Position(file, line, column), set()) if column else set()

    @cached_property
    def marked_blocks(self) -> dict[Position, set[Block]]:
        found: dict[Position, set[Block]] = {}
        for block in self.function.blocks:
            for instruction in block.instructions:
                for mark in self.places.statements.get(instruction.address, ()):
                    found.setdefault(mark, set()).add(block)
        return found

    @cached_property
    def branches(self) -> set[Place]:
        return {self.place(block) for block in self.function.blocks if block.last.flow is Flow.BRANCH}

    @cached_property
    def working(self) -> set[Place]:
        """Those that call, compute with floats or store outside the frame."""
        return {
            self.places.of[each.address]
            for each in self.function.instructions()
            if each.flow is Flow.CALL
            or work(each).flop
            or (work(each).stored and not uses_frame_slot(self.function, each))
        }

    def looped_work(self, besides: Part) -> set[Place]:
        """That of the innermost machine loops outside a part."""
        return {
            place
            for loop, places in self._work_in_loops.items()
            if loop.header not in besides.blocks
            for place in places
        }

    @cached_property
    def _work_in_loops(self) -> dict[Loop, set[Place]]:
        innermost = (loop for loop in self.function.loops if not loop.children)
        return {
            loop: self.working.intersection(
                self.places.of[each.address] for b in loop.blocks for each in b.instructions
            )
            for loop in innermost
        }

    @cached_property
    def asks_for_work(self) -> list[Block]:
        """The calls that hand a thread its share of an OpenMP loop."""
        return [block for block in self.function.blocks if block.callee and _SHARES_WORK.match(block.callee.symbol)]
