"""The bytes that are used of a vector load. Strided loops are vectorised by loading the gaps too, and dropping them."""

from collections.abc import Iterator

from tui_advisor.binary.isa import Shuffle
from tui_advisor.binary.isa.values import ALL_BYTES, Op, Value, low_bytes
from tui_advisor.binary.recurrences.graph import ValueGraph


def partly_used_loads(graph: ValueGraph) -> Iterator[tuple[int, int]]:
    """Their instructions, each with a bit for every byte that is used."""
    used: dict[Value, int] = {}
    for value in reversed(graph.values):
        shuffled_load = value.op is Op.LOAD and any(user.op is Op.SHUFFLE for user in value.users)
        if not (shuffled_load or value.op is Op.SHUFFLE or _works_by_lane(value)):
            continue
        used[value] = 0 if value.users and value not in graph.results else ALL_BYTES
        for user in value.users:
            if user.op is Op.SHUFFLE:
                used[value] |= _taken(graph, value, user, used.get(user, ALL_BYTES))
            elif user.op is Op.STORE and value not in (user.operands[0], *user.operands[2:]):
                used[value] |= low_bytes(user.detail)
            else:
                used[value] |= used.get(user, ALL_BYTES) if _works_by_lane(user) else ALL_BYTES
        if shuffled_load and value.loop and ~used[value] & low_bytes(value.detail):
            yield value.instruction, used[value] & low_bytes(value.detail)


def _works_by_lane(value: Value) -> bool:
    return value.floating and value.lanewise and value.op in (Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.DIVIDE)


def _taken(graph: ValueGraph, value: Value, shuffle: Value, wanted: int) -> int:
    if isinstance(shuffle.detail, int):  # a merge, with the bytes that are new
        old, new = (operand is value for operand in shuffle.operands)
        return wanted & (~shuffle.detail * old | shuffle.detail * new)
    if not isinstance(shuffle.detail, Shuffle):
        return ALL_BYTES
    indices = b""
    if shuffle.detail.index_input is not None:
        index = shuffle.operands[shuffle.detail.index_input]
        module, address = graph.function.module, index.operands[0] if index.op is Op.LOAD else index
        if (
            index is not value
            and index.op is Op.LOAD
            and address.op is Op.CONSTANT
            and module.is_constant(address.detail)
        ):
            indices = module.read(address.detail, index.detail)
    if not (sources := shuffle.detail.sources(indices)):
        return ALL_BYTES
    taken = {
        byte for at, (operand, byte) in enumerate(sources) if wanted >> at & 1 and shuffle.operands[operand] is value
    }
    return sum(1 << byte for byte in taken)
