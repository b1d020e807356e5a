"""Short tables of loops within a page of text, for the summary and for the outcome of a what-if."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from heapq import nlargest

from rich.padding import Padding
from rich.text import Text

from tui_advisor.analysis.offload.projection import Projection
from tui_advisor.analysis.offload.records import BOUND_LABELS, Estimate, KernelEstimate, ProgramEstimate
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.units import count, factor, seconds, size
from tui_advisor.report import offload_views
from tui_advisor.report.text import heading, line
from tui_advisor.ui.panes.base import TextPane
from tui_advisor.ui.panes.cells import region_name
from tui_advisor.ui.widgets.document import Block, Item

_GAP = 2
_NAME_WIDTHS = (28, 56)  # the least and the most


@dataclass(frozen=True)
class Row:
    region: Region
    cells: Sequence[Text | str]
    note: str = ""


def _cell(text: Text | str, width: int, right: bool = False) -> Text:
    cell = line(text) if isinstance(text, str) else text.copy()
    cell.truncate(width, overflow="ellipsis")
    cell.align("right" if right else "left", width)
    return cell


class OffloadTables(TextPane):
    @property
    def most_rows(self) -> int:
        return max(5, self.app.size.height // 7)

    def table(self, title: str, columns: Mapping[str, bool], rows: Sequence[Row]) -> Iterator[Block]:
        """`columns` are labels, and whether each is set to the right. Those that do not fit are dropped."""
        if not rows:
            return
        room, widths = self.width - 1, []
        for index, label in enumerate(columns):
            width = max(len(label), *(len(row.cells[index]) for row in rows))
            if room - width - _GAP < _NAME_WIDTHS[0]:
                break
            room -= width + _GAP
            widths.append(width)

        name_width = min(room, _NAME_WIDTHS[1], max(_NAME_WIDTHS[0], self.width * 2 // 5))

        def joined(name: Text, cells: Sequence[Text | str]) -> Text:
            shown = map(_cell, cells, widths, columns.values())
            return Text(" " * _GAP).join([_cell(name, name_width), *shown])

        yield joined(heading(title), [Text(label, "dim") for label in columns])
        for row in rows:
            go = partial(self.main.go_to, row.region.id, None if row.region.kind == "loop" else "top-down")
            yield Item(joined(region_name(self.workspace, row.region, loops_only=True), row.cells), row.region.id, go)
            if row.note:
                yield Padding(line(row.note, "dim"), (0, 0, 0, 2))
        yield ""

    def estimates(self, title: str, estimates: Sequence[Estimate], reasons: bool = False) -> Iterator[Block]:
        def row(estimate: Estimate) -> Row:
            region, cost = self.profile.regions[estimate.region], estimate.cost
            known = cost and cost.to_device_bytes is not None
            cells: list[Text | str] = [
                seconds(region.elapsed_s),
                seconds(cost.total_s) if cost else "",
                Text(factor(cost.speedup), "" if reasons else "bold green") if cost else "",
                offload_views.verdict_cell(estimate) if reasons or not cost else BOUND_LABELS[cost.bounded_by],
                size((cost.to_device_bytes or 0) + (cost.from_device_bytes or 0)) if cost and known else "",
            ]
            return Row(region, cells, estimate.reason if reasons or estimate.verdict != "offload" else "")

        last = "Verdict" if reasons else "Bounded by"
        columns = {"Measured": True, "Ported": True, "Speed-up": True, last: False, "Copied": True}
        return self.table(title, columns, [*map(row, estimates)])

    def offloaded(self, projection: Projection) -> Iterator[Block]:
        regions = self.profile.regions
        chosen = nlargest(self.most_rows, projection.program.regions, key=lambda region: regions[region].elapsed_s)
        title = "Top offloaded" + ", each alone" * (len(chosen) > 1)  # together they can save copies
        return self.estimates(title, [*filter(None, map(projection.estimate, chosen))])

    def bounds(self, program: ProgramEstimate) -> Iterator[Block]:
        if program.regions:
            yield Text.assemble(heading("Bounded by"), ("  share of the measured time, each loop alone", "dim"))
            yield from (*offload_views.bound_shares(program, self.width), "")

    def kernels(self, program: ProgramEstimate) -> Iterator[Block]:
        """Where a time loop is recommended, these are the loops to port."""
        by_loop: dict[int, list[KernelEstimate]] = defaultdict(list)
        for kernel in program.cost.kernels if program.cost else ():
            by_loop[kernel.region].append(kernel)
        loops = [region for id in by_loop if (region := self.profile.regions[id]).kind == "loop"]
        if {loop.id for loop in loops} <= set(program.regions):
            return

        def row(loop: Region) -> Row:
            kernels = by_loop[loop.id]
            longest = max(kernels, key=lambda kernel: kernel.kernel_s)
            times = (loop.elapsed_s, sum(kernel.kernel_s for kernel in kernels))
            launches = count(sum(kernel.launches for kernel in kernels))
            return Row(loop, [*map(seconds, times), launches, BOUND_LABELS[longest.bounded_by], count(longest.threads)])

        columns = {"Measured": True, "Kernel": True, "Launches": True, "Bounded by": False, "Threads": True}
        top = nlargest(self.most_rows, loops, key=lambda loop: loop.elapsed_s)
        yield from self.table(f"Kernels: {len(top)} of {len(loops)}", columns, [*map(row, top)])
        if len(loops) > 1:
            yield from self.plan_link("Porting only some of these kernels may gain more")

    def plan_link(self, why: str) -> Iterator[Block]:
        yield from (Item(Text(f"→ {why}: see the plan", "blue"), choose=partial(self.main.visit, "plan")), "")
