"""Packing one result into a read-only file."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.resources.abc import Traversable
from pathlib import Path

from tui_advisor.errors import AdvisorError
from tui_advisor.project.archive import SNAPSHOT_SUFFIX
from tui_advisor.project.code import CodeMap
from tui_advisor.project.files import writing, written_aside
from tui_advisor.project.manifest import encode
from tui_advisor.project.result import Result, load_tables
from tui_advisor.project.settings import Settings
from tui_advisor.project.store import PROJECT_FILE, Project


@dataclass(frozen=True)
class Snapshot:
    """What was written, so that the user knows what they are about to share."""

    path: Path
    sources: list[str]
    output_bytes: int
    disassembly: bool

    @property
    def contents(self) -> str:
        if not self.disassembly:
            return "It holds names, paths, the command line and figures, but no source, disassembly or program output."
        names = ", ".join(Path(file).name for file in self.sources) or "none"
        output = f"{self.output_bytes:,} bytes of program output" if self.output_bytes else "no program output"
        return f"It holds the command line, disassembly, {output}, and these source files: {names}."


def _without_disassembly(file: Traversable) -> bytes:
    code = load_tables(file, CodeMap)
    code.instructions.text[:] = ""
    stream = io.BytesIO()
    code.save(stream)
    return stream.getvalue()


def _members(result: Result, with_source: bool) -> Iterator[tuple[str, bytes]]:
    yield "result.json", encode(result.manifest)
    for file in result.folder.iterdir():
        if file.name.startswith("cache-") and (with_source or not file.name.startswith("cache-code-")):
            yield file.name, file.read_bytes()
    for piece in (piece for one in result.passes.values() for piece in one.pieces):
        for file in piece.folder.iterdir():
            name = f"{piece.folder.name}/{file.name}"
            if with_source:
                yield name, file.read_bytes()
            elif file.name == "code.npz":
                yield name, _without_disassembly(file)
            elif file.name == "pass.json":
                yield name, encode(replace(piece.manifest, sources=[]))
            elif file.name not in ("output.txt", "generated.json") and not file.name.startswith("source-"):
                yield name, file.read_bytes()


def write_snapshot(
    project: Project, result: Result, path: Path, with_source: bool = True, overwrite: bool = False
) -> Snapshot:
    """A name without a suffix gets ours."""
    if path.is_dir():
        raise AdvisorError(f"{path} is a directory.", f"Name a file, such as {path / result.name}{SNAPSHOT_SUFFIX}.")
    path = path if path.suffix else path.with_suffix(SNAPSHOT_SUFFIX)
    if path.exists() and not overwrite:
        raise AdvisorError(f"{path} exists.", "Choose another name, or replace it with --force.")
    shared = Settings(
        marks=project.settings.marks,
        accuracy=project.settings.accuracy,
        target=project.settings.target,
        overrides=project.settings.overrides,
    )
    output_bytes = 0
    with writing(path, "Choose another place."), written_aside(path) as draft:
        with zipfile.ZipFile(draft, "w") as archive:
            for name, data in _members(result, with_source):
                output_bytes += len(data) if name.endswith("/output.txt") else 0
                # Large members are stored as they are, so that no real snapshot meets the reader's limit on expansion.
                packed = not name.endswith(".npz") and len(data) < 1 << 20
                archive.writestr(f"{result.name}/{name}", data, zipfile.ZIP_DEFLATED if packed else zipfile.ZIP_STORED)
            # Last, so that a zip whose directory is cut short is refused instead of read in part.
            archive.writestr(PROJECT_FILE, encode(shared))
        draft.chmod(draft.stat().st_mode & 0o444)
    return Snapshot(path, sorted(result.source_files) if with_source else [], output_bytes, with_source)
