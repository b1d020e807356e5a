"""Which registers a call reads and changes.

The ABI is not enough: a compiler that knows the callee keeps an accumulator in any register that it leaves alone.
"""

from dataclasses import dataclass
from functools import cache
from itertools import filterfalse

from tui_advisor.binary.elf import Module
from tui_advisor.binary.flow import Block, Callee, decode_function
from tui_advisor.binary.isa import registers, semantics
from tui_advisor.libraries import Effect, library_call

INTEGER_ARGUMENTS = registers.ARGUMENTS
FLOAT_ARGUMENTS = tuple(range(registers.FIRST_VECTOR, registers.FIRST_VECTOR + 8))
_ARGUMENTS = registers.mask(*INTEGER_ARGUMENTS, *FLOAT_ARGUMENTS)
_CALLER_SAVED = registers.ALL & ~registers.PRESERVED
DEPTH = 3  # of callees looked into; below that the ABI is assumed
_LARGEST = 8192  # bytes; a larger function leaves few registers alone
_MATH_ARITY = dict.fromkeys(
    ["atan2", "copysign", "fdim", "fmax", "fmin", "fmod", "hypot", "nextafter", "pow", "remainder"], 2
)
_MATH_ARITY |= dict.fromkeys(["cabs", "carg", "ccos", "cexp", "clog", "csin", "csqrt"], 2) | {"fma": 3, "cpow": 4}


@dataclass(frozen=True, slots=True)
class Signature:
    """Register masks."""

    reads: int = 0
    may_read: int = _ARGUMENTS
    writes: int = _CALLER_SAVED
    opaque: bool = True  # nothing is known of it, so any value left in an argument register may be meant for it


@cache
def signature(module: Module, callee: Callee, depth: int) -> Signature:
    code = module.range_at(callee.address) if callee.address else None
    if not code or code.start != callee.address or not depth or code.end - code.start > _LARGEST:
        known = library_call(callee.symbol)
        if known.effect is Effect.MATH:
            reads = registers.mask(*FLOAT_ARGUMENTS[: _MATH_ARITY.get(known.math, 1)])
            return Signature(reads, registers.mask(*INTEGER_ARGUMENTS[:2]), opaque=False)
        return Signature(opaque=known.effect is Effect.UNKNOWN)
    reads = may_read = writes = 0
    opaque, killed = False, dict[Block, int]()
    for block in decode_function(module, callee.address).blocks:
        gone = -1 if block.order else 0
        for before in block.predecessors:
            gone &= killed.get(before, -1)
        for instruction in filterfalse(semantics.changes_nothing, block.instructions):
            reads |= instruction.reads & ~gone & ~semantics.ignored_inputs(instruction)
            writes |= instruction.writes
            gone |= instruction.writes
        settled = not _ARGUMENTS & ~gone and not _CALLER_SAVED & ~writes  # no further callee can change the answer
        if block.callee and block.callee != callee and not settled:
            inner = signature(module, block.callee, depth - 1)
            reads |= inner.reads & ~gone
            may_read |= inner.may_read & ~gone
            opaque |= inner.opaque
            if block.successors or not block.calls:
                writes |= inner.writes
            gone |= inner.writes
        killed[block] = gone
    return Signature(reads & _ARGUMENTS, may_read & ~reads, writes & _CALLER_SAVED | registers.FLAGS, opaque)
