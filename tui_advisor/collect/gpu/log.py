"""Reads the files of agent/gpu/log.h. The process may have died while writing them."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tui_advisor.collect.images import ProcessImage

CALL_KINDS = ("launch", "copy", "wait", "memory", "setup", "start", "stop")
TASK_KINDS = ("kernel", "to_device", "from_device", "on_device", "fill", "map", "fault")
CUPTI_STATES = ("unused", "tracing", "missing", "taken", "refused")
SAMPLE_KINDS = ("state", "cpu", "python", "usage")
RUNNING = NO_STREAM = -1


def _struct(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


_COUNTS = (
    "limit tasks calls ranges samples devices blob_bytes full dropped overhead cupti cupti_detail unprofiled "
    "paging_traced"
)
_DEVICE = _struct(id="i8", units="i4", on_cpu="i2", opencl="i2", uuid="V16", name="S128")
_HEADER = _struct(**dict.fromkeys(_COUNTS.split(), "i8"), device=(_DEVICE, 64))
_HEADER_BYTES = 16384
_BLOB = _struct(length="i8", count="i8", ns="i8", bytes="i8")
FUNCTION = _struct(kind="i4", name="S60")
OPERATION = _struct(
    device="i8", stream="i8", grid="3i8", block="3i8", kind="i4", registers="i4", pageable="i4", name="u4"
)
_TASK = _struct(start="i8", end="i8", bytes="i8", correlation="u4", operation="u4")
_CALL = _struct(
    start="i8", end="i8", source="i8", destination="i8", content="u4", correlation="u4", thread="i4", function="u4",
    stack="u4",
)  # fmt: skip
_RANGE = _struct(start="i8", end="i8", thread="i4", name="u4")
_SAMPLE = _struct(time="i8", value="i8", thread="i4", kind="i4", stack="u4")


class Log:
    def __init__(self, image: ProcessImage) -> None:
        self.image = image
        found = image.array("gpu", _HEADER, 1)
        self.header = found[0] if len(found) else np.zeros((), _HEADER)
        self._blobs = image.array("gpu", np.uint8, int(self.header["blob_bytes"]), _HEADER_BYTES)

    def _records(self, name: str, dtype: np.dtype[Any], last_written: str, order: str) -> NDArray[Any]:
        records = self.image.array(name, dtype, int(self.header[name]))
        records = records[records[last_written] != 0]
        ordered: NDArray[Any] = records[np.argsort(records[order], kind="stable")]
        return ordered

    @cached_property
    def tasks(self) -> NDArray[Any]:
        return self._records("tasks", _TASK, "end", "start")

    @cached_property
    def calls(self) -> NDArray[Any]:
        return self._records("calls", _CALL, "end", "start")

    @cached_property
    def ranges(self) -> NDArray[Any]:
        return self._records("ranges", _RANGE, "start", "start")

    @cached_property
    def _samples(self) -> NDArray[Any]:
        return self._records("samples", _SAMPLE, "time", "time")

    def samples(self, kind: str) -> NDArray[Any]:
        samples: NDArray[Any] = self._samples[self._samples["kind"] == SAMPLE_KINDS.index(kind)]
        return samples

    @property
    def devices(self) -> NDArray[Any]:
        devices: NDArray[Any] = self.header["device"][: self.header["devices"]]
        return devices

    @property
    def cupti(self) -> str:
        return CUPTI_STATES[int(self.header["cupti"])]

    def totals(self, blob: int) -> Any:
        """Of the tasks or calls past the limit: `count`, `ns` and `bytes`."""
        return np.frombuffer(self._blobs, _BLOB, 1, blob)[0]

    def blob(self, blob: int) -> bytes:
        start = blob + _BLOB.itemsize
        return self._blobs[start : start + self.totals(blob)["length"]].tobytes() if blob else b""

    def text(self, blob: int) -> str:
        return self.blob(blob).decode(errors="replace")

    def record(self, blob: int, dtype: np.dtype[Any]) -> Any:
        return np.frombuffer(self.blob(blob), dtype)[0]

    def counted_only(self, dtype: np.dtype[Any]) -> list[int]:
        """The operations or functions that have totals, which need not occur among the records."""
        blobs, blob = [], 8
        while (
            self.is_full and blob + _BLOB.itemsize <= len(self._blobs) and (length := int(self.totals(blob)["length"]))
        ):
            if length == dtype.itemsize and self.totals(blob)["count"]:
                blobs.append(blob)
            blob += (_BLOB.itemsize + length + 7) & ~7
        return blobs

    @property
    def is_full(self) -> bool:
        return bool(self.header["full"])
