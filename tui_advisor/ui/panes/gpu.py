"""The GPU Offload perspective. Zooming the timeline narrows the tables and the verdict to its window."""

from collections.abc import Callable, Iterator
from typing import ClassVar

import numpy as np
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from tui_advisor.analysis.gpu.events import NS
from tui_advisor.analysis.gpu.records import TaskRow
from tui_advisor.analysis.gpu.timeline import Lane
from tui_advisor.analysis.gpu.trace import GpuTrace, Window
from tui_advisor.analysis.units import count, percent, rate, ratio, seconds, size
from tui_advisor.report import gpu as report
from tui_advisor.report.escapes import plain
from tui_advisor.report.outcome import warnings
from tui_advisor.report.text import line
from tui_advisor.ui.panes.base import Pane, TablePane, TextPane
from tui_advisor.ui.panes.cells import figure_column
from tui_advisor.ui.panes.source import LinesPane
from tui_advisor.ui.widgets.document import Block, Section
from tui_advisor.ui.widgets.timeline import KEY, Timeline
from tui_advisor.ui.widgets.tree_table import Column, Rows
from tui_advisor.ui.workspace import Workspace

_NARROWEST_NS = 1000
_ROWS = 12


class _OnTrace(Pane):
    @property
    def trace(self) -> GpuTrace:
        assert self.profile.gpu
        return self.profile.gpu

    def missing(self) -> str | None:
        return super().missing() or self.trace.problem

    def show_window(self) -> None:
        window = self.workspace.gpu_window
        self.set_status(f"{seconds((window[1] - window[0]) * NS)} from {window[0] * NS:.6f} s" if window else "")


class SummaryPane(_OnTrace, TextPane):
    def blocks(self) -> Iterator[Block]:
        yield from report.headline(self.trace)
        yield from (line(event.text, "yellow") for event in warnings(self.profile.result))
        yield from ("", report.run_table(self.trace.summary))
        for title, blocks in report.findings(self.trace, _ROWS):
            yield from ("", Section(Text(title, "bold"), blocks[:1] if title != "Advice" else blocks))


class BalancePane(_OnTrace, TextPane):
    def blocks(self) -> Iterator[Block]:
        window = self.workspace.gpu_window
        balance = self.trace.balance(window)
        self.show_window()
        yield from (report.verdict_line(balance), *report.share_lines(balance))
        if causes := self.trace.causes(window):
            yield report.idle_table(causes[:_ROWS], balance.span_s)


class CallsPane(_OnTrace, TextPane):
    def blocks(self) -> Iterator[Block]:
        self.show_window()
        if ranges := self.trace.totals.ranges(self.workspace.gpu_window):
            yield from (report.range_table(ranges[: 2 * _ROWS]), "")
        yield report.call_table(self.trace.totals.calls(self.workspace.gpu_window))


def _words(label: str, text: Callable[[TaskRow], str | None], width: int, help: str) -> Column[TaskRow]:
    return Column(label, text, lambda task: line(text(task) or ""), width, False, help)


def _copy_figure(
    label: str, value: Callable[[TaskRow], float | None], format: Callable[[float | None], str], help: str
) -> Column[TaskRow]:
    return Column(label, value, lambda task: "" if task.kind == "kernel" else format(value(task)), 9, True, help)


class TasksPane(_OnTrace, TablePane[TaskRow]):
    def columns(self) -> list[Column[TaskRow]]:
        ranges = [_words("Range", lambda task: task.range, 14, "The innermost NVTX range around the launch")]
        return [
            figure_column("Total", lambda task: task.total_s, seconds, "Time on the device, over all instances"),
            figure_column("Instances", lambda task: task.instances, count, "How many ran"),
            _words(
                "Launched at",
                lambda task: task.site.place if task.site else "?",
                min(max((len(task.site.place) for task in self.trace.tasks if task.site), default=0), 32),
                "The line in your code, from samples",
            ),
            figure_column("Mean", lambda task: task.total_s / task.instances, seconds, "Time of one instance"),
            *(ranges if len(self.trace.events.ranges) else []),
            _copy_figure("Bytes", lambda task: task.bytes, size, "Copied or filled, over all instances"),
            _copy_figure("Rate", lambda task: ratio(task.bytes, task.total_s), rate, "Bytes over time on the device"),
            _words("Work size", lambda task: task.grid, 14, "Threads, or work-items, along each axis"),
            _words("Block", lambda task: task.grid and (task.block or "auto"), 9, "Threads in a block or work-group"),
            Column(
                "Fill",
                lambda task: task.fill,
                lambda task: percent(task.fill) if task.kind == "kernel" else "",
                5,
                help="The most of the device that this work size can occupy",
            ),
            Column(
                "Registers", lambda task: task.registers, lambda task: str(task.registers or ""), help="Of a thread"
            ),
        ]

    def rows(self) -> Rows[TaskRow]:
        self.show_window()
        self.needs_at_most(len(self.trace.tasks) + 2)
        return Rows(
            self.trace.tasks_in(self.workspace.gpu_window),
            key=lambda task: (task.name, task.grid, task.block, task.pageable, task.site, task.range),
            name=lambda task: line(report.task_name(task), "" if task.kind == "kernel" else "cyan"),
            text=lambda task: task.name,
            heading="Computing task",
            empty="Nothing ran on the device in this window.",
        )

    def on_line_view_moved(self) -> None:
        if task := self.table.current:
            self.workspace.select_gpu_task(task)

    def on_line_view_chosen(self) -> None:
        self.on_line_view_moved()
        self.main.visit("graphics", "gpu-source")


class SourcePane(_OnTrace, LinesPane):
    def follow(self) -> None:
        site = self.workspace.gpu_site
        text = self.profile.result.source(site.file) if site and site.file else None
        self.set_status(report.site_text(site) if site else "")
        if site and text:
            digits = len(str(text.count("\n") + 1))
            self.text.margin = lambda index: [Segment(f"{index + 1:>{digits}} ", Style(dim=True))]
            self.text.load(text, site.file)
            self.text.move_cursor((site.line or 1) - 1)
        else:
            self.text.margin = lambda index: []
            self.text.load("No sample found the line." if not site else "No source: build with -g, and keep the files.")


class TimelinePane(_OnTrace):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "greater_than_sign",
            "scale(0.5)",
            "Zoom",
            key_display="<>",
            tooltip="Zoom in; the tables and the verdict follow",
        ),
        Binding("less_than_sign", "scale(2)", "Zoom out", show=False, tooltip="Zoom out"),
        Binding("left,h", "pan(-0.125)", "Earlier", show=False, tooltip="Pan left"),
        Binding("right,l", "pan(0.125)", "Pan", key_display="h l", tooltip="Pan right"),
        Binding("shift+left,H", "pan(-1)", "Page earlier", show=False, tooltip="Pan left by a whole window"),
        Binding("shift+right,L", "pan(1)", "Page later", show=False, tooltip="Pan right by a whole window"),
        Binding("n", "step(1)", "Next", tooltip="Put the lane's next event under the mark"),
        Binding("N", "step(-1)", "Previous", show=False, tooltip="Put the lane's previous event under the mark"),
        Binding("enter", "fit", "Fit", tooltip="Zoom to the lane's event under the mark"),
        Binding("0", "reset", "Reset", tooltip="Show all from the first kernel to the last"),
    ]

    def __init__(self, name: str, workspace: Workspace) -> None:
        super().__init__(name, workspace)
        self.timeline = Timeline()

    def compose(self) -> ComposeResult:
        yield self.timeline

    def explanation(self) -> Iterator[Block]:
        yield from KEY

    def show(self) -> None:
        self.timeline.load(self.trace.lanes, self.workspace.gpu_window or self.trace.span)
        self.needs_at_most(len(self.trace.lanes) + len(KEY) + 2)
        self.on_line_view_moved()

    @property
    def _lane(self) -> Lane:
        return self.trace.lanes[self.timeline.cursor]

    @property
    def _middle(self) -> int:
        return sum(self.timeline.window) // 2

    @property
    def _length(self) -> int:
        return self.timeline.window[1] - self.timeline.window[0]

    def _marked(self) -> int:
        return int(self._lane.event_at(np.array([self._middle]))[0])

    def on_line_view_moved(self) -> None:
        lane, event = self._lane, self._marked()
        marked = (
            f"▼ {plain(lane.name(event))}, {seconds((lane.end[event] - lane.start[event]) * NS)} · "
            if event >= 0
            else ""
        )
        self.set_status(f"{marked}window {seconds(self._length * NS)}")

    def _move(self, middle: int, length: float) -> None:
        """The middle may reach either end of the run, so that any event can come under the mark."""
        half = int(min(max(length, _NARROWEST_NS), 2 * self.trace.events.end)) // 2
        middle = min(max(middle, 0), self.trace.events.end)
        self._set_window((middle - half, middle + half))

    def _set_window(self, window: Window | None) -> None:
        self.workspace.gpu_window = window
        self.workspace.changed()

    def action_scale(self, factor: float) -> None:
        self._move(self._middle, self._length * factor)

    def action_pan(self, windows: float) -> None:
        self._move(self._middle + int(windows * self._length), self._length)

    def action_reset(self) -> None:
        self._set_window(None)

    def _centre(self, event: int, length: float) -> None:
        self._move(int(self._lane.start[event] + self._lane.end[event]) // 2, length)

    def action_step(self, direction: int) -> None:
        following = int(np.searchsorted(self._lane.start, self._middle, "right"))
        event = following if direction > 0 else following - 1 - (self._marked() >= 0)
        if 0 <= event < len(self._lane.start):
            self._centre(event, self._length)

    def action_fit(self) -> None:
        event = max(int(np.searchsorted(self._lane.start, self._middle, "right")) - 1, 0)
        self._centre(event, 1.5 * (self._lane.end[event] - self._lane.start[event]))
