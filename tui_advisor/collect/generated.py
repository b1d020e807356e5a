"""Functions that a runtime generated, as agent/survey/generated.c kept them."""

import os
import re
import struct
from pathlib import Path

import numpy as np

from tui_advisor.binary.elf import Module
from tui_advisor.binary.source.names import demangle
from tui_advisor.binary.synthetic import synthetic_elf
from tui_advisor.collect.images import ProcessImage
from tui_advisor.libraries import GENERATED

PATH_PREFIX = "[generated]"
JIT_LIBRARY = Path(__file__).with_name("agent") / "libjit.so"
_VECTORISED = re.compile(r"^_ZGV[a-z][NM]\d+[a-zA-Z\d]*_")  # as the vector ABI names a kernel's SIMD version


def generated_module(image: ProcessImage, path: str) -> Module:
    """Its file lasts as long as the image's folder."""
    offset = int(path.removeprefix(PATH_PREFIX))
    sizes = image.array("generated", np.int64, 4, offset)
    data = image.array("generated", np.uint8, int(sizes.sum()), offset + sizes.nbytes)
    name, source, pairs, code = (part.tobytes() for part in np.split(data, sizes.cumsum()[:-1]))
    # Runtimes give the end of each line's code.
    ends = sorted((min(end, len(code)), line) for end, line in struct.iter_unpack("<II", pairs))
    lines = [(start, line) for (start, _), (end, line) in zip([(0, 0), *ends], ends, strict=False) if start < end]
    return as_module(
        image.folder / f"generated-{offset}",
        synthetic_elf(demangle(_VECTORISED.sub("", os.fsdecode(name))), code, os.fsdecode(source) or GENERATED, lines),
    )


def as_module(folder: Path, elf: bytes) -> Module:
    folder.mkdir(exist_ok=True)
    (folder / GENERATED).write_bytes(elf)
    return Module(folder / GENERATED)
