"""Page faults by node of the call tree."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tui_advisor.analysis.memory.sets import PAGE
from tui_advisor.analysis.ragged import sums
from tui_advisor.project.tables import Float

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile

_NOTABLE = 0.005  # of the CPU time
_LONG = 8  # sampling intervals in a call: few of such code's samples count what came before it


def page_faults(profile: Profile) -> Float:
    """A sample counts the faults since the one before, which may be those of other code.

    So within a nest they go to the code that first writes new memory, and a short nest has no more than that explains.
    """
    tree, frames = profile.tree, profile.merged.survey.frames
    sampled = sums(tree.frame_nodes + 1, np.nan_to_num(frames.faults), len(tree) + 1)[1:]
    interval_s = profile.cpu_s / max(1, frames.samples.sum())
    least = _NOTABLE * profile.cpu_s / ((profile.machine and profile.machine.fault_s) or np.inf)
    interleaved = tree.is_loop & (tree.total_s < interval_s * tree.iterations)
    faults, end = np.zeros(len(tree)), 0
    for top in np.flatnonzero(interleaved | (sampled > 0)).tolist() if least else ():
        if top < end:
            continue
        end = tree.end[top] if interleaved[top] else top + 1
        if (total := sampled[top:end].sum()) < least:
            continue
        pages = np.array([profile.accesses.first_writes(node) / PAGE for node in range(top, end)])
        is_short = tree.total_s[top] < _LONG * interval_s * tree.calls[top]
        if pages.sum() > total / 4 or is_short:
            faults[top:end] = pages * min(1 if is_short else np.inf, total / max(pages.sum(), 1))
        else:
            faults[top:end] = sampled[top:end]
    return faults
