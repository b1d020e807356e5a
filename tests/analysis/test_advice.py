"""Each kind of advice is earned by one program, and not by its mended twin."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tui_advisor.analysis.profile import Profile
from tui_advisor.project.counts import Amounts

sys.path.insert(0, str(Path(__file__).parents[1] / "programs/advice"))
import cases

MENDED_REPEATS = {
    "structures": 10,
    "reduction": 5,
    "scattered": 3,
    "threads": 1,
    "blocking": 1,
    "faults": 10,
}  # to stay hot


@pytest.fixture(scope="module")
def profile(can_collect, collect, tmp_path_factory):
    from tui_advisor.devices.host import describe_host

    host = describe_host()
    if host.isa not in ("AVX2", "AVX-512") or host.threads < 2 or not host.caches:
        pytest.skip("the cases assume AVX2, two threads and known caches")
    arguments = []
    for case in cases.CASES:
        arguments += [case.entries[0], case.repeats, case.entries[1], case.repeats * MENDED_REPEATS.get(case.name, 3)]
    return collect(cases.build(tmp_path_factory.mktemp("advice")), *arguments, analysis="memory")


@pytest.mark.parametrize("case", cases.CASES, ids=lambda case: case.name)
def test_advice_is_earned_and_then_mended(profile, case):
    before, after = (
        [each for each in cases.advice_for(profile, entry) if each.id == case.advice] for entry in case.entries
    )
    assert len(before) == 1
    assert case.words in before[0].evidence + before[0].text
    assert 0 < before[0].gain_s < profile.elapsed_s
    assert after == []


def hot_loop(profile, entry):
    loops = (each for each in profile.regions.values() if Path(each.file or "").stem == entry and each.kind == "loop")
    return max(loops, key=lambda each: each.self_s)


@pytest.mark.parametrize(
    ("entry", "bounds"),
    [
        ("division_as_is", {"Divider"}),
        ("reduction_as_is", {"Dependence chain"}),
        ("structures_as_is", {"L2", "L3", "DRAM"}),
        ("faults_as_is", {"Page faults"}),
        ("width_mended", {"SP Vector FMA"}),
    ],
)
def test_the_limit_that_binds(profile, entry, bounds):
    assert profile.roofline.bottleneck(hot_loop(profile, entry).id).bound.name in bounds


def test_a_loop_at_its_roof_gets_no_busywork(profile):
    assert cases.advice_for(profile, "width_mended") == []


def test_a_true_dependence_is_the_reason_and_earns_no_simd(profile):
    loop = hot_loop(profile, "threads_as_is")
    assert "writes x" in profile.why_scalar(loop)
    assert loop.id not in profile.advice


def test_vector_facts(profile):
    narrow, mixed, scalar = (hot_loop(profile, f"{name}_as_is") for name in ("width", "precision", "aliasing"))
    assert (narrow.vector.isa, narrow.vector.lanes, narrow.vector.mask_use, narrow.data_types) == (
        "SSE",
        4,
        1,
        ("f32",),
    )
    assert "conversion" in mixed.traits
    assert scalar.vector is None


def test_the_report_has_chart_ranking_and_advice(profile, advisor):
    project = profile.result.folder.parent
    text = advisor("report", "roofline", "--top", 30, "--project-dir", project, cwd=project).stdout
    assert all(words in text for words in ("FLOP/byte", "DRAM", "To win", "scalar-math: It calls exp", "Saves at most"))
    chosen = advisor("report", "roofline", "--select", "division_as_is.c:8", "--project-dir", project, cwd=project)
    assert "Of its time" in chosen.stdout
    assert "scalar-math" not in chosen.stdout


def test_masked_lanes_are_left_out(profile):
    """Few machines have AVX-512, so a real loop's counts are given masks with a quarter of the lanes on."""
    loop, counts = hot_loop(profile, "width_as_is"), profile.tree.counts
    ran = profile.tree.executions(profile.tree.nodes_of(loop.id)).instruction
    rows = np.isin(counts.executions.instruction, ran[profile.code.instructions.lanes[ran] == 4])
    vector, none = counts.executions.take(rows), np.zeros(rows.sum())
    copies = counts.cells.copy[counts.cell_of_execution[rows]]
    masked = Profile(profile.result)
    amounts = Amounts(copies, profile.code.instructions.address[vector.instruction], vector.count, none, none)
    masked.merged.counts = replace(counts.shard, amounts=amounts)
    assert masked.regions[loop.id].self_flop == loop.self_flop / 4
    assert masked.regions[loop.id].vector.mask_use == 0.25
