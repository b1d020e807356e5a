"""Reads what agent/common leaves for each process image: one process between two execs."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

# `struct image` in agent/common/image.h
_HEADER = np.dtype([
    ("pid", "i4"), ("parent_pid", "i4"), ("rank", "i4"), ("ranks", "i4"), ("ending", "i4"), ("lost", "i4"),
    ("threads", "i4"), ("pauses", "i4"), ("started", "i8"), ("ended", "i8"), ("cpu", "i8"), ("paused", "i8"),
    ("paused_since", "i8"), ("queued", "i8"), ("notes_length", "i8"), ("host", "S128"), ("executable", "S4096"),
    ("notes", "S12080"),
])  # fmt: skip
_ENDINGS = ("killed", "exit", "_exit")


@dataclass(frozen=True)
class ProcessImage:
    folder: Path
    pid: int
    host: str
    executable: str
    rank: int | None
    ranks: int | None
    threads: int  # ever started
    started: float  # Unix time
    ended: float | None  # None if it was killed, or still runs
    ending: str  # "exit", "_exit", "exec" or "killed"
    cpu_s: float | None  # known only if it exited
    queued_s: float  # that the main thread was ready to run and had no core; 0 if it is not known
    pauses: int  # how often recording was paused, counting a paused start
    paused_s: float  # in pauses that ended
    paused_since: float | None
    lost: bool  # some of its files could not be made or written
    notes: list[str]

    def array(self, name: str, dtype: DTypeLike, count: int = -1, offset: int = 0) -> NDArray[Any]:
        """Records from a file that the agent mapped; none if it never made the file."""
        file = self.folder / name
        return np.fromfile(file, dtype, count, offset=offset) if file.exists() else np.zeros(0, dtype)

    def records(self, name: str, dtype: DTypeLike) -> NDArray[Any]:
        """As `array`, for a file that starts with the number of its records in 64 bits."""
        count = self.array(name, np.int64, 1)
        return self.array(name, dtype, int(count[0]), offset=8) if len(count) else np.zeros(0, dtype)

    def recorded_s(self, launch_ended: float) -> float:
        """Wall time outside pauses."""
        return max((self.paused_since or self.ended or launch_ended) - self.started - self.paused_s, 0)


def read_images(folder: Path) -> list[ProcessImage]:
    """The images of the pass whose scratch folder this is, in the order they started."""
    images = [image for file in folder.glob("images/*/image") if (image := _read_image(file))]
    images.sort(key=lambda image: image.started)
    successors: dict[tuple[str, int], float] = {}
    for row, image in reversed(list(enumerate(images))):
        if image.ending == "killed" and (image.host, image.pid) in successors:
            images[row] = replace(image, ending="exec", ended=successors[image.host, image.pid])
        successors[image.host, image.pid] = image.started
    return images


def _read_image(file: Path) -> ProcessImage | None:
    records = np.fromfile(file, _HEADER, 1)
    if not len(records) or not records["started"][0]:
        return None
    header = dict(zip(_HEADER.names or (), records[0].item(), strict=True))
    return ProcessImage(
        folder=file.parent,
        pid=header["pid"],
        host=os.fsdecode(header["host"]),
        executable=os.fsdecode(header["executable"]),
        rank=header["rank"] if header["rank"] >= 0 else None,
        ranks=header["ranks"] if header["ranks"] > 0 else None,
        threads=header["threads"],
        started=header["started"] / 1e9,
        ended=header["ended"] / 1e9 if header["ending"] else None,
        ending=_ENDINGS[header["ending"]],
        cpu_s=header["cpu"] / 1e9 if header["ending"] else None,
        queued_s=header["queued"] / 1e9,
        pauses=header["pauses"],
        paused_s=header["paused"] / 1e9,
        paused_since=header["paused_since"] / 1e9 or None,
        lost=bool(header["lost"]),
        notes=list(dict.fromkeys(header["notes"].decode(errors="replace").splitlines())),
    )
