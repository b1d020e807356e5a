"""What the offload model is asked and what it answers. Units are seconds and bytes, over the whole run."""

from dataclasses import dataclass, field
from typing import Literal

from tui_advisor.analysis.records import Location
from tui_advisor.devices.targets import Target

Accuracy = Literal["low", "medium", "high"]
DataTransfer = Literal["off", "light", "medium", "full"]
Precision = Literal["same", "single", "double"]
Dialect = Literal["openmp", "openacc"]
Bound = Literal[
    "compute", "l1", "l2", "memory", "latency", "atomics", "trip-count", "transfer", "launch", "host", "dependence"
]  # fmt: skip
Verdict = Literal[
    "offload", "marginal", "thread-instead", "inside", "around", "not-profitable", "dependence", "too-large",
    "not-modelled",
]  # fmt: skip

BOUND_LABELS: dict[Bound, str] = {
    "compute": "Compute",
    "l1": "L1 bandwidth",
    "l2": "L2 bandwidth",
    "memory": "Memory bandwidth",
    "latency": "Latency",
    "atomics": "Atomics",
    "trip-count": "Trip count",
    "transfer": "Data transfer",
    "launch": "Kernel launch",
    "host": "Host code",
    "dependence": "Dependence",
}
VERDICT_LABELS: dict[Verdict, str] = {
    "offload": "offload",
    "marginal": "marginal",
    "thread-instead": "thread it instead",
    "inside": "inside an offload",
    "around": "holds an offload",
    "not-profitable": "not profitable",
    "dependence": "dependence",
    "too-large": "does not fit",
    "not-modelled": "not modelled",
}


@dataclass(frozen=True, slots=True)
class OffloadSettings:
    """Hashable. Vary it with `dataclasses.replace`, and the card with `Target.altered`."""

    target: Target
    accuracy: Accuracy = "high"
    assume_dependencies: bool | None = None  # of loops with no verdict; None is yes at high accuracy, else no
    set_parallel: frozenset[int] = frozenset()  # region ids
    set_dependency: frozenset[int] = frozenset()  # wins over set_parallel
    hide_taxes: bool = False  # charge a launch once a kernel, not once a call
    data_transfer: DataTransfer = "full"  # off: free; light and medium: at every entry; full: data stays on the device
    pinned: bool = False
    precision: Precision = "same"
    coalesced: bool = False  # arrays are laid out anew so that neighbouring threads use neighbouring elements
    narrow_copies: bool = False  # where host code touches part of an array between kernels, only that part crosses
    gpu_aware_mpi: bool = False
    ranks_per_gpu: int | None = None  # None: a node's ranks share one


@dataclass(frozen=True, slots=True)
class Range:
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class KernelEstimate:
    region: int  # the outermost loop of the kernel
    collapsed: int  # loops in its index space
    launches: int
    threads: int  # in an average launch
    kernel_s: float
    bounded_by: Bound
    bound_s: dict[Bound, float]  # the time if that alone limited the kernel; they overlap, and do not add up
    traffic: dict[Bound, float]  # bytes through "l1", "l2" and "memory"
    operations: dict[str, float]  # "fp32", "fp64", "integer", "special" and "atomic"
    occupancy: float  # share of the device's resident threads in use
    coalescing: float  # share of the bytes fetched that a warp asked for
    lane_use: float  # share of a warp's lanes at work, after divergence and uneven trip counts
    registers: int


@dataclass(frozen=True, slots=True)
class Transfer:
    """One memory object's crossings."""

    name: str  # the variable, else where it was allocated
    kind: str  # "heap", "static", "stack", "mapped", "other", or "scalar" for the result of a reduction
    allocated_at: Location | None
    size: int | None  # None for blocks too small to be followed one by one
    copies_in: int
    copies_out: int
    to_device_bytes: int
    from_device_bytes: int
    time_s: float
    resident: bool  # crosses at most once each way, however many kernels use it
    forced_by: tuple[int, ...]  # regions of host code that make it cross again and again

    @property
    def direction(self) -> str:
        return ("device only", "to device", "from device", "both ways")[
            bool(self.copies_in) + 2 * bool(self.copies_out)
        ]


@dataclass(frozen=True, slots=True)
class Cost:
    """A set of loops once ported. The four times add up to `total_s`."""

    measured_s: float  # elapsed, as it ran
    node_s: float | None  # estimated with its parallel loops on all the host's cores
    kernel_s: float
    transfer_s: float
    launch_s: float
    host_s: float  # code between the kernels, which stays on the host
    total_range: Range
    launches: int
    to_device_bytes: int | None  # None where transfers were not measured, or were turned off
    from_device_bytes: int | None
    bytes_without_reuse: int | None  # both ways, if every launch copied its own data
    device_bytes: int | None
    bounded_by: Bound
    kernels: tuple[KernelEstimate, ...]
    transfers: tuple[Transfer, ...]  # slowest first

    @property
    def total_s(self) -> float:
        return self.kernel_s + self.transfer_s + self.launch_s + self.host_s

    @property
    def speedup(self) -> float:
        return self.measured_s / self.total_s

    @property
    def speedup_range(self) -> Range:
        return Range(self.measured_s / self.total_range.high, self.measured_s / self.total_range.low)

    @property
    def node_speedup(self) -> float | None:
        return None if self.node_s is None else self.node_s / self.total_s


@dataclass(frozen=True, slots=True)
class Estimate:
    """The answer for porting one loop and all inside it, and nothing else."""

    region: int
    verdict: Verdict
    recommended: bool  # in the best set of regions, against the run as measured
    reason: str
    cost: Cost | None = None  # None where it holds no kernel, or cannot be modelled
    assumptions: tuple[str, ...] = ()

    @property
    def bounded_by(self) -> Bound | None:
        if self.cost:
            return self.cost.bounded_by
        return "dependence" if self.verdict == "dependence" else None

    def as_json(self) -> dict[str, object]:
        """A loop's `offload` in the JSON report."""
        figures = (
            "speedup node_speedup measured_s kernel_s transfer_s launch_s host_s total_s launches "
            "to_device_bytes from_device_bytes bytes_without_reuse device_bytes"
        )
        span = self.cost.speedup_range if self.cost else None
        return {
            "recommended": self.recommended,
            "verdict": self.verdict,
            "reason": self.reason,
            "bounded_by": self.bounded_by,
            **{key: getattr(self.cost, key, None) for key in figures.split()},
            "speedup_range": span and [span.low, span.high],
            "assumptions": list(self.assumptions),
        }


@dataclass(frozen=True, slots=True)
class ProgramEstimate:
    """The whole program with some regions ported together, so that data can stay on the device between them."""

    target: Target
    regions: tuple[int, ...]  # they never overlap; their number is the number of offloads
    cost: Cost | None  # of those regions; None if there are none
    measured_s: float
    host_s: float  # all that stays on the host, MPI included
    mpi_s: float
    total_s: float
    program_speedup: float  # by Amdahl's law
    program_speedup_range: Range
    node_program_speedup: float | None  # against the program with the same loops on all the host's cores
    bounded_by: dict[Bound, float] = field(default_factory=dict)  # share of the measured time
    better_threaded: tuple[int, ...] = ()  # those of the regions whose verdict is "thread-instead"

    @property
    def accelerated_speedup(self) -> float | None:
        return self.cost.speedup if self.cost else None

    @property
    def accelerated_fraction(self) -> float:
        return min(1.0, self.cost.measured_s / self.measured_s) if self.cost else 0.0


@dataclass(frozen=True, slots=True)
class PlanStep:
    """Loops to port together, and the program once this step and all before it are done."""

    regions: tuple[int, ...]
    objects: tuple[str, ...]  # the arrays that they share
    lines: int  # source lines touched so far
    program_speedup: float
    transfer_bytes: int  # still crossing, both ways
    transfer_s: float
    forced_by: tuple[int, ...]  # regions of host code that still force repeated copies


@dataclass(frozen=True, slots=True)
class Directive:
    """Text to put on the line above `location`. A part that could not be recovered reads <LIKE_THIS>."""

    location: Location
    text: str
    purpose: Literal["data", "kernel", "update", "atomic", "routine"]
    note: str = ""
