"""Fixtures for compiling a program, collecting from it and reading the result. All can serve any scope."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("programs")
COMPILERS = {".c": "gcc", ".cpp": "g++", ".f90": "gfortran"}


@pytest.fixture(scope="session", autouse=True)
def own_folders(tmp_path_factory):
    """Keeps the tests out of the user's cache and settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp(name.lower())))
        yield


@pytest.fixture(scope="session")
def can_collect(own_folders):
    """Skips off x86-64, and measures the roofs once for all tests, however busy the machine is."""
    if platform.machine() != "x86_64":
        pytest.skip("collection needs x86-64")
    from tui_advisor.devices.benchmark import keep, this_machine

    keep(this_machine())


@pytest.fixture(scope="session")
def build(can_collect, tmp_path_factory):
    """build("collect/spin.c", "-O3", compiler="clang") compiles a file of tests/programs, or any path, with -O2 -g."""
    built = {}

    def build(source, *flags, compiler=None, name=None):
        source = PROGRAMS / source
        compiler = compiler or COMPILERS[source.suffix]
        if not shutil.which(compiler):
            pytest.skip(f"{compiler} is not installed")
        key = (source, source.read_bytes(), flags, compiler, name)
        if key not in built:
            output = tmp_path_factory.mktemp("build") / (name or source.stem)
            subprocess.run([compiler, "-O2", "-g", source, *flags, "-o", output], cwd=output.parent, check=True)
            built[key] = output
        return built[key]

    return build


@pytest.fixture(scope="session")
def collect(can_collect, tmp_path_factory):
    """collect(program, "100", analysis="offload", env={...}, exhaustive=True) gives the Profile of a new project.

    The program needs some 50 ms of work to give enough samples. Its output is `profile.result.passes[name].output`.
    """
    from tui_advisor.analysis.profile import Profile
    from tui_advisor.collect.options import Options, Request
    from tui_advisor.collect.session import Session
    from tui_advisor.project.store import Project

    def collect(*command, analysis="survey", env=None, project=None, **options):
        folder = tmp_path_factory.mktemp("run")
        request = Request(
            list(map(str, command)), (analysis,), Options(**options), "detached", cwd=str(folder), environment=env or {}
        )
        return Profile(Session(Project.create(project or folder / "advisor-project"), request).run().result)

    return collect


@pytest.fixture(scope="session")
def advisor_command():
    return [sys.executable, "-m", "tui_advisor"]


@pytest.fixture(scope="session")
def advisor(advisor_command):
    """advisor("collect", "survey", "--", program, cwd=tmp_path) runs the command and captures its output as text."""

    def advisor(*arguments, cwd, env=None, input=""):
        return subprocess.run(
            [*advisor_command, *map(str, arguments)], cwd=cwd, env=os.environ | (env or {}), input=input,
            capture_output=True, text=True, errors="replace", timeout=120,
        )  # fmt: skip

    return advisor
