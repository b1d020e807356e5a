from pathlib import Path

import numpy as np
import pytest

from tui_advisor.collect.codemap import build_code_map, open_module


@pytest.fixture(scope="session")
def code_of():
    """The code map of a whole program, made without running it."""

    def code_of(program, *search_dirs):
        module = open_module(program, search_dirs)
        starts = np.array(module.function_starts())
        return build_code_map([module], module.tag + starts, np.ones(len(starts)), search_dirs)

    return code_of


@pytest.fixture(scope="session")
def line_of():
    """The line that a program of tests/programs/loops marks with a name."""

    def line_of(program, mark):
        lines = (Path(__file__).parents[1] / "programs" / "loops" / program).read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if line.endswith(f"@{mark}"))

    return line_of
