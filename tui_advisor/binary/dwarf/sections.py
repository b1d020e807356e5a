"""Finds the files that hold a module's debug information, and reads their sections."""

import mmap
import os
import traceback
import zlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import zstandard
from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from tui_advisor.binary.dwarf.forms import string, unsigned
from tui_advisor.binary.headers import section_headers

SYSTEM_DEBUG_DIR = Path("/usr/lib/debug")
_COMPRESSED = 0x800
_COMPRESSION_HEADER = 24
_ZSTD = 2

# What reading a damaged or unsupported file can raise.
UNREADABLE = (ELFError, OSError, LookupError, ValueError, TypeError, RecursionError, zlib.error, zstandard.ZstdError)


def is_damage(error: Exception) -> bool:
    """Whether an exception arose while debug information was being read, and not in the code that uses it."""
    files = (Path(frame.f_code.co_filename) for frame, _ in traceback.walk_tb(error.__traceback__))
    return isinstance(error, UNREADABLE) and any(file.parent == Path(__file__).parent for file in files)


class DebugFile:
    """An ELF file's sections, mapped, or decompressed on first use. `debug["line"]` is `.debug_line[.dwo]`."""

    def __init__(self, path: Path, search_dirs: Sequence[Path] = ()) -> None:
        self.path = path
        self.search_dirs = search_dirs
        self._contents: dict[str, memoryview] = {}
        self._places: dict[str, list[tuple[int, int, bool]]] = {}
        with path.open("rb") as stream:
            self._data = memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
            for whole_name, section in section_headers(ELFFile(stream)):
                if section["sh_type"] != "SHT_NOBITS":
                    name = whole_name.removesuffix(".dwo").removeprefix(".debug_").removeprefix(".zdebug_")
                    place = section["sh_offset"], section["sh_size"], bool(section["sh_flags"] & _COMPRESSED)
                    self._places.setdefault(name, []).append(place)

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def __getitem__(self, name: str) -> memoryview:
        if name not in self._contents:
            pieces = [self._read(*place) for place in self._places.get(name, ())]
            self._contents[name] = memoryview(pieces[0] if len(pieces) == 1 else b"".join(pieces))
        return self._contents[name]

    def _read(self, offset: int, size: int, compressed: bool) -> bytes | memoryview:
        data = self._data[offset : offset + size]
        if compressed and unsigned(data, 0, 4) == _ZSTD:
            reader = zstandard.ZstdDecompressor().stream_reader(data[_COMPRESSION_HEADER:], read_across_frames=True)
            return reader.read()
        if compressed:
            return zlib.decompress(data[_COMPRESSION_HEADER:])
        return zlib.decompress(data[12:]) if bytes(data[:5]) == b"ZLIB\0" else data

    @property
    def build_id(self) -> str:
        return self[".note.gnu.build-id"][16:].hex()

    @cached_property
    def shared(self) -> "DebugFile | None":
        """The file into which `dwz` moved what several modules have in common."""
        if ".gnu_debugaltlink" not in self:
            return None
        name, end = string(self[".gnu_debugaltlink"], 0)
        build_id = self[".gnu_debugaltlink"][end:].hex()
        named = [self.path.parent / name, *(folder / Path(name).name for folder in self.search_dirs)]
        candidates = open_each([*named, *_build_id_paths(build_id, self.search_dirs)], self.search_dirs)
        return next((file for file in candidates if file.build_id == build_id), None)


def open_each(paths: Sequence[Path], search_dirs: Sequence[Path]) -> Iterator[DebugFile]:
    """Those of `paths` that are ELF files."""
    for path in paths:
        if os.path.isfile(path):
            try:
                yield DebugFile(path, search_dirs)
            except UNREADABLE:
                continue


def _build_id_paths(build_id: str, search_dirs: Sequence[Path]) -> list[Path]:
    name = f".build-id/{build_id[:2]}/{build_id[2:]}.debug"
    return [folder / name for folder in (*search_dirs, SYSTEM_DEBUG_DIR)] if build_id else []


def find_debug_file(path: Path, search_dirs: Sequence[Path] = ()) -> DebugFile:
    """The module itself, unless it lacks DWARF and another file has its build ID or its debug link's checksum."""
    module = DebugFile(path, search_dirs)
    if "info" in module:
        return module
    names, checksum = [f"{path.name}.debug", path.name], None
    if link := module[".gnu_debuglink"]:
        names.insert(0, string(link, 0)[0])
        checksum = unsigned(link, len(link) - 4, 4)
    folder = path.resolve().parent
    folders = [*search_dirs, folder, folder / ".debug", SYSTEM_DEBUG_DIR / folder.relative_to("/")]
    paths = [*_build_id_paths(module.build_id, search_dirs), *(f / name for f in folders for name in names)]
    for file in open_each([p for p in paths if p != folder / path.name], search_dirs):
        if "info" not in file and ".symtab" not in file:
            continue
        if file.build_id == module.build_id if module.build_id else zlib.crc32(file.path.read_bytes()) == checksum:
            return file
    return module
