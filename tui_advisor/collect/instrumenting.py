"""What the passes that run instrumented copies share: which functions they copy, and where the survey's time went."""

from collections import Counter
from collections.abc import Container, Iterator
from functools import cached_property

from tui_advisor.addresses import OFFSET_MASK
from tui_advisor.binary.elf import Module
from tui_advisor.collect.codemap import open_module
from tui_advisor.collect.passes import Collector
from tui_advisor.errors import AdvisorError
from tui_advisor.libraries import Role
from tui_advisor.project.survey import SurveyShard


class InstrumentingCollector(Collector):
    def functions_by_module(self, roles: Container[Role]) -> Iterator[tuple[Module, list[int]]]:
        """The code map's functions that can be copied, as addresses in their files."""
        code = self.result.code
        usable = code.functions.address[code.functions.decoded & (code.functions.obstacle == "")]
        for row in code.modules.rows():
            functions = (usable[usable & ~OFFSET_MASK == row.tag] & OFFSET_MASK).tolist()
            if not functions or Role(row.role) not in roles:
                continue
            try:
                module = open_module(row.path, self.search_dirs)
            except AdvisorError:
                module = None
            if module and module.key == row.key:
                yield module, functions
            else:
                self.note("warning", f"{row.path} was changed or removed after the survey, so it was not instrumented.")

    @cached_property
    def seconds_under(self) -> Counter[int]:
        """The CPU time that the survey saw at or below each instruction."""
        starts = self.result.code.instructions.address
        seconds: Counter[int] = Counter()
        for _, shard in self.result.shards("survey", SurveyShard):
            frames = shard.frames
            total = frames.cpu_s.tolist()
            for row, parent in reversed(list(enumerate(frames.parent.tolist()))):
                if parent >= 0:
                    total[parent] += total[row]
            instructions = starts[starts.searchsorted(frames.address, "right") - 1] if len(starts) else []
            for instruction, time in zip(map(int, instructions), total, strict=False):
                seconds[instruction] += time
        return seconds
