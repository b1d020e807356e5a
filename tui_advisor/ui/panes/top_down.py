"""The tree of calls and loops, from the top or from the bottom."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from tui_advisor.analysis.bottom_up import Caller, bottom_up
from tui_advisor.analysis.call_paths import CallPath
from tui_advisor.analysis.metrics import METRICS
from tui_advisor.analysis.units import ratio
from tui_advisor.report.offload_views import verdict_cell
from tui_advisor.ui.panes.base import TablePane
from tui_advisor.ui.panes.cells import figure, figure_column, region_name, region_text, share_cell
from tui_advisor.ui.widgets.tree_table import Column, Rows

OPEN_ABOVE = 0.05
Row = CallPath | Caller


class TopDownPane(TablePane[Row]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("H", "hot_path", "Hot path", tooltip="Follow the hottest path down from this row"),
        Binding("u", "flip", "Flip", tooltip="Flip between top-down and bottom-up"),
    ]
    flipped = False

    def region_of(self, item: Row) -> int:
        return item.region

    def columns(self) -> list[Column[Row]]:
        profile, projection = self.profile, self.workspace.projection

        def column(key: str) -> Column[Row]:
            metric = METRICS[key]
            return figure_column(metric.label, attrgetter(key), metric.format, f"{metric.help}; on this path only")

        def share(key: str, time: str) -> Column[Row]:
            def cell(row: Row) -> Text:
                return share_cell(ratio(getattr(row, time), profile.cpu_s))

            return Column(METRICS[key].label, attrgetter(time), cell, 10, help=METRICS[key].help)

        def iterations(row: Any) -> Text:
            return figure(METRICS["iterations"].format(row.iterations) if profile.tree.is_loop[row.node] else "")

        def verdict(row: Row) -> Text:
            return verdict_cell(projection.estimate(row.region) if projection else None)

        if self.flipped:
            return [share("self_share", "self_s"), column("self_s")]
        columns = [share("total_share", "total_s"), column("total_s"), column("self_s")]
        if profile.has("tripcounts"):
            columns += [
                column("calls"),
                Column("Iterations", attrgetter("iterations"), iterations, help=METRICS["iterations"].help),
            ]
        if projection and self.main.perspective.offloads:
            help = "Of the loop, over all its callers"
            columns.append(Column("Verdict", lambda row: verdict(row).plain or None, verdict, 19, False, help))
        counted = ("total_flop", "total_bytes") if profile.has("tripcounts") else ()
        return [*columns, *map(column, ("elapsed_s", *counted))]

    def rows(self) -> Rows[Row]:
        regions, least = self.profile.regions, OPEN_ABOVE * self.profile.cpu_s
        self.needs_at_most(len(self.profile.tree) + 2)

        def name(row: Row) -> Text:
            return region_name(self.workspace, regions[row.region])

        def text(row: Row) -> str:
            return region_text(regions[row.region])

        def hot(row: Row) -> bool:
            return isinstance(row, CallPath) and row.total_s > least

        if self.flipped:
            roots: Sequence[Row] = bottom_up(self.profile.tree)
            return Rows(
                roots, attrgetter("chain"), name, text, attrgetter("callers"), hot, "Own time, then callers", indent=1
            )
        return Rows(
            self.profile.top_down, attrgetter("node"), name, text, attrgetter("children"), hot, width=38, indent=1
        )

    def searched_items(self, rows: Rows[Row]) -> Sequence[Row]:
        return rows.roots if self.flipped else list(super().searched_items(rows))

    def lineage(self, region: int) -> Sequence[object]:
        if self.flipped:
            return [(region,)]
        tree = self.profile.tree
        nodes = tree.nodes_of(region)
        if not len(nodes):
            return ()
        node = int(nodes[tree.total_s[nodes].argmax()])
        return [node, *tree.ancestors(node)][::-1]

    def action_hot_path(self) -> None:
        if (row := self.table.current) is None:
            return
        rows = self.table.rows
        keys = [rows.key(row)]
        while below := rows.children(row):
            if isinstance(row, CallPath) and row.self_s >= row.children[0].total_s:
                break
            row = below[0]
            keys.append(rows.key(row))
        self.table.reveal(keys)
        self.on_line_view_moved()

    def action_flip(self) -> None:
        self.flipped = not self.flipped
        self.show()
        self.follow()
        self.on_line_view_moved()
        self.set_status("bottom-up" if self.flipped else "")
