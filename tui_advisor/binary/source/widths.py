"""How many iterations were merged where no scalar copy is left to compare with, or where they were an outer loop's."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from math import gcd, nan

from tui_advisor.binary import isa
from tui_advisor.binary.affine import affine_loop, uses_frame_slot
from tui_advisor.binary.graph import Block
from tui_advisor.binary.isa import Flow, Instruction, Operation
from tui_advisor.binary.source.masks import compared_lanes, masks_its_tail
from tui_advisor.binary.source.nests import Nests
from tui_advisor.binary.source.parts import Part, Scope
from tui_advisor.binary.source.places import Frame, Place, Position
from tui_advisor.binary.source.trips import constant_trips
from tui_advisor.binary.source.witnesses import FLOAT_KINDS, Witnesses, is_wide

_JAMS = (2, 3, 4, 8, 16)


def most_lanes(instructions: Iterable[Instruction]) -> int:
    return max((work.lanes for work in map(isa.work, instructions) if work.flop or work.integer_ops), default=1)


def _lanes(part: Part) -> int:
    return most_lanes(part.instructions())


def is_scalar(instructions: list[Instruction]) -> bool:
    wide = (each for each in instructions if is_wide(each))  # but for the masks that change a scalar's sign
    return (
        all(isa.work(each).operation is Operation.LOGIC and each.is_position_dependent for each in wide)
        and most_lanes(instructions) == 1
    )


def by_trip_counts(nests: Nests, part: Part) -> tuple[int, int] | None:
    """The iterations in a trip, and those left over in a call, where source and machine code both give a count."""
    scope = nests.scope_of[part]
    written = scope.site.extent.trips
    alone = sum(other.parent is part.parent for other in scope.parts) == 1 and part.parent not in scope.parts
    trips = constant_trips(part.loop) if written and alone and not set(part.children) & set(scope.parts) else None
    if not trips or trips > written or _works_after_exit(part):
        return None
    # With few trips several factors fit, and compilers prefer powers of two.
    most = written // trips
    factor = most if most * trips == written else _power_of_two_within(most)
    return (factor, written - factor * trips) if written - factor * trips <= max(factor, 2) else None


def most_elements(witnesses: Witnesses, part: Part) -> int:
    """That a trip can pass in any array; 0 if it walks none."""
    streams = witnesses.streams(part)
    if is_scalar(list(part.instructions())):
        return max((stride // each.memory[0].size for each, stride in streams), default=0)
    sizes = (witnesses.nests.variables.element_sizes(each.address) for each, _ in streams)
    return max((stride // min(size, default=1) for (_, stride), size in zip(streams, sizes, strict=True)), default=0)


def _works_after_exit(part: Part) -> bool:
    """Then its last trip is shorter than the others."""
    test = part.exits[0][0]
    later = (each for block in part.blocks if block.order > test.order for each in block.instructions)
    return any(each.memory or isa.work(each).flop for each in later)


def _power_of_two_within(number: int) -> int:
    return 1 << number.bit_length() - 1


def smallest_copy(witnesses: Witnesses, part: Part, factor: int, copies: dict[Block, int], has_others: bool) -> float:
    """The iterations in `1 / factor` of a trip: above 1 only if the compiler knew that it would need no remainder."""
    places, extent = witnesses.nests.places, witnesses.site.extent
    if witnesses.peeled or witnesses.uses_intrinsics(part):
        return 1
    trips = constant_trips(part.loop) or 0
    if 0 < trips <= extent.trips and _works_after_exit(part) and part.parent not in witnesses.scope.parts:
        return max(_power_of_two_within(extent.trips // trips) // factor, 1)
    if _work_items(witnesses, part) and trips and not has_others:
        return gcd(*_unrolling_bounds(witnesses, part))
    has_scalar_copy = any(count == 1 and is_scalar(block.instructions) for block, count in copies.items())
    varies = not trips and _has_guard(witnesses)
    if has_scalar_copy and not trips:
        return 1
    if varies and not has_others and len(part.exits) == 1 and is_scalar(list(part.instructions())):
        return 1
    if (passed := elements_passed(witnesses, part)) and not passed % factor:
        return passed // factor
    if has_scalar_copy and not is_scalar(list(part.instructions())):
        return 1
    lanes = _lanes(part)
    vector = lanes > 1 or any(is_wide(instruction) for instruction, _ in witnesses.streams(part))
    # Lanes can also come from alike statements of one iteration, and must if any trip count is possible.
    streams = witnesses.streams(part)
    declared = bool(streams) and all(_element(witnesses, *stream) for stream in streams)
    if vector and max(_outer_width(witnesses, part), _outer_lanes(witnesses, part, sure=True)) > 1:
        return 1
    if vector:
        inlined = any(
            isa.work(each).flop and places.of[each.address].frame is not witnesses.site.frame
            for each in part.instructions()
        )
        masked = any(masks_its_tail(witnesses, blocks) for blocks in (part.ordered, *([block] for block in copies)))
        if varies and not masked and not (extent.assignments == 1 and (declared or not (has_others or inlined))):
            return 1
        bounds = _vector_bounds(witnesses, part, lanes)
    elif steps := _marked_steps(witnesses, part, witnesses.scope):
        bounds = [steps]
    elif (has_others or not varies) and ("clang" in places.producer or "-funroll" in places.producer):
        bounds = _unrolling_bounds(witnesses, part)
    else:
        bounds = [1]
    if not bounds:
        return nan
    size = gcd(*bounds)
    unit = 1 if size % factor else size // factor
    # Only a power of two can be known to divide a variable count.
    is_constant = not varies and (extent.trips or trips or not extent.control)
    return 1 if vector and not is_constant and unit.bit_count() > 1 else unit


def elements_passed(witnesses: Witnesses, part: Part) -> int:
    """In a trip of a loop that the text shows to walk arrays one element at a time; 0 if unknown."""
    streams = [(stride, _element(witnesses, each, stride)) for each, stride in witnesses.streams(part)]
    if not witnesses.site.extent.contiguous or not streams or not all(size for _, size in streams):
        return 0
    passed, size = min((stride // size, size) for stride, size in streams)
    agreeing = [
        not amount % passed for (kind, at), amount in witnesses.of_trip(part).items() if kind in FLOAT_KINDS and not at
    ]
    # The array that showed it may have been optimised away, leaving only those that are walked across.
    touched = sum(each.memory[0].size for each, stride in witnesses.streams(part) if stride == passed * size)
    return passed if touched >= passed * min(size, 4) and 3 * sum(agreeing) >= 2 * len(agreeing) else 0


def _has_guard(witnesses: Witnesses) -> bool:
    """A loop with a known trip count needs none."""
    nests = witnesses.nests
    inside = {block for part in witnesses.scope.parts for block in part.blocks}
    branches = (block for block in witnesses.blocks - inside if block.last.flow is Flow.BRANCH)
    return any(witnesses.site.controls(nests.place(block)) for block in branches)


def _vector_bounds(witnesses: Witnesses, part: Part, lanes: int) -> list[int]:
    """Numbers that a trip's iterations divide: the lanes at a line, and the elements that each stream passes."""
    lines: dict[tuple[bool, int, Frame, int], Counter[Operation]] = defaultdict(Counter)
    for instruction in _without_folding(part):
        work, place = isa.work(instruction), witnesses.nests.places.of[instruction.address]
        floating = bool(work.flop) or (work.operation is Operation.CONVERT and work.lanes > 1)
        integer = work.integer_ops and work.lanes > 1 and work.operation is not Operation.LOGIC
        if (floating or (integer and witnesses.in_body(place))) and (trips := _unrolled_trips(witnesses, place)):
            for kind in (Operation.ADD, Operation.MULTIPLY) if work.operation is Operation.FMA else (work.operation,):
                lines[floating, trips, place.frame, place.position.line][kind] += work.lanes
    counts = [(key[0], (amount := gcd(*kinds.values())) // gcd(amount, key[1])) for key, kinds in lines.items()]
    amounts = [count for floating, count in counts if floating] or [count for _, count in counts if count >= lanes]
    # An instruction with a wrong line spoils two sums, so a third of the lines may disagree.
    sizes = {gcd(first, second) for first in amounts for second in amounts} | {gcd(*amounts)}
    agreed = [size for size in sizes if 3 * sum(not amount % size for amount in amounts) >= 2 * len(amounts)]
    bounds = [max(agreed)] if amounts else []
    bounds += [compared_lanes(part.ordered)] if masks_its_tail(witnesses, part.ordered) else []
    floats = {work.element for work in map(isa.work, part.instructions()) if work.flop or work.lanes == lanes > 1}
    usual = min((int(element[1:]) // 8 for element in floats if element), default=0)
    for instruction, stride in witnesses.streams(part):
        declared = _element(witnesses, instruction, stride)
        if declared or (usual and not stride % usual and (stride // usual >= lanes or not is_wide(instruction))):
            elements = stride // (declared or usual)
            bounds.append(elements // gcd(elements, witnesses.site.extent.step))
    # Stores from an inner loop of unknown length may fill the vectors by themselves.
    stores = [witnesses.nests.places.of[each.address] for each, _ in witnesses.streams(part) if each.memory[0].writes]
    if all(is_wide(each) for each, _ in witnesses.streams(part)) and not all(
        _unrolled_trips(witnesses, at) for at in stores
    ):
        return [1]
    return bounds


def _without_folding(part: Part) -> list[Instruction]:
    """Less the sums by which each trip folds a vector into one number, lane by lane or by halves."""
    works = {each: isa.work(each) for each in part.instructions()}
    adds = {each: work.lanes for each, work in works.items() if work.flop and work.operation is Operation.ADD}
    others = {work.lanes for each, work in works.items() if work.flop and each not in adds}
    scalars, lanes = list(adds.values()).count(1), min(others, default=1)
    folds = scalars and lanes > 2 and (not scalars % lanes or max(adds.values()) > 1)
    return [each for each in works if not (folds and each in adds)]


def _element(witnesses: Witnesses, instruction: Instruction, stride: int) -> int:
    """The declared size of the elements that a stream passes over; 0 if unknown."""
    work = isa.work(instruction)
    least = int(work.element[1:]) // 8 if work.element and (work.flop or work.lanes == 1) else 1
    sizes = witnesses.nests.variables.element_sizes(instruction.address)
    return next((size for size in sizes if not stride % size and size >= min(least, instruction.memory[0].size)), 0)


def _unrolling_bounds(witnesses: Witnesses, part: Part) -> list[int]:
    """How often each operation is repeated, and the steps of the counters and streams."""
    repeats: dict[bool, Counter[tuple[Place, Operation]]] = {True: Counter(), False: Counter()}
    for block in filter(part.always_runs, part.ordered):
        for instruction in block.instructions:
            work, place = isa.work(instruction), witnesses.nests.places.of[instruction.address]
            firm = bool(work.flop or instruction.flow is not Flow.NEXT or (work.stored and instruction.memory[0].base))
            if witnesses.in_body(place) and (firm or work.loaded or work.operation is Operation.MULTIPLY):
                repeats[firm][place, work.operation] += 1
    counts = repeats[True] or repeats[False]
    streams = [stride // gcd(stride, each.memory[0].size) for each, stride in witnesses.streams(part)]
    amounts = [count // gcd(count, _unrolled_trips(witnesses, place)) for (place, _), count in counts.items()]
    return [*amounts, *(witnesses.steps(part) or [1]), *streams] if amounts else [1]


def _unrolled_trips(witnesses: Witnesses, place: Place) -> int:
    """How often completely unrolled inner loops repeat a place. 0, which every number divides, if unknown."""
    trail, trips = witnesses.nests.trail(place), 1
    for site in trail[trail.index(witnesses.site) + 1 :] if witnesses.site in trail else ():
        trips *= site.extent.trips
    return trips


def _marked_steps(witnesses: Witnesses, part: Part, scope: Scope) -> int:
    """How often gcc marks a loop's step, the last thing in its header, within a part."""
    statements = witnesses.nests.places.statements
    blocks = filter(part.always_runs, part.ordered)
    addresses = [each.address for block in blocks for each in block.instructions if each.address != part.header.address]
    marks = Counter(mark for address in addresses for mark in statements.get(address, ()))
    return marks[max(filter(scope.site.extent.controls, marks), default=Position())]


def find_jams(witnesses: Witnesses, parts: list[Part]) -> list[int]:
    """The outer iterations that share each iteration of a part, after unroll-and-jam or outer-loop vectorisation.

    `parts` are one from each part of the outer loop.
    """
    common = [each for each in witnesses.common(parts) if each[1]]
    voters = [each for each in common if each[0] in FLOAT_KINDS] or [each for each in common if each[0] == "store"]
    least = {each: min(witnesses.of_trip(part)[each] / part.factor for part in parts) for each in voters}
    jams = []
    for part in parts:
        ratios = {witnesses.of_trip(part)[each] / part.factor / least[each] for each in voters}
        compared = int(ratios.pop()) if len(ratios) == 1 and ratios <= set(_JAMS) else 1
        jams.append(
            max(compared, _jam_by_marks(witnesses, part), _outer_lanes(witnesses, part), _outer_width(witnesses, part))
            if part.parent
            else 1
        )
    return jams


def _jam_by_marks(witnesses: Witnesses, part: Part) -> int:
    """Between two jammed copies of the body stands the outer loop's step."""
    outer = witnesses.nests.scope_of[part.parent] if part.parent else witnesses.scope
    own, between = (_marked_steps(witnesses, part, scope) for scope in (witnesses.scope, outer))
    return own // (own - between) if outer.site.extent != witnesses.site.extent and own > between > 0 else 1


def _work_items(witnesses: Witnesses, part: Part) -> Part | None:
    """The part around this one that steps over a kernel's work-items."""
    return next((each for each in part.above() if witnesses.nests.scope_of[each].site.extent.implicit), None)


def _outer_width(witnesses: Witnesses, part: Part) -> int:
    """The elements that the outer loop's one assignment stores at once, from a vector loop that touches no memory.

    Or the work-items that run side by side.
    """
    if not part.parent or _lanes(part) == 1:
        return 1
    if items := _work_items(witnesses, part):
        return _lanes(part) if _lanes(part) in witnesses.steps(items) else 1
    if witnesses.streams(part):
        return 1
    outer = Witnesses(witnesses.nests, witnesses.nests.scope_of[part.parent])
    if outer.site.extent.assignments - witnesses.site.extent.assignments != 1:
        return 1
    stores = ((each, stride) for each, stride in outer.streams(part.parent) if each.memory[0].writes and is_wide(each))
    return next((stride // size for each, stride in stores if (size := _element(outer, each, stride))), 1)


def _outer_lanes(witnesses: Witnesses, part: Part, sure: bool = False) -> int:
    """The lanes of a one-statement loop whose vectors lie across its own direction, and so along the outer loop's.

    Unless it must be `sure`, a stride that is not a constant is taken to lie across.
    """
    lanes, affine = _lanes(part), affine_loop(part.loop)
    wide = [each for each in part.instructions() if is_wide(each) and each.memory[0].base is not None]
    wide = [each for each in wide if not uses_frame_slot(witnesses.nests.function, each)]

    def lies_across(instruction: Instruction) -> bool:
        size, stride = instruction.memory[0].size, affine.constant_stride(instruction.address)
        scalars = witnesses.nests.variables.element_sizes(instruction.address)[:1] in ((), (size // lanes,))
        return scalars and (not sure if stride is None else not stride or abs(stride) > len(wide) * size)

    alone = part.parent and part.factor == 1 and witnesses.site.extent.assignments == 1
    unrolled = any(_unrolled_trips(witnesses, witnesses.nests.places.of[each.address]) != 1 for each in wide)
    return lanes if alone and wide and not unrolled and all(map(lies_across, wide)) else 1
