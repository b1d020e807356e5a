"""Reads what `-fsave-optimization-record` left beside a build: gcc's JSON and clang's YAML."""

import gzip
import json
import os
import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePath
from typing import Any

from tui_advisor.project.remarks import Remark

_GCC, _CLANG = ".opt-record.json.gz", ".opt.yaml"
_DEEPEST = 5  # CMake keeps objects in CMakeFiles/TARGET.dir/SOURCE_FOLDER
_MOST_FOLDERS = 300  # looked at under each root, which may be a home directory
_MOST_BYTES = 64 << 20
_REASON = re.compile(r"(?:not vectorized[:,] ?|(?=function is not vectorizable))(.+)")
_CLANG_PLACE = re.compile(r"^DebugLoc: +\{ File: '?(.+?)'?,\s+Line: (\d+)", re.MULTILINE)
_CLANG_ARGUMENT = re.compile(r"^  - \w+: +'?(.*?)'?$", re.MULTILINE)


def find_remarks(sources: Collection[str], roots: Iterable[Path]) -> list[Remark]:
    """On these source files, from records under `roots` that are no older than the source."""
    by_name = defaultdict(list)
    for source in sources:
        by_name[PurePath(source).name].append(source)
    stems = {PurePath(source).stem for source in sources}
    remarks = []
    for record in dict.fromkeys(file for root in dict.fromkeys(roots) for file in _records(root, stems)):
        # A record is a by-product of someone's build, and may be cut short or of a format yet to come.
        with suppress(OSError, ValueError, LookupError, TypeError, EOFError, zlib.error):
            for file, line, text in _gcc(record) if record.name.endswith(_GCC) else _clang(record):
                tail = "/" + re.sub(r"^(\.*/)+", "", file)
                named = [source for source in by_name[PurePath(file).name] if f"/{source}".endswith(tail)]
                if len(named) == 1 and record.stat().st_mtime >= os.stat(named[0]).st_mtime:
                    remarks.append(Remark(named[0], line, text))
    return list(dict.fromkeys(remarks))


def _records(root: Path, stems: set[str]) -> Iterator[Path]:
    """Compilers name a record after its object file, or after the program and the source."""
    for folder, below, files in islice(os.walk(root), _MOST_FOLDERS):
        too_deep = len(Path(folder).parts) - len(root.parts) >= _DEEPEST
        below[:] = [] if too_deep else sorted(name for name in below if not name.startswith("."))
        for name in files:
            if name.endswith((_GCC, _CLANG)) and (folder == str(root) or any(stem in name for stem in stems)):
                yield Path(folder, name)


def _gcc(record: Path) -> Iterator[tuple[str, int, str]]:
    with gzip.open(record) as stream:
        entries = json.loads(stream.read(_MOST_BYTES))[2]
    # The analysis of one loop is one entry. The reasons nested in it may point into inner loops.
    for entry in entries:
        if entry["kind"] == "scope" and "location" in entry:
            yield from ((entry["location"]["file"], entry["location"]["line"], text) for text in _gcc_reasons(entry))


def _gcc_reasons(entry: dict[str, Any]) -> Iterator[str]:
    message = "".join(
        part if isinstance(part, str) else part.get("stmt", part.get("expr", "")) for part in entry["message"]
    )
    # The same words come from the pass that packs straight-line code, which says nothing of the loop.
    if entry["kind"] == "failure" and (reason := _REASON.match(message)) and "basic block" not in message:
        yield reason[1].strip(" .:;")
    for child in entry.get("children", ()):
        yield from _gcc_reasons(child)


def _clang(record: Path) -> Iterator[tuple[str, int, str]]:
    with record.open(errors="surrogateescape") as stream:
        documents = stream.read(_MOST_BYTES).split("\n--- ")
    for document in documents:
        if re.search(r"^Pass: +loop-vectorize$", document, re.MULTILINE) and (place := _CLANG_PLACE.search(document)):
            message = "".join(_CLANG_ARGUMENT.findall(document)).replace("''", "'")
            if reason := _REASON.search(message) or re.search(r"(the cost-model .*vectorization.*)", message):
                yield place[1], int(place[2]), reason[1].strip(" .")
