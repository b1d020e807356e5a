"""A function's values with the compiler's noise taken out.

Copies, spills and unneeded lanes are gone. A value chosen by branches is a select, like one chosen by a conditional
move or a blend, and a select between the two things it compares is a minimum or a maximum.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cache

from tui_advisor.binary.affine import CONSTANT, Linear, combine
from tui_advisor.binary.graph import Block, Function, Loop
from tui_advisor.binary.isa.values import Op, Relation, Value
from tui_advisor.binary.recurrences.frame import FIRST_SLOT
from tui_advisor.binary.recurrences.ssa import EFFECTS, Assignments

_LONGEST_SUM = 12  # terms
_COMMUTATIVE = (Op.ADD, Op.MULTIPLY, Op.MIN, Op.MAX, Op.AND, Op.OR, Op.XOR)


@dataclass(eq=False, slots=True)
class _Decision:
    """A branch whose successors lead to a join by different edges. An arm is a later decision, or such an edge."""

    block: Block
    arms: list["_Decision | Block"]


class ValueGraph:
    def __init__(self, function: Function, returns: int) -> None:
        self.function = function
        self._ssa = ssa = Assignments(function, returns)
        self.slots = ssa.slots
        self.branches = ssa.conditions
        self._numbers: dict[Hashable, int] = {}
        self._sums: dict[int, Linear] = {}
        self._limits: dict[Value, Value] = {}
        self._decisions = cache(_decisions)
        needed = [value for value in ssa.values if value.needed]
        # The slots whose value is passed round some loop.
        self.carried_slots = {
            value.detail
            for value in needed
            if value.op is Op.PHI and value.detail >= FIRST_SLOT and value.loop and value.block is value.loop.header
        }
        returned = _origins(ssa.at_return)
        _forward_copies(needed)
        for value in needed:
            _resolve(value).intended |= value.intended
        self._ordered: list[Value] = []
        self._simplify([value for value in needed if not value.replacement])
        self.results = {_resolve(value) for value in ssa.results}
        self.returned = {_resolve(value) for value in returned}  # may be
        self.values = self._link()
        self.effects: dict[Block, list[Value]] = defaultdict(list)  # stores and calls
        self.within: dict[Loop, list[Value]] = defaultdict(list)
        for value in self.values:
            if value.op in (Op.STORE, Op.CALL):
                self.effects[value.block].append(value)
            loop = value.loop
            while loop:
                self.within[loop].append(value)
                loop = loop.parent

    def sum_of(self, value: Value) -> Linear:
        """An integer as a linear function of value numbers."""
        return self._sums.get(value.number, {value.number: 1})

    def _simplify(self, values: list[Value]) -> None:
        headers = []
        for value in values:
            if value.op is not Op.PHI:
                value.operands = [self._current(operand, value.loop) for operand in value.operands]
                if (simpler := self._add(value)) is not value:
                    value.replacement = simpler
                elif value.op is Op.BRANCH:
                    self._note_exit(value)
            elif value.loop and value.block is value.loop.header:
                self._number(value)
                headers.append((value, incoming := _incoming(value)))
                outside = {edge: each for edge, each in incoming.items() if not edge or edge not in value.loop.blocks}
                value.operands = [self._gate(value, outside, value.block.dominator, value.loop.parent)]
                self._ordered.append(value)
            else:
                value.replacement = self._gate(value, _incoming(value), value.block.dominator, value.loop)
        for phi, incoming in headers:
            again = {edge: each for edge, each in incoming.items() if edge in phi.loop.blocks}
            phi.operands.append(self._gate(phi, again, phi.block, phi.loop))

    def _note_exit(self, branch: Value) -> None:
        """A loop that ends when its counter equals a limit leaves the limit in that register, as compilers know."""
        loop, compared = branch.loop, comparison(branch.operands[0])
        if not loop or not compared or compared[0] not in (Relation.EQUAL, Relation.UNEQUAL):
            return
        when_equal = branch.block.successors[0 if compared[0] is Relation.EQUAL else -1]
        if [(block, to) for block, to in loop.exits if to.successors or not to.calls] == [(branch.block, when_equal)]:
            for counter, limit in (compared[1:], compared[:0:-1]):
                if counter.loop is loop and not inside(limit.loop, loop):
                    self._limits[counter] = limit

    def _current(self, value: Value, used_in: Loop | None) -> Value:
        value = _resolve(value)
        if value in self._limits and not inside(used_in, value.loop):
            value = self._limits[value]
        if value.number < 0:
            self._number(value)
        return value

    def _gate(self, phi: Value, incoming: dict[Block | None, Value], start: Block | None, loop: Loop | None) -> Value:
        """The choice among a phi's incoming values, as selects on the branches from `start` onwards."""
        chosen: dict[object, Value] = {edge: self._current(value, loop) for edge, value in incoming.items()}

        def make(op: Op, *operands: Value) -> Value:
            return self._add(Value(op, list(operands), instruction=phi.instruction, block=phi.block, loop=loop))

        arms = list({value.number: value for value in chosen.values()}.values())
        if len(arms) <= 1:
            return arms[0] if arms else self._current(self._ssa.undefined, loop)
        decisions = self._decisions(phi.block, tuple(incoming), start) if start else []
        for decision in decisions:
            condition = self.branches[decision.block].operands[0]
            chosen[decision] = make(Op.SELECT, condition, *(chosen[arm] for arm in decision.arms))
        return chosen[decisions[-1]] if decisions else make(Op.OTHER, *arms)

    def _add(self, value: Value) -> Value:
        """Takes a value whose operands are simplified into the graph, or returns a simpler one in its place."""
        if value.op is Op.MERGE:
            value.op, value.detail = Op.SHUFFLE, value.mask
        if value.op is Op.OR and (blend := _as_blend(value)):
            value.op, value.operands = Op.SELECT, blend
        if value.op is Op.SELECT:
            arms = {arm.number: arm for arm in value.operands[1:] if arm.op is not Op.UNDEFINED}
            if len(arms) <= 1:
                return next(iter(arms.values()), value.operands[1])
            if len(value.operands) == 3 and (general := self._general_arm(*value.operands)):
                return general
            if len(value.operands) == 3 and (extreme := extreme_of(*value.operands)):
                value.op, value.operands = extreme
            elif len(value.operands) == 3 and value.operands[0].op is Op.AND:
                self._split_guard(value)
        self._number(value)
        self._ordered.append(value)
        return value

    def _split_guard(self, select: Value) -> None:
        """`on && x < least ? x : least` is `on ? min(x, least) : least`."""
        both, if_true, if_false = select.operands
        for guard, test in (both.operands, both.operands[::-1]):
            if extreme := extreme_of(test, if_true, if_false):
                inner = Value(*extreme, instruction=select.instruction, block=select.block, loop=select.loop)
                select.operands, both.intended = [guard, self._add(inner), if_false], False
                return

    def _general_arm(self, condition: Value, if_true: Value, if_false: Value) -> Value | None:
        """Where `i == k`, a compiler may write `k + 1` for `i + 1`. The other arm then holds on both paths."""
        compared = comparison(condition)
        if not compared or compared[0] not in (Relation.EQUAL, Relation.UNEQUAL) or if_true.floating:
            return None
        equal = combine([(self.sum_of(compared[1]), 1), (self.sum_of(compared[2]), -1)])
        differences = (combine([(self.sum_of(if_true), sign), (self.sum_of(if_false), -sign)]) for sign in (1, -1))
        return (if_false if compared[0] is Relation.EQUAL else if_true) if equal in differences else None

    def _number(self, value: Value) -> None:
        """Loads from one address get one number, whatever is stored between them."""
        key: Hashable = value
        if (total := self._as_sum(value)) is not None:
            if list(total.values()) == [1] and CONSTANT not in total:
                value.number = next(iter(total))
                return
            key = frozenset(total.items())
        elif value.op not in (Op.PHI, Op.STORE, Op.BRANCH):
            numbers = [operand.number for operand in value.operands]
            key = value.op, value.detail, *(sorted(numbers) if value.op in _COMMUTATIVE else numbers)
        value.number = self._numbers.setdefault(key, len(self._numbers))
        if total is not None:
            self._sums[value.number] = total

    def _as_sum(self, value: Value) -> Linear | None:
        if value.op is Op.CONSTANT:
            return combine([({CONSTANT: 1}, value.detail)])
        if value.floating or value.op not in (Op.ADD, Op.SUBTRACT, Op.MULTIPLY):
            return None
        left, right = map(self.sum_of, value.operands)
        if value.op is not Op.MULTIPLY:
            total = combine([(left, 1), (right, 1 if value.op is Op.ADD else -1)])
            return total if len(total) <= _LONGEST_SUM else None
        return combine([(left, right.get(CONSTANT, 0))]) if right.keys() <= {CONSTANT} else None

    def _link(self) -> list[Value]:
        """Drops what simplifying left unused, and fills in `users`."""
        pending = [value for value in self._ordered if value.op in EFFECTS or value.intended]
        pending += self.results
        live = set(pending)
        while pending:
            fresh = set(pending.pop().operands) - live
            live |= fresh
            pending += fresh
        values = [value for value in self._ordered if value in live]
        for value in values:
            for operand in dict.fromkeys(value.operands):
                operand.users.append(value)
        return values


def inside(inner: Loop | None, outer: Loop) -> bool:
    while inner and inner.depth > outer.depth:
        inner = inner.parent
    return inner is outer


def comparison(condition: Value) -> tuple[Relation, Value, Value] | None:
    """A condition as a relation between two values."""
    if condition.op is not Op.TEST or condition.operands[0].op is not Op.COMPARE:
        return None
    left, right = condition.operands[0].operands
    if left.op is Op.AND and left.operands[1].op is Op.CONSTANT and left.operands[0].op is Op.TEST:
        left = left.operands[0]
    of_boolean = right.op is Op.CONSTANT and not right.detail and condition.detail in (Relation.EQUAL, Relation.UNEQUAL)
    if of_boolean and (inner := comparison(left)) and inner[0] in (Relation.LESS, Relation.GREATER):
        return inner if condition.detail is Relation.UNEQUAL else (inner[0], inner[2], inner[1])
    return condition.detail, left, right


def extreme_of(condition: Value, if_true: Value, if_false: Value) -> tuple[Op, list[Value]] | None:
    """A choice as a minimum or maximum of the two values that its condition compares."""
    compared = comparison(condition)
    if not compared or compared[0] not in (Relation.LESS, Relation.GREATER):
        return None
    relation, left, right = compared
    for first, second, in_order in ((if_true, if_false, True), (if_false, if_true, False)):
        exact = (left.number == first.number) + (right.number == second.number)
        if exact == 2 or (exact and (_one_apart(left, first) or _one_apart(right, second))):
            return Op.MIN if (relation is Relation.LESS) == in_order else Op.MAX, [if_true, if_false]
    return None


def _one_apart(compared: Value, chosen: Value) -> bool:
    """Compilers turn `x + 1 > m` into `x >= m`."""
    if compared.op is chosen.op is Op.CONSTANT:
        return bool(abs(compared.detail - chosen.detail) == 1)
    if chosen.op not in (Op.ADD, Op.SUBTRACT) or chosen.floating or chosen.operands[0].number != compared.number:
        return False
    step = chosen.operands[1]
    while step.op is Op.SHUFFLE and step.operands:
        step = step.operands[0]
    return step.op is Op.CONSTANT and abs(step.detail) == 1


def controlled(block: Block) -> Iterator[Block]:
    """The blocks between a branch and where its paths meet again, within one trip of its loop."""
    frontier = {block}
    finished = False  # some path has reached the end of the trip
    while frontier and (block in frontier or finished or len(frontier) > 1):
        current = min(frontier, key=lambda each: each.order)
        frontier.remove(current)
        if current is not block:
            yield current
        onward = [to for to in current.successors if not block.loop or to in block.loop.blocks]
        frontier.update(to for to in onward if to.order > current.order)
        finished |= not current.successors or any(to.order <= block.order for to in onward)


def _as_blend(value: Value) -> list[Value] | None:
    """`mask & a | ~mask & b`, which is how SSE2 selects."""
    for kept, cleared in (value.operands, value.operands[::-1]):
        if kept.op is Op.AND and cleared.op is Op.AND_NOT:
            for mask, chosen in (kept.operands, kept.operands[::-1]):
                if mask.number == cleared.operands[0].number:
                    kept.intended = cleared.intended = False
                    return [mask, chosen, cleared.operands[1]]
    return None


def _origins(values: list[Value]) -> set[Value]:
    """These values, and those that they may be copies of."""
    found = set(values)
    for value in values:
        if value.op in (Op.PHI, Op.COPY, Op.MERGE):
            values += set(value.operands) - found
            found.update(value.operands)
    return found


def _incoming(phi: Value) -> dict[Block | None, Value]:
    return dict(zip([*phi.block.predecessors, None], phi.operands, strict=False))


def _resolve(value: Value) -> Value:
    last = value
    while last.replacement:
        last = last.replacement
    if last is not value:
        value.replacement = last
    return last


def _forward_copies(values: list[Value]) -> None:
    """Replaces copies, merges of which one side is unneeded, phis of one value, and phis that always equal another."""
    for value in values:
        if value.op is Op.COPY:
            value.replacement = value.operands[0]
        elif value.op is Op.MERGE and not (value.needed & value.mask and value.needed & ~value.mask):
            value.replacement = value.operands[bool(value.needed & value.mask)]
    phis = [value for value in values if value.op is Op.PHI]
    while True:
        for phi in phis:
            phi.operands = [_resolve(operand) for operand in phi.operands]
            if len(others := set(phi.operands) - {phi}) == 1:
                phi.replacement = others.pop()
        if not any(phi.replacement for phi in phis):
            for first, *twins in _congruent(phis):
                for twin in twins:
                    twin.replacement = first
        if not any(phi.replacement for phi in phis):
            return
        phis = [phi for phi in phis if not phi.replacement]


def _congruent(phis: list[Value]) -> list[list[Value]]:
    """Groups the phis that cannot be told apart (Alpern, Wegman and Zadeck): a variable kept in a register and a
    slot."""
    labels: dict[Value, Hashable] = {phi: phi.block for phi in phis}
    count = 0
    while True:
        groups: dict[Hashable, list[Value]] = defaultdict(list)
        for phi in phis:
            groups[labels[phi], *(labels.get(operand, operand) for operand in phi.operands)].append(phi)
        if len(groups) in (count, len(phis)):
            return list(groups.values())
        count = len(groups)
        labels = {phi: number for number, group in enumerate(groups.values()) for phi in group}


def _decisions(join: Block, edges: tuple[Block | None, ...], start: Block) -> list[_Decision]:
    """The branches from `start` on that choose by which edge `join` is reached, each after those it leads to."""
    between = {edge for edge in edges if edge}
    pending = list(between)
    for block in pending:
        fresh = {before for before in block.predecessors if start.order <= before.order < block.order} - between
        between |= fresh
        pending += fresh
    outcome: dict[Block, _Decision | Block] = {}
    decisions = []
    for block in sorted(between, key=lambda each: -each.order):
        onward = (to for to in block.following if (to is join and block in edges) or (to in outcome and to is not join))
        arms = [block if to is join else outcome[to] for to in onward]
        if len(set(arms)) > 1:
            decisions.append(decision := _Decision(block, arms))
            outcome[block] = decision
        else:
            outcome[block] = arms[0]
    return decisions if decisions and outcome.get(start) is decisions[-1] else []
