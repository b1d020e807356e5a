"""How many sectors, lines or pages a pattern of accesses touches."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from math import ceil, expm1, gcd, log, sqrt
from statistics import fmean

import numpy as np

from tui_advisor.analysis.offload.constants import CHUNK, LINE, LINES_PER_L1_CLOCK, PAGE, SECTOR
from tui_advisor.analysis.offload.kernel import WARP, Request, Scatter
from tui_advisor.project.tables import Int

Dimensions = tuple[tuple[float, float], ...]  # steps in bytes, each with how many are taken
_BANKS = 32


@lru_cache(maxsize=1 << 16)
def granules(dimensions: Dimensions, offsets: tuple[int, ...], element: int, granule: int, alignment: int) -> float:
    """Touched by elements at each offset from each point of a lattice, which starts at any multiple of `alignment`."""
    run = float(element)
    sparse: list[tuple[float, float]] = []
    for step, trips in sorted((abs(step), trips) for step, trips in dimensions if step and trips > 1):
        if not sparse and step < run + granule:
            run += step * (trips - 1)
        elif sparse and step <= sparse[-1][0] * sparse[-1][1] and not step % sparse[-1][0]:
            sparse[-1] = (sparse[-1][0], sparse[-1][1] + (trips - 1) * step / sparse[-1][0])
        else:
            sparse.append((step, trips))
    alignment = gcd(alignment, granule, *(int(step) for step, _ in sparse))
    return _union(frozenset(offsets), tuple(sparse), run, granule, alignment)


@lru_cache(maxsize=1 << 12)
def _union(offsets: frozenset[float], sparse: Dimensions, run: float, granule: int, alignment: int) -> float:
    if not offsets:
        return 0.0
    if not sparse:
        starts = sorted(offsets)
        breaks = [at for at in range(1, len(starts)) if starts[at] - starts[at - 1] >= run + granule]
        lengths = (starts[end - 1] - starts[first] + run for first, end in pairwise([0, *breaks, len(starts)]))
        return sum((ceil(length / alignment) - 1) * alignment / granule + 1 for length in lengths)
    step, trips = sparse[-1]
    lowest = min(offsets)
    rows = [(row := round((offset - lowest) / step), offset - row * step) for offset in offsets]
    edges = sorted({edge for row, _ in rows for edge in (row, row + trips)})
    return sum(
        (high - low)
        * _union(
            frozenset(rest for row, rest in rows if row <= low < row + trips), sparse[:-1], run, granule, alignment
        )
        for low, high in pairwise(edges)
    )


def drawn(draws: float, places: float, granule: int, scatter: Scatter | None) -> float:
    """Different places among so many irregular draws: as sampled, and beyond the sample at random."""
    sampled, seen, rate = (scatter.draws, *scatter.distinct[max(granule, SECTOR)]) if scatter else (1, 1.0, 1.0)
    if draws <= sampled:
        return float(min(places, max(draws, 1) ** (log(seen) / log(max(sampled, 2)))))
    left = places - seen
    return seen - left * expm1(-(draws - sampled) * rate / left) if left > 0 else places


def request(addresses: Sequence[int], element: int) -> Request:
    """Of the threads of one warp. Words in one bank of the first-level cache are served one after another."""
    places = Counter(addresses)
    width = max(element, 4)
    banks = Counter(word % (4 * _BANKS // width) for word in {address // width for address in places})
    lines = len({address // LINE for address in places})
    sectors = Counter(address // SECTOR for address in addresses)
    clashing = {address // SECTOR for address, times in places.items() if times > 1}
    clocks = max(width / 4, max(banks.values()), lines / LINES_PER_L1_CLOCK)
    return Request(
        clocks, len(sectors), lines, sum(lanes if sector in clashing else 1 for sector, lanes in sectors.items())
    )


def average_request(warps: Iterable[Sequence[int]], element: int) -> Request:
    """Where only some of a warp's lanes were sampled, the others are taken to add as much again."""
    each = [(request(addresses, element), len(addresses)) for addresses in warps]
    return Request(
        *(
            fmean(getattr(one, name) * (WARP / lanes if one.sectors > 1 else 1) for one, lanes in each)
            for name in Request.__slots__
        )
    )


def _busiest(places: Int) -> float:
    """The share of the draws that fall on the busiest place, less what a sample of this size could show by chance."""
    counts = np.unique(places, return_counts=True)[1]
    colliding = float((counts * (counts - 1)).sum() / max(len(places) * (len(places) - 1), 1))
    most, usual, surprise = int(counts.max()), colliding * len(places), log(len(places))
    # Among places that are seldom drawn twice, chance gives none more than this (Bernstein's bound).
    stands_out = usual < surprise and most > usual + sqrt(2 * usual * surprise) + surprise
    return max(colliding, (most - (0 if stands_out else 2 * sqrt(most))) / len(places))


def scatter_of(runs: Sequence[Int], warps: Iterable[Sequence[int]], element: int, of_neighbours: bool) -> Scatter:
    """From runs of consecutive addresses, and from the same addresses as warps would make them."""
    draws = max(len(run) for run in runs)
    whole = [run for run in runs if len(run) == draws]
    distinct = {}
    for granule in (SECTOR, CHUNK, LINE, PAGE):
        half, full = (fmean(len(np.unique(run[:n] // granule)) for run in whole) for n in (draws // 2, draws))
        distinct[granule] = (full, max(full - half, 0.5) / (draws - draws // 2))
    pooled = np.concatenate(runs)
    return Scatter(
        average_request(warps, element), draws, distinct, _busiest(pooled), _busiest(pooled // LINE), of_neighbours
    )
