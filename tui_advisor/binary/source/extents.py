"""A loop's place in a source file, and what its text tells of it."""

import re
from dataclasses import dataclass, replace
from math import prod

from tui_advisor.binary.source.places import Position

Point = tuple[int, int]  # line and column, from 1
Span = tuple[Point, Point]
LAST_COLUMN = 1 << 30
_COLLAPSE = re.compile(r"\bcollapse\s*\(\s*(\d+)", re.I)
SHARING_DIRECTIVE = re.compile(r"omp\b.*\b(for|do|loop|taskloop|distribute|workshare)\b", re.S | re.I)


def collapse_depth(directive: str) -> int:
    return int(clause[1]) if (clause := _COLLAPSE.search(directive)) else 1


def whole_lines(first: int, last: int) -> Span:
    return (first, 0), (last, LAST_COLUMN)


def _holds(span: Span, position: Position) -> bool:
    if not span[0][0] <= position.line <= span[1][0]:
        return False
    return not position.column or span[0] <= position[1:] <= span[1]


def is_contiguous(counter: str, subscripts: list[str]) -> bool:
    """Given the subscripts that run along memory."""
    using = [each for each in subscripts if re.search(rf"\b{counter}\b", each)]
    return bool(using) and all(re.search(rf"(^|[-+])\s*{counter}\s*([-+][^()]*)?$", each) for each in using)


@dataclass(frozen=True)
class Extent:
    file: str
    line: int  # of its `for`, `do` or `while`
    whole: Span  # from its directives, if it has any
    control: tuple[Span, ...] = ()  # all that is not its body
    shared: bool = False  # under an OpenMP work-sharing directive
    collapse: int = 1  # the loops, from this one in, that its directive makes into one
    step: int = 1  # of its counter, where that is a literal
    trips: int = 0  # where that is a constant; else 0
    bounds: str = ""  # an expression for how many values its counter passes, those that it steps over included
    counter: str = ""  # where its header steps it by `step`
    first: int | None = None  # the counter's first value, where it goes up by one from a literal
    implicit: bool = False  # not in the text: a runtime runs the whole function for each work-item
    tests_last: bool = False  # C's `do`
    leaves: bool = False  # its body has a break, a return or the like
    contiguous: bool = False  # an array is indexed by the plain counter, and none by a multiple of it
    intrinsics: bool = False  # its body calls x86 ones, which clang leaves out of the line table
    assignments: int = 0  # in its body, to elements and accumulators; 0 if unknown

    def __hash__(self) -> int:
        return self.line

    def holds(self, position: Position) -> bool:
        return position.file == self.file and _holds(self.whole, position)

    def controls(self, position: Position) -> bool:
        return self.holds(position) and any(_holds(span, position) for span in self.control)


def outer_first(loop: Extent) -> tuple[Point, int]:
    return loop.whole[0], -loop.whole[1][0]


def collapsed(loops: list[Extent]) -> list[Extent]:
    """With the nests that OpenMP collapses as one loop each. Its iterations, and so its line, are the innermost's."""
    merged, index = [], 0
    while index < len(loops):
        outer = loops[index]
        nest = [each for each in loops[index : index + outer.collapse] if each.whole[1] <= outer.whole[1]]
        nest = nest if outer.shared else [outer]
        control, trips = tuple(span for each in nest for span in each.control), prod(each.trips for each in nest)
        merged.append(
            replace(nest[-1], whole=outer.whole, control=control, shared=outer.shared, collapse=len(nest), trips=trips)
        )
        index += len(nest)
    return merged
