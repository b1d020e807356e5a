"""What threads would gain, site by site."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from tui_advisor.analysis.dependences.directive import parallel_for
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.threading.records import CPU_COUNTS, REMEDIES, Prediction, Site
from tui_advisor.analysis.threading.suitability import Suitability
from tui_advisor.analysis.units import count, factor, percent, ratio, seconds
from tui_advisor.report.dependencies import site_status
from tui_advisor.report.kinds import Request
from tui_advisor.report.text import Cell, Column, bar, facts, heading, left_out, line, table

_ROWS, _DETAILED = 12, 3
_BAR = 30
STAR_NOTE = "* counts towards the program's gain."
_NOTABLE = 1.03  # the least benefit worth a line
REMEDY_LABELS = {
    "site-overhead": "Reduce site overhead",
    "task-overhead": "Reduce task overhead",
    "lock-overhead": "Reduce lock overhead",
    "lock-contention": "Reduce lock contention",
    "chunking": "Enable task chunking",
    "bandwidth": "Lift the bandwidth limit",
}


def _model(profile: Profile, request: Request) -> Suitability:
    model = profile.suitability(request.threading)
    assert model
    return model


def gain_text(prediction: Prediction | None, cpus: int) -> Text:
    if not prediction:
        return line("-")
    gain = prediction.gain
    return line(factor(gain), "red" if gain < 1 else "yellow" if gain < 1 + (cpus - 1) / 4 else "green")


def headline(model: Suitability) -> Text:
    settings = model.settings
    how = {"openmp": f"OpenMP, {settings.schedule} schedule", "tbb": "TBB", "other": "plain threads"}[settings.model]
    if not (program := model.program()):
        return line(f"No site is both safe and worth threading on {model.cpus} CPUs ({how}).", "bold")
    unsafe = [site for site in model.sites if site in model.plan and not site.safe]
    text = line("Program gain ", "bold") + gain_text(program, model.cpus)
    text += line(f" on {model.cpus} CPUs ({how}): {seconds(program.serial_s)} to {seconds(program.parallel_s)}.")
    if unsafe:
        where = f"at {unsafe[0].location}" if unsafe[0].location else f"of {unsafe[0].name}"
        text += line(f" First mend the problems {where if len(unsafe) == 1 else f'of {len(unsafe)} sites'}.", "red")
    return text


def scalability(model: Suitability, site: Site | None, width: int = _BAR) -> RenderableType:
    """Of a site, or of the program."""
    predictions = {cpus: model.predict(site, cpus) if site else model.program(cpus) for cpus in CPU_COUNTS}
    best = max((each.gain for each in predictions.values() if each), default=1)
    rows: Iterator[list[Cell]] = (
        [str(cpus), gain, line(bar(each.gain / best, width), str(gain.style))]
        for cpus, each in predictions.items()
        if each and (gain := gain_text(each, cpus))
    )
    return table(["CPUs", "Gain", Column("", left=True)], rows)


def site_facts(profile: Profile, model: Suitability, site: Site) -> RenderableType:
    prediction = model.predict(site)
    if not prediction and site.blocked and not site.annotated:
        return line("Its iterations depend on each other. To model it anyway, collect with --select.", "dim")
    if not prediction:
        return line("It was not timed: it took no measurable time, or never ended.", "dim")
    even = "" if model.was_timed(site) else ", taken to be equal"
    task_s = ratio(prediction.serial_s / model.settings.iterations, site.tasks)
    pairs: list[tuple[str, Cell]] = [
        (
            "Gain",
            gain_text(prediction, model.cpus)
            + line(f": {seconds(prediction.serial_s)} to {seconds(prediction.parallel_s)}", "default"),
        ),
        (
            "Tasks",
            f"{count(ratio(site.tasks, site.entries))} of {seconds(task_s)}{even}; entries: {count(site.entries)}",
        ),
    ]
    losses = {
        "Load imbalance": prediction.imbalance_s,
        "Runtime overhead": prediction.overhead_s,
        "Lock contention": prediction.contention_s,
        "Memory bandwidth": prediction.bandwidth_s,
    }
    pairs += (
        (label, f"{percent(round(lost / prediction.parallel_s, 3))} of the parallel time")
        for label, lost in losses.items()
    )
    if model.settings.model == "openmp":
        others = {
            name: model.predict(site, schedule=name, remedies=model.settings.remedies | {"chunking"})
            for name in ("dynamic", "guided")
        }
        name, better = max(others.items(), key=lambda pair: pair[1].gain if pair[1] else 0)
        if better and better.gain > _NOTABLE * prediction.gain and name != model.settings.schedule:
            pairs.append(("Better schedule", f"{name}, in chunks, gives {factor(better.gain)}"))
    if site.safe and site.region and (directive := parallel_for(profile, profile.regions[site.region])):
        pairs += [*(("First", change) for change in directive.first), ("Thread it", line(directive.line, "bold"))]
    return facts(pairs)


def _remedies(model: Suitability, site: Site) -> RenderableType:
    benefits = model.benefits(site).items()
    return facts(
        (REMEDY_LABELS[name], f"{factor(benefit)}. {REMEDIES[name]}")
        for name, benefit in benefits
        if benefit >= _NOTABLE
    )


def impact(model: Suitability, site: Site) -> float | None:
    """The program's gain from this site alone."""
    program = model.program()
    if not program or not model.predict(site):
        return None
    return ratio(program.serial_s, max(program.serial_s - model.saved_s(site), 0))


def _table(model: Suitability, sites: list[Site]) -> RenderableType:
    columns: list[Column | str] = [
        "",
        Column("Site", shrink=True),
        Column("Location", shrink=True),
        "Serial",
        "Gain",
        "Impact",
        Column("Dependences", shrink=True),
    ]
    rows: Iterator[list[Cell]] = (
        [
            "*" * (site in model.plan),
            site.name,
            str(site.location or ""),
            seconds(prediction.serial_s if prediction else None),
            gain_text(prediction, model.cpus),
            factor(impact(model, site)),
            site_status(site),
        ]
        for site in sites
        for prediction in [model.predict(site)]
    )
    return table(columns, rows)


def render(profile: Profile, request: Request) -> Iterator[RenderableType]:
    model = _model(profile, request)
    sites = [site for site in model.sites if not request.selected or site.region in request.selected]
    shown = sites[: request.top or _ROWS]
    yield from (headline(model), line(""), _table(model, shown), *left_out(len(sites) - len(shown)))
    yield line(f"{STAR_NOTE} A gain says nothing of safety: see `report dependencies`.", "dim")
    if model.plan and not request.selected:
        yield from (line(""), heading("The program"), scalability(model, None))
    for site in sites if request.selected else [site for site in shown if site in model.plan][:_DETAILED]:
        yield from (line(""), heading(f"{site.name} at {site.location}" if site.location else site.name))
        yield from (site_facts(profile, model, site), _remedies(model, site))
        yield from [scalability(model, site)] if request.selected else ()
    yield from (line(note, "dim") for note in model.notes())


def brief(profile: Profile, request: Request) -> Iterator[RenderableType]:
    model = _model(profile, request)
    yield headline(model)
    if planned := [site for site in model.sites if site in model.plan][:_DETAILED]:
        yield _table(model, planned)


def _figures(model: Suitability | None, site: Site) -> dict[str, object]:
    prediction = model and model.predict(site)
    times = ("serial_s", "parallel_s", "imbalance_s", "overhead_s", "contention_s", "bandwidth_s")
    return {
        "name": site.name,
        "file": site.location and site.location.file,
        "line": site.location and site.location.line,
        "region": site.region,
        "entries": site.entries,
        "tasks": site.tasks,
        "observed": site.observed,
        "gain": prediction and prediction.gain,
        **{key: prediction and getattr(prediction, key) for key in times},
        "planned": model and site in model.plan,
    }


def rows(profile: Profile, request: Request) -> Iterator[dict[str, object]]:
    model = _model(profile, request)
    return (_figures(model, site) | {"problems": " ".join(each.kind for each in site.problems)} for site in model.sites)


def sections(profile: Profile, request: Request) -> dict[str, object]:
    model = profile.suitability(request.threading)
    sites = [_figures(model, site) | {"problems": site.problems} for site in (model.sites if model else profile.sites)]
    program = model and model.program()
    return {
        "sites": sites if model or profile.has("memory") else None,
        "threading": model
        and {
            "model": model.settings.model,
            "cpus": model.cpus,
            "program_gain": program and program.gain,
            "overheads": model.overheads,
        },
    }
