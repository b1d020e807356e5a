"""Column tables, and groups of them stored as one npz file."""

from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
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

_DTYPES: dict[Any, type] = {Int: np.int64, Float: np.float64, Bool: np.bool_, Text: np.object_}


def _per_class(function: Callable[[type], T]) -> Callable[[type], T]:
    """`cache`, under a type that mypy accepts: it thinks a dataclass as unhashable as its instances."""
    return cache(function)


@_per_class
def _columns(table: type) -> dict[str, type]:
    return {name: _DTYPES[hint] for name, hint in get_type_hints(table).items()}


@_per_class
def _row_type(table: type) -> Any:
    return namedtuple("_row_type", list(_columns(table)))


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
        arrays: dict[str, Any] = {}
        for field in fields(self):
            table = getattr(self, field.name)
            for name, dtype in _columns(type(table)).items():
                column = getattr(table, name)
                if dtype is np.object_:
                    codes: dict[str, int] = {}
                    column = np.array([codes.setdefault(text, len(codes)) for text in column], np.int32)
                    joined = "\0".join(codes).encode(errors="surrogateescape")
                    arrays[f"{field.name}.{name}.strings"] = np.frombuffer(joined, np.uint8)
                arrays[f"{field.name}.{name}"] = column
        np.savez_compressed(file, **arrays)

    @classmethod
    def load(cls, file: Path | IO[bytes]) -> Self:
        with np.load(file, allow_pickle=False) as arrays:

            def column(key: str, dtype: type) -> Any:
                if dtype is not np.object_:
                    return arrays[key]
                strings = arrays[f"{key}.strings"].tobytes().decode(errors="surrogateescape").split("\0")
                return np.array(strings, object)[arrays[key]]

            return cls(**{
                name: table(*(column(f"{name}.{key}", dtype) for key, dtype in _columns(table).items()))
                for name, table in get_type_hints(cls).items()
            })  # fmt: skip


def find_rows(keys: Int, wanted: Int) -> Int:
    """The row of each wanted value in sorted `keys`, or -1."""
    if not len(keys):
        return np.full(np.shape(wanted), -1, np.int64)
    rows = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[rows] == wanted, rows, -1)


def pick(column: Any, rows: Int, missing: Any = -1) -> Any:
    """`column[rows]`, with `missing` for row -1."""
    return np.append(column, missing)[rows]
