"""Turns one process's log into stored tables."""

import math
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tui_advisor.binary.source.names import demangle
from tui_advisor.collect.gpu.log import CALL_KINDS, FUNCTION, NO_STREAM, OPERATION, RUNNING, TASK_KINDS, Log
from tui_advisor.collect.gpu.sites import Site, SiteFinder
from tui_advisor.project import gpu
from tui_advisor.project.tables import Int, find_rows, pick

# By x86-64 system call numbers.
_WAITS = {
    "file": (0, 1, 2, 3, 4, 5, 17, 18, 19, 20, 26, 40, 73, 74, 75, 208, 257, 262, 295, 296, 426),
    "sleep": (34, 35, 230),
    "lock": (65, 202, 220, 449),
    "child": (56, 58, 61, 247, 435),
    "poll": (7, 23, 42, 43, 44, 45, 46, 47, 232, 270, 271, 281, 288, 441),
}
_STATES = {RUNNING: "running", **{number: state for state, numbers in _WAITS.items() for number in numbers}}
_AGREEMENT = 0.9


class ShardBuilder:
    def __init__(self, log: Log, finder: SiteFinder) -> None:
        self._log, self._finder = log, finder
        self._sites: dict[Site, int] = {}
        self._operation_blobs = _distinct(log.tasks["operation"], log.counted_only(OPERATION))
        self._function_blobs = _distinct(log.calls["function"], log.counted_only(FUNCTION))
        samples = (log.samples(kind)["thread"] for kind in ("state", "cpu", "python"))
        self._tids = _distinct(log.calls["thread"], log.ranges["thread"], *samples)

    def build(self) -> gpu.GpuShard:
        log, tasks, calls = self._log, self._log.tasks, self._log.calls
        devices, operations = self._devices_and_operations()
        self._kernels = operations.name[devices.api[operations.device] == "CUDA"].tolist()
        operation = np.searchsorted(self._operation_blobs, tasks["operation"])
        by_correlation = np.argsort(calls["correlation"], kind="stable")
        call = pick(by_correlation, find_rows(calls["correlation"][by_correlation], tasks["correlation"]))
        call[tasks["correlation"] == 0] = -1
        inward, outward = ((operations.kind == kind)[operation] for kind in ("to_device", "from_device"))
        address = inward * pick(calls["source"], call, 0) + outward * pick(calls["destination"], call, 0)
        buffer = np.searchsorted(_distinct(address, [0]), address)
        content = inward * pick(calls["content"], call, 0)
        function = np.searchsorted(self._function_blobs, calls["function"])
        submitted = np.zeros(len(calls) + 1, np.int64)
        submitted[call] = operation + 1 + (tasks["bytes"] << 24)
        site = self._call_sites(submitted[:-1] * 1021 + function)
        states, samples = self._states(), self._samples()
        return gpu.GpuShard(
            devices,
            operations,
            gpu.Tasks(tasks["start"], tasks["end"], operation, tasks["bytes"], call, buffer, content),
            self._functions(),
            gpu.Calls(calls["start"], calls["end"], function, self._threads(calls), site),
            gpu.Threads(np.full(len(self._tids), log.image.pid), self._tids),
            self._ranges(),
            gpu.Sites.from_rows(self._sites),
            states,
            samples,
            self._usage(),
        )

    def _threads(self, records: NDArray[Any]) -> Int:
        return np.searchsorted(self._tids, records["thread"])

    def _devices_and_operations(self) -> tuple[gpu.Devices, gpu.Operations]:
        log = self._log
        devices: dict[int, tuple[Any, ...]] = {}
        alike: Counter[bytes] = Counter()
        for id, units, on_cpu, opencl, uuid, name in log.devices.tolist():
            alike[name] += 1
            title = name.decode(errors="replace").strip()
            key = uuid.hex() if any(uuid) else f"{log.image.host} {title} {alike[name]}"
            devices[id] = (key, title, "OpenCL" if opencl else "CUDA", units, on_cpu)
        rows, streams = [], {NO_STREAM: 0}
        for blob in self._operation_blobs.tolist():
            op, totals = log.record(blob, OPERATION), log.totals(blob)
            # A process that dies at once has not yet asked the driver for names.
            devices.setdefault(id := int(op["device"]), (f"{log.image.host} {id}", f"GPU {id}", "CUDA", 0, False))
            grid, block = op["grid"].tolist(), op["block"].tolist()
            blocks = math.prod(-(-all // some) for all, some in zip(grid, block, strict=True)) if min(block) else 0
            rows.append((
                TASK_KINDS[op["kind"]], demangle(log.text(op["name"])), list(devices).index(id),
                streams.setdefault(int(op["stream"]), len(streams)), _extent(grid), _extent(block),
                min(math.prod(grid), 1 << 62), min(blocks, 1 << 62), op["registers"], op["pageable"],
                totals["count"], totals["ns"], totals["bytes"],
            ))  # fmt: skip
        return gpu.Devices.from_rows(devices.values()), gpu.Operations.from_rows(rows)

    def _functions(self) -> gpu.Functions:
        found = [(self._log.record(blob, FUNCTION), self._log.totals(blob)) for blob in self._function_blobs.tolist()]
        return gpu.Functions.from_rows(
            (function["name"].decode(errors="replace"), CALL_KINDS[function["kind"]], totals["count"], totals["ns"])
            for function, totals in found
        )

    def _ranges(self) -> gpu.Ranges:
        ranges = self._log.ranges
        blobs, rows = np.unique(ranges["name"], return_inverse=True)
        names = np.array([self._log.text(blob) for blob in blobs.tolist()], object)[rows]
        end = np.where(ranges["end"] > 0, ranges["end"], self._ended)
        return gpu.Ranges(ranges["start"], end, self._threads(ranges), names)

    @property
    def _ended(self) -> int:
        log = self._log
        return int(max(np.r_[log.tasks["end"], log.calls["end"], log.samples("usage")["time"], log.ranges["start"]]))

    def _usage(self) -> gpu.Usage:
        usage = self._log.samples("usage")
        cpu_ns = np.r_[0, usage["value"]]
        return gpu.Usage(
            np.r_[int(self._log.image.started * 1e9), usage["time"], self._ended], np.r_[cpu_ns, cpu_ns[-1]]
        )

    def _site_rows(self, records: NDArray[Any], python: bool = False) -> Int:
        blobs = records["stack"]
        distinct = _distinct(blobs).tolist()
        if python:
            sites = [self._finder.python(self._log.text(blob)) for blob in distinct]
        else:
            sites = self._finder.native(self._log.image, [self._log.blob(blob) for blob in distinct], self._kernels)
        rows = np.array([self._sites.setdefault(site, len(self._sites)) if site else -1 for site in sites], np.int64)
        which = np.searchsorted(distinct, blobs)
        # On a Python thread, a native function with no source line says less than the Python line will.
        nameless = np.array([not (site and site.file) for site in sites], bool)[which]
        return np.where(nameless & np.isin(records["thread"], self._log.samples("python")["thread"]), -1, rows[which])

    def _states(self) -> gpu.States:
        states = self._log.samples("state")
        numbers, rows = np.unique(states["value"], return_inverse=True)
        names = np.array([_STATES.get(number, "blocked") for number in numbers.tolist()], object)[rows]
        return gpu.States(states["time"], self._threads(states), names, self._site_rows(states))

    def _samples(self) -> gpu.Samples:
        cpu, python, states = (self._log.samples(kind) for kind in ("cpu", "python", "state"))
        running, site = np.zeros(len(python), bool), self._site_rows(python, python=True)
        for tid in np.intersect1d(python["thread"], states["thread"]):
            own, theirs = np.flatnonzero(python["thread"] == tid), states[states["thread"] == tid]
            after = np.searchsorted(theirs["time"], python["time"][own])
            ran, runs = (theirs["value"].take(row, mode="clip") == RUNNING for row in (after - 1, after))
            running[own] = ran
            site[own[ran != runs]] = -1  # it may belong to either state
        samples = gpu.Samples.concatenate([
            gpu.Samples(cpu["time"], self._threads(cpu), np.ones(len(cpu), bool), self._site_rows(cpu)),
            gpu.Samples(python["time"], self._threads(python), running, site),
        ])  # fmt: skip
        samples = samples.take(samples.site >= 0)
        return samples.take(np.argsort(samples.time, kind="stable"))

    def _call_sites(self, likeness: Int) -> Int:
        """Only some calls have a stack. The others take the site of like calls between like neighbours."""
        calls, python = self._log.calls, self._log.samples("python")
        site = self._site_rows(calls)
        python_site = self._site_rows(python, python=True)
        for tid in _distinct(calls["thread"]):
            rows = np.flatnonzero(calls["thread"] == tid)
            seen = python["thread"] == tid
            since, until = python["time"][seen], python["time"][seen] + python["value"][seen]
            if seen.any():
                last = np.searchsorted(since, calls["end"][rows]) - 1
                met = (last >= 0) & (until[last] > calls["start"][rows]) & (site[rows] < 0)
                site[rows[met]] = python_site[seen][last[met]]
            elif (main := python["thread"] == self._log.image.pid).any():
                # PyTorch launches the backward pass from a thread of its own, while the caller waits in backward().
                backward = np.array([place.callee.endswith("backward") for place in self._sites] + [False])
                after = np.searchsorted(python["time"][main], calls["start"][rows])
                before, after = (python_site[main].take(row, mode="clip") for row in (after - 1, after))
                waiting = np.where(backward[before], before, np.where(backward[after], after, -1))
                site[rows] = np.where(site[rows] < 0, waiting, site[rows])
            own = likeness[rows]
            context = (np.roll(own, 1) * 0x1F123BB5 + own) * 0x2545F491 + np.roll(own, -1)
            site[rows] = _spread(_spread(site[rows], context), own)
        return site


def _spread(site: Int, key: Int) -> Int:
    """Gives each unknown site the one on which the known ones with its key agree."""
    known = site >= 0
    if known.all() or not known.any():
        return site
    pairs, counts = np.unique(np.stack([key[known], site[known]], 1), axis=0, return_counts=True)
    _, group = np.unique(pairs[:, 0], return_inverse=True)
    agreed = pairs[counts >= _AGREEMENT * np.bincount(group, counts)[group]]
    return np.where(known, site, pick(agreed[:, 1], find_rows(agreed[:, 0], key)))


def _distinct(*columns: Any) -> Int:
    return np.unique(np.concatenate([np.asarray(column, np.int64) for column in columns]))


def _extent(axes: list[int]) -> str:
    return "x".join(map(str, axes)).removesuffix("x1").removesuffix("x1") if min(axes) else ""
