"""Measure this machine: its roofs, and its NVIDIA card and link, which are saved as a target.

Only the driver is needed. Run it on an idle node: copies depend on the host as much as on the card.
"""

import argparse
import re
import sys

from tui_advisor.cli.streams import tell

EXAMPLES = """
srun --gpus=1 tui-advisor calibrate
tui-advisor calibrate --device 1 --name lab-a100
"""


def _name(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a name of letters, digits and dashes")
    return text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", type=int, default=0, metavar="N", help="which card (default: the first)")
    parser.add_argument("--name", type=_name, help="of the target (default: the card's own)")


def run(args: argparse.Namespace) -> int:
    from tui_advisor.cli.reporting import save
    from tui_advisor.devices.benchmark import this_machine
    from tui_advisor.devices.calibration import calibrate
    from tui_advisor.devices.targets import user_folder

    machine = this_machine(measure_again=True)
    busy = " The cores were busy, so they are not kept." if machine.under_load else ""
    tell(f"Measured the roofs of {machine.host.cpu}.{busy}")
    target = calibrate(args.device, args.name)
    sys.stdout.write(target.to_toml())
    path = user_folder() / f"{target.name}.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    save(path, target.to_toml())
    tell(f"Saved {path}. It is now the default for results from a machine with this card.")
    return 0
