"""List the GPUs that can be modelled, or print one as a TOML file to start your own from."""

import argparse
import sys

EXAMPLES = """
tui-advisor targets
tui-advisor targets a100-sxm > ~/.config/tui-advisor/targets/our-card.toml
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="print this one, with every key explained")


def run(args: argparse.Namespace) -> int:
    from tui_advisor.analysis.units import digits
    from tui_advisor.devices.targets import all_targets, load_target, user_folder
    from tui_advisor.report.text import Column, line, show, table

    if args.name:
        sys.stdout.write(load_target(args.name).to_toml())
        return 0
    rows = (
        [
            each.name,
            digits(each.fp32_flop_per_s / 1e12),
            digits(each.fp64_flop_per_s / 1e12) if each.fp64_lanes else "none",
            digits(each.memory_gb_per_s),
            digits(each.memory_gib) if each.memory_gib else "host's",
            each.basis,
            each.title,
        ]
        for each in all_targets()
    )
    columns: list[Column | str] = [
        "FP32",
        "FP64",
        "GB/s",
        "GiB",
        Column("Figures", left=True),
        Column("Card", shrink=True),
    ]
    notes = (
        "FP32 and FP64 are peak TFLOP/s. Only a validated target's estimates were checked against real ports.",
        f"Your own go in {user_folder()}; `tui-advisor calibrate` measures an NVIDIA card.",
    )
    show([table([Column("Target", left=True), *columns], rows), "", *(line(each, "dim") for each in notes)], sys.stdout)
    return 0
