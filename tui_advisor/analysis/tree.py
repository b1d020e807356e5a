"""The call tree that joins all passes. `tree_builder` makes it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tui_advisor.analysis.code_index import CodeIndex
from tui_advisor.analysis.packed import packed
from tui_advisor.analysis.ragged import group_sums, matching_rows, spans, sums
from tui_advisor.analysis.work import Counts, Executions, WorkTable
from tui_advisor.project.tables import Bool, Float, Int, Table, find_rows
from tui_advisor.project.trace import TraceShard


@dataclass
class Samples(Table):
    """Time by leaf instruction."""

    node: Int
    instruction: Int  # row of `code.instructions`, or -1
    samples: Float
    cpu_s: Float
    elapsed_s: Float


@dataclass
class Shares(Table):
    """The part of an instrumented copy's counts that belongs to a node. Sorted by node."""

    node: Int
    cell: Int  # a scope in a copy: row of `Counts.cells`
    weight: Float


@dataclass(frozen=True)
class Trace:
    """One traced thread, joined to the tree."""

    shard: TraceShard
    node: Int  # for each context; -1 for the thread's root
    process: int  # equal for threads of one process image, whose data addresses can be compared


@dataclass
class CallTree:
    """Scopes (functions, source loops, inlined functions with loops) by call path. A node is a row of these arrays.

    Nodes are in depth-first order, so a node and all below it are `range(node, end[node])`. A recursive call leads back
    to the node that is already on its path. Frames of libc and OpenMP that only lead to other code are left out.
    Counts are NaN where code was not counted.
    """

    index: CodeIndex
    parent: Int  # -1 for a root
    end: Int
    scope_row: Int  # of `code.scopes`
    activation: Int  # the node of the machine function that holds its code
    samples: Samples
    self_s: Float  # CPU time
    total_s: Float
    self_elapsed_s: Float
    elapsed_s: Float
    imbalance_s: Float  # of total_s: waiting in an OpenMP runtime
    mpi_s: Float  # of total_s
    mpi_elapsed_s: Float  # of elapsed_s
    recursive: Bool  # a call at or below this node leads back to it or to a node above it
    counts: Counts
    shares: Shares
    calls: Float
    iterations: Float  # of the source loop
    self_work: WorkTable
    total_work: WorkTable  # of the code that was counted: see `counted`
    counted: Float  # share of total_s in code that was counted, or that does no arithmetic to count
    exact: Bool  # its counts are its own, and not a share of what several callers ran
    frame_nodes: Int  # the node of each row of the merged survey's frames
    traces: list[Trace]

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def region_row(self) -> Int:
        """Of `code.regions`."""
        return self.index.scope_region[self.scope_row]

    @cached_property
    def region(self) -> Int:
        """Ids."""
        return self.index.code.regions.id[self.region_row]

    @cached_property
    def is_loop(self) -> Bool:
        return self.index.region_is_loop[self.region_row]

    @cached_property
    def function_row(self) -> Int:
        """Of `code.functions`: the machine function that holds the node's code."""
        return self.index.scope_function[self.scope_row]

    @cached_property
    def instruction_s(self) -> Float:
        """Self time of each row of `code.instructions`, over all nodes."""
        return packed(sums(self.samples.instruction + 1, self.samples.cpu_s, len(self.index.code.instructions) + 1)[1:])

    @cached_property
    def outermost(self) -> Bool:
        """No node above has the same region. Sum totals over these alone, or time is counted twice."""
        order = np.argsort(self.region_row, kind="stable")
        base = self.region_row[order] * (len(self) + 1)
        covered_to = np.maximum.accumulate(base + self.end[order])
        outermost = np.ones(len(self), bool)
        outermost[order[1:]] = (base + order)[1:] >= covered_to[:-1]
        return outermost

    @cached_property
    def _by_region(self) -> tuple[Int, Int]:
        order = np.argsort(self.region, kind="stable")
        return self.region[order], order

    def nodes_of(self, region: int) -> Int:
        regions, order = self._by_region
        return order[np.searchsorted(regions, region) : np.searchsorted(regions, region, "right")]

    def beside(self, nodes: Int, scope_rows: Int) -> Int:
        """The nodes of these scopes in the same calls as `nodes`; the node itself where the call has no such scope."""
        keys, order = self._by_scope
        found = find_rows(keys, self.activation[nodes] * len(self.index.code.scopes) + scope_rows)
        return np.where(found < 0, nodes, order[found])

    @cached_property
    def _by_scope(self) -> tuple[Int, Int]:
        keys = self.activation * len(self.index.code.scopes) + self.scope_row
        order = np.argsort(keys)
        return keys[order], order

    def below(self, nodes: Int | int) -> Int:
        """These nodes and all inside them."""
        tops = np.atleast_1d(nodes)
        return np.unique(spans(tops, self.end[tops] - tops))

    def children(self, node: int) -> Iterator[int]:
        """The roots, for -1."""
        child, end = node + 1, len(self) if node < 0 else self.end[node]
        while child < end:
            yield child
            child = int(self.end[child])

    def ancestors(self, node: int) -> Iterator[int]:
        """From the parent up to the root."""
        while (node := int(self.parent[node])) >= 0:
            yield node

    def executions(self, nodes: Int | int) -> Executions:
        """The instructions that ran in these nodes themselves, each once. Use `below` to take in loops and callees."""
        _, picked = matching_rows(self.shares.node, np.atleast_1d(nodes))
        share, rows = matching_rows(self.counts.cell_of_execution, self.shares.cell[picked])
        ran, weight = self.counts.executions.take(rows), self.shares.weight[picked][share]
        columns = (ran.count, ran.active, ran.loaded, ran.stored)
        instructions, sums = group_sums(ran.instruction, *(column * weight for column in columns))
        return Executions(instructions, *sums)
