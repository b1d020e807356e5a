"""CPU time to open a result with 50,000 regions: a real one, repeated as if in many modules.

Usage: python benchmarks/many_regions.py [REGIONS]
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import fields
from pathlib import Path

import numpy as np

from tui_advisor.addresses import OFFSET_BITS
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.shards import merge_counts, merge_surveys
from tui_advisor.project.code import CodeMap
from tui_advisor.project.counts import CountsShard
from tui_advisor.project.store import Project
from tui_advisor.project.survey import SurveyShard

SOURCE = Path(__file__).parents[1] / "tests/programs/traffic.c"
MASKS = ("reads", "writes")


def moved(tables, copy):
    """With other addresses and ids. Those are the only values above 32 bits, but for register masks."""

    def table(old):
        columns = {
            name: np.where(column >> OFFSET_BITS > 0, column + (copy << OFFSET_BITS), column)
            for name, column in vars(old).items()
            if column.dtype == np.int64 and name not in MASKS
        }
        return type(old)(**vars(old) | columns)

    return type(tables)(**{name: table(old) for name, old in vars(tables).items()})


def joined(maps):
    tables = {}
    for field in fields(CodeMap):
        table = type(getattr(maps[0], field.name)).concatenate([getattr(each, field.name) for each in maps])
        tables[field.name] = table.take(np.argsort(next(iter(vars(table).values())), kind="stable"))
    return CodeMap(**tables)


def main():
    wanted = int(sys.argv[1]) if sys.argv[1:] else 50_000
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "traffic")
        subprocess.run(["gcc", "-O2", "-g", SOURCE, "-o", program], check=True)
        collect = [sys.executable, "-m", "tui_advisor", "collect", "roofline", "--", program, "10"]
        subprocess.run(collect, cwd=scratch, check=True, capture_output=True)
        real = Profile(Project.open(Path(scratch, "advisor-project")).result())
        copies = range(-(-wanted // len(real.regions)))
        ((image, survey),) = real.result.shards("survey", SurveyShard)
        ((_, counts),) = real.result.shards("tripcounts", CountsShard)

        project = Project.create(Path(scratch, "large"))
        with project.write_pass("survey", real.result.program) as writer:
            writer.add_tables("code", joined([moved(real.result.code, copy) for copy in copies]))
            writer.add_shard(
                image, SurveyShard(merge_surveys([(image, moved(survey, each)) for each in copies]).frames)
            )
            writer.add_document("roofs", real.machine)
            result = writer.commit()
        with project.write_pass("tripcounts", result) as writer:
            writer.add_shard(image, merge_counts([moved(counts, copy) for copy in copies]))
            profile = Profile(writer.commit())

        for step in ("index", "tree", "regions", "top_down", "advice"):
            started = time.process_time()
            getattr(profile, step)
            print(f"{step:9}{time.process_time() - started:6.2f} s")
        print(f"{len(profile.regions):,} regions, {len(profile.code.instructions):,} instructions")


if __name__ == "__main__":
    main()
