"""CPU time of the first projection of a result, and of each what-if after it.

python benchmarks/offload_what_if.py PROJECT

Each figure covers every loop's estimate and the best set of regions.
"""

import gc
import sys
import time
from dataclasses import replace
from pathlib import Path

from tui_advisor.analysis.profile import Profile
from tui_advisor.devices.targets import load_target
from tui_advisor.project.store import Project


def timed(label, work):
    start = time.process_time()
    work()
    print(f"{label:20}{1e3 * (time.process_time() - start):8.0f} ms")


def project(profile, settings):
    projection = profile.offload(settings)
    return projection.estimates, projection.program


def main():
    gc.set_threshold(50_000)  # as the command does
    profile = Profile(Project.open(Path(sys.argv[1])).result(None))
    print(sum(region.kind == "loop" for region in profile.regions.values()), "loops")
    timed("first projection", lambda: project(profile, None))
    timed("porting plan", lambda: profile.offload().plan)
    first = profile.offload().settings
    changes = {
        "target": {"target": load_target("mi300x")},
        "bandwidth": {"target": first.target.altered({"memory_gb_per_s": 1000})},
        "clock": {"target": first.target.altered({"clock_mhz": 1200})},
        "link": {"target": first.target.altered({"to_device_gb_per_s": 25})},
        "pinned": {"pinned": True},
        "precision": {"precision": "single"},
        "coalesced": {"coalesced": True},
    }
    for label, change in changes.items():
        timed(label, lambda change=change: project(profile, replace(first, **change)))


if __name__ == "__main__":
    main()
