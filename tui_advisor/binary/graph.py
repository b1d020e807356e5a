"""A function's control-flow graph, its dominators and its loop nest."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from tui_advisor.binary.elf import CodeRange, Module
from tui_advisor.binary.isa import Flow, Instruction


@dataclass(frozen=True, slots=True)
class Callee:
    """Where a call or tail call goes. With neither address nor symbol, it goes through a pointer."""

    address: int = 0  # within the module
    symbol: str = ""
    imported: bool = False  # reached through the PLT or GOT, so the loader chooses the definition


@dataclass(frozen=True, slots=True)
class JumpTable:
    load: int  # the instruction that reads an entry
    address: int
    entry_size: int
    origin: int  # what an entry is added to; 0 where entries are pointers
    length: int


@dataclass(eq=False)
class Block:
    """Straight-line code. A call ends its block."""

    instructions: list[Instruction]
    successors: list["Block"] = field(default_factory=list)  # the taken branch first; without `landing_pad`
    predecessors: list["Block"] = field(default_factory=list)  # a landing pad's are the blocks whose calls lead to it
    landing_pad: "Block | None" = None
    callee: Callee | None = None  # of the call, or of the jump or branch out of the function, that ends it
    tables: list[JumpTable] = field(default_factory=list)  # of the indirect jump that ends it
    loop: "Loop | None" = None  # innermost
    dominator: "Block | None" = None  # immediate
    order: int = 0  # in reverse post-order

    def __repr__(self) -> str:
        return f"Block({self.address:#x})"

    @property
    def address(self) -> int:
        return self.instructions[0].address

    @property
    def last(self) -> Instruction:
        return self.instructions[-1]

    @property
    def calls(self) -> bool:
        return self.last.flow is Flow.CALL

    @property
    def following(self) -> list["Block"]:
        """Where control can go next, by an exception too."""
        return [*self.successors, self.landing_pad] if self.landing_pad else self.successors

    def dominates(self, other: "Block | None") -> bool:
        while other and other.order > self.order:
            other = other.dominator
        return other is self


@dataclass(eq=False)
class Loop:
    """A machine loop: a strongly connected set of blocks."""

    entries: list[Block]  # more than one only if the loop is irreducible
    blocks: set[Block]  # with those of inner loops
    parent: "Loop | None"
    children: list["Loop"] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"Loop({self.header.address:#x})"

    @property
    def header(self) -> Block:
        return self.entries[0]

    @cached_property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 1

    @cached_property
    def ordered(self) -> list[Block]:
        return sorted(self.blocks, key=lambda block: block.order)

    @property
    def latches(self) -> list[Block]:
        return [block for block in self.header.predecessors if block in self.blocks]

    @cached_property
    def exits(self) -> list[tuple[Block, Block]]:
        return [(block, to) for block in self.ordered for to in block.successors if to not in self.blocks]


@dataclass(eq=False)
class Function:
    module: Module
    ranges: list[CodeRange]  # its own first, then its cold parts
    blocks: list[Block]  # in reverse post-order
    loops: list[Loop]  # outer ones first
    obstacle: str = ""  # why it cannot be instrumented

    def __repr__(self) -> str:
        return f"Function({self.symbol or hex(self.address)})"

    @property
    def address(self) -> int:
        return self.ranges[0].start

    @property
    def symbol(self) -> str:
        return self.ranges[0].symbol

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    @cached_property
    def landing_pads(self) -> list[Block]:
        return list(dict.fromkeys(block.landing_pad for block in self.blocks if block.landing_pad))

    def instructions(self) -> Iterator[Instruction]:
        return (instruction for block in self.blocks for instruction in block.instructions)


def order_blocks(blocks: list[Block]) -> list[Block]:
    """Puts the blocks, entry first, in reverse post-order and finds their dominators (Cooper, Harvey and Kennedy)."""
    entry = blocks[0]
    blocks = _reverse_post_order([entry], set(blocks))
    for order, block in enumerate(blocks):
        block.order, block.dominator = order, None
    changed = True
    while changed:
        changed = False
        for block in blocks[1:]:
            common, *others = (before for before in block.predecessors if before.dominator or before is entry)
            for other in others:
                while other is not common:
                    if other.order > common.order:
                        other = other.dominator or entry
                    else:
                        common = common.dominator or entry
            changed |= block.dominator is not common
            block.dominator = common
    return blocks


def find_loops(blocks: list[Block]) -> list[Loop]:
    """The loop nest: each cycle's component is a loop, and what is still cyclic without its entries nests in it."""
    loops: list[Loop] = []
    pending: list[tuple[list[Block], Loop | None]] = [(blocks, None)]
    for inside, parent in pending:
        for members in cycles(inside):
            ordered = sorted(members, key=lambda block: block.order)
            entries = [block for block in ordered if not block.order or not members.issuperset(block.predecessors)]
            loop = Loop(entries, members, parent)
            loops.append(loop)
            if parent:
                parent.children.append(loop)
            for block in members:
                block.loop = loop
            pending.append(([block for block in ordered if block not in entries], loop))
    return loops


def _reverse_post_order(roots: list[Block], unseen: set[Block]) -> list[Block]:
    finished: list[Block] = []
    stack: list[tuple[Block | None, Iterator[Block]]] = [(None, iter(roots))]
    while stack:
        if to := next((block for block in stack[-1][1] if block in unseen), None):
            unseen.remove(to)
            stack.append((to, iter(to.following)))
        elif done := stack.pop()[0]:
            finished.append(done)
    return finished[::-1]


def cycles(blocks: list[Block]) -> Iterator[set[Block]]:
    """The strongly connected components among `blocks` that hold a cycle (Kosaraju)."""
    left = set(blocks)
    for head in _reverse_post_order(blocks, set(blocks)):
        if head not in left:
            continue
        left.remove(head)
        members = [head]
        for block in members:
            for before in block.predecessors:
                if before in left:
                    left.remove(before)
                    members.append(before)
        if len(members) > 1 or head in head.following:
            yield set(members)
