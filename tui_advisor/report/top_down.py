"""The tree of calls and loops."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from tui_advisor.analysis.call_paths import CallPath
from tui_advisor.analysis.metrics import METRICS
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.units import percent, ratio
from tui_advisor.report.kinds import Request
from tui_advisor.report.text import Column, left_out, table

DEFAULT_ROWS = 40
_DEEPEST_INDENT = 24
_FIGURES = ("self_s", "total_s", "elapsed_s", "calls", "iterations", "total_flop", "total_bytes")


def walk(roots: Sequence[CallPath]) -> Iterator[tuple[CallPath, CallPath | None, int]]:
    """Each path, its parent and its depth, depth first. Stacks can be deeper than Python's."""
    pending: list[tuple[CallPath, CallPath | None, int]] = [(path, None, 0) for path in reversed(roots)]
    while pending:
        path, parent, depth = pending.pop()
        yield path, parent, depth
        pending += ((child, path, depth + 1) for child in reversed(path.children))


def heaviest(profile: Profile, most: int) -> tuple[list[tuple[CallPath, CallPath | None, int]], int]:
    """The paths with the most total time, in the order of `walk`, and how many others there are."""
    paths = list(walk(profile.top_down))
    kept = sorted(range(len(paths)), key=lambda row: (-round(paths[row][0].total_s, 9), paths[row][2]))[:most]
    return [paths[row] for row in sorted(kept)], len(paths) - len(kept)


def render(profile: Profile, request: Request) -> Iterator[RenderableType]:
    keys = _FIGURES if request.all_columns else ("total_s", "self_s", "calls")
    metrics = [METRICS[key] for key in keys if profile.has(METRICS[key].needs)]
    paths, others = heaviest(profile, request.top or DEFAULT_ROWS)

    def cells(path: CallPath, depth: int) -> list[str]:
        region = profile.regions[path.region]
        indent = " " * depth if depth <= _DEEPEST_INDENT else f"{depth:>{_DEEPEST_INDENT - 1}} "
        figures = (metric.format(getattr(path, metric.key)) if metric.applies(region) else "" for metric in metrics)
        return [indent + region.label, region.place, percent(ratio(path.total_s, profile.cpu_s)), *figures]

    yield table(
        [
            *(Column(METRICS[key].label, shrink=True) for key in ("name", "location")),
            METRICS["total_share"].label,
            *(metric.label for metric in metrics),
        ],
        (cells(path, depth) for path, _, depth in paths),
    )
    yield from left_out(others)


def _paths(profile: Profile) -> Iterator[dict[str, object]]:
    for path, parent, depth in walk(profile.top_down):
        place = {"id": path.node, "parent": parent.node if parent else None, "depth": depth, "region": path.region}
        yield place | {key: getattr(path, key) for key in _FIGURES}


def rows(profile: Profile, request: Request) -> Iterator[dict[str, object]]:
    for (path, _, _), figures in zip(walk(profile.top_down), _paths(profile), strict=True):
        region = profile.regions[path.region]
        yield {"name": region.label, "location": region.place} | figures


def sections(profile: Profile, request: Request) -> dict[str, object]:
    return {"top_down": list(_paths(profile))}
