"""Opening a snapshot: a zip of a project with one result. It is read where it lies and never unpacked."""

import zipfile
import zlib
from importlib.resources.abc import Traversable
from pathlib import Path

from tui_advisor.errors import AdvisorError
from tui_advisor.project.manifest import damaged

SNAPSHOT_SUFFIX = ".tuiadvisor"
LARGEST_RATIO = 100  # of the expanded size to the file's; tables are already compressed, so real ones stay under 10
SMALL_ENOUGH = 64 << 20  # expanded bytes that are accepted whatever the ratio


def open_archive(path: Path) -> Traversable:
    try:
        with open(path, "rb") as file:
            if file.read(2) != b"PK":
                raise AdvisorError(
                    f"{path} is neither a project directory nor a snapshot.",
                    f"To analyse a program: tui-advisor run -- {path}",
                )
        archive = zipfile.ZipFile(path)
        members = archive.infolist()
        if sum(member.file_size for member in members) > max(SMALL_ENOUGH, LARGEST_RATIO * path.stat().st_size):
            raise ValueError(f"it expands to more than {LARGEST_RATIO} times its size")
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise ValueError("it uses an unknown compression")
        if "project.json" not in archive.namelist():
            raise AdvisorError(
                f"{path} is a zip file, but not a whole snapshot.",
                "If it was cut short, copy it again. To make one: tui-advisor snapshot FILE",
            )
        if corrupt := archive.testzip():
            raise ValueError(f"the checksum of {corrupt!r} is wrong")
    except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise damaged(path, error) from None
    return zipfile.Path(archive)
