"""What happened during collection: featured events, the collectors' log and the program's output."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime

from rich.text import Text

from tui_advisor.analysis.units import seconds
from tui_advisor.collect.passes import PASSES
from tui_advisor.project.manifest import Event
from tui_advisor.project.result import Pass
from tui_advisor.project.sources import decode_text
from tui_advisor.report.text import line
from tui_advisor.ui.panes.base import TextPane
from tui_advisor.ui.panes.source import LinesPane
from tui_advisor.ui.widgets.document import Block, Section
from tui_advisor.ui.workspace import Workspace

LIVE_BYTES = 1 << 16
_LEVEL_STYLES = {"info": "dim", "warning": "yellow", "error": "bold red"}


def pass_title(analysis: str) -> str:
    return PASSES[analysis].title if analysis in PASSES else analysis


def event_line(event: Event) -> Text:
    return Text.assemble((f"{event.level}: ", _LEVEL_STYLES[event.level]), line(event.text))


def _launch(one: Pass) -> str:
    count = len({(image.host, image.pid) for image in one.images})
    processes = "1 process" if count == 1 else f"{count} processes"
    return f"Started {datetime.fromtimestamp(one.started):%Y-%m-%d %H:%M:%S}: {processes} on {', '.join(one.hosts)}"


def _by_pass(workspace: Workspace, text: Callable[[Pass], str]) -> str:
    passes = workspace.profile.result.passes if workspace.profile else {}
    texts = {pass_title(name): text(one).rstrip("\n") for name, one in passes.items()}
    return "\n".join(f"── {title} ──\n{body}\n" for title, body in texts.items() if body)


class EventsPane(TextPane):
    def blocks(self) -> Iterator[Block]:
        if job := self.workspace.job:
            yield Section(Text("Running now", "bold cyan"), [line(text) for text in job.messages])
        elif not self.workspace.profile:
            yield Text("Nothing has been collected yet.", "dim")
        for name, one in self.workspace.profile.result.passes.items() if self.workspace.profile else ():
            ending = "" if one.exit_status is None else f", exit status {one.exit_status}"
            title = Text.assemble(
                line(pass_title(name), "bold"),
                (f"  {seconds(one.elapsed_s)}{ending}", "red" if one.exit_status else "dim"),
                ("" if one.complete else "  partial", "yellow"),
            )
            yield Section(title, [line(_launch(one), "dim"), *map(event_line, one.events)])

    def show(self) -> None:
        super().show()
        self.needs_at_most(0 if self.workspace.job else self.document.line_count + 1)


class CollectionLogPane(LinesPane):
    def show(self) -> None:
        self.text.load(_by_pass(self.workspace, lambda one: one.log) or "The log is empty.")


class OutputPane(LinesPane):
    _live_size = -1

    def on_mount(self) -> None:
        self._timer = self.set_interval(0.3, self._show_live, pause=True)

    def show(self) -> None:
        if self.workspace.job:
            self.text.load("")
            self._live_size = -1
            self._timer.resume()
        else:
            self.text.load(_by_pass(self.workspace, lambda one: one.output) or "No output was recorded.")

    def _show_live(self) -> None:
        if not (job := self.workspace.job):
            self._timer.pause()
        elif job.progress and job.progress.output_path:
            with suppress(OSError), open(job.progress.output_path, "rb") as output:
                if (size := output.seek(0, os.SEEK_END)) != self._live_size:
                    self._live_size = size
                    following = self.text.cursor >= self.text.line_count - 1
                    output.seek(max(0, size - LIVE_BYTES))
                    self.text.load(decode_text(output.read(LIVE_BYTES)))
                    if following:
                        self.text.move_cursor(self.text.line_count)
