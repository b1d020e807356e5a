"""What a GPU thread would execute for a node's machine code, whether the CPU's was vectorised or not.

Vector instructions count once a lane. Counters, addresses, spills and shuffles belong to the CPU's compiler and are
left out; a multiply that only feeds additions is fused with them, as a GPU's compiler does by default.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from typing import Any, NamedTuple

from tui_advisor.analysis.offload.kernel import WARP
from tui_advisor.analysis.offload.nodes import Nodes
from tui_advisor.analysis.offload.operations import operation_cost
from tui_advisor.libraries import library_call
from tui_advisor.project.tables import find_rows

Operation = tuple[str, int]
_REAL = {
    "add": "arithmetic", "multiply": "arithmetic", "fma": "arithmetic", "divide": "divide", "root": "sqrt",
    "estimate": "convert", "min_max": "minimum", "compare": "compare", "convert": "convert",
}  # fmt: skip
_INTEGER = {"multiply": "integer-multiply", "fma": "integer-multiply", "divide": "integer-divide"}
_ON_DATA_ONLY = ("add", "address", "compare", "select", "min_max")  # on anything else they only count and address


@dataclass(slots=True)
class ThreadCode:
    """Totals are over the run; the rest is of one iteration of a loop, or one call of anything else."""

    work: dict[Operation, float] = field(default_factory=lambda: defaultdict(float))
    issued: dict[Operation, float] = field(default_factory=lambda: defaultdict(float))
    chances: dict[int, float] = field(default_factory=dict)  # by instruction: that a trip runs it
    chain_clocks: float = 0.0
    carried_clocks: float = 0.0
    load_depth: float = 0.0
    entry_depth: float = 0.0  # of the loads made before a loop starts, such as those of its bounds
    lanes_used: float = 1.0  # of those loaded: vector code loads whole records, and shuffles out the fields it needs
    tests_data: bool = False
    live_words: float = 0.0


class _Value(NamedTuple):
    ready: float = 0.0  # clocks
    depth: int = 0  # loads that led to it
    data: bool = False  # comes from the program's data, and not from counters alone
    general: bool = True  # could be part of an address
    product: int = -1  # the multiply that made it
    order: int = -1
    loaded_by: int = -1  # the load or shuffle that made it, if it holds nothing but loaded elements


def divergence(chance: float) -> float:
    """How much more often a warp runs code than its average thread does, if threads choose independently."""
    return (1 - (1 - chance) ** WARP) / chance if 0 < chance < 1 else 1.0


@cache
def _registers(mask: int) -> tuple[int, ...]:
    return tuple(bit for bit in range(mask.bit_length()) if mask >> bit & 1)


def _size(element: str) -> int:
    return 8 if element[1:] in ("64", "80") else 4


def _operation(instruction: Any, on_data: bool) -> Operation | None:
    kind, size = instruction.operation, _size(instruction.element)
    if instruction.callee_symbol:
        call = library_call(instruction.callee_symbol)
        return (call.math, _size(call.element)) if call.math else None
    if kind == "branch":
        return ("branch", 4) if on_data else None
    if instruction.element.startswith("f"):
        return (_REAL[kind], size) if kind in _REAL else ("integer", 4) if kind == "select" else None
    # Indices are 32 bits wide on a GPU, and vector units before AVX-512 multiply no wider than that.
    if not on_data or (kind in _INTEGER and instruction.isa not in ("", "AVX-512")):
        size = 4
    if kind in _INTEGER:
        return _INTEGER[kind], size
    if (kind == "logic" and instruction.integer_ops) or (kind in _ON_DATA_ONLY and on_data):
        return "integer", size
    return None


def _lanes(instruction: Any) -> int:
    return library_call(instruction.callee_symbol).lanes if instruction.callee_symbol else int(instruction.lanes)


class _Walk:
    """Follows values through straight code. Blocks are taken in the order of their addresses."""

    def __init__(self, instructions: dict[int, Any], accesses: Collection[int]) -> None:
        self.instructions, self.accesses = instructions, accesses
        self.values: dict[int, _Value] = {}
        self.operations: dict[int, Operation] = {}
        self.absorbed: set[int] = set()  # multiplies
        self.kept: set[int] = set()
        self.used_bytes: dict[int, float] = {}  # of loaded values, by what made each
        self._order = count()

    def trip(self, chances: dict[int, float]) -> tuple[float, int]:
        """When its last value is ready, and its depth of loads."""
        end, deepest, stored = 0.0, 0, 0
        for row, instruction in self.instructions.items():
            inputs = [self.values[each] for each in _registers(instruction.reads) if each in self.values]
            if instruction.callee_symbol:  # it could read any argument register; the last one set is surely meant
                inputs = sorted((each for each in inputs if not each.general), key=lambda each: each.order)[-1:]
            if (
                instruction.operation == "select"
                and instruction.isa
                and all(each.loaded_by >= 0 or each.general for each in inputs)
            ):
                instruction = instruction._replace(operation="shuffle")  # with no test, a blend only sorts out fields
            depth = max((each.depth for each in inputs), default=0)
            loads = instruction.loaded and row in self.accesses
            if loads:  # it waits for its address, and for any store before it, which might be to the same place
                address = (each.depth for each in inputs if each.general or instruction.operation == "gather")
                depth = max(depth, 1 + max([stored, *address]))
            if instruction.stored and row in self.accesses:
                stored = max(stored, depth)
            data = bool(loads) or any(each.data for each in inputs)
            operation, product = _operation(instruction, data), self._fuse(row, instruction, inputs)
            ready = max((each.ready for each in inputs), default=0.0)
            self.operations.pop(row, None)
            if operation:
                self.operations[row] = operation
                if not self.is_fused(row):
                    ready += operation_cost(*operation).clocks * (chances[row] * WARP >= 1)
            value = _Value(
                ready,
                depth,
                data or bool(operation),
                not (instruction.isa or instruction.callee_symbol),
                product,
                next(self._order),
                self._use_loaded(row, instruction, inputs, bool(loads)),
            )
            for each in _registers(instruction.writes):
                self.values[each] = value
            end, deepest = max(end, ready), max(deepest, depth)
        return end, deepest

    def _use_loaded(self, row: int, instruction: Any, inputs: list[_Value], loads: bool) -> int:
        sources = [each.loaded_by for each in inputs if each.loaded_by >= 0] + [row] * loads
        if instruction.operation in ("move", "shuffle") and not instruction.stored:
            return -1 if not sources else sources[-1] if instruction.operation == "move" else row
        for source in sources:
            width = instruction.stored or instruction.lanes * int(instruction.element[1:] or 64) / 8
            self.used_bytes[source] = max(width, self.used_bytes.get(source, 0))
        return -1

    def is_fused(self, row: int) -> bool:
        return row in self.absorbed and row not in self.kept

    def _fuse(self, row: int, instruction: Any, inputs: list[_Value]) -> int:
        products = [each.product for each in inputs if each.product >= 0]
        real = instruction.element.startswith("f")
        if instruction.operation in ("move", "shuffle") and not instruction.stored:
            return products[-1] if products else -1
        if real and instruction.operation == "add" and products:
            self.absorbed.add(products.pop())
        if not instruction.callee_symbol or library_call(instruction.callee_symbol).math:
            self.kept.update(products)
        return row if real and instruction.operation == "multiply" else -1


def thread_code(nodes: Nodes, node: int, accesses: Collection[int], serial: bool) -> ThreadCode:
    """`accesses` are the instructions that would touch memory on a GPU too. Only a `serial` loop carries values."""
    ran, code, looped = nodes.ran(node), nodes.code, nodes.is_looped(node)
    counts = dict(zip(ran.instruction.tolist(), zip(ran.count.tolist(), ran.active.tolist(), strict=True), strict=True))
    parts: dict[int, dict[int, Any]] = defaultdict(dict)
    for row, instruction in zip(counts, code.instructions.take(ran.instruction).rows(), strict=True):
        parts[instruction.loop if looped else 0][row] = instruction
    found, most = ThreadCode(), 0.0
    for header, instructions in parts.items():
        loop = int(find_rows(code.loops.header, ran.instruction[:1] * 0 + header)[0])
        repeats = looped and loop >= 0 and nodes.tree.index.loop_scope[loop] == nodes.tree.scope_row[node]
        factor = max(1.0, float(code.loops.factor[loop])) if repeats else 1.0
        trips = max(counts[row][0] for row in instructions)
        chances = {row: counts[row][0] / trips if repeats or not looped else 1.0 for row in instructions}
        walk = _Walk(instructions, accesses)
        walk.trip(chances)  # finds the products that are fused, and the data that one trip hands to the next
        walk.values = {key: _Value(data=each.data) for key, each in walk.values.items() if repeats and serial}
        chain, depth = walk.trip(chances)
        carried = walk.trip(chances)[0] - chain if repeats and serial else 0.0
        # Code that loads no more than half a register at a time leaves the other lanes idle.
        widest = max((each.loaded for row, each in instructions.items() if row in accesses), default=0)
        for row, operation in walk.operations.items():
            if not walk.is_fused(row):
                lanes = _lanes(instructions[row])
                work = counts[row][1] * (min(lanes, max(2, factor)) if widest == 8 and operation[1] == 4 else lanes)
                found.work[operation] += work
                found.issued[operation] += work * divergence(chances[row])
        found.chances |= chances
        if looped and not repeats:
            found.entry_depth = min(depth, 1)
        if (weight := trips * factor * (repeats or not looped)) > most:
            most = weight
            lanes = max((each.lanes for row, each in instructions.items() if row in accesses or each.flop), default=1)
            copies = max(1.0, factor / lanes)
            stores = any(each.stored and row in accesses for row, each in instructions.items())
            found.carried_clocks = carried / factor
            found.chain_clocks = max(chain - carried + found.carried_clocks, 0.0)
            found.load_depth = max(depth / copies, min(depth, 1)) if stores else depth
            loaded = sum(each.loaded for row, each in instructions.items() if row in accesses)
            found.lanes_used = min(1.0, sum(walk.used_bytes.values()) / loaded) if loaded and lanes > 1 else 1.0
            found.tests_data = ("branch", 4) in walk.operations.values()
            found.live_words = _live_words(instructions.values(), copies)
    return found


def _live_words(instructions: Collection[Any], copies: float) -> float:
    """The vector registers that the CPU's compiler needed, and what it spilled when it had no more."""
    words = max((_size(each.element) / 4 for each in instructions if each.flop), default=1)
    used = 0
    for each in instructions:
        used |= each.writes * bool(each.flop or (each.isa and each.loaded))
    slots = {
        each.text.partition(",")[0].partition(" ")[2]
        for each in instructions
        if each.frame_slot and each.stored and each.isa
    }
    return words * (used.bit_count() + len(slots)) / copies
