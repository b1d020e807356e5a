"""Which panes there are, how each tab lays them out, and which tabs each perspective has."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from textual.geometry import Size

from tui_advisor.ui.arrangement import Node, across, down, stack, stacks_in

SizeClass = Literal["small", "medium", "large"]


def size_class(screen: Size) -> SizeClass:
    """Each has its own layouts, and remembers its own changes to them."""
    if screen.width < 110 or screen.height < 28:
        return "small"
    return "medium" if screen.width < 156 or screen.height < 42 else "large"


@dataclass(frozen=True)
class PaneSpec:
    title: str
    where: str  # "module:Class" under ui/panes, imported when the pane is first shown
    needs: str | None = "survey"  # the analysis, by the name of its pass, without which it has nothing to show


PANES = {
    "start": PaneSpec("Start", "start:StartPane", needs=None),
    "summary": PaneSpec("Summary", "summary:SummaryPane", needs=None),
    "facts": PaneSpec("Platform and Collection", "summary:FactsPane", needs=None),
    "regions": PaneSpec("Code Regions", "regions:RegionsPane"),
    "loops": PaneSpec("Loops and Functions", "regions:LoopsPane"),
    "details": PaneSpec("Details", "details:DetailsPane"),
    "transfers": PaneSpec("Data Transfer", "details:TransfersPane", needs="memory"),
    "advice": PaneSpec("Recommendations", "details:AdvicePane", needs="tripcounts"),
    "accesses": PaneSpec("Access Patterns", "accesses:AccessesPane", needs="memory"),
    "source": PaneSpec("Source", "source:SourcePane"),
    "assembly": PaneSpec("Assembly", "source:AssemblyPane"),
    "top-down": PaneSpec("Top-Down", "top_down:TopDownPane"),
    "roofline": PaneSpec("Roofline", "roofline:RooflinePane", needs="tripcounts"),
    "headroom": PaneSpec("Time to Win", "roofline:HeadroomPane", needs="tripcounts"),
    "plan": PaneSpec("Porting Plan", "plan:PlanPane", needs="tripcounts"),
    "ticked": PaneSpec("Ticked Loops", "plan:TickedPane", needs="tripcounts"),
    "directives": PaneSpec("Directives", "plan:DirectivesPane", needs="tripcounts"),
    "what-if": PaneSpec("Modelling Parameters", "what_if:ParametersPane", needs="tripcounts"),
    "outcome": PaneSpec("Outcome", "what_if:OutcomePane", needs="tripcounts"),
    "targets": PaneSpec("Every Target", "what_if:TargetsPane", needs="tripcounts"),
    "gpu-summary": PaneSpec("GPU Summary", "gpu:SummaryPane", needs="gpu"),
    "gpu-timeline": PaneSpec("Timeline", "gpu:TimelinePane", needs="gpu"),
    "gpu-balance": PaneSpec("Verdict and Idle Time", "gpu:BalancePane", needs="gpu"),
    "gpu-tasks": PaneSpec("Computing Tasks", "gpu:TasksPane", needs="gpu"),
    "gpu-calls": PaneSpec("Calls and Ranges", "gpu:CallsPane", needs="gpu"),
    "gpu-source": PaneSpec("Launching Line", "gpu:SourcePane", needs="gpu"),
    "sites": PaneSpec("Sites", "threading:SitesPane", needs="suitability"),
    "site": PaneSpec("Site Details", "threading:SitePane", needs="suitability"),
    "scalability": PaneSpec("Scalability", "threading:ScalabilityPane", needs="suitability"),
    "controls": PaneSpec("Runtime Modelling", "threading:ControlsPane", needs="suitability"),
    "problems": PaneSpec("Problems and Verdicts", "threading:ProblemsPane", needs="memory"),
    "verdict": PaneSpec("What Should I Do Next?", "threading:VerdictPane", needs="memory"),
    "compare": PaneSpec("Comparison", "compare:ComparePane"),
    "gpu-compare": PaneSpec("GPU Comparison", "compare:GpuComparePane", needs=None),
    "events": PaneSpec("Events", "log:EventsPane", needs=None),
    "log": PaneSpec("Collection Log", "log:CollectionLogPane", needs=None),
    "output": PaneSpec("Program Output", "log:OutputPane", needs=None),
}


@dataclass(frozen=True)
class Tab:
    id: str
    title: str
    medium: Node
    small: Node | None = None  # by default the first stack, above one of all the other panes
    large: Node | None = None
    short_title: str = ""

    def layout(self, size: SizeClass) -> Node:
        if size != "small":
            return self.large if size == "large" and self.large else self.medium
        first, *others = stacks_in(self.medium)
        if self.small or not others:
            return self.small or first
        return down(stack(*first.panes), stack(*(pane for other in others for pane in other.panes)))


def _table_tab(id: str, title: str, short_title: str, table: str, *beside: str) -> Tab:
    return Tab(
        id,
        title,
        down(stack(table, weight=0.8), across(stack("details", *beside), stack("source", "top-down"))),
        small=down(stack(table), stack("details", *beside, "source", "top-down")),
        large=down(
            stack(table, weight=0.7),
            across(
                stack("details"),
                down(*map(stack, beside)),
                down(stack("source", weight=1.6), stack("top-down"), weight=1.3),
            ),
        ),
        short_title=short_title,
    )


_TABS = (
    Tab("start", "Start", stack("start")),
    Tab(
        "summary",
        "Summary",
        stack("summary", "facts"),
        large=across(stack("summary", weight=1.5), down(stack("facts", weight=1.3), stack("source"))),
    ),
    _table_tab("regions", "Accelerated Regions", "Regions", "regions", "transfers", "advice"),
    _table_tab("survey", "Survey", "", "loops", "accesses", "advice"),
    Tab(
        "source",
        "Source",
        stack("source"),
        large=across(stack("source", weight=2.2), down(stack("details"), stack("advice"))),
    ),
    Tab(
        "top-down",
        "Top-Down",
        down(stack("top-down", weight=1.4), stack("source")),
        small=stack("top-down"),
        large=down(stack("top-down"), across(stack("source", weight=2), stack("details"))),
    ),
    Tab(
        "roofline",
        "Roofline",
        down(stack("roofline", weight=3), stack("headroom", "advice", "source")),
        small=stack("roofline", "headroom", "advice"),
        large=across(stack("roofline", weight=1.5), down(stack("headroom"), stack("advice"), stack("source"))),
    ),
    Tab(
        "plan",
        "Porting Plan",
        down(stack("plan"), across(stack("ticked"), stack("directives"))),
        large=down(stack("plan", weight=0.7), across(stack("ticked"), stack("directives"), stack("source"))),
        short_title="Plan",
    ),
    Tab(
        "what-if",
        "What-If",
        down(across(stack("what-if"), stack("outcome", weight=1.2), weight=1.3), stack("targets")),
        small=down(stack("what-if"), stack("outcome", "targets")),
        large=across(down(stack("what-if", weight=0.55), stack("targets")), stack("outcome", weight=0.8)),
    ),
    Tab(
        "dependencies",
        "Dependencies",
        across(down(stack("problems"), stack("verdict")), stack("source")),
        small=down(stack("problems"), stack("verdict", "source")),
        short_title="Problems",
    ),
    Tab(
        "suitability",
        "Suitability",
        down(
            across(stack("sites", weight=1.3), stack("controls")),
            across(stack("site", "source", weight=1.3), stack("scalability")),
        ),
        small=down(stack("sites", weight=0.6), stack("site", "controls", "scalability", "source")),
        large=down(
            across(stack("sites"), stack("controls", weight=0.6), stack("site", weight=0.8), weight=0.4),
            across(stack("source", weight=2), stack("scalability")),
        ),
        short_title="Gain",
    ),
    Tab(
        "gpu-summary",
        "Summary",
        stack("gpu-summary"),
        large=down(across(stack("gpu-summary", weight=1.7), stack("gpu-source"), weight=3), stack("gpu-timeline")),
    ),
    Tab(
        "platform",
        "Platform",
        down(stack("gpu-timeline"), stack("gpu-balance", weight=0.7), stack("gpu-tasks", "gpu-calls", weight=0.6)),
        small=down(stack("gpu-timeline"), stack("gpu-balance", "gpu-tasks", "gpu-calls")),
        large=down(
            stack("gpu-timeline"),
            across(down(stack("gpu-balance"), stack("gpu-tasks"), weight=1.7), stack("gpu-calls"), weight=1.5),
        ),
    ),
    Tab("graphics", "Graphics", down(stack("gpu-tasks"), stack("gpu-source", "gpu-timeline", "gpu-calls"))),
    Tab("compare", "Compare", down(stack("compare", weight=1.5), stack("source")), small=stack("compare")),
    Tab("gpu-compare", "Compare", stack("gpu-compare")),
    Tab(
        "log",
        "Log",
        down(stack("events"), stack("output", "log")),
        large=down(stack("events"), across(stack("output"), stack("log"))),
    ),
)
TABS = {tab.id: tab for tab in _TABS}


@dataclass(frozen=True)
class Perspective:
    id: str
    title: str
    question: str  # that it answers
    tabs: tuple[str, ...]  # digits choose them; Source is the third
    analysis: str  # what `r` offers first, as `collect` names it
    shown_for: str = ""  # a result that has this pass opens in this perspective

    @property
    def offloads(self) -> bool:
        """Whether views show the offload model's figures."""
        return "what-if" in self.tabs


_PERSPECTIVES = (
    Perspective(
        "offload",
        "Offload Modeling",
        "Which loops would gain on a GPU, and how much?",
        ("summary", "regions", "source", "top-down", "roofline", "plan", "what-if", "log"),
        "offload",
    ),
    Perspective(
        "roofline",
        "CPU Roofline",
        "What limits each loop on this CPU?",
        ("summary", "survey", "source", "top-down", "roofline", "log"),
        "roofline",
    ),
    Perspective(
        "threading",
        "Threading",
        "Is it safe to thread, and what would it gain?",
        ("summary", "survey", "source", "dependencies", "suitability", "top-down", "log"),
        "suitability",
        shown_for="suitability",
    ),
    Perspective(
        "gpu",
        "GPU Offload",
        "Is the GPU kept busy, and if not, why?",
        ("gpu-summary", "platform", "graphics", "log"),
        "gpu",
        shown_for="gpu",
    ),
)
PERSPECTIVES = {perspective.id: perspective for perspective in _PERSPECTIVES}


def perspective_for(passes: Collection[str], accuracy: str) -> Perspective:
    if "tripcounts" in passes:  # `run` went on to count, so its trace found no kernel
        passes = set(passes) - {"gpu"}
    usual = PERSPECTIVES["offload" if "memory" in passes or accuracy == "low" else "roofline"]
    return next((each for each in _PERSPECTIVES if each.shown_for in passes), usual)
