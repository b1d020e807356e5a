"""What the passes that run instrumented copies share: which functions they copy, and where the survey's time went."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, TypeVar

from tui_advisor.addresses import OFFSET_MASK, stable_id
from tui_advisor.binary.elf import Module
from tui_advisor.binary.flow import Function, decode_function
from tui_advisor.collect.codemap import open_module
from tui_advisor.collect.function_cache import FunctionCache
from tui_advisor.collect.generated import as_module
from tui_advisor.collect.passes import Collector
from tui_advisor.collect.rewriter.fragment import Order
from tui_advisor.collect.steps import marked_blocks
from tui_advisor.collect.workers import map_functions, no_garbage_collection
from tui_advisor.errors import AdvisorError
from tui_advisor.libraries import Role
from tui_advisor.project.survey import SurveyShard

T = TypeVar("T")

_WORTH_CACHING = 50  # functions


def _fill(job: Callable[[Function, Order], T], orders: Mapping[int, Order], module: Module, address: int) -> T:
    return job(decode_function(module, address), orders[address])


class InstrumentingCollector(Collector):
    def functions_by_module(self, roles: Container[Role]) -> Iterator[tuple[Module, list[int]]]:
        """The code map's functions that can be copied, as addresses in their files."""
        code = self.result.code
        usable = code.functions.address[code.functions.decoded & (code.functions.obstacle == "")]
        generated = self.result.document("generated", dict[str, bytes]) or {}
        for row in code.modules.rows():
            functions = (usable[usable & ~OFFSET_MASK == row.tag] & OFFSET_MASK).tolist()
            if not functions or Role(row.role) not in roles:
                continue
            try:
                elf = generated.get(row.key)
                module = as_module(self.folder / row.key, elf) if elf else open_module(row.path, self.search_dirs)
            except AdvisorError:
                module = None
            if module and module.key == row.key:
                yield module, functions
            else:
                self.note("warning", f"{row.path} was changed or removed after the survey, so it was not instrumented.")

    @no_garbage_collection()
    def rewrite(self, job: Callable[[Function, Order], T], module: Module, orders: Iterable[Order]) -> dict[int, T]:
        """Each function's fragment, linked to the others'."""
        traps = tuple(sorted(marked_blocks(self.folder, module)))
        wanted = {order.function: order._replace(traps=traps) for order in orders}
        store = FunctionCache(job.__name__, module.key, len(module.data), module.symbols_path)
        worth_caching = len(wanted) >= _WORTH_CACHING
        made: dict[int, Any] = {
            address: store.load(stable_id(order)) if worth_caching else None for address, order in wanted.items()
        }
        missing = [address for address, each in made.items() if not each]
        made |= zip(missing, map_functions(partial(_fill, job, wanted), module, missing), strict=True)
        if worth_caching:
            store.save({stable_id(wanted[address]): made[address] for address in missing})
        for each in made.values():
            each.fragment.keep_links(made)
        return made

    @cached_property
    def seconds_under(self) -> Counter[int]:
        """The CPU time that the survey saw at or below each instruction."""
        starts = self.result.code.instructions.address
        seconds: Counter[int] = Counter()
        for _, shard in self.result.shards("survey", SurveyShard):
            frames = shard.frames
            instructions = starts[starts.searchsorted(frames.address, "right") - 1] if len(starts) else starts
            for instruction, time in zip(instructions.tolist(), frames.total_s().tolist(), strict=False):
                seconds[instruction] += time
        return seconds
