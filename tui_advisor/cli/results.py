"""List a project's results, oldest first. Other commands pick one with --result."""

import argparse
import sys
from datetime import datetime

from tui_advisor.cli.options import add_project_option, open_project
from tui_advisor.errors import AdvisorError

EXAMPLES = """
tui-advisor results
tui-advisor report --result r002
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project_option(parser)


def run(args: argparse.Namespace) -> int:
    from tui_advisor.analysis.units import seconds
    from tui_advisor.report.outcome import command_line
    from tui_advisor.report.text import Column, show, table

    project = open_project(args.project_dir)

    def row(name: str) -> list[str]:
        try:
            result = project.result(name)
            main = result.main_pass
        except AdvisorError as error:
            return [name, "", "", "", error.cause, ""]
        analyses = ", ".join(one.analysis + ("" if one.complete else " (partial)") for one in result.passes.values())
        date = f"{datetime.fromtimestamp(result.created):%Y-%m-%d %H:%M}"
        status = "?" if main.exit_status is None else str(main.exit_status)
        return [name, date, seconds(main.elapsed_s), status, analyses, command_line(result)]

    columns: list[Column | str] = [Column("Result", left=True), Column("Date", left=True), "Elapsed", "Status"]
    columns += [Column("Analyses", wrap=True), Column("Command", shrink=True)]
    show([table(columns, map(row, project.result_names()))], sys.stdout)
    return 0
