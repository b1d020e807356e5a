"""A kind's main table as CSV or XML. The survey has Intel Advisor's column names, which scripts look for."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any
from xml.etree import ElementTree

from tui_advisor.analysis.metrics import METRICS
from tui_advisor.analysis.profile import Profile
from tui_advisor.report.escapes import plain
from tui_advisor.report.json_format import builtins
from tui_advisor.report.kinds import KINDS, Request

Row = dict[str, Any]

# Our key, Advisor's name for it, and what to divide by for Advisor's unit.
_ADVISOR_COLUMNS = (
    ("total_s", "Total Time", 1),
    ("self_s", "Self Time", 1),
    ("type", "Type", 1),
    ("isa", "Vector ISA", 1),
    ("lanes", "VL (Vector Length)", 1),
    ("trips", "Average Trip Count", 1),
    ("least_trips", "Min Trip Count", 1),
    ("most_trips", "Max Trip Count", 1),
    ("calls", "Call Count", 1),
    ("iteration_s", "Iteration Duration", 1),
    ("self_flops", "Self GFLOPS", 1e9),
    ("total_flops", "Total GFLOPS", 1e9),
    ("self_intensity", "Self AI", 1),
    ("total_intensity", "Total AI", 1),
    ("self_flop", "Self GFLOP", 1e9),
    ("total_flop", "Total GFLOP", 1e9),
    ("self_integer_ops", "Self GINTOP", 1e9),
    ("total_integer_ops", "Total GINTOP", 1e9),
    ("self_bytes", "Self Memory (GB)", 1e9),
    ("total_bytes", "Total Memory (GB)", 1e9),
    ("self_bandwidth", "Self GB/s", 1e9),
    ("total_bandwidth", "Total GB/s", 1e9),
    ("self_elapsed_s", "Self Elapsed Time", 1),
    ("elapsed_s", "Total Elapsed Time", 1),
    ("mask_use", "Mask Utilization", 0.01),
    ("traits", "Traits", 1),
    ("data_types", "Data Types", 1),
    ("advice", "Performance Issues", 1),
    ("location", "Source Location", 1),
    ("module", "Module", 1),
)


def table_rows(profile: Profile, kind: str, request: Request) -> list[Row]:
    rows: list[Row] = builtins(islice(KINDS[kind].module.rows(profile, request), request.top))
    return rows


def _as_advisor(profile: Profile, row: Row, all_columns: bool) -> Iterator[tuple[str, Any]]:
    region = profile.regions[row["id"]]
    yield "ID", row["number"]
    yield "Function Call Sites and Loops", f"[{region.title}]" if region.kind == "loop" else region.name
    for key, name, divisor in _ADVISOR_COLUMNS:
        value = row.pop(key, None)
        if key == "type":
            value = "Function" if region.kind == "function" else "Vectorized (Body)" if region.vector else "Scalar"
        yield name, value if value is None or divisor == 1 else value / divisor
    if all_columns:
        yield from ((METRICS[key].label, value) for key, value in row.items() if key in METRICS and key != "name")


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    if isinstance(value, list):
        value = "; ".join(map(str, value))
    if not isinstance(value, str):
        return value
    text = plain(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_text(rows: list[Row]) -> str:
    stream = io.StringIO()
    columns = dict.fromkeys(key for row in rows for key in row)
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows([columns, *([_cell(row.get(key)) for key in columns] for row in rows)] if rows else [])
    return stream.getvalue()


def as_csv(profile: Profile, kind: str | None, request: Request) -> str:
    if not request.all_columns:
        request = replace(request, metrics=tuple(key for key, _, _ in _ADVISOR_COLUMNS))
    rows = table_rows(profile, kind or "summary", request)
    if kind == "survey":
        rows = [dict(_as_advisor(profile, row, request.all_columns)) for row in rows]
    return csv_text(rows)


def as_xml(profile: Profile, kind: str | None, request: Request) -> str:
    report = ElementTree.Element("report", kind=kind or "summary")
    for row in table_rows(profile, kind or "summary", request):
        element = ElementTree.SubElement(report, "row")
        for key, value in row.items():
            if value is not None:
                ElementTree.SubElement(element, "cell", name=key).text = plain(str(value))
    ElementTree.indent(report)
    return ElementTree.tostring(report, encoding="unicode", xml_declaration=True) + "\n"
