"""What a region's own instructions say of it: vector or scalar, data types, traits, and its machine loops."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tui_advisor.addresses import OFFSET_MASK
from tui_advisor.analysis.code_index import is_any
from tui_advisor.analysis.ragged import group_rows, sums
from tui_advisor.analysis.records import Part, Vector
from tui_advisor.analysis.tree import CallTree
from tui_advisor.project.tables import Bool, Float, Int

ARITHMETIC = ("add", "multiply", "fma", "divide", "root", "estimate", "min_max")
_TRAITS = {
    "FMA": "fma",
    "division": "divide",
    "root": "root",
    "reciprocal": "estimate",
    "gather": "gather",
    "scatter": "scatter",
    "shuffle": "shuffle",
    "atomic": "atomic",
    "calls": "call",
}
_RARE = 0.01  # of the runs of a region's commonest instruction: such code says nothing about the region


class LoopParts:
    """The machine loops of each source loop."""

    def __init__(self, tree: CallTree, loop_s: Float, vectors: dict[int, Vector]) -> None:
        self._tree, self._loop_s, self._vectors = tree, loop_s, vectors
        regions = tree.index.scope_region[tree.index.loop_scope]
        self._loops = np.argsort(regions, kind="stable")
        self._first = np.searchsorted(regions[self._loops], np.arange(len(tree.index.code.regions) + 1))
        self._headers = tree.index.instruction_rows(tree.index.code.loops.header)

    def of(self, region_row: int) -> list[Part]:
        return [*map(self._part, self._loops[self._first[region_row] : self._first[region_row + 1]].tolist())]

    def _part(self, row: int) -> Part:
        index, counts, loops, header = (
            self._tree.index,
            self._tree.counts,
            self._tree.index.code.loops,
            self._headers[row],
        )
        counted = counts.function_counted[index.instruction_function[header]]
        return Part(
            loops.part[row],
            int(loops.header[row]) & OFFSET_MASK,
            float(self._loop_s[row]),
            int(counts.instruction_runs[header]) if counted else None,
            self._vectors.get(row),
            float(loops.factor[row]) if loops.factor[row] > 0 else None,
        )


class InstructionMix:
    """By row of `code.regions`. Instructions are weighed by their runs, or else by their loop's time."""

    def __init__(self, tree: CallTree) -> None:
        self._tree = tree
        index, self._code = tree.index, tree.index.code.instructions
        self._region = region = index.scope_region[index.instruction_scope]
        loop = index.instruction_loop
        loop_s = sums(loop + 1, tree.instruction_s, len(index.code.loops) + 1)[1:]
        self._counted = counted = tree.counts.function_counted[index.instruction_function]
        self._runs = runs = np.where(counted, tree.counts.instruction_runs, np.append(loop_s, 0)[loop] + 1e-9)
        most = np.zeros(len(index.code.regions))
        np.maximum.at(most, region, runs)
        self._common = (runs > 0) & (runs >= _RARE * most[region])

        self.vector = self._vectors(region)
        self.parts = LoopParts(tree, loop_s, self._vectors(loop))
        self.data_types = self._tuples(self._data_types())
        self.traits = self._tuples(self._traits())

    def _vectors(self, owner: Int) -> dict[int, Vector]:
        """An owner is vector code where vector instructions do most of its floating-point work, or else move most data.

        Scalar code too uses whole registers, to copy, clear or negate one value, and to copy small structures.
        """
        code, runs, size = self._code, self._runs, int(owner.max(initial=0)) + 2
        wide, owner = code.lanes > 1, owner + 1
        has_flop = sums(owner, code.flop * runs, size)[owner] > 0
        weight = runs * np.where(
            has_flop, code.flop, (code.loaded + code.stored) * ~code.frame_slot + code.integer_ops * wide
        )
        is_vector = sums(owner, weight * wide, size) > sums(owner, weight * ~wide, size)
        rows = np.flatnonzero(wide & (weight > 0) & is_vector[owner])
        typed = is_any(code.operation[rows], *ARITHMETIC)
        rows = rows[np.lexsort((-code.lanes[rows], -runs[rows], ~typed, owner[rows]))]
        lanes = sums(owner[rows], code.lanes[rows] * runs[rows], size)
        active = sums(owner[rows], code.lanes[rows] * self._tree.counts.instruction_active[rows], size)
        later = sums(owner[rows], code.isa[rows] == "AVX2", size) > 0  # AVX2 keeps most of AVX's instructions
        found = {}
        for row in rows[np.unique(owner[rows], return_index=True)[1]].tolist():
            at = int(owner[row])
            isa = "AVX2" if code.isa[row] == "AVX" and later[at] else code.isa[row]
            mask_use = float(active[at] / lanes[at]) if self._counted[row] else None
            found[at - 1] = Vector(isa, int(code.lanes[row]), mask_use)
        return found

    def _tuples(self, named: Iterable[tuple[int, str]]) -> NDArray[Any]:
        """Each region's names. Equal tuples are one object."""
        tuples: list[tuple[str, ...]] = [()] * len(self._tree.index.code.regions)
        distinct: dict[tuple[str, ...], tuple[str, ...]] = {}
        for region, name in named:
            longer = (*tuples[region], name)
            tuples[region] = distinct.setdefault(longer, longer)
        return np.fromiter(tuples, object, len(tuples))

    def _data_types(self) -> Iterable[tuple[int, str]]:
        code = self._code
        # Scalar integer arithmetic is mostly the loop's own counting.
        rows = np.flatnonzero(self._common & ((code.flop > 0) | ((code.integer_ops > 0) & (code.lanes > 1))))
        _, element = np.unique(code.element[rows].astype(str), return_inverse=True)
        region = self._region[rows]
        first, group = group_rows(region, element)
        weight: Float = sums(group, self._runs[rows] * code.lanes[rows], len(first))
        first = first[np.argsort(-weight, kind="stable")]
        return zip(region[first].tolist(), code.element[rows[first]], strict=True)

    def _traits(self) -> Iterable[tuple[int, str]]:
        code = self._code
        in_loop = self._tree.index.region_is_loop[self._region]
        floating = is_any(code.element, "f16", "f32", "f64")
        marks: dict[str, Bool] = {name: code.operation == operation for name, operation in _TRAITS.items()}
        marks["conversion"] = (code.operation == "convert") & floating
        marks["spills"] = code.frame_slot & (code.stored > 0) & in_loop & (code.operation != "call")
        for name, marked in marks.items():
            yield from ((region, name) for region in np.unique(self._region[marked & self._common]).tolist())
