"""Spreads work on a large module's functions over the cores."""

import gc
import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from tui_advisor.binary.elf import Module

T = TypeVar("T")

_BYTES_PER_WORKER = 100_000  # of code: about a second's work, against a third of that to start a process


@contextmanager
def no_garbage_collection() -> Iterator[None]:
    """Nearly all that decoding makes stays alive, and looking it over again and again takes a third of the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def map_functions(
    job: Callable[[Module, int], T], module: Module, functions: Sequence[int], bytes_per_worker: int = _BYTES_PER_WORKER
) -> list[T]:
    """`job(module, address)` for each function, in order. The job and its results must pickle."""
    ranges = filter(None, map(module.range_at, functions))
    workers = min(sum(code.end - code.start for code in ranges) // bytes_per_worker, len(os.sched_getaffinity(0)), 32)
    if workers < 2:
        return [job(module, address) for address in functions]
    # Not forked: the explorer calls this with threads running.
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), gc.disable) as pool:
        return list(pool.map(partial(job, module), functions, chunksize=-(-len(functions) // (8 * workers))))
