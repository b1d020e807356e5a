"""The call tree summed by source loop and function."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import repeat
from math import isnan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tui_advisor.analysis.instruction_mix import InstructionMix, LoopParts
from tui_advisor.analysis.names import instance_names, short_name
from tui_advisor.analysis.ragged import sums
from tui_advisor.analysis.records import Region, Work
from tui_advisor.analysis.tree import CallTree
from tui_advisor.analysis.work import WorkTable
from tui_advisor.project.tables import Bool, Float, find_rows

LEAST_COUNTED = 0.9  # where less of its time is in counted code, a total is unknown
_MOST_UNCOUNTED_COPIES = 0.02  # share of a region's time in compiled copies that were not instrumented


def whole(value: float) -> int | None:
    return None if isnan(value) else round(value)


def _shared(column: NDArray[Any], convert: Callable[[Any], Any] = lambda value: value) -> list[Any]:
    """As Python values, of which the equal ones are one object."""
    values, rows = np.unique(column, return_inverse=True)
    shared: list[Any] = np.array([*map(convert, values.tolist())], object)[rows].tolist()
    return shared


class _Details:
    """A region's work is summed from its nodes when it is read."""

    def __init__(self, tree: CallTree, known: Bool, covered: Bool, parts: LoopParts) -> None:
        self._known, self.parts = (known, known & covered), parts.of
        self._tables: tuple[WorkTable, WorkTable] = (tree.self_work, tree.total_work)
        self._outermost = tree.outermost
        self._nodes = np.argsort(tree.region_row, kind="stable")
        self._first = np.searchsorted(tree.region_row[self._nodes], np.arange(len(known) + 1))

    def work(self, row: int, total: bool) -> Work | None:
        if not self._known[total][row]:
            return None
        nodes, columns = self._nodes[self._first[row] : self._first[row + 1]], vars(self._tables[total]).values()
        if len(nodes) == 1:
            node = nodes.item()
            return Work(*[column.item(node) for column in columns])
        nodes = nodes[self._outermost[nodes]] if total else nodes
        return Work(*np.nansum([column[nodes] for column in columns], axis=1).tolist())


def build_regions(tree: CallTree) -> dict[int, Region]:
    index, code, size = tree.index, tree.index.code, len(tree.index.code.regions)

    def own(values: Float) -> Float:
        return sums(tree.region_row, np.nan_to_num(values), size)

    def total(values: Float) -> Float:
        return own(values * tree.outermost)

    total_s, has_counts = total(tree.total_s), ~np.isnan(tree.self_work.instructions)
    left_alone_s = total(tree.total_s * ~tree.counts.function_counted[tree.function_row])
    known = (own(has_counts * 1.0) > 0) & (left_alone_s <= _MOST_UNCOUNTED_COPIES * total_s)
    counted = 1 - total(tree.total_s * (1 - tree.counted)) / np.where(total_s > 0, total_s, 1)
    # These stay NaN where the machine code does not show them.
    calls, iterations = tree.counts.unrolled + np.array(
        [sums(tree.region_row, np.where(has_counts, each, 0), size) for each in (tree.calls, tree.iterations)]
    )

    present = np.zeros(size, bool)
    present[tree.region_row] = True
    parents = np.where(code.regions.parent == 0, -1, find_rows(code.regions.id, code.regions.parent))
    has_inner_loop = np.zeros(size + 1, bool)
    has_inner_loop[parents[index.region_is_loop]] = True
    rows = np.flatnonzero(present)
    rows = rows[np.lexsort((-total(tree.total_work.instructions)[rows], -total_s[rows]))]
    modules = np.append(code.modules.path, "")[find_rows(code.modules.tag, code.regions.module)]
    source, is_loop = code.regions, index.region_is_loop
    ids = np.full(size + 1, None)  # a parent shares its id's object
    ids[rows] = source.id[rows].astype(object)
    mix, numbers = InstructionMix(tree), rows.tolist()

    def figures(values: Float) -> list[float]:
        return _shared(values[rows])

    def counts(values: Float, where: Bool) -> list[int | None]:
        return _shared(np.where(where, values, np.nan)[rows], whole)

    regions = map(
        Region,
        ids[rows], ids[parents[rows]], source.kind[rows], source.name[rows], modules[rows],
        (file or None for file in source.file[rows]),
        *(_shared(lines[rows], lambda line: line or None) for lines in (source.line, source.end_line)),
        *map(figures, (own(tree.self_s), total_s, total(tree.elapsed_s), own(tree.self_elapsed_s))),
        index.region_role[rows], source.explicit[rows].tolist(), (is_loop & ~has_inner_loop[:-1])[rows].tolist(),
        figures(total(tree.imbalance_s)), figures(total(tree.mpi_s)),
        figures(counted) if len(tree.counts.shard.copies) else repeat(None),
        counts(calls, known), counts(iterations, known & is_loop),
        map(mix.vector.get, numbers), mix.data_types[rows], mix.traits[rows],
        numbers, repeat(_Details(tree, known, counted >= LEAST_COUNTED, mix.parts)),
    )  # fmt: skip
    by_id = {region.id: region for region in regions}
    _name_instances(by_id.values())
    return by_id


def _name_instances(regions: Iterable[Region]) -> None:
    alike = defaultdict(list)
    for region in regions:
        if "<" in region.name:
            alike[region.file, region.line, short_name(region.name)].append(region)
    for group in alike.values():
        if len(names := {region.name for region in group}) > 1:
            shown = instance_names(names)
            for region in group:
                region.instance = shown[region.name]
