"""Where the obvious directive is wrong, the one printed is right or says what to do by hand."""

import subprocess
from dataclasses import replace

import pytest

from tui_advisor.analysis.dependences.directive import parallel_for
from tui_advisor.analysis.source_text import SourceFile
from tui_advisor.report.offload_views import verdict


@pytest.fixture(scope="module")
def awkward(analyse):
    return analyse("awkward.cpp", "-O3")


def threaded(marked, name):
    return parallel_for(marked.profile, marked.profile.regions[marked.id(name)])


def directives(marked, name, *purposes):
    return [each for each in marked.projection().directives(marked.id(name)) if each.purpose in purposes]


def test_sums_in_one_register_are_all_named(awkward):
    assert "x (+), y (+)" in awkward.profile.dependences[awkward.id("packed")].reason
    assert "reduction(+:x, y)" in threaded(awkward, "packed").line
    assert not threaded(awkward, "packed").first
    assert "reduction(+: x, y)" in directives(awkward, "packed", "kernel")[0].text


def test_thread_directives_compile_and_keep_the_answer(awkward, build, tmp_path):
    lines = awkward.source.read_text().split("\n")
    for name in ("colour", "complex", "packed"):
        found, at = threaded(awkward, name), awkward.profile.regions[awkward.id(name)].line - 1
        lines[at:at] = [*(each.split("`")[1] for each in found.first), found.line]
    (source := tmp_path / "threaded.cpp").write_text("\n".join(lines))
    programs = build(source, "-fopenmp"), build(awkward.source, "-O3", "-lm")
    settings = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    assert len({subprocess.check_output(each, env=settings) for each in programs}) == 1


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_kernel_directives_compile(awkward, build, tmp_path, compiler):
    lines, found = awkward.source.read_text().split("\n"), directives(awkward, "steps", "kernel", "routine", "atomic")
    found = [each for each in found if "declare target" not in each.text]
    # `colour` is called from two places.
    assert sum(each.purpose == "kernel" for each in found) == len(awkward.cost("steps").kernels) == 4
    for each in reversed(found):
        lines.insert(each.location.line - 1, each.text)
    (source := tmp_path / "ported.cpp").write_text("\n".join(lines))
    build(source, "-fopenmp", "-fsyntax-only", compiler=compiler)


def test_the_model_collapses_only_what_a_directive_can(awkward):
    [kernel] = awkward.cost("colour").kernels
    assert (kernel.collapsed, kernel.launches) == (1, 200)


def test_an_update_names_the_pointer_that_the_statement_uses(awkward):
    [update] = (each for each in directives(awkward, "swap", "update") if "from" in each.text)
    assert "from(a[" in update.text
    assert "braces" in update.note


def test_a_small_array_has_its_name_and_no_made_up_size(awkward):
    assert awkward.transfers("steps")["small blocks (bins)"].size is None
    assert "other_memory" not in directives(awkward, "steps", "data")[0].text


def test_the_headline_counts_the_loops_that_threads_serve_better(awkward):
    program = awkward.projection().port([awkward.id("swap"), awkward.id("steps")])
    assert "For 1 of the 2, threads" in verdict(awkward.profile, replace(program, better_threaded=(1,))).plain


def test_an_array_statement_must_become_a_loop(analyse):
    whole = analyse("whole.f90")
    found = whole.projection().directives(whole.profile.loops_by_time[0].id)
    [kernel] = (each for each in found if each.purpose == "kernel")
    assert "<LOOP>" in kernel.text
    assert "`do` loops" in kernel.note


@pytest.mark.parametrize(
    ("nest", "moving"),
    [
        ("for (i = 0; i < n; i++)\nfor (j = 0; j < g->i; j++) f();", False),
        ("for (i = 0; i < n; i++) { int m = g->n;\nfor (j = 0; j < m; j++) f(); }", False),
        ("for (i = 0; i < n; i++) { int odd = i % 2;\nfor (j = odd; j < n; j += 2) f(); }", True),
        ("for (int i = 0; i < n; i++)\nfor (j = row[i]; j < row[i + 1]; j++) f();", True),
        ("for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) f();", False),
        ("for (int i = 0; i < n; i++) for (int j = i % 2; j < n; j++) f();", True),
        ("do i = 1, n\ndo j = 1 + mod(I, 2), n, 2\nend do\nend do", True),
        ("do i = 1, n\ndo j = 1, n\nend do\nend do", False),
    ],
)
def test_bounds_that_move_with_an_outer_index(nest, moving):
    source = SourceFile.of("a.c" if nest.startswith("for") else "a.f90", nest)
    assert source.has_moving_bounds([1], 2 if "\n" in nest else 1) == moving


def test_what_private_and_reduction_clauses_can_take():
    text = "template <class T> void f(double in[], T *p) {\ndouble *q, row[8]; T t = 0; std::complex<T> a, b;\nfor"
    source = SourceFile.of("a.cpp", text)
    assert [name for name in ("in", "p", "q", "row") if source.is_local_array(name, 3)] == ["row"]
    assert [source.class_of(name, 3) for name in "tb"] == ["", "std::complex<T>"]
