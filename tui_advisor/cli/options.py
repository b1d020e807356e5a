"""Options that several commands share."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tui_advisor.project.result import Result
    from tui_advisor.project.store import Project

DEFAULT_PROJECT = Path("advisor-project")


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def project_path(text: str) -> Path:
    """The shell leaves the tilde in --project-dir=~/advi alone."""
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(os.path.expanduser(text))


def add_project_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--project-dir", type=project_path, default=DEFAULT_PROJECT, metavar="DIR", help="default: ./%(default)s"
    )


def add_result_options(parser: argparse.ArgumentParser) -> None:
    """For commands that read a result. Their --project-dir may be a snapshot."""
    add_project_option(parser)
    parser.add_argument("--result", metavar="NAME", help="r002, 2, or -1 for the one before the newest")


def open_project(path: Path) -> "Project":
    """Also finishes the collections there whose processes were killed."""
    from tui_advisor.collect.recovery import recover
    from tui_advisor.project.store import Project, is_project

    if is_project(path):
        recover(path)
    return Project.open(path)


def open_result(args: argparse.Namespace) -> "Result":
    return open_project(args.project_dir).result(args.result)
