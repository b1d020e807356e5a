"""The roofline chart with its controls, and the loops ranked by the time that tuning could win."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from tui_advisor.analysis.compare import Comparison
from tui_advisor.analysis.metrics import METRICS
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.roofline.projected import projected_dots
from tui_advisor.analysis.roofline.records import Arithmetic, Dot
from tui_advisor.analysis.units import digits, factor, percent, rate
from tui_advisor.devices.roofs import Roof
from tui_advisor.report.chart import Ceiling, Mark, Window, main_roofs, rank_mark
from tui_advisor.report.text import facts, line
from tui_advisor.ui.panes.base import Pane, TablePane
from tui_advisor.ui.panes.cells import loop_lineage, metric_column, region_name, region_text
from tui_advisor.ui.screens.dialogs import Field, Form, Menu, Option
from tui_advisor.ui.widgets.chart_view import ChartView
from tui_advisor.ui.widgets.document import Block
from tui_advisor.ui.widgets.tree_table import Column, Rows
from tui_advisor.ui.workspace import Workspace

MOST_DOTS = 300
_ARITHMETIC: dict[str, Arithmetic] = {"all FLOP": "float", "FP64": "f64", "FP32": "f32", "integer": "integer"}
_LEAST_SHARES = (0.01, 0.0, 0.05)
_LEVEL_GLYPHS = {"DRAM": "D", "L3": "b", "L2": "a"}


def _outermost(profile: Profile, region: int) -> int:
    return loop_lineage(profile, region)[0] if profile.regions[region].kind == "loop" else region


class RooflinePane(Pane):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "step(1)", "Dots", key_display="↑↓", tooltip="Next dot, by time"),
        Binding("up,k", "step(-1)", "Previous", show=False, tooltip="Previous dot"),
        Binding("enter", "source", "Source", show=False, tooltip="Go to the dot's source"),
        Binding("greater_than_sign", "zoom(1.6)", "Zoom", key_display="<>", tooltip="Zoom in on the selected dot"),
        Binding("less_than_sign", "zoom(0.625)", "Zoom out", show=False, tooltip="Zoom out"),
        Binding("left,h,H", "pan(-0.2, 0)", "Pan left", show=False),
        Binding("right,l,L", "pan(0.2, 0)", "Pan right", show=False),
        Binding("shift+up,K", "pan(0, 0.2)", "Pan up", show=False),
        Binding("shift+down,J", "pan(0, -0.2)", "Pan down", show=False),
        Binding("0", "reset", "Reset the view", show=False),
        Binding("v", "levels", "Levels", tooltip="One dot for each memory level of the selected loop"),
        Binding("d", "device", "GPU", tooltip="The target GPU's roofs, with the projected dots"),
        Binding("o", "options", "Options", tooltip="Threads, precision or integer, self or total"),
        Binding("R", "roofs", "Roofs", tooltip="Show or hide roofs"),
        Binding("f", "filter", "Filter", tooltip="Dots above 1% of the time, all of them, or above 5%"),
    ]
    searchable = True

    def __init__(self, name: str, workspace: Workspace) -> None:
        super().__init__(name, workspace)
        self.chart = ChartView()
        self.arithmetic, self.total = "all FLOP", False
        self.threads: int | None = None  # None for as many as the program used
        self.levels = self.device = False
        self.least_share = _LEAST_SHARES[0]
        self.toggled_roofs: set[str] = set()
        self.dots: list[Dot] = []

    def compose(self) -> ComposeResult:
        yield self.chart

    def _roofs(self) -> dict[Roof, bool]:
        """Each that suits the arithmetic, and whether it is shown."""
        machine, arithmetic = self.profile.machine, _ARITHMETIC[self.arithmetic]
        roofs = machine.at(self.threads or self.profile.roofline.threads) if machine else []
        usual = main_roofs(roofs, self.profile.roofline.element(arithmetic), all_levels=self.levels)
        suited = (roof for roof in roofs if roof.element[:1] in ("", "i" if arithmetic == "integer" else "f"))
        return {roof: (roof in usual) != (roof.name in self.toggled_roofs) for roof in suited}

    def _wanted(self, dot: Dot, rank: int) -> bool:
        wanted = self.search_text.removeprefix("!").lower()
        if wanted:
            return (wanted in region_text(self.profile.regions[dot.region]).lower()) != self.search_text.startswith("!")
        return dot.share >= self.least_share or (self.least_share == _LEAST_SHARES[0] and rank < 9)

    def _earlier(self) -> dict[int, Dot]:
        """By the id of the region that each became."""
        baseline, comparison = self.workspace.baseline, self.workspace.compared(Comparison)
        if not (baseline and comparison and baseline.profile.has("tripcounts")):
            return {}
        dots = {dot.region: dot for dot in baseline.profile.roofline.dots(_ARITHMETIC[self.arithmetic], self.total)}
        was = {pair.new.id: pair.old for pair in comparison.pairs if pair.old and pair.new}
        earlier = {dot.region: dots.pop(old.id) for dot in self.dots if (old := was.get(dot.region)) and old.id in dots}
        for dot in self.dots:  # after an interchange, the time was in another loop of the same nest
            if dot.region not in earlier and (old := was.get(dot.region)) and old.kind == "loop":
                nest = _outermost(baseline.profile, old.id)
                if other := next((id for id in dots if _outermost(baseline.profile, id) == nest), None):
                    earlier[dot.region] = dots.pop(other)
        return earlier

    def show(self) -> None:
        every = sorted(self.profile.roofline.dots(_ARITHMETIC[self.arithmetic], self.total), key=lambda d: -d.share)
        self.dots = [dot for rank, dot in enumerate(every) if self._wanted(dot, rank)][:MOST_DOTS]
        self._old_dots = self._earlier()
        self._draw()
        threads = self.threads or self.profile.roofline.threads
        shown = [f"{len(self.dots)} of {len(every)} dots", self.arithmetic, "total" if self.total else "self"]
        roofs = f"{threads} thread{'s' * (threads > 1)}" if self.profile.machine else "no roofs measured"
        self.set_status(" · ".join([*shown, roofs]))

    def _draw(self) -> None:
        ceilings = [Ceiling.of(roof) for roof, shown in self._roofs().items() if shown]
        marks = []
        for rank, dot in enumerate(self.dots, 1):
            mark, old = (
                rank_mark(dot.intensity() or math.inf, dot.rate, rank, dot.share),
                self._old_dots.get(dot.region),
            )
            marks.append(replace(mark, came_from=(old.intensity() or 0, old.rate)) if old else mark)
        if self.levels and (selected := self._selected_dot()):
            intensities = {glyph: selected.intensity(level) for level, glyph in _LEVEL_GLYPHS.items()}
            marks += [Mark(value, selected.rate, glyph, "bold cyan") for glyph, value in intensities.items() if value]
        if self.device and (projection := self.workspace.projection):
            ceilings += Ceiling.of_target(projection.settings.target)
            dots = projected_dots(self.profile, projection)
            marks += [Mark(dot.intensity("DRAM") or math.inf, dot.rate, "G", "bold reverse green") for dot in dots]
        self.chart.load(ceilings, marks, "OP" if self.arithmetic == "integer" else "FLOP")

    def _selected_dot(self) -> Dot | None:
        """An outer loop or a function has little time of its own: then the hottest dot inside it."""
        if not (region := self.workspace.selected):
            return None
        if own := next((dot for dot in self.dots if dot.region == region.id), None):
            return own
        tree = self.profile.tree
        inside = set(tree.region[tree.below(tree.nodes_of(region.id))].tolist())
        return next((dot for dot in self.dots if dot.region in inside), None)

    def follow(self) -> None:
        if self.levels:
            self._draw()
        dot = self._selected_dot()
        self.chart.point_at(self.dots.index(dot) if dot else None, list(self._caption(dot)))

    def on_resize(self) -> None:
        if self.dots and not self.missing():
            self.follow()

    def _caption(self, dot: Dot | None) -> Iterator[Text]:
        if not dot:
            if region := self.workspace.selected:
                yield Text.assemble(region_name(self.workspace, region), (" has no dot here.", "dim"))
            yield Text("↓ goes to the dots." if self.dots else "No loop has both time and counts.", "dim")
            return
        unit = "OP" if self.arithmetic == "integer" else "FLOP"
        figures = [percent(dot.share)]
        if dot.operations:
            figures += [
                rate(dot.rate, unit),
                f"{digits(dot.intensity())} {unit}/B" if dot.intensity() else "no traffic",
            ]
        else:
            figures.append(f"no {unit}")
        figures.append(rate(dot.bandwidth()))
        if (old := self._old_dots.get(dot.region)) and old.operations:
            figures.append(f"◇ was {rate(old.rate, unit)}")
        name = region_name(self.workspace, self.profile.regions[dot.region], loops_only=True)
        name.truncate(max(20, self.size.width - 8 - len(" · ".join(figures))), overflow="ellipsis")
        yield Text.assemble((f"{self.dots.index(dot) + 1} ", "bold cyan"), name, "  ", " · ".join(figures))
        if self.levels:
            known = [
                f"{g} {level} {digits(dot.intensity(level))}"
                for level, g in _LEVEL_GLYPHS.items()
                if dot.intensity(level)
            ]
            yield line(
                f"{unit}/B at each level: {', '.join(known)}" if known else "No traffic beyond L1 is known.", "cyan"
            )
        if self.device:
            yield Text("G: a recommended region's kernels, against device memory traffic.", "green")
        if bottleneck := self.profile.roofline.bottleneck(dot.region):
            bound = f"{factor(bottleneck.headroom)} headroom. "
            yield Text.assemble(line(bound, "bold"), line(bottleneck.reason, "dim"))

    def search(self) -> None:
        self._redraw()

    def _redraw(self) -> None:
        self.show()
        self.follow()

    def as_text(self) -> str:
        return self.chart.as_text()

    def copied_text(self) -> str:
        return "\n".join(text.plain for text in self._caption(self._selected_dot()))

    def explanation(self) -> Iterator[Block]:
        yield facts([
            ("1 to 9", "The loops with most time, by rank; • where there is no room for the number"),
            ("● o +", "Others, with over 20%, over 1% and under 1% of the time"),
            ("◇", "Where the loop was in the result it is compared with"),
            ("Across", "Operations for each byte loaded or stored, whichever cache serves it"),
            ("Edges", "Loops with no operations lie along the bottom, and those with next to no traffic at the right"),
            ("Roofs", "Measured on the machine where the program ran: bandwidths slant, compute peaks are flat"),
        ])  # fmt: skip

    def _pick(self, index: int) -> None:
        if 0 <= index < len(self.dots):
            self.select(self.dots[index].region)
            self.follow()

    def on_chart_view_picked(self, event: ChartView.Picked) -> None:
        self._pick(event.mark)

    def action_step(self, step: int) -> None:
        self._pick(0 if self.chart.selected is None else (self.chart.selected + step) % len(self.dots))

    def action_source(self) -> None:
        if self.chart.selected is not None:
            self._pick(self.chart.selected)
        self.main.visit("source")

    def _window(self) -> Window:
        return self.chart.window or Window.around(self.chart.ceilings, self.chart.marks)

    def action_zoom(self, by: float) -> None:
        selected = self.chart.selected
        self.chart.look_at(self._window().zoomed(by, None if selected is None else self.chart.marks[selected]))

    def action_pan(self, right: float, up: float) -> None:
        self.chart.look_at(self._window().panned(right, up))

    def action_reset(self) -> None:
        self.chart.look_at(None)

    def action_levels(self) -> None:
        self.levels = not self.levels
        self._redraw()

    def action_device(self) -> None:
        self.device, self.chart.window = not self.device, None
        self._redraw()

    def action_filter(self) -> None:
        self.least_share = _LEAST_SHARES[(_LEAST_SHARES.index(self.least_share) + 1) % len(_LEAST_SHARES)]
        self._redraw()

    def action_roofs(self) -> None:
        def toggle(roof: Roof) -> None:
            self.toggled_roofs ^= {roof.name}
            self._redraw()

        options = [
            Option(
                f"[{'x' if shown else ' '}] {roof.name}",
                partial(toggle, roof),
                rate(roof.value, "B" if roof.kind == "memory" else "OP"),
            )
            for roof, shown in self._roofs().items()
        ]
        self.app.push_screen(Menu("Show or hide a roof", options))

    def action_options(self) -> None:
        def accept(values: dict[str, str]) -> None:
            self.threads, self.arithmetic = int(values["threads"]), values["arithmetic"]
            self.total, self.chart.window = values["time"] == "total", None
            self._redraw()

        most = self.profile.machine.host.threads if self.profile.machine else 1
        counts = sorted({*(2**power for power in range(most.bit_length())), most})
        threads = str(self.threads or self.profile.roofline.threads)
        total = "Total takes in inner loops and calls."
        fields = [
            Field("threads", "Roofs for threads", threads, "← and → change a value.", [*map(str, counts)]),
            Field("arithmetic", "Operations", self.arithmetic, "What the dots count.", [*_ARITHMETIC]),
            Field("time", "Figures", "total" if self.total else "self", total, ("self", "total")),
        ]
        self.app.push_screen(Form("Roofline", fields, accept, "apply"))


class HeadroomPane(TablePane[Region]):
    def columns(self) -> list[Column[Region]]:
        keys = ("win_s", "headroom", "bound", "self_elapsed_s", "self_flops", "self_bandwidth", "self_intensity")
        return [replace(metric_column(self.profile, METRICS[key]), group="") for key in keys]

    def rows(self) -> Rows[Region]:
        regions = [self.profile.regions[each.region] for each in self.profile.roofline.ranking]
        return Rows(regions, attrgetter("id"), partial(region_name, self.workspace), region_text)

    def region_of(self, item: Region) -> int:
        return item.id

    def lineage(self, region: int) -> list[int]:
        return [region]
