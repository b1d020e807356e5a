"""Names for the objects of a trace, and for the accesses to them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from functools import cache

import numpy as np

from tui_advisor.addresses import stable_id
from tui_advisor.analysis.code_index import CodeIndex
from tui_advisor.analysis.memory.records import MemoryObject
from tui_advisor.analysis.names import short_name
from tui_advisor.analysis.tree import CallTree, Trace

_DEEPEST_WRAPPER = 4


class VariableNames:
    """What the machine code suggests that an instruction uses, checked against what it was seen to touch."""

    def __init__(
        self, index: CodeIndex, objects: list[list[MemoryObject]], source: Callable[[str], str | None]
    ) -> None:
        self._index = index
        self._objects = {_root(each.name) for seen in objects for each in seen}
        self._lines = cache(lambda file: (source(file) or "").split("\n"))

    def of(self, instruction: int, touched: Collection[MemoryObject]) -> str:
        """Empty if there is no name, or if it is another object's. A parameter may be called like another object."""
        name = str(self._index.code.instructions.variable[instruction])
        own = {_root(each.name) for each in touched if each.kind != "other"}
        if not name or not own or (root := _root(name)) in own:
            return name
        words, is_static = self._words(instruction), all(each.kind == "static" for each in touched)
        spelt_out = is_static and own <= words
        if root in self._objects:
            return "" if spelt_out or (root not in words and (words or is_static)) else name
        return "" if spelt_out and root not in words else name

    def _words(self, instruction: int) -> set[str]:
        place = self._index.location(instruction)
        return (
            set(re.findall(r"\w+", "".join(self._lines(place.file)[place.line - 1 : place.line]))) if place else set()
        )


def _root(name: str) -> str:
    """Without its scopes and members."""
    return re.split(r"[.%]", name.rpartition("::")[2])[0]


def name_objects(tree: CallTree, trace: Trace) -> list[MemoryObject]:
    index, objects = tree.index, list(trace.shard.objects.rows())
    variables, used_as = index.code.instructions.variable, _names_in_use(tree, trace)
    named, same = [], Counter[tuple[object, ...]]()
    for row, (each, site) in enumerate(zip(objects, _telling_sites(tree, trace), strict=True)):
        location = index.location(site) if site >= 0 else None
        name = each.name or (site >= 0 and variables[site])
        if not name and each.kind == "stack":
            scope = index.function_scope[max(index.function_rows(np.array([each.site]))[0], 0)]
            name = f"stack of {short_name(index.code.regions.name[index.scope_region[scope]])}"
        if not name and each.kind != "other":
            name = used_as.get(row)
        name = name or (f"allocated at {location}" if location else f"{each.kind} memory")
        key = (each.kind, each.name, each.site, trace.node[each.context] if each.context >= 0 else -1, each.size)
        same[key] += 1
        named.append(MemoryObject(stable_id(*key, same[key]), each.kind, name, location, each.size, each.blocks))
    return named


def _telling_sites(tree: CallTree, trace: Trace) -> list[int]:
    """For each object, the allocating call; or the call to an allocation wrapper, where one serves several callers."""
    contexts, chains = trace.shard.contexts, []
    for each in trace.shard.objects.rows():
        chain, context = [] if each.kind in ("stack", "static") else [each.site], each.context
        while chain and context > 0 and len(chain) <= _DEEPEST_WRAPPER:
            chain += [] if contexts.is_loop[context] else [int(contexts.site[context])]
            context = contexts.parent[context]
        chains.append(tuple(chain))
    sharers = defaultdict(set)
    for path in chains:
        for length in range(1, len(path) + 1):
            sharers[path[:length]].add(path)
    sites = [next((at for n, at in enumerate(path, 1) if len(sharers[path[:n]]) == 1), 0) for path in chains]
    rows: list[int] = tree.index.instruction_rows(np.array(sites, np.int64)).tolist()
    return rows


def _names_in_use(tree: CallTree, trace: Trace) -> dict[int, str]:
    """What the instructions that touch an object most call it."""
    touches, code = trace.shard.touches, tree.index.code.instructions
    rows = tree.index.instruction_rows(trace.shard.accesses.instruction[touches.access])
    usable = np.flatnonzero((rows >= 0) & (code.variable[rows] != "") & (code.operation[rows] != "call"))
    usable = usable[np.argsort(touches.seen[usable])]
    return dict(zip(touches.object[usable].tolist(), code.variable[rows[usable]], strict=True))
