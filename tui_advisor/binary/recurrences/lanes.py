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


def _constant_bytes(graph: ValueGraph, value: Value) -> bytes:
    """Of small numbers that are loaded from read-only data, and may be widened on the way; else none."""
    if value.op is Op.SHUFFLE and isinstance(value.detail, Shuffle) and (sizes := value.detail.widens):
        narrow = _constant_bytes(graph, value.operands[0])
        return b"".join(narrow[at : at + sizes[0]].ljust(sizes[1], b"\0") for at in range(0, len(narrow), sizes[0]))
    module, address = graph.function.module, value.operands[0] if value.op is Op.LOAD else value
    is_constant = value.op is Op.LOAD and address.op is Op.CONSTANT and module.is_constant(address.detail)
    return module.read(address.detail, value.detail) if is_constant else b""


def _taken(graph: ValueGraph, value: Value, shuffle: Value, wanted: int) -> int:
    if isinstance(shuffle.detail, int):  # a merge, with the bytes that are new
        old, new = (operand is value for operand in shuffle.operands)
        return wanted & (~shuffle.detail * old | shuffle.detail * new)
    if not isinstance(shuffle.detail, Shuffle):
        return ALL_BYTES
    indices = b""
    if shuffle.detail.index_input is not None:
        index = shuffle.operands[shuffle.detail.index_input]
        indices = b"" if index is value else _constant_bytes(graph, index)
    if not (sources := shuffle.detail.sources(indices)):
        return ALL_BYTES
    taken = {
        byte for at, (operand, byte) in enumerate(sources) if wanted >> at & 1 and shuffle.operands[operand] is value
    }
    return sum(1 << byte for byte in taken)
