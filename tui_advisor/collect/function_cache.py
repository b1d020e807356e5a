"""Keeps what was made of the functions of large modules from one command to the next."""

import os
import pickle
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from tui_advisor.addresses import stable_id
from tui_advisor.project.files import replace_file

_FOLDERS_KEPT = 72
Stamp = tuple[str, int, int] | None  # a file's path, size and time of change; None if it was not found


def stamp(path: Path | None) -> Stamp:
    return (str(path), (status := path.stat()).st_size, status.st_mtime_ns) if path else None


@cache
def _version() -> int:
    """Changes with the code that makes the entries."""
    package = Path(__file__).parents[1]
    files = [*package.glob("binary/**/*.py"), *package.glob("collect/**/*.py"), package / "libraries.py"]
    return stable_id(pickle.DEFAULT_PROTOCOL, *map(stamp, sorted(files)))


class FunctionCache:
    """A file for each function. A cache that cannot be read or written only costs time."""

    def __init__(self, *identity: object) -> None:
        self._folder = user_cache_path("tui-advisor") / "code" / f"{stable_id(_version(), *identity):x}"

    def load(self, key: int) -> Any:
        try:
            return pickle.loads((self._folder / f"{key:x}").read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None

    def save(self, entries: dict[int, Any]) -> None:
        with suppress(OSError):
            self._folder.parent.mkdir(0o700, parents=True, exist_ok=True)  # what is in it gets run
            self._folder.mkdir(exist_ok=True)
            for key, entry in entries.items():
                replace_file(self._folder / f"{key:x}", pickle.dumps(entry))
            os.utime(self._folder)
            for stale in sorted(self._folder.parent.iterdir(), key=os.path.getmtime)[:-_FOLDERS_KEPT]:
                shutil.rmtree(stale)
