"""What the compiler said of the loops that it did not vectorise, kept with the survey as the document "remarks"."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Remark:
    file: str  # as the code map has it
    line: int
    text: str
