"""Renews the chart and table in docs/roofline.md from the recorded `roofline` demo. Run it after record_demos.py."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tui_advisor.demo_projects import DEMOS

PAGE = Path(__file__).parents[1] / "docs/roofline.md"

command = [sys.executable, "-m", "tui_advisor", "report", "roofline", "--top", "4"]
report = subprocess.check_output(
    [*command, "--project-dir", DEMOS["roofline"].snapshot], env=os.environ | {"COLUMNS": "80"}, text=True
)
lines = [line.rstrip() for line in report.split("\n\n")[0].splitlines()[1:] if "--top" not in line]
chart = "\n".join(lines)
PAGE.write_text(re.sub(r"(?s)```\n +┌ GFLOP.*?```", lambda _: f"```\n{chart}\n```", PAGE.read_text()))
print(report)
