"""A line to type in."""

from textual.widgets import Input


class Entry(Input):
    """Its cursor does not blink, so that an idle explorer sends nothing."""

    def __init__(self, value: str = "", placeholder: str = "", classes: str | None = None) -> None:
        super().__init__(value, placeholder, compact=True, classes=classes)
        self.cursor_blink = False
