"""What to collect, and how."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

# "shared": stdin, stdout and stderr are the program's in the last pass. "logged": its output goes to the project.
# "detached": logged, with no stdin either, for a caller that owns the terminal.
Streams = Literal["shared", "logged", "detached"]


@dataclass(frozen=True)
class Options:
    """Stored with each pass."""

    select: tuple[str, ...] = ()  # loops for the memory pass, as FILE:LINE or region id; none means all
    exhaustive: bool = False  # follow every iteration of those loops
    start_paused: bool = False  # record nothing until the program calls __itt_resume
    steps: str = ""  # record only these iterations of a time loop, as FILE:LINE=FIRST:LAST
    then: str = "continue"  # after them; or "exit"
    ranks: str = ""  # MPI ranks to collect, as "0,4-7"; empty means all
    before_each: str | None = None  # shell command that restores the program's files before each pass
    rerun_ok: bool = False  # the program may run again on the files that it changed
    force_cpu: bool = False  # OpenMP target, SYCL and OpenCL kernels run on the CPU, to be modelled
    profile_jit: bool = False  # code that is generated at run time gets names and lines


@dataclass(frozen=True)
class Request:
    command: list[str]
    analyses: tuple[str, ...]  # keys of `passes.ANALYSES`; missing prerequisites are added
    options: Options = Options()
    streams: Streams = "logged"
    resume: bool = False  # skip the analyses that the newest result of this command has in full
    cwd: str | None = None
    environment: Mapping[str, str] = field(default_factory=dict)  # added to the collector's own
