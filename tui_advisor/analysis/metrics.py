"""Each figure of a region, defined once for tables, help, CSV, HTML and the manual."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tui_advisor.analysis.names import file_name
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.units import UNKNOWN, count, digits, factor, percent, rate, ratio, seconds, size

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile

Getter = Callable[["Profile", Region], Any]


@dataclass(frozen=True, slots=True)
class Metric:
    key: str
    label: str
    unit: str  # of the value; "" for text and plain counts
    format: Callable[[Any], str]  # `str` for text
    get: Getter  # a number or text; None where it was not measured
    help: str
    group: str = ""
    needs: str = "survey"  # the pass that measures it
    loops_only: bool = False

    @property
    def numeric(self) -> bool:
        return self.format is not str

    def applies(self, region: Region) -> bool:
        return region.kind == "loop" or not self.loops_only

    def value(self, profile: Profile, region: Region) -> Any:
        return self.get(profile, region) if self.applies(region) else None

    def text(self, profile: Profile, region: Region) -> str:
        if not self.applies(region):
            return ""
        value = self.get(profile, region)
        return UNKNOWN if value is None else self.format(value)


def _field(path: str, start: Getter = lambda profile, region: region) -> Getter:
    """Follows dotted attributes, and stops at None."""
    names = path.split(".")

    def get(profile: Profile, region: Region) -> Any:
        value = start(profile, region)
        for name in names:
            value = None if value is None else getattr(value, name)
        return value

    return get


def _ratio(part: str, whole: str) -> Getter:
    get_part, get_whole = _field(part), _field(whole)
    return lambda profile, region: ratio(get_part(profile, region), get_whole(profile, region))


def _rate(part: str, whole: str) -> Getter:
    """A ratio of figures from two passes."""
    get, get_cpu_s = _ratio(part, whole), _field("self_s" if part.startswith("self") else "total_s")
    return lambda profile, region: get(profile, region) if _is_timed(profile, get_cpu_s(profile, region)) else None


def _is_timed(profile: Profile, cpu_s: float) -> bool:
    return profile.has_rates and cpu_s >= profile.least_timed_s


def _self_bandwidth(profile: Profile, region: Region) -> float | None:
    elapsed_s = profile.roofline.moving_s(region)
    return ratio(region.self_bytes, elapsed_s) if _is_timed(profile, max(region.self_s, elapsed_s)) else None


def _memory(path: str) -> Getter:
    return _field(path, lambda profile, region: profile.memory(region.id))


def _bottleneck(path: str) -> Getter:
    return _field(path, lambda profile, region: profile.roofline.bottleneck(region.id))


def _balance(path: str) -> Getter:
    return _field(path, lambda profile, region: profile.balance.get(region.id))


def _traffic(level: str) -> Getter:
    return lambda profile, region: profile.roofline.traffic(region.id).get(level)


def _flops(value: float) -> str:
    return rate(value, "FLOP")


def _type(profile: Profile, region: Region) -> str:
    if region.kind == "function":
        return "function"
    return ("vector" if region.vector else "scalar") + (", OpenMP" if region.explicit else "")


def _outside_body(profile: Profile, region: Region) -> float | None:
    times = [(part.self_s, part.kind in ("peel", "remainder")) for part in region.parts]
    return ratio(sum(time for time, outside in times if outside), sum(time for time, _ in times))


def _group(group: str, needs: str, *rows: tuple[Any, ...], loops_only: bool = False) -> dict[str, Metric]:
    return {row[0]: Metric(*row, group=group, needs=needs, loops_only=loops_only) for row in rows}  # type: ignore[misc]


# fmt: off
METRICS: dict[str, Metric] = {
    **_group("Place", "survey",
        ("name", "Loop or function", "", str, _field("label"), "A loop is named after the function or lambda it is in"),
        ("location", "Location", "", str, _field("place"), "Source file and header line; without -g, the module"),
        ("module", "Module", "", str, lambda p, r: file_name(r.module), "The executable or library"),
        ("type", "Type", "", str, _type, "Function, scalar loop or vector loop, read from the machine code"),
    ),
    **_group("Time", "survey",
        ("self_s", "Self time", "s", seconds, _field("self_s"), "CPU time of all threads, less inner loops and calls"),
        ("total_s", "Total time", "s", seconds, _field("total_s"),
         "CPU time of all threads, with inner loops and calls"),
        ("self_share", "Self %", "share", percent, lambda p, r: ratio(r.self_s, p.cpu_s),
         "Self time as a share of the program's CPU time"),
        ("total_share", "Total %", "share", percent, lambda p, r: ratio(r.total_s, p.cpu_s),
         "Total time as a share of the program's CPU time"),
        ("elapsed_s", "Elapsed", "s", seconds, _field("elapsed_s"), "Wall time, with inner loops and calls"),
        ("self_elapsed_s", "Self elapsed", "s", seconds, _field("self_elapsed_s"),
         "Wall time, less inner loops and calls"),
        ("threads", "Threads", "", digits, _ratio("total_s", "elapsed_s"), "Threads and ranks busy in it, on average"),
        ("imbalance_s", "Imbalance", "s", seconds, _field("imbalance_s"),
         "Of total time: waiting in an OpenMP runtime"),
    ),
    **_group("Ranks", "survey",
        ("mpi_s", "MPI time", "s", seconds, _field("mpi_s"), "Of total time: inside MPI calls"),
        ("rank_imbalance", "Rank imbalance", "ratio", factor, _balance("imbalance"),
         "The slowest rank's time in it over the average rank's, MPI time left out"),
        ("slowest_rank", "Slowest rank", "", "{:d}".format, _balance("slowest"), "The rank that spent longest in it"),
    ),
    **_group("Counts", "tripcounts",
        ("calls", "Calls", "", count, _field("calls"), "Times it was entered"),
        ("counted", "Counted", "share", percent, _field("counted"), "Share of total time in code that was counted"),
    ),
    **_group("Counts", "tripcounts",
        ("iterations", "Iterations", "", count, _field("iterations"), "Of the source loop, however it was compiled"),
        ("trips", "Trips", "", count, _ratio("iterations", "calls"), "Iterations in the average call"),
        ("iteration_s", "Per iteration", "s", seconds, _rate("total_s", "iterations"), "CPU time of one iteration"),
        loops_only=True,
    ),
    **_group("Counts", "memory",
        ("least_trips", "Least trips", "", count, _memory("least_trips"), "Fewest iterations in a watched call"),
        ("most_trips", "Most trips", "", count, _memory("most_trips"), "Most iterations in a watched call"),
        loops_only=True,
    ),
    **_group("Work", "tripcounts",
        ("self_flop", "Self FLOP", "FLOP", count, _field("self_flop"), "One per active lane; an FMA is two"),
        ("total_flop", "Total FLOP", "FLOP", count, _field("total_flop"), "With inner loops and calls"),
        ("self_flops", "Self FLOP/s", "FLOP/s", _flops, _rate("self_flop", "self_elapsed_s"), "Over self elapsed time"),
        ("total_flops", "Total FLOP/s", "FLOP/s", _flops, _rate("total_flop", "elapsed_s"), "Over elapsed time"),
        ("self_integer_ops", "Self int ops", "", count, _field("self_work.integer_ops"),
         "Integer arithmetic, per lane"),
        ("total_integer_ops", "Total int ops", "", count, _field("total_work.integer_ops"),
         "With inner loops and calls"),
        ("self_bytes", "Self bytes", "B", size, _field("self_bytes"), "Loaded and stored, whichever cache serves them"),
        ("total_bytes", "Total bytes", "B", size, _field("total_bytes"), "With inner loops and calls"),
        ("self_bandwidth", "Self B/s", "B/s", rate, _self_bandwidth,
         "Over self elapsed time, with that of memcpy, read and their kin"),
        ("total_bandwidth", "Total B/s", "B/s", rate, _rate("total_bytes", "elapsed_s"), "Over elapsed time"),
        ("self_intensity", "Self AI", "FLOP/B", digits, _ratio("self_flop", "self_bytes"), "Arithmetic intensity"),
        ("total_intensity", "Total AI", "FLOP/B", digits, _ratio("total_flop", "total_bytes"),
         "With inner loops and calls"),
        ("single_share", "FP32 %", "share", percent, _ratio("self_work.single_flop", "self_flop"),
         "Share of self FLOP in single precision"),
    ),
    **_group("Vectors", "survey",
        ("isa", "ISA", "", str, lambda p, r: r.vector.isa if r.vector else "", "Of its vector instructions"),
        ("lanes", "Lanes", "", count, lambda p, r: r.vector.lanes if r.vector else 1, "Elements in one vector"),
        ("data_types", "Data types", "", str, lambda p, r: " ".join(r.data_types),
         "Of its arithmetic, commonest first"),
        ("traits", "Traits", "", str, lambda p, r: ", ".join(r.traits), "Notable instructions"),
    ),
    **_group("Vectors", "survey",
        ("outside_body", "Peel+rem. %", "share", percent, _outside_body,
         "Share of self time in peel and remainder loops"),
        loops_only=True,
    ),
    **_group("Vectors", "tripcounts",
        ("mask_use", "Mask use", "share", percent, _field("vector.mask_use"), "Share of vector lanes that were active"),
        ("vector_share", "Vector %", "share", percent, _ratio("self_work.vector_flop", "self_flop"),
         "Share of self FLOP done by vector instructions"),
        ("why_scalar", "Why not vectorised", "", str, lambda p, r: p.why_scalar(r),
         "From what the run showed, and from the compiler's optimisation records"),
        ("fma_share", "FMA %", "share", percent, _ratio("self_work.fma_flop", "self_flop"),
         "Share of self FLOP done by fused multiply-adds"),
    ),
    **_group("Memory", "memory",
        ("unit_stride", "Unit stride", "share", percent, _memory("strides.unit"), "Accesses that move 0 or 1 element"),
        ("constant_stride", "Constant stride", "share", percent, _memory("strides.constant"),
         "Accesses that move a fixed number of elements"),
        ("irregular_stride", "Irregular", "share", percent, _memory("strides.irregular"),
         "Accesses with no fixed step"),
        ("footprint", "Footprint", "B", size, _memory("footprint"), "Cache lines touched in one call, by one thread"),
        ("line_use", "Line use", "share", percent, _memory("line_use"),
         "Share of each fetched cache line that is used"),
        loops_only=True,
    ),
    **_group("Memory", "memory",
        ("l2_bytes", "L2 bytes", "B", size, _traffic("L2"), "Modelled self traffic between L1 and L2"),
        ("l3_bytes", "L3 bytes", "B", size, _traffic("L3"), "Modelled self traffic between L2 and L3"),
        ("dram_bytes", "DRAM bytes", "B", size, _traffic("DRAM"), "Modelled self traffic to and from main memory"),
    ),
    **_group("Dependences", "memory",
        ("dependence", "Dependence", "", str, _field("verdict", lambda p, r: p.dependences.get(r.id)),
         "Between iterations: none, reduction or carried"),
        ("dependence_observed", "Observed", "share", percent, _field("observed", lambda p, r: p.dependences.get(r.id)),
         "Share of iterations that were followed access by access"),
        loops_only=True,
    ),
    **_group("Roofline", "tripcounts",
        ("bound", "Bound by", "", str, _bottleneck("bound_label"), "Its slowest resource; ? if that explains little"),
        ("headroom", "Headroom", "ratio", factor, _bottleneck("headroom"), "Speed-up left before it meets that limit"),
        ("win_s", "To win", "s", seconds, _bottleneck("win_s"), "The most elapsed time that tuning it could save"),
        ("advice", "Advice", "", str, lambda p, r: ", ".join(each.id for each in p.advice.get(r.id, ())),
         "What to try, greatest gain first"),
    ),
}
# fmt: on
