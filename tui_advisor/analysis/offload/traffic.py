"""What one launch moves through each level of a device's memory.

A cache sees ever larger tiles of the work: some threads for one trip, then for a whole loop, then more threads.
It fetches a tile's footprint only once if the tile before fitted in it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import accumulate
from math import ceil, gcd, prod
from operator import mul
from random import Random

from tui_advisor.analysis.offload import constants as fit
from tui_advisor.analysis.offload.constants import CHUNK, LINE, PAGE, SECTOR
from tui_advisor.analysis.offload.footprint import Dimensions, average_request, drawn, granules
from tui_advisor.analysis.offload.kernel import BLOCK, WARP, Kernel, Request, Scatter, Stream


@dataclass(frozen=True, slots=True)
class Caches:
    """All that traffic depends on in a device."""

    units: int
    resident: int  # blocks on one unit
    l1_bytes: float
    l2_bytes: float


@dataclass(slots=True)
class Traffic:
    """Of one launch, with nothing in the caches at its start."""

    l1_clocks: float = 0
    asked_bytes: float = 0
    sector_bytes: float = 0  # of the sectors that hold the bytes asked for
    load_sectors: float = 0  # between the first and last level
    load_lines: float = 0
    store_sectors: float = 0
    store_lines: float = 0
    piecemeal_sectors: float = 0  # of `store_sectors`: parts of sectors that other stores complete
    memory_bytes: float = 0
    memory_cost: float = 0  # the bytes that a stream could have moved in the same time
    updates: float = 0  # atomic
    contended_clocks: float = 0
    # By stage: how often a warp waits for the last level, and for memory, in one trip.
    l1_misses: dict[int, float] = field(default_factory=lambda: defaultdict(float))
    l2_misses: dict[int, float] = field(default_factory=lambda: defaultdict(float))


def _held(working_set: float, capacity: float, full: float, spent: float) -> float:
    return min(1.0, max(0.0, (spent - working_set / capacity) / (spent - full)))


def held_in_l2(working_set: float, capacity: float) -> float:
    return _held(working_set, capacity, fit.L2_FULL, fit.L2_SPENT)


def trips_at_once(kernel: Kernel, stage: int) -> float:
    """How many trips' loads a thread has in flight."""
    if not kernel.stages[stage].pipelined:
        return 1.0
    words = sum(each.count * max(each.element / 4, 1) for each in kernel.streams if each.stage == stage)
    return max(1.0, min(max(fit.WORDS_IN_FLIGHT / max(words, 1), 4), kernel.stages[stage].trips / 2))


def _thread_tile(shape: tuple[float, ...], threads: float) -> Iterator[float]:
    for trips in shape:
        yield min(threads, trips)
        threads = max(1.0, threads / trips)


@dataclass(frozen=True, slots=True, eq=False)
class _Pattern:
    """All that a footprint depends on. Streams through different arrays, and in different kernels, often share one."""

    shape: tuple[float, ...]
    trips: tuple[float, ...]
    steps: tuple[float | None, ...]
    offsets: tuple[int, ...]
    element: int
    draws: float  # accesses that are not at fixed offsets from one another each draw for themselves
    extent: float
    scatter: Scatter | None


_shared_pattern = lru_cache(maxsize=1 << 14)(_Pattern)


@lru_cache(maxsize=1 << 16)
def _pattern(kernel: Kernel, stream: Stream) -> _Pattern:
    trips = tuple(kernel.stages[stage].trips for stage in kernel.path(stream.stage))
    steps = (*stream.thread_steps, *stream.loop_steps)
    draws = stream.count / len(stream.offsets) if None in steps else 1
    return _shared_pattern(
        kernel.shape, trips, steps, stream.offsets, stream.element, draws, stream.extent, stream.scatter
    )


def footprint(kernel: Kernel, stream: Stream, threads: float, loops: int, granule: int) -> float:
    """The granules that so many neighbouring threads touch in the innermost `loops` loops around the stream."""
    return _footprint(_pattern(kernel, stream), threads, loops, granule)


@lru_cache(maxsize=1 << 14)
def _tile(pattern: _Pattern, threads: float, loops: int) -> tuple[Dimensions, float, int]:
    """Its regular steps, its irregular draws, and the alignment of its start."""
    steps, element = pattern.steps, pattern.element
    tile = (*_thread_tile(pattern.shape, threads), *pattern.trips[:loops])
    regular = tuple((step, count) for step, count in zip(steps, tile, strict=False) if step)
    draws = prod(count for step, count in zip(steps, tile, strict=False) if step is None)
    outer = (element if step is None else int(step) for step in (*steps[1 : len(pattern.shape)], *steps[len(tile) :]))
    alignment = gcd(int((steps[0] or 0) * WARP), *outer, element * (None in steps))
    return regular, draws * pattern.draws if draws > 1 else draws, alignment


@lru_cache(maxsize=1 << 16)
def _footprint(pattern: _Pattern, threads: float, loops: int, granule: int) -> float:
    regular, draws, alignment = _tile(pattern, threads, loops)
    each = granules(regular, pattern.offsets, pattern.element, granule, alignment)
    places = max(1.0, pattern.extent / granule)
    touched = each * drawn(draws, max(1.0, places / each), granule, pattern.scatter) if draws > 1 else each
    return min(touched, ceil(places) + 1)


@cache
def _regular_request(steps: tuple[float | None, ...], tile: tuple[int, ...], element: int, extent: int) -> Request:
    random = Random(0)
    warps = []
    for _ in range(8 if None in steps else 1):
        addresses = [0]
        for step, trips in zip(steps, tile, strict=True):
            moves = [random.randrange(0, extent, element) if step is None else int(n * step) for n in range(trips)]
            addresses = [address + move for move in moves for address in addresses]
        warps.append((addresses * WARP)[:WARP])
    return average_request(warps, element)


@lru_cache(maxsize=1 << 14)
def _request(shape: tuple[float, ...], steps: tuple[float | None, ...], element: int, extent: int) -> Request:
    """`steps` are those across threads, and then those in its loops."""
    across = steps[: len(shape)]
    found = _regular_request(across, tuple(map(ceil, _thread_tile(shape, WARP))), element, extent)
    if None in across:
        return found
    # Where the warp starts within a line decides how many it straddles.
    alone = _Pattern(shape, (), steps, (0,), element, 1, 1e18, None)
    sectors, lines = (_footprint(alone, WARP, 0, granule) for granule in (SECTOR, LINE))
    return Request(found.l1_clocks, sectors, lines, found.updates * sectors / found.sectors)


def warp_request(kernel: Kernel, stream: Stream) -> Request:
    if stream.scatter and stream.thread_steps[0] is None:
        return stream.scatter.request
    extent = max(int(stream.extent), 1) if None in stream.thread_steps else 1
    return _request(kernel.shape, (*stream.thread_steps, *stream.loop_steps), stream.element, extent)


class _Launch:
    def __init__(self, kernel: Kernel, caches: Caches) -> None:
        self.kernel, self.caches = kernel, caches
        self.threads = kernel.threads
        self.blocks = ceil(self.threads / BLOCK)
        self.neighbours = min(caches.resident, ceil(self.blocks / caches.units))
        self.wave = min(self.threads, caches.units * caches.resident * BLOCK)
        self.shared = [stream for stream in kernel.streams if not stream.private]
        self.traffic = Traffic()
        self._gathering = {
            each.stage for each in self.shared if each.loop_steps[:1] == (None,) and each.thread_steps[0] is None
        }
        self._waits: dict[object, float] = defaultdict(float)
        self._working_sets: dict[tuple[float, int], float] = {}

    def working_set(self, threads: float, loop: int) -> float:
        """The bytes of the lines that these threads use in one trip of a stage."""
        if (threads, loop) not in self._working_sets:
            by_object: dict[tuple[int, ...], list[float]] = defaultdict(list)
            extents = {}
            for stream in self.shared:
                path = [*self.kernel.path(stream.stage), 0]
                if loop in path:
                    lines = footprint(self.kernel, stream, threads, path.index(loop), LINE)
                    by_object[stream.objects].append(lines * LINE)
                    extents[stream.objects] = stream.extent
            self._working_sets[threads, loop] = sum(
                max(max(sizes), min(sum(sizes), extents[key])) for key, sizes in by_object.items()
            )
        return self._working_sets[threads, loop]

    def fetched(self, stream: Stream, threads: float, loops: int, granule: int) -> float:
        """Over the launch, if each such tile fetched its footprint once."""
        threads = min(threads, self.threads)
        outer = self.kernel.path(stream.stage)[loops:]
        repeats = self.kernel.runs(outer[0]) if outer else 1.0
        return footprint(self.kernel, stream, threads, loops, granule) * repeats * self.threads / threads

    def through_l1(self, stream: Stream, threads: float, granule: int, most: float) -> float:
        """What tiles of so many threads fetch, with the reuse from trip to trip that the first level can hold."""
        fetched, kept = min(most, self.fetched(stream, threads, 0, granule)), 1.0
        for loops, stage in enumerate(self.kernel.path(stream.stage), 1):
            working_set = self.neighbours * self.working_set(min(BLOCK, self.threads), stage)
            # A warp that hits runs ahead and reuses its lines early, unless a gather holds it back in every trip.
            ramp = (fit.L2_FULL, fit.L2_SPENT) if stage in self._gathering else (fit.L1_FULL, fit.L1_SPENT)
            held = _held(working_set, self.caches.l1_bytes, *ramp)
            kept = min(kept, max(held, 1 - 1 / trips_at_once(self.kernel, stage)))
            if stream.loop_steps[loops - 1] is None:  # the next use of a line may be any number of trips away
                reach = self.neighbours * LINE * footprint(self.kernel, stream, BLOCK, loops, LINE)
                kept = min(kept, self.caches.l1_bytes / (working_set + reach))
            fetched -= kept * max(0.0, fetched - self.fetched(stream, threads, loops, granule))
        return fetched

    def left_by_other_blocks(self, stream: Stream) -> tuple[float, float]:
        """The shares of a block's fetches that no block beside it makes too, and that no earlier one left behind."""
        loops = len(stream.loop_steps)
        own, whole = (footprint(self.kernel, stream, n, loops, LINE) for n in (min(BLOCK, self.threads), self.threads))
        if own * self.blocks < 2 * whole:
            return 1.0, 1.0

        def new_among(blocks: float) -> float:
            return float(whole * (1 - (1 - min(own / whole, 1)) ** blocks) / (own * blocks))

        if None in stream.thread_steps:
            held = min(1.0, fit.L1_FULL * self.caches.l1_bytes / (whole * LINE))
        else:
            held = _held(whole * LINE, self.caches.l1_bytes, fit.L1_FULL, fit.L1_SPENT)
        beside, ever = new_among(self.neighbours), new_among(max(self.neighbours, self.blocks / self.caches.units))
        return 1 - max(held, fit.BLOCK_SHARING) * (1 - beside), 1 - held * (1 - ever / beside)

    def through_l2(self, stream: Stream, granule: int) -> float:
        path = self.kernel.path(stream.stage)
        wider = [n for n in accumulate(self.kernel.shape, mul) if n > self.wave]
        tiles = [(self.wave, stage, self.wave, loops) for loops, stage in enumerate(path, 1)]
        tiles += [(before, 0, threads, len(path)) for before, threads in zip([self.wave, *wider], wider, strict=False)]
        fetched, kept = self.fetched(stream, self.wave, 0, granule), 1.0
        for before, stage, threads, loops in tiles:
            held = held_in_l2(self.working_set(before, stage), self.caches.l2_bytes)
            kept = min(kept, max(held, 1 - 1 / trips_at_once(self.kernel, stage)))
            fetched -= kept * max(0.0, fetched - self.fetched(stream, threads, loops, granule))
        if None in (*stream.thread_steps, *stream.loop_steps):
            # Random draws hit in proportion to the share of the array that the cache holds.
            compulsory = self.fetched(stream, self.threads, len(path), granule)
            missed = max(0.0, 1 - fit.L2_RANDOM * self.caches.l2_bytes / stream.extent)
            fetched = max(compulsory, missed * self.fetched(stream, BLOCK, len(path), granule))
        return fetched

    def from_memory(self, stream: Stream, sectors: float) -> tuple[float, float]:
        """Bytes, and their cost: lines and pages that a wave touches only in part waste time."""
        kernel, loops = self.kernel, 0
        near, lines, pages = (footprint(kernel, stream, self.wave, loops, each) for each in (CHUNK, LINE, PAGE))
        if stream.use == "load":
            chunks = min(sectors, self.through_l2(stream, CHUNK))
            return chunks * CHUNK, chunks * max(CHUNK, fit.READ_PAGE_BYTES * pages / near)
        near = footprint(kernel, stream, self.wave, loops, SECTOR)
        sectors = min(sectors, self.through_l2(stream, SECTOR))
        each = max(SECTOR, fit.WRITE_LINE_BYTES * lines / near, fit.WRITE_PAGE_BYTES * pages / near)
        written = self.threads * kernel.runs(stream.stage) * stream.count * stream.element
        read = any(other.use == "load" and other.objects == stream.objects for other in self.shared)
        # A sector that is written only in part must be read first.
        filled = stream.use == "atomic" or (
            not read and (written < 0.9 * sectors * SECTOR or None in stream.thread_steps)
        )
        return sectors * SECTOR * (1 + filled), sectors * (each + filled * SECTOR)

    def contention_clocks(self, stream: Stream, updates: float) -> float:
        """Atomic updates of one word, or of one line, queue up."""
        words = (
            footprint(self.kernel, stream, self.wave, len(stream.loop_steps), stream.element)
            if not stream.scatter
            else 0
        )
        word = stream.scatter.busiest_word if stream.scatter else 1 / words
        line = stream.scatter.busiest_line if stream.scatter else 1 / footprint(self.kernel, stream, self.wave, 0, LINE)
        by_line = min(line * fit.ATOMIC_LINE_CLOCKS, fit.ATOMIC_FEW_LINES_CLOCKS)
        return updates * max(word * fit.ATOMIC_WORD_CLOCKS[stream.real], by_line)

    def add_shared(self, stream: Stream) -> tuple[float, float]:
        """Returns its bytes of memory traffic and their cost."""
        kernel, total = self.kernel, self.traffic
        trips = ceil(self.threads / WARP) * kernel.warp_runs(stream.stage)
        requests, accesses = trips * stream.issued, self.threads * kernel.runs(stream.stage) * stream.count
        one = warp_request(kernel, stream)
        # Idle lanes ask for nothing.
        sectors, lines = (min(requests * each, max(accesses, requests)) for each in (one.sectors, one.lines))
        total.l1_clocks += requests * max(1.0, one.l1_clocks * lines / (requests * one.lines))
        total.asked_bytes += min(accesses * stream.element, sectors * SECTOR)
        total.sector_bytes += sectors * SECTOR
        if stream.use == "load":
            beside, before = self.left_by_other_blocks(stream)
            waits = before * min(requests, self.through_l1(stream, WARP, SECTOR, sectors))
            fetched = beside * before * self.through_l1(stream, BLOCK, SECTOR, sectors)
            total.load_sectors += fetched
            total.load_lines += fetched * lines / sectors
            moved, cost = self.from_memory(stream, fetched)
            # Streams with equal steps reach the ends of their sectors in the same trip, and wait together.
            alike = stream.stage, stream.loop_steps[:1] if stream.loop_steps[:1] != (None,) else stream
            total.l1_misses[stream.stage] += max(0.0, waits / trips - self._waits[alike])
            self._waits[alike] = max(self._waits[alike], waits / trips)
            total.l2_misses[stream.stage] += min(waits, moved / SECTOR * max(1.0, waits / fetched)) / trips
            return moved, cost
        if stream.use == "store":
            total.store_sectors += sectors
            total.store_lines += lines
            if None not in (*stream.thread_steps, *stream.loop_steps):
                whole = self.fetched(stream, self.threads, len(stream.loop_steps), SECTOR)
                total.piecemeal_sectors += max(0.0, sectors - max(whole, accesses * stream.element / SECTOR))
        else:
            updates = min(requests * one.updates, accesses)
            total.updates += updates
            total.contended_clocks = max(total.contended_clocks, self.contention_clocks(stream, updates))
        return self.from_memory(stream, sectors)

    def add_private(self, stream: Stream, thread_bytes: float) -> None:
        """Threads' copies are interleaved, so accesses coalesce; only those of resident threads take up cache."""
        total, trips = self.traffic, ceil(self.threads / WARP) * self.kernel.warp_runs(stream.stage)
        moved = trips * stream.issued * WARP * max(stream.element, 4)
        past_l1 = 1 - _held(self.neighbours * BLOCK * thread_bytes, self.caches.l1_bytes, fit.L1_FULL, fit.L1_SPENT)
        past_l2 = 1 - held_in_l2(self.wave * thread_bytes, self.caches.l2_bytes)
        total.l1_clocks += moved / LINE
        if stream.use == "load":
            total.load_sectors += past_l1 * moved / SECTOR
            total.l1_misses[stream.stage] += past_l1 * stream.issued
            total.l2_misses[stream.stage] += past_l2 * stream.issued
        else:
            total.store_sectors += moved / SECTOR
        total.memory_bytes += past_l2 * moved
        total.memory_cost += past_l2 * moved

    def add_all(self) -> Traffic:
        by_object: dict[tuple[tuple[int, ...], bool], list[tuple[float, float, float]]] = defaultdict(list)
        for stream in self.shared:
            by_object[stream.objects, stream.use == "load"].append((*self.add_shared(stream), stream.extent))
        held = held_in_l2(self.working_set(self.wave, 0), self.caches.l2_bytes)
        for (objects, _), parts in by_object.items():
            # Streams through one array share what they fetch, if the cache holds it between them.
            moved, costs, extents = zip(*parts, strict=True)
            once = max(max(moved), min(sum(moved), max(extents) * len(objects)))
            share = 1 - held * (1 - once / sum(moved))
            self.traffic.memory_bytes += share * sum(moved)
            self.traffic.memory_cost += share * sum(costs)
        private = [stream for stream in self.kernel.streams if stream.private]
        for stream in private:
            self.add_private(stream, private_bytes(self.kernel))
        return self.traffic


def launch_traffic(kernel: Kernel, caches: Caches) -> Traffic:
    return _Launch(kernel, caches).add_all()


def private_bytes(kernel: Kernel) -> float:
    """Of one thread."""
    return sum({stream.objects: stream.extent for stream in kernel.streams if stream.private}.values())


@lru_cache(maxsize=1 << 14)
def touched_bytes(kernel: Kernel) -> dict[int, float]:
    """By object: the cache that one launch would fill with it."""
    touched: dict[int, float] = defaultdict(float)
    for stream in kernel.streams:
        each = footprint(kernel, stream, kernel.threads, len(stream.loop_steps), LINE) * LINE
        for key in stream.objects:
            touched[key] = max(touched[key], stream.extent * kernel.threads if stream.private else each)
    return touched


def left_in_cache(turns: Sequence[Mapping[int, float]], capacity: float) -> list[float]:
    """Of kernels that take turns, each with its `touched_bytes`: the share that each finds in the last level.

    An array is still there if all that was used since its last use fits.
    """
    recent: dict[int, float] = {}  # least recently used first
    shares = []
    for touched in (*turns, *turns):  # the first round only fills the cache
        found, since, own, sought = 0.0, 0.0, sum(touched.values()), sum(key in recent for key in touched)
        for key, size in reversed(recent.items()):
            since += size
            if since > capacity or not sought:
                break
            if key in touched:
                found, sought = found + touched[key] * held_in_l2(max(since, own), capacity), sought - 1
        shares.append(found / (own or 1))
        for key, size in touched.items():
            recent[key] = max(size, recent.pop(key, 0))
    return shares[len(turns) :]
