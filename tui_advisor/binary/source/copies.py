"""How many source iterations one trip of a machine loop does, and which straight-line code is further iterations.

An operation that runs once in every iteration is a witness: its lanes, summed over a trip or a block, are proportional
to the iterations done there. Optimisers merge, move and mislabel some operations, so the witnesses vote.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from math import gcd, nan

from tui_advisor.binary import isa
from tui_advisor.binary.affine import affine_loop, uses_frame_slot
from tui_advisor.binary.graph import Block
from tui_advisor.binary.isa import Flow, Instruction, Operation
from tui_advisor.binary.source.nests import Nests
from tui_advisor.binary.source.parts import Part, Scope
from tui_advisor.binary.source.places import Place

Witness = tuple[str, Place | None]  # a kind of work, at one place or anywhere in the loop
Amounts = Counter[Witness]

# Stores and calls are hardly ever merged or moved. Loads are shared between iterations, and sums end in extra adds.
_VOTES = {"store": 8, "call": 8, "multiply": 6, "divide": 6, "add": 3, "convert": 2, "load": 2, "integer": 1}
_FLOAT_KINDS = {
    Operation.ADD: ("add",),
    Operation.MIN_MAX: ("add",),
    Operation.MULTIPLY: ("multiply",),
    Operation.FMA: ("multiply", "add"),
    Operation.DIVIDE: ("divide",),
    Operation.ROOT: ("divide",),
    Operation.CONVERT: ("convert",),
}
_ARITHMETIC = ("multiply", "divide", "add", "convert", "integer")
_INTEGER_WORK = (Operation.MULTIPLY, Operation.DIVIDE, Operation.MIN_MAX)


@dataclass
class Group:
    """The parts of a source loop that lie directly in one part of an outer loop, and the copies beside them."""

    parts: list[Part]
    copies: dict[Block, float] = field(default_factory=dict)  # iterations in one run of the block
    jam: int = 1  # iterations of the outer loop that share each of these
    counted: set[Part] = field(default_factory=set)  # parts whose iterations are all among `copies`


def forward(starts: list[Block], allowed: set[Block]) -> set[Block]:
    """The allowed blocks that follow `starts` before any loop goes round."""
    reached: set[Block] = set()
    pending = list(starts)
    for block in pending:
        for to in block.successors:
            if to.order > block.order and to in allowed and to not in reached:
                reached.add(to)
                pending.append(to)
    return reached


class Unrolling:
    """Sets the `factor` of an innermost loop's parts, and the `copies` of its groups."""

    def __init__(self, nests: Nests, scope: Scope) -> None:
        self._nests, self._scope, self._site = nests, scope, scope.site
        self._places = nests.places.of
        self.work = cache(self._work)

    def measure(self, group: Group, beside: list[Block]) -> None:
        """`beside` are the blocks that are in the same part as the group, and in no further loop."""
        if self._count_by_first_branch(group, beside):
            return
        after = forward([block for part in group.parts for block in part.blocks], {*beside})
        held = {block: amounts for block in beside if (amounts := self._amounts([block], only_own=True))}
        votes: dict[tuple[int, ...], float] = defaultdict(float)
        choices: dict[tuple[int, ...], tuple[int, dict[Block, int]]] = {}
        witnesses = self._witnesses(group.parts)
        of_kind = Counter((kind, place is None) for kind, place in witnesses)
        for witness in sorted(witnesses, key=lambda witness: -_VOTES[witness[0]]):
            kind, place = witness
            copies = {block: amounts[witness] for block, amounts in held.items() if witness in amounts}
            if not place:  # what stands before the loop with no place to vouch for it was hoisted
                named = [each for each in witnesses if each[0] == kind and each[1]]
                copies = {
                    b: n for b, n in copies.items() if b in after or all(each in held[b] for each in named or [0])
                }
            trips = [self.work(part)[witness] for part in group.parts]
            unit = gcd(*trips, *copies.values())
            copies = {block: amount // unit for block, amount in copies.items()}
            late = sum(count for block, count in copies.items() if block in after)
            verdict = (sum(copies.values()) - late, late, *(amount // unit for amount in trips))
            if self._plausible(group.parts, verdict[2:], copies):
                votes[verdict] += _VOTES[kind] / of_kind[kind, place is None]
                choices.setdefault(verdict, (unit, copies))
        if votes:
            verdict = max(votes, key=votes.__getitem__)
            factors, group.copies = verdict[2:], dict(choices[verdict][1])
        else:
            factors = self._factors_by_stride(group.parts)
        unit_size = self._unit_size(group, factors)
        for part, factor in zip(group.parts, factors, strict=True):
            part.factor = factor * unit_size
        group.copies = {block: count * unit_size for block, count in group.copies.items()}

    def _kinds(self, instruction: Instruction) -> Iterator[tuple[str, int]]:
        work = isa.work(instruction)
        if instruction.flow is Flow.CALL:
            yield "call", 1
        if work.element.startswith("f"):
            yield from ((kind, work.lanes) for kind in _FLOAT_KINDS.get(work.operation, ()))
        elif work.operation in _INTEGER_WORK or (work.integer_ops and work.element):
            yield "integer", work.lanes
        if instruction.memory and not uses_frame_slot(self._nests.function, instruction):
            if work.stored:
                yield "store", work.stored
            if work.loaded and (instruction.memory[0].base, instruction.memory[0].index) != (None, None):
                yield "load", work.loaded

    def _amounts(self, blocks: list[Block], only_own: bool = False) -> Amounts:
        amounts: Amounts = Counter()
        for block in blocks:
            for instruction in block.instructions:
                place = self._places[instruction.address]
                own = self._site.holds(place)
                if own or not only_own:
                    in_body = own and not self._site.controls(place)
                    for kind, amount in self._kinds(instruction):
                        if in_body:
                            amounts[kind, place] += amount
                        if kind not in ("integer", "call") and (in_body or not own or not only_own):
                            amounts[kind, None] += amount
        return amounts

    def _work(self, part: Part) -> Amounts:
        """What every trip does, whichever way it goes."""
        least: dict[Block, Amounts] = {}
        most: dict[Block, Amounts] = {}
        for block in part.ordered:
            earlier = [] if block is part.header else [before for before in block.predecessors if before in least]
            low, high = _bounds([least[each] for each in earlier], [most[each] for each in earlier])
            own = self._amounts([block])
            least[block], most[block] = low + own, high + own
        low, high = _bounds([least[each] for each in part.latches], [most[each] for each in part.latches])
        return Counter({witness: amount for witness, amount in low.items() if high[witness] == amount})

    def _witnesses(self, parts: list[Part]) -> list[Witness]:
        common = [each for each in self.work(parts[0]) if all(each in self.work(part) for part in parts)]
        # Integer arithmetic is mostly addressing, which copies do in other ways.
        return [each for each in common if each[0] != "integer"] or common

    def _plausible(self, parts: list[Part], factors: tuple[int, ...], copies: dict[Block, int]) -> bool:
        """Compilers vectorise by powers of two and unroll a few times. Copies never stand for a whole further loop."""
        strides = [self._stride(part) for part in parts]
        if all(strides) and len({stride / factor for stride, factor in zip(strides, factors, strict=True)}) > 1:
            return False
        return all(
            not stride or not stride % factor or len(parts) > 1 for stride, factor in zip(strides, factors, strict=True)
        ) and all(count <= 4 * max(factors) for count in copies.values())

    def _streams(self, part: Part) -> list[tuple[Instruction, int]]:
        """The accesses that move by a constant number of bytes each trip."""
        affine = affine_loop(part.loop)
        strides = ((each, affine.constant_stride(each.address)) for each in part.instructions() if each.memory)
        return [(instruction, abs(stride)) for instruction, stride in strides if stride]

    def _stride(self, part: Part) -> int:
        """The shortest stride of a store, or else of a load; 0 if there is none."""
        streams = self._streams(part)
        stores = [stride for instruction, stride in streams if instruction.memory[0].writes]
        return min([stride for _, stride in streams] or stores, default=0)

    def _factors_by_stride(self, parts: list[Part]) -> tuple[int, ...]:
        strides = [self._stride(part) for part in parts]
        return tuple(stride // gcd(*strides) if all(strides) else 1 for stride in strides)

    def _unit_size(self, group: Group, factors: tuple[int, ...]) -> float:
        """The iterations in the smallest copy. It is above 1 only where the compiler knew it would need no remainder."""
        factor, part = min(zip(factors, group.parts, strict=True), key=lambda pair: pair[0])
        works = [isa.work(each) for each in part.instructions()]
        lanes = max((work.lanes for work in works if work.flop or work.integer_ops), default=1)
        extent, places = self._site.extent, [self._places[each.address] for each in part.instructions()]
        if any(place.position.file.endswith("intrin.h") for place in places):
            return 1
        # Lanes can also come from alike statements of one iteration. That is all they can be if the trip count varies.
        varies = any(self._site.controls(self._nests.place(block)) for block in self._guards)
        if varies and (len(group.parts) > 1 or group.copies or extent.statements != 1 or lanes == 1):
            return 1
        if lanes == 1 and "clang" not in self._nests.places.producer and extent.line:
            wide = any(work.isa and max(work.loaded, work.stored) > 8 for work in works)
            return nan if wide and not group.copies and not any(work.flop for work in works) else 1
        amounts = [
            amount // gcd(amount, self._inner_trips(place))
            for (kind, place), amount in self.work(part).items()
            if kind in _ARITHMETIC and (place or not extent.line) and (kind != "integer" or amount >= lanes)
        ]
        size = gcd(*amounts) or lanes
        element = min((int(work.element[1:]) // 8 for work in works if work.lanes == lanes and work.flop), default=0)
        for instruction, stride in self._streams(part):
            work = isa.work(instruction)
            exact = work.operation is not Operation.MOVE or instruction.memory[0].size <= 8
            width = max(instruction.memory[0].size // work.lanes, 1) if exact and lanes == 1 else element
            if width and stride // width >= lanes:
                size = gcd(size, stride // width // gcd(stride // width, extent.step))
        return size // factor if size > factor and not size % factor else 1

    @property
    def _guards(self) -> Iterator[Block]:
        inside = {block for part in self._scope.parts for block in part.blocks}
        return (
            block for block in self._nests.function.blocks if block.last.flow is Flow.BRANCH and block not in inside
        )

    def _inner_trips(self, place: Place | None) -> int:
        """How often completely unrolled inner loops repeat a place. 0, which every number divides, if unknown."""
        trail, trips = self._nests.trail(place) if place else [], 1
        for site in trail[trail.index(self._site) + 1 :] if self._site in trail else ():
            trips *= site.extent.trips
        return trips

    def _count_by_first_branch(self, group: Group, beside: list[Block]) -> bool:
        """In a loop with early exits only the body's first branch is met by every iteration, however it was rotated."""
        place, site = self._nests.place, self._site

        def in_body(block: Block) -> bool:
            return block.last.flow is Flow.BRANCH and site.holds(place(block)) and not site.controls(place(block))

        if not any(len(part.exits) > 1 and any(in_body(block) for block, _ in part.exits) for part in group.parts):
            return False
        branches = [place(block) for part in group.parts for block in part.ordered if in_body(block)]
        first = min(branches, key=lambda branch: [link.position[1:] for link in branch.chain()])

        def starts_test(block: Block) -> bool:
            """A comparison of floats, or a condition with several terms, is a run of branches at one place."""
            previous = block.dominator
            runs_on = previous and len(block.predecessors) == 1 and in_body(previous) and place(previous) == first
            repeats = previous and self._amounts([previous]).keys() >= self._amounts([block]).keys() != set()
            return in_body(block) and place(block) == first and (not runs_on or bool(repeats))

        found = {part: list(filter(starts_test, part.ordered)) for part in group.parts}
        for part, blocks in found.items():
            stride = self._stride(part)
            if not blocks or not all(map(part.always_runs, blocks)) or (stride or 1) % len(blocks):
                return False
        for part, blocks in found.items():
            part.factor = len(blocks)
            group.copies.update(dict.fromkeys(blocks, 1))
        group.copies.update(dict.fromkeys(filter(starts_test, beside), 1))
        group.counted.update(group.parts)
        return True

    def find_jams(self, groups: list[Group]) -> None:
        """After unroll-and-jam, or where the outer loop is vectorised, an iteration does the work of several."""
        firsts = [group.parts[0] for group in groups]
        witnesses = [each for each in self._witnesses(firsts) if each[1] and each[0] in ("multiply", "add", "divide")]
        witnesses = witnesses or [each for each in self._witnesses(firsts) if each[1] and each[0] == "store"]
        for group, part in zip(groups, firsts, strict=True):
            ratios = {
                self.work(part)[each] / part.factor / min(self.work(other)[each] / other.factor for other in firsts)
                for each in witnesses
            }
            if part.parent and len(ratios) == 1 and (ratio := ratios.pop()) in (2, 3, 4, 8, 16):
                group.jam = int(ratio)


def _bounds(lows: list[Amounts], highs: list[Amounts]) -> tuple[Amounts, Amounts]:
    low, high = (lows[0], highs[0]) if lows else (Counter(), Counter())
    for other_low, other_high in zip(lows[1:], highs[1:], strict=True):
        low, high = low & other_low, high | other_high
    return low, high
