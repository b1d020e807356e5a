"""Builds the code map from the survey's addresses."""

import traceback
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

from tui_advisor.addresses import OFFSET_MASK
from tui_advisor.binary.dwarf.info import DebugInfo
from tui_advisor.binary.dwarf.sections import UNREADABLE, find_debug_file, is_damage
from tui_advisor.binary.elf import Module, Symbol, shared_module
from tui_advisor.binary.flow import Function, decode_function
from tui_advisor.binary.source.data import static_variables
from tui_advisor.binary.source.nests import Nests
from tui_advisor.binary.source.places import Places
from tui_advisor.binary.source.text import Text
from tui_advisor.binary.source.variables import Variables
from tui_advisor.collect.function_cache import FunctionCache, Stamp, stamp
from tui_advisor.collect.function_map import FunctionMap, FunctionRows, name_function
from tui_advisor.collect.reach import choose_functions
from tui_advisor.collect.workers import map_functions, no_garbage_collection
from tui_advisor.libraries import Role, role_of
from tui_advisor.project.code import CodeMap, Modules
from tui_advisor.project.settings import SearchDir
from tui_advisor.project.sources import LARGEST_SOURCE, decode_text, find_source
from tui_advisor.project.tables import Float, Int

_WORTH_CACHING, _BYTES_PER_WORKER = 2_000, 30_000  # of code; mapping does about 30,000 bytes a second
_NO_DEBUG = "it has no debug information; rebuild it with -g, or give its debug file's folder with --search-dir"
_DAMAGED = "its debug information is damaged or of an unknown kind; rebuild it with -g"


class Mapped(NamedTuple):
    rows: FunctionRows
    sources: dict[str, Stamp]  # the texts that were consulted, by the debug information's names for them
    note: str  # what the debug information lacked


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


def static_data(module: Module, functions: Iterable[int], search_dirs: Sequence[SearchDir] = ()) -> list[Symbol]:
    """A module's static variables, as the units of these functions know them."""
    try:
        debug = debug_info(module, search_dirs)
        return static_variables(module, set(filter(None, map(debug.unit_at, functions))) if debug else set())
    except UNREADABLE:
        return static_variables(module, set())


@cache
def _text(file: str, found: Stamp) -> Text | None:
    return Text(file, decode_text(Path(found[0]).read_bytes())) if found and found[1] <= LARGEST_SOURCE else None


@dataclass(frozen=True)
class _Mapper:
    """Maps functions, in this process or in a worker."""

    search_dirs: Sequence[SearchDir]
    folders: tuple[Path, ...]
    _stamps: dict[str, Stamp] = field(default_factory=dict)

    def stamp_of(self, file: str) -> Stamp:
        if file not in self._stamps:
            self._stamps[file] = stamp(find_source(file, self.search_dirs))
        return self._stamps[file]

    def __call__(self, module: Module, address: int) -> Mapped:
        function, sources = decode_function(module, address), {}

        def text(file: str) -> Text | None:
            sources[file] = self.stamp_of(file)
            return _text(file, sources[file])

        def mapped(debug: DebugInfo | None, note: str) -> Mapped:
            nests = Nests(function, Places(function, debug), Variables(function, debug), text)
            return Mapped(FunctionMap(nests).rows, sources, note)

        try:
            debug = _debug_info(module, self.folders)
            return mapped(debug, _lack(debug, address))
        except Exception as error:  # one function's lines are not worth a whole collection
            return mapped(None, _DAMAGED if is_damage(error) else _own_fault(function, error))

    def map_all(self, module: Module, functions: list[int]) -> list[Mapped]:
        size = sum(code.end - code.start for code in map(module.range_at, functions) if code)
        if size < _WORTH_CACHING:
            return [self(module, address) for address in functions]
        # A stripped copy has the build ID of its original.
        store = FunctionCache(
            module.key, len(module.data), module.symbols_path, self.folders, role_of(str(module.path))
        )
        kept = {
            address: mapped
            for address in functions
            if (mapped := store.load(address))
            if all(self.stamp_of(file) == found for file, found in mapped.sources.items())
        }
        missing = [address for address in functions if address not in kept]
        fresh = dict(zip(missing, map_functions(self, module, missing, _BYTES_PER_WORKER), strict=True))
        store.save({address: mapped for address, mapped in fresh.items() if mapped.note in ("", _NO_DEBUG)})
        return [kept.get(address) or fresh[address] for address in functions]


def _own_fault(function: Function, error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"{function.symbol or hex(function.address)} is shown without its source because of a fault in tui-advisor; "
        f"please report it ({error!r} at {Path(frame.filename).name}:{frame.lineno})"
    )


def _lack(debug: DebugInfo | None, address: int) -> str:
    if debug and "info" not in debug.file:
        return _NO_DEBUG
    if debug and (name := debug.missing_file(address)):
        return f"its split debug information is missing ({name}); give the folder with --search-dir"
    return ""


@no_garbage_collection()
def build_code_map(
    modules: Sequence[Module], sampled: Int, weights: Float, search_dirs: Sequence[SearchDir] = ()
) -> CodeMap:
    """`sampled` are code addresses, of leaves and of call sites, and `weights` the seconds spent under each."""
    by_tag = {module.tag: module for module in modules}
    samples: dict[Module, dict[int, float]] = {module: {} for module in by_tag.values()}
    for address, seconds in zip(sampled.tolist(), weights.tolist(), strict=True):
        if module := by_tag.get(address & ~OFFSET_MASK):
            samples[module][address & OFFSET_MASK] = seconds
    rows, described, mapper = FunctionRows(), [], _Mapper(search_dirs, _symbol_dirs(search_dirs))
    for module, reach in choose_functions(samples).items():
        functions = mapper.map_all(module, sorted(reach.decoded))
        for mapped in functions:
            rows.extend(mapped.rows)
        for code, obstacle in reach.named.items():
            rows.extend(name_function(module, code, obstacle))
        note = next((mapped.note for mapped in functions if mapped.note), "")
        described.append((module.tag, module.key, str(module.path), str(role_of(str(module.path))), note))
    # Of a region's copies, the one that reaches furthest knows its last line.
    rows.regions = list({row[0]: row for row in sorted(rows.regions, key=lambda row: row[7])}.values())
    kinds = get_type_hints(CodeMap)
    tables: dict[str, Any] = {
        each.name: kinds[each.name].from_rows(sorted(getattr(rows, each.name), key=lambda row: row[0]))
        for each in fields(rows)
    }
    return CodeMap(modules=Modules.from_rows(sorted(described)), **tables)
