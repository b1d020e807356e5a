"""OpenCL and SYCL kernels run on the CPU, where each is a function that loops over the items of one work-group.

The launches, and so the work-groups in each, are known from the GPU trace that --force-cpu adds.
"""

from dataclasses import replace
from functools import cache
from math import isclose
from typing import TYPE_CHECKING

import numpy as np

from tui_advisor.addresses import OFFSET_MASK
from tui_advisor.analysis.memory.accesses import Accesses
from tui_advisor.analysis.names import file_name
from tui_advisor.analysis.offload.barriers import describe_by_totals
from tui_advisor.analysis.offload.kernel import Kernel, Stream
from tui_advisor.analysis.offload.nodes import Nodes
from tui_advisor.libraries import GENERATED, pocl_kernel

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile


class WorkGroups:
    def __init__(self, profile: "Profile") -> None:
        self._profile, self._tree = profile, profile.tree
        functions, modules = profile.code.functions, profile.code.modules
        names = np.array([*map(pocl_kernel, functions.symbol), ""], object)
        # Intel's runtime generates its kernels, under their own names.
        if any(file_name(path).startswith("libintelocl") for path in modules.path):
            generated = modules.tag[[file_name(path) == GENERATED for path in modules.path]]
            rows = np.flatnonzero(np.isin(functions.address & ~OFFSET_MASK, generated))
            names[rows] = functions.symbol[rows]
        self._kernel = names[self._tree.function_row]  # of each node, or ""
        self._traced, self._is_nest = cache(self._count_traced), cache(self._find_nest)

    def _count_traced(self, name: str) -> tuple[int, int]:
        """Launches, and work-items in all of them."""
        if not self._profile.gpu:
            return 0, 0
        events = self._profile.gpu.events
        launches = np.bincount(events.tasks.operation, minlength=len(events.operations)) + events.operations.more
        launches *= events.operations.name == name
        return int(launches.sum()), int(launches @ events.operations.threads)

    def _copies(self, name: str) -> list[int]:
        """A kernel is compiled once for each size of work-group."""
        return sorted(set(self._tree.activation[self._kernel == name].tolist()))

    def _loops_in(self, node: int) -> list[int]:
        """The outermost that may have run. With debug information, they lie in the inlined kernel."""
        tree, loops = self._tree, []
        for child in tree.children(node):
            if tree.activation[child] == tree.activation[node]:
                loops += [child] * bool(tree.iterations[child] != 0) if tree.is_loop[child] else self._loops_in(child)
        return loops

    def _item_loops(self, function: int) -> list[int]:
        """The nest that is all of a work-group's function, as deep as a work size can go."""
        nest, most = [function], self._traced(self._kernel[function])[1]
        while len(nest) <= 3 and len(loops := self._loops_in(nest[-1])) == 1:
            if self._tree.iterations[loops[0]] > 1.02 * most:
                break
            nest += loops
        return nest[1:]

    def _find_nest(self, name: str) -> bool:
        """Barriers cut a work-group's function into several nests, and put the kernel's own loops around them."""
        innermost = [loop for function in self._copies(name) for loop in self._item_loops(function)[-1:]]
        return isclose(self._tree.iterations[innermost].sum(), self._traced(name)[1], rel_tol=0.02)

    def holds(self, node: int) -> bool:
        return bool(self._kernel[node])

    def is_function(self, node: int) -> bool:
        return bool(self._kernel[node] and self._tree.activation[node] == node)

    def loops_over_items(self, node: int) -> bool:
        """Of a loop that has no obstacle. The runtime is free to run these iterations side by side."""
        return bool(self._kernel[node]) and node in self._item_loops(int(self._tree.activation[node]))

    def stands_for_function(self, node: int) -> bool:
        """Of a function that is no plain nest, the longest outermost loop carries the estimate of the whole."""
        tree, name = self._tree, self._kernel[node]
        if not name or not self._traced(name)[0] or self._is_nest(name):
            return False
        loops = self._loops_in(int(tree.activation[node]))
        return node == max(loops, key=lambda each: tree.elapsed_s[each], default=None)

    def whole(self, head: int) -> int:
        """The node that holds all the code of the kernel with this head."""
        return int(self._tree.activation[head]) if self.stands_for_function(head) else head

    def obstacle(self, node: int) -> str:
        """Why a loop of such a function cannot stand for its kernel; "" if it can, or is elsewhere."""
        if not (name := self._kernel[node]):
            return ""
        if not self._traced(name)[0]:
            return "It is one work-group of a kernel, whose launches were not counted: run with --force-cpu."
        if not self._is_nest(name) and not self.stands_for_function(node):
            return f"It is a part of the kernel {name}, whose longest loop has the estimate for all of it."
        return ""

    def _groups(self, name: str) -> float:
        """In the average launch."""
        return max(1.0, float(np.nansum(self._tree.calls[self._copies(name)])) / self._traced(name)[0])

    def from_totals(self, head: int, nodes: Nodes, accesses: Accesses) -> Kernel:
        name, function = self._kernel[head], self.whole(head)
        (launches, items), groups = self._traced(name), self._groups(name)
        return describe_by_totals(nodes, accesses, function, (items / launches / groups, groups))

    def whole_launch(self, head: int, kernel: Kernel) -> Kernel:
        """With the work-groups of a launch as one more dimension, each taken to use its own part of every array."""
        if not (name := self._kernel[head]):
            return kernel
        groups = self._groups(name)

        def widened(stream: Stream) -> Stream:
            steps = stream.thread_steps
            step = None if None in steps else stream.extent // groups if any(steps) else 0
            return replace(stream, thread_steps=(*steps, step))

        streams = tuple(map(widened, kernel.streams))
        return replace(kernel, shape=(*kernel.shape, groups), launches=kernel.launches / groups, streams=streams)
