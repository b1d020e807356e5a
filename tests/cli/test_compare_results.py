import json
from pathlib import Path

import tui_advisor
from tui_advisor.analysis.compare import compare

NEW_FIRST_LOOP = """
    for (volatile int warm = 0; warm < 20000000; warm++)
        ;
    for (int i = 0; i < N; i++) {"""


def test_loops_are_matched_through_an_edit(job, ask, build, collect, tmp_path):
    """Lines move, a function is renamed, a loop's header changes, and a new loop takes an old one's place."""
    old = tui_advisor.open(job.project)
    text = job.text.replace("\n    for (int i = 0; i < N; i++) {", NEW_FIRST_LOOP)
    source = tmp_path / Path(old.loops("top=1")[0].file).name
    source.write_text(text.replace("chain", "orbit").replace("k < 1000", "k < 100"))
    new = collect(build(source), project=tmp_path / "new")

    pairs = [pair for pair in compare(old, new).pairs if pair.region.kind == "loop" and pair.new]
    moves = {pair.new.line: pair.old and pair.old.line for pair in pairs if pair.new.file == str(source)}
    outer, serial = job.line("parallel"), job.line("serial")
    assert moves == {outer: None, outer + 2: outer, outer + 4: outer + 2, serial + 2: serial}

    report = json.loads(ask("compare", "r001", tmp_path / "new", "--format", "json"))
    assert next(row for row in report["regions"] if row["old_line"] == outer + 2)["speedup"] > 2
    assert f"(was {serial})" in ask("compare", job.project, tmp_path / "new")
