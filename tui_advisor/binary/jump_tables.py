"""Finds the table behind an indirect jump: a switch, or a computed goto."""

from collections.abc import Callable, Iterator

from tui_advisor.binary import isa
from tui_advisor.binary.elf import Module
from tui_advisor.binary.graph import Block, JumpTable
from tui_advisor.binary.isa import Instruction

Place = tuple[Block, int]  # an instruction, by its index in its block

_LONGEST_TABLE = 1 << 16
_MOST_ODD_ENTRIES = 8  # in a row; labels of unreachable cases may lie outside the function


def table_targets(module: Module, table: JumpTable, length: int) -> Iterator[int | None]:
    """Where each of the first `length` entries leads."""
    for slot in range(table.address, table.address + length * table.entry_size, table.entry_size):
        if table.origin:
            yield table.origin + int.from_bytes(module.read(slot, table.entry_size), "little", signed=True)
        else:
            yield module.pointer(slot)


class TableFinder:
    def __init__(self, module: Module, instructions: dict[int, Instruction], holds: Callable[[int], bool]) -> None:
        self.module = module
        self.holds = holds
        self.entry = next(iter(instructions))
        self.mentioned = {each.mentioned_address for each in instructions.values()}
        self.scanned: dict[tuple[int, int, int], tuple[int, list[int]]] = {}

    def tables(self, jump: Block) -> dict[JumpTable, list[int]]:
        """The tables that the jump can take its target from, each with its targets. None unless all are known."""
        place = jump, len(jump.instructions) - 1
        register = isa.jump_register(jump.last)
        sources = [place] if register is None else _origins(place, register)
        found = [source and (self._offsets(source) or self._table(source, 8, 0)) for source in sources]
        return dict(table for table in found if table) if all(found) else {}

    def _offsets(self, place: Place) -> tuple[JumpTable, list[int]] | None:
        """The table of `target = origin + table[i]`."""
        update = isa.linear_update(_at(place))
        if not update or update.constant or [factor for _, factor in update.terms] != [1, 1]:
            return None
        for (offset, _), (origin, _) in (update.terms, update.terms[::-1]):
            loads = _origins(place, offset)
            if len(loads) == 1 and loads[0] and _at(loads[0]).memory:
                address = _constant(place, origin, trusting=True)
                if address and (table := self._table(loads[0], 4, address)):
                    return table
        return None

    def _table(self, place: Place, entry_size: int, origin: int) -> tuple[JumpTable, list[int]] | None:
        load = _at(place)
        if not (isa.is_plain_load(load) or load.flow is isa.Flow.INDIRECT_JUMP) or len(load.memory) != 1:
            return None
        operand = load.memory[0]
        if operand.index is None or operand.size != entry_size or operand.thread_local:
            return None
        bases = [operand.base, operand.index] if operand.scale == 1 else [operand.base]
        for base in bases:
            start = 0 if base is None else _constant(place, base, trusting=bool(origin))
            if start is not None and self.module.is_constant(address := start + operand.displacement):
                length, targets = self._scan(address, entry_size, origin)
                if targets:
                    return JumpTable(load.address, address, entry_size, origin, length), targets
        return None

    def _scan(self, address: int, entry_size: int, origin: int) -> tuple[int, list[int]]:
        """A table's length and targets. It ends where other data begins, or its entries stop making sense."""
        if (key := (address, entry_size, origin)) not in self.scanned:
            length = 0
            targets: dict[int, None] = {}
            for n, target in enumerate(table_targets(self.module, JumpTable(0, *key, 0), _LONGEST_TABLE)):
                if n and address + n * entry_size in self.mentioned:
                    break
                if target and target != self.entry and self.holds(target):
                    length, targets[target] = n + 1, None
                elif n - length >= _MOST_ODD_ENTRIES or not self._is_odd_label(target):
                    break
            self.scanned[key] = length, list(targets)
        return self.scanned[key]

    def _is_odd_label(self, target: int | None) -> bool:
        """A hole in a table of labels, or a label with no code after it: at the end of a range, or in an empty part."""
        if target is None:
            return True
        code = self.module.range_at(target)
        return self.module.is_code(target) and (not code or code.start == target)


def _at(place: Place) -> Instruction:
    return place[0].instructions[place[1]]


def _origins(place: Place, register: int) -> list[Place | None]:
    """The instructions whose result can be in `register` just before `place`, through copies. None is the caller's."""
    found: dict[Place | None, None] = {}
    pending = [(*place, register)]
    seen = set(pending)
    for block, index, wanted in pending:
        index = next((n for n in range(index - 1, -1, -1) if block.instructions[n].writes >> wanted & 1), -1)
        if index < 0:
            earlier = [(before, len(before.instructions), wanted) for before in block.predecessors]
            if not earlier:
                found[None] = None
        else:
            update = isa.linear_update(block.instructions[index])
            copies = update and not update.constant and len(update.terms) == 1 and update.terms[0][1] == 1
            earlier = [(block, index, update.terms[0][0])] if update and copies else []
            if not copies:
                found[block, index] = None
        pending += (each for each in earlier if each not in seen)
        seen.update(earlier)
    return list(found)


def _constant(place: Place, register: int, trusting: bool) -> int | None:
    """The one constant in `register` before `place`.

    A switch's table is always at a fixed address, so there `trusting` disregards values that are not constants: they
    arrive only by paths that cannot run, such as one past a call that never returns.
    """
    updates = [origin and isa.linear_update(_at(origin)) for origin in _origins(place, register)]
    values = {update.constant if update and not update.terms else None for update in updates}
    if trusting:
        values -= {None, 0}
    return values.pop() if len(values) == 1 else None
