"""Units and their entries."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from tui_advisor.binary.dwarf import forms, lists
from tui_advisor.binary.dwarf.constants import At
from tui_advisor.binary.dwarf.forms import Kind, sleb, string, uleb, unsigned
from tui_advisor.binary.dwarf.lines import LineTable
from tui_advisor.binary.dwarf.sections import DebugFile

_TYPE_UNITS, _SPLIT_UNITS = (2, 6), (4, 5)
_MAX_ORIGINS = 8
_PLAIN = (Kind.CONSTANT, Kind.BLOCK, Kind.STRING, Kind.ADDRESS)  # values that stand for themselves


class Abbreviation(NamedTuple):
    tag: int
    has_children: bool
    attributes: dict[int, tuple[int, int, int, int]]  # name -> form, implicit value, `varying` values and bytes before
    size: int  # of the fixed-size values after the last of `varying`
    varying: list[tuple[int, int]]  # fixed bytes to skip, then the form of a value of varying size


class Units:
    """The units of one file."""

    def __init__(self, file: DebugFile) -> None:
        self.file = file
        self.offsets: list[int] = []
        self._units: dict[int, Unit] = {}
        at, data = 0, file["info"]
        while at < len(data):
            self.offsets.append(at)
            at = forms.initial_length(data, at)[1]

    def holding(self, offset: int) -> "Unit":
        start = self.offsets[bisect_right(self.offsets, offset) - 1]
        if start not in self._units:
            self._units[start] = Unit(self, start)
        return self._units[start]

    @cached_property
    def shared(self) -> "Units | None":
        return Units(self.file.shared) if self.file.shared else None


class Unit:
    """A split unit has a `skeleton` in the module. In a package, its share of each section starts at `bases`."""

    def __init__(
        self, units: Units, offset: int, skeleton: "Unit | None" = None, bases: Mapping[str, int] | None = None
    ) -> None:
        self.units, self.file, self.offset, self.skeleton = units, units.file, offset, skeleton
        self.data = data = self.file["info"]
        self._bases = bases or {}
        self._entries: dict[int, Entry] = {}
        self.subtree_ends: dict[int, int] = {}  # by offset: the row of `outline` after an entry's last descendant
        at, self._end, self.offset_size = forms.initial_length(data, offset)
        self.version = unsigned(data, at, 2)
        self._header_id = None
        if self.version >= 5:
            kind, abbreviations = data[at + 2], unsigned(data, at + 4, self.offset_size)
            at += 4 + self.offset_size
            if kind in _SPLIT_UNITS:
                self._header_id, at = unsigned(data, at, 8), at + 8
            elif kind in _TYPE_UNITS:
                at += 8 + self.offset_size
        else:
            abbreviations = unsigned(data, at + 2, self.offset_size)
            at += 3 + self.offset_size
        self._abbreviations: dict[int, Abbreviation] = {}
        self._unread = self._read_abbreviations(abbreviations + self._bases.get("abbrev", 0))
        self.root = self.entry(at)

    @property
    def split_id(self) -> int | None:
        return self._header_id or self.root.get(At.GNU_DWO_ID)

    def entry(self, offset: int) -> "Entry":
        if offset not in self._entries:
            self._entries[offset] = Entry(self, offset)
        return self._entries[offset]

    def abbreviation(self, code: int) -> Abbreviation:
        if code not in self._abbreviations:
            for found, abbreviation in self._unread:
                self._abbreviations[found] = abbreviation
                if found == code:
                    break
        return self._abbreviations[code]

    def _read_abbreviations(self, at: int) -> Iterator[tuple[int, Abbreviation]]:
        data = self.file["abbrev"]
        while data[at]:
            code, at = uleb(data, at)
            tag, at = uleb(data, at)
            has_children, at = bool(data[at]), at + 1
            varying: list[tuple[int, int]] = []
            attributes, size = {}, 0
            while data[at]:
                name, at = uleb(data, at)
                form, at = uleb(data, at)
                implicit, at = sleb(data, at) if form == forms.IMPLICIT_CONST else (0, at)
                attributes[name] = form, implicit, len(varying), size
                if (fixed := forms.fixed_size(form, self.offset_size)) is None:
                    varying.append((size, form))
                size = 0 if fixed is None else size + fixed
            at += 2
            yield code, Abbreviation(tag, has_children, attributes, size, varying)

    @cached_property
    def outline(self) -> tuple[list[int], list[int], list[Abbreviation]]:
        """Every entry's offset, parent's offset and abbreviation, found by skipping the values."""
        self._abbreviations.update(self._unread)
        offsets: list[int] = []
        parents, kinds = [], []
        data, at, end, abbreviations = self.data, self.root.offset, self._end, self._abbreviations
        parent, stack = -1, [-1]
        while at < end:
            offset, code = at, data[at]
            at += 1
            if not code:
                self.subtree_ends[parent] = len(offsets)
                parent = stack.pop() if stack else -1
                continue
            if code >= 0x80:
                code, at = uleb(data, offset)
            kind = abbreviations[code]
            offsets.append(offset)
            parents.append(parent)
            kinds.append(kind)
            for skipped, form in kind.varying:
                at = forms.read(form, data, at + skipped, self.offset_size)[2]
            at += kind.size
            if kind.has_children:
                stack.append(parent)
                parent = offset
        return offsets, parents, kinds

    def find(self, tag: int, *any_of: int) -> Iterator["Entry"]:
        """The entries with this tag and one of these attributes."""
        offsets, _, kinds = self.outline
        for offset, kind in zip(offsets, kinds, strict=True):
            if kind.tag == tag and not kind.attributes.keys().isdisjoint(any_of):
                yield self.entry(offset)

    @cached_property
    def lines(self) -> LineTable | None:
        if self.skeleton:
            return self.skeleton.lines
        if (offset := self.root.get(At.STMT_LIST)) is None:
            return None
        return LineTable(self.file["line"], offset, self.root.get(At.COMP_DIR) or "", self.resolve)

    def address(self, index: int) -> int:
        owner = self.skeleton or self
        base = owner.root.get(At.ADDR_BASE) or owner.root.get(At.GNU_ADDR_BASE) or 0
        return unsigned(owner.file["addr"], base + 8 * index, 8)

    def resolve(self, kind: Kind, value: Any) -> Any:
        """The string, address or entry that a value stands for; None if it is in a file that was not found."""
        match kind:
            case Kind.UNIT_REFERENCE:
                return self.entry(self.offset + value)
            case Kind.FILE_REFERENCE:
                return (self if self.offset <= value < self._end else self.units.holding(value)).entry(value)
            case Kind.STRING_OFFSET:
                return string(self.file["str"], value)[0]
            case Kind.LINE_STRING_OFFSET:
                return string(self.file["line_str"], value)[0]
            case Kind.STRING_INDEX:
                base = self._table_base("str_offsets", At.STR_OFFSETS_BASE, 4 if self.version >= 5 else None)
                offset = unsigned(self.file["str_offsets"], base + value * self.offset_size, self.offset_size)
                return string(self.file["str"], offset)[0]
            case Kind.ADDRESS_INDEX:
                return self.address(value)
            case Kind.SHARED_REFERENCE:
                return self.units.shared and self.units.shared.holding(value).entry(value)
            case Kind.SHARED_STRING_OFFSET:
                return self.file.shared and string(self.file.shared["str"], value)[0]
            case Kind.SIGNATURE:
                return None
        return value

    def _table_base(self, section: str, attribute: int, header: int | None) -> int:
        """Where this unit's offsets start: in a split unit, after the table's length and `header` bytes."""
        if not self.skeleton:
            return int(self.root.get(attribute) or 0)
        start = self._bases.get(section, 0)
        return start if header is None else forms.initial_length(self.file[section], start)[0] + header

    def spans(self, kind: Kind, value: int, located: bool) -> Iterator[lists.Span]:
        """The range list or location list that an attribute names."""
        owner = self.skeleton or self
        base = owner.root.get(At.LOW_PC) or 0
        if self.version >= 5:
            section, attribute = ("loclists", At.LOCLISTS_BASE) if located else ("rnglists", At.RNGLISTS_BASE)
            data = self.file[section]
            if kind is Kind.LIST_INDEX:
                table = self._table_base(section, attribute, 8)
                value = table + unsigned(data, table + value * self.offset_size, self.offset_size)
            else:
                value += self._bases.get(section, 0)
            return lists.tagged(data, value, base, self.address, located)
        if self.skeleton and located:
            return lists.split_locations(self.file["loc"], value + self._bases.get("loc", 0), self.address)
        if self.skeleton:
            value += owner.root.get(At.GNU_RANGES_BASE) or 0
        return lists.paired(owner.file["loc" if located else "ranges"], value, base, located)


class Entry:
    """A debugging information entry. There is one object for each, so they compare by identity."""

    __slots__ = ("_abbreviation", "_attributes", "_start", "_values", "offset", "tag", "unit")

    def __init__(self, unit: Unit, offset: int) -> None:
        self.unit, self.offset = unit, offset
        code, self._start = uleb(unit.data, offset)
        self._abbreviation = abbreviation = unit.abbreviation(code)
        self.tag, self._attributes = abbreviation.tag, abbreviation.attributes
        self._values: dict[int, Any] = {}  # few of an entry's are ever asked for

    def _read(self, attribute: int) -> tuple[Kind, Any]:
        form, implicit, varying, size = self._attributes[attribute]
        if form == forms.IMPLICIT_CONST:
            return Kind.CONSTANT, implicit
        data, at, offset_size = self.unit.data, self._start, self.unit.offset_size
        for skipped, earlier in self._abbreviation.varying[:varying]:
            at = forms.read(earlier, data, at + skipped, offset_size)[2]
        return forms.read(form, data, at + size, offset_size)[:2]

    def get(self, attribute: int) -> Any:
        if attribute not in self._attributes:
            return None
        if attribute not in self._values:
            kind, value = self._read(attribute)
            self._values[attribute] = value if kind in _PLAIN else self.unit.resolve(kind, value)
        return self._values[attribute]

    def origins(self) -> Iterator["Entry"]:
        """This entry, then the abstract instance and the declaration that it completes."""
        entry: Entry | None = self
        for _ in range(_MAX_ORIGINS):
            if entry is None:
                return
            yield entry
            entry = entry.get(At.ABSTRACT_ORIGIN) or entry.get(At.SPECIFICATION)

    def inherited(self, attribute: int) -> Any:
        if attribute in self._attributes:
            return self.get(attribute)
        for entry in self.origins():
            if attribute in entry._attributes:
                return entry.get(attribute)
        return None

    def file(self, attribute: int) -> str:
        """The path that an attribute numbers, in the line table of whichever unit holds the attribute."""
        for entry in self.origins():
            if attribute in entry._attributes and entry.unit.lines:
                return entry.unit.lines.file(entry.get(attribute))
        return ""

    @property
    def parent(self) -> "Entry | None":
        offsets, parents, _ = self.unit.outline
        parent = parents[bisect_left(offsets, self.offset)]
        return self.unit.entry(parent) if parent >= 0 else None

    def children(self, *tags: int) -> Iterator["Entry"]:
        if not self._abbreviation.has_children:
            return
        offsets, parents, kinds = self.unit.outline
        row = bisect_right(offsets, self.offset)
        while row < len(offsets) and parents[row] == self.offset:
            if kinds[row].tag in tags:
                yield self.unit.entry(offsets[row])
            row = self.unit.subtree_ends.get(offsets[row], row + 1)

    def ranges(self) -> list[tuple[int, int]]:
        """The addresses of its code. A range may be empty: it then only marks a place."""
        if At.RANGES in self._attributes:
            return [(start, end) for start, end, _ in self.unit.spans(*self._read(At.RANGES), False) if start > 1]
        if not (start := self.get(At.LOW_PC)) or At.HIGH_PC not in self._attributes:
            return []
        return [(start, self.get(At.HIGH_PC) + (start if self._read(At.HIGH_PC)[0] is Kind.CONSTANT else 0))]

    def locations(self, attribute: int = At.LOCATION) -> list[lists.Span]:
        if attribute not in self._attributes:
            return []
        kind, value = self._read(attribute)
        if kind is Kind.BLOCK:
            return [(0, lists.ALL_ADDRESSES, value)]
        return list(self.unit.spans(kind, value, True))
