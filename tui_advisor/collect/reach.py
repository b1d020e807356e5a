"""Which functions enter the code map: the sampled ones, and those that they may call."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tui_advisor.binary.elf import CodeRange, Module
from tui_advisor.binary.flow import owner_of
from tui_advisor.collect.outlines import Call, Outlines
from tui_advisor.libraries import Role, role_of

SMALL_MODULE = 48 << 10  # bytes of code; all its functions are taken, since pointers may lead to any
_ALWAYS_DECODED = 0.01  # of the run's time
# Bytes of code to decode for the other functions: at least, and for each second of the run.
_SAMPLED_BUDGET, _UNSAMPLED_BUDGET = (160_000, 40_000), (96_000, 10_000)
_OVER_BUDGET = "too little time was spent in it to be worth decoding; a longer run covers more"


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

    outlines = {module: Outlines(module) for module in modules}

    def take(own: Module, start: int, samples: Mapping[int, float], inherited: float = 0) -> None:
        """A call is as hot as the outermost loop around it, or has a trace of its function's time."""
        reaches[own].decoded.add(start)
        outline = outlines[own][start]
        heats, rest = outline.seconds_in_nests(samples), sum(samples.values()) / outline.blocks
        for call in outline.calls:
            seconds = max(heats[call.nest], rest, inherited) * call.chance
            for module, address in _callees(call, own, modules):
                if address not in reaches[module].decoded:
                    heapq.heappush(queue, (-seconds, modules.index(module), address))

    total = max((seconds for addresses in samples.values() for seconds in addresses.values()), default=0)
    budget = _SAMPLED_BUDGET[0] + _SAMPLED_BUDGET[1] * total
    for module, part, inside in _sampled_code(samples):
        seconds, named, size = sum(inside.values()), reaches[module].named, part.end - part.start
        if module not in modules or module.is_stub(part.start):
            named[part] = "it belongs to the system"
        elif not module.range_at(part.start):
            named[part] = "no symbol size or unwind entry shows where it ends, as in hand-written assembly"
        elif size > budget and seconds < _ALWAYS_DECODED * total:
            named[part] = _OVER_BUDGET
        elif start := owner_of(module, part) if part.is_part else part.start:
            budget -= size
            take(module, start, inside)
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
        take(module, start, {}, -coldness / 2)
    for module in modules:
        reach = reaches[module]
        outlines[module].save()
        taken = {code for start in reach.decoded for code in outlines[module][start].ranges}
        reach.named = {code: obstacle for code, obstacle in reach.named.items() if code not in taken}
    return reaches


def _sampled_code(samples: Mapping[Module, Mapping[int, float]]) -> list[tuple[Module, CodeRange, dict[int, float]]]:
    """The samples by function or cold part, those with the most seconds for each byte first."""
    found: dict[tuple[Module, CodeRange], dict[int, float]] = defaultdict(dict)
    for module, addresses in samples.items():
        for address, seconds in addresses.items():
            if code := module.range_at(address) or module.gap_at(address):
                found[module, code][address] = seconds
    order = sorted(found, key=lambda key: -sum(found[key].values()) / (key[1].end - key[1].start))
    return [(*key, found[key]) for key in order]


def _callees(call: Call, own: Module, modules: Sequence[Module]) -> Iterator[tuple[Module, int]]:
    if isinstance(call.target, int):
        yield own, call.target
    else:
        yield from ((module, module.exports[call.target]) for module in modules if call.target in module.exports)
