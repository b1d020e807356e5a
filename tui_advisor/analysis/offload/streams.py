"""A kernel's accesses, seen across its threads instead of along the CPU's innermost loop."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tui_advisor.analysis.memory.records import Access
from tui_advisor.analysis.offload.constants import LINE
from tui_advisor.analysis.offload.footprint import scatter_of
from tui_advisor.analysis.offload.kernel import WARP, Scatter, Stream
from tui_advisor.analysis.offload.nodes import Nodes, consecutive
from tui_advisor.analysis.offload.thread_code import ThreadCode, divergence
from tui_advisor.project.tables import Int

SMALL_BLOCKS = 1 << 16  # small heap blocks are all one object, whose size is kept only to about this much
BULK_ELEMENT = 8  # a memcpy does not say what it copies
_MOST_OFFSETS = 128
_MOST_WARPS = 64
_NEARLY_ALL_LANES = 0.8
_MINOR_PART = 0.3  # a machine loop with less of an array's accesses than this share of the main one's is its remainder
_LOCAL_ARRAY = 2048
_REGISTER_ARRAY = 256  # bytes of a private array that a compiler keeps in registers, if it can unroll its loops


@dataclass(frozen=True, slots=True)
class Place:
    """Where a node's code lies in a kernel."""

    stage: int
    dimensions: tuple[int, ...]  # the collapsed loops, innermost first
    loops: tuple[int, ...]  # the serial loops around it, innermost first
    runs: float  # how often one trip of its stage would run all of it, over the whole run
    atomics: frozenset[int]  # addresses of the instructions that reduce into arrays


def step_in(nodes: Nodes, access: Access, loop: int) -> float | None:
    step = access.step(loop)
    if step is None or nodes.trips(loop) <= 1:
        return 0.0
    if step.bytes is not None or step.irregular:
        return step.bytes
    # No second trip was watched: the likeliest guess is that the loop goes through the array once.
    size = max((each.size for each in access.objects), default=0)
    return float(size // nodes.trips(loop) // access.element * access.element)


def moves(nodes: Nodes, access: Access, place: Place) -> bool:
    """Anything else is a constant, an argument of the kernel, or a scalar that a thread keeps in a register."""
    if access.frame_slot or not access.bytes:
        return False
    return nodes.is_bulk(access.instruction) or any(
        step_in(nodes, access, loop) != 0 for loop in (*place.loops, *place.dimensions)
    )


def as_in_source(nodes: Nodes, access: Access, single: bool) -> Access:
    """With the element that the source has, where a compiler moved more than one, or more than it needed.

    `single` says that all the arithmetic around it is FP32.
    """
    if nodes.is_bulk(access.instruction) or access.element > 2 * BULK_ELEMENT:
        return replace(access, element=min(access.size, BULK_ELEMENT))
    code = nodes.code.instructions
    if not single or not code.isa[access.instruction] or access.element <= 4:
        return access
    used = min([access.size, *(int(abs(step.bytes) * step.factor) for step in access.steps if step.bytes)])
    used = max(used, 4)
    return replace(access, element=4, size=used, bytes=(access.bytes or 0) * used / access.size)


def _weight(accesses: Sequence[Access]) -> float:
    return sum((each.bytes or 0) / each.element for each in accesses)


def _samples(nodes: Nodes, access: Access) -> tuple[Int, Int, Int] | None:
    if access.samples is None or len(access.samples) < 2 * WARP:
        return None
    samples = nodes.tree.traces[access.trace].shard.address_samples
    return samples.address[access.samples], samples.trip[access.samples], samples.outer_trip[access.samples]


def _scatter(nodes: Nodes, access: Access, place: Place) -> Scatter | None:
    if not (sampled := _samples(nodes, access)) or not access.steps or not access.steps[0].irregular:
        return None
    if access.steps[0].node != (*place.loops, *place.dimensions)[0]:  # it was hoisted out of the innermost loop
        return None
    addresses, trips, outer_trips = sampled
    runs = [addresses[start : start + 1024] for start in range(0, len(addresses), 1024)]
    if place.loops and [step.node for step in access.steps[1:2]] == list(place.dimensions[:1]):
        # Threads are trips of the outer loop, and a warp's threads make the same inner trip together.
        together = defaultdict(list)
        for number, rows in enumerate(consecutive(outer_trips)):
            for address, trip, thread in zip(addresses[rows].tolist(), trips[rows], outer_trips[rows], strict=True):
                together[number, (thread - outer_trips[rows[0]]) // WARP, trip].append(address)
        fullest = max(map(len, together.values()))
        warps = [each for each in together.values() if len(each) >= 0.9 * fullest]
        if fullest < WARP / 2:
            warps = []
    elif not place.loops:
        warps = [addresses[start : start + WARP].tolist() for start in range(0, len(addresses) - WARP + 1, WARP)]
    else:
        warps = []
    of_neighbours = bool(warps)
    if not warps:  # too few neighbouring threads were sampled, so each lane takes a draw of its own
        random = np.random.default_rng(0)
        warps = [random.choice(addresses, WARP, replace=False).tolist() for _ in range(_MOST_WARPS)]
    return scatter_of(runs, warps[:: -(-len(warps) // _MOST_WARPS)], access.element, of_neighbours)


def _offsets(nodes: Nodes, group: Sequence[Access], irregular: bool) -> tuple[int, ...]:
    found: set[int] = set()
    for access in group:
        start = access.origin - group[0].origin
        if (
            irregular
            and access.steps[0].irregular
            and (own := _samples(nodes, access))
            and (first := _samples(nodes, group[0]))
        ):
            start = int(own[0][0] - first[0][0])
        if irregular and abs(start) >= LINE:
            continue
        # Lanes are later iterations where the loop was vectorised, and other fields of a record where it was not.
        along = access.steps and abs(access.steps[0].bytes or 0) == access.element
        found.update(range(start, start + (1 if along else min(access.size, LINE)), access.element))
    ordered = sorted(found)
    return tuple(each - ordered[0] for each in ordered[:: -(-len(ordered) // _MOST_OFFSETS)])


def _groups(nodes: Nodes, accesses: Sequence[Access]) -> Iterator[tuple[list[Access], float]]:
    """Those that move together, each with the factor that adds its share of peel and remainder loops."""
    parts: dict[int, list[Access]] = defaultdict(list)
    for access in accesses:
        parts[nodes.code.instructions.loop[access.instruction]].append(access)
    most = max(map(_weight, parts.values()))
    looping = {key: part for key, part in parts.items() if part[0].step(part[0].node)}
    main = [part for part in (looping or parts).values() if _weight(part) >= _MINOR_PART * most] or list(parts.values())
    groups: dict[tuple[object, ...], list[Access]] = defaultdict(list)
    for part in main:
        for access in part:
            groups[access.group, access.element].append(access)
    scale = _weight(accesses) / sum(map(_weight, main))
    return ((group, scale) for group in groups.values())


def _is_real(nodes: Nodes, access: Access) -> bool:
    """Vector moves have no type to trust, so the code around them decides."""
    code = nodes.code.instructions
    if code.lanes[access.instruction] == 1 and code.element[access.instruction].startswith("f"):
        return True
    return bool(code.isa[access.instruction] and code.flop[nodes.ran(access.node).instruction].any())


def _loads_in_source(
    nodes: Nodes, load: Access, place: Place, offsets: tuple[int, ...], chances: dict[int, float]
) -> float:
    """The least in one trip of its loop, where the CPU's compiler shared loads in ways that a thread cannot."""
    loop = place.loops[0]
    if load.node != loop:
        return 0.0
    if step_in(nodes, load, loop) != 0:  # one load may serve the lanes of a vectorised outer loop
        return chances.get(load.instruction, 0.0)
    repeats = len(offsets) > 1 and nodes.made_trips(loop)  # else the offsets are those of all its iterations
    return len(offsets) if repeats and nodes.is_specialised(loop, load.instruction) else 0.0


def _stream(nodes: Nodes, group: list[Access], scale: float, place: Place, chances: dict[int, float]) -> Stream:
    first, code = max(group, key=lambda access: access.bytes or 0), nodes.code.instructions
    thread_steps = [step_in(nodes, first, loop) for loop in place.dimensions]
    loop_steps = tuple(step_in(nodes, first, loop) for loop in place.loops)
    sizes = [
        min(first.extent, max(each.size, SMALL_BLOCKS)) if each.kind == "other" else each.size for each in first.objects
    ]
    size = max(first.size, *sizes or [first.extent])
    run = max(
        (abs(step or 0) * nodes.trips(loop) for step, loop in zip(loop_steps, place.loops, strict=True)), default=0
    )
    for at, loop in enumerate(place.dimensions):
        # Rows of uneven length that lie end to end, as in a sparse matrix, are as good as rows of the average length.
        rows_fill_it = 0.5 < run * nodes.trips(loop) / size < 1.5
        if thread_steps[at] is None and None not in (*loop_steps, *thread_steps[:at]) and rows_fill_it:
            thread_steps[at] = round(run / first.element) * first.element
        run = max(run, abs(thread_steps[at] or 0) * nodes.trips(loop))
    irregular = None in (*thread_steps, *loop_steps)
    scatter = _scatter(nodes, first, place) if irregular else None
    if scatter and scatter.of_neighbours and thread_steps[0] == 0 and scatter.request.sectors > 2:
        thread_steps[0] = None  # threads start at one place, as in a search, and then go their own ways
    atomic = first.write and any(
        code.address[each.instruction] in place.atomics or code.operation[each.instruction] == "atomic"
        for each in group
    )
    count = scale * _weight(group) / place.runs
    issued = (
        scale * sum(_weight([each]) * divergence(chances.get(each.instruction, 1.0)) for each in group) / place.runs
    )
    offsets = _offsets(nodes, group, irregular)
    if (
        place.loops
        and not first.write
        and (least := _loads_in_source(nodes, first, place, offsets, chances)) > 2 * count
    ):
        count, issued = least, issued * least / count
    sampled = _samples(nodes, first)
    # Several objects are swapped arrays, of which a launch sees one, unless addresses roam among them.
    many = any(each.blocks > 1 for each in first.objects) or bool(sampled and np.ptp(sampled[0][: 2 * WARP]) > size)
    return Stream(
        place.stage,
        "atomic" if atomic else "store" if first.write else "load",
        first.element,
        count,
        issued,
        tuple(thread_steps),
        loop_steps,
        max(size, many * sum(sizes)),
        tuple(sorted(each.id for each in first.objects)),
        offsets,
        real=_is_real(nodes, first),
        scatter=scatter,
    )  # fmt: skip


def _fields_used(streams: list[Stream], lanes_used: float) -> list[Stream]:
    """The lanes that vector code drops come from the arrays of records."""

    def of_records(stream: Stream) -> bool:
        step = (*stream.loop_steps, *stream.thread_steps)[0]
        return stream.use == "load" and abs(step or 0) > stream.element and stream.count > 1

    loaded = sum(each.count * each.element for each in streams if each.use == "load")
    in_records = sum(each.count * each.element for each in streams if of_records(each))
    if lanes_used > _NEARLY_ALL_LANES or not in_records:
        return streams
    share = 1 - (1 - lanes_used) * loaded / in_records

    def narrowed(stream: Stream) -> Stream:
        count = max(1.0, share * stream.count)
        return replace(
            stream, count=count, issued=stream.issued * count / stream.count, offsets=stream.offsets[: round(count)]
        )

    return [narrowed(each) if of_records(each) else each for each in streams]


def node_streams(nodes: Nodes, accesses: Sequence[Access], place: Place, own: ThreadCode) -> list[Stream]:
    code = nodes.code.instructions
    by_array: dict[tuple[object, ...], list[Access]] = defaultdict(list)
    for access in accesses:
        atomic = code.address[access.instruction] in place.atomics or code.operation[access.instruction] == "atomic"
        if access.write or not atomic:  # an atomic does its own load
            by_array[access.write, frozenset(each.id for each in access.objects)].append(access)
    groups = (each for same in by_array.values() for each in _groups(nodes, same))
    return _fields_used([_stream(nodes, group, scale, place, own.chances) for group, scale in groups], own.lanes_used)


def with_private_arrays(
    streams: Sequence[Stream], reach: Sequence[float], unrollable: Sequence[bool], on_stack: set[int]
) -> list[Stream]:
    """Storage that all threads would write in the same places is each thread's own. So is a small array on the stack,
    which is often written through fixed frame slots. `reach` is of each stream, and `unrollable` of each stage.
    """
    private = {
        each.objects
        for each, size in zip(streams, reach, strict=True)
        if all(step == 0 for step in each.thread_steps)
        and (each.use == "store" or (each.objects and on_stack.issuperset(each.objects) and size <= _LOCAL_ARRAY))
    }
    kept = []
    own: dict[tuple[int, ...], list[tuple[Stream, float]]] = defaultdict(list)
    for stream, size in zip(streams, reach, strict=True):
        if stream.objects in private and stream.use != "atomic" and not any(stream.thread_steps):
            own[stream.objects].append((stream, size))
        else:
            kept.append(stream)
    for mine in own.values():
        size = max(size for _, size in mine)
        fixed = all(unrollable[each.stage] and None not in (*each.thread_steps, *each.loop_steps) for each, _ in mine)
        if size > _REGISTER_ARRAY or not fixed:
            kept += [replace(each, private=True, extent=size) for each, _ in mine]
    return kept
