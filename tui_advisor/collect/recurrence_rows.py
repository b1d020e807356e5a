"""One machine function's static dataflow, with the source's names, as rows of the code map."""

from collections.abc import Iterator
from typing import Any

from tui_advisor.binary.recurrences import Dataflow, Kind, Recurrence
from tui_advisor.binary.source.variables import Variables


def recurrence_rows(dataflow: Dataflow, tag: int, variables: Variables) -> Iterator[tuple[Any, ...]]:
    for each in dataflow.recurrences:
        variable, kind = _name(each, variables), each.kind
        if kind is Kind.RELOAD and not each.fixed and _is_the_programs_own(each, variables):
            kind = Kind.CARRIED
        for write in each.writes:
            yield tag + each.loop, str(kind), each.operator, tag + write, tag + each.read, variable


def role_rows(dataflow: Dataflow, tag: int) -> Iterator[tuple[Any, ...]]:
    yield from ((tag + at, str(role), "", 0) for at, role in dataflow.roles.items())
    yield from ((tag + at, "update", operator, 0) for at, operator in dataflow.updates.items())
    yield from ((tag + at, "lanes", f"{used:b}"[::-1], 0) for at, used in dataflow.partly_used.items())
    for each in dataflow.recurrences:
        role = "reload" if each.kind is Kind.RELOAD else "partial"
        yield from ((tag + at, role, each.operator, tag + each.loop) for at in each.memory)


def _name(recurrence: Recurrence, variables: Variables) -> str:
    if recurrence.slot_access is not None:
        name = variables.used_by(recurrence.slot_access)
    elif recurrence.register is not None:
        name = variables.in_register(recurrence.register, recurrence.loop, recurrence.read, *recurrence.writes)
    else:
        name = ""
    accesses = recurrence.stored_by if recurrence.kind is Kind.CARRIED else recurrence.memory
    return name or next(filter(None, map(variables.used_by, accesses)), "")


def _is_the_programs_own(recurrence: Recurrence, variables: Variables) -> bool:
    """`previous = a[i]` compiles to what a compiler makes of `a[i - 1]`, but there one variable spans the trips."""
    if recurrence.slot_access is not None:
        return bool(variables.used_by(recurrence.slot_access))
    assert recurrence.register is not None
    names = {variables.in_register(recurrence.register, at) for at in (recurrence.loop, *recurrence.latches)}
    return len(names) == 1 and "" not in names
