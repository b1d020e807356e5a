"""What the GPU pass saw in one process image. Times are Unix nanoseconds; a reference is a row, or -1."""

from dataclasses import dataclass

from tui_advisor.project.tables import Bool, Float, Int, Table, Tables, Text


@dataclass
class Devices(Table):
    key: Text  # the same in every process that uses the device
    name: Text
    api: Text  # "CUDA" or "OpenCL"
    units: Int  # multiprocessors or compute units; 0 if unknown
    on_cpu: Bool


@dataclass
class Operations(Table):
    """What many tasks have in common."""

    kind: Text  # "kernel", "to_device", "from_device", "on_device", "fill", "map" (which may move its bytes) or "fault"
    name: Text  # of a kernel, demangled; of any other task, what kind it is, if not a plain one
    device: Int
    stream: Int  # numbered from 1 in each process; 0 for what belongs to no stream
    grid: Text  # threads along each axis, as "1024x768"
    block: Text  # likewise; "" where the runtime chose
    threads: Int
    blocks: Int  # 0 where the runtime chose
    registers: Int  # 0 if unknown
    pageable: Bool
    more: Int  # tasks past the limit on events, of which only these totals were kept
    more_ns: Int
    more_bytes: Int


@dataclass
class Tasks(Table):
    """Kernels, copies and fills, by start."""

    start: Int
    end: Int
    operation: Int
    bytes: Int
    call: Int  # that submitted it
    buffer: Int  # tells apart the host addresses of copies; 0 if unknown
    content: Int  # a hash of samples of what was sent; 0 if unknown


@dataclass
class Functions(Table):
    """Of the runtime."""

    name: Text
    kind: Text  # "launch", "copy", "wait", "memory", "setup", "start" or "stop"
    more: Int
    more_ns: Int


@dataclass
class Calls(Table):
    """By start."""

    start: Int
    end: Int
    function: Int
    thread: Int
    site: Int


@dataclass
class Threads(Table):
    pid: Int
    tid: Int


@dataclass
class Ranges(Table):
    """NVTX ranges, by start."""

    start: Int
    end: Int
    thread: Int
    name: Text


@dataclass
class Sites(Table):
    """The innermost place in the user's own code on a native or Python stack."""

    function: Text
    module: Text
    file: Text  # "" without debug information
    line: Int
    loop: Int  # the line of the innermost loop around it, or 0
    callee: Text  # the library function that it had called, or ""


@dataclass
class States(Table):
    """Wall-clock samples of the threads that use the device, outside runtime calls. By time."""

    time: Int
    thread: Int
    state: Text  # "running", or what it waits for: "file", "sleep", "lock", "child", "poll" or "blocked"
    site: Int  # of a native thread that waits, or of the one that computes while this one waits for a lock


@dataclass
class Samples(Table):
    """Stacks of running native threads, and of Python threads in any state. By time."""

    time: Int
    thread: Int
    running: Bool
    site: Int


@dataclass
class Usage(Table):
    """A process's CPU time so far, from its start to its end."""

    time: Int
    cpu_ns: Int


@dataclass
class GpuShard(Tables):
    devices: Devices
    operations: Operations
    tasks: Tasks
    functions: Functions
    calls: Calls
    threads: Threads
    ranges: Ranges
    sites: Sites
    states: States
    samples: Samples
    usage: Usage


@dataclass
class Readings(Table):
    """What NVIDIA's driver says of a whole card, other programs' use included. NaN where it does not tell."""

    time: Int
    device: Text  # its key
    utilisation: Float
    memory_bytes: Float
    power_w: Float


@dataclass
class GpuMonitor(Tables):
    readings: Readings


@dataclass(frozen=True)
class GpuUse:
    """The document "gpu-use"."""

    likely: bool  # kernels ran, or a runtime started that could not be traced
    gpus: list[str]  # the devices, other than CPUs, that were given work
