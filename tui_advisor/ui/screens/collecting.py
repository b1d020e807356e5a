"""Starting a collection, showing its progress, and opening what it leaves."""

import shlex
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
from rich.text import Text

from tui_advisor.collect.options import Options, Request
from tui_advisor.collect.passes import ANALYSES, PASSES
from tui_advisor.demo_projects import Demo, build_demo
from tui_advisor.errors import AdvisorError
from tui_advisor.project.settings import Settings
from tui_advisor.report.text import bar, facts, line
from tui_advisor.ui.job import Job
from tui_advisor.ui.screens.dialogs import Menu, Option
from tui_advisor.ui.screens.main import MainScreen
from tui_advisor.ui.screens.settings import current_settings, edit_settings

_BUNDLES = {
    "offload": ("Offload Modeling", "survey, counts, memory and dependences"),
    "roofline": ("CPU Roofline", "survey and counts"),
}
_PASS_DETAILS = {
    "survey": "where the time goes",
    "gpu": "kernels, copies and idle time of GPU code",
    "tripcounts": "calls, iterations, operations and bytes",
    "memory": "strides, footprints, and what is parallel",
    "suitability": "the gain from threading loops or sites",
}
_STAGES = {"reading": "reading the data", "roofs": "measuring roofs"}


def stored_options(settings: Settings) -> Options:
    try:
        return msgspec.convert(settings.options, Options)
    except msgspec.ValidationError as error:
        raise AdvisorError(f"The project's options are damaged: {error}.", "Press , and save the settings.") from None


def choose_analysis(main: MainScreen) -> None:
    """Everything that would be executed is shown here, since a project may have come from someone else."""
    settings = current_settings(main.workspace)
    main.workspace.require_writable()
    if not settings.command:
        edit_settings(main, then_run=True)
        return
    options = stored_options(settings)
    shown = {
        "Command": shlex.join(settings.command),
        "In": settings.cwd,
        "Environment": shlex.join(f"{name}={value}" for name, value in settings.environment.items()),
        "Before each pass": options.before_each or "",
    }

    def option(label: str, detail: str, analysis: str, **changes: Any) -> Option:
        analysis = "roofline" if analysis == "offload" and settings.accuracy == "low" else analysis
        request = Request(settings.command, (analysis,), replace(options, **changes), "detached")
        request = replace(request, cwd=settings.cwd or None, environment=settings.environment)
        return Option(label, partial(start, main, request), detail)

    titles = {**_BUNDLES, **{name: (kind.title, _PASS_DETAILS.get(name, "")) for name, kind in PASSES.items()}}
    first = [main.perspective.analysis] * (main.perspective.analysis in ANALYSES)
    menu = [option(*titles.get(name, (name, "")), name) for name in dict.fromkeys([*first, *titles])]
    if marks := settings.marks:
        detail = f"every iteration of {', '.join(marks)}"
        menu.insert(1, option("Marked loops in depth", detail, "memory", select=tuple(marks), exhaustive=True))
    menu.append(Option("Change the settings…", partial(edit_settings, main, then_run=True)))
    main.app.push_screen(Menu("Run", menu, [facts((label, text) for label, text in shown.items() if text), ""]))


def run_demo(main: MainScreen, demo: Demo) -> None:
    main.chosen_perspective = demo.perspective
    start(main, Request([], demo.analyses, streams="detached"), demo.name)


def start(main: MainScreen, request: Request, demo: str | None = None) -> None:
    workspace = main.workspace
    project = workspace.writable_project()
    job = workspace.job = Job(project, request, partial(build_demo, demo, project.path) if demo else None)
    messages = 0

    def poll() -> None:
        nonlocal messages
        if job.finished:
            timer.stop()
            main.job_bar.display, workspace.job = False, None
            workspace.changed()
            _conclude(main, job)
            return
        main.job_bar.set(_progress(job), Text.assemble(("X", "bold cyan"), " Cancel "))
        if messages != len(job.messages):
            messages = len(job.messages)
            workspace.changed()

    timer = main.set_interval(0.2, poll)
    main.job_bar.display = True
    main.job_bar.set(_progress(job), Text())
    if not workspace.profile:
        main.show_tab("log", "output")
    workspace.changed()


def _progress(job: Job) -> Text:
    progress = job.progress
    if job.cancelled or not progress:
        return Text(" Stopping…" if job.cancelled else " Starting…", "yellow")
    text = Text.assemble((f" {progress.step}/{progress.steps} ", "cyan"), line(progress.title, "bold"), " ")
    if progress.stage != "running":
        return text.append(_STAGES.get(progress.stage, progress.stage), "dim")
    if progress.fraction is not None:
        done = bar(progress.fraction, 20).rstrip()
        text.append(done, "green").append("─" * (20 - len(done)) + " ", "dim")
    return text.append(f"{progress.elapsed_s:.0f} s")


def _conclude(main: MainScreen, job: Job) -> None:
    if isinstance(job.error, AdvisorError):
        main.explorer.show_error(job.error)
    elif job.error:
        raise job.error
    elif job.cancelled:
        main.explorer.say("Cancelled. Finished analyses are kept.")
    elif job.outcome and job.outcome.exit_status:
        main.app.notify(f"The program ended with status {job.outcome.exit_status}.", severity="warning")
    elif job.earlier_results and job.project.result_names() != job.earlier_results and not main.workspace.baseline:
        main.explorer.say(f"Collection finished. Press c to compare it with {job.earlier_results[-1]}.")
    else:
        main.explorer.say("Collection finished.")
    stock = main.workspace.stock_settings
    modelling = (lambda project, profile: stock) if stock else None
    if job.outcome and job.outcome.result:
        main.open(job.project.path, job.outcome.result.name, modelling)
    elif job.project.result_names() != job.earlier_results:
        main.open(job.project.path, None, modelling)
