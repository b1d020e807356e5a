"""Time and counts reach the right callers, whatever the way of calling."""

from pathlib import Path

import numpy as np
import pytest

from tui_advisor.analysis.profile import Profile

M = 1_000_000


@pytest.fixture(scope="module")
def program(build):
    library = build("tree/library.c", "-shared", "-fPIC", name="libpaths.so")
    return build("tree/paths.c", "-fopenmp", library, "-lm")


@pytest.fixture(scope="module")
def profile(program, collect):
    return collect(program, analysis="tripcounts", env={"OMP_WAIT_POLICY": "active"})


def function(profile, name):
    (found,) = (each for each in profile.regions.values() if each.kind == "function" and each.name == name)
    return found


def loop(profile, mark):
    source = function(profile, "main").file
    line = next(at for at, text in enumerate(Path(source).read_text().splitlines(), 1) if text.endswith(f"@{mark}"))
    (found,) = (
        each for each in profile.regions.values() if (each.kind, each.file, each.line) == ("loop", source, line)
    )
    return found


def test_callers_of_one_function_get_their_own_work(profile):
    assert loop(profile, "light").total_flop == 10 * M
    assert loop(profile, "heavy").total_flop == 40 * M
    assert loop(profile, "heavy").self_flop == 0


def test_totals_are_conserved(profile):
    worked = (10 + 40 + 30 + 31 + 40 + 70) * M
    assert loop(profile, "work").iterations == function(profile, "work").total_flop == worked
    assert function(profile, "main").total_flop == pytest.approx(np.nansum(profile.tree.self_work.flop))
    assert sum(each.self_s for each in profile.regions.values()) == pytest.approx(profile.cpu_s)
    assert sum(path.total_s for path in profile.top_down) == pytest.approx(profile.cpu_s)


def test_a_tail_call_is_put_back_on_the_stack(profile):
    jumper = function(profile, "passes_on")
    assert jumper.total_flop == 30 * M
    assert jumper.total_s > 0.5 * loop(profile, "heavy").total_s * 30 / 40


def test_recursion_is_counted_once(profile):
    descend, children = function(profile, "descend"), loop(profile, "children")
    assert (descend.calls, descend.total_flop) == (31, 31 * M)
    assert len(profile.tree.nodes_of(descend.id)) == 1
    assert children.total_flop == pytest.approx(30 * M)
    assert 0.7 * descend.total_s < children.total_s <= descend.total_s + 1e-9


def test_a_callback_belongs_to_the_loop_that_called_the_library(profile):
    assert loop(profile, "sorts").total_flop == 40 * M


def test_unequal_calls_into_a_library_are_shared_by_time(profile):
    few, many = function(profile, "few_library_calls"), function(profile, "many_library_calls")
    assert few.total_flop + many.total_flop == pytest.approx(93 * M)
    assert few.total_flop == pytest.approx(90 * M, rel=0.15)


def test_libm_and_memcpy_are_charged_to_the_calling_loop(profile):
    sines, copies = loop(profile, "sines"), loop(profile, "copies")
    assert sines.total_flop > 5 * sines.self_flop
    assert sines.total_s > 2 * sines.self_s
    assert copies.total_bytes == pytest.approx(2 * 2000 * M, rel=1e-3)
    (dot,) = (each for each in profile.roofline.dots() if each.region == copies.id)
    assert dot.elapsed_s == pytest.approx(copies.elapsed_s, rel=0.1)


def test_workers_hang_under_the_fork_and_their_waiting_is_set_apart(profile):
    assert function(profile, "uneven").total_flop == 70 * M
    assert profile.imbalance_s > 0
    assert function(profile, "work").imbalance_s == 0


def test_what_was_not_counted_is_unknown(profile, program, collect):
    system = [each for each in profile.regions.values() if each.role == "system"]
    assert system
    assert all(each.calls is None and each.total_flop is None for each in system)
    surveyed = collect(program)
    work = loop(surveyed, "work")
    assert work.self_s > 0
    assert (work.calls, work.iterations, work.self_flop, work.total_bytes, work.counted) == (None,) * 5
    assert surveyed.roofline.dots() == []
    assert surveyed.advice == {}


def test_a_line_has_the_time_of_what_it_calls(profile):
    heavy = loop(profile, "heavy")
    figures = profile.source.lines(heavy.file)[heavy.line + 1]
    assert figures.executions == 10
    assert figures.total_s == pytest.approx(heavy.total_s, rel=0.1)


def test_a_line_has_the_time_of_a_call_that_was_inlined(build, collect):
    profile = collect(build("tree/inlined.c"))
    figures = profile.source.lines(next(each.file for each in profile.regions.values() if each.name == "main"))
    assert figures[10].total_s == pytest.approx(profile.cpu_s, rel=0.15)
    assert figures[13].total_s + figures[14].total_s == pytest.approx(figures[10].total_s, rel=0.02)
    assert figures[14].total_s > figures[13].total_s > 0


def test_assembly_adds_up_to_its_region(profile):
    work = loop(profile, "work")
    listing = profile.source.assembly(work.id)
    assert sum(each.self_s for each in listing) == pytest.approx(work.self_s)
    assert max(each.executions for each in listing) == work.iterations


def test_passes_that_did_different_work_give_no_rates(profile, monkeypatch):
    from tui_advisor.analysis.metrics import METRICS

    monkeypatch.setattr(type(profile.result.passes["tripcounts"]), "differs", "it stopped early")
    differing = Profile(profile.result)
    work = loop(differing, "work")
    assert work.self_flop
    assert METRICS["self_flops"].value(differing, work) is None
    assert differing.roofline.ranking == []


def test_minor_call_paths_are_pooled_without_losing_work(build, collect):
    lattice = collect(build("tree/lattice.c"), analysis="tripcounts")
    assert len(lattice.tree) < 2**17 / 2
    assert function(lattice, "leaf").calls == 2**16
    for name, calls in ("main", 2**16), ("left15", 2**15), ("right3", 2**15), ("leaf", 2**16):
        assert function(lattice, name).total_flop == pytest.approx(1000 * calls)
