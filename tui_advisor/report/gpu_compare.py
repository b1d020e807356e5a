"""Predicted beside achieved, or one GPU trace beside another."""

from collections.abc import Iterator
from dataclasses import asdict

from rich.console import RenderableType

from tui_advisor.analysis.gpu.compare import GpuComparison
from tui_advisor.analysis.names import short_name
from tui_advisor.analysis.units import count, factor, ratio, seconds, size
from tui_advisor.report.text import Column, heading, left_out, line, table

_FIGURES = {
    "total_s": ("All GPU work", seconds),
    "kernel_s": ("Kernels", seconds),
    "transfer_s": ("Copies", seconds),
    "launches": ("Launches", count),
    "to_device_bytes": ("To the device", size),
    "from_device_bytes": ("From the device", size),
}
_TOP = 12


def _opening(comparison: GpuComparison) -> Iterator[RenderableType]:
    before, after = comparison.before, comparison.after
    if comparison.host_s is None:
        speedup = factor(before.total_s / after.total_s)
        yield heading(f"{seconds(before.total_s)} before, {seconds(after.total_s)} after: {speedup} as fast")
        yield line("From the first copy or launch to the last, without start-up.")
        return
    promised, reached = (factor(comparison.host_s / side.total_s) for side in (before, after))
    yield heading(f"The ported loops took {seconds(comparison.host_s)}: {promised} predicted, {reached} achieved")
    yield line(f"Predicted for the {comparison.target}; traced on {comparison.device}, whose start-up is left out.")
    if before.launches != after.launches:
        yield line("The launches differ in number: the port has other kernels, or ran on other input.", "yellow")


def render(comparison: GpuComparison, top: int | None) -> Iterator[RenderableType]:
    before, after = asdict(comparison.before), asdict(comparison.after)
    sides = ("Predicted", "Achieved") if comparison.target else ("Before", "After")
    yield from _opening(comparison)
    yield ""
    yield table(
        [Column("", left=True), *sides, "Ratio"],
        (
            (label, show(before[key]), show(after[key]), factor(ratio(after[key], before[key])))
            for key, (label, show) in _FIGURES.items()
        ),
    )
    yield ""
    yield table(
        [Column("Kernel", shrink=True), "Launches", *sides],
        (
            (
                " → ".join(filter(None, (pair.loop, short_name(pair.kernel or "")))),
                count(pair.launches),
                seconds(pair.before_s),
                seconds(pair.after_s),
            )
            for pair in comparison.kernels[: top or _TOP]
        ),
    )
    yield from left_out(len(comparison.kernels[top or _TOP :]))


def sections(comparison: GpuComparison) -> dict[str, object]:
    return {"gpu": asdict(comparison)}


def rows(comparison: GpuComparison) -> Iterator[dict[str, object]]:
    return map(asdict, comparison.kernels)
