"""The copies that the suitability pass runs: chosen loops tell the agent of their entries, laps of trips, and exits."""

from collections.abc import Mapping
from dataclasses import dataclass

from tui_advisor.binary.graph import Block, Function
from tui_advisor.binary.liveness import Liveness
from tui_advisor.collect.rewriter.copier import Copier, FragmentWriter
from tui_advisor.collect.rewriter.fragment import Fragment, Order

# `struct area` and the events of agent/suitability/loops.c
_HOOK, _COUNTDOWNS, _COUNTDOWN_BYTES = 0, 40, 16
_ENTER, _LAP, _LEAVE, _EVENTS = range(4)


@dataclass
class TimingFragment:
    fragment: Fragment


def timing_fragment(function: Function, order: Order) -> TimingFragment:
    writer = FragmentWriter(function, order)
    copy = _Timed(writer, dict(order.timed))
    writer.assembler.label("entry")
    copy.write()
    for block in writer.patches.returns:
        writer.assembler.label(("return", block))
        writer.assembler.jump(copy.label(block))
    return TimingFragment(writer.finish(["entry"]))


class _Timed(Copier):
    def __init__(self, writer: FragmentWriter, numbers: Mapping[int, int]) -> None:
        function = writer.function
        super().__init__(writer, function.blocks)
        self._loops = {loop: numbers[loop.header.address] for loop in function.loops if loop.header.address in numbers}
        self._headers = {block: number for loop, number in self._loops.items() for block in loop.entries}
        self._live = Liveness(function, cautious=True)

    def write(self) -> None:
        super().write()
        for block, number in self._headers.items():
            self.assembler.label(("lap", block))
            self.assembler.call_hook(_HOOK, number * _EVENTS + _LAP)
            self.assembler.jump(("trip", block))

    def write_body(self, block: Block) -> None:
        if block in self._headers:
            countdown = _COUNTDOWNS + _COUNTDOWN_BYTES * self._headers[block]
            self.assembler.count_down(countdown, None, ("lap", block), self._live.at_start[block])
            self.assembler.label(("trip", block))
        super().write_body(block)

    def _events(self, source: Block | None, target: Block) -> list[int]:
        crossed = [
            (n, target in loop.blocks)
            for loop, n in self._loops.items()
            if (source in loop.blocks) != (target in loop.blocks)
        ]
        return [number * _EVENTS + (_ENTER if inwards else _LEAVE) for number, inwards in crossed] if source else []

    def has_probe(self, source: Block | None, target: Block) -> bool:
        return bool(self._events(source, target))

    def write_probe(self, source: Block | None, target: Block) -> None:
        for event in self._events(source, target):
            self.assembler.call_hook(_HOOK, event)
