"""What an earlier release stored must open whole in this one."""

import io
from dataclasses import dataclass

import numpy as np
import pytest

from tui_advisor.project.tables import Float, Int, Table, Tables, added_later


def test_a_column_that_was_added_later_reads_as_unknown():
    @dataclass
    class Before(Table):
        key: Int

    @dataclass
    class After(Before):
        share: Float = added_later(np.nan)

    @dataclass
    class Undeclared(Before):
        share: Float

    def group(table):
        return dataclass(type("Group", (Tables,), {"__annotations__": {"rows": table}}))

    file = io.BytesIO()
    group(Before)(Before([-1, 1 << 40])).save(file)
    rows = group(After).load(io.BytesIO(file.getvalue())).rows
    assert (rows.key.tolist(), np.isnan(rows.share).tolist()) == ([-1, 1 << 40], [True, True])
    with pytest.raises(KeyError):
        group(Undeclared).load(io.BytesIO(file.getvalue()))
