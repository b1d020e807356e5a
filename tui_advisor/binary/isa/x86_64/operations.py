"""The work that an instruction does: its kind, element type, lanes, operations and bytes."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cache

import iced_x86 as iced
from iced_x86 import EncodingKind, MemorySizeExt, OpKind, Register, RegisterExt

from tui_advisor.binary.isa.x86_64.instruction import Flow, Instruction

MNEMONICS = {value: name.lower() for name, value in vars(iced.Mnemonic).items() if name.isupper()}


class Operation(StrEnum):
    ADD = "add"  # and subtract
    MULTIPLY = "multiply"
    FMA = "fma"
    DIVIDE = "divide"
    ROOT = "root"
    ESTIMATE = "estimate"  # approximate reciprocal or reciprocal root
    MIN_MAX = "min_max"
    COMPARE = "compare"
    CONVERT = "convert"
    LOGIC = "logic"  # and shifts
    SELECT = "select"
    SHUFFLE = "shuffle"
    GATHER = "gather"
    SCATTER = "scatter"
    MOVE = "move"
    ADDRESS = "address"
    ATOMIC = "atomic"
    BRANCH = "branch"
    CALL = "call"
    OTHER = "other"


@dataclass(frozen=True, slots=True)
class Work:
    operation: Operation
    element: str  # "f32", "f64", "i8" to "i64" and the rarer "f16" and "f80"; "" where the bits are only moved
    lanes: int
    isa: str  # "" outside the vector unit
    flop: int
    integer_ops: int
    loaded: int
    stored: int
    masked: bool  # an AVX-512 mask chooses the lanes; the figures above are for all of them


# Tried in order on the mnemonic less its leading "v".
_OPERATIONS = [
    (Operation.GATHER, r"p?gather"),
    (Operation.SCATTER, r"p?scatter"),
    (Operation.FMA, r"fn?m(add|sub)|pmadd|pdp|dpp[sd]"),
    (Operation.CONVERT, r"cvt|pmov[sz]x|pmov(u?s)?[wdq][bwd]$|round|rndscale|fild|fist|frndint"),
    (Operation.ADD, r"(p?h?|fi?)(add|sub)|adc|sbb|inc$|dec$|neg|pabs|pavg|psad"),
    (Operation.MULTIPLY, r"(p?|i|fi?)mul"),
    (Operation.DIVIDE, r"(i?|fi?)div"),
    (Operation.ROOT, r"f?sqrt"),
    (Operation.ESTIMATE, r"rcp|rsqrt"),
    (Operation.MIN_MAX, r"p?(min|max)|range"),
    (Operation.COMPARE, r"[pf]?u?(cmp|comi?)|[pk]?(or)?test|bt$|set"),
    (Operation.LOGIC, r"[pk]?(and|x?n?or|not)|pternlog|ps[lr][la]|p?ro[lr]|s[ah][lr]|popcnt|[lt]zcnt|bs[fr]|bt[crs]"),
    (Operation.SELECT, r"p?blend|f?cmov"),
    (Operation.SHUFFLE, r"p?(shuf|unpck|broadcast|align)|perm|pack|pinsr|insert|pextr|extract|mov(hl|lh|s[lh]d|ddup)"),
    (Operation.ADDRESS, r"lea$"),
    (Operation.MOVE, r"[kp]?(mask)?mov|lddqu|push|pop|xchg|stos|lods|fld|fst|c[dq][qo]"),
]
_FLOP = dict.fromkeys(
    (Operation.ADD, Operation.MULTIPLY, Operation.DIVIDE, Operation.ROOT, Operation.ESTIMATE, Operation.MIN_MAX), 1
) | {Operation.FMA: 2}
_INTEGER_OPS = _FLOP | {Operation.LOGIC: 1}
_FLOAT_BITS = {"h": 16, "s": 32, "d": 64}
_INTEGER_BITS = {"b": 8, "w": 16, "d": 32, "q": 64}


@cache
def _classify(mnemonic: int) -> tuple[Operation, str, bool]:
    """The operation, the element type that the mnemonic spells, and whether it works on one lane only."""
    name = MNEMONICS[mnemonic].removeprefix("v")
    operation = next((kind for kind, pattern in _OPERATIONS if re.match(pattern, name)), Operation.OTHER)
    if name.startswith("f") and operation is not Operation.FMA:
        return operation, "f80", True
    if name.startswith("cvt"):
        floats = re.findall(r"([ps])([hsd])(?=2|$)", name)
        return operation, f"f{_FLOAT_BITS[floats[-1][1]]}" if floats else "", bool(floats) and floats[-1][0] == "s"
    if name.startswith("p") and name[-1] in _INTEGER_BITS and not re.fullmatch(r"pand|perm(il|[it]2)?pd", name):
        return operation, f"i{_INTEGER_BITS[name[-1]]}", name.startswith(("pinsr", "pextr"))
    if spelt := re.search(r"([ps])([hsd])$", name):
        return operation, f"f{_FLOAT_BITS[spelt[2]]}", spelt[1] == "s" and not name.startswith("broadcast")
    return operation, {"movd": "i32", "movq": "i64"}.get(name, ""), name in ("movd", "movq")


_work_of: dict[bytes, Work] = {}


def work(instruction: Instruction) -> Work:
    return _work_of.get(instruction.code) or _work_of.setdefault(instruction.code, _work(instruction))


def _work(instruction: Instruction) -> Work:
    raw = instruction.raw
    operation, element, one_lane = _classify(raw.mnemonic)
    operands = [raw.op_register(n) for n in range(raw.op_count) if raw.op_kind(n) == OpKind.REGISTER]
    widths = [RegisterExt.size(register) for register in operands if RegisterExt.is_vector_register(register)]
    isa, lanes = "", 1
    if widths:
        isa = _vector_isa(raw, max(widths), element)
        if not one_lane:
            lanes = _lanes(raw, operation, element, widths)
    elif element != "f80":
        size = RegisterExt.size(operands[0]) if operands else MemorySizeExt.size(raw.memory_size)
        element = f"i{8 * size}" if size in (1, 2, 4, 8) else ""
    if instruction.flow is not Flow.NEXT:
        operation = Operation.CALL if instruction.flow is Flow.CALL else Operation.BRANCH
    elif raw.has_lock_prefix:
        operation = Operation.ATOMIC
    all_ones = MNEMONICS[raw.mnemonic].startswith("vpcmpeq") and len(operands) == 3 and operands[1] == operands[2]
    operation = Operation.LOGIC if all_ones else operation
    floating = element.startswith("f")
    zeroing = operation is Operation.LOGIC and (all_ones or not instruction.reads)
    repeats = 0 if instruction.repeat_count is not None else lanes if raw.is_vsib else 1
    return Work(
        operation,
        element,
        lanes,
        isa,
        _FLOP.get(operation, 0) * lanes if floating else 0,
        0 if floating or zeroing else _INTEGER_OPS.get(operation, 0) * lanes,
        repeats * sum(operand.size for operand in instruction.memory if operand.reads),
        repeats * sum(operand.size for operand in instruction.memory if operand.writes),
        raw.op_mask != Register.NONE,
    )


def _vector_isa(raw: iced.Instruction, width: int, element: str) -> str:
    if raw.encoding == EncodingKind.EVEX:
        return "AVX-512"
    if raw.encoding != EncodingKind.VEX:
        return "SSE"
    later = MNEMONICS[raw.mnemonic].startswith("vf") or raw.is_vsib or (width == 32 and element.startswith("i"))
    return "AVX2" if later else "AVX"


def _lanes(raw: iced.Instruction, operation: Operation, element: str, widths: list[int]) -> int:
    if raw.is_vsib:
        indices = RegisterExt.size(raw.memory_index) // (8 if raw.is_vsib64 else 4)
        return min(indices, widths[0] // MemorySizeExt.size(raw.memory_size))
    if not element or (operation is Operation.CONVERT and not raw.is_broadcast):
        # The form's memory operand has the element count, even where a register takes its place.
        in_memory = MemorySizeExt.element_count(raw.op_code().memory_size)
        if in_memory > 1 or not element:
            return max(in_memory, 1)
    return 8 * max(widths) // int(element[1:])
