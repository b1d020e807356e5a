"""MPI launchers and Slurm: whether one started us, and how to get the agent through one that we start."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tui_advisor.errors import AdvisorError

# Rank and size, the innermost launcher's first: mpirun may itself run under Slurm. A batch script has a SLURM_PROCID,
# but no step.
RANK_VARIABLES = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
_JOB_VARIABLES = ("PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PMI_JOBID", "SLURM_JOB_ID", "SLURM_STEP_ID")
_LAUNCHER = re.compile(r"(mpirun|mpiexec|orterun|prterun|srun)([._]\w+)*")
_DAEMON = re.compile(r"orted|prted?|hydra_\w+|pmi_proxy|slurmstepd")
_PREFIX_COMMANDS = {"env", "nice", "nohup", "numactl", "stdbuf", "taskset", "time", "timeout"}
_RANK_LIST = re.compile(r"\d{1,7}(-\d{1,7})?(,\d{1,7}(-\d{1,7})?)*", re.ASCII)


@dataclass(frozen=True)
class Rank:
    number: int
    size: int
    job: str  # the same in all ranks of one launch


def inside_launcher() -> Rank | None:
    """Our own place, if mpirun or srun started us."""
    for number, size in RANK_VARIABLES:
        if os.environ.get(number, "").isdecimal() and os.environ.get(size, "").isdecimal():
            # An interactive shell, or a lone task with no MPI behind it, can run a program as often as it likes.
            alone = os.environ[size] == "1" and "PMIX_RANK" not in os.environ
            if number == "SLURM_PROCID" and (alone or "SLURM_PTY_PORT" in os.environ):
                return None
            job = [os.environ.get(name, "") for name in _JOB_VARIABLES]
            return Rank(int(os.environ[number]), int(os.environ[size]), " ".join([*job, _hydra_control_port()]))
    return None


def _hydra_control_port() -> str:
    """MPICH's launcher names no job in the environment, but gives its proxies on all nodes the same address."""
    pid = os.getppid()
    with suppress(OSError):
        while pid > 1:
            arguments = Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")
            for option in {b"--control-port", b"--upstream-port"}.intersection(arguments[:-1]):
                return os.fsdecode(arguments[arguments.index(option) + 1])
            pid = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
    return ""


def is_launcher(path: str) -> bool:
    return bool(_LAUNCHER.fullmatch(os.path.basename(path)))


def is_infrastructure(path: str) -> bool:
    """Whether a process belongs to the launcher and not to the job."""
    return is_launcher(path) or bool(_DAEMON.fullmatch(os.path.basename(path)))


def may_leave_this_node(command: Sequence[str]) -> bool:
    return any(map(is_launcher, command)) or os.environ.get("SLURM_JOB_NUM_NODES", "1") != "1"


def forwarding(command: Sequence[str], variables: Iterable[str], environment: Mapping[str, str]) -> list[str]:
    """The command, changed to pass these variables to other nodes. Only Open MPI's launcher must be told."""
    words = command if os.path.basename(command[0]) in _PREFIX_COMMANDS else command[:1]
    at = next((index for index, word in enumerate(words) if is_launcher(word)), None)
    if at is None or not _is_open_mpi(command[at], environment):
        return list(command)
    exports = [word for name in variables for word in ("-x", name)]
    changed = [*command[: at + 1], *exports]
    for word in command[at + 1 :]:
        changed += [word, *exports] if word == ":" else [word]
    return changed


def _is_open_mpi(launcher: str, environment: Mapping[str, str]) -> bool:
    if "OMPI_MCA_mca_base_env_list" in environment:  # which Open MPI refuses to combine with -x
        return False
    try:
        done = subprocess.run([launcher, "--version"], env=environment, input=b"", capture_output=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return b"Open MPI" in done.stdout or b"OpenRTE" in done.stdout


def chosen_ranks(text: str, size: int) -> list[int]:
    """Those of a launch's ranks that a list such as "0,4-7" names; all if it is empty."""
    if text and not _RANK_LIST.fullmatch(text):
        raise AdvisorError(f"{text!r} is not a list of ranks.", "Write it as 0 or 0,4-7.")
    spans = [[int(end) for end in span.split("-")] for span in text.split(",") if span] or [[0, size]]
    return sorted({rank for span in spans for rank in range(span[0], min(span[-1] + 1, size))})


def rank_list(ranks: Iterable[int]) -> str:
    """As "rank 3" or "ranks 0,4-7"."""
    spans: list[list[int]] = []
    for rank in sorted(ranks):
        if spans and spans[-1][-1] == rank - 1:
            spans[-1][1:] = [rank]
        else:
            spans.append([rank])
    listed = ",".join("-".join(map(str, span)) for span in spans[:12]) + ",..." * (len(spans) > 12)
    return f"rank {listed}" if listed.isdecimal() else f"ranks {listed}"
