"""Figures as people read them. Each function shows None, which is "not measured", as a question mark."""

from collections.abc import Sequence

UNKNOWN = "?"


def digits(value: float | None) -> str:
    """Three significant digits, without an exponent."""
    if value is None:
        return UNKNOWN
    if abs(value) >= 999.5:
        return f"{value:,.0f}"
    return f"{value:.3g}" if abs(value) >= 1e-3 or not value else "<0.001"


def _scaled(value: float | None, units: Sequence[str]) -> str:
    if value is None:
        return UNKNOWN
    for unit in units[:-1]:
        if abs(value) < 999.5:
            return digits(value) + unit
        value /= 1000
    return digits(value) + units[-1]


def seconds(value: float | None) -> str:
    return "0 s" if value == 0 else _scaled(value and value * 1e9, (" ns", " us", " ms", " s"))


def size(value: float | None) -> str:
    return _scaled(value, (" B", " kB", " MB", " GB", " TB", " PB"))


def count(value: float | None) -> str:
    """Exact below 100,000, where trip counts are worth reading to the last digit."""
    if value is not None and 100 <= value < 100_000:
        return f"{value:,.0f}"
    return _scaled(value, ("", "k", "M", "G", "T", "P"))


def rate(value: float | None, unit: str = "B") -> str:
    """So many `unit` a second: "12.5 GB/s", "3 GFLOP/s"."""
    return _scaled(value, [f" {prefix}{unit}/s" for prefix in ("", "k", "M", "G", "T", "P")])


def percent(share: float | None) -> str:
    """Never rounds a part to none or to all."""
    if share is None:
        return UNKNOWN
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.995 <= share < 1 - 1e-9:
        return ">99%"
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def factor(value: float | None) -> str:
    return UNKNOWN if value is None else f"{digits(value)}x"


def ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None
