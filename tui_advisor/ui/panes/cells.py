"""Cells and columns that several tables share."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from rich.text import Text

from tui_advisor.analysis.metrics import METRICS, Metric
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.units import UNKNOWN, percent
from tui_advisor.libraries import Role
from tui_advisor.report.text import bar, line
from tui_advisor.ui.widgets.tree_table import Column
from tui_advisor.ui.workspace import Workspace

T = TypeVar("T")
_TEXT_WIDTHS = {
    "isa": 7,
    "location": 20,
    "module": 16,
    "type": 14,
    "data_types": 8,
    "traits": 26,
    "bound": 18,
    "advice": 30,
}
_UNIT_WIDTHS = {"s": 7, "B": 7, "B/s": 9, "FLOP/s": 12}


def region_name(workspace: Workspace, region: Region, loops_only: bool = False) -> Text:
    """The place comes first for a loop, since that is what a narrow table must not cut off."""
    text = Text("◆ ", "") if workspace.is_marked(region) else Text()
    name = (
        region.short_name.rpartition("::")[2] if region.is_fortran else region.short_name
    )  # the file tells the module
    if region.kind == "loop":
        text.append("" if loops_only else "loop ", "dim")
        if not region.line:  # without -g, only their addresses tell a function's loops apart
            address = "".join(f" at {part.address:#x}" for part in region.parts[:1])
            return Text.assemble(text, ("in ", "dim"), line(name), (address, "dim"))
        return Text.assemble(text, line(region.place), line(f" in {name}", "dim"))
    text.append("OpenMP wait " * (region.role == Role.OPENMP), "yellow")
    place = "" if name.startswith(region.place) else f" {region.place}"
    return Text.assemble(text, line(name, "blue" if region.role == Role.USER else ""), line(place, "dim"))


def region_text(region: Region) -> str:
    return f"{'loop in ' if region.kind == 'loop' else ''}{region.name} at {region.place}"


def loop_lineage(profile: Profile, region: int) -> list[int]:
    """The loops written around this one, outermost first, and itself. None for a function."""
    found, at = [], profile.regions.get(region)
    while at and at.kind == "loop":
        found.append(at.id)
        at = None if at.parent is None else profile.regions[at.parent]
    return found[::-1]


def heat(share: float | None) -> str:
    return "" if not share or share < 0.01 else "green" if share < 0.05 else "yellow" if share < 0.2 else "red"


def share_cell(share: float | None) -> Text:
    return Text.assemble(
        (bar(share or 0, 4), heat(share) or "dim"), " ", (percent(share).rjust(5), "" if share else "dim")
    )


def figure(text: str) -> Text:
    """Unknowns and zeros recede."""
    return line(text, "dim" if text in (UNKNOWN, "0", "0 s", "0 B", "0%") else "")


def figure_column(
    label: str,
    value: Callable[[T], float | None],
    format: Callable[[float | None], str],
    help: str,
    group: str = "",
    width: int = 7,
    detail: bool = False,
) -> Column[T]:
    return Column(label, value, lambda item: figure(format(value(item))), width, True, help, group, detail)


def metric_column(profile: Profile, metric: Metric, group: str = "", detail: bool = False) -> Column[Region]:
    def value(region: Region) -> object:
        return metric.value(profile, region)

    if metric.key in ("self_share", "total_share"):
        cell, width = lambda region: share_cell(metric.value(profile, region)), 10
    else:
        cell, width = lambda region: figure(metric.text(profile, region)), _UNIT_WIDTHS.get(metric.unit, 6)
    width = width if metric.numeric else _TEXT_WIDTHS.get(metric.key, 10)
    return Column(metric.label, value, cell, width, metric.numeric, metric.help, group or metric.group, detail)


def metric_group(profile: Profile, group: str, shown: Iterable[str]) -> list[Column[Region]]:
    """Those named, then the rest of the group as its details. What was not collected is left out."""
    keys = dict.fromkeys([*shown, *(key for key, metric in METRICS.items() if metric.group == group)])
    metrics = [METRICS[key] for key in keys if profile.has(METRICS[key].needs) and key != "name"]
    return [
        metric_column(profile, metric, group, detail=index > 0 and metric.key not in shown)
        for index, metric in enumerate(metrics)
    ]
