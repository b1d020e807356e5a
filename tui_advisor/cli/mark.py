"""Choose the loops that `collect memory`, `dependencies` and `suitability` look at when they have no --select.

With no option, the marks are listed.
"""

import argparse

from tui_advisor.cli.options import add_project_option

EXAMPLES = """
tui-advisor mark --select heat.c:88,heat.c:120
tui-advisor mark --select scalar,top=5
tui-advisor mark --clear
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project_option(parser)
    parser.add_argument("--select", action="append", default=[], metavar="LOOPS", help="FILE:LINE, ID or criteria")
    parser.add_argument("--append", action="store_true", help="keep the earlier marks too")
    parser.add_argument("--clear", action="store_true", help="remove all marks")
    parser.add_argument("--create", action="store_true", help="make the project if there is none")


def run(args: argparse.Namespace) -> int:
    from tui_advisor.analysis.profile import Profile
    from tui_advisor.analysis.selection import select_loops
    from tui_advisor.project.store import Project
    from tui_advisor.report.escapes import plain

    project = (Project.create if args.create else Project.open)(args.project_dir)
    if args.select or args.clear:
        marks = set(project.settings.marks if args.append else ())
        if args.select:
            profile = Profile(project.result())
            loops = (profile.regions[loop] for loop in select_loops(profile, args.select))
            marks.update(f"{loop.file}:{loop.line}" if loop.file and loop.line else str(loop.id) for loop in loops)
        project.settings.marks = sorted(marks)
        project.save_settings()
    for mark in project.settings.marks:
        print(plain(mark))
    return 0
