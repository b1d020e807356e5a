"""What ran in a loop without being followed: library calls, uninstrumented code, and paths the tracer never took."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tui_advisor.analysis.dependences.annotation_text import AnnotationText
from tui_advisor.analysis.dependences.evidence import Evidence
from tui_advisor.analysis.dependences.records import Finding
from tui_advisor.analysis.names import short_name
from tui_advisor.analysis.ragged import matching_rows
from tui_advisor.analysis.tree import CallTree
from tui_advisor.libraries import Effect, Role, library_call, spoken_name
from tui_advisor.project.tables import Int

_ORDERED = (Effect.IO, Effect.STATEFUL, Effect.MPI)
_HARMLESS = (Effect.MATH, Effect.PURE, Effect.ALLOCATE, Effect.LEAVE)


@dataclass(frozen=True, slots=True)
class _Gap:
    instruction: int  # row
    cause: Literal["ordered", "fork", "lock", "callee", "path"]
    sure: bool  # that it ran under this caller, and not only under another


class Unseen:
    def __init__(self, tree: CallTree, annotations: AnnotationText) -> None:
        self._tree, self._index = tree, tree.index
        code, counts = tree.index.code.instructions, tree.counts
        calls = (code.operation == "call") | (code.callee != 0) | (code.callee_symbol != "")
        own = tree.index.function_role[tree.index.instruction_function] == Role.USER
        matters = own & (calls | ((code.stored > 0) & ~code.frame_slot))
        kept = np.flatnonzero(matters[counts.executions.instruction] & (counts.executions.count > 0))
        share, rows = matching_rows(counts.cell_of_execution[kept], tree.shares.cell)
        ran = tree.shares.weight[share] > 0
        nodes, instructions = tree.shares.node[share][ran], counts.executions.instruction[kept[rows]][ran]
        covered, entered = self._followed()
        contexts = (trace.shard.contexts.address[~trace.shard.contexts.is_loop] for trace in tree.traces)
        self._entered_functions = {row for each in contexts for row in tree.index.function_rows(each).tolist()}
        here = np.isin(nodes * len(code) + instructions, covered)
        followed = here | (~tree.exact[nodes] & np.isin(instructions, covered % max(len(code), 1)))
        self._gaps: dict[int, list[_Gap]] = defaultdict(list)
        for at in np.flatnonzero(calls[instructions] | ~followed).tolist():
            node, row = int(nodes[at]), int(instructions[at])
            place = tree.index.location(row)
            if annotations.is_own_file(place) or (
                calls[row] and not code.callee_symbol[row] and annotations.is_annotation(place)
            ):
                continue
            sure = bool(tree.exact[node] or here[at])
            if calls[row] and (cause := self._of_call(row, row in entered, bool(followed[at]))):
                self._gaps[node].append(_Gap(row, cause, sure))
            elif not calls[row]:
                self._gaps[node].append(_Gap(row, "path", sure))
        self._nodes = np.array(sorted(self._gaps), np.int64)

    def add(self, evidence: Evidence, nodes: Int) -> None:
        index = self._index
        for top in nodes.tolist():
            first, last = np.searchsorted(self._nodes, (top, self._tree.end[top]))
            for gap in (gap for node in self._nodes[first:last].tolist() for gap in self._gaps[node]):
                place = index.location(gap.instruction)
                name, at = self._callee(gap.instruction), f" at {place}" if place else ""
                if gap.cause == "ordered":
                    basis: Literal["observed", "suspected"] = "observed" if gap.sure else "suspected"
                    evidence.findings.append(Finding("call", name, place, place, None, "library", basis))
                elif gap.cause == "fork":
                    evidence.doubt(f"It starts other threads{at}, whose accesses are not compared with its own.")
                elif gap.cause == "lock":
                    evidence.doubt(f"It synchronises with other threads through {name}{at}.")
                elif gap.cause == "callee":
                    evidence.doubt(f"It calls {name or 'a function'}{at}, which could not be followed.")
                else:
                    evidence.doubt(
                        f"The code{at} ran, but never in the iterations that were followed; try --exhaustive."
                    )

    def _followed(self) -> tuple[Int, set[int]]:
        """Pairs of node and instruction, as one number; and the calls whose callees were followed."""
        index, pairs, entered = self._index, [np.zeros(0, np.int64)], set()
        for trace in self._tree.traces:
            covered = trace.shard.covered.take(trace.node[trace.shard.covered.context] >= 0)
            block, rows = index.instructions_in_blocks(covered.block)
            nodes = self._tree.beside(trace.node[covered.context[block]], index.instruction_scope[rows])
            pairs.append(nodes * len(index.code.instructions) + rows)
            entered.update(index.instruction_rows(trace.shard.contexts.site).tolist())
        return np.concatenate(pairs), entered

    def _of_call(
        self, row: int, entered: bool, followed: bool
    ) -> Literal["ordered", "fork", "lock", "callee", "path"] | None:
        index = self._index
        symbol = index.code.instructions.callee_symbol[row]
        if not index.code.instructions.callee[row] and library_call(symbol).effect in _ORDERED:
            return "ordered"  # even in a library that is followed, as libgfortran is
        if own := [target for target in index.targets(row) if index.function_role[target] == Role.USER]:
            recursive = followed and self._entered_functions.issuperset(own)  # such calls get no context of their own
            return None if entered or recursive else "callee" if followed else "path"
        if not symbol:
            return None if entered else "callee" if followed else "path"
        known = library_call(symbol)
        if known.effect in _HARMLESS:
            return "path" if not followed and any(buffer.write for buffer in known.buffers) else None
        if known.effect in _ORDERED:
            return "ordered"
        return "fork" if known.effect is Effect.FORK else "lock" if known.effect is Effect.SYNCHRONISE else "callee"

    def _callee(self, row: int) -> str:
        index = self._index
        for target in index.targets(row):
            return short_name(index.code.regions.name[index.scope_region[index.function_scope[target]]])
        return spoken_name(str(index.code.instructions.callee_symbol[row]))
