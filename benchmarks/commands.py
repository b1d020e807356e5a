"""Times each command, report format and API call that reads a result, from process start to exit.

Usage: python benchmarks/commands.py PROJECT...
"""

import resource
import subprocess
import sys
import tempfile

import tui_advisor
from tui_advisor.report.kinds import KINDS


def cpu_seconds(words):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *words], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def commands(project, scratch):
    results = tui_advisor.open(project)
    kinds = [kind.name for kind in KINDS.values() if not kind.needs or results.has(kind.needs)]
    lines = [f"report {kind}" for kind in kinds]
    lines += ["report survey --format csv", "report --format json", "report --format html", "results"]
    yield "--help", ["-m", "tui_advisor", "--help"]
    for line in lines:
        yield line, ["-m", "tui_advisor", *line.split(), "--project-dir", project]
    yield "snapshot", ["-m", "tui_advisor", "snapshot", "--force", f"{scratch}/snapshot", "--project-dir", project]
    yield "compare", ["-m", "tui_advisor", "compare", project, project]
    yield "open().table()", ["-c", "import sys, tui_advisor; tui_advisor.open(sys.argv[1]).table()", project]


for project in sys.argv[1:]:
    print(f"{project}: {len(tui_advisor.open(project).regions):,} regions; CPU seconds")
    with tempfile.TemporaryDirectory() as scratch:
        for label, words in commands(project, scratch):
            print(f"  {label:28} {cpu_seconds(words):.2f}", flush=True)
