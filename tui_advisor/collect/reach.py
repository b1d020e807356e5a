"""Which functions enter the code map: the sampled ones, and those that they may call."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tui_advisor.binary.elf import CodeRange, Module
from tui_advisor.binary.flow import decode_function, owner_of
from tui_advisor.binary.graph import Block, Function
from tui_advisor.libraries import Effect, Role, library_call, role_of

SMALL_MODULE = 48 << 10  # bytes of code; all its functions are taken, since pointers may lead to any
_ALWAYS_DECODED = 0.01  # of the run's time
# Bytes of code to decode for the other functions: at least, and for each second of the run.
_SAMPLED_BUDGET, _UNSAMPLED_BUDGET = (160_000, 40_000), (64_000, 10_000)
_OVER_BUDGET = "too little time was spent in it to be worth decoding; a longer run covers more"
_KNOWN_BY_NAME = (Effect.IO, Effect.STATEFUL, Effect.LEAVE)  # so Fortran's large I/O library is not decoded
_TAKEN_ADDRESS = 0.25  # how likely a function is to be called where its address is taken, beside a direct call


@dataclass
class Reach:
    """A module's functions, by what is done with them."""

    decoded: set[int] = field(default_factory=set)
    named: dict[CodeRange, str] = field(default_factory=dict)  # left undecoded, and why


def choose_functions(samples: Mapping[Module, Mapping[int, float]]) -> dict[Module, Reach]:
    """`samples` gives each module's sampled addresses, with the seconds spent under each."""
    reaches = {module: Reach() for module in samples}
    modules = [module for module in samples if role_of(str(module.path)).instrumented]
    queue: list[tuple[float, int, int]] = []  # the hottest first

    def enqueue(function: Function, heat: Mapping[Block, float]) -> None:
        for block, seconds in heat.items():
            for module, address, chance in _callees(function, block, modules):
                if address not in reaches[module].decoded:
                    heapq.heappush(queue, (-seconds * chance, modules.index(module), address))

    total = max((seconds for addresses in samples.values() for seconds in addresses.values()), default=0)
    budget = _SAMPLED_BUDGET[0] + _SAMPLED_BUDGET[1] * total
    for module, part, inside in _sampled_code(samples):
        seconds, named, size = sum(inside.values()), reaches[module].named, part.end - part.start
        if module not in modules or module.is_stub(part.start):
            named[part] = "it belongs to the system"
        elif size > budget and seconds < _ALWAYS_DECODED * total:
            named[part] = _OVER_BUDGET
        elif start := owner_of(module, part) if part.is_part else part.start:
            budget -= size
            reaches[module].decoded.add(start)
            function = decode_function(module, start)
            enqueue(function, _heat(function, inside))
        else:
            named[part] = "it is a fragment of a function that was not found"
    for index, module in enumerate(modules):
        size = sum(load.p_filesz for load in module.loads if module.is_code(load.p_vaddr))
        if size <= SMALL_MODULE and role_of(str(module.path)) is Role.USER:
            for start in module.function_starts():
                heapq.heappush(queue, (0, index, start))
    budget = _UNSAMPLED_BUDGET[0] + _UNSAMPLED_BUDGET[1] * total
    while queue:
        coldness, index, start = heapq.heappop(queue)
        module, code = modules[index], modules[index].range_at(start)
        if not code or code.start != start or code.is_part or module.is_stub(start) or start in reaches[module].decoded:
            continue
        if code.end - start > budget:
            reaches[module].named[code] = _OVER_BUDGET
            continue
        budget -= code.end - start
        reaches[module].decoded.add(start)
        function = decode_function(module, start)
        enqueue(function, dict.fromkeys(function.blocks, -coldness / 2))
    for module, reach in reaches.items():
        taken = {code for start in reach.decoded for code in decode_function(module, start).ranges}
        reach.named = {code: obstacle for code, obstacle in reach.named.items() if code not in taken}
    return reaches


def _sampled_code(samples: Mapping[Module, Mapping[int, float]]) -> list[tuple[Module, CodeRange, dict[int, float]]]:
    """The samples by function or cold part, those with the most seconds for each byte first."""
    found: dict[tuple[Module, CodeRange], dict[int, float]] = defaultdict(dict)
    for module, addresses in samples.items():
        for address, seconds in addresses.items():
            if code := module.range_at(address):
                found[module, code][address] = seconds
    order = sorted(found, key=lambda key: -sum(found[key].values()) / (key[1].end - key[1].start))
    return [(*key, found[key]) for key in order]


def _heat(function: Function, samples: Mapping[int, float]) -> dict[Block, float]:
    """The seconds behind each block's calls: those of the outermost loop around it, or a trace of the rest."""
    nest = {block: loop for loop in function.loops if not loop.parent for block in loop.blocks}
    seconds: dict[object, float] = defaultdict(float)
    for block in function.blocks:
        if block in nest:
            inside = (spent for address, spent in samples.items() if block.address <= address < block.last.end)
            seconds[nest[block]] += sum(inside)
    rest = sum(samples.values()) / len(function.blocks)
    return {block: max(seconds[nest.get(block)], rest) for block in function.blocks}


def _callees(function: Function, block: Block, modules: Sequence[Module]) -> Iterator[tuple[Module, int, float]]:
    own = function.module
    if block.callee and block.callee.address:
        yield own, block.callee.address, 1
    elif block.callee and (symbol := block.callee.symbol) and library_call(symbol).effect not in _KNOWN_BY_NAME:
        yield from ((module, module.exports[symbol], 1) for module in modules if symbol in module.exports)
    for instruction in block.instructions:
        if (address := instruction.mentioned_address) and own.is_code(address):
            yield own, address, _TAKEN_ADDRESS
