"""How evenly MPI ranks share each region."""

from dataclasses import dataclass

import numpy as np

from tui_advisor.analysis.ragged import group_sums, matching_rows
from tui_advisor.analysis.shards import Merged
from tui_advisor.analysis.tree import CallTree
from tui_advisor.libraries import Role

_LEAST_SHARE = 0.001  # of the run: below it a rank has too few samples to be compared with another


@dataclass(frozen=True, slots=True)
class Balance:
    """Elapsed time in a region over the ranks. MPI time is left out, since waiting evens out any imbalance."""

    least_s: float
    mean_s: float
    most_s: float
    slowest: int  # rank

    @property
    def imbalance(self) -> float:
        return self.most_s / self.mean_s


def rank_balance(tree: CallTree, merged: Merged) -> dict[int, Balance]:
    times = merged.survey.ranks
    ranks, column = np.unique(times.rank, return_inverse=True)
    if len(ranks) < 2:
        return {}
    node = tree.frame_nodes[times.frame]
    in_mpi = tree.index.function_role[tree.function_row] == Role.MPI
    keys, (seconds,) = group_sums(node * len(ranks) + column, times.elapsed_s)
    node, column = np.divmod(keys, len(ranks))
    region_s = np.bincount(tree.region_row, tree.elapsed_s * tree.outermost)
    balance = {}
    for row in np.flatnonzero(region_s >= _LEAST_SHARE * tree.self_elapsed_s.sum()).tolist():
        region = int(tree.index.code.regions.id[row])
        below = tree.below(tree.nodes_of(region))
        if tree.index.region_role[row] != Role.MPI:
            below = below[~in_mpi[below]]
        _, rows = matching_rows(node, below)
        each = np.bincount(column[rows], seconds[rows], len(ranks))
        if each.any():
            balance[region] = Balance(
                float(each.min()), float(each.mean()), float(each.max()), int(ranks[each.argmax()])
            )
    return balance
