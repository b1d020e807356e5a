"""What was run, and the main findings of each analysis, on one screen."""

import shlex
from collections.abc import Iterator
from datetime import datetime

from rich.console import Console, ConsoleDimensions, Group, RenderableType

from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.units import percent, ratio, seconds
from tui_advisor.report.kinds import KINDS, Request
from tui_advisor.report.outcome import command_line, warnings
from tui_advisor.report.regions import region_table
from tui_advisor.report.survey import by_self_time
from tui_advisor.report.text import ByWidth, Legend, line

SCREEN = ConsoleDimensions(80, 24)
_FRAME_LINES = 4  # the hot spots' gap and header, and the shell's prompt
_LEAST_HOT_ROWS = 2
_MOST_WARNINGS = 2
_HOT_COLUMNS = ("name", "location", "self_s", "self_share", "type", "self_flops")
_NARROW_COLUMNS = tuple(key for key in _HOT_COLUMNS if key != "type")  # names need the room more
_LEAST_SHARE = 0.005


def _one_line(text: str, style: str = "") -> RenderableType:
    result = line(text, style)
    result.no_wrap, result.overflow = True, "ellipsis"
    return Group(result)  # printed bare, a Text would be wrapped all the same


def run_facts(profile: Profile) -> list[str]:
    result = profile.result
    main, ranks = result.main_pass, result.ranks
    parts = [f"{seconds(main.elapsed_s)} elapsed"]
    if profile.has("survey"):
        parts.append(f"{seconds(profile.cpu_s)} CPU")
        if main.elapsed_s and profile.elapsed_s <= 0.9 * main.elapsed_s:
            # As a time: the shares that follow are of what remains, and would not add up with a share of the whole.
            parts[0] += f" ({seconds(profile.elapsed_s)} without queueing)"
        if waiting := profile.notable_waiting:
            parts.append(f"{percent(waiting)} waiting")
    if ranks:
        parts.append(f"rank {ranks[0]}" if len(ranks) == 1 else f"{len(ranks)} ranks")
        if traced := profile.merged.traced_ranks:
            parts[-1] += f" ({len(traced)} for memory)"
        if profile.has("survey"):
            parts.append(f"{percent(ratio(profile.mpi_s, profile.elapsed_s))} in MPI")
    hosts = main.hosts
    parts.append(f"on {hosts[0]}" if len(hosts) == 1 else f"on {len(hosts)} nodes")
    return [*parts, f"{result.name}, {datetime.fromtimestamp(result.created):%Y-%m-%d %H:%M}"]


def memory_ranks_note(profile: Profile) -> Iterator[RenderableType]:
    if traced := profile.merged.traced_ranks:
        yield line(
            f"Strides, traffic and dependences are those of rank{'s' * (len(traced) > 1)} {', '.join(map(str, traced))}"
            f" of {len(profile.result.ranks):,}. No other rank had another kind of conflict in a busy loop;"
            " --rank N shows one.",
            "dim",
        )


def _head(profile: Profile) -> Iterator[RenderableType]:
    yield _one_line(command_line(profile.result), "bold")
    yield Legend([line(fact, "dim") for fact in run_facts(profile)], gap=" · ")
    events = warnings(profile.result)
    for event in events[:_MOST_WARNINGS]:
        yield line(f"{event.level.capitalize()}: {event.text}", "red" if event.level == "error" else "yellow")
    if len(events) > _MOST_WARNINGS:
        yield line(f"{len(events) - _MOST_WARNINGS} more in `tui-advisor report log`.", "yellow")


def render(profile: Profile, request: Request) -> Iterator[RenderableType]:
    """The first analysis's findings always; the others' and the hot spots as far as the screen has room."""
    console = Console(width=SCREEN.width)

    def height(blocks: list[RenderableType]) -> int:
        return len(console.render_lines(Group(*blocks)))

    blocks = list(_head(profile))
    kinds = [kind for kind in KINDS.values() if kind.needs and profile.has(kind.needs)]
    more = line(f"More: tui-advisor report {'|'.join(kind.name for kind in kinds)}", "dim")
    room = SCREEN.height - height([*blocks, more]) - _FRAME_LINES
    briefs = (list(kind.module.brief(profile, request)) for kind in kinds if hasattr(kind.module, "brief"))
    for index, brief in enumerate(filter(None, briefs)):
        if (lines := 1 + height(brief)) <= room - _LEAST_HOT_ROWS or not index:
            blocks += ["", *brief]
            room -= lines
    yield from blocks
    hot = [region for region in by_self_time(profile) if region.self_s > _LEAST_SHARE * profile.cpu_s]
    if hot := hot[: request.top or max(room, 0)]:
        yield from ("", ByWidth(*(region_table(profile, hot, keys) for keys in (_HOT_COLUMNS, _NARROW_COLUMNS))))
    yield more


def _program(profile: Profile) -> dict[str, object]:
    result = profile.result
    main = result.main_pass
    surveyed = profile.has("survey")
    return {
        "command": result.program.command,
        "cwd": result.program.cwd,
        "result": result.name,
        "created": datetime.fromtimestamp(result.created).astimezone().isoformat(timespec="seconds"),
        "analyses": list(result.passes),
        "elapsed_s": main.elapsed_s,
        "cpu_s": profile.cpu_s if surveyed else None,
        "mpi_s": profile.mpi_s if surveyed else None,
        "exit_status": main.exit_status,
        "complete": result.complete,
        "processes": len({(image.host, image.pid) for image in main.images}),
        "ranks": result.ranks,
        "memory_ranks": profile.merged.traced_ranks or (result.ranks if profile.has("memory") else None),
        "hosts": main.hosts,
        "warnings": [event.text for event in warnings(result)],
    }


def sections(profile: Profile, request: Request) -> dict[str, object]:
    return {"program": _program(profile), "host": profile.machine.host if profile.machine else None}


def rows(profile: Profile, request: Request) -> Iterator[dict[str, object]]:
    """One row, so that the summaries of many runs stack into a table."""
    row = _program(profile) | {"command": shlex.join(profile.result.program.command)}
    yield {key: "; ".join(map(str, value)) if isinstance(value, list) else value for key, value in row.items()}
