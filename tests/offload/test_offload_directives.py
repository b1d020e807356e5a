"""Directives are put into the source, which must then compile and give the same answer."""

import os
import re
import subprocess

import pytest

from tui_advisor.analysis.dependences.directive import parallel_for
from tui_advisor.analysis.source_text import SourceFile
from tui_advisor.demo_projects import HERE

FLAGS = {"openmp": "-fopenmp", "openacc": "-fopenacc"}


def ported(marked, regions, dialect, folder):
    regions = list(regions)
    lines = marked.source.read_text().split("\n")
    directives = [each for region in regions for each in marked.projection().directives(region, dialect)]
    assert sum(each.purpose == "kernel" for each in directives) >= len(regions) > 0
    for directive in sorted(directives, key=lambda each: each.location.line)[::-1]:
        assert "<" not in directive.text
        lines.insert(directive.location.line - 1, directive.text)
    (folder / marked.source.name).write_text("\n".join(lines))
    return folder / marked.source.name, [each.text for each in directives]


def output(*command):
    env = os.environ | {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    return subprocess.run(command, capture_output=True, text=True, check=True, env=env).stdout


@pytest.mark.parametrize("dialect", FLAGS)
def test_the_ported_program_gives_the_same_answer(ports, build, tmp_path, dialect):
    source, _ = ported(ports, map(ports.id, ("steps", "exchange", "rows", "bin")), dialect, tmp_path)
    assert output(build(source, FLAGS[dialect], "-foffload=disable", "-lm")) == output(build(ports.source, "-lm"))


def test_clauses_use_the_names_in_the_source(ports, tmp_path):
    _, texts = ported(ports, map(ports.id, ("steps", "exchange", "bin")), "openmp", tmp_path)
    kernel, rate = "#pragma omp target teams distribute parallel for", "rate[0:2400000 / sizeof *rate]"
    assert {
        "#pragma omp target data map(tofrom: u[0:2008008 / sizeof *u], v[0:2008008 / sizeof *v])",
        f"{kernel} collapse(2) private(around)",
        f"{kernel} reduction(+: total)",
        f"#pragma omp target update from({rate})",
        f"#pragma omp target update to({rate})",
        "#pragma omp atomic update",
    } <= set(texts)


def test_an_openacc_kernel_names_the_arrays_that_are_present(ports, tmp_path):
    _, texts = ported(ports, [ports.id("steps")], "openacc", tmp_path)
    assert [text.count("[0:1]") for text in texts if "parallel loop" in text] == [2]


def test_the_demo_ports(analyse, build, tmp_path):
    demo = analyse(HERE / "iso3dfd" / "iso3dfd.c", "-O3", "-march=native", arguments=("120", "60"))
    source, texts = ported(demo, demo.projection().program.regions, "openmp", tmp_path)
    assert any("collapse(3)" in text for text in texts)
    programs = build(source, "-fopenmp", "-foffload=disable", "-lm"), build(demo.source, "-lm")
    assert len({output(program, "120", "6") for program in programs}) == 1


def test_fortran(analyse, build, tmp_path):
    columns = analyse("columns.f90")
    source, texts = ported(columns, [columns.id("steps")], "openmp", tmp_path)
    assert "!$omp target teams distribute parallel do collapse(2) reduction(+: change) private(mean)" in texts
    assert output(build(source, "-fopenmp", "-foffload=disable")) == output(build(columns.source))


def test_a_work_array_that_is_only_partly_written_keeps_its_other_elements(analyse, build, tmp_path):
    seeded = analyse("seeded.f90")
    source, _ = ported(seeded, [seeded.id("points")], "openmp", tmp_path)
    assert output(build(source, "-fopenmp", "-foffload=disable")) == output(build(seeded.source))
    assert "firstprivate(work)" in parallel_for(seeded.profile, seeded.profile.regions[seeded.id("points")]).line


def test_copies_start_and_end_as_the_code_around_the_loop_needs(analyse, build, tmp_path):
    copies = analyse("copies.c")
    lines = copies.source.read_text().split("\n")
    loops = {each.line: each for each in copies.profile.regions.values() if each.kind == "loop"}
    marked = {at: found[1] for at, line in enumerate(lines, 1) if (found := re.search(r"/\* (\w*private.*) \*/", line))}
    assert len(marked) == 6
    for at, clauses in reversed(marked.items()):
        lines.insert(at - 1, parallel_for(copies.profile, loops[at]).line)
        assert lines[at - 1] == f"#pragma omp parallel for {clauses} schedule(static)"
    (tmp_path / "threaded.c").write_text("\n".join(lines))
    both = [at for at, clauses in marked.items() if "firstprivate" in clauses and "lastprivate" in clauses]
    for at in both:  # which a device does not allow
        assert any("compute" in each.note for each in copies.projection().directives(loops[at].id, "openmp"))
    offloaded, _ = ported(copies, (loops[at].id for at in marked if at not in both), "openmp", tmp_path)
    for source in (tmp_path / "threaded.c", offloaded):
        program = build(source, "-O0", "-fopenmp", "-foffload=disable", "-lm")
        assert output(program) == output(build(copies.source, "-O0", "-lm"))


def test_only_names_declared_outside_a_loop_need_a_clause():
    source = SourceFile.of(
        "a.cpp",
        """for (i = 0; i < n; ++i) { // k = 1
            const std::vector<int> &row = rows[i], *next = f(a, b);
            for (size_t j = 0, m = 2; j < n; j++)
                if (x == y) t = p->u = q.w = a[j] = 1; else *out += "v = 2"[0];
            else_count++;
        }
        z = 1;""",
    )
    loop = source.loop(1)
    assert set(source.assigned(loop)) - source.declared(loop) == {"i", "t", "else_count"}
    assert source.is_container("row")
