"""The GPU pass. Whatever keeps work from the trace is said, so that it is never taken for an idle device."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import numpy as np

from tui_advisor.binary.elf import Module
from tui_advisor.collect.gpu.log import Log
from tui_advisor.collect.gpu.monitor import monitoring, read_monitors
from tui_advisor.collect.gpu.runtimes import TARGET_REGION_ENTRIES, UNTRACED, cupti_candidates, runtimes_among
from tui_advisor.collect.gpu.shard import ShardBuilder
from tui_advisor.collect.gpu.sites import SiteFinder
from tui_advisor.collect.images import ProcessImage
from tui_advisor.collect.modules import loaded_modules
from tui_advisor.collect.options import Options
from tui_advisor.collect.passes import Collector, Shard
from tui_advisor.errors import AdvisorError
from tui_advisor.project.gpu import GpuShard, GpuUse
from tui_advisor.project.manifest import Level
from tui_advisor.project.result import Result
from tui_advisor.project.settings import SearchDir
from tui_advisor.project.writer import PassWriter

_LIMIT_VARIABLE = "TUI_ADVISOR_GPU_EVENTS"
_EVENT_LIMIT = 10_000_000
_HERE = Path(__file__).parent
_CUPTI_TROUBLES = {
    "missing": "The program uses CUDA, but CUPTI, which traces it, was not found. "
    "Run `pip install 'tui-advisor[cuda13]'` (or cuda12), or set TUI_ADVISOR_CUPTI to the path of libcupti.so.",
    "taken": "CUPTI serves one client, and the program or another tool took it (torch.profiler? nsys?), so CUDA work "
    "from then on is missing. Turn that profiler off.",
    "refused": "CUPTI refused to start (error {detail}), so CUDA work is missing. "
    "Set TUI_ADVISOR_CUPTI to a libcupti.so that is no newer than the driver.",
}


class GpuCollector(Collector):
    library = "gpu"

    def __init__(self, folder: Path, result: Result | None, options: Options, search_dirs: Sequence[SearchDir]) -> None:
        super().__init__(folder, result, options, search_dirs)
        self._finder = SiteFinder(search_dirs)
        self._runtimes: set[str] = set()
        self._executables: set[str] = set()
        self._gpus: set[str] = set()
        self._kernels = self._dropped = self._unrecorded = 0
        self._untraceable = self._cuda_started = False
        self._overhead_s = 0.0

    def prepare(self) -> Mapping[str, str]:
        limit = os.environ.get(_LIMIT_VARIABLE, str(_EVENT_LIMIT))
        if not (limit.isascii() and limit.isdecimal() and 0 < int(limit[:12]) <= 5 * _EVENT_LIMIT):
            raise AdvisorError(f"{_LIMIT_VARIABLE} is {limit!r}.", f"Give a number from 1 to {5 * _EVENT_LIMIT}.")
        agent = str(_HERE.parent / "agent" / f"lib{self.library}.so")
        return {
            "CUDA_INJECTION64_PATH": agent,
            "NVTX_INJECTION64_PATH": agent,
            "TUI_ADVISOR_CUPTI": ":".join(cupti_candidates()),
            "TUI_ADVISOR_PYTHON_SAMPLER": str(_HERE / "python_sampler.py"),
            _LIMIT_VARIABLE: limit,
        }

    def watching(self) -> AbstractContextManager[object]:
        return monitoring(self.folder)

    def harvest(self, image: ProcessImage) -> Iterator[Shard]:
        self._runtimes |= runtimes_among(module.path for module in loaded_modules(image))
        self._executables.add(image.executable)
        log = Log(image)
        if trouble := _CUPTI_TROUBLES.get(log.cupti):
            self._untraceable = True
            self.note("error", trouble.format(detail=log.header["cupti_detail"]))
        self._cuda_started |= log.cupti != "unused"
        if len(log.calls) or len(log.tasks):
            shard = ShardBuilder(log, self._finder).build()
            self._check(log, shard)
            yield Shard(shard)

    def _check(self, log: Log, shard: GpuShard) -> None:
        self._kernels += int((shard.operations.kind == "kernel").sum())
        self._dropped += int(log.header["dropped"] + log.header["unprofiled"])
        self._overhead_s += log.header["overhead"] / 1e9
        if log.is_full:
            self.note(
                "warning",
                f"A process reached the limit on events. Only its first {len(shard.tasks):,} tasks are on the timeline "
                "and in the verdict; the totals count all.",
            )
        else:
            self._unrecorded += _unrecorded_launches(shard)
        if not log.header["paging_traced"] and any("Managed" in name for name in shard.functions.name):
            self.note(
                "warning",
                "The program uses managed memory, whose migrations CUPTI cannot trace on this machine. "
                "Their time counts as that of kernels and of the host, and their bytes are missing.",
            )
        for device in shard.devices.take(np.unique(shard.operations.device)).rows():
            if not device.on_cpu:
                self._gpus.add(device.name)
            elif not (self.options.force_cpu or self.options.profile_jit):
                self.note(
                    "warning",
                    f"The kernels ran on the CPU ({device.name}), which stands for the GPU here. "
                    "To model them on a GPU: tui-advisor run --force-cpu",
                )

    def finish(self, writer: PassWriter) -> None:
        writer.add_tables("gpu-monitor", read_monitors(self.folder))
        writer.keep_sources(self._finder.sources - {""}, self.search_dirs)
        untraced = [runtime for runtime in UNTRACED if runtime in self._runtimes]
        writer.add_document("gpu-use", GpuUse(bool(self._kernels or self._untraceable or untraced), sorted(self._gpus)))
        if untraced:
            level: Level = "warning" if self._kernels else "error"
            self.note(level, f"The program loaded {' and '.join(untraced)}, whose work cannot be traced yet.")
        elif not self._kernels and not self._untraceable and not self._unrecorded:
            # After a survey, this pass only asked whether a runtime that was loaded is also used.
            self.note("info" if self._result else "error", self._why_no_kernel())
        if self._unrecorded:
            self.note(
                "warning" if self._kernels else "error",
                f"{self._unrecorded:,} launches have no record of running: they failed, or "
                "the program ended before their records were read. The GPU may have been busier than shown.",
            )
        elif self._dropped:
            self.note("warning", f"{self._dropped:,} records were dropped, so the GPU was busier than shown.")
        if self._kernels:
            self.note("info", f"Taking the stacks of runtime calls cost the program {self._overhead_s * 1000:.1f} ms.")

    def _why_no_kernel(self) -> str:
        if any(map(_has_target_regions, self._executables)):
            return (
                "No kernel ran on a GPU: the program's target regions fell back to the host. "
                "Check that it was built for offloading, and that the runtime has its plug-in and a device."
            )
        if "OpenCL" in self._runtimes:
            return "The program loaded OpenCL but ran no kernel through it: there may be no device (see clinfo)."
        if self._cuda_started or "CUDA" in self._runtimes:
            return "The program loaded CUDA but launched no kernel. Check nvidia-smi and CUDA_VISIBLE_DEVICES."
        return (
            "The program used no GPU: it loaded neither NVIDIA's driver nor OpenCL. "
            "To learn what it would gain from one: tui-advisor run"
        )


def _has_target_regions(executable: str) -> bool:
    with suppress(AdvisorError):
        return any(name.startswith(TARGET_REGION_ENTRIES) for name in Module(executable).imports.values())
    return False


def _unrecorded_launches(shard: GpuShard) -> int:
    """Launches that left no task, but for those that only added to a graph."""
    functions, calls = shard.functions, shard.calls
    capture = np.array([("BeginCapture" in name) - ("EndCapture" in name) for name in functions.name], np.int64)
    launches = (functions.kind == "launch")[calls.function] & (np.cumsum(capture[calls.function]) <= 0)
    launches[shard.tasks.call[shard.tasks.call >= 0]] = False
    return int(launches.sum())
