"""Loops are found in source text, and no text breaks the search."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tui_advisor.binary.source.places import Position
from tui_advisor.binary.source.text import Text


def spans(file, text):
    return [(loop.line, loop.whole[1][0]) for loop in Text(file, text).loops]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("for (;;)\n  if (a) b();\n  else\n    c();\nd();", [(1, 4)]),
        ("do {\n  while (a) b();\n}\nwhile (c);\nwhile (d) {\n}", [(1, 4), (2, 2), (5, 6)]),
        ("// for (;;) {\nputs(\"while (1) {\");\n/* do {\n */ char c = '}';\nfor (;;) {\n}", [(5, 6)]),
        ("#define EACH for (;;) \\\n  {\nint n = 1'000;\nwhile (n--) {\n  f('{');\n}", [(4, 6)]),
        ("#if A\nfor (;;) {\n#else\nwhile (b) {\n#endif\n  c();\n}\nd();", [(2, 7)]),
        ("for (auto x : {1, 2})\n  run([&] {\n    f(x);\n  });\ng();", [(1, 4)]),
    ],
)
def test_c(text, expected):
    assert spans("a.cpp", text) == expected


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("a.F90", "Rows: DO j = 1, &\n  n ! do\n  do while (a)\n  enddo\nEND DO Rows\ndone = 1", [(1, 5), (3, 4)]),
        ("a.f90", "do concurrent (i = 1:n); a(i) = 0; end do\nprint *, 'do i = 1, 2'\ndo\nend do", [(1, 1), (3, 4)]),
        ("a.f", "C     DO 9 K=1,2\n      DO 10 I=1,N\n      DO 10 J=1,\n     &N\n   10 A(I,J)=0\n", [(2, 5), (3, 5)]),
        ("a.f", "   20 X=X/2\n      IF (X.GT.1) GO TO 20\n      GO TO 30\n   30 END\n", [(1, 2)]),
    ],
)
def test_fortran(file, text, expected):
    assert spans(file, text) == expected


def test_loops_on_one_line_are_told_apart_by_column():
    outer, inner = Text("a.c", "for (i = 0; i < n; i++) for (j = 0; j < n; j++) f();").loops
    assert outer.controls(Position("a.c", 1, 15)) and not inner.holds(Position("a.c", 1, 15))
    assert inner.controls(Position("a.c", 1, 39)) and not outer.controls(Position("a.c", 1, 39))


@pytest.mark.parametrize(
    ("definitions", "trips"),
    [
        ("#define N (1 << 4) /* rows */", 15),
        ("enum { M = 3, N = M * 4 };", 11),
        ("static const int N = 8;", 7),
        ("#ifndef N\n#define N 8\n#endif", 0),
        ("#if A\n#define N 8\n#else\n#define N 9\n#endif", 0),
        ("#define N N + 1", 0),
        ("#define N 1 / 0", 0),
    ],
)
def test_trip_counts_come_only_from_sure_constants(definitions, trips):
    text = Text("a.c", f"{definitions}\nfor (int i = 1; i <= N - 1; i++) f();")
    assert text.trips(text.loops[0], {}, {}.get) == trips


SPACED_WORDS = "for while do if else goto end enddo 10 i = , ; : ( ) { } \" ' & ! # /* */ // \\ !$omp < ++ \n \n \n"


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(SPACED_WORDS.split(" ")), max_size=40), st.sampled_from(["a.c", "a.f90", "a.f"]))
def test_any_text_gives_loops_within_it(words, file):
    text = " ".join(words)
    assert all(1 <= first <= last <= text.count("\n") + 1 for first, last in spans(file, text))


def test_constants_and_steps_come_from_headers_too():
    text = Text("/src/a.c", '#include "sizes.h"\nvoid f() { for (int i = N; i > 0; i -= 4) g(); }')
    headers = {"/src/sizes.h": Text("/src/sizes.h", "#define N 10")}
    assert (text.trips(text.loops[0], {}, headers.get), text.trips(text.loops[0], {}, {}.get)) == (3, 0)


@pytest.mark.parametrize(
    ("file", "before", "after", "reached"),
    [
        ("a.c", "a = 1; if (a) b(); while (c) break;", "", True),
        ("a.c", "{", "}", True),
        ("a.c", "if (a) continue;", "", False),
        ("a.c", "while (a) { if (b) return; }", "", False),
        ("a.c", "if (a) b(); else", "", False),
        ("a.c", "a = b ? 1 :", "", False),
        ("a.f90", "do k = 1, n; if (a) exit; end do; if (a) then; b = 1; end if", "", True),
        ("a.f90", "if (a) cycle", "", False),
        ("a.f90", "if (a) then", "end if", False),
    ],
)
def test_what_every_iteration_reaches(file, before, after, reached):
    header, end = ("for (;;) {", "}") if file == "a.c" else ("do", "end do")
    text = Text(file, "\n".join((header, before, "target = 1;", after, end)))
    assert text.always_reaches(text.loops[0], (3, 0)) == reached
