import csv
import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tui_advisor
from tui_advisor.cli import main
from tui_advisor.errors import AdvisorError
from tui_advisor.project.store import Project
from tui_advisor.project.survey import SurveyShard
from tui_advisor.report.kinds import KINDS

CPU_KINDS = [kind.name for kind in KINDS.values() if kind.needs in (None, "survey", "tripcounts", "memory")]
REGION_KEYS = (
    "id parent kind name module file line parts self_s total_s elapsed_s calls iterations self_flop total_flop "
    "self_bytes total_bytes vector strides dependence dependence_observed advice offload"
)


def loop_at(report, line):
    (row,) = (row for row in report["regions"] if row["kind"] == "loop" and row["line"] == line)
    return row


def test_the_job_script_keeps_stdout_for_the_program_and_ends_in_a_page(job):
    survey, counts, projection = job.steps
    assert survey.stdout == counts.stdout
    assert survey.stdout.startswith("marker in the output")
    assert "--stackwalk-mode changes nothing" in survey.stderr
    assert Path(projection.stdout.split()[-1]).read_text().startswith("<!DOCTYPE html>")


def test_json_follows_the_contract(job, ask):
    report = json.loads(ask("report", "--format", "json"), parse_constant=pytest.fail)
    assert report.keys() >= {"program", "regions", "top_down", "offload", "roofs", "sites", "gpu"}
    assert report["gpu"] is None
    assert report["program"].items() >= {"exit_status": 0, "complete": True, "processes": 1}.items()
    assert report["offload"]["target"] == "gen11_gt2"
    assert all(row.keys() >= set(REGION_KEYS.split()) for row in report["regions"])
    assert {path["region"] for path in report["top_down"]} <= {row["id"] for row in report["regions"]}
    serial = loop_at(report, job.line("serial"))
    assert (serial["iterations"], serial["total_flop"], serial["dependence"]) == (25_000_000, 75_000_000, "carried")


def test_the_manual_names_every_json_key(ask):
    manual = (Path(__file__).parents[2] / "docs/reports.md").read_text()
    report = json.loads(ask("report", "--format", "json"))
    keys = {*report, *report["program"], *report["top_down"][0], *report["offload"]}
    for row in report["regions"]:
        keys |= {*row, *(row["offload"] or ())}
    assert {key for key in keys if f"`{key}`" not in manual} == set()


@pytest.mark.parametrize("kind", CPU_KINDS)
def test_every_kind_comes_in_every_format(kind, ask):
    assert "\x1b" not in ask("report", kind)
    assert json.loads(ask("report", kind, "--format", "json"))["program"]["result"] == "r001"
    table = list(csv.reader(io.StringIO(ask("report", kind, "--format", "csv"))))
    assert not [cell for row in table for cell in row if cell.startswith("=")]
    assert len(ElementTree.fromstring(ask("report", kind, "--format", "xml"))) == len(table[1:])


def test_the_survey_csv_has_advisors_names(job, ask):
    rows = list(csv.DictReader(io.StringIO(ask("--report=survey", "--format=csv"))))
    assert list(rows[0])[:4] == ["ID", "Function Call Sites and Loops", "Total Time", "Self Time"]
    (row,) = (row for row in rows if row["Function Call Sites and Loops"].startswith("[loop in chain at "))
    assert float(row["Self GFLOP"]) == 0.075
    assert row["Source Location"] == f"'=1+1 <img src=x> [red].c:{job.line('serial')}"


def test_the_summary_fits_one_screen(ask, monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)
    lines = ask("report", "--target", "h100-sxm").splitlines()
    assert len(lines) <= 23
    assert max(map(len, lines)) <= 80
    assert any("loop in smooth" in line for line in lines)


@pytest.mark.parametrize("words", [(), ("--select", "top=1"), ("--format", "csv"), ("--format", "json")])
def test_an_offload_report_names_its_target_alone(ask, words):
    text = ask("report", "offload", "--target", "mi300x", *words).lower()
    assert "mi300x" in text
    assert "h100" not in text and "gen11" not in text


def test_an_altered_target_does_not_pass_for_the_card(ask):
    text = ask("report", "--target", "a100-sxm", "--set", "memory_gb_per_s=100")
    assert "with memory_gb_per_s=100" in " ".join(text.split())


def test_a_narrow_survey_gives_up_figures_before_names(ask, monkeypatch):
    assert "Trips" in ask("report", "survey")
    monkeypatch.setenv("COLUMNS", "90")
    narrow = ask("report", "survey")
    assert "loop in smooth" in narrow and "Trips" not in narrow


def test_text_is_not_written_under_the_name_of_a_pdf(job, tmp_path, capsys):
    assert main(["report", "--project-dir", str(job.project), "-o", str(tmp_path / "report.pdf")]) == 1
    assert "cannot be written as PDF" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_kind_that_was_not_collected_says_how_to_get_it(job, capsys):
    assert main(["report", "gpu", "--project-dir", str(job.project)]) == 1
    assert "tui-advisor collect gpu -- ./app" in capsys.readouterr().err


@pytest.mark.parametrize("words", [["--help"], ["run", "--help"], ["report", "--project-dir", "advi"]])
def test_help_and_the_summary_load_no_heavy_library(job, advisor, words):
    done = advisor(*words, cwd=job.folder, env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "argparse" in loaded
    assert not loaded & {"textual", "pandas", *(["numpy"] if "--help" in words else [])}


def test_an_ascii_locale_gets_ascii(job, advisor):
    done = advisor("advi", cwd=job.folder, env={"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0
    assert done.stdout.isascii()


def test_a_snapshot_reports_the_same_with_or_without_source(job, ask, tmp_path):
    whole = Path(ask("snapshot", tmp_path / "whole").strip())
    bare = Path(ask("snapshot", "--no-source", tmp_path / "bare").strip())
    assert ask("report", "--format", "json", project=whole) == ask("report", "--format", "json")
    assert ask("report", "survey", "--format", "csv", project=bare) == ask("report", "survey", "--format", "csv")
    for path, holds in (whole, True), (bare, False):
        with zipfile.ZipFile(path) as archive:
            assert any(b"Marker in the source" in archive.read(name) for name in archive.namelist()) == holds
        assert any(tui_advisor.open(path).code.instructions.text) == holds


def test_loops_are_picked_by_place_number_and_criteria(job, ask):
    results = tui_advisor.open(job.project)
    outer, serial = job.line("parallel"), job.line("serial")

    def lines(selection):
        return {loop.line for loop in results.loops(selection)}

    assert lines("r:loop-height=1") == {outer, outer + 2}
    assert lines("loop-height=0,total-time>5") == {outer + 2, serial} == lines("top=2")
    table = results.table().set_index("line")
    assert lines(str(table.number[serial])) == {serial}
    for wrong in ("nowhere.c:3", "999", "fast"):
        with pytest.raises(AdvisorError):
            results.loops(wrong)
    assert ask("mark", "--select", "loop-height=1").endswith(f".c:{outer}\n")
    assert ask("mark", "--clear") == ""


def test_the_api_gives_records_tables_and_what_ifs(job):
    results = tui_advisor.open(job.project)
    table = results.table().set_index("id")
    (loop,) = results.loops("loop-height=1")
    assert table.iterations[loop.id] == loop.iterations == 20_000
    assert table[table.kind == "function"].iterations.isna().all()
    speedups = [
        results.offload(results.settings("h100-sxm", {"clock_mhz": clock})).estimate(loop.id).cost.speedup
        for clock in (100, 2000)
    ]
    assert speedups[0] < speedups[1]


def test_the_manuals_example_runs(job, capsys):
    manual = (Path(__file__).parents[2] / "docs/reports.md").read_text()
    exec(manual.split("```python")[1].split("```")[0].replace("advisor-project", str(job.project)), {})
    assert capsys.readouterr().out.endswith("a100-sxm\n")


def test_a_report_of_one_rank_has_only_its_time(job, ask, tmp_path):
    survey = Project.open(job.project).result()
    project = Project.create(tmp_path / "ranks")
    with project.write_pass("survey", survey.program) as writer:
        writer.add_tables("code", survey.code)
        for image, shard in survey.shards("survey", SurveyShard):
            for rank in range(3):
                writer.add_shard(replace(image, rank=rank), shard)
        writer.commit()

    def program(*options):
        return json.loads(ask("report", "survey", "--format", "json", *options, project=project.path))["program"]

    assert program("--rank", "1-2")["ranks"] == [1, 2]
    assert program()["cpu_s"] == pytest.approx(3 * program("--rank", "1")["cpu_s"])
    assert "3 ranks" in ask("report", project=project.path)
