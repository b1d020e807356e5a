"""How well the kernel model fits the microbenchmarks that its constants come from.

    python benchmarks/offload_fit.py [--fit] [--worst N]

Each line of offload-cases/micro.jsonl is described to the model as the kernel that micro.cu ran.
--fit searches for better constants and prints them; it changes no file.
"""

import argparse
import json
import math
import statistics
from collections import defaultdict
from pathlib import Path

from tui_advisor.analysis.offload import constants, timing
from tui_advisor.analysis.offload.kernel import Kernel, Stage, Stream
from tui_advisor.analysis.offload.operations import operation_cost
from tui_advisor.analysis.offload.traffic import held_in_l2, touched_bytes
from tui_advisor.devices.targets import load_target

TARGET = load_target("h100-sxm")
FITTED = (
    "OVERLAP TURNOVER_CLOCKS START_CLOCKS THREAD_SLOTS ADDRESS_SLOTS TRIP_SLOTS WORDS_IN_FLIGHT L1_FULL L1_SPENT "
    "LOOP_SLOTS LOOP_WAITS BLOCK_SHARING L2_RANDOM L2_STORE_COST PIECEMEAL_COST READ_PAGE_BYTES WRITE_LINE_BYTES "
    "WRITE_PAGE_BYTES"
)


def chain(size, parent=-1, carried=1, **figures):
    """A stage whose operations each need the one before."""
    mix = {(name, size): figures.pop(name) for name in ("arithmetic", "compare", "sqrt", "divide") if name in figures}
    clocks = sum(count * operation_cost(*key).clocks for key, count in mix.items())
    carried *= operation_cost("arithmetic", size).clocks
    return Stage(parent, work=mix, issued=mix, chain_clocks=clocks, carried_clocks=carried, **figures)


def access(use, size, key, extent, across, along=(), count=1, **more):
    across = across if isinstance(across, tuple) else (across,)
    return Stream(len(along), use, size, count, count, across, along, extent, (key,), **{"real": True} | more)


def result(size, threads, dimensions=1):
    return access("store", size, 9, size * threads, (size, 0)[:dimensions])


def stream(size, threads, reads, apart, fmas):
    offsets = tuple(size * apart * each for each in range(reads))
    loads = access("load", size, 0, size * threads + offsets[-1], size, count=reads, offsets=offsets)
    return Kernel((threads,), (chain(size, arithmetic=reads + fmas, load_depth=1),), (loads, result(size, threads)))


def strided(size, threads, step, use):
    read, write = size * (1 if use == 1 else step), size * (step if use else 1)
    streams = (
        access("load", size, 0, read * threads, read),
        access("store", size, int(use != 2), write * threads, write),
    )
    return Kernel((threads,), (Stage(load_depth=1),), streams)


def walk(size, body, threads, across, along, trips):
    work = {"arithmetic": 2, "sqrt": 1, "divide": 1} if body == 1 else {"arithmetic": 1}
    loop = chain(size, 0, trips=trips, load_depth=1, pipelined=body == 0, **work)
    pattern = size * (across * (threads - 1) + along * (trips - 1) + 1), size * across, (size * along,)
    output = access("store", size, 1, *pattern) if body == 2 else result(size, threads)
    return Kernel((threads,), (Stage(), loop), (access("load", size, 0, *pattern), output))


def cached(size, threads, step, shift, trips):
    loads = access(
        "load", size, 0, size * 8192, (size * step, 0), (0,), 8, offsets=tuple(range(0, 8192 * size, 1024 * size))
    )
    loop = chain(size, 0, 8, trips=trips / 8, arithmetic=8, load_depth=1, pipelined=True)
    return Kernel(
        (32, threads / 32), (Stage(), loop), (loads, access("store", size, 9, size * threads, (size, 32 * size)))
    )


def table(size, threads, width, trips):
    loads = access("load", size, 0, size * width * trips, (size, 0), (size * width,))
    loop = chain(size, 0, trips=trips, arithmetic=1, load_depth=1, pipelined=True)
    output = access("store", size, 9, size * threads, (size, size * width))
    return Kernel((width, threads / width), (Stage(), loop), (loads, output))


def ragged(size, threads, least, most):
    trips = (least + most) // 2
    loop = chain(
        size, 0, trips=trips, uneven=(most - (most - least) / 33) / trips, arithmetic=1, load_depth=1, pipelined=True
    )
    loads = access("load", size, 0, size * threads * trips, size * trips, (size,))
    return Kernel((threads,), (Stage(), loop), (loads, result(size, threads)))


def indirect(use, real=True):
    def describe(size, threads, slots, run, step):
        if run > 1:  # these showed that lanes count one by one unless they share a sector, and fit no constant
            return None
        streams = access("load", 4, 0, 4 * threads, 4), access(use, size, 1, size * slots, None, real=real)
        loaded = use == "load"
        return Kernel((threads,), (Stage(load_depth=1 + loaded),), streams + (result(size, threads),) * loaded)

    return describe


def scatter(size, threads, slots, **rest):
    # In a parallel loop no two threads store to one place, so small tables say nothing about real kernels.
    return indirect("store")(size, threads, slots, **rest) if size * slots >= 1 << 20 else None


def reduce(size, threads):
    return Kernel((threads,), (Stage(load_depth=1),), (access("load", size, 0, size * threads, size),), reductions=1)


def until(size, threads, trips):
    return Kernel((threads,), (Stage(), chain(size, 0, trips=trips, arithmetic=1, compare=1)), (result(size, threads),))


def scratch(threads, length, passes):
    loop = chain(8, 0, trips=length * passes, arithmetic=1, load_depth=1, pipelined=True)
    streams = [access(use, 8, 0, 8 * length, 0, (8,), private=True) for use in ("load", "store")]
    first = Stream(0, "store", 8, length, length, (0,), (), 8 * length, (0,), private=True)
    return Kernel((threads,), (Stage(), loop), (*streams, first, result(8, threads)))


FAMILIES = {
    each.__name__: each for each in (stream, strided, walk, cached, table, ragged, scatter, reduce, until, scratch)
}
FAMILIES |= {"gather": indirect("load"), "atomic integer": indirect("atomic", False), "atomic real": indirect("atomic")}


def microbenchmarks():
    for line in (Path(__file__).parent / "offload-cases" / "micro.jsonl").read_text().splitlines():
        figures = json.loads(line)
        family, seconds = figures.pop("family"), figures.pop("s")
        if family in FAMILIES and (kernel := FAMILIES[family](**figures)):
            yield family, figures, kernel, seconds


def log_errors(cases):
    """Each is run again and again, so its data is warm if it fits."""
    timing.arithmetic.cache_clear()
    timing.cached_traffic.cache_clear()
    for _, _, kernel, seconds in cases:
        warm = held_in_l2(sum(touched_bytes(kernel).values()), TARGET.l2_mib * 2**20)
        yield math.log(timing.launch_time(kernel, TARGET, warm).seconds / seconds)


def by_family(cases):
    errors = defaultdict(list)
    for (family, *_), error in zip(cases, log_errors(cases), strict=True):
        errors[family].append(abs(error))
    return errors


def loss(cases):
    """A family counts for the root of its size, so that the large ones do not decide everything."""
    return sum(sum(errors) / math.sqrt(len(errors)) for errors in by_family(cases).values())


def search(cases):
    best = loss(cases)
    for factor in (1.4, 1.4, 1.15, 1.15, 1.05):
        for name in FITTED.split():
            start = kept = getattr(constants, name)
            for value in (start * factor, start / factor):
                setattr(constants, name, value)
                if (tried := loss(cases)) < best - 1e-3:
                    best, kept = tried, value
                    break
            setattr(constants, name, kept)
    for name in FITTED.split():
        print(f"{name} = {getattr(constants, name):.3g}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--worst", type=int, default=0, metavar="N")
    args = parser.parse_args()
    cases = list(microbenchmarks())
    if args.fit:
        search(cases)
    families = by_family(cases)
    families["all"] = [error for errors in families.values() for error in errors]
    for family, errors in families.items():
        mean, worst = math.exp(statistics.fmean(errors)), math.exp(max(errors))
        print(f"{family:15} {len(errors):4} kernels, off by {mean:.2f}x, worst {worst:.2f}x")
    ranked = sorted(zip(log_errors(cases), cases, strict=True), key=lambda pair: -abs(pair[0]))
    for error, (family, figures, _, seconds) in ranked[: args.worst]:
        print(f"{math.exp(error):5.2f} of {seconds * 1e6:8.1f} us: {family}", *(f"{k}={v}" for k, v in figures.items()))


if __name__ == "__main__":
    main()
