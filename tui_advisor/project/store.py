"""A project: settings and numbered results, in a directory or in a snapshot."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Self

from tui_advisor.errors import AdvisorError
from tui_advisor.project.archive import SNAPSHOT_SUFFIX, open_archive
from tui_advisor.project.files import replace_file, writing
from tui_advisor.project.manifest import Program, encode, read_document
from tui_advisor.project.result import Result
from tui_advisor.project.settings import Settings
from tui_advisor.project.writer import PassWriter, result_numbers

PROJECT_FILE = "project.json"
_INTEL_SUFFIXES = (".advixeproj", ".advixeexp", ".advixeexpz", ".vtuneproj", ".vtune", ".amplxeproj")


def is_project(path: Path) -> bool:
    return os.path.isfile(path / PROJECT_FILE)


def is_intel(path: Path) -> bool:
    """Whether Intel Advisor or VTune wrote this directory or file."""
    names = os.listdir(path) if os.path.isdir(path) and os.access(path, os.R_OK) else [path.name]
    return any(name.endswith(_INTEL_SUFFIXES) for name in names)


def find_projects(root: Path, depth: int = 3) -> Iterator[Path]:
    """Projects, snapshots and Intel's directories at or under `root`."""
    if is_project(root) or is_intel(root) or (root.suffix == SNAPSHOT_SUFFIX and root.is_file()):
        yield root
    elif depth:
        with suppress(OSError):
            for entry in sorted(root.iterdir()):
                if not entry.name.startswith("."):
                    yield from find_projects(entry, depth - 1)


def _refuse_intel(path: Path) -> None:
    if is_intel(path):
        raise AdvisorError(
            f"{path} was written by Intel Advisor or VTune. tui-advisor cannot open it, and leaves it untouched.",
            "Collect again with another --project-dir.",
        )


class Project:
    def __init__(self, path: Path, root: Traversable) -> None:
        self.path = path
        self.root = root
        self.read_only = not isinstance(root, Path)  # a snapshot
        self.settings = read_document(root / PROJECT_FILE, Settings)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """An existing project directory, or a snapshot. Nothing is written."""
        path = Path(path).absolute()
        if is_project(path):
            return cls(path, path)
        _refuse_intel(path)
        if os.path.isfile(path):
            return cls(path, open_archive(path))
        cause = "is not a tui-advisor project" if os.path.exists(path) else "does not exist"
        if os.path.exists(path) and not os.access(path, os.R_OK | os.X_OK):
            raise AdvisorError(f"Cannot read {path}: Permission denied.", "Ask its owner for read access.")
        raise AdvisorError(
            f"{path} {cause}.", "Name a project with --project-dir, or make one with: tui-advisor run -- PROGRAM ARGS"
        )

    @classmethod
    def create(cls, path: str | os.PathLike[str]) -> Self:
        """A project to collect into, made if need be. Many processes may call this at once."""
        path = Path(path).absolute()
        if os.path.isfile(path):
            raise AdvisorError(
                f"{path} is a file, and snapshots are read-only.", "Name a directory with --project-dir."
            )
        with writing(path):
            path.mkdir(parents=True, exist_ok=True)
            if not is_project(path):
                _refuse_intel(path)
                replace_file(path / PROJECT_FILE, encode(Settings()))
            elif not os.access(path, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        return cls(path, path)

    def result_names(self) -> list[str]:
        """Oldest first."""
        return [f"r{number:03}" for number in result_numbers(self.root)]

    def result(self, name: str | None = None) -> Result:
        """The newest result, or the one called "r002" or "2"; "-1" is the one before the newest."""
        names = self.result_names()
        if not names:
            raise AdvisorError(f"{self.path} has no result yet.", "Make one with: tui-advisor run -- PROGRAM ARGS")
        if name is None:
            return Result(self.root / names[-1])
        if re.fullmatch(r"-\d{1,9}", name) and -int(name) < len(names):
            return Result(self.root / names[int(name) - 1])
        if (number := re.fullmatch(r"r?(\d{1,9})", name)) and (full := f"r{int(number[1]):03}") in names:
            return Result(self.root / full)
        raise AdvisorError(f"{self.path} has no result {name}.", f"Its newest are: {', '.join(names[-8:])}.")

    def save_settings(self) -> None:
        self.require_writable()
        with writing(self.path):
            replace_file(self.path / PROJECT_FILE, encode(self.settings))

    def write_pass(self, analysis: str, into: Result | Program, launch: str | None = None) -> PassWriter:
        """Starts a pass of an existing result, or the first pass of a new result of that program.

        Collectors that give the same `launch`, as the ranks of one mpirun do, write pieces of one pass of one result.
        """
        self.require_writable()
        return PassWriter(self.path, analysis, into, launch)

    def require_writable(self) -> None:
        if self.read_only:
            raise AdvisorError(f"{self.path} is a snapshot, and is read-only.", "Use the project it was made from.")
