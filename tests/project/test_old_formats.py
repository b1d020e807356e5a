"""What an earlier release stored must open whole in this one. If a test here fails, mend the code: the files in
frozen/ stand for those of users, and are never recorded again."""

import io
import json
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import pytest

import tui_advisor
from tui_advisor.collect.likeness import Work
from tui_advisor.collect.reruns import Files
from tui_advisor.collect.survey import Sampling
from tui_advisor.devices.overheads import Overheads
from tui_advisor.devices.roofs import Machine
from tui_advisor.project.code import CodeMap
from tui_advisor.project.counts import CountsShard
from tui_advisor.project.gpu import GpuMonitor, GpuShard, GpuUse
from tui_advisor.project.manifest import PassManifest, ResultManifest, read_document
from tui_advisor.project.remarks import Remark
from tui_advisor.project.settings import Settings
from tui_advisor.project.sites import Annotations, Timing
from tui_advisor.project.survey import SurveyShard
from tui_advisor.project.tables import Float, Int, Table, Tables, added_later
from tui_advisor.project.trace import TraceShard
from tui_advisor.report.html_format import as_html
from tui_advisor.report.kinds import KINDS, Request

FORMATS = sorted(Path(__file__).parent.glob("frozen/format-*"))
TABLES = {
    "code": CodeMap, "survey": SurveyShard, "tripcounts": CountsShard, "memory": TraceShard, "gpu": GpuShard,
    "gpu-monitor": GpuMonitor,
}  # fmt: skip
DOCUMENTS = {
    "project": Settings, "result": ResultManifest, "pass": PassManifest, "work": Work, "files": Files,
    "sampling": Sampling, "roofs": Machine, "remarks": list[Remark], "generated": dict[str, bytes],
    "annotations": Annotations, "timing": Timing, "overheads": Overheads, "gpu": GpuUse,
}  # fmt: skip
each_format = pytest.mark.parametrize("frozen", FORMATS, ids=lambda path: path.name)


def measured(path, name=None):
    """The figures that no better model may change."""
    results = tui_advisor.open(path, name)
    report = results.report()
    keys = ("kind", "name", "line", "self_s", "calls", "iterations", "self_flop", "self_bytes")
    figures = {f"{key} of {row['id']}": row[key] for row in report["regions"] or () for key in keys}
    figures |= {key: report["program"][key] for key in ("elapsed_s", "exit_status", "processes", "cpu_s")}
    figures |= {f"{roof['name']} on {roof['threads']}": roof["value"] for roof in report["roofs"] or ()}
    figures |= {f"tasks of {site['name']}": site["tasks"] for site in report["sites"] or ()}
    if gpu := report["gpu"]:
        figures |= {key: gpu[key] for key in ("kernel_s", "to_device_bytes", "from_device_bytes")}
        figures |= {f"launches of {kernel['name']}": kernel["launches"] for kernel in gpu["kernels"]}
    return {key: value for key, value in figures.items() if value is not None}


def holds(read, stored):
    if isinstance(stored, dict):
        return all(key in read and holds(read[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored))
    return read == stored


@each_format
def test_every_stored_column_is_read(frozen):
    rows = {}
    for file in frozen.glob("project/*/*/*.npz"):
        kind = TABLES[file.parent.name.split("-")[1] if file.stem.startswith("shard-") else file.stem]
        tables = kind.load(file)
        with np.load(file) as arrays:
            for key in (key for key in arrays if not key.endswith(".strings")):
                table, column = key.split(".")
                stored = arrays[key]
                if f"{key}.strings" in arrays:
                    stored = np.array(arrays[f"{key}.strings"].tobytes().decode().split("\0"), object)[stored]
                np.testing.assert_array_equal(getattr(getattr(tables, table), column), stored, key)
                rows[kind, table] = rows.get((kind, table), 0) + len(stored)
    assert {kind for kind, _ in rows} == set(TABLES.values())
    assert [table for table, count in rows.items() if not count] == []


@each_format
def test_every_stored_field_is_read(frozen):
    files = {file: file.stem.split("-")[0] for file in frozen.glob("project/**/*.json")}
    assert set(files.values()) == set(DOCUMENTS)
    for file, name in files.items():
        stored = json.loads(file.read_bytes())["data"]
        assert holds(msgspec.to_builtins(read_document(file, DOCUMENTS[name])), stored), file


@each_format
def test_measured_figures_stay_as_they_were(frozen):
    figures = json.loads((frozen / "figures.json").read_text())
    opened = [(frozen / "project", name) for name in figures]
    opened += [(frozen / f"{name}.tuiadvisor", "r001") for name in ("whole", "no-source")]
    for path, name in opened:
        found = measured(path, name)
        assert {key: found.get(key) for key in figures[name]} == pytest.approx(figures[name]), (path, name)


@each_format
def test_every_report_can_be_made(frozen):
    for name in ("r001", "r002", "r003", "r004", "r005"):
        results = tui_advisor.open(frozen / "project", name)
        assert name in as_html(results, None, Request())
        for kind in (kind for kind in KINDS.values() if kind.needs and results.has(kind.needs)):
            assert len(results.table(kind.name)), (name, kind.name)
    whole = tui_advisor.open(frozen / "whole.tuiadvisor")
    assert {each.verdict for each in whole.dependences.values()} >= {"reduction", "carried"}
    assert whole.offload(whole.settings()).settings.target.launch_us == 5
    assert any("ANNOTATE_SITE_BEGIN" in whole.result.source(file) for file in whole.result.source_files)


def test_a_column_that_was_added_later_reads_as_unknown():
    @dataclass
    class Before(Table):
        key: Int

    @dataclass
    class After(Before):
        share: Float = added_later(np.nan)

    @dataclass
    class Undeclared(Before):
        share: Float

    def group(table):
        return dataclass(type("Group", (Tables,), {"__annotations__": {"rows": table}}))

    file = io.BytesIO()
    group(Before)(Before([-1, 1 << 40])).save(file)
    rows = group(After).load(io.BytesIO(file.getvalue())).rows
    assert (rows.key.tolist(), np.isnan(rows.share).tolist()) == ([-1, 1 << 40], [True, True])
    with pytest.raises(KeyError):
        group(Undeclared).load(io.BytesIO(file.getvalue()))
