"""Which loops can run in parallel, what prevents the others, and what to do about it."""

from collections import Counter
from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from tui_advisor.analysis.dependences.directive import parallel_for
from tui_advisor.analysis.dependences.records import Dependence
from tui_advisor.analysis.profile import Profile
from tui_advisor.analysis.records import Location, Region
from tui_advisor.analysis.selection import loop_numbers
from tui_advisor.analysis.threading.problems import from_finding
from tui_advisor.analysis.threading.records import Problem, Site
from tui_advisor.analysis.units import count, percent, ratio
from tui_advisor.report.kinds import Request
from tui_advisor.report.text import Cell, Column, facts, heading, left_out, line, table

_ROWS = 20
_FINDINGS = 8  # of one loop
_STYLES = {"none": "green", "reduction": "cyan", "carried": "red", None: "yellow"}
_SEVERITIES = {"error": "red", "warning": "yellow", "remark": ""}
_VERBS = {"raw": ("Writes", "Then reads"), "war": ("Reads", "Then writes"), "waw": ("Writes", "Then writes")}


def judged_loops(profile: Profile) -> list[Region]:
    """Most total time first."""
    return [region for region in profile.regions.values() if region.id in profile.dependences and region.role == "user"]


def verdict_text(dependence: Dependence) -> Text:
    return line(dependence.verdict or "unknown", _STYLES[dependence.verdict])


def source_line(profile: Profile, place: Location | None, stack: tuple[Location, ...] = ()) -> Text:
    """A place, the calls that lead to it, and the code there."""
    if not place:
        return line("no source line")
    lines = (profile.result.source(place.file) or "").split("\n")
    code = lines[place.line - 1].strip() if place.line <= len(lines) else ""
    return line(" > ".join(map(str, (*stack, place))) + "  ", "dim") + line(code)


def problem_facts(profile: Profile, problem: Problem) -> RenderableType:
    pairs: list[tuple[str, Cell]] = [(problem.label, line(problem.text, _SEVERITIES[problem.severity]))]
    first, then = _VERBS.get(problem.kind, ("At", "And at" if problem.earlier else "At"))
    if problem.earlier:
        pairs.append((first, source_line(profile, problem.earlier, problem.earlier_stack)))
    pairs.append((then, source_line(profile, problem.later, problem.later_stack)))
    return facts([*pairs, ("What next", problem.mend)])


def site_status(site: Site) -> Text:
    kinds = Counter(each.kind for each in site.problems if each.severity != "remark")
    if not kinds:
        return line("not checked", "yellow") if site.observed is None else line("none seen", "green")
    return line(" ".join(f"{kind}:{number}" for kind, number in kinds.items()), _SEVERITIES[site.problems[0].severity])


def site_heading(site: Site) -> Text:
    checked = f"; {percent(site.observed)} of {count(site.tasks)} tasks checked" if site.tasks else ""
    name = heading(f"Site {site.name} at {site.location}: " if site.entries else f"{site.name}: ")
    return Text.assemble(name, site_status(site), line(checked))


def loop_facts(profile: Profile, region: Region) -> RenderableType:
    dependence = profile.dependences[region.id]
    repeated = any(from_finding(each).text.startswith(dependence.reason[:-1]) for each in dependence.findings[:1])
    reason = line("" if repeated else f": {dependence.reason}", "default")
    pairs: list[tuple[str, Cell]] = [("Verdict", verdict_text(dependence) + reason)]
    pairs.append(("Observed", f"{percent(dependence.observed)} of its iterations, on this input"))
    if directive := parallel_for(profile, region):
        pairs += [*(("First", change) for change in directive.first), ("Thread it", line(directive.line, "bold"))]
    return facts(pairs)


def details(profile: Profile, region: Region) -> Iterator[RenderableType]:
    findings = profile.dependences[region.id].findings
    yield heading(region.title)
    yield loop_facts(profile, region)
    for finding in findings[:_FINDINGS]:
        yield line("")
        yield problem_facts(profile, from_finding(finding))
    if findings[_FINDINGS:]:
        yield line(f"{len(findings) - _FINDINGS:,} more findings are in the JSON report.", "dim")


def render(profile: Profile, request: Request) -> Iterator[RenderableType]:
    loops = [loop for loop in judged_loops(profile) if not request.selected or loop.id in request.selected]
    shown, numbers = loops[: request.top or _ROWS], loop_numbers(profile)
    columns: list[Column | str] = [
        "ID",
        Column("Loop", shrink=True),
        "Time",
        Column("Verdict", left=True),
        "Observed",
        Column("Why", wrap=True),
    ]
    cells: list[list[Cell]] = [
        [
            str(numbers[loop.id]),
            f"{loop.short_name} {loop.place}",
            percent(ratio(loop.total_s, profile.cpu_s)),
            verdict_text(dependence := profile.dependences[loop.id]),
            percent(dependence.observed),
            dependence.reason,
        ]
        for loop in shown
    ]
    if not request.selected:
        for site in (site for site in profile.sites if site.annotated):
            yield site_heading(site)
            for problem in site.problems:
                yield from (problem_facts(profile, problem), line(""))
            yield from () if site.problems else [line("")]
        yield table(columns, cells)
        yield from left_out(len(loops) - len(shown))
        yield line(
            "Verdicts hold for this input. --select ID shows a loop's lines, the mend, and its OpenMP directive.", "dim"
        )
    for loop in loops if request.selected else ():
        yield from details(profile, loop)
        yield line("")


def rows(profile: Profile, request: Request) -> Iterator[dict[str, object]]:
    for loop in judged_loops(profile):
        dependence, directive = profile.dependences[loop.id], parallel_for(profile, loop)
        yield {
            "id": loop.id,
            "name": loop.name,
            "file": loop.file,
            "line": loop.line,
            "total_s": loop.total_s,
            "dependence": dependence.verdict,
            "observed": dependence.observed,
            "reason": dependence.reason,
            "directive": directive and directive.line,
        }


def region_keys(profile: Profile, request: Request, region: Region) -> dict[str, object]:
    dependence = profile.dependences.get(region.id)
    return {
        "dependence": dependence and dependence.verdict,
        "dependence_observed": dependence and dependence.observed,
        "dependence_reason": dependence and dependence.reason,
        "dependence_findings": dependence and dependence.findings,
        "reductions": dependence
        and [{"variable": r.variable, "operator": r.operator, "array": r.array} for r in dependence.reductions],
        "privates": dependence and dependence.privates,
    }
