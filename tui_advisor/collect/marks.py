"""Reads what agent/marks and the tracer's checker leave of a program's annotations."""

import os
from typing import Any

import numpy as np

from tui_advisor.collect.images import ProcessImage
from tui_advisor.collect.tracing.records import array_length, kinds, record
from tui_advisor.project.sites import Annotations, Mark, Race

_TABLE_HEADER = 64  # bytes, before the rows of a tracer's table


def with_arrays(name: str, /, **arrays: tuple[Any, int]) -> np.dtype[Any]:
    """A struct of words that ends in these arrays."""
    words = [(field, "<i8") for field in record(name).names or () if field not in arrays]
    return np.dtype(words + [(field, *layout) for field, layout in arrays.items()])


def read_marks(image: ProcessImage) -> tuple[Mark, ...]:
    texts = {field: ("S", array_length("mark", field)) for field in ("name", "file")}
    return tuple(
        Mark(
            kinds("mark_kind")[row["kind"]],
            os.fsdecode(row["name"]).encode(errors="replace").decode(),
            os.fsdecode(row["file"]).encode(errors="replace").decode(),
            **{field: int(row[field]) for field in ("line", "count", "site", "tasks", "most_tasks", "checked_tasks")},
            faults=tuple(
                fault.replace("_", "-") for bit, fault in enumerate(kinds("fault_kind")) if row["faults"] >> bit & 1
            ),
        )
        for row in image.records("marks", with_arrays("mark", **texts))
    )


def read_annotations(image: ProcessImage) -> Annotations:
    stacks = {field: ("<i8", array_length("race", field)) for field in ("earlier_stack", "later_stack")}
    count = int(image.array("race-0", np.int64, 1).sum())
    races = tuple(
        Race(
            int(row["site"]),
            kinds("race_kind")[row["kind"]].replace("_", "-"),
            int(row["earlier"]),
            int(row["later"]),
            tuple(filter(None, row["earlier_stack"][::-1].tolist())),
            tuple(filter(None, row["later_stack"][::-1].tolist())),
            int(row["count"]),
            int(row["object_site"]) if kinds("object_kind")[row["object_kind"]] == "heap" else 0,
        )
        for row in image.array("race-0", with_arrays("race", **stacks), count, _TABLE_HEADER)
    )
    return Annotations(read_marks(image), races)
