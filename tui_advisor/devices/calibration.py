"""Measures an installed NVIDIA card and its link, giving a target."""

import ctypes
import os
import re
import time
from collections.abc import Callable
from ctypes import c_size_t, c_uint64
from pathlib import Path
from statistics import median

from tui_advisor.devices.cuda import Attribute, Card
from tui_advisor.devices.targets import Target

MIB = 1 << 20
BUFFER = 512 * MIB
BLOCK = 256
ROUNDS = 7
FMAS_PER_THREAD = 4 * 4096  # as in calibration.ptx


def _device_s(card: Card, launch: Callable[[], None]) -> float:
    launch()
    return median(card.seconds(launch) for _ in range(ROUNDS))


def _wall_s(card: Card, work: Callable[[], object], repeats: int = 1) -> float:
    def once() -> float:
        card.wait()
        start = time.perf_counter()
        for _ in range(repeats):
            work()
        card.wait()
        return (time.perf_counter() - start) / repeats

    once()
    return median(once() for _ in range(ROUNDS))


def _latency_s(card: Card, size: int) -> float:
    data, lines, hops = card.zeros(size), size // 128, 50_000
    card.kernel("link", -(-lines // BLOCK), BLOCK, data, c_uint64(lines - 1))()
    return _device_s(card, card.kernel("chase", 1, 1, data, c_uint64(hops))) / hops


def _device_figures(card: Card) -> dict[str, float]:
    units, clock = card.attribute(Attribute.MULTIPROCESSORS), 1e3 * card.attribute(Attribute.CLOCK_KHZ)
    source, target = card.zeros(BUFFER), card.zeros(BUFFER)
    figures = {}
    for bits in (64, 32):  # the slower first, to raise the clocks
        blocks = 64 * units
        seconds = _device_s(card, card.kernel(f"fma{bits}", blocks, BLOCK, target))
        figures[f"fp{bits}_lanes"] = blocks * BLOCK * FMAS_PER_THREAD / seconds / units / clock
    stream = 2 * BUFFER / _device_s(card, card.kernel("copy", BUFFER // 16 // BLOCK, BLOCK, source, target))
    peak = max(stream, 2e3 * card.attribute(Attribute.MEMORY_CLOCK_KHZ) * card.attribute(Attribute.MEMORY_BUS_BITS) / 8)
    cached = 1 << (card.attribute(Attribute.L2_BYTES) // 3).bit_length() - 1
    reread = card.kernel("reread", 8 * BUFFER // 128 // BLOCK, BLOCK, source, c_uint64(cached - 1))
    return figures | {
        "memory_gb_per_s": peak / 1e9,
        "memory_efficiency": stream / peak,
        "l2_bytes_per_clock": 8 * BUFFER / _device_s(card, reread) / units / clock,
        "l1_latency_clocks": clock * _latency_s(card, 8192),
        "l2_latency_clocks": clock * _latency_s(card, min(cached, 4 * MIB)),
        "memory_latency_ns": 1e9 * _latency_s(card, BUFFER),
    }


def _link_figures(card: Card) -> dict[str, float]:
    size = BUFFER // 2
    device, pinned = card.zeros(size), card.pinned(size)
    pageable = ctypes.create_string_buffer(os.urandom(MIB) * (size // MIB), size)

    def copy_in(host: object, size: int) -> None:
        card.call("cuMemcpyHtoD_v2", device, host, c_size_t(size))

    def copy_out(host: object, size: int) -> None:
        card.call("cuMemcpyDtoH_v2", host, device, c_size_t(size))

    empty = card.kernel("empty", 1, BLOCK)

    def launch_and_wait() -> None:
        empty()
        card.wait()

    launch_s = _wall_s(card, empty, 2000)
    pinned_s = _wall_s(card, lambda: copy_in(pinned, size)) + _wall_s(card, lambda: copy_out(pinned, size))
    return {
        "to_device_gb_per_s": size / _wall_s(card, lambda: copy_in(pageable, size)) / 1e9,
        "from_device_gb_per_s": size / _wall_s(card, lambda: copy_out(pageable, size)) / 1e9,
        "pinned_gb_per_s": 2 * size / pinned_s / 1e9,
        "copy_us": 1e6 * _wall_s(card, lambda: copy_out(pageable, 8), 500),
        "launch_us": 1e6 * launch_s,
        "wait_us": 1e6 * max(0.0, _wall_s(card, launch_and_wait, 500) - launch_s),
    }


def calibrate(device: int = 0, name: str | None = None) -> Target:
    card = Card(device)
    with card.loaded(Path(__file__).with_name("calibration.ptx").read_bytes()):
        measured = _device_figures(card) | _link_figures(card)
    described = Target(
        name=name or re.sub(r"[^a-z0-9]+", "-", card.name.lower()).strip("-"),
        title=card.name,
        source=f"tui-advisor calibrate, {time.strftime('%Y-%m-%d')}",
        basis="calibrated",
        aliases=(card.name,),
        compute_units=card.attribute(Attribute.MULTIPROCESSORS),
        clock_mhz=card.attribute(Attribute.CLOCK_KHZ) / 1e3,
        warp_size=card.attribute(Attribute.WARP_SIZE),
        threads_per_unit=card.attribute(Attribute.THREADS_PER_MULTIPROCESSOR),
        registers_per_unit=card.attribute(Attribute.REGISTERS_PER_MULTIPROCESSOR),
        # The driver does not report the cache; shared memory is carved out of it, and can take all but about 28 KiB.
        l1_kib=card.attribute(Attribute.SHARED_BYTES_PER_MULTIPROCESSOR) / 1024 + 28,
        l2_mib=card.attribute(Attribute.L2_BYTES) / MIB,
        memory_gib=round(card.memory_bytes / (1 << 30), 1),
        integrated=bool(card.attribute(Attribute.INTEGRATED)),
        fp32_lanes=0,
        fp64_lanes=0,
        memory_gb_per_s=0,
    )
    return described.altered({key: f"{value:.4g}" for key, value in measured.items()})
