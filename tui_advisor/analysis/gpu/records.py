"""What reports and the explorer are given of a GPU trace. Times are seconds from the program's start."""

from dataclasses import dataclass, field

from tui_advisor.analysis.names import place
from tui_advisor.analysis.records import Advice

# How the span is divided, and the verdict that each share gives when it is the largest.
VERDICTS = {
    "gpu": "gpu-bound",
    "transfer": "transfer-bound",
    "launch": "launch-bound",
    "cpu": "cpu-bound",
    "wait": "wait-bound",
}
STATE_LABELS = {
    "running": "computing",
    "file": "waiting for I/O",
    "sleep": "sleeping",
    "lock": "waiting for a lock or thread",
    "child": "waiting for a child process",
    "poll": "waiting for a pipe or socket",
    "blocked": "waiting",
}
_TASK_LABELS = {
    "kernel": "kernel",
    "to_device": "copy to device",
    "from_device": "copy from device",
    "on_device": "copy on device",
    "fill": "fill",
    "map": "map or unmap",
    "fault": "page fault",
}


def task_label(kind: str, name: str) -> str:
    """A kernel's name, or what another task does."""
    return f"{name} {kind.replace('_', ' ')}" if name and kind.endswith("_device") else name or _TASK_LABELS[kind]


@dataclass(frozen=True, slots=True)
class Site:
    function: str
    module: str
    file: str | None
    line: int | None
    loop_line: int | None
    callee: str | None

    @property
    def place(self) -> str:
        return place(self.file, self.line) or self.module


@dataclass(frozen=True, slots=True)
class TaskRow:
    """The instances of one kernel, or the copies of one kind, that share a work size and a launching line."""

    kind: str
    name: str
    instances: int
    total_s: float
    bytes: int | None
    grid: str | None
    block: str | None
    registers: int | None
    pageable: bool
    fill: float | None  # of a kernel: the most of the device that its work size can occupy
    site: Site | None
    range: str | None  # the innermost NVTX range around the launch


@dataclass(frozen=True, slots=True)
class Kernel:
    name: str
    launches: int
    total_s: float


@dataclass(frozen=True, slots=True)
class CallRow:
    name: str
    calls: int
    total_s: float


@dataclass(frozen=True, slots=True)
class RangeRow:
    name: str
    instances: int
    host_s: float
    device_s: float  # of the tasks launched in it, and not in a range inside it
    idle_s: float  # while it was open and its thread kept the device waiting


@dataclass(frozen=True, slots=True)
class IdleCause:
    state: str  # a key of STATE_LABELS
    site: Site | None
    idle_s: float


@dataclass(frozen=True, slots=True)
class DeviceUse:
    name: str
    api: str
    on_cpu: bool
    busy: float  # share of the span
    utilisation: float | None  # as the driver tells, of the whole card
    memory_bytes: float | None  # at most
    power_w: float | None  # on average


@dataclass(frozen=True, slots=True)
class Balance:
    """Where a stretch of the span went, averaged over the devices."""

    verdict: str | None  # None where the stretch holds none of the span, or mostly time that was not sampled
    span_s: float
    shares: dict[str, float]  # by the keys of VERDICTS, and "unknown"
    cpu_cores: float | None  # kept busy on average, by all processes


@dataclass(frozen=True, slots=True)
class GpuSummary:
    """Of the whole run. `verdict` is None, and `problem` says why, when no kernel was traced."""

    verdict: str | None = None
    problem: str | None = None
    underused: bool | None = None
    elapsed_s: float | None = None
    startup_s: float | None = None  # before the first kernel
    span_s: float | None = None
    shares: dict[str, float] = field(default_factory=dict)
    cpu_cores: float | None = None
    busy_s: float | None = None  # with any kernel or copy running
    kernel_s: float | None = None  # with any kernel running
    to_device_bytes: int | None = None
    from_device_bytes: int | None = None
    mapped_bytes: int | None = None  # mapped, unmapped or shared, which the runtime may or may not have moved
    devices: list[DeviceUse] = field(default_factory=list)
    kernels: list[Kernel] = field(default_factory=list)
    calls: list[CallRow] = field(default_factory=list)
    idle: list[IdleCause] = field(default_factory=list)
    ranges: list[RangeRow] = field(default_factory=list)
    advice: list[Advice] = field(default_factory=list)
