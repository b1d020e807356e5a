"""Finding source files, and reading them as people save them."""

import codecs
import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from tui_advisor.project.settings import SearchDir

LARGEST_SOURCE = 16 << 20


def decode_text(data: bytes) -> str:
    """UTF-8, UTF-16 with a byte-order mark, or else Latin-1; lines end in a bare newline."""
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.removeprefix(codecs.BOM_UTF8).decode("latin-1")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _candidates(file: Path, folder: SearchDir) -> Iterator[Path]:
    """Files of that name under the folder, those that share more of the path first."""
    parts = file.relative_to(file.anchor).parts
    yield from (Path(folder.path, *parts[start:]) for start in range(len(parts)))
    if folder.recursive:

        def shared(path: Path) -> int:
            return sum(path.parts[-count:] == parts[-count:] for count in range(1, len(parts) + 1))

        yield from sorted(sorted(Path(folder.path).rglob(glob.escape(file.name))), key=shared, reverse=True)


def find_source(file: str, search_dirs: Sequence[SearchDir] = ()) -> Path | None:
    """Where the file that the debug information calls `file` is on this machine."""
    if not Path(file).name:
        return None
    folders = [folder for folder in search_dirs if folder.kind in ("src", "all")]

    def places() -> Iterator[Path]:
        yield from (path for folder in folders if folder.first for path in _candidates(Path(file), folder))
        yield Path(file)
        yield from (path for folder in folders if not folder.first for path in _candidates(Path(file), folder))

    return next((path for path in places() if os.path.isfile(path) and os.access(path, os.R_OK)), None)


class Place(NamedTuple):
    """FILE:LINE, as a user types it."""

    file: str
    line: int

    @classmethod
    def parse(cls, text: str) -> Self | None:
        found = re.fullmatch(r"(.+):(\d{1,9})", text, re.ASCII)
        return cls(found[1], int(found[2])) if found else None

    def names(self, file: str | None, line: int | None) -> bool:
        return line == self.line and names_file(self.file, file)


def names_file(name: str, file: str | None) -> bool:
    """Whether `name`, as a user would type it, is the last whole parts of the path `file`."""
    return f"/{file}".endswith("/" + name.removeprefix("./").lstrip("/"))
