"""All that the rules of advice ask about one loop."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from tui_advisor.addresses import OFFSET_BITS
from tui_advisor.analysis.code_index import is_any
from tui_advisor.analysis.dependences.records import Dependence
from tui_advisor.analysis.memory.records import Access
from tui_advisor.analysis.records import Location, Region
from tui_advisor.analysis.roofline.records import Bottleneck
from tui_advisor.analysis.work import Executions
from tui_advisor.libraries import Role
from tui_advisor.project.code import Instructions
from tui_advisor.project.tables import Bool

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile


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
        """Its own, less spills, and less those that it makes before its first iteration or after its last."""
        own = self.profile.accesses.of(self.node)
        return [
            each
            for each in own
            if not each.frame_slot and each.bytes and each.steps and each.steps[0].node == self.node
        ]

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

    @property
    def core_gain_s(self) -> float:
        """The most that better instructions could save while its traffic stays as it is; nothing if that binds it."""
        if not (bottleneck := self.bottleneck) or not bottleneck.is_sure:
            return 0.0
        outer = [limit for limit in bottleneck.limits if limit.kind == "memory" and limit.name != "L1"]
        if bottleneck.bound in outer:
            return 0.0
        return max(0.0, bottleneck.elapsed_s - max([bottleneck.ideal_s, *(limit.least_s for limit in outer)]))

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

    def reduction_clauses(self) -> str:
        found = self.dependence.reductions if self.dependence else ()
        clauses = set()
        for each in found:
            name = each.variable if each.variable.isidentifier() else "<VARIABLE>"
            clauses.add(f" reduction({each.operator}:{name}{'[:<LENGTH>]' * bool(each.array)})")
        return "".join(sorted(clauses))
