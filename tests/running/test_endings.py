"""However a run ends, what was gathered is kept and nothing is left behind."""

import os
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

from tui_advisor.analysis.profile import Profile
from tui_advisor.collect.options import Request
from tui_advisor.collect.recovery import recover
from tui_advisor.collect.session import Session
from tui_advisor.collect.streams import KEPT_BYTES
from tui_advisor.project.store import Project


@pytest.fixture(scope="module")
def job(build):
    return build("running/job.c")


def has_time(profile, function):
    return any(region.name == function and region.total_s > 0.02 for region in profile.regions.values())


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(pid):
    try:
        return bool(Path(f"/proc/{pid}/maps").read_bytes())
    except OSError:
        return False


@pytest.mark.parametrize(
    ("deed", "status", "complete"),
    [("crash", 139, False), ("bus-error", 135, False), ("_exit", 0, False), ("fail", 3, True)],
)
def test_a_program_that_ends_badly_keeps_its_result(job, collect, deed, status, complete):
    profile = collect(job, deed)
    assert (profile.result.main_pass.exit_status, profile.result.complete) == (status, complete)
    assert has_time(profile, "first_work")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_to_the_collector_ends_the_program_and_keeps_a_partial_result(job, advisor_command, tmp_path, number):
    (tmp_path / "scratch").mkdir()
    collector = subprocess.Popen(
        [*advisor_command, "run", "--", job, "wait"], cwd=tmp_path, env=os.environ | {"TMPDIR": f"{tmp_path}/scratch"},
        stdin=subprocess.DEVNULL, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )  # fmt: skip
    wait_until((tmp_path / "ready").exists)
    collector.send_signal(number)
    assert collector.wait() == (-number if number == signal.SIGKILL else 128 + number)
    recover(tmp_path / "advisor-project")
    result = Project.open(tmp_path / "advisor-project").result()
    assert list(result.passes) == ["survey"] and not result.complete
    assert has_time(Profile(result), "first_work")
    wait_until(lambda: not is_running(result.main_pass.images[0].pid))
    assert not [*(tmp_path / "scratch").iterdir(), *(tmp_path / "advisor-project").glob(".*")]


def test_cancelling_also_stops_what_a_wrapper_started(job, tmp_path):
    command = ["sh", "-c", f"{job} wait; true"]
    request = Request(command, ("offload",), streams="detached", cwd=str(tmp_path))
    session = Session(Project.create(tmp_path / "project"), request)
    canceller = threading.Thread(target=lambda: (wait_until((tmp_path / "ready").exists), session.cancel()))
    canceller.start()
    outcome = session.run()
    canceller.join()
    assert outcome.interrupted and not outcome.result.complete
    assert not any(is_running(image.pid) for image in outcome.result.main_pass.images)


def test_a_disk_that_fills_up_does_not_hurt_the_program(job, advisor_command, tmp_path):
    small = tmp_path / "small"
    small.mkdir()
    isolated = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        f'mount -t tmpfs -o size=1m none {small} && "$@"',
        "-",
    ]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("cannot mount a small file system")
    script = f"{job}; cat /dev/zero > {small}/filler; {job} fork; echo $?"
    done = subprocess.run(
        [*isolated, *advisor_command, "collect", "survey", "--", "sh", "-c", script],
        cwd=tmp_path, env=os.environ | {"TMPDIR": str(small)}, input="", capture_output=True, text=True,
    )  # fmt: skip
    assert (done.returncode, done.stdout) == (0, "0\n")
    result = Project.open(tmp_path / "advisor-project").result()
    assert "lack of room" in done.stderr and not result.complete
    assert has_time(Profile(result), "first_work")


def test_a_limit_on_file_size_does_not_hurt_the_program(job, collect):
    result = collect("sh", "-c", f"{job}; ulimit -f 100; {job} fork").result
    assert result.main_pass.exit_status == 0 and not result.complete


def test_the_log_keeps_both_ends_of_a_flood(job, collect):
    output = collect(job, "flood").result.main_pass.output
    assert output.startswith("line 0 ") and output.endswith("line 999999 of the flood\n")
    assert "bytes left out" in output and len(output) < 2 * KEPT_BYTES + 100


def test_two_collections_at_once_make_two_results(job, advisor_command, tmp_path):
    command = [*advisor_command, "collect", "survey", "--", job]
    collectors = [subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.DEVNULL) for _ in range(2)]
    assert [collector.wait() for collector in collectors] == [0, 0]
    project = Project.open(tmp_path / "advisor-project")
    assert [has_time(Profile(project.result(name)), "first_work") for name in project.result_names()] == [True, True]
