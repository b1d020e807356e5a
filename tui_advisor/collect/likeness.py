"""Whether passes did the same work, so that one's counts may be divided by another's times."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from tui_advisor.collect.codemap import open_module
from tui_advisor.collect.launch import Plan
from tui_advisor.collect.reruns import Files
from tui_advisor.collect.survey import Sampling
from tui_advisor.errors import AdvisorError
from tui_advisor.libraries import Role, role_of
from tui_advisor.project.result import Result
from tui_advisor.project.settings import SearchDir

_THREADING_VARIABLES = (
    "OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS",
)  # fmt: skip

# How a pass's time may compare with the survey's. Shared machines are noisy, so the limits are wide, unless the
# program is known to have started from other files. Nothing bounds what tracing may cost.
_USUAL_RATIOS = (0.4, 5.0)
_SUSPECT_RATIOS = (0.75, 1.8)
_NOISE_S = 0.1


@dataclass(frozen=True)
class Work:
    """Each pass's document "work-ANALYSIS"."""

    status: int | None
    interrupted: bool
    elapsed_s: float
    cpu_s: float
    ranks: int | None
    input_signature: str | None
    threading: dict[str, str]


def threading_variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: environment[name] for name in _THREADING_VARIABLES if name in environment}


def work_of(result: Result, analysis: str) -> Work | None:
    return result.document(f"work-{analysis}", Work)


def files_of(result: Result) -> Files:
    return result.document("files", Files) or Files()


def obstacle_to_joining(result: Result, plan: Plan, search_dirs: Sequence[SearchDir]) -> str | None:
    """Why a new pass could not be added to this result, as far as is known before it runs."""
    before, now = result.program, plan.program
    survey, work = result.passes.get("survey"), work_of(result, "survey")
    if (before.command, before.cwd) != (now.command, now.cwd):
        return "is of another command"
    if not survey or not work or work.interrupted:
        return "has no whole survey"
    if before.key != now.key:
        return f"is of an earlier build of {now.command[0]}"
    for row in result.code.modules.rows():
        with suppress(AdvisorError):  # one that the program makes and removes again is no obstacle
            if open_module(row.path, search_dirs).key != row.key:
                return f"is of an earlier build of {row.path}"
    if work.threading != plan.threading or (plan.ranks and work.ranks != plan.ranks):
        return "ran with another number of threads or ranks"
    if any(
        survey.options.get(name) != getattr(plan.options, name) for name in ("start_paused", "steps", "then", "ranks")
    ):
        return "was collected with another --start-paused, --steps or --ranks"
    # Advisor's recipes give --profile-jit to the counting pass alone. It matters only where kernels can be generated.
    sampling = result.document("sampling", Sampling)
    generates = not sampling or any(role_of(path) == Role.GPU for path in sampling.modules)
    routing = ("force_cpu", "profile_jit") if generates else ("force_cpu",)
    if any(bool(survey.options.get(name)) != getattr(plan.options, name) for name in routing):
        return "was collected with another --force-cpu or --profile-jit"
    if changed := files_of(result).changed_input():
        return f"read an earlier version of {changed}"
    return None


def difference(result: Result, plan: Plan, work: Work) -> str:
    """How a pass that has just run differed from the result's survey; "" if in nothing that can be seen."""
    survey = work_of(result, "survey")
    if not survey or plan.analysis == "gpu":  # a trace has times of its own
        return ""
    files = files_of(result)
    if work.interrupted:
        return "it was stopped early"
    if work.status != survey.status:
        return f"it ended with status {work.status}, and the survey with {survey.status}"
    if work.ranks != survey.ranks:
        return "it had another number of ranks"
    if work.input_signature != survey.input_signature:
        return "it read other input from stdin"
    if not plan.options.before_each and (changed := files.changed_input()):
        return f"{changed} changed in between"
    read_back = any(deed != "appended to" for deed in files.hazards.values()) and not plan.options.before_each
    least, most = _SUSPECT_RATIOS if read_back else _USUAL_RATIOS
    timed = work_of(result, "gpu") or survey  # only the first run of an OpenCL program compiles its kernels
    pairs = ((work.cpu_s, timed.cpu_s), (work.elapsed_s, timed.elapsed_s))
    shorter = all(now + _NOISE_S < least * before for now, before in pairs)
    longer = plan.analysis == "tripcounts" and all(now - _NOISE_S > most * before for now, before in pairs)
    return f"it took {work.cpu_s:.2f} s of CPU time, and the survey {survey.cpu_s:.2f} s" if shorter or longer else ""
