"""Compare two results, loop by loop. Loops are matched although lines have moved.

A and B are each a project, a snapshot, or the name of a result in --project-dir. With no B, it is
the newest result; with neither, A is the one before that. If one is a projection and the other the
GPU trace of the finished port, what was predicted is shown beside what was achieved.
"""

import argparse
import os
import sys
from types import ModuleType
from typing import TYPE_CHECKING

from tui_advisor.cli.options import add_project_option, open_project, positive, project_path
from tui_advisor.errors import AdvisorError

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile

EXAMPLES = """
tui-advisor compare                      the last two results
tui-advisor compare before.tuiadvisor    a snapshot against the newest result
tui-advisor compare r001 r003 --format csv
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", nargs="?", metavar="A", help="before")
    parser.add_argument("new", nargs="?", metavar="B", help="after")
    add_project_option(parser)
    parser.add_argument("--format", choices=("text", "json", "csv"), default="text")
    parser.add_argument("--top", type=positive, metavar="N", help="rows in the text table")


def _profile(name: str | None, args: argparse.Namespace) -> "Profile":
    from tui_advisor.analysis.profile import Profile

    if name and (os.path.exists(name) or not name.lstrip("r-").isdecimal()):
        return Profile(open_project(project_path(name)).result())
    return Profile(open_project(args.project_dir).result(name))


def run(args: argparse.Namespace) -> int:
    from tui_advisor.analysis.compare import compare
    from tui_advisor.analysis.gpu.compare import compare_gpu
    from tui_advisor.report import compare as loop_report
    from tui_advisor.report import gpu_compare as gpu_report
    from tui_advisor.report.csv_format import csv_text
    from tui_advisor.report.json_format import json_text
    from tui_advisor.report.text import show

    if not args.old and len(open_project(args.project_dir).result_names()) < 2:
        raise AdvisorError(f"{args.project_dir} has fewer than two results.", "Run again, or name two to compare.")
    old, new = _profile(args.old or "-1", args), _profile(args.new, args)
    on_gpu = compare_gpu(old, new)
    report: ModuleType = gpu_report if on_gpu else loop_report
    comparison = on_gpu or compare(old, new)
    if args.format == "json":
        sys.stdout.write(json_text(report.sections(comparison)))
    elif args.format == "csv":
        sys.stdout.write(csv_text(list(report.rows(comparison))))
    else:
        show(report.render(comparison, args.top), sys.stdout)
    return 0
