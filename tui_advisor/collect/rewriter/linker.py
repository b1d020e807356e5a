"""Joins a module's fragments into the plan file that agent/loader maps and patches in."""

import os
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tui_advisor.binary.elf import Module
from tui_advisor.binary.isa.x86_64.assembler import PATCH_SIZE, Fixup
from tui_advisor.collect.rewriter.forwarding import forwarding_tables
from tui_advisor.collect.rewriter.fragment import Fragment, Link

_LOADER_FIXUPS = (Fixup.TO_MODULE, Fixup.FROM_MODULE, Fixup.OWN_POINTER, Fixup.MODULE_POINTER)
_PATCH = np.dtype([("original", "<u4"), ("copy", "<u4"), ("bytes", "V8")])  # `struct patch` in loader.h
_ALIGNMENT = 64


@dataclass(frozen=True)
class Placed:
    """One use of a fragment."""

    fragment: Fragment
    counters: int = 0  # for Fixup.COUNTER
    number: int = 0  # for Fixup.NUMBER
    patched: bool = True  # the original leads to this use


def _add(code: Any, positions: Any, amounts: Any, layout: str = "<i4") -> None:
    """Adds to unaligned fields."""
    fields = np.ndarray((len(code) - 7,), layout, code, strides=(1,))
    fields[positions] += np.asarray(amounts).astype(layout)


def write_plan(
    folder: Path, module: Module, placed: Sequence[Placed], callee: Callable[[int, Link], int], extra: bytes = b""
) -> None:
    """`callee` gives the index in `placed` that a link from another leads to. `extra` is for the pass's own agent."""
    sizes = [-(-len(each.fragment.code) // _ALIGNMENT) * _ALIGNMENT for each in placed]
    starts = np.cumsum([0, *sizes]).tolist()
    padded = (each.fragment.code.ljust(size, b"\xcc") for each, size in zip(placed, sizes, strict=True))
    code = np.frombuffer(bytearray(b"".join([*padded, bytes(8)])), np.uint8)

    fixups = {}
    for kind in Fixup:
        lists = [each.fragment.fixups.get(kind, ()) for each in placed]
        owner = np.repeat(np.arange(len(placed)), [len(each) for each in lists])
        here = np.array(starts)[owner]
        fixups[kind] = positions = np.array([position for each in lists for position in each], np.int64) + here
        if kind is Fixup.COUNTER or kind is Fixup.NUMBER:
            bases = [each.counters if kind is Fixup.COUNTER else each.number for each in placed]
            _add(code, positions, np.array(bases)[owner])
        elif kind is not Fixup.MODULE_POINTER:
            _add(
                code,
                positions,
                -here if kind is Fixup.TO_MODULE else here,
                "<i8" if kind is Fixup.OWN_POINTER else "<i4",
            )

    calls, patches = [], []
    for index, (each, start) in enumerate(zip(placed, starts, strict=False)):
        for link in each.fragment.links:
            target = callee(index, link)
            entry = starts[target] + placed[target].fragment.entries[link.entry]
            struct.pack_into("<i", code.data, start + link.end - 4, entry - start - link.end)
        calls += [(start + first, start + end, original) for first, end, original in each.fragment.calls]
        if each.patched:
            patches += [
                (at, start + to, module.read(at, PATCH_SIZE).ljust(8, b"\0")) for at, to in each.fragment.patches
            ]

    call_table = np.array(calls, np.int64).reshape(-1, 3)
    unwind, unwind_fixups = forwarding_tables(call_table, len(code))
    fixups[Fixup.TO_MODULE] = np.concatenate([fixups[Fixup.TO_MODULE], unwind_fixups])
    sections = [
        bytes.fromhex(module.build_id or ""),
        os.fsencode(module.path.resolve()) + b"\0",
        code.tobytes() + unwind,
        *(fixups[kind].astype("<u4").tobytes() for kind in _LOADER_FIXUPS),
        np.array(patches, _PATCH).tobytes(),
        call_table[:, 1:].astype("<u4").tobytes(),
        extra,
        *(_surveyed_instance(module, placed, starts) if module.generated else (b"", b"")),
    ]
    _write(folder / f"{module.tag:x}.plan", [module.tag, len(code)], sections)


def _surveyed_instance(module: Module, placed: Sequence[Placed], starts: Sequence[int]) -> tuple[bytes, bytes]:
    """What agent/loader/generated.c needs to know a generated function again, and to fill in this run's addresses."""
    [segment] = module.loads
    fields = [
        (start + position, original, size)
        for each, start in zip(placed, starts, strict=False)
        for position, original, size in each.fragment.address_fields
    ]
    varies = np.zeros(segment.p_filesz, np.uint8)
    for _, original, size in fields:
        varies[original - segment.p_vaddr :][:size] = 1
    return module.read(segment.p_vaddr, segment.p_filesz) + varies.tobytes(), np.array(fields, "<u4").tobytes()


def _write(file: Path, fields: list[int], sections: list[bytes]) -> None:
    """`struct plan` in loader.h: the fields, then each section's offset and size."""
    offset = 8 * len(fields) + 16 * len(sections)
    padded = [section + bytes(-len(section) % 8) for section in sections]
    for section, whole in zip(sections, padded, strict=True):
        fields += [offset, len(section)]
        offset += len(whole)
    file.write_bytes(np.array(fields, "<u8").tobytes() + b"".join(padded))
