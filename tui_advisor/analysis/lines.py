"""Figures for each source line and each instruction."""

from functools import cached_property

import numpy as np

from tui_advisor.addresses import OFFSET_MASK
from tui_advisor.analysis.ragged import sums
from tui_advisor.analysis.records import AssemblyLine, LineFigures
from tui_advisor.analysis.tree import CallTree
from tui_advisor.project.survey import Frames
from tui_advisor.project.tables import Bool, Float, find_rows


class SourceFigures:
    def __init__(self, tree: CallTree, frames: Frames) -> None:
        self._tree, self._frames = tree, frames
        self._lines: dict[str, dict[int, LineFigures]] = {}

    def lines(self, file: str) -> dict[int, LineFigures]:
        """By line number: those that were sampled or that ran."""
        if file not in self._lines:
            self._lines[file] = self._sum_lines(file)
        return self._lines[file]

    def assembly(self, region: int) -> list[AssemblyLine]:
        """The instructions of the region and of the loops inside it, in each compiled copy that ran."""
        tree, index = self._tree, self._tree.index
        inside = np.zeros(len(index.code.scopes) + 1, bool)
        inside[tree.scope_row[tree.nodes_of(region)]] = True
        while (inner := inside[index.scope_parent] & ~inside[:-1]).any():
            inside[:-1] |= inner
        rows = np.flatnonzero(inside[index.instruction_scope])
        parts = np.append(index.code.loops.part, "")[index.instruction_loop[rows]]
        return [
            AssemblyLine(
                each.address & OFFSET_MASK, each.text, each.file, each.line, part, each.address == each.block,
                float(tree.instruction_s[row]), int(tree.counts.instruction_runs[row]) if self._counted[row] else None,
            )
            for row, part, each in zip(rows, parts, index.code.instructions.take(rows).rows(), strict=True)
        ]  # fmt: skip

    @cached_property
    def _counted(self) -> Bool:
        return self._tree.counts.function_counted[self._tree.index.instruction_function]

    def _sum_lines(self, file: str) -> dict[int, LineFigures]:
        tree, code = self._tree, self._tree.index.code.instructions
        in_file = (code.file == file) & (code.line > 0)
        rows = np.flatnonzero(in_file)
        numbers, line = np.unique(code.line[rows], return_inverse=True)
        line_of = np.append(np.where(in_file, find_rows(numbers, code.line), -1), -1)
        self_s = sums(line, tree.instruction_s[rows], len(numbers))
        total_s = self._total_s(line_of[tree.index.instruction_rows(self._frames.address)].tolist(), len(numbers))
        most = np.zeros(len(numbers))
        np.maximum.at(most, line, tree.counts.instruction_runs[rows])
        ran = tree.counts.executions.take(in_file[tree.counts.executions.instruction])
        flop = sums(line_of[ran.instruction], code.flop[ran.instruction] * ran.active, len(numbers))
        moved = sums(line_of[ran.instruction], ran.loaded + ran.stored, len(numbers))
        missed_s = sums(line, tree.instruction_s[rows] * ~self._counted[rows], len(numbers))
        known = (sums(line, self._counted[rows], len(numbers)) > 0) & (missed_s == 0)
        return {
            int(numbers[at]): LineFigures(
                float(self_s[at]),
                float(total_s[at]),
                *(round(each[at]) if known[at] else None for each in (most, flop, moved)),
            )
            for at in np.flatnonzero((total_s > 0) | (most > 0))
        }

    def _total_s(self, frame_line: list[int], lines: int) -> Float:
        """Each sample counts once for each line on its stack, however often the line is there."""
        total_s, parent = np.zeros(lines), self._frames.parent.tolist()
        on_stack: list[frozenset[int]] = [frozenset()] * (len(parent) + 1)
        for frame, (line, seconds) in enumerate(zip(frame_line, self._frames.cpu_s.tolist(), strict=True)):
            above = on_stack[parent[frame]]
            on_stack[frame] = above if line < 0 or line in above else above | {line}
            if seconds and on_stack[frame]:
                total_s[list(on_stack[frame])] += seconds
        return total_s
