"""A function's graph with one way into each loop."""

from dataclasses import replace

from tui_advisor.binary.graph import Block, Function, find_loops, order_blocks


def reducible(function: Function) -> Function:
    """Jump threading gives loops side entries. They only start the first trip elsewhere, so they are left out."""
    while loop := next((each for each in function.loops if each.entries[1:]), None):
        side = {(before, to) for to in loop.entries[1:] for before in to.predecessors if before not in loop.blocks}
        copies = {block: Block(block.instructions, callee=block.callee) for block in function.blocks}
        for block, copy in copies.items():
            copy.successors = [copies[to] for to in block.successors if (block, to) not in side]
            if block.landing_pad and (block, block.landing_pad) not in side:
                copy.landing_pad = copies[block.landing_pad]
            for to in dict.fromkeys(copy.following):
                to.predecessors.append(copy)
        blocks = order_blocks(list(copies.values()))
        function = replace(function, blocks=blocks, loops=find_loops(blocks))
    return function
