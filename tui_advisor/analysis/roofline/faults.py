"""Page faults by node of the call tree."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tui_advisor.analysis.memory.sets import PAGE
from tui_advisor.analysis.ragged import sums
from tui_advisor.analysis.roofline.traffic import node_traffic
from tui_advisor.project.tables import Float

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile

_NOTABLE = 0.005  # of the CPU time
_NEAR = 64 * PAGE  # a cache that keeps scratch arrays, and no stream of new pages


def page_faults(profile: Profile) -> Float:
    """A sample counts the faults since the one before, so code that takes turns quickly is charged with each other's.

    Within such a nest they go to the code that writes to ever new lines.
    """
    tree, frames = profile.tree, profile.merged.survey.frames
    faults = sums(tree.frame_nodes + 1, np.nan_to_num(frames.faults), len(tree) + 1)[1:]
    between_samples_s = profile.cpu_s / max(1, frames.samples.sum())
    fault_s = (profile.machine and profile.machine.fault_s) or 0
    interleaved = tree.is_loop & (tree.total_s < between_samples_s * tree.iterations)
    end = 0
    for top in np.flatnonzero(interleaved).tolist() if tree.traces else ():
        if top >= end and (total := faults[top : (end := tree.end[top])].sum()) * fault_s > _NOTABLE * profile.cpu_s:
            written = np.array([node_traffic(profile, node, _NEAR).written for node in range(top, end)])
            if written.sum() > total * PAGE / 4:
                faults[top:end] = total * written / written.sum()
    return faults
