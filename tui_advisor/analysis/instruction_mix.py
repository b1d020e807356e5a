"""What a region's own instructions say of it: vector or scalar, data types, traits, and its machine loops."""

from collections import defaultdict
from dataclasses import dataclass, fields

import numpy as np

from tui_advisor.addresses import OFFSET_MASK
from tui_advisor.analysis.code_index import is_any
from tui_advisor.analysis.ragged import group_rows, sums
from tui_advisor.analysis.records import Part, Vector
from tui_advisor.analysis.tree import CallTree
from tui_advisor.project.tables import Bool, Float, Int, Table, Text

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


@dataclass
class _Facts(Table):
    """The columns of `Instructions` that are used here."""

    operation: Text
    element: Text
    isa: Text
    lanes: Int
    flop: Int
    integer_ops: Int
    loaded: Int
    stored: Int
    frame_slot: Bool


class InstructionMix:
    """Dictionaries by row of `code.regions`. Instructions are weighed by their runs, or else by their loop's time."""

    def __init__(self, tree: CallTree) -> None:
        self._tree = tree
        index, code = tree.index, tree.index.code.instructions
        self._region = region = index.scope_region[index.instruction_scope]
        loop = index.instruction_loop
        self._loop_s = sums(loop + 1, tree.instruction_s, len(index.code.loops) + 1)[1:]
        counted = tree.counts.function_counted[index.instruction_function]
        runs = np.where(counted, tree.counts.instruction_runs, np.append(self._loop_s, 0)[loop] + 1e-9)
        in_tree = np.isin(region, tree.region_row)
        most = np.zeros(len(index.code.regions))
        np.maximum.at(most, region, runs)
        self._rows = rows = np.flatnonzero(in_tree & (runs > 0))
        self._code = _Facts(*(getattr(code, field.name)[rows] for field in fields(_Facts)))
        self._runs, self._counted = runs[rows], counted[rows]
        self._common = self._runs >= _RARE * most[region[rows]]

        self.vector = self._vectors(region[rows])
        self.parts = self._parts(self._vectors(loop[rows]))
        self.data_types = self._data_types()
        self.traits = self._traits()

    def _vectors(self, owner: Int) -> dict[int, Vector]:
        """An owner is vector code where vector instructions do most of its floating-point work, or else move most data.

        Scalar code too uses whole registers, to copy, clear or negate one value, and to copy small structures.
        """
        code, runs, size = self._code, self._runs, int(owner.max(initial=0)) + 2
        wide, owner = code.lanes > 1, owner + 1
        has_flop = sums(owner, code.flop * runs, size)[owner] > 0
        moved = (code.loaded + code.stored) * ~code.frame_slot
        weight = runs * np.where(has_flop, code.flop, moved + code.integer_ops * wide)
        is_vector = sums(owner, weight * wide, size) > sums(owner, weight * ~wide, size)
        rows = np.flatnonzero(wide & (weight > 0) & is_vector[owner])
        typed = is_any(code.operation[rows], *ARITHMETIC)
        rows = rows[np.lexsort((-code.lanes[rows], -runs[rows], ~typed, owner[rows]))]
        lanes = sums(owner[rows], code.lanes[rows] * runs[rows], size)
        active = sums(owner[rows], code.lanes[rows] * self._tree.counts.instruction_active[self._rows[rows]], size)
        later = sums(owner[rows], code.isa[rows] == "AVX2", size) > 0  # AVX2 keeps most of AVX's instructions
        found = {}
        for row in rows[np.unique(owner[rows], return_index=True)[1]].tolist():
            at = int(owner[row])
            isa = "AVX2" if code.isa[row] == "AVX" and later[at] else code.isa[row]
            mask_use = float(active[at] / lanes[at]) if self._counted[row] else None
            found[at - 1] = Vector(isa, int(code.lanes[row]), mask_use)
        return found

    def _parts(self, vectors: dict[int, Vector]) -> dict[int, list[Part]]:
        index, counts = self._tree.index, self._tree.counts
        loops, regions = index.code.loops, index.scope_region[index.loop_scope]
        headers = index.instruction_rows(loops.header)
        rows = np.flatnonzero(np.isin(regions, self._tree.region_row))
        trips, counted = counts.instruction_runs[headers], counts.function_counted[index.instruction_function[headers]]
        parts = defaultdict(list)
        for row, loop in zip(rows.tolist(), loops.take(rows).rows(), strict=True):
            ran = int(trips[row]) if counted[row] else None
            factor = loop.factor if loop.factor > 0 else None
            parts[int(regions[row])].append(
                Part(loop.part, loop.header & OFFSET_MASK, float(self._loop_s[row]), ran, vectors.get(row), factor)
            )
        return dict(parts)

    def _data_types(self) -> dict[int, tuple[str, ...]]:
        code = self._code
        # Scalar integer arithmetic is mostly the loop's own counting.
        rows = np.flatnonzero(self._common & ((code.flop > 0) | ((code.integer_ops > 0) & (code.lanes > 1))))
        names, element = np.unique(code.element[rows].astype(str), return_inverse=True)
        region = self._region[self._rows[rows]]
        first, group = group_rows(region, element)
        weight: Float = sums(group, self._runs[rows] * code.lanes[rows], len(first))
        types: dict[int, tuple[str, ...]] = defaultdict(tuple)
        for row in first[np.argsort(-weight, kind="stable")].tolist():
            types[int(region[row])] += (str(names[element[row]]),)
        return dict(types)

    def _traits(self) -> dict[int, tuple[str, ...]]:
        code = self._code
        in_loop = self._tree.index.region_is_loop[self._region[self._rows]]
        floating = is_any(code.element, "f16", "f32", "f64")
        marks: dict[str, Bool] = {name: code.operation == operation for name, operation in _TRAITS.items()}
        marks["conversion"] = (code.operation == "convert") & floating
        marks["spills"] = code.frame_slot & (code.stored > 0) & in_loop & (code.operation != "call")
        traits: dict[int, tuple[str, ...]] = defaultdict(tuple)
        for name, marked in marks.items():
            for region in np.unique(self._region[self._rows[marked & self._common]]).tolist():
                traits[region] += (name,)
        return dict(traits)
