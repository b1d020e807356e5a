"""Vector trips in which a mask turns off the lanes beyond the loop's end."""

from collections import defaultdict

from tui_advisor.binary import isa
from tui_advisor.binary.affine import uses_frame_slot
from tui_advisor.binary.graph import Block
from tui_advisor.binary.isa import Instruction, Operation, registers
from tui_advisor.binary.source.groups import Group
from tui_advisor.binary.source.parts import forward
from tui_advisor.binary.source.places import Place
from tui_advisor.binary.source.terms import Terms, entries, scaled
from tui_advisor.binary.source.witnesses import Witnesses, is_wide


def correct_masked(witnesses: Witnesses, group: Group) -> None:
    if witnesses.site.extent.intrinsics or any(map(witnesses.uses_intrinsics, group.parts)):
        return  # the masks are the programmer's
    pieces = [(part.ordered, part.factor, entries(part.blocks)) for part in group.parts]
    pieces += [([block], count, [((block, None), 1.0)]) for block, count in group.copies.items() if not group.counted]
    in_loops = [each for part in group.parts for each in _vector_accesses(witnesses, part.ordered)]
    unmasked = [(blocks[0], width) for blocks, width, _ in pieces if not masks_its_tail(witnesses, blocks)]
    headers = {part.header for part in group.parts}
    for blocks, width, calls in pieces:
        accesses = _vector_accesses(witnesses, blocks) if width > 1 else []
        following = forward(blocks, headers.union(group.beside))
        # One last iteration may be kept scalar, so as not to load the gap beyond its elements.
        rest = [(each, count) for each, count in unmasked if each in following and count < width]
        only_one = len(rest) == 1 and rest[0][1] == 1 and rest[0][0] not in headers
        is_copy, compares = blocks[0] in group.copies, compared_lanes(blocks) > 0
        may_vary = is_copy or compares or not any(map(_is_metered, accesses))
        ends = _all_masked(accesses) and may_vary and (not rest or (only_one and compares))
        lanes = _stored_in_part(witnesses, accesses, in_loops) if is_copy else []
        lanes = lanes or (_always_made(witnesses, accesses) if ends else [])
        if lanes := lanes or (_first_made(accesses, in_loops, width) if is_copy else []):
            group.corrections += [((blocks[0], None), -width), *scaled(_active_share(lanes, blocks[0]), width)]
        elif ends:
            group.corrections += scaled(calls, -width / 2)
            group.doubt += scaled(calls, width / 2)
        elif not witnesses.site.extent.control and _mixes_stores(accesses):  # each row ends in a short vector
            group.doubt += [((blocks[0], None), width)]


def masks_its_tail(witnesses: Witnesses, blocks: list[Block]) -> bool:
    """Then its lanes are iterations, though any number of those is possible."""
    masked = not witnesses.site.extent.intrinsics and _all_masked(_vector_accesses(witnesses, blocks))
    return masked and compared_lanes(blocks) > 0


def _vector_accesses(witnesses: Witnesses, blocks: list[Block]) -> list[Instruction]:
    wide = (each for block in blocks for each in block.instructions if is_wide(each))
    moving = (each for each in wide if _is_metered(each) or (each.memory[0].base, each.memory[0].index) != (None, None))
    return [each for each in moving if not uses_frame_slot(witnesses.nests.function, each)]


def _all_masked(accesses: list[Instruction]) -> bool:
    return bool(accesses) and all(each.lane_mask is not None for each in accesses)


def _is_metered(access: Instruction) -> bool:
    return (access.lane_mask or 0) >= registers.FIRST_MASK


def _mixes_stores(accesses: list[Instruction]) -> bool:
    return len({_is_metered(each) for each in accesses if each.memory[0].writes}) > 1


def compared_lanes(blocks: list[Block]) -> int:
    """Of the masks that are made by comparing integers. That of a gap between elements is a constant."""
    masks = (each for block in blocks for each in block.instructions if each.writes & registers.MASKS)
    works = (isa.work(each) for each in masks if each.reads & registers.VECTOR)
    return sum(work.lanes for work in works if work.operation is Operation.COMPARE and work.element.startswith("i"))


def _by_place(witnesses: Witnesses, accesses: list[Instruction]) -> dict[Place, list[Instruction]]:
    found = defaultdict(list)
    for each in accesses:
        found[witnesses.nests.places.of[each.address]].append(each)
    return found


def _always_made(witnesses: Witnesses, accesses: list[Instruction]) -> list[Instruction]:
    """Those at a place that no condition of the body masks further."""
    for place, alike in _by_place(witnesses, accesses).items():
        if _is_metered(alike[0]) and witnesses.nests.always_reaches(witnesses.site, place):
            return alike
    return []


def _stored_in_part(
    witnesses: Witnesses, accesses: list[Instruction], in_loops: list[Instruction]
) -> list[Instruction]:
    """A copy's stores at a place that needs no mask for whole vectors, so that a mask there is the tail's."""
    looped = _by_place(witnesses, [each for each in in_loops if each.memory[0].writes])
    for place, alike in _by_place(witnesses, [each for each in accesses if each.memory[0].writes]).items():
        whole = looped.get(place) or [each for each in alike if each.lane_mask is None]
        if whole and all(each.lane_mask is None for each in whole) and any(map(_is_metered, alike)):
            return alike
    return []


def _first_made(accesses: list[Instruction], in_loops: list[Instruction], width: float) -> list[Instruction]:
    """A copy's first load, which no data can have masked yet, if the loop makes its own without a mask."""
    if not _all_masked(accesses) or not in_loops or in_loops[0].lane_mask is not None:
        return []
    work = isa.work(accesses[0])
    return accesses[:1] if _is_metered(accesses[0]) and work.loaded and work.lanes == width else []


def _active_share(accesses: list[Instruction], block: Block) -> Terms:
    """Of their lanes, by the bytes that those move."""
    sizes = {each: max(isa.work(each).loaded, isa.work(each).stored) for each in accesses}
    terms: Terms = [
        ((each, None), size / isa.work(each).lanes) if _is_metered(each) else ((block, None), size)
        for each, size in sizes.items()
    ]
    return scaled(terms, 1 / sum(sizes.values()))
