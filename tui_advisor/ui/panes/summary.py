"""The whole program at a glance, and the facts of the run."""

import shlex
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from heapq import nlargest

from rich.padding import Padding
from rich.text import Text

from tui_advisor.analysis.metrics import METRICS
from tui_advisor.analysis.offload.projection import Projection
from tui_advisor.analysis.offload.records import BOUND_LABELS, Estimate
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.units import UNKNOWN, factor, percent, rate, ratio, seconds, size
from tui_advisor.report import offload_views
from tui_advisor.report.kinds import KINDS, Request
from tui_advisor.report.outcome import warnings
from tui_advisor.report.summary import run_facts
from tui_advisor.report.text import facts, heading, line
from tui_advisor.ui.panes.base import TextPane
from tui_advisor.ui.panes.cells import region_name, share_cell
from tui_advisor.ui.panes.details import advice_body, advice_title
from tui_advisor.ui.panes.log import event_line, pass_title
from tui_advisor.ui.widgets.document import Block, Item, Section

TOP = 5
MOST_WARNINGS = 2
LEAST_SHARE = 0.005


def _cell(text: Text | str, width: int, right: bool = False) -> Text:
    cell = line(text) if isinstance(text, str) else text.copy()
    cell.truncate(width, overflow="ellipsis")
    cell.align("right" if right else "left", width)
    return cell


class SummaryPane(TextPane):
    def blocks(self) -> Iterator[Block]:
        profile, perspective = self.profile, self.main.perspective
        events = warnings(profile.result)
        yield from map(event_line, events[:MOST_WARNINGS])
        if len(events) > MOST_WARNINGS:
            yield Text(f"{len(events) - MOST_WARNINGS} more warnings are in the Log tab.", "yellow")
        projection = self.workspace.projection if perspective.offloads else None
        kind = KINDS.get(perspective.shown_for)
        if projection:
            yield from self._offload(projection)
        elif kind and profile.has(perspective.shown_for):
            yield from (*kind.module.brief(profile, Request()), "")
        elif missing := self.workspace.missing(perspective.shown_for or "tripcounts"):
            yield from (Text(missing.replace("\n", " "), "yellow"), "")
        elif profile.roofline.ranking:
            yield from (self._tuning_verdict(), "")
        if profile.has("survey"):
            yield from self._hotspots()
        if profile.has("tripcounts"):
            yield from self._recommendations()

    def _row(self, name: Text | str, *cells: tuple[Text | str, int, bool]) -> Text:
        """Cells that do not fit are dropped from the right."""
        room, shown = min(self.width, 130) - 1, []
        for text, width, right in cells:
            if room - width - 2 < 24:
                break
            room -= width + 2
            shown.append(_cell(text, width, right))
        return Text("  ").join([_cell(name, min(room, 52)), *shown])

    def _offload(self, projection: Projection) -> Iterator[Block]:
        program, regions = projection.program, self.profile.regions
        yield from (offload_views.verdict(self.profile, program), *offload_views.assumptions(projection), "")
        if missing := self.workspace.missing("memory" if projection.settings.accuracy != "low" else None):
            yield from (Text(missing.replace("\n", " "), "yellow"), "")
        if program.regions:
            yield from (offload_views.top_metrics(program), "", *offload_views.time_bars(program, self.width), "")
        chosen = nlargest(TOP, program.regions, key=lambda region: regions[region].elapsed_s)
        title = "Top offloaded" + ", each alone" * (len(chosen) > 1)  # together they can save copies
        yield from self._estimates(title, [*filter(None, map(projection.estimate, chosen))])
        rejected = projection.rejected(TOP)
        yield from self._estimates("Top not offloaded", rejected, reasons=True)
        plan = Text("→ Loops that lose to their copies may gain together: see the plan", "blue")
        if any(estimate.bounded_by == "transfer" for estimate in rejected):
            yield from (Item(plan, choose=partial(self.main.visit, "plan")), "")
        if program.regions:
            yield Text.assemble(heading("Bounded by"), ("  share of the measured time, each loop alone", "dim"))
            yield from (*offload_views.bound_shares(program, self.width), "")

    def _estimates(self, title: str, estimates: Sequence[Estimate], reasons: bool = False) -> Iterator[Block]:
        if not estimates:
            return
        columns = (("Measured", 8, True), ("Ported", 8, True), ("Speed-up", 8, True))
        columns += (("Verdict" if reasons else "Bounded by", 19, False), ("Copied", 8, True))  # type: ignore[assignment]
        yield self._row(heading(title), *((Text(label, "dim"), width, right) for label, width, right in columns))
        for estimate in estimates:
            region, cost = self.profile.regions[estimate.region], estimate.cost
            copied = (
                cost and cost.to_device_bytes is not None and size(cost.to_device_bytes + (cost.from_device_bytes or 0))
            )
            cells: list[Text | str] = [
                seconds(region.elapsed_s),
                seconds(cost.total_s) if cost else "",
                Text(factor(cost.speedup), "" if reasons else "bold green") if cost else "",
                offload_views.verdict_cell(estimate) if reasons or not cost else BOUND_LABELS[cost.bounded_by],
                copied or "",
            ]
            name = region_name(self.workspace, region, loops_only=True)
            yield Item(
                self._row(name, *((cell, *spec[1:]) for cell, spec in zip(cells, columns, strict=True))), region.id
            )
            if reasons or estimate.verdict != "offload":
                yield Padding(line(estimate.reason, "dim"), (0, 0, 0, 2))
        yield ""

    def _tuning_verdict(self) -> Text:
        best = self.profile.roofline.ranking[0]
        region = self.profile.regions[best.region]
        text = (
            f"Most can be won in the {region.title}: up to {seconds(best.win_s)} of {seconds(self.profile.elapsed_s)}. "
        )
        return Text.assemble(line(text, "bold"), line(best.reason))

    def _hotspots(self) -> Iterator[Block]:
        profile = self.profile
        hot = nlargest(TOP, profile.regions.values(), key=lambda region: region.self_s)
        widths = {"self_s": 9, "self_flops": 12, "bound": 17, "type": 8}
        metrics = [METRICS[key] for key in widths if profile.has(METRICS[key].needs)]

        def row(region: Region) -> Text:
            cells = ((each.text(profile, region), widths[each.key], each.numeric) for each in metrics)
            share = share_cell(ratio(region.self_s, profile.cpu_s))
            return self._row(region_name(self.workspace, region), (share, 10, True), *cells)

        labels = ((Text(each.label, "dim"), widths[each.key], each.numeric) for each in metrics)
        yield self._row(heading("Where the time goes"), (Text("Self %     "[:10], "dim"), 10, False), *labels)
        for region in hot:
            if region.self_s > LEAST_SHARE * profile.cpu_s:
                tab = None if region.kind == "loop" else "top-down"
                yield Item(row(region), region.id, partial(self.main.go_to, region.id, tab))
        yield ""

    def _recommendations(self) -> Iterator[Block]:
        pieces = [(advice, self.profile.regions[id]) for id, found in self.profile.advice.items() for advice in found]
        if pieces:
            yield heading("Recommendations")
        for index, (advice, region) in enumerate(nlargest(2 * TOP, pieces, key=lambda piece: piece[0].gain_s or 0)):
            title = Text.assemble(advice_title(advice), line(f"  {region.place} in {region.short_name}", "dim"))
            go = Item(line(f"→ {region.place}", "blue"), region.id, partial(self.main.go_to, region.id, "source"))
            yield Section(title, [*advice_body(advice), go], starts_open=index == 0)


class FactsPane(TextPane):
    def blocks(self) -> Iterator[Block]:
        profile, settings = self.profile, self.workspace.settings
        result = profile.result
        run = [
            ("Command", shlex.join(result.program.command)),
            ("Directory", result.program.cwd),
            ("Run", ", ".join(run_facts(profile)[:-1])),
            ("Result", f"{result.name}, {datetime.fromtimestamp(result.created):%Y-%m-%d %H:%M}"),
            *(
                (pass_title(name), seconds(one.elapsed_s) + ", partial" * (not one.complete))
                for name, one in result.passes.items()
            ),
        ]
        yield from (heading("Collection"), facts(run))
        if machine := profile.machine:
            host = machine.host
            platform = [
                ("CPU", host.cpu),
                ("Cores", f"{host.cores} ({host.threads} threads), {host.isa}"),
                ("Caches", ", ".join(f"L{cache.level} {cache.size >> 10:,} KiB" for cache in host.caches) or UNKNOWN),
                ("Memory", rate(machine.bandwidth("DRAM", host.threads))),
                ("FP32 peak", rate(machine.peak("f32", host.threads), "FLOP")),
                ("FP64 peak", rate(machine.peak("f64", host.threads), "FLOP")),
                *(("GPU", name) for name in host.gpus),
            ]
            yield from ("", heading("Host"), facts(platform))
            if machine.under_load:
                yield Text("The roofs were measured on a busy machine, and are rough.", "yellow")
        if settings and self.main.perspective.offloads:
            card = settings.target
            link = f"{rate(card.to_device_gb_per_s * 1e9)} in, {rate(card.from_device_gb_per_s * 1e9)} out"
            link = f"{rate(card.pinned_gb_per_s * 1e9)}, pinned" if settings.pinned else link
            model = [
                ("Target", f"{card.title} ({card.basis})"),
                (
                    "Memory",
                    f"{rate(card.memory_gb_per_s * 1e9)}, of which {percent(card.memory_efficiency)} is reached",
                ),
                ("FP32 peak", rate(card.fp32_flop_per_s, "FLOP")),
                ("FP64 peak", rate(card.fp64_flop_per_s, "FLOP")),
                ("Link", "shares the host's memory" if card.integrated else link),
                ("Launch", seconds(card.launch_us * 1e-6)),
                ("Accuracy", settings.accuracy),
            ]
            yield from ("", heading("Modelling parameters"), facts(model))
            yield Item(Text("→ Change them in What-If", "blue"), choose=partial(self.main.visit, "what-if"))
