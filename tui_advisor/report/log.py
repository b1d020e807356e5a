"""Each pass's events and log, and the program's output."""

from collections.abc import Iterator

from rich.console import RenderableType

from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.units import seconds
from tui_advisor.report.kinds import Request
from tui_advisor.report.text import heading, line


def render(profile: Profile, request: Request) -> Iterator[RenderableType]:
    for one in profile.result.passes.values():
        status = "unknown" if one.exit_status is None else one.exit_status
        yield heading(f"{one.analysis}: {seconds(one.elapsed_s)}, status {status}{'' if one.complete else ', partial'}")
        yield line(one.log)
    if output := profile.result.main_pass.output:
        yield from (heading("Program output"), line(output.removesuffix("\n")))


def rows(profile: Profile, request: Request) -> Iterator[dict[str, object]]:
    for one in profile.result.passes.values():
        for event in one.events:
            yield {"analysis": one.analysis, "level": event.level, "text": event.text}


def sections(profile: Profile, request: Request) -> dict[str, object]:
    return {"events": list(rows(profile, request))}
