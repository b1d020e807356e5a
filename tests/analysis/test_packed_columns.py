import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tui_advisor import demo_projects
from tui_advisor.analysis import packed
from tui_advisor.cli import main

runs = st.lists(st.tuples(st.integers(0, 3), st.integers(3, 9)), min_size=1, max_size=12)
kinds = st.sampled_from([[-1, 0, 7, 2**62], [0.0, 0.5, 1e300, -2.0], np.array(["", "a", "é", "f32"], object)])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(runs, kinds)
def test_a_packed_column_reads_as_the_array(runs, values):
    column = np.array(values)[np.repeat(*zip(*runs, strict=True))]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packed, "LEAST_ROWS", 1)
        small = packed.packed(column)
    assert not isinstance(small, np.ndarray)
    assert list(small) == small.tolist() == np.concatenate([small]).tolist() == column.tolist()
    assert small[-1] == small.item(-1) == column[-1] and small[[2, 0]].dtype == column.dtype
    assert (small == values[1]).tolist() == (column == values[1]).tolist() and not (small != column).any()


@pytest.mark.parametrize("demo", ["three_loops", "threading"])
def test_packing_changes_no_figure(demo, monkeypatch, capsys):
    def report():
        snapshot = Path(demo_projects.__file__).with_name(f"{demo}.tuiadvisor")
        main(["report", "--format", "json", "--project-dir", str(snapshot)])
        return json.loads(capsys.readouterr().out)

    plain = report()
    monkeypatch.setattr(packed, "LEAST_ROWS", 1)
    assert plain["regions"] and report() == plain
