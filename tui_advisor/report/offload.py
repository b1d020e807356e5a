"""What each loop would gain on a GPU, the order to port them in, and the directives to write."""

from collections.abc import Iterable, Iterator

from rich.console import RenderableType
from rich.table import Table

from tui_advisor.analysis.offload.projection import Projection
from tui_advisor.analysis.offload.records import BOUND_LABELS, Estimate
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.selection import loop_numbers
from tui_advisor.analysis.units import count, factor, seconds, size
from tui_advisor.devices.targets import all_targets
from tui_advisor.report import offload_views as views
from tui_advisor.report.kinds import Request
from tui_advisor.report.text import Cell, Column, heading, left_out, line, table

_WIDTH = 80
_DETAILED = 3
_MOST_DIRECTIVES = 12
_FEW_KERNELS = 4  # more than this are worth porting in steps
_PLAN_BEATS_BY = 1.05  # a plan is shown where it gains this much more than the recommended loops


def _projection(profile: Profile, request: Request) -> Projection:
    projection = profile.offload(request.offload)
    assert projection
    return projection


def _regions_table(profile: Profile, estimates: Iterable[Estimate]) -> Table:
    numbers = loop_numbers(profile)

    def row(estimate: Estimate) -> list[Cell]:
        region, cost, bound = profile.regions[estimate.region], estimate.cost, estimate.bounded_by
        figures = [seconds(cost.total_s), factor(cost.speedup)] if cost else ["", ""]
        limit = BOUND_LABELS[bound] if bound else ""
        return [
            str(numbers[region.id]),
            region.place if region.file else region.short_name,
            seconds(region.elapsed_s),
            *figures,
            limit,
            views.verdict_cell(estimate),
        ]

    columns: list[Column | str] = [
        "ID",
        Column("Loop", shrink=True),
        "CPU",
        "GPU",
        "Speed-up",
        Column("Bounded by", shrink=True),
    ]
    return table([*columns, Column("Verdict", left=True)], map(row, estimates))


def _recommended(projection: Projection) -> list[Estimate]:
    return list(filter(None, map(projection.estimate, projection.program.regions)))


def _gaining(profile: Profile, projection: Projection, most: int) -> Iterator[RenderableType]:
    """The loops of the headline, with those apart that threads would serve better."""
    program, recommended = projection.program, _recommended(projection)
    threaded = [each for each in recommended if each.region in program.better_threaded]
    others = [each for each in recommended if each.region not in program.better_threaded]
    for title, group in (("Offload", others), ("Thread instead: a GPU gains, but threads gain more", threaded)):
        if group:
            yield from (line(""), heading(title))
            yield _regions_table(profile, group[:most])
            yield from left_out(max(len(group) - most, 0))
    yield from views.alone_note(program)
    if threaded and others:
        gain = factor(projection.port(each.region for each in others).program_speedup)
        yield line(f"Offloading only what is under Offload, and threading nothing, would give {gain}.", "dim")


def _plan_pays(projection: Projection) -> bool:
    """Planning takes time, so it is left out where the recommended loops leave too little on the host."""
    program = projection.program
    if program.total_s < _PLAN_BEATS_BY * (program.total_s - program.host_s):
        return False
    return bool(projection.plan) and projection.plan[-1].program_speedup > _PLAN_BEATS_BY * program.program_speedup


def _plan_headline(projection: Projection) -> RenderableType:
    loops, gain = sum(len(step.regions) for step in projection.plan), factor(projection.plan[-1].program_speedup)
    return line(
        f"Porting {loops} loops together, so that their arrays stay on the device, would give {gain}.", "bold green"
    )


def _plan(profile: Profile, projection: Projection) -> Iterator[RenderableType]:
    yield heading("Porting plan: the program after each step")
    columns: list[Column | str] = [
        "Step",
        Column("Loops", wrap=True),
        Column("Sharing", shrink=True),
        "Lines",
        "Copied",
        "Speed-up",
    ]
    rows = (
        [
            str(number), views.places(profile, step.regions, 2), ", ".join(step.objects[:4]), count(step.lines),
            size(step.transfer_bytes), factor(step.program_speedup),
        ]
        for number, step in enumerate(projection.plan, 1)
    )  # fmt: skip
    yield table(columns, rows)
    if forced_by := projection.plan[-1].forced_by:
        yield line(f"Host code at {views.places(profile, forced_by, 5)} still forces copies.", "yellow")


def _detail(profile: Profile, projection: Projection, estimate: Estimate, request: Request) -> Iterator[RenderableType]:
    title = profile.regions[estimate.region].title
    yield from ("", heading(title[0].upper() + title[1:]), *views.details(profile, estimate, _WIDTH))
    if not estimate.cost:
        return
    yield from ("", *views.transfers(profile, estimate.cost), "")
    directives = projection.directives(estimate.region, request.directives)
    shown = directives if request.selected else directives[:_MOST_DIRECTIVES]
    for directive in shown:
        yield line(f"Above {directive.location}{'. ' * bool(directive.note)}{directive.note}", "dim")
        yield line(f"  {directive.text}", "green")
    if len(shown) < len(directives):
        yield line(f"--select {loop_numbers(profile)[estimate.region]} shows all {len(directives)} directives.", "dim")


def _targets(projection: Projection) -> Iterator[RenderableType]:
    yield heading("This program on every target")
    columns: list[Column | str] = [Column("Target", left=True), "Program", Column("Range", left=True), "Kernels"]
    rows = (
        [
            each.target.name, factor(each.program_speedup), views.span(each.program_speedup_range) * bool(each.cost),
            seconds(each.cost.kernel_s) if each.cost else "",
            BOUND_LABELS[each.cost.bounded_by] if each.cost else "nothing to offload", each.target.basis,
        ]
        for each in projection.on_targets(all_targets())
    )  # fmt: skip
    yield table([*columns, Column("Bounded by", shrink=True), Column("Figures", shrink=True)], rows)


def brief(profile: Profile, request: Request) -> Iterator[RenderableType]:
    projection = _projection(profile, request)
    yield views.verdict(profile, projection.program)
    if _plan_pays(projection):
        yield _plan_headline(projection)
    if shown := _recommended(projection)[:3] + projection.rejected(2):
        yield _regions_table(profile, shown[:4])
        if not projection.program.regions:
            yield line(f"{profile.regions[shown[0].region].place}: {shown[0].reason}")
    yield from views.assumptions(projection)


def render(profile: Profile, request: Request) -> Iterator[RenderableType]:
    projection = _projection(profile, request)
    if request.selected:
        yield heading(f"On the {projection.settings.target.title}")
        yield from views.assumptions(projection)
        for estimate in filter(
            None, map(projection.estimate, (key for key in profile.regions if key in request.selected))
        ):
            yield from _detail(profile, projection, estimate, request)
        return
    program, most = projection.program, request.top or 10
    yield views.verdict(profile, program)
    if plan_pays := _plan_pays(projection):
        yield _plan_headline(projection)
    yield from views.assumptions(projection)
    if request.all_targets:
        yield from ("", *_targets(projection))
        return
    if recommended := _recommended(projection):
        yield from ("", views.top_metrics(program), *views.time_bars(program, _WIDTH))
        yield from _gaining(profile, projection, most)
    if rejected := projection.rejected(most):
        yield from ("", heading("Leave on the host"), _regions_table(profile, rejected))
        yield from (line(f"{profile.regions[each.region].place}: {each.reason}") for each in rejected)
    if (plan_pays or (program.cost and len(program.cost.kernels) > _FEW_KERNELS)) and projection.plan:
        yield from ("", *_plan(profile, projection))
    for estimate in recommended[:_DETAILED]:
        yield from _detail(profile, projection, estimate, request)
    yield from ("", line("More: --select ID for any loop, --all-targets, --directives openacc, --set KEY=VALUE", "dim"))


def rows(profile: Profile, request: Request) -> Iterator[dict[str, object]]:
    projection = _projection(profile, request)
    for key, estimate in projection.estimates.items():
        if not request.selected or key in request.selected:
            region, figures = profile.regions[key], estimate.as_json()
            span = estimate.cost and estimate.cost.speedup_range
            del figures["speedup_range"]
            figures |= {"speedup_low": span and span.low, "speedup_high": span and span.high}
            figures["assumptions"] = "; ".join(estimate.assumptions)
            figures["target"] = projection.settings.target.name
            yield {"id": key, "name": region.name, "file": region.file, "line": region.line} | figures


def sections(profile: Profile, request: Request) -> dict[str, object]:
    if not (projection := profile.offload(request.offload)):
        return {"offload": None}
    directives = [
        each for region in projection.program.regions for each in projection.directives(region, request.directives)
    ]
    section = projection.as_json() | {"plan": projection.plan, "directives": directives}
    if request.all_targets:
        section["targets"] = {each.target.name: each.program_speedup for each in projection.on_targets(all_targets())}
    return {"offload": section}


def region_keys(profile: Profile, request: Request, region: Region) -> dict[str, object]:
    projection = profile.offload(request.offload)
    estimate = projection.estimate(region.id) if projection else None
    return {"offload": estimate and estimate.as_json()}
