"""Two results side by side."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from tui_advisor.analysis.compare import Comparison, Pair
from tui_advisor.analysis.units import factor, seconds
from tui_advisor.report.text import Column, left_out, line, table

DEFAULT_ROWS = 20
_FIGURES = ("line", "elapsed_s", "self_s", "total_s", "calls", "iterations", "total_flop", "total_bytes")


def headline(comparison: Comparison) -> Text:
    text = f"{seconds(comparison.old_s)} before, {seconds(comparison.new_s)} after"
    if speedup := comparison.speedup:
        text += f": {factor(speedup)} as fast" if speedup >= 1 else f": {factor(1 / speedup)} as slow"
    return line(text, "bold")


def _cells(pair: Pair) -> list[str]:
    old, new = pair.old, pair.new
    moved = f" (was {old.line})" if old and new and old.line and old.line != new.line else ""
    return [
        pair.region.label,
        pair.region.place + moved,
        seconds(old.elapsed_s) if old else "new",
        seconds(new.elapsed_s) if new else "gone",
        seconds(pair.saved_s),
        factor(pair.speedup) if pair.speedup else "",
    ]


def render(comparison: Comparison, top: int | None) -> Iterator[RenderableType]:
    yield headline(comparison)
    yield from (line(note, "yellow") for note in comparison.notes)
    timed = [pair for pair in comparison.pairs if any(side and side.elapsed_s for side in (pair.old, pair.new))]
    shown = timed[: top or DEFAULT_ROWS]
    columns = [Column("Loop or function", shrink=True), Column("Location", shrink=True)]
    yield from ("", table([*columns, "Before", "After", "Saved", "Speed-up"], map(_cells, shown)))
    yield from left_out(len(timed) - len(shown))


def rows(comparison: Comparison) -> Iterator[dict[str, object]]:
    for pair in comparison.pairs:
        sides = {"old": pair.old, "new": pair.new}
        yield {
            **{key: getattr(pair.region, key) for key in ("kind", "name", "file")},
            "speedup": pair.speedup,
            "saved_s": pair.saved_s,
            **{f"{side}_{key}": getattr(region, key, None) for key in _FIGURES for side, region in sides.items()},
        }


def sections(comparison: Comparison) -> dict[str, object]:
    program = {"old_s": comparison.old_s, "new_s": comparison.new_s, "speedup": comparison.speedup}
    return {"program": program, "notes": comparison.notes, "regions": list(rows(comparison))}
