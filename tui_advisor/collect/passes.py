"""The protocol between the session and each kind of pass, and the table of analyses."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar

from tui_advisor.collect.images import ProcessImage
from tui_advisor.collect.options import Options
from tui_advisor.project.manifest import Event, Level
from tui_advisor.project.result import Result
from tui_advisor.project.settings import SearchDir
from tui_advisor.project.tables import Tables
from tui_advisor.project.writer import PassWriter


@dataclass(frozen=True)
class PassKind:
    title: str
    collector: str  # imported only when the pass runs
    needs: tuple[str, ...] = ()
    slowdown: float = 1.0  # typical; for the time estimate


PASSES = {
    "survey": PassKind("Survey", "tui_advisor.collect.survey:SurveyCollector"),
    "gpu": PassKind("GPU trace", "tui_advisor.collect.gpu.collector:GpuCollector"),
    "tripcounts": PassKind("Trip counts and FLOP", "tui_advisor.collect.counts:CountsCollector", ("survey",), 1.1),
    "memory": PassKind(
        "Memory and dependences", "tui_advisor.collect.memory:MemoryCollector", ("survey", "tripcounts"), 2.0
    ),
    "suitability": PassKind(
        "Task times", "tui_advisor.collect.suitability:SuitabilityCollector", ("survey", "tripcounts", "memory"), 1.1
    ),
}

# What a user can ask for, and the passes that each runs every time.
ANALYSES = {
    **{name: (name,) for name in PASSES},
    "dependencies": ("memory",),
    "roofline": ("survey", "tripcounts"),
    "offload": ("survey", "tripcounts", "memory"),
}


@dataclass(frozen=True)
class Shard:
    tables: Tables
    thread: int | None = None
    facts: dict[str, Any] = field(default_factory=dict)


class Collector:
    """One kind of pass.

    Under MPI, or after the collecting process was killed, `harvest` and `finish` run in another process than
    `prepare` did: whatever they need from it must be in `folder`.
    """

    library: ClassVar[str]  # agent/lib<library>.so is preloaded
    can_pause: ClassVar[bool] = False  # the library defines `pass_pause`

    _notes: tuple[str, ...] = ()

    def __init__(self, folder: Path, result: Result | None, options: Options, search_dirs: Sequence[SearchDir]) -> None:
        self.folder = folder  # `agent_folder()` in the program
        self.options = options
        self.search_dirs = search_dirs
        self._result = result

    @property
    def result(self) -> Result:
        """The passes so far, which include those that this one needs."""
        assert self._result
        return self._result

    def prepare(self) -> Mapping[str, str]:
        """Writes plans into `folder`. Returns variables to add to the program's environment."""
        return {}

    def watching(self) -> AbstractContextManager[object]:
        """Entered for as long as the program runs."""
        return nullcontext()

    def harvest(self, image: ProcessImage) -> Iterable[Shard]:
        """What the agent left in `image.folder`; nothing for an image of no interest. It may have died at any point."""
        raise NotImplementedError

    def finish(self, writer: PassWriter) -> None:
        """Adds what belongs to no one image, after all have been harvested."""

    def note(self, level: Level, text: str) -> None:
        """Leaves a line for the result's summary. Another process may store the pass, and the disk may be full."""
        self._notes = (*self._notes, json.dumps([level, text]))
        with suppress(OSError), open(self.folder / "events", "a") as events:
            print(self._notes[-1], file=events)

    def events(self) -> list[Event]:
        file = self.folder / "events"
        lines = file.read_text().split("\n")[:-1] if file.exists() else []
        return [Event(*json.loads(line)) for line in dict.fromkeys((*lines, *self._notes))]


def collector_class(analysis: str) -> type[Collector]:
    found: type[Collector] = resolve_name(PASSES[analysis].collector)
    return found
