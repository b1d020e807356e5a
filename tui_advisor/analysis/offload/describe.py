"""From a loop nest in the call tree to the kernel that it would become."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tui_advisor.analysis.memory.accesses import Accesses
from tui_advisor.analysis.memory.records import Access
from tui_advisor.analysis.offload.kernel import Kernel, Stage, Stream
from tui_advisor.analysis.offload.nodes import Nodes
from tui_advisor.analysis.offload.operations import operation_cost
from tui_advisor.analysis.offload.streams import (
    BULK_ELEMENT,
    Place,
    as_in_source,
    moves,
    node_streams,
    with_private_arrays,
)
from tui_advisor.analysis.offload.thread_code import ThreadCode, divergence, thread_code
from tui_advisor.analysis.offload.traffic import footprint

UNWATCHED_BYTES = 1 << 22  # an array that was not watched is taken to fit the last-level cache, and not the first
_BASE_REGISTERS, _MOST_REGISTERS = 14, 255


def _unwatched(nodes: Nodes, node: int, place: Place) -> tuple[list[Stream], set[int]]:
    """With counts alone, every access is taken as coalesced."""
    ran, code = nodes.ran(node), nodes.code.instructions
    counts: Counter[tuple[str, int, bool]] = Counter()
    rows = set()
    for each in ran.rows():
        if (each.loaded or each.stored) and not code.frame_slot[each.instruction]:
            rows.add(each.instruction)
            element = code.element[each.instruction]
            size = min(8, max(1, int(element[1:] or 64) // 8))
            counts["load", size, element.startswith("f")] += each.loaded / size
            counts["store", size, element.startswith("f")] += each.stored / size
    irregular = (None,) * len(place.loops)
    return [
        Stream(
            place.stage, "load" if use == "load" else "store", size, count / place.runs, count / place.runs,
            (size, *(None,) * (len(place.dimensions) - 1)), irregular, UNWATCHED_BYTES, (), real=real,
        )
        for (use, size, real), count in counts.items()
        if count
    ], rows  # fmt: skip


def _stage(parts: Sequence[tuple[ThreadCode, float, float]], **figures: float) -> Stage:
    """Each part is a node's code, the runs to divide its totals by, and how often a warp goes through it in a trip."""
    work: dict[tuple[str, int], float] = defaultdict(float)
    issued: dict[tuple[str, int], float] = defaultdict(float)
    for code, runs, chance in parts:
        for key, count in code.work.items():
            work[key] += count / runs
            issued[key] += code.issued[key] / runs * divergence(chance)
    through = [(code, chance * divergence(chance)) for code, _, chance in parts]
    return Stage(
        work=dict(work),
        issued=dict(issued),
        chain_clocks=sum(code.chain_clocks * times for code, times in through),
        carried_clocks=sum(code.carried_clocks * times for code, times in through),
        load_depth=max(code.load_depth * times for code, times in through),
        **figures,  # type: ignore[arg-type]
    )


def _pipelined(kernel: Kernel, index: int, tests_data: bool) -> bool:
    """Stores may alias later loads, and branches and inner loops stop a compiler from moving loads up."""
    stage, own = kernel.stages[index], [each for each in kernel.streams if each.stage == index]
    return not (
        any(other.parent == index for other in kernel.stages)
        or any(each.use != "load" and not each.private for each in own)
        or any(operation_cost(*key).kind == "special" for key in stage.work)
        or (tests_data and (stage.uneven > 1.01 or any(each.issued > 1.01 * each.count for each in own)))
    )


def _as_written(nodes: Nodes, accesses: Accesses, nest: Sequence[int]) -> dict[int, list[Access]]:
    """By node that was watched. Loads go back into a thread's loop if only unrolling let them be hoisted out of it."""
    placed: dict[int, list[Access]] = {node: [] for node in nodes.own_below(nest[0]) if accesses.of(node)}
    for node in placed:
        for access in accesses.of(node):
            home = node
            while (
                not (access.write or access.frame_slot)
                and (inner := nodes.written_in(home, access.instruction)) != home
            ):
                home = inner
            hoisted = home != node and home not in nest and home in placed and nodes.made_trips(home)
            if hoisted and nodes.is_specialised(home, access.instruction):
                placed[home].append(replace(access, node=home))
            else:
                placed[node].append(access)
    return placed


def describe(
    nodes: Nodes, accesses: Accesses | None, nest: Sequence[int], atomics: frozenset[int], reductions: int
) -> Kernel:
    """`nest` is the collapsed loops, outermost first. Without `accesses` only counts are used."""
    tree, dimensions = nodes.tree, tuple(reversed(nest))
    places: dict[int, Place] = {}
    loops = [nest[-1]]  # of each stage
    parts: dict[int, list[tuple[ThreadCode, float, float]]] = defaultdict(list)
    streams: list[Stream] = []
    on_stack: set[int] = set()
    single = 0 < tree.total_work.flop[nest[0]] <= tree.total_work.single_flop[nest[0]] * (1 + 1e-9)
    bulk_only = accesses is not None
    placed = _as_written(nodes, accesses, nest) if accesses else {}
    for node in nodes.own_below(nest[0]):
        if node in nest:
            place, chance = Place(0, dimensions, (), nodes.iterations(node), atomics), 1.0
        elif (place_above := places.get(int(tree.parent[node]))) is None or not nodes.calls(node):
            continue
        elif nodes.is_looped(node):
            place = replace(
                place_above, stage=len(loops), loops=(node, *place_above.loops), runs=nodes.iterations(node)
            )
            loops.append(node)
            chance = 1.0
        else:  # inlined, or unrolled
            place, chance = place_above, nodes.calls(node) / place_above.runs
        places[node] = place
        if (seen := placed.get(node)) is not None:
            moving = [as_in_source(nodes, access, single) for access in seen if moves(nodes, access, place)]
            code = thread_code(nodes, node, {access.instruction for access in moving}, node not in nest)
            own = node_streams(nodes, moving, place, code)
            on_stack |= {each.id for access in moving for each in access.objects if each.kind == "stack"}
            bulk_only &= all(nodes.is_bulk(access.instruction) for access in moving)
        else:
            own, rows = _unwatched(nodes, node, place)
            code = thread_code(nodes, node, rows, node not in nest)
            bulk_only &= not own
        streams += [replace(each, issued=each.issued * divergence(chance)) for each in own]
        parts[place.stage].append((code, place.runs, chance))
        if place.loops[:1] == (node,):
            parts[places[int(tree.parent[node])].stage].append((ThreadCode(load_depth=code.entry_depth), 1.0, 1.0))

    stages = [_stage(parts[0])]
    for index, node in enumerate(loops[1:], 1):
        above, spread = places[int(tree.parent[node])], nodes.spread(node)
        uneven = spread.uneven * divergence(nodes.calls(node) / above.runs)
        trips = nodes.iterations(node) / above.runs
        stages.append(
            _stage(
                parts[index],
                parent=above.stage,
                trips=trips,
                uneven=uneven,
                longest=spread.longest,
                clustered=spread.clustered,
            )
        )
    kernel = Kernel(
        tuple(map(nodes.trips, dimensions)), tuple(stages), tuple(streams), nodes.entries(nest[0]), reductions
    )
    if bulk_only and streams and len(stages) == 1:
        return _rows_collapsed(kernel)

    reach = [footprint(kernel, each, 1, len(each.loop_steps), each.element) * each.element for each in streams]
    unrollable = [all(nodes.spread(loop).uniform for loop in places[node].loops) for node in loops]
    kernel = replace(kernel, streams=tuple(with_private_arrays(streams, reach, unrollable, on_stack)))
    pipelined = [_pipelined(kernel, index, any(code.tests_data for code, _, _ in parts[index])) for index in parts]
    live = max(
        sum(code.live_words for each in (*kernel.path(index), 0) for code, _, _ in parts[each]) for index in parts
    )
    arrays = len({each.objects for each in kernel.streams})
    return replace(
        kernel,
        stages=tuple(replace(each, pipelined=index > 0 and pipelined[index]) for index, each in enumerate(stages)),
        registers=int(min(_MOST_REGISTERS, max(32, -(-(_BASE_REGISTERS + arrays + live) // 8) * 8))),
    )


def _rows_collapsed(kernel: Kernel) -> Kernel:
    """The compiler made the innermost loop a call to memcpy or memset; in the source it is one more dimension."""
    streams = [
        replace(each, count=1, issued=1, offsets=(0,), thread_steps=(each.element, *each.thread_steps))
        for each in kernel.streams
    ]
    trips = max(1.0, *(each.count for each in kernel.streams))
    return replace(kernel, shape=(trips, *kernel.shape), stages=(Stage(load_depth=1),), streams=tuple(streams))


def describe_bulk(call: Sequence[Access], rows: float) -> Kernel:
    """A memcpy or memset between kernels, done on the device. It may be a loop that the compiler recognised.

    So many calls in a row are the `rows` of one copy.
    """
    launches = max(1.0, (call[0].executions or 0) / rows)
    size = max(float(BULK_ELEMENT), (call[0].bytes or 0) / launches)
    streams = (
        Stream(0, "store" if each.write else "load", BULK_ELEMENT, 1, 1, (BULK_ELEMENT,), (), size,
               tuple(sorted(array.id for array in each.objects)))
        for each in call
    )  # fmt: skip
    return Kernel((size / BULK_ELEMENT,), (Stage(load_depth=len(call) - 1),), tuple(streams), launches)
