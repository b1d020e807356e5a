"""Makes a result of 1,024 ranks by repeating those of a real MPI result, and times its first and later openings.

Usage: python benchmarks/many_ranks.py PROJECT
"""

import resource
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from tui_advisor.project.manifest import encode
from tui_advisor.project.store import Project

RANKS = 1024
RANKS_PER_NODE = 32


def synthesise(real, path):
    result = Project.open(real).result()
    Project.create(path)
    shutil.copytree(result.folder, path / "r001", ignore=shutil.ignore_patterns("shard-*", "cache-*"))
    for piece in (piece for one in result.passes.values() for piece in one.pieces):
        folder, images = path / "r001" / piece.folder.name, []
        for rank in range(RANKS):
            for index, image in enumerate(piece.manifest.images):
                if image.rank == result.ranks[rank % len(result.ranks)]:
                    shutil.copyfile(piece.folder / f"shard-{index}.npz", folder / f"shard-{len(images)}.npz")
                    images.append(replace(image, rank=rank, pid=rank, host=f"node{rank // RANKS_PER_NODE}"))
        (folder / "pass.json").write_bytes(encode(replace(piece.manifest, images=images)))


def report(label, project, *words):
    command = [sys.executable, "-m", "tui_advisor", "report", *words, "--project-dir", project]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{label:34} {sum(after[:2]) - sum(before[:2]):5.2f} s of CPU, {after.ru_maxrss >> 10} MB at most so far")


with tempfile.TemporaryDirectory() as scratch:
    real, large = sys.argv[1], Path(scratch)
    synthesise(real, large)
    for kind in ("survey", "summary"):
        report(f"{kind}, one rank", real, kind, "--rank", "0")
        report(f"{kind}, {RANKS} ranks, first", large, kind)
        report(f"{kind}, {RANKS} ranks, again", large, kind)
