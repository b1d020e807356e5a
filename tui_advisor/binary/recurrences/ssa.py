"""Plays a function's instructions out into static single assignment form, and finds which bytes are ever needed."""

from collections.abc import Iterable, Iterator
from typing import Any

from tui_advisor.binary.graph import Block, Function
from tui_advisor.binary.isa import Flow, registers, semantics
from tui_advisor.binary.isa.values import ALL_BYTES, Op, Value, low_bytes
from tui_advisor.binary.recurrences.callees import DEPTH, FLOAT_ARGUMENTS, INTEGER_ARGUMENTS, Signature, signature
from tui_advisor.binary.recurrences.frame import Frame
from tui_advisor.binary.recurrences.merges import STALE, deliberate_merges
from tui_advisor.libraries import Effect, library_call

EFFECTS = (Op.STORE, Op.CALL, Op.BRANCH)
_EXTREMES = {"fmin": Op.MIN, "fmax": Op.MAX}
_RETURN_DESTINATION = ("memcpy", "memmove", "memset", "strcpy", "strncpy")  # as gcc knows, and relies on
_ONE_FLAG = registers.ALL & ~registers.FLAGS | 1 << registers.FIRST_FLAG  # the flags are followed as one register


class Assignments:
    """`values` are in an order in which only a loop header's phi precedes an operand of its own.

    A phi's `detail` is its register or slot, and its operands match its block's predecessors.
    """

    def __init__(self, function: Function, returns: int) -> None:
        self._returns = returns
        self.function = function
        self._depth = DEPTH if function.loops else 0  # of callees to look into
        self.slots = Frame(function).slots
        self.values: list[Value] = []
        self.conditions: dict[Block, Value] = {}  # what chooses among a block's successors
        self.results: list[Value] = []  # what it must be returning
        self.at_return: list[Value] = []  # what it may be
        self.undefined = Value(Op.UNDEFINED, [])
        self._leaves: dict[tuple[Op, int], Value] = {}
        self._doubtful: list[tuple[Value | None, Value]] = []  # what a call or a return may or may not pass on
        self._by_pointer: list[tuple[Value, Value]] = []  # such calls, and what lay where they leave their result
        self._ignored: set[Value] = set()
        self._merges: dict[Value, Value] = {}
        self._outlived: set[Value] = set()  # held in an argument register at an earlier call
        self._state: dict[int, Value] = {}
        self._block, self._address = function.entry, 0
        self._play()
        self._find_needed()

    # The machine that instructions are played on

    def read(self, register: int) -> Value:
        return self._state.get(register) or self._leaf(Op.ARGUMENT, register)

    def write(self, register: int, value: Value, intended: bool = True) -> None:
        value.intended |= intended
        self._state[register] = value

    def slot(self) -> int | None:
        return self.slots.get(self._address)

    def may_merge(self, select: Value, old: Value) -> None:
        self._merges[select], select.detail = old, STALE

    def constant(self, number: int) -> Value:
        return self._leaf(Op.CONSTANT, number)

    def make(
        self,
        op: Op,
        *operands: Value,
        detail: Any = None,
        mask: int = ALL_BYTES,
        lanewise: bool = False,
        floating: bool = False,
    ) -> Value:
        block = self._block
        value = Value(op, list(operands), detail, mask, lanewise, floating, self._address, block, block.loop)
        self.values.append(value)
        return value

    def _leaf(self, op: Op, detail: int) -> Value:
        if (op, detail) not in self._leaves:
            self._leaves[op, detail] = Value(op, [], detail)
        return self._leaves[op, detail]

    # Construction

    def _play(self) -> None:
        at_end: dict[Block, dict[int, Value]] = {}
        written = {block: self._written(block) for block in self.function.blocks if block.loop}
        phis: list[Value] = []
        for block in self.function.blocks:
            self._block, self._address = block, block.address
            earlier = [at_end[before] for before in block.predecessors if before in at_end] or [{}]
            self._state = dict(earlier[0])
            merged = {place for state in earlier[1:] for place, _ in state.items() ^ earlier[0].items()}
            if block.loop and block is block.loop.header:
                merged |= set().union(*(written[inside] for inside in block.loop.blocks))
            for place in sorted(merged):
                phis.append(phi := self.make(Op.PHI, detail=place, lanewise=True))
                self._state[place] = phi
            self._play_block(block)
            at_end[block] = self._state
        for phi in phis:
            states = [at_end[before] for before in phi.block.predecessors] + [{}] * (not phi.block.order)
            phi.operands = [state.get(phi.detail) or self._leaf(Op.ARGUMENT, phi.detail) for state in states]

    def _written(self, block: Block) -> set[int]:
        changed = signature(self.function.module, block.callee, self._depth).writes if block.callee else 0
        for instruction in block.instructions:
            changed |= instruction.writes
            if instruction.address in self.slots and instruction.memory[0].writes:
                changed |= 1 << self.slots[instruction.address]
        changed |= bool(changed & registers.FLAGS) << registers.FIRST_FLAG
        return set(registers.members(changed & (_ONE_FLAG | ~registers.ALL)))

    def _play_block(self, block: Block) -> None:
        decider = None
        for instruction in block.instructions:
            self._address = instruction.address
            if ignored := semantics.ignored_inputs(instruction):
                self._ignored.update(map(self.read, registers.members(ignored)))
            decider = semantics.execute(instruction, self)
        if block.callee:
            state = dict(self._state)
            decider = self._call(block, signature(self.function.module, block.callee, self._depth), decider)
            if not block.calls:
                self._state = state
        elif block.last.flow is Flow.RETURN:
            left = [self.read(register) for register in registers.members(self._returns)]
            self.at_return += left
            self._doubtful += ((None, value) for value in left)
        if decider and len(block.following) > 1:
            self.conditions[block] = self.make(Op.BRANCH, decider)

    def _call(self, block: Block, callee: Signature, target: Value | None) -> Value:
        assert block.callee
        known = library_call(block.callee.symbol if block.callee.imported else "")
        passed = callee.reads | (self._prepared() & callee.may_read if callee.opaque else 0)
        arguments = [self.read(register) for register in registers.members(passed)]
        pure = known.effect is Effect.MATH and not known.buffers
        op = _EXTREMES.get(known.math, Op.OTHER) if pure else Op.CALL
        arguments += [target] if target and not pure else []
        call = self.make(
            op, *arguments, detail=None if op in _EXTREMES.values() else block.callee, mask=1, floating=True
        )
        if op not in _EXTREMES.values():
            self._doubtful += ((call, self.read(register)) for register in registers.members(callee.may_read & ~passed))
        if not block.callee.symbol and not block.callee.address:
            self._by_pointer.append((call, self.read(FLOAT_ARGUMENTS[0])))
        self._outlived.update(map(self.read, (*INTEGER_ARGUMENTS, *FLOAT_ARGUMENTS)))
        destination = self.read(INTEGER_ARGUMENTS[0])
        for register in registers.members(callee.writes & _ONE_FLAG):
            if not registers.RETURNED >> register & 1:
                self._state[register] = self.undefined
            elif pure:
                self._state[register] = call if register in (registers.RAX, *FLOAT_ARGUMENTS[:1]) else self.undefined
            else:
                self._state[register] = self.make(Op.RESULT, call, detail=register)
        if block.callee.symbol in _RETURN_DESTINATION:
            self._state[registers.RAX] = destination
        call.intended = pure
        return call

    def _prepared(self) -> int:
        """The leading argument registers that were set since the last call, and in the same loop."""
        prepared = 0
        for family in (INTEGER_ARGUMENTS, FLOAT_ARGUMENTS):
            for register in family:
                value = self.read(register)
                if not value.intended or value in self._outlived or value.loop is not self._block.loop:
                    break
                prepared |= 1 << register
        return prepared

    # Needed bytes

    def _find_needed(self) -> None:
        """Compilers leave no dead code. So whatever is computed is needed, and a value that no instruction reads must
        be an argument or a result."""
        for value in self.values:
            if value.op in EFFECTS or value.intended:
                _spread(_needs(value, value.mask & -value.mask if value.op is Op.MERGE else 1))
        phis = [value for value in self.values if value.op is Op.PHI]
        unread = _reaching(
            phis, {value for value in self.values if value.intended and not value.needed} - self._ignored
        )
        unread -= _reaching(phis, {self.undefined})
        chained = self._chained_arguments(unread)
        for call, value in self._doubtful:
            if value in unread or (call, value) in chained:
                (call.operands if call else self.results).append(value)
                _spread([(value, 1)])
        for select in list(deliberate_merges(self._merges, self.values, unread, self.results)):
            select.operands[2], select.detail = self._merges[select], None
            _spread([(select.operands[2], select.needed or 1)])
        for value in self.values:
            if value.op in EFFECTS or value.intended:
                value.needed |= value.mask & -value.mask if value.op is Op.MERGE else 1

    def _chained_arguments(self, unread: set[Value]) -> set[tuple[Value | None, Value]]:
        """In an unrolled `x = f(x)`, only the first call through the pointer has an argument made for it alone."""
        if not self._by_pointer:
            return set()
        calls = {call for call, _ in self._by_pointer}
        read = {
            each for value in self.values if value.op is not Op.PHI and value not in calls for each in value.operands
        }
        taking = {
            _pointer(call)
            for call, value in self._by_pointer
            if value in unread or (value.intended and value not in read)
        }
        return {(call, value) for call, value in self._by_pointer if _pointer(call) in taking}


def _pointer(call: Value) -> object:
    """What is the same for calls through one pointer: the static place that it is loaded from, or the instruction."""
    for target in call.operands[-1:]:
        while target.op is Op.COPY:
            target = target.operands[0]
        if target.op is Op.LOAD and target.operands[0].op is Op.CONSTANT:
            return target.operands[0]
    return call.block.last.text


def _reaching(phis: list[Value], values: set[Value]) -> set[Value]:
    """These values, and the phis that may be one of them."""
    while more := [phi for phi in phis if phi not in values and not values.isdisjoint(phi.operands)]:
        values.update(more)
    return values


def _needs(value: Value, needed: int) -> Iterator[tuple[Value, int]]:
    """The bytes of each operand that go into these bytes of a value."""
    if value.op is Op.MERGE:
        yield value.operands[0], needed & ~value.mask
        yield value.operands[1], needed & value.mask
    elif value.op in (Op.LOAD, Op.STORE):
        yield value.operands[0], low_bytes(8)
        yield from ((operand, value.mask) for operand in value.operands[1:])
    else:
        wanted = needed & value.mask if value.lanewise else value.mask
        yield from ((operand, wanted) for operand in value.operands)


def _spread(needs: Iterable[tuple[Value, int]]) -> None:
    pending = list(needs)
    while pending:
        value, needed = pending.pop()
        if more := needed & ~value.needed:
            first, value.needed = not value.needed, value.needed | more
            if first or value.lanewise or value.op is Op.MERGE:
                pending += _needs(value, more)
