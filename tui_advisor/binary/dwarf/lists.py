"""Range lists and location lists."""

from collections.abc import Callable, Iterator

from tui_advisor.binary.dwarf.forms import uleb, unsigned

Span = tuple[int, int, bytes]  # start, end and, in a location list, the expression that holds there
ALL_ADDRESSES = (1 << 64) - 1


def tagged(data: memoryview, at: int, base: int, address: Callable[[int], int], located: bool) -> Iterator[Span]:
    """A version 5 list. Those of locations have one more kind of entry, the default, in the middle of the numbering."""
    while kind := data[at]:
        at += 1
        if not located and kind >= 5:
            kind += 1
        if kind == 1:
            index, at = uleb(data, at)
            base = address(index)
            continue
        if kind == 6:
            base, at = unsigned(data, at, 8), at + 8
            continue
        if kind == 5:
            start, end = 0, ALL_ADDRESSES
        elif kind == 7:
            start, end, at = unsigned(data, at, 8), unsigned(data, at + 8, 8), at + 16
        elif kind == 8:
            start = unsigned(data, at, 8)
            length, at = uleb(data, at + 8)
            end = start + length
        else:
            start, at = uleb(data, at)
            end, at = uleb(data, at)
            if kind == 9:  # a pair of view numbers
                continue
            if kind == 4:
                start, end = base + start, base + end
            else:
                start = address(start)
                end = address(end) if kind == 2 else start + end
        length, at = uleb(data, at) if located else (0, at)
        yield start, end, bytes(data[at : at + length])
        at += length


def paired(data: memoryview, at: int, base: int, located: bool) -> Iterator[Span]:
    """A list of an earlier version."""
    while True:
        start, end, at = unsigned(data, at, 8), unsigned(data, at + 8, 8), at + 16
        if not start and not end:
            return
        if start == ALL_ADDRESSES:
            base = end
            continue
        length, at = (unsigned(data, at, 2), at + 2) if located else (0, at)
        yield base + start, base + end, bytes(data[at : at + length])
        at += length


def split_locations(data: memoryview, at: int, address: Callable[[int], int]) -> Iterator[Span]:
    """A location list of GNU's split version 4, whose entries are an address index and a length."""
    while data[at] == 3:
        index, at = uleb(data, at + 1)
        start, size, length = address(index), unsigned(data, at, 4), unsigned(data, at + 4, 2)
        yield start, start + size, bytes(data[at + 6 : at + 6 + length])
        at += 6 + length
