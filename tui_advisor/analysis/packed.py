"""Long columns in a fraction of the memory. Most of those with a row for each instruction hold few distinct values."""

from collections.abc import Iterator
from typing import Any, TypeVar, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from tui_advisor.project.tables import Table

Column = TypeVar("Column", bound=NDArray[Any])

LEAST_ROWS = 30_000  # below this the saving is not worth the slower look-ups


class _Packed(NDArrayOperatorsMixin):
    """Reads as the array that it was made of: indexing and arithmetic give plain arrays. It cannot be written to."""

    def __init__(self, values: NDArray[Any], codes: NDArray[Any]) -> None:
        self._values, self._codes = values, codes

    def __len__(self) -> int:
        return len(self._codes)

    def __getitem__(self, rows: Any) -> Any:
        return self._values[self._codes[rows]]

    def item(self, row: int) -> Any:
        return self._values.item(self._codes.item(row))

    def __iter__(self) -> Iterator[Any]:
        yield from self[:]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not options and inputs[0] is self and all(map(np.isscalar, inputs[1:])):
            return ufunc(self._values, *inputs[1:])[self._codes]
        return getattr(ufunc, method)(*(each[:] if isinstance(each, _Packed) else each for each in inputs), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # numpy would read memory through `__array_interface__` after the array had gone
            raise AttributeError(name)
        return getattr(self[:], name)


def packed(column: Column) -> Column:
    if len(column) < LEAST_ROWS or isinstance(column, _Packed) or column.dtype == bool:
        return column
    changes = np.append(True, column[1:] != column[:-1])  # equal values mostly come in runs
    runs = column[changes]
    values = np.array(list(dict.fromkeys(runs)), object) if column.dtype == object else _distinct(runs)
    if len(values) > len(column) // 2:
        return column
    if column.dtype == object:
        numbers = {text: number for number, text in enumerate(values)}
        codes = np.fromiter(map(numbers.__getitem__, runs), np.int64, len(runs))
    else:
        codes = np.searchsorted(values, runs)
    narrow = codes.astype(np.min_scalar_type(len(values)))
    return cast(Column, _Packed(values, narrow[np.cumsum(changes, dtype=np.int32) - 1]))


def _distinct(numbers: NDArray[Any]) -> NDArray[Any]:
    """In order. `np.unique` would hash them first, which takes longer."""
    ordered = np.sort(numbers)
    distinct: NDArray[Any] = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    return distinct


def pack(*tables: Table) -> None:
    for table in tables:
        for name, column in vars(table).items():
            setattr(table, name, packed(column))
