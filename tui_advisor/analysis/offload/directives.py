"""The OpenMP or OpenACC directives that make the direct port of a region."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from tui_advisor.analysis.memory.records import MemoryObject
from tui_advisor.analysis.offload.costing import Costing
from tui_advisor.analysis.offload.flows import Crossing, Site
from tui_advisor.analysis.offload.port import Launched
from tui_advisor.analysis.offload.records import Dialect, Directive
from tui_advisor.analysis.offload.source_text import SourceFile, is_fortran
from tui_advisor.analysis.records import Location, Region

if TYPE_CHECKING:
    from tui_advisor.analysis.profile import Profile

_WORDS: dict[Dialect, dict[str, str]] = {
    "openmp": {
        "sentinel": "omp", "data": "target data", "kernel": "target teams distribute parallel for",
        "in": "map(to: {})", "out": "map(from: {})", "both": "map(tofrom: {})", "neither": "map(alloc: {})",
        "to device": "target update to({})", "to host": "target update from({})", "routine": "declare target",
    },
    "openacc": {
        "sentinel": "acc", "data": "data", "kernel": "parallel loop",
        "in": "copyin({})", "out": "copyout({})", "both": "copy({})", "neither": "create({})",
        "to device": "update device({})", "to host": "update self({})", "routine": "routine seq",
    },
}  # fmt: skip
_FORTRAN_OPERATORS = {"&": "iand", "|": "ior", "^": "ieor"}
_NAME = re.compile(r"[A-Za-z_]\w*((\.|->|%)\w+)*")
_EXTENTS = "Extents are those of this run: write them with the program's own sizes."


class _Writer:
    def __init__(self, profile: "Profile", costing: Costing, tops: tuple[int, ...], dialect: Dialect) -> None:
        self._profile, self._port, self._tree = profile, costing.port, profile.tree
        self._words, self._dialect, self._tops = _WORDS[dialect], dialect, tops
        self._ported = costing.port.ported(tops)
        self._crossings = self._port.crossings(self._ported, costing.copying) if self._port.watched else ()
        self._source = cache(lambda file: SourceFile.of(file, profile.result.source(file)))

    def _region(self, node: int) -> Region:
        return self._profile.regions[int(self._tree.region[node])]

    def _start(self, node: int) -> Location:
        region = self._region(node)
        return Location(region.file or region.module, region.line or 0)

    def _after(self, node: int) -> Location:
        start = self._start(node)
        text = self._source(start.file).loop(start.line)
        return Location(start.file, 1 + (start.line + text.count("\n") if text else self._region(node).end_line or 0))

    def _text(self, at: Location, *words: str) -> str:
        text = " ".join(filter(None, (self._words["sentinel"], *words)))
        return "!$" + text.replace("parallel for", "parallel do") if is_fortran(at.file) else "#pragma " + text

    def _function(self, node: int) -> int:
        """The source function whose names are in scope there."""
        return next(each for each in (node, *self._tree.ancestors(node)) if not self._tree.is_loop[each])

    def _name(self, array: MemoryObject, node: int) -> str:
        """As it is called in this node's function; a gap if that is not known."""
        function = self._function(node)
        region, made = self._region(function), array.allocated_at
        here = made and made.file == region.file and (region.line or 0) <= made.line <= (region.end_line or 0)
        names = [array.name] if here or array.kind == "static" else []
        for site in sorted(self._port.flows.sites(array.id)):
            if site.node >= 0 and self._function(site.node) == function:
                own = (each for each in self._profile.accesses.of(site.node) if array in each.objects[:1])
                names += (self._profile.code.instructions.variable[each.instruction] for each in own)
        source = self._source(region.file or "")
        body = "\n".join(source.text.split("\n")[(region.line or 1) - 1 : region.end_line])
        for name in filter(_NAME.fullmatch, names):
            # The debug information of inlined code may give a callee's name for it.
            if array.kind == "static" or not body or re.search(rf"\b{re.split(r'[-.%]', name)[0]}\b", body, re.I):
                return f"<POINTER_TO_{name}>" if source.is_container(re.split(r"[.>]", name)[-1]) else name
        return "<" + re.sub(r"\W+", "_", f"ARRAY_{array.name}") + ">"

    def _section(self, array: MemoryObject, node: int) -> str:
        name = self._name(array, node)
        if is_fortran(self._start(node).file):
            return name
        if array.blocks > 1 or array.kind == "other" or name.startswith("<"):
            return f"{name}[0:<LENGTH>]"
        return f"{name}[0:{array.size} / sizeof *{name}]"

    def _maps(self, node: int) -> str:
        inward = {each.array.id for each in self._crossings if each.copies_in}
        outward = {each.array.id for each in self._crossings if each.copies_out}
        # Which of some swapped arrays ends up holding the result depends on the number of steps.
        for stream in (stream for each in self._ported.kernels for stream in each.kernel.streams):
            if stream.use != "load" and outward.intersection(stream.objects):
                outward.update(stream.objects)
        ways = defaultdict(list)
        for array in sorted(self._ported.arrays.values(), key=lambda array: array.name):
            way = ("neither", "in", "out", "both")[(array.id in inward) + 2 * (array.id in outward)]
            ways[way].append(self._section(array, node))
        clauses = (self._words[way].format(", ".join(dict.fromkeys(ways[way]))) for way in sorted(ways))
        return " ".join(clauses) if self._port.watched else self._words["both"].format("<ARRAYS>")

    def _sharing(self, launched: Launched) -> Iterator[str]:
        start = self._start(launched.node)
        source, found = self._source(start.file), self._profile.dependences.get(self._region(launched.node).id)
        loop = source.loop(start.line)
        declared, reduced = source.declared(loop), defaultdict(list)
        for each in found.reductions if found else ():
            if not each.array:
                operator = _FORTRAN_OPERATORS.get(each.operator, each.operator) if source.fortran else each.operator
                known = each.variable.isidentifier() and (not loop or each.variable in source.assigned(loop))
                reduced[operator].append(each.variable if known else "<VARIABLE>")
        yield from (f"reduction({operator}: {', '.join(dict.fromkeys(names))})" for operator, names in reduced.items())
        privates = found.privates if found else ()
        indices = {name for node in launched.nest for name in source.assigned(source.loop(self._start(node).line))[:1]}
        scalars = source.assigned(loop) if loop else ["<SCALARS>"]
        scratch = [each.variable if each.variable.isidentifier() else "<SCRATCH>" for each in privates if each.size]
        on_heap = {
            each.name
            for access in self._profile.accesses.within(launched.node)
            for each in access.objects
            if each.kind == "heap"
        }
        scratch = [
            f"<LOCAL_ARRAY_FOR_{name}>" if name in on_heap else name for name in scratch if name in loop or "<" in name
        ]
        skipped = declared | indices | {name for names in reduced.values() for name in names}
        names = [name for name in dict.fromkeys([*scalars, *scratch]) if name not in skipped]
        last = {each.variable for each in privates if each.last and self._dialect == "openmp"}
        for clause, own in (
            ("private", [n for n in names if n not in last]),
            ("lastprivate", [n for n in names if n in last]),
        ):
            yield f"{clause}({', '.join(own)})" if own else ""

    def _kernel(self, launched: Launched, maps: str) -> Iterator[Directive]:
        start, region = self._start(launched.node), self._region(launched.node)
        collapse = f"collapse({len(launched.nest)})" if len(launched.nest) > 1 else ""
        text = self._text(start, self._words["kernel"], collapse, *self._sharing(launched), maps)
        notes = ["It replaces the loop's present directive."] * region.explicit + [_EXTENTS] * ("sizeof" in maps)
        yield Directive(start, text, "kernel", " ".join(notes))
        for node in launched.nest:
            found = self._profile.dependences.get(self._region(node).id)
            for each in found.reductions if found else ():
                if each.array and each.location:
                    yield Directive(each.location, self._text(each.location, "atomic update"), "atomic")
        for node in self._port.nodes.own_below(launched.node):
            called = self._profile.regions.get(int(self._tree.region[node]))
            # OpenMP finds the functions of the same file by itself.
            if (
                called
                and called.kind == "function"
                and called.file
                and (self._dialect == "openacc" or called.file != region.file)
            ):
                at = Location(called.file, (called.line or 0) + is_fortran(called.file))
                ends = self._dialect == "openmp" and not is_fortran(at.file)
                note = "And `#pragma omp end declare target` after the function." * ends
                yield Directive(at, self._text(at, self._words["routine"]), "routine", note)

    def _bulk(self, launched: Launched) -> Directive:
        [site] = launched.sites
        at = self._tree.index.location(site.call) or self._start(site.node)
        note = "This is a memcpy or memset, or was compiled into one: as a loop, it keeps its arrays on the device."
        return Directive(at, self._text(at, self._words["kernel"]), "kernel", note)

    def _update(self, crossing: Crossing, site: Site, inward: bool, scope: int) -> Directive | None:
        """Around the outermost host loop that holds no kernel, else around the statement itself."""
        tree = self._tree
        around = [node for node in (site.node, *tree.ancestors(site.node)) if node > scope and tree.is_loop[node]]
        if loops := [node for node in around if not self._port.heads(node)]:
            node = loops[-1]
            at = self._after(node) if inward else self._start(node)
        else:
            node = site.node
            own = (
                each for each in self._profile.accesses.of(node) if crossing.array in self._port.flows.objects_of(each)
            )
            if not (places := [place for each in own if (place := tree.index.location(each.instruction))]):
                return None
            lines = [place.line for place in places]
            at = Location(places[0].file, max(lines) + 1 if inward else min(lines))
        text = self._words["to device" if inward else "to host"].format(self._section(crossing.array, node))
        return Directive(at, self._text(at, text), "update", "Narrow it to the part that the host uses.")

    def _data(self, scope: int) -> Iterator[Directive]:
        start, maps = self._start(scope), self._maps(scope)
        yield Directive(start, self._text(start, self._words["data"], maps), "data", _EXTENTS * ("sizeof" in maps))
        if is_fortran(start.file):
            yield Directive(self._after(scope), self._text(start, "end", self._words["data"]), "data")
        for crossing in self._crossings:
            for site, inward in sorted(crossing.host_ends):
                if scope <= site.node < self._tree.end[scope] and (
                    update := self._update(crossing, site, inward, scope)
                ):
                    yield update

    def all(self) -> Iterable[Directive]:
        scopes = {self._port.nodes.outermost_loop[top] for top in self._tops}
        alone = scopes == {each.node for each in self._ported.kernels if each.nest}
        for scope in [] if alone else sorted(scopes):
            yield from self._data(scope)
        for each in self._ported.kernels:
            yield from self._kernel(each, self._maps(each.node) * alone) if each.nest else [self._bulk(each)]


def write_directives(profile: "Profile", costing: Costing, tops: tuple[int, ...], dialect: Dialect) -> list[Directive]:
    """In the order of the source. Of two above one line, the first goes first."""
    if not costing.port.ported(tops).kernels:
        return []
    order = ("routine", "update", "data", "kernel", "atomic")
    found = dict.fromkeys(_Writer(profile, costing, tops, dialect).all())
    return sorted(found, key=lambda each: (each.location.file, each.location.line, order.index(each.purpose)))
