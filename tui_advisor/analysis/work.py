"""From counted blocks to what each instruction and each scope of an instrumented copy did."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from tui_advisor.analysis.code_index import CodeIndex, is_any
from tui_advisor.analysis.packed import pack, packed
from tui_advisor.analysis.ragged import sums
from tui_advisor.analysis.tallies import LoopCounts
from tui_advisor.project.counts import CountsShard
from tui_advisor.project.tables import Float, Int, Table, find_rows

_BATCH = 50_000  # executions


@dataclass
class Executions(Table):
    instruction: Int  # row of `code.instructions`
    count: Float
    active: Float  # `count` times the share of lanes that no mask turned off: multiply `flop` and `lanes` by this
    loaded: Float  # bytes in all, those of a call to memcpy and its kin too
    stored: Float


@dataclass
class WorkTable(Table):
    """`records.Work` in columns."""

    instructions: Float
    flop: Float
    single_flop: Float
    vector_flop: Float
    fma_flop: Float
    integer_ops: Float
    loaded: Float
    stored: Float
    loads: Float
    stores: Float

    @classmethod
    def of(cls, index: CodeIndex, ran: Executions) -> Self:
        code, rows = index.code.instructions, ran.instruction
        flop, lanes, operation = code.flop[rows] * ran.active, code.lanes[rows], code.operation[rows]
        accesses = np.where(is_any(operation, "gather", "scatter"), lanes * ran.active, ran.count)
        return cls(
            ran.count,
            flop,
            flop * (code.element[rows] == "f32"),
            flop * (lanes > 1),
            flop * (operation == "fma"),
            code.integer_ops[rows] * ran.active,
            ran.loaded,
            ran.stored,
            accesses * (code.loaded[rows] > 0),
            accesses * (code.stored[rows] > 0),
        )

    @property
    def bytes(self) -> Float:
        return self.loaded + self.stored

    @property
    def matrix(self) -> Float:
        return np.column_stack([getattr(self, field.name) for field in fields(self)])


@dataclass
class Cells(Table):
    """The scopes of each copy that ran. Sorted by copy."""

    copy: Int
    scope: Int  # row
    calls: Float
    iterations: Float


class Counts:
    """A counting pass, by copy."""

    def __init__(self, index: CodeIndex, shard: CountsShard) -> None:
        self.shard = shard
        self.copy_function = index.function_rows(shard.copies.function)
        loops = LoopCounts(index, shard)
        self.unrolled = loops.unrolled  # calls and iterations by region, of copies that have no scope
        self.cells, self.cell_of_execution, self.executions = self._by_cell(index, loops)
        ran = self.executions
        pack(ran, shard.runs)
        self.work = self._work_of_cells(index)
        pack(self.work)
        size = len(index.code.instructions)
        self.instruction_runs = packed(sums(ran.instruction, ran.count, size))  # over all copies
        self.instruction_active = packed(sums(ran.instruction, ran.active, size))
        self.function_counted = np.zeros(len(index.code.functions), bool)
        self.function_counted[self.copy_function[self.copy_function >= 0]] = True

    def _by_cell(self, index: CodeIndex, loops: LoopCounts) -> tuple[Cells, Int, Executions]:
        """The cells, and the executions in the order of theirs."""
        shard, size = self.shard, len(index.code.scopes)
        keys, ran = _executions(index, shard)
        keys = keys * size + index.instruction_scope[ran.instruction]
        order = np.argsort(keys, kind="stable")
        for name, column in vars(ran).items():  # one at a time, to hold less at once
            setattr(ran, name, column[order])
        tally_copy, tally_scope, (calls, iterations) = loops.copy, loops.scope, loops.figures
        entered = np.flatnonzero((shard.copies.entries > 0) & (self.copy_function >= 0))
        tallied = tally_copy * size + tally_scope
        called = entered * size + index.function_scope[self.copy_function[entered]]
        found = np.unique(np.concatenate([np.unique(keys), tallied, called]))
        tally_cell = np.searchsorted(found, tallied)
        cells = Cells(*divmod(found, size), *(sums(tally_cell, terms, len(found)) for terms in (calls, iterations)))
        whole = index.scope_parent[cells.scope] < 0
        cells.calls[whole] = shard.copies.entries[cells.copy[whole]]
        return cells, np.searchsorted(found, keys[order]), ran

    def _work_of_cells(self, index: CodeIndex) -> WorkTable:
        work = np.zeros((len(fields(WorkTable)), len(self.cells)))
        for start in range(0, len(self.executions), _BATCH):
            rows = slice(start, start + _BATCH)
            for total, column in zip(work, vars(WorkTable.of(index, self.executions.take(rows))).values(), strict=True):
                total += sums(self.cell_of_execution[rows], column, len(total))
        return WorkTable(*work)


def _executions(index: CodeIndex, shard: CountsShard) -> tuple[Int, Executions]:
    """For each copy and instruction that ran."""
    code = index.code.instructions
    blocks = shard.runs.take(shard.runs.target == 0)
    run, rows = index.instructions_in_blocks(blocks.source)
    copy, count = blocks.copy[run], blocks.count[run].astype(np.float64)
    active, extra = count.copy(), np.zeros((2, len(rows)))
    if len(amounts := shard.amounts):
        keys = copy * len(code) + rows
        order = np.argsort(keys)
        found = find_rows(keys[order], amounts.copy * len(code) + index.instruction_rows(amounts.instruction))
        amounts, at = amounts.take(found >= 0), order[found[found >= 0]]
        masked = amounts.lanes >= 0
        active[at[masked]] = amounts.lanes[masked] / np.maximum(code.lanes[rows[at[masked]]], 1)
        extra[:, at] = amounts.loaded, amounts.stored
    broadcasts = (code.loaded[rows] <= 8) & (code.lanes[rows] > 2)  # load their one element, whatever the mask
    loaded = np.where(extra[0] > 0, extra[0], code.loaded[rows] * np.where(broadcasts, count, active))
    stored = np.where(extra[1] > 0, extra[1], code.stored[rows] * active)
    return copy, Executions(rows, count, active, loaded, stored)
