"""Writing a pass. It is made in a hidden folder and renamed into place, which needs no lock and is all or nothing."""

import errno
import itertools
import re
import shutil
import socket
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Self

from tui_advisor.errors import AdvisorError
from tui_advisor.project.files import unique_name, writing
from tui_advisor.project.manifest import Event, Image, Level, PassManifest, Program, ResultManifest, encode
from tui_advisor.project.result import Result
from tui_advisor.project.settings import SearchDir
from tui_advisor.project.sources import LARGEST_SOURCE, find_source
from tui_advisor.project.tables import Tables
from tui_advisor.version import __version__


class PassWriter:
    """A context manager. Fill in `manifest`, add tables, then `commit`; leaving the block without that discards all."""

    def __init__(self, project: Path, analysis: str, into: Result | Program, launch: str | None) -> None:
        self.manifest = PassManifest(analysis, launch or unique_name(), socket.gethostname(), time.time())
        self.manifest.version = __version__
        self._project = project
        self._into = into
        self._draft = project / f".draft-{unique_name()}"
        self.folder = self._draft / f"pass-{analysis}-{unique_name()}"
        self.output_path = self.folder / "output.txt"  # for the program's stdout and stderr
        with writing(project):
            self.folder.mkdir(parents=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._draft, ignore_errors=True)

    def log(self, text: str) -> None:
        """A line in the full collection log."""
        with writing(self._project), open(self.folder / "log.txt", "a", encoding="utf-8", errors="replace") as log:
            print(time.strftime("%H:%M:%S"), text, file=log)

    def event(self, level: Level, text: str) -> None:
        """A line that summaries show, as well as the log."""
        self.manifest.events.append(Event(level, text))
        self.log(f"{level}: {text}")

    def add_shard(self, image: Image, tables: Tables) -> None:
        """The image's host and rank default to the collector's."""
        self.add_tables(f"shard-{len(self.manifest.images)}", tables)
        rank = self.manifest.rank if image.rank is None else image.rank
        self.manifest.images.append(replace(image, host=image.host or self.manifest.host, rank=rank))

    def add_tables(self, name: str, tables: Tables) -> None:
        """Tables that belong to no one process. The code map's name is "code"."""
        with writing(self._project):
            tables.save(self.folder / f"{name}.npz")

    def add_document(self, name: str, value: object) -> None:
        """Dataclasses, lists, dictionaries and scalars, such as "host" and "roofs"."""
        with writing(self._project):
            (self.folder / f"{name}.json").write_bytes(encode(value))

    def keep_sources(self, files: Iterable[str], search_dirs: Sequence[SearchDir] = ()) -> None:
        """Copies those that can be found, so that the result outlives the next edit."""
        for file in sorted(set(files).difference(self.manifest.sources)):
            found = find_source(file, search_dirs)
            if found and found.stat().st_size <= LARGEST_SOURCE:
                with writing(self._project):
                    shutil.copyfile(found, self.folder / f"source-{len(self.manifest.sources)}.txt")
                self.manifest.sources.append(file)

    def commit(self) -> Result:
        """Publishes the pass, and returns the result that now holds it."""
        self.add_document("pass", self.manifest)
        with writing(self._project):
            if isinstance(self._into, Program):
                return Result(self._publish_as_new(self._into))
            home = self._project / self._into.name
            self.folder.rename(home / self.folder.name)
            return Result(home)

    def _publish_as_new(self, program: Program) -> Path:
        """Claims the next number by renaming. A rank that finds its own launch already there joins it."""
        manifest = ResultManifest(program, self.manifest.started, self.manifest.launch)
        (self._draft / "result.json").write_bytes(encode(manifest))
        taken = result_numbers(self._project)
        for number in itertools.chain(reversed(taken), itertools.count(max(taken, default=0) + 1)):
            home = self._project / f"r{number:03}"
            try:
                self._draft.rename(home)
                return home
            except OSError as error:
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                    raise
            with suppress(AdvisorError):  # a damaged neighbour is not ours
                if Result(home).manifest.launch == manifest.launch:
                    self.folder.rename(home / self.folder.name)
                    return home
        raise AssertionError("unreachable")


def result_numbers(project: Traversable) -> list[int]:
    return sorted(
        int(entry.name[1:]) for entry in project.iterdir() if re.fullmatch(r"r(\d{3}|[1-9]\d{3,})", entry.name)
    )
