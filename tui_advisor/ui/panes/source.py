"""The selected region's source with figures for each line, and its machine code."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from tui_advisor.analysis.metrics import METRICS
from tui_advisor.analysis.names import file_name
from tui_advisor.analysis.records import AssemblyLine, LineFigures, Region
from tui_advisor.analysis.units import count, factor, percent, ratio, seconds, size
from tui_advisor.errors import AdvisorError
from tui_advisor.project.settings import SearchDir
from tui_advisor.project.sources import LARGEST_SOURCE, decode_text, find_source
from tui_advisor.report.escapes import plain
from tui_advisor.report.offload_views import verdict_cell
from tui_advisor.report.text import facts, line
from tui_advisor.ui.panes.base import Pane, TablePane
from tui_advisor.ui.panes.cells import heat
from tui_advisor.ui.widgets.document import Block
from tui_advisor.ui.widgets.source_view import SourceView
from tui_advisor.ui.widgets.tree_table import Column, Rows
from tui_advisor.ui.workspace import Workspace

_DIM, _BOLD = Style(dim=True), Style(bold=True)
_SIDE_PANE_CODE = 24  # more columns for the code, beside a table that has the figures
# Label, width, the pane's width from which it is shown, and help.
_MARGIN = (
    ("Total", 6, 0, "Share of the CPU time, with what the line calls; on a loop's header, the whole loop"),
    ("Self", 8, 100, "CPU time of the line's own instructions"),
    ("Runs", 7, 74, "How often its busiest instruction ran; on a loop's header, the loop's iterations"),
    ("FLOP", 7, 110, METRICS["self_flop"].help),
    ("Bytes", 8, 130, METRICS["self_bytes"].help),
    ("GPU", 11, 70, "On a loop's header: the verdict's sign, and the speed-up if that loop were ported"),
)


class LinesPane(Pane):
    """Searchable text."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "find(1)", "Next", show=False, tooltip="Next match; with no search, the next hottest line"),
        Binding("N", "find(-1)", "Previous", show=False, tooltip="Previous match, or the previous hottest line"),
    ]
    searchable = True

    def __init__(self, name: str, workspace: Workspace) -> None:
        super().__init__(name, workspace)
        self.text = SourceView()

    def compose(self) -> ComposeResult:
        yield self.text

    def search(self) -> None:
        self.text.searched = self.search_text
        self.text.refresh()
        if self.search_text:
            self.text.find(1, skip=0)

    def action_find(self, direction: int) -> None:
        if self.search_text and not self.text.find(direction, skip=1):
            self.main.explorer.say(f"No line holds {plain(self.search_text)}.")


class SourcePane(LinesPane):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("H", "hottest", "Hottest", tooltip="The file's hottest line; n and N go on from there"),
        Binding("a", "assembly", "Assembly", tooltip="Show or hide the assembly beside the source"),
        Binding("o", "figures", "Figures", tooltip="All figures, none, or as many as fit"),
        Binding("L", "locate", "Locate", show=False, tooltip="Say where this file is now"),
    ]

    def __init__(self, name: str, workspace: Workspace) -> None:
        super().__init__(name, workspace)
        self.text.margin, self.text.heading = self._margin, self._heading
        self._file: str | None = None
        self._trouble = ""
        self._figures: Mapping[int, LineFigures] = {}
        self._regions: list[Region] = []  # of this file
        self._loops: dict[int, Region] = {}  # by header line
        self._extent = range(0)
        self._margin_mode = 0

    def show(self) -> None:
        self._file = None

    def follow(self) -> None:
        region = self.workspace.selected
        if not region or not region.file:
            self._file, self._figures, self._regions, self._loops = None, {}, [], {}
            self.text.header_height = 0
            what = region.title if region else "The selection"
            self.text.load(f"{what} has no source lines.\nBuild it with -g, or press a for its assembly.")
            self.set_status("")
            return
        if region.file != self._file:
            self._load(region.file)
        self._mark_extent(region)
        if self._file and self.text.header_height:
            self.text.move_cursor((self.workspace.line or region.line or 1) - 1)
            if not self.workspace.line:
                self.text.show_from(self.text.cursor, len(self._extent))

    def _load(self, file: str) -> None:
        self._file = file
        text, self._trouble = self._read(file)
        self._figures = self.profile.source.lines(file)
        self._regions = [region for region in self.profile.regions.values() if region.file == file and region.line]
        self._loops = {region.line or 0: region for region in reversed(self._regions) if region.kind == "loop"}
        self.set_status(plain(file_name(file)))
        if text is None:
            self.text.header_height = 0
            self.text.load(f"{file}\nwas not kept with the result, and is not there now.\nPress L to locate it.")
        else:
            self.text.header_height = 1 + bool(self._trouble)
            self.text.load(text, file)

    def _read(self, file: str) -> tuple[str | None, str]:
        """The text, and a warning about it."""
        assert self.workspace.project
        kept = self.profile.result.source(file)
        if kept is not None and self.workspace.project.read_only:
            return kept, ""
        found = find_source(file, self.workspace.project.settings.search_dirs)
        with suppress(OSError):
            if found and (status := found.stat()).st_size <= LARGEST_SOURCE:
                now = decode_text(found.read_bytes())
                if kept is not None:
                    return kept, "" if now == kept else "Changed on disk since. This is the file as it was collected."
                newer = status.st_mtime > self.profile.result.created
                return now, "Newer than the result: figures may be on the wrong lines." if newer else ""
        return kept, "Not on disk any more (L locates it). This is the file as it was collected."

    def _mark_extent(self, region: Region) -> None:
        extent = range(region.line or 0, (region.end_line or region.line or 0) + 1)
        if not self.text.size:  # its tab is only now being shown, with the lines that were drawn last time
            self.text.refresh()
        for number in set(self._extent).symmetric_difference(extent):
            if 0 <= number - 1 - self.text.scroll_offset.y < self.text.page_height:
                self.text.refresh_line(number - 1 + self.text.header_height)
        self._extent = extent

    def _shown(self) -> Iterator[tuple[str, int]]:
        offload = self.workspace.projection and self.main.perspective.offloads
        wanted = {"Total": True, "Self": True, "GPU": offload}
        fitting = self.text.line_width - (0 if self.main.tab == "source" else _SIDE_PANE_CODE)
        room = (max(0, fitting), math.inf, -1)[self._margin_mode]
        for label, width, least, _ in _MARGIN:
            if room >= least and wanted.get(label, self.profile.has("tripcounts")):
                yield label, width

    def _heading(self) -> list[list[Segment]]:
        if not self.text.header_height:
            return []
        labels = "".join(label.rjust(width) for label, width in self._shown())[1:]
        trouble = [[Segment(f"! {self._trouble}", Style(color="yellow", bold=True))]] if self._trouble else []
        return [*trouble, [Segment(labels, _BOLD)]]

    def _cells(self, number: int) -> dict[str, tuple[str, str]]:
        cells = {}
        figures, loop = self._figures.get(number), self._loops.get(number)
        total_s = max(loop.total_s if loop else 0, figures.total_s if figures else 0)
        if share := ratio(total_s, self.profile.cpu_s):
            cells["Total"] = (percent(share), f"{heat(share)} {'bold' if loop else ''}")
        if figures:
            cells["Self"] = (seconds(figures.self_s) if figures.self_s else "", "")
            cells["Runs"] = (count(figures.executions), "dim")
            cells["FLOP"] = ("" if figures.flop == 0 else count(figures.flop), "dim")
            cells["Bytes"] = ("" if figures.bytes == 0 else size(figures.bytes), "dim")
        if loop:
            cells["Runs"] = (count(loop.iterations), "")
            if self.workspace.projection and (estimate := self.workspace.projection.estimate(loop.id)):
                verdict = verdict_cell(estimate)
                gain = factor(estimate.cost.speedup) if estimate.cost else ""
                cells["GPU"] = (f"{gain} {verdict.plain[0]}", str(verdict.style))
        return cells

    def _margin(self, index: int) -> list[Segment]:
        if not self.text.header_height:
            return []
        cells, segments = self._cells(index + 1), []
        for label, width in self._shown():
            text, style = cells.get(label, ("", ""))
            segments.append(Segment(text.rjust(width - (label == "Total")), Style.parse(style.strip() or "none")))
        inside = index + 1 in self._extent
        number = Segment(str(index + 1).rjust(len(str(self.text.line_count)) + 2), None if inside else _DIM)
        return [*segments, number, Segment(" ┃ ", Style(color="cyan")) if inside else Segment("   ")]

    def on_line_view_moved(self) -> None:
        if not self.text.header_height or not (selected := self.workspace.selected):
            return
        number = self.text.cursor + 1
        around = [each for each in self._regions if (each.line or 0) <= number <= (each.end_line or each.line or 0)]
        region = max(around, key=lambda each: (each.line, each.kind == "loop", each is selected), default=selected)
        self.select(region.id, number)
        self._mark_extent(region)

    def _by_heat(self) -> list[int]:
        return self.profile.source.lines(self._file).by_heat if self._file else []

    def action_hottest(self) -> None:
        if hot := self._by_heat():
            self.text.jump(hot[0] - 1)

    def action_find(self, direction: int) -> None:
        if self.search_text:
            super().action_find(direction)
        elif hot := self._by_heat():
            here = self.text.cursor + 1
            self.text.jump(hot[(hot.index(here) + direction) % len(hot) if here in hot else 0] - 1)

    def action_figures(self) -> None:
        self._margin_mode = (self._margin_mode + 1) % 3
        self.text.refresh()

    def action_assembly(self) -> None:
        self.main.dock.toggle_beside("assembly")

    def action_locate(self) -> None:
        from tui_advisor.ui.screens.dialogs import Field, Form

        file, project = self._file, self.workspace.project
        if not file or not project:
            return

        def accept(values: dict[str, str]) -> None:
            path = Path(os.path.expanduser(values["path"])).absolute()
            folder = SearchDir(str(path if os.path.isdir(path) else path.parent), "src", recursive=True, first=True)
            found = find_source(file, [folder]) if os.path.exists(path) else None
            if not found or not found.is_relative_to(folder.path):
                raise AdvisorError(f"There is no {file_name(file)} in or under {path}.", "Give the file or its folder.")
            project.settings.search_dirs.insert(0, folder)
            if not project.read_only:
                project.save_settings()
            self.workspace.changed()

        field = Field("path", "File or folder", "", "It joins the project's search directories.")
        self.app.push_screen(Form(f"Locate {plain(file_name(file))}", [field], accept, "locate", f"Built from {file}"))

    def explanation(self) -> Iterator[Block]:
        shown = dict(self._shown())
        yield facts((label, help) for label, _, _, help in _MARGIN if label in shown)


class AssemblyPane(TablePane[AssemblyLine]):
    """Instructions of the source line under the cursor stand out."""

    _shown: tuple[Region | None, list[AssemblyLine]] = (None, [])

    def _instructions(self) -> list[AssemblyLine]:
        if (region := self.workspace.selected) is not self._shown[0]:
            instructions = self.profile.source.assembly(region.id) if region else []
            self._shown = (region, [each for each in instructions if each.text])
        return self._shown[1]

    def _on_line(self, each: AssemblyLine) -> bool:
        region = self.workspace.selected
        return bool(region and (each.file, each.line) == (region.file, self.workspace.line))

    def columns(self) -> list[Column[AssemblyLine]]:
        def time(each: AssemblyLine) -> Text:
            share = ratio(each.self_s, self.profile.cpu_s)
            return Text(percent(share) if share else "", heat(share))

        return [
            Column("Self", lambda each: each.self_s, time, 5, help="A sample lands just after the slow instruction"),
            Column("Line", lambda each: each.line, lambda each: str(each.line or ""), help="In the source"),
            Column("Runs", lambda each: each.executions, lambda each: count(each.executions), 6, help="Times it ran"),
            Column("Part", lambda each: each.part, lambda each: each.part, 9, False, "Of the compiled loop"),
            Column("Address", lambda each: each.address, lambda each: f"{each.address:x}", help="In its module"),
        ]

    def rows(self) -> Rows[AssemblyLine]:
        def name(each: AssemblyLine) -> Text:
            mnemonic, _, operands = each.text.partition(" ")
            text = Text.assemble(line(mnemonic, "cyan"), " ", line(operands.strip()))
            return Text.assemble(("┃", "cyan") if self._on_line(each) else " ", text)

        empty = "No disassembly was kept for this region."
        return Rows(self._instructions(), id, name, lambda each: each.text, heading=" Instruction", empty=empty)

    def follow(self) -> None:
        self.show()
        candidates = [each for each in self.table.items if self._on_line(each)] or self.table.items
        if candidates:
            self.table.reveal([id(max(candidates, key=lambda each: (each.self_s, each.executions or 0)))])

    def on_line_view_moved(self) -> None:
        region, each = self.workspace.selected, self.table.current
        if region and each and each.file == region.file and each.line != self.workspace.line:
            self.select(region.id, each.line)
            self.table.refresh()
