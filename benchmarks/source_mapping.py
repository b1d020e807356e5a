"""Times the code map: of a small C++ program, and of the same code among 100 MB of debug information.

Usage: python benchmarks/source_mapping.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tui_advisor.collect.codemap import build_code_map, open_module

SOURCE = Path(__file__).parents[1] / "tests" / "programs" / "loops" / "shapes.cpp"
DEBUG_BYTES = 100 << 20


def measure(program):
    """As if every function of the program's first unit had been sampled."""
    began = time.process_time()
    module = open_module(program)
    ranges = filter(None, map(module.range_at, module.function_starts()))
    starts = np.array([code.start for code in ranges if code.symbol and not code.symbol.startswith("copy_")])
    code = build_code_map([module], module.tag + starts, np.ones(len(starts)))
    print(f"{len(code.instructions)} instructions in {time.process_time() - began:.2f} s")


def main():
    with tempfile.TemporaryDirectory() as folder:

        def run(*command):
            subprocess.run(command, cwd=folder, env=os.environ | {"XDG_CACHE_HOME": folder}, check=True)

        for compiler in ("g++", "clang++"):
            run(compiler, "-O2", "-g", "-c", SOURCE, "-o", "unit.o")
            run(compiler, "unit.o", "-o", "small")
            run("objcopy", "--prefix-symbols=copy_", "--remove-section=.group", "--wildcard", "-L*", "unit.o", "copy.o")
            copies = ["copy.o"] * (DEBUG_BYTES // Path(folder, "small").stat().st_size * 3 // 2)
            run(compiler, "unit.o", *copies, "-Wl,--unresolved-symbols=ignore-all,-z,muldefs", "-o", "large")
            for program in ("small", "large"):
                for state in ("first", "cached"):
                    size = Path(folder, program).stat().st_size / 1e6
                    print(f"{compiler:8} {size:6.1f} MB {state:7}", end="", flush=True)
                    run(sys.executable, Path(__file__).resolve(), program)


if __name__ == "__main__":
    measure(sys.argv[1]) if sys.argv[1:] else main()
