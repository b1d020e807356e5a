"""Copies that no witness finds, since vector code does in every trip what scalar code does only under a condition."""

from collections import Counter, defaultdict
from collections.abc import Hashable

from tui_advisor.binary import isa
from tui_advisor.binary.affine import uses_frame_slot
from tui_advisor.binary.graph import Block
from tui_advisor.binary.source.groups import Group
from tui_advisor.binary.source.parts import forward
from tui_advisor.binary.source.witnesses import Witnesses

_FIRM = ("store", "multiply", "divide")


def add_missed_copies(witnesses: Witnesses, group: Group) -> None:
    """The parts must have their factors."""
    if max(part.factor for part in group.parts) > 1:
        group.copies = group.copies or _by_loads(witnesses, group)
        group.copies = _like_the_body(witnesses, group) | group.copies


def _like_the_body(witnesses: Witnesses, group: Group) -> dict[Block, float]:
    """Blocks that do all of the widest part's work, on fewer vectors."""
    main = max(group.parts, key=lambda part: part.factor)
    trip = {each: amount for each, amount in witnesses.of_trip(main).items() if each[1] and each[0] in _FIRM}
    found = {}
    if len(main.blocks) == 1 and any(kind == "store" for kind, _ in trip):
        for block in witnesses.blocks.intersection(group.beside):
            counts = {witnesses.of_block(block)[each] * main.factor / amount for each, amount in trip.items()}
            if len(counts) == 1 and 1 < (count := counts.pop()) <= main.factor and count.is_integer():
                found[block] = count
    return found


def _by_loads(witnesses: Witnesses, group: Group) -> dict[Block, float]:
    """What a condition loads has another column in each copy, but the same line and array."""
    main = max(group.parts, key=lambda part: part.factor)
    element = int(witnesses.stride(main) // main.factor)  # a scalar test may load only a byte of it
    rates: dict[Hashable, list[float]] = defaultdict(list)
    for part in group.parts:
        loads = {block: _loads(witnesses, block, element) for block in part.ordered}
        conditional = {key for block in loads if not part.always_runs(block) for key in loads[block]}
        conditional.update(key for block in loads for key in _loads(witnesses, block, element, masked=True))
        for key, size in sum(loads.values(), Counter()).items():
            rates[key] += [] if key in conditional else [size / part.factor]
    after = forward([block for part in group.parts for block in part.blocks], set(group.beside)) & witnesses.blocks
    beside = {block: _loads(witnesses, block, element) for block in after}
    choices = (
        {block: loads[key] / each[0] for block, loads in beside.items() if key in loads}
        for key, each in rates.items()
        if len(each) == len(group.parts) and len(set(each)) == 1
    )
    sound = (each for each in choices if all(count.is_integer() and count <= main.factor for count in each.values()))
    return max(sound, key=lambda copies: sum(copies.values()), default={})


def _loads(witnesses: Witnesses, block: Block, least: int, masked: bool = False) -> Counter[Hashable]:
    """The bytes that the body loads, by line and by array."""
    nests, found = witnesses.nests, Counter[Hashable]()
    for each in block.instructions:
        place, size = nests.places.of[each.address], isa.work(each).loaded
        moves = size and each.memory[0].base is not None and not uses_frame_slot(nests.function, each)
        if moves and witnesses.in_body(place) and (each.lane_mask is not None or not masked):
            keys = (place.frame, place.position.line), nests.variables.used_by(each.address)
            found.update(dict.fromkeys(filter(None, keys), max(size, least)))
    return found
