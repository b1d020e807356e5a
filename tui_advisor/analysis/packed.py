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
        return iter(self[:])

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
    starts = np.flatnonzero(np.append(True, column[1:] != column[:-1]))  # equal values mostly come in runs
    if column.dtype == object:
        numbers = {text: number for number, text in enumerate(dict.fromkeys(column[starts]))}
        values = np.array(list(numbers), object)
        codes = np.fromiter(map(numbers.__getitem__, column[starts]), np.int64, len(starts))
    else:
        values, codes = np.unique(column[starts], return_inverse=True)
    if len(values) > len(column) // 2:
        return column
    codes = np.repeat(codes.astype(np.min_scalar_type(len(values))), np.diff(starts, append=len(column)))
    return cast(Column, _Packed(values, codes))


def pack(*tables: Table) -> None:
    for table in tables:
        for name, column in vars(table).items():
            setattr(table, name, packed(column))
