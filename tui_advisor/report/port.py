"""Predicted beside achieved: a projection, and the trace of the finished port."""

from collections.abc import Iterator
from dataclasses import asdict

from rich.console import RenderableType

from tui_advisor.analysis.gpu.port import PortComparison
from tui_advisor.analysis.names import short_name
from tui_advisor.analysis.units import count, factor, ratio, seconds, size
from tui_advisor.report.text import Column, heading, left_out, line, table

_FIGURES = {
    "total_s": ("Ported part", seconds),
    "kernel_s": ("Kernels", seconds),
    "transfer_s": ("Copies", seconds),
    "launches": ("Launches", count),
    "to_device_bytes": ("To the device", size),
    "from_device_bytes": ("From the device", size),
}
_TOP = 12


def render(comparison: PortComparison, top: int | None) -> Iterator[RenderableType]:
    predicted, achieved = asdict(comparison.predicted), asdict(comparison.achieved)
    promised, reached = (factor(comparison.host_s / side["total_s"]) for side in (predicted, achieved))
    yield heading(f"The ported loops took {seconds(comparison.host_s)}: {promised} predicted, {reached} achieved")
    yield line(f"Predicted for the {comparison.target}; traced on {comparison.device}, whose start-up is left out.")
    if predicted["launches"] != achieved["launches"]:
        yield line("The launches differ in number: the port has other kernels, or ran on other input.", "yellow")
    yield ""
    yield table(
        [Column("", left=True), "Predicted", "Achieved", "Achieved / predicted"],
        (
            (label, show(predicted[key]), show(achieved[key]), factor(ratio(achieved[key], predicted[key])))
            for key, (label, show) in _FIGURES.items()
        ),
    )
    yield ""
    yield table(
        [Column("Loop", left=True), Column("Kernel", shrink=True), "Launches", "Predicted", "Achieved"],
        (
            (pair.loop or "?", short_name(pair.kernel or "?"), count(pair.launches))
            + (seconds(pair.predicted_s), seconds(pair.achieved_s))
            for pair in comparison.kernels[: top or _TOP]
        ),
    )
    yield from left_out(len(comparison.kernels[top or _TOP :]))


def sections(comparison: PortComparison) -> dict[str, object]:
    return {"port": asdict(comparison)}


def rows(comparison: PortComparison) -> Iterator[dict[str, object]]:
    return map(asdict, comparison.kernels)
