"""Follows an accumulator forwards, to see that one operator is all that is ever done with it."""

from collections.abc import Callable
from dataclasses import dataclass

from tui_advisor.binary.graph import Loop
from tui_advisor.binary.isa.values import Op, Relation, Value
from tui_advisor.binary.recurrences.graph import ValueGraph, comparison, controlled, extreme_of, inside

_OPERATORS = {
    Op.ADD: "+",
    Op.SUBTRACT: "+",
    Op.MULTIPLY: "*",
    Op.DIVIDE: "*",
    Op.MIN: "min",
    Op.MAX: "max",
    Op.AND: "&",
    Op.AND_NOT: "&",
    Op.OR: "|",
    Op.XOR: "^",
}
_INVERTED = {Op.SUBTRACT: 1, Op.DIVIDE: 1, Op.AND_NOT: 0}  # the operand that must not be the partial result
_IDEMPOTENT = (Op.MIN, Op.MAX, Op.AND, Op.OR)


@dataclass(frozen=True)
class Chain:
    operator: str
    values: set[Value]
    stores: list[Value]  # of partial results


def contains(loop: Loop, value: Value) -> bool:
    return inside(value.loop, loop)


def same_place(load: Value, store: Value) -> bool:
    return load.op is Op.LOAD and load.operands[0].number == store.operands[0].number and load.detail == store.detail


def is_step(store: Value) -> bool:
    """Whether a value is a store of what was there plus a constant."""
    if store.op is not Op.STORE:
        return False
    value = store.operands[1]
    adds_constant = value.op in (Op.ADD, Op.SUBTRACT) and value.operands[1].op is Op.CONSTANT
    return adds_constant and same_place(value.operands[0], store)


def follow(graph: ValueGraph, start: Value, loop: Loop | None, may_store: Callable[[Value], bool]) -> Chain | None:
    """The chain that starts at a loop's phi and stays in that loop, or that starts at a load; None if a partial result
    is put to any other use."""
    reached = {start: None}
    pending = [start]
    for value in pending:
        for user in value.users:
            if user not in reached and (not loop or contains(loop, user)):
                if user.op in (Op.LOAD, Op.CALL, Op.OTHER):
                    return None
                reached[user] = None
                pending.append(user)
    values = set(reached)
    operators: set[str] = set()
    stores: list[Value] = []
    across_lanes = any(value.op is Op.SHUFFLE for value in values)
    for value in pending[1:]:
        own = [operand in values for operand in value.operands]
        if value.op in _OPERATORS:
            operators.add(_OPERATORS[value.op])
            inverted = _INVERTED.get(value.op)
            sound = (
                not own[inverted] if inverted is not None else not all(own) or across_lanes or value.op in _IDEMPOTENT
            )
        elif value.op is Op.SELECT:
            sound = _tests_for_nan(value.operands[0]) if own[0] else all(own[1:]) or _only_idle(value, values)
        elif value.op is Op.PHI:
            sound = _passes_through(value, own, start, loop) or (own[0] and _reloads_alike(value, start))
        elif value.op is Op.STORE:
            sound = own[1] and sum(own) == 1 and may_store(value)
            stores.append(value)
        elif value.op is Op.BRANCH:
            guarded = _guarded_stores(graph, value, values)
            sound = guarded is not None and all(map(may_store, guarded))
            stores += guarded or ()
            operators.update((guarded or {}).values())
        else:
            sound = value.op in (Op.SHUFFLE, Op.CONVERT, Op.COMPARE, Op.TEST)
        if not sound or (value.op not in (Op.SELECT, Op.BRANCH) and _takes_truth_value(value, values)):
            return None
    return Chain(operators.pop(), values, stores) if len(operators) == 1 else None


def _takes_truth_value(value: Value, values: set[Value]) -> bool:
    """The outcome of comparing a partial result may steer, but must not become data."""
    return value.op is not Op.COMPARE and any(each.op is Op.TEST and each in values for each in value.operands)


def _only_idle(select: Value, values: set[Value]) -> bool:
    """Whether the lanes in which a mask drops the partial result are just those that are not stored back."""
    stores = [each for each in values if each.op is Op.STORE]
    masks = {each.operands[2].number if each.operands[2:] else None for each in stores}
    in_memory = all(each.op is not Op.PHI for each in values)
    return in_memory and select.operands[1] in values and masks == {select.operands[0].number}


def _tests_for_nan(condition: Value) -> bool:
    return condition.op is Op.TEST and condition.detail is Relation.UNORDERED


def _passes_through(phi: Value, own: list[bool], start: Value, loop: Loop | None) -> bool:
    if phi.loop is loop:  # a second copy, kept for after the loop
        return not any(loop and contains(loop, user) for user in phi.users)
    return all(own) and not contains(phi.loop, start)


def _reloads_alike(phi: Value, start: Value) -> bool:
    """Whether an inner loop's phi is loaded again from the same place as its outer loop's."""
    return start.op is Op.PHI and phi.operands[1].op is Op.LOAD and phi.operands[1].number == start.operands[1].number


def _guarded_stores(graph: ValueGraph, branch: Value, values: set[Value]) -> dict[Value, str] | None:
    """A branch on a partial result may do nothing but store a new extreme. Returns those stores and their operators."""
    block, condition = branch.block, branch.operands[0]
    compared = comparison(condition)
    leaves = block.loop and any(to not in block.loop.blocks for to in block.successors)
    if not compared or leaves or len(block.successors) != 2:
        return None
    partial = compared[1] if compared[1] in values else compared[2]
    guarded = {}
    for under in controlled(block):
        for effect in graph.effects.get(under, ()):
            if effect.op is not Op.STORE:
                return None
            taken = block.successors[0].dominates(under) and len(block.successors[0].predecessors) == 1
            arms = (effect.operands[1], partial) if taken else (partial, effect.operands[1])
            if not (extreme := extreme_of(condition, *arms)):
                return None
            guarded[effect] = _OPERATORS[extreme[0]]
    return guarded
