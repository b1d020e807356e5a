"""Utilisation, memory and power of NVIDIA cards, read from the driver while the program runs."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pynvml

from tui_advisor.project.files import unique_name
from tui_advisor.project.gpu import GpuMonitor, Readings

_PERIOD_S = 0.1


@contextmanager
def monitoring(folder: Path) -> Iterator[None]:
    """Leaves the readings in `folder`; none on a machine without NVIDIA's driver."""
    stop = threading.Event()
    thread = threading.Thread(target=_monitor, args=(folder, stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def read_monitors(folder: Path) -> GpuMonitor:
    """Of all the collectors of a launch."""
    return GpuMonitor(Readings.concatenate([GpuMonitor.load(file).readings for file in folder.glob("monitor-*.npz")]))


def _monitor(folder: Path, stop: threading.Event) -> None:
    rows = []
    try:
        pynvml.nvmlInit()
        cards = [pynvml.nvmlDeviceGetHandleByIndex(index) for index in range(pynvml.nvmlDeviceGetCount())]
        keys = [pynvml.nvmlDeviceGetUUID(card).removeprefix("GPU-").replace("-", "") for card in cards]
    except pynvml.NVMLError:
        return
    while not stop.wait(_PERIOD_S):
        rows += [(time.time_ns(), key, *_read(card)) for key, card in zip(keys, cards, strict=True)]
    pynvml.nvmlShutdown()
    GpuMonitor(Readings.from_rows(rows)).save(folder / f"monitor-{unique_name()}.npz")


def _read(card: object) -> tuple[float, float, float]:
    return (
        _if_told(lambda: pynvml.nvmlDeviceGetUtilizationRates(card).gpu / 100),
        _if_told(lambda: pynvml.nvmlDeviceGetMemoryInfo(card, pynvml.nvmlMemory_v2).used),
        _if_told(lambda: pynvml.nvmlDeviceGetPowerUsage(card) / 1000),
    )


def _if_told(read: Callable[[], float]) -> float:
    """A card that is split into instances tells no utilisation, and some tell no power."""
    try:
        return read()
    except pynvml.NVMLError:
        return math.nan
