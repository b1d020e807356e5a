"""Both ways of launching, under Open MPI and MPICH."""

import os
import shutil
import subprocess

import pytest

from tui_advisor.analysis.profile import Profile
from tui_advisor.collect.launchers import chosen_ranks, inside_launcher, rank_list
from tui_advisor.collect.recovery import recover
from tui_advisor.project.store import Project

OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


class Cluster:
    def __init__(self, flavour, build, advisor_command, folder):
        self.program = build("running/ranks.c", compiler=f"mpicc.{flavour}")
        self.mpirun = [shutil.which(f"mpiexec.{flavour}"), "-n", "2"]
        self.advisor, self.folder = advisor_command, folder

    def run(self, *command):
        environment = os.environ | OPEN_MPI
        return subprocess.run(
            command, cwd=self.folder, env=environment, input="", capture_output=True, text=True, timeout=120
        )

    def inside(self, *arguments):
        return self.run(*self.mpirun, *self.advisor, *arguments)

    def result(self):
        recover(self.folder / "advisor-project")
        assert not list((self.folder / "advisor-project").glob(".launch-*"))
        return Project.open(self.folder / "advisor-project").result()

    def iterations(self, rank):
        regions = Profile(self.result().of_ranks({rank})).regions.values()
        return next(region.iterations for region in regions if (region.name, region.kind) == ("orbit", "loop"))


@pytest.fixture(params=["openmpi", "mpich"])
def cluster(request, build, advisor_command, tmp_path):
    return Cluster(request.param, build, advisor_command, tmp_path)


def test_the_collector_starts_the_launcher(cluster):
    done = cluster.run(
        *cluster.advisor, "collect", "tripcounts", "--ranks", "1", "--", *cluster.mpirun, cluster.program
    )
    assert (done.returncode, done.stdout[:4]) == (0, "sum ")
    assert cluster.result().ranks == [1] and cluster.result().complete
    assert cluster.iterations(1) == 60_000_000


def test_the_launcher_starts_a_collector_for_each_rank(cluster):
    for analysis in ("survey", "tripcounts"):
        done = cluster.inside("collect", analysis, "--", cluster.program)
        assert (done.returncode, done.stdout[:4]) == (0, "sum "), done.stderr
    result = cluster.result()
    assert (result.name, result.ranks, result.complete) == ("r001", [0, 1], True)
    assert [cluster.iterations(rank) for rank in (0, 1)] == [30_000_000, 60_000_000]
    assert Profile(result).machine.host.threads == len(os.sched_getaffinity(0))


def test_a_second_pass_is_refused_inside_a_launch(cluster):
    done = cluster.inside("collect", "tripcounts", "--", cluster.program)
    assert done.returncode and "mpirun -n 2 tui-advisor collect survey" in done.stderr and "sum" not in done.stdout


def test_a_rank_that_dies_is_reported_and_all_data_is_kept(cluster):
    assert cluster.inside("collect", "survey", "--", cluster.program, "crash").returncode
    result = cluster.result()
    assert (result.ranks, result.complete, result.main_pass.exit_status) == ([0, 1], False, 139)
    assert any("Ended early" in event.text for event in result.main_pass.events)


def test_a_rank_without_the_agent_is_reported(build, advisor_command, tmp_path):
    cluster = Cluster("mpich", build, advisor_command, tmp_path)
    collected = [*cluster.advisor, "collect", "survey", "--", cluster.program]
    assert cluster.run(cluster.mpirun[0], "-n", "1", *collected, ":", "-n", "1", cluster.program).returncode == 0
    assert cluster.result().ranks == [0]
    assert any("never loaded in rank 1" in event.text for event in cluster.result().main_pass.events)


@pytest.mark.parametrize(
    ("variables", "is_rank"),
    [
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "8"}, False),
        ({"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1"}, False),
        ({"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "8", "SLURM_PTY_PORT": "4000"}, False),
        ({"SLURM_PROCID": "3", "SLURM_STEP_NUM_TASKS": "8"}, True),
    ],
)
def test_a_batch_script_or_an_interactive_shell_is_no_rank(monkeypatch, variables, is_rank):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert bool(inside_launcher()) == is_rank


def test_lists_of_ranks():
    assert rank_list(chosen_ranks("9-9999999,0,4-6,5", 11)) == "ranks 0,4-6,9-10"


def test_roofs_come_from_the_node_where_the_ranks_ran(build, advisor_command, tmp_path):
    cluster = Cluster("mpich", build, advisor_command, tmp_path)
    node = ["unshare", "--map-root-user", "--uts", "sh", "-c", 'hostname node7 && echo "$2" >> ran && exec "$@"', "-"]
    if cluster.run(*node, "true").returncode:
        pytest.skip("cannot change the host name")
    cluster.run(*cluster.advisor, "collect", "survey", "--", *cluster.mpirun, *node, build("running/job.c"))
    assert "node7" in cluster.result().main_pass.hosts
    assert Profile(cluster.result()).machine and "-m" in (tmp_path / "ran").read_text().split()
