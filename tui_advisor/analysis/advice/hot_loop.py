"""All that the rules of advice ask about one loop, or one function that a loop calls."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from tui_advisor.addresses import OFFSET_BITS
from tui_advisor.analysis.code_index import is_any
from tui_advisor.analysis.dependences.records import Dependence
from tui_advisor.analysis.memory.records import Access
from tui_advisor.analysis.records import Location, Region
from tui_advisor.analysis.roofline.limits import CHAIN, FAULTS, ISSUE, LATENCY
from tui_advisor.analysis.roofline.records import Bottleneck, Limit
from tui_advisor.analysis.source_text import SourceFile
from tui_advisor.analysis.work import Executions
from tui_advisor.libraries import Role
from tui_advisor.project.code import Instructions
from tui_advisor.project.tables import Bool

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile


def _is_memory(limit: Limit) -> bool:
    return limit.name in (LATENCY, FAULTS) or (limit.kind == "memory" and limit.name != "L1")


@dataclass
class HotLoop:
    profile: Profile
    region: Region

    @cached_property
    def node(self) -> int:
        """Of the call path with most time."""
        nodes = self.profile.tree.nodes_of(self.region.id)
        return int(nodes[self.profile.tree.total_s[nodes].argmax()])

    @cached_property
    def ran(self) -> Executions:
        return self.profile.tree.executions(self.profile.tree.nodes_of(self.region.id))

    @cached_property
    def code(self) -> Instructions:
        """A row for each row of `ran`."""
        return self.profile.code.instructions.take(self.ran.instruction)

    @cached_property
    def usual(self) -> Bool:
        """The instructions that run in a fair share of its iterations."""
        return self.ran.count >= 0.1 * float(self.ran.count.max(initial=0))

    @cached_property
    def accesses(self) -> list[Access]:
        return [each for each in self.profile.accesses.repeated(self.node) if each.bytes]

    @property
    def innermost(self) -> bool:
        """No loop of the program's runs inside it, in a callee either."""
        tree = self.profile.tree
        inside = slice(self.node + 1, tree.end[self.node])
        own_code = tree.index.function_role[tree.function_row[inside]] == Role.USER
        return self.region.innermost and not (tree.is_loop[inside] & own_code).any()

    @property
    def bottleneck(self) -> Bottleneck | None:
        return self.profile.roofline.bottleneck(self.region.id)

    @property
    def dependence(self) -> Dependence | None:
        return self.profile.dependences.get(self.region.id)

    @property
    def parallel(self) -> bool:
        return bool(self.dependence and self.dependence.parallel)

    @cached_property
    def in_file(self) -> Bool:
        """Of all instructions, those of its source file, or else of its module: they show how it was built."""
        everything = self.profile.code.instructions
        same: Bool = everything.address >> OFFSET_BITS == self.code.address[0] >> OFFSET_BITS
        return same & is_any(everything.file, self.region.file or "", self.code.file[0])

    @property
    def trips(self) -> float:
        return (self.region.iterations or 0) / (self.region.calls or 1)

    @property
    def host_lanes(self) -> int:
        """Of its commonest type in the host's widest vectors."""
        bits = int(self.region.data_types[0][1:]) if self.region.data_types else 32
        return 8 * (self.profile.machine.host.vector_bytes if self.profile.machine else 16) // bits

    def core_gain_s(self, fewer: float, without: str = "") -> float:
        """The most that so many times fewer instructions could save; nothing if it waits for memory."""
        bottleneck = self.bottleneck
        if not bottleneck or not bottleneck.is_sure or _is_memory(bottleneck.bound):
            return 0.0
        floor_s = max((limit.least_s for limit in bottleneck.limits if _is_memory(limit)), default=0.0)
        return min(self.layout_gain_s(fewer, without), max(0.0, bottleneck.elapsed_s - floor_s))

    def layout_gain_s(self, fewer: float = 1, without: str = "") -> float:
        """The most to save with the least traffic that its data allows, and so many times fewer instructions."""
        assert self.bottleneck
        # Vectors come with unrolling, and with loads that are kept in registers.
        eased = {ISSUE: 2 * fewer, "L1": 2, CHAIN: float("inf")} if fewer > 1 else {}
        kept = (limit for limit in self.bottleneck.limits if not _is_memory(limit) and limit.name != without)
        floors = (limit.least_s / eased.get(limit.name, fewer) for limit in kept)
        return max(0.0, self.bottleneck.elapsed_s - max([self.bottleneck.ideal_s, *floors]))

    @property
    def vector_gain(self) -> float:
        """How many times fewer instructions the host's widest vectors would need."""
        return self.host_lanes / (self.region.vector.lanes if self.region.vector else 1)

    @cached_property
    def directive(self) -> str:
        """The OpenMP directive on the line before it, whether or not the build heeded it."""
        source = self.profile.result.source(self.region.file or "") or ""
        before = [line for line in source.split("\n")[: (self.region.line or 1) - 1] if line.strip()]
        found = before and re.match(r"\s*(?:#\s*pragma\s+|!\$)omp\s+(.*)", before[-1], re.IGNORECASE)
        return found[1].lower() if found else ""

    def name(self, access: Access) -> str:
        """A block of memory has other names elsewhere, so only one that is sure to be recognised is used."""
        objects = access.objects
        is_plain = len(objects) == 1 and objects[0].kind in ("heap", "static", "mapped")
        known = is_plain or self.profile.code.instructions.variable[access.instruction]
        return access.variable if known else f"the array at {self.place(access)}"

    def region_at(self, node: int) -> Region:
        return self.profile.regions[int(self.profile.tree.region[node])]

    def hottest(self, instructions: Bool) -> Location | str:
        """Where the most often run of these instructions is."""
        row = self.ran.instruction[(self.ran.count * instructions).argmax()]
        return self.profile.index.location(int(row)) or self.region.place

    def place(self, access: Access) -> Location | str:
        return self.profile.index.location(access.instruction) or self.region.place

    def in_dialect(self, clause: str) -> str:
        """An OpenMP directive as the loop's language spells it."""
        return f"`!$omp {clause.replace(' for', ' do')}`" if self.region.is_fortran else f"`#pragma omp {clause}`"

    @property
    def simd(self) -> str:
        """What to add, to say that its iterations may share a vector."""
        clause = "simd" + self.reduction_clauses()
        if self.region.explicit:
            return "`simd` to its OpenMP directive"
        return self.in_dialect(clause) + " to a `do` loop written in its place," * self._is_array_statement

    @property
    def _is_array_statement(self) -> bool:
        file = self.region.file or ""
        source = SourceFile.of(file, self.profile.result.source(file))
        return source.fortran and bool(source.text) and not source.loop(self.region.line or 1)

    def reduction_clauses(self) -> str:
        found = self.dependence.reductions if self.dependence else ()
        clauses = set()
        for each in found:
            name = each.variable if each.variable.isidentifier() else "<VARIABLE>"
            clauses.add(f" reduction({each.operator}:{name}{'[:<LENGTH>]' * bool(each.array)})")
        return "".join(sorted(clauses))
