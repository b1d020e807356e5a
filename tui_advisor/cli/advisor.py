"""Intel Advisor's and VTune's command lines, turned into ours. No other module knows their spellings."""

import re
from collections import deque
from collections.abc import Sequence
from itertools import takewhile

from tui_advisor.cli.options import DEFAULT_PROJECT, project_path
from tui_advisor.cli.parser import Parser, command_parser
from tui_advisor.collect.launchers import inside_launcher
from tui_advisor.errors import UsageError, suggestion

_ACTIONS = {
    "collect": "collect", "c": "collect", "report": "report", "R": "report", "snapshot": "snapshot",
    "mark-up-loops": "mark", "create-project": "mark",
}  # fmt: skip
_ANALYSES = {"map": "memory", "gpu-offload": "gpu", "gpu-hotspots": "gpu", "hotspots": "survey"}
_REPORTS = {
    "map": ["memory"], "projection": ["offload"], "roofs": ["roofline"], "annotations": ["suitability"],
    "threads": ["summary"], "all": ["--format=html"],
    **{kind: ["survey", "--all-columns"] for kind in ("tripcounts", "joined", "custom")},
}  # fmt: skip

# Options whose names differ from ours. A name that ends in "=" takes a value.
_RENAMED = {
    "result-dir=": "--project-dir", "r=": "--project-dir", "report-output=": "--output", "config=": "--target",
    "target-device=": "--target", "set-parameter=": "--set", "loops=": "--select", "mark-up-list=": "--select",
    "app-working-dir=": "--cwd", "mpi-rank=": "--rank", "limit=": "--top", "show-all-columns": "--all-columns",
    "no-cache-sources": "--no-source", "q": "--quiet",
}  # fmt: skip

# Why an option changes nothing. These apply only where the command has no option of that name.
_NO_MEANING = {
    "operations, bytes and masks are always counted": "flop flops-and-masks",
    "trip counts are always collected": "trip-counts",
    "figures are always kept for each call path": "stacks with-stack",
    "the instruction mix is always read from the binary": "static-instruction-mix",
    "stacks are always unwound during the run": "stackwalk-mode= stack-stitching stack-unwind-limit=",
    "a result is always finished when the program ends": "auto-finalize",
    "there is no cap on a result's size": "data-limit=",
    "a snapshot is always one file, with sources and disassembly": "pack cache-sources cache-binaries",
    "the memory pass keeps to a budget of its own": "loop-call-count-limit=",
    "reductions are always told apart": "filter-reductions filter-by-scope",
    "what is stored holds for any cache": "cache-config= cachesim-associativity= cachesim-sets= cachesim-mode=",
    "the sampling rate is chosen by the tool": "interval=",
    "any MPI library is recognised": "trace-mpi benchmarks-sync",
    "every module is analysed": "module-filter= module-filter-mode=",
    "only compiled code is analysed": "profile-python mrte-mode=",
    "it is for Intel's own collectors": "run-pass-thru= knob= verbose v spill-analysis",
    "the report has all levels and types": "memory-level= data-type=",
    "a launch is charged at every call by default": "assume-never-hide-taxes",
    "kernels that ran on a GPU are measured, not modelled": "model-baseline-gpu target-gpu=",
    "it does not apply to this action": (
        "search-dir= select= format= accuracy= data-transfer= set-parallel= set-dependency= threading-model= "
        "assume-dependencies assume-hide-taxes profile-jit start-paused dry-run quiet "
        "show-all-columns cache-sources gpu profile-gpu "
        "enable-cache-simulation enable-data-transfer-analysis data-reuse-analysis"
    ),
}
_REASONS = {name: reason for reason, names in reversed(_NO_MEANING.items()) for name in names.split()}
_NEED_MEMORY_PASS = ("enable-cache-simulation", "enable-data-transfer-analysis", "data-reuse-analysis")

# Ignoring these would give other figures than the user asked for.
_REFUSED = {
    "command": "Press Ctrl-C to stop a collection, or use --start-paused with __itt_resume and __itt_pause.",
    "import-dir": "Ranks write into one project by themselves: give them all the same --project-dir.",
    "workflow": "See docs/from-advisor.md.",
    "custom-config": "Write a target file and give it to --target; `tui-advisor targets NAME` prints one.",
}


def _split(word: str) -> tuple[str, str | None]:
    name, equals, value = word.lstrip("-").partition("=")
    return name, value if equals else None


class _Line:
    """One command line, part way through its translation."""

    def __init__(self, command: str) -> None:
        self.command = command
        self.parser: Parser = command_parser(command)
        self.subject = ""  # the value of --collect or --report
        self.given: dict[str, str | None] = {}  # by Advisor's name
        self.options: list[str] = []
        self.idle: dict[str, str] = {}  # name: why it changes nothing

    def read(self, words: deque[str]) -> None:
        """Takes one option, and its value, off the front."""
        word = words.popleft()
        name, value = _split(word)
        if name in _REFUSED:
            raise UsageError(f"Advisor's --{name} has no counterpart here.", _REFUSED[name])
        flag = _RENAMED.get(name) or _RENAMED.get(f"{name}=") or f"--{name}"
        own = self.parser.options.get(flag) or self.parser.options.get(word)
        theirs = next((key for key in (name, f"{name}=", name.removeprefix("no-")) if key in _RENAMED | _REASONS), "")
        if not (own or theirs or name in _ACTIONS):
            known = [*self.parser.options, *(f"--{key.rstrip('=')}" for key in (*_ACTIONS, *_RENAMED, *_REASONS))]
            cause = f"Unknown option {word.partition('=')[0]}.{suggestion(f'--{name}', known)}"
            raise UsageError(cause, "docs/from-advisor.md lists the options of Advisor that are understood.")
        if name in _ACTIONS and not own:
            takes_value = _ACTIONS[name] in ("collect", "report")
        else:
            takes_value = own.nargs is None if own else theirs.endswith("=")
        if takes_value and value is None:
            if not words or words[0] == "--":
                raise UsageError(f"{word} needs a value.", f"Write {word}=VALUE.")
            value = words.popleft()
        self.given[name] = value
        if own:
            flag = flag if flag in own.option_strings else word
            self.options.append(flag if value is None else f"{flag}={value}")
        elif name not in _ACTIONS:
            self.idle[name] = _REASONS.get(theirs, "it does not apply to this action")
        elif self.subject or _ACTIONS[name] != self.command:
            raise UsageError(f"{word} is a second action.", "Give one action a command.")
        else:
            self.subject = (value or "").lower()

    def used(self, *names: str) -> bool:
        """Whether any of these was given. It then counts as having a meaning."""
        return any([self.idle.pop(name, None) for name in names])  # noqa: C419

    def analyses(self) -> str:
        analysis = _ANALYSES.get(self.subject, self.subject)
        if analysis in ("survey", "tripcounts", "roofline", "offload") and self.used("profile-gpu"):
            return "gpu"
        if analysis in ("tripcounts", "roofline") and (
            self.used(*_NEED_MEMORY_PASS) or self.given.get("data-transfer", "off") != "off"
        ):
            if not inside_launcher():
                return f"{analysis},memory"
            for name in {*_NEED_MEMORY_PASS, "data-transfer"}.intersection(self.given):
                self.idle[name] = "a rank can run only once; add a launch with `tui-advisor collect memory`"
        return analysis

    def report(self) -> list[str]:
        if self.used("gpu"):
            return ["gpu"]
        if self.subject == "hotspots":
            from tui_advisor.project.store import Project

            folder = self.given.get("result-dir") or self.given.get("r") or self.given.get("project-dir")
            on_gpu = "gpu" in Project.open(project_path(folder) if folder else DEFAULT_PROJECT).result().passes
            return ["gpu" if on_gpu else "survey"]
        return _REPORTS.get(self.subject, [self.subject])


def translate(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Our command line for theirs, and a note for each option that has no meaning here. Ours is left as it is."""
    if not words or not words[0].startswith("-"):
        return list(words), []
    if words[0] in ("-help", "-version"):
        return [f"-{words[0]}"], []
    names = [_split(word)[0] for word in takewhile("--".__ne__, words) if re.match(r"--?\w", word)]
    action = next((name for name in names if name in _ACTIONS), None)
    if action is None:
        if refused := next((name for name in names if name in _REFUSED), None):
            raise UsageError(f"Advisor's --{refused} has no counterpart here.", _REFUSED[refused])
        if hint := suggestion(f"--{names[0] if names else ''}", [f"--{name}" for name in _ACTIONS], cutoff=0.8):
            raise UsageError(f"Unknown option {words[0].partition('=')[0]}.{hint}", "See: tui-advisor --help")
        return list(words), []

    line = _Line(_ACTIONS[action])
    rest, operands = deque(words), []
    while rest and rest[0] != "--":
        if rest[0].startswith("-"):
            line.read(rest)
        elif line.command == "collect":
            break  # the program, with no "--" before it
        else:
            operands.append(rest.popleft())
    operands += list(rest)[1:] if rest and rest[0] == "--" else rest
    if line.command == "collect":
        ours = [line.analyses(), *line.options, "--", *operands]
    elif line.command == "snapshot":
        ours = [*line.options, *(["--", *operands] if operands else [])]
    else:  # scripts often repeat the program here, and Advisor ignores it
        ours = [*(line.report() if line.command == "report" else []), *line.options]
        ours += ["--create"] * (action == "create-project")
    notes = [f"--{name} changes nothing here: {reason}." for name, reason in line.idle.items()]
    rank = inside_launcher()
    silent = {"q", "quiet"} & set(line.given) or (rank and rank.number)
    return [line.command, *ours], [] if silent else notes
