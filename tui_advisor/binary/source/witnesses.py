"""The work that a source loop's body does in a block or in one trip of a machine loop.

An operation that runs once in every iteration is a witness: its lanes, summed over a trip or a block, are proportional
to the iterations done there.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from math import gcd

from tui_advisor.binary import isa
from tui_advisor.binary.affine import affine_loop, uses_frame_slot
from tui_advisor.binary.graph import Block
from tui_advisor.binary.isa import Flow, Instruction, MemoryOperand, Operation, registers
from tui_advisor.binary.source.nests import Nests
from tui_advisor.binary.source.parts import Part, Scope, Site, goes_round
from tui_advisor.binary.source.places import Place
from tui_advisor.binary.source.terms import Terms
from tui_advisor.libraries import library_call

Witness = tuple[str, Place | None]  # a kind of work, at one place or anywhere in the loop
Amounts = Counter[Witness]  # bytes of loads and stores, lanes of the rest

# Optimisers merge, move and mislabel some operations, so the witnesses vote. Stores and calls are hardly ever touched.
# Loads are shared between iterations, sums end in extra adds, and most integer arithmetic is addressing.
VOTES = {
    "store": 8,
    "call": 8,
    "multiply": 6,
    "divide": 6,
    "add": 1.5,
    "convert": 2,
    "load": 2,
    "order": 2,
    "product": 2,
    "compare": 1,
    "branch": 0.5,
    "integer": 0.5,
}
_SCALAR_BYTES = 8
FLOAT_KINDS = ("multiply", "divide", "add", "convert")
_KINDS_OF = {
    Operation.ADD: ("add",),
    Operation.MIN_MAX: ("add",),
    Operation.MULTIPLY: ("multiply",),
    Operation.FMA: ("multiply", "add"),
    Operation.DIVIDE: ("divide",),
    Operation.ROOT: ("divide",),
    Operation.CONVERT: ("convert",),
}


def is_wide(instruction: Instruction) -> bool:
    """Whether it loads or stores a vector."""
    return bool(instruction.memory) and (instruction.memory[0].size > _SCALAR_BYTES or instruction.index_size > 0)


class Witnesses:
    def __init__(self, nests: Nests, scope: Scope) -> None:
        self.nests, self.scope, self.site = nests, scope, scope.site
        self.of_trip = cache(self._of_trip)
        self.of_block = cache(self._of_block)
        self.blocks = nests.blocks_touching(scope.site)
        self.streams = cache(self._streams)
        self.in_body = cache(self._in_body)
        self.peeled = self._peeled_loops()

    def _peeled_loops(self) -> list[Site]:
        """Inner loops of varying length that became straight-line code, with a test after each copy."""
        nests = self.nests
        tests = [nests.place(block) for block in self.blocks if block.last.flow is Flow.BRANCH]
        found = Counter(each for at in tests for each in self._next_inside(at) if each.controls(at))
        found |= self._in_vector_steps()
        calls = [nests.place(block) for block in self.blocks if block.callee]
        found = Counter({each: count for each, count in found.items() if not any(map(each.in_body, calls))})
        realised = {each.site for each in self.scope.inner_loops()}
        return [each for each, count in found.items() if count > 1 and each not in realised and not each.extent.trips]

    def _in_vector_steps(self) -> Counter[Site]:
        """The tests between the copies of a vectorised loop may have any line, but its statement comes again."""
        nests = self.nests
        lanes: dict[Place, dict[Block, int]] = defaultdict(dict)
        for block in self.blocks:
            for each in block.instructions:
                if isa.work(each).flop:
                    lanes[nests.places.of[each.address]][block] = isa.work(each).lanes
        repeated = {at: len(blocks) for at, blocks in lanes.items() if len(blocks) > 2 and max(blocks.values()) > 1}
        found = ((inner, count) for at, count in repeated.items() for inner in self._next_inside(at))
        return Counter({inner: count for inner, count in found if inner not in nests.realised})

    def _next_inside(self, place: Place) -> list[Site]:
        """The loop directly within this one that holds a place, if any does."""
        trail = self.nests.trail(place)
        return trail[trail.index(self.site) + 1 :][:1] if self.site in trail else []

    def _in_body(self, place: Place) -> bool:
        """What a peeled inner loop does says nothing of this one's iterations."""
        return self.site.in_body(place) and not any(each.holds(place) for each in self.peeled)

    def _of_block(self, block: Block, in_loop: bool = False) -> Amounts:
        """Outside a machine loop, only what the line table puts in the body counts."""
        amounts: Amounts = Counter()
        repeated = _reloads(block) | _restores(block)
        in_loop = in_loop or self._is_mislabelled(block)
        places = [self.nests.places.of[each.address] for each in block.instructions]
        for instruction, place in zip(block.instructions, places, strict=True):
            in_body = self.in_body(place)
            is_own = in_body or (in_loop and not any(each.holds(place) for each in self.peeled))
            # clang gives no line to a store into which it has merged those of two branches.
            is_own |= not place.position.line and is_wide(instruction) and any(map(self.in_body, places))
            for kind, amount in self._kinds(instruction, block) if is_own else ():
                if kind in ("load", "store") and instruction in repeated:
                    continue
                if in_body:
                    amounts[kind, place] += amount
                if kind in (*FLOAT_KINDS, "order", "load", "store"):
                    amounts[kind, None] += amount
        return amounts

    def _is_mislabelled(self, block: Block) -> bool:
        """Whether gcc marks a statement of the body in a block that has none of the body's places."""
        places = self.nests.places.of
        return block in self.marked and not any(self.site.in_body(places[each.address]) for each in block.instructions)

    @cached_property
    def marked(self) -> set[Block]:
        """The blocks where gcc marks a statement of the body."""
        extent, marked = self.site.extent, self.nests.marked_blocks
        return {block for mark in marked if extent.holds(mark) and not extent.controls(mark) for block in marked[mark]}

    def common(self, parts: list[Part]) -> list[Witness]:
        return [each for each in self.of_trip(parts[0]) if all(each in self.of_trip(part) for part in parts)]

    def runs(self, witness: Witness, blocks: set[Block], inside: set[Block]) -> Terms:
        """How often its work was done, in units of the least that a block does. `inside` are those in machine loops."""
        amounts = {block: amount for block in blocks if (amount := self.of_block(block, block in inside)[witness])}
        return [((block, None), amount / gcd(*amounts.values())) for block, amount in amounts.items()]

    def marked_copies(self, blocks: list[Block]) -> int | None:
        """In how many of these blocks gcc marks the body's first statement; None if in none."""
        return len(self.first_marked(self.blocks.intersection(blocks))) or None

    def first_marked(self, blocks: set[Block]) -> set[Block]:
        """Those of the blocks in which gcc marks the earliest statement of the body that any of them has."""
        extent, marked = self.site.extent, self.nests.marked_blocks
        own = (mark for mark in marked if extent.holds(mark) and not extent.controls(mark) and marked[mark] & blocks)
        return marked[first] & blocks if (first := min(own, default=None)) else set()

    def arrays_stored(self, part: Part) -> set[str]:
        """By name; "" for any that has none."""
        stores = (each for each, _ in self.streams(part) if each.memory[0].writes)
        return {self.nests.variables.used_by(each.address) for each in stores}

    def uses_intrinsics(self, part: Part) -> bool:
        """Then its vectors are the programmer's, and not several iterations."""
        return any(
            self.nests.places.of[each.address].position.file.endswith("intrin.h") for each in part.instructions()
        )

    def stride(self, part: Part) -> int:
        """The shortest constant one; 0 if there is none."""
        return min((stride for _, stride in self.streams(part)), default=0)

    def steps(self, part: Part) -> list[int]:
        """Of the registers that count its trips."""
        affine = affine_loop(part.loop)
        return [abs(step) for register in affine.steps if (step := affine.constant_step(register))]

    def _kinds(self, instruction: Instruction, block: Block) -> Iterator[tuple[str, int]]:
        work = isa.work(instruction)
        if instruction.flow is Flow.CALL:
            yield "call", library_call(block.callee.symbol).lanes if block.callee else 1
        if instruction.flow is Flow.BRANCH and _chooses_within_trip(block):
            yield "branch", 1
        if work.operation is Operation.COMPARE:
            if work.element.startswith("f") or not (work.isa and instruction.writes & registers.FLAGS):
                yield "order" if work.element.startswith("f") else "compare", work.lanes
        elif work.element.startswith("f"):
            yield from ((kind, work.lanes) for kind in _KINDS_OF.get(work.operation, ()))
        elif work.integer_ops and work.element:
            yield "product" if work.operation in (Operation.MULTIPLY, Operation.DIVIDE) else "integer", work.lanes
        if instruction.memory and not uses_frame_slot(self.nests.function, instruction):
            moves = (instruction.memory[0].base, instruction.memory[0].index) != (None, None)
            if work.stored:
                yield "store", work.stored
            if work.loaded and moves:
                yield "load", work.loaded

    def _of_trip(self, part: Part) -> Amounts:
        """What every trip does, whichever way it goes."""
        if part.children or len(part.blocks) == 1:
            total: Amounts = Counter()
            for block in part.ordered:
                if self.nests.part_of[block] is part and part.always_runs(block):
                    total.update(self.of_block(block, True))
            return total
        least: dict[Block, Amounts] = {}
        most: dict[Block, Amounts] = {}
        for block in part.ordered:
            earlier = [] if block is part.header else [before for before in block.predecessors if before in least]
            low, high = _bounds([least[each] for each in earlier], [most[each] for each in earlier])
            own = self.of_block(block, True)
            least[block], most[block] = low.copy(), high.copy()
            least[block].update(own)
            most[block].update(own)
        latches = [block for block in part.loop.latches if block in part.blocks]
        low, high = _bounds([least[each] for each in latches], [most[each] for each in latches])
        return Counter({witness: amount for witness, amount in low.items() if high[witness] == amount})

    def _streams(self, part: Part) -> list[tuple[Instruction, int]]:
        """The accesses that move by a constant number of bytes each trip."""
        affine = affine_loop(part.loop)
        strides = ((each, affine.constant_stride(each.address)) for each in part.instructions() if each.memory)
        return [(instruction, abs(stride)) for instruction, stride in strides if stride]


def _chooses_within_trip(block: Block) -> bool:
    """Whether its branch neither ends a trip or a loop, nor asks if a remainder is left or if any lane is on."""
    if any(each.reads & registers.MASKS for each in block.instructions):
        return False
    onward = all(not block.loop or (to in block.loop.blocks and not goes_round(block, to)) for to in block.successors)
    return onward and not any(map(isa.tests_low_bit, block.instructions))


def _reloads(block: Block) -> set[Instruction]:
    """Loads of what another loads too: gcc folds one into each user, and loads half of a vector to widen it."""
    widest: dict[tuple[int | None, int | None, int], Instruction] = {}
    found = set()
    for instruction in block.instructions:
        if instruction.memory and not (operand := instruction.memory[0]).writes:
            key = operand.base, operand.index, operand.displacement
            earlier = widest.setdefault(key, instruction)
            if earlier.memory[0].size < operand.size:
                widest[key] = instruction
                found.add(earlier)
            elif earlier is not instruction:
                found.add(instruction)
        if instruction.memory and instruction.memory[0].writes:
            widest = {}
        elif changed := set(registers.members(instruction.writes)):
            widest = {key: each for key, each in widest.items() if changed.isdisjoint(key[:2])}
    return found


def _restores(block: Block) -> set[Instruction]:
    """Masked stores to where another stores too: compilers drop a store that is overwritten only if it has no mask."""
    stored: set[MemoryOperand] = set()
    found = set()
    for instruction in block.instructions:
        if instruction.lane_mask is not None and instruction.memory and (operand := instruction.memory[0]).writes:
            found |= {instruction} if operand in stored else set()
            stored.add(operand)
        changed = set(registers.members(instruction.writes)) if stored else set()
        stored = {each for each in stored if changed.isdisjoint((each.base, each.index))}
    return found


def _bounds(lows: list[Amounts], highs: list[Amounts]) -> tuple[Amounts, Amounts]:
    low, high = (lows[0], highs[0]) if lows else (Counter(), Counter())
    for other_low, other_high in zip(lows[1:], highs[1:], strict=True):
        low, high = low & other_low, high | other_high
    return low, high
