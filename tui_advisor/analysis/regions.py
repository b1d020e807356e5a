"""The call tree summed by source loop and function, and as call paths."""

from itertools import chain
from math import isnan

import numpy as np

from tui_advisor.analysis.instruction_mix import InstructionMix
from tui_advisor.analysis.ragged import sums
from tui_advisor.analysis.records import CallPath, Region, Work
from tui_advisor.analysis.tree import CallTree
from tui_advisor.project.tables import Float, find_rows

LEAST_COUNTED = 0.9  # where less of its time is in counted code, a total is unknown
_MOST_UNCOUNTED_COPIES = 0.02  # share of a region's time in compiled copies that were not instrumented
_BATCH = 2000


def whole(value: float) -> int | None:
    return None if isnan(value) else round(value)


def _compact(figures: list[float]) -> list[float]:
    """Most are zero, and can share one object."""
    return [figure or 0.0 for figure in figures]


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
    self_work = np.column_stack([own(column) for column in vars(tree.self_work).values()])
    total_work = np.column_stack([total(column) for column in vars(tree.total_work).values()])
    # These stay NaN where the machine code does not show them.
    calls, iterations = (
        sums(tree.region_row, np.where(has_counts, each, 0), size) for each in (tree.calls, tree.iterations)
    )

    present = np.zeros(size, bool)
    present[tree.region_row] = True
    parents = np.where(code.regions.parent == 0, -1, find_rows(code.regions.id, code.regions.parent))
    has_inner_loop = np.zeros(size + 1, bool)
    has_inner_loop[parents[index.region_is_loop]] = True
    rows = np.flatnonzero(present)
    rows = rows[np.lexsort((-total_work[rows, 0], -total_s[rows]))]
    modules = np.append(code.modules.path, "")[find_rows(code.modules.tag, code.regions.module)]
    times = (own(tree.self_s), total_s, total(tree.elapsed_s), own(tree.self_elapsed_s))
    columns = (
        np.append(present, False)[parents], modules, np.column_stack(times), index.region_role, has_inner_loop,
        total(tree.imbalance_s), total(tree.mpi_s), known, counted, calls, iterations, self_work, total_work,
    )  # fmt: skip

    mix, regions = InstructionMix(tree), {}
    was_counted = bool(len(tree.counts.shard.copies))
    picked = chain.from_iterable(  # in batches: as Python numbers, all rows at once take several times the memory
        zip(some.tolist(), code.regions.take(some).rows(), *(each[some].tolist() for each in columns), strict=True)
        for some in np.array_split(rows, 1 + len(rows) // _BATCH)
    )
    for row, source, has_parent, module, time, role, has_inner, imbalance, mpi, is_known, share, *figures in picked:
        self_s, cpu_s, elapsed_s, self_elapsed_s = _compact(time)
        regions[source.id] = region = Region(
            source.id, source.parent if has_parent else None, source.kind, source.name, module,
            source.file or None, source.line or None, source.end_line or None,
            self_s, cpu_s, elapsed_s, self_elapsed_s,
            role=role, explicit=source.explicit, innermost=source.kind == "loop" and not has_inner,
            imbalance_s=imbalance or 0.0, mpi_s=mpi or 0.0, counted=share if was_counted else None,
            parts=mix.parts.get(row, []), vector=mix.vector.get(row),
            data_types=mix.data_types.get(row, ()), traits=mix.traits.get(row, ()),
        )  # fmt: skip
        if is_known:
            region.calls = whole(figures[0])
            region.iterations = whole(figures[1]) if source.kind == "loop" else None
            region.self_work = Work(*_compact(figures[2]))
            if share >= LEAST_COUNTED:
                region.total_work = region.self_work if figures[3] == figures[2] else Work(*_compact(figures[3]))
    return regions


def top_down(tree: CallTree) -> list[CallPath]:
    """Roots that took no time are left out: they pool minor call paths, whose work their callers' totals include."""
    covered = np.where(tree.counted >= LEAST_COUNTED, 1.0, np.nan)
    counts = (
        tree.calls,
        np.where(tree.is_loop, tree.iterations, np.nan),
        tree.total_work.flop * covered,
        tree.total_work.bytes * covered,
    )
    paths = list(
        map(
            CallPath,
            range(len(tree)),
            *(column.tolist() for column in (tree.region, tree.self_s, tree.total_s, tree.elapsed_s)),
            *(map(whole, column.tolist()) for column in counts),
        )
    )
    roots, parents = [], tree.parent.tolist()
    for path in reversed(paths):  # under recursion a region's time goes to just one of its nodes on a stack
        if (parent := parents[path.node]) >= 0 and paths[parent].total_s < path.total_s:
            paths[parent].total_s, paths[parent].elapsed_s = path.total_s, path.elapsed_s
    for node in np.lexsort((-np.nan_to_num(tree.total_work.instructions), -tree.total_s)).tolist():
        if parents[node] >= 0:
            paths[parents[node]].children.append(paths[node])
        elif paths[node].total_s:
            roots.append(paths[node])
    return roots
