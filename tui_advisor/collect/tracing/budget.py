"""Shares out the work that the tracer may follow, so that the pass stays within about twice the program's own time."""

from collections.abc import Collection

from tui_advisor.collect.tracing.weights import LoopWeight, Weights

_SECONDS_PER_WORK = 25e-9  # in the tracer; one block or access
_EVERYTHING = 1 << 50
_RATE = 1024  # the tracer's fixed point
_WINDOWS = 16  # that a loop's share is spread over, where its trips are small enough
_SWEPT_COVERAGE = 3  # sweeps buy this many times the iterations; what more they save shortens the run
_LONGEST_WINDOW = 20_000_000


class Budget:
    def __init__(
        self,
        weights: Weights,
        sweeping: Collection[int],
        chosen: Collection[int],
        around: Collection[int],
        exhaustive: bool,
    ) -> None:
        """Windows go to the `chosen` loops, or to all if there are none. `around` are the loops that enclose them."""
        self._swept = weights.when_swept(sweeping).loops
        self.weights, self.chosen, self.around, self.exhaustive = weights, chosen, around, exhaustive
        # One thread does the following while the others wait for it, so its price is in wall time.
        seconds = min(weights.cpu_s / weights.processes, weights.elapsed_s)
        self._threads = weights.cpu_s / weights.processes / seconds if seconds else 1
        # A long run needs no larger a part than a short one to show its habits.
        self.work = (0.04 + min(0.4 * seconds, 1 + 0.1 * seconds)) / _SECONDS_PER_WORK
        spread = sum(weights.loops[loop].work for loop in chosen if loop in weights.loops) or weights.total
        self.share = min(self.work * weights.processes / max(spread, 1), 1)
        self.glance_share = min(self.work * weights.processes * self._threads / max(weights.total, 1), 1)
        # Cold loops are followed too: one of them may force a transfer or be a launch.
        self.floor = min(max(self.work / 4 / max(len(weights.loops), 1), 4_000), 400_000)

    @property
    def total(self) -> int:
        return _EVERYTHING if self.exhaustive else int(self.work)

    def of_function(self, address: int) -> int:
        if self.exhaustive and not self.chosen:
            return _EVERYTHING
        return int(max(self.weights.functions[address] / self.weights.processes * self.share / 4, self.floor))

    def of_loop(self, header: int, depth: int) -> dict[str, int]:
        """The budget's fields of `struct loop`."""
        weight = self.weights.loops.get(header) or LoopWeight(self.floor, int(self.floor) // 64, 1, False)
        trip, entry = weight.work / weight.trips, weight.work / weight.entries
        glance = 0 if weight.simple else max(int(_RATE * trip * self.glance_share / (2 + 2 * depth)), 1)
        if self.chosen and header not in self.chosen:
            return {"least_quota": 1, "glance": _EVERYTHING if self.exhaustive and header in self.around else glance}
        if self.exhaustive or self.share == 1:
            return {"first_quota": _EVERYTHING, "quota": _EVERYTHING, "long_entries": 1}

        allowed = weight.work / self.weights.processes * self.share
        least = min(2.5 * trip, entry)
        swept = self._swept.get(header, weight)
        if least > min(2 * allowed, _LONGEST_WINDOW):
            # Out of reach unless its inner loops are swept, which only the addresses can tell.
            entry = swept.work / weight.entries
            least = min(2.5 * swept.work / weight.trips, entry)
        thrift = min(_SWEPT_COVERAGE * swept.work / weight.work, 1)
        first = max(min(thrift * allowed / 4, _LONGEST_WINDOW), self.floor)
        # One entry from end to end is worth the whole share. Two trips in a row, which a verdict needs, more.
        for wish, most in ((entry, allowed), (least, 2 * allowed)):
            if wish <= min(most, _LONGEST_WINDOW):
                first = max(first, 1.1 * wish)
        budget = {"first_quota": first, "least_quota": max(least, 1), "glance": glance}
        window = max(min(thrift * allowed / _WINDOWS, _LONGEST_WINDOW / 4), 1.2 * least)
        if window <= min(allowed / 2, _LONGEST_WINDOW):
            short = entry <= 2 * window
            budget |= {
                "quota": 4 * window if short else window,
                "due": entry if short else window,
                "long_entries": not short,
                "earned": max(_RATE * trip * self.share * self._threads * thrift * 0.6, 1),
            }
        return {field: int(value) for field, value in budget.items()}
