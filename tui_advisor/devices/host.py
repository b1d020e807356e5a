"""Facts about the machine that a program runs on, as far as this job may use it."""

import math
import os
import platform
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# Widest first, with the CPU flags that the roof kernels of each need.
_ISA_FLAGS = {
    "AVX-512": {"avx512f", "avx512bw"},
    "AVX2": {"avx2", "fma"},
    "AVX": {"avx"},
    "SSE": set(),
}
_VECTOR_BYTES = {"AVX-512": 64, "AVX2": 32, "AVX": 32, "SSE": 16}


@dataclass(frozen=True, slots=True)
class Cache:
    level: int
    size: int  # bytes in one instance
    line: int
    instances: int  # that the allowed CPUs reach


@dataclass(frozen=True, slots=True)
class Host:
    cpu: str
    threads: int  # hardware threads that the job may keep busy: its affinity, cut down to its cgroup's quota
    cores: int  # physical cores among those
    isa: str  # the widest: "SSE", "AVX", "AVX2" (with FMA) or "AVX-512"
    caches: tuple[Cache, ...]  # data and unified ones, innermost first; empty where the kernel does not tell
    gpus: tuple[str, ...]  # names of the installed NVIDIA cards

    @property
    def vector_bytes(self) -> int:
        return _VECTOR_BYTES[self.isa]


def describe_host(root: Path = Path("/"), cpus: set[int] | None = None) -> Host:
    """Reads /proc and /sys under `root`, for `cpus` or else this process's affinity."""
    folders = [root / f"sys/devices/system/cpu/cpu{cpu}" for cpu in sorted(cpus or os.sched_getaffinity(0))]
    cpuinfo = _read(root / "proc/cpuinfo")
    flags = set(_field(cpuinfo, "flags").split())
    threads = min([len(folders), *_cpu_quotas(root)])
    cores = {_read(folder / "topology/thread_siblings_list") or folder.name for folder in folders}
    cards = sorted(root.glob("proc/driver/nvidia/gpus/*/information"))
    return Host(
        cpu=_field(cpuinfo, "model name") or platform.machine(),
        threads=threads,
        cores=min(len(cores), threads),
        isa=next(isa for isa, needed in _ISA_FLAGS.items() if needed <= flags),
        caches=_caches(folders, threads),
        gpus=tuple(_field(_read(card), "Model") for card in cards),
    )


def spare_memory(root: Path = Path("/")) -> int:
    """Bytes that this job could still take."""
    spare = [int(_field(_read(root / "proc/meminfo"), "MemAvailable").split()[0]) << 10]
    for group in _cgroups(root, "memory"):
        limit = _read(group / "memory.max") or _read(group / "memory.limit_in_bytes")
        if limit.isdigit():
            spare.append(int(limit))
    return min(spare)


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def _field(text: str, name: str) -> str:
    found = re.search(rf"^{name}\s*:[ \t]*(.*)$", text, re.MULTILINE)
    return found[1].strip() if found else ""


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """This process's groups and their ancestors, any of which may set a limit, in both versions of the hierarchy."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            for folder in (group, *group.parents):
                yield root / "sys/fs/cgroup" / controllers / folder


def _cpu_quotas(root: Path) -> Iterator[int]:
    for group in _cgroups(root, "cpu"):
        limit = _read(group / "cpu.max").split() or [
            _read(group / "cpu.cfs_quota_us"),
            _read(group / "cpu.cfs_period_us"),
        ]
        if limit[0].isdigit():
            yield math.ceil(int(limit[0]) / int(limit[1]))


def _caches(cpus: list[Path], threads: int) -> tuple[Cache, ...]:
    caches = []
    for index in sorted(cpus[0].glob("cache/index*")):
        size = _read(index / "size")
        if size and _read(index / "type") != "Instruction":
            sharers = {_read(cpu / "cache" / index.name / "shared_cpu_list") for cpu in cpus}
            line = int(_read(index / "coherency_line_size") or 64)
            caches.append(Cache(int(_read(index / "level")), int(size[:-1]) << 10, line, min(len(sharers), threads)))
    return tuple(caches)
