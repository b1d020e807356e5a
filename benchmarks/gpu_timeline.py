"""How long a GPU trace takes to open, and its timeline to pan. Usage: gpu_timeline.py [PROJECT]

With no project, a million launches are traced first, on any OpenCL device. Times are CPU times.
"""

import asyncio
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from textual.events import Key

from tui_advisor.analysis.profile import Profile
from tui_advisor.project.store import Project
from tui_advisor.ui.app import Explorer

HABITS = Path(__file__).resolve().parents[1] / "tests/programs/gpu/habits.c"


async def pan(project):
    app = Explorer(project)
    async with app.run_test(size=(160, 48)) as pilot:

        async def press(key):
            start = time.process_time()
            app.post_message(Key(key, None))
            await pilot.pause(0.05)
            while app.workspace.loading or app.main.following:
                await pilot.pause(0.05)
            return time.process_time() - start

        await press("1")
        print(f"first showing the timeline: {await press('2'):.2f} s")
        for zooms in (1, 6):
            for _ in range(zooms):
                await press("greater_than_sign")
            times = [await press(key) for key in ("right", "left") * 5]
            print(f"panning {(app.workspace.gpu_window[1] - app.workspace.gpu_window[0]) / 1e9:.3f} s: ", end="")
            print(f"{median(times) * 1000:.0f} ms, with the verdict and the table")


def measure(project):
    start = time.process_time()
    trace = Profile(Project.open(project).result()).gpu
    print(f"{trace.summary.verdict}, {len(trace.events.tasks):,} tasks and {len(trace.events.calls):,} calls")
    print(f"opening, with the summary: {time.process_time() - start:.2f} s")
    asyncio.run(pan(project))


if sys.argv[1:]:
    measure(Path(sys.argv[1]))
else:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["gcc", "-O2", "-g", HABITS, "-o", "habits", "-lOpenCL"], cwd=folder, check=True)
        command = [sys.executable, "-m", "tui_advisor", "collect", "gpu", "--", "./habits", "launch", "1000000"]
        subprocess.run(command, cwd=folder, check=True)
        measure(Path(folder, "advisor-project"))
