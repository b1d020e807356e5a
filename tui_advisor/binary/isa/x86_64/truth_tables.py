"""The bitwise expression that a truth table of three inputs stands for, as in `vpternlog`."""

from functools import cache
from itertools import permutations

from tui_advisor.binary.isa.values import Op

# An input's number, or an operator and its operands. XOR with one operand is a complement.
Expression = int | tuple[Op, "tuple[Expression, ...]"]
COLUMNS = (0xF0, 0xCC, 0xAA)  # the tables of the inputs themselves
ONES = 0xFF


def applied(table: int, columns: list[int]) -> int:
    """The table that results from feeding it inputs with these tables, of which some may be the same."""
    rows = (sum((column >> row & 1) << 2 - n for n, column in enumerate(columns)) for row in range(8))
    return sum((table >> source & 1) << row for row, source in enumerate(rows))


def expression(table: int) -> Expression | None:
    """The shortest that uses no input twice; None if there is none."""
    return _expressions().get(table)


@cache
def _expressions() -> dict[int, Expression]:
    found: dict[int, Expression] = {column: n for n, column in enumerate(COLUMNS)}
    inputs = {column: 1 << n for n, column in enumerate(COLUMNS)}
    for complements in range(3):
        for table, each in list(found.items()) if complements else ():
            found.setdefault(table ^ ONES, (Op.XOR, (each,)))
            inputs[table ^ ONES] = inputs[table]
        for _ in COLUMNS[1:]:
            for left, right in permutations(list(found), 2):
                if not inputs[left] & inputs[right]:
                    for op, table in ((Op.AND, left & right), (Op.OR, left | right), (Op.XOR, left ^ right)):
                        found.setdefault(table, (op, (found[left], found[right])))
                        inputs[table] = inputs[left] | inputs[right]
    for mask, chosen, otherwise in permutations(range(3)):
        table = COLUMNS[mask] & COLUMNS[chosen] | ~COLUMNS[mask] & COLUMNS[otherwise]
        found[table] = Op.SELECT, (mask, chosen, otherwise)
    return found
