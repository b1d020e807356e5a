"""The whole program at a glance, and the facts of the run."""

import shlex
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from heapq import nlargest
from operator import attrgetter

from rich.text import Text

from tui_advisor.analysis.metrics import METRICS
from tui_advisor.analysis.offload.projection import Projection
from tui_advisor.analysis.units import UNKNOWN, percent, rate, ratio, seconds
from tui_advisor.project.result import Pass
from tui_advisor.report import offload_views
from tui_advisor.report.kinds import KINDS, Request
from tui_advisor.report.outcome import warnings
from tui_advisor.report.summary import run_facts
from tui_advisor.report.text import facts, heading, line
from tui_advisor.ui.panes.base import TextPane
from tui_advisor.ui.panes.cells import figure, region_name, share_cell
from tui_advisor.ui.panes.details import advice_body, advice_title
from tui_advisor.ui.panes.log import event_line, pass_title
from tui_advisor.ui.panes.offload_tables import OffloadTables, Row
from tui_advisor.ui.widgets.document import Block, Item, Section

MOST_WARNINGS = 2
MOST_ADVICE = 10
LEAST_SHARE = 0.005


class SummaryPane(OffloadTables):
    def blocks(self) -> Iterator[Block]:
        profile, perspective = self.profile, self.main.perspective
        projection = self.workspace.projection if perspective.offloads else None
        kind = KINDS.get(perspective.shown_for)
        if projection:
            yield from (offload_views.verdict(profile, projection.program), *offload_views.assumptions(projection))
        elif kind and profile.has(perspective.shown_for):
            yield from kind.module.brief(profile, Request())
            if kind.name == "suitability":
                yield Item(Text("→ The gain of each site", "blue"), choose=partial(self.main.visit, "suitability"))
        elif missing := self.workspace.missing(perspective.shown_for or "tripcounts"):
            yield Text(missing.replace("\n", " "), "yellow")
        elif profile.roofline.ranking:
            yield self._tuning_verdict()
        events = warnings(profile.result)
        yield from map(event_line, events[:MOST_WARNINGS])
        if len(events) > MOST_WARNINGS:
            yield Text(f"{len(events) - MOST_WARNINGS} more warnings are in the Log tab.", "yellow")
        yield ""
        if projection:
            yield from self._offload(projection)
        if profile.has("survey"):
            yield from self._hotspots()
        if profile.has("tripcounts"):
            yield from self._recommendations()

    def _offload(self, projection: Projection) -> Iterator[Block]:
        program = projection.program
        if missing := self.workspace.missing("memory" if projection.settings.accuracy != "low" else None):
            yield from (Text(missing.replace("\n", " "), "yellow"), "")
        if program.regions:
            yield from (offload_views.top_metrics(program), "", *offload_views.time_bars(program, self.width), "")
        yield from self.offloaded(projection)
        rejected = projection.rejected(self.most_rows)
        yield from self.estimates("Top not offloaded", rejected, reasons=True)
        if any(estimate.bounded_by == "transfer" for estimate in rejected):
            yield from self.plan_link("Loops that lose to their copies may gain together")
        yield from self.bounds(program)
        yield from self.kernels(program)

    def _tuning_verdict(self) -> Text:
        best = self.profile.roofline.ranking[0]
        region = self.profile.regions[best.region]
        text = (
            f"Most can be won in the {region.title}: up to {seconds(best.win_s)} of {seconds(self.profile.elapsed_s)}. "
        )
        return Text.assemble(line(text, "bold"), line(best.reason))

    def _hotspots(self) -> Iterator[Block]:
        profile = self.profile
        hot = nlargest(self.most_rows, profile.regions.values(), key=attrgetter("self_s"))
        metrics = [METRICS[key] for key in ("self_s", "self_flops", "bound", "type") if profile.has(METRICS[key].needs)]
        rows = [
            Row(
                region,
                [share_cell(ratio(region.self_s, profile.cpu_s)), *(figure(m.text(profile, region)) for m in metrics)],
            )
            for region in hot
            if region.self_s > LEAST_SHARE * profile.cpu_s
        ]
        labels = {"Self %": True, **{metric.label: metric.numeric for metric in metrics}}
        yield from self.table("Where the time goes", labels, rows)

    def _recommendations(self) -> Iterator[Block]:
        pieces = [(advice, self.profile.regions[id]) for id, found in self.profile.advice.items() for advice in found]
        pieces = nlargest(MOST_ADVICE, pieces, key=lambda piece: piece[0].gain_s or 0)
        if pieces:
            yield heading("Recommendations")
        for index, (advice, region) in enumerate(pieces):
            name = region_name(self.workspace, region, loops_only=True)
            title = Text.assemble(advice_title(advice, max(len(each.id) for each, _ in pieces)), "  ", name)
            go = Item(line(f"→ {region.place}", "blue"), region.id, partial(self.main.go_to, region.id, "source"))
            yield Section(title, [*advice_body(advice), go], starts_open=index == 0)


def _pass_line(name: str, one: Pass) -> Text:
    return line(f"{pass_title(name)}, {seconds(one.elapsed_s)}" + ", partial" * (not one.complete))


def _cache_size(size: int) -> str:
    return f"{size / 2**20:g} MiB" if size >= 2**20 else f"{size >> 10} KiB"


class FactsPane(TextPane):
    def blocks(self) -> Iterator[Block]:
        profile, settings = self.profile, self.workspace.settings
        result = profile.result
        run: list[tuple[str, str | Text]] = [
            ("Command", shlex.join(result.program.command)),
            ("Directory", result.program.cwd),
            ("Run", ", ".join(run_facts(profile)[:-1])),
            ("Result", f"{result.name}, {datetime.fromtimestamp(result.created):%Y-%m-%d %H:%M}"),
            ("Analyses", Text("\n").join(_pass_line(name, one) for name, one in result.passes.items())),
        ]
        yield from (heading("Collection"), facts(run))
        if machine := profile.machine:
            host = machine.host
            platform = [
                ("CPU", host.cpu),
                ("Cores", f"{host.cores} ({host.threads} threads), {host.isa}"),
                ("Caches", ", ".join(f"L{each.level} {_cache_size(each.size)}" for each in host.caches) or UNKNOWN),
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
