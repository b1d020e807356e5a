"""The model's parameters, changed live, and the program on every target."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any, ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from tui_advisor.analysis.offload.records import BOUND_LABELS, OffloadSettings, ProgramEstimate
from tui_advisor.analysis.units import digits, factor, percent, seconds
from tui_advisor.devices.targets import KEYS, all_targets
from tui_advisor.report import offload_views
from tui_advisor.report.text import bar, line
from tui_advisor.ui.panes.base import TablePane, TextPane
from tui_advisor.ui.panes.cells import figure_column
from tui_advisor.ui.panes.offload_tables import OffloadTables
from tui_advisor.ui.panes.plan import projection_of
from tui_advisor.ui.screens.dialogs import Field, Form
from tui_advisor.ui.screens.menus import use_target
from tui_advisor.ui.widgets.document import Block, Item, one_line
from tui_advisor.ui.widgets.tree_table import Column, Rows

STEP = 2**0.25
_ROOM_FOR_HELP = 100  # columns


@dataclass(frozen=True)
class Parameter:
    key: str  # of `OffloadSettings` if it has choices, else of the target
    label: str
    unit: str = ""
    choices: Sequence[object] = ()
    help: str = ""

    @property
    def meaning(self) -> str:
        return self.help or KEYS[self.key]

    def value(self, settings: OffloadSettings) -> Any:
        return getattr(settings if self.choices or self.key == "target" else settings.target, self.key)

    def text(self, settings: OffloadSettings) -> str:
        value = self.value(settings)
        if self.key == "target":
            return settings.target.name
        if self.choices:
            return {True: "yes", False: "no", None: "by accuracy"}.get(value, str(value))
        return f"{digits(value)} {self.unit}".strip()

    def stepped(self, settings: OffloadSettings, direction: int) -> OffloadSettings:
        value = self.value(settings)
        if self.key == "target":
            targets = all_targets()
            index = next((index for index, each in enumerate(targets) if each.name == value.name), -1)
            return replace(settings, target=targets[(index + direction) % len(targets)])
        if self.choices:
            choice: Any = self.choices[(self.choices.index(value) + direction) % len(self.choices)]
            return replace(settings, **{self.key: choice})
        scaled = float(f"{value * STEP**direction:.9g}") if value else max(0, direction)
        if self.key == "compute_units":
            scaled = round(scaled) if round(scaled) != value else max(1, value + direction)
        return replace(settings, target=settings.target.altered({self.key: scaled}))


_NO_YES = (False, True)
PARAMETERS = (
    Parameter("target", "Target", help="The GPU to model"),
    Parameter("pinned", "Pinned host memory", "", _NO_YES, "Page-locked arrays are copied faster"),
    Parameter("precision", "Precision", "", ("same", "single", "double"), "Of the kernels' arithmetic and arrays"),
    Parameter("coalesced", "Coalesced layout", "", _NO_YES, "Neighbouring threads use neighbouring elements"),
    Parameter("memory_gb_per_s", "Memory bandwidth", "GB/s"),
    Parameter("clock_mhz", "Clock", "MHz"),
    Parameter("compute_units", "Compute units"),
    Parameter("l2_mib", "Last-level cache", "MiB"),
    Parameter("to_device_gb_per_s", "Link to device", "GB/s"),
    Parameter("from_device_gb_per_s", "Link to host", "GB/s"),
    Parameter("pinned_gb_per_s", "Link, pinned", "GB/s"),
    Parameter("launch_us", "Kernel launch", "us"),
    Parameter("data_transfer", "Data transfer", "", ("full", "medium", "light", "off"),
              "full: data stays on the device; medium and light: copied at each entry; off: copies are free"),
    Parameter("hide_taxes", "Hide launch costs", "", _NO_YES, "Charge one launch a kernel, not one a call"),
    Parameter("assume_dependencies", "Assume dependences", "", (None, True, False), "Loops with no verdict are serial"),
    Parameter("accuracy", "Accuracy", "", ("high", "medium", "low"), "Which analyses the model uses"),
    Parameter("narrow_copies", "Narrow copies", "", _NO_YES, "Only the part that host code touches is copied"),
    Parameter("gpu_aware_mpi", "GPU-aware MPI", "", _NO_YES, "MPI takes device buffers"),
)  # fmt: skip


class ParametersPane(TextPane):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,l", "change(1)", "Change", key_display="←→", tooltip="Raise the value, or take the next one"),
        Binding("left,h", "change(-1)", "Lower", show=False, tooltip="Lower the value, or take the previous one"),
        Binding("0", "reset", "Reset", tooltip="Undo all what-ifs"),
    ]

    def _card_as_built(self, settings: OffloadSettings) -> OffloadSettings:
        """The stock settings, on the card that is chosen now."""
        stock = self.workspace.stock_settings
        assert stock
        if settings.target.name == stock.target.name:
            return stock
        return replace(stock, target=next(each for each in all_targets() if each.name == settings.target.name))

    def blocks(self) -> Iterator[Block]:
        settings = projection_of(self.workspace).settings
        stock = self._card_as_built(settings)
        for each in PARAMETERS:
            now, before = each.text(settings), each.text(stock)
            text = Text.assemble(
                f"{each.label:<20}", ("‹ ", "dim"), line(now, "bold yellow" * (now != before)), (" ›", "dim")
            )
            text.append(f"  was {before}" if now != before else "", "dim")
            if self.width >= _ROOM_FOR_HELP:
                text.append(" " * max(2, 42 - len(text)) + each.meaning, "dim")
            yield Item(one_line(text), choose=partial(self._enter, each), subject=each)

    def show(self) -> None:
        super().show()
        self.on_line_view_moved()

    def on_line_view_moved(self) -> None:
        self.set_status(self.document.subject.meaning if self.document.subject else "")

    def explanation(self) -> Iterator[Block]:
        each = self.document.subject
        yield Text.assemble((f"{each.label}: ", "bold cyan"), each.help or f"{KEYS[each.key]}. --set {each.key}=VALUE")

    def _enter(self, parameter: Parameter) -> None:
        settings = projection_of(self.workspace).settings
        if parameter.choices or parameter.key == "target":
            self.action_change(1)
            return

        def accept(values: dict[str, str]) -> None:
            self.workspace.model(replace(settings, target=settings.target.altered(values)))

        field = Field(parameter.key, parameter.unit or "Number", f"{parameter.value(settings):g}", KEYS[parameter.key])
        self.app.push_screen(Form(parameter.label, [field], accept, "apply"))

    def action_change(self, direction: int) -> None:
        parameter = self.document.subject
        self.workspace.model(parameter.stepped(projection_of(self.workspace).settings, direction))

    def action_reset(self) -> None:
        assert self.workspace.stock_settings
        self.workspace.model(self.workspace.stock_settings)


class OutcomePane(OffloadTables):
    def blocks(self) -> Iterator[Block]:
        workspace = self.workspace
        program = projection_of(workspace).program
        yield offload_views.verdict(self.profile, program)
        if workspace.settings != workspace.stock_settings and (
            stock := workspace.projection_for(workspace.stock_settings)
        ):
            yield line(
                f"Without the what-ifs: {factor(stock.program.program_speedup)} on {stock.settings.target.name}.", "dim"
            )
        yield from ("", *offload_views.time_bars(program, self.width), "", offload_views.top_metrics(program), "")
        yield from self.offloaded(projection_of(workspace))
        yield from self.estimates("Top not offloaded", projection_of(workspace).rejected(self.most_rows), reasons=True)
        yield from self.bounds(program)
        yield from self.kernels(program)


class TargetsPane(TablePane[ProgramEstimate]):
    """Worked out in a thread, and only when something but the card has changed, so that what-ifs stay quick."""

    _estimates: Sequence[ProgramEstimate] = ()
    _asked: object = None

    def columns(self) -> list[Column[ProgramEstimate]]:
        best = max((each.program_speedup for each in self._estimates), default=1)

        def gain(each: ProgramEstimate) -> Text:
            return Text.assemble(factor(each.program_speedup), " ", (bar(each.program_speedup / best, 8), "green"))

        def bound(each: ProgramEstimate) -> str:
            return BOUND_LABELS[each.cost.bounded_by] if each.cost else "no loop gains"

        basis = attrgetter("target.basis")
        return [
            Column(
                "Speed-up", attrgetter("program_speedup"), gain, 15, help="Of the whole program, with the best loops"
            ),
            Column("Bounded by", bound, bound, 16, False, "What takes most of the ported loops' time"),
            figure_column("Time", attrgetter("total_s"), seconds, "Of the whole program"),
            Column("Figures", basis, basis, 10, False, KEYS["basis"]),
            figure_column("vs all cores", attrgetter("node_program_speedup"), factor, "Against threads on this host"),
            figure_column("Offloaded", attrgetter("accelerated_fraction"), percent, "Share of the measured time"),
        ]

    def rows(self) -> Rows[ProgramEstimate]:
        projection = projection_of(self.workspace)
        asked = (
            self.profile,
            {
                field: getattr(projection.settings, field)
                for field in projection.settings.__slots__
                if field != "target"
            },
        )
        if asked != self._asked:
            self._asked, self._estimates = asked, ()
            self.main.explorer.in_background(lambda: projection.on_targets(all_targets()), partial(self._found, asked))

        def name(each: ProgramEstimate) -> Text:
            chosen = ("● " if each.target.name == projection.settings.target.name else "  ", "green")
            return Text.assemble(chosen, line(each.target.name), line(f"  {each.target.title}", "dim"))

        key = attrgetter("target.name")
        return Rows(self._estimates, key, name, key, heading="  Target", empty="Modelling every target…")

    def _found(self, asked: object, estimates: list[ProgramEstimate]) -> None:
        if asked == self._asked and not self.missing():
            self._estimates = sorted(estimates, key=lambda each: -each.program_speedup)
            self.show()

    def on_line_view_chosen(self) -> None:
        if estimate := self.table.current:
            use_target(self.workspace, estimate.target)
