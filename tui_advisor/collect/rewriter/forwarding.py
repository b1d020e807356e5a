"""Unwind data that lets exceptions and backtraces cross a copy.

Each call in a copy gets an entry that pops nothing and gives the original call as its return address, so the unwinder
goes on with the original function's own tables. The entry is marked as a signal frame: without that, libgcc cannot
tell two frames with one stack pointer apart, and aborts on the first throw.
"""

import struct
from typing import Any

import numpy as np

_HEADER = struct.Struct("<4BiI")
# Augmentation "zRS", alignments 1 and -8, return column 16, 32-bit relative pointers; CFA = rsp + 0.
_COMMON = struct.pack("<II", 20, 0) + b"\x01zRS\0\x01\x78\x10\x01\x1b\x0c\x07\0\0\0\0"
_ENTRY = np.dtype([
    ("length", "<u4"), ("common", "<u4"), ("start", "<i4"), ("size", "<u4"), ("rule", "V7"), ("distance", "<i4"),
    ("ending", "V5"),
])  # fmt: skip
# No augmentation data; DW_CFA_val_expression for column 16: DW_OP_breg16 0, DW_OP_const4s distance, DW_OP_plus.
_RULE, _ENDING = b"\0\x16\x10\x08\x80\0\x0d", b"\x22\0\0\0\0"


def forwarding_tables(calls: Any, position: int) -> tuple[bytes, Any]:
    """An `.eh_frame_hdr` and `.eh_frame` to be put at `position`, and their TO_MODULE fixups.

    `calls` has a sorted row for each call: its start, its end, and the original's return address.
    """
    start, end, original = calls.T
    common = position + _HEADER.size + 8 * len(calls)
    places = common + len(_COMMON) + _ENTRY.itemsize * np.arange(len(calls))
    entries = np.zeros(len(calls), _ENTRY)
    entries["length"], entries["common"] = _ENTRY.itemsize - 4, places + 4 - common
    entries["start"], entries["size"] = start - (places + 8), end - start
    # After a signal frame the unwinder takes the address as that of the instruction itself, not of the next.
    entries["rule"], entries["distance"], entries["ending"] = _RULE, original - 1 - end, _ENDING
    header = _HEADER.pack(1, 0x1B, 0x03, 0x3B, common - position - 4, len(calls))
    search = (np.stack([start, places], 1) - position).astype("<i4")
    fields: Any = _ENTRY.fields
    return header + search.tobytes() + _COMMON + entries.tobytes() + bytes(4), places + fields["distance"][1]
