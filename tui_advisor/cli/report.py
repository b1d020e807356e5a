"""Print a result.

With no KIND: the summary as text, and everything collected as JSON or HTML.
"""

import argparse
import io
import sys
from dataclasses import fields, replace
from pkgutil import resolve_name

from tui_advisor.cli.offload_options import add_offload_options
from tui_advisor.cli.options import add_result_options, open_project, positive, project_path
from tui_advisor.cli.streams import tell
from tui_advisor.cli.suitability_options import add_suitability_options, threading_settings
from tui_advisor.collect.launchers import chosen_ranks
from tui_advisor.errors import AdvisorError
from tui_advisor.report.kinds import KINDS, Request

EXAMPLES = """
tui-advisor report offload --target a100-sxm --set pinned_gb_per_s=50
tui-advisor report survey --select heat.c:88
tui-advisor report --format json | jq .offload
tui-advisor report --output report.html
tui-advisor report survey --rank 0 --project-dir before.tuiadvisor
"""

_WRITERS = {
    "json": "json_format:as_json",
    "csv": "csv_format:as_csv",
    "html": "html_format:as_html",
    "chrome": "chrome_trace:as_chrome_trace",
    "xml": "csv_format:as_xml",
}
_NOT_WRITTEN = ("pdf", "png", "svg", "jpg", "xls", "xlsx")  # suffixes that text must not pass for


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """A flag whose name is that of a field of `Request` is copied there."""
    parser.usage = "%(prog)s [KIND] [options]"
    parser.description = f"{__doc__}\n" + "\n".join(f"  {kind.name:14}{kind.summary}" for kind in KINDS.values())
    add = parser.add_argument
    add("kind", nargs="?", choices=KINDS, metavar="KIND", help="one of the above")
    add_result_options(parser)
    add("--format", type=str.lower, choices=["text", *_WRITERS], help="default: by the output's suffix, else text")
    add("-o", "--output", type=project_path, metavar="FILE", help="default: stdout")
    add("--top", type=positive, metavar="N", help="rows in a table")
    add("--select", action="append", default=[], metavar="LOOPS", help="these loops, in detail: FILE:LINE, ID, top=N")
    add("--all-columns", action="store_true", help="every metric, however wide the table gets")
    add("--rank", metavar="LIST", help="only these MPI ranks, as 0 or 0,4-7 (default: all together)")
    add("-q", "--quiet", action="store_true", help="no notes on stderr")
    add("--all-targets", action="store_true", help="for offload: this program on every GPU")
    add("--directives", choices=("openmp", "openacc"), default="openmp", help="for offload: which to write")
    add_suitability_options(parser)
    add_offload_options(parser)


def run(args: argparse.Namespace) -> int:
    from tui_advisor.analysis.profile import Profile
    from tui_advisor.analysis.selection import select_loops
    from tui_advisor.cli.reporting import build_request, print_text, save

    project = open_project(args.project_dir)
    result = project.result(args.result)
    profile = Profile(result.of_ranks(chosen_ranks(args.rank, sys.maxsize)) if args.rank else result)
    kind = KINDS[args.kind or "summary"]
    kind.require(result)
    given = {field.name: getattr(args, field.name) for field in fields(Request) if hasattr(args, field.name)}
    selected = select_loops(profile, args.select) if args.select else frozenset()
    request = replace(
        build_request(project, profile, args), selected=selected, threading=threading_settings(args), **given
    )

    suffix = args.output.suffix[1:].lower() if args.output else ""
    if suffix in _NOT_WRITTEN and not args.format:
        raise AdvisorError(f"A report cannot be written as {suffix.upper()}.", "Use .html, .csv, .json or .txt.")
    suffix = "html" if suffix == "htm" else suffix
    stream = io.StringIO() if args.output else sys.stdout
    if writer := _WRITERS.get(args.format or suffix):
        stream.write(resolve_name(f"tui_advisor.report.{writer}")(profile, args.kind, request))
    else:
        print_text(kind.name, profile, request, stream)
    if isinstance(stream, io.StringIO) and args.output:
        save(args.output, stream.getvalue())
        if not args.quiet:
            tell(f"Wrote {args.output}")
    return 0
