"""Where the original is overwritten with a jump into its copy: the entry, and places that control comes back to."""

from functools import cached_property

from tui_advisor.binary import isa
from tui_advisor.binary.graph import Block, Function
from tui_advisor.binary.isa.x86_64.assembler import LANDING_MARK, PATCH_SIZE

# These find their caller's module, and so its search path and lookup scope, from the return address.
_NEED_OWN_CALLER = {"dlopen", "dlmopen", "dlsym", "dlvsym"}


class Patches:
    def __init__(self, function: Function) -> None:
        self.function = function
        calls = (block for block in function.blocks if block.calls and block.callee)
        self.original_calls = {
            block
            for block in calls
            if block.callee and block.callee.symbol in _NEED_OWN_CALLER and self._clear_of_patches(block)
        }
        # The unwinder and those calls return to the original. It runs on to the first block with room for a jump.
        self.returns: list[Block] = []
        self._running: list[Block] = []
        pending = [*function.landing_pads, *(to for block in self.original_calls for to in block.successors)]
        for block in pending:
            if block not in self.returns and block not in self._running:
                if block.last.end - block.address >= PATCH_SIZE and block is not function.entry:
                    self.returns.append(block)
                else:
                    self._running.append(block)
                    pending += block.following

    def _clear_of_patches(self, block: Block) -> bool:
        longest = len(LANDING_MARK) + PATCH_SIZE
        return (
            block.last.address - block.address >= PATCH_SIZE
            and not 0 <= block.last.address - self.function.address < longest
        )

    @cached_property
    def entry(self) -> int | None:
        """Where the entry's jump goes: after its branch-tracking mark if possible. None if there is no room."""
        start = self.function.address
        marked = self.function.module.read(start, len(LANDING_MARK)) == LANDING_MARK
        return next(filter(self._has_room, [start + len(LANDING_MARK), start] if marked else [start]), None)

    def _has_room(self, address: int) -> bool:
        end, own = address + PATCH_SIZE, self.function.ranges[0]
        if any(own.start < block.address < end for block in (*self.returns, *self._running)):
            return False
        module = self.function.module
        after = isa.decode(module.read(own.end, 16), own.end) if end > own.end else []
        return all(each.is_padding and not module.range_at(each.address) for each in after if each.address < end)
