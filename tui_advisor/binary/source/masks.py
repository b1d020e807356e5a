"""Vector trips in which a mask turns off the lanes beyond the loop's end."""

from tui_advisor.binary import isa
from tui_advisor.binary.affine import uses_frame_slot
from tui_advisor.binary.graph import Block
from tui_advisor.binary.isa import Instruction, registers
from tui_advisor.binary.source.groups import Group
from tui_advisor.binary.source.parts import forward
from tui_advisor.binary.source.terms import Terms, entries, scaled
from tui_advisor.binary.source.widths import is_wide
from tui_advisor.binary.source.witnesses import Witnesses


def correct_masked(witnesses: Witnesses, group: Group) -> None:
    """Such code masks every vector that it loads or stores, and no remainder follows it."""
    pieces = [(part.ordered, part.factor, entries(part.blocks)) for part in group.parts]
    pieces += [([block], count, [((block, None), 1.0)]) for block, count in group.copies.items() if not group.counted]
    for blocks, width, calls in pieces:
        accesses = _vector_accesses(witnesses, blocks) if width > 1 else []
        if not accesses or any(each.lane_mask is None for each in accesses):
            continue
        following = forward(blocks, {*group.beside, *(part.header for part in group.parts)})
        if any(others[0] in following and narrower < width for others, narrower, _ in pieces):
            continue
        if lanes := _active_lanes(witnesses, accesses):
            group.corrections += [((blocks[0], None), -width), *scaled(lanes, width)]
        else:
            group.corrections += scaled(calls, -width / 2)
            group.doubt += scaled(calls, width / 2)


def _vector_accesses(witnesses: Witnesses, blocks: list[Block]) -> list[Instruction]:
    wide = (each for block in blocks for each in block.instructions if is_wide(each))
    moving = (each for each in wide if (each.memory[0].base, each.memory[0].index) != (None, None))
    return [each for each in moving if not uses_frame_slot(witnesses.nests.function, each)]


def _active_lanes(witnesses: Witnesses, accesses: list[Instruction]) -> Terms:
    """The share of a trip's lanes that are on, at an access that no condition of the body masks further."""
    places = witnesses.nests.places.of
    for first in accesses:
        place, is_metered = places[first.address], (first.lane_mask or 0) >= registers.FIRST_MASK
        if is_metered and witnesses.nests.always_reaches(witnesses.site, place):
            alike = [each for each in accesses if places[each.address] == place]
            return [((each, None), 1 / sum(isa.work(other).lanes for other in alike)) for each in alike]
    return []
