"""The options of the offload model, shared by the commands that project or report."""

import argparse
from typing import TYPE_CHECKING

from tui_advisor.cli.options import positive

if TYPE_CHECKING:
    from tui_advisor.analysis.offload.records import OffloadSettings
    from tui_advisor.analysis.profile import Profile

_COPIED = (
    "accuracy assume_dependencies hide_taxes data_transfer pinned precision coalesced narrow_copies gpu_aware_mpi "
    "ranks_per_gpu"
)


def add_offload_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("offload model").add_argument
    add(
        "--target",
        metavar="NAME",
        help="a GPU from `targets`, or a TOML file (default: the installed one, or h100-sxm)",
    )
    add("--set", dest="overrides", action="append", default=[], metavar="KEY=VALUE", help="alter the target")
    add(
        "--accuracy",
        choices=("low", "medium", "high"),
        help="use counts only; memory and transfers too; dependences too (default)",
    )
    add(
        "--assume-dependencies",
        action=argparse.BooleanOptionalAction,
        help="take loops with no verdict as serial (default: at high accuracy)",
    )
    for name, meaning in (("parallel", "parallel"), ("dependency", "serial")):
        help = f"take these loops as {meaning}: FILE:LINE or ID, with commas; empty for all"
        add(f"--set-{name}", action="append", default=[], metavar="LOOPS", help=help)
    add(
        "--assume-hide-taxes", dest="hide_taxes", action="store_true", help="charge one launch a kernel, not one a call"
    )
    add(
        "--data-transfer",
        choices=("off", "light", "medium", "full"),
        help="copies are free; made at each entry of a region (light, medium); made only when needed (default)",
    )
    add("--pinned", action="store_true", help="what if host memory were pinned")
    add("--precision", choices=("same", "single", "double"), help="what if kernels used this precision")
    add("--coalesced", action="store_true", help="what if arrays were laid out for the GPU")
    add("--narrow-copies", action="store_true", help="what if only the part that host code touches were copied")
    add("--gpu-aware-mpi", action="store_true", help="what if MPI took device buffers")
    add("--ranks-per-gpu", type=positive, metavar="N", help="default: a node's ranks share one GPU")


def offload_settings(args: argparse.Namespace, profile: "Profile") -> "OffloadSettings":
    from tui_advisor.analysis.offload.records import OffloadSettings
    from tui_advisor.analysis.selection import select_loops
    from tui_advisor.devices.targets import load_target

    def loops(selection: list[str]) -> frozenset[int]:
        if selection and not all(selection):
            return frozenset(key for key, region in profile.regions.items() if region.kind == "loop")
        return select_loops(profile, selection) if selection else frozenset()

    return OffloadSettings(
        load_target(args.target, args.overrides, profile.machine.host.gpus if profile.machine else ()),
        set_parallel=loops(args.set_parallel),
        set_dependency=loops(args.set_dependency),
        **{name: value for name in _COPIED.split() if (value := getattr(args, name)) is not None},
    )
