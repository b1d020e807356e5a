"""What cannot be analysed gets a cause and a cure, and leaves no result."""

import platform

import pytest

from tui_advisor.collect import agent_sources
from tui_advisor.errors import AdvisorError
from tui_advisor.project.store import Project


@pytest.fixture
def refusal(collect, tmp_path):
    def refusal(*command, **options):
        with pytest.raises(AdvisorError) as caught:
            collect(*command, project=tmp_path / "project", **options)
        assert caught.value.cure
        assert [entry.name for entry in (tmp_path / "project").iterdir()] == ["project.json"]
        return str(caught.value)

    return refusal


def with_bytes(data, at, new):
    return data[:at] + new + data[at + len(new) :]


@pytest.mark.parametrize(
    ("change", "mode", "cause"),
    [
        (lambda elf: elf, 0o644, "chmod +x"),
        (lambda elf: with_bytes(with_bytes(elf, 4, b"\1"), 18, b"\3\0"), 0o755, "32-bit x86"),
        (lambda elf: with_bytes(elf, 18, b"\xb7\0"), 0o755, "64-bit Arm"),
        (lambda elf: elf[:40], 0o755, "cannot be read"),
        (lambda elf: elf.replace(b"/ld-linux", b"/ld-other"), 0o755, "loader"),
        (lambda elf: elf.replace(b"libc.so.6", b"libq.so.6"), 0o755, "libq.so.6"),
        (lambda elf: b"MZ" + bytes(99), 0o755, "Windows program"),
        (lambda elf: b"int main() {}", 0o644, "not its source"),
        (lambda elf: b"", 0o755, "neither a program nor a script"),
        (lambda elf: b"#!/bin/sh\r\ntrue\r\n", 0o755, "Windows line ends"),
    ],
)
def test_a_file_that_cannot_run(build, refusal, tmp_path, change, mode, cause):
    program = tmp_path / "app"
    program.write_bytes(change(build("running/job.c").read_bytes()))
    program.chmod(mode)
    assert cause in refusal(program)


def test_a_name_that_is_no_file(refusal, tmp_path):
    assert "Cannot find" in refusal("no-such-program")
    assert "without quotes" in refusal("./app 100")
    assert "directory" in refusal(tmp_path)


def test_a_library(build, refusal):
    assert "library" in refusal(build("running/plugin.c", "-shared", "-fPIC", "-DNAME=first_plugin"))


def test_a_static_program_even_behind_a_script(build, refusal):
    static = build("running/job.c", "-static")
    assert "statically linked" in refusal(static)
    assert "never loaded" in refusal("sh", "-c", f"{static} work work; true")


def test_a_run_of_too_few_samples(refusal):
    assert "at least 20" in refusal("true")


def test_a_bad_list_of_ranks(refusal):
    assert "0,4-7" in refusal("true", ranks="first")


def test_an_agent_left_over_from_other_sources(refusal, monkeypatch):
    monkeypatch.setattr(agent_sources, "SOURCES", agent_sources.SOURCES[1:])
    assert "built from other sources" in refusal("true")


def test_another_kind_of_host(refusal, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    assert "aarch64" in refusal("true")


def test_collect_keeps_a_short_programs_status_and_says_why_there_is_no_profile(can_collect, advisor, tmp_path):
    done = advisor("collect", "survey", "--", "sh", "-c", "echo out; exit 5", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (5, "out\n")
    assert "at least 20" in done.stderr
    assert Project.open(tmp_path / "advisor-project").result().main_pass.exit_status == 5
