"""One stored result and all that can be worked out from it. Each analysis runs when it is first asked for."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property, lru_cache, partial
from operator import attrgetter

from tui_advisor.analysis.advice.advise import advise
from tui_advisor.analysis.advice.hot_loop import HotLoop
from tui_advisor.analysis.advice.obstacles import explain_scalar
from tui_advisor.analysis.call_paths import CallPath, CallPaths
from tui_advisor.analysis.code_index import CodeIndex
from tui_advisor.analysis.dependences.records import Dependence
from tui_advisor.analysis.dependences.verdicts import Verdicts
from tui_advisor.analysis.gpu.trace import GpuTrace
from tui_advisor.analysis.lines import SourceFigures
from tui_advisor.analysis.memory.accesses import Accesses
from tui_advisor.analysis.memory.records import LoopMemory
from tui_advisor.analysis.offload.projection import Projection, Projections
from tui_advisor.analysis.offload.records import OffloadSettings
from tui_advisor.analysis.ranks import Balance, rank_balance
from tui_advisor.analysis.records import Advice, Region
from tui_advisor.analysis.regions import build_regions
from tui_advisor.analysis.roofline.model import Roofline
from tui_advisor.analysis.shards import Merged
from tui_advisor.analysis.threading.records import Site, ThreadingSettings
from tui_advisor.analysis.threading.sites import find_sites
from tui_advisor.analysis.threading.suitability import Suitability
from tui_advisor.analysis.tree import CallTree
from tui_advisor.analysis.tree_builder import build_tree
from tui_advisor.devices.roofs import Machine, Roof
from tui_advisor.project.code import CodeMap
from tui_advisor.project.remarks import Remark
from tui_advisor.project.result import Result
from tui_advisor.project.sites import Timing

_LEAST_SAMPLES = 5  # with fewer, a rate is mostly noise


class Profile:
    def __init__(self, result: Result) -> None:
        self.result = result

    def of_ranks(self, ranks: Collection[int]) -> "Profile":
        return Profile(self.result.of_ranks(ranks))

    def has(self, analysis: str) -> bool:
        return analysis in self.result.passes

    @cached_property
    def has_rates(self) -> bool:
        """Counts may be divided by the survey's times only if the passes did the same work."""
        return self.has("tripcounts") and not self.result.passes["tripcounts"].differs

    @cached_property
    def index(self) -> CodeIndex:
        code = self.result.code
        del self.result.code  # or its tables would be held twice
        return CodeIndex(code)

    @property
    def code(self) -> CodeMap:
        """The map that all row numbers refer to."""
        return self.index.code

    @cached_property
    def merged(self) -> Merged:
        return Merged(self.result)

    @cached_property
    def tree(self) -> CallTree:
        return build_tree(self.index, self.merged)

    @cached_property
    def cpu_s(self) -> float:
        return float(self.tree.self_s.sum())

    @cached_property
    def elapsed_s(self) -> float:
        """The wall time of the survey, less the time in which other jobs kept the program from a core."""
        return max((self.merged.wall_s or 0.0) - self.merged.queued_s, self.busy_s)

    @cached_property
    def busy_s(self) -> float:
        """The part of that in which some thread was running."""
        return float(self.tree.self_elapsed_s.sum())

    @property
    def notable_waiting(self) -> float | None:
        """The share of the run in I/O or sleep, if a tenth or more. No loop is charged with it."""
        share = 1 - self.busy_s / self.elapsed_s if self.elapsed_s else 0.0
        return share if share >= 0.1 else None

    @cached_property
    def imbalance_s(self) -> float:
        """CPU time spent waiting in an OpenMP runtime."""
        return float(self.tree.imbalance_s[self.tree.parent < 0].sum())

    @cached_property
    def mpi_s(self) -> float:
        """Elapsed time in MPI, on the average rank."""
        return float(self.tree.mpi_elapsed_s[self.tree.parent < 0].sum())

    @cached_property
    def regions(self) -> dict[int, Region]:
        """By id, most total time first: those that were sampled or that ran."""
        return build_regions(self.tree) if self.has("survey") else {}

    @cached_property
    def loops_by_time(self) -> list[Region]:
        """Most elapsed time first."""
        loops = (region for region in self.regions.values() if region.kind == "loop")
        return sorted(loops, key=attrgetter("elapsed_s"), reverse=True)

    @cached_property
    def loop_nests(self) -> dict[int | None, list[Region]]:
        """The loops written directly inside each loop, longest first; under None, the outermost ones."""
        inner: dict[int | None, list[Region]] = {None: []}
        for loop in self.loops_by_time:
            nested = loop.parent is not None and self.regions[loop.parent].kind == "loop"
            inner.setdefault(loop.parent if nested else None, []).append(loop)
        return inner

    @cached_property
    def top_down(self) -> list[CallPath]:
        return CallPaths(self.tree).roots if self.has("survey") else []

    @cached_property
    def source(self) -> SourceFigures:
        return SourceFigures(self.tree, self.merged.survey.frames)

    @cached_property
    def balance(self) -> dict[int, Balance]:
        """By region id; empty for a single rank."""
        return rank_balance(self.tree, self.merged)

    @cached_property
    def accesses(self) -> Accesses:
        return Accesses(self.tree, self.result.source)

    def memory(self, region: int) -> LoopMemory | None:
        return self.accesses.loop(region)

    @cached_property
    def dependences(self) -> Mapping[int, Dependence]:
        """By region id, for loops; empty without the memory pass."""
        return Verdicts(self.tree, self.accesses, self.regions, self.result.source) if self.has("memory") else {}

    @cached_property
    def sites(self) -> list[Site]:
        return find_sites(self)

    def suitability(self, settings: ThreadingSettings | None = None) -> Suitability | None:
        return self._suitability(settings or ThreadingSettings())

    @cached_property
    def _suitability(self) -> Callable[[ThreadingSettings], Suitability | None]:
        timing = self.result.document("timing", Timing)
        return lru_cache(8)(partial(Suitability, self, timing)) if timing else lambda _: None

    @cached_property
    def machine(self) -> Machine | None:
        """Where the program ran."""
        return self.result.document("roofs", Machine)

    @property
    def roofs(self) -> list[Roof]:
        return list(self.machine.roofs) if self.machine else []

    @cached_property
    def gpu(self) -> GpuTrace | None:
        return GpuTrace(self.result) if self.has("gpu") else None

    @cached_property
    def least_timed_s(self) -> float:
        """The CPU time of the fewest samples that a rate is made from."""
        return self.cpu_s * (_LEAST_SAMPLES - 0.5) / max(1.0, float(self.tree.samples.samples.sum()))

    @cached_property
    def roofline(self) -> Roofline:
        return Roofline(self)

    def offload(self, settings: OffloadSettings | None = None) -> Projection | None:
        """None without counts. The default settings model the GPU where the program ran, else an H100."""
        return self._projections.under(settings) if self.has("tripcounts") and self.has("survey") else None

    @cached_property
    def _projections(self) -> Projections:
        return Projections(self)

    @cached_property
    def remarks(self) -> list[Remark]:
        return self.result.document("remarks", list[Remark]) or []

    def why_scalar(self, region: Region) -> str:
        """Why a hot innermost loop was not vectorised; "" for any other region."""
        return explain_scalar(HotLoop(self, region))

    @cached_property
    def advice(self) -> dict[int, list[Advice]]:
        """By region id, greatest gain first. Regions with none are left out."""
        return advise(self)
