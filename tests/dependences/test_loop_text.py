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


def read(file, text):
    return read_loop(lambda _: text, Region(1, None, "loop", "f", "", file, 1, text.count("\n") + 1, 0, 0, 0, 0))


def test_a_sum_is_told_from_an_induction_variable():
    c = """for (i = 0; i < n; i++) { x += a[k]; y = a[i] * 2 + y; if (a[i]) hits++; else z -= 1;
        top = fmax(top, a[i]); k += 2; *p++ = 0; r = r * 2 + 1; w += 1; b[i] = w; } return x;"""
    fortran = "do i = 1, n\n s = s + &\n a(k)\n if (a(i) > 0) m = max(m, a(i))\n k = k + 2\nend do"
    found = read("a.c", c).assigned | read("a.f90", fortran).assigned
    reduced = {name: how.reduces for name, how in found.items() if how.reduces}
    assert reduced == {**dict.fromkeys(("x", "y", "z", "hits", "s"), "+"), "top": "max", "m": "max"}
    assert {name for name, how in found.items() if how.steps} == {"k", "p", "w"}


def test_only_some_loops_take_a_directive():
    good = ["int i = f(a, b); i < v.size(); ++i", "i = n; i >= 0; i -= 2", "auto &x : v", "i = 0; i < n; i = i + 1"]
    bad = ["i = 0, k = 0; i < n; i++, k++", "i = 0; i < n && ok; i++", "i = 1; i < n; i *= 2", "p = h; p; p = p->next"]
    assert [each for each in good + bad if read("a.cpp", f"for ({each}) f();").counted] == good


def test_only_a_way_out_of_the_loop_itself_counts():
    staying = ["for (k = 0; k < n; k++) if (a[k]) break;", "switch (a[i]) { case 1: break; }", "if (a[i]) exit(1);"]
    leaving = ["if (a[i]) break;", "while (f()) g(); if (a[i]) { break; }", "for (;;) return;"]
    bodies = staying + leaving
    assert [each for each in bodies if read("a.c", f"for (i = 0; i < n; i++) {{ {each} }}").leaves] == leaving
    nest = "do i = 1, n\n do k = 1, n\n {}\n end do\n {}\nend do"
    assert not read("a.f90", nest.format("if (a(k) > 0) exit", "")).leaves
    assert read("a.f90", nest.format("", "if (a(i) > 0) exit")).leaves
