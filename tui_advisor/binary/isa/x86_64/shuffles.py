"""Where each byte of a shuffle's result comes from."""

import re
from collections.abc import Callable
from typing import NamedTuple

_ELEMENT_BYTES = {"ps": 4, "pd": 8, "bw": 1, "wd": 2, "dq": 4, "qdq": 8, "b": 1, "w": 2, "d": 4, "q": 8}
_Source = Callable[[int], tuple[int, int]]  # from an element of the result to an input and its element


class Shuffle(NamedTuple):
    name: str  # the mnemonic, less any leading "v"
    immediate: int
    width: int  # of the result, in bytes
    inputs: int

    @property
    def index_input(self) -> int | None:
        """Which input holds the numbers of the lanes to pick, if one does."""
        if re.fullmatch(r"perm(i2)?(ps|pd|[bwdq])", self.name) and self.inputs > 1:
            return 0
        return 1 if re.fullmatch(r"permt2(ps|pd|[bwdq])", self.name) else None

    @property
    def widens(self) -> tuple[int, int] | None:
        """The bytes in an element before and after, if all it does is to extend them."""
        found = re.fullmatch(r"pmov[sz]x(.)(.)", self.name)
        return (_ELEMENT_BYTES[found[1]], _ELEMENT_BYTES[found[2]]) if found else None

    def sources(self, indices: bytes) -> list[tuple[int, int]] | None:
        """The input and its byte for each byte of the result, given the index input's bytes; None if not known."""
        if not (found := self._elements(indices)):
            return None
        size, source = found
        picks = (source(element) for element in range(self.width // size))
        return [(operand, element * size + byte) for operand, element in picks for byte in range(size)]

    def _elements(self, indices: bytes) -> tuple[int, _Source] | None:
        name, code = self.name, self.immediate
        if self.index_input is not None:
            size = _ELEMENT_BYTES[re.sub(r"perm([it]2)?", "", name)]
            lanes, tables = self.width // size, [n for n in range(self.inputs) if n != self.index_input]
            if len(indices) < self.width:
                return None
            return size, lambda n: (tables[indices[n * size] // lanes % len(tables)], indices[n * size] % lanes)
        if unpack := re.fullmatch(r"p?unpck([lh])(\w+)", name):
            size = _ELEMENT_BYTES[unpack[2]]
            group, start = 16 // size, 8 // size * (unpack[1] == "h")
            return size, lambda n: (n % 2, n - n % group + start + n % group // 2)
        second = self.inputs - 1
        if name == "shufps" or (name in ("pshufd", "permilps") and not second):
            return 4, lambda n: (second * (n % 4 > 1), n - n % 4 + (code >> n % 4 * 2 & 3))
        if name == "shufpd" or (name == "permilpd" and not second):
            return 8, lambda n: (second * (n % 2), n - n % 2 + (code >> n & 1))
        if name in ("permpd", "permq"):
            return 8, lambda n: (0, n - n % 4 + (code >> n % 4 * 2 & 3))
        if name in ("perm2f128", "perm2i128"):
            return 16, lambda n: divmod(code >> 4 * n & 3, 2)
        if re.fullmatch(r"extract[fi]\w+", name):
            return self.width, lambda _: (0, code)
        if insert := re.fullmatch(r"insert[fi](128|(32|64)x(\d))", name):  # only the new part, which is merged in later
            return int(insert[2]) * int(insert[3]) // 8 if insert[2] else 16, lambda _: (0, 0)
        if re.fullmatch(r"shuf[fi]\d+x\d", name):
            parts, bits = self.width // 16, self.width // 32
            return 16, lambda n: (2 * n // parts, code >> bits * n & parts - 1)
        if name in ("alignd", "alignq"):
            lanes = self.width // _ELEMENT_BYTES[name[-1]]
            return self.width // lanes, lambda n: (int(n + code % lanes < lanes), (n + code) % lanes)
        return None
