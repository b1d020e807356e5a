"""The JSON records of a project, and how they are read and written."""

import json
from dataclasses import dataclass, field
from importlib.resources.abc import Traversable
from typing import Any, Literal, TypeVar

import msgspec

from tui_advisor.errors import AdvisorError

FORMAT = 1
T = TypeVar("T")
Level = Literal["info", "warning", "error"]


@dataclass(frozen=True)
class Program:
    """What was run. The environment is left out, since it may hold secrets."""

    command: list[str]
    cwd: str
    key: str = ""  # the executable's build ID or hash: passes of different builds cannot be joined


@dataclass(frozen=True)
class ResultManifest:
    program: Program
    created: float  # Unix time
    launch: str


@dataclass(frozen=True)
class Event:
    """Something that the user should know about a pass, such as code that was left alone."""

    level: Level
    text: str


@dataclass(frozen=True)
class Image:
    """Where a shard came from: one process between two execs, or one of its threads."""

    pid: int
    host: str = ""
    rank: int | None = None
    thread: int | None = None
    executable: str = ""
    elapsed_s: float | None = None
    complete: bool = True
    facts: dict[str, Any] = field(default_factory=dict)  # whatever else the analysis notes per image


@dataclass
class PassManifest:
    """One collecting process's share of a pass. Those with the same analysis and launch make up the pass."""

    analysis: str
    launch: str
    host: str
    started: float  # Unix time
    rank: int | None = None  # of a collector that was itself started by mpirun or srun
    ranks: int | None = None  # in that launch
    elapsed_s: float | None = None
    exit_status: int | None = None
    complete: bool = True
    differs: str = ""  # how its work differed from the survey's; if it did, their figures must not be combined
    options: dict[str, Any] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)  # image N's tables are in shard-N.npz
    sources: list[str] = field(default_factory=list)  # source N, by its path in the debug information, is source-N.txt
    version: str = ""  # of the tui-advisor that collected it


def encode(value: object) -> bytes:
    """A document: dataclasses, lists, dictionaries and scalars, under the format version."""
    # The json module escapes the surrogates that stand for non-UTF-8 bytes in paths; msgspec's encoder refuses them.
    return json.dumps({"format": FORMAT, "data": msgspec.to_builtins(value)}, indent=1).encode()


def damaged(file: object, error: object) -> AdvisorError:
    fault = "is missing." if isinstance(error, FileNotFoundError) else f"is damaged: {error}"
    return AdvisorError(f"{file} {fault}", "Copy it again from where it was made, or collect again.")


def read_document(file: Traversable, kind: type[T]) -> T:
    try:
        document = json.loads(file.read_bytes())
        if document["format"] > FORMAT:
            raise AdvisorError(
                f"{file} has format {document['format']}, and this tui-advisor reads up to format {FORMAT}.",
                "Upgrade tui-advisor to open it.",
            )
        return msgspec.convert(document["data"], kind)
    except PermissionError as error:
        raise AdvisorError(f"Cannot read {file}: {error.strerror}.", "Ask its owner for read access.") from None
    except (OSError, ValueError, LookupError, TypeError, RecursionError, msgspec.ValidationError) as error:
        raise damaged(file, error) from None
