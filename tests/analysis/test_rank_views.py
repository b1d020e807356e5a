"""Ranks together and alone."""

import shutil

import numpy as np
import pytest

from tui_advisor.analysis.shards import merge_counts, merge_surveys
from tui_advisor.project.counts import CountsShard
from tui_advisor.project.manifest import Image
from tui_advisor.project.survey import SurveyShard

TRIPS = 30_000_000  # of rank 0; rank 1 makes twice as many


@pytest.fixture(scope="module")
def profile(build, collect):
    program = build("running/ranks.c", compiler="mpicc.mpich")
    return collect(shutil.which("mpiexec.mpich"), "-n", 2, program, analysis="tripcounts")


def orbit(profile):
    return next(each for each in profile.regions.values() if (each.name, each.kind) == ("orbit", "loop"))


def test_counts_and_cpu_time_add_up_and_elapsed_time_is_the_average(profile):
    alone = [orbit(profile.of_ranks({rank})) for rank in (0, 1)]
    assert [each.iterations for each in alone] == [TRIPS, 2 * TRIPS]
    assert orbit(profile).iterations == 3 * TRIPS
    assert orbit(profile).total_s == pytest.approx(sum(each.total_s for each in alone))
    assert orbit(profile).elapsed_s == pytest.approx(sum(each.elapsed_s for each in alone) / 2)


def test_imbalance_names_the_slow_rank(profile):
    balance = profile.balance[orbit(profile).id]
    assert balance.slowest == 1
    assert balance.imbalance == pytest.approx(4 / 3, rel=0.2)
    assert profile.of_ranks({0}).balance == {}


def test_mpi_time_is_set_apart_and_charged_to_the_call(profile):
    assert profile.mpi_s > 0
    assert orbit(profile).mpi_s == 0
    in_mpi = profile.index.function_role[profile.tree.function_row] == "mpi"
    assert (profile.tree.end - np.arange(len(profile.tree)))[in_mpi].max() == 1


def test_merging_copies_of_a_shard_multiplies_it(profile):
    _, survey = max(profile.result.shards("survey", SurveyShard), key=lambda each: len(each[1].frames))
    one, many = (merge_surveys([(Image(1, rank=rank), survey) for rank in range(ranks)]).frames for ranks in (1, 40))
    assert np.array_equal(one.parent, many.parent)
    assert np.array_equal(40 * one.samples, many.samples)
    assert many.elapsed_s == pytest.approx(one.elapsed_s)
    _, counts = max(profile.result.shards("tripcounts", CountsShard), key=lambda each: len(each[1].runs))
    merged = merge_counts([counts] * 40)
    assert len(merged.copies) <= len(counts.copies)
    assert merged.runs.count.sum() == 40 * counts.runs.count.sum()
    for function in set(counts.copies.function.tolist()):
        one, many = (each.copies.entries[each.copies.function == function].sum() for each in (counts, merged))
        assert many == 40 * one


def test_of_many_ranks_the_one_with_a_conflict_of_its_own_is_read(build, collect, advisor):
    program = build("running/odd_rank.c")
    profile = collect(shutil.which("mpiexec.mpich"), "-n", 6, program, analysis="offload")
    loop = next(each for each in profile.regions.values() if (each.name, each.kind) == ("scatter", "loop"))
    assert profile.merged.traced_ranks == [4]
    assert profile.dependences[loop.id].verdict == "carried"
    assert profile.of_ranks({0, 1}).dependences[loop.id].verdict == "none"
    assert "rank 4 of 6" in advisor("report", "dependencies", cwd=profile.result.folder.parents[1]).stdout
