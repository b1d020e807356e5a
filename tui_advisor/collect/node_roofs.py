"""The roofs of a node where the program ran. Run as a module, under the user's launcher, it measures that node's."""

import os
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from tui_advisor.collect.images import ProcessImage
from tui_advisor.collect.launchers import inside_launcher, is_launcher
from tui_advisor.devices.benchmark import this_machine
from tui_advisor.devices.roofs import Machine
from tui_advisor.project.files import replace_file
from tui_advisor.project.manifest import Program, encode, read_document

_LONGEST_WAIT_S = 300  # srun may have to queue again


def _busiest(images: Sequence[ProcessImage]) -> list[ProcessImage]:
    """Each rank's program, as against the scripts and tools around it."""
    by_time = sorted(images, key=lambda image: image.cpu_s or 0)
    return list({image.rank: image for image in by_time if image.rank is not None}.values() or images)


def ran_here(images: Sequence[ProcessImage]) -> bool:
    """A launcher, and the scripts around it, may run on a login node."""
    return any(image.host == socket.gethostname() for image in _busiest(images))


def machine_of(
    program: Program, images: Sequence[ProcessImage], folder: Path, environment: Mapping[str, str]
) -> Machine | None:
    """`folder` must be shared with the nodes."""
    if ran_here(images):
        return _whole_node()
    command, names = program.command, {Path(each.executable).name for each in _busiest(images)}
    starts = (at for at, word in enumerate(command) if Path(program.cwd, word).resolve().name in names)
    launcher = command[: next(starts, 0)]
    file = folder / "roofs.json"
    if any(map(is_launcher, launcher)):
        with suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(
                [*launcher, sys.executable, "-m", __name__, file],
                cwd=program.cwd, env=environment, input=b"", capture_output=True, timeout=_LONGEST_WAIT_S,
            )  # fmt: skip
    return read_document(file, Machine) if file.name in os.listdir(folder) else None


def _whole_node() -> Machine:
    """A rank is pinned to a few cores, but the job had all that its cgroup allows."""
    pinned = os.sched_getaffinity(0)
    try:
        if inside_launcher():
            os.sched_setaffinity(0, range(os.sysconf("SC_NPROCESSORS_CONF")))
        return this_machine()
    finally:
        os.sched_setaffinity(0, pinned)


if __name__ == "__main__" and not ((rank := inside_launcher()) and rank.number):
    replace_file(Path(sys.argv[1]), encode(_whole_node()))
