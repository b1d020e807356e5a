"""Stores the passes whose collectors were killed before they could, as by a batch system or an aborting mpirun."""

import os
from contextlib import suppress
from pathlib import Path

from tui_advisor.errors import AdvisorError


def recover(path: str | os.PathLike[str]) -> None:
    """Does nothing, quickly, unless `path` is a project of ours with such a pass. Never runs the program."""
    folders = sorted(Path(path).absolute().glob(".launch-*"))
    if not folders or not os.access(path, os.W_OK):
        return
    # Imported here because every command that opens a project comes by, and these load the disassembler.
    from concurrent.futures import BrokenExecutor

    from tui_advisor.collect.launch import Launch
    from tui_advisor.collect.passes import PASSES
    from tui_advisor.collect.recording import Recording
    from tui_advisor.project.store import Project

    for launch in map(Launch, folders):
        with suppress(AdvisorError, OSError, BrokenExecutor):
            if launch.folder.is_symlink() or launch.folder.stat().st_uid != os.getuid() or launch.is_attended():
                continue
            if launch.is_out_of_reach():
                continue
            with launch.attended():
                if launch.claim():
                    with launch.discarded_once_stored():
                        if (plan := launch.plan()) and plan.analysis in PASSES:
                            Recording(Project.open(path), launch, plan, None).store()
