"""The survey: sampled call stacks, the code map of what they reach, and the files that the program used."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tui_advisor.addresses import OFFSET_BITS, OFFSET_MASK
from tui_advisor.collect import generated
from tui_advisor.collect.codemap import build_code_map
from tui_advisor.collect.images import ProcessImage
from tui_advisor.collect.modules import ModuleFiles, loaded_modules
from tui_advisor.collect.options import Options
from tui_advisor.collect.passes import Collector, Shard
from tui_advisor.collect.remarks import find_remarks
from tui_advisor.collect.reruns import FileUses
from tui_advisor.libraries import GENERATED, Role, role_of
from tui_advisor.project.code import CodeMap
from tui_advisor.project.result import Result
from tui_advisor.project.settings import SearchDir
from tui_advisor.project.survey import Frames, SurveyShard
from tui_advisor.project.tables import Bool, Float, Int
from tui_advisor.project.writer import PassWriter

# `struct node` in agent/survey/tree.c
_SUMS = ("samples", "cpu", "wall", "faults")
_NODE = np.dtype([("frame", "i8"), ("parent", "u4"), ("thread", "u4"), *((name, "i8") for name in _SUMS)])
_FULL = 400_000  # ROOM_FOR_PATHS there
_NOTABLE_SHARE = 0.05


@dataclass(frozen=True)
class Sampling:
    """The survey's document "sampling"."""

    samples: int
    cpu_s: float
    modules: list[str]  # all that were loaded, sampled or not


class SurveyCollector(Collector):
    library = "survey"
    can_pause = True

    def __init__(self, folder: Path, result: Result | None, options: Options, search_dirs: Sequence[SearchDir]) -> None:
        super().__init__(folder, result, options, search_dirs)
        self._files = ModuleFiles(search_dirs)
        self._uses = FileUses()
        self._loaded: set[str] = set()
        self._addresses: Int = np.zeros(0, np.int64)
        self._seconds: Float = np.zeros(0)  # at or under each address
        self._samples = 0
        self._module_s: dict[int, float] = defaultdict(float)  # by tag; 0 for code in no module

    def harvest(self, image: ProcessImage) -> Iterator[Shard]:
        self._uses.add(image)
        nodes = image.records("frames", _NODE)
        if not nodes["samples"].any() and (image.rank is None or image.ending == "exec"):
            return
        if len(nodes) >= _FULL:
            self.note("warning", "There were too many call paths to keep all: the later ones lack their inner callers.")
        paths = [module.path for module in loaded_modules(image)]
        self._loaded.update(path for path in paths if not path.startswith(generated.PATH_PREFIX))
        if mpi_rows := [row for row, path in enumerate(paths, 1) if role_of(path) is Role.MPI]:
            nodes = _ending_at(nodes, np.isin(nodes["frame"] >> OFFSET_BITS, mpi_rows))
        parent = nodes["parent"].astype(np.int64) - 1
        address = self._files.code_addresses(image, nodes["frame"])
        frames = Frames(
            parent, address, nodes["thread"], nodes["samples"], nodes["cpu"] / 1e9, nodes["wall"] / 1e9, nodes["faults"]
        )
        self._addresses, rows = np.unique(np.concatenate([self._addresses, address]), return_inverse=True)
        self._seconds = np.bincount(rows, np.concatenate([self._seconds, frames.total_s()])).astype(np.float64)
        self._samples += int(frames.samples.sum())
        for tag in np.unique(tags := address & ~OFFSET_MASK).tolist():
            self._module_s[tag] += float(frames.cpu_s[tags == tag].sum())
        yield Shard(SurveyShard(frames), facts={"threads": image.threads, "queued_s": image.queued_s})

    def finish(self, writer: PassWriter) -> None:
        placed, cpu_s, unplaced_s = self._addresses > 0, self.sampling.cpu_s, self._module_s[0]
        code = build_code_map(self._files.found, self._addresses[placed], self._seconds[placed], self.search_dirs)
        self._keep_generated(code, writer)
        writer.add_tables("code", code)
        writer.keep_sources({*code.regions.file, *code.instructions.file} - {""}, self.search_dirs)
        sources = set(code.regions.file[code.regions.kind == "loop"]) - {""}
        builds = [
            Path(path).parent
            for path in code.modules.path[(code.modules.role == Role.USER) & (code.modules.debug_note == "")]
        ]
        writer.add_document(
            "remarks", find_remarks(sources, [*builds, *(Path(each.path) for each in self.search_dirs)])
        )
        writer.add_document("sampling", self.sampling)
        writer.add_document("files", self._uses.judge(writer.manifest.options["cwd"]))
        for module in code.modules.rows():
            if module.debug_note:
                notable = module.role == Role.USER and self._module_s[module.tag] > 2 * _NOTABLE_SHARE * cpu_s
                self.note("warning" if notable else "info", f"{Path(module.path).name}: {module.debug_note}")
        for path in self._files.missing:
            self.note("warning", f"{path} was removed or rebuilt while the program ran, so its time has no names.")
        if unplaced_s > _NOTABLE_SHARE * cpu_s > 0 and self._samples and not self._files.missing:
            self.note(
                "warning",
                f"{unplaced_s / cpu_s:.0%} of the time has no name: it was spent in generated code, "
                "or with the sampling signal (SIGURG) blocked by a direct system call."
                + ("" if self.options.profile_jit else " Add --profile-jit to name numba, SYCL and OpenCL kernels."),
            )

    def _keep_generated(self, code: CodeMap, writer: PassWriter) -> None:
        """Their files go with the scratch folder, and later passes need them."""
        modules = [module for module in self._files.found if module.generated]
        rows = np.isin(code.modules.tag, [module.tag for module in modules])
        code.modules.path[rows], code.modules.debug_note[rows] = GENERATED, ""
        if modules:
            writer.add_document("generated", {module.key: bytes(module.data) for module in modules})

    @property
    def sampling(self) -> Sampling:
        return Sampling(self._samples, sum(self._module_s.values()), sorted(self._loaded))


def _ending_at(nodes: NDArray[Any], is_end: Bool) -> NDArray[Any]:
    """Folds each such frame's callees into it. MPI's plug-ins and drivers are not worth decoding or instrumenting."""
    owner, ended = list(range(len(nodes))), is_end.tolist()
    for row, parent in enumerate(nodes["parent"].tolist()):
        if parent and ended[parent - 1]:
            owner[row], ended[row] = owner[parent - 1], True
    kept = np.array(owner, np.int64) == np.arange(len(nodes))
    folded: NDArray[Any] = nodes[kept]
    for column in _SUMS:
        folded[column] = np.bincount(owner, nodes[column], len(nodes))[kept]
    folded["parent"] = np.append(0, kept.cumsum())[folded["parent"]]
    return folded
