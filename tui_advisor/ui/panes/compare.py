"""The open result beside another, loop by loop."""

from collections.abc import Iterator
from operator import attrgetter

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Static

from tui_advisor.analysis.compare import Comparison, Pair
from tui_advisor.analysis.gpu.compare import GpuComparison
from tui_advisor.analysis.metrics import METRICS
from tui_advisor.analysis.units import factor, seconds
from tui_advisor.report import gpu_compare
from tui_advisor.report.compare import headline
from tui_advisor.report.text import line
from tui_advisor.ui.loading import Baseline
from tui_advisor.ui.panes.base import TablePane, TextPane
from tui_advisor.ui.panes.cells import figure, region_name, region_text
from tui_advisor.ui.widgets.document import Block
from tui_advisor.ui.widgets.tree_table import Column, Rows

CLEAR_CHANGE = 1.1
_NO_BASELINE = "Press c to choose a result to compare with."
_COMPARED = ("self_s", "self_flops", "total_flop", "total_bytes", "iterations", "calls", "lanes")


def _speedup(pair: Pair) -> Text:
    if not (speedup := pair.speedup):
        return Text("" if pair.old and pair.new else "new" if pair.new else "gone", "cyan")
    sign, style = (
        ("▲", "green") if speedup > CLEAR_CHANGE else ("▼", "red") if speedup < 1 / CLEAR_CHANGE else (" ", "")
    )
    return Text(f"{factor(speedup)} {sign}", style)


class GpuComparePane(TextPane):
    """Predicted beside achieved, or one trace beside another."""

    def missing(self) -> str | None:
        return super().missing() or (None if self.workspace.compared(GpuComparison) else _NO_BASELINE)

    def blocks(self) -> Iterator[Block]:
        if comparison := self.workspace.compared(GpuComparison):
            yield from gpu_compare.render(comparison, len(comparison.kernels))


class ComparePane(TablePane[Pair]):
    def missing(self) -> str | None:
        return super().missing() or (None if self.workspace.compared(Comparison) else _NO_BASELINE)

    @property
    def baseline(self) -> Baseline:
        assert self.workspace.baseline
        return self.workspace.baseline

    @property
    def comparison(self) -> Comparison:
        assert isinstance(self.baseline.comparison, Comparison)
        return self.baseline.comparison

    def compose(self) -> ComposeResult:
        yield Static()
        yield self.table

    def show(self) -> None:
        super().show()
        comparison = self.comparison
        self.needs_at_most(len(comparison.pairs) + len(comparison.notes) + 4)
        against = line(f"  before: {self.baseline.title}, after: {self.profile.result.name}", "dim")
        notes = (line(note, "yellow") for note in comparison.notes)
        self.query_one(Static).update(Text("\n").join([Text.assemble(headline(comparison), against), *notes]))

    def _sides(self, key: str) -> Iterator[Column[Pair]]:
        metric = METRICS[key]

        def column(label: str, side: str) -> Column[Pair]:
            profile = self.baseline.profile if side == "old" else self.profile

            def value(pair: Pair) -> object:
                return (region := getattr(pair, side)) and metric.value(profile, region)

            def cell(pair: Pair) -> Text:
                return figure(metric.text(profile, region) if (region := getattr(pair, side)) else "")

            width = 12 if metric.unit == "FLOP/s" else 7
            return Column(label, value, cell, width, help=metric.help, group=metric.label)

        yield from (column("Before", "old"), column("After", "new"))

    def columns(self) -> list[Column[Pair]]:
        def saved(pair: Pair) -> Text:
            return figure(seconds(pair.saved_s))

        return [
            *self._sides("elapsed_s"),
            Column("Speed-up", attrgetter("speedup"), _speedup, help="Time before over time after", group="Change"),
            Column("Saved", attrgetter("saved_s"), saved, 8, help="Time before less time after", group="Change"),
            *(column for key in _COMPARED for column in self._sides(key)),
        ]

    def rows(self) -> Rows[Pair]:
        def name(pair: Pair) -> Text:
            text = region_name(self.workspace, pair.region)
            if not (pair.old and pair.new and pair.old.line != pair.new.line):
                return text
            end = text.plain.find(pair.new.place) + len(pair.new.place)
            return Text.assemble(text[:end], (f" (was {pair.old.line})", "dim"), text[end:])

        def key(pair: Pair) -> tuple[bool, int]:
            return bool(pair.new), pair.region.id

        return Rows(self.comparison.pairs, key, name, lambda pair: region_text(pair.region))

    def region_of(self, item: Pair) -> int | None:
        return item.new.id if item.new else None

    def lineage(self, region: int) -> list[tuple[bool, int]]:
        return [(True, region)]
