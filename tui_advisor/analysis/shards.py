"""The shards of all processes and ranks as one. Each numbers its rows itself, so they are matched by call path."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from tui_advisor.analysis.ragged import group_rows, sums
from tui_advisor.analysis.traced_ranks import FEW_RANKS, TracedRanks, choose_ranks
from tui_advisor.project.counts import Amounts, Calls, Copies, CountsShard, Runs
from tui_advisor.project.manifest import Image
from tui_advisor.project.result import Result
from tui_advisor.project.survey import Frames, SurveyShard
from tui_advisor.project.tables import Float, Int, Table, Tables
from tui_advisor.project.trace import TraceShard

TablesT = TypeVar("TablesT", bound=Tables)

MOST_UNCACHED_SHARDS = 16


@dataclass
class RankTimes(Table):
    rank: Int
    frame: Int
    elapsed_s: Float


@dataclass
class MergedSurvey(Tables):
    frames: Frames  # of all threads together, with the highest `thread`; elapsed time is that of the average rank
    ranks: RankTimes


class Merged:
    def __init__(self, result: Result) -> None:
        self._result = result
        self.wall_s = result.main_pass.elapsed_s
        self.queued_s: float = max((image.facts.get("queued_s", 0.0) for image in result.main_pass.images), default=0.0)

    @cached_property
    def survey(self) -> MergedSurvey:
        return self._view(
            "survey", MergedSurvey, lambda: merge_surveys(list(self._result.shards("survey", SurveyShard)))
        )

    @cached_property
    def counts(self) -> CountsShard:
        shards = self._result.shards("tripcounts", CountsShard)
        return self._view("tripcounts", CountsShard, lambda: merge_counts([shard for _, shard in shards]))

    @cached_property
    def traced_ranks(self) -> list[int] | None:
        """The ranks whose traces stand for all; None where all are read."""
        traced = self._result.passes.get("memory")
        if not traced or len({image.rank for image in traced.images} - {None}) <= FEW_RANKS:
            return None
        ranks: list[int] = self._view("memory", TracedRanks, lambda: choose_ranks(traced)).chosen.rank.tolist()
        return ranks

    def traces(self) -> Iterator[tuple[Image, TraceShard]]:
        if not (traced := self._result.passes.get("memory")):
            return iter(())
        return replace(traced, ranks=self.traced_ranks or traced.ranks).shards(TraceShard)

    def _view(self, analysis: str, kind: type[TablesT], merge: Callable[[], TablesT]) -> TablesT:
        found = self._result.passes.get(analysis)
        many = found and len(found.images) > MOST_UNCACHED_SHARDS
        return self._result.cached(analysis, kind, merge) if many else merge()


def merge_surveys(shards: Sequence[tuple[Image, SurveyShard]]) -> MergedSurvey:
    tables = [shard.frames for _, shard in shards]
    frames = Frames.concatenate(tables)
    parent = _shifted(frames.parent, tables, tables)
    first, merged = _same_paths(parent, frames.address)
    ranked = [image.rank for image, _ in shards if image.rank is not None]
    rank = np.repeat([-1 if image.rank is None else image.rank for image, _ in shards], _lengths(tables)).astype(int)
    # The launcher's own processes run beside the ranks, so they add no wall time.
    elapsed = frames.elapsed_s * (rank >= 0) / len(set(ranked)) if ranked else frames.elapsed_s
    worker = np.zeros(len(first), np.int64)
    np.maximum.at(worker, merged, frames.thread)
    timed = (rank >= 0) & (frames.elapsed_s > 0)
    return MergedSurvey(
        Frames(
            np.where(parent[first] < 0, -1, merged[parent[first]]),
            frames.address[first],
            worker,
            sums(merged, frames.samples, len(first)).astype(np.int64),
            sums(merged, frames.cpu_s, len(first)),
            sums(merged, elapsed, len(first)),
            sums(merged, frames.faults, len(first)),
        ),
        RankTimes(rank[timed], merged[timed], frames.elapsed_s[timed]),
    )


def merge_counts(shards: Sequence[CountsShard]) -> CountsShard:
    if len(shards) == 1:
        return shards[0]
    each = [shard.copies for shard in shards]
    copies = Copies.concatenate(each)
    caller = _shifted(copies.caller, each, each)
    calls = Calls.concatenate(all_calls := [shard.calls for shard in shards])
    calls.copy, calls.callee = _shifted(calls.copy, all_calls, each), _shifted(calls.callee, all_calls, each)
    runs = Runs.concatenate(all_runs := [shard.runs for shard in shards])
    amounts = Amounts.concatenate(all_amounts := [shard.amounts for shard in shards])

    site = np.zeros(len(copies), np.int64)  # tells apart two private copies that one caller has of one function
    own = caller[calls.callee] == calls.copy
    np.maximum.at(site, calls.callee[own], calls.site[own])
    first, merged = _same_paths(caller, copies.function, site)
    entries = np.zeros(len(first), np.int64)
    np.add.at(entries, merged, copies.entries)
    run_copy, amount_copy = (
        merged[_shifted(runs.copy, all_runs, each)],
        merged[_shifted(amounts.copy, all_amounts, each)],
    )
    summed = Amounts(*_totals([amount_copy, amounts.instruction], [amounts.lanes, amounts.loaded, amounts.stored]))
    summed.lanes = np.maximum(summed.lanes, -1)
    return CountsShard(
        Copies(copies.function[first], np.where(caller[first] < 0, -1, merged[caller[first]]), entries),
        Calls(*_totals([merged[calls.copy], calls.site, merged[calls.callee]], [calls.count])),
        Runs(*_totals([run_copy, runs.source, runs.target], [runs.count])),
        summed,
    )


def _lengths(tables: Sequence[Table]) -> Int:
    return np.array([len(table) for table in tables], np.int64)


def _shifted(rows: Int, holders: Sequence[Table], targets: Sequence[Table]) -> Int:
    """A concatenated column of rows of each shard's own target table, as rows of the concatenated target."""
    starts = np.cumsum(_lengths(targets)) - _lengths(targets)
    return np.where(rows < 0, -1, rows + np.repeat(starts, _lengths(holders)))


def _totals(keys: list[Int], columns: list[Int]) -> list[Int]:
    """The distinct keys, then each column's exact sums."""
    first, group = group_rows(_hash(*keys).view(np.int64))
    totals = np.zeros((len(columns), len(first)), np.int64)
    for total, column in zip(totals, columns, strict=True):
        np.add.at(total, group, column)
    return [*(key[first] for key in keys), *totals]


def _hash(*columns: Int) -> np.ndarray[tuple[int, ...], np.dtype[np.uint64]]:
    """SplitMix64 of each row."""
    mixed = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        mixed = mixed + column.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(multiplier)
        mixed ^= mixed >> np.uint64(31)
    return mixed


def _same_paths(parent: Int, *labels: Int) -> tuple[Int, Int]:
    """As `group_rows`, for rows whose labels agree all the way up. Groups are in order of appearance."""
    path, above = _hash(*labels).view(np.int64), parent.copy()
    for _ in range(len(parent).bit_length()):  # each round doubles the length of path that is hashed
        if not len(rows := np.flatnonzero(above >= 0)):
            break
        path[rows] = _hash(path[rows], path[above[rows]]).view(np.int64)
        above[rows] = above[above[rows]]
    first, group = group_rows(path)
    order = np.argsort(first)
    return first[order], np.argsort(order)[group]
