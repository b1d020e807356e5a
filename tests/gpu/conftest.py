import subprocess
from pathlib import Path

import pytest

from tui_advisor.analysis.profile import Profile
from tui_advisor.project.gpu import GpuMonitor, GpuShard
from tui_advisor.project.manifest import Image, Program
from tui_advisor.project.store import Project

TRACES = Path(__file__).with_name("traces")
PROGRAMS = Path(__file__).parents[1] / "programs/gpu"


@pytest.fixture(scope="session")
def marked():
    """marked("habits.c", "sleep") is the number of the line that holds "@sleep"."""

    def marked(file, mark):
        lines = (PROGRAMS / file).read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if f"@{mark}" in line)

    return marked


@pytest.fixture(scope="session")
def replay(tmp_path_factory):
    """The Profile of a trace that was recorded on an H100. `change` may alter its shards first."""

    def replay(name, change=None):
        shards = [GpuShard.load(file) for file in sorted(TRACES.glob(f"{name}.[0-9].npz"))]
        if change:
            change(shards)
        project = Project.create(tmp_path_factory.mktemp(name) / "advisor-project")
        with project.write_pass("gpu", into=Program([name], "/")) as writer:
            writer.manifest.elapsed_s = float(shards[0].usage.time[-1] - shards[0].usage.time[0]) / 1e9
            for shard in shards:
                writer.add_shard(Image(int(shard.threads.pid[0])), shard)
            for file in TRACES.glob(f"{name}.monitor.npz"):
                writer.add_tables("gpu-monitor", GpuMonitor.load(file))
            return Profile(writer.commit())

    return replay


@pytest.fixture(scope="session")
def habits(build):
    """Run once, so that PoCL has compiled its kernel. Merging the compiler's copies of a call would blur its line."""
    if not Path("/usr/include/CL/cl.h").exists() or not list(Path("/etc/OpenCL/vendors").glob("pocl*.icd")):
        pytest.skip("PoCL and the OpenCL headers are not installed")
    flags = ("-fno-crossjumping", "-fno-tree-tail-merge", "-fno-optimize-sibling-calls")
    program = build("gpu/habits.c", *flags, "-lOpenCL", "-pthread")
    subprocess.run([program, "gpu", "1"], check=True)
    return program
