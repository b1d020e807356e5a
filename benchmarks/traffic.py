"""Modelled cache misses beside cachegrind's, for the kernels of tests/programs/traffic.c. Needs valgrind."""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tui_advisor.analysis.memory.records import LINE
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.roofline.traffic import node_traffic
from tui_advisor.project.store import Project

SOURCE = Path(__file__).parents[1] / "tests/programs/traffic.c"
BUILDS = (["gcc", "-O2"], ["gcc", "-O3", "-mavx2", "-mfma"], ["clang", "-O3", "-mavx2", "-w"])
CACHES = {"D1": 32 << 10, "DL": 512 << 10}
REPEATS = "10"
TOLERANCE = 0.15


def simulated(program: Path) -> Counter[tuple[str, str]]:
    """Misses by function and cache."""
    output = program.with_suffix(".cachegrind")
    caches = [f"--D1={CACHES['D1']},8,{LINE}", f"--LL={CACHES['DL']},16,{LINE}"]
    options = ["--tool=cachegrind", "--cache-sim=yes", f"--cachegrind-out-file={output}", *caches]
    subprocess.run(["valgrind", *options, program, REPEATS], check=True, capture_output=True)
    misses, events, function = Counter[tuple[str, str]](), [], ""
    for line in output.read_text().splitlines():
        if line.startswith("events:"):
            events = line.split()
        elif line.startswith("fn="):
            function = line[3:]
        elif line[:1].isdigit():
            for event, value in zip(events, line.split(), strict=False):
                misses[function, event[:2]] += int(value) * (event[2:3] == "m")
    return misses


def modelled(profile: Profile, function: str, cache: int) -> float:
    (region,) = (each for each in profile.regions.values() if each.kind == "function" and each.name == function)
    nodes = profile.tree.below(profile.tree.nodes_of(region.id))
    return sum(node_traffic(profile, node, cache).fetched for node in nodes.tolist()) / LINE


def main() -> int:
    errors = []
    print("| Build | Kernel | 32 KiB: cachegrind | model | 512 KiB: cachegrind | model |\n|---|---|--:|--:|--:|--:|")
    for build in BUILDS:
        with tempfile.TemporaryDirectory() as scratch:
            program, project = Path(scratch, "traffic"), Path(scratch, "project")
            subprocess.run([*build, "-gdwarf-4", SOURCE, "-o", program], check=True)
            collect = [sys.executable, "-m", "tui_advisor", "collect", "memory", "--project-dir", project]
            subprocess.run([*collect, "--", program, REPEATS], check=True, capture_output=True)
            profile, misses = Profile(Project.open(project).result()), simulated(program)
            for kernel in re.findall(r"^KERNEL (\w+)", SOURCE.read_text(), re.MULTILINE):
                cells = []
                for name, size in CACHES.items():
                    errors.append(modelled(profile, kernel, size) / misses[kernel, name] - 1)
                    cells.append(f"{misses[kernel, name]:,} | {errors[-1]:+.1%}")
                print(f"| {' '.join(build[:2])} | {kernel} | {' | '.join(cells)} |", flush=True)
    within = sum(abs(error) <= TOLERANCE for error in errors)
    print(f"{within} of {len(errors)} within {TOLERANCE:.0%}; worst {max(errors, key=abs):+.0%}")
    return within < len(errors)


if __name__ == "__main__":
    sys.exit(main())
