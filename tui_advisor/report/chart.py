"""The roofline chart as lines of text, for the explorer and for `report roofline`."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

from rich.text import Text

from tui_advisor.analysis.units import digits
from tui_advisor.devices.roofs import Roof
from tui_advisor.devices.targets import Target

LABEL_WIDTH = 5  # of the y axis
_LEAST_INTENSITY = 1e-3
SMALLEST = (24, 7)
_LEVEL_STYLES = {"L2": "bright_black", "L3": "cyan"}  # neighbouring lines differ
_RANKED = "bold reverse "
Cell = tuple[int, int]  # column, row


@dataclass(frozen=True)
class Ceiling:
    name: str
    value: float  # bytes a second if `slanted`, else operations a second
    slanted: bool
    device: bool = False  # a GPU's; it meets only the other roofs of that GPU

    @classmethod
    def of(cls, roof: Roof) -> Self:
        return cls(roof.name, roof.value, roof.kind == "memory")

    @classmethod
    def of_target(cls, target: Target) -> list[Self]:
        return [
            cls("GPU memory", target.memory_gb_per_s * 1e9, slanted=True, device=True),
            cls("GPU FP32", target.fp32_flop_per_s, slanted=False, device=True),
            cls("GPU FP64", target.fp64_flop_per_s, slanted=False, device=True),
        ]

    @property
    def style(self) -> str:
        return "green" if self.device else _LEVEL_STYLES.get(self.name, "blue") if self.slanted else "magenta"


def main_roofs(roofs: Sequence[Roof], element: str, all_levels: bool = False) -> list[Roof]:
    """Few enough to read on a small screen: the memory roofs, the top peak for this element, and the scalar one."""
    memory = [roof for roof in roofs if roof.kind == "memory" and (all_levels or roof.name != "L2")]
    vector = [roof for roof in roofs if roof.element == element and roof.vector]
    scalar = [roof for roof in roofs if roof.element[:1] == element[0] and not roof.vector]
    return memory + sorted(vector, key=lambda roof: roof.value)[-1:] + sorted(scalar, key=lambda roof: roof.value)[:1]


@dataclass(frozen=True)
class Mark:
    intensity: float  # operations a byte
    rate: float  # operations a second
    glyph: str
    style: str
    came_from: tuple[float, float] | None = None  # intensity and rate in another result

    @property
    def is_idle(self) -> bool:
        """It moves data and hardly computes, so it would only stretch the axes."""
        return self.rate == 0 or 0 < self.intensity < _LEAST_INTENSITY


def rank_mark(intensity: float, rate: float, rank: int, share: float) -> Mark:
    """The first nine by time show their rank. Shape says the same as colour, for screens that have none."""
    glyph, style = ("●", "red") if share >= 0.2 else ("o", "yellow") if share >= 0.01 else ("+", "green")
    if rank <= 9 and share >= 0.01:
        glyph, style = str(rank), _RANKED + style
    return Mark(intensity, rate, glyph, style)


@dataclass(frozen=True)
class Window:
    """What is in view, in powers of ten."""

    left: float
    right: float
    bottom: float
    top: float

    @classmethod
    def around(cls, ceilings: Sequence[Ceiling], marks: Sequence[Mark]) -> Self:
        marks = [mark for mark in marks if not mark.is_idle]
        points = [(mark.intensity, mark.rate) for mark in marks] + [mark.came_from for mark in marks if mark.came_from]
        xs = [math.log10(x) for x, y in points if _drawable(x, y)] or [-1.0]
        ys = [math.log10(y) for _, y in points if _drawable(y)]
        knees = [_knee(ceiling, ceilings) for ceiling in ceilings if ceiling.slanted]
        xs = [min(x, max(knees, default=1) + 1) for x in xs] + knees
        ys += [math.log10(ceiling.value) for ceiling in ceilings if not ceiling.slanted]
        left, ys = min(min(xs) - 0.4, -1.5), ys or [9.0]
        return cls(left, max(xs) + 0.2 * (max(xs) - left) + 0.3, min(min(ys) - 0.3, max(ys) - 2), max(ys) + 0.3)

    def zoomed(self, factor: float, towards: Mark | None) -> "Window":
        x, y = (self.left + self.right) / 2, (self.bottom + self.top) / 2
        if towards and _drawable(towards.intensity, towards.rate):
            x, y = math.log10(towards.intensity), math.log10(towards.rate)
        across, up = (self.right - self.left) / factor / 2, (self.top - self.bottom) / factor / 2
        return Window(x - across, x + across, y - up, y + up) if 0.05 < across < 8 else self

    def panned(self, right: float, up: float) -> "Window":
        """By shares of the view."""
        x, y = right * (self.right - self.left), up * (self.top - self.bottom)
        moved = Window(self.left + x, self.right + x, self.bottom + y, self.top + y)
        return moved if max(map(abs, vars(moved).values())) < 30 else self


@dataclass(frozen=True)
class Chart:
    lines: list[Text]
    cells: list[Cell | None]  # of each mark; None where it is out of view


def _drawable(*values: float) -> bool:
    """plotext ends the process on a NaN."""
    return all(0 < value < math.inf for value in values)


def _knee(ceiling: Ceiling, ceilings: Iterable[Ceiling]) -> float:
    """The intensity at which it meets the highest roof of the other kind."""
    others = [each.value for each in ceilings if each.slanted != ceiling.slanted and each.device == ceiling.device]
    if not others:
        return 1.0 if ceiling.slanted else -30.0
    return math.log10(max(others) / ceiling.value if ceiling.slanted else ceiling.value / max(others))


def _segment(ceiling: Ceiling, ceilings: Sequence[Ceiling], view: Window) -> tuple[float, float, float, float] | None:
    level, knee = math.log10(ceiling.value), _knee(ceiling, ceilings)
    if ceiling.slanted:
        x0, x1 = max(view.left, view.bottom - level), min(knee, view.right, view.top - level)
        return (x0, x1, x0 + level, x1 + level) if x0 < x1 else None
    x0 = max(knee, view.left)
    return (x0, view.right, level, level) if x0 < view.right and view.bottom <= level <= view.top else None


def _ticks(low: float, high: float, most: int, unit: float) -> tuple[list[float], list[str]]:
    for steps in ((1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8), (1, 2, 5), (1, 3), (1,)):
        values = [step * 10.0**power for power in range(math.floor(low), math.ceil(high) + 1) for step in steps]
        values = [value for value in values if low <= math.log10(value) <= high]
        if len(values) <= most:
            break
    values = values[:: -(-len(values) // most) or 1]
    labels = [f"{v / unit:g}" if 1e-3 <= v / unit < 1e5 else f"{v / unit:.0e}".replace("+0", "") for v in values]
    return [math.log10(value) for value in values], labels


class _Canvas:
    def __init__(self, width: int, height: int, view: Window) -> None:
        self.width, self.height, self.view = width, height, view
        self.grid = [[(glyph, "dim") for glyph in row] for row in self._plot(())]
        self.taken: set[Cell] = set()
        self._idle = 0

    def _plot(self, segments: Iterable[tuple[float, float, float, float]]) -> list[str]:
        import plotext  # 150 ms

        plotext.terminal.limit(False, False)
        figure, view = plotext.figure, self.view
        figure.clear()
        figure.plot_size(self.width, self.height)
        figure.theme("colorless")
        # Logarithms are taken here: plotext's own log axes cannot have ticks at round values.
        x_ticks = _ticks(view.left, view.right, max(2, self.width // 10), 1)
        y_ticks, y_labels = _ticks(view.bottom, view.top, max(2, self.height // 3), 1e9)
        if not y_ticks:
            y_ticks, y_labels = [view.bottom], [""]
        y_labels = [label.rjust(LABEL_WIDTH)[:LABEL_WIDTH] for label in y_labels]
        for axis, limits, ticks in (
            ("x", (view.left, view.right), x_ticks),
            (
                "y",
                (view.bottom, view.top),
                (y_ticks, y_labels),
            ),
        ):
            figure.ruler(axis).lim(*limits)
            figure.ruler(axis).alignment(lim="edge")
            figure.ruler(axis).ticks(*ticks)
        for x0, x1, y0, y1 in segments:
            figure.draw(figure.segment((x0, x1), (y0, y1), marker=plotext.marker("braille")))
        return [row.ljust(self.width) for row in figure.build().string(True).splitlines()]

    def strokes(self, segments: Sequence[tuple[float, float, float, float]], style: str) -> None:
        for cells, row in zip(self.grid, self._plot(segments), strict=False):
            for column, glyph in enumerate(row):
                if "\u2800" < glyph <= "\u28ff":
                    cells[column] = (glyph, style)

    def cell(self, x: float, y: float) -> Cell | None:
        view = self.view
        u, v = (x - view.left) / (view.right - view.left), (view.top - y) / (view.top - view.bottom)
        if not (0 <= u < 1 and 0 <= v < 1):
            return None
        return LABEL_WIDTH + 1 + int(u * (self.width - LABEL_WIDTH - 2)), 1 + int(v * (self.height - 3))

    def point(self, intensity: float, rate: float) -> Cell | None:
        return self.cell(math.log10(intensity), math.log10(rate)) if _drawable(intensity, rate) else None

    def place(self, mark: Mark, flat_from: float) -> Cell | None:
        """Loops far out under the flat roofs sit at the right edge, and those with no operations along the bottom."""
        if mark.is_idle:
            self._idle += 1
            column = LABEL_WIDTH + 2 * self._idle
            return (column, self.height - 3) if column < self.width // 3 else None
        if mark.intensity >= 10**self.view.right and self.view.right > flat_from and _drawable(mark.rate):
            return self.cell(
                self.view.right - 2 * (self.view.right - self.view.left) / self.width, math.log10(mark.rate)
            )
        return self.point(mark.intensity, mark.rate)

    def write(self, at: Cell, text: str, style: str) -> None:
        for column, glyph in enumerate(text, at[0]):
            self.grid[at[1]][column] = (glyph, style)
            self.taken.add((column, at[1]))

    def label(self, text: str, style: str, places: Iterable[Cell]) -> bool:
        """At the first place where it covers no dot or other label."""
        for start, row in places:
            inside = LABEL_WIDTH < start <= self.width - 1 - len(text)
            if inside and self.taken.isdisjoint((column, row) for column in range(start, start + len(text))):
                self.write((start, row), text, style)
                return True
        return False

    def label_roof(self, ceiling: Ceiling, segment: tuple[float, float, float, float], from_left: bool) -> None:
        """Slanted roofs run close together, so their labels point at them, high up where there are few dots."""
        x0, x1, y0, y1 = segment
        along = (self.cell(x0 + (x1 - x0) * step / 60, y0 + (y1 - y0) * step / 60) for step in range(59, 0, -1))
        cells = [cell for cell in along if cell]
        text = f"{ceiling.name} {digits(ceiling.value / 1e9)}"
        if not ceiling.slanted:
            self.label(f" {text} ", ceiling.style, [(column - len(text) - 2, row) for column, row in cells])
            return
        rows = [list(run) for _, run in groupby(cells, key=lambda cell: cell[1])]
        middles = [run[len(run) // 2] for run in rows[1:] + rows[:1]]
        left = [(column - len(text) - 8, row) for column, row in middles if from_left]
        if not self.label(f"{text} GB/s →", ceiling.style, left):
            self.label(f"← {text} GB/s ", ceiling.style, [(column + 1, row) for column, row in middles])

    def lines(self) -> list[Text]:
        runs = (groupby(cells, key=lambda cell: cell[1]) for cells in self.grid)
        return [Text.assemble(*(("".join(glyph for glyph, _ in run), style) for style, run in row)) for row in runs]


def _apart(placed: Iterable[tuple[Mark, Cell | None]], width: int) -> Iterator[tuple[Mark, Cell | None]]:
    """Ranks side by side would read as one number, and one would hide another. So the later one gives way a little,
    or in a crowd becomes a dot (not an o, which between two ranks is a zero)."""
    ranked: set[Cell] = set()
    for mark, cell in placed:
        if cell and mark.glyph.isdigit():
            column, row = cell
            near = (column + by for by in (0, 1, -1, 2, -2) if LABEL_WIDTH < column + by < width - 1)
            free = (each for each in near if ranked.isdisjoint((each + by, row) for by in (-1, 0, 1)))
            if found := next(free, None):
                ranked.add(cell := (found, row))
            else:
                mark = replace(mark, glyph="•", style=mark.style.removeprefix(_RANKED))
        yield mark, cell


def draw(
    ceilings: Sequence[Ceiling],
    marks: Sequence[Mark],
    width: int,
    height: int,
    view: Window | None = None,
    unit: str = "FLOP",
) -> Chart:
    """Where marks share a cell, the first one shows."""
    ceilings = [ceiling for ceiling in ceilings if _drawable(ceiling.value)]
    view = view or Window.around(ceilings, marks)
    canvas = _Canvas(max(width, SMALLEST[0]), max(height, SMALLEST[1]), view)
    segments = {ceiling: found for ceiling in ceilings if (found := _segment(ceiling, ceilings, view))}
    for style in sorted({ceiling.style for ceiling in segments}):
        canvas.strokes([segment for ceiling, segment in segments.items() if ceiling.style == style], style)
    moved = [(mark, mark.came_from) for mark in marks if mark.came_from and _drawable(*mark.came_from)]
    moved = [(mark, old) for mark, old in moved if canvas.point(mark.intensity, mark.rate) and canvas.point(*old)]
    if moved:
        ends = [list(map(math.log10, (old[0], mark.intensity, old[1], mark.rate))) for mark, old in moved]
        canvas.strokes([(x0, x1, y0, y1) for x0, x1, y0, y1 in ends], "dim")
    for _, old in moved:
        if cell := canvas.point(*old):
            canvas.write(cell, "◇", "cyan")
    flat_from = max((_knee(ceiling, ceilings) for ceiling in ceilings if ceiling.slanted), default=-30)
    placed = list(_apart(((mark, canvas.place(mark, flat_from)) for mark in marks), canvas.width))
    for mark, cell in reversed(placed):
        if cell:
            canvas.write(cell, mark.glyph, mark.style)
    top = max((ceiling.value for ceiling in segments if ceiling.slanted and not ceiling.device), default=0)
    for ceiling, segment in sorted(segments.items(), key=lambda item: (not item[0].slanted, -item[0].value)):
        canvas.label_roof(ceiling, segment, from_left=ceiling.value >= top)
    canvas.label(f" G{unit}/s ", "dim", [(LABEL_WIDTH + 1, 0)])
    title = f" {unit}/byte "
    canvas.label(title, "dim", [(canvas.width - 1 - len(title), canvas.height - 2)])
    return Chart(canvas.lines(), [cell for _, cell in placed])
