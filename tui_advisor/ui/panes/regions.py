"""The tables of regions: loops with their offload estimates, and the survey."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any, ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from tui_advisor.analysis.metrics import METRICS
from tui_advisor.analysis.offload.projection import Projection
from tui_advisor.analysis.offload.records import BOUND_LABELS, VERDICT_LABELS, Estimate
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.units import count, factor, seconds, size
from tui_advisor.report.offload_views import verdict_cell
from tui_advisor.ui.panes.base import TablePane
from tui_advisor.ui.panes.cells import figure, loop_lineage, metric_column, metric_group, region_name, region_text
from tui_advisor.ui.widgets.tree_table import Column, Rows, no_children

OPEN_ABOVE = 0.005  # share of the time, for a nest to start unfolded
_VERDICT_RANKS = {verdict: rank for rank, verdict in enumerate(VERDICT_LABELS)}

# Group, label, field of `Cost`, format, whether it is a detail, help.
_COSTS: Sequence[tuple[str, str, str, Callable[[float | None], str], bool, str]] = (
    ("Estimated", "Speed-up", "speedup", factor, False, "Measured time over the time once ported, with copies"),
    ("Estimated", "vs all cores", "node_speedup", factor, True, "The same against this loop on all the host's cores"),
    ("GPU time", "Ported", "total_s", seconds, False, "Kernels, copies, launches and host code between them"),
    ("GPU time", "Kernels", "kernel_s", seconds, True, "Time on the device"),
    ("GPU time", "Copies", "transfer_s", seconds, True, "Moving data to and from the device"),
    ("GPU time", "Launch", "launch_s", seconds, True, "Starting kernels and waiting for them"),
    ("GPU time", "Host", "host_s", seconds, True, "Code between the kernels, which stays on the host"),
    ("GPU time", "Launches", "launches", count, True, "Kernel launches in the whole run"),
    ("Data transfer", "To device", "to_device_bytes", size, False, "With data kept on the device where it can be"),
    ("Data transfer", "To host", "from_device_bytes", size, False, "With data kept on the device where it can be"),
    ("Data transfer", "No reuse", "bytes_without_reuse", size, True, "Both ways, if every launch copied its own data"),
    ("Data transfer", "On device", "device_bytes", size, True, "Device memory that it needs"),
)


def _estimate_columns(projection: Projection) -> Iterator[Column[Region]]:
    longest = projection.longest

    def column(
        label: str, value: Callable[[Estimate], Any], cell: Callable[[Estimate], Text], *rest: Any
    ) -> Column[Region]:
        """Any row shows its estimate, but only the longest loops are sorted by it."""

        def key(region: Region) -> object:
            return value(estimate) if region.id in longest and (estimate := projection.estimate(region.id)) else None

        return Column(
            label, key, lambda region: cell(found) if (found := projection.estimate(region.id)) else "", *rest
        )

    def cost_column(
        group: str, label: str, field: str, format: Callable[[float | None], str], detail: bool, help: str
    ) -> Column[Region]:
        def value(estimate: Estimate) -> float | None:
            return getattr(estimate.cost, field, None)

        def cell(estimate: Estimate) -> Text:
            return figure(format(value(estimate))) if estimate.cost else Text()

        return column(label, value, cell, 8, True, help, group, detail)

    def bound(estimate: Estimate) -> str:
        return BOUND_LABELS[estimate.bounded_by] if estimate.bounded_by else ""

    costs = [cost_column(*row) for row in _COSTS]
    yield from costs[:2]
    help = "Whether to port this loop and all inside it. Recommended loops never overlap"
    yield column("Verdict", lambda each: _VERDICT_RANKS[each.verdict], verdict_cell, 19, False, help, "Estimated")
    help = "What takes most of the time once it is ported"
    yield column(
        "Bounded by", lambda each: bound(each) or None, lambda each: Text(bound(each)), 16, False, help, "Estimated"
    )
    yield from costs[2:]


class _RegionTable(TablePane[Region]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("f", "filter", "Filter", tooltip="Show the next kind of row")]
    filters: ClassVar[Sequence[str]]
    filter_index = 0

    def region_of(self, item: Region) -> int:
        return item.id

    def show(self) -> None:
        super().show()
        self._count_rows()

    def search(self) -> None:
        super().search()
        self._count_rows()

    def _count_rows(self) -> None:
        matches = f"{len(self.table.items):,} found in " * bool(self.search_text)
        self.set_status(f"{matches or 'showing '}{self.filters[self.filter_index]}")

    def action_filter(self) -> None:
        self.filter_index = (self.filter_index + 1) % len(self.filters)
        self.show()
        self.follow()
        self.on_line_view_moved()


class RegionsPane(_RegionTable):
    """Loop nests, as they are written."""

    filters = ("all", "recommended", "not recommended")

    def columns(self) -> list[Column[Region]]:
        profile, projection = self.profile, self.workspace.projection
        measured = [
            metric_column(profile, METRICS[key], "Measured", detail=bool(projection) and key != "elapsed_s")
            for key in ("elapsed_s", "total_share", "total_s", "self_s", "threads", "type")
        ]
        estimated = _estimate_columns(projection) if projection else ()
        later = {"Dependences": (), "Counts": ("trips", "calls"), "Work": ("total_flop", "total_intensity")}
        return [*measured, *estimated, *(c for name, keys in later.items() for c in metric_group(profile, name, keys))]

    def rows(self) -> Rows[Region]:
        inner, projection, least = self.profile.loop_nests, self.workspace.projection, OPEN_ABOVE * self.profile.cpu_s
        self.needs_at_most(len(self.profile.loops_by_time) + 3)
        roots, empty = inner[None], "No loop was sampled or counted."
        if self.filter_index and not projection:
            roots, empty = [], "Verdicts need trip counts. Press r to collect them."
        elif projection and self.filter_index == 1:
            roots = [self.profile.regions[region] for region in projection.program.regions]
            empty = "No loop is recommended. Press f to see why."
        elif projection and self.filter_index == 2:
            estimates = filter(None, map(projection.estimate, projection.longest))
            ported = {each.region for each in estimates if each.recommended or each.verdict in ("inside", "around")}
            roots = [loop for loop in self.profile.loops_by_time if loop.id not in ported]
            inner, empty = {}, "No loop was rejected."
        return Rows(
            roots,
            attrgetter("id"),
            lambda region: region_name(self.workspace, region, loops_only=True),
            region_text,
            (lambda region: inner.get(region.id, ())) if inner else no_children,
            lambda region: region.total_s > least,
            "Loop",
            empty,
        )

    def searched_items(self, rows: Rows[Region]) -> Iterable[Region]:
        if self.filter_index:
            return super().searched_items(rows)
        return self.profile.loops_by_time

    def lineage(self, region: int) -> list[int]:
        return loop_lineage(self.profile, region)


_SURVEY_FILTERS: dict[str, Callable[[Region], bool]] = {
    "all": lambda region: True,
    "loops": lambda region: region.kind == "loop",
    "vectorised loops": lambda region: region.kind == "loop" and bool(region.vector),
    "scalar inner loops": lambda region: region.innermost and not region.vector,
    "functions": lambda region: region.kind == "function",
}
_SURVEY_GROUPS = {
    "Time": ("self_share", "self_s"),
    "Vectors": ("isa",),
    "Work": ("self_flops", "self_intensity", "self_bandwidth"),
    "Roofline": ("bound", "headroom"),
    "Counts": ("trips",),
    "Memory": ("unit_stride",),
    "Dependences": (),
    "Place": ("type",),
}


class LoopsPane(_RegionTable):
    """Loops and functions by their own time."""

    filters = tuple(_SURVEY_FILTERS)

    def columns(self) -> list[Column[Region]]:
        groups = {**_SURVEY_GROUPS, **({"Ranks": ("mpi_s", "rank_imbalance")} if self.profile.result.ranks else {})}
        return [column for name, keys in groups.items() for column in metric_group(self.profile, name, keys)]

    def rows(self) -> Rows[Region]:
        self.needs_at_most(len(self.profile.regions) + 3)
        wanted = filter(_SURVEY_FILTERS[self.filters[self.filter_index]], self.profile.regions.values())
        regions = sorted(wanted, key=attrgetter("self_s"), reverse=True)
        return Rows(regions, attrgetter("id"), lambda region: region_name(self.workspace, region), region_text)

    def lineage(self, region: int) -> list[int]:
        return [region]
