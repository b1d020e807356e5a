"""Open the explorer on a project or a snapshot. With no result yet, it offers to run a program or a demo.

Without a terminal, the summary is printed instead.
"""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from tui_advisor.cli.offload_options import add_offload_options
from tui_advisor.cli.options import DEFAULT_PROJECT, add_result_options, open_project, project_path
from tui_advisor.cli.streams import on_terminal

if TYPE_CHECKING:
    from tui_advisor.analysis.offload.records import OffloadSettings
    from tui_advisor.analysis.profile import Profile
    from tui_advisor.project.store import Project

EXAMPLES = """
tui-advisor                        ./advisor-project
tui-advisor before.tuiadvisor      a snapshot
tui-advisor runs/ --target mi300x
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "tui-advisor [options] [DIR | SNAPSHOT]"
    parser.add_argument("path", nargs="?", type=project_path, help="a project, a snapshot, or a folder of projects")
    parser.add_argument("--no-ui", action="store_true", help="print the summary, even on a terminal")
    add_result_options(parser)
    add_offload_options(parser)


def run(args: argparse.Namespace) -> int:
    return show_result(args.path or args.project_dir, args.result, args)


def show_result(path: Path, result: str | None, args: argparse.Namespace) -> int:
    if args.no_ui or not on_terminal():
        from tui_advisor.cli.reporting import print_summary

        project = open_project(path)
        print_summary(project, project.result(result), args, sys.stdout)
        return 0
    from tui_advisor.ui.app import explore

    if not (os.path.exists(path) or path == DEFAULT_PROJECT):
        open_project(path)  # for its message: the app would offer to start a project there

    def modelling(project: "Project", profile: "Profile") -> "OffloadSettings":
        from tui_advisor.cli.reporting import build_request

        settings = build_request(project, profile, args).offload
        assert settings
        return settings

    explore(path, result, modelling, getattr(args, "perspective", None))
    return 0
