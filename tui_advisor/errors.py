"""The one kind of error that users are meant to see."""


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
