"""What a project remembers between commands."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class SearchDir:
    """Where to look for files that are not where the binary says."""

    path: str  # absolute
    kind: str = "all"  # "src", "bin", "sym" or "all"
    recursive: bool = False
    first: bool = False  # searched before the recorded path


@dataclass
class Settings:
    command: list[str] = field(default_factory=list)
    cwd: str = ""
    environment: dict[str, str] = field(default_factory=dict)  # only what the user typed in, never what was inherited
    search_dirs: list[SearchDir] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)  # loops for deeper analysis, as FILE:LINE or region id
    accuracy: str = "high"
    target: str | None = None
    overrides: dict[str, str] = field(default_factory=dict)  # as given to --set
    options: dict[str, Any] = field(default_factory=dict)  # the collectors', by field name

    def target_choice(self, target: str | None) -> tuple[str | None, list[str]]:
        """A target and its KEY=VALUE changes: the one given, as it is, or else the project's."""
        return (target, []) if target else (self.target, [f"{key}={value}" for key, value in self.overrides.items()])
