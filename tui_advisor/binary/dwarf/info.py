"""A module's debug information, by address."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Generic, TypeVar

from tui_advisor.binary.dwarf.constants import At, Tag
from tui_advisor.binary.dwarf.forms import initial_length, unsigned
from tui_advisor.binary.dwarf.sections import find_debug_file, open_each
from tui_advisor.binary.dwarf.units import Entry, Unit, Units

T = TypeVar("T")

# The columns of a package's index, by its version.
_PACKAGE_SECTIONS = {
    2: {1: "info", 3: "abbrev", 5: "loc", 6: "str_offsets"},
    5: {1: "info", 3: "abbrev", 5: "loclists", 6: "str_offsets", 8: "rnglists"},
}


def _split_name(unit: Unit) -> str:
    return unit.root.get(At.DWO_NAME) or unit.root.get(At.GNU_DWO_NAME) or ""


class AddressIndex(Generic[T]):
    def __init__(self, spans: Iterator[tuple[int, int, T]]) -> None:
        # Of the units that claim one merged inline function, the linker kept the first.
        first = {span[0]: span for span in reversed(list(spans)) if span[0] < span[1]}
        self._spans = sorted(first.values(), key=itemgetter(0))

    def at(self, address: int) -> T | None:
        row = bisect_right(self._spans, address, key=itemgetter(0)) - 1
        return self._spans[row][2] if row >= 0 and address < self._spans[row][1] else None


class DebugInfo:
    """Any method may raise one of `sections.UNREADABLE` on a damaged file."""

    def __init__(self, path: Path, search_dirs: Sequence[Path] = ()) -> None:
        self.path = path
        self.file = find_debug_file(path, search_dirs)
        self._full_units: dict[Unit, Unit] = {}
        self._subprograms: dict[Unit, AddressIndex[Entry]] = {}

    @cached_property
    def _units(self) -> Units:
        return Units(self.file)

    def units(self) -> Iterator[Unit]:
        return (self._full(self._units.holding(offset)) for offset in self._units.offsets)

    def unit_at(self, address: int) -> Unit | None:
        offset = self._listed_ranges[0].at(address)
        if offset is None:
            offset = self._unlisted_ranges.at(address)
        return None if offset is None else self._full(self._units.holding(offset))

    def missing_file(self, address: int) -> str:
        """The split unit's file that should describe an address and was not found, if any."""
        unit = self.unit_at(address)
        return Path(_split_name(unit)).name if unit and not unit.skeleton else ""

    def subprogram_at(self, address: int) -> Entry | None:
        if (unit := self.unit_at(address)) is None:
            return None
        if unit not in self._subprograms:
            entries = unit.find(Tag.SUBPROGRAM, At.LOW_PC, At.RANGES)
            self._subprograms[unit] = AddressIndex((*span, entry) for entry in entries for span in entry.ranges())
        return self._subprograms[unit].at(address)

    @cached_property
    def _listed_ranges(self) -> tuple[AddressIndex[int], set[int]]:
        """What `.debug_aranges` says, and the units that it covers. clang does not write it."""
        data, at, spans = self.file["aranges"], 0, []
        while at < len(data):
            start, end, offset_size = initial_length(data, at)
            unit = unsigned(data, start + 2, offset_size)
            for pair in range(at + 4 * offset_size, end, 16):
                if address := unsigned(data, pair, 8):
                    spans.append((address, address + unsigned(data, pair + 8, 8), unit))
            at = end
        return AddressIndex(iter(spans)), {unit for _, _, unit in spans}

    @cached_property
    def _unlisted_ranges(self) -> AddressIndex[int]:
        offsets = (offset for offset in self._units.offsets if offset not in self._listed_ranges[1])
        return AddressIndex((*span, at) for at in offsets for span in self._units.holding(at).root.ranges())

    def _full(self, unit: Unit) -> Unit:
        """The split unit that a skeleton stands for. Without it the skeleton still has the lines."""
        if unit not in self._full_units:
            name = _split_name(unit)
            split = (self._from_package(unit) or self._from_object(unit, Path(name))) if name else None
            self._full_units[unit] = split or unit
        return self._full_units[unit]

    def _from_object(self, skeleton: Unit, name: Path) -> Unit | None:
        folders = [*self.file.search_dirs, Path(skeleton.root.get(At.COMP_DIR) or "."), self.path.parent]
        for file in open_each([folder / tail for folder in folders for tail in (name, name.name)], ()):
            units = Units(file)
            for offset in units.offsets:
                if (unit := Unit(units, offset, skeleton)).split_id == skeleton.split_id:
                    return unit
        return None

    def _from_package(self, skeleton: Unit) -> Unit | None:
        if self._package is None or skeleton.split_id not in self._package[1]:
            return None
        units, index = self._package
        bases = index[skeleton.split_id]
        return Unit(units, bases["info"], skeleton, bases)

    @cached_property
    def _package(self) -> tuple[Units, dict[int, dict[str, int]]] | None:
        """The `.dwp` file, and where each split unit's share of each of its sections starts."""
        paths = [folder / f"{self.path.name}.dwp" for folder in (*self.file.search_dirs, self.path.parent)]
        if (file := next(open_each(paths, ()), None)) is None or not (data := file["cu_index"]):
            return None
        names, columns, slots = _PACKAGE_SECTIONS[unsigned(data, 0, 2)], unsigned(data, 4, 4), unsigned(data, 12, 4)

        def cells(row: int) -> list[int]:
            return [unsigned(data, 16 + 12 * slots + 4 * (row * columns + n), 4) for n in range(min(columns, 8))]

        index = {}
        for slot in range(min(slots, len(data))):
            if row := unsigned(data, 16 + 8 * slots + 4 * slot, 4):
                shares = zip(cells(0), cells(row), strict=True)
                index[unsigned(data, 16 + 8 * slot, 8)] = {names[n]: start for n, start in shares if n in names}
        return Units(file), index
