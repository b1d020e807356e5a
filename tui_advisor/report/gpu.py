"""The GPU trace: where the time went, why the device was idle, and what to change."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from tui_advisor.analysis.gpu.records import (
    STATE_LABELS,
    VERDICTS,
    Balance,
    CallRow,
    GpuSummary,
    IdleCause,
    RangeRow,
    Site,
    TaskRow,
)
from tui_advisor.analysis.gpu.trace import GpuTrace
from tui_advisor.analysis.names import short_name
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.records import Advice
from tui_advisor.analysis.units import count, digits, percent, rate, ratio, seconds, size
from tui_advisor.report.kinds import Request
from tui_advisor.report.text import Column, Legend, facts, heading, left_out, line, table

# Each share has a glyph as well as a colour.
SHARE_LOOKS = {
    "gpu": ("GPU work", "█", "green"),
    "transfer": ("transfers", "▓", "cyan"),
    "launch": ("launching", "▒", "magenta"),
    "cpu": ("host computing", "░", "yellow"),
    "wait": ("host waiting", "·", "red"),
    "unknown": ("host code not sampled", "?", "dim"),
}
_BAR_WIDTH = 40
_TOP = 8
_LEAST_SHARE = 0.005


def verdict_line(balance: Balance, underused: bool | None = None) -> Text:
    if not balance.span_s:
        return line("No verdict: this lies outside the span from the first kernel to the last.", "dim")
    share = max(balance.shares, key=balance.shares.__getitem__)
    label, _, colour = SHARE_LOOKS[share]
    text = Text.assemble(
        (VERDICTS.get(share, "no verdict"), f"bold {colour}"),
        f": {percent(balance.shares[share])} of {seconds(balance.span_s)} went to {label}",
    )
    return text.append(", but the GPU is underused", "yellow") if underused and share == "gpu" else text


def share_lines(balance: Balance) -> Iterator[RenderableType]:
    """A stacked bar, and its key."""
    bar, key, reached = Text(), [], 0.0
    for share, (label, glyph, colour) in SHARE_LOOKS.items():
        reached += (part := balance.shares.get(share, 0))
        bar.append(glyph * (round(reached * _BAR_WIDTH) - len(bar)), colour)
        if part >= _LEAST_SHARE:
            key.append(Text.assemble((glyph, colour), f" {label.removeprefix('host ')} {percent(part)}"))
    if key:
        yield bar.append(f"  CPU cores busy: {digits(round(balance.cpu_cores or 0, 2))}")
        yield Legend(key)


def run_table(summary: GpuSummary) -> Table:
    startup = f"{seconds(summary.startup_s)} before the first kernel, {seconds(summary.span_s)} from it to the last"
    pairs = [
        ("Elapsed", f"{seconds(summary.elapsed_s)}: {startup}"),
        *[("GPU busy", f"{seconds(summary.busy_s)}, of which kernels {seconds(summary.kernel_s)}")]
        * bool(summary.busy_s),
        ("Copied", f"{size(summary.to_device_bytes)} to the device, {size(summary.from_device_bytes)} from it"),
    ]
    if summary.mapped_bytes:
        pairs.append(("Mapped", f"{size(summary.mapped_bytes)} more, which the runtime may have copied too"))
    for device in summary.devices:
        parts = [
            f"{device.name} ({'on the CPU, ' if device.on_cpu else ''}{device.api})",
            f"busy {percent(device.busy)}",
        ]
        pairs.append(("Device", ", ".join(parts)))
        readings = [
            *([f"utilisation {percent(device.utilisation)}"] if device.utilisation is not None else []),
            *([f"up to {size(device.memory_bytes)} of memory"] if device.memory_bytes is not None else []),
            *([f"{digits(device.power_w)} W"] if device.power_w is not None else []),
        ]
        if readings:
            pairs.append(("Whole card", ", ".join(readings)))
    return facts(pairs)


def site_text(site: Site | None) -> str:
    if not site:
        return "?"
    loop = f", loop at line {site.loop_line}" if site.loop_line and site.loop_line != site.line else ""
    callee = f" → {short_name(site.callee)}" if site.callee else ""
    return f"{site.place} in {short_name(site.function)}{loop}{callee}"


def idle_table(causes: Sequence[IdleCause], span_s: float | None) -> Table:
    columns: list[Column | str] = ["Idle", "Of span", Column("The host was", left=True), Column("Where", wrap=True)]
    return table(
        columns,
        (
            (
                seconds(cause.idle_s),
                percent(ratio(cause.idle_s, span_s)),
                STATE_LABELS[cause.state],
                site_text(cause.site),
            )
            for cause in causes
        ),
    )


def work_size(task: TaskRow) -> str:
    if task.kind == "kernel":
        return f"{task.grid} / {task.block or 'auto'}"
    if task.kind == "fault":
        return ""
    if task.bytes is None or task.kind == "map":
        return size(task.bytes)
    return f"{size(task.bytes)}, {rate(ratio(task.bytes, task.total_s))}"


def task_name(task: TaskRow) -> str:
    if task.kind != "kernel":
        return f"[{task.name}{', pageable' if task.pageable else ''}]"
    return short_name(task.name)


def task_table(tasks: Sequence[TaskRow]) -> Table:
    ranged = any(task.range for task in tasks)
    columns: list[Column | str] = [
        Column("Task", shrink=True),
        "Instances",
        "Total",
        "Mean",
        Column("Size / block", shrink=True),
    ]
    columns += [Column("Launched at", left=True), *[Column("Range", shrink=True)] * ranged]
    return table(
        columns,
        (
            (
                task_name(task),
                count(task.instances),
                seconds(task.total_s),
                seconds(task.total_s / task.instances),
                work_size(task),
                task.site.place if task.site else "?",
                *[task.range or ""] * ranged,
            )
            for task in tasks
        ),
    )


def call_table(calls: Sequence[CallRow]) -> Table:
    return table(
        [Column("Runtime call", shrink=True), "Calls", "Total", "Mean"],
        ((call.name, count(call.calls), seconds(call.total_s), seconds(call.total_s / call.calls)) for call in calls),
    )


def range_table(ranges: Sequence[RangeRow]) -> Table:
    return table(
        [Column("NVTX range", shrink=True), "Instances", "On host", "Its tasks", "GPU idle"],
        ((row.name, count(row.instances), *map(seconds, (row.host_s, row.device_s, row.idle_s))) for row in ranges),
    )


def advice_line(advice: Advice) -> Text:
    return Text.assemble((f"Up to {seconds(advice.gain_s)}: ", "bold"), line(advice.text))


def headline(trace: GpuTrace) -> Iterator[RenderableType]:
    yield verdict_line(trace.balance(), trace.summary.underused)
    yield from share_lines(trace.balance())


def findings(trace: GpuTrace, top: int = _TOP) -> Iterator[tuple[str, list[RenderableType]]]:
    """Titled parts, for the report and the explorer's summary."""
    summary = trace.summary
    causes = [cause for cause in summary.idle if cause.idle_s >= _LEAST_SHARE * (summary.span_s or 0)]
    if summary.advice:
        yield "Advice", [advice_line(advice) for advice in summary.advice]
    if causes:
        yield "Why the GPU was idle", [idle_table(causes[:top], summary.span_s), *left_out(len(causes[top:]))]
    if tasks := trace.tasks:
        yield "Hottest kernels and copies", [task_table(tasks[:top]), *left_out(len(tasks[top:]))]
    if calls := summary.calls:
        yield "Hottest runtime calls", [call_table(calls[:top]), *left_out(len(calls[top:]))]
    if ranges := summary.ranges:
        yield "NVTX ranges", [range_table(ranges[:top]), *left_out(len(ranges[top:]))]


def render(profile: Profile, request: Request) -> Iterator[RenderableType]:
    trace = profile.gpu
    assert trace
    if trace.problem:
        yield line(trace.problem, "red")
    else:
        yield from (line(f"Warning: {text}", "yellow") for text in trace.warnings)
        yield from headline(trace)
        yield from ("", run_table(trace.summary))
    for title, blocks in findings(trace, request.top or _TOP):
        yield from ("", heading(title))
        yield from blocks


def brief(profile: Profile, request: Request) -> Iterator[RenderableType]:
    trace = profile.gpu
    if trace and not trace.problem and not profile.has("tripcounts"):  # a problem is among the summary's warnings
        yield from headline(trace)
        yield from ("", task_table(trace.tasks[: request.top or 3]), "")
        yield from map(advice_line, trace.summary.advice[:2])


def sections(profile: Profile, request: Request) -> dict[str, object]:
    trace = profile.gpu
    return {"gpu": trace and {**asdict(trace.summary), "tasks": trace.tasks}}


def rows(profile: Profile, request: Request) -> Iterator[dict[str, object]]:
    for task in profile.gpu.tasks if profile.gpu else ():
        row = asdict(task)
        site = row.pop("site") or {}
        yield row | {key: site.get(key) for key in ("function", "file", "line")}
