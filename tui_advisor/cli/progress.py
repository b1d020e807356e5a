"""Progress on stderr: one redrawn line on a terminal, and one line a step in a job's log."""

import os
import shutil
import sys
from typing import TYPE_CHECKING, Self

from tui_advisor.cli.streams import tell

if TYPE_CHECKING:
    from tui_advisor.collect.session import Progress

_BAR_WIDTH = 20
_STAGES = {"preparing": "preparing", "running": "running", "reading": "reading the data", "roofs": "measuring roofs"}


class ProgressLine:
    def __init__(self, quiet: bool, program_has_terminal: bool) -> None:
        self._quiet = quiet
        # A redrawn line would tangle with the program's own output.
        self._redraws = sys.stderr.isatty() and not program_has_terminal and os.environ.get("TERM") != "dumb"
        self._step = 0
        self._drawn = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._erase()

    def __call__(self, progress: "Progress") -> None:
        if self._quiet:
            return
        title = f"[{progress.step}/{progress.steps}] {progress.title}"
        if not self._redraws and progress.step != self._step:
            tell(title)
        self._step = progress.step
        if progress.message:
            self._erase()
            tell(progress.message)
        if self._redraws and progress.stage == "done":
            self._erase()
            tell(f"{title}: done", prefix="")
        elif self._redraws:
            self._draw(f"{title}: {_STAGES[progress.stage]}{_bar(progress)}")

    def _draw(self, text: str) -> None:
        sys.stderr.write(f"\r{text[: shutil.get_terminal_size().columns - 1]}\x1b[K")
        sys.stderr.flush()
        self._drawn = True

    def _erase(self) -> None:
        if self._drawn:
            self._draw("")
            self._drawn = False


def _bar(progress: "Progress") -> str:
    if progress.stage != "running":
        return ""
    if progress.fraction is None:
        return f" {progress.elapsed_s:.1f} s"
    return f" [{'#' * round(progress.fraction * _BAR_WIDTH):{_BAR_WIDTH}}] {progress.elapsed_s:.1f} s"
