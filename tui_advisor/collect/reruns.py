"""Whether the program can run again: without hurting its own files, and on the same input as before."""

import os
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
from platformdirs import user_cache_path

from tui_advisor.collect.images import ProcessImage

# `struct record` in agent/survey/file_uses.c
_RECORD = np.dtype(
    [("moment", "i8"), ("size", "i8"), ("modified", "i8"), ("use", "i4"), ("was_read", "i4"), ("path", "S992")]
)
_MOST_USES = 1 << 15
_MOST_INPUTS = 2000
_CACHE_NAMES = {"__pycache__", ".cache", "cache", ".nv", ".triton", ".ccache"}


class _Kind(IntEnum):
    LOOK = 1
    READ = 2
    WRITE = 3
    APPEND = 4
    FORTRAN_OPEN = 5
    FORTRAN_REOPEN = 6


class _Use(NamedTuple):
    moment: int
    kind: int
    state: tuple[int, int]  # size and time of change just before; (-1, 0) if there was no file
    was_read: bool


@dataclass(frozen=True)
class Files:
    """The survey's document "files"."""

    hazards: dict[str, str] = field(default_factory=dict)  # what the program did to each, as "appended to"
    inputs: dict[str, tuple[int, int]] = field(default_factory=dict)  # size and time of change
    complete: bool = True  # false if there were too many to follow
    cwd: str = ""

    def changed_input(self) -> str | None:
        """A temporary file that is gone was the launch's own, as those in mpirun's session folder are."""
        changed = (path for path, state in self.inputs.items() if _state(path) != state)
        return next((path for path in changed if os.path.exists(path) or not _is_disposable(path, self.cwd)), None)


def _state(path: str) -> tuple[int, int]:
    try:
        status = os.stat(path)
    except OSError:
        return -1, 0
    return status.st_size, status.st_mtime_ns


class FileUses:
    """What all processes of a run did to files."""

    def __init__(self) -> None:
        self._uses: dict[bytes, dict[int, _Use]] = defaultdict(dict)
        self._complete = True

    def add(self, image: ProcessImage) -> None:
        records = image.records("file-uses", _RECORD)
        self._complete &= len(records) < _MOST_USES
        for moment, size, modified, kind, was_read, path in records[records["use"] > 0].tolist():
            use = _Use(moment, kind, (size, modified), bool(was_read))
            self._uses[path][kind] = min(use, self._uses[path].get(kind, use))

    def judge(self, cwd: str) -> Files:
        cwd = os.path.realpath(cwd)
        by_file: dict[str, list[_Use]] = defaultdict(list)
        for path, uses in self._uses.items():
            by_file[os.path.realpath(os.fsdecode(path))] += uses.values()
        hazards, inputs = {}, {}
        for file, history in sorted(by_file.items()):
            history.sort()
            kinds = {use.kind for use in history}
            writes = bool(kinds - {_Kind.LOOK, _Kind.READ})
            if kinds == {_Kind.LOOK} or (writes and _is_disposable(file, cwd)):
                continue
            now, first = _state(file), history[0]
            if now != first.state and writes:
                if hazard := _hazard(history, now):
                    hazards[file] = hazard
            elif now == first.state and now[0] >= 0 and (_Kind.READ in kinds or first.was_read):
                inputs[file] = now
        nearest = sorted(inputs, key=lambda file: not file.startswith(cwd))[:_MOST_INPUTS]
        return Files(hazards, {file: inputs[file] for file in nearest}, self._complete, cwd)


def _hazard(history: list[_Use], now: tuple[int, int]) -> str | None:
    """A file that is written afresh before anything else is the same after every run, whatever follows."""
    first = history[0]
    if first.kind == _Kind.WRITE:
        return None
    if any(use.kind == _Kind.APPEND for use in history):
        return "appended to"
    if first.kind == _Kind.FORTRAN_OPEN and not first.was_read:
        reopened_longer = any(0 < use.state[0] < now[0] for use in history)
        return "appended to" if reopened_longer else None
    if first.state[0] < 0:
        return "looked for and then created"
    return f"{'looked for' if first.kind == _Kind.LOOK else 'read'} and then {'removed' if now[0] < 0 else 'changed'}"


def _is_disposable(file: str, cwd: str) -> bool:
    """In a cache or a temporary folder. The working directory is never one, wherever it lies."""
    path = PurePath(file)
    folders = {tempfile.gettempdir(), "/tmp", "/var/tmp", "/run", str(user_cache_path())}
    inside = path.is_relative_to(cwd) and cwd != "/"
    for folder in map(os.path.realpath, folders):
        if path.is_relative_to(folder) and not (inside and PurePath(cwd).is_relative_to(folder)):
            return True
    return not _CACHE_NAMES.isdisjoint((path.relative_to(cwd) if inside else path).parent.parts)
