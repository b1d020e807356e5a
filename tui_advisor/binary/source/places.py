"""Where each instruction of a function came from: its line, and the chain of inlined calls that leads there."""

import re
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import NamedTuple

from tui_advisor.binary.dwarf.constants import At, Tag
from tui_advisor.binary.dwarf.info import DebugInfo
from tui_advisor.binary.dwarf.lines import LineTable
from tui_advisor.binary.dwarf.units import Entry
from tui_advisor.binary.elf import CodeRange, Module
from tui_advisor.binary.graph import Block, Function
from tui_advisor.binary.source import names
from tui_advisor.binary.source.data import constant_value

_LIBRARY_HEADER = re.compile(r"^/usr/(local/)?include/|/include/c\+\+/|/lib(64)?/(gcc|clang)/.*include/|/sysroot/usr/")


@lru_cache(maxsize=1 << 12)
def in_library(file: str) -> bool:
    """Whether the file is a header of the compiler's or the system's, which the user neither wrote nor can change."""
    return bool(_LIBRARY_HEADER.search(file))


class Position(NamedTuple):
    file: str = ""
    line: int = 0  # 0 where the compiler names none
    column: int = 0


_NOWHERE = Position()


@dataclass(frozen=True)
class Routine:
    """A function of the source, or the body of an OpenMP construct."""

    name: str
    start: Position = field(default_factory=Position)
    is_lambda: bool = False
    outlined: bool = False
    word: str = ""  # the identifier that its first lines must hold, if the text at hand is the one that was compiled


@dataclass(eq=False)
class Frame:
    """A routine's code within a machine function: all of it, or one inlined call."""

    routine: Routine
    caller: "Place | None" = None
    entry: Entry | None = None
    last_line: int = 0

    @property
    def key(self) -> int:
        """Tells it from the function's other frames."""
        return self.entry.offset if self.entry else 0

    @cached_property
    def constants(self) -> dict[str, int]:
        """The arguments and variables whose value the compiler knew."""
        entries = self.entry.children(Tag.FORMAL_PARAMETER, Tag.VARIABLE) if self.entry else ()
        return {each.inherited(At.NAME): value for each in entries if (value := constant_value(each)) is not None}

    @cached_property
    def callers(self) -> list["Place"]:
        """The calls that lead here, outermost first."""
        return self.caller.chain() if self.caller else []

    @cached_property
    def calls(self) -> dict["Frame", Position]:
        return dict(self.callers)

    @cached_property
    def lineage(self) -> list["Frame"]:
        """Outermost first, down to this one."""
        return [*self.calls, self]


class Place(NamedTuple):
    frame: Frame
    position: Position

    def chain(self) -> list["Place"]:
        """The calls that lead here, outermost first, and then this place."""
        return [*self.frame.callers, self]

    def within(self, frame: Frame) -> Position:
        """Its position as that frame sees it: of itself or of the call that leads here. Empty if it is elsewhere."""
        return self.position if frame is self.frame else self.frame.calls.get(frame, _NOWHERE)

    def for_user(self) -> Position:
        """The innermost position that is outside library headers, if any is."""
        known = [position for _, position in reversed(self.chain()) if position.line]
        return next(
            (position for position in known if not in_library(position.file)), known[0] if known else Position()
        )


def routine_of_symbol(module: Module, code: CodeRange) -> Routine:
    name = names.demangle(code.symbol) or f"{module.path.name}+{code.start:#x}"
    return Routine(name, outlined=names.is_outlined(code.symbol))


@lru_cache(maxsize=1 << 14)
def _routine(entry: Entry) -> Routine:
    own = entry.inherited(At.NAME) or ""
    closure = names.closure_of(entry)
    declared = closure if closure and not entry.inherited(At.DECL_LINE) else entry
    line, column = declared.inherited(At.DECL_LINE) or 0, declared.inherited(At.DECL_COLUMN) or 0
    start = Position(declared.file(At.DECL_FILE), line, column)
    if names.is_outlined(own):
        host = _host(entry, start)
        return Routine(_routine(host).name if host else names.demangle(own), start, outlined=True)
    word = "" if entry.inherited(At.ARTIFICIAL) or own == "MAIN__" else own.partition("<")[0]
    return Routine(names.qualified_name(entry), start, bool(closure), word=word if word.isidentifier() else "")


def _host(outlined: Entry, start: Position) -> Entry | None:
    """The function that holds an OpenMP construct. gcc nests the entries; with clang it is the last to start before."""
    if (owner := names.enclosing(outlined)) and owner.tag == Tag.SUBPROGRAM:
        return owner
    earlier = [
        (line, entry)
        for entry in outlined.unit.find(Tag.SUBPROGRAM, At.LOW_PC, At.RANGES, At.INLINE)
        if 0 < (line := entry.inherited(At.DECL_LINE) or 0) <= start.line
        and entry.file(At.DECL_FILE) == start.file
        and not names.is_outlined(entry.inherited(At.NAME) or "")
        and not entry.inherited(At.ARTIFICIAL)
        and not names.closure_of(entry)
    ]
    return max(earlier, key=lambda pair: pair[0])[1] if earlier else None


class Places:
    """By instruction address. Without `debug`, all are in one frame and have no position."""

    def __init__(self, function: Function, debug: DebugInfo | None) -> None:
        self._addresses = sorted(instruction.address for instruction in function.instructions())
        entry = debug.subprogram_at(function.address) if debug else None
        unit = debug.unit_at(function.address) if debug else None
        self.producer: str = (unit and unit.root.get(At.PRODUCER)) or ""
        self.collapses_nests = "Intel" in self.producer  # into one loop, with the inner one's lines
        self.statements: dict[int, list[Position]] = defaultdict(list)  # gcc's marks of those that begin just before
        self._row_starts: set[int] = set()
        positions = [Position()] * len(self._addresses)
        if unit and unit.lines:
            for code in function.ranges:
                self._read_lines(unit.lines, code, positions)
        routine = _routine(entry) if entry else None
        if not routine or not routine.name:
            routine = routine_of_symbol(function.module, function.ranges[0])
        if not routine.start.line:
            first = positions[bisect_left(self._addresses, function.address)]
            routine = Routine(routine.name, first._replace(column=0), routine.is_lambda, routine.outlined)
        self.root = Frame(routine, entry=entry)
        frames = [self.root] * len(self._addresses)
        if entry:
            self._read_inlining(entry, self.root, frames)
        self.of = {address: Place(*place) for address, *place in zip(self._addresses, frames, positions, strict=True)}  # type: ignore[arg-type]
        for frame, position in {link for place in set(self.of.values()) for link in place.chain()}:
            start, caller = frame.routine.start, frame.caller and frame.caller.frame.routine.start
            # An inlined call's range can take in an instruction of a caller that is written further down.
            strayed = caller and caller.file == start.file and start.line < caller.line <= position.line
            if position.file == start.file and not strayed:
                frame.last_line = max(frame.last_line, position.line)

    @cached_property
    def positions(self) -> set[Position]:
        """All that the line table names in this function."""
        marks = (mark for marks in self.statements.values() for mark in marks)
        return {*marks, *(at for place in set(self.of.values()) for _, at in place.chain())}

    def locates_branch(self, block: Block) -> bool:
        """Whether the compiler gave a block's test a line. If not, it has that of whatever stands before it."""
        place = self.of[block.last.address]
        run = takewhile(lambda each: self.of[each.address] == place, reversed(block.instructions))
        return bool(place.position.line) and any(each.address in self._row_starts for each in run)

    def _within(self, start: int, end: int) -> range:
        return range(bisect_left(self._addresses, start), bisect_left(self._addresses, end))

    def _read_lines(self, lines: LineTable, code: CodeRange, positions: list[Position]) -> None:
        rows = lines.between(code.start, code.end)
        previous = None
        for row, end in zip(rows, [*(row.address for row in rows[1:]), code.end], strict=False):
            position = Position(row.file, row.line, row.column)
            if position != previous:  # gcc repeats a row at each block, only to number the block
                self._row_starts.add(row.address)
            previous = position
            if row.is_stmt and row.address == end:
                self.statements[end].append(position)
            for index in self._within(max(row.address, code.start), end):
                positions[index] = position

    def _read_inlining(self, entry: Entry, frame: Frame, frames: list[Frame]) -> None:
        for child in entry.children(Tag.INLINED_SUBROUTINE, Tag.LEXICAL_BLOCK):
            inner = frame
            # clang wraps an OpenMP body in a second outlined function, which adds nothing for the reader.
            if child.tag == Tag.INLINED_SUBROUTINE and (origin := child.get(At.ABSTRACT_ORIGIN)):
                routine = _routine(origin)
                call = Position(child.file(At.CALL_FILE), child.get(At.CALL_LINE) or 0, child.get(At.CALL_COLUMN) or 0)
                split_off = routine == frame.routine and not call.line  # gcc's `.part`, inlined back
                if not split_off and not (routine.outlined and frame.routine.outlined):
                    inner = Frame(routine, Place(frame, call), child)
                for span in child.ranges():
                    for index in self._within(*span):
                        frames[index] = inner
            self._read_inlining(child, inner, frames)
