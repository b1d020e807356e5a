"""The tables of regions: loops with their offload estimates, and the survey."""

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from tui_advisor.analysis.metrics import METRICS
from tui_advisor.analysis.offload.projection import Projection
from tui_advisor.analysis.offload.records import BOUND_LABELS
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.units import count, factor, seconds, size
from tui_advisor.report.offload_views import verdict_cell
from tui_advisor.report.text import line
from tui_advisor.ui.panes.base import TablePane
from tui_advisor.ui.panes.cells import figure, metric_column, metric_group, region_name, region_text
from tui_advisor.ui.widgets.tree_table import Column, Rows

OPEN_ABOVE = 0.005  # share of the time, for a nest to start unfolded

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
    def cost_column(
        group: str, label: str, field: str, format: Callable[[float | None], str], detail: bool, help: str
    ) -> Column[Region]:
        def cost(region: Region) -> object:
            estimate = projection.estimate(region.id)
            return estimate and estimate.cost

        def value(region: Region) -> float | None:
            return getattr(cost(region), field, None)

        def cell(region: Region) -> Text:
            return figure(format(value(region))) if cost(region) else Text()

        return Column(label, value, cell, 7, True, help, group, detail)

    def text_column(label: str, width: int, text: Callable[[Region], str], group: str, help: str) -> Column[Region]:
        return Column(label, lambda region: text(region) or None, lambda r: line(text(r)), width, False, help, group)

    def bound(region: Region) -> str:
        estimate = projection.estimate(region.id)
        return BOUND_LABELS[estimate.bounded_by] if estimate and estimate.bounded_by else ""

    def rank(region: Region) -> tuple[bool, str] | None:
        estimate = projection.estimate(region.id)
        return (not estimate.recommended, estimate.verdict) if estimate else None

    costs = [cost_column(*row) for row in _COSTS]
    yield from costs[:2]
    help = "Whether to port this loop and all inside it. Recommended loops never overlap"
    yield Column("Verdict", rank, lambda r: verdict_cell(projection.estimate(r.id)), 19, False, help, "Estimated")
    yield text_column("Bounded by", 16, bound, "Estimated", "What takes most of the time once it is ported")
    yield from costs[2:]


class _RegionTable(TablePane[Region]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("f", "filter", "Filter", tooltip="Show the next kind of row")]
    filters: ClassVar[Sequence[str]]
    filter_index = 0

    def region_of(self, item: Region) -> int:
        return item.id

    def show(self) -> None:
        super().show()
        self.set_status(f"showing {self.filters[self.filter_index]}")

    def action_filter(self) -> None:
        self.filter_index = (self.filter_index + 1) % len(self.filters)
        self.show()
        self.follow()
        self.on_line_view_moved()


class RegionsPane(_RegionTable):
    """Loop nests, as they are written."""

    filters = ("all", "recommended", "not recommended")
    _nests: tuple[object, dict[int | None, list[Region]]] = (None, {})

    def _inner_loops(self) -> dict[int | None, list[Region]]:
        """Under None, the outermost ones."""
        regions = self.profile.regions
        if self._nests[0] is not regions:
            inner: dict[int | None, list[Region]] = {None: []}
            loops = (region for region in regions.values() if region.kind == "loop")
            for loop in sorted(loops, key=attrgetter("elapsed_s"), reverse=True):
                parent = regions.get(loop.parent or 0)
                inner.setdefault(parent.id if parent and parent.kind == "loop" else None, []).append(loop)
            self._nests = (regions, inner)
        return self._nests[1]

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
        inner, projection, least = self._inner_loops(), self.workspace.projection, OPEN_ABOVE * self.profile.cpu_s
        roots, empty = inner[None], "No loop was sampled or counted."
        if self.filter_index and not projection:
            roots, empty = [], "Verdicts need trip counts. Press r to collect them."
        elif projection and self.filter_index == 1:
            roots = [self.profile.regions[region] for region in projection.program.regions]
            empty = "No loop is recommended. Press f to see why."
        elif projection and self.filter_index == 2:
            estimates, inner, empty = projection.estimates, {}, "No loop was rejected."
            roots = [
                region
                for region in self.profile.regions.values()
                if (found := estimates.get(region.id)) and not found.recommended and found.verdict != "inside"
            ]
        return Rows(
            roots,
            attrgetter("id"),
            lambda region: region_name(self.workspace, region, loops_only=True),
            region_text,
            lambda region: inner.get(region.id, ()),
            lambda region: region.total_s > least,
            "Loop",
            empty,
        )

    def lineage(self, region: int) -> list[int]:
        found, regions = [], self.profile.regions
        at = regions.get(region)
        while at and at.kind == "loop":
            found.append(at.id)
            at = regions.get(at.parent or 0)
        return found[::-1]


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
        wanted = filter(_SURVEY_FILTERS[self.filters[self.filter_index]], self.profile.regions.values())
        regions = sorted(wanted, key=attrgetter("self_s"), reverse=True)
        return Rows(regions, attrgetter("id"), lambda region: region_name(self.workspace, region), region_text)

    def lineage(self, region: int) -> list[int]:
        return [region]
