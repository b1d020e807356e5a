"""Two results, loop by loop. Loops are matched although lines have moved and functions were renamed."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache

from tui_advisor.analysis.names import file_name, short_name
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.records import Region
from tui_advisor.analysis.units import percent, ratio

LEAST_TIMED_S = 0.01  # a shorter time is a few samples, and its ratio to another is noise

Key = Callable[[Region], tuple[Hashable, ...]]  # a region whose key holds a None is not matched by it


@dataclass(frozen=True, slots=True)
class Pair:
    """One side is None for a loop or function that is new, or gone. Times are elapsed, with inner loops and calls."""

    old: Region | None
    new: Region | None

    @property
    def region(self) -> Region:
        region = self.new or self.old
        assert region
        return region

    @property
    def saved_s(self) -> float:
        return (self.old.elapsed_s if self.old else 0.0) - (self.new.elapsed_s if self.new else 0.0)

    @property
    def speedup(self) -> float | None:
        if self.old and self.new and max(self.old.elapsed_s, self.new.elapsed_s) >= LEAST_TIMED_S:
            return ratio(self.old.elapsed_s or None, self.new.elapsed_s)
        return None


@dataclass(frozen=True, slots=True)
class Comparison:
    pairs: list[Pair]  # greatest change first
    old_s: float | None
    new_s: float | None
    notes: list[str]  # ways in which the two runs were not alike

    @property
    def speedup(self) -> float | None:
        return ratio(self.old_s, self.new_s)


class _Side:
    def __init__(self, profile: Profile) -> None:
        self.regions = profile.regions
        self.lines = cache(lambda file: [row.strip() for row in (profile.result.source(file) or "").split("\n")])
        self.unmatched = dict(profile.regions)

    def header(self, region: Region) -> str | None:
        lines = self.lines(region.file) if region.file else []
        return "".join(lines[region.line - 1].split()) or None if region.line and region.line <= len(lines) else None

    def depth(self, region: Region) -> int:
        parent = None if region.parent is None else self.regions[region.parent]
        return 1 + self.depth(parent) if parent and parent.kind == "loop" else 0

    def groups(self, key: Key) -> dict[Hashable, list[Region]]:
        groups = defaultdict(list)
        for region in sorted(self.unmatched.values(), key=lambda each: (each.line or 0, self._address(each))):
            if None not in (value := key(region)):
                groups[region.kind, *value].append(region)
        return dict(groups.items())

    @staticmethod
    def _address(region: Region) -> int:
        return min((part.address for part in region.parts), default=0)


def _line_mover(old: _Side, new: _Side) -> Callable[[Region], int | None]:
    """Where an old region's first line is in the new source, if that line is unchanged."""
    new_files = {region.file for region in new.regions.values() if region.file}
    by_name = {file_name(file): file for file in sorted(new_files)}

    @cache
    def moves(file: str) -> dict[int, int]:
        before, after = old.lines(file), new.lines(file if file in new_files else by_name.get(file_name(file), ""))
        if before == after:
            return {number: number for number in range(1, len(before) + 1) if before[number - 1]}
        blocks = SequenceMatcher(None, before, after).get_matching_blocks()
        return {start + step + 1: to + step + 1 for start, to, size in blocks for step in range(size)}

    return lambda region: moves(region.file).get(region.line or 0) if region.file else None


def _keys(side: _Side, line: Callable[[Region], int | None]) -> Iterator[Key]:
    """Surest first."""

    def file(region: Region) -> str:
        return file_name(region.file or "")

    yield lambda region: (file(region), region.name, 0 if region.kind == "function" else line(region))
    yield lambda region: (short_name(region.name), side.header(region))
    yield lambda region: (file(region), line(region))
    yield lambda region: (file(region), region.name, side.depth(region))
    yield lambda region: (short_name(region.name), side.depth(region))


def _notes(old: Profile, new: Profile) -> Iterator[str]:
    if old.result.program.command[1:] != new.result.program.command[1:]:
        yield "The two runs had different arguments."
    if old.machine and new.machine and old.machine.host.cpu != new.machine.host.cpu:
        yield f"They ran on different processors: {old.machine.host.cpu}, then {new.machine.host.cpu}."
    if len(old.result.ranks) != len(new.result.ranks):
        yield f"They had {len(old.result.ranks) or 1} and {len(new.result.ranks) or 1} ranks."
    for name, profile in ("earlier", old), ("later", new):
        if profile.result.main_pass.exit_status or not profile.result.main_pass.complete:
            yield f"The {name} run did not end normally."
        if waiting := profile.notable_waiting:
            yield f"No thread ran in {percent(waiting)} of the {name} run (I/O, sleep, other jobs); no row holds that."


def _elapsed_s(profile: Profile) -> float | None:
    """As the summary has it: without the time in which other jobs kept the program from a core."""
    return profile.elapsed_s if profile.has("survey") else profile.result.main_pass.elapsed_s


def compare(old: Profile, new: Profile) -> Comparison:
    before, after = _Side(old), _Side(new)
    keys = list(zip(_keys(before, _line_mover(before, after)), _keys(after, lambda region: region.line), strict=True))
    if old.result.program.key and old.result.program.key == new.result.program.key:
        keys.insert(0, (lambda region: (region.id,),) * 2)
    pairs = []
    for old_key, new_key in keys:
        candidates = after.groups(new_key)
        for key, group in before.groups(old_key).items():
            # Where a loop was added to or taken from a group, order no longer says which is which.
            if len(group) == len(candidates.get(key, ())):
                for one, other in zip(group, candidates[key], strict=True):
                    pairs.append(Pair(before.unmatched.pop(one.id), after.unmatched.pop(other.id)))
    pairs += [Pair(region, None) for region in before.unmatched.values()]
    pairs += [Pair(None, region) for region in after.unmatched.values()]
    pairs.sort(key=lambda pair: -abs(pair.saved_s))
    return Comparison(pairs, _elapsed_s(old), _elapsed_s(new), list(_notes(old, new)))
