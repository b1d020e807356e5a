"""Pack a result into one read-only file, which opens on any machine with no binary or source present."""

import argparse
from itertools import count
from pathlib import Path

from tui_advisor.cli.options import add_result_options, open_project, project_path
from tui_advisor.cli.streams import tell

EXAMPLES = """
tui-advisor snapshot before           writes before.tuiadvisor
tui-advisor snapshot --no-source for-vendor
tui-advisor before.tuiadvisor         opens it
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=project_path, metavar="FILE", help="default: snapshot000, 001, ...")
    add_result_options(parser)
    parser.add_argument("--no-source", action="store_true", help="leave out source, disassembly and program output")
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")


def run(args: argparse.Namespace) -> int:
    from tui_advisor.project.archive import SNAPSHOT_SUFFIX
    from tui_advisor.project.snapshot import write_snapshot

    project = open_project(args.project_dir)
    defaults = (Path(f"snapshot{number:03}{SNAPSHOT_SUFFIX}") for number in count())
    path = args.file or next(path for path in defaults if not path.exists())
    snapshot = write_snapshot(project, project.result(args.result), path, not args.no_source, args.force)
    print(snapshot.path)
    tell(snapshot.contents)
    return 0
