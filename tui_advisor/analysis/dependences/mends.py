"""What to do next about a finding, in the terms of the code at hand."""

from tui_advisor.analysis.dependences.records import Finding

_RANDOM = ("rand", "random")
_CLOCKS = ("time", "clock", "rusage")


def mend(finding: Finding) -> str:
    name = finding.variable or "the value"
    if finding.evidence == "suspected":
        return "Sampling could not settle this. Run `collect dependencies --exhaustive --select` with this loop."
    if finding.kind == "call":
        if any(word in name.lower() for word in _RANDOM):
            return (
                f"Replace {name} with a generator seeded from the iteration's number, or draw the numbers beforehand."
            )
        if any(word in name.lower() for word in _CLOCKS):
            return f"Move the call to {name} out of the loop."
        return f"Let the iterations store their results, and call {name} from a serial loop before or after."
    if finding.kind == "exit":
        return (
            "If it is a search, test every element and take the least matching index with reduction(min:). "
            "If it runs until convergence, keep it serial and thread the loops inside."
        )
    if finding.kind == "war":
        return f"No value passes between iterations: read from a copy of {name}, or write into a second array and swap."
    if finding.kind == "waw":
        return (
            f"Only the last write to {name} counts. Keep the number of the iteration that wrote it, take the greatest "
            "with reduction(max:), and write once afterwards."
        )
    if finding.through == "scalar":
        return (
            f"Compute {name} from the loop's index if it has a closed form. If it is a running total or an output "
            "position, split the loop: count in parallel, take prefix sums, then fill in parallel. "
            "Otherwise keep this loop serial and thread one around or inside it."
        )
    if finding.distance and finding.distance > 1:
        return (
            f"Any {finding.distance:,} neighbouring iterations are independent as far as {name} goes: cut the loop "
            "into blocks of that many and run each block in parallel, or vectorise with "
            f"`omp simd safelen({finding.distance})`."
        )
    return (
        f"A later iteration needs what an earlier one left in {name}. Thread a loop around or inside this one, or "
        "reorder the work (wavefronts, red-black). If the order of the updates does not matter, guard them with a lock."
    )
