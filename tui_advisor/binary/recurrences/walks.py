"""Walks through the graph of values."""

from collections.abc import Callable, Iterable

from tui_advisor.binary.isa.values import Op, Value

CHOICES = (Op.SELECT, Op.PHI)


def arms(value: Value) -> list[Value]:
    """Its operands, less a select's condition."""
    return value.operands[value.op is Op.SELECT :]


def reached(start: Value, through: tuple[Op, ...], neighbours: Callable[[Value], Iterable[Value]]) -> list[Value]:
    """All that is reached by way of such values alone, the nearest first."""
    found, seen = [start], {start}
    for value in found:
        for each in neighbours(value) if value.op in through else ():
            if each not in seen:
                seen.add(each)
                found.append(each)
    return found


def origins(value: Value, through: tuple[Op, ...] = (*CHOICES, Op.SHUFFLE)) -> list[Value]:
    """What a value may be, through choices, loops and moves between lanes."""
    return [each for each in reached(value, through, arms) if each.op not in through]
