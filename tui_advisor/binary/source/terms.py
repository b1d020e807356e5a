"""Counts, as weighted sums of how often blocks and edges ran."""

from tui_advisor.binary.graph import Block

Run = tuple[Block, Block | None]  # an edge, or with None a block
Terms = list[tuple[Run, float]]


def scaled(terms: Terms, factor: float) -> Terms:
    return [(run, weight * factor) for run, weight in terms]


def entries(blocks: set[Block]) -> Terms:
    """How often control came in from outside, from the function's caller too."""
    terms: Terms = []
    for block in sorted(blocks, key=lambda block: block.order):
        if block.order:
            terms += [((before, block), 1) for before in block.predecessors if before not in blocks]
        else:
            terms += [((block, None), 1), *(((before, block), -1) for before in block.predecessors if before in blocks)]
    return terms
