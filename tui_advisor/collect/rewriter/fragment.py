"""One function's instrumented code, not yet tied to a place, to its counters or to copies of its callees."""

from collections.abc import Container, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from tui_advisor.binary.isa.x86_64.assembler import Fixup


class Order(NamedTuple):
    """All that a fragment depends on besides its module. Addresses are those of the module's file."""

    function: int
    traps: tuple[int, ...] = ()  # the blocks that count the iterations for --steps
    rare: tuple[int, ...] = ()  # the blocks that a sample of a loop's trips would miss
    roles: tuple[tuple[int, str, str], ...] = ()  # instruction, role and operator, as in the code map
    timed: tuple[tuple[int, int], ...] = ()  # the headers of the loops to time, and their numbers


@dataclass(frozen=True, slots=True)
class Link:
    """A direct call or tail call to a function of the same module."""

    end: int  # of the instruction, whose last four bytes lead to the original until the linker fills them
    site: int
    callee: int
    entry: Hashable  # which of the callee's `entries`


@dataclass
class Fragment:
    function: int
    code: bytes = b""
    fixups: dict[Fixup, list[int]] = field(default_factory=dict)
    entries: dict[Hashable, int] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)
    calls: list[tuple[int, int, int]] = field(default_factory=list)  # start, end, and the original's return address
    patches: list[tuple[int, int]] = field(default_factory=list)  # an address in the original, and where it now leads
    address_fields: list[tuple[int, int, int]] = field(default_factory=list)  # of generated code; see the assembler

    def keep_links(self, instrumented: Container[int]) -> None:
        """Calls to any other function go to its original."""
        unlinked = [link.end - 4 for link in self.links if link.callee not in instrumented]
        self.fixups[Fixup.TO_MODULE] = self.fixups.get(Fixup.TO_MODULE, []) + unlinked
        self.links = [link for link in self.links if link.callee in instrumented]
