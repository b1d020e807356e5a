"""Turns one tracer's files into a TraceShard."""

from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from tui_advisor.collect.images import ProcessImage
from tui_advisor.collect.tracing.records import kinds, record
from tui_advisor.project import trace
from tui_advisor.project.tables import Table

T = TypeVar("T", bound=Table)

_HEADER = 64  # bytes before a table's rows; its first word counts them


def _rows(image: ProcessImage, name: str, number: int) -> Any:
    file = f"{name}-{number}"
    return image.array(file, record(name), int(image.array(file, np.int64, 1).sum()), _HEADER)


def _table(kind: type[T], rows: Any, /, **columns: Any) -> T:
    return kind(*(columns[field.name] if field.name in columns else rows[field.name] for field in fields(kind)))


def _names(enum: str, values: Any) -> Any:
    return np.array(kinds(enum), object)[values]


def read_shard(image: ProcessImage, number: int) -> trace.TraceShard:
    contexts, accesses, touches, flows, conflicts = (
        _rows(image, name, number) for name in ("context", "access", "touch", "flow", "conflict")
    )
    touches, conflicts = touches[touches["seen"] > 0], conflicts[conflicts["count"] > 0]
    objects = _rows(image, "object", 0)
    if number:  # only the main thread's contexts are recorded with allocations
        objects["context"] = -1
    _size_by_use(objects, touches, conflicts)

    used = np.unique(touches["object"])
    row = np.full(len(objects) + 1, -1)
    row[used] = np.arange(len(used))
    objects = objects[used]
    steps, trips = _rows(image, "step", number), _rows(image, "trip_sample", number)
    return trace.TraceShard(
        _table(trace.Contexts, contexts),
        _table(trace.Accesses, accesses, last_object=row[accesses["last_object"]]),
        _table(trace.Steps, steps[steps["context"] > 0]),
        _table(trace.Objects, objects, kind=_names("object_kind", objects["kind"]), name=[""] * len(objects)),
        _table(trace.Touches, touches, object=row[touches["object"]]),
        _table(trace.Flows, flows, object=row[flows["object"]]),
        _table(
            trace.Conflicts, conflicts, kind=_names("conflict_kind", conflicts["kind"]), object=row[conflicts["object"]]
        ),
        _table(trace.AddressSamples, _rows(image, "address_sample", number)),
        _table(trace.TripSamples, trips[trips["context"] > 0]),
        _table(trace.Covered, _rows(image, "visit", number)),
    )


def _size_by_use(objects: Any, touches: Any, conflicts: Any) -> None:
    """Stack frames and the object that stands for all small blocks have no known start: it is their lowest touch."""
    unbounded = np.isin(_names("object_kind", objects["kind"]), ["stack", "other"])
    low, high = np.full(len(objects), np.iinfo(np.int64).max), np.full(len(objects), np.iinfo(np.int64).min)
    np.minimum.at(low, touches["object"], touches["low"])
    np.maximum.at(high, touches["object"], touches["high"])
    start = np.append(np.where(unbounded & (low < high), low, 0), 0)
    touches["low"] -= start[touches["object"]]
    touches["high"] -= start[touches["object"]]
    conflicts["offset"] = np.where(conflicts["object"] > 0, conflicts["offset"] - start[conflicts["object"]], 0)
    stack = _names("object_kind", objects["kind"]) == "stack"
    objects["size"] = np.where(stack, -start[:-1], objects["size"])  # a frame reaches up to its caller's
