"""Gives each sampled frame, and each traced context, its node."""

from dataclasses import dataclass

import numpy as np

from tui_advisor.analysis.code_index import UNKNOWN_CODE
from tui_advisor.analysis.forest import ROOT, Forest
from tui_advisor.libraries import Effect, Role, library_call
from tui_advisor.project.code import STUBS
from tui_advisor.project.survey import Frames
from tui_advisor.project.tables import Int, find_rows
from tui_advisor.project.trace import Contexts

_NONE: frozenset[int] = frozenset()
_ENTRY_POINT = "_start"
_SCAFFOLDING = (Role.SYSTEM, Role.OPENMP, Role.GPU)


@dataclass
class PlacedFrames:
    node: list[int]  # ROOT for a frame that is left out
    instruction: list[int]  # to which its own time is charged
    folded: list[frozenset[int]]  # nodes that are on its stack, though recursion may have led back above them


def place_frames(forest: Forest, frames: Frames) -> PlacedFrames:
    index = forest.index
    rows = index.instruction_rows(frames.address)
    known = rows >= 0
    instruction: list[int] = rows.tolist()
    function_rows = np.append(index.instruction_function, UNKNOWN_CODE)[rows]
    function: list[int] = function_rows.tolist()
    scope: list[int] = np.append(index.instruction_scope, UNKNOWN_CODE)[rows].tolist()
    role: list[str] = np.where(known, index.function_role[function_rows], Role.SYSTEM).tolist()
    symbols, parent = index.code.functions.symbol, frames.parent.tolist()
    total: list[float] = frames.total_s().tolist()
    is_stub = (index.code.regions.name == STUBS)[index.scope_region[scope]].tolist()

    # One more entry stands for "no frame", at -1.
    node, folded = [ROOT] * (len(frames) + 1), [_NONE] * (len(frames) + 1)
    shown = [-1] * (len(frames) + 1)  # the nearest frame at or above each that is not scaffolding
    instruction.append(-1)
    role.append("")

    def hang(frame: int, above: int, seconds: float) -> None:
        site, callee = instruction[above], function[frame]
        caller, activation = forest.call(node[above], site, callee, seconds)
        if seconds and not forest.route(site, callee):
            by_name = site >= 0 and not index.code.instructions.callee[site] and above == parent[frame]
            if (
                by_name
                and (symbol := index.code.instructions.callee_symbol[site])
                and not _is_scaffolding(forest, site)
            ):
                forest.aliases[symbol].add(callee)
            else:
                forest.indirect_seconds[callee][caller] += seconds
        node[frame], folded[frame] = forest.inside(activation, scope[frame]), folded[above]
        if (caller, activation) in forest.recursions:
            folded[frame] = folded[above].union(forest.path(caller, activation))

    for frame, sampled in enumerate((frames.cpu_s > 0).tolist()):
        above = shown[parent[frame]]
        # All that an MPI call does is charged to that call, and the jump into a library to the line that calls it.
        if role[above] == Role.MPI or (is_stub[frame] and above >= 0):
            shown[frame], node[frame], instruction[frame], folded[frame] = (
                above, node[above], instruction[above], folded[above]
            )  # fmt: skip
        elif role[frame] not in _SCAFFOLDING and symbols[function[frame]] != _ENTRY_POINT:
            shown[frame] = frame
            hang(frame, above, total[frame])
        else:
            shown[frame] = above
            if sampled:
                chain = [frame]
                while parent[chain[-1]] != above:
                    chain.append(parent[chain[-1]])
                waiting = [link for link in chain if role[link] == Role.OPENMP][-1:]
                for link in waiting or reversed(chain):
                    hang(link, above, 0.0)
                    above = link
                node[frame], instruction[frame], folded[frame] = node[above], instruction[above], folded[above]
    return PlacedFrames(node[:-1], instruction[:-1], folded[:-1])


def _is_scaffolding(forest: Forest, site: int) -> bool:
    """Whether a call by name goes to a runtime, so that a frame right below it is a callback."""
    index = forest.index
    forks = library_call(index.code.instructions.callee_symbol[site]).effect is Effect.FORK
    return forks or any(index.function_role[target] in _SCAFFOLDING for target in index.targets(site))


def place_contexts(forest: Forest, contexts: Contexts) -> Int:
    index = forest.index
    loops = find_rows(index.code.loops.header, contexts.address)
    loop_scope: list[int] = np.append(index.loop_scope, UNKNOWN_CODE)[loops].tolist()
    functions: list[int] = np.maximum(index.function_rows(contexts.address), UNKNOWN_CODE).tolist()
    sites: list[int] = index.instruction_rows(contexts.site).tolist()
    node = [ROOT] * len(contexts)
    for row, context in enumerate(contexts.rows()):
        if context.parent < 0 or index.code.functions.symbol[functions[row]] == _ENTRY_POINT:
            continue
        caller, site, function = node[context.parent], sites[row], functions[row]
        if context.is_loop:
            activation = _activation_for(forest, caller, int(index.scope_function[loop_scope[row]]))
            node[row] = forest.inside(activation, loop_scope[row])
            continue
        if caller != ROOT and site >= 0:
            activation = _activation_for(forest, caller, int(index.instruction_function[site]))
            caller = forest.inside(activation, int(index.instruction_scope[site]))
        if forest.route(site, function):
            node[row] = forest.call(caller, site, function)[1]
        else:
            caller = _sampled_caller(forest, caller if caller == ROOT else forest.detour(caller, site), function)
            forest.indirect_entries[function][caller] += context.entries
            node[row] = forest.enter(caller, function)
    return np.array(node, np.int64)


def _activation_for(forest: Forest, node: int, function: int) -> int:
    """The node's own activation if it is of this function, as it is unless a jump led elsewhere."""
    if node != ROOT and forest.scope[forest.activation[node]] == forest.index.function_scope[function]:
        return forest.activation[node]
    return forest.enter(_sampled_caller(forest, node, function), function)


def _sampled_caller(forest: Forest, caller: int, function: int) -> int:
    """A trace misses the frames of uninstrumented code, and where a thread was forked. The survey may not."""
    if caller != ROOT and (caller, function) in forest.entered:
        return caller
    seen = forest.seconds.get(function, {})
    below = (node for node in seen if caller == ROOT or caller in forest.path(node))
    return max(below, key=seen.__getitem__, default=caller)
