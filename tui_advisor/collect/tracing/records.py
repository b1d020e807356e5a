"""The records of agent/trace and agent/marks as numpy types, read from their headers so that they cannot differ."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

_FILES = [Path(__file__).parent.parent / "agent" / name / "records.h" for name in ("trace", "marks")]
_HEADER = re.sub(r"/\*.*?\*/", "", "".join(file.read_text() for file in _FILES), flags=re.S)


def _body(keyword: str, name: str) -> str:
    return _HEADER.partition(f"{keyword} {name} {{")[2].partition("}")[0]


@cache
def record(name: str) -> np.dtype[Any]:
    """A struct's leading words; an array counts as its first."""
    fields = re.findall(r"\w+", ",".join(re.findall(r"word ([\w,\s]+)", _body("struct", name))))
    return np.dtype([(field, "<i8") for field in fields])


def offset(name: str, field: str) -> int:
    return 8 * (record(name).names or ()).index(field)


def array_length(name: str, field: str) -> int:
    return int(re.findall(rf"{field}\[(\d+)\]", _body("struct", name))[0])


@cache
def kinds(name: str) -> list[str]:
    """An enum's members by value, in lower case and less their prefix."""
    return [member.lower() for member in re.findall(r"[A-Z]+_(\w+)", _body("enum", name))]


def pack(name: str, rows: list[dict[str, int]]) -> Any:
    """Records from their fields; those left out are 0."""
    fields = record(name).names or ()
    return np.array([tuple(row.get(field, 0) for field in fields) for row in rows], record(name))
