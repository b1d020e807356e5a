"""Analyse a program: time, counts, memory, dependences, roofs and a GPU projection.

The program runs three times, and its output goes to the project's log. On a terminal the explorer
then opens; otherwise a summary is printed.
"""

import argparse

from tui_advisor.cli.collecting import add_collect_options, print_steps, require_program, start
from tui_advisor.cli.explore import show_result

EXAMPLES = """
tui-advisor run -- ./app input.dat
tui-advisor run --target a100-sxm --project-dir before -- ./app
tui-advisor run -- mpirun -n 4 ./app
"""


def add_run_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-ui", action="store_true", help="print the summary, even on a terminal")
    add_collect_options(parser)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] -- PROGRAM [ARGS]"
    parser.set_defaults(command=[])
    add_run_options(parser)


def run(args: argparse.Namespace) -> int:
    require_program(args, "run")
    return analyse(args, ("offload",))


def analyse(args: argparse.Namespace, analyses: tuple[str, ...]) -> int:
    if args.dry_run:
        return print_steps(args, analyses)
    project, outcome = start(args, analyses, "logged")
    if outcome.result:
        args.no_ui |= outcome.interrupted
        show_result(project.path, outcome.result.name, args)
    return outcome.exit_status
