"""Print the folder that holds advisor-annotate.h and the Fortran module advisor_annotate.f90."""

import argparse
from pathlib import Path

EXAMPLES = """
gcc -O2 -g -I"$(tui-advisor include-dir)" app.c
gfortran -O2 -g "$(tui-advisor include-dir)/advisor_annotate.f90" app.f90
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(args: argparse.Namespace) -> int:
    print(Path(__file__).parent.parent / "include")
    return 0
