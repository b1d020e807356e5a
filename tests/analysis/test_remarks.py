"""The compiler's optimisation records join our own reason why a loop is scalar."""

import os

import pytest

from tui_advisor.collect.remarks import find_remarks

SOURCE = """\
#include <math.h>
double x[4096];
int main(int argc, char **argv) {
    for (int repeat = 0; repeat < 4000; repeat++)
        for (int i = 0; i < 4096 * argc; i++)
            x[i] = sin(x[i] + 1);
    return x[1] > 2;
}
"""


@pytest.fixture
def source(tmp_path):
    (tmp_path / "sines.c").write_text(SOURCE)
    return tmp_path / "sines.c"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_compiler_is_quoted(build, collect, source, compiler):
    profile = collect(build(source, "-O3", "-fsave-optimization-record", "-lm", compiler=compiler), analysis="roofline")
    (loop,) = (
        each for each in profile.regions.values() if each.kind == "loop" and each.file == str(source) and each.line == 5
    )
    ours, theirs = profile.why_scalar(loop).split(" The compiler says: ")
    assert ours == "It calls sin at sines.c:6."
    assert "call" in theirs or "function is not" in theirs


def test_stale_and_broken_records_are_left_out(build, source):
    folder = build(source, "-O3", "-fsave-optimization-record", "-lm").parent
    (folder / "sines.cut.opt-record.json.gz").write_bytes(b"\x1f\x8b\x08")
    assert find_remarks([str(source)], [folder])
    os.utime(source, (2**32, 2**32))
    assert find_remarks([str(source)], [folder]) == []
