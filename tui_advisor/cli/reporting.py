"""From parsed options to a report. Imported only once a command has a result to show."""

import argparse
import os
from itertools import chain
from pathlib import Path
from typing import TextIO

from tui_advisor.analysis.profile import Profile
from tui_advisor.cli.offload_options import offload_settings
from tui_advisor.project.files import replace_file, writing
from tui_advisor.project.result import Result
from tui_advisor.project.store import Project
from tui_advisor.report import summary
from tui_advisor.report.kinds import KINDS, Request
from tui_advisor.report.text import PIPE_WIDTH, show

_WIDE = 10_000  # columns, so that nothing is cut


def build_request(project: Project, profile: Profile, args: argparse.Namespace) -> Request:
    args.target, stored = project.settings.target_choice(args.target)
    args.overrides = [*stored, *args.overrides]
    args.accuracy = args.accuracy or project.settings.accuracy
    return Request(offload=offload_settings(args, profile))


def print_text(kind: str, profile: Profile, request: Request, stream: TextIO) -> None:
    piped_width = summary.SCREEN.width if kind == "summary" else PIPE_WIDTH
    blocks = KINDS[kind].module.render(profile, request)
    if KINDS[kind].needs in ("tripcounts", "memory"):
        blocks = chain(blocks, summary.memory_ranks_note(profile))
    show(blocks, stream, _WIDE if request.all_columns else None, piped_width)


def print_summary(project: Project, result: Result, args: argparse.Namespace, stream: TextIO) -> None:
    profile = Profile(result)
    print_text("summary", profile, build_request(project, profile, args), stream)


def save(path: Path, text: str) -> None:
    with writing(path, "Choose another place with --output."):
        if os.path.exists(path) and not os.path.isfile(path):  # such as /dev/stdout, which must not be replaced
            path.write_text(text, encoding="utf-8")
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path.resolve(), text.encode())
