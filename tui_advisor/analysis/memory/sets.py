"""The chance that a line outlasts the others that fall in its set of an LRU cache."""

import numpy as np

from tui_advisor.analysis.memory.records import LINE
from tui_advisor.project.tables import Float

PAGE = 4096  # an address's place in its page decides its set as far as a program can know
SLOTS = PAGE // LINE
_SURELY_FITS = 0.5
_MARGINS = np.array([1, 0.8, 1.25])  # the cache as it is, and as a policy other than LRU might make it seem


def ways(cache: float) -> int:
    """A first level has one way to a page. The others are typical of x86."""
    return max(1, round(cache / PAGE)) if cache <= 16 * PAGE else 8 if cache <= 1 << 20 else 16


def survival(own: Float, others: Float, cache: float) -> Float:
    """For each of the margins. Each patch is given as its bytes at each place in a page.

    Patches lie independently of each other, so the distribution of their lines in one set is a convolution.
    """
    if (own.max() + others.max(axis=1).sum()) * SLOTS < _SURELY_FITS * cache:
        return np.ones(len(_MARGINS))
    if (own[own > 0].min() + others.min(axis=1).sum()) * SLOTS > cache / _SURELY_FITS:
        return np.zeros(len(_MARGINS))
    most, per_line = 2 * ways(cache), cache / ways(cache) / SLOTS
    load = _lines_in_a_set(own / per_line, most) * np.arange(most + 1)  # fuller sets hold more of its lines
    load /= max(float(own.mean()) / per_line, 1e-12)
    for each in others:
        load = np.convolve(load, _lines_in_a_set(each / per_line, most))[: most + 1]
    kept: Float = np.interp(ways(cache) * _MARGINS, np.arange(most + 1), load.cumsum().clip(0, 1))
    return kept


def _lines_in_a_set(means: Float, most: int) -> Float:
    """Sets with more than the most are left out."""
    means = np.minimum(means, most + 1)
    fewer = means.astype(np.int64)
    more = means - fewer
    counts = np.bincount(fewer, 1 - more, most + 3) + np.bincount(fewer + 1, more, most + 3)
    return counts[: most + 1] / len(means)
