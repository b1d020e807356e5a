"""Which scalars a loop's source assigns, and which of them are its own."""

from tui_advisor.analysis.dependences.loop_text import read_loop
from tui_advisor.analysis.records import Region


def assigned(file, text):
    region = Region(1, None, "loop", "f", "", file, 1, text.count("\n") + 1, 0, 0, 0, 0)
    found = read_loop(lambda _: text, region).assigned
    return {name: "update" if how.updates else "read" if how.read_before else "set" for name, how in found.items()}


def test_c():
    text = """for (i = 0; i < n; i++) { // fake = 1;
        const double a = f(x, y), *b = &x[i], c[2] = {1, 2};
        std::vector<int> d;
        re = p->x = s.y = previous; *out = re; out++;
        for (j = 0; j <= i; ++j) sum = sum + (a == c[0]);
        if (a >= 0) last = i; else tag += 3;
        previous = a, puts("no = 2");
    }"""
    assert assigned("a.cpp", text) == {
        **dict.fromkeys(("re", "j", "last"), "set"),
        **dict.fromkeys(("out", "sum", "tag"), "update"),
        "previous": "read",
    }


def test_fortran():
    text = """DO J = 1, n ! fake = 1
        do i = 1, n
          Across = a(i) + &
            & previous
          if (across > 0) total = total + across
          b(i) = across; previous = a(i)
        end do
      END DO"""
    assert assigned("a.F90", text) == {"across": "set", "total": "update", "previous": "read"}
