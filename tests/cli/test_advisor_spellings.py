import shlex

import pytest

from tui_advisor.cli import main
from tui_advisor.cli.advisor import translate
from tui_advisor.cli.parser import parse
from tui_advisor.errors import UsageError
from tui_advisor.project.store import Project


def understood(line):
    parsed = vars(parse(translate(shlex.split(line))[0]))
    return parsed | {"run": parsed["run"].__module__, "typed_options": None}


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("-collect survey -project-dir prof -- ./heat 4096", "collect survey --project-dir prof -- ./heat 4096"),
        ("-collect=survey ./heat -c 3 --flop", "collect survey -- ./heat -c 3 --flop"),
        (
            "--project-dir p --collect survey --no-auto-finalize --data-limit=0 ./a",
            "collect survey --project-dir p ./a",
        ),
        ("-c tripcounts -flop -no-trip-counts -q -- ./a -- b", "collect tripcounts -q -- ./a -- b"),
        ("-collect tripcounts -flops-and-masks -run-pass-thru=--no-altstack ./a", "collect tripcounts ./a"),
        (
            "--collect=roofline --stacks --enable-cache-simulation --search-dir src:r=. -- ./a",
            "collect roofline,memory --search-dir src:r=. ./a",
        ),
        (
            "--collect=tripcounts --flop --enable-data-transfer-analysis --target-device=gen11_gt2 ./a",
            "collect tripcounts,memory --target gen11_gt2 ./a",
        ),
        ("--collect=map --mark-up-list=16,17 ./a", "collect memory --select 16,17 ./a"),
        (
            "--collect=dependencies --select=heat.c:88 --loop-call-count-limit 10 ./a",
            "collect dependencies --select heat.c:88 ./a",
        ),
        (
            "--collect=offload --accuracy=low --config pvc_xt_448xve -app-working-dir=run --dry-run ./a",
            "collect offload --accuracy low --target pvc_xt_448xve --cwd run --dry-run ./a",
        ),
        ("--collect=projection -no-assume-dependencies", "collect projection --no-assume-dependencies"),
        ("--collect=roofline --profile-gpu ./a", "collect gpu ./a"),
        ("-collect gpu-offload -result-dir r0 -- ./a", "collect gpu --project-dir r0 ./a"),
        (
            "--report=survey --format=csv --show-all-columns --report-output=loops.csv",
            "report survey --format csv --all-columns -o loops.csv",
        ),
        ("-R roofline --with-stack --memory-level=L2_L3 --search-dir src:=./src", "report roofline"),
        ("-report summary -r r0 -format html -report-output f", "report summary --project-dir r0 --format html -o f"),
        ("--report=map --mpi-rank=3 -- ./a", "report memory --rank 3"),
        ("--report=all", "report --format html"),
        ("--snapshot --pack --cache-sources --cache-binaries --project-dir=p -- one", "snapshot one --project-dir p"),
        ("-snapshot one -pack", "snapshot one"),
        ("--mark-up-loops --loops=scalar,total-time>1 -- ./a", "mark --select scalar,total-time>1"),
    ],
)
def test_their_line_means_ours(theirs, ours):
    assert understood(theirs) == understood(ours)


def test_each_option_with_no_meaning_gets_one_line():
    _, notes = translate(shlex.split("--collect=tripcounts --flop --enable-cache-simulation --data-limit 0 ./a"))
    assert [note.split()[0] for note in notes] == ["--flop", "--data-limit"]


def test_a_rank_is_not_asked_to_run_twice(monkeypatch):
    monkeypatch.setenv("PMI_RANK", "0")
    monkeypatch.setenv("PMI_SIZE", "4")
    words, notes = translate(shlex.split("--collect=tripcounts --enable-cache-simulation ./a"))
    assert words[1] == "tripcounts"
    assert "collect memory" in notes[0]
    monkeypatch.setenv("PMI_RANK", "1")
    assert translate(shlex.split("--collect=tripcounts --flop ./a"))[1] == []


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("--collect=survey --projet-dir=p ./a", "--project-dir?"),
        ("--collect=tripcounts --flops ./a", "--flop?"),
        ("--colect=survey ./a", "--collect?"),
        ("--collect=servey ./a", "survey?"),
        ("report servey", "survey?"),
        ("run --traget t4 ./a", "--target?"),
        ("reprot", "report?"),
        ("run", "no program"),
        ("--command=pause", "Ctrl-C"),
        ("--collect", "needs a value"),
    ],
)
def test_a_slip_is_an_error_with_a_hint(line, hint, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(line)) == UsageError.status
    error = capsys.readouterr().err
    assert hint in error
    assert len(error.splitlines()) <= 2
    assert not list(tmp_path.iterdir())


def test_create_project_makes_one_and_keeps_one_that_is_there(tmp_path):
    line = ["--create-project", f"--project-dir={tmp_path}/advi", "--", "./app"]
    assert main(line) == 0
    project = Project.open(tmp_path / "advi")
    project.settings.marks = ["a.c:1"]
    project.save_settings()
    assert main(line) == 0
    assert Project.open(tmp_path / "advi").settings.marks == ["a.c:1"]
