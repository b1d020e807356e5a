"""Copies of a loop that were unrolled completely. They have no row, but count in that of any copy that is a loop."""

from collections.abc import Iterator

from tui_advisor.binary.source.nests import Nests
from tui_advisor.binary.source.parts import Scope, Site
from tui_advisor.binary.source.places import Frame
from tui_advisor.binary.source.terms import Doubt, Tally, Terms, function_calls, scaled

_USUAL_TRIPS = 16  # at most, of a loop that compilers unroll completely


def tally_unrolled(nests: Nests, tallies: dict[Scope, Tally]) -> Iterator[tuple[Scope, Tally]]:
    """The scopes are outside the function's tree."""
    called = {scope.frame for scope in nests.root.walk()}
    for site in nests.written_loops():
        if site in nests.realised or not (blocks := nests.blocks_touching(site)):
            continue
        working = (b for b in blocks if any(site.in_body(nests.places.of[each.address]) for each in b.instructions))
        if not (first := min(working, key=lambda block: block.order, default=None)):
            continue
        scope = function = Scope(site.frame, None, None)
        for outer in nests.around(site):
            scope = scope.child(*outer) if outer.frame is site.frame and outer in nests.realised else scope
        calls = written_calls(nests, site, tallies)
        runs: Terms = [((first, None), 1)]
        tally = Tally({None: calls or []}, doubts=[] if calls else [Doubt([runs], of_calls=True)])
        if calls and site.extent.trips and not site.extent.leaves:
            tally.iterations = scaled(calls, site.extent.trips)
        else:
            tally.doubts.append(Doubt([scaled(calls or runs, site.extent.trips or _USUAL_TRIPS)]))
        yield scope.child(*site), tally
        if site.frame not in called and calls and nests.always_reaches(site.frame, site.start):
            called.add(site.frame)
            yield function, Tally({None: calls})


def written_calls(nests: Nests, site: Site, tallies: dict[Scope, Tally]) -> Terms | None:
    """Where the text shows one for each iteration of the loop around it, or for each call of the machine function."""
    origins: list[Site | Frame] = [nests.root.frame, *nests.around(site)]
    if not nests.always_reaches(outer := origins[-1], site.start):
        return None
    if isinstance(outer, Frame):
        return function_calls(nests.function)
    if outer in nests.realised:
        return [
            term
            for scope, tally in tallies.items()
            if (scope.frame, scope.extent) == outer
            for term in tally.iterations
        ]
    calls = written_calls(nests, outer, tallies) if outer.extent.trips and not outer.extent.leaves else None
    return calls and scaled(calls, outer.extent.trips)
