"""Annotated programs and hot loops, collected for real."""

import json
import subprocess
from pathlib import Path

import pytest

import tui_advisor
from tui_advisor.analysis.dependences.directive import parallel_for
from tui_advisor.analysis.threading.records import ThreadingSettings
from tui_advisor.ui.app import Explorer
from tui_advisor.ui.panes.base import Pane

INCLUDE = Path(tui_advisor.__file__).parent / "include"
PROGRAMS = Path(__file__).parent.parent / "programs" / "threading"
KINDS = {
    "Site 1": set(),
    "locked": set(),
    "excused": set(),
    "recursive": set(),
    "register": {"raw"},
    "sections": {"raw"},
    "waw": {"waw", "war"},
    "Outside any site": {"orphaned-task", "missing-begin-task", "missing-begin-site"},
    **{
        kind: {kind}
        for kind in [
            "raw",
            "war",
            "inconsistent-lock",
            "lock-hierarchy",
            "dangling-lock",
            "one-task",
            "no-tasks",
            "watch",
            "missing-end-task",
            "missing-end-site",
        ]
    },
}


def line_of(file, comment):
    return next(n for n, text in enumerate((PROGRAMS / file).read_text().splitlines(), 1) if f"/* {comment} */" in text)


def kinds(profile):
    return {site.name: {problem.kind for problem in site.problems} for site in profile.sites}


@pytest.fixture(scope="module")
def annotated(build, collect):
    return collect(build("threading/problems.c", f"-I{INCLUDE}"), analysis="suitability")


@pytest.fixture(scope="module")
def plain_project(tmp_path_factory):
    return tmp_path_factory.mktemp("loops")


@pytest.fixture(scope="module")
def plain(build, collect, plain_project):
    return collect(build("threading/loops.c"), analysis="suitability", project=plain_project)


def test_each_site_has_the_problem_it_is_named_after(annotated):
    assert kinds(annotated) == KINDS
    assert all(problem.mend for site in annotated.sites for problem in site.problems)


def test_an_unoptimised_build_has_the_same_problems(build, collect):
    assert kinds(collect(build("threading/problems.c", f"-I{INCLUDE}", "-O0"), analysis="dependencies")) == KINDS


def test_a_race_names_its_variable_lines_and_calls(annotated):
    (race,) = next(site for site in annotated.sites if site.name == "raw").problems
    assert race.variable == "shared"
    assert race.earlier.line == race.later.line == line_of("problems.c", "bumps")
    assert [call.line for call in race.later_stack] == [line_of("problems.c", "calls bump")]


def test_sites_count_their_tasks_and_are_timed(annotated):
    sites = {site.name: site for site in annotated.sites}
    assert [sites[name].tasks for name in ("Site 1", "sections", "recursive", "no-tasks")] == [64, 2, 126, 0]
    assert annotated.suitability().predict(sites["one-task"]).gain <= 1


@pytest.mark.parametrize("flags", [("-no-pie",), ("-DANNOTATE_EXPAND_NULL",), ("-std=c99", "-pedantic", "-Wall")])
def test_an_annotated_program_needs_no_library(build, annotated, flags):
    alone = subprocess.run(
        [build("threading/problems.c", f"-I{INCLUDE}", *flags)], capture_output=True, text=True, check=True
    )
    assert alone.stdout == annotated.result.passes["suitability"].output


def test_fortran_annotations(build, collect):
    program = build(INCLUDE / "advisor_annotate.f90", str(PROGRAMS / "marked.f90"), name="marked")
    profile = collect(program, analysis="suitability")
    assert kinds(profile) == {"racy": {"raw"}, "safe": set()}
    assert [(Path(site.location.file).name, site.tasks) for site in profile.sites] == [("marked.f90", 200)] * 2


def test_hot_loops_are_ranked_without_annotations(plain):
    model = plain.suitability(ThreadingSettings(cpus=4))
    sites = {site.location.line: site for site in model.sites}
    time, even, triangle = (sites[line_of("loops.c", name)] for name in ("time", "even", "triangle"))
    assert set(model.plan) == {even, triangle}
    assert model.predict(time) is None
    assert model.was_timed(triangle)
    assert model.predict(triangle).imbalance_s > model.predict(triangle, schedule="dynamic").imbalance_s
    lines = [parallel_for(plain, plain.regions[site.region]).line for site in (even, triangle)]
    assert lines[0] == "#pragma omp parallel for private(part) reduction(+:total) schedule(static)"
    assert lines[1].startswith("#pragma omp parallel for schedule(dynamic")


def test_reports_take_the_models_options(plain, plain_project, advisor):
    def report(*options):
        return advisor("report", "suitability", "--project-dir", plain_project, *options, cwd=plain_project)

    data = json.loads(report("--format=json", "--cpus=16", "--threading-model=tbb", "--enable-task-chunking").stdout)
    assert (data["threading"]["cpus"], data["threading"]["model"]) == (16, "tbb")
    assert {"name", "file", "line", "tasks", "gain", "problems"} <= data["sites"][0].keys()
    assert "Load imbalance" in report().stdout
    refused = report("--scale-duration=0")
    assert refused.returncode and "out of range" in refused.stderr


async def test_the_explorer_recomputes_as_its_controls_change(plain, plain_project):
    app = Explorer(plain_project)
    async with app.run_test(size=(160, 48)) as pilot:

        async def text_of(pane, *keys):
            await pilot.press(*keys)
            await pilot.pause()
            return next(each for each in app.main.query(Pane) if each.name == pane).as_text()

        while app.workspace.loading:
            await pilot.pause(0.02)
        assert "carried" in await text_of("problems", "4")
        assert "static schedule" in await text_of("sites", "5")
        assert "dynamic schedule" in await text_of("sites", "tab", "j", "j", "l")
        assert "[x] Reduce site overhead" in await text_of("controls", "j", "j", "j", "enter")
