"""The roofline chart, the loops ranked by the time that tuning could win, and advice."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.padding import Padding
from rich.text import Text

from tui_advisor.analysis.advice.advise import offload_advice, with_offload
from tui_advisor.analysis.metrics import METRICS
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.records import Advice, Region
from tui_advisor.analysis.roofline.records import Arithmetic, Bottleneck, Dot
from tui_advisor.analysis.units import percent, rate, seconds
from tui_advisor.report.chart import Ceiling, Mark, draw, main_roofs, rank_mark
from tui_advisor.report.kinds import Request
from tui_advisor.report.regions import collected
from tui_advisor.report.text import Column, heading, left_out, line, table

DEFAULT_ROWS = 9
_CHART_SIZE = (100, 20)
_COLUMNS = ("bound", "headroom", "win_s")
_ROW_GROUPS = ("Work", "Memory", "Roofline")


@dataclass(frozen=True)
class _Chart:
    """Drawn when the width is known."""

    ceilings: list[Ceiling]
    marks: list[Mark]
    unit: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width, height = _CHART_SIZE
        yield from draw(self.ceilings, self.marks, min(width, options.max_width), height, unit=self.unit).lines


def advice_text(advice: Advice) -> Text:
    gain = f" Saves at most {seconds(advice.gain_s)}." if advice.gain_s else ""
    return Text.assemble(
        (f"{advice.id}: ", "bold yellow"), line(f"{advice.evidence} ", "dim"), line(advice.text + gain)
    )


def limits_table(bottleneck: Bottleneck) -> RenderableType:
    return table(
        [Column("Limit", left=True), "Needs", "Of its time", Column("Evidence", wrap=True)],
        (
            [each.name, seconds(each.least_s), percent(min(1, each.least_s / bottleneck.elapsed_s)), each.evidence]
            for each in bottleneck.limits
        ),
    )


def _details(profile: Profile, region: Region, advice: list[Advice], in_full: bool) -> Iterator[RenderableType]:
    parts: list[RenderableType] = []
    if bottleneck := profile.roofline.bottleneck(region.id):
        has_intensity = region.self_flop and region.self_bytes
        intensity = f" at {METRICS['self_intensity'].text(profile, region)} FLOP/B" if has_intensity else ""
        reason = bottleneck.reason if in_full else bottleneck.cause
        parts.append(line(f"{seconds(bottleneck.elapsed_s)}{intensity}. {reason}"))
        parts += [limits_table(bottleneck)] if in_full else []
    if why := METRICS["why_scalar"].value(profile, region):
        known = any(why.startswith(each.evidence) for each in advice)
        parts += [] if known else [line(f"Not vectorised: {why}")]
    parts += map(advice_text, advice)
    yield from ("", heading(region.title))
    yield from (Padding(part, (0, 0, 0, 2)) for part in parts or [line("It has too little time of its own.", "dim")])


def render(profile: Profile, request: Request) -> Iterator[RenderableType]:
    roofline, machine = profile.roofline, profile.machine
    if not profile.has_rates:
        yield line(
            f"There is no roofline, since the passes did different work: {profile.result.passes['tripcounts'].differs}"
        )
        return
    arithmetic: Arithmetic = "float" if any(dot.operations for dot in roofline.dots()) else "integer"
    unit = "FLOP" if arithmetic == "float" else "OP"
    dots = [dot for dot in roofline.dots(arithmetic) if not request.selected or dot.region in request.selected]
    marks = [rank_mark(dot.intensity() or float("inf"), dot.rate, rank, dot.share) for rank, dot in enumerate(dots, 1)]
    roofs = main_roofs(machine.at(roofline.threads), roofline.element(arithmetic)) if machine else []
    if machine:
        rough = "; measured while other jobs ran, so rough" * machine.under_load
        yield heading(f"Roofs of {machine.host.cpu}, {roofline.threads} of {machine.host.threads} threads{rough}")
    yield _Chart([Ceiling.of(roof) for roof in roofs], marks, unit)

    glyphs = {dot.region: mark.glyph if dot.operations else "" for dot, mark in zip(dots, marks, strict=True)}
    ranked = [each.region for each in roofline.ranking if each.region in glyphs] or list(glyphs)
    shown = [profile.regions[each] for each in ranked[: request.top or DEFAULT_ROWS]]
    speeds = {dot.region: _speed(dot, mark, unit) for dot, mark in zip(dots, marks, strict=True)}
    metrics = [METRICS[key] for key in _COLUMNS]
    yield table(
        ["Dot", Column("Loop", shrink=True), "Rate", *(Column(each.label, left=not each.numeric) for each in metrics)],
        (
            [
                *(glyphs[region.id], f"{region.place} {region.short_name}", speeds[region.id]),
                *(each.text(profile, region) for each in metrics),
            ]
            for region in shown
        ),
    )
    yield from left_out(len(ranked) - len(shown))
    advice = with_offload(profile, profile.offload(request.offload))
    advised = sorted(advice, key=lambda region: -(advice[region][0].gain_s or 0))
    detailed = request.selected or dict.fromkeys(
        [*(region.id for region in shown), *advised[: request.top or DEFAULT_ROWS]]
    )
    for region in detailed:
        yield from _details(profile, profile.regions[region], advice.get(region, []), in_full=bool(request.selected))


def _speed(dot: Dot, mark: Mark, unit: str) -> str:
    """A loop that only moves data shows its bandwidth."""
    return rate(dot.bandwidth()) if mark.is_idle else rate(dot.rate, unit)


def rows(profile: Profile, request: Request) -> Iterator[dict[str, object]]:
    metrics = [metric for metric in collected(profile) if metric.group in _ROW_GROUPS]
    for dot in profile.roofline.dots():
        region = profile.regions[dot.region]
        yield {
            **{"id": region.id, "function": region.name, "file": region.file, "line": region.line},
            **{"self_elapsed_s": dot.elapsed_s, "threads": dot.threads},
            **{metric.key: metric.value(profile, region) for metric in metrics},
        }


def sections(profile: Profile, request: Request) -> dict[str, object]:
    return {"roofs": profile.roofs or None}


def region_keys(profile: Profile, request: Request, region: Region) -> dict[str, object]:
    if not profile.has("tripcounts"):
        return dict.fromkeys(("advice", "bottleneck", "why_scalar"))
    bottleneck = profile.roofline.bottleneck(region.id)
    return {
        "advice": [*profile.advice.get(region.id, ()), *offload_advice(profile.offload(request.offload), region)],
        "why_scalar": METRICS["why_scalar"].value(profile, region) or None,
        "bottleneck": bottleneck
        and {
            "bound": bottleneck.bound.name if bottleneck.is_sure else None,
            **{key: getattr(bottleneck, key) for key in ("headroom", "win_s", "reason", "limits")},
        },
    }
