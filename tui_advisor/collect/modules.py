"""The modules that agent/stacks found in a process, and its frames as code addresses."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from tui_advisor.addresses import OFFSET_BITS, OFFSET_MASK
from tui_advisor.binary.elf import Module
from tui_advisor.collect.codemap import open_module
from tui_advisor.collect.generated import PATH_PREFIX, generated_module
from tui_advisor.collect.images import ProcessImage
from tui_advisor.errors import AdvisorError
from tui_advisor.project.settings import SearchDir
from tui_advisor.project.tables import Int

# `struct record` in agent/stacks/modules.c
_RECORD = np.dtype([
    ("inode", "i8"), ("size", "i8"), ("modified", "i8"), ("build_id_length", "i8"), ("build_id", "V64"),
    ("path", "S1024"),
])  # fmt: skip


@dataclass(frozen=True)
class LoadedModule:
    path: str
    build_id: str  # "" if it has none
    size: int
    modified: int  # nanoseconds


def loaded_modules(image: ProcessImage) -> list[LoadedModule]:
    return [
        LoadedModule(os.fsdecode(path).removesuffix(" (deleted)"), build_id[:length].hex(), size, modified)
        for _, size, modified, length, build_id, path in image.records("modules", _RECORD).tolist()
    ]


class ModuleFiles:
    """Finds the file of each module that frames fall in, once for all the images of a pass."""

    def __init__(self, search_dirs: Sequence[SearchDir]) -> None:
        self._search_dirs = search_dirs
        self._files: dict[LoadedModule, Module | None] = {}

    @property
    def found(self) -> list[Module]:
        return list({module.key: module for module in self._files.values() if module}.values())

    @property
    def missing(self) -> list[str]:
        """Those that were removed or rebuilt since the program loaded them. Their frames have the address 0."""
        return sorted({loaded.path for loaded, module in self._files.items() if not module})

    def code_addresses(self, image: ProcessImage, frames: Int) -> Int:
        loaded = loaded_modules(image)
        rows = frames >> OFFSET_BITS
        rows[rows > len(loaded)] = 0
        tags = np.zeros(len(loaded) + 1, np.int64)
        for row in np.unique(rows[rows > 0]).tolist():
            if (path := loaded[row - 1].path).startswith(PATH_PREFIX):
                loaded[row - 1] = replace(loaded[row - 1], path=f"{image.folder}/{path}")  # each process has its own
                self._files[loaded[row - 1]] = generated_module(image, path)
            elif loaded[row - 1] not in self._files:
                self._files[loaded[row - 1]] = self._open(loaded[row - 1])
            if module := self._files[loaded[row - 1]]:
                tags[row] = module.tag
        return np.where(tags[rows], tags[rows] + (frames & OFFSET_MASK), 0)

    def _open(self, loaded: LoadedModule) -> Module | None:
        with suppress(AdvisorError, OSError):
            module = open_module(loaded.path, self._search_dirs)
            status = module.path.stat()
            untouched = (status.st_size, status.st_mtime_ns) == (loaded.size, loaded.modified)
            if module.build_id == loaded.build_id if loaded.build_id else untouched:
                return module
        return None
