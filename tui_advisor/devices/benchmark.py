"""Measures this machine's roofs, and keeps them for later runs."""

import ctypes
import json
import mmap
import os
import time
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
from platformdirs import user_cache_path

from tui_advisor.addresses import stable_id
from tui_advisor.devices.host import Host, describe_host, spare_memory
from tui_advisor.devices.roofs import Machine, Roof
from tui_advisor.errors import AdvisorError

VERSION = 4  # of the kernels and the method: part of the cache's key
_SLICES = 12  # of half a millisecond, for each kernel in each round
_ROUNDS = 2  # apart in time, so that one disturbance does not spoil a roof
_MEMORY_ROUNDS = 8  # more, since a virtual machine's neighbours may be using any of its caches
_ENOUGH_S = 2.5  # after which those stop
_QUIET_SHARE = 0.9  # of their time that the threads must have had a core
_HUGE_PAGE = 2 << 20
_READING_KERNELS = ("load", "load4")
_WRITING_KERNELS = ("update", "axpy")
_COMPUTE_KERNELS = {
    "scalar_f64": Roof("Scalar Add", "compute", 0, 0, "f64", "add"),
    "add_f64": Roof("DP Vector Add", "compute", 0, 0, "f64", "add", True),
    "fma_f64": Roof("DP Vector FMA", "compute", 0, 0, "f64", "fma", True),
    "mixed_f64": Roof("DP Vector FMA+Add", "compute", 0, 0, "f64", "fma+add", True),
    "add_f32": Roof("SP Vector Add", "compute", 0, 0, "f32", "add", True),
    "fma_f32": Roof("SP Vector FMA", "compute", 0, 0, "f32", "fma", True),
    "mixed_f32": Roof("SP Vector FMA+Add", "compute", 0, 0, "f32", "fma+add", True),
    "scalar_i64": Roof("Integer Scalar Add", "compute", 0, 0, "i64", "add"),
    **{f"add_i{n}": Roof(f"Int{n} Vector Add", "compute", 0, 0, f"i{n}", "add", True) for n in (64, 32, 16, 8)},
}


def this_machine(*, measure_again: bool = False) -> Machine:
    """The cached roofs, or new ones (a few seconds), which are cached unless other jobs disturbed them."""
    host = describe_host()
    if not measure_again:
        try:
            return replace(Machine.from_json(json.loads(_cache_file(host).read_bytes())), host=host)
        except (OSError, ValueError, KeyError, TypeError):
            pass
    machine = measure_machine(host)
    if not machine.under_load:
        keep(machine)
    return machine


def keep(machine: Machine) -> None:
    """Caches these roofs, even if they were measured under load."""
    file = _cache_file(machine.host)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile("w", dir=file.parent, delete=False) as draft:
            json.dump(machine.to_json(), draft)
        os.replace(draft.name, file)
    except OSError:
        pass  # a read-only home only costs the next run a few seconds


def _cache_file(host: Host) -> Path:
    return user_cache_path("tui-advisor") / f"roofs-{stable_id(replace(host, gpus=()), VERSION):x}.json"


def measure_machine(host: Host) -> Machine:
    deadline = time.monotonic() + _ENOUGH_S
    benches = [Bench(host, threads) for threads in sorted({1, host.threads})]
    for _ in range(_ROUNDS):
        for bench in benches:
            bench.run_round()
    for bench in benches * _MEMORY_ROUNDS:
        if time.monotonic() < deadline:
            bench.run_levels()
    roofs = [roof for bench in benches for roof in bench.roofs()]
    # One thread alone is no slower than one of many, so that makes up for a disturbed measurement.
    each = {roof.name: roof.value / roof.threads for roof in benches[-1].roofs()}
    roofs = [replace(roof, value=max(roof.value, each[roof.name] * roof.threads)) for roof in roofs]
    # Only some CPUs add beside their multiply-adds; elsewhere that mix is no roof.
    fma = {roof.element: roof.value for roof in roofs if roof.operation == "fma" and roof.threads == 1}
    idle = {
        roof.name
        for roof in roofs
        if roof.operation == "fma+add" and roof.threads == 1 and roof.value < 1.02 * fma[roof.element]
    }
    under_load = any(np.mean(bench.core_shares) < _QUIET_SHARE for bench in benches)
    kept = tuple(roof for roof in roofs if roof.name not in idle)
    return Machine(host, kept, under_load, min(_fault_s() for _ in range(20)), 1 / benches[0].rate("chain_f64"))


def _fault_s() -> float:
    """Of a mapping that is too small for a huge page."""
    pages = np.frombuffer(mmap.mmap(-1, _HUGE_PAGE // 2, mmap.MAP_PRIVATE), np.uint8)[:: mmap.PAGESIZE]
    start = time.perf_counter()
    pages[:] = 1
    return (time.perf_counter() - start) / len(pages)


def working_sets(host: Host, threads: int) -> dict[str, int]:
    """Bytes for each thread, such that the level named serves them and no level inside it does."""
    sizes = {}
    inner = 0
    for cache in host.caches:
        share = cache.size * min(cache.instances, threads) // threads
        # The outer cache of a virtual machine is shared with neighbours, so stay as near the inner one as is safe.
        size = min(4 * inner, inner + share // 2) if inner else share // 2
        sizes[f"L{cache.level}"] = max(size // 2048, 1) * 2048
        inner = share
    wanted = max(4 * inner, (128 << 20) // threads)
    sizes["DRAM"] = max(min(wanted, spare_memory() // 4 // threads) // _HUGE_PAGE, 1) * _HUGE_PAGE
    return sizes


class Bench:
    """The kernels on a given number of threads, with the best rate that each has reached."""

    def __init__(self, host: Host, threads: int) -> None:
        self.isa = host.isa
        self.threads = threads
        self.sizes = working_sets(host, threads)
        self.core_shares: list[float] = []
        self.best: dict[tuple[str, str], float] = {}
        allowed = sorted(os.sched_getaffinity(0))
        self._cpus = (ctypes.c_int * threads)(*(allowed if len(allowed) == threads else [-1] * threads))
        self._stride = max(self.sizes.values())
        pages = mmap.mmap(-1, self._stride * threads + _HUGE_PAGE, mmap.MAP_PRIVATE)
        self._buffer = np.frombuffer(pages, np.uint8)
        library = ctypes.CDLL(str(Path(__file__).with_name("libroofs.so")))
        self._start = -(-self._buffer.ctypes.data // _HUGE_PAGE) * _HUGE_PAGE
        # Through libc, which unlike mmap.madvise does not raise on a kernel without huge pages.
        library.madvise(ctypes.c_void_p(self._start), ctypes.c_size_t(self._stride * threads), mmap.MADV_HUGEPAGE)
        self._measure = library.measure
        self._measure.restype = ctypes.c_double

    def rate(self, kernel: str, size: int = 0, slices: int = _SLICES) -> float:
        """Operations or bytes a second over all threads; 0 if the CPU lacks the kernel's instructions."""
        rates = np.zeros((self.threads, slices))
        share = self._measure(
            self.isa.encode(), kernel.encode(), self.threads, self._cpus, ctypes.c_void_p(self._start),
            ctypes.c_size_t(self._stride), ctypes.c_size_t(size), slices, rates.ctypes,
        )  # fmt: skip
        if share < 0:
            raise AdvisorError(f"Could not start {self.threads} threads to measure the roofs.", "Raise `ulimit -u`.")
        if share:
            self.core_shares.append(share)
        # A thread's best slice may be one in which the others had stopped, leaving it the shared caches and memory.
        return float(np.quantile(rates, 1.0 if self.threads == 1 else 0.75, axis=1).sum())

    def run_round(self) -> None:
        self.run_levels()
        for kernel in _COMPUTE_KERNELS:
            self._run("", kernel)

    def run_levels(self) -> None:
        for level, kernel in product(self.sizes, _READING_KERNELS + _WRITING_KERNELS):
            self._run(level, kernel)

    def _run(self, level: str, kernel: str) -> None:
        self.best[level, kernel] = max(self.rate(kernel, self.sizes.get(level, 0)), self.best.get((level, kernel), 0))

    def roofs(self) -> list[Roof]:
        roofs = []
        for level in self.sizes:
            reading = max(self.best[level, kernel] for kernel in _READING_KERNELS)
            writing = max(self.best[level, kernel] for kernel in _WRITING_KERNELS)
            roofs.append(Roof(level, "memory", self.threads, max(reading, writing), read_only=reading))
        for kernel, roof in _COMPUTE_KERNELS.items():
            if value := self.best["", kernel]:
                roofs.append(replace(roof, threads=self.threads, value=value))
        return roofs
