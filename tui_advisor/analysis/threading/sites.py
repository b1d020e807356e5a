"""A result's sites: the annotated ones and the selected loops, or else the hot loops; each with its problems."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np

from tui_advisor.analysis.dependences.annotation_text import AnnotationText
from tui_advisor.analysis.dependences.loop_text import read_loop
from tui_advisor.analysis.records import Location, Region
from tui_advisor.analysis.selection import select_loops
from tui_advisor.analysis.threading.problems import from_finding, problem
from tui_advisor.analysis.threading.records import Problem, Site
from tui_advisor.analysis.units import ratio
from tui_advisor.project.sites import Annotations, Mark, Race, Timing
from tui_advisor.project.sources import names_file

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile

_HOT = 0.02  # of the program's time
_THREADED = 1.2  # CPU time over elapsed time
_CALLS = {"site": "site_begin", "task": "task_begin", "iteration": "iteration_task", "acquire": "lock_acquire"}
_LOCKED, _IGNORED = ("lock_acquire", "lock_release"), ("disable_observation_push", "disable_observation_pop")


def find_sites(profile: "Profile") -> list[Site]:
    passes = profile.result.passes
    latest = next((passes[name] for name in ("suitability", "memory") if name in passes), None)
    if not latest:
        return []
    recorded = profile.result.document("annotations", Annotations)
    if not recorded and (timing := profile.result.document("timing", Timing)):
        recorded = Annotations(timing.marks, ())
    annotated = _Annotated(profile, recorded).sites() if recorded else []
    if selection := latest.options.get("select"):
        chosen = select_loops(profile, cast("list[str]", selection))
        return annotated + [_of_loop(profile, region) for region in profile.regions.values() if region.id in chosen]
    return annotated or [
        _of_loop(profile, region) for region in profile.regions.values() if _is_candidate(profile, region)
    ]


def mark_key(profile: "Profile", mark: Mark) -> tuple[str, Location | None]:
    """Its name and place, which are the same in every pass."""
    files = sorted(profile.result.source_files)
    if not mark.line:
        calls = AnnotationText(profile.result.source).calls(files, _CALLS.get(mark.kind, mark.kind), mark.name)
        return mark.name, next(calls, None)
    tail = mark.file.rpartition("../")[2]
    return mark.name, Location(next((file for file in files if names_file(tail, file)), mark.file), mark.line)


def _is_candidate(profile: "Profile", region: Region) -> bool:
    hot = region.kind == "loop" and region.role == "user" and region.elapsed_s >= _HOT * profile.elapsed_s
    return hot and not region.explicit and region.total_s < _THREADED * region.elapsed_s


def _of_loop(profile: "Profile", region: Region) -> Site:
    place = Location(region.file, region.line) if region.file and region.line else None
    dependence = profile.dependences.get(region.id)
    problems = [from_finding(finding) for finding in dependence.findings] if dependence else []
    if region.iterations is not None and region.iterations <= (region.calls or 0):
        problems.append(problem("one-task", "The loop", place))
    elif dependence and not dependence.verdict and not problems:
        problems.append(problem("unchecked", dependence.reason, place))
    observed = dependence.observed if dependence else None
    return Site(region.label, place, False, region.id, region.calls, region.iterations, observed, tuple(problems))


class _Annotated:
    def __init__(self, profile: "Profile", recorded: Annotations) -> None:
        self._profile, self._marks, self._races = profile, recorded.marks, recorded.races
        self._text = AnnotationText(profile.result.source)
        self._places = [mark_key(profile, mark)[1] for mark in self._marks]

    def sites(self) -> list[Site]:
        sites = [self._site(row, mark) for row, mark in enumerate(self._marks) if mark.kind == "site" and mark.count]
        if stray := tuple(self._faults(-1)):
            sites.append(Site("Outside any site", stray[0].later, True, None, None, None, None, stray))
        return sites

    def _site(self, row: int, mark: Mark) -> Site:
        place, loop = self._places[row], self._loop_of(row)
        problems = [*self._faults(row), *self._of_races(row, loop), *(self._of_loop(loop, False) if loop else ())]
        if loop and mark.checked_tasks < mark.tasks:
            known = {each.variable for each in problems}
            problems += (each for each in self._of_loop(loop, True) if each.variable not in known)
        if mark.most_tasks < 2:
            problems.append(problem("one-task" if mark.tasks else "no-tasks", f"Site {mark.name}", place))
        elif mark.checked_tasks < 2 and self._profile.has("memory"):
            problems.append(problem("unchecked", "No two of its tasks were followed whole.", place))
        distinct = {(each.kind, each.variable, each.earlier, each.later): each for each in reversed(problems)}
        flowing = {each.variable for each in problems if each.kind in ("raw", "inconsistent-lock")}
        kept = [
            each
            for each in reversed(distinct.values())
            if each.kind not in ("war", "waw") or each.variable not in flowing
        ]
        kept.sort(key=lambda each: ("error", "warning", "remark").index(each.severity))
        observed = min(ratio(mark.checked_tasks, mark.tasks) or 0.0, 1.0) if self._profile.has("memory") else None
        return Site(mark.name, place, True, loop.id if loop else None, mark.count, mark.tasks, observed, tuple(kept))

    def _faults(self, site: int) -> Iterator[Problem]:
        for mark, place in zip(self._marks, self._places, strict=True):
            for kind in mark.faults:
                if (-1 if kind in ("orphaned-task", "missing-begin-site") else mark.site) == site:
                    yield problem(kind, mark.name, place)

    def _loop_of(self, site: int) -> Region | None:
        """The innermost loop round a task's mark that is itself inside the site."""
        start = self._places[site]
        tasks = [
            place
            for mark, place in zip(self._marks, self._places, strict=True)
            if mark.site == site and mark.kind in ("task", "iteration") and place
        ]
        around = (
            region
            for region in self._profile.regions.values()
            for task in tasks
            if region.kind == "loop"
            and region.file == task.file
            and (region.line or 0) <= task.line <= (region.end_line or 0)
            if not (start and start.file == task.file and (region.line or 0) < start.line <= (region.end_line or 0))
        )
        return max(around, key=lambda region: (region.line, region.total_s), default=None)

    @cached_property
    def _roles(self) -> dict[str, set[int]]:
        roles = self._profile.code.roles
        return {name: set(roles.instruction[roles.role == name].tolist()) for name in ("slot", "step", "update")}

    def _of_races(self, site: int, loop: Region | None) -> Iterator[Problem]:
        index = self._profile.index
        code = index.code.instructions
        own = read_loop(self._profile.result.source, loop).own if loop else set()
        for race in (race for race in self._races if race.site == site):
            pair, rows = {race.earlier, race.later}, index.instruction_rows(np.array([race.later, race.earlier]))
            later, earlier = (index.location(row) for row in rows)
            name = next((name for name in code.variable[rows] if name not in ("", "this")), "")
            if self._text.is_own_file(later) or (race.kind != "watch" and self._is_compilers(race, name, loop, own)):
                continue
            kind = "reduction" if race.kind == "raw" and pair <= self._roles["update"] else race.kind
            if not name:
                name = f"the memory allocated at {at}" if (at := index.location_at(race.allocation)) else "memory"
            earlier_stack, later_stack = (
                tuple(filter(None, map(index.location_at, calls))) for calls in (race.earlier_stack, race.later_stack)
            )
            yield problem(kind, name, later, None if kind == "watch" else earlier, (earlier_stack, later_stack))

    def _is_compilers(self, race: Race, name: str, loop: Region | None, own: set[str]) -> bool:
        """Whether it is on storage that threading would make private by itself: spills, a task's locals, a loop's
        counter."""
        index = self._profile.index
        rows = index.instruction_rows(np.array([race.earlier, race.later]))
        places, in_frame = [index.location(row) for row in rows], index.code.instructions.frame_slot[rows]
        for at, place, slot in zip((race.earlier, race.later), places, in_frame, strict=True):
            if slot and self._text.is_annotation(place):
                return True
            if loop and place and place.line in (loop.line, loop.end_line) and (slot or at in self._roles["step"]):
                return True
        if loop and {race.earlier, race.later} <= self._roles["slot"]:
            return True  # the loop's verdict speaks for its scalars, wherever they are kept
        if race.kind in ("war", "waw"):
            return name in own or (bool(in_frame.all()) and (not name or self._is_task_local(name, places[1])))
        return bool(loop and in_frame.all() and not name)

    def _is_task_local(self, name: str, place: Location | None) -> bool:
        """Whether a variable is declared between a task's mark and this place."""
        marks = self._text.in_file(place.file) if place else ()
        begun = max(
            (line for line, kind, _ in marks if kind == "task_begin" and place and line <= place.line), default=0
        )
        if not place or not begun:
            return False
        task = Region(0, None, "loop", "", "", place.file, begun, place.line, 0, 0, 0, 0)
        return name in read_loop(self._profile.result.source, task).own

    def _of_loop(self, loop: Region, in_memory: bool) -> Iterator[Problem]:
        """What passes between its tasks in registers and libraries, where no check of memory can see it.

        Or else in memory: the site's own check covers its first tasks, and the loop's sample reaches the later ones.
        """
        dependence = self._profile.dependences.get(loop.id)
        for finding in dependence.findings if dependence else ():
            places = (finding.later, *finding.later_stack)
            if (finding.through == "memory") == in_memory and not self._is_excused(finding.variable, places):
                yield from_finding(finding)
        for each in dependence.reductions if dependence else ():
            if bool(each.instructions) == in_memory and not self._is_excused(each.variable, (each.location,)):
                yield problem("reduction", each.variable or "a temporary", each.location, each.location)

    def _is_excused(self, variable: str, places: tuple[Location | None, ...]) -> bool:
        marked = (
            rest
            for place in places
            if place
            for _, kind, rest in self._text.in_file(place.file)
            if kind in ("reduction_uses", "induction_uses")
        )
        named = any(rest.partition(",")[0].strip(" &();").lower() == variable.lower() for rest in marked)
        return named or any(self._text.is_between(place, *marks) for place in places for marks in (_LOCKED, _IGNORED))
