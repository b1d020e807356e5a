"""Picking loops by number, place or criterion, as --select does."""

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from tui_advisor.analysis.records import Region
from tui_advisor.errors import AdvisorError
from tui_advisor.project.sources import Place

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile

_CURE = (
    "Give FILE:LINE, an ID from `report survey`, scalar, has-source, has-issue, total-time>N, loop-height=N or top=N."
)


def _loops(profile: "Profile") -> list[Region]:
    loops = (region for region in profile.regions.values() if region.kind == "loop")
    return sorted(loops, key=lambda loop: (-loop.total_s, loop.id))


def loop_numbers(profile: "Profile") -> dict[int, int]:
    """Short IDs by region id, from 1 for the loop with the most total time. They hold within one result."""
    return {loop.id: number for number, loop in enumerate(_loops(profile), 1)}


def is_place(item: str) -> bool:
    return not item.startswith("r:") and bool(Place.parse(item))


def _enclosing(profile: "Profile", region: Region) -> Iterable[Region]:
    while (outer := profile.regions.get(region.parent or 0)) and outer.kind == "loop":
        yield (region := outer)


def _named(item: str, loops: list[Region]) -> list[Region]:
    if place := Place.parse(item):
        return [loop for loop in loops if place.names(loop.file, loop.line)]
    return [loop for number, loop in enumerate(loops, 1) if int(item) in (number, loop.id)]


def _criterion(profile: "Profile", item: str, loops: list[Region]) -> Callable[[Region], bool]:
    if item == "scalar":
        return lambda loop: not loop.vector
    if item == "has-source":
        return lambda loop: bool(loop.file)
    if item == "has-issue":
        return lambda loop: loop.id in profile.advice
    if item.startswith("markup="):
        return lambda loop: loop.role == "user"
    if share := re.fullmatch(r"total-time>(\d+\.?\d*)%?", item):
        return lambda loop: loop.total_s > float(share[1]) / 100 * profile.cpu_s
    if height := re.fullmatch(r"loop-height=(\d+)", item):
        heights: dict[int, int] = {}
        for loop in loops:
            for above, outer in enumerate(_enclosing(profile, loop), 1):
                heights[outer.id] = max(above, heights.get(outer.id, 0))
        return lambda loop: heights.get(loop.id, 0) == int(height[1])
    raise AdvisorError(f"Cannot select loops by {item!r}.", _CURE)


def select_loops(profile: "Profile", selection: Iterable[str]) -> frozenset[int]:
    """The region ids of the loops that are named, and of those that meet all the criteria.

    Each string may hold several items, with commas between. "r:" before an item adds the loops written inside.
    """
    items = [item.strip() for text in selection for item in text.split(",") if item.strip()]
    loops = _loops(profile)
    chosen: set[int] = set()
    with_inner: set[int] = set()
    criteria = []
    for item in items:
        bare = item.removeprefix("r:")
        if not (bare.isdecimal() or Place.parse(bare)):
            criteria.append(item)
            continue
        if not (found := _named(bare, loops)):
            raise AdvisorError(f"There is no loop {bare} in this result.", "`tui-advisor report survey` lists them.")
        (chosen if bare == item else with_inner).update(loop.id for loop in found)
    if criteria:
        found, most = loops, len(loops)
        for item in criteria:
            if top := re.fullmatch(r"(?:r:)?top=(\d+)", item):
                most = int(top[1])
            else:
                found = list(filter(_criterion(profile, item.removeprefix("r:"), loops), found))
        if not (found := sorted(found, key=lambda loop: -loop.self_s)[:most]):
            raise AdvisorError(f"No loop meets {','.join(criteria)}.", "`tui-advisor report survey` lists the loops.")
        (with_inner if any(item.startswith("r:") for item in criteria) else chosen).update(loop.id for loop in found)
    inner = {loop.id for loop in loops if any(outer.id in with_inner for outer in _enclosing(profile, loop))}
    return frozenset(chosen | with_inner | inner)
