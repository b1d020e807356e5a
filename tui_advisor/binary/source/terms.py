"""Counts, as weighted sums of how often blocks and edges ran."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tui_advisor.binary.graph import Block, Function
from tui_advisor.binary.isa import Instruction
from tui_advisor.binary.source.parts import Part

# An edge, or with None a block. An instruction stands for its amount: the lanes that its mask left on, or the bytes
# that the function it calls stored.
Run = tuple[Block, Block | None] | tuple[Instruction, None]
Terms = list[tuple[Run, float]]
ANY_TRIPS = 1e12  # the weight of a call whose iterations could be any number


@dataclass
class Doubt:
    """How far a count may be off: the least of some sums, where all are positive."""

    sums: list[Terms]
    of_calls: bool = False  # else of iterations


@dataclass
class Tally:
    """A weight is NaN where the figure cannot be told from the machine code."""

    calls: dict[Part | None, Terms] = field(default_factory=dict)  # by the part around the loop
    merged: dict[Part | None, int] = field(default_factory=dict)  # outer iterations in one trip of that part
    iterations: Terms = field(default_factory=list)
    entered: Terms = field(default_factory=list)  # the calls that got as far as a widest part
    repeats: bool = False  # a part comes again, and may store to other arrays: a further call, or the same iterations
    doubts: list[Doubt] = field(default_factory=list)

    @property
    def all_calls(self) -> Terms:
        return [term for terms in self.calls.values() for term in terms]

    def weights(self) -> Iterator[tuple[int, int, Run, float, float]]:
        """Rows of a doubt's number or 0, the number of its sum, a run, and its weights in calls and in iterations."""
        calls, iterations = _gathered(self.all_calls), _gathered(self.iterations)
        yield from ((0, 0, run, calls.get(run, 0), iterations.get(run, 0)) for run in calls | iterations)
        for number, doubt in enumerate(self.doubts, 1):
            sums = list(map(_gathered, doubt.sums))
            if all(any(weight > 0 for weight in each.values()) for each in sums):
                for index, each in enumerate(sums):
                    for run, weight in each.items():
                        yield number, index, run, weight if doubt.of_calls else 0, 0 if doubt.of_calls else weight


def _gathered(terms: Terms) -> dict[Run, float]:
    weights: dict[Run, float] = {}
    for run, weight in terms:
        weights[run] = weights.get(run, 0) + weight
    return {run: weight for run, weight in weights.items() if weight}


def excess(terms: Terms, over: Terms) -> Terms:
    return terms + scaled(over, -1)


def scaled(terms: Terms, factor: float) -> Terms:
    return [(run, weight * factor) for run, weight in terms]


def function_calls(function: Function) -> Terms:
    entry = function.entry
    return [((entry, None), 1), *(((before, entry), -1) for before in entry.predecessors)]


def entries(blocks: set[Block]) -> Terms:
    """How often control came in from outside, from the function's caller too."""
    terms: Terms = []
    for block in sorted(blocks, key=lambda block: block.order):
        if block.order:
            terms += [((before, block), 1) for before in block.predecessors if before not in blocks]
        else:
            terms += [((block, None), 1), *(((before, block), -1) for before in block.predecessors if before in blocks)]
    return terms
