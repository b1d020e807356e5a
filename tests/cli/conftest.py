import shlex
from dataclasses import dataclass
from pathlib import Path

import pytest

from tui_advisor.cli import main

SOURCE = Path(__file__).parents[1] / "programs/cli/relax.c"
ODD_NAME = "=1+1 <img src=x> [red].c"  # a formula, a tag and Rich markup
JOB_SCRIPT = """
--collect=survey --stackwalk-mode=online --static-instruction-mix --project-dir=./advi -- ./app
--collect=tripcounts --flop --enable-data-transfer-analysis --profile-jit --target-device=gen11_gt2 --project-dir=./advi -- ./app
--collect=projection --no-assume-dependencies --project-dir=./advi
"""  # noqa: E501


@dataclass
class Job:
    folder: Path
    steps: list
    text: str

    @property
    def project(self):
        return self.folder / "advi"

    def line(self, marker):
        return next(number for number, row in enumerate(self.text.splitlines(), 1) if f"@{marker}" in row)


@pytest.fixture(scope="session")
def job(build, advisor, tmp_path_factory):
    """An Advisor user's job script, run once. The binary and its source are gone afterwards."""
    folder = tmp_path_factory.mktemp("job")
    source, text = folder / ODD_NAME, SOURCE.read_text()
    source.write_bytes(text.replace("Usage", "Usagé").replace("\n", "\r\n").encode("latin-1"))
    build(source).rename(folder / "app")
    steps = [advisor(*shlex.split(line), cwd=folder) for line in JOB_SCRIPT.strip().splitlines()]
    for step in steps:
        assert step.returncode == 0, step.stderr
    source.unlink()
    (folder / "app").unlink()
    return Job(folder, steps, text)


@pytest.fixture
def ask(job, capsys):
    """Runs a command that reads the job's project, in this process, and gives its stdout."""

    def ask(*words, project=job.project):
        status = main([*map(str, words), "--project-dir", str(project)])
        output = capsys.readouterr()
        assert status == 0, output.err
        return output.out

    return ask
