"""Chooses which edges to count. What flows into a node flows out, so a spanning tree needs no counters."""

from dataclasses import dataclass

OUTSIDE = 0  # the node that calls come from and that returns, throws and table jumps go to


@dataclass(eq=False, slots=True)
class Arc:
    tail: int
    head: int
    cost: float  # of counting it
    counted: bool = True
    subtree: range = range(0)  # of an uncounted arc: the nodes on one side of it
    sign: int = 0  # 1 if it leaves that side, -1 if it enters


def span(arcs: list[Arc], nodes: int) -> None:
    """Leaves the costliest tree of arcs uncounted, and renumbers the nodes so that each subtree is a range.

    An uncounted arc's flow is then `sign` times the net counted flow into its `subtree`.
    """
    root = list(range(nodes))

    def find(node: int) -> int:
        while root[node] != node:
            root[node] = root[root[node]]
            node = root[node]
        return node

    touching: list[list[Arc]] = [[] for _ in range(nodes)]
    for arc in sorted(arcs, key=lambda arc: -arc.cost):
        if (tail := find(arc.tail)) != (head := find(arc.head)):
            root[tail], arc.counted = head, False
            touching[arc.tail].append(arc)
            touching[arc.head].append(arc)

    number = {OUTSIDE: 0}
    stack: list[tuple[int, Arc | None]] = [(OUTSIDE, None)]
    while stack:
        node, above = stack[-1]
        if touching[node]:
            arc = touching[node].pop()
            if (other := arc.tail + arc.head - node) not in number:
                number[other] = len(number)
                stack.append((other, arc))
        else:
            stack.pop()
            if above:
                above.subtree, above.sign = range(number[node], len(number)), 1 if above.tail == node else -1
    for arc in arcs:
        arc.tail, arc.head = number[arc.tail], number[arc.head]
