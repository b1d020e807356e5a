"""The tree of a machine function's scopes, and the scope of each of its instructions."""

from collections import defaultdict

from tui_advisor.binary.graph import Block, Function
from tui_advisor.binary.source.matching import Matching
from tui_advisor.binary.source.outline import Outline
from tui_advisor.binary.source.parts import Part, Scope
from tui_advisor.binary.source.places import Place, Places, in_library
from tui_advisor.binary.source.text import Texts
from tui_advisor.binary.source.variables import Variables


class Nests(Outline):
    def __init__(self, function: Function, places: Places, variables: Variables, texts: Texts) -> None:
        super().__init__(function, places, texts)
        matching = Matching(self)
        self.variables, self.part_of, self._sites = variables, matching.part_of, matching.sites
        self.realised = set(self._sites.values())
        self.root = Scope(places.root, None, None)
        self.scope_of: dict[Part, Scope] = {}
        for part in self._sites:
            self._attach(part)
        fetches = (block for block in self.asks_for_work if block.callee and "next" in block.callee.symbol)
        self.dispatchers = {self.part_of[block] for block in fetches if block in self.part_of}  # loops over chunks
        # The blocks that are in a whole part, or with None in the function, and in no further loop.
        self.beside: dict[Part | None, list[Block]] = defaultdict(list)
        for block in function.blocks:
            self.beside[self.whole(self.part_of.get(block))].append(block)

    def whole(self, part: Part | None) -> Part | None:
        """Jump threading splits one loop into nested cycles. This is the outermost of them."""
        while (
            part
            and part.parent
            and self.scope_of[part.parent] is self.scope_of[part]
            and part.parent not in self.dispatchers
        ):
            part = part.parent
        return part

    def outer(self, part: Part) -> Part | None:
        """The whole part of another loop that this one lies in."""
        return self.whole(next((each for each in part.above() if self.scope_of[each] is not self.scope_of[part]), None))

    def is_shared(self, scope: Scope) -> bool:
        """Whether it is an OpenMP work-sharing loop."""
        if self.text(scope.frame):
            return scope.site.extent.shared
        # With no directive to read, it is the first loop after a call that hands out iterations.
        around = {block for each in scope.lineage()[1:] for block in each.blocks}
        asks = [block for block in self.asks_for_work if any(block.dominates(part.header) for part in scope.parts)]
        return bool(asks) and self.root.frame.routine.outlined and (not around or asks[-1] in around)

    def _attach(self, part: Part) -> None:
        """Gives a part its scope, under that of the part around it even where the compiler interchanged the two."""
        site = self._sites[part]
        scope = self.scope_of[part.parent] if part.parent else self.root
        if not scope.extent or scope.site != site:
            lineage = scope.lineage()
            skipped = {each.site for each in lineage if each.extent} | {self._sites[each] for each in part.below()}
            loops = [each for each in self.around(site) if each in self.realised and each not in skipped]
            for frame in site.frame.lineage:
                if not in_library(frame.routine.start.file) and all(each.frame is not frame for each in lineage):
                    scope = scope.child(frame, None)
                for loop in loops:
                    if loop.frame is frame:
                        scope = scope.child(*loop)
            scope = scope.child(*site)
        scope.parts.append(part)
        self.scope_of[part] = scope

    def _written_scope(self, place: Place, scope: Scope) -> Scope:
        """The innermost scope within `scope` that holds a place, by the source alone."""
        frames = place.frame.lineage
        for child in scope.children.values():
            if child.site.holds(place) if child.extent else child.frame in frames:
                return self._written_scope(place, child)
        return scope

    def assign(self, block: Block) -> list[Scope]:
        """The scope of each instruction. What was hoisted out of a loop's blocks does not count as the loop's."""
        base = self.scope_of[self.part_of[block]] if block in self.part_of else self.root
        found: dict[Place, Scope] = {}
        scopes: list[Scope] = []
        for place in (self.places.of[each.address] for each in block.instructions):
            if base.children and place not in found:
                lineage = self._written_scope(place, base).lineage()
                outside = [each for each in lineage[: lineage.index(base)] if each.extent and block not in each.blocks]
                found[place] = outside[-1].parent or base if outside else lineage[0]
            scopes.append(scopes[-1] if scopes and not place.position.line else found.get(place, base))
        return scopes
