"""Opens results. It runs in a thread after the first frame, and works out ahead what the first views will ask for."""

import gc
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from operator import attrgetter
from pathlib import Path

from tui_advisor.analysis.compare import Comparison, compare
from tui_advisor.analysis.gpu.compare import GpuComparison, compare_gpu
from tui_advisor.analysis.offload.projection import Projection
from tui_advisor.analysis.offload.records import OffloadSettings
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.records import Region
from tui_advisor.collect.recovery import recover
from tui_advisor.devices.targets import load_target
from tui_advisor.libraries import Role
from tui_advisor.project.store import Project, is_intel, is_project
from tui_advisor.ui.widgets.source_view import language_of, lexer

DEFAULT_PROJECT = "advisor-project"
MANY_REGIONS = 5000
_SOON_NEEDED = (
    *(f"{__package__}.panes.{name}" for name in ("regions", "source", "top_down", "roofline", "what_if")),
    *("plotext", f"{__package__}.widgets.entry"),
)
Modelling = Callable[[Project, Profile], OffloadSettings]


@dataclass(frozen=True)
class Opened:
    path: Path
    project: Project | None = None
    profile: Profile | None = None
    settings: OffloadSettings | None = None
    best_offload: Region | None = None
    hottest: Region | None = None


@dataclass(frozen=True)
class Baseline:
    """The result that the open one is compared with."""

    title: str
    path: Path
    profile: Profile
    comparison: Comparison | GpuComparison

    @property
    def tab(self) -> str:
        return "compare" if isinstance(self.comparison, Comparison) else "gpu-compare"


def _stored_modelling(project: Project, profile: Profile) -> OffloadSettings:
    target, overrides = project.settings.target_choice(None)
    card = load_target(target, overrides, profile.machine.host.gpus if profile.machine else ())
    return OffloadSettings(card, project.settings.accuracy)  # type: ignore[arg-type]


def open_result(path: Path, name: str | None, modelling: Modelling | None = None) -> Opened:
    """`path` is a project, a snapshot, a folder to keep a project in, or the name for a new project."""
    if path.is_dir() and not is_project(path) and not is_intel(path):
        path = path if path.name == DEFAULT_PROJECT else path / DEFAULT_PROJECT
    if not is_project(path) and not path.is_file() and not is_intel(path):
        return Opened(path)
    if is_project(path):
        recover(path)
    project = Project.open(path)
    if name is None and not project.result_names():
        return Opened(path, project)
    profile = Profile(project.result(name))
    settings = (modelling or _stored_modelling)(project, profile)
    regions = profile.regions
    projection = profile.offload(settings)
    best = [regions[region] for region in projection.program.regions] if projection else []
    own = (region for region in regions.values() if region.role == Role.USER)
    hottest = max(own, key=lambda region: (region.self_s, region.total_s), default=None)
    _ = profile.has("tripcounts") and profile.advice
    return Opened(path, project, profile, settings, max(best, key=attrgetter("elapsed_s"), default=None), hottest)


def warm_up(profile: Profile, projection: Projection | None, selected: Region | None) -> bool:
    """While the user reads the summary: what would delay a first visit or sort. Says whether the result is large."""
    if selected and selected.file:
        profile.source.lines(selected.file)
        lexer(language_of(selected.file))
    for module in _SOON_NEEDED:
        import_module(module)
    _ = (
        profile.loop_nests,
        profile.top_down,
        profile.has("tripcounts") and (profile.roofline.ranking, profile.roofline.threads),
    )
    if selected and profile.has("memory"):
        profile.memory(selected.id)
    if projection:
        for region in projection.longest:
            projection.estimate(region)
    if large := len(profile.regions) > MANY_REGIONS:  # or a full collection would walk them all during some key press
        gc.unfreeze()
        gc.collect()
        gc.freeze()
    return large


def open_baseline(path: Path, name: str | None, current: Profile) -> Baseline:
    profile = Profile(Project.open(path).result(name))
    title = path.name if path.is_file() else profile.result.name
    return Baseline(title, path, profile, compare_gpu(profile, current) or compare(profile, current))
