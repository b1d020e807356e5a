"""What the code itself says of a loop: the values that cross its trips in registers and frame slots."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from tui_advisor.analysis.dependences.evidence import Evidence
from tui_advisor.analysis.dependences.loop_text import LoopText, read_loop, variable_at
from tui_advisor.analysis.dependences.overlap import Sweep, only_bytes
from tui_advisor.analysis.dependences.records import Finding, Private, Reduction
from tui_advisor.analysis.ragged import matching_rows
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.tree import CallTree
from tui_advisor.project.code import Loops
from tui_advisor.project.tables import find_rows


class Dataflow:
    def __init__(self, tree: CallTree, source: Callable[[str], str | None]) -> None:
        self._source = source
        self._tree, self._index = tree, tree.index
        self._roles: dict[tuple[str, int], dict[int, str]] = defaultdict(dict)
        for each in tree.index.code.roles.rows():
            self._roles[each.role, each.loop][each.instruction] = each.operator
        self.followed_slots = {*self.with_role("slot"), *self.with_role("temporary")}
        amounts = tree.counts.shard.amounts
        self.masked: set[int] = set(amounts.instruction[amounts.lanes >= 0].tolist())
        runs = tree.counts.shard.runs
        edges = runs.take(runs.target != 0)
        self._taken = set(zip(edges.source.tolist(), edges.target.tolist(), strict=True))

        loop_of = tree.index.code.instructions.loop[tree.index.instruction_rows(edges.source)]
        back = loop_of == edges.target
        self.tested_at_end: set[int] = set(
            edges.target[back & np.isin(edges.source, edges.source[~back])].tolist()
        )  # machine loops

    def with_role(self, role: str, loop: int = 0) -> dict[int, str]:
        """Instructions, with their operators. See `code.Roles`."""
        return self._roles.get((role, loop), {})

    def narrowed(self, sweep: Sweep, access: Any) -> Sweep:
        """Without the lanes that a vector load drops."""
        used = self.with_role("lanes").get(access.instruction)
        return only_bytes(sweep, used) if used else sweep

    def runs(self, address: int) -> float:
        return float(self._tree.counts.instruction_runs[self._index.instruction_row(address)])

    def text(self, region: Region) -> LoopText:
        return read_loop(self._source, region)

    def add(self, evidence: Evidence, loops: Loops, region: Region) -> None:
        """For the machine loops of one source loop."""
        recurrences, location = self._index.code.recurrences, self._index.location_at
        ran = {loop.header for loop in loops.rows() if self._ran(loop.header)}
        # A remainder is the same code as the body, where unrolling may have hidden a recurrence with a short period.
        idle = {loop.header for loop in loops.rows() if loop.part == "remainder"} - ran if ran else set()
        for each in recurrences.take(matching_rows(recurrences.loop, loops.header)[1]).rows():
            if each.kind in ("reduction", "carried", "overwritten"):
                each = each._replace(variable=variable_at(self._source, location(each.write), each.variable))
            if each.loop not in ran and not (each.loop in idle and each.kind == "carried" and each.variable):
                continue
            if each.kind == "unknown":
                evidence.doubt(f"Its registers could not be followed, because {each.operator}.")
            elif each.kind == "reduction":
                stores = tuple(self.with_role("partial", each.loop))
                evidence.reductions.append(Reduction(each.variable, each.operator, location(each.write), False, stores))
            elif each.kind == "private" and each.variable:
                evidence.privates.append(Private(each.variable, location(each.write), None, last=True))
            elif each.kind == "reload":
                # `previous = a[i]` compiles to just what a compiler makes of `a[i - 1]`.
                for name, how in self.text(region).assigned.items():
                    if how.read_before and not how.updates and not self._is_accounted_for(name, loops):
                        places = location(each.write), location(each.read)
                        evidence.findings.append(Finding("raw", name, *places, 1, "scalar", "code"))
            elif each.kind == "exit" and self._leaves_source_loop(each):
                at = location(each.read)
                evidence.findings.append(Finding("exit", "", at, at, None, "control", "code"))
            elif each.kind in ("carried", "overwritten") and (each.loop in idle or self._ran(each.write)):
                earlier = location(each.write)
                if each.kind == "carried":
                    finding = Finding("raw", each.variable, earlier, location(each.read), 1, "scalar", "code")
                else:
                    finding = Finding("waw", each.variable, earlier, earlier, None, "scalar", "code")
                evidence.findings.append(finding)

    def _is_accounted_for(self, variable: str, loops: Loops) -> bool:
        recurrences = self._index.code.recurrences
        own = recurrences.take(matching_rows(recurrences.loop, loops.header)[1])
        return any(each.variable == variable and each.kind in ("induction", "reduction") for each in own.rows())

    def _ran(self, address: int) -> bool:
        row = self._index.instruction_row(address)
        counts = self._tree.counts
        return bool(counts.instruction_runs[row] or not counts.function_counted[self._index.instruction_function[row]])

    def _leaves_source_loop(self, way_out: Any) -> bool:
        """Whether an exit was taken, and not merely to another machine loop round it that is part of the same one."""
        code = self._index.code
        if (int(code.instructions.block[self._index.instruction_row(way_out.read)]), way_out.write) not in self._taken:
            return False
        own, onward = find_rows(
            code.loops.header,
            np.array([way_out.loop, code.instructions.loop[self._index.instruction_row(way_out.write)]]),
        )
        return onward < 0 or bool(code.loops.scope[own] != code.loops.scope[onward])
