"""Which registers hold a value that may still be read."""

from functools import reduce
from operator import or_

from tui_advisor.binary.graph import Block, Function
from tui_advisor.binary.isa import Flow, Instruction, registers

_ALL_BUT_FLAGS = registers.ALL & ~registers.FLAGS


class Liveness:
    """Register masks at each block's start and end.

    `cautious` is for code that will overwrite a dead register. Within a module a compiler keeps values in any register
    that it knows the callee leaves alone, so only calls to other modules can be trusted to follow the ABI.
    """

    def __init__(self, function: Function, cautious: bool = False) -> None:
        self._cautious = cautious
        self._at_return = registers.PRESERVED | registers.RETURNED
        if cautious:
            self._at_return |= _ALL_BUT_FLAGS & ~reduce(or_, (each.writes for each in function.instructions()))
        self.at_start = dict.fromkeys(function.blocks, 0)
        self.at_end = {block: self._leaving(block) for block in function.blocks}
        effects = {block: self._summary(block) for block in function.blocks}
        changed = True
        while changed:
            changed = False
            for block in reversed(function.blocks):
                for to in block.following:
                    self.at_end[block] |= self.at_start[to]
                reads, kills = effects[block]
                live = reads | self.at_end[block] & ~kills
                changed |= live != self.at_start[block]
                self.at_start[block] = live

    def before_each(self, block: Block) -> list[int]:
        """What is live before each of the block's instructions."""
        live, masks = self.at_end[block], []
        for instruction in reversed(block.instructions):
            reads, kills = self._effect(block, instruction)
            masks.append(live := reads | live & ~kills)
        return masks[::-1]

    def _leaving(self, block: Block) -> int:
        if block.last.flow is Flow.RETURN:
            return self._at_return
        if block.callee and not block.calls:
            return (
                registers.ALL if self._cautious and not block.callee.symbol else self._passed(block) | self._at_return
            )
        if self._cautious and not block.successors and not block.calls:
            return registers.ALL
        return 0

    def _passed(self, block: Block) -> int:
        follows_abi = not self._cautious or (block.callee and block.callee.imported)
        return registers.PASSED if follows_abi else _ALL_BUT_FLAGS

    def _effect(self, block: Block, instruction: Instruction) -> tuple[int, int]:
        if instruction.flow is not Flow.CALL:
            return instruction.reads, instruction.kills
        if self._cautious:
            return instruction.reads | registers.PRESERVED | self._passed(block), registers.FLAGS
        return instruction.reads | registers.PASSED, registers.ALL & ~registers.PRESERVED

    def _summary(self, block: Block) -> tuple[int, int]:
        all_reads = all_kills = 0
        for instruction in block.instructions:
            reads, kills = self._effect(block, instruction)
            all_reads |= reads & ~all_kills
            all_kills |= kills
        return all_reads, all_kills
