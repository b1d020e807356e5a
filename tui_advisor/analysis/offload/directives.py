"""The OpenMP or OpenACC directives that make the direct port of a region."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, pairwise, product
from typing import TYPE_CHECKING

from tui_advisor.analysis.dependences.copies import Copies
from tui_advisor.analysis.dependences.loop_text import read_loop
from tui_advisor.analysis.dependences.records import Dependence, Private
from tui_advisor.analysis.dependences.sharing import Sharing, rewrite_first, share
from tui_advisor.analysis.memory.records import MemoryObject
from tui_advisor.analysis.offload.costing import Costing
from tui_advisor.analysis.offload.flows import Crossing, Site
from tui_advisor.analysis.offload.port import Launched
from tui_advisor.analysis.offload.records import Dialect, Directive
from tui_advisor.analysis.records import Location, Region
from tui_advisor.analysis.source_text import SourceFile, Statement, is_fortran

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
_NAME = re.compile(r"[A-Za-z_]\w*((\.|->|%)\w+)*")
_EXTENTS = "Extents are those of this run: write them with the program's own sizes."


def _maps_note(maps: str) -> str:
    gaps = "For each <ARRAY_x>, list every array that the kernels know as x, by a pointer that is in scope here."
    return " ".join([gaps] * ("<ARRAY_" in maps) + [_EXTENTS] * ("sizeof" in maps))


class _Writer:
    def __init__(self, profile: "Profile", costing: Costing, tops: tuple[int, ...], dialect: Dialect) -> None:
        self._profile, self._port, self._tree = profile, costing.port, profile.tree
        self._words, self._dialect, self._tops = _WORDS[dialect], dialect, tops
        self._ported = costing.port.ported(tops)
        self._crossings = self._port.crossings(self._ported, costing.copying) if self._port.watched else ()
        self._source = costing.port.nodes.source
        self._allowed_copies = cache(self._copies_in_dialect)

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

    def _label(self, array: MemoryObject) -> str:
        return self._port.name(array, self._ported.kernels)

    def _candidates(self, array: MemoryObject, node: int, source: SourceFile) -> Iterator[str]:
        """Names that it may have at this node, likeliest first."""
        function, code = self._function(node), self._profile.code.instructions
        sites = sorted(self._port.flows.sites(array.id))
        own = [
            access
            for site in sites
            if site.node >= 0 and self._function(site.node) == function
            for access in self._profile.accesses.of(site.node)
            if access.objects[:1] == (array,)
        ]
        named = self._profile.accesses.names.of
        yield from (
            named(each.instruction, each.objects)
            for each in own
            if len(each.objects) == 1 and node <= each.node < self._tree.end[node]
        )
        yield self._label(array)
        yield from (named(each.instruction, each.objects) for each in own)
        yield from (source.stored_in(code.line[each.instruction]) for each in own if each.write)

    def _name(self, array: MemoryObject, node: int) -> str:
        """As it is called in this node's function; a gap if that is not known."""
        region = self._region(self._function(node))
        source, made = self._source(region.file or ""), array.allocated_at
        loop = source.loop(self._start(node).line)
        # Debug information may give the name in an inlined callee, or a member's: the text has the last word.
        spelt = (source.spelling(name, loop) for name in self._candidates(array, node, source) if _NAME.fullmatch(name))
        name = next((each for each in spelt if each and each not in source.declared(loop)), "")
        here = made and made.file == region.file and (region.line or 0) <= made.line <= (region.end_line or 0)
        if not name and (here or array.kind == "static") and _NAME.fullmatch(array.name):
            name = source.spelling(array.name, source.text) or array.name
        if not name:
            return "<" + re.sub(r"\W+", "_", f"ARRAY_{self._label(array)}") + ">"
        return f"<POINTER_TO_{name}>" if source.is_container(re.split(r"[.>]", name)[-1]) else name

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
        sections: dict[str, set[int]] = defaultdict(set)
        for array in sorted(self._ported.arrays.values(), key=lambda array: array.name):
            section = self._section(array, node)
            if not section.startswith("<") and any(section.split("[")[0] == each.split("[")[0] for each in sections):
                section = f"<ARRAY_{array.name}>" + "[0:<LENGTH>]" * ("[" in section)
            sections[section].add(array.id)
        ways: dict[str, list[str]] = defaultdict(list)
        for section, arrays in sections.items():
            ways[("neither", "in", "out", "both")[bool(arrays & inward) + 2 * bool(arrays & outward)]].append(section)
        clauses = (self._words[way].format(", ".join(dict.fromkeys(ways[way]))) for way in sorted(ways))
        return " ".join(clauses) if self._port.watched else self._words["both"].format("<ARRAYS>")

    def _scratch(self, launched: Launched, privates: Iterable[Private], loop: str) -> Iterator[str]:
        """A clause makes a private copy of an array, but not of what a pointer leads to."""
        code, accesses = self._profile.code.instructions, self._profile.accesses.within(launched.node)
        source = self._source(self._start(launched.node).file)
        scratch = {
            (access.objects[0], code.variable[access.instruction] or source.stored_in(code.line[access.instruction]))
            for access in accesses
            if access.write and access.objects and access.objects[0].id not in launched.arrays and not access.frame_slot
        }
        for array, name in sorted(scratch, key=lambda each: each[1]) if any(each.size for each in privates) else ():
            if not loop or not name:
                yield "<SCRATCH>"
            elif name := source.spelling(name, loop):
                yield name if array.kind in ("stack", "static") else f"<LOCAL_ARRAY_FOR_{name}>"

    def _rewritten(self, at: Location, privates: Iterable[Private], taken: set[str]) -> Iterator[str]:
        """Other storage that each iteration writes before it reads, where the loop's text names it."""
        source = self._source(at.file)
        for each in privates:
            name = source.spelling(each.variable, source.loop(at.line)) if each.variable.isidentifier() else ""
            if name and not each.last and taken.isdisjoint((name, name.lower(), f"<LOCAL_ARRAY_FOR_{name}>")):
                yield name if source.fortran or source.is_local_array(name, at.line) else f"<LOCAL_FOR_{name}>"

    def _scalars(self, launched: Launched) -> Sharing:
        region = self._region(launched.node)
        found = self._profile.dependences.get(region.id)
        return share(read_loop(self._profile.result.source, region), found.reductions if found else ())

    def _sharing(self, launched: Launched) -> Iterator[str]:
        sharing = self._scalars(launched)
        yield from (f"reduction({operator}: {', '.join(names)})" for operator, names in sharing.reduced.items())
        yield from dict.fromkeys(f"reduction({each.operator}: <VARIABLE>)" for each in sharing.unnamed)
        yield from (f"<COMPUTE_{name}_FROM_THE_INDEX>" for name in sharing.stepped)
        yield from (f"<CLAUSE_FOR_{name}>" for name in sharing.unexplained)
        yield from (f"{clause}({', '.join(names)})" for clause, names in self._allowed_copies(launched)[0].items())

    def _copies_in_dialect(self, launched: Launched) -> tuple[dict[str, list[str]], list[str]]:
        """The clauses that the dialect has, and notes for the rest."""
        copies = self._copies(launched)
        first, last, notes = copies.get("firstprivate", []), copies.get("lastprivate", []), []
        if self._dialect == "openacc":  # its firstprivate is shared by a gang, and it has no lastprivate
            dropped, copies = last, {"private": list(dict.fromkeys(chain(*copies.values())))}
            if first:
                notes.append(
                    f"A private copy starts undefined: set in the loop whatever it reads of {', '.join(first)}."
                )
        else:  # `distribute` does not allow both for one variable
            dropped = [name for name in last if name in first]
            copies["lastprivate"] = [name for name in last if name not in first]
        if dropped:
            notes.append(f"Private copies are dropped: compute {', '.join(dropped)} again if the code after needs it.")
        return {clause: names for clause, names in copies.items() if names}, notes

    def _copies(self, launched: Launched) -> dict[str, list[str]]:
        start, region = self._start(launched.node), self._region(launched.node)
        source, found = self._source(start.file), self._profile.dependences.get(region.id) or Dependence(None, "", 0)
        loop, text = source.loop(start.line), read_loop(self._profile.result.source, region)
        indices = {name for node in launched.nest for name in source.assigned(source.loop(self._start(node).line))[:1]}
        own, copies = source.declared(loop) | indices, Copies(source, self._profile.regions, region, text)
        scalars = (
            [name for name in self._scalars(launched).private if name not in own] if source.text else ["<SCALARS>"]
        )
        stored = [name for name in self._scratch(launched, found.privates, loop) if name not in own]
        stored += copies.scratch(found) if len(launched.nest) == 1 or not found.privates else ()
        stored += self._rewritten(start, found.privates, {*scalars, *stored, *own, *text.own, *text.assigned})
        return copies.clauses(scalars, stored, found)

    def _updates_like(self, seen: Location, loop: Region) -> list[Location]:
        """All the loop's statements that store to the same array. A compiler may have fused them into one."""
        source = self._source(seen.file)
        array, start = source.stored_in(seen.line), loop.line or 0
        lines = range(start, start + source.loop(start).count("\n") + 1) if array and loop.file == seen.file else ()
        return [seen, *(Location(seen.file, line) for line in lines if source.stored_in(line) == array)]

    def _present(self, launched: Launched, loop: Location) -> str:
        """In a data region, gcc gives an OpenACC kernel the host's pointer unless a clause subscripts it."""
        if self._dialect != "openacc" or is_fortran(loop.file):
            return ""
        source = self._source(loop.file)
        text = source.loop(loop.line)
        names = {self._name(array, launched.node) for array in launched.arrays.values()} if launched.nest else set()
        gaps, written = {name for name in names if name.startswith("<ARRAY")}, source.subscripted(text)
        # Where pointers are swapped, or a function serves several arrays, the text knows the names best.
        swapped = any(len(each.objects) > 1 for each in launched.kernel.streams)
        if written and (gaps or swapped or not names) and not any(map(source.is_container, written)):
            scratch = set(re.findall(r"\w+", " ".join(self._sharing(launched)))) if launched.nest else set()
            names = (names - gaps) | (written - scratch)
        sections = [f"{name}[0:1]" for name in sorted(names - source.declared(text))]
        return f"present({', '.join(sections)})" if sections else ""

    def _atomic(self, place: Location) -> Directive:
        statement = self._source(place.file).statement(place.line)
        apart = statement.crowded or re.match(r"(if|for)\b", statement.text, re.I)
        note = "Give each update there a line of its own, and put this above each." if apart else ""
        return Directive(Location(place.file, statement.first), self._text(place, "atomic update"), "atomic", note)

    def _kernel(self, launched: Launched, maps: str) -> Iterator[Directive]:
        start, region = self._start(launched.node), self._region(launched.node)
        collapse = f"collapse({len(launched.nest)})" if len(launched.nest) > 1 else ""
        source, sharing = self._source(start.file), self._scalars(launched)
        around = self._profile.regions.get(region.parent or 0)
        rewrite = rewrite_first(read_loop(self._profile.result.source, region), region, around)
        clauses = collapse, *self._sharing(launched), maps or self._present(launched, start), "<LOOP>" * bool(rewrite)
        notes = [rewrite, *sharing.changes(), "It replaces the loop's present directive." * region.explicit]
        lines = [self._start(node).line for node in launched.nest]
        if any(source.beside(*pair) for pair in pairwise(lines)):
            notes.append("Move the statements between the collapsed loops into the innermost.")
        notes += self._allowed_copies(launched)[1]
        for declaration in sharing.declarations(source, start.line):
            if self._dialect == "openmp":
                yield Directive(start, declaration, "routine")
            else:
                notes.append("OpenACC cannot reduce into a class: accumulate each member in a scalar.")
        text = self._text(start, self._words["kernel"], *clauses)
        yield Directive(start, text, "kernel", " ".join(filter(None, (*notes, _maps_note(maps)))))
        for node in launched.nest:
            found = self._profile.dependences.get(self._region(node).id)
            for each in found.reductions if found else ():
                if each.array and each.location:
                    yield from map(self._atomic, self._updates_like(each.location, region))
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
        for line in (at.line, at.line - 1):  # a compiler turns simple loops into such calls
            if line > 0 and self._source(at.file).loop(line) and line != self._start(site.node).line:
                loop = Location(at.file, line)
                return Directive(loop, self._text(at, self._words["kernel"], self._present(launched, loop)), "kernel")
        note = "Write this memcpy or memset as a loop, so that its arrays stay on the device."
        return Directive(at, self._text(at, self._words["kernel"], "<LOOP>"), "kernel", note)

    def _sections_used(self, array: MemoryObject, node: int, code: str) -> list[str]:
        """Where pointers are swapped an array has no one name, so take those that the host's code uses."""
        source = self._source(self._start(node).file)
        length = "[0:<LENGTH>]" * (not source.fortran)
        if array.kind == "other":  # the host may be using another of the small blocks than the kernels do
            named = filter(None, (source.spelling(name, code) for name in self._label(array).split(", ")))
            pointers = (f"<POINTER_TO_{name}>" if source.is_container(name) else name for name in named)
            return [name + length for name in pointers] or [f"<ANY_MAPPED_ARRAY_USED_HERE>{length}"]
        streams = (stream for each in self._ported.kernels for stream in each.kernel.streams)
        swapped = {key for stream in streams if array.id in stream.objects for key in stream.objects}
        arrays = [each for key, each in self._ported.arrays.items() if key in swapped and each.size == array.size]
        if len(arrays) < 2:
            return [self._section(array, node)]
        names = {self._name(each, node): each for each in arrays}
        bare = {name: name.removeprefix("<POINTER_TO_").rstrip(">") for name in names}
        used = (each for name, each in names.items() if source.spelling(bare[name], code))
        return sorted(self._section(each, node) for each in used) or [f"<POINTER_USED_HERE>{length}"]

    def _updates(self, crossing: Crossing, site: Site, inward: bool, scope: int) -> Iterator[Directive]:
        """Around the outermost host loop that holds no kernel, else around each statement itself."""
        tree = self._tree
        around = [node for node in (site.node, *tree.ancestors(site.node)) if node > scope and tree.is_loop[node]]
        if loops := [node for node in around if not self._port.heads(node)]:
            start = self._start(node := loops[-1])
            source = self._source(start.file)
            statement, code = source.statement(start.line), source.loop(start.line)
            crowded = bool(source.text and not code and not source.fortran)
            last = self._after(node).line - 1
            statement = statement._replace(last=last, text=code or statement.text, crowded=crowded)
            yield from self._update(crossing.array, node, start.file, statement, inward)
            return
        for access in self._profile.accesses.of(site.node):
            own = crossing.array in self._port.flows.objects_of(access) and (access.write or not inward)
            if own and (place := tree.index.location(access.instruction)):
                statement = self._source(place.file).statement(place.line)
                yield from self._update(crossing.array, site.node, place.file, statement, inward)

    def _update(self, array: MemoryObject, node: int, file: str, user: Statement, inward: bool) -> Iterator[Directive]:
        at, note = Location(file, user.last + 1 if inward else user.first), ""
        if user.crowded:
            side = "after the statement that writes" if inward else "before the statement that uses"
            note = f"Split line {user.first}, and put it right {side} the array. "
        elif user.bare and (inward or not re.match(r"if\b", user.text, re.I)):
            block = "`then` and `end if`" if is_fortran(file) else "braces"
            note = f"Put {block} around it and the statement at line {user.first}. "
        for section in self._sections_used(array, node, user.text):
            text = self._text(at, self._words["to device" if inward else "to host"].format(section))
            yield Directive(at, text, "update", note + "Narrow it to the part that the host uses.")

    def _data(self, scope: int) -> Iterator[Directive]:
        start, maps = self._start(scope), self._maps(scope)
        yield Directive(start, self._text(start, self._words["data"], maps), "data", _maps_note(maps))
        if is_fortran(start.file):
            yield Directive(self._after(scope), self._text(start, "end", self._words["data"]), "data")
        # Between two statements, what the first wrote goes to the device before the second fetches anything.
        for inward, crossing in product((True, False), self._crossings):
            for site in sorted(site for site, way in crossing.host_ends if way == inward):
                if scope <= site.node < self._tree.end[scope]:
                    yield from self._updates(crossing, site, inward, scope)

    def all(self) -> Iterable[Directive]:
        scopes = {self._port.nodes.outermost_loop[top] for top in self._tops}
        alone = scopes == {each.node for each in self._ported.kernels if each.nest}
        for scope in [] if alone else sorted(scopes):
            yield from self._data(scope)
        # Of a loop's call paths, the one that shows most of its nest comes first, and its directive is the one kept.
        for each in sorted(self._ported.kernels, key=lambda each: (-len(each.nest), -each.elapsed_s)):
            yield from self._kernel(each, self._maps(each.node) * alone) if each.nest else [self._bulk(each)]


def write_directives(profile: "Profile", costing: Costing, tops: tuple[int, ...], dialect: Dialect) -> list[Directive]:
    """In the order of the source. Of two above one line, the first goes first."""
    # An OpenCL or SYCL kernel is a port already.
    if not costing.port.ported(tops).kernels or any(map(costing.port.work_groups.holds, tops)):
        return []
    order = ("routine", "update", "data", "kernel", "atomic")
    found: dict[tuple[Location, str], Directive] = {}
    for each in _Writer(profile, costing, tops, dialect).all():
        found.setdefault((each.location, each.purpose if each.purpose == "kernel" else each.text), each)
    return sorted(found.values(), key=lambda each: (each.location.file, each.location.line, order.index(each.purpose)))
