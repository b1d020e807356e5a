"""Copies a function's blocks. Subclasses add their probes."""

from collections.abc import Hashable, Iterable

from tui_advisor.binary.graph import Block, Function, JumpTable
from tui_advisor.binary.isa import Flow, Instruction
from tui_advisor.binary.isa.x86_64.assembler import Assembler, Fixup
from tui_advisor.binary.jump_tables import table_targets
from tui_advisor.collect.rewriter.fragment import Fragment, Link, Order
from tui_advisor.collect.rewriter.patches import Patches

# Entries copied past a table's guessed end, so that a short guess sends control to the original and not astray.
_TABLE_MARGIN = 256


class FragmentWriter:
    """What the copies of one function share."""

    def __init__(self, function: Function, order: Order) -> None:
        self.function = function
        self.order = order
        self.patches = Patches(function)
        self.assembler = Assembler()
        self.fragment = Fragment(function.address)
        self.block_at = {block.address: block for block in function.blocks}
        # The original's place in its cache line is kept for as long as no probe intervenes.
        self.assembler.align(64, function.address)

    def finish(self, entries: Iterable[str]) -> Fragment:
        """The original is patched to reach the labels "entry", and ("return", block) for each of `patches.returns`."""
        fragment, labels = self.fragment, self.assembler.labels
        fragment.code, fragment.fixups = self.assembler.finish(), dict(self.assembler.fixups)
        if self.function.module.generated:
            fragment.address_fields = self.assembler.address_fields
        fragment.entries = {name: labels[name] for name in entries}
        fragment.patches = [(block.address, labels["return", block]) for block in self.patches.returns]
        if self.patches.entry is not None:
            fragment.patches.append((self.patches.entry, labels["entry"]))
        return fragment


class Copier:
    """One copy of some or all of a function's blocks."""

    callee_entry = "entry"

    def __init__(self, writer: FragmentWriter, blocks: Iterable[Block]) -> None:
        self.writer = writer
        self.assembler = writer.assembler
        own = writer.function.ranges[0]
        self.blocks = sorted(blocks, key=lambda block: (not own.start <= block.address < own.end, block.address))
        self._tables = {table.load: table for block in self.blocks for table in block.tables}
        self._detours: dict[tuple[Block | None, Block], None] = {}
        self._departures: list[Block] = []

    def label(self, block: Block) -> Hashable:
        """Where an edge to `block` leads."""
        return self, block

    def write_body(self, block: Block) -> None:
        """All but the transfer of control that ends the block."""
        for instruction in self.body(block):
            self.move(instruction)

    def has_probe(self, source: Block | None, target: Block) -> bool:
        """Whether the edge needs `write_probe`. The source of an edge from a jump table is None."""
        return False

    def write_probe(self, source: Block | None, target: Block) -> None:
        raise NotImplementedError

    def before_leaving(self, block: Block) -> None:
        """Just before a call, return or tail call; for a conditional one, only where it is taken."""

    @staticmethod
    def body(block: Block) -> list[Instruction]:
        return block.instructions if block.last.flow is Flow.NEXT else block.instructions[:-1]

    def move(self, instruction: Instruction) -> None:
        if table := self._tables.get(instruction.address):
            self.assembler.move_table_load(instruction, table.address, self._table_label(table))
        else:
            self.assembler.move(instruction)

    def write(self) -> None:
        for block, following in zip(self.blocks, [*self.blocks[1:], None], strict=True):
            self.assembler.label((self, block))
            self.write_body(block)
            if block.address in self.writer.order.traps:
                self.assembler.trap()
            self._write_ending(block, following)
        for block in self._departures:
            self.assembler.label((self, "departure", block))
            self._depart(block)
        self._write_tables()
        for source, target in self._detours:
            self.assembler.label((self, source, target))
            self.write_probe(source, target)
            self.assembler.jump(self.label(target))

    def _write_ending(self, block: Block, following: Block | None) -> None:
        last = block.last
        if last.flow is Flow.BRANCH:
            if block.callee:
                self._departures.append(block)
            taken = (self, "departure", block) if block.callee else self._route(block, block.successors[0])
            self.assembler.move_branch(last, taken)
        elif block.callee or last.flow is Flow.RETURN:
            self._depart(block)
        elif last.flow in (Flow.INDIRECT_JUMP, Flow.STOP):
            self.move(last)
        if last.flow in (Flow.RETURN, Flow.INDIRECT_JUMP) or (last.flow is Flow.JUMP and block.callee):
            return
        onward = self.writer.block_at.get(last.target if last.flow is Flow.JUMP else last.end)
        if onward is None or onward not in block.successors:
            self.assembler.leave(last.end)  # it was thought not to come here
            return
        if self.has_probe(block, onward):
            self.write_probe(block, onward)
        if self.label(onward) != (self, following):
            self.assembler.jump(self.label(onward))

    def _route(self, source: Block | None, target: Block) -> Hashable:
        if not self.has_probe(source, target):
            return self.label(target)
        self._detours[source, target] = None
        return self, source, target

    def _depart(self, block: Block) -> None:
        assembler, fragment, last = self.assembler, self.writer.fragment, block.last
        self.before_leaving(block)
        start = len(assembler)
        if block in self.writer.patches.original_calls:
            assembler.leave(last.address)
            return
        if not last.target:
            assembler.move(last)
        elif block.callee and block.callee.address:
            assembler.leave(last.target, block.calls, None)
            fragment.links.append(Link(len(assembler), last.address, last.target, self.callee_entry))
        else:
            assembler.leave(last.target, block.calls)
        if last.target:
            assembler.address_fields.append((len(assembler) - 4, last.end - 4, 4))
        if block.calls:
            fragment.calls.append((start, len(assembler), last.end))

    def _table_label(self, table: JumpTable) -> Hashable:
        return self, table.address, table.origin

    def _write_tables(self) -> None:
        assembler, module = self.assembler, self.writer.function.module
        for label, table in {self._table_label(table): table for table in self._tables.values()}.items():
            assembler.align(8)
            assembler.label(label)
            for n, address in enumerate(table_targets(module, table, table.length + _TABLE_MARGIN)):
                block = self.writer.block_at.get(address or 0) if n < table.length else None
                if block and table.origin:
                    assembler.field(-table.origin, Fixup.FROM_MODULE, self._route(None, block))
                elif block:
                    assembler.field(0, Fixup.OWN_POINTER, self._route(None, block), "<Q")
                elif table.origin:
                    assembler.field((address or 0) - table.origin)
                else:
                    assembler.field(address or 0, Fixup.MODULE_POINTER, layout="<Q")
