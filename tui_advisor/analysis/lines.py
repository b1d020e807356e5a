"""Figures for each source line and each instruction."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tui_advisor.addresses import OFFSET_MASK
from tui_advisor.analysis.names import short_name
from tui_advisor.analysis.ragged import spans, subtree_sums, sums
from tui_advisor.analysis.records import AssemblyLine, LineFigures
from tui_advisor.analysis.regions import whole
from tui_advisor.analysis.tree import CallTree
from tui_advisor.project.code import InlinedCalls
from tui_advisor.project.survey import Frames
from tui_advisor.project.tables import Bool, Float, Int, find_rows


@dataclass(frozen=True, eq=False)
class FileFigures(Mapping[int, LineFigures]):
    """By line number: those that were sampled or that ran."""

    numbers: Int
    self_s: Float
    total_s: Float
    counts: Float  # executions, FLOP and bytes of each; NaN where they are not known

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[int]:
        yield from self.numbers.tolist()

    def __getitem__(self, number: int) -> LineFigures:
        at = self.numbers.searchsorted(number)
        if at == len(self) or self.numbers[at] != number:
            raise KeyError(number)
        return LineFigures(float(self.self_s[at]), float(self.total_s[at]), *map(whole, self.counts[at].tolist()))

    @property
    def by_heat(self) -> list[int]:
        """Those that took time, most self time first."""
        order = np.lexsort((-self.total_s, -self.self_s))
        numbers: list[int] = self.numbers[order[self.total_s[order] > 0]].tolist()
        return numbers


class SourceFigures:
    def __init__(self, tree: CallTree, frames: Frames) -> None:
        self._tree, self._frames = tree, frames
        self._lines: dict[str, FileFigures] = {}

    def lines(self, file: str) -> FileFigures:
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
                each.address & OFFSET_MASK, self._text(row), each.file, each.line, part,
                float(tree.instruction_s[row]), int(tree.counts.instruction_runs[row]) if self._counted[row] else None,
            )
            for row, part, each in zip(rows.tolist(), parts, index.code.instructions.take(rows).rows(), strict=True)
        ]  # fmt: skip

    def _text(self, row: int) -> str:
        """A call names its callee in place of an address."""
        index, code = self._tree.index, self._tree.index.code
        text: str = code.instructions.text[row]
        name = code.instructions.callee_symbol[row]
        if (callee := index.instruction_callee[row]) >= 0:
            name = code.regions.name[index.scope_region[index.function_scope[callee]]]
        return f"{text.partition(' ')[0]} {short_name(name)}" if text and name else text

    @cached_property
    def _counted(self) -> Bool:
        return self._tree.counts.function_counted[self._tree.index.instruction_function]

    def _sum_lines(self, file: str) -> FileFigures:
        tree, code = self._tree, self._tree.index.code.instructions
        in_file = (code.file == file) & (code.line > 0)
        rows = np.flatnonzero(in_file)
        calls = tree.index.code.inlined_calls
        calls = calls.take(calls.file == file)
        numbers = np.unique(np.concatenate([code.line[rows], calls.line]))
        line_of = np.full(len(code) + 1, -1)
        line_of[rows] = line = np.searchsorted(numbers, code.line[rows])
        self_s = sums(line, tree.instruction_s[rows], len(numbers))
        frame_line = line_of[tree.index.instruction_rows(self._frames.address)]
        on_line, (inlined, call) = np.flatnonzero(frame_line >= 0), self._frames_within(calls)
        lines = np.concatenate([frame_line[on_line], np.searchsorted(numbers, calls.line[call])])
        total_s = self._total_s(np.concatenate([on_line, inlined]), lines, len(numbers))
        most = np.zeros(len(numbers))
        np.maximum.at(most, line, tree.counts.instruction_runs[rows])
        flop = sums(line, code.flop[rows] * tree.counts.instruction_active[rows], len(numbers))
        ran = tree.counts.executions
        here = in_file[ran.instruction]
        moved = sums(line_of[ran.instruction[here]], ran.loaded[here] + ran.stored[here], len(numbers))
        missed_s = sums(line, tree.instruction_s[rows] * ~self._counted[rows], len(numbers))
        known = (sums(line, self._counted[rows], len(numbers)) > 0) & (missed_s == 0)
        counts = np.where(known[:, None], np.column_stack([most, flop, moved]), np.nan)
        kept = (total_s > 0) | (most > 0)
        return FileFigures(numbers[kept], self_s[kept], total_s[kept], counts[kept])

    @cached_property
    def _below_s(self) -> Float:
        return subtree_sums(self._frames.parent, self._frames.cpu_s)

    def _frames_within(self, calls: InlinedCalls) -> tuple[Int, Int]:
        """Pairs of a frame and a row of `calls` that holds its address."""
        order = np.argsort(self._frames.address)
        first, end = (self._frames.address[order].searchsorted(each) for each in (calls.start, calls.end))
        return order[spans(first, end - first)], np.repeat(np.arange(len(calls)), end - first)

    def _total_s(self, frames: Int, lines: Int, size: int) -> Float:
        """From pairs of a frame and its line. A sample counts once for a line, however often it is on its stack."""
        keys = np.unique(frames.astype(np.int64) * size + lines)
        frames, lines = np.divmod(keys, max(size, 1))
        outermost, pairs, above = np.ones(len(keys), bool), np.arange(len(keys)), frames
        while len(pairs):
            above = self._frames.parent[above].astype(np.int64)
            repeated = (above >= 0) & (find_rows(keys, above * size + lines[pairs]) >= 0)
            outermost[pairs[repeated]] = False
            undecided = (above >= 0) & ~repeated
            pairs, above = pairs[undecided], above[undecided]
        return sums(lines[outermost], self._below_s[frames[outermost]], size)
