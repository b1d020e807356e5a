"""One function's instrumented code, not yet tied to a place, to its counters or to copies of its callees."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from tui_advisor.binary.isa.x86_64.assembler import Fixup


@dataclass(frozen=True, slots=True)
class Link:
    """A direct call or tail call to another instrumented function."""

    end: int  # of the instruction, whose last four bytes the linker fills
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
