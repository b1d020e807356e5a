"""Finds a loop's header and extent where the source text is missing, was edited, or hides the loop in a macro."""

from collections import Counter
from collections.abc import Iterable

from tui_advisor.binary.graph import Block
from tui_advisor.binary.isa import Flow
from tui_advisor.binary.source.extents import Extent, whole_lines
from tui_advisor.binary.source.outline import HEADER_REACH, Outline
from tui_advisor.binary.source.parts import Part, Site
from tui_advisor.binary.source.places import Frame, Place, Position


def infer_loop(
    outline: Outline, part: Part, frame: Frame, lines: Counter[Position], outer: Site | None, children: list[Site]
) -> Site:
    """A loop that the text does not show, from the lines of its instructions, tests and guards."""
    file = lines.most_common(1)[0][0].file
    floor = outer.extent.line if outer and outer.frame is frame else frame.routine.start.line

    def line_of(place: Place) -> int:
        return at.line if (at := place.within(frame)).file == file else 0

    def tested(blocks: Iterable[Block]) -> set[int]:
        return {line_of(outline.place(block)) for block in blocks if outline.places.locates_branch(block)}

    body = sorted(position.line for position in lines.elements() if position.file == file)
    body = [line for line in body if line > floor] or body
    top = body[len(body) // 5]  # all but strays are at or after this line
    working = set(map(line_of, outline.working))
    inner = {child.extent.line for child in children if child.frame is frame}
    # Work that is above the body and in another machine loop keeps that loop's header from being taken for this one's.
    foreign = {line_of(place) for place in outline.looped_work(part)}.difference(body)
    first = min([body[0], *inner])
    start = max(floor + 1, first - HEADER_REACH, *(line + 1 for line in foreign if line < first))
    above = range(start, min([top + 1, *inner]))
    taken = tested(block for each in part.above() for block in each.tests) | working
    tests, marks = tested(part.tests), {mark.line for mark in outline.marks(part) if mark.file == file}
    guards = tested(block for block in outline.function.blocks if block.last.flow is Flow.BRANCH)
    nearest = set() if tests or inner or body[0] - 1 <= floor else {body[0] - 1}
    # The header holds the loop's test, or at least its marks or its guard, and as a rule none of its work.
    line = (
        min(tests.intersection(above) - working, default=0)
        or min(marks.intersection(above) - taken, default=0)
        or max(guards.intersection(above) - taken if inner else (), default=0)
        or max(guards.intersection(range(above.start, body[0])) - taken, default=0)
        or max({at.line for at in outline.places.positions if at.file == file} & nearest - taken, default=0)
        or first
    )
    control = (whole_lines(line, line),) if body[-1] > line else ()
    return Site(frame, Extent(file, line, whole_lines(line, max(line, body[-1])), control))
