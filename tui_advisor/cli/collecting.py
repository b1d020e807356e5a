"""What `run`, `demo` and `collect` share: their options, and starting a session."""

import argparse
import os
import re
import shlex
from dataclasses import fields
from typing import TYPE_CHECKING

from tui_advisor.cli.offload_options import add_offload_options
from tui_advisor.cli.options import add_project_option
from tui_advisor.cli.progress import ProgressLine
from tui_advisor.cli.streams import tell
from tui_advisor.collect.options import Options, Request, Streams
from tui_advisor.errors import UsageError
from tui_advisor.project.settings import SearchDir

if TYPE_CHECKING:
    from tui_advisor.collect.session import Outcome
    from tui_advisor.project.store import Project


def search_dir(text: str) -> SearchDir:
    spec = re.fullmatch(r"(src|bin|sym|all)(?::(r|p|rp|pr|))?=(.*)", text)
    kind, flags, path = (spec[1], spec[2] or "", spec[3]) if spec else ("all", "r", text)
    return SearchDir(os.path.abspath(os.path.expanduser(path)), kind, recursive="r" in flags, first="p" in flags)


def add_collect_options(parser: argparse.ArgumentParser) -> None:
    """A flag whose name is that of a field of `Options` is copied there."""
    parser.set_defaults(typed_options=[])
    add_project_option(parser)
    parser.add_argument("-q", "--quiet", action="store_true", help="no progress, only errors")
    add = parser.add_argument_group("collection").add_argument
    add("--cwd", metavar="DIR", help="where to run the program")
    add(
        "--search-dir", type=search_dir, action="append", default=[], metavar="[KIND[:r]=]DIR",
        help="where to find moved files, remembered in the project; KIND is src, bin, sym or all, and r recursive",
    )  # fmt: skip
    add("--select", action="append", default=[], metavar="LOOPS", help="watch only these loops: FILE:LINE, ID, top=N")
    add("--exhaustive", action="store_true", help="check every access of those loops, at about 10x the time")
    add("--start-paused", action="store_true", help="record nothing until the program calls __itt_resume")
    add("--steps", default="", metavar="FILE:LINE=A:B", help="record only iterations A to B of that time loop, from 1")
    add("--then", choices=("continue", "exit"), default="continue", help="what the program does after those steps")
    add("--ranks", default="", metavar="LIST", help="MPI ranks to collect, as 0,4-7 (default: all)")
    add("--before-each", metavar="COMMAND", help="shell command that restores the program's files before each pass")
    add("--rerun-ok", action="store_true", help="the program may run again on the files that it changed")
    add(
        "--force-cpu", action="store_true", help="run OpenMP target, SYCL and OpenCL kernels on the CPU, and model them"
    )
    add("--profile-jit", action="store_true", help="name generated code (numba, SYCL); implies --assume-hide-taxes")
    add("--resume", action="store_true", help="skip the analyses that the newest result already has in full")
    add("--dry-run", action="store_true", help="print the steps as separate commands, and run nothing")
    add_offload_options(parser)


def remember(project: "Project", args: argparse.Namespace) -> None:
    """Keeps the search directories and the target, for later commands."""
    from tui_advisor.devices.targets import load_target

    settings = project.settings
    before = repr(settings)
    for folder in args.search_dir:
        if not os.path.isdir(folder.path):
            tell(f"The search directory {folder.path} does not exist.")
        elif folder not in settings.search_dirs:
            settings.search_dirs.append(folder)
    if args.target or args.overrides:
        load_target(args.target, args.overrides)  # a misspelling must not wait for the end of a long run
        settings.target = os.path.abspath(args.target) if args.target and os.path.isfile(args.target) else args.target
        settings.overrides = dict(setting.split("=", 1) for setting in args.overrides)
    if repr(settings) != before:
        project.save_settings()


def _selection(project: "Project", items: list[str]) -> tuple[str, ...]:
    """Places need no earlier result. IDs and criteria are looked up in the newest."""
    if not items:
        return ()
    from tui_advisor.analysis.selection import is_place, select_loops

    items = [item.strip() for text in items for item in text.split(",") if item.strip()]
    if all(map(is_place, items)):
        return tuple(items)
    if not project.result_names():
        tell("--select has no survey to look in yet, so all loops are analysed.")
        return ()
    from tui_advisor.analysis.profile import Profile

    return tuple(map(str, sorted(select_loops(Profile(project.result()), items))))


def require_program(args: argparse.Namespace, example: str) -> None:
    if not args.command:
        raise UsageError("There is no program to run.", f"Name it at the end: tui-advisor {example} -- ./app ARGS")


def _at_accuracy(args: argparse.Namespace, analyses: tuple[str, ...]) -> tuple[str, ...]:
    """A projection at low accuracy uses no memory pass."""
    return tuple("roofline" if (name, args.accuracy) == ("offload", "low") else name for name in analyses)


def print_steps(args: argparse.Namespace, analyses: tuple[str, ...]) -> int:
    from tui_advisor.collect.passes import ANALYSES, PASSES

    options = [word for word in args.typed_options if word not in ("--dry-run", "--no-ui")]
    wanted = [name for analysis in _at_accuracy(args, analyses) for name in ANALYSES[analysis]]
    for step in dict.fromkeys(step for name in wanted for step in (*PASSES[name].needs, name)):
        print(shlex.join(["tui-advisor", "collect", step, *options, "--", *args.command]))
    return 0


def start(args: argparse.Namespace, analyses: tuple[str, ...], streams: Streams) -> "tuple[Project, Outcome]":
    from tui_advisor.collect.session import Session
    from tui_advisor.project.store import Project

    project = Project.create(args.project_dir)
    remember(project, args)
    given = {field.name: getattr(args, field.name) for field in fields(Options) if hasattr(args, field.name)}
    # Marks narrow only the analyses that are asked for by name: a bundle must see the whole program.
    narrowed = {"memory", "dependencies", "suitability"}.issuperset(analyses)
    given["select"] = _selection(project, args.select or (project.settings.marks if narrowed else []))
    request = Request(args.command, _at_accuracy(args, analyses), Options(**given), streams, args.resume, args.cwd)
    with ProgressLine(args.quiet, program_has_terminal=streams == "shared") as progress:
        return project, Session(project, request, progress).run()
