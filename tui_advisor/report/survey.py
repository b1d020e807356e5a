"""Each loop and function, most self time first."""

from collections.abc import Iterator

from rich.console import RenderableType

from tui_advisor.analysis.metrics import METRICS
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.selection import loop_numbers
from tui_advisor.report.kinds import Request
from tui_advisor.report.regions import collected, region_facts, region_table
from tui_advisor.report.text import ByWidth, heading, left_out

DEFAULT_ROWS = 30
_COLUMNS = ("name", "location", "self_s", "total_s", "type", "trips", "self_flops", "rank_imbalance")
_NARROW_COLUMNS = tuple(key for key in _COLUMNS if key not in ("trips", "self_flops"))  # names need the room more


def by_self_time(profile: Profile) -> list[Region]:
    return sorted(profile.regions.values(), key=lambda region: (-region.self_s, -region.total_s))


def render(profile: Profile, request: Request) -> Iterator[RenderableType]:
    if request.selected:
        for region in by_self_time(profile):
            if region.id in request.selected:
                yield from (heading(region.title), region_facts(profile, region), "")
        return
    regions = by_self_time(profile)
    shown = regions[: request.top or DEFAULT_ROWS]
    if request.all_columns:
        yield region_table(profile, shown, [metric.key for metric in collected(profile)], numbered=True)
    else:
        yield ByWidth(*(region_table(profile, shown, keys, numbered=True) for keys in (_COLUMNS, _NARROW_COLUMNS)))
    yield from left_out(len(regions) - len(shown))


def rows(profile: Profile, request: Request) -> Iterator[dict[str, object]]:
    numbers, metrics = loop_numbers(profile), collected(profile, request.metrics or METRICS)
    for region in by_self_time(profile):
        yield {
            "id": region.id,
            "number": numbers.get(region.id),
            "parent": region.parent,
            "kind": region.kind,
            "function": region.name,
            "file": region.file,
            "line": region.line,
            **{metric.key: metric.value(profile, region) for metric in metrics},
        }


_REGION_KEYS = (
    "id parent kind name module file line end_line parts self_s total_s elapsed_s self_elapsed_s imbalance_s mpi_s "
    "calls iterations self_flop total_flop self_bytes total_bytes vector"
)


def region_keys(profile: Profile, request: Request, region: Region) -> dict[str, object]:
    return {key: getattr(region, key) for key in _REGION_KEYS.split()} | {"ranks": profile.balance.get(region.id)}
