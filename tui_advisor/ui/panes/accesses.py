"""The selected loop's memory accesses."""

from operator import attrgetter

from rich.text import Text

from tui_advisor.analysis.memory.records import AccessRow
from tui_advisor.analysis.units import UNKNOWN, percent, size
from tui_advisor.report.text import line
from tui_advisor.ui.panes.base import TablePane
from tui_advisor.ui.panes.cells import figure_column
from tui_advisor.ui.widgets.tree_table import Column, Rows

_STRIDE_STYLES = {"constant": "yellow", "irregular": "red"}


def _stride(row: AccessRow) -> Text:
    return Text(row.stride or UNKNOWN, _STRIDE_STYLES.get(row.stride or "", ""))


def _step(row: AccessRow) -> str:
    return "" if row.step is None else f"{row.step:,.0f} B"


def _name(row: AccessRow) -> Text:
    return Text.assemble(("write " if row.write else "read  ", "dim"), line(row.variable))


def _line(row: AccessRow) -> int | None:
    return row.location.line if row.location else None


class AccessesPane(TablePane[AccessRow]):
    def columns(self) -> list[Column[AccessRow]]:
        kinds = "uniform: stays put; unit: the next element; constant: a fixed jump; irregular: no fixed step"
        return [
            Column("Line", _line, lambda row: str(_line(row) or ""), help="In the source"),
            Column("Stride", attrgetter("stride"), _stride, 9, False, kinds),
            Column("Step", attrgetter("step"), _step, 9, help="How far the address moves in one iteration"),
            figure_column("Footprint", attrgetter("footprint"), size, "Cache lines touched in one call of the loop"),
            figure_column("Bytes", attrgetter("bytes"), size, "Loaded or stored in the whole run"),
            figure_column("Element", attrgetter("element"), size, "Size of one element"),
        ]

    def rows(self) -> Rows[AccessRow]:
        region = self.workspace.selected
        memory = self.profile.memory(region.id) if region else None
        footprint = memory and memory.footprint
        self.set_status(
            f"footprint {size(footprint)}, line use {percent(memory.line_use)}" if memory and footprint else ""
        )
        empty = "None of its own were seen." if region and region.kind == "loop" else "Select a loop."
        return Rows(memory.rows if memory else (), id, _name, attrgetter("variable"), heading="Access", empty=empty)

    def follow(self) -> None:
        self.show()

    def on_line_view_chosen(self) -> None:
        region, row = self.workspace.selected, self.table.current
        if region and row:
            self.select(region.id, row.location.line if row.location and row.location.file == region.file else None)
            self.main.go_to(region.id, "source")
