"""A function's graph with one way into each loop."""

from dataclasses import replace

from tui_advisor.binary.graph import Block, Function, Loop, cycles, find_loops, order_blocks


def reducible(function: Function) -> tuple[Function, set[int]]:
    """Jump threading gives loops several entries, which only start the first trip in different places. They are
    replaced by one, at a block that every trip passes. Also returns the blocks of the loops that have no such block."""
    tangled: set[int] = set()
    while loop := next((each for each in function.loops if each.entries[1:]), None):
        own = [block for block in reversed(loop.ordered) if block.loop is loop]
        # Nothing leads to the function's own entry, so a loop that holds it can start nowhere else.
        candidates = (*loop.entries, *own) if loop.header.order else (loop.header,)
        header = next((block for block in candidates if _on_every_trip(block, loop)), None)
        if not header:
            tangled.update(block.address for block in own)
        function = _entered_at(function, loop, header or loop.header)
    return function, tangled


def _on_every_trip(block: Block, loop: Loop) -> bool:
    return all(cycle.isdisjoint(loop.entries) for cycle in cycles([each for each in loop.ordered if each is not block]))


def _entered_at(function: Function, loop: Loop, header: Block) -> Function:
    copies = {block: Block(block.instructions, callee=block.callee) for block in function.blocks}
    for block, copy in copies.items():
        onward = {}
        for to in block.following:
            if block in loop.blocks or to not in loop.blocks or to is header:
                onward[to] = copies[to]
            elif header not in loop.entries:
                onward[to] = copies[header]
        copy.successors = list(dict.fromkeys(onward[to] for to in block.successors if to in onward))
        copy.landing_pad = onward.get(block.landing_pad) if block.landing_pad else None
        for to in dict.fromkeys(copy.following):
            to.predecessors.append(copy)
    blocks = order_blocks(list(copies.values()))
    return replace(function, blocks=blocks, loops=find_loops(blocks))
