"""Modelled cache misses beside simulated ones, loop by loop. Needs valgrind.

    python benchmarks/traffic.py                the kernels of tests/programs/traffic.c, in three builds
    python benchmarks/traffic.py PROGRAM ARGS   a program of yours, with one thread

Cachegrind's simulator is run through callgrind, which gives the misses of each instruction.
"""

import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from tui_advisor.analysis.memory.records import LINE, Traffic
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.roofline.traffic import node_traffic
from tui_advisor.project.store import Project

SOURCE = Path(__file__).parents[1] / "tests/programs/traffic.c"
BUILDS = (["gcc", "-O2"], ["gcc", "-O3", "-mavx2", "-mfma"], ["clang", "-O3", "-mavx2", "-w"])
CACHES = {"D1": 32 << 10, "LL": 512 << 10}
TOLERANCE = 0.15
NOTABLE = 0.02  # of the program's misses in that cache, simulated or modelled


def simulated(profile: Profile, command: list[str], scratch: Path) -> dict[int, np.ndarray]:
    """Misses in each cache, by region of the program's own module."""
    options = [f"--{name}={size},8,{LINE}" for name, size in CACHES.items()]
    options += ["--cache-sim=yes", "--dump-instr=yes", "--compress-pos=no", "--compress-strings=no"]
    output, program = scratch / "callgrind", Path(command[0]).resolve()
    valgrind = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={output}", *options]
    subprocess.run([*valgrind, *command], capture_output=True)
    (tag,) = (each.tag for each in profile.code.modules.rows() if Path(each.path) == program)
    addresses, costs, own, before = [], [], False, ""
    for line in output.read_text(errors="replace").splitlines():
        if line.startswith("ob="):
            own = Path(line[3:]) == program
        elif own and line.startswith("0x") and not before.startswith("calls="):
            address, _, *events = line.split()
            *_, read, written, _, last_read, last_written = [*map(int, events), *[0] * 9][:9]
            addresses.append(tag + int(address, 16))
            costs.append((read + written, last_read + last_written))
        before = line
    index, misses = profile.index, defaultdict(lambda: np.zeros(len(CACHES)))
    for row, cost in zip(index.instruction_rows(np.array(addresses)).tolist(), costs, strict=True):
        if row >= 0:
            misses[int(index.code.regions.id[index.scope_region[index.instruction_scope[row]]])] += cost
    return {region: each for region, each in misses.items() if region in profile.regions}


def compare(command: list[str], scratch: Path, notable: float = NOTABLE) -> list[tuple[float, bool]]:
    """The error of each figure, and whether it is marked as rough."""
    collect = [sys.executable, "-m", "tui_advisor", "collect", "memory", "--project-dir", scratch / "project"]
    subprocess.run([*collect, "--", *command], capture_output=True)
    profile = Profile(Project.open(scratch / "project").result())
    misses, figures = simulated(profile, command, scratch), []
    for at, (name, size) in enumerate(CACHES.items()):
        total, modelled_total = sum(each[at] for each in misses.values()), 0.0
        for region, each in misses.items():
            nodes, record = profile.tree.nodes_of(region).tolist(), profile.regions[region]
            model = sum((node_traffic(profile, node, size) for node in nodes), Traffic()) * (1 / LINE)
            calls = profile.code.instructions.callee_symbol[profile.tree.executions(np.array(nodes)).instruction]
            if model.fetched > 2 * each[at] and any(symbol.startswith("mem") for symbol in calls):
                continue  # memcpy's misses are the caller's to us, and libc's to valgrind
            modelled_total += model.fetched
            if max(each[at], model.fetched) >= notable * total:
                figures.append((model.fetched / max(each[at], 1) - 1, model.is_rough))
                cells = (record.title, name, f"{each[at]:,.0f}", f"{figures[-1][0]:+.0%}", "rough" * model.is_rough)
                print("|", " | ".join(cells), "|")
        print(f"| all | {name} | {total:,.0f} | {modelled_total / total - 1:+.0%} | |", flush=True)
    return figures


def main() -> int:
    figures = []
    print("| Loop | Cache | Misses | Model | |\n|---|---|--:|--:|---|")
    for build in [None] if sys.argv[1:] else BUILDS:
        with tempfile.TemporaryDirectory() as scratch:
            if build:
                subprocess.run([*build, "-gdwarf-4", SOURCE, "-o", f"{scratch}/traffic"], check=True)
                figures += compare([f"{scratch}/traffic", "10"], Path(scratch), NOTABLE / 4)
            else:
                figures += compare(sys.argv[1:], Path(scratch))
    beyond = [rough for error, rough in figures if abs(error) > TOLERANCE]
    print(
        f"{len(figures) - len(beyond)} of {len(figures)} within {TOLERANCE:.0%}; {sum(beyond)} others marked as rough"
    )
    return not all(beyond)


if __name__ == "__main__":
    sys.exit(main())
