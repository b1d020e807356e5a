"""What the reports say of a loop is true of that loop."""

from types import SimpleNamespace

import pytest

from tui_advisor.analysis.memory.objects import VariableNames


@pytest.fixture(scope="module")
def profile(build, collect):
    return collect(build("causes.cpp", "-fno-tree-vectorize"), analysis="memory")


def loop_in(profile, name):
    return next(each for each in profile.regions.values() if each.label == f"loop in {name}")


def test_instances_are_told_apart_and_the_root_is_blamed_before_the_stride(profile):
    for name in ("pull<float>", "pull<double>"):
        why = profile.why_scalar(loop_in(profile, name))
        assert "errno" in why and "stride" not in why


def test_a_rare_access_is_no_obstacle(profile):
    why = profile.why_scalar(loop_in(profile, "seldom"))
    assert why and "wide" not in why


def test_a_chain_is_given_per_source_iteration(profile):
    limits = profile.roofline.bottleneck(loop_in(profile, "unrolled").id).limits
    clock = next(roof.value for roof in profile.machine.at(1) if roof.name == "Scalar Add") / 2
    cycles = max(round(profile.machine.add_s * clock), 2)  # of one add, on this machine
    assert cycles <= 5 and any(f"each iteration waits about {cycles} cycles" in each.evidence for each in limits)


def test_output_is_not_copying(profile):
    loop = loop_in(profile, "save")
    assert loop.total_s > 5 * loop.self_s
    bottleneck = profile.roofline.bottleneck(loop.id)
    assert not bottleneck or bottleneck.elapsed_s < loop.elapsed_s / 2


def test_a_pass_that_ran_is_not_asked_for(profile):
    unwatched = [each.cause for each in profile.roofline.ranking if not each.has_traffic]
    assert unwatched and not any("without the memory pass" in cause for cause in unwatched)


@pytest.mark.parametrize(("guess", "name"), [("second", "second"), ("first", ""), ("wide", ""), ("untouched", "")])
def test_the_object_that_was_touched_overrules_a_wrong_name(profile, guess, name):
    accesses = profile.accesses.within(profile.tree.nodes_of(loop_in(profile, "seldom").id)[0])
    access = next(each for each in accesses if each.variable == "second")
    instructions = SimpleNamespace(variable={access.instruction: guess})
    index = SimpleNamespace(code=SimpleNamespace(instructions=instructions), location=profile.index.location)
    names = VariableNames(index, profile.accesses.objects, profile.result.source)
    assert names.of(access.instruction, access.objects) == name


def test_a_parameter_may_be_called_like_another_array(profile):
    accesses = profile.accesses.repeated(int(profile.tree.nodes_of(loop_in(profile, "unrolled").id)[0]))
    assert {(each.variable, each.objects[0].name) for each in accesses} == {("first", "second")}


def test_an_array_statement_is_not_given_a_directive_as_it_stands(build, collect):
    profile = collect(build("array_sum.f90", "-fno-tree-vectorize"), analysis="memory")
    loop = next(each for each in profile.regions.values() if each.kind == "loop" and each.line == 9)
    (text,) = (each.text for each in profile.advice[loop.id] if each.id == "not-vectorised")
    assert "!$omp simd reduction(+:" in text and "to a `do` loop written in its place" in text
