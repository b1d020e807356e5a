"""The one entry to collection: plans the passes that a request needs, runs them and stores them."""

import os
import shlex
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from tui_advisor.addresses import stable_id
from tui_advisor.collect.gpu import routing
from tui_advisor.collect.launch import PREFIX, Launch, Plan
from tui_advisor.collect.launchers import chosen_ranks, forwarding, inside_launcher, may_leave_this_node
from tui_advisor.collect.likeness import files_of, obstacle_to_joining, threading_variables, work_of
from tui_advisor.collect.options import Request
from tui_advisor.collect.passes import ANALYSES, PASSES, Collector, collector_class
from tui_advisor.collect.process import Ending, Supervisor, agent_variables, stop_remaining, users_environment
from tui_advisor.collect.program import describe_program
from tui_advisor.collect.recording import LEAST_SAMPLES, Recording
from tui_advisor.collect.recovery import recover
from tui_advisor.collect.steps import plan_steps
from tui_advisor.collect.streams import Input, logged_output
from tui_advisor.collect.survey import Sampling
from tui_advisor.errors import AdvisorError
from tui_advisor.project.files import unique_name
from tui_advisor.project.result import Result
from tui_advisor.project.store import Project

Stage = Literal["preparing", "running", "reading", "roofs", "done"]

_WORTH_AN_ESTIMATE_S = 10.0
_LATE_RANKS_S = 3.0  # in which the collectors of one launch are expected to have started


@dataclass(frozen=True)
class Progress:
    analysis: str
    title: str
    step: int  # from 1
    steps: int
    stage: Stage = "preparing"
    elapsed_s: float = 0.0  # of the program in this pass
    expected_s: float | None = None
    output_path: Path | None = None  # where the program's output is going, while it runs
    message: str = ""  # to be shown once

    @property
    def fraction(self) -> float | None:
        return min(self.elapsed_s / self.expected_s, 0.99) if self.expected_s else None


@dataclass(frozen=True)
class Outcome:
    result: Result | None  # None if it was stopped before any pass ran, and in all ranks but the last to end
    exit_status: int  # the program's
    interrupted: bool


class Session:
    def __init__(
        self, project: Project, request: Request, on_progress: Callable[[Progress], None] = lambda _: None
    ) -> None:
        self._project, self._request, self._on_progress = project, request, on_progress
        self._supervisor = Supervisor()
        self._rank = inside_launcher()
        self._environment = {**users_environment(), **request.environment}
        if routing.asks_for_cpu(self._environment) and request.analyses != ("gpu",):
            self._request = replace(request, options=replace(request.options, force_cpu=True))
        self._progress = Progress("", "", 0, 0)
        self._result: Result | None = None

    def cancel(self) -> None:
        """Stops the program, and keeps what was gathered. Safe from any thread."""
        self._supervisor.cancel()

    def run(self) -> Outcome:
        request, rank = self._request, self._rank
        self._project.require_writable()
        variables = routing.kernel_variables(request.options, self._environment)
        if message := routing.overrides(variables, self._environment):
            self._tell(message=message)
        self._environment |= variables
        program = describe_program(request.command, os.path.abspath(request.cwd or "."), self._environment)
        threading = threading_variables(self._environment)
        self._plan = Plan("", program, request.options, None, threading, rank.size if rank else None)
        self._chosen = chosen_ranks(request.options.ranks, rank.size if rank else 0)
        try:
            with self._supervisor.handling_signals():
                if rank:
                    return self._run_as_rank(rank.number, rank.job)
                recover(self._project.path)
                return self._run_passes(*self._choose_passes())
        except BrokenExecutor:
            raise AdvisorError(
                "Decoding the program was stopped, by a signal or for lack of memory.",
                "What was gathered is kept: `tui-advisor report` stores it, and --resume goes on from there.",
            ) from None

    def _choose_passes(self) -> tuple[list[str], str]:
        """The passes to run, and why earlier ones could not be used. Sets the result that they join."""
        asked = [name for analysis in self._request.analyses for name in ANALYSES[analysis]]
        needed = {need for name in asked for need in (*PASSES[name].needs, name)}
        remark = ""
        joins = self._request.resume or ("survey" in needed and "survey" not in asked)
        if joins and self._project.result_names():
            with suppress(AdvisorError):  # a damaged result is no reason not to collect
                newest = self._project.result()
                if obstacle := obstacle_to_joining(newest, self._plan, self._project.settings.search_dirs):
                    remark = f"Result {newest.name} {obstacle}."
                else:
                    self._result = newest
        done = {name for name, one in self._result.passes.items() if not one.differs} if self._result else set()
        missing = needed - done if self._request.resume else needed - (done - set(asked))
        return [name for name in PASSES if name in missing], remark

    def _run_passes(self, passes: list[str], remark: str) -> Outcome:
        status = self._result.main_pass.exit_status or 0 if self._result else 0
        detached = self._request.streams == "detached"
        with closing(Input(detached=detached, once=len(passes) == 1)) as stdin:
            for step, analysis in enumerate(passes, 1):
                self._begin(analysis, step, len(passes))
                if step > 1 or self._request.resume:
                    self._guard_files()
                if message := remark if step == 1 and remark else self._estimate(passes[step - 1 :], step):
                    self._tell(message=message)
                launch = Launch(self._project.path / f"{PREFIX}{unique_name()}")
                launch.create()
                with launch.attended(), launch.discarded_once_stored():
                    plan = self._prepare(launch, analysis)
                    if self._supervisor.stopped_by:
                        break
                    shared = self._request.streams == "shared" and step == len(passes)
                    ending = self._run_program(launch, plan, stdin, shared)
                    if ending.interrupted:
                        stop_remaining(launch.scratch)
                    self._store(launch, plan)
                status = ending.status
                if ending.interrupted or self._failed_at_once(status):
                    return Outcome(self._result, status or 128 + (self._supervisor.stopped_by or 0), ending.interrupted)
                passes[step:] = self._what_follows(analysis, passes[step:])
        stopped_by = self._supervisor.stopped_by
        return Outcome(self._result, 128 + stopped_by if stopped_by else status, bool(stopped_by))

    def _what_follows(self, analysis: str, planned: list[str]) -> list[str]:
        """A program that already uses a GPU is traced, and its host's waiting is not projected onto another."""
        result, options = self._result, self._request.options
        if not result or not ("offload" in self._request.analyses or options.force_cpu or options.profile_jit):
            return planned
        if analysis == "survey" and routing.worth_tracing(result):
            return ["gpu", *planned]
        if analysis == "gpu" and routing.ran_on_device(result, options):
            self._tell(message="The program already runs kernels on a device, so they were traced and not projected.")
            return []
        return planned

    def _run_as_rank(self, rank: int, job: str) -> Outcome:
        """The first collector to arrive prepares for all, and the last to end stores the pass."""
        asked = [name for analysis in self._request.analyses for name in ANALYSES[analysis]]
        if len(set(asked)) > 1:
            raise self._one_pass_only(asked, "")
        if not self._chosen:
            raise AdvisorError(f"This launch has none of the ranks {self._request.options.ranks}.", "Check --ranks.")
        if rank not in self._chosen:
            program = self._plan.program
            ending = self._supervisor.run(program.command, program.cwd, self._environment, None, None, lambda _: None)
            return Outcome(None, ending.status, ending.interrupted)
        if rank != self._chosen[0]:
            self._on_progress = lambda _: None
        self._begin(asked[0], 1, 1)
        launch = Launch(self._project.path / f"{PREFIX}{stable_id(job, asked[0]):x}")
        leads = launch.create()
        with launch.attended(), closing(Input(detached=False, once=True)) as stdin:
            launch.note_start(rank)
            plan = self._lead(launch) if leads else self._follow(launch)
            ending = self._run_program(launch, plan, stdin, shared=True)
            if self._is_last(launch, plan) and launch.claim():
                with launch.discarded_once_stored():
                    self._store(launch, plan)
                return Outcome(self._result, ending.status, ending.interrupted)
        return Outcome(None, ending.status, ending.interrupted)

    def _lead(self, launch: Launch) -> Plan:
        try:
            recover(self._project.path)
            passes, remark = self._choose_passes()
            if len(passes) > 1:
                raise self._one_pass_only(passes, remark)
            return self._prepare(launch, self._progress.analysis)
        except AdvisorError as error:
            launch.refuse(error)
            raise
        except BaseException:
            launch.refuse(AdvisorError("The rank that prepares the pass failed.", "See its output."))
            raise

    def _follow(self, launch: Launch) -> Plan:
        delay = 0.01
        while not (plan := launch.plan()):
            if refusal := launch.refusal():
                raise refusal
            if self._supervisor.stopped_by:
                raise AdvisorError("The launch was stopped before the program started.", "See the other ranks' output.")
            time.sleep(delay := min(1.5 * delay, 1.0))
        self._result = self._project.result(plan.result) if plan.result else None
        return plan

    def _is_last(self, launch: Launch, plan: Plan) -> bool:
        """Not every rank need have a collector, so those that have not started are waited for only briefly."""
        while True:
            started, ended = launch.started_and_ended()
            if ended < started or started >= len(self._chosen) or time.time() > plan.started + _LATE_RANKS_S:
                return ended == started
            time.sleep(0.05)

    def _one_pass_only(self, passes: list[str], remark: str) -> AdvisorError:
        launcher = "srun" if "SLURM_STEP_ID" in os.environ and "OMPI_COMM_WORLD_RANK" not in os.environ else "mpirun"
        start = f"{launcher} -n {self._plan.ranks} tui-advisor collect"
        rest = shlex.join([f"--project-dir={self._project.path}", "--", *self._request.command])
        return AdvisorError(
            f"This needs {len(passes)} runs, and a rank cannot start twice in one launch. {remark}".strip(),
            "\n".join(["Use these lines instead:", *(f"  {start} {name} {rest}" for name in passes)]),
        )

    def _begin(self, analysis: str, step: int, steps: int) -> None:
        survey = work_of(self._result, "survey") if self._result else None
        expected_s = survey.elapsed_s * PASSES[analysis].slowdown if survey else None
        self._progress = Progress(analysis, PASSES[analysis].title, step, steps, expected_s=expected_s)
        self._tell()

    def _tell(self, stage: Stage | None = None, message: str = "") -> None:
        self._progress = replace(self._progress, stage=stage or self._progress.stage)
        self._on_progress(replace(self._progress, message=message))

    def _estimate(self, remaining: list[str], step: int) -> str:
        survey = work_of(self._result, "survey") if self._result else None
        if not survey or survey.elapsed_s < _WORTH_AN_ESTIMATE_S or (step > 1 and "tripcounts" not in remaining):
            return ""
        times = [f"{PASSES[name].title} {_duration(survey.elapsed_s * PASSES[name].slowdown)}" for name in remaining]
        return (
            f"The survey took {_duration(survey.elapsed_s)}. Expect about: {'; '.join(times)}. "
            "If you stop now, --resume goes on from here."
        )

    def _guard_files(self) -> None:
        options = self._request.options
        if not self._result or options.rerun_ok or options.before_each:
            return
        files = files_of(self._result)
        if files.hazards:
            (file, deed), others = next(iter(files.hazards.items())), len(files.hazards) - 1
            cause = f"The program {deed} {file}{f' (and {others} more)' if others else ''}"
        elif not files.complete:
            cause = "The program used too many files to follow"
        else:
            return
        raise AdvisorError(
            f"{cause}, so running it again could hurt your data. The survey is kept as {self._result.name}.",
            "Add --resume, and either --before-each COMMAND to put the files back before each pass, or --rerun-ok.",
        )

    @cached_property
    def _steps(self) -> bytes:
        return plan_steps(self._plan.program, self._request.options, self._project.settings.search_dirs)

    def _collector(self, launch: Launch, analysis: str) -> Collector:
        search_dirs = self._project.settings.search_dirs
        return collector_class(analysis)(launch.scratch, self._result, self._request.options, search_dirs)

    def _prepare(self, launch: Launch, analysis: str) -> Plan:
        program = self._plan.program
        launch.make_scratch(shared=bool(self._rank) or may_leave_this_node(program.command))
        if self._steps:
            (launch.scratch / "steps").write_bytes(self._steps)
        if command := self._request.options.before_each:
            with open(os.devnull) as nothing, logged_output(launch.output_path) as log:
                ending = self._supervisor.run(
                    ["/bin/sh", "-c", command], program.cwd, self._environment, nothing.fileno(), log, lambda _: None
                )
            if ending.status and not self._supervisor.stopped_by:
                said = launch.output_path.read_text(errors="replace").strip()[-200:]
                raise AdvisorError(f"--before-each ended with status {ending.status}. {said}", "Mend it, and --resume.")
        variables = dict(self._collector(launch, analysis).prepare())
        joined = self._result.name if self._result else None
        plan = replace(self._plan, analysis=analysis, result=joined, variables=variables, started=time.time())
        launch.publish(plan)
        return plan

    def _run_program(self, launch: Launch, plan: Plan, stdin: Input, shared: bool) -> Ending:
        collector, rank = self._collector(launch, plan.analysis), self._rank.number if self._rank else 0
        variables = agent_variables(collector.library, launch.scratch, plan.options, self._environment) | plan.variables
        command = forwarding(self._request.command, variables, self._environment)
        self._progress = replace(self._progress, output_path=None if shared else launch.output_path)

        def tick(elapsed_s: float) -> None:
            self._progress = replace(self._progress, elapsed_s=elapsed_s)
            self._tell("running")

        launch.note_start(rank)
        output = nullcontext() if shared else logged_output(launch.output_path)
        with collector.watching(), stdin.opened() as source, output as sink:
            environment = self._environment | variables
            ending = self._supervisor.run(command, self._plan.program.cwd, environment, source, sink, tick)
        ending = replace(ending, input_signature=stdin.signature)
        launch.note_ending(rank, ending)
        return ending

    def _store(self, launch: Launch, plan: Plan) -> None:
        self._tell("reading")
        recording = Recording(self._project, launch, plan, self._environment)
        # With its streams, `collect` promises the program's own exit status too.
        refuse_short = self._request.streams != "shared"
        self._result = recording.store(refuse_short=refuse_short, on_roofs=lambda: self._tell("roofs"))
        self._tell("done")

    def _failed_at_once(self, status: int) -> bool:
        sampling = self._result.document("sampling", Sampling) if self._result else None
        return bool(status and self._request.streams != "shared" and sampling and sampling.samples < LEAST_SAMPLES)


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
