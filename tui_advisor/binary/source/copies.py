"""How many source iterations one trip of a machine loop does, and which straight-line code is further iterations."""

from collections import Counter, defaultdict
from math import gcd
from typing import NamedTuple

from tui_advisor.binary.graph import Block
from tui_advisor.binary.source.conditional import add_missed_copies
from tui_advisor.binary.source.exits import count_by_first_branch, tested_copies
from tui_advisor.binary.source.groups import Group
from tui_advisor.binary.source.parts import Part, forward
from tui_advisor.binary.source.widths import is_scalar, most_elements, most_lanes, smallest_copy
from tui_advisor.binary.source.witnesses import VOTES, Amounts, Witness, Witnesses

_ANYWHERE = 1.5  # the weight of one without a place: vectors of several statements get the place of one
_UNSTEPPED = 0.05  # the weight of one whose factor no counter of a scalar loop steps over
_STEPPED = 2  # and of one whose factor is that step
_MARKED = 3  # the weight of a witness that finds as many copies as the compiler marked, or as a remainder needs


def measure_innermost(witnesses: Witnesses, group: Group) -> None:
    """Sets the group's `copies`, and the `factor` of each of its parts."""
    if count_by_first_branch(witnesses, group):
        return
    factors, copies, winner = _vote(witnesses, group, witnesses.common(group.parts))
    smallest = min(range(len(factors)), key=factors.__getitem__)
    unit = smallest_copy(witnesses, group.parts[smallest], factors[smallest], copies, len(factors) > 1 or bool(copies))
    for part, factor in zip(group.parts, factors, strict=True):
        part.factor = factor * unit
    group.copies = {block: count * unit for block, count in copies.items()}
    add_missed_copies(witnesses, group)
    scalar = all(is_scalar(list(part.instructions())) for part in group.parts)
    if winner and (scalar or winner[0] != "load") and any(map(_has_partial_trips, group.parts)):
        within = {
            block: amount * part.factor / witnesses.of_trip(part)[winner]
            for part in group.parts
            for block in part.ordered
            if (amount := witnesses.of_block(block, True)[winner])
        }
        group.copies, group.counted = group.copies | within, True


def _has_partial_trips(part: Part) -> bool:
    """An unrolled loop may be entered or left between its copies."""
    leaves_midway = any(block not in part.latches for block, _ in part.exits)
    return leaves_midway if part.factor > 1 and len(part.loop.entries) == 1 else len(part.loop.entries) > 1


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
        winner = max(voters, key=lambda witness: VOTES[witness[0]], default=None)
        return _Result((tested_copies(witnesses, parts[0], voters),), {}, winner)
    strides = [witnesses.stride(part) for part in parts]
    longest = [max((stride for _, stride in witnesses.streams(part)), default=0) for part in parts]
    votes: dict[tuple[int, ...], float] = defaultdict(float)
    choices: dict[tuple[int, ...], _Result] = {}
    steps = [gcd(*witnesses.steps(part)) if is_scalar(list(part.instructions())) else 0 for part in parts]
    rooms = [most_elements(witnesses, part) for part in parts]
    inside = (block for part in parts if not part.children for block in part.blocks)
    met = {each for block in inside for each in witnesses.of_block(block, True)}
    marked = witnesses.marked_copies(group.beside) if held else None
    lanes = {block: most_lanes(block.instructions) for block in held}
    alike = Counter((kind, place is None) for kind, place in voters)
    for witness in sorted(voters, key=lambda witness: -VOTES[witness[0]]):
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
        stepped &= all(not room or factor <= room for factor, room in zip(factors, rooms, strict=True))
        few = kind == "store" or all(count <= 4 * max(*factors, lanes[block]) for block, count in copies.items())
        if few and (_agree(strides, factors) or (all(longest) and _agree(longest, factors))):
            late = sum(count for block, count in copies.items() if block in after)
            verdict = (*factors, sum(copies.values()) - late, late)
            weight = VOTES[kind] * (_MARKED if len(copies) == marked else 1) * (1 if place else _ANYWHERE)
            weight *= _MARKED if min(factors) - 1 == (late or (verdict[-2] if all(steps) else 0)) > 0 else 1
            weight *= _STEPPED if steps == factors and max(steps) > 1 else 1
            weight *= 1 if stepped else _UNSTEPPED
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
