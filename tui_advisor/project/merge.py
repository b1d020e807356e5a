"""Joins the code maps of several ranks or passes, each of which may have decoded different functions."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from tui_advisor.project.code import CodeMap
from tui_advisor.project.tables import Table, find_rows


def _first_of_each(tables: Sequence[Table]) -> Any:
    """For each value of the first column, the rows of the first table that has it."""
    joined = type(tables[0]).concatenate(tables)
    origin = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    key = getattr(joined, fields(joined)[0].name)
    _, first, group = np.unique(key, return_index=True, return_inverse=True)
    rows = np.flatnonzero(origin == origin[first][group])
    return joined.take(rows[np.argsort(key[rows], kind="stable")])


def merge_code_maps(maps: Sequence[CodeMap]) -> CodeMap:
    if len(maps) == 1:
        return maps[0]
    decoded = np.unique(np.concatenate([code.functions.address[code.functions.decoded] for code in maps]))
    tables = {field.name: [getattr(code, field.name) for code in maps] for field in fields(CodeMap)}
    for index, code in enumerate(maps):
        superseded = ~code.functions.decoded & (find_rows(decoded, code.functions.address) >= 0)
        stand_ins = np.isin(code.instructions.function, code.functions.address[superseded])
        tables["functions"][index] = code.functions.take(~superseded)
        tables["instructions"][index] = code.instructions.take(~stand_ins)
    return CodeMap(**{name: _first_of_each(parts) for name, parts in tables.items()})
