"""How many source iterations one trip of a machine loop does, and which straight-line code is further iterations."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from math import gcd
from typing import NamedTuple

from tui_advisor.binary.graph import Block
from tui_advisor.binary.isa import Flow
from tui_advisor.binary.source.parts import Part, forward
from tui_advisor.binary.source.widths import is_scalar, smallest_copy
from tui_advisor.binary.source.witnesses import Amounts, Witness, Witnesses

# Optimisers merge, move and mislabel some operations, so the witnesses vote. Stores and calls are hardly ever touched.
# Loads are shared between iterations, sums end in extra adds, and most integer arithmetic is addressing.
_VOTES = {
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
    "integer": 0.5,
}
_ANYWHERE = 1.5  # the weight of one without a place: vectors of several statements get the place of one
_MARKED = 3  # the weight of a witness that finds as many copies as the compiler marked, or as a remainder needs


@dataclass
class Group:
    """The parts of a source loop that lie directly in one part of an outer loop, and the copies beside them."""

    parts: list[Part]
    beside: list[Block]  # in the same part as the group, and in no further loop
    copies: dict[Block, float] = field(default_factory=dict)  # iterations in one run of the block
    jam: int = 1  # iterations of the outer loop that share each of these
    counted: bool = False  # the iterations within the parts are among `copies` too


def measure_innermost(witnesses: Witnesses, group: Group) -> None:
    """Sets the group's `copies`, and the `factor` of each of its parts."""
    if _count_by_first_branch(witnesses, group):
        return
    factors, copies, winner = _vote(witnesses, group, witnesses.common(group.parts))
    smallest = min(range(len(factors)), key=factors.__getitem__)
    unit = smallest_copy(witnesses, group.parts[smallest], factors[smallest], copies, len(factors) > 1 or bool(copies))
    for part, factor in zip(group.parts, factors, strict=True):
        part.factor = factor * unit
    group.copies = {block: count * unit for block, count in copies.items()}
    if winner and winner[0] != "load" and any(map(_has_partial_trips, group.parts)):
        within = {
            block: amount * part.factor / witnesses.of_trip(part)[winner]
            for part in group.parts
            for block in part.ordered
            if (amount := witnesses.of_block(block, True)[winner])
        }
        group.copies, group.counted = group.copies | within, True


def _has_partial_trips(part: Part) -> bool:
    """An unrolled loop may be entered or left between its copies."""
    return part.factor > 1 and (len(part.loop.entries) > 1 or any(block not in part.latches for block, _ in part.exits))


def measure_outer(witnesses: Witnesses, group: Group) -> None:
    """Finds the peeled iterations of a loop that has loops inside, where those would not have run."""
    inner = [scope.site for scope in witnesses.scope.inner_loops()]
    own: list[Witness] = [
        (kind, place)
        for kind, place in witnesses.common(group.parts)
        if kind in ("store", "call") and place and not any(site.holds(place) for site in inner)
    ]
    if not own:
        return
    factors, copies, _ = _vote(witnesses, group, own)
    if all(factor == part.factor for factor, part in zip(factors, group.parts, strict=True)):
        # What follows a loop that was not unrolled is only the rest of its last iteration.
        after = forward([block for part in group.parts for block in part.blocks], set(group.beside))
        group.copies = {block: count for block, count in copies.items() if max(factors) > 1 or block not in after}


class _Result(NamedTuple):
    """In units of the smallest part or copy."""

    factors: tuple[int, ...]
    copies: dict[Block, int]
    witness: Witness | None


def _vote(witnesses: Witnesses, group: Group, voters: list[Witness]) -> _Result:
    parts = group.parts
    after = forward([block for part in parts for block in part.blocks], {*group.beside})
    held = {
        block: amounts
        for block in group.beside
        if voters and block in witnesses.blocks and (amounts := witnesses.of_block(block))
    }
    if not held and len(parts) == 1:
        return _Result((1,), {}, max(voters, key=lambda witness: _VOTES[witness[0]], default=None))
    strides = [witnesses.stride(part) for part in parts]
    votes: dict[tuple[int, ...], float] = defaultdict(float)
    choices: dict[tuple[int, ...], _Result] = {}
    # A vector loop may count its trips one by one, but an unrolled scalar one steps over all its iterations.
    steps = [gcd(*witnesses.steps(part)) if is_scalar(list(part.instructions())) else 0 for part in parts]
    inside = (block for part in parts if not part.children for block in part.blocks)
    met = {each for block in inside for each in witnesses.of_block(block, True)}
    marked = witnesses.marked_copies(group.beside) if held else None
    alike = Counter((kind, place is None) for kind, place in voters)
    for witness in sorted(voters, key=lambda witness: -_VOTES[witness[0]]):
        kind, place = witness
        copies = {
            block: amounts[witness]
            for block, amounts in held.items()
            if witness in amounts and (place or block in after or _vouched(kind, amounts, voters, met))
        }
        trips = [witnesses.of_trip(part)[witness] for part in parts]
        unit = gcd(*trips, *copies.values())
        factors, copies = [each // unit for each in trips], {block: each // unit for block, each in copies.items()}
        stepped = all(stride or not step % factor for stride, step, factor in zip(strides, steps, factors, strict=True))
        few = kind == "store" or all(count <= 4 * max(factors) for count in copies.values())
        if stepped and few and _agree(strides, factors):
            late = sum(count for block, count in copies.items() if block in after)
            verdict = (*factors, sum(copies.values()) - late, late)
            weight = _VOTES[kind] * (_MARKED if len(copies) == marked else 1) * (1 if place else _ANYWHERE)
            weight *= _MARKED if late == min(factors) - 1 > 0 else 1
            votes[verdict] += weight / alike[kind, place is None]
            choices.setdefault(verdict, _Result(tuple(factors), copies, witness))
    if not votes:
        return _Result(tuple(stride // gcd(*strides) if all(strides) else 1 for stride in strides), {}, None)
    verdict = max(votes, key=lambda verdict: (round(votes[verdict], 6), verdict[0]))
    return choices[verdict]


def _vouched(kind: str, amounts: Amounts, voters: list[Witness], met: set[Witness]) -> bool:
    """Work that stands before a loop was hoisted, unless it has the places of such work in the loop."""
    named = [each for each in voters if each[0] == kind and each[1]]
    return all(each in amounts for each in named) and all(each in met for each in amounts if each[0] == kind)


def _agree(strides: list[int], factors: list[int]) -> bool:
    ratios = {stride / factor for stride, factor in zip(strides, factors, strict=True) if stride}
    return len(ratios) < 2 and all(ratio.is_integer() for ratio in ratios)


def _count_by_first_branch(witnesses: Witnesses, group: Group) -> bool:
    """In a loop with early exits only the body's first branch is met by every iteration, however it was rotated."""
    place = witnesses.nests.place

    def in_body(block: Block) -> bool:
        return block.last.flow is Flow.BRANCH and witnesses.in_body(place(block))

    def leaves_early(part: Part) -> bool:
        return (len(part.exits) > 1 or witnesses.site.extent.leaves) and any(in_body(block) for block, _ in part.exits)

    if not any(map(leaves_early, group.parts)):
        return False
    branches = [place(block) for part in group.parts for block in part.ordered if in_body(block)]
    first = min(branches, key=lambda branch: [position[1:] for _, position in branch.chain()])

    def starts_test(block: Block) -> bool:
        """A comparison of floats, or a condition with several terms, is a run of branches at one place."""
        if not in_body(block) or place(block) != first or not witnesses.nests.places.locates_branch(block):
            return False
        previous = block.dominator
        if not previous or len(block.predecessors) > 1 or not in_body(previous) or place(previous) != first:
            return True
        own = witnesses.of_block(block).keys()
        return bool(own) and own <= witnesses.of_block(previous).keys() and bool(first.position.column)

    found = {part: list(filter(starts_test, part.ordered)) for part in group.parts}
    for part, blocks in found.items():
        if not blocks or not all(map(part.always_runs, blocks)) or (witnesses.stride(part) or 1) % len(blocks):
            return False
    for part, blocks in found.items():
        part.factor = len(blocks)
        group.copies.update(dict.fromkeys(blocks, 1))
    group.copies.update(dict.fromkeys(filter(starts_test, group.beside), 1))
    group.counted = True
    return True
