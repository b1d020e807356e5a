"""The suitability pass: times the tasks of annotated sites, and the iterations of the hot or the selected loops."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tui_advisor.addresses import OFFSET_MASK
from tui_advisor.collect.images import ProcessImage
from tui_advisor.collect.instrumenting import InstrumentingCollector
from tui_advisor.collect.marks import read_marks, with_arrays
from tui_advisor.collect.passes import Shard
from tui_advisor.collect.rewriter.fragment import Order
from tui_advisor.collect.rewriter.linker import Placed, write_plan
from tui_advisor.collect.rewriter.timing import timing_fragment
from tui_advisor.collect.tracing.choice import chosen_loops
from tui_advisor.collect.tracing.records import array_length, record
from tui_advisor.collect.tracing.weights import Weights
from tui_advisor.devices.openmp_benchmark import measure_openmp
from tui_advisor.libraries import Role
from tui_advisor.project.sites import Entry, TimedSite, Timing
from tui_advisor.project.writer import PassWriter

_MOST_MARKS, _MOST_LOOPS = 1024, 64  # as in the agent
_LEAST_SHARE = 0.01  # of the program's time
_LEAST_ENTRY_S = 5e-6  # a shorter loop gains nothing from threads, and would be slowed by timing it
_LAP_S = 2e-6


class SuitabilityCollector(InstrumentingCollector):
    library = "suitability"
    _timing = Timing((), (), 0.0)

    def prepare(self) -> Mapping[str, str]:
        laps = self._laps()
        instructions = self.result.code.instructions
        owners = set(instructions.function[np.isin(instructions.address, list(laps))].tolist())
        for module, functions in self.functions_by_module([Role.USER]):
            timed = tuple((at & OFFSET_MASK, n) for n, at in enumerate(laps) if at & ~OFFSET_MASK == module.tag)
            orders = (Order(at, timed=timed) for at in functions if module.tag + at in owners)
            if made := self.rewrite(timing_fragment, module, orders):
                rows = {at: row for row, at in enumerate(made)}
                placed = [Placed(each.fragment) for each in made.values()]
                write_plan(self.folder, module, placed, lambda _, link: rows[link.callee])  # noqa: B023
        np.array([*laps.values(), 0], np.int64).tofile(self.folder / "laps")
        np.array(list(laps), np.int64).tofile(self.folder / "loops")
        return {}

    def _laps(self) -> dict[int, int]:
        """The machine loops to time, each with the trips between two readings of the clock."""
        weights, rows = Weights(self.result, self.seconds_under), self.result.code.instructions
        chosen, _ = chosen_loops(self.result, weights, self.options.select)
        seconds: Counter[int] = Counter()
        for instruction, time in self.seconds_under.items():
            for header in weights.around(int(rows.block[rows.address.searchsorted(instruction)])):
                seconds[header] += time
        laps = {
            header: max(round(_LAP_S * loop.trips / time), 1)
            for header, time in seconds.most_common()
            if (header in chosen if chosen else time >= _LEAST_SHARE * weights.cpu_s)
            if (loop := weights.loops.get(header)) and time >= _LEAST_ENTRY_S * loop.entries
        }
        return dict(list(laps.items())[:_MOST_LOOPS])

    def harvest(self, image: ProcessImage) -> Iterator[Shard]:
        timing = _read_timing(image, np.fromfile(self.folder / "loops", np.int64).tolist())
        self._timing = max(self._timing, timing, key=lambda each: (bool(each.marks), bool(each.sites), each.total_s))
        return iter(())

    def finish(self, writer: PassWriter) -> None:
        writer.add_document("timing", self._timing)
        writer.add_document("overheads", measure_openmp())


def _read_timing(image: ProcessImage, headers: list[int]) -> Timing:
    timers = image.array("timer", record("timer"), 1)
    if not len(timers) or timers[0]["last_tick"] == timers[0]["first_tick"]:
        return Timing(read_marks(image), (), 0.0)
    timer = timers[0]
    tick_s = float((timer["last_ns"] - timer["first_ns"]) / (timer["last_tick"] - timer["first_tick"])) / 1e9
    totals = image.array("timer", record("timed_site"), offset=timer.nbytes)
    entries = image.records("entries", with_arrays("entry", bins=(record("bin"), array_length("entry", "bins"))))
    entries = entries[entries["entries"] > 0]
    sites = tuple(
        TimedSite(
            number if number < _MOST_MARKS else -1,
            0 if number < _MOST_MARKS else headers[number - _MOST_MARKS],
            float(totals[number]["outermost"]) * tick_s,
            float(totals[number]["hottest_lock"] / max(totals[number]["locked"], 1)),
            tuple(_entry(row, tick_s) for row in entries[entries["site"] == number]),
        )
        for number in np.unique(entries["site"]).tolist()
    )
    return Timing(read_marks(image), sites, float(timer["total"]) * tick_s)


def _entry(row: Any, tick_s: float) -> Entry:
    bins = row["bins"][: row["bin_count"]]
    total, seconds, head, between, span, locked = (
        float(row[field]) * tick_s for field in ("total", "ticks", "head", "between", "span", "locked")
    )
    return Entry(
        int(row["entries"]),
        total,
        seconds,
        head,
        between,
        span,
        int(row["nested_tasks"]),
        int(row["locks"]),
        locked,
        tuple(bins["tasks"].tolist()),
        tuple((bins["ticks"] * tick_s).tolist()),
        tuple((bins["longest"] * tick_s).tolist()),
    )
