"""Run one analysis, after any that it needs and the result lacks.

  survey        time in each loop and function
  tripcounts    calls, iterations, FLOP and bytes
  memory        strides, footprints, data objects and dependences (also called dependencies)
  suitability   what threading would gain
  gpu           kernels and copies of a program that already uses a GPU
  roofline      survey and tripcounts
  offload       survey, tripcounts, memory and projection
  projection    runs nothing: models the GPU from stored data, and leaves an HTML report

Stdin, stdout and the exit status are the program's.
"""

import argparse
import sys
from typing import TYPE_CHECKING

from tui_advisor.cli.collecting import add_collect_options, print_steps, remember, require_program, start
from tui_advisor.cli.options import open_project
from tui_advisor.cli.streams import tell
from tui_advisor.errors import UsageError, suggestion

if TYPE_CHECKING:
    from tui_advisor.project.result import Result
    from tui_advisor.project.store import Project

EXAMPLES = """
tui-advisor collect survey -- ./app input.dat
tui-advisor collect dependencies --select heat.c:88 --exhaustive -- ./app
srun tui-advisor collect survey --project-dir $SCRATCH/prof -- ./app
tui-advisor collect projection --target a100-sxm
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s ANALYSIS [options] -- PROGRAM [ARGS]"
    parser.add_argument("analysis", metavar="ANALYSIS", help="one of the above, or several with commas between")
    parser.set_defaults(command=[])
    add_collect_options(parser)


def run(args: argparse.Namespace) -> int:
    from tui_advisor.collect.passes import ANALYSES

    if args.analysis == "projection":
        project = open_project(args.project_dir)
        remember(project, args)
        _project_onto_gpu(project, project.result(), args)
        return 0
    analyses = tuple(args.analysis.split(","))
    for name in analyses:
        if name not in ANALYSES:
            known = [*ANALYSES, "projection"]
            raise UsageError(
                f"There is no analysis {name}.{suggestion(name, known)}", f"Choose from: {', '.join(known)}."
            )
    require_program(args, f"collect {args.analysis}")
    if args.dry_run:
        return print_steps(args, analyses)
    project, outcome = start(args, analyses, "shared")
    if outcome.result and "offload" in analyses and "tripcounts" in outcome.result.passes and not outcome.interrupted:
        _project_onto_gpu(project, outcome.result, args)
    elif outcome.result and not args.quiet:
        from tui_advisor.report.outcome import warnings

        for event in warnings(outcome.result):
            tell(event.text)
        tell(f"Result {outcome.result.name} is in {args.project_dir}.")
    return outcome.exit_status


def _project_onto_gpu(project: "Project", result: "Result", args: argparse.Namespace) -> None:
    from tui_advisor.analysis.profile import Profile
    from tui_advisor.cli.reporting import build_request, print_text, save
    from tui_advisor.report.html_format import as_html
    from tui_advisor.report.kinds import KINDS

    profile = Profile(result)
    KINDS["offload"].require(result)
    project.require_writable()
    request = build_request(project, profile, args)
    path = project.path / f"{result.name}-report.html"
    save(path, as_html(profile, None, request))
    stream = sys.stdout if args.analysis == "projection" else sys.stderr
    if not args.quiet:
        print_text("summary", profile, request, stream)
    print(path if args.quiet else f"HTML report: {path}", file=stream)
