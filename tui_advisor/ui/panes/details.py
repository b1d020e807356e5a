"""Panes about the selected region: its estimate, its transfers and what to do about it."""

from collections.abc import Iterator
from functools import partial

from rich.text import Text

from tui_advisor.analysis.advice.advise import with_offload
from tui_advisor.analysis.metrics import METRICS
from tui_advisor.analysis.offload.records import Estimate
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.records import Advice, Region
from tui_advisor.analysis.units import UNKNOWN, count, seconds
from tui_advisor.report import dependencies, offload_views
from tui_advisor.report.text import facts, heading, line, table
from tui_advisor.ui.panes.base import TextPane
from tui_advisor.ui.widgets.document import Block, Item
from tui_advisor.ui.workspace import Workspace

_MEASURED = (
    *("type", "elapsed_s", "total_s", "self_s", "total_share", "calls", "trips", "isa", "lanes", "data_types"),
    *("traits", "total_flop", "total_flops", "total_intensity", "footprint"),
)


def _estimate(workspace: Workspace, region: Region) -> Estimate | None:
    return workspace.projection.estimate(region.id) if workspace.projection else None


def _dependence(profile: Profile, region: Region) -> Iterator[Block]:
    if region.id in profile.dependences:
        yield from ("", heading("Dependences"), *list(dependencies.details(profile, region))[1:])


def _bottleneck(profile: Profile, region: Region) -> Iterator[Block]:
    if profile.has("tripcounts") and (bottleneck := profile.roofline.bottleneck(region.id)):
        yield from ("", heading("On this CPU"), line(bottleneck.reason))
    if why := profile.why_scalar(region):
        yield from ("", heading("Why it is not vectorised"), line(why))


def verdicts(workspace: Workspace, region: Region) -> Iterator[Block]:
    """Each analysis' word on a region, with its reason."""
    assert workspace.profile
    if estimate := _estimate(workspace, region):
        yield from ("", heading("Offload"), offload_views.judgement(estimate))
    yield from _dependence(workspace.profile, region)
    yield from _bottleneck(workspace.profile, region)


def advice_title(advice: Advice, width: int = 0) -> Text:
    """With a `width` for the name, titles line up."""
    gain = f"  saves up to {seconds(advice.gain_s):>{7 if width else 1}}" if advice.gain_s else ""
    return Text.assemble((advice.id.replace("-", " ").capitalize().ljust(width), "bold cyan"), (gain, "green"))


def advice_body(advice: Advice) -> list[Block]:
    return [line(advice.text), *([line(advice.evidence, "dim")] if advice.evidence else [])]


class RegionPane(TextPane):
    follows_selection = True

    def about(self, region: Region) -> Iterator[Block]:
        raise NotImplementedError

    def blocks(self) -> Iterator[Block]:
        region = self.workspace.selected
        self.set_status(line(region.place).plain if region else "")
        yield from self.about(region) if region else [Text("Nothing is selected.", "dim")]

    def follow(self) -> None:
        super().follow()
        self.document.scroll_to_line(0)


class DetailsPane(RegionPane):
    def about(self, region: Region) -> Iterator[Block]:
        profile = self.profile
        estimate = _estimate(self.workspace, region) if self.main.perspective.offloads else None
        dependence = profile.dependences.get(region.id)
        if estimate and dependence and estimate.reason == dependence.reason:
            yield from (offload_views.verdict_cell(estimate), *list(dependencies.details(profile, region))[1:], "")
        elif estimate:
            yield from offload_views.details(profile, estimate, self.width)
            yield from (*_dependence(profile, region), "")
        keys = (key for key in _MEASURED if key != "lanes" or region.vector)
        texts = ((METRICS[key].label, METRICS[key].text(profile, region)) for key in keys)
        yield from (heading(region.title), facts((label, text) for label, text in texts if text not in ("", UNKNOWN)))
        yield from _bottleneck(profile, region)
        if not estimate:
            yield from _dependence(profile, region)
        if len(region.parts) > 1:
            rows = (
                [
                    part.kind,
                    f"{part.vector.isa} ×{part.vector.lanes}" if part.vector else "scalar",
                    count(part.trips),
                    seconds(part.self_s),
                ]
                for part in region.parts
            )
            yield from ("", table(["Compiled as", "Code", "Trips", "Time"], rows))


class TransfersPane(RegionPane):
    def about(self, region: Region) -> Iterator[Block]:
        estimate = _estimate(self.workspace, region)
        if estimate and estimate.cost:
            yield from offload_views.transfers(self.profile, estimate.cost)
        elif estimate:
            yield from (Text("It has no kernel, so nothing would be copied.", "dim"), offload_views.judgement(estimate))
        else:
            yield Text("Transfers are estimated for loops. Select one.", "dim")


class AdvicePane(RegionPane):
    def about(self, region: Region) -> Iterator[Block]:
        """Also the advice for all that runs within it, greatest gain first."""
        profile, tree = self.profile, self.profile.tree
        advised = with_offload(profile, self.workspace.projection if self.main.perspective.offloads else None)
        inside = tree.region[tree.below(tree.nodes_of(region.id))]
        pieces = [(advice, id) for id, found in advised.items() if id in inside for advice in found]
        for advice, id in sorted(pieces, key=lambda piece: -(piece[0].gain_s or 0)):
            where = line(f"  {profile.regions[id].place}", "dim") if id != region.id else ""
            yield Text.assemble(advice_title(advice), where)
            if advice.id == "offload":
                plan = Text("→ The plan has the steps and the directives", "blue")
                yield from (Item(plan, choose=partial(self.main.visit, "plan")), "")
            else:
                yield from (*advice_body(advice), "")
        if not pieces:
            yield Text("Nothing to suggest for this code.", "dim")
