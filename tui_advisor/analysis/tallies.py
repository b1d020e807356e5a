"""The calls and iterations of source loops: the code map's tallies, applied to what was counted."""

import numpy as np

from tui_advisor.analysis.code_index import CodeIndex
from tui_advisor.analysis.ragged import group_rows, matching_rows, sums
from tui_advisor.project.code import AMOUNT, Tallies
from tui_advisor.project.counts import CountsShard, Runs
from tui_advisor.project.tables import Float, Int, find_rows

_MOST_DOUBT = 0.02  # of a count, beyond which it is unknown
_CUT_SHORT = 1  # a run that ends in mid-iteration leaves counts apart by as much


class LoopCounts:
    """`figures` are terms of the calls, and of the iterations, of each `copy` and `scope`."""

    def __init__(self, index: CodeIndex, shard: CountsShard) -> None:
        tallies, regions = index.code.tallies, len(index.code.regions)
        runs, rows = _runs_of(tallies, shard)
        scope = find_rows(index.code.scopes.id, tallies.scope)
        region = np.where(scope < 0, find_rows(index.code.regions.id, tallies.scope), index.scope_region[scope])
        weights = np.array([tallies.calls, tallies.iterations])
        ran = sums(rows, runs.count, len(tallies))
        totals = np.where(ran > 0, weights, 0) * ran
        plain = (tallies.doubt == 0) & (region >= 0)

        def by_region(values: Float) -> Float:
            return np.array([sums(region + 1, each, regions + 1)[1:] for each in values])

        doubts = _doubts(tallies, totals)
        unknown = by_region(doubts) > np.maximum(_MOST_DOUBT * by_region(np.where(plain, totals, 0)), _CUT_SHORT)
        loose = scope < 0
        # For each region, what its completely unrolled copies add.
        self.unrolled = by_region(np.where(plain & loose, totals, 0))
        self.unrolled[unknown & (by_region(doubts * loose) > 0)] = np.nan
        doubted = np.array([sums(scope + 1, each * ~loose, len(index.code.scopes) + 1)[1:] for each in doubts]) > 0
        kept = (plain & ~loose)[rows]
        rows, self.copy = rows[kept], runs.copy[kept]
        self.scope = scope[rows]
        spoilt = doubted[:, self.scope] & unknown[:, region[rows]]
        self.figures = np.where(spoilt, np.nan, weights[:, rows] * runs.count[kept])


def _runs_of(tallies: Tallies, shard: CountsShard) -> tuple[Runs, Int]:
    """Every pair of something that was counted and a row of `tallies` that weighs it."""
    amounts = shard.amounts
    amount = np.where(amounts.lanes < 0, amounts.stored, amounts.lanes)
    metered = Runs(amounts.copy, amounts.instruction, np.full(len(amounts), AMOUNT), amount).take(amount > 0)
    runs = Runs.concatenate([shard.runs, metered])
    _, key = group_rows(np.concatenate([tallies.source, runs.source]), np.concatenate([tallies.target, runs.target]))
    order = np.argsort(key[: len(tallies)])
    run, rows = matching_rows(key[order], key[len(tallies) :])
    return runs.take(run), order[rows]


def _doubts(tallies: Tallies, totals: Float) -> Float:
    """The size of each doubt, at one of its rows."""
    rows = np.flatnonzero(tallies.doubt)
    first, total = group_rows(tallies.scope[rows], tallies.doubt[rows], tallies.sum[rows])
    heads, doubt = group_rows(tallies.scope[rows[first]], tallies.doubt[rows[first]])
    sizes = np.zeros_like(totals)
    for size, figure in zip(sizes, totals, strict=True):
        least = np.full(len(heads), np.inf)
        np.minimum.at(least, doubt, np.nan_to_num(sums(total, figure[rows], len(first))))
        size[rows[first[heads]]] = least.clip(0)
    return sizes
