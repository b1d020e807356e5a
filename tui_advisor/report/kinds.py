"""The kinds of report, and what each is asked for.

A kind is a module of this package with:

    render(profile, request) -> Iterable[RenderableType]      the text report
    rows(profile, request) -> Iterable[dict[str, object]]     its main table, flat and in base units, for CSV and pandas

and, if it adds to the JSON report, one or both of these. Their keys are there, as None, when nothing was collected.

    sections(profile, request) -> dict[str, object]               top-level keys
    region_keys(profile, request, region) -> dict[str, object]    keys of a row of `regions`

It joins the one-screen summary with `brief(profile, request)`: a few renderables, or none.

Values may be dataclasses. `render` and `rows` are called only if the result has the pass that the kind `needs`.
"""

import shlex
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from tui_advisor.errors import AdvisorError

if TYPE_CHECKING:
    from tui_advisor.analysis.offload.records import Dialect, OffloadSettings
    from tui_advisor.analysis.threading.records import ThreadingSettings
    from tui_advisor.project.result import Result


@dataclass(frozen=True)
class Request:
    offload: "OffloadSettings | None" = None  # None for the default target
    top: int | None = None  # rows of a text table; None for the kind's own default
    selected: frozenset[int] = frozenset()  # ids of regions to show in detail
    all_columns: bool = False
    metrics: tuple[str, ...] | None = None  # the keys that the survey's rows need, since some are slow; None for all
    all_targets: bool = False
    directives: "Dialect" = "openmp"
    threading: "ThreadingSettings | None" = None


@dataclass(frozen=True)
class Kind:
    name: str
    summary: str
    needs: str | None  # a pass
    collected_by: str = ""  # what to give `collect` to get that pass

    def require(self, result: "Result") -> None:
        if self.needs and self.needs not in result.passes:
            raise AdvisorError(
                f"Result {result.name} has no {self.needs} pass, which the {self.name} report needs.",
                f"Run: tui-advisor collect {self.collected_by} -- {shlex.join(result.program.command)}",
            )

    @property
    def module(self) -> ModuleType:
        return import_module(f"tui_advisor.report.{self.name.replace('-', '_')}")


KINDS = {
    kind.name: kind
    for kind in (
        Kind("summary", "the findings, on one screen", None),
        Kind("survey", "time, counts and vector facts of each loop and function", "survey", "survey"),
        Kind("top-down", "the tree of calls and loops", "survey", "survey"),
        Kind("offload", "what each loop would gain on a GPU, a porting plan and directives", "tripcounts", "offload"),
        Kind("roofline", "each loop against this machine's roofs, with advice", "tripcounts", "roofline"),
        Kind("memory", "strides, footprints and cache traffic", "memory", "memory"),
        Kind("dependencies", "which loops can run in parallel, and what prevents the others", "memory", "dependencies"),
        Kind("gpu", "kernels, copies and idle time of a program that uses a GPU", "gpu", "gpu"),
        Kind("suitability", "what threads would gain, site by site", "suitability", "suitability"),
        Kind("log", "what happened during collection, and the program's output", None),
    )
}
