"""Joins the static dataflow, the traces and the counts into a verdict on each source loop."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

import numpy as np

from tui_advisor.analysis.dependences.annotation_text import AnnotationText
from tui_advisor.analysis.dependences.dataflow import Dataflow
from tui_advisor.analysis.dependences.evidence import Evidence
from tui_advisor.analysis.dependences.memory import LoopContext
from tui_advisor.analysis.dependences.pieces import Pieces
from tui_advisor.analysis.dependences.records import Dependence
from tui_advisor.analysis.dependences.sharing import with_packed
from tui_advisor.analysis.dependences.subscripts import plain_dependences
from tui_advisor.analysis.dependences.thread import Thread
from tui_advisor.analysis.dependences.unseen import Unseen
from tui_advisor.analysis.memory.accesses import Accesses
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.tree import CallTree
from tui_advisor.project.tables import find_rows


class Verdicts(Mapping[int, Dependence]):
    """By region id, for each loop. Each is worked out when it is first asked for."""

    def __init__(
        self, tree: CallTree, accesses: Accesses, regions: Mapping[int, Region], source: Callable[[str], str | None]
    ) -> None:
        self._tree, self._accesses, self._source = tree, accesses, source
        self._loops = {key: region for key, region in regions.items() if region.kind == "loop"}
        self._annotations = AnnotationText(source)
        self._judged: dict[int, Dependence] = {}

    def __len__(self) -> int:
        return len(self._loops)

    def __iter__(self) -> Iterator[int]:
        return iter(self._loops)

    def __getitem__(self, region: int) -> Dependence:
        if region not in self._judged:
            self._judged[region] = self._judge(self._loops[region])
        return self._judged[region]

    @cached_property
    def _dataflow(self) -> Dataflow:
        return Dataflow(self._tree, self._source)

    @cached_property
    def _unseen(self) -> Unseen:
        return Unseen(self._tree, self._annotations)

    @cached_property
    def _contexts(self) -> dict[int, list[tuple[Thread, int]]]:
        """By region."""
        found = defaultdict(list)
        for trace, objects in zip(self._tree.traces, self._accesses.objects, strict=True):
            thread = Thread(self._tree, trace, objects, self._accesses.names, self._dataflow.tested_at_end)
            for context in np.flatnonzero(trace.shard.contexts.is_loop & (trace.node >= 0)).tolist():
                found[int(self._tree.region[trace.node[context]])].append((thread, context))
        return dict(found)

    def _judge(self, region: Region) -> Dependence:
        index, evidence = self._tree.index, Evidence()
        nodes = self._tree.nodes_of(region.id)
        loops = index.code.loops.take(np.isin(index.loop_scope, self._tree.scope_row[nodes]))
        contexts = [LoopContext(index, self._dataflow, *each, region) for each in self._contexts.get(region.id, ())]
        self._dataflow.add(evidence, loops, region)
        scratch = {target for each in contexts for target in each.scratch()}  # under one caller, so under all
        for each in contexts:
            each.add_conflicts(evidence, scratch)
            each.add_short_cuts(evidence)
            each.add_unrolled(evidence)
        for pieces in self._pieces(region):
            pieces.add(evidence)
        if not evidence.is_carried:
            evidence.findings += plain_dependences(self._source, region)
        evidence.findings = [each for each in evidence.findings if not self._annotations.is_own_file(each.later)]
        if not evidence.is_carried:
            repeating = [each for each in contexts if each.context.most_trips > 1]
            seen = bool(contexts) or not any(map(self._dataflow.runs, loops.header.tolist()))
            self._check_iterations(evidence, region, repeating, seen)
            _reach_further(evidence, repeating, scratch)
        self._unseen.add(evidence, nodes)
        if evidence.reductions:
            evidence.reductions = list(with_packed(evidence.reductions, self._dataflow.text(region), region))
        followed = sum(each.context.whole * each.factor for each in contexts)
        iterations = region.iterations or sum(self._dataflow.runs(each.header) * each.factor for each in loops.rows())
        return evidence.conclude(min(followed / iterations, 1.0) if iterations > 0 else 0.0, region.explicit)

    def _pieces(self, region: Region) -> list[Pieces]:
        """For each place that the loop is entered from."""
        index, groups, own = self._tree.index, defaultdict(list), dict.fromkeys(self._contexts.get(region.id, ()))
        for thread, context in own:
            parent = thread.contexts[context].parent
            if (thread, parent) not in own:
                scope = index.loop_scope[
                    find_rows(index.code.loops.header, np.array([thread.contexts[context].address]))
                ]
                groups[thread, parent, int(scope[0])].append(context)
        # Where one pass through the code around it makes several calls, there is no telling whose piece is whose.
        places = {(thread.contexts[parent].address, scope) for thread, parent, scope in groups}
        if (region.calls or 0) > sum(self._dataflow.runs(address) for address, _ in places):
            return []
        return [
            Pieces(index, self._dataflow, thread, loops, region)
            for (thread, parent, _), loops in groups.items()
            if not thread.contexts[parent].is_loop or thread.factor[parent] == 1
        ]

    def _is_interchanged(self, region: Region) -> bool:
        """Whether the loop that runs round it is inside it in the source."""
        around = self._loops.get(region.parent or 0)
        inside = (
            around and around.file == region.file and (region.line or 0) <= (around.line or 0) <= (region.end_line or 0)
        )
        return bool(inside) and region.iterations is None

    def _is_clear_of_interchange(self, region: Region, contexts: list[LoopContext]) -> bool:
        scalars = any(finding.through != "memory" for finding in self[region.parent or 0].findings)
        return not scalars and all(each.is_independent_across(each.context.parent) for each in contexts)

    def _check_iterations(self, evidence: Evidence, region: Region, repeating: list[LoopContext], seen: bool) -> None:
        """`seen` is whether the tracer met those of its machine loops that ran."""
        if self._is_interchanged(region):
            if not self._is_clear_of_interchange(region, repeating):
                evidence.doubt("The compiler interchanged it with an inner loop; build with -fno-loop-interchange.")
        elif region.iterations is None:
            evidence.doubt("Its iterations were not counted.")
        elif region.iterations <= (region.calls or 0):
            evidence.doubt("It made only one iteration each time, so nothing could conflict.")
        if not repeating and seen:
            evidence.doubt("Its few iterations were unrolled into one pass; use a larger input, or build with -O1.")
        elif not repeating:
            evidence.doubt("No two of its iterations were followed; name it with --select.")


def _reach_further(evidence: Evidence, contexts: list[LoopContext], scratch: set[tuple[Thread, int]]) -> None:
    """Strides speak for the trips that were not followed. A loop with neither gets no verdict."""
    paired = {each.context.address for each in contexts if each.context.whole_pairs}
    for each in contexts:
        if each.context.whole_entries == each.context.entries:
            continue
        complete = each.extrapolate(evidence, scratch, each.context.address in paired)
        if each.context.address not in paired and not complete:
            evidence.doubt("No two neighbouring iterations were followed whole; try --select with --exhaustive.")
    evidence.extrapolated = not paired
