"""Is each mend faster, and within the bound that the advice states? Usage: python benchmarks/advice.py [CASE ...]

Each case of tests/programs/advice is analysed as it is. It and its mended twin are then timed alone: the best of five.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from tui_advisor.analysis.profile import Profile
from tui_advisor.project.store import Project

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/programs/advice"))
import cases

LONGER = 3  # than in the tests
NOISE = 0.03  # of the loop's time


def seconds(program: Path, entry: str, repeats: int) -> float:
    runs = (subprocess.check_output([program, entry, str(repeats)], text=True) for _ in range(5))
    return min(float(output.split()[1]) for output in runs)


def main() -> int:
    failures = 0
    print("| Case | Advice | As it is | Mended | Speed-up | Saved | Stated bound |\n|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        program = cases.build(Path(scratch))
        for case in cases.CASES:
            if sys.argv[1:] and case.name not in sys.argv[1:]:
                continue
            project, repeats = Path(scratch, case.name), LONGER * case.repeats
            collect = [sys.executable, "-m", "tui_advisor", "collect", "dependencies", "--project-dir", project]
            subprocess.run([*collect, "--", program, case.entries[0], str(repeats)], check=True, capture_output=True)
            profile = Profile(Project.open(project).result())
            gains = [each.gain_s for each in cases.advice_for(profile, case.entries[0]) if each.id == case.advice]
            loops = (each for each in profile.regions.values() if each.kind == "loop" and each.name == case.entries[0])
            # As shares of the loop's time, since the survey and the timed runs differ by noise.
            bound = sum(gains) / max(each.elapsed_s for each in loops)
            before, after = (seconds(program, entry, repeats) for entry in case.entries)
            saved = 1 - after / before
            good = NOISE < saved <= bound + NOISE
            failures += not good
            print(
                f"| {case.name} | `{case.advice}` | {before:.3f} s | {after:.3f} s | {before / after:.1f}x "
                f"| {saved:.0%} | {bound:.0%}{'' if good else ' FAILED'} |",
                flush=True,
            )
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
