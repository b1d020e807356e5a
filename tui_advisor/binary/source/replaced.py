"""Versions of a loop that are no longer loops: calls to memset or memcpy, or code that was unrolled completely."""

import re
from math import nan

from tui_advisor.binary import isa
from tui_advisor.binary.affine import uses_frame_slot
from tui_advisor.binary.graph import Block
from tui_advisor.binary.source.groups import Group
from tui_advisor.binary.source.parts import forward
from tui_advisor.binary.source.terms import ANY_TRIPS, Doubt, Tally, Terms
from tui_advisor.binary.source.witnesses import Witnesses, is_wide

_BULK_CALL = re.compile("mem(set|cpy|move)")
_USUAL_ELEMENT = 8  # bytes


def count_replaced(witnesses: Witnesses, group: Group, tally: Tally) -> list[Block]:
    """Adds their iterations or a doubt to an innermost loop's tally, and returns their blocks."""
    inside, beside = {block for part in group.parts for block in part.blocks}, set(group.beside)
    bulk, unrolled = [], []
    for block in sorted(beside & witnesses.blocks - group.copies.keys(), key=lambda block: block.order):
        callee = block.callee.symbol if block.callee else ""
        is_bulk = _BULK_CALL.search(callee) and witnesses.in_body(witnesses.nests.place(block))
        stored = witnesses.of_block(block)["store", None] or _vectors_stored(witnesses, block)
        # Vectors before a scalar loop are its body, unrolled completely.
        unseen = not group.copies and _is_scalar(group) and _vectors_stored(witnesses, block)
        leads = inside & forward([block], inside | beside) and not unseen
        if not (is_bulk or stored) or block in forward(inside, beside) or leads:
            continue
        if is_bulk:
            bulk.append(block)
        else:
            unrolled.append(block)
            tally.doubts.append(Doubt([[((block, None), stored / _USUAL_ELEMENT)]]))
    for block in (each for each in bulk if each not in forward(bulk, beside)):
        size = _bytes_passed(witnesses, group, block)
        tally.iterations.append(((block.last, None), 1 / size) if size else ((block, None), nan))
        unmetered: Terms = [((block, None), ANY_TRIPS), ((block.last, None), -ANY_TRIPS)]
        tally.doubts.append(Doubt([unmetered]))
    return bulk + unrolled


def _is_scalar(group: Group) -> bool:
    return not any(is_wide(each) for part in group.parts for each in part.instructions())


def _vectors_stored(witnesses: Witnesses, block: Block) -> int:
    """In bytes, at any place in the loop: they may have the header's."""
    nests = witnesses.nests
    wide = (each for each in block.instructions if is_wide(each) and not uses_frame_slot(nests.function, each))
    return sum(isa.work(each).stored for each in wide if witnesses.site.holds(nests.places.of[each.address]))


def _bytes_passed(witnesses: Witnesses, group: Group, call: Block) -> float:
    """In an iteration, by the store that a call stands for; 0 if that is not sure."""
    nests, frame = witnesses.nests, witnesses.site.frame
    statement = nests.statement(frame, nests.place(call))
    sizes = {
        stride / part.factor
        for part in group.parts
        for each, stride in witnesses.streams(part)
        if each.memory[0].writes and nests.statement(frame, nests.places.of[each.address]) == statement
    }
    return sizes.pop() if len(sizes) == 1 else 0
