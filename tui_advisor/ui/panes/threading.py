"""The Threading perspective: sites and their gains, the model's controls, and problems beside their source."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from rich.console import RenderableType
from rich.text import Text
from textual.binding import Binding, BindingType

from tui_advisor.analysis.records import Location
from tui_advisor.analysis.threading.records import CPU_COUNTS, MODELS, REMEDIES, SCHEDULES, Site, ThreadingSettings
from tui_advisor.analysis.threading.suitability import Suitability
from tui_advisor.analysis.units import count, factor, seconds
from tui_advisor.report import dependencies, suitability
from tui_advisor.report.text import heading, line
from tui_advisor.ui.panes.base import TextPane
from tui_advisor.ui.panes.cells import region_name
from tui_advisor.ui.widgets.document import Block, Item, one_line
from tui_advisor.ui.workspace import Workspace

_FACTORS = tuple(5.0**power for power in range(-3, 4))
_CONTROLS: dict[str, tuple[str, Sequence[Any]]] = {
    "model": ("Threading model", MODELS),
    "cpus": ("CPU count", CPU_COUNTS),
    "schedule": ("Schedule", SCHEDULES),
    "iterations": ("Iterations", _FACTORS),
    "duration": ("Task duration", _FACTORS),
}
_MOST_LOOPS = 200


def _model(workspace: Workspace) -> Suitability:
    assert workspace.profile
    model = workspace.profile.suitability(workspace.threading)
    assert model
    return model


def _current(workspace: Workspace, model: Suitability) -> Site | None:
    selected = workspace.selected and workspace.selected.id
    chosen = (site for site in model.sites if site == workspace.site or site.region == selected)
    return min(chosen, key=lambda site: site != workspace.site, default=next(iter(model.sites), None))


class SitesPane(TextPane):
    def blocks(self) -> Iterator[Block]:
        model = _model(self.workspace)
        yield suitability.headline(model)
        yield one_line(line(f"  {'Serial':>8} {'Gain':>7} {'Tasks':>7}  {'Dependences':<14} Site", "bold"))
        for site in model.sites:
            prediction = model.predict(site)
            gain, status = suitability.gain_text(prediction, model.cpus), dependencies.site_status(site)
            gain.align("right", 7)
            status.truncate(14, overflow="ellipsis", pad=True)
            start = f"{'*' if site in model.plan else ' '} {seconds(prediction.serial_s if prediction else None):>8} "
            row = Text.assemble(
                start, gain, f" {count(site.tasks):>7}  ", status, line(f" {site.name} {site.location or ''}")
            )
            yield Item(one_line(row), site.region, subject=site)
        yield from (line(note, "dim") for note in (*[suitability.STAR_NOTE] * bool(model.plan), *model.notes()))

    def on_line_view_moved(self) -> None:
        site = self.document.subject
        if site and site != self.workspace.site:
            self.workspace.select_site(site)


class SitePane(TextPane):
    follows_selection = True

    def blocks(self) -> Iterator[Block]:
        model = _model(self.workspace)
        if site := _current(self.workspace, model):
            yield heading(f"{site.name} at {site.location}" if site.location else site.name)
            yield suitability.site_facts(self.profile, model, site)


class ScalabilityPane(TextPane):
    follows_selection = True

    def blocks(self) -> Iterator[Block]:
        model = _model(self.workspace)
        if site := _current(self.workspace, model):
            yield heading("This site")
            yield suitability.scalability(model, site, max(self.width - 16, 4))
        if model.plan:
            yield from ("", heading("The program"), suitability.scalability(model, None, max(self.width - 16, 4)))


class ControlsPane(TextPane):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,l", "change(1)", "Change", key_display="←→", tooltip="Raise the value, or take the next one"),
        Binding("left,h", "change(-1)", "Lower", show=False, tooltip="Lower the value, or take the previous one"),
        Binding("0", "reset", "Reset", tooltip="Go back to OpenMP with a static schedule"),
    ]
    follows_selection = True

    def blocks(self) -> Iterator[Block]:
        model = _model(self.workspace)
        site = _current(self.workspace, model)
        benefits = model.benefits(site) if site else {}
        rows = {}
        for key, (label, choices) in _CONTROLS.items():
            value = model.cpus if key == "cpus" else getattr(model.settings, key)
            slider = "".join("●" if each == value else "─" for each in choices) + " " if choices is _FACTORS else ""
            rows[key] = Text.assemble(
                f"{label:<17}", ("‹ ", "dim"), slider + (f"{value:g}x" if slider else str(value)), (" ›", "dim")
            )
        for key, label in suitability.REMEDY_LABELS.items():
            box = "[x]" if key in model.settings.remedies else "[ ]"
            rows[key] = Text(f"{box} {label:<25}{factor(benefits.get(key)):>6}")
        for key, text in rows.items():
            yield Item(one_line(text), choose=partial(self.action_change, 1), subject=key)
        yield from ("", Text("i says how to get each gain.", "dim"))

    def explanation(self) -> Iterator[Block]:
        if remedy := REMEDIES.get(self.document.subject):
            yield f"The figure is what this would multiply the site's gain by. {remedy}"

    def action_change(self, direction: int) -> None:
        key, settings = self.document.subject, self.workspace.threading
        if key in REMEDIES:
            self._apply(replace(settings, remedies=settings.remedies ^ {key}))
            return
        value: Any = _model(self.workspace).cpus if key == "cpus" else getattr(settings, key)
        choices = _CONTROLS[key][1]
        if isinstance(value, str):
            value = choices[(choices.index(value) + direction) % len(choices)]
        else:
            value = next((each for each in choices[::direction] if (each - value) * direction > 0), value)
        self._apply(replace(settings, **{key: value}))

    def action_reset(self) -> None:
        self._apply(ThreadingSettings())

    def _apply(self, settings: ThreadingSettings) -> None:
        self.workspace.threading = settings
        self.workspace.changed()


class ProblemsPane(TextPane):
    """The cursor takes the Source pane to each line that a problem names."""

    def blocks(self) -> Iterator[Block]:
        annotated = [site for site in self.profile.sites if site.annotated]
        for site in annotated:
            yield self._item(dependencies.site_heading(site), site.region, site.location)
            for problem in site.problems:
                yield self._item(dependencies.problem_facts(self.profile, problem), site.region, problem.later)
            yield ""
        yield one_line(heading(f"{'Dependence':<11}{'Time':>8}  Loop"))
        for loop in dependencies.judged_loops(self.profile)[:_MOST_LOOPS]:
            verdict = dependencies.verdict_text(self.profile.dependences[loop.id])
            verdict.align("left", 11)
            yield Item(
                one_line(
                    Text.assemble(
                        verdict, f"{seconds(loop.total_s):>8}  ", region_name(self.workspace, loop, loops_only=True)
                    )
                ),
                loop.id,
            )

    def follow(self) -> None:
        if not self.workspace.user_selected:
            self.on_line_view_moved()
        elif self.workspace.selected:
            self.document.go_to(self.workspace.selected.id)

    def _item(self, content: RenderableType, region: int | None, place: Location | None) -> Item:
        """Source shows the selected region's file, so the region is the smallest one that holds the place."""
        holders = (
            each
            for each in self.profile.regions.values()
            if place and each.file == place.file and (each.line or 0) <= place.line <= (each.end_line or 0)
        )
        holder = max(holders, key=lambda each: each.line or 0, default=None)
        return Item(content, holder.id, subject=place.line) if holder and place else Item(content, region)

    def on_line_view_moved(self) -> None:
        if isinstance(item := self.document.current, Item):
            self.select(item.region, item.subject)


class VerdictPane(TextPane):
    follows_selection = True

    def blocks(self) -> Iterator[Block]:
        region = self.workspace.selected
        if region and region.kind == "function":  # as a site's is: then its longest loop
            region = next((loop for loop in self.profile.loops_by_time if loop.parent == region.id), None)
        if region and region.id in self.profile.dependences:
            yield from dependencies.details(self.profile, region)
        else:
            yield line("Select a loop.", "dim")
