"""Keeps names, paths and program output as text wherever they are shown."""

import re

# Control characters but for tab and newline, bidirectional overrides, and the surrogates of undecodable bytes.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """The text with whatever a terminal would obey written as an escape instead."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
