"""The code map, joined by row so that questions about it are array look-ups."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from tui_advisor.addresses import OFFSET_MASK
from tui_advisor.analysis.packed import pack, packed
from tui_advisor.analysis.ragged import matching_rows, roots
from tui_advisor.analysis.records import Location
from tui_advisor.libraries import Role
from tui_advisor.project.code import CodeMap, Functions, Regions, Scopes
from tui_advisor.project.tables import Bool, Int, Text, find_rows

UNKNOWN_CODE = 0  # the id and address of the function that stands for all code outside the map


def is_any(column: Text, *values: str) -> Bool:
    return np.fromiter(map(frozenset(values).__contains__, column), bool, len(column))


def _with_unknown_code(code: CodeMap) -> CodeMap:
    name = "[unknown code]"
    function = Functions.from_rows([(UNKNOWN_CODE, name, UNKNOWN_CODE, False, "it is in no known module")])
    region = Regions.from_rows([(UNKNOWN_CODE, -1, "function", name, 0, "", 0, 0, False)])
    return replace(
        code,
        functions=Functions.concatenate([function, code.functions]),
        regions=Regions.concatenate([region, code.regions]),
        scopes=Scopes.concatenate([Scopes.from_rows([(UNKNOWN_CODE, 0, UNKNOWN_CODE)]), code.scopes]),
    )


class CodeIndex:
    """`x_y` is the row of y for each row of x, or -1. Row 0 of functions, regions and scopes is unknown code."""

    def __init__(self, code: CodeMap) -> None:
        self.code = code = _with_unknown_code(code)
        pack(code.instructions, code.regions, code.tallies, code.recurrences, code.inlined_calls)
        self.scope_parent = np.where(code.scopes.parent == 0, -1, find_rows(code.scopes.id, code.scopes.parent))
        self.scope_region = np.maximum(find_rows(code.regions.id, code.scopes.region), 0)
        self.function_scope = np.maximum(find_rows(code.scopes.id, code.functions.scope), 0)
        self.instruction_scope = packed(np.maximum(find_rows(code.scopes.id, code.instructions.scope), 0))
        self.instruction_function = packed(np.maximum(self.function_rows(code.instructions.function), 0))
        self.region_is_loop = is_any(code.regions.kind, "loop")
        function_of_root = np.zeros(len(code.scopes), np.int64)
        function_of_root[self.function_scope] = np.arange(len(code.functions))
        self.location_at = cache(self._location_at)
        self.scope_function = function_of_root[roots(self.scope_parent)]

    def function_rows(self, addresses: Int) -> Int:
        return find_rows(self.code.functions.address, addresses)

    def instruction_rows(self, addresses: Int) -> Int:
        """Of the instructions that hold these addresses."""
        instructions = self.code.instructions
        if not len(instructions):
            return np.full(np.shape(addresses), -1, np.int64)
        rows = np.searchsorted(instructions.address, addresses, "right") - 1
        return np.where((rows >= 0) & (addresses < instructions.address[rows] + instructions.length[rows]), rows, -1)

    def instructions_in_blocks(self, blocks: Int) -> tuple[Int, Int]:
        """Pairs of a position in `blocks` and an instruction of that block."""
        positions, rows = matching_rows(self.code.instructions.block[self._by_block], blocks)
        return positions, self._by_block[rows]

    def location(self, instruction: int) -> Location | None:
        file, line = self.code.instructions.file[instruction], int(self.code.instructions.line[instruction])
        return Location(file, line) if instruction >= 0 and file and line else None

    def _location_at(self, address: int) -> Location | None:
        return self.location(self.instruction_row(address))

    @cached_property
    def instruction_row(self) -> Callable[[int], int]:
        """For one address at a time."""
        return cache(lambda address: int(self.instruction_rows(np.array([address]))[0]))

    @cached_property
    def _by_block(self) -> Int:
        return np.argsort(self.code.instructions.block, kind="stable").astype(np.int32)

    @cached_property
    def instruction_loop(self) -> Int:
        """The innermost machine loop."""
        return packed(find_rows(self.code.loops.header, self.code.instructions.loop))

    @cached_property
    def instruction_header(self) -> Int:
        """The first instruction of that loop."""
        return packed(self.instruction_rows(self.code.instructions.loop))

    @cached_property
    def loop_scope(self) -> Int:
        return np.maximum(find_rows(self.code.scopes.id, self.code.loops.scope), 0)

    @cached_property
    def function_role(self) -> Text:
        modules = find_rows(self.code.modules.tag, self.code.functions.address & ~OFFSET_MASK)
        return np.append(self.code.modules.role, str(Role.USER))[modules]

    @cached_property
    def region_role(self) -> Text:
        return np.append(self.code.modules.role, str(Role.USER))[
            find_rows(self.code.modules.tag, self.code.regions.module)
        ]

    @cached_property
    def instruction_callee(self) -> Int:
        """The function that a direct call or tail call reaches in its own module."""
        callee = self.code.instructions.callee
        return packed(np.where(callee == 0, -1, self.function_rows(callee)))

    @cached_property
    def functions_named(self) -> dict[str, list[int]]:
        named = defaultdict(list)
        for row, symbol in enumerate(self.code.functions.symbol):
            named[symbol.partition("@")[0]].append(row)
        return dict(named)

    @cached_property
    def tail_calls(self) -> dict[int, list[int]]:
        """Each function's jumps to other functions, as instructions."""
        instructions = self.code.instructions
        leaving = np.flatnonzero((instructions.callee != 0) | (instructions.callee_symbol != ""))
        jumps = defaultdict(list)
        for row in leaving[instructions.operation[leaving] != "call"].tolist():
            jumps[int(self.instruction_function[row])].append(row)
        return dict(jumps)

    def targets(self, site: int) -> list[int]:
        """The functions that a call can be seen to reach, by address or by name."""
        if (callee := int(self.instruction_callee[site])) >= 0:
            return [callee]
        symbol = self.code.instructions.callee_symbol[site]
        return self.functions_named.get(symbol, []) if symbol else []
