"""Where a tab's panes are: a tree of splits whose leaves are stacks of panes that share a frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

from textual.geometry import Region

Side = Literal["left", "right", "up", "down"]
SMALLEST_SHARE = 0.12
COLLAPSED_WIDTH = 14


@dataclass(eq=False)
class Stack:
    panes: list[str]
    front: str
    weight: float = 1.0
    collapsed: bool = False


@dataclass(eq=False)
class Split:
    across: bool  # side by side, rather than one above another
    parts: list["Stack | Split"]
    weight: float = 1.0

    @property
    def collapsed(self) -> bool:
        return all(part.collapsed for part in self.parts)


Node = Stack | Split


def stack(*panes: str, weight: float = 1.0) -> Stack:
    return Stack(list(panes), panes[0], weight)


def across(*parts: Node, weight: float = 1.0) -> Split:
    return Split(True, list(parts), weight)


def down(*parts: Node, weight: float = 1.0) -> Split:
    return Split(False, list(parts), weight)


def stacks_in(node: Node) -> Iterator[Stack]:
    if isinstance(node, Stack):
        yield node
    else:
        for part in node.parts:
            yield from stacks_in(part)


def to_json(node: Node) -> dict[str, Any]:
    if isinstance(node, Stack):
        return {**vars(node), "panes": list(node.panes)}
    return {**vars(node), "parts": [to_json(part) for part in node.parts]}


def from_json(saved: dict[str, Any]) -> Node:
    """Raises KeyError, TypeError or ValueError for what `to_json` did not write."""
    weight = float(saved["weight"])
    if not 0 < weight < 1e6:
        raise ValueError(weight)
    if "parts" in saved:
        first, *rest = map(from_json, saved["parts"])
        return Split(bool(saved["across"]), [first, *rest], weight)
    panes = list(map(str, saved["panes"]))
    return Stack(panes, panes[panes.index(saved["front"])], weight, bool(saved["collapsed"]))


class Arrangement:
    def __init__(self, root: Node) -> None:
        self.root = root

    @property
    def panes(self) -> list[str]:
        return [pane for found in stacks_in(self.root) for pane in found.panes]

    def stack_of(self, pane: str) -> Stack:
        return next(found for found in stacks_in(self.root) if pane in found.panes)

    def place(self, area: Region) -> dict[Stack, Region]:
        return dict(_place(self.root, area))

    def close(self, pane: str) -> None:
        home = self.stack_of(pane)
        home.panes.remove(pane)
        if home.panes:
            home.front = home.panes[0] if home.front == pane else home.front
            return
        parent = self._lineage(home)[-2]
        assert isinstance(parent, Split)
        parent.parts.remove(home)
        if len(parent.parts) == 1:
            self._replace(parent, parent.parts[0])

    def drop(self, pane: str, onto: Stack, side: Side | None) -> None:
        """Put a pane, open or not, in a stack or on one side of it."""
        if onto.panes == [pane]:
            return
        if pane in self.panes:
            self.close(pane)
        if side is None:
            onto.panes.append(pane)
            onto.front, onto.collapsed = pane, False
        else:
            self._put_beside(onto, pane, side)

    def move(self, pane: str, side: Side, area: Region) -> None:
        """One step: out of a shared stack, into the neighbouring one, or along the whole edge of the tab."""
        home = self.stack_of(pane)
        if len(home.panes) > 1:
            self.drop(pane, home, side)
        elif neighbour := self.neighbour(home, side, area):
            self.drop(pane, neighbour, None)
        elif home is not self.root:
            self.close(pane)
            self._put_beside(self.root, pane, side)

    def neighbour(self, home: Stack, side: Side, area: Region) -> Stack | None:
        places = self.place(area)
        here = places[home]
        step = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}[side]
        touching = {other: there.intersection(here.translate(step)).area for other, there in places.items()}
        del touching[home]
        return max((other for other in touching if touching[other]), key=touching.__getitem__, default=None)

    def resize(self, pane: str, sideways: bool, cells: int, area: Region, leading_edge: bool = False) -> None:
        """Grow a pane at the cost of the one after it, or before it if it is the last or `leading_edge` is set."""
        lineage = self._lineage(self.stack_of(pane))
        for parent, node in reversed(list(pairwise(lineage))):
            assert isinstance(parent, Split)
            index = parent.parts.index(node)
            if parent.across != sideways or (leading_edge and index == 0):
                continue
            other = parent.parts[index - 1 if leading_edge or node is parent.parts[-1] else index + 1]
            places = self.place(area)
            whole = Region.from_union([places[found] for found in stacks_in(parent)])
            total = sum(part.weight for part in parent.parts)
            least = min(SMALLEST_SHARE * total, node.weight, other.weight)
            change = cells * total / max(1, whole.width if sideways else whole.height)
            change = max(least - node.weight, min(change, other.weight - least))
            node.weight += change
            other.weight -= change
            return

    def _put_beside(self, node: Node, pane: str, side: Side) -> None:
        split = Split(side in ("left", "right"), [])
        self._replace(node, split)
        node.weight = 1.0
        split.parts = [stack(pane), node] if side in ("left", "up") else [node, stack(pane)]

    def _replace(self, old: Node, new: Node) -> None:
        new.weight = old.weight
        *ancestors, _ = self._lineage(old)
        if ancestors:
            assert isinstance(ancestors[-1], Split)
            ancestors[-1].parts[ancestors[-1].parts.index(old)] = new
        else:
            self.root = new

    def _lineage(self, wanted: Node) -> list[Node]:
        trails: list[list[Node]] = [[self.root]]
        while (trail := trails.pop())[-1] is not wanted:
            if isinstance(trail[-1], Split):
                trails += [[*trail, part] for part in trail[-1].parts]
        return trail


def _place(node: Node, area: Region) -> Iterator[tuple[Stack, Region]]:
    if isinstance(node, Stack):
        yield node, area._replace(height=1) if node.collapsed else area
        return
    start, room = (area.x, area.width) if node.across else (area.y, area.height)

    def collapsed_size(part: Node) -> int:
        return COLLAPSED_WIDTH if node.across else len(list(stacks_in(part)))

    fixed = {part: collapsed_size(part) for part in node.parts if part.collapsed}
    if node.across and node.collapsed:
        fixed = {}
    room = max(0, room - sum(fixed.values()))
    weight = sum(part.weight for part in node.parts if part not in fixed)
    for part in node.parts:
        if part in fixed:
            size = fixed[part]
        else:
            size = round(room * part.weight / weight)
            room, weight = room - size, weight - part.weight
        inner = area._replace(x=start, width=size) if node.across else area._replace(y=start, height=size)
        yield from _place(part, inner)
        start += size
