"""Writes the tables of docs/metrics.md from the metric table."""

from pathlib import Path

from tui_advisor.analysis.metrics import METRICS

PAGE = Path(__file__).parents[1] / "docs/metrics.md"
MARK = "<!-- scripts/write_metrics_page.py writes what follows. -->\n"


def tables() -> str:
    lines = []
    for group in dict.fromkeys(metric.group for metric in METRICS.values()):
        lines += ["", f"### {group}", "| Key | Column | Unit | Pass | Meaning |", "|---|---|---|---|---|"]
        for metric in METRICS.values():
            if metric.group == group:
                lines.append(f"| `{metric.key}` | {metric.label} | {metric.unit} | {metric.needs} | {metric.help} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(MARK)[0] + MARK + tables())
