"""Spreads work on a large module's functions over the cores."""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import TypeVar

from tui_advisor.binary.elf import Module

T = TypeVar("T")

_BYTES_PER_WORKER = 100_000  # of code: about a second's work, against a third of that to start a process


def map_functions(job: Callable[[Module, int], T], module: Module, functions: Sequence[int], bytes_per_worker: int = _BYTES_PER_WORKER) -> list[T]:
    """`job(module, address)` for each function, in order. The job and its results must pickle."""
    ranges = filter(None, map(module.range_at, functions))
    workers = min(sum(code.end - code.start for code in ranges) // bytes_per_worker, len(os.sched_getaffinity(0)), 32)
    if workers < 2:
        return [job(module, address) for address in functions]
    # Not forked: the explorer calls this with threads running.
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(partial(job, module), functions, chunksize=-(-len(functions) // (8 * workers))))
