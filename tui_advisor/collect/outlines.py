"""What a function may call, and from which loop nest. Kept, so that a later survey need not decode it to know."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tui_advisor.binary.elf import CodeRange, Module
from tui_advisor.binary.flow import decode_function
from tui_advisor.binary.graph import Block, Function
from tui_advisor.collect.function_cache import FunctionCache
from tui_advisor.libraries import Effect, library_call

_KNOWN_BY_NAME = (Effect.IO, Effect.STATEFUL, Effect.LEAVE)  # so Fortran's large I/O library is not decoded
_TAKEN_ADDRESS = 0.25  # how likely a function is to be called where its address is taken, beside a direct call
_WORTH_CACHING = 50  # functions


class Call(NamedTuple):
    nest: int  # the header of the outermost loop around it, or 0
    target: int | str  # an address in its own module, or another's symbol
    chance: float


class Outline(NamedTuple):
    ranges: list[CodeRange]
    blocks: int
    looped: list[tuple[int, int, int]]  # the start, end and nest of each block in a loop
    calls: set[Call]

    def seconds_in_nests(self, samples: Mapping[int, float]) -> Mapping[int, float]:
        seconds: defaultdict[int, float] = defaultdict(float)
        for start, end, nest in self.looped:
            seconds[nest] += sum(spent for address, spent in samples.items() if start <= address < end)
        return seconds


class Outlines(dict[int, Outline]):
    """Of one module's functions, by address."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._store = FunctionCache("outlines", module.key, len(module.data), module.symbols_path)
        self.update(self._store.load(0) or {})
        self._stored = len(self)

    def __missing__(self, address: int) -> Outline:
        return self.setdefault(address, _outline(decode_function(self._module, address)))

    def save(self) -> None:
        if len(self) > max(self._stored, _WORTH_CACHING):
            self._store.save({0: dict(self)})


def _outline(function: Function) -> Outline:
    nests = {block: loop.header.address for loop in function.loops if not loop.parent for block in loop.blocks}
    calls = {Call(nests.get(block, 0), *each) for block in function.blocks for each in _targets(function.module, block)}
    looped = [(block.address, block.last.end, nest) for block, nest in nests.items()]
    return Outline(function.ranges, len(function.blocks), looped, calls)


def _targets(module: Module, block: Block) -> Iterator[tuple[int | str, float]]:
    if block.callee and block.callee.address:
        yield block.callee.address, 1
    elif block.callee and (symbol := block.callee.symbol) and library_call(symbol).effect not in _KNOWN_BY_NAME:
        yield symbol, 1
    for instruction in block.instructions:
        if (address := instruction.mentioned_address) and module.is_code(address):
            yield address, _TAKEN_ADDRESS
