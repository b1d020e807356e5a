"""Column tables, and groups of them stored as one npz file."""

import re
import zipfile
from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import IO, Any, Self, TypeVar, get_type_hints

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

Int = NDArray[np.int64]
Float = NDArray[np.float64]
Bool = NDArray[np.bool_]
Text = NDArray[np.object_]  # of str

LARGEST_TABLES = 4 << 30  # bytes in one file once expanded
_NPY_HEADER = re.compile(rb"(?s)\x93NUMPY\x01\x00..{'descr': '([<>|][biuf][1248])', [^(]*\((\d{1,12}),\), } *\n")
_DTYPES: dict[Any, type] = {Int: np.int64, Float: np.float64, Bool: np.bool_, Text: np.object_}


def _per_class(function: Callable[[type], T]) -> Callable[[type], T]:
    """`cache`, under a type that mypy accepts: it thinks a dataclass as unhashable as its instances."""
    return cache(function)


@_per_class
def _columns(table: type) -> dict[str, type]:
    return {name: _DTYPES[hint] for name, hint in get_type_hints(table).items()}


@_per_class
def _tables(group: type) -> dict[str, type]:
    return get_type_hints(group)


@_per_class
def _row_type(table: type) -> Any:
    return namedtuple("_row_type", list(_columns(table)))


def added_later(unknown: object) -> Any:
    """Declares a column that older files lack, with the value that they are read with. It must mean "not known"."""
    return field(metadata={"unknown": unknown})


@dataclass
class Table:
    """Columns of equal length. A subclass declares them as `Int`, `Float`, `Bool` or `Text` fields."""

    def __post_init__(self) -> None:
        for name, dtype in _columns(type(self)).items():
            setattr(self, name, np.asarray(getattr(self, name), dtype=dtype))

    def __len__(self) -> int:
        return len(getattr(self, next(iter(_columns(type(self))))))

    @classmethod
    def from_rows(cls, rows: Iterable[Sequence[Any]] = ()) -> Self:
        return cls(*(list(zip(*rows, strict=True)) or [()] * len(fields(cls))))

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        parts = [cls.from_rows(), *tables]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in _columns(cls)))

    def take(self, rows: Any) -> Self:
        """The rows picked by an index array, a mask or a slice."""
        return type(self)(*(getattr(self, name)[rows] for name in _columns(type(self))))

    def rows(self) -> Iterator[Any]:
        """Named tuples of plain Python values."""
        columns = (getattr(self, name).tolist() for name in _columns(type(self)))
        return map(_row_type(type(self))._make, zip(*columns, strict=True))


@dataclass
class Tables:
    """Tables that are stored together. A subclass declares them as fields."""

    def save(self, file: Path | IO[bytes]) -> None:
        # NumPy's own writer holds all arrays at once, and has only a level of compression that is 4 times as slow.
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for part in fields(self):
                for key, array in _stored_arrays(getattr(self, part.name)):
                    with archive.open(f"{part.name}.{key}.npy", "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)

    @classmethod
    def load(cls, file: Path | IO[bytes]) -> Self:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_TABLES:
                raise ValueError(f"it expands to more than {LARGEST_TABLES >> 30} GiB")
            return cls(**{name: _read_table(archive, name, table) for name, table in _tables(cls).items()})


def _stored_arrays(table: Table) -> Iterator[tuple[str, Any]]:
    for name, dtype in _columns(type(table)).items():
        column = getattr(table, name)
        if dtype is np.object_:
            codes: dict[str, int] = {}
            column = np.array([codes.setdefault(text, len(codes)) for text in column], np.int32)
            yield f"{name}.strings", np.frombuffer("\0".join(codes).encode(errors="surrogateescape"), np.uint8)
        elif dtype is np.int64 and np.array_equal(narrow := column.astype(np.int32), column):
            column = narrow
        yield name, column


def _read_array(archive: zipfile.ZipFile, key: str) -> Any:
    """As np.load would, which takes three times as long over the small arrays of a thousand ranks."""
    data = archive.read(f"{key}.npy")
    if not (header := _NPY_HEADER.match(data)):
        raise ValueError(f"{key} is not a column of numbers")
    return np.frombuffer(data, header[1].decode(), int(header[2]), header.end()).copy()


def _read_table(archive: zipfile.ZipFile, name: str, table: type) -> Any:
    columns: list[Any] = []
    for column, dtype in zip(fields(table), _columns(table).values(), strict=True):
        key = f"{name}.{column.name}"
        if column.metadata and f"{key}.npy" not in archive.namelist():
            columns.append(np.full(len(columns[0]), column.metadata["unknown"], dtype))
        elif dtype is np.object_:
            strings = _read_array(archive, f"{key}.strings").tobytes().decode(errors="surrogateescape").split("\0")
            columns.append(np.array(strings, object)[_read_array(archive, key)])
        else:
            columns.append(_read_array(archive, key))
    return table(*columns)


def find_rows(keys: Int, wanted: Int) -> Int:
    """The row of each wanted value in sorted `keys`, or -1."""
    if not len(keys):
        return np.full(np.shape(wanted), -1, np.int64)
    rows = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[rows] == wanted, rows, -1)


def pick(column: Any, rows: Int, missing: Any = -1) -> Any:
    """`column[rows]`, with `missing` for row -1."""
    return np.append(column, missing)[rows]
