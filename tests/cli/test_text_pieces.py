import io

from rich.text import Text

from tui_advisor.report.text import Column, Legend, show, table


def printed(block, width):
    show([block], stream := io.StringIO(), width)
    return stream.getvalue().splitlines()


def test_a_legend_breaks_between_keys_and_is_indented_only_on_one_line():
    legend = Legend([Text("# host 1 s"), Text("= kernels 2 s")], indent=4)
    assert printed(legend, 29) == ["    # host 1 s  = kernels 2 s"]
    assert printed(legend, 25) == ["# host 1 s  = kernels 2 s"]
    assert printed(legend, 24) == ["# host 1 s", "= kernels 2 s"]


def test_a_squeezed_column_keeps_its_header_on_one_line():
    rows = printed(table([Column("Loop or function", shrink=True), "Time"], [["loop in main", "1 s"]]), 16)
    assert len(rows) == 3
