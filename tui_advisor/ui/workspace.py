"""What is open and what is selected. Panes read it, and change it through its methods."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from tui_advisor.analysis.threading.records import Site, ThreadingSettings
from tui_advisor.errors import AdvisorError

if TYPE_CHECKING:
    from tui_advisor.analysis.gpu.records import Site as LaunchSite
    from tui_advisor.analysis.gpu.records import TaskRow
    from tui_advisor.analysis.offload.projection import Projection
    from tui_advisor.analysis.offload.records import OffloadSettings
    from tui_advisor.analysis.profile import Profile
    from tui_advisor.analysis.records import Region
    from tui_advisor.project.store import Project
    from tui_advisor.ui.job import Job
    from tui_advisor.ui.loading import Baseline, Opened

T = TypeVar("T")
_WHAT_IS_MISSING = {
    "survey": "the survey",
    "gpu": "a GPU trace",
    "suitability": "task times",
    "tripcounts": "trip counts and FLOP",
    "memory": "the memory and dependence analysis",
}


@dataclass
class Workspace:
    path: Path  # of the project, which need not exist yet
    root: Path  # where other projects are looked for
    on_change: Callable[[], None] = lambda: None
    on_select: Callable[[], None] = lambda: None
    project: Project | None = None
    profile: Profile | None = None
    loading: bool = True
    settings: OffloadSettings | None = None  # with the what-ifs
    stock_settings: OffloadSettings | None = None  # without
    baseline: Baseline | None = None
    ticked: frozenset[int] = frozenset()
    job: Job | None = None
    selected: Region | None = None
    line: int | None = None  # in the selected region's file, where the user has put the cursor
    gpu_window: tuple[int, int] | None = None  # of the timeline, in nanoseconds; None until it is zoomed or panned
    gpu_task: TaskRow | None = None
    threading: ThreadingSettings = field(default_factory=ThreadingSettings)
    site: Site | None = None
    revision: int = 0  # rises with any change but the selection's
    selection_count: int = 0
    _opened: Opened | None = None
    user_selected: bool = False
    _projections: dict[OffloadSettings, Projection | None] = field(default_factory=dict)

    def changed(self) -> None:
        self.revision += 1
        self.on_change()

    def adopt(self, opened: Opened, offloads: bool) -> None:
        previous = self.selected if self.user_selected and opened.path == self.path else None
        if opened.path != self.path:
            self.baseline = None
        self.path, self.project, self.profile = opened.path, opened.project, opened.profile
        self.settings = self.stock_settings = opened.settings
        self.loading, self.line, self._projections = False, None, {}
        self.gpu_window = self.gpu_task = None
        self._opened, self.selected = opened, self._successor(previous) if previous else None
        self.user_selected = bool(self.selected)
        self.suggest(offloads)
        self.ticked = frozenset(self.projection.program.regions if self.projection else ())
        self.changed()

    def _successor(self, old: Region) -> Region | None:
        """After an edit and a rebuild, ids differ and lines have moved."""
        regions = self.profile.regions if self.profile else {}
        alike = (new for new in regions.values() if (new.name, new.kind, new.file) == (old.name, old.kind, old.file))
        return regions.get(old.id) or min(alike, key=lambda new: abs((new.line or 0) - (old.line or 0)), default=None)

    def suggest(self, offloads: bool) -> None:
        """Until the user selects something, what matters most in the perspective is selected."""
        if self._opened and not self.user_selected:
            self.selected = (offloads and self._opened.best_offload) or self._opened.hottest
            self.selection_count += 1

    def select(self, region: int, line: int | None = None) -> None:
        assert self.profile
        found = self.profile.regions.get(region)
        if found and (found is not self.selected or line != self.line):
            self.selected, self.line, self.user_selected = found, line, True
            self.selection_count += 1
            self.on_select()

    def select_site(self, site: Site) -> None:
        """Not every site has a region to select."""
        if site.region:
            self.select(site.region)
        self.site = site
        self.selection_count += 1
        self.on_select()

    def select_gpu_task(self, task: TaskRow) -> None:
        self.gpu_task = task
        self.selection_count += 1
        self.on_select()

    @property
    def gpu_site(self) -> LaunchSite | None:
        """The line that launched the selected task, or else the longest one."""
        trace = self.profile.gpu if self.profile else None
        task = self.gpu_task or (trace.tasks[0] if trace and not trace.problem else None)
        return task.site if task else None

    def projection_for(self, settings: OffloadSettings | None) -> Projection | None:
        if not (self.profile and settings):
            return None
        if settings not in self._projections:
            kept = {key: value for key, value in self._projections.items() if key == self.stock_settings}
            self._projections = {**kept, settings: self.profile.offload(settings)}
        return self._projections[settings]

    @property
    def projection(self) -> Projection | None:
        return self.projection_for(self.settings)

    def model(self, settings: OffloadSettings) -> None:
        self.settings = settings
        self.changed()

    def writable_project(self) -> Project:
        """Made on first use, so that browsing leaves no directory behind."""
        if not self.project:
            from tui_advisor.project.store import Project

            self.project = Project.create(self.path)
        self.require_writable()
        return self.project

    def require_writable(self) -> None:
        if self.project and self.project.read_only:
            raise AdvisorError("A snapshot is read-only.", "Press b to open a project.")

    def is_marked(self, region: Region) -> bool:
        return bool(self.project and self.project.settings.marks and _mark(region) in self.project.settings.marks)

    def toggle_mark(self, region: Region) -> None:
        project = self.writable_project()
        project.settings.marks = sorted(set(project.settings.marks) ^ {_mark(region)})
        project.save_settings()
        self.changed()

    def compared(self, kind: type[T]) -> T | None:
        """The comparison with the baseline, if it is of this kind."""
        return self.baseline.comparison if self.baseline and isinstance(self.baseline.comparison, kind) else None

    def missing(self, analysis: str | None) -> str | None:
        """What to say in place of a view that needs this pass; None if the view can be shown."""
        if self.loading:
            return "Reading the result…"
        if analysis is None or (self.profile and self.profile.has(analysis)):
            return None
        what = f"This view needs {_WHAT_IS_MISSING.get(analysis, f'the {analysis} analysis')}."
        if self.project and self.project.read_only:
            return f"{what}\nThis snapshot was made without it."
        return f"{what}\n" + ("A collection is running." if self.job else "Press r to run it.")


def _mark(region: Region) -> str:
    return region.place if region.file and region.line else str(region.id)
