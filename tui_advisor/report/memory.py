"""Each hot loop's strides, footprint and traffic, and its accesses."""

from collections.abc import Iterator
from dataclasses import replace

from rich.console import RenderableType
from rich.padding import Padding

from tui_advisor.analysis.memory.records import AccessRow, LoopMemory
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.roofline.model import LEAST_SHARE
from tui_advisor.analysis.units import UNKNOWN, percent, size
from tui_advisor.report.kinds import Request
from tui_advisor.report.survey import by_self_time
from tui_advisor.report.text import Column, heading, left_out, line, table

DEFAULT_ROWS = 8
_MOST_ACCESSES = 8  # of a loop that was not selected


def _watched(profile: Profile, request: Request) -> list[tuple[Region, LoopMemory]]:
    """Most self time first: the selected loops, or else those with time and accesses of their own."""
    chosen = (
        each for each in by_self_time(profile) if (each.id in request.selected if request.selected else each.self_s)
    )
    found = ((region, profile.memory(region.id)) for region in chosen)
    return [(region, memory) for region, memory in found if memory and (memory.rows or request.selected)]


def _by_variable(rows: list[AccessRow]) -> list[AccessRow]:
    """Accesses that differ only in their line become the first of them."""
    merged: dict[tuple[object, ...], AccessRow] = {}
    for row in rows:
        if first := merged.get(key := (row.variable, row.write, row.stride, row.step)):
            row = replace(first, bytes=first.bytes and first.bytes + (row.bytes or 0))
        merged[key] = row
    return sorted(merged.values(), key=lambda row: -(row.bytes or 0))


def _loop(profile: Profile, region: Region, memory: LoopMemory, most: int | None) -> Iterator[RenderableType]:
    strides = memory.strides
    if strides:
        yield line(
            f"Strides: {percent(strides.unit)} unit, {percent(strides.constant)} constant, "
            f"{percent(strides.irregular)} irregular"
        )
    if memory.footprint:
        use = f" and uses {percent(memory.line_use)} of each cache line" if memory.line_use else ""
        yield line(f"One call touches {size(memory.footprint)}{use}")
    if levels := profile.roofline.levels(region.id):
        moved = (f"{level} {'roughly ' * each.is_rough}{size(each.bytes)}" for level, each in levels.items())
        yield line(f"Traffic: {', '.join(moved)}")
    rows = _by_variable(memory.rows) if most else memory.rows
    texts = [Column("Variable", shrink=True), *(Column(label, left=True) for label in ("At", "Access", "Stride"))]
    cells = (
        [
            row.variable, str(row.location or ""), "write" if row.write else "read", row.stride or UNKNOWN,
            "" if row.step is None else f"{row.step:,.0f} B", size(row.footprint), size(row.bytes),
        ]
        for row in rows[:most]
    )  # fmt: skip
    yield table([*texts, "Step", "Footprint", "Bytes"], cells)
    if most and len(memory.rows) > len(rows[:most]):
        yield line(f"--select {region.place} shows all {len(memory.rows)}, line by line.", "dim")


def render(profile: Profile, request: Request) -> Iterator[RenderableType]:
    watched = _watched(profile, request)
    shown = watched if request.selected else watched[: request.top or DEFAULT_ROWS]
    if not shown:
        yield line(f"No {'selected' if request.selected else 'sampled'} loop was seen to access memory.")
    for region, memory in shown:
        yield heading(f"{region.title}: {percent(region.self_s / profile.cpu_s)} of the time")
        parts = _loop(profile, region, memory, None if request.selected else _MOST_ACCESSES)
        yield from (Padding(part, (0, 0, 0, 2)) for part in parts)
        yield ""
    yield from left_out(len(watched) - len(shown))


def rows(profile: Profile, request: Request) -> Iterator[dict[str, object]]:
    for region, memory in _watched(profile, request):
        for row in memory.rows:
            yield {
                "id": region.id,
                "loop": region.title,
                "variable": row.variable,
                "file": row.location and row.location.file,
                "line": row.location and row.location.line,
                **{key: getattr(row, key) for key in ("write", "stride", "step", "element", "bytes", "footprint")},
            }


def region_keys(profile: Profile, request: Request, region: Region) -> dict[str, object]:
    memory = profile.memory(region.id)
    keys = {
        key: getattr(memory, key, None) for key in ("strides", "footprint", "line_use", "least_trips", "most_trips")
    }
    levels = profile.roofline.levels(region.id) if region.self_s > LEAST_SHARE * profile.cpu_s else {}
    return keys | {
        "accesses": memory and memory.rows,
        "traffic": {level: each.bytes for level, each in levels.items()} or None,
        "rough_traffic": [level for level, each in levels.items() if each.is_rough] if levels else None,
    }
