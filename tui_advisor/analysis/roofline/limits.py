"""The least time that each resource of a core needs for some counted instructions."""

from collections.abc import Iterator

import numpy as np

from tui_advisor.analysis.code_index import is_any
from tui_advisor.analysis.memory.records import Traffic
from tui_advisor.analysis.records import Work
from tui_advisor.analysis.roofline.records import Limit
from tui_advisor.analysis.units import count, digits, percent, rate, seconds, size
from tui_advisor.analysis.work import Executions
from tui_advisor.devices.roofs import Machine
from tui_advisor.project.code import Instructions, Loops
from tui_advisor.project.tables import find_rows

DIVIDER, CHAIN, ISSUE, PORTS = "Divider", "Dependence chain", "Instruction issue", "Loads and stores"
LATENCY, FAULTS = "Cache latency", "Page faults"

# What the roofs do not measure is in cycles, near the best of recent x86 cores, so that a limit stays a lower bound.
_ADDS_PER_CYCLE = 2  # turns the scalar roof into a clock rate
_ISSUE_WIDTH = 6
_DIVIDER_CYCLES = {("divide", "f32"): 3, ("divide", "f64"): 4, ("root", "f32"): 3, ("root", "f64"): 6}
_INTEGER_DIVIDE_CYCLES = 6
_FLOAT_LATENCY = {"add": 3, "multiply": 3, "fma": 4, "divide": 11, "root": 13, "estimate": 3, "convert": 3}
_INTEGER_LATENCY = {"multiply": 3, "divide": 10}
_LOAD_LATENCY = 4
_MISS_CYCLES = {"L2": 10, "L3": 30, "DRAM": 200}  # more than the level inside
_MISSES_IN_FLIGHT = 24
_LEAST_SURE = 0.25
_WINDOW = 256  # instructions in flight: chains in entries of a loop that are shorter than this overlap


class Core:
    """The roofs for one number of threads."""

    def __init__(self, machine: Machine, threads: int) -> None:
        self.roofs = {roof.name: roof for roof in machine.at(threads)}
        self._fault_s = (machine.fault_s or 0) / threads
        self._vector_bytes = machine.host.vector_bytes
        self._cycles_per_s = self.roofs["Scalar Add"].value / _ADDS_PER_CYCLE
        clock = next(roof.value for roof in machine.at(1) if roof.name == "Scalar Add") / _ADDS_PER_CYCLE
        self._float_latency = _FLOAT_LATENCY | ({"add": max(round(machine.add_s * clock), 2)} if machine.add_s else {})

    def peak(self, element: str) -> float:
        return max(roof.value for roof in self.roofs.values() if roof.element == element)

    def top_compute_s(self, work: Work) -> float:
        return work.single_flop / self.peak("f32") + (work.flop - work.single_flop) / self.peak("f64")

    def memory(self, level: str, traffic: Traffic) -> Limit:
        roof = self.roofs[level]
        time_s = max(traffic.bytes / roof.value, traffic.fetched / (roof.read_only or roof.value))
        best = rate(traffic.bytes / time_s if time_s else roof.value)
        if traffic.is_rough:  # a limit is a lower bound
            sure = max(_LEAST_SURE, 1 - traffic.doubt / max(traffic.fetched, 1))
            moved = f"roughly {size(traffic.bytes)} moved, of which {size(sure * traffic.bytes)} is counted"
            return Limit(level, "memory", sure * time_s, f"{moved}, at no more than {best}")
        return Limit(level, "memory", time_s, f"{size(traffic.bytes)} moved, at no more than {best}")

    def faults(self, faults: float) -> Limit:
        return Limit(
            FAULTS, "latency", faults * self._fault_s, f"about {count(faults)} pages touched for the first time"
        )

    def waiting_s(self, misses: dict[str, float]) -> float:
        """For lines that no prefetcher foresees, by the level that serves them, if they came one at a time."""
        return sum(each * _MISS_CYCLES.get(level, 0) for level, each in misses.items()) / self._cycles_per_s

    def latency(self, misses: dict[str, float], instructions: float) -> Limit:
        """Misses overlap if the processor sees them together, and none needs another's result."""
        together = min(_MISSES_IN_FLIGHT, max(1.0, _WINDOW * max(misses.values()) / instructions))
        notable = (f"{count(each)} from {level}" for level, each in misses.items() if each > max(misses.values()) / 100)
        evidence = f"scattered lines, {', '.join(notable)}, take {seconds(self.waiting_s(misses))} unless they overlap"
        return Limit(LATENCY, "latency", self.waiting_s(misses) / together, evidence)

    def limits(self, code: Instructions, ran: Executions, work: Work, entries: int, loops: Loops) -> Iterator[Limit]:
        """`code` has one row for each row of `ran`."""
        yield Limit(
            ISSUE,
            "compute",
            work.instructions / _ISSUE_WIDTH / self._cycles_per_s,
            f"{count(work.instructions)} instructions",
        )
        if work.flop:
            yield self._arithmetic(code, ran, work)
        if (
            (accesses := work.loads + work.stores)
            and "L1" in self.roofs
            and work.bytes / accesses < 0.75 * self._vector_bytes
        ):
            wide = self.memory("L1", Traffic(work.loads * self._vector_bytes, work.stores * self._vector_bytes))
            each = digits(work.bytes / accesses)
            evidence = f"{count(accesses)} accesses of {each} bytes, each as costly as one of {self._vector_bytes}"
            yield Limit(PORTS, "compute", wide.least_s, evidence)
        if (slow := np.flatnonzero(is_any(code.operation, "divide", "root"))).size:
            cycles = [
                _DIVIDER_CYCLES.get((code.operation[row], code.element[row]), _INTEGER_DIVIDE_CYCLES) for row in slow
            ]
            evidence = f"{count(ran.count[slow].sum())} divisions or roots, which hardly overlap"
            yield Limit(DIVIDER, "compute", float(ran.count[slow] @ cycles) / self._cycles_per_s, evidence)
        if chain := self._chain(code, ran, entries, loops):
            yield chain

    def _arithmetic(self, code: Instructions, ran: Executions, work: Work) -> Limit:
        """Named after the roof of its commonest kind of instruction: only those of that kind can reach that roof."""
        adds = float(ran.count[(code.flop > 0) & is_any(code.operation, "add", "min_max")].sum())
        others = float(ran.count[code.flop > 0].sum()) - adds
        own_adders = any(roof.operation == "fma+add" for roof in self.roofs.values())
        slots = max(adds, others) if own_adders else adds + others
        name, per_s = "Scalar Add", self.roofs["Scalar Add"].value
        if work.vector_flop > work.flop / 2:
            precision = "SP" if work.single_flop > work.flop / 2 else "DP"
            name = f"{precision} Vector {'FMA' if work.fma_flop > work.flop / 2 else 'Add'}"
        evidence = (
            f"{count(work.flop)} FLOP in {count(adds + others)} instructions: {percent(work.vector_flop / work.flop)} "
            f"in vectors, {percent(work.fma_flop / work.flop)} in FMAs"
        )
        return Limit(name, "compute", slots / per_s, evidence)

    def _chain(self, code: Instructions, ran: Executions, entries: int, loops: Loops) -> Limit | None:
        """Each trip of a machine loop may have to wait for a result of the trip before."""
        waits = []  # of each machine loop: cycles in all, cycles a trip, and source iterations a trip
        headers = np.unique(code.loop[code.loop != 0])
        factors = np.append(loops.factor, np.nan)[find_rows(loops.header, headers)]
        for header, factor in zip(headers.tolist(), factors.tolist(), strict=True):
            inside = np.flatnonzero(code.loop == header)
            trips = ran.count[inside].max()
            body = code.take(inside[ran.count[inside] > trips / 2])
            if "call" not in body.operation and (each := _carried_latency(body, self._float_latency)) > 1:
                waits.append((each * max(0.0, float(trips - entries * _WINDOW / len(body))), each, factor))
        if not (cycles := sum(wait[0] for wait in waits)):
            return None
        _, each, factor = max(waits)
        what, each = ("iteration", each / factor) if factor > 0 else ("trip of the compiled loop", each)
        evidence = f"each {what} waits about {float(f'{each:.2g}'):g} cycles for an earlier one's result"
        return Limit(CHAIN, "latency", cycles / self._cycles_per_s, evidence)


def _carried_latency(body: Instructions, float_latency: dict[str, int]) -> float:
    """Cycles from trip to trip along the longest chain of registers, found by running the body on paper."""
    steps = []
    for each in body.rows():
        floating = each.element.startswith("f")
        latency = (float_latency if floating else _INTEGER_LATENCY).get(each.operation, 1)
        if each.operation == "move":
            latency = _LOAD_LATENCY if each.loaded and not floating else 0
        steps.append((_bits(each.reads), _bits(each.writes), latency))
    ready: dict[int, int] = {}
    ends = []
    for _ in range(4):
        for reads, writes, latency in steps:
            ready |= dict.fromkeys(writes, latency + max((ready.get(bit, 0) for bit in reads), default=0))
        ends.append(dict(ready))
    return max(((ends[3][bit] - ends[1][bit]) / 2 for bit in ready), default=0.0)


def _bits(mask: int) -> list[int]:
    return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]
