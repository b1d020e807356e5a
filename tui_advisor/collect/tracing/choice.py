"""The machine loops that `--select` names, and those that must be followed to reach them."""

from collections.abc import Sequence

import numpy as np

from tui_advisor.collect.tracing.weights import Weights
from tui_advisor.errors import AdvisorError
from tui_advisor.project.code import CodeMap
from tui_advisor.project.result import Result
from tui_advisor.project.sources import Place
from tui_advisor.project.survey import SurveyShard


def loop_headers(code: CodeMap, item: str) -> list[int]:
    """Of the machine loops that make up the source loop with that FILE:LINE or id."""
    place = Place.parse(item)
    regions = [
        region.id
        for region in code.regions.take(code.regions.kind == "loop").rows()
        if item == str(region.id) or (place and place.names(region.file, region.line))
    ]
    scopes = code.scopes.id[np.isin(code.scopes.region, regions)]
    headers: list[int] = code.loops.header[np.isin(code.loops.scope, scopes)].tolist()
    return headers


def _headers(code: CodeMap, item: str) -> list[int]:
    if not (headers := loop_headers(code, item)):
        raise AdvisorError(
            f"There is no loop {item} in the surveyed code.", "`tui-advisor report survey` lists the loops."
        )
    return headers


def chosen_loops(result: Result, weights: Weights, select: Sequence[str]) -> tuple[set[int], set[int]]:
    """The headers of the named loops, and of the loops around them in their own functions and in sampled callers."""
    rows = result.code.instructions
    chosen = {header for item in select for header in _headers(result.code, item)}
    around = {outer for header in chosen for outer in weights.around(header)}
    for _, shard in result.shards("survey", SurveyShard) if chosen else ():
        blocks = rows.block[rows.address.searchsorted(shard.frames.address, "right") - 1].tolist()
        leads_there = [not chosen.isdisjoint(weights.around(block)) for block in blocks]
        for row, parent in reversed(list(enumerate(shard.frames.parent.tolist()))):
            if leads_there[row] and parent >= 0:
                leads_there[parent] = True
                around.update(weights.around(blocks[parent]))
    return chosen, around
