"""Turns what the agents left of a launch into a stored pass, with what the user should know about it."""

import shutil
import signal
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict

from tui_advisor.collect.images import ProcessImage, read_images
from tui_advisor.collect.launch import Launch, Plan
from tui_advisor.collect.launchers import chosen_ranks, is_infrastructure, rank_list
from tui_advisor.collect.likeness import Work, difference
from tui_advisor.collect.node_roofs import machine_of, ran_here
from tui_advisor.collect.passes import PASSES, collector_class
from tui_advisor.collect.process import Ending
from tui_advisor.collect.survey import Sampling, SurveyCollector
from tui_advisor.devices.roofs import Machine
from tui_advisor.errors import AdvisorError
from tui_advisor.project.files import writing
from tui_advisor.project.manifest import Image
from tui_advisor.project.result import Result
from tui_advisor.project.store import Project
from tui_advisor.project.writer import PassWriter

LEAST_SAMPLES = 20
_UNSEEN_SHARE = 0.2  # of the CPU time, past which the user is told that it was not sampled
_NO_AGENT = "statically linked or set-uid, or started with LD_PRELOAD cleared"


class Recording:
    """`environment` is the program's, and None where no command may be run to measure roofs."""

    def __init__(self, project: Project, launch: Launch, plan: Plan, environment: Mapping[str, str] | None) -> None:
        self._project, self._launch, self._plan, self._environment = project, launch, plan, environment
        self._into = project.result(plan.result) if plan.result else None
        self._endings = launch.endings()
        self._all_ended = launch.started_and_ended()[0] == len(self._endings) > 0
        self._every_image = read_images(launch.scratch)
        self._images = [image for image in self._every_image if not is_infrastructure(image.executable)]
        self._ranks = plan.ranks or max((image.ranks or 0 for image in self._images), default=0) or None
        self._ended = max((ending.ended for ending in self._endings.values()), default=0) or max(
            (file.stat().st_mtime for file in launch.scratch.glob("images/*/*")), default=plan.started
        )

    @property
    def _failure(self) -> Ending | None:
        """The first rank to fail, since the launcher then stops the others."""
        failures = (ending for ending in self._endings.values() if ending.status)
        return min(failures, key=lambda ending: ending.ended, default=None)

    @property
    def _status(self) -> int | None:
        return self._failure.status if self._failure else 0 if self._all_ended else None

    @property
    def _interrupted(self) -> bool:
        return not self._all_ended or any(ending.interrupted for ending in self._endings.values())

    def store(self, *, refuse_short: bool = False, on_roofs: Callable[[], None] = lambda: None) -> Result:
        plan = self._plan
        if not self._images:
            raise self._never_loaded()
        search_dirs = self._project.settings.search_dirs
        collector = collector_class(plan.analysis)(self._launch.scratch, self._into, plan.options, search_dirs)
        with self._project.write_pass(plan.analysis, self._into or plan.program) as writer:
            writer.manifest.started = plan.started
            writer.manifest.options = {**asdict(plan.options), "cwd": plan.program.cwd}
            kept = []
            for image in self._images:
                for shard in collector.harvest(image):
                    kept.append(image)
                    facts = (image.executable, image.recorded_s(self._ended), image.ending != "killed", shard.facts)
                    writer.add_shard(Image(image.pid, image.host, image.rank, shard.thread, *facts), shard.tables)
            if isinstance(collector, SurveyCollector):
                self._judge_sampling(writer, collector.sampling, refuse_short)
            collector.finish(writer)
            for note in dict.fromkeys(note for image in self._images for note in image.notes):
                writer.event("warning", f"{PASSES[plan.analysis].title}: {note}")
            for event in collector.events():
                writer.event(event.level, event.text)
            self._describe(writer, kept, collector.can_pause)
            if not self._interrupted and not (self._into and self._into.document("roofs", Machine)):
                on_roofs()
                self._add_roofs(writer)
            if self._launch.output_path.exists():
                with writing(self._project.path):
                    shutil.copyfile(self._launch.output_path, writer.output_path)
            return writer.commit()

    def _never_loaded(self) -> AdvisorError:
        name = self._plan.program.command[0]
        if self._status and not self._interrupted:
            output = self._launch.output_path.read_bytes() if self._launch.output_path.exists() else b""
            said = " ".join(output.decode(errors="replace").replace("--", "").split())[:300]
            return AdvisorError(
                f"{name} ended with status {self._status} before the program started{': ' + said if said else '.'}",
                "Check that the command runs alone.",
            )
        if self._plan.options.ranks:
            return AdvisorError(f"No process had one of the ranks {self._plan.options.ranks}.", "Check --ranks.")
        return AdvisorError(
            f"The agent never started in {name}: the program is {_NO_AGENT}, or {self._launch.scratch.parent} is full.",
            "Link it dynamically and keep its environment; or set TMPDIR to a folder with room.",
        )

    def _judge_sampling(self, writer: PassWriter, sampling: Sampling, refuse_short: bool) -> None:
        paused = any(image.pauses for image in self._images)
        whole_s = sum(ending.cpu_s for ending in self._endings.values())
        unseen_s = 0 if paused or self._ranks or self._interrupted else whole_s - sampling.cpu_s
        unseen = unseen_s > 0.1 + 0.003 * len(self._images) + _UNSEEN_SHARE * whole_s
        cause = f"The run gave only {sampling.samples} samples, and a profile needs at least {LEAST_SAMPLES}."
        cure = "Give the program a larger input, so that it computes for a second or more."
        if unseen:
            cause = f"{unseen_s:.2f} s of {whole_s:.2f} s of CPU time were spent where the agent never loaded."
            cure = f"A program that the command starts is {_NO_AGENT}."
        elif self._plan.options.steps:
            cure = "Name more iterations with --steps, and check that the loop makes that many."
        elif paused:
            cure = "Recording was paused: call __itt_resume() before the work, or leave out --start-paused."
        if sampling.samples >= LEAST_SAMPLES:
            if unseen:
                writer.event("warning", f"{cause} {cure}")
        elif refuse_short and self._status == 0:
            raise AdvisorError(cause, cure)
        elif not self._status or unseen:
            writer.event("error", f"{cause} {cure}")
        else:
            writer.event("warning", f"{cause} The program may have failed early: see `tui-advisor report log`.")

    def _describe(self, writer: PassWriter, kept: Sequence[ProcessImage], can_pause: bool) -> None:
        manifest, images, title = writer.manifest, self._images, PASSES[self._plan.analysis].title
        # A launcher's own start-up is no part of the program's time.
        timed = [image for image in images if image.rank is not None] or images
        span_s = max(image.ended or self._ended for image in timed) - min(image.started for image in timed)
        manifest.elapsed_s = span_s = max(span_s, 0)
        manifest.exit_status, manifest.ranks = self._status, self._ranks
        cpu_s = (
            sum(image.cpu_s or 0 for image in images) if self._ranks else sum(e.cpu_s for e in self._endings.values())
        )
        signature = self._endings[min(self._endings)].input_signature if self._endings else None
        work = Work(self._status, self._interrupted, span_s, cpu_s, self._ranks, signature, self._plan.threading)
        writer.add_document(f"work-{self._plan.analysis}", work)
        manifest.differs = difference(self._into, self._plan, work) if self._into else ""
        if paused := [image for image in kept if image.pauses]:
            if can_pause:
                manifest.elapsed_s = max(image.recorded_s(self._ended) for image in paused)
                place, _, steps = self._plan.options.steps.rpartition("=")
                bounds = f"steps {steps.replace(':', ' to ')} of {place}" if steps else "__itt_resume to __itt_pause"
                window = f"{bounds}, {manifest.elapsed_s:.2f} s of the run's {span_s:.2f} s"
                writer.manifest.options["window"] = window
                if not self._into:
                    writer.event("warning", f"All figures are of a window: {window}.")
            elif self._into:
                manifest.differs = "it cannot leave out the time in which recording was paused"
        if manifest.differs:
            writer.event(
                "warning",
                f"{title} did other work than the survey: {manifest.differs}. Rates and estimates are left out.",
            )
        if not kept and self._plan.analysis in ("tripcounts", "memory"):
            writer.event("warning", f"{title} saw no instrumented code run. See `tui-advisor report log`.")
        if lost := any(image.lost for image in images):
            writer.event("warning", f"{title} lost data, for lack of room or memory. Set TMPDIR to a larger disk.")
        dead = self._report_ranks(writer)
        manifest.complete = not (self._interrupted or lost or dead or self._ended_abruptly())

    def _ended_abruptly(self) -> bool:
        """Shells and forked children leave by _exit as a matter of course, and a pool may kill its idle workers."""
        if (failure := self._failure) and failure.status - 128 in signal.valid_signals():
            return failure.signalled or any(image.ending == "killed" for image in self._images)
        roots = {ending.pid for ending in self._endings.values()}
        whole_s = sum(ending.cpu_s for ending in self._endings.values())
        return any(
            image.pid in roots and image.ending == "_exit" and (image.cpu_s or 0) > whole_s / 2
            for image in self._images
        )

    def _report_ranks(self, writer: PassWriter) -> bool:
        """Returns whether any died."""
        if not self._ranks:
            return False
        seen = {image.rank for image in self._images}
        if missing := set(chosen_ranks(self._plan.options.ranks, self._ranks)) - seen:
            writer.event("warning", f"The agent never loaded in {rank_list(missing)}, of which there is no data.")
        dead = {image.rank for image in self._images if image.ending == "killed" and image.rank is not None}
        dead = dead if self._status != 0 else set()
        if dead:
            writer.event("warning", f"Ended early: {rank_list(dead)}. What was gathered until then is kept.")
        return bool(dead)

    def _add_roofs(self, writer: PassWriter) -> None:
        program, environment = self._plan.program, self._environment
        within_reach = environment is not None or ran_here(self._images)
        if within_reach and (machine := machine_of(program, self._images, self._launch.scratch, environment or {})):
            writer.add_document("roofs", machine)
        else:
            writer.event(
                "warning",
                "The roofs of the nodes where the ranks ran could not be measured from here. "
                "Start tui-advisor under the launcher: srun tui-advisor collect survey -- PROGRAM",
            )
