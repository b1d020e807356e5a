"""The tool's own words go to stderr, so that stdout holds only a report or the program's output."""

import os
import sys

from tui_advisor.report.escapes import plain


def tell(text: str, prefix: str = "tui-advisor: ") -> None:
    print(prefix + plain(text), file=sys.stderr, flush=True)


def on_terminal() -> bool:
    """Whether the explorer can take over the screen."""
    return sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
