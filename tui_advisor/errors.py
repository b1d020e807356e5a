"""The one kind of error that users are meant to see."""


class AdvisorError(Exception):
    """Something the user can mend. Shown as its cause and its cure, with no traceback."""

    def __init__(self, cause: str, cure: str = "") -> None:
        super().__init__(f"{cause}\n{cure}" if cure else cause)
        self.cause = cause
        self.cure = cure
