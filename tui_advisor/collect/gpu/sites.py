"""Finds, on each native or Python stack, the innermost place in the user's own code."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from tui_advisor.addresses import OFFSET_MASK
from tui_advisor.binary.dwarf.sections import UNREADABLE
from tui_advisor.binary.elf import Module
from tui_advisor.binary.flow import decode_function
from tui_advisor.binary.source import names
from tui_advisor.binary.source.places import Places, Position, in_library
from tui_advisor.binary.source.text import Text
from tui_advisor.collect.codemap import debug_info
from tui_advisor.collect.images import ProcessImage
from tui_advisor.collect.modules import ModuleFiles
from tui_advisor.libraries import Role, role_of
from tui_advisor.project.settings import SearchDir
from tui_advisor.project.sources import LARGEST_SOURCE, decode_text, find_source

_RUNTIME_FILE = re.compile(r"cudafe1|/include/(.*/)?(cuda|crt/|thrust/|cub/|CL/|sycl/)")
_RUNTIME_FUNCTION = re.compile(r".*__device_stub|(void )?(__|lib)?cuda([A-Z]|rt)|_start$")
_RUNTIME_MODULE = re.compile(r"(lib)?python[\d.]*|lib(cu(blas|dnn|fft|rand|solver|sparse|tensor)|nccl)")
_INSTALLED = re.compile(r"/(site|dist)-packages/|/lib(64)?/python3[\d.]*t?/|^<(?!stdin|string)")

_STARTER = re.compile(r"runpy(>|\.py)$|/bin/[^/.]+$")
_PACKAGE = re.compile(r".*/(site|dist)-packages/[^/]+/?")


class Frame(NamedTuple):
    function: str
    module: str
    file: str = ""
    line: int = 0
    is_users: bool = False


class Site(NamedTuple):
    """A row of `Sites`."""

    function: str
    module: str
    file: str
    line: int
    loop: int
    callee: str


class SiteFinder:
    """Serves all the images of a pass."""

    def __init__(self, search_dirs: Sequence[SearchDir]) -> None:
        self._search_dirs = search_dirs
        self._files = ModuleFiles(search_dirs)
        self._frames = cache(self._read_frames)
        self._places = cache(self._read_places)
        self._loops = cache(self._read_loops)
        self.sources: set[str] = set()

    def native(self, image: ProcessImage, stacks: Sequence[bytes], kernels: Collection[str]) -> list[Site | None]:
        """nvcc launches each kernel through a host function of the same name, which is passed over."""
        raw = np.frombuffer(b"".join(stacks), np.int64).copy()
        addresses = self._files.code_addresses(image, raw)
        modules = {module.tag: module for module in self._files.found}
        stubs = {kernel.partition("(")[0] for kernel in kernels}

        def frames(stack: Iterable[int]) -> Iterator[Frame]:
            for address in stack:
                if module := modules.get(address & ~OFFSET_MASK):
                    for frame in self._frames(module, address & OFFSET_MASK):
                        yield frame._replace(is_users=False) if frame.function.partition("(")[0] in stubs else frame

        ends = np.cumsum([len(stack) // 8 for stack in stacks], dtype=np.int64)
        return [self._site(frames(stack.tolist())) for stack in np.split(addresses, ends)[:-1]]

    def python(self, stack: str) -> Site | None:
        rows = [row for line in stack.split("\n") if len(row := line.rsplit("\t", 2)) == 3]
        # The code of an installed application is that of the package which `python -m`, or a script in bin/, entered.
        outer = (file for file, _, _ in reversed(rows) if not _STARTER.search(file))
        entered = _PACKAGE.match(next(outer, ""))
        return self._site(
            Frame(
                name,
                "Python",
                file,
                int(line),
                not _INSTALLED.search(file) or bool(entered and file.startswith(entered[0])),
            )
            for file, line, name in rows
        )

    def _site(self, frames: Iterable[Frame]) -> Site | None:
        callee = ""
        for frame in frames:
            if frame.is_users:
                self.sources.add(frame.file)
                around = (first for first, last in reversed(self._loops(frame.file)) if first <= frame.line <= last)
                return Site(frame.function, frame.module, frame.file, frame.line, next(around, 0), callee)
            callee = frame.function
        return None

    def _read_frames(self, module: Module, address: int) -> list[Frame]:
        """Innermost first: more than one where functions were inlined."""
        name, code = module.path.name, module.range_at(address)
        symbol = names.demangle(code.symbol) if code and code.symbol else name
        path = str(module.path)
        own = role_of(path) is Role.USER and not _RUNTIME_MODULE.match(name) and not _INSTALLED.search(path)
        if not own or not code or module.is_stub(address):
            return [Frame(symbol, name)]
        places = self._places(module, code.start)
        place = places and next(filter(None, map(places.of.get, range(address, address - 16, -1))), None)
        chain = (
            [(link.frame.routine.name, link.position) for link in place.chain()] if place else [(symbol, Position())]
        )
        return [
            Frame(function, name, at.file, at.line, not _is_runtimes(function, at.file))
            for function, at in reversed(chain)
        ]

    def _read_places(self, module: Module, function: int) -> Places | None:
        try:
            debug = debug_info(module, self._search_dirs)
            return Places(decode_function(module, function), debug) if debug and debug.unit_at(function) else None
        except UNREADABLE:
            return None

    def _read_loops(self, file: str) -> list[tuple[int, int]]:
        """The first and last line of each loop, outer ones first."""
        path = find_source(file, self._search_dirs) if file else None
        if not path or path.stat().st_size > LARGEST_SOURCE:
            return []
        text = decode_text(path.read_bytes())
        if PurePath(file).suffix != ".py":
            return [(loop.line, loop.whole[1][0]) for loop in Text(file, text).loops]
        try:
            loops = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.For | ast.While)]
        except (SyntaxError, ValueError, RecursionError):
            return []
        return sorted((loop.lineno, loop.end_lineno or loop.lineno) for loop in loops)


def _is_runtimes(function: str, file: str) -> bool:
    return bool(in_library(file) or _RUNTIME_FILE.search(file) or _RUNTIME_FUNCTION.match(function))
