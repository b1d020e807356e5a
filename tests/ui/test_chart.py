import math

import pytest

from tui_advisor.report.chart import Ceiling, Mark, Window, draw, rank_mark

CEILINGS = [Ceiling("L1", 300e9, True), Ceiling("DRAM", 12e9, True), Ceiling("Peak", 95e9, False)]


@pytest.mark.parametrize("size", [(77, 16), (117, 24), (197, 52)])
def test_a_dot_lies_at_its_ticks_and_each_roof_is_labelled(size):
    chart = draw(CEILINGS, [rank_mark(1.0, 10e9, 1, 0.5)], *size)
    lines = [line.plain for line in chart.lines]
    column, row = chart.cells[0]
    assert lines[row][column] == "1"
    assert lines[row].split("┤")[0].strip() == "10"
    assert abs(lines[-1].index(" 1 ") + 1 - column) <= 1
    assert all(label in "".join(lines) for label in ("L1 300 GB/s", "DRAM 12 GB/s", "Peak 95"))
    assert {len(line) for line in lines} == {size[0]}


def test_ranks_side_by_side_are_kept_apart():
    marks = [Mark(1.0, 5e9, str(rank), "") for rank in (1, 2)]
    (one, _), (other, _) = draw(CEILINGS, marks, 60, 15).cells
    assert abs(one - other) == 2


def test_ranks_in_a_crowd_never_read_as_one_number():
    chart = draw(CEILINGS, [rank_mark(1.0, 5e9, rank, 0.1) for rank in range(1, 7)], 60, 15)
    column, row = chart.cells[0]
    assert [glyph for glyph in chart.lines[row].plain[column - 3 : column + 4] if glyph.isdigit()] == ["3", "1", "2"]
    assert chart.cells[3:] == [(column, row)] * 3


def test_figures_with_no_logarithm_are_left_out():
    marks = [Mark(value, 1e9, "x", "red", (value, value)) for value in (0, math.nan, -1)]
    assert draw([*CEILINGS, Ceiling("None", 0, False)], marks, 60, 15).cells == [None] * 3


def test_loops_without_traffic_or_operations_sit_at_the_edges():
    marks = [Mark(math.inf, 1e9, "x", "red"), Mark(0, 0, "y", "red")]
    (right, _), (_, bottom) = draw(CEILINGS, marks, 60, 15).cells
    assert right >= 56 and bottom == 12


def test_zoom_and_pan_stop_before_the_numbers_break():
    mark = rank_mark(1.0, 10e9, 1, 0.5)
    for move in (lambda view: view.zoomed(2, mark), lambda view: view.zoomed(0.5, None), lambda v: v.panned(1, 1)):
        view = Window.around(CEILINGS, [mark])
        for _ in range(100):
            view = move(view)
        assert len(draw(CEILINGS, [mark], 60, 15, view).lines) == 15
