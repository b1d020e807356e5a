"""The options of the threading model."""

import argparse
from typing import TYPE_CHECKING

from tui_advisor.cli.options import positive
from tui_advisor.errors import UsageError

if TYPE_CHECKING:
    from tui_advisor.analysis.threading.records import ThreadingSettings

_MOST_CPUS = 4096
_LARGEST_FACTOR = 1e6
_REMEDIES = {
    "--reduce-site-overhead": "site-overhead",
    "--reduce-task-overhead": "task-overhead",
    "--reduce-lock-overhead": "lock-overhead",
    "--reduce-lock-contention": "lock-contention",
    "--enable-task-chunking": "chunking",
    "--ignore-bandwidth": "bandwidth",
}


def add_suitability_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("suitability").add_argument
    add("--cpus", type=positive, metavar="N", help="the cores to model (default: those the program ran on)")
    add(
        "--threading-model",
        type=str.lower,
        choices=("openmp", "tbb", "other"),
        default="openmp",
        help="whose overheads",
    )
    add("--schedule", type=str.lower, choices=("static", "dynamic", "guided"), default="static", help="OpenMP's")
    add("--scale-iterations", type=float, default=1.0, metavar="X", help="times as many tasks in each site")
    add("--scale-duration", type=float, default=1.0, metavar="X", help="times as long a task")
    for flag, remedy in _REMEDIES.items():
        add(flag, dest="remedies", action="append_const", const=remedy, help="model the sites with this done")


def threading_settings(args: argparse.Namespace) -> "ThreadingSettings":
    from tui_advisor.analysis.threading.records import ThreadingSettings

    if (args.cpus or 1) > _MOST_CPUS:
        raise UsageError(f"--cpus {args.cpus} is more than can be modelled.", f"Give at most {_MOST_CPUS}.")
    for flag, factor in (("--scale-iterations", args.scale_iterations), ("--scale-duration", args.scale_duration)):
        if not 1 / _LARGEST_FACTOR <= factor <= _LARGEST_FACTOR:
            raise UsageError(f"{flag} {factor:g} is out of range.", "Give a factor from 1e-6 to 1e6.")
    remedies = frozenset(args.remedies or ())
    return ThreadingSettings(
        args.threading_model, args.cpus, args.schedule, args.scale_iterations, args.scale_duration, remedies
    )
