"""What `vpternlog` is taken to compute."""

from functools import reduce
from operator import and_, or_, xor

from tui_advisor.binary.isa.values import Op
from tui_advisor.binary.isa.x86_64.truth_tables import COLUMNS, ONES, applied, expression


def table_of(found):
    if isinstance(found, int):
        return COLUMNS[found]
    op, tables = found[0], [table_of(each) for each in found[1]]
    if op is Op.SELECT:
        return tables[0] & tables[1] | ~tables[0] & tables[2]
    return reduce({Op.AND: and_, Op.OR: or_, Op.XOR: xor}[op], tables) if tables[1:] else tables[0] ^ ONES


def test_each_expression_has_its_table():
    found = {table: each for table in range(256) if (each := expression(table)) is not None}
    assert {table: table_of(each) for table, each in found.items()} == {table: table for table in found}
    assert {0x96, 0xF8, 0xD0, 0x55, 0xCA} <= found.keys()


def test_an_input_that_is_given_twice_may_cancel():
    assert applied(0x96, [COLUMNS[0], COLUMNS[1], COLUMNS[1]]) == COLUMNS[0]
