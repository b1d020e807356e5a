"""Several passes: the same input for each, no harm to the user's files, and no mixing of different work."""

import shutil
import subprocess

import pytest

from tui_advisor.collect import session
from tui_advisor.collect.likeness import files_of
from tui_advisor.collect.options import Options, Request
from tui_advisor.errors import AdvisorError
from tui_advisor.project.store import Project


@pytest.fixture(scope="module")
def job(build):
    return build("running/job.c")


@pytest.fixture
def run(tmp_path):
    """Runs in one folder and one project. Returns the result, the passes that ran and the messages."""

    def run(analysis, *command, resume=False, env=None, **options):
        told = []
        request = Request(
            list(map(str, command)), (analysis,), Options(**options), "detached", resume, str(tmp_path), env or {}
        )
        result = session.Session(Project.create(tmp_path / "project"), request, told.append).run().result
        return result, [each.analysis for each in told if each.stage == "done"], " ".join(each.message for each in told)

    return run


def test_only_files_that_a_second_run_would_meet_are_hazards(job, run, tmp_path, tmp_path_factory):
    for name in ("input", "state", "consumed", "old-output"):
        (tmp_path / name).write_text("1")
    (tmp_path / "__pycache__").mkdir()
    deeds = (
        "read input  read state write state  read checkpoint write checkpoint  append log  read consumed"
        " remove consumed  write old-output  write scratch read scratch append scratch  read lock"
        f" write lock remove lock  append __pycache__/code  append {tmp_path_factory.mktemp('elsewhere')}/temporary"
    )
    files = files_of(run("survey", job, *deeds.split())[0])
    assert {file.removeprefix(f"{tmp_path}/"): deed for file, deed in files.hazards.items()} == {
        "state": "read and then changed",
        "checkpoint": "looked for and then created",
        "log": "appended to",
        "consumed": "read and then removed",
    }
    assert f"{tmp_path}/input" in files.inputs


def test_a_fortran_output_file_is_no_hazard(build, run, tmp_path):
    (tmp_path / "input.txt").write_text("1\n")
    files = files_of(run("survey", build("running/files.f90"))[0])
    assert sorted(files.hazards) == [f"{tmp_path}/{name}.txt" for name in ("checkpoint", "legacy", "log", "once")]
    assert f"{tmp_path}/input.txt" in files.inputs


def test_the_guard_stops_before_the_second_pass_until_it_is_answered(job, run, tmp_path):
    command = ("sh", "-c", f"{job}; echo done >> log")
    for resume in (False, True):
        with pytest.raises(AdvisorError, match=r"(?s)appended to \S+/log.*--before-each.*--rerun-ok"):
            run("roofline", *command, resume=resume)
    assert (tmp_path / "log").read_text() == "done\n"
    result, passes, _ = run("roofline", *command, resume=True, before_each="rm log")
    assert (result.name, passes, (tmp_path / "log").read_text()) == ("r001", ["tripcounts"], "done\n")
    assert run("roofline", *command, resume=True, rerun_ok=True)[1] == []
    with pytest.raises(AdvisorError, match="--before-each ended with status 1"):
        run("survey", *command, before_each="false")


def test_a_pass_that_did_other_work_gives_no_rates(job, run, tmp_path):
    (tmp_path / "count").write_text("5")
    result = run("roofline", job, "repeat", "count", "write", "count", rerun_ok=True)[0]
    assert "CPU time" in result.passes["tripcounts"].differs


def test_a_survey_is_reused_until_the_program_or_its_input_changes(job, build, run, tmp_path, monkeypatch):
    monkeypatch.setattr(session, "_WORTH_AN_ESTIMATE_S", 0)
    command = (shutil.copy(job, tmp_path), "read", "input")
    (tmp_path / "input").write_text("1")
    assert "Expect about" in run("roofline", *command)[2]
    result, passes, _ = run("tripcounts", *command)
    assert (result.name, passes, result.passes["tripcounts"].differs) == ("r001", ["tripcounts"], "")

    def reason(env=None):
        _, passes, messages = run("survey", *command, resume=True, env=env)
        assert passes == ["survey"]
        return messages

    (tmp_path / "input").write_text("22")
    assert "earlier version of" in reason()
    shutil.copy(build("running/job.c", "-DTRIPS=50000000"), tmp_path)
    assert "earlier build" in reason()
    assert "number of threads" in reason({"OMP_NUM_THREADS": "7"})


@pytest.mark.parametrize("source", ["pipe", "file"])
def test_each_pass_gets_the_same_stdin(job, advisor_command, tmp_path, source):
    text = "".join(f"{number}\n" for number in range(50_000))
    (tmp_path / "text").write_text(text)
    with open(tmp_path / "text") as file:
        stdin = {"input": text} if source == "pipe" else {"stdin": file}
        command = [*advisor_command, "collect", "tripcounts", "--", job, "echo"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **stdin)
    result = Project.open(tmp_path / "advisor-project").result()
    assert done.stdout == result.passes["survey"].output == text
    assert not result.passes["tripcounts"].differs
    if source == "pipe":
        subprocess.run(command, cwd=tmp_path, capture_output=True, input=b"other")
        assert "stdin" in Project.open(tmp_path / "advisor-project").result().passes["tripcounts"].differs
