"""Builds every case of advice and its mended twin into one program, for the tests and for benchmarks/advice.py."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Case:
    name: str
    advice: str
    words: str  # that its text or evidence must have
    flags: list[str]
    mended_flags: list[str]
    repeats: int

    @classmethod
    def read(cls, source):
        head = dict(re.findall(r"^// (\w+): (.*)", source.read_text(), re.MULTILINE))
        advice, words = head["advice"].split(" ", 1)
        return cls(source.stem, advice, words, head["flags"].split(), head["mended"].split(), int(head["repeats"]))

    @property
    def entries(self):
        return f"{self.name}_as_is", f"{self.name}_mended"


CASES = [Case.read(source) for source in sorted(HERE.glob("*.c")) if source.name != "main.c"]


def build(folder):
    objects = []
    for case in CASES:
        for entry, flags in zip(case.entries, (case.flags, [*case.mended_flags, "-DMENDED"]), strict=True):
            objects.append(folder / f"{entry}.o")
            source = shutil.copy(HERE / f"{case.name}.c", folder / f"{entry}.c")  # or the twins would share their rows
            subprocess.run(
                ["gcc", "-g", "-c", "-I", HERE, *flags, f"-DRUN={entry}", source, "-o", objects[-1]], check=True
            )
    program = folder / "advice"
    link = ["-fopenmp", "-rdynamic", "-lm", "-ldl", "-o", program]
    subprocess.run(["gcc", "-g", "-O1", HERE / "main.c", *objects, *link], check=True)
    return program


def advice_for(profile, entry):
    """For the loops in a case's file."""
    regions = (region for region in profile.regions.values() if Path(region.file or "").stem == entry)
    return [advice for region in regions for advice in profile.advice.get(region.id, ())]
