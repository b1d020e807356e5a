"""Tells apart two nested machine loops that have the line of one source loop."""

from collections.abc import Callable

from tui_advisor.binary.source.extents import Extent, whole_lines
from tui_advisor.binary.source.outline import Outline
from tui_advisor.binary.source.parts import Part, Site
from tui_advisor.binary.source.trips import has_counter, starts_from_constant
from tui_advisor.libraries import GENERATED


class Separation:
    """Corrects `sites`, which has outer parts first. `holders` are the loops of the text that hold much of a part."""

    def __init__(self, outline: Outline, sites: dict[Part, Site], holders: Callable[[Part], list[Site]]) -> None:
        self._outline, self._sites, self._holders = outline, sites, holders
        self._is_generated = outline.function.module.path.name == GENERATED

    def by_text(self) -> None:
        """A part that starts its child's loop anew on each trip is of another loop, whatever line its test has."""
        for part in list(self._sites):
            site = self._sites[part]
            if self._is_generated and not self._is_written(site):
                inner = next(filter(self._is_written, (self._sites[each] for each in part.below())), None)
                self._sites[part] = (inner and self._over_work_items(part, inner)) or site
            elif site in map(self._sites.get, part.children) and self._has_one_level(site):
                other = self._other_loop(part, site) or self._over_work_items(part, site)
                if other and (_has_own_counter(part) or self._outline.start_marks(site) & part.blocks - {part.header}):
                    cycles = (each for each in (part, *part.below()) if _is_cycle_of(each, part))
                    self._sites.update({each: other for each in cycles if self._sites[each] == site})

    def by_lines(self) -> None:
        """Without the text, a header that left no code is taken to be on the line next to its neighbour's."""
        for part in reversed(self._sites):
            frame, extent = site = self._sites[part]
            if self._outline.text(frame) or not extent.line or not part.parent:
                continue
            outer = self._sites[part.parent]
            is_statement = not extent.control and not part.children
            if is_statement and outer.frame is frame and extent.line == outer.extent.line + 2:
                if all(place.within(frame).line != extent.line - 1 for place in self._outline.working):
                    self._sites[part] = _headed(site, extent.line - 1)
            elif outer.start == site.start and extent.control and self._is_restarted(part, part.parent):
                if not part.children and (first := self._first_work(part)) > extent.line + 1:
                    self._sites[part] = _headed(site, first - 1)
                elif self._is_generated or extent.line - 1 > frame.routine.start.line:
                    self._sites[part.parent] = _headed(site, extent.line - 1, implicit=self._is_generated)

    def _is_written(self, site: Site) -> bool:
        return site.extent in self._outline.loops_in(site.frame)

    def _has_one_level(self, site: Site) -> bool:
        """Not so a shared loop, which runs in chunks, nor an array statement with several dimensions."""
        text = self._outline.text(site.frame)
        return not site.extent.shared and bool(site.extent.control or (text and text.is_one_dimensional(site.extent)))

    def _other_loop(self, part: Part, site: Site) -> Site | None:
        """The one around it, which ends where this one would first be empty, or one within that was interchanged."""
        *_, innermost = part.below()
        around = self._outline.around
        within = [each for each in self._holders(innermost) if around(each)[-1:] == [site] and each.frame is site.frame]
        taken = {self._sites[each] for each in (*part.above(), *part.below())}
        return next((each for each in around(site)[-1:] + within if each not in taken and not each.extent.shared), None)

    def _over_work_items(self, part: Part, site: Site) -> Site | None:
        """A part that works outside the outermost loop of the text repeats the whole function."""
        outline, (frame, extent) = self._outline, site
        places = (outline.places.of[each.address] for each in part.instructions())
        working = (place for place in places if place in outline.working and place.position.line)
        if "GNU" in outline.places.producer:  # it compiles no kernels
            return None
        if outline.around(site) or not outline.text(frame) or all(map(site.holds, working)):
            return None
        line, last = min(frame.routine.start.line, extent.line - 1), max(frame.last_line, extent.whole[1][0])
        return _headed(Site(frame, Extent(extent.file, line, whole_lines(line, last))), line, implicit=True)

    def _first_work(self, part: Part) -> int:
        places = self._outline.working.intersection(
            self._outline.places.of[each.address] for each in part.instructions()
        )
        return min(filter(None, (place.within(self._sites[part].frame).line for place in places)), default=0)

    def _is_restarted(self, part: Part, outer: Part) -> bool:
        """By each trip of the outer part, which does not merely hand it a further chunk."""
        is_nested = part.is_enclosed and outer.blocks.isdisjoint(self._outline.asks_for_work)
        return is_nested and (starts_from_constant(part.loop) or has_counter(outer.loop))


def _headed(site: Site, line: int, implicit: bool = False) -> Site:
    whole, control = whole_lines(line, site.extent.whole[1][0]), (whole_lines(line, line),)
    return Site(site.frame, Extent(site.extent.file, line, whole, control, implicit=implicit))


def _has_own_counter(part: Part) -> bool:
    """Or restarts a child's. Cycles of one loop have one counter between them."""
    parts = (part, *part.below())
    return any(has_counter(each.loop) if each.children else starts_from_constant(each.loop) for each in parts)


def _is_cycle_of(cycle: Part, top: Part) -> bool:
    return cycle is top or (bool(cycle.children) and any(to not in top.blocks for _, to in cycle.exits))
