"""Keeps the mapped functions of large modules from one command to the next."""

import marshal
import os
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from tui_advisor.addresses import stable_id
from tui_advisor.collect.function_map import FunctionRows
from tui_advisor.project.files import replace_file

_MODULES_KEPT = 24
Stamp = tuple[str, int, int] | None  # a file's path, size and time of change; None if it was not found


class Mapped(NamedTuple):
    rows: FunctionRows
    sources: dict[str, Stamp]  # the texts that were consulted, by the debug information's names for them
    note: str  # what the debug information lacked


def stamp(path: Path | None) -> Stamp:
    return (str(path), (status := path.stat()).st_size, status.st_mtime_ns) if path else None


@cache
def _version() -> int:
    """Changes with the code that makes the rows."""
    package = Path(__file__).parents[1]
    files = [*package.glob("binary/**/*.py"), *package.glob("collect/*.py"), package / "libraries.py"]
    return stable_id(marshal.version, *map(stamp, sorted(files)))


class MapCache:
    """A file for each function. A cache that cannot be read or written only costs time."""

    def __init__(self, *identity: object) -> None:
        self._folder = user_cache_path("tui-advisor") / "code" / f"{stable_id(_version(), *identity):x}"

    def load(self, address: int) -> Mapped | None:
        try:
            rows, sources, note = marshal.loads((self._folder / f"{address:x}").read_bytes())
            return Mapped(FunctionRows(**rows), sources, note)
        except (OSError, EOFError, ValueError, TypeError):
            return None

    def save(self, functions: dict[int, Mapped]) -> None:
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            for address, (rows, sources, note) in functions.items():
                replace_file(self._folder / f"{address:x}", marshal.dumps((vars(rows), sources, note)))
            os.utime(self._folder)
            for stale in sorted(self._folder.parent.iterdir(), key=os.path.getmtime)[:-_MODULES_KEPT]:
                shutil.rmtree(stale)
