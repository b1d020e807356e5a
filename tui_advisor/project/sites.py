"""What was recorded of annotated sites and of timed loops, in the one process that did most. Times are seconds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Mark:
    """One annotation in the source. Fortran's have no file or line, and only sites and tasks have a name."""

    kind: str  # an `enum mark_kind` of agent/marks/records.h
    name: str
    file: str  # as the compiler was given it
    line: int
    count: int
    site: int  # the mark of the site that it ran in, or -1
    tasks: int  # these three are a site's
    most_tasks: int  # in one entry
    checked_tasks: int
    faults: tuple[str, ...]  # of `enum fault_kind`


@dataclass(frozen=True)
class Race:
    """Two tasks of a site used the same bytes."""

    site: int  # mark
    kind: str  # an `enum race_kind`
    earlier: int  # instruction
    later: int
    earlier_stack: tuple[int, ...]  # calls, outermost first
    later_stack: tuple[int, ...]
    count: int
    allocation: int  # the call that allocated the bytes, if they are on the heap


@dataclass(frozen=True)
class Annotations:
    """The memory pass's document "annotations"."""

    marks: tuple[Mark, ...]
    races: tuple[Race, ...]


@dataclass(frozen=True)
class Entry:
    """One entry of a site in detail. It stands for all that took about as long."""

    entries: int
    total_s: float  # of them all
    seconds: float
    head_s: float  # before the first task
    between_s: float  # outside tasks, after that
    span_s: float  # the critical path, through nested sites too
    nested_tasks: int
    locks: int
    locked_s: float
    tasks: tuple[int, ...]  # these three are bins of consecutive tasks
    bin_s: tuple[float, ...]
    longest_s: tuple[float, ...]  # 0 where single tasks were not timed


@dataclass(frozen=True)
class TimedSite:
    mark: int  # -1 for a loop
    loop: int  # header of a machine loop, whose trips are the tasks; 0 for an annotated site
    outermost_s: float  # outside any other annotated site
    hottest_lock: float  # its share of the time under locks
    entries: tuple[Entry, ...]


@dataclass(frozen=True)
class Timing:
    """The suitability pass's document "timing"."""

    marks: tuple[Mark, ...]
    sites: tuple[TimedSite, ...]
    total_s: float  # of the program, less pauses and the timer's own work
