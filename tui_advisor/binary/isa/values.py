"""What instructions compute, as a graph of values that names no instruction set."""

from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import Any, Protocol

ALL_BYTES = (1 << 64) - 1


class Op(IntEnum):  # hashed far faster than a plain Enum
    CONSTANT = auto()
    ARGUMENT = auto()  # whatever a register or slot held when the function was entered
    UNDEFINED = auto()
    COPY = auto()  # widening and narrowing too
    MERGE = auto()  # (old, new): the bytes of `mask` are new
    SHUFFLE = auto()  # moves lanes and computes nothing
    CONVERT = auto()  # between floating-point precisions
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()  # floating point only
    MIN = auto()
    MAX = auto()
    AND = auto()
    AND_NOT = auto()  # ~first & second
    OR = auto()
    XOR = auto()
    SHIFT_RIGHT = auto()
    COMPARE = auto()  # (left, right): the flags
    TEST = auto()  # (flags): `detail` is a Relation
    SELECT = auto()  # (condition, if true, if false), or more arms for a switch
    PHI = auto()  # once simplified, only at a loop's header: (first value, next value)
    LOAD = auto()  # (address): `detail` is the size
    STORE = auto()  # (address, value, any mask): `detail` is the size
    CALL = auto()
    RESULT = auto()  # (call)
    BRANCH = auto()  # (condition)
    OTHER = auto()


class Relation(Enum):
    LESS = auto()  # or equal, signed or not
    GREATER = auto()
    EQUAL = auto()
    UNEQUAL = auto()
    UNORDERED = auto()  # or ordered: a test for NaN
    OTHER = auto()


@dataclass(eq=False, slots=True)
class Value:
    op: Op
    operands: list["Value"]
    detail: Any = None
    mask: int = ALL_BYTES  # the bytes of its operands that it reads, a bit for each
    lanewise: bool = False  # it needs only those that match the bytes needed of it
    floating: bool = False
    instruction: int = 0
    block: Any = None
    loop: Any = None  # innermost
    # Filled in by the dataflow analysis:
    intended: bool = False  # what its instruction is there for, and so of use to someone
    needed: int = 0  # bytes
    replacement: "Value | None" = None
    number: int = -1  # equal for values that are computed alike
    users: list["Value"] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"{self.op.name}@{self.instruction:x}({'' if self.detail is None else self.detail})"


class Machine(Protocol):
    """The state that an instruction's meaning is played out on."""

    def read(self, register: int) -> Value: ...

    def write(self, register: int, value: Value, intended: bool = True) -> None: ...

    def slot(self) -> int | None:
        """The pseudo-register that stands for the current instruction's memory operand, if there is one."""

    def may_merge(self, select: Value, old: Value) -> None:
        """Notes a masked load that leaves `old` in its idle lanes, where `select` has zeros. They are often stale."""

    def constant(self, number: int) -> Value: ...

    def make(
        self,
        op: Op,
        *operands: Value,
        detail: Any = None,
        mask: int = ALL_BYTES,
        lanewise: bool = False,
        floating: bool = False,
    ) -> Value: ...


def low_bytes(count: int) -> int:
    return (1 << count) - 1
