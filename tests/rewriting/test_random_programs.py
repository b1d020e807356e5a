import os
import subprocess

import pytest
from random_programs import FUNCTIONS, random_program

# Functions must stay whole, and arithmetic must not be done ahead of its branch.
FAITHFUL = {"gcc": ["-fno-partial-inlining", "-fno-ipa-cp"], "clang": ["-ffp-exception-behavior=maytrap"]}
BUILDS = [
    ("gcc", "-O2"),
    ("clang", "-O2"),
    ("gcc", "-O0"),
    ("gcc", "-O3", "-fno-pie", "-no-pie"),
    ("gcc", "-Os", "-fcf-protection"),
    ("clang", "-O0"),
]
SEEDS = int(os.environ.get("TUI_ADVISOR_TEST_SEEDS", len(BUILDS)))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_counts_equal_the_programs_own(seed, build, collect, tmp_path):
    compiler, *flags = BUILDS[seed % len(BUILDS)]
    source = tmp_path / "tangle.c"
    source.write_text(random_program(seed, 8_000_000))
    plain = subprocess.run([build(source, "-DCOUNT")], capture_output=True, text=True, check=True).stdout
    result, own_counts = plain.splitlines()
    *calls, flop = map(int, own_counts.split())

    profile = collect(build(source, *flags, *FAITHFUL[compiler], compiler=compiler), analysis="memory")

    assert {name: each.output.strip() for name, each in profile.result.passes.items() if each.output} == dict.fromkeys(
        ("survey", "tripcounts", "memory"), result
    )
    functions = {region.name: region for region in profile.regions.values() if region.kind == "function"}
    assert functions["main"].total_flop == pytest.approx(flop + 1, rel=1e-3)
    calls_itself = [
        f"return f{n}(" in source.read_text().split(f"FUNCTION(f{n}) {{")[1].split("FUNCTION")[0]
        for n in range(FUNCTIONS)
    ]
    for n, expected in enumerate(calls):
        if not calls_itself[n]:  # that may have become a loop
            assert functions[f"f{n}"].calls == expected
