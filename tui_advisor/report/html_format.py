"""The report as one interactive page. Figures are worked out and formatted here; page/report.js only lays them out."""

import base64
import hashlib
import html
import io
import json
from collections.abc import Iterable
from importlib.resources import files
from string import Template
from typing import Any

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import TextLexer, find_lexer_class_for_filename
from rich.console import Console, RenderableType

from tui_advisor.analysis.advice.advise import offload_advice
from tui_advisor.analysis.metrics import METRICS
from tui_advisor.analysis.offload.projection import Projection
from tui_advisor.analysis.offload.records import BOUND_LABELS, VERDICT_LABELS, Estimate
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.units import count, digits, factor, percent, rate, seconds, size
from tui_advisor.report.escapes import plain
from tui_advisor.report.json_format import builtins
from tui_advisor.report.kinds import KINDS, Request
from tui_advisor.report.offload_views import span, verdict
from tui_advisor.report.outcome import command_line, warnings
from tui_advisor.report.regions import collected
from tui_advisor.report.summary import run_facts
from tui_advisor.report.top_down import heaviest
from tui_advisor.version import __version__

MOST_REGIONS = 2000  # by total time; a browser's table is slow beyond that
MOST_PATHS = 5000
MOST_SOURCE_BYTES = 2 << 20
_COLOURED_BYTES = 128 << 10  # of source, the hottest files' first: a library's headers would take seconds
_TEXT_WIDTH = 130
_OWN_VIEWS = ("summary", "survey", "top-down", "roofline")  # the other kinds are shown as their text reports


def _as_text(blocks: Iterable[RenderableType]) -> str:
    console = Console(file=io.StringIO(), width=_TEXT_WIDTH, record=True, markup=False, highlight=False, emoji=False)
    for block in blocks:
        console.print(block)
    return console.export_text()


def _estimate(estimate: Estimate) -> dict[str, Any]:
    cost = estimate.cost
    facts = [("Bounded by", BOUND_LABELS[estimate.bounded_by])] if estimate.bounded_by else []
    transfers = []
    if cost:
        facts += [
            ("Speed-up", f"{factor(cost.speedup)} ({span(cost.speedup_range)})"),
            ("Against all cores", factor(cost.node_speedup)),
            ("Measured", seconds(cost.measured_s)),
            ("Estimated", seconds(cost.total_s)),
            ("Kernels", seconds(cost.kernel_s)),
            ("Launches", count(cost.launches)),
            ("Transfers", seconds(cost.transfer_s)),
            ("To device", size(cost.to_device_bytes)),
            ("From device", size(cost.from_device_bytes)),
        ]
        transfers = [(plain(each.name), f"{size(each.size)}, {each.direction}") for each in cost.transfers]
    return {
        "recommended": estimate.recommended,
        "verdict": VERDICT_LABELS[estimate.verdict],
        "reason": plain(" ".join([estimate.reason, *estimate.assumptions])),
        "speedup": [cost.speedup, factor(cost.speedup)] if cost else [None, ""],
        "facts": facts,
        "transfers": transfers,
    }


def _region(profile: Profile, projection: Projection | None, region: Region, keys: list[str]) -> dict[str, Any]:
    estimate = projection.estimate(region.id) if projection else None
    dependence = profile.dependences.get(region.id)
    advice = [*profile.advice.get(region.id, ()), *offload_advice(projection, region)]
    return {
        **{key: getattr(region, key) for key in ("id", "kind", "line", "end_line")},
        **{key: plain(getattr(region, key) or "") for key in ("name", "title", "file")},
        "cells": [(METRICS[key].value(profile, region), plain(METRICS[key].text(profile, region))) for key in keys],
        "offload": estimate and _estimate(estimate),
        "dependence": dependence and plain(dependence.reason),
        "advice": [plain(f"{each.evidence} {each.text}".strip()) for each in advice],
    }


def _program(profile: Profile, projection: Projection) -> dict[str, Any]:
    program = projection.program
    parts = [("On the host", program.host_s)]
    if cost := program.cost:
        parts += [("Kernels", cost.kernel_s), ("Transfers", cost.transfer_s), ("Launches", cost.launch_s)]
    return {
        "verdict": verdict(profile, program).plain,
        "rejected": [estimate.region for estimate in projection.rejected(5)],
        "metrics": [
            ("Whole program", factor(program.program_speedup)),
            ("Offloaded code", factor(program.accelerated_speedup) if cost else "none"),
            ("Share offloaded", percent(program.accelerated_fraction)),
            ("Regions", str(len(program.regions))),
        ],
        "bars": [
            (label, seconds(total_s), [(name, time, seconds(time)) for name, time in times])
            for label, total_s, times in (
                ("Measured", program.measured_s, [("On the host", program.measured_s)]),
                ("Estimated", program.total_s, parts),
            )
        ],
        "notes": list(map(plain, projection.notes)),
    }


def _source(profile: Profile, regions: list[Region], file: str, text: str, coloured: bool) -> dict[str, Any]:
    known = coloured and (find_lexer_class_for_filename(file) or find_lexer_class_for_filename(file.lower()))
    lexer = known or TextLexer
    # Pygments escapes the text, and closes its spans at each line's end.
    marked = highlight(plain(text), lexer(stripnl=False), HtmlFormatter(nowrap=True))
    lines = {number: (each.total_s, each.executions) for number, each in profile.source.lines(file).items()}
    for loop in reversed(regions):  # a loop's header stands for the whole loop, as in the explorer
        if loop.kind == "loop" and loop.file == file and loop.line:
            lines[loop.line] = max(loop.total_s, lines.get(loop.line, (0, 0))[0]), loop.iterations
    figures = {
        number: (total_s / (profile.cpu_s or 1), seconds(total_s) if total_s else "", count(runs))
        for number, (total_s, runs) in lines.items()
    }
    return {"lines": marked.split("\n")[:-1], "figures": figures}


def _sources(profile: Profile, regions: list[Region]) -> dict[str, Any]:
    sources, held = {}, 0
    for file in dict.fromkeys(region.file for region in regions if region.file):
        if (text := profile.result.source(file)) and held + len(text) <= MOST_SOURCE_BYTES:
            sources[plain(file)] = _source(profile, regions, file, text, held < _COLOURED_BYTES)
            held += len(text)
    return sources


def _paths(profile: Profile, shown: set[int]) -> list[dict[str, Any]]:
    return [
        {
            "depth": depth,
            "region": path.region if path.region in shown else None,
            "label": plain(profile.regions[path.region].label),
            "place": plain(profile.regions[path.region].place),
            "share": path.total_s / (profile.cpu_s or 1),
            "cells": [seconds(path.total_s), seconds(path.self_s), count(path.calls), count(path.total_flop)],
        }
        for path, _, depth in heaviest(profile, MOST_PATHS)[0]
    ]


def _roofline(profile: Profile, shown: set[int]) -> dict[str, Any] | None:
    if not (profile.machine and profile.has("tripcounts")):
        return None
    roofs = {
        threads: [
            (roof.name, roof.kind == "memory", roof.value, rate(roof.value, "B" if roof.kind == "memory" else "FLOP"))
            for roof in profile.machine.at(threads)
            if not roof.element.startswith("i")
        ]
        for threads in sorted(
            {1, min(profile.roofline.threads, profile.machine.host.threads), profile.machine.host.threads}
        )
    }
    dots = [
        {
            "region": dot.region,
            "share": dot.share,
            "rate": dot.rate,
            "intensity": {level: dot.intensity(level) for level in dot.traffic},
            "text": f"{rate(dot.rate, 'FLOP')}, {digits(dot.intensity())} FLOP/B, {percent(dot.share)} of the time",
        }
        for dot in profile.roofline.dots()
        if dot.region in shown and dot.operations
    ]
    return {"roofs": roofs, "threads": profile.roofline.threads, "dots": dots}


def _data(profile: Profile, kind: str | None, request: Request) -> dict[str, Any]:
    projection = profile.offload(request.offload)
    regions = list(profile.regions.values())[: request.top or MOST_REGIONS]
    shown = {region.id for region in regions}
    metrics = collected(profile)
    keys = [metric.key for metric in metrics]
    others = (each for each in KINDS.values() if each.name not in _OWN_VIEWS)
    processor = [profile.machine.host.cpu] if profile.machine else []
    return {
        "first": kind,
        "command": plain(command_line(profile.result)),
        "facts": list(map(plain, [*run_facts(profile), *processor])),
        "warnings": [plain(event.text) for event in warnings(profile.result)],
        "offload": projection and _program(profile, projection),
        "metrics": [
            {key: getattr(each, key) for key in ("key", "label", "help", "group", "numeric")} for each in metrics
        ],
        "regions": [_region(profile, projection, region, keys) for region in regions],
        "regionsLeftOut": len(profile.regions) - len(regions),
        "sources": _sources(profile, regions),
        "paths": _paths(profile, shown),
        "roofline": _roofline(profile, shown),
        "texts": {
            each.name: _as_text(each.module.render(profile, request))
            for each in others
            if not each.needs or profile.has(each.needs)
        },
    }


def as_html(profile: Profile, kind: str | None, request: Request) -> str:
    """Holds everything collected, and opens on `kind`."""
    page = files("tui_advisor.report") / "page"
    script = (page / "report.js").read_text("utf-8")
    return Template((page / "report.html").read_text("utf-8")).substitute(
        title=html.escape(plain(command_line(profile.result))),
        version=__version__,
        style=(page / "report.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # With no "<" left, nothing in a name or a source file can end the element that holds the data.
        data=json.dumps(builtins(_data(profile, kind, request)), separators=(",", ":")).replace("<", "\\u003c"),
    )
