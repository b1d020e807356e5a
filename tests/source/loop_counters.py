"""The true calls and iterations of a program's loops, from a copy of its source with counters written in."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

LINES = 2000
C_COUNTERS = f"""
#include <stdio.h>
static long calls_[{LINES}], entered_[{LINES}], iterations_[{LINES}], seen_[{LINES}];
__attribute__((destructor)) static void show_(void) {{
  for (int n = 0; n < {LINES}; n++)
    if (calls_[n] || iterations_[n]) fprintf(stderr, "%d %ld %ld %ld\\n", n, calls_[n], entered_[n], iterations_[n]);
}}
"""
FORTRAN_COUNTERS = (
    f"module counters_\ninteger(8), dimension({LINES}) :: calls_=0, entered_=0, iterations_=0\nend module"
)
FORTRAN_REPORT = f"write (0, '(4i20)') (r, calls_(r), entered_(r), iterations_(r), r = 1, {LINES})"


@dataclass
class Truth:
    calls: int
    entered: int  # calls with at least one iteration; optimised code may leave no trace of the others
    iterations: int
    shared: bool  # its calls depend on the number of threads

    def faults(self, calls, iterations, tolerance=0):
        if not abs(iterations - self.iterations) <= tolerance * self.iterations:
            yield f"{iterations} iterations, not {self.iterations}"
        if not self.shared and not self.entered * (1 - tolerance) <= calls <= self.calls * (1 + tolerance):
            yield f"{calls} calls, not {self.entered} to {self.calls}"


def _counted_c(lines):
    yield C_COUNTERS
    for n, line in enumerate(lines, 1):
        if re.match(r"\s*(for \(|while \(|do ).*\{( //.*)?$", line):
            body = f"iterations_[{n}]++; entered_[{n}] += !seen_[{n}]; seen_[{n}] = 1;"
            line = f"if (calls_[{n}]++, seen_[{n}] = 0) {{}} else {line.partition('//')[0]} {body}"
        yield "" if line.startswith("#pragma") else line


def _counted_fortran(lines):
    yield FORTRAN_COUNTERS
    yield f"module seen_\nlogical :: fresh_({LINES})\nend module"
    for n, line in enumerate(lines, 1):
        call = f"calls_({n}) = calls_({n}) + 1; fresh_({n}) = .true."
        enter = f"if (fresh_({n})) entered_({n}) = entered_({n}) + 1; fresh_({n}) = .false."
        if re.match(r"\s*(\w+: )?do\b", line):
            line = f"{call}\n{line}\niterations_({n}) = iterations_({n}) + 1; {enter}"
        elif size := re.search(r"! elements: (.*)", line):
            count = f"iterations_({n}) = iterations_({n}) + {size[1]}"
            line = f"{call}\n{count}\nif ({size[1]} > 0) then; {enter}; end if\n{line}"
        elif line.strip() == "implicit none":
            line = f"use counters_\nuse seen_\n{line}"
        elif line.startswith("end program"):
            line = f"{FORTRAN_REPORT}\n{line}"
        yield line


def _is_shared(lines, n):
    return "omp " in lines[n - 2] or any(f"collapse({depth})" in lines[n - depth - 1] for depth in (2, 3))


def true_counts(source: Path, folder: Path) -> dict[int, Truth]:
    """By line. A C header must end its line with a brace; a Fortran program must have an integer `r` to spare."""
    lines = source.read_text().splitlines()
    fortran = source.suffix == ".f90"
    counted = folder / f"counted{source.suffix}"
    counted.write_text("\n".join((_counted_fortran if fortran else _counted_c)(lines)) + "\n")
    compiler = ["gfortran", "-ffree-line-length-none"] if fortran else ["gcc" if source.suffix == ".c" else "g++"]
    subprocess.run([*compiler, "-O1", "-I", source.parent, counted, "-o", "counted", "-lm"], cwd=folder, check=True)
    output = subprocess.run([folder / "counted"], capture_output=True, text=True, check=True).stderr
    rows = ([int(word) for word in row.split()] for row in output.splitlines() if row[:1] in " 0123456789")
    return {n: Truth(*counts, _is_shared(lines, n)) for n, *counts in rows if any(counts)}
