"""The one kind of error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class AdvisorError(Exception):
    """Something the user can mend. Shown as its cause and its cure, with no traceback."""

    status = 1  # of the command that it ends

    def __init__(self, cause: str, cure: str = "") -> None:
        super().__init__(f"{cause}\n{cure}" if cure else cause)
        self.cause = cause
        self.cure = cure


class UsageError(AdvisorError):
    """A command line that cannot be understood."""

    status = 2


def suggestion(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence to add to a cause, or nothing."""
    close = get_close_matches(word, list(known), n=1, cutoff=cutoff)
    return f" Did you mean {close[0]}?" if close else ""
