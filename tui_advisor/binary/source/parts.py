"""Machine loops as the parts of source loops, and the scopes that hold them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from tui_advisor.binary.graph import Block, Loop
from tui_advisor.binary.isa import Flow, Instruction
from tui_advisor.binary.source.places import Frame, Place, Position
from tui_advisor.binary.source.text import Extent


class Site(NamedTuple):
    """A source loop in one frame."""

    frame: Frame
    extent: Extent

    @property
    def start(self) -> Place:
        return Place(self.frame, Position(self.extent.file, self.extent.line))

    def holds(self, place: Place) -> bool:
        return any(frame is self.frame and self.extent.holds(position) for frame, position in place.chain())

    def controls(self, place: Place) -> bool:
        return any(frame is self.frame and self.extent.controls(position) for frame, position in place.chain())


@dataclass(eq=False)
class Part:
    """A machine loop, or those of its cycles that belong to an inner source loop with which it shares its header."""

    loop: Loop
    blocks: set[Block]
    parent: "Part | None"
    children: list["Part"] = field(default_factory=list)
    factor: float = 1  # source iterations in one trip
    role: str = "body"

    @property
    def header(self) -> Block:
        return self.loop.header

    @cached_property
    def ordered(self) -> list[Block]:
        return sorted(self.blocks, key=lambda block: block.order)

    @cached_property
    def latches(self) -> list[Block]:
        return [block for entry in self.loop.entries for block in entry.predecessors if block in self.blocks]

    @cached_property
    def exits(self) -> list[tuple[Block, Block]]:
        return [(block, to) for block in self.ordered for to in block.successors if to not in self.blocks]

    @cached_property
    def tests(self) -> list[Block]:
        """The blocks whose branch decides whether it goes on."""
        blocks = dict.fromkeys([*(block for block, _ in self.exits), *self.latches])
        return [block for block in blocks if block.last.flow is Flow.BRANCH]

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


def forward(starts: Iterable[Block], allowed: set[Block]) -> set[Block]:
    """The allowed blocks that follow `starts` before any loop goes round."""
    reached: set[Block] = set()
    pending = list(starts)
    for block in pending:
        for to in block.successors:
            if to.order > block.order and to in allowed and to not in reached:
                reached.add(to)
                pending.append(to)
    return reached
