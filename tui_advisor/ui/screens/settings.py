"""The project's settings as a form."""

import os
import shlex
from dataclasses import fields, replace
from pathlib import Path

from tui_advisor.collect.options import Options
from tui_advisor.devices.targets import all_targets
from tui_advisor.errors import AdvisorError
from tui_advisor.project.settings import SearchDir, Settings
from tui_advisor.ui.screens.dialogs import Field, Form
from tui_advisor.ui.screens.main import MainScreen
from tui_advisor.ui.workspace import Workspace

AUTOMATIC = "installed, else h100-sxm"
_OPTION_TEXTS = {
    "exhaustive": ("Every iteration", "Check every access for dependences, at about ten times the time."),
    "start_paused": ("Start paused", "Record nothing until the program calls __itt_resume."),
    "steps": ("Time steps", "Record only these iterations of a time loop, as FILE:LINE=FIRST:LAST."),
    "then": ("After those steps", "Let the program run on, or end it."),
    "force_cpu": ("Kernels on the CPU", "Run OpenMP target, SYCL and OpenCL kernels on the CPU, to model them."),
    "profile_jit": ("Generated code", "Give names and lines to code that is generated at run time."),
    "ranks": ("MPI ranks", "Those to collect, as 0,4-7. Empty means all."),
    "before_each": ("Before each pass", "A shell command that restores the program's files."),
    "rerun_ok": ("Rerun on changed files", "The program may run again on the files that it changed."),
}
_CHOICES = {"then": ("continue", "exit")}
_OPTIONS = [option for name in _OPTION_TEXTS for option in fields(Options) if option.name == name]
_FLOP_HELP = "They are worked out from the trip counts, less masked-off lanes, so there is nothing to turn off."


def current_settings(workspace: Workspace) -> Settings:
    """Until a command is typed in, that of the open result."""
    settings = workspace.project.settings if workspace.project else Settings()
    if settings.command or not workspace.profile:
        return settings
    program = workspace.profile.result.program
    stored = workspace.profile.result.main_pass.options
    options = {option.name: stored[option.name] for option in _OPTIONS if option.name in stored}
    return replace(settings, command=program.command, cwd=program.cwd, options=options | settings.options)


def _words(label: str, text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise AdvisorError(f"{label}: {str(error).lower()}.", "Quote it as you would in a shell.") from None


def _folder(text: str) -> str:
    path = os.path.abspath(os.path.expanduser(text))
    if not os.path.isdir(path):
        raise AdvisorError(f"{path} is not a directory.", "Check the spelling.")
    return path


def _fields(settings: Settings) -> list[Field]:
    environment = shlex.join(f"{name}={value}" for name, value in settings.environment.items())
    folders = shlex.join(folder.path for folder in settings.search_dirs)
    targets = [AUTOMATIC, *(target.name for target in all_targets())]
    levels = "low: counts only. medium: also memory and transfers. high: also dependences."
    found = [
        Field("program", "Program", "".join(settings.command[:1]), "A path, or a name on PATH. Build it with -O2 -g."),
        Field("arguments", "Arguments", shlex.join(settings.command[1:]), "Quoted as in a shell, but not expanded."),
        Field("cwd", "Working directory", settings.cwd or str(Path.cwd()), "Where the program runs."),
        Field("environment", "Environment", environment, "NAME=VALUE pairs to add. They are stored in the project."),
        Field("folders", "Search directories", folders, "Where to find moved sources, binaries and symbols."),
        Field("accuracy", "Accuracy", settings.accuracy, levels, ("high", "medium", "low")),
        Field("target", "Target", settings.target or AUTOMATIC, "The GPU to model; ← and → change it.", targets),
        Field("flop", "FLOP and masks", "always counted", _FLOP_HELP, ("always counted",)),
    ]
    for option in _OPTIONS:
        (label, help), value = _OPTION_TEXTS[option.name], settings.options.get(option.name, option.default)
        if option.type is bool:
            found.append(Field(option.name, label, "yes" if value else "no", help, ("no", "yes")))
        else:
            found.append(Field(option.name, label, str(value or ""), help, _CHOICES.get(option.name, ())))
    return found


def _parse(old: Settings, values: dict[str, str]) -> Settings:
    if not values["program"]:
        raise AdvisorError("There is no program to run.", "Give its path, such as ./app.")
    pairs = [word.partition("=") for word in _words("Environment", values["environment"])]
    if wrong := [name for name, equals, _ in pairs if not (name and equals)]:
        raise AdvisorError(f"Environment: {wrong[0]!r} is not NAME=VALUE.", "Write it as OMP_NUM_THREADS=4.")
    known = {folder.path: folder for folder in old.search_dirs}
    paths = _words("Search directories", values["folders"])
    target = None if values["target"] == AUTOMATIC else values["target"]
    return replace(
        old,
        command=[os.path.expanduser(values["program"]), *_words("Arguments", values["arguments"])],
        cwd=_folder(values["cwd"]),
        environment={name: value for name, _, value in pairs},
        search_dirs=[known.get(path) or SearchDir(_folder(path), recursive=True) for path in paths],
        accuracy=values["accuracy"],
        target=target,
        overrides=old.overrides if target == old.target else {},
        options={
            option.name: values[option.name] == "yes" if option.type is bool else values[option.name] or option.default
            for option in _OPTIONS
        },
    )


def edit_settings(main: MainScreen, then_run: bool = False) -> None:
    workspace = main.workspace
    workspace.require_writable()
    old = current_settings(workspace)

    def accept(values: dict[str, str]) -> None:
        settings = _parse(old, values)
        project = workspace.writable_project()
        project.settings = settings
        project.save_settings()
        if workspace.profile and (settings.target, settings.accuracy) != (old.target, old.accuracy):
            main.open(project.path, workspace.profile.result.name)
        else:
            workspace.changed()
        if then_run:
            main.app.call_later(main.app.run_action, "dialog('collecting:choose_analysis')", main)

    main.app.push_screen(Form("Project settings", _fields(old), accept, "continue" if then_run else "save"))
