"""Tells a masked load that keeps its register's other lanes on purpose from one that merely leaves them stale."""

from collections import defaultdict
from collections.abc import Container, Iterator

from tui_advisor.binary.isa.values import Op, Value
from tui_advisor.binary.recurrences.walks import origins

STALE = "stale"  # the `detail` of the select of any other masked load that leaves its idle lanes alone
_MAY_DROP_LANES = (Op.SELECT, Op.AND, Op.AND_NOT, Op.COMPARE, Op.LOAD, Op.CALL)


def deliberate_merges(
    merges: dict[Value, Value], values: list[Value], unread: Container[Value], results: Container[Value]
) -> Iterator[Value]:
    """`merges` gives each load's select the register's old value. `unread` values are there for no other reader."""
    users: dict[Value, list[Value]] = defaultdict(list)
    for value in values if merges else ():
        for operand in value.operands:
            users[operand].append(value)
    for select, old in merges.items():
        if all(each.op is Op.CONSTANT for each in origins(select.operands[0], (Op.PHI, Op.COPY))):
            continue  # a gather needs a mask even for all lanes
        firsts = (each for each in origins(old, (Op.PHI,)) if each in unread and each.loop is not select.loop)
        # gcc spills and reloads even what is stale.
        primed = any(select not in origins(each, (Op.PHI, Op.COPY)) for each in firsts)
        if primed or _is_exposed(select, users, results):
            yield select


def _is_exposed(select: Value, users: dict[Value, list[Value]], results: Container[Value]) -> bool:
    """Whether all its lanes get to memory or to the caller, with no mask on the way to drop stale ones."""
    pending, seen = [select], {select}
    for value in pending:
        if value in results or (value.op is Op.STORE and not value.operands[2:]):
            return True
        onward = {each for each in users[value] if each.op not in _MAY_DROP_LANES} - seen
        seen |= onward
        pending += onward
    return False
