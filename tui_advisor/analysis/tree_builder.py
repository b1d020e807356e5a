"""Joins the survey, the traces and the counts into one `CallTree`."""

from collections import defaultdict

import numpy as np

from tui_advisor.analysis.apportion import Apportioned, apportion
from tui_advisor.analysis.code_index import UNKNOWN_CODE, CodeIndex, is_any
from tui_advisor.analysis.forest import ROOT, Forest
from tui_advisor.analysis.packed import pack
from tui_advisor.analysis.placement import PlacedFrames, place_contexts, place_frames
from tui_advisor.analysis.ragged import group_rows, subtree_sums, sums
from tui_advisor.analysis.shards import Merged
from tui_advisor.analysis.tree import CallTree, Samples, Shares, Trace
from tui_advisor.analysis.work import Counts, WorkTable
from tui_advisor.libraries import Role
from tui_advisor.project.survey import Frames
from tui_advisor.project.tables import Bool, Float, Int


def build_tree(index: CodeIndex, merged: Merged) -> CallTree:
    forest, frames = Forest(index), merged.survey.frames
    placed = place_frames(forest, frames)
    traces = [(image, shard, place_contexts(forest, shard.contexts)) for image, shard in merged.traces()]
    counts = Counts(index, merged.counts)
    apportioned = apportion(forest, counts, float(frames.cpu_s.sum() / max(frames.samples.sum(), 1)))

    layout = _Layout(forest)
    size, renumber = len(layout.parent), layout.renumber
    samples = _samples(frames, renumber[placed.node], np.array(placed.instruction, np.int64))
    self_s, self_elapsed_s = sums(samples.node, samples.cpu_s, size), sums(samples.node, samples.elapsed_s, size)
    functions = index.scope_function[layout.scope]
    role = index.function_role[functions]
    in_mpi = role == Role.MPI
    folded_s, folded_elapsed_s = _folded_time(layout, frames, placed)

    shares = Shares(renumber[apportioned.node], np.array(apportioned.cell), np.array(apportioned.weight))
    shares = shares.take(np.argsort(shares.node, kind="stable"))
    activations = renumber[list(apportioned.calls)]
    has_counts = np.isin(layout.activation, activations)

    def own(per_cell: Float) -> Float:
        return np.where(has_counts, sums(shares.node, per_cell[shares.cell] * shares.weight, size), np.nan)

    calls = own(counts.cells.calls)
    calls[activations] = list(apportioned.calls.values())
    tallied = np.isin(index.code.scopes.id, index.code.tallies.scope)[layout.scope]
    calls[~tallied & (layout.activation != np.arange(size))] = np.nan
    self_work = WorkTable(*map(own, vars(counts.work).values()))
    total_work = _total_work(layout, self_work, calls, apportioned)
    pack(self_work, total_work)
    countable = is_any(role, Role.USER, Role.MATH) | (functions == UNKNOWN_CODE)
    below_s = layout.total(self_s)
    processes = list(dict.fromkeys((image.host, image.pid, image.executable) for image, _, _ in traces))
    return CallTree(
        index=index,
        parent=layout.parent,
        end=layout.end,
        scope_row=layout.scope,
        activation=layout.activation,
        samples=samples,
        self_s=self_s,
        total_s=below_s + folded_s,
        self_elapsed_s=self_elapsed_s,
        elapsed_s=layout.total(self_elapsed_s) + folded_elapsed_s,
        imbalance_s=layout.total(self_s * (role == Role.OPENMP)),
        mpi_s=layout.total(self_s * in_mpi),
        mpi_elapsed_s=layout.total(self_elapsed_s * in_mpi),
        recursive=_recursive(layout),
        counts=counts,
        shares=shares,
        calls=calls,
        iterations=np.where(tallied, own(counts.cells.iterations), np.nan),
        self_work=self_work,
        total_work=total_work,
        counted=1 - layout.total(self_s * (countable & ~has_counts)) / np.where(below_s > 0, below_s, 1),
        exact=has_counts & (sums(shares.node, shares.weight < 1 - 1e-9, size) == 0),
        frame_nodes=renumber[placed.node],
        traces=[
            Trace(shard, renumber[nodes], processes.index((image.host, image.pid, image.executable)))
            for image, shard, nodes in traces
        ],
    )


class _Layout:
    """The forest in depth-first order."""

    def __init__(self, forest: Forest) -> None:
        self.forest = forest
        size = [1] * (len(forest.parent) + 1)
        for node in reversed(range(len(forest.parent))):
            size[forest.parent[node]] += size[node]
        position, free = [ROOT] * len(size), [0] * len(size)
        for node, parent in enumerate(forest.parent):
            position[node] = free[parent]
            free[parent] += size[node]
            free[node] = position[node] + 1
        self.renumber: Int = np.array(position, np.int64)  # ROOT stays ROOT
        order = np.argsort(self.renumber[:-1])
        self.parent = self.renumber[forest.parent][order]
        self.activation = self.renumber[forest.activation][order]
        self.scope: Int = np.array(forest.scope, np.int64)[order]
        self.end: Int = np.arange(len(order)) + np.array(size)[order]

    def total(self, values: Float) -> Float:
        return subtree_sums(self.parent, values)


def _samples(frames: Frames, node: Int, instruction: Int) -> Samples:
    timed = frames.cpu_s > 0
    node, instruction = node[timed], instruction[timed]
    first, group = group_rows(node, instruction)
    columns = (frames.samples, frames.cpu_s, frames.elapsed_s)
    return Samples(node[first], instruction[first], *(sums(group, column[timed], len(first)) for column in columns))


def _folded_time(layout: _Layout, frames: Frames, placed: PlacedFrames) -> tuple[Float, Float]:
    """Time that is below a node on the real stack, but not in the tree. Each region gets a sample once."""
    forest = layout.forest
    region: list[int] = forest.index.scope_region[forest.scope].tolist()
    stacks: dict[tuple[int, frozenset[int]], list[int]] = defaultdict(list)
    for frame in np.flatnonzero(frames.cpu_s > 0).tolist():
        if placed.folded[frame]:
            stacks[placed.node[frame], placed.folded[frame]].append(frame)
    time = np.zeros((2, len(region)))
    for (leaf, folded), rows in stacks.items():
        on_path = {region[node] for node in forest.path(leaf)}
        outermost = {region[node]: node for node in sorted(folded, reverse=True) if region[node] not in on_path}
        nodes = layout.renumber[list(outermost.values())]
        time[0, nodes] += frames.cpu_s[rows].sum()
        time[1, nodes] += frames.elapsed_s[rows].sum()
    return time[0], time[1]


def _recursive(layout: _Layout) -> Bool:
    recursive = np.zeros(len(layout.parent), bool)
    for caller, above in layout.forest.recursions:
        recursive[layout.renumber[[above, *layout.forest.path(caller, above)]]] = True
    return recursive


def _total_work(layout: _Layout, self_work: WorkTable, calls: Float, apportioned: Apportioned) -> WorkTable:
    known = np.nan_to_num(self_work.matrix, copy=False)
    for node, work in apportioned.pooled_work.items():
        known[layout.renumber[node]] += work
    total = subtree_sums(layout.parent, known)
    # A node that recursive calls pass through also holds their share of the rest of the function they lead back to.
    passing: dict[tuple[int, int], float] = defaultdict(float)
    for (caller, above), count in apportioned.recursive_calls.items():
        for node in layout.forest.path(caller, above):
            passing[layout.renumber[node], layout.renumber[above]] += count
    widened = total.copy() if passing else total
    for (node, above), count in passing.items():
        share = min(1.0, count / calls[above]) if calls[above] > 0 else 0.0
        widened[node] = np.maximum(widened[node], total[node] + share * (total[above] - total[node]))
    widened[np.isnan(self_work.instructions)] = np.nan
    return WorkTable(*widened.T)
