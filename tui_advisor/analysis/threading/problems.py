"""The kinds of problem that a site can have, and what to do about each."""

from typing import Literal

from tui_advisor.analysis.dependences.evidence import describe
from tui_advisor.analysis.dependences.mends import mend
from tui_advisor.analysis.dependences.records import KIND_LABELS, Finding
from tui_advisor.analysis.records import Location
from tui_advisor.analysis.threading.records import Problem

_Severity = Literal["error", "warning", "remark"]
_EVIDENCE = {
    "observed": "seen in the run",
    "code": "read from the code",
    "extrapolated": "worked out from strides",
    "suspected": "not confirmed",
}
_JUMPED = "Look for a return, break, continue, goto or exception that jumps"

# Label, severity, what happened and what to do; {name} is the variable, or the site or task.
_KINDS: dict[str, tuple[str, _Severity, str, str]] = {
    "raw": (
        KIND_LABELS["raw"], "error", "A task reads {name} after another has written it.",
        "If the tasks need each other's results, merge them into one task. If they only update {name}, in any order, "
        "put ANNOTATE_LOCK_ACQUIRE and ANNOTATE_LOCK_RELEASE round each update.",
    ),
    "reduction": (
        KIND_LABELS["raw"], "error", "Several tasks accumulate into {name}.",
        "It is a reduction: mark it with ANNOTATE_REDUCTION_USES, and name {name} in a reduction clause later.",
    ),
    "war": (
        KIND_LABELS["war"], "error", "A task overwrites {name} after another has read it.",
        "No value passes between them. Give each task its own {name}, or let the readers use a copy made beforehand.",
    ),
    "waw": (
        KIND_LABELS["waw"], "error", "Several tasks write {name}.",
        "Declare {name} inside the task, or make it private. If its last value is needed afterwards, use lastprivate.",
    ),
    "inconsistent-lock": (
        "Inconsistent lock use", "warning", "Tasks use {name} under different locks, which keep nothing apart.",
        "Take the same lock at both places.",
    ),
    "watch": ("Memory watch", "remark", "{name} is used here.", "Remove ANNOTATE_OBSERVE_USES when you are done."),
    "lock-hierarchy": (
        "Lock hierarchy violation", "warning", "This lock and another are taken in both orders, which can deadlock.",
        "Always take them in one order, such as by address, or use one lock for both.",
    ),
    "dangling-lock": (
        "Dangling lock", "error", "A task ended while it still held this lock.",
        f"{_JUMPED} over ANNOTATE_LOCK_RELEASE, and release the lock on that path too.",
    ),
    "missing-begin-site": (
        "Missing begin site", "error", "A site ends here that had not begun.", f"{_JUMPED} over ANNOTATE_SITE_BEGIN.",
    ),
    "missing-end-site": (
        "Missing end site", "error", "Site {name} began and never ended.",
        f"{_JUMPED} over ANNOTATE_SITE_END, and end the site on that path too.",
    ),
    "missing-begin-task": (
        "Missing begin task", "error", "A task ends here that had not begun.", f"{_JUMPED} over ANNOTATE_TASK_BEGIN.",
    ),
    "missing-end-task": (
        "Missing end task", "error", "Task {name} began and never ended.",
        f"{_JUMPED} over ANNOTATE_TASK_END. In a loop, ANNOTATE_ITERATION_TASK needs no end.",
    ),
    "orphaned-task": (
        "Orphaned task", "error", "Task {name} ran outside any site, and was ignored.",
        "Put ANNOTATE_SITE_BEGIN and ANNOTATE_SITE_END round the code that starts it, on every path that leads here.",
    ),
    "no-tasks": (
        "No tasks in parallel site", "warning", "{name} ran, but no task in it did.",
        "Put ANNOTATE_ITERATION_TASK first in its loop's body, or use an input that reaches its tasks.",
    ),
    "one-task": (
        "One task in parallel site", "warning", "{name} never had more than one task, so nothing could conflict.",
        "Use a larger input, or move the task's mark inside the loop and the site's marks outside it.",
    ),
    "unchecked": (
        "Not checked", "warning", "{name}",
        "Run `tui-advisor collect dependencies --exhaustive`, on a small input; with --select for a loop.",
    ),
}  # fmt: skip


def problem(
    kind: str,
    name: str,
    later: Location | None,
    earlier: Location | None = None,
    stacks: tuple[tuple[Location, ...], tuple[Location, ...]] = ((), ()),
) -> Problem:
    label, severity, text, advice = _KINDS[kind]
    text, advice = text.format(name=name), advice.format(name=name)
    return Problem(
        "raw" if kind == "reduction" else kind,
        severity,
        label,
        text,
        advice,
        name if earlier else "",
        earlier,
        later,
        *stacks,
    )


def from_finding(finding: Finding) -> Problem:
    return Problem(
        finding.kind,
        "warning" if finding.evidence == "suspected" else "error",
        KIND_LABELS[finding.kind],
        f"{describe(finding)[:-1]} ({_EVIDENCE[finding.evidence]}).",
        mend(finding),
        finding.variable,
        finding.earlier if finding.through in ("memory", "scalar") else None,
        finding.later,
        finding.earlier_stack,
        finding.later_stack,
    )
