"""Every pass records the same part of the run."""

import pytest

from tui_advisor.errors import AdvisorError


def loops(profile):
    return {region.line: region for region in profile.regions.values() if region.kind == "loop"}


def test_resume_and_pause_bound_the_window(build, collect):
    profile = collect(build("running/job.c"), "resume", "work", "pause", "work", analysis="roofline", start_paused=True)
    functions = {region.name: region for region in profile.regions.values() if region.kind == "function"}
    assert functions["more_work"].calls == 1 and functions["more_work"].total_s > 0.02
    assert "first_work" not in functions or not (functions["first_work"].total_s or functions["first_work"].calls)
    assert "__itt_resume" in profile.result.main_pass.options["window"]


@pytest.mark.parametrize(("flag", "then"), [("-O0", "exit"), ("-O2", "continue")])
def test_steps_of_a_time_loop(build, collect, flag, then):
    profile = collect(build("running/time_loop.c", flag), analysis="offload", steps="time_loop.c:18=9:13", then=then)
    assert (loops(profile)[9].calls, loops(profile)[9].iterations) == (5, 2000 * sum(range(9, 14)))
    assert loops(profile)[18].iterations == 5
    assert profile.dependences[loops(profile)[10].id].verdict == "none"
    field = next(
        each for each in profile.offload().estimate(loops(profile)[18].id).cost.transfers if each.name == "field"
    )
    assert field.from_device_bytes >= 8000  # for the code after the window
    for one in profile.result.passes.values():
        assert one.complete and not one.differs
        assert one.output.startswith("started\n") and ("finished" in one.output) == (then == "continue")


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ("time_loop.c:18", "FILE:LINE=FIRST:LAST"),
        ("time_loop.c:18=5:4", "Count from 1"),
        ("time_loop.c:17=1:2", "has a loop at"),
        ("time_loop.c:10=1:2", "vectorised"),
        ("time_loop.c:18=50:60", "makes that many"),
    ],
)
def test_steps_that_cannot_be_recorded(build, collect, steps, cause):
    with pytest.raises(AdvisorError, match=cause):
        collect(build("running/time_loop.c", "-O2"), steps=steps)
