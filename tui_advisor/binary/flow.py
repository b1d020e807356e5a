"""Recovers a function's blocks and edges from its bytes."""

from functools import cache

from tui_advisor import libraries
from tui_advisor.binary import isa
from tui_advisor.binary.affine import reads_return_address
from tui_advisor.binary.elf import CodeRange, Module
from tui_advisor.binary.graph import Block, Callee, Function, JumpTable, Loop, find_loops, order_blocks
from tui_advisor.binary.isa import Flow, Instruction
from tui_advisor.binary.jump_tables import TableFinder
from tui_advisor.binary.unwind import CallSites

__all__ = ["Block", "Callee", "Function", "Loop", "decode_function", "owner_of"]

_SHORT_FUNCTION = 512  # bytes; wrappers round abort() and throw are shorter


@cache
def decode_function(module: Module, address: int) -> Function:
    """The function that starts at `address`, which `Module.range_at` must know."""
    own = module.range_at(address)
    assert own, f"no function at {address:#x}"
    return _Recovery(module, own).function()


def owner_of(module: Module, part: CodeRange) -> int | None:
    """The function that a cold part was split from: by its name, or else by a jump back."""
    name = part.symbol.rpartition(".cold")[0]
    jumps = (each.target for each in _decode(module, part) if each.target and each.flow is not Flow.CALL)
    ranges = (module.range_at(start) for start in (module.function_starts() if name else jumps))
    starts = (found.start for found in ranges if found and not found.is_part and (not name or found.symbol == name))
    return next((start for start in starts if part in decode_function(module, start).ranges), None)


def _decode(module: Module, code: CodeRange) -> list[Instruction]:
    return isa.decode(module.read(code.start, code.end - code.start), code.start)


@cache
def _direct_callee(module: Module, address: int) -> Callee:
    if module.is_stub(address):
        return _imported_callee(module, module.stub_symbol(address))
    found = module.range_at(address)
    return Callee(address, found.symbol if found and found.start == address else "")


def _imported_callee(module: Module, symbol: str) -> Callee:
    return Callee(0, symbol, bool(symbol))


def _callee(module: Module, instruction: Instruction) -> Callee:
    if instruction.target:
        return _direct_callee(module, instruction.target)
    return _imported_callee(module, module.imports.get(instruction.pointer_slot, ""))


@cache
def _returns(module: Module, callee: Callee) -> bool:
    """False for a callee known never to return. The code after a call to one belongs to some other path."""
    if libraries.never_returns(callee.symbol):
        return False
    code = module.range_at(callee.address) if callee.address else None
    if not code or code.end - code.start > _SHORT_FUNCTION:
        return True
    return any(
        each.flow in (Flow.RETURN, Flow.INDIRECT_JUMP, Flow.INVALID)
        or (each.flow is not Flow.CALL and each.target and not code.start <= each.target < code.end)
        for each in _decode(module, code)
    )


class _Recovery:
    def __init__(self, module: Module, own: CodeRange) -> None:
        self.module = module
        self.ranges: list[CodeRange] = []
        self.instructions: dict[int, Instruction] = {}
        self.call_sites: list[CallSites] = []
        self.tables: dict[int, dict[JumpTable, list[int]]] = {}  # by jump: the targets of each of its tables
        self.obstacle = ""
        self._absorb(own)

    def function(self) -> Function:
        # A table's targets bring in more code, which may hold more jumps or change what reaches the known ones.
        for _ in range(32):
            blocks = self._blocks()
            jumps = [block for block in blocks if block.last.flow is Flow.INDIRECT_JUMP and not block.last.pointer_slot]
            if not jumps:
                break
            finder = TableFinder(self.module, self.instructions, self._holds)
            tables = {jump.last.address: found for jump in jumps if (found := finder.tables(jump))}
            if tables == self.tables:
                break
            self.tables = tables
        else:
            self.obstacle = "its jump tables could not be settled"
        if any(not jump.tables for jump in jumps):
            reached = {each.address for block in blocks for each in block.instructions}
            if sum(not each.is_padding for address, each in self.instructions.items() if address not in reached) > 2:
                self.obstacle = "it has an indirect jump whose targets are unknown"
        blocks = order_blocks(blocks)
        function = Function(self.module, self.ranges, blocks, find_loops(blocks), self.obstacle)
        if reads_return_address(function):
            function.obstacle = "it reads its own return address, as an unwinder does"
        return function

    def _absorb(self, code: CodeRange) -> None:
        self.ranges.append(code)
        self.instructions.update((each.address, each) for each in _decode(self.module, code))
        self.call_sites += self.module.unwind.call_sites(code.start)

    def _holds(self, address: int) -> bool:
        """Whether an instruction of this function starts at `address`. A cold part joins it when first reached."""
        if address not in self.instructions:
            code = self.module.range_at(address)
            if code and code.is_part and code not in self.ranges and not self.module.is_stub(address):
                self._absorb(code)
        return address in self.instructions

    def _onward(self, instruction: Instruction) -> list[int]:
        """The addresses in this function that can follow an instruction, the taken branch first."""
        flow, onward = instruction.flow, []
        if flow is Flow.INVALID:
            self.obstacle = f"the instruction at {instruction.address:#x} cannot be moved"
        elif flow in (Flow.BRANCH, Flow.JUMP):
            if self._holds(instruction.target):
                onward.append(instruction.target)
            elif any(code.start <= instruction.target < code.end for code in self.ranges):
                self.obstacle = "it jumps into the middle of an instruction"
        elif flow is Flow.INDIRECT_JUMP:
            onward += (target for targets in self.tables.get(instruction.address, {}).values() for target in targets)
        elif (
            flow is Flow.CALL and instruction.target in self.instructions and instruction.target != self.ranges[0].start
        ):
            self.obstacle = "it calls into its own body"
        continues = flow in (Flow.NEXT, Flow.BRANCH) or (
            flow is Flow.CALL and _returns(self.module, _callee(self.module, instruction))
        )
        if continues and any(code.start <= instruction.address < instruction.end < code.end for code in self.ranges):
            onward.append(instruction.end)
        return list(dict.fromkeys(onward))

    def _landing_pad(self, instruction: Instruction) -> int:
        sites = self.call_sites if instruction.flow is Flow.CALL else ()
        pad = next((each.landing_pad for each in sites if each.start <= instruction.address < each.end), 0)
        return pad if pad and self._holds(pad) else 0

    def _blocks(self) -> list[Block]:
        """The blocks reachable with the tables known so far, entry first."""
        leaders, reached = [self.ranges[0].start], set()
        onward: dict[int, tuple[list[int], int]] = {}
        for address in leaders:
            while address not in reached:
                reached.add(address)
                instruction = self.instructions[address]
                if instruction.flow is not Flow.NEXT or instruction.end not in self.instructions:
                    targets, pad = onward[address] = self._onward(instruction), self._landing_pad(instruction)
                    leaders += [*targets, pad] if pad else targets
                    break
                address = instruction.end
        blocks = {leader: Block([self.instructions[leader]]) for leader in leaders}
        for block in blocks.values():
            last = block.last
            while last.address not in onward and last.end not in blocks:
                block.instructions.append(last := self.instructions[last.end])
            targets, pad = onward.get(last.address, ([last.end], 0))
            block.successors = [blocks[target] for target in targets]
            block.landing_pad = blocks.get(pad) if pad else None
            block.tables = list(self.tables.get(last.address, ()))
            leaves = last.target not in blocks if last.target else last.flow is Flow.INDIRECT_JUMP and not block.tables
            if last.flow is Flow.CALL or leaves:
                block.callee = _callee(self.module, last)
            for to in dict.fromkeys(block.following):
                to.predecessors.append(block)
        return list(blocks.values())
