"""Offload estimates as words and bars, for the explorer and the text reports."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from tui_advisor.analysis.offload.projection import Projection
from tui_advisor.analysis.offload.records import (
    BOUND_LABELS,
    VERDICT_LABELS,
    Cost,
    Estimate,
    KernelEstimate,
    ProgramEstimate,
    Range,
    Transfer,
    Verdict,
)
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.units import count, factor, percent, seconds, size
from tui_advisor.report.text import ByWidth, Column, Legend, bar, facts, heading, line, table

WORTHWHILE = 1.1  # program speed-up below which the verdict says that a port gains little
MOST_KERNELS = 4
MOST_OBJECTS = 30
_MOST_NAMED = 4
_VERDICT_LOOKS: dict[Verdict, tuple[str, str]] = {
    "offload": ("✓", "bold green"),
    "marginal": ("≈", "yellow"),
    "thread-instead": ("→", "yellow"),
    "inside": ("·", "dim green"),
    "around": ("·", "dim"),
    "not-modelled": ("?", "dim"),
}
_PARTS = (("host", "▇", "blue"), ("kernels", "▓", "green"), ("copies", "▒", "yellow"), ("launches", "░", "magenta"))


def verdict_cell(estimate: Estimate | None) -> Text:
    if not estimate:
        return Text()
    glyph, style = _VERDICT_LOOKS.get(estimate.verdict, ("✗", "red"))
    return Text(f"{glyph} {VERDICT_LABELS[estimate.verdict]}", style)


def span(speedups: Range) -> str:
    return f"{factor(speedups.low)} to {factor(speedups.high)}"


def _bracketed(speedups: Range) -> str:
    """To follow a figure; nothing where both ends read the same."""
    return "" if factor(speedups.low) == factor(speedups.high) else f" ({span(speedups)})"


def places(profile: Profile, regions: Sequence[int], most: int = 3) -> str:
    named = [profile.regions[region].place for region in regions[:most] if region in profile.regions]
    return ", ".join(named) + (f" and {len(regions) - most} more" if len(regions) > most else "")


def verdict(profile: Profile, program: ProgramEstimate) -> Text:
    """The answer in plain words."""
    card, loops = program.target.title, len(program.regions)
    if not loops:
        if not profile.has_rates:
            return line("No loop could be modelled.", "bold yellow")
        if not profile.has("memory"):
            return line(
                f"With no memory or dependence analysis, no loop can be recommended for the {card}.", "bold yellow"
            )
        return line(f"No loop is recommended for the {card}.", "bold yellow")
    what = f"the loop at {places(profile, program.regions)}" if loops == 1 else f"{loops} loops"
    gain = program.program_speedup
    text = Text.assemble(
        line(f"Offloading {what} to the {card} would make the program ", "bold"),
        (f"{factor(gain)} as fast", "bold green" if gain >= WORTHWHILE else "bold yellow"),
        f"{_bracketed(program.program_speedup_range)}.",
    )
    node = program.node_program_speedup
    threaded = len(program.better_threaded)
    if node is not None and node < 1 and threaded in (0, loops):
        return text.append(" Threads on this host's cores would do better: thread it instead.", "yellow")
    if node is not None and factor(node) != factor(gain):
        text.append(f" Against all this host's cores: {factor(node)}.")
    if threaded:
        which = ("each of them alone" if loops > 1 else "it") if threaded == loops else f"{threaded} of the {loops}"
        text.append(f" For {which}, threads on this host would do better.", "yellow")
    return text


def alone_note(program: ProgramEstimate) -> Iterator[Text]:
    """Under the table of the recommended loops, whose figures need not add up to the program's."""
    if len(program.regions) > 1:
        yield Text("Each row is that loop ported alone. Together they can save copies.", "dim")


def top_metrics(program: ProgramEstimate) -> Table:
    figures = {
        "Whole program": factor(program.program_speedup),
        "Offloaded code": factor(program.accelerated_speedup) if program.cost else "-",
        "Time offloaded": percent(program.accelerated_fraction),
        "Offloads": str(len(program.regions)),
    }
    grid = Table.grid(padding=(0, 4, 0, 0))
    grid.add_row(*(Text(label, "dim") for label in figures))
    grid.add_row(*(Text(figure, "bold cyan") for figure in figures.values()))
    return grid


def _time_bars(measured_s: float, parts: Sequence[float], width: int) -> Iterator[RenderableType]:
    room = max(8, min(width, 110) - 19)
    scale = room / (max(measured_s, sum(parts)) or 1)
    yield Text.assemble(
        ("Measured ", "dim"), f"{seconds(measured_s):>8} ", ("▇" * max(1, round(measured_s * scale)), "blue")
    )
    cells = [int(part * scale) for part in parts]
    by_remainder = sorted(range(len(parts)), key=lambda index: cells[index] - parts[index] * scale)
    for index in by_remainder[: max(1, round(sum(parts) * scale)) - sum(cells)]:
        cells[index] += 1
    stacked = ((glyph * cell, style) for cell, (_, glyph, style) in zip(cells, _PARTS, strict=True))
    yield Text.assemble(("Ported   ", "dim"), f"{seconds(sum(parts)):>8} ", *stacked)
    keys = [
        Text.assemble((glyph, style), (f" {label} {seconds(time)}", "dim"))
        for time, (label, glyph, style) in zip(parts, _PARTS, strict=True)
        if time
    ]
    yield Legend(keys, indent=18)


def time_bars(program: ProgramEstimate, width: int) -> Iterator[RenderableType]:
    ported = [getattr(program.cost, part, 0.0) for part in ("kernel_s", "transfer_s", "launch_s")]
    return _time_bars(program.measured_s, [max(0.0, program.total_s - sum(ported)), *ported], width)


def _bars(rows: Iterable[tuple[str, str, float]], width: int) -> Iterator[Text]:
    for index, (label, figure, share) in enumerate(rows):
        drawn = bar(share, max(4, min(width - 28, 40))).rstrip()
        yield Text.assemble(
            (f"{label:<17}", "" if index else "bold"), f"{figure:>8} ", (drawn, "blue" if index else "cyan")
        )


def bound_shares(program: ProgramEstimate, width: int) -> Iterator[RenderableType]:
    """Of the measured time, by what would limit it once ported."""
    shares = sorted(program.bounded_by.items(), key=lambda item: -item[1])
    return _bars(((BOUND_LABELS[bound], percent(share), share) for bound, share in shares if share >= 0.001), width)


def _kernel(profile: Profile, kernel: KernelEstimate, width: int) -> Iterator[RenderableType]:
    launches = f"{count(kernel.launches)} × {count(kernel.threads)} threads"
    yield Text.assemble(heading(f"Kernel at {places(profile, [kernel.region])}"), (f"  {launches}", "dim"))
    times = sorted((item for item in kernel.bound_s.items() if item[1]), key=lambda item: -item[1])
    yield from _bars(((BOUND_LABELS[bound], seconds(time), time / times[0][1]) for bound, time in times), width)
    use = {"occupancy": kernel.occupancy, "coalescing": kernel.coalescing, "lane use": kernel.lane_use}
    shares = ", ".join(f"{label} {percent(share)}" for label, share in use.items())
    yield Text(f"{kernel.collapsed} loops collapsed, " * (kernel.collapsed > 1) + shares, "dim")


def judgement(estimate: Estimate) -> Text:
    return Text.assemble(verdict_cell(estimate), "  ", line(estimate.reason))


def _assumed(estimate: Estimate) -> Iterator[Text]:
    """Each assumption once, with the loops that it is made of."""
    loops: dict[str, list[str]] = defaultdict(list)
    for assumption in estimate.assumptions:
        place, _, what = assumption.partition(": ")
        loops[what].append(place)
    for what, found in loops.items():
        yield line(f"{_some(found, 2)}: {what}", "yellow")


def details(profile: Profile, estimate: Estimate, width: int) -> Iterator[RenderableType]:
    yield judgement(estimate)
    if not (cost := estimate.cost):
        return
    yield from _time_bars(cost.measured_s, [cost.host_s, cost.kernel_s, cost.transfer_s, cost.launch_s], width)
    node = f"; {factor(cost.node_speedup)} against all cores" if cost.node_speedup else ""
    gain = Text.assemble((factor(cost.speedup), "bold"), _bracketed(cost.speedup_range) + node)
    yield facts([("Speed-up", gain), ("Bounded by", BOUND_LABELS[cost.bounded_by])])
    yield from _assumed(estimate)
    kernels = sorted(cost.kernels, key=lambda kernel: -kernel.kernel_s)
    for kernel in kernels[:MOST_KERNELS]:
        yield from ("", *_kernel(profile, kernel, width))
    if len(kernels) > MOST_KERNELS:
        yield Text(f"{len(kernels) - MOST_KERNELS} shorter kernels are left out.", "dim")


def _object(transfer: Transfer) -> str:
    """A table would cut "allocated at" off just before the place."""
    return transfer.name.replace("allocated at ", "@")


def _some(names: Iterable[str], most: int = _MOST_NAMED) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:most]) + f" and {len(distinct) - most} more" * (len(distinct) > most)


def transfers(profile: Profile, cost: Cost) -> Iterator[RenderableType]:
    if cost.to_device_bytes is None:
        yield Text("Transfers were not measured, or are turned off.", "yellow")
        return
    yield Text.assemble(
        (f"{size(cost.to_device_bytes)} to the device, {size(cost.from_device_bytes)} back", "bold"),
        f", in {seconds(cost.transfer_s)}. ",
        (f"Copying at every launch would move {size(cost.bytes_without_reuse)}.", "dim"),
    )
    forced: dict[str, list[str]] = defaultdict(list)
    for each in (each for each in cost.transfers if each.forced_by):
        forced[places(profile, each.forced_by)].append(each.name)
    for where, names in list(forced.items())[:_MOST_NAMED]:
        yield line(f"Host code at {where} makes {_some(names)} cross again and again.", "yellow")
    if cost.launches > 1 and (staying := _some(_object(each) for each in cost.transfers if each.resident)):
        yield line(f"Keep on the device across all launches: {staying}.", "green")
    rows = [
        [_object(each), size(each.size), each.direction, seconds(each.time_s), count(each.copies_in + each.copies_out)]
        for each in cost.transfers[:MOST_OBJECTS]
    ]
    if rows:
        columns: list[Column | str] = [Column("Object", shrink=True), "Size", Column("Direction", left=True), "Time"]
        yield ByWidth(table([*columns, "Copies"], rows), table(columns, (row[:-1] for row in rows)))


def assumptions(projection: Projection) -> Iterator[RenderableType]:
    return (line(note, "dim") for note in projection.notes)
