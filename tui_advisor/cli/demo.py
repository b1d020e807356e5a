"""Build a bundled program and analyse it, as `run` would.

Its source is copied to PROJECT/demo/NAME, where you can edit it and try again.
"""

import argparse
import platform

from tui_advisor.cli.explore import show_result
from tui_advisor.cli.run import add_run_options, analyse
from tui_advisor.cli.streams import tell
from tui_advisor.demo_projects import DEFAULT_DEMO, DEMOS, build_demo, compiler

EXAMPLES = """
tui-advisor demo
tui-advisor demo three_loops
tui-advisor demo --recorded      needs no compiler
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] [NAME]"
    parser.add_argument("name", nargs="?", choices=DEMOS, default=DEFAULT_DEMO, help="default: %(default)s")
    parser.add_argument("--list", action="store_true", help="name the demos")
    parser.add_argument("--recorded", action="store_true", help="open a result that was recorded on another machine")
    add_run_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.list:
        width = max(map(len, DEMOS))
        for demo in DEMOS.values():
            print(f"{demo.name:{width}}  {demo.summary}")
        return 0
    from tui_advisor.project.store import Project

    demo = DEMOS[args.name]
    args.perspective = demo.perspective
    if args.recorded or not compiler() or platform.machine() != "x86_64":
        if not args.recorded:
            tell("The demo needs a C compiler and an x86-64 machine. This is a result recorded on another machine.")
        return show_result(demo.snapshot, None, args)
    project = Project.create(args.project_dir)
    if not args.quiet:
        tell(f"Building {demo.name}")
    args.command = build_demo(demo.name, project.path)
    return analyse(args, demo.analyses)
