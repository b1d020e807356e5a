"""Records the project and snapshots that every later release must open. Once for each format, before its release.

Usage: python scripts/freeze_format.py. It needs gcc, MPICH and PoCL.
"""

import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

from staging import PACKAGE, STAGE, advisor, publish, staged

from tui_advisor.project.gpu import GpuMonitor, GpuShard
from tui_advisor.project.manifest import FORMAT, Image, Program
from tui_advisor.project.store import Project

TESTS = Path(__file__).resolve().parents[1] / "tests"
FROZEN = TESTS / f"project/frozen/format-{FORMAT}"
PROJECT = STAGE / "project"


def build(source, *flags):
    name = Path(shutil.copy(source, STAGE)).name
    subprocess.run(["gcc", "-O2", "-g", name, "-o", source.stem, *flags], cwd=STAGE, check=True)
    return f"./{source.stem}"


def collect(analysis, *words, launcher=()):
    advisor("collect", analysis, "--project-dir", PROJECT, *words, launcher=launcher)


def add_h100_trace():
    """Only an NVIDIA card fills the tables of NVTX ranges and of the driver's readings."""
    shard = GpuShard.load(TESTS / "gpu/traces/train.0.npz")
    with Project.open(PROJECT).write_pass("gpu", into=Program(["python", "train.py"], "/")) as writer:
        writer.manifest.elapsed_s = float(shard.usage.time[-1] - shard.usage.time[0]) / 1e9
        writer.add_shard(Image(int(shard.threads.pid[0])), shard)
        writer.add_tables("gpu-monitor", GpuMonitor.load(TESTS / "gpu/traces/train.monitor.npz"))
        writer.commit()


def record():
    include = f"-I{STAGE / PACKAGE.name}/include"
    program = build(TESTS / "programs/project/every_table.c", include, "-fsave-optimization-record")
    collect("suitability", "--search-dir", f"src:r={STAGE}", "--target", "a100-sxm", "--set", "launch_us=5", program)
    advisor("mark", "--project-dir", PROJECT, "--select", "top=1")
    advisor("snapshot", "--project-dir", PROJECT, "whole")
    advisor("snapshot", "--project-dir", PROJECT, "--no-source", "no-source")
    for analysis in ("survey", "tripcounts"):
        collect(analysis, program, launcher=("mpiexec.mpich", "-n", "2"))
    collect("roofline", "--profile-jit", build(TESTS / "programs/gpu/jit.c", "-ldl"))
    collect("gpu", build(PACKAGE / "demo_projects/opencl/heat.c", "-lOpenCL", "-lm"), "5")
    add_h100_trace()


if FROZEN.exists():
    sys.exit(f"{FROZEN} exists, and is never recorded again.")
with staged():
    record()
    shutil.copytree(PROJECT, FROZEN / PROJECT.name, copy_function=publish)
    for snapshot in STAGE.glob("*.tuiadvisor"):
        publish(snapshot, FROZEN / snapshot.name)
measured = runpy.run_path(TESTS / "project/test_old_formats.py")["measured"]
figures = {name: measured(FROZEN / PROJECT.name, name) for name in Project.open(FROZEN / PROJECT.name).result_names()}
(FROZEN / "figures.json").write_text(json.dumps(figures) + "\n")
