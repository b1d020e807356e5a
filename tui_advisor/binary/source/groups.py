"""The code that one call of a source loop can run."""

from dataclasses import dataclass, field

from tui_advisor.binary.graph import Block
from tui_advisor.binary.source.parts import Part
from tui_advisor.binary.source.terms import Terms


@dataclass
class Group:
    """The parts of a source loop that lie directly in one part of an outer loop, and the copies beside them."""

    parts: list[Part]
    beside: list[Block]  # in the same part as the group, and in no further loop
    copies: dict[Block, float] = field(default_factory=dict)  # iterations in one run of the block
    jam: int = 1  # iterations of the outer loop that share each of these
    counted: bool = False  # the iterations within the parts are among `copies` too
    corrections: Terms = field(default_factory=list)  # to the iterations
    doubt: Terms = field(default_factory=list)  # how far the iterations may then be off
