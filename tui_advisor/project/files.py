"""Writing so that readers, on this host or another, see all of a file or none of it."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tui_advisor.errors import AdvisorError


def unique_name() -> str:
    return secrets.token_hex(6)


@contextmanager
def written_aside(path: Path) -> Iterator[Path]:
    """A path to write to, which replaces `path` if the block succeeds."""
    draft = path.with_name(f".draft-{unique_name()}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def replace_file(path: Path, data: bytes) -> None:
    with written_aside(path) as draft:
        draft.write_bytes(data)


@contextmanager
def writing(path: Path, cure: str = "Choose another place with --project-dir.") -> Iterator[None]:
    """Turns a full disk or a missing permission into a message."""
    try:
        yield
    except OSError as error:
        raise AdvisorError(f"Cannot write to {path}: {error.strerror}.", cure) from None
