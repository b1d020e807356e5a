import json
import shutil
import subprocess

import pytest

from tui_advisor.cli import main
from tui_advisor.cli.parser import COMMANDS
from tui_advisor.demo_projects import DEMOS
from tui_advisor.version import __version__


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_examples(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert "examples:" in capsys.readouterr().out


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["-version"])
    assert capsys.readouterr().out == f"tui-advisor {__version__}\n"


def test_bash_completes_a_report_kind(capsys):
    assert main(["completion", "bash"]) == 0
    trial = 'COMP_WORDS=(tui-advisor report to); COMP_CWORD=2; _shtab_tui_advisor; echo "${COMPREPLY[@]}"'
    done = subprocess.run(["bash"], input=capsys.readouterr().out + trial, capture_output=True, text=True)
    assert done.stdout.split() == ["top-down"]


def test_doctor_finds_this_machine_fit(can_collect, capsys):
    assert main(["doctor"]) == 0
    assert "ok    Collection" in capsys.readouterr().out


def test_a_dry_run_prints_steps_and_runs_nothing(capsys, tmp_path):
    assert main(["--collect=offload", "--dry-run", f"--project-dir={tmp_path}/p", "--", "./app", "a b"]) == 0
    steps = capsys.readouterr().out.splitlines()
    assert [step.split()[2] for step in steps] == ["survey", "tripcounts", "memory"]
    assert steps[0].endswith(f"--project-dir={tmp_path}/p -- ./app 'a b'")
    assert not list(tmp_path.iterdir())


def test_the_demo_tells_its_three_loops_apart(can_collect, advisor, tmp_path):
    if not shutil.which("cc"):
        pytest.skip("no C compiler")
    done = advisor("demo", "three_loops", "--target", "h100-sxm", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "mean potential" not in done.stdout
    assert "mean potential" in advisor("report", "log", cwd=tmp_path).stdout
    loops = {}
    for row in json.loads(advisor("report", "--format", "json", cwd=tmp_path).stdout)["regions"]:
        if row["kind"] == "loop":
            loops.setdefault(row["name"], []).append(row["offload"])
    assert any(estimate["recommended"] for estimate in loops["potential"])
    assert [(each["recommended"], each["bounded_by"]) for each in loops["calibrate"]] == [(False, "transfer")]
    assert [(each["recommended"], each["bounded_by"]) for each in loops["orbit"]] == [(False, "dependence")]


@pytest.mark.parametrize("name", DEMOS)
def test_with_no_compiler_a_demo_opens_its_recording(name, monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("CC", "no-such-compiler")
    monkeypatch.chdir(tmp_path)
    assert main(["demo", name]) == 0
    output = capsys.readouterr()
    assert output.out.startswith(name)
    assert "recorded on another machine" in output.err
    assert not list(tmp_path.iterdir())
