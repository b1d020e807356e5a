"""The porting plan, the gain of any ticked set of loops, and the directives to write."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from tui_advisor.analysis.offload.projection import Projection
from tui_advisor.analysis.offload.records import Dialect, PlanStep
from tui_advisor.analysis.records import Location, Region
from tui_advisor.analysis.units import count, factor, seconds, size
from tui_advisor.report import offload_views
from tui_advisor.report.text import line
from tui_advisor.ui.panes.base import TablePane, TextPane
from tui_advisor.ui.panes.cells import region_name, region_text
from tui_advisor.ui.panes.details import RegionPane
from tui_advisor.ui.widgets.document import Block, Item
from tui_advisor.ui.widgets.tree_table import Column, Rows
from tui_advisor.ui.workspace import Workspace


@dataclass(frozen=True)
class Group:
    title: str
    loops: Sequence[Region]
    step: PlanStep | None = None


Row = Group | Region
_WHOLE, _OTHERS = "Recommended as a whole", "Other loops"


def projection_of(workspace: Workspace) -> Projection:
    assert workspace.projection
    return workspace.projection


def _loops(row: Row) -> set[int]:
    return {loop.id for loop in row.loops} if isinstance(row, Group) else {row.id}


class PlanPane(TablePane[Row]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "tick", "Tick", tooltip="Tick or untick the loop, or all of the step", priority=True),
        Binding("u", "tick_so_far", "Up to here", tooltip="Tick this step and those before it, and nothing else"),
        Binding("0", "tick_best", "Best set", tooltip="Tick the recommended loops, and nothing else"),
    ]
    follows_after_show = False  # a tick must leave the cursor on its step
    _groups: Sequence[Group] = ()
    _planned: tuple[Projection | None, list[PlanStep] | None] = (None, None)

    def missing(self) -> str | None:
        """The plan of a large program takes seconds, so it is worked out in a thread."""
        if missing := super().missing():
            return missing
        projection = projection_of(self.workspace)

        def found(plan: list[PlanStep]) -> None:
            if projection is self._planned[0]:
                self._planned = (projection, plan)
                self.workspace.changed()
                if self.display:
                    self.follow()

        if projection is not self._planned[0]:
            self._planned = (projection, None)
            self.main.explorer.in_background(lambda: projection.plan, found)
        return "Working out the plan…" if self._planned[1] is None else None

    def region_of(self, item: Row) -> int | None:
        return item.id if isinstance(item, Region) else None

    def lineage(self, region: int) -> Sequence[object]:
        return next(([group.title, region] for group in self._groups if region in _loops(group)), ())

    def columns(self) -> list[Column[Row]]:
        projection = projection_of(self.workspace)

        def of_step(label: str, field: str, format: object, help: str) -> Column[Row]:
            def value(row: Row) -> object:
                return getattr(row.step, field) if isinstance(row, Group) and row.step else None

            return Column(label, value, lambda r: "" if value(r) is None else format(value(r)), 7, True, help, "So far")  # type: ignore[operator]

        def measured(row: Row) -> float | None:
            return row.elapsed_s if isinstance(row, Region) else None

        def alone(row: Row) -> float | None:
            estimate = projection.estimate(row.id) if isinstance(row, Region) else None
            return estimate.cost.speedup if estimate and estimate.cost else None

        def forced(row: Row) -> Text:
            step = row.step if isinstance(row, Group) else None
            return line(offload_views.places(self.profile, step.forced_by, 2) if step else "", "yellow")

        return [
            of_step("Speed-up", "program_speedup", factor, "Of the whole program, after this step and those before it"),
            of_step("Copied", "transfer_bytes", size, "Data that still crosses the link, both ways"),
            of_step("Lines", "lines", count, "Source lines touched"),
            Column(
                "Measured", measured, lambda r: seconds(measured(r)) if measured(r) else "", 8, True, "Elapsed", "Loop"
            ),
            Column(
                "Alone",
                alone,
                lambda r: factor(alone(r)) if alone(r) else "",
                8,
                True,
                "If only it were ported",
                "Loop",
            ),
            Column(
                "Copies forced by",
                lambda r: forced(r).plain or None,
                forced,
                44,
                False,
                "Host code that uses the arrays",
            ),
        ]

    def rows(self) -> Rows[Row]:
        projection, regions = projection_of(self.workspace), self.profile.regions
        groups = [
            Group(f"Step {number}", [regions[region] for region in step.regions], step)
            for number, step in enumerate(projection.plan, 1)
        ]
        planned = {region for step in projection.plan for region in step.regions}
        whole = [regions[region] for region in projection.program.regions if region not in planned]
        planned.update(projection.program.regions)
        estimates = filter(None, map(projection.estimate, projection.longest - planned))
        others = sorted((regions[each.region] for each in estimates if each.cost), key=lambda loop: -loop.elapsed_s)
        self._groups = [each for each in (Group(_WHOLE, whole), *groups, Group(_OTHERS, others)) if each.loops]
        self.needs_at_most(sum(len(group.loops) + 1 for group in self._groups) + 3)

        def name(row: Row) -> Text:
            loops, ticked = _loops(row), self.workspace.ticked
            box = ("[x] ", "bold green") if loops <= ticked else ("[-] " if loops & ticked else "[ ] ", "dim")
            if isinstance(row, Region):
                return Text.assemble(box, region_name(self.workspace, row, loops_only=True))
            return Text.assemble(
                box, (row.title, "bold"), line(f"  {', '.join(row.step.objects)}" if row.step else "", "dim")
            )

        return Rows(
            self._groups,
            lambda row: row.title if isinstance(row, Group) else row.id,
            name,
            lambda row: row.title if isinstance(row, Group) else region_text(row),
            lambda row: row.loops if isinstance(row, Group) else (),
            lambda row: not groups or (isinstance(row, Group) and row.title != _OTHERS),
            "Steps, and the arrays they share",
            "No loop can become a kernel.",
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return super().check_action(action, parameters) and (action != "tick" or self.table.has_focus)

    def _tick(self, loops: set[int] | frozenset[int]) -> None:
        self.workspace.ticked = frozenset(loops)
        self.workspace.changed()

    def action_tick(self) -> None:
        if (row := self.table.current) is not None:
            loops, ticked = _loops(row), self.workspace.ticked
            self._tick(ticked - loops if loops <= ticked else ticked | loops)

    def action_tick_so_far(self) -> None:
        loops: set[int] = set()
        for group in (group for group in self._groups if group.step):
            loops |= _loops(group)
            if (row := self.table.current) is not None and _loops(row) <= _loops(group):
                break
        self._tick(loops)

    def action_tick_best(self) -> None:
        self._tick(frozenset(projection_of(self.workspace).program.regions))


class TickedPane(TextPane):
    def blocks(self) -> Iterator[Block]:
        if not self.workspace.ticked:
            yield Text("Tick loops with the space bar to see what they gain together.", "dim")
            return
        program = projection_of(self.workspace).port(self.workspace.ticked)
        yield from (offload_views.verdict(self.profile, program), *offload_views.time_bars(program, self.width))
        if program.cost:
            yield from ("", *offload_views.transfers(self.profile, program.cost))


class DirectivesPane(RegionPane):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("d", "dialect", "OpenMP/OpenACC", tooltip="Switch between OpenMP and OpenACC"),
        Binding("y", "screen.dialog('export:copy')", "Copy", tooltip="Copy the directive"),
    ]
    dialect: Dialect = "openmp"

    def about(self, region: Region) -> Iterator[Block]:
        directives = projection_of(self.workspace).directives(region.id, self.dialect) if region.kind == "loop" else []
        if not directives:
            yield Text("The selection holds no kernel. Select a loop of the plan.", "dim")
        for directive in directives:
            yield line(f"Above {directive.location}{'. ' * bool(directive.note)}{directive.note}", "dim")
            yield Item(
                line(directive.text, "green"), choose=partial(self._go, directive.location), subject=directive.text
            )

    def _go(self, location: Location) -> None:
        if region := self.workspace.selected:
            self.select(region.id, location.line if location.file == region.file else None)
            self.main.visit("source")

    def copied_text(self) -> str:
        return self.document.subject or ""

    def action_dialect(self) -> None:
        self.dialect = "openacc" if self.dialect == "openmp" else "openmp"
        self.follow()
