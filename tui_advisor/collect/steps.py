"""Finds the time loop that `--steps FILE:LINE=A:B` names, and tells the agents where to count its iterations."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from tui_advisor.addresses import OFFSET_MASK
from tui_advisor.binary.dwarf.sections import UNREADABLE
from tui_advisor.binary.elf import Module
from tui_advisor.binary.flow import decode_function
from tui_advisor.binary.graph import Block
from tui_advisor.binary.isa import Flow, Instruction
from tui_advisor.collect.codemap import build_code_map, debug_info, open_module
from tui_advisor.collect.launchers import is_launcher
from tui_advisor.collect.options import Options
from tui_advisor.collect.tracing.choice import loop_headers
from tui_advisor.errors import AdvisorError
from tui_advisor.project.manifest import Program
from tui_advisor.project.settings import SearchDir
from tui_advisor.project.sources import Place

# `window` in agent/common/steps.c
_HEAD = np.dtype([("first", "i8"), ("last", "i8"), ("then_exit", "i8"), ("executable", "S4096")])
_MARK = np.dtype([("block", "i8"), ("address", "i8"), ("length", "i8"), ("code", "S16")])
_MOST_MARKS = 32
_NEARBY_LINES = 3  # a loop's own line may have no instruction


def plan_steps(program: Program, options: Options, search_dirs: Sequence[SearchDir]) -> bytes:
    """The agents' file "steps"; empty without --steps."""
    if options.then == "exit" and (options.ranks or not options.steps):
        raise AdvisorError("--then exit needs --steps, in all ranks.", "Add --steps FILE:LINE=A:B, without --ranks.")
    if not options.steps:
        return b""
    spec = re.fullmatch(r"(.+)=(\d{1,15}):(\d{1,15})", options.steps, re.ASCII)
    if not spec or not (place := Place.parse(spec[1])) or not 1 <= int(spec[2]) <= int(spec[3]):
        raise AdvisorError(
            f"--steps {options.steps} is not FILE:LINE=FIRST:LAST.", "Count from 1, as in --steps heat.c:88=10:19."
        )
    file, line = place
    for module in _executables(program, search_dirs):
        if blocks := list(_headers(module, file, line, search_dirs)):
            head = (int(spec[2]), int(spec[3]), options.then == "exit", os.fsencode(module.path.resolve()))
            marks = [
                (module.tag + at.address, each.address, len(each.code), each.code) for at, each in map(_mark, blocks)
            ]
            return np.array(head, _HEAD).tobytes() + np.array(marks, _MARK).tobytes()
    raise AdvisorError(
        f"No executable that the command names has a loop at {file}:{line}.",
        "Give the line of a for, do or while in the program itself, built with -g; or use --start-paused.",
    )


def marked_blocks(folder: Path, module: Module) -> frozenset[int]:
    """The module's blocks whose copies must have a breakpoint."""
    file = folder / "steps"
    blocks = np.fromfile(file, _MARK, offset=_HEAD.itemsize)["block"] if file.exists() else np.zeros(0, np.int64)
    return frozenset((blocks[blocks & ~OFFSET_MASK == module.tag] & OFFSET_MASK).tolist())


def _executables(program: Program, search_dirs: Sequence[SearchDir]) -> Iterator[Module]:
    for word in program.command:
        path = shutil.which(os.path.join(program.cwd, word)) or shutil.which(word)
        with suppress(AdvisorError):
            if path and not is_launcher(path):
                yield open_module(path, search_dirs)


def _headers(module: Module, file: str, line: int, search_dirs: Sequence[SearchDir]) -> Iterator[Block]:
    """Of the source loop's machine loops."""
    addresses: list[int] = []
    with suppress(*UNREADABLE):
        debug, name = debug_info(module, search_dirs), os.path.basename(file)
        for table in (unit.lines for unit in debug.units()) if debug else ():
            if table and any(os.path.basename(each) == name for each in table.files):
                rows = (row for row in table.between(0, OFFSET_MASK) if 0 <= row.line - line <= _NEARBY_LINES)
                addresses += (module.tag + row.address for row in rows if os.path.basename(row.file) == name)
    sampled = np.unique(np.array(addresses, np.int64))
    code = build_code_map([module], sampled, np.ones(len(sampled)), search_dirs)
    headers = loop_headers(code, f"{file}:{line}")
    if len(headers) > _MOST_MARKS or (code.loops.factor[np.isin(code.loops.header, headers)] > 1).any():
        raise AdvisorError(
            f"The compiler unrolled, vectorised or copied the loop at {file}:{line}, so its steps cannot be counted.",
            "Name an outer loop, or use --start-paused.",
        )
    for header in headers:
        start = int(code.instructions.function[code.instructions.address.searchsorted(header)]) & OFFSET_MASK
        yield from (block for block in decode_function(module, start).blocks if block.address == header & OFFSET_MASK)


def _mark(header: Block) -> tuple[Block, Instruction]:
    """The first instruction of each iteration that the agent can run in place of a breakpoint."""
    block = header
    while True:
        for instruction in block.instructions:
            plain = instruction.flow is Flow.NEXT and not instruction.is_position_dependent
            if plain or (instruction.flow is Flow.CALL and instruction.code[0] == 0xE8):
                return block, instruction
        onward = [each for each in block.successors if header.loop and each in header.loop.blocks]
        if len(onward) != 1 or onward[0] is header or onward[0].loop is not header.loop:
            raise AdvisorError("That loop has no place for a breakpoint.", "Use --start-paused.")
        block = onward[0]
