"""One machine function's rows of the code map."""

from collections import defaultdict
from dataclasses import dataclass, field, fields
from itertools import pairwise
from typing import Any

from tui_advisor.addresses import stable_id
from tui_advisor.binary import isa
from tui_advisor.binary.affine import uses_frame_slot
from tui_advisor.binary.elf import CodeRange, Module
from tui_advisor.binary.graph import Block, Function
from tui_advisor.binary.half_vectors import half_vector_work
from tui_advisor.binary.isa import Flow, registers
from tui_advisor.binary.recurrences import analyse
from tui_advisor.binary.source.nests import Nests
from tui_advisor.binary.source.parts import Scope
from tui_advisor.binary.source.places import Frame, Routine, in_library, routine_of_symbol
from tui_advisor.binary.source.tallies import tally_loops
from tui_advisor.binary.source.terms import Tally
from tui_advisor.binary.source.unrolled import tally_unrolled
from tui_advisor.collect.recurrence_rows import recurrence_rows, role_rows
from tui_advisor.project.code import AMOUNT, STUBS

Rows = list[tuple[Any, ...]]


@dataclass
class FunctionRows:
    """Plain rows for the tables of `CodeMap` that have these names."""

    functions: Rows = field(default_factory=list)
    regions: Rows = field(default_factory=list)
    scopes: Rows = field(default_factory=list)
    instructions: Rows = field(default_factory=list)
    loops: Rows = field(default_factory=list)
    tallies: Rows = field(default_factory=list)
    recurrences: Rows = field(default_factory=list)
    roles: Rows = field(default_factory=list)
    inlined_calls: Rows = field(default_factory=list)

    def extend(self, other: "FunctionRows") -> None:
        for each in fields(self):
            getattr(self, each.name).extend(getattr(other, each.name))


def _function_region(module: Module, routine: Routine, last_line: int) -> tuple[Any, ...]:
    file, line, _ = routine.start
    name = f"{routine.name}::omp@{line}" if routine.outlined and line else routine.name
    region = stable_id(module.key, name, file, line, routine.outlined)
    return region, 0, "function", name, module.tag, file, line, max(line, last_line), False


def name_function(module: Module, code: CodeRange, obstacle: str) -> FunctionRows:
    """For one that is not decoded."""
    routine = Routine(STUBS) if module.is_stub(code.start) else routine_of_symbol(module, code)
    region, address = _function_region(module, routine, 0), module.tag + code.start
    scope = stable_id(address)
    return FunctionRows(
        functions=[(address, code.symbol, scope, False, obstacle)],
        regions=[region],
        scopes=[(scope, 0, region[0])],
        instructions=[_undecoded_row(address, code.end - code.start, address, scope)],
    )


def _undecoded_row(address: int, length: int, function: int, scope: int) -> tuple[Any, ...]:
    """Stands for a stretch of bytes, so that their samples have a function."""
    whole = (address, length, function, function, 0, scope, "", 0, "", "other", "", 1, "")
    return *whole, 0, 0, 0, 0, False, 0, "", "", 0, 0


class FunctionMap:
    def __init__(self, nests: Nests) -> None:
        self._nests, self._variables = nests, nests.variables
        self._function: Function = nests.function
        self._module, self._tag = nests.function.module, nests.function.module.tag
        self._address = self._tag + nests.function.address
        self._halved = half_vector_work(nests.function)
        self._ids: dict[Scope, int] = {}
        self._regions: dict[Scope, int] = {}
        self.rows = rows = FunctionRows()
        tallies = tally_loops(nests)
        for scope in nests.root.walk():
            self._add_scope(scope)
        for scope, tally in tallies.items():
            self._add_tally(self._ids[scope], tally)
        for scope, tally in tally_unrolled(nests, tallies):
            self._add_tally(self._region(scope)[0], tally)
        for block in self._function.blocks:
            self._add_instructions(block)
        if self._function.obstacle:
            self._add_unreached()
        self._add_inlined_calls()
        self._add_loops()
        rows.functions.append(
            (self._address, self._function.symbol, self._ids[nests.root], True, self._function.obstacle)
        )

    def _add_scope(self, scope: Scope) -> None:
        frame, region = scope.frame, self._region(scope)
        parent = self._ids[scope.parent] if scope.parent else 0
        self._ids[scope] = stable_id(self._address, parent, frame.key, scope.extent and scope.extent.whole)
        self._regions[scope] = region[0]
        self.rows.regions.append(region)
        self.rows.scopes.append((self._ids[scope], parent, region[0]))

    def _region(self, scope: Scope) -> tuple[Any, ...]:
        if scope.extent:
            return self._loop_region(scope)
        return _function_region(self._module, scope.frame.routine, scope.frame.last_line)

    def _loop_region(self, scope: Scope) -> tuple[Any, ...]:
        """A loop in a library's header stands at the user's call. Any loop that runs a lambda is named after it."""
        assert scope.parent
        frame, extent = scope.site
        file, line, end_line = extent.file, extent.line, extent.whole[1][0] if extent.line else 0
        calls = reversed(frame.caller.chain()) if frame.caller and in_library(file) else ()
        call = next((place for place in calls if not in_library(place.position.file)), None)
        if call:
            frame, (file, line, _), end_line = *call, call.position.line
        callback = self._callback(scope, frame)
        parent = self._regions.get(scope.parent) or self._region(scope.parent)[0]
        region = stable_id(parent, extent.file, extent.whole[0], call and call.position, callback)
        name = (callback or frame.routine).name
        return region, parent, "loop", name, self._tag, file, line, end_line, self._nests.is_shared(scope)

    def _callback(self, scope: Scope, owner: Frame) -> Routine | None:
        """The lambda that was handed to a loop's function and is inlined in the loop."""
        start = owner.routine.start
        places = {self._nests.places.of[each.address] for part in scope.parts for each in part.instructions()}
        frames = {frame for place in places for frame in place.frame.lineage}
        lambdas = [(len(f.lineage), f.routine) for f in frames if f.routine.is_lambda and scope.frame in f.calls]
        handed_in = [
            (depth, routine.start, routine.name, routine)
            for depth, routine in lambdas
            if not in_library(routine.start.file)
            if owner is not scope.frame
            or routine.start.file != start.file
            or not start.line <= routine.start.line <= owner.last_line
        ]
        return min(handed_in, key=lambda found: found[:3])[3] if handed_in else None

    def _add_tally(self, scope: int, tally: Tally) -> None:
        rows = []
        for doubt, index, (source, to), calls, iterations in tally.weights():
            target = self._tag + to.address if to else 0 if isinstance(source, Block) else AMOUNT
            rows.append((scope, self._tag + source.address, target, calls, iterations, doubt, index))
        self.rows.tallies += sorted(rows, key=lambda row: (*row[5:], *row[:3]))

    def _add_instructions(self, block: Block) -> None:
        tag, callee = self._tag, block.callee
        within = (self._address, tag + block.address, tag + block.loop.header.address if block.loop else 0)
        for instruction, scope in zip(block.instructions, self._nests.assign(block), strict=True):
            address, work = instruction.address, self._halved.get(instruction.address) or isa.work(instruction)
            file, line, _ = self._nests.places.of[address].for_user()
            leaves = callee if instruction is block.last else None
            is_call = instruction.flow is Flow.CALL
            masks = (registers.PASSED, registers.RETURNED) if is_call else (instruction.reads, instruction.writes)
            self.rows.instructions.append((
                tag + address, instruction.end - address, *within, self._ids[scope], file, line, instruction.text,
                str(work.operation), work.element, work.lanes, work.isa, work.flop, work.integer_ops,
                work.loaded, work.stored, uses_frame_slot(self._function, instruction),
                tag + leaves.address if leaves and leaves.address else 0, leaves.symbol if leaves else "",
                self._variables.used_by(address), *masks,
            ))  # fmt: skip

    def _add_inlined_calls(self) -> None:
        stretches: dict[tuple[str, int], list[list[int]]] = defaultdict(list)
        for instruction in sorted(self._function.instructions(), key=lambda each: each.address):
            for _, (file, line, _) in self._nests.places.of[instruction.address].frame.callers:
                if line and not in_library(file):
                    own = stretches[file, line]
                    if own and own[-1][1] >= instruction.address:
                        own[-1][1] = instruction.end
                    else:
                        own.append([instruction.address, instruction.end])
        tag = self._tag
        self.rows.inlined_calls += (
            (tag + start, tag + end, *place) for place, own in stretches.items() for start, end in own
        )

    def _add_unreached(self) -> None:
        """What lies behind a jump that could not be followed, as the handlers of a threaded interpreter do."""
        reached, scope = sorted((each.address, each.end) for each in self._function.instructions()), self._nests.root
        for code in self._function.ranges:
            inside = (each for each in reached if code.start <= each[0] < code.end)
            for (_, start), (end, _) in pairwise([(0, code.start), *inside, (code.end, 0)]):
                if start < end:
                    row = _undecoded_row(self._tag + start, end - start, self._address, self._ids[scope])
                    self.rows.instructions.append(row)

    def _add_loops(self) -> None:
        tag = self._tag
        for part, scope in self._nests.scope_of.items():
            if not part.parent or part.parent.loop is not part.loop:
                parent = tag + part.parent.header.address if part.parent else 0
                self.rows.loops.append((tag + part.header.address, parent, self._ids[scope], part.role, part.factor))
        scopes = self._nests.scope_of
        skipping = {part.header.address for part in scopes if part.parent and scopes.get(part.parent) is scopes[part]}
        dataflow = analyse(self._function, skipping, self._variables.returns)
        self.rows.recurrences += recurrence_rows(dataflow, tag, self._variables)
        self.rows.roles += role_rows(dataflow, tag)
