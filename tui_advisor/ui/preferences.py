"""What the explorer remembers between runs: theme and pane layouts."""

import json
from contextlib import suppress
from typing import Any

from platformdirs import user_config_path


class Preferences:
    """Conveniences only: a file that cannot be read or written is no reason to trouble the user."""

    def __init__(self) -> None:
        self._file = user_config_path("tui-advisor") / "explorer.json"
        self._values: dict[str, Any] = {}
        with suppress(OSError, ValueError, TypeError):
            self._values.update(json.loads(self._file.read_bytes()))

    def get(self, key: str) -> Any:
        return self._values.get(key)

    def set(self, key: str, value: Any) -> None:
        self._values[key] = value
        with suppress(OSError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.write_text(json.dumps(self._values))
