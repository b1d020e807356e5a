"""A kernel with barriers, whose work-items cannot be followed through the CPU's loops: each does an equal share."""

from collections import defaultdict

from tui_advisor.analysis.memory.accesses import Accesses
from tui_advisor.analysis.memory.records import Access
from tui_advisor.analysis.offload.kernel import Kernel, Stage, Stream
from tui_advisor.analysis.offload.nodes import Nodes
from tui_advisor.analysis.offload.thread_code import Operation, thread_code

ASSUMED = (
    "a rough figure from the kernel's totals, since its work-items could not be told from its own loops, as with "
    "barriers; accesses are taken as coalesced, and barriers as free"
)
_LOCAL_BYTES = 64 << 10  # an access that stays within this much in all work-groups is to local memory


def _moves_data(access: Access) -> bool:
    """Each item's copy of what outlasts a barrier is on the stack here, and in registers on a GPU."""
    return bool(access.bytes) and not access.frame_slot and any(each.kind != "stack" for each in access.objects)


def _stream(accesses: list[Access], items: float, shape: tuple[float, float]) -> Stream:
    first = max(accesses, key=lambda access: access.bytes or 0)
    size, count = first.element, sum(access.bytes or 0 for access in accesses) / first.element / items
    if _is_local(first):
        return Stream(0, "load", size, count, count, (size, 0), (), size * shape[0], ())
    extent = max(each.size for each in first.objects)
    once = count * size * shape[0] * shape[1] <= extent
    steps = None if first.stride == "irregular" else size, count * size * shape[0] if once else None
    return Stream(0, "store" if first.write else "load", size, count, count, steps, (), extent, (first.objects[0].id,))


def _is_local(access: Access) -> bool:
    return access.extent <= _LOCAL_BYTES or access.objects[0].kind == "other"


def describe_by_totals(nodes: Nodes, accesses: Accesses, function: int, shape: tuple[float, float]) -> Kernel:
    """`function` runs one work-group. `shape` is the items in a group, and the groups in a launch."""
    items = nodes.calls(function) * shape[0]
    work: dict[Operation, float] = defaultdict(float)
    alike: dict[object, list[Access]] = defaultdict(list)
    for node in nodes.own_below(function):
        moving = list(filter(_moves_data, accesses.of(node)))
        for access in moving:
            alike[None if _is_local(access) else access.objects[0].id, access.write, access.element].append(access)
        for key, count in thread_code(nodes, node, {each.instruction for each in moving}, False).work.items():
            work[key] += count / items
    work.pop(("integer", 8), None)  # the addresses of those copies on the stack
    streams = tuple(_stream(each, items, shape) for each in alike.values())
    depth = max((each.count for each in streams if each.objects and each.use == "load"), default=0)
    stage = Stage(work=dict(work), issued=dict(work), load_depth=depth)
    return Kernel(shape, (stage,), streams, nodes.calls(function) / shape[1])
