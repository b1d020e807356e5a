"""The projection of real programs."""

import itertools
import json
import shutil

import pytest

from tui_advisor.devices.targets import all_targets

GRID, LONG = 501 * 501 * 8, 300_000 * 8


def test_a_time_loop_keeps_its_arrays_on_the_device(ports):
    estimate = ports.estimate("steps")
    cost, [kernel] = estimate.cost, estimate.cost.kernels
    assert estimate.recommended
    assert (kernel.region, kernel.collapsed, kernel.threads, kernel.launches) == (ports.id("relax"), 2, 499 * 499, 400)
    # The second array goes in too: its edges are read but never written.
    assert (cost.to_device_bytes, cost.from_device_bytes) == (2 * GRID, GRID)
    assert all(each.resident for each in cost.transfers)
    assert cost.bytes_without_reuse == 400 * 2 * GRID
    assert cost.total_range.low < cost.total_s < cost.total_range.high


def test_host_code_between_kernels_forces_copies_and_is_named(ports):
    transfers = ports.transfers("exchange")
    assert (transfers["rate"].copies_in, transfers["rate"].copies_out) == (20, 20)
    assert transfers["rate"].forced_by == (ports.id("sweep"),)
    assert (transfers["heat"].to_device_bytes, transfers["heat"].from_device_bytes) == (LONG, 0)
    assert (transfers["total"].kind, transfers["total"].copies_out) == ("scalar", 20)
    assert ports.cost("exchange").host_s > 0.5 * ports.profile.regions[ports.id("sweep")].elapsed_s


def test_coalescing_is_judged_across_threads(ports):
    [rows], [columns] = ports.cost("rows").kernels, ports.cost("columns").kernels
    assert (rows.collapsed, rows.threads) == (1, 2048)
    assert rows.coalescing < 0.2 < 0.9 < columns.coalescing
    assert rows.kernel_s > 3 * columns.kernel_s
    assert columns.bounded_by == "trip-count"
    assert ports.cost("rows", coalesced=True).kernel_s == pytest.approx(columns.kernel_s, rel=0.1)


def test_a_histogram_queues_for_atomics_and_is_cleared_on_the_device(ports):
    cost = ports.cost("rounds")
    assert cost.kernels[0].bounded_by == "atomics"
    assert cost.kernels[0].operations["atomic"] == pytest.approx(100 * 300_000)
    assert cost.launches == 200
    assert ports.transfers("rounds")["count"].copies_in == 0


def test_short_kernels_lose_to_their_launches(ports):
    estimate = ports.estimate("tiny")
    assert (estimate.verdict, estimate.bounded_by, estimate.recommended) == ("not-profitable", "launch", False)
    assert ports.cost("tiny", hide_taxes=True).launch_s < 1e-5


def test_every_loop_has_a_reason_and_recommended_ones_never_overlap(ports):
    projection, tree = ports.projection(), ports.profile.tree
    assert all(each.reason for each in projection.estimates.values())
    assert (ports.estimate("sweep").verdict, ports.estimate("sweep").cost) == ("dependence", None)
    assert ports.estimate("relax").verdict == "inside"
    chosen = projection.program.regions
    assert set(chosen) == {key for key, each in projection.estimates.items() if each.recommended}
    covered = [set(tree.below(tree.nodes_of(region)).tolist()) for region in chosen]
    assert all(one.isdisjoint(other) for one, other in itertools.combinations(covered, 2))
    program = projection.program
    parts = program.host_s + program.cost.kernel_s + program.cost.transfer_s + program.cost.launch_s
    assert program.total_s == pytest.approx(parts)
    assert 1 < program.program_speedup < 1 / (1 - program.accelerated_fraction)


def test_the_answer_does_not_depend_on_vectorisation(ports, analyse):
    vectorised = analyse("ports.c", "-O3", "-march=native")
    for name in ("steps", "exchange", "rows", "rounds"):
        ours, theirs = ports.cost(name), vectorised.cost(name)
        assert theirs.kernel_s == pytest.approx(ours.kernel_s, rel=0.15), name
        assert theirs.to_device_bytes == pytest.approx(ours.to_device_bytes, rel=0.06), name
        assert theirs.launches == ours.launches, name


def test_nor_on_loads_that_the_compiler_hoisted_or_updates_that_it_fused(analyse):
    plain, tuned = analyse("rows.c", "-O1"), analyse("rows.c", "-O3")
    assert tuned.cost("nearest").kernel_s == pytest.approx(plain.cost("nearest").kernel_s, rel=0.25)
    for each in (plain, tuned):
        directives = each.projection().directives(each.id("spread"))
        assert [one.location.line for one in directives if one.purpose == "atomic"] == [21, 22]


def test_a_verdict_near_break_even_is_marginal(ports):
    cost = ports.cost("steps")
    break_even_us = 1e6 * cost.measured_s / cost.launches
    assert ports.estimate("steps", set={"launch_us": break_even_us}).verdict == "marginal"
    slow = {"to_device_gb_per_s": cost.to_device_bytes / cost.measured_s / 4e9}
    estimate = ports.estimate("steps", set=slow)
    assert (estimate.verdict, estimate.recommended) == ("marginal", False)
    assert "pinned" in estimate.reason


def test_a_gain_that_threads_would_beat_says_so(ports):
    cost = ports.cost("steps")
    if cost.node_s > 0.7 * cost.measured_s:
        pytest.skip("this host's other cores would not help")
    between_us = 1e6 * 0.75 * cost.measured_s / cost.launches
    projection = ports.projection(set={"launch_us": between_us})
    verdicts = {projection.estimate(ports.id(name)).verdict for name in ("steps", "relax")}
    assert "thread-instead" in verdicts


def test_what_the_card_cannot_do_is_said(ports):
    assert ports.estimate("steps", set={"memory_gib": 0.001}).verdict == "too-large"
    assert "FP64" in ports.estimate("steps", target="gen11_gt2").reason
    integrated = ports.cost("steps", target="gen11_gt2", precision="single")
    assert integrated.transfer_s == integrated.to_device_bytes == 0


def test_what_ifs_move_the_right_term(ports):
    cost = ports.cost("steps")
    assert ports.cost("steps", precision="single").to_device_bytes == cost.to_device_bytes / 2
    assert ports.cost("steps", pinned=True).transfer_s < cost.transfer_s / 2
    assert ports.cost("steps", set={"clock_mhz": 990}).kernel_s > 1.3 * cost.kernel_s
    assert ports.cost("steps", data_transfer="off").to_device_bytes is None
    assert ports.cost("relax", data_transfer="light").to_device_bytes >= 400 * GRID


def test_lower_accuracy_and_declarations_are_labelled(ports):
    low = ports.estimate("react", accuracy="low")
    assert low.cost.to_device_bytes is None
    assert "assumed parallel" in low.assumptions[0]
    assert ports.cost("react", accuracy="medium").to_device_bytes > 0
    assert ports.cost("react", accuracy="medium", assume_dependencies=True) is None
    sweep = frozenset([ports.id("sweep")])
    assert ports.transfers("exchange", set_parallel=sweep)["rate"].copies_out == 0
    assert ports.cost("sweep", set_parallel=sweep, set_dependency=sweep) is None


def test_every_target_gives_a_program_estimate(ports):
    found = ports.projection().on_targets(all_targets())
    order = [each.target.name for each in found]
    assert len(order) == len(all_targets())
    assert order.index("h100-sxm") < order.index("t4")
    assert all(each.program_speedup >= 1 for each in found)


def test_the_report_has_the_contract_keys(ports, advisor):
    project = ports.profile.result.folder.parent
    report = json.loads(
        advisor("report", "--format=json", "--target=a100", "--project-dir", project, cwd=project).stdout
    )
    assert report["offload"]["target"] == "a100-sxm"
    [row] = [each for each in report["regions"] if each["id"] == ports.id("steps")]
    keys = "recommended speedup node_speedup kernel_s total_s launches to_device_bytes from_device_bytes"
    keys += " bounded_by reason"
    assert all(row["offload"][key] is not None for key in keys.split())
    assert "offload" in [each["id"] for each in row["advice"]]
    text = advisor("report", "offload", "--project-dir", project, cwd=project).stdout
    assert "#pragma omp target data" in text


def test_an_openmp_team_makes_one_launch(analyse, tmp_path, ports):
    source = tmp_path / "ports.c"
    text = ports.source.read_text()
    text = text.replace("    double around;\n", "    double around;\n#pragma omp parallel for private(j, around)\n")
    for loop in ("        for (int i = 0; i < n; i++) { /* @rows", "        for (int j = 0; j < n; j++) { /* @columns"):
        text = text.replace(loop, "#pragma omp parallel for\n" + loop)
    source.write_text(text)
    threaded = analyse(source, "-fopenmp", env={"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"})
    ours, theirs = ports.cost("steps"), threaded.cost("steps")
    assert (theirs.launches, theirs.kernels[0].threads) == (400, 499 * 499)
    assert theirs.kernel_s == pytest.approx(ours.kernel_s, rel=0.1)
    assert [(each.launches, each.threads) for each in threaded.cost("columns").kernels] == [(10, 2048)]
    assert (theirs.to_device_bytes, theirs.from_device_bytes) == (2 * GRID, GRID)


@pytest.mark.skipif(not shutil.which("mpirun.openmpi"), reason="needs Open MPI")
def test_mpi_buffers_cross_at_each_call(analyse):
    launcher = "mpirun.openmpi --allow-run-as-root --oversubscribe -n 2 --mca pml ob1 --mca btl self,vader"
    launcher += " --mca oob_tcp_if_include lo"
    ranks = analyse("ranks.c", launcher=launcher.split(), compiler="mpicc.openmpi")
    transfers, cost = ranks.transfers("steps"), ranks.cost("steps")
    assert transfers["sent"].copies_out == pytest.approx(2 * 300, rel=0.05)
    assert transfers["received"].copies_in == pytest.approx(2 * 300, rel=0.05)
    assert transfers["strip"].resident
    assert ranks.transfers("steps", gpu_aware_mpi=True)["sent"].copies_out == 0
    assert ranks.cost("steps", ranks_per_gpu=1).kernel_s == pytest.approx(cost.kernel_s / 2, rel=0.05)
    assert ranks.cost("steps", set_parallel=frozenset([ranks.id("steps")])).launches == cost.launches == 3 * 2 * 300
    assert any("2 ranks share one GPU" in note for note in ranks.projection().notes)
