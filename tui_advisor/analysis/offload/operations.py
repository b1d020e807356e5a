"""What each operation costs on a GPU, from the `operation` family of benchmarks/offload-cases/micro.cu."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

Mix = Mapping[tuple[str, int], float]  # how many of each operation, by its name and the size of its operands

# Issue slots and latency in clocks for 4-byte operands, then for 8-byte ones. An FP32 multiply-add is one slot.
_MEASURED = {
    "arithmetic": (1, 4, 2, 8),
    "minimum": (1, 6, 7, 25),
    "compare": (1, 6, 2, 8),
    "convert": (4, 14, 7, 22),
    "integer": (1, 5, 2, 8),
    "integer-multiply": (1, 4, 5, 17),
    "integer-divide": (27, 130, 150, 505),
    "branch": (1, 14, 1, 14),
    "divide": (16, 57, 27, 123),
    "pow": (83, 258, 240, 779),
    "atan2": (39, 135, 121, 378),
    "hypot": (28, 109, 54, 155),
    "fmod": (32, 205, 142, 538),
    "sincos": (50, 193, 118, 459),
    "sqrt": (11, 56, 27, 91),
    "cbrt": (19, 77, 58, 256),
    "exp": (10, 44, 38, 149),
    "exp2": (7, 39, 40, 156),
    "expm1": (30, 98, 71, 223),
    "log": (27, 88, 99, 289),
    "log2": (29, 96, 104, 305),
    "log10": (28, 91, 104, 305),
    "log1p": (25, 91, 68, 289),
    "sin": (28, 111, 58, 232),
    "cos": (29, 115, 59, 239),
    "tan": (26, 123, 77, 261),
    "asin": (24, 93, 76, 199),
    "acos": (25, 96, 79, 240),
    "atan": (20, 76, 61, 227),
    "sinh": (28, 102, 34, 135),
    "cosh": (25, 96, 70, 249),
    "tanh": (18, 61, 46, 166),
    "asinh": (40, 163, 146, 468),
    "atanh": (35, 133, 136, 464),
    "erf": (25, 67, 121, 387),
    "erfc": (51, 123, 186, 407),
    "lgamma": (54, 276, 170, 600),
    "tgamma": (34, 167, 110, 443),
    "floor": (7, 19, 7, 20),
    "round": (7, 30, 8, 37),
    "j0": (30, 118, 67, 192),
}
# Functions that were not measured cost the same as one that is computed in a like way.
_ALIKE = {
    "arithmetic": "fabs copysign fma fdim",
    "minimum": "fmin fmax",
    "floor": "ceil trunc rint nearbyint lrint llrint modf frexp ldexp scalbn logb ilogb nextafter",
    "round": "lround llround",
    "exp": "exp10",
    "asinh": "acosh",
    "fmod": "remainder",
    "hypot": "cabs",
    "atan2": "carg",
    "j0": "j1 y0 y1",
}
_MEASURED_AS = {name: measured for measured, names in _ALIKE.items() for name in names.split()}
_PLAIN = ("arithmetic", "minimum", "compare", "convert", "floor", "round")


class OperationCost(NamedTuple):
    kind: str  # "fp32", "fp64", "integer" or "special"
    slots: float  # of the instruction issue
    fp64_slots: float  # multiply-adds that the FP64 unit could have done meanwhile
    integer_slots: float  # likewise for the integer unit
    clocks: float


@cache
def operation_cost(name: str, size: int) -> OperationCost:
    name = name if name in _MEASURED else _MEASURED_AS.get(name, "pow")
    slots, clocks = _MEASURED[name][2:] if size > 4 else _MEASURED[name][:2]
    if name == "integer-divide":
        return OperationCost("special", slots, 0, 0, clocks)
    if name == "branch" or name.startswith("integer"):
        return OperationCost("integer", slots, 0, slots if name == "integer" else 0, clocks)
    kind = f"fp{8 * max(size, 4)}" if name in _PLAIN else "special"
    if size <= 4:
        return OperationCost(kind, slots, 0, 0, clocks)
    # The card measured runs FP64 at half rate: an instruction is issued in one slot and holds its unit for two.
    return OperationCost(kind, slots if kind == "special" else slots / 2, slots / 2, 0, clocks)
