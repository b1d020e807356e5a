"""Loops that can be left early. Only the body's first branch is met by every iteration, however they were rotated."""

from collections import Counter

from tui_advisor.binary import isa
from tui_advisor.binary.graph import Block
from tui_advisor.binary.isa import Flow, Operation
from tui_advisor.binary.source.groups import Group
from tui_advisor.binary.source.parts import Part, forward, goes_round
from tui_advisor.binary.source.places import Place
from tui_advisor.binary.source.terms import entries, scaled
from tui_advisor.binary.source.witnesses import Witness, Witnesses


def count_by_first_branch(witnesses: Witnesses, group: Group) -> bool:
    """Sets the group's `copies` to the blocks that start an iteration's first test, if those can be told."""
    place = witnesses.nests.place

    def in_body(block: Block) -> bool:
        return block.last.flow is Flow.BRANCH and witnesses.in_body(place(block))

    def leaves_early(part: Part) -> bool:
        return (len(part.exits) > 1 or witnesses.site.extent.leaves) and any(in_body(block) for block, _ in part.exits)

    scans = {part: width for part in group.parts if (width := _scan_width(witnesses, part))}
    scalar = [part for part in group.parts if part not in scans]
    if not scans and not any(map(leaves_early, scalar)):
        return False
    branches = [place(block) for part in group.parts for block in part.ordered if in_body(block)]
    first = min(branches, key=lambda branch: [position[1:] for _, position in branch.chain()], default=None)
    for by_loads in (True, False):
        found = {part: _starts(witnesses, part.ordered, first, by_loads) for part in scalar}
        if all(_fits(witnesses, part, blocks) for part, blocks in found.items()):
            break
    else:
        group.doubt += (term for part, width in scans.items() for term in scaled(entries(part.blocks), width))
        return False
    for part, blocks in found.items():
        part.factor = len(blocks)
        group.copies.update(dict.fromkeys(blocks, 1))
    group.copies.update(dict.fromkeys(_peeled_starts(witnesses, group, first, by_loads), 1))
    for part, width in scans.items():
        _count_scan(witnesses, group, part, width)
    group.counted = True
    return True


def tested_copies(witnesses: Witnesses, part: Part, voters: list[Witness]) -> int:
    """A loop of unknown length is unrolled by repeating its test with each copy of its body."""
    place = witnesses.nests.place
    tests = Counter(place(block) for block, _ in part.exits if witnesses.site.controls(place(block)))
    trip = [witnesses.of_trip(part)[each] for each in voters if each[1]]
    if part.children or not trip or max(tests.values(), default=0) < 2:
        return 1
    blocks = [block for block in part.ordered if part.always_runs(block)]
    counts = Counter(sum(each in witnesses.of_block(block, True) for block in blocks) for each in voters if each[1])
    copies = counts.most_common(1)[0][0]
    return copies if 1 < copies <= max(tests.values()) and 3 * counts[copies] >= 2 * len(trip) else 1


def _starts(witnesses: Witnesses, blocks: list[Block], first: Place | None, by_loads: bool) -> list[Block]:
    """A comparison of floats, or a condition with several terms, is a run of branches at one place.

    So are the tests of successive iterations, which `by_loads` tells apart by their loading the same again.
    """

    def is_first(block: Block) -> bool:
        return block.last.flow is Flow.BRANCH and witnesses.nests.place(block) == first and not _compares_lanes(block)

    start_of: dict[Block, Block] = {}
    for block in filter(is_first, blocks):
        start = start_of.get(block.predecessors[0]) if len(block.predecessors) == 1 else None
        if start and not (by_loads and _loads(witnesses, block) & _loads(witnesses, start)):
            start_of[block] = start
        elif start or _loads(witnesses, block) or witnesses.nests.places.locates_branch(block):
            start_of[block] = block
    return list(dict.fromkeys(start_of.values()))


def _peeled_starts(witnesses: Witnesses, group: Group, first: Place | None, by_loads: bool) -> list[Block]:
    """Other tests before a loop may have the same place, but they load nothing or cannot end the call."""
    inside = {block for part in group.parts for block in part.blocks}
    models, onward = [*group.copies] or [part.header for part in group.parts], inside.union(group.beside)
    loads = all(_loads(witnesses, block) for block in models)
    leaves = all(not inside.issuperset(block.successors) for block in models)
    return [
        block
        for block in _starts(witnesses, group.beside, first, by_loads)
        if not loads or _loads(witnesses, block)
        if not leaves
        or any(goes_round(block, to) or inside.isdisjoint({to} | forward([to], onward)) for to in block.successors)
    ]


def _loads(witnesses: Witnesses, block: Block) -> set[Witness]:
    return {witness for witness in witnesses.of_block(block) if witness[0] == "load" and witness[1]}


def _fits(witnesses: Witnesses, part: Part, starts: list[Block]) -> bool:
    """Whether a trip can be that many iterations."""
    if not starts or not all(map(part.always_runs, starts)) or (witnesses.stride(part) or len(starts)) % len(starts):
        return False
    tests = Counter(witnesses.nests.place(block) for block in part.tests if part.always_runs(block))
    if any(count > 2 * len(starts) for place, count in tests.items() if witnesses.site.controls(place)):
        return False  # it was unrolled, and the branch is left in one copy only
    return not starts[1:] or all(
        stride >= len(starts) * each.memory[0].size for each, stride in witnesses.streams(part)
    )


def _compares_lanes(block: Block) -> bool:
    return any(work.operation is Operation.COMPARE and work.lanes > 1 for work in map(isa.work, block.instructions))


def _scan_width(witnesses: Witnesses, part: Part) -> int:
    """The elements in a trip of a vector loop that leaves when any of them meets a condition; else 0."""
    if len(part.exits) < 2 or not any(_compares_lanes(block) for block, _ in part.exits if block not in part.latches):
        return 0
    if witnesses.uses_intrinsics(part):
        return 0
    works = map(isa.work, part.instructions())
    bits = [int(w.element[1:]) for w in works if w.operation is Operation.COMPARE and w.lanes > 1 and w.element]
    return 8 * witnesses.stride(part) // min(bits) if bits else 0


def _count_scan(witnesses: Witnesses, group: Group, part: Part, width: int) -> None:
    """The trip that finds something is done again by scalar code, or else ends at a lane that is not known."""
    scalar, onward = set(group.copies), {*group.beside, *(block for each in group.parts for block in each.blocks)}
    part.factor = group.copies[part.header] = width
    for block, to in part.exits:
        if _compares_lanes(block):
            is_redone = not scalar.isdisjoint({to} | forward([to], onward))
            group.corrections.append(((block, to), -width if is_redone else (1 - width) / 2))
            group.doubt += [] if is_redone else [((block, to), width / 2)]
    if not scalar:  # the peeled and left-over iterations went unseen
        group.doubt += scaled(entries(part.blocks), width)
