"""Themes, and the last filter before the terminal.

Panes and reports name only the 16 ANSI colours. A theme says what those look like, or leaves that to the terminal.
"""

import locale
import os
import sys
import unicodedata
from functools import cache

from rich.cells import cell_len
from rich.segment import Segment
from rich.terminal_theme import TerminalTheme
from textual.color import Color
from textual.filter import LineFilter
from textual.theme import BUILTIN_THEMES, Theme


def _palette(background: str, foreground: str, colours: str) -> TerminalTheme:
    normal = [Color.parse(f"#{colour}").rgb for colour in colours.split()]
    return TerminalTheme(Color.parse(background).rgb, Color.parse(foreground).rgb, normal[:8], normal[8:] + normal[1:8])


# All are among the 256 colours: most terminals offer no more over SSH, and these take half the bytes to name.
DARK_PALETTE = _palette("#1c1c1c", "#dadada", "1c1c1c ff8787 87d787 ffd787 5fafff d7afff 5fd7d7 dadada 8a8a8a")
LIGHT_PALETTE = _palette("#ffffff", "#262626", "262626 d70000 008700 af5f00 005fd7 8700d7 008787 ffffff 767676")


def _theme(name: str, palette: TerminalTheme, frame: str, bar: str, cursor: str, idle_cursor: str) -> Theme:
    return Theme(
        name,
        primary=palette.ansi_colors[4].hex,
        accent=palette.ansi_colors[6].hex,
        error=palette.ansi_colors[1].hex,
        success=palette.ansi_colors[2].hex,
        warning=palette.ansi_colors[3].hex,
        foreground=palette.foreground_color.hex,
        background=palette.background_color.hex,
        surface=palette.background_color.hex,
        panel=bar,
        dark=palette is DARK_PALETTE,
        variables={
            "frame": frame,
            "cursor": cursor,
            "cursor-style": "bold",
            "idle-cursor": idle_cursor,
            "idle-cursor-style": "none",
        },
    )


def _terminal_theme() -> Theme:
    ansi = BUILTIN_THEMES["ansi-dark"]
    variables = {
        **ansi.variables,
        "frame": "ansi_default",
        "cursor": "ansi_default",
        "cursor-style": "reverse",
        "idle-cursor": "ansi_default",
        "idle-cursor-style": "underline",
        "input-cursor-text-style": "reverse",
        "input-cursor-background": "ansi_default",
        "input-cursor-foreground": "ansi_default",
        "block-cursor-text-style": "reverse",
        "block-cursor-background": "ansi_default",
        "block-cursor-foreground": "ansi_default",
    }
    return Theme(**{**vars(ansi), "name": "terminal", "primary": "ansi_cyan", "variables": variables})


THEMES = {
    theme.name: theme
    for theme in (
        _theme("dark", DARK_PALETTE, frame="#4e4e4e", bar="#303030", cursor="#005f87", idle_cursor="#3a3a3a"),
        _theme("light", LIGHT_PALETTE, frame="#b2b2b2", bar="#eeeeee", cursor="#afd7ff", idle_cursor="#e4e4e4"),
        _terminal_theme(),
    )
}


def locale_is_ascii() -> bool:
    # Python replaces a locale of LANG=C with C.UTF-8, and turns on its UTF-8 mode when it does.
    replaced = bool(sys.flags.utf8_mode) and os.environ.get("LANG") in ("C", "POSIX")
    return replaced or "utf" not in locale.getencoding().lower()


_LOOKALIKES = {
    "-": "─╌–—−╴╶·",
    "|": "│┃║╎",
    "#": "█▇▉▊▋▌▐■",
    "=": "▓━═╸╺",
    "%": "▒",
    ".": "░",
    ">": "▸▶►→›»≥",
    "<": "◂◀←‹«≤",
    "v": "▾▼↓",
    "^": "▴▲↑␛",
    "*": "●◆★•",
    "o": "○◇□",
    "x": "×✗✕",
    "+": "✓✔±",
    "u": "µμ",
    "~": "≈…",
    "'": "‘’",
    '"': "“”",
    " ": "\u2800▍▏▎▕",
}
_ASCII = {glyph: plain for plain, glyphs in _LOOKALIKES.items() for glyph in glyphs}


@cache
def _ascii(glyph: str) -> str:
    if glyph in _ASCII:
        return _ASCII[glyph]
    for first, last, plain in (("─", "╿", "+"), ("▀", "▟", "_"), ("\u2800", "\u28ff", ".")):
        if first <= glyph <= last:
            return plain
    letter = unicodedata.normalize("NFKD", glyph)[0]
    return (letter if letter.isascii() else "?") * cell_len(glyph)


class Glyphs(LineFilter):
    """Keeps control characters from the terminal whatever drew them and, if `ascii`, all else that it cannot show."""

    def __init__(self, ascii: bool) -> None:
        super().__init__()
        self.ascii = ascii

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            segment
            if segment.text.isprintable() and (not self.ascii or segment.text.isascii())
            else Segment("".join(map(self._glyph, segment.text)), segment.style)
            for segment in segments
        ]

    def _glyph(self, glyph: str) -> str:
        if not glyph.isprintable():
            return " " * cell_len(glyph)
        return _ascii(glyph) if self.ascii else glyph
