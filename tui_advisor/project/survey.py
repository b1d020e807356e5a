"""What the survey saw in one process image."""

from dataclasses import dataclass

import numpy as np

from tui_advisor.project.tables import Float, Int, Table, Tables, added_later


@dataclass
class Frames(Table):
    """The tree of sampled stacks. Parents come first. An OpenMP worker's stack hangs under the call that forked it."""

    parent: Int  # row, or -1
    address: Int  # within the sampled or calling instruction; 0 for code in no module
    thread: Int  # 0 is the main thread; a row of a worker may have a parent of another thread
    samples: Int
    cpu_s: Float  # of this frame as the leaf
    elapsed_s: Float  # wall time, shared among the threads and processes of the rank that were busy at that moment
    faults: Float = added_later(np.nan)  # page faults between its samples and the ones before them

    def total_s(self) -> Float:
        """The CPU time at or below each frame."""
        total = self.cpu_s.tolist()
        for row, parent in zip(range(len(self) - 1, -1, -1), self.parent[::-1].tolist(), strict=True):
            if parent >= 0:
                total[parent] += total[row]
        return np.array(total)


@dataclass
class SurveyShard(Tables):
    frames: Frames
