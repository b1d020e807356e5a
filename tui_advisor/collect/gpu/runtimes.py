"""What is known of GPU runtimes by name: which of them a program loaded, and where CUPTI is."""

import os
import re
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

_LIBRARIES = {
    "CUDA": r"libcuda\.so",
    "OpenCL": r"libOpenCL[-.]",
    "HIP": r"libamdhip64",
    "Level Zero": r"libze_(loader|intel_gpu)",
}
UNTRACED = ("HIP", "Level Zero")
TARGET_REGION_ENTRIES = ("GOMP_target_ext", "GOACC_parallel_keyed", "__tgt_target")
_CUPTI_SONAMES = ("libcupti.so.13", "libcupti.so.12", "libcupti.so")


def runtimes_among(modules: Iterable[str]) -> set[str]:
    names = [os.path.basename(path) for path in modules]
    return {runtime for runtime, library in _LIBRARIES.items() if any(re.match(library, name) for name in names)}


def cupti_candidates() -> list[str]:
    """For the agent to try in turn: $TUI_ADVISOR_CUPTI alone, or else toolkits', the loader's and wheels'."""
    if chosen := os.environ.get("TUI_ADVISOR_CUPTI"):
        return [chosen]
    nvcc = shutil.which("nvcc")
    toolkits = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), nvcc and Path(nvcc).resolve().parents[1]]
    folders = [
        Path(root, lib) for root in [*toolkits, "/usr/local/cuda"] if root for lib in ("lib64", "extras/CUPTI/lib64")
    ]
    wheels = [Path(root, "nvidia", lib) for root in sys.path if root for lib in ("cu13/lib", "cuda_cupti/lib")]
    return [*dict.fromkeys([*_libraries_in(folders), *_CUPTI_SONAMES, *_libraries_in(wheels)])]


def _libraries_in(folders: Iterable[Path]) -> list[str]:
    return [
        os.path.realpath(folder / name)
        for folder in folders
        for name in _CUPTI_SONAMES
        if os.path.isfile(folder / name)
    ]
