"""Keeps a project's GPU trace for the replay tests, without the paths and identity of the machine that recorded it.

Usage: python scripts/keep_gpu_trace.py PROJECT NAME. `benchmarks/gpu_trace.py --keep FOLDER` records most of them.
"""

import sys
from pathlib import Path

from tui_advisor.project.gpu import GpuMonitor, GpuShard
from tui_advisor.project.store import Project

project, name = sys.argv[1:]
folder = Path(__file__).parents[1] / "tests/gpu/traces"
result = Project.open(Path(project)).result()
keys = {}
for number, (_, shard) in enumerate(result.shards("gpu", GpuShard)):
    shard.sites.file[:] = [Path(file).name for file in shard.sites.file]
    shard.devices.key[:] = [keys.setdefault(key, f"card {len(keys)}") for key in shard.devices.key]
    shard.save(folder / f"{name}.{number}.npz")
monitor = result.tables("gpu-monitor", GpuMonitor)
if len(monitor.readings) > 50:
    monitor.readings.device[:] = [keys.get(key, "another card") for key in monitor.readings.device]
    monitor.save(folder / f"{name}.monitor.npz")
