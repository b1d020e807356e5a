"""What a result's manifests say of the run. `collect` prints it without loading any analysis."""

import shlex
import signal

from tui_advisor.analysis.names import file_name
from tui_advisor.project.manifest import Event
from tui_advisor.project.result import Result


def command_line(result: Result) -> str:
    program, *arguments = result.program.command
    return shlex.join([file_name(program), *arguments])


def warnings(result: Result) -> list[Event]:
    """What makes the figures less than they seem, gravest first."""
    events = []
    if status := result.main_pass.exit_status:
        killed = f" ({signal.strsignal(status - 128)})" if status - 128 in signal.valid_signals() else ""
        events.append(Event("error", f"The program ended with status {status}{killed}."))
    if partial := [one.analysis for one in result.passes.values() if not one.complete]:
        events.append(Event("warning", f"This result is partial: {' and '.join(partial)} did not run to the end."))
    events += dict.fromkeys(event for one in result.passes.values() for event in one.events if event.level != "info")
    return sorted(events, key=lambda event: event.level != "error")
