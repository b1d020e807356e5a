"""A module's file: its identity, bytes, symbols and links to other modules."""

import hashlib
import mmap
import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from tui_advisor.addresses import module_tag
from tui_advisor.binary import isa
from tui_advisor.binary.headers import section_headers, segment_headers
from tui_advisor.binary.unwind import UnwindTable
from tui_advisor.errors import AdvisorError
from tui_advisor.libraries import GENERATED

_SYMBOL = np.dtype(
    [("name", "<u4"), ("info", "u1"), ("other", "u1"), ("section", "<u2"), ("value", "<u8"), ("size", "<u8")]
)
_RELOCATION = np.dtype([("offset", "<u8"), ("type", "<u4"), ("symbol", "<u4"), ("addend", "<i8")])
_STT_OBJECT, _STT_FUNC = 1, 2
_PF_X, _PF_W = 1, 2
_COLD_PART = re.compile(r"\.cold(\.\d+)?$")


@dataclass(frozen=True, slots=True)
class Symbol:
    name: str
    address: int
    size: int


@dataclass(frozen=True, slots=True)
class CodeRange:
    """The bytes of a function, or of a part that the compiler split from one."""

    start: int
    end: int
    symbol: str  # "" in a stripped file
    is_part: bool


class Module:
    """An executable or shared library. Addresses are the file's own virtual addresses."""

    def __init__(self, path: Path | str, symbols_path: Path | str | None = None) -> None:
        """`symbols_path` names a separate debug file that holds the symbol table."""
        self.path = Path(path)
        self.symbols_path = symbols_path
        try:
            with self.path.open("rb") as file:
                self.data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            self.elf = ELFFile(self.data)  # type: ignore[arg-type]
            self.segments = segment_headers(self.elf)
        except (OSError, ValueError, ELFError) as error:
            raise AdvisorError(f"{path} cannot be read as an ELF file: {error}.") from error
        self.loads = [segment for segment in self.segments if segment.p_type == "PT_LOAD"]
        self.range_at = cache(self._range_at)

    @property
    def generated(self) -> bool:
        """Whether it is one function that a runtime generated, wrapped by `synthetic_elf`."""
        return self.path.name == GENERATED

    def __reduce__(self) -> tuple[Any, ...]:
        return shared_module, (self.path, self.symbols_path)

    @cached_property
    def build_id(self) -> str | None:
        segments = (self.elf.get_segment(n) for n, header in enumerate(self.segments) if header.p_type == "PT_NOTE")
        notes = (note for segment in segments for note in segment.iter_notes())  # type: ignore[attr-defined]
        return next((note["n_desc"] for note in notes if note["n_type"] == "NT_GNU_BUILD_ID"), None)

    @cached_property
    def key(self) -> str:
        return self.build_id or hashlib.sha1(self.data).hexdigest()

    @cached_property
    def tag(self) -> int:
        return module_tag(self.key)

    def read(self, address: int, size: int) -> bytes:
        """Up to `size` bytes as the file has them: fewer at the end of a segment, none outside all."""
        for load in self.loads:
            if 0 <= (offset := address - load.p_vaddr) < load.p_filesz:
                return self.data[load.p_offset + offset : load.p_offset + min(offset + size, load.p_filesz)]
        return b""

    def is_code(self, address: int) -> bool:
        return any(load.p_flags & _PF_X and 0 <= address - load.p_vaddr < load.p_memsz for load in self.loads)

    def is_constant(self, address: int) -> bool:
        """Whether the program cannot change this byte once the loader is done."""
        return any(
            0 <= address - segment.p_vaddr < segment.p_memsz
            for segment in self.segments
            if segment.p_type == "PT_GNU_RELRO" or (segment.p_type == "PT_LOAD" and not segment.p_flags & _PF_W)
        )

    def pointer(self, address: int) -> int | None:
        """The address within this module that the 8 bytes at `address` hold once it is loaded."""
        if address in self._relative_pointers:
            return self._relative_pointers[address]
        return None if address in self.imports else int.from_bytes(self.read(address, 8), "little") or None

    @cached_property
    def unwind(self) -> UnwindTable:
        header = next((s.p_vaddr for s in self.segments if s.p_type == "PT_GNU_EH_FRAME"), None)
        return UnwindTable(self.read, header)

    def _range_at(self, address: int) -> CodeRange | None:
        """The function or part that holds `address`, by its symbol or else its unwind entry."""
        starts, symbols = self._function_symbols
        row = bisect_right(starts, address) - 1
        entry = self.unwind.entry_at(address)
        if row >= 0:
            aliases = range(bisect_left(starts, starts[row]), row + 1)  # libm's exp is also expf32x and expf64
            symbol = min((symbols[each] for each in reversed(aliases)), key=lambda each: (-each.size, len(each.name)))
            end = (
                entry.end
                if entry and entry.start == symbol.address and not symbol.size
                else symbol.address + symbol.size
            )
            if address < end:
                return CodeRange(symbol.address, end, symbol.name, bool(_COLD_PART.search(symbol.name)))
        return CodeRange(entry.start, entry.end, "", entry.starts_in_frame) if entry else None

    def gap_at(self, address: int) -> CodeRange | None:
        """The code around an address that is in no function: hand-written assembly often has only labels, or none."""
        load = next((load for load in self.loads if 0 <= address - load.p_vaddr < load.p_memsz), None)
        if not load or not load.p_flags & _PF_X:
            return None
        starts = self._starts_and_labels
        at = bisect_right(starts, address)
        start = max([load.p_vaddr, *starts[max(at - 1, 0) : at]])
        end = min([load.p_vaddr + load.p_memsz, *starts[at : at + 1]])
        if before := self.range_at(start):
            return CodeRange(before.end, end, "", False)
        labels, symbols = self._function_symbols
        row = bisect_right(labels, start) - 1
        return CodeRange(start, end, symbols[row].name if row >= 0 and labels[row] == start else "", False)

    @cached_property
    def _starts_and_labels(self) -> list[int]:
        return sorted({*self._function_symbols[0], *self.unwind.starts})

    def function_starts(self) -> list[int]:
        """Where every function and part begins, PLT stubs aside."""
        rows = self._function_symbols[1].rows
        starts = {*rows["value"][rows["size"] > 0].tolist(), *self.unwind.starts}
        return sorted(start for start in starts if not self.is_stub(start))

    @cached_property
    def exports(self) -> dict[str, int]:
        """The functions that other modules can call by name."""
        table = _Symbols.of(self, "SHT_DYNSYM").defined(_STT_FUNC)
        return {table.name(start): address for start, address in table.rows[["name", "value"]].tolist()}

    @cached_property
    def variables(self) -> list[Symbol]:
        """Static data, by address."""
        table = self._symbols.defined(_STT_OBJECT)
        return [table[row] for row in np.flatnonzero(table.rows["size"])]

    @cached_property
    def imports(self) -> dict[int, str]:
        """The symbol whose address the loader puts in each GOT slot or data pointer."""
        symbols, named = _Symbols.of(self, "SHT_DYNSYM"), self._relocations[self._relocations["symbol"] > 0]
        starts = symbols.rows["name"][named["symbol"]].tolist()
        return dict(zip(named["offset"].tolist(), map(cache(symbols.name), starts), strict=True))

    def is_stub(self, address: int) -> bool:
        return any(address in stubs for stubs in self._stub_sections)

    def stub_symbol(self, address: int) -> str:
        """The function that the PLT stub at `address` leads to; "" for one that an ifunc of this module chooses."""
        instructions = isa.decode(self.read(address, 16), address)
        return next((self.imports.get(each.pointer_slot, "") for each in instructions if each.pointer_slot), "")

    def sections(self, kind: str) -> list[Any]:
        return [self.elf.get_section(n) for n, (_, header) in enumerate(self._sections) if header.sh_type == kind]

    @cached_property
    def _sections(self) -> list[tuple[str, Any]]:
        return section_headers(self.elf)

    @cached_property
    def _stub_sections(self) -> list[range]:
        sections = (header for name, header in self._sections if name.startswith(".plt"))
        return [range(section["sh_addr"], section["sh_addr"] + section["sh_size"]) for section in sections]

    @cached_property
    def _relocations(self) -> Any:
        loaded = (section for section in self.sections("SHT_RELA") if section["sh_addr"])
        return np.frombuffer(b"".join(section.data() for section in loaded), _RELOCATION)

    @cached_property
    def _relative_pointers(self) -> dict[int, int]:
        relative = self._relocations[self._relocations["type"] == isa.RELATIVE_RELOCATION]
        return dict(relative[["offset", "addend"]].tolist())

    @cached_property
    def _symbols(self) -> "_Symbols":
        table = _Symbols.of(Module(self.symbols_path) if self.symbols_path else self, "SHT_SYMTAB")
        return table if len(table.rows) else _Symbols.of(self, "SHT_DYNSYM")

    @cached_property
    def _function_symbols(self) -> tuple[list[int], "_Symbols"]:
        table = self._symbols.defined(_STT_FUNC)
        return table.rows["value"].tolist(), table


def shared_module(path: Path | str, symbols_path: Path | str | None = None) -> Module:
    """The same Module for as long as the file is unchanged, so that its functions are decoded once."""
    status = Path(path).stat() if Path(path).exists() else None
    return _opened(Path(path), symbols_path and Path(symbols_path), status and (status.st_ino, status.st_mtime_ns))


@lru_cache(256)
def _opened(path: Path, symbols_path: Path | None, _version: object) -> Module:
    return Module(path, symbols_path)


@dataclass
class _Symbols:
    """A symbol table left in its file form, since few of a large one's names are ever needed."""

    rows: Any
    names: bytes

    @classmethod
    def of(cls, module: Module, kind: str) -> "_Symbols":
        section = next(iter(module.sections(kind)), None)
        if section is None:
            return cls(np.zeros(0, _SYMBOL), b"")
        return cls(np.frombuffer(section.data(), _SYMBOL), section.stringtable.data())

    def defined(self, kind: int) -> "_Symbols":
        """Those of one kind, by address. Of aliases, the one to show comes last: sized, and exported."""
        rows = self.rows[(self.rows["info"] & 15 == kind) & (self.rows["section"] != 0)]
        return _Symbols(rows[np.lexsort((rows["info"] >> 4, rows["size"], rows["value"]))], self.names)

    def __getitem__(self, row: Any) -> Symbol:
        start, _, _, _, address, size = self.rows[row].item()
        return Symbol(self.name(start), address, size)

    def name(self, start: int) -> str:
        return self.names[start : self.names.index(0, start)].decode(errors="replace").partition("@")[0]
