"""What the survey saw in one process image."""

from dataclasses import dataclass

from tui_advisor.project.tables import Float, Int, Table, Tables


@dataclass
class Frames(Table):
    """The tree of sampled call stacks. Parents come first. An OpenMP worker's stack hangs under the call that forked it."""

    parent: Int  # row, or -1
    address: Int  # within the sampled or calling instruction; 0 for code in no module
    thread: Int  # 0 is the main thread; a row of a worker may have a parent of another thread
    samples: Int
    cpu_s: Float  # of this frame as the leaf
    elapsed_s: Float  # wall time: a sample's CPU time divided by the number of threads busy at that moment


@dataclass
class SurveyShard(Tables):
    frames: Frames
