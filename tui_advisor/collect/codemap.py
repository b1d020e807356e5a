"""Builds the code map from the survey's addresses."""

from collections.abc import Sequence
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any, get_type_hints

from tui_advisor.addresses import OFFSET_MASK
from tui_advisor.binary.dwarf.info import DebugInfo
from tui_advisor.binary.dwarf.sections import UNREADABLE, find_debug_file
from tui_advisor.binary.elf import Module, shared_module
from tui_advisor.binary.flow import decode_function
from tui_advisor.binary.source.nests import Nests
from tui_advisor.binary.source.places import Places
from tui_advisor.binary.source.text import Text
from tui_advisor.binary.source.variables import Variables
from tui_advisor.collect.function_map import FunctionMap, FunctionRows, name_function
from tui_advisor.collect.reach import choose_functions
from tui_advisor.libraries import Role, role_of
from tui_advisor.project.code import CodeMap, Modules
from tui_advisor.project.settings import SearchDir
from tui_advisor.project.sources import LARGEST_SOURCE, decode_text, find_source
from tui_advisor.project.tables import Float, Int


def _symbol_dirs(search_dirs: Sequence[SearchDir]) -> tuple[Path, ...]:
    folders = [folder for folder in search_dirs if folder.kind != "src"]
    return tuple(path for f in folders for path in (Path(f.path).rglob("") if f.recursive else [Path(f.path)]))


def open_module(path: Path | str, search_dirs: Sequence[SearchDir] = ()) -> Module:
    """With the symbols of its separate debug file, if it has one."""
    try:
        debug = find_debug_file(Path(path), _symbol_dirs(search_dirs)).path
    except UNREADABLE:
        return shared_module(path)
    return shared_module(path, debug if debug != Path(path) else None)


@cache
def _debug_info(module: Module, folders: tuple[Path, ...]) -> DebugInfo | None:
    return DebugInfo(module.path, folders) if role_of(str(module.path)) is Role.USER else None


def debug_info(module: Module, search_dirs: Sequence[SearchDir] = ()) -> DebugInfo | None:
    """None for a system library. All callers share one, and with it what has been parsed."""
    return _debug_info(module, _symbol_dirs(search_dirs))


class _Mapper:
    """Maps the functions of one module, and notes what its debug information lacks."""

    def __init__(self, module: Module, search_dirs: Sequence[SearchDir]) -> None:
        self._module, self._search_dirs = module, search_dirs
        self._texts: dict[str, Text | None] = {}
        self._damaged = False

    def text(self, file: str) -> Text | None:
        if file not in self._texts:
            path = find_source(file, self._search_dirs)
            readable = path and path.stat().st_size <= LARGEST_SOURCE
            self._texts[file] = Text(file, decode_text(path.read_bytes())) if path and readable else None
        return self._texts[file]

    def map(self, address: int) -> FunctionRows:
        function = decode_function(self._module, address)
        try:
            debug = debug_info(self._module, self._search_dirs)
            places, variables = Places(function, debug), Variables(function, debug)
        except UNREADABLE:
            self._damaged = True
            places, variables = Places(function, None), Variables(function, None)
        return FunctionMap(Nests(function, places, variables, self.text)).rows

    def note(self) -> str:
        if self._damaged:
            return "its debug information is damaged or of an unknown kind; rebuild it with -g"
        if not (debug := debug_info(self._module, self._search_dirs)):
            return ""
        if "info" not in debug.file:
            return "it has no debug information; rebuild it with -g, or give its debug file's folder with --search-dir"
        if missing := sorted(debug.missing_files):
            more = f" and {len(missing) - 1} more" if missing[1:] else ""
            return f"its split debug information is missing ({missing[0]}{more}); give the folder with --search-dir"
        return ""


def build_code_map(
    modules: Sequence[Module], sampled: Int, weights: Float, search_dirs: Sequence[SearchDir] = ()
) -> CodeMap:
    """`sampled` are code addresses, of leaves and of call sites, and `weights` the seconds spent under each."""
    by_tag = {module.tag: module for module in modules}
    samples: dict[Module, dict[int, float]] = {module: {} for module in by_tag.values()}
    for address, seconds in zip(sampled.tolist(), weights.tolist(), strict=True):
        if module := by_tag.get(address & ~OFFSET_MASK):
            samples[module][address & OFFSET_MASK] = seconds
    rows, described = FunctionRows(), []
    for module, reach in choose_functions(samples).items():
        mapper = _Mapper(module, search_dirs)
        for address in sorted(reach.decoded):
            rows.extend(mapper.map(address))
        for code, obstacle in reach.named.items():
            rows.extend(name_function(module, code, obstacle))
        note = mapper.note() if reach.decoded else ""
        described.append((module.tag, module.key, str(module.path), str(role_of(str(module.path))), note))
    # Of a region's copies, the one that reaches furthest knows its last line.
    rows.regions = list({row[0]: row for row in sorted(rows.regions, key=lambda row: row[7])}.values())
    kinds = get_type_hints(CodeMap)
    tables: dict[str, Any] = {
        each.name: kinds[each.name].from_rows(sorted(getattr(rows, each.name), key=lambda row: row[0]))
        for each in fields(rows)
    }
    return CodeMap(modules=Modules.from_rows(sorted(described)), **tables)
