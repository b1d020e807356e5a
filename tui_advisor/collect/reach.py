"""Which functions enter the code map: the sampled ones, and those that they may call."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tui_advisor.binary.elf import CodeRange, Module
from tui_advisor.binary.flow import decode_function, owner_of
from tui_advisor.binary.graph import Block, Function
from tui_advisor.libraries import Role, role_of

SMALL_MODULE = 48 << 10  # bytes of code; all its functions are taken, since pointers may lead to any
UNSAMPLED_BUDGET = 160 << 10  # bytes of functions that no sample fell in: about a second of decoding and rewriting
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

    for module, addresses in samples.items():
        for start, seconds in _sampled_functions(module, addresses, reaches[module]).items():
            reaches[module].decoded.add(start)
            function = decode_function(module, start)
            enqueue(function, _heat(function, seconds))
    for index, module in enumerate(modules):
        size = sum(load.p_filesz for load in module.loads if module.is_code(load.p_vaddr))
        if size <= SMALL_MODULE and role_of(str(module.path)) is Role.USER:
            for start in module.function_starts():
                heapq.heappush(queue, (0, index, start))
    budget = UNSAMPLED_BUDGET
    while queue:
        coldness, index, start = heapq.heappop(queue)
        module, code = modules[index], modules[index].range_at(start)
        if not code or code.start != start or code.is_part or module.is_stub(start) or start in reaches[module].decoded:
            continue
        if code.end - start > budget:
            reaches[module].named[code] = "no sample fell in it, and hotter code used up the time for decoding"
            continue
        budget -= code.end - start
        reaches[module].decoded.add(start)
        function = decode_function(module, start)
        enqueue(function, dict.fromkeys(function.blocks, -coldness / 2))
    return reaches


def _sampled_functions(module: Module, addresses: Mapping[int, float], reach: Reach) -> dict[int, dict[int, float]]:
    """The addresses by function, for those that can be decoded. The others are named in `reach`."""
    ranges: dict[CodeRange, dict[int, float]] = defaultdict(dict)
    for address, seconds in addresses.items():
        if code := module.range_at(address):
            ranges[code][address] = seconds
    functions: dict[int, dict[int, float]] = defaultdict(dict)
    for code, inside in ranges.items():
        if not role_of(str(module.path)).instrumented or module.is_stub(code.start):
            reach.named[code] = "it belongs to the system"
        elif start := owner_of(module, code) if code.is_part else code.start:
            functions[start] |= inside
        else:
            reach.named[code] = "it is a fragment of a function that was not found"
    return functions


def _heat(function: Function, samples: Mapping[int, float]) -> dict[Block, float]:
    """The seconds that stand behind each block's calls: those of the outermost loop around it, or a trace of the rest."""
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
    elif block.callee and (symbol := block.callee.symbol):
        yield from ((module, module.exports[symbol], 1) for module in modules if symbol in module.exports)
    for instruction in block.instructions:
        if (address := instruction.mentioned_address) and own.is_code(address):
            yield own, address, _TAKEN_ADDRESS
