"""Say what works on this machine, and how to mend the rest. It analyses a short shell loop to find out.

The exit status is 1 if programs cannot be analysed here. Results can be read anywhere.
"""

import argparse
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from tui_advisor.errors import AdvisorError
from tui_advisor.version import __version__

EXAMPLES = """
tui-advisor doctor
srun tui-advisor doctor      on a compute node
"""

_TRIAL = ["/bin/sh", "-c", 'i=0; while [ "$i" -lt 150000 ]; do i=$((i + 1)); done']


@dataclass(frozen=True)
class Finding:
    state: Literal["ok", "note", "FAIL"]
    text: str
    cure: str = ""


def _system() -> Finding:
    libc = " ".join(platform.libc_ver()).strip() or "no glibc"
    text = f"tui-advisor {__version__}, Python {platform.python_version()}, {platform.machine()}, {libc}"
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        return Finding("FAIL", text, "Collect on an x86-64 Linux machine, and bring a snapshot here.")
    return Finding("ok", text)


def _collection() -> Finding:
    from tui_advisor.analysis.profile import Profile
    from tui_advisor.collect.options import Request
    from tui_advisor.collect.session import Session
    from tui_advisor.project.store import Project

    with tempfile.TemporaryDirectory(prefix="tui-advisor-") as folder:
        outcome = Session(Project.create(folder), Request(_TRIAL, ("roofline",), streams="detached")).run()
        if outcome.result and not outcome.exit_status:
            regions = Profile(outcome.result).regions.values()
            if counted := sum(bool(region.calls) for region in regions):
                return Finding("ok", f"sampled /bin/sh, and counted {counted} of its loops and functions")
    cause = f"/bin/sh ended with status {outcome.exit_status}" if outcome.exit_status else "nothing was counted"
    return Finding("FAIL", cause, "A security policy may forbid LD_PRELOAD or generated code: ask the administrator.")


def _roofs() -> Finding:
    from tui_advisor.devices.benchmark import this_machine

    machine = this_machine()
    text = f"{machine.host.cpu}, {machine.host.isa}, {machine.host.threads} threads"
    if machine.under_load:
        return Finding(
            "note", f"{text}; other jobs disturbed the measurement", "Run `tui-advisor calibrate` when idle."
        )
    return Finding("ok", text)


def _cache() -> Finding:
    from platformdirs import user_cache_path

    folder = user_cache_path("tui-advisor")
    if os.access(next(path for path in (folder, *folder.parents) if os.path.exists(path)), os.W_OK):
        return Finding("ok", str(folder))
    return Finding("note", f"{folder} cannot be written, so each run measures roofs anew", "Set XDG_CACHE_HOME.")


def _loads(library: str) -> bool:
    import ctypes

    try:
        return bool(ctypes.CDLL(library))
    except OSError:
        return False


def _gpu() -> Finding:
    from tui_advisor.collect.gpu.runtimes import cupti_candidates
    from tui_advisor.devices.host import describe_host
    from tui_advisor.devices.targets import load_target

    gpus = describe_host().gpus
    if gpus and not any(map(_loads, cupti_candidates())):
        cure = "pip install 'tui-advisor[cuda13]' (or cuda12), unless the program brings its own, as PyTorch does."
        return Finding("note", f"{', '.join(gpus)}, but no CUPTI for `collect gpu` to trace CUDA with", cure)
    return Finding(
        "ok", f"{', '.join(gpus) or 'none, and none is needed'}; modelling {load_target(None, (), gpus).name}"
    )


def _compiler() -> Finding:
    from tui_advisor.demo_projects import compiler

    if command := compiler():
        return Finding("ok", shutil.which(command[0]) or "")
    return Finding("note", "none, which only `demo` needs", "Install gcc, or try `tui-advisor demo --recorded`.")


def _mpi() -> Finding:
    found = [name for name in ("mpirun", "mpiexec", "srun") if shutil.which(name)]
    return Finding("ok", ", ".join(found) or "no launcher on the PATH, and none is needed")


def _terminal() -> Finding:
    from tui_advisor.cli.streams import on_terminal

    if not on_terminal():
        return Finding("note", "none, so `run` prints a summary", "For the explorer over SSH, use ssh -t.")
    columns, lines = shutil.get_terminal_size()
    text = f"{columns}x{lines}, {os.environ.get('TERM')}, {sys.stdout.encoding}"
    if columns < 80 or lines < 24:
        return Finding("note", text, "The explorer needs 80x24.")
    return Finding("ok", text)


CHECKS: dict[str, Callable[[], Finding]] = {
    "System": _system,
    "Collection": _collection,
    "Roofs": _roofs,
    "Cache": _cache,
    "GPU": _gpu,
    "Compiler": _compiler,
    "MPI": _mpi,
    "Terminal": _terminal,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s"


def run(args: argparse.Namespace) -> int:
    failed = False
    for name, check in CHECKS.items():
        try:
            finding = check()
        except AdvisorError as error:
            finding = Finding("FAIL", error.cause, error.cure)
        except OSError as error:
            finding = Finding("FAIL", str(error))
        print(f"{finding.state:4}  {name:11}  {finding.text}", flush=True)
        if finding.cure:
            print(f"{'':19}{finding.cure}")
        failed |= finding.state == "FAIL"
    return int(failed)
