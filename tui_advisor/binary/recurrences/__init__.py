"""Static dataflow: what passes from one trip of a loop to the next where no trace of memory can show it."""

from collections.abc import Container
from dataclasses import dataclass, replace
from enum import StrEnum

from tui_advisor.binary.graph import Function, Loop
from tui_advisor.binary.isa import registers, semantics
from tui_advisor.binary.isa.values import Op, Value
from tui_advisor.binary.recurrences.chains import contains, follow, is_step, same_place
from tui_advisor.binary.recurrences.frame import FIRST_SLOT
from tui_advisor.binary.recurrences.graph import ValueGraph
from tui_advisor.binary.recurrences.lanes import partly_used_loads
from tui_advisor.binary.recurrences.loops import Carry, Kind, LoopValues
from tui_advisor.binary.recurrences.reducible import reducible
from tui_advisor.binary.recurrences.walks import CHOICES, arms, reached

__all__ = ["Dataflow", "Kind", "Recurrence", "Role", "analyse"]


@dataclass(frozen=True, slots=True)
class Recurrence:
    """An exit's `read` is its branch and `writes` the block it leads to. An unknown one has the cause as `operator`."""

    loop: int  # header
    kind: Kind
    operator: str
    writes: tuple[int, ...]  # instructions; the header stands for a value that none of the loop's makes
    read: int
    register: int | None = None  # that holds it at the loop's header
    slot_access: int | None = None  # or else an instruction that uses the frame slot which does
    memory: tuple[int, ...] = ()  # a reduction's stores of partial results, or a reload's loads
    fixed: bool = False  # a reload from one place
    latches: tuple[int, ...] = ()  # the branches back to the header
    stored_by: tuple[
        int, ...
    ] = ()  # where it also goes to memory, as when a compiler forwards a store to the next load


class Role(StrEnum):
    SLOT = "slot"  # uses a frame slot that the recurrences answer for
    TEMPORARY = "temporary"  # uses one that each trip writes before it reads, though a callee may read it later
    CONDITIONAL = "conditional"  # a store that some trips of its loop may go round
    STEP = "step"  # stores a constant more than it loaded from there, as a loop counter in memory does


@dataclass(frozen=True)
class Dataflow:
    recurrences: list[Recurrence]
    updates: dict[int, str]  # the loads and stores of `memory = memory OP x`, where the loaded value has no other use
    roles: dict[int, Role]
    partly_used: dict[int, int]  # vector loads, with a bit for each byte that is not thrown away


def analyse(function: Function, skipping: Container[int] = (), returns: int = registers.RETURNED) -> Dataflow:
    """`skipping` has the headers of the inner loops that are only their outer loop's source going round by a short cut.

    `returns` masks the registers in which the function may return a value.
    """
    if not function.loops and not _may_update(function):
        return Dataflow([], {}, {}, {})
    untangled, tangled = reducible(function)
    graph = ValueGraph(untangled, returns)
    roles = {
        at: Role.SLOT if slot in graph.carried_slots else Role.TEMPORARY
        for at, slot in graph.slots.items()
        if function.loops
    }
    roles |= {value.instruction: Role.CONDITIONAL for value in graph.values if _is_conditional_store(value)}
    roles |= {value.instruction: Role.STEP for value in graph.values if is_step(value)}
    carries: dict[Value, Carry] = {}
    originals = {block.address: block.loop for block in function.blocks}
    recurrences = [
        each
        for loop in reversed(graph.function.loops)
        if (original := originals[loop.header.address])
        for each in _of_loop(graph, LoopValues(graph, loop, carries, skipping), original, carries)
    ]
    for header in {loop.header.address for loop in function.loops} & tangled:
        recurrences = [each for each in recurrences if each.loop != header]
        recurrences.append(Recurrence(header, Kind.UNKNOWN, "it has several entries", (header,), header))
    return Dataflow(recurrences, _updates(graph), roles, dict(partly_used_loads(graph)))


def _of_loop(graph: ValueGraph, values: LoopValues, original: Loop, carries: dict[Value, Carry]) -> list[Recurrence]:
    header, loop = original.header.address, values.loop
    if any(semantics.uses_hidden_registers(each) for block in loop.blocks for each in block.instructions):
        return [Recurrence(header, Kind.UNKNOWN, "it uses long double arithmetic", (header,), header)]
    inside = {block.address for block in original.blocks}
    ways_out = ((block, to) for block, to in values.data_exits() if to.address not in inside)
    exits = [Recurrence(header, Kind.EXIT, "", (to.address,), block.last.address) for block, to in ways_out]
    return [replace(_describe(graph, loop, phi, carries[phi]), loop=header) for phi in values.phis] + exits


def _describe(graph: ValueGraph, loop: Loop, phi: Value, carry: Carry) -> Recurrence:
    header = loop.header.address
    writers = reached(phi.operands[1], CHOICES, lambda value: () if value is phi else arms(value))
    readers = reached(phi, CHOICES, lambda value: value.users)

    made = [each for each in writers if each.op not in (Op.SELECT, Op.PHI) or (each.loop is loop and each.op is Op.PHI)]
    chosen_at = phi.operands[1].instruction if contains(loop, phi.operands[1]) else header
    writes = tuple({each.instruction if contains(loop, each) else chosen_at: None for each in made if each is not phi})
    used = (each for each in readers if each.op not in (Op.SELECT, Op.PHI) and contains(loop, each))
    read = next((each.instruction for each in used), header)
    latches = tuple(latch.last.address for latch in loop.latches)

    in_slot = phi.detail >= FIRST_SLOT
    access = next(address for address, slot in graph.slots.items() if slot == phi.detail) if in_slot else None
    memory = tuple(value.instruction for value in carry.memory)
    register = None if in_slot else phi.detail
    stored_by = tuple(
        user.instruction for user in phi.operands[1].users if user.op is Op.STORE and contains(loop, user)
    )
    described = Recurrence(header, carry.kind, carry.operator, writes or (header,), read, register, access, memory)
    return replace(described, fixed=carry.fixed, latches=latches, stored_by=stored_by)


def _is_conditional_store(value: Value) -> bool:
    return value.op is Op.STORE and bool(value.loop) and not all(map(value.block.dominates, value.loop.latches))


def _may_update(function: Function) -> bool:
    """A quick test: whether it loads and stores as many bytes at one offset from anything but the stack pointer."""
    places: tuple[set[tuple[int, int]], ...] = (set(), set())
    for operand in (operand for each in function.instructions() for operand in each.memory):
        for kind, used in zip(places, (operand.reads, operand.writes), strict=True):
            if used and (operand.base != registers.STACK_POINTER or operand.index is not None):
                kind.add((operand.displacement, operand.size))
    return not places[0].isdisjoint(places[1])


def _updates(graph: ValueGraph) -> dict[int, str]:
    stored = {value.operands[0].number for value in graph.values if value.op is Op.STORE}
    found: dict[int, str] = {}
    for load in graph.values:
        if load.op is Op.LOAD and load.operands[0].number in stored:
            chain = follow(graph, load, None, lambda store: same_place(load, store))  # noqa: B023
            if chain and chain.stores and chain.values.isdisjoint(graph.returned):
                found |= {value.instruction: chain.operator for value in (load, *chain.stores)}
    return found
