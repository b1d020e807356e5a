"""The set of regions that saves most time, with none inside another."""

from collections.abc import Mapping

import numpy as np

from tui_advisor.analysis.offload.records import Cost
from tui_advisor.analysis.tree import CallTree

_TIE = 0.02  # of the gain
_MOSTLY_KERNELS = 0.1  # host code's share of a region's measured time


def outermost_nodes(tree: CallTree, regions: "list[int] | tuple[int, ...]") -> tuple[int, ...]:
    """Of these regions, less those inside one of the others."""
    tops: list[int] = []
    for node in sorted(node for region in regions for node in tree.nodes_of(region).tolist()):
        if not tops or node >= tree.end[tops[-1]]:
            tops.append(node)
    return tuple(tops)


def best_regions(tree: CallTree, costs: Mapping[int, Cost]) -> list[int]:
    """`costs` are those of the regions that gain. Greatest gain first."""
    gains = {region: cost.measured_s - cost.total_s for region, cost in costs.items()}
    own = {
        node: gains[region] * tree.elapsed_s[node] / costs[region].measured_s
        for region in costs
        for node in outermost_nodes(tree, [region])
    }
    picked: list[tuple[int, float]] = []  # the best disjoint nodes so far, last node first
    for node in sorted(own, reverse=True):
        inside = [each for each in picked if each[0] < tree.end[node]]
        cost, inner = costs[int(tree.region[node])], sum(gain for _, gain in inside)
        # On a tie the outer loop wins if it is little but kernels: it is where the data region goes.
        margin = -_TIE if cost.host_s < _MOSTLY_KERNELS * cost.measured_s else _TIE
        if own[node] >= inner * (1 + margin):
            picked = [*picked[: len(picked) - len(inside)], (node, own[node])]
    chosen, taken = [], np.zeros(len(tree), bool)
    for region in sorted({int(tree.region[node]) for node, _ in picked}, key=lambda region: -gains[region]):
        below = tree.below(tree.nodes_of(region))
        if not taken[below].any():  # a function may be called both inside a chosen loop and outside it
            taken[below] = True
            chosen.append(region)
    return chosen
