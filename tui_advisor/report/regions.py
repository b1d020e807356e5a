"""Tables of regions, with columns from the metric table."""

from collections.abc import Iterable, Sequence

from rich.table import Table

from tui_advisor.analysis.metrics import METRICS, Metric
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.selection import loop_numbers
from tui_advisor.report.text import Column, facts, table

_LONG_TEXT = ("name", "location", "module", "traits", "advice", "why_scalar")


def collected(profile: Profile, keys: Iterable[str] = METRICS) -> list[Metric]:
    """Those of the metrics whose pass has run."""
    several_ranks = len(profile.result.ranks) > 1
    metrics = (METRICS[key] for key in keys)
    return [metric for metric in metrics if profile.has(metric.needs) and (several_ranks or metric.group != "Ranks")]


def region_table(profile: Profile, regions: Iterable[Region], keys: Sequence[str], numbered: bool = False) -> Table:
    metrics = collected(profile, keys)
    columns = [Column(metric.label, left=not metric.numeric, shrink=metric.key in _LONG_TEXT) for metric in metrics]
    if not numbered:
        return table(columns, ([metric.text(profile, region) for metric in metrics] for region in regions))
    numbers = loop_numbers(profile)
    return table(
        ["ID", *columns],
        (
            [str(numbers.get(region.id, "")), *(metric.text(profile, region) for metric in metrics)]
            for region in regions
        ),
    )


def region_facts(profile: Profile, region: Region) -> Table:
    """Every figure of one region."""
    metrics = (metric for metric in collected(profile) if metric.applies(region) and metric.group != "Place")
    return facts((metric.label, text) for metric in metrics if (text := metric.text(profile, region)))
