"""Reading one result: the passes over one build of a program. The folder may be on disk or inside a snapshot."""

import io
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import blake2b
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import TypeVar

from tui_advisor.addresses import stable_id
from tui_advisor.errors import AdvisorError
from tui_advisor.project.code import CodeMap
from tui_advisor.project.files import replace_file
from tui_advisor.project.manifest import Event, Image, PassManifest, ResultManifest, damaged, read_document
from tui_advisor.project.merge import merge_code_maps
from tui_advisor.project.sources import decode_text
from tui_advisor.project.tables import Tables
from tui_advisor.version import __version__

T = TypeVar("T")
TablesT = TypeVar("TablesT", bound=Tables)

_UNREADABLE = (OSError, ValueError, LookupError, TypeError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error)


def load_tables(file: Traversable, kind: type[TablesT]) -> TablesT:
    try:
        return kind.load(io.BytesIO(file.read_bytes()))
    except _UNREADABLE as error:
        raise damaged(file, error) from None


@dataclass(frozen=True)
class Piece:
    """The folder that one collecting process wrote. It never changes."""

    folder: Traversable
    manifest: PassManifest

    def text(self, name: str) -> str:
        file = self.folder / name
        return decode_text(file.read_bytes()) if file.is_file() else ""


@dataclass(frozen=True)
class Pass:
    """One analysis of one launch. It has several pieces where each rank ran a collector of its own."""

    pieces: list[Piece]
    ranks: Collection[int] | None = None  # whose shards are read; None for all

    @property
    def analysis(self) -> str:
        return self.pieces[0].manifest.analysis

    @property
    def options(self) -> dict[str, object]:
        return self.pieces[0].manifest.options

    @property
    def started(self) -> float:
        return min(piece.manifest.started for piece in self.pieces)

    @property
    def elapsed_s(self) -> float | None:
        times = [piece.manifest.elapsed_s for piece in self.pieces]
        return max((time for time in times if time is not None), default=None)

    @property
    def exit_status(self) -> int | None:
        """The first failure among the ranks, if any."""
        statuses = [piece.manifest.exit_status for piece in self.pieces]
        return next(filter(None, statuses), statuses[0])

    @property
    def complete(self) -> bool:
        return all(piece.manifest.complete for piece in self.pieces)

    @property
    def differs(self) -> str:
        return next((piece.manifest.differs for piece in self.pieces if piece.manifest.differs), "")

    @property
    def events(self) -> list[Event]:
        return list(dict.fromkeys(event for piece in self.pieces for event in piece.manifest.events))

    @property
    def hosts(self) -> list[str]:
        """Where the program ran, which under a launcher need not be where the collector did."""
        return sorted({image.host for image in self.images} or {piece.manifest.host for piece in self.pieces})

    @property
    def images(self) -> list[Image]:
        return [image for image, _ in self._shard_files()]

    @property
    def log(self) -> str:
        return "".join(piece.text("log.txt") for piece in self.pieces)

    @property
    def output(self) -> str:
        """What the program wrote, where it was captured."""
        return "".join(piece.text("output.txt") for piece in self.pieces)

    def shards(self, kind: type[TablesT]) -> Iterator[tuple[Image, TablesT]]:
        return ((image, load_tables(file, kind)) for image, file in self._shard_files())

    def files(self, name: str) -> list[Traversable]:
        return [file for piece in self.pieces if (file := piece.folder / name).is_file()]

    def _shard_files(self) -> Iterator[tuple[Image, Traversable]]:
        for piece in self.pieces:
            for index, image in enumerate(piece.manifest.images):
                if self.ranks is None or image.rank in self.ranks:
                    yield image, piece.folder / f"shard-{index}.npz"


class Result:
    """The passes are those on disk when it was first asked; open it again to see later ones."""

    def __init__(self, folder: Traversable, ranks: Collection[int] | None = None) -> None:
        self.folder = folder
        self.name = folder.name
        self.selected_ranks = ranks
        self.manifest = read_document(folder / "result.json", ResultManifest)
        self.program = self.manifest.program
        self.created = self.manifest.created
        self.source = lru_cache(16)(self._read_source)

    @cached_property
    def passes(self) -> dict[str, Pass]:
        """By analysis, oldest first. Where one was repeated: the newest that is complete, else the newest."""
        launches: dict[tuple[str, str], list[Piece]] = {}
        for folder in sorted(self.folder.iterdir(), key=lambda entry: entry.name):
            if folder.name.startswith("pass-"):
                manifest = read_document(folder / "pass.json", PassManifest)
                launches.setdefault((manifest.analysis, manifest.launch), []).append(Piece(folder, manifest))
        if not launches:
            raise damaged(self.folder, "it holds no pass")
        passes = [
            Pass(sorted(pieces, key=lambda piece: piece.manifest.rank or 0), self.selected_ranks)
            for pieces in launches.values()
        ]
        best = {one.analysis: one for one in sorted(passes, key=lambda one: (one.complete, one.started))}
        return {one.analysis: one for one in sorted(best.values(), key=lambda one: one.started)}

    @property
    def main_pass(self) -> Pass:
        """The pass whose time and exit status stand for the program's."""
        return self.passes.get("survey") or self.passes.get("gpu") or next(iter(self.passes.values()))

    @property
    def complete(self) -> bool:
        return all(one.complete for one in self.passes.values())

    @property
    def ranks(self) -> list[int]:
        return sorted({image.rank for image in self.main_pass.images if image.rank is not None})

    def of_ranks(self, ranks: Collection[int]) -> "Result":
        """The same result, with only those ranks' shards."""
        if missing := sorted(set(ranks) - set(self.ranks)):
            held = f"It has ranks {self.ranks[0]} to {self.ranks[-1]}." if self.ranks else "It is not of an MPI run."
            raise AdvisorError(f"Result {self.name} has no rank {missing[0]}.", held)
        return Result(self.folder, frozenset(ranks))

    def shards(self, analysis: str, kind: type[TablesT]) -> Iterator[tuple[Image, TablesT]]:
        """Loaded one at a time; none if that analysis has not run."""
        return self.passes[analysis].shards(kind) if analysis in self.passes else iter(())

    def document(self, name: str, kind: type[T]) -> T | None:
        """The newest document of that name in any pass; the lowest rank's where ranks wrote several."""
        files = self._files(f"{name}.json")
        return read_document(files[0], kind) if files else None

    def tables(self, name: str, kind: type[TablesT]) -> TablesT | None:
        """As `document`, for tables that belong to no one process."""
        files = self._files(f"{name}.npz")
        return load_tables(files[0], kind) if files else None

    @cached_property
    def code(self) -> CodeMap:
        """All that any pass or rank mapped."""
        files = self._files("code.npz")
        if not files and "survey" in self.passes:
            raise damaged(self.folder, "its survey has no code.npz")
        if not files:
            raise AdvisorError(f"Result {self.name} has no survey.", "Run: tui-advisor collect survey -- PROGRAM")
        if len(files) == 1:
            return load_tables(files[0], CodeMap)

        def merge() -> CodeMap:
            distinct = {blake2b(file.read_bytes()).digest(): file for file in files}
            return merge_code_maps([load_tables(file, CodeMap) for file in distinct.values()])

        return self.cached("code", CodeMap, merge)

    @cached_property
    def source_files(self) -> dict[str, Traversable]:
        """The kept copies, by their paths in the debug information."""
        return {
            file: piece.folder / f"source-{index}.txt"
            for one in reversed(self.passes.values())
            for piece in one.pieces
            for index, file in enumerate(piece.manifest.sources)
        }

    def _read_source(self, file: str) -> str | None:
        """A source file as it was at collection, if it was kept. Split it at "\\n" only: form feeds end no line."""
        kept = self.source_files.get(file)
        return decode_text(kept.read_bytes()) if kept and kept.is_file() else None

    def cached(self, name: str, kind: type[TablesT], compute: Callable[[], TablesT]) -> TablesT:
        """A merged view, kept beside the passes where that can be written. Worth it only for many shards."""
        pieces = [piece.folder.name for one in self.passes.values() for piece in one.pieces]
        file = self.folder / f"cache-{name}-{stable_id(__version__, sorted(self.selected_ranks or ()), *pieces):x}.npz"
        if file.is_file():
            with suppress(AdvisorError):
                return load_tables(file, kind)
        tables = compute()
        if isinstance(file, Path):
            stream = io.BytesIO()
            tables.save(stream)
            with suppress(OSError):
                replace_file(file, stream.getvalue())
        return tables

    def _files(self, name: str) -> list[Traversable]:
        return [file for one in reversed(self.passes.values()) for file in one.files(name)]
