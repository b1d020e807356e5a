"""Loop-level profiling and GPU offload advice for unmodified binaries."""

import os
from collections.abc import Collection
from typing import TYPE_CHECKING

from tui_advisor.version import __version__

if TYPE_CHECKING:
    from tui_advisor.api import Results

__all__ = ["__version__", "open"]


def open(
    path: str | os.PathLike[str] = "advisor-project", result: str | None = None, ranks: Collection[int] | None = None
) -> "Results":
    """The newest result of a project directory or snapshot, or the one named; of all ranks, or of those given."""
    from tui_advisor.api import Results  # here, so that the command line starts without numpy

    return Results(path, result, ranks)
