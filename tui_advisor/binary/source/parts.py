"""Machine loops as the parts of source loops, and the scopes that hold them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from tui_advisor.binary.graph import Block, Loop, cycles
from tui_advisor.binary.isa import Flow, Instruction
from tui_advisor.binary.source.extents import Extent
from tui_advisor.binary.source.places import Frame, Place, Position


class Site(NamedTuple):
    """A source loop in one frame."""

    frame: Frame
    extent: Extent

    @property
    def start(self) -> Place:
        line, column = self.extent.whole[0]
        return Place(self.frame, Position(self.extent.file, self.extent.line, column * (line == self.extent.line)))

    def in_body(self, place: Place) -> bool:
        position = place.within(self.frame)
        return self.extent.holds(position) and not self.extent.controls(position)

    def holds(self, place: Place) -> bool:
        return self.extent.holds(place.within(self.frame))

    def controls(self, place: Place) -> bool:
        return self.extent.controls(place.within(self.frame))


@dataclass(eq=False)
class Part:
    """A machine loop, or those of its cycles that belong to an inner source loop with which it shares its header."""

    loop: Loop
    blocks: set[Block]
    parent: "Part | None"
    children: list["Part"] = field(default_factory=list)
    factor: float = 1  # source iterations in one trip
    role: str = "body"
    echoes: bool = False  # the loop was distributed, and another part counts the iterations that this one also runs

    @property
    def header(self) -> Block:
        return self.loop.header

    @cached_property
    def ordered(self) -> list[Block]:
        return sorted(self.blocks, key=lambda block: block.order)

    @cached_property
    def latches(self) -> list[Block]:
        entries = self.loop.entries
        return [b for b in self.ordered if any(to in entries and goes_round(b, to) for to in b.following)]

    @cached_property
    def exits(self) -> list[tuple[Block, Block]]:
        return [(block, to) for block in self.ordered for to in block.successors if to not in self.blocks]

    @cached_property
    def tests(self) -> list[Block]:
        """The blocks whose branch decides whether it goes on."""
        blocks = dict.fromkeys([*(block for block, _ in self.exits), *self.latches])
        return [block for block in blocks if block.last.flow is Flow.BRANCH]

    @property
    def is_enclosed(self) -> bool:
        """Unlike a cycle that jump threading made, which has its own way out of its parent."""
        return all(self.parent and to in self.parent.blocks for _, to in self.exits)

    def instructions(self) -> Iterator[Instruction]:
        return (each for block in self.ordered for each in block.instructions if not each.is_padding)

    def always_runs(self, block: Block) -> bool:
        """On each trip that is followed by another."""
        return all(block.dominates(latch) for latch in self.latches)

    def above(self) -> Iterator["Part"]:
        if self.parent:
            yield self.parent
            yield from self.parent.above()

    def below(self) -> Iterator["Part"]:
        for child in self.children:
            yield child
            yield from child.below()


@dataclass(eq=False)
class Scope:
    """A function, an inlined function with loops, or a loop."""

    frame: Frame
    extent: Extent | None
    parent: "Scope | None"
    children: dict[tuple[Frame, Extent | None], "Scope"] = field(default_factory=dict)
    parts: list[Part] = field(default_factory=list)
    blocks: set[Block] = field(default_factory=set)  # of a loop: its parts, guards and straight-line copies

    @property
    def site(self) -> Site:
        assert self.extent
        return Site(self.frame, self.extent)

    def child(self, frame: Frame, extent: Extent | None) -> "Scope":
        return self.children.setdefault((frame, extent), Scope(frame, extent, self))

    def lineage(self) -> list["Scope"]:
        """Itself, then each scope around it."""
        return [self, *self.parent.lineage()] if self.parent else [self]

    def walk(self) -> Iterator["Scope"]:
        """Itself and all within it, outer ones first."""
        yield self
        for child in self.children.values():
            yield from child.walk()

    def inner_loops(self) -> Iterator["Scope"]:
        for child in self.children.values():
            yield from [child] if child.extent else child.inner_loops()


def goes_round(block: Block, to: Block) -> bool:
    """Whether an edge ends a trip. One to a side entrance of an irreducible loop may only continue it."""
    loop = to.loop
    if not loop or to not in loop.entries or block not in loop.blocks:
        return False
    return len(loop.entries) == 1 or block not in _before_any_test(loop)


@cache
def _before_any_test(loop: Loop) -> set[Block]:
    exits = {block for block, _ in loop.exits}
    tests = exits.difference(loop.entries) or exits
    reached = set(loop.entries) - tests
    pending = list(reached)
    for block in pending:
        found = [to for to in block.successors if to in loop.blocks and to not in tests and to not in reached]
        reached.update(found)
        pending += found
    # Where a cycle passes no test, its edges to the entries must end the trip.
    return set() if any(not cycle.isdisjoint(loop.entries) for cycle in cycles(pending)) else reached


def forward(starts: Iterable[Block], allowed: set[Block]) -> set[Block]:
    """The allowed blocks that follow `starts` before any loop goes round."""
    reached: set[Block] = set()
    pending = list(starts)
    for block in pending:
        for to in block.successors:
            if to in allowed and to not in reached and not goes_round(block, to):
                reached.add(to)
                pending.append(to)
    return reached
