"""Joins and grouped sums over numpy columns."""

import numpy as np

from tui_advisor.project.tables import Bool, Float, Int


def spans(starts: Int, lengths: Int) -> Int:
    """The ranges `start, start + 1, ...` of these lengths, one after another."""
    ends = np.cumsum(lengths)
    shifts: Int = np.repeat(starts - ends + lengths, lengths)
    return shifts + np.arange(len(shifts))


def matching_rows(keys: Int, wanted: Int) -> tuple[Int, Int]:
    """Every pair of a row of `wanted` and a row of sorted `keys` that hold the same value."""
    first = np.searchsorted(keys, wanted)
    lengths = np.searchsorted(keys, wanted, "right") - first
    return np.repeat(np.arange(len(wanted)), lengths), spans(first, lengths)


def sums(rows: Int, values: Float | Int | Bool, length: int) -> Float:
    return np.bincount(rows, values, length).astype(np.float64)


def group_sums(keys: Int, *columns: Float | Int) -> tuple[Int, list[Float]]:
    """The distinct keys in order, and each column's sum for each."""
    distinct, group = np.unique(keys, return_inverse=True)
    return distinct, [sums(group, column, len(distinct)) for column in columns]


def group_rows(*columns: Int) -> tuple[Int, Int]:
    """Groups of rows that agree in every column, in sorted order: the first row of each group, and each row's group."""
    order = np.lexsort(columns[::-1])
    starts = np.zeros(len(order), bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= np.diff(column[order]) != 0
    group = np.empty(len(order), np.int64)
    group[order] = np.cumsum(starts) - 1
    return order[starts], group


def roots(parent: Int) -> Int:
    """Each row's root in a forest where a root's parent is -1."""
    top = np.where(parent < 0, np.arange(len(parent)), parent)
    for _ in range(len(parent).bit_length()):
        if np.array_equal(higher := top[top], top):
            break
        top = higher
    return top


def subtree_sums(parent: Int, values: Float) -> Float:
    """Each row's value with those of all rows below it. Unlike differences of running sums, small totals stay exact."""
    totals, above = np.array(values, np.float64), parent.copy()
    for _ in range(len(parent).bit_length()):  # each round doubles the depth that is summed
        if not len(rows := np.flatnonzero(above >= 0)):
            break
        np.add.at(totals, above[rows], totals[rows])
        above[rows] = above[above[rows]]
    return totals
