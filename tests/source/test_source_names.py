"""Rows and variables have the names and lines that the user would look for."""

import shutil
from pathlib import Path

import pytest

from tui_advisor.binary.source.names import demangle
from tui_advisor.collect import reach
from tui_advisor.project.settings import SearchDir

LOOPS = Path(__file__).parents[1] / "programs" / "loops"


def loops_at(code, line):
    return [row for row in code.regions.rows() if row.kind == "loop" and row.line == line and "loops/" in row.file]


def variables_at(code, line):
    return {row.variable for row in code.instructions.rows() if row.line == line and not row.frame_slot} - {""}


@pytest.fixture(scope="module", params=["g++ -O2", "g++ -O3 -flto", "clang++ -O2"])
def named(request, build, code_of):
    compiler, *flags = request.param.split()
    return code_of(build("loops/named.cpp", "-fopenmp", *flags, compiler=compiler))


@pytest.fixture
def at(line_of):
    return lambda mark: line_of("named.cpp", mark)


def test_an_inlined_loop_belongs_to_its_own_function(named, at):
    (loop,) = loops_at(named, at("inlined"))
    (function,) = (row for row in named.regions.rows() if row.id == loop.parent)
    assert function.name.startswith("field::damp") and loop.name == function.name
    assert not loop.explicit


def test_each_lambda_of_a_shared_template_has_a_row(named, at):
    loops = loops_at(named, at("template"))
    assert sorted(loop.name.rpartition("::")[2] for loop in loops) == [
        f"lambda@{at('first')}",
        f"lambda@{at('second')}",
    ]
    assert all(loop.explicit for loop in loops)


def test_a_library_loop_stands_at_the_call(named, at):
    (loop,) = loops_at(named, at("library"))
    assert loop.name.endswith(f"lambda@{at('callback')}")


def test_collapsed_loops_are_work_sharing(named, at):
    loops = loops_at(named, at("collapsed")) + loops_at(named, at("collapsed") - 1)
    assert [loop.explicit for loop in loops] == [True]
    assert loops[0].name.startswith("planes")


def test_macros_and_gotos_make_loops(named, at):
    assert len(loops_at(named, at("macro"))) == len(loops_at(named, at("goto"))) == 1


def test_arrays_and_allocations_are_named(named, at):
    assert "table" in variables_at(named, at("static"))
    assert variables_at(named, at("member")) <= {"grid.u", "grid.v", "values", "heap"}
    assert "grid.v" in variables_at(named, at("member"))
    assert variables_at(named, at("allocation")) == {"heap"}


def test_a_directive_counts_only_if_it_was_compiled(build, code_of):
    assert not code_of(build("loops/named.cpp")).regions.explicit.any()


@pytest.mark.parametrize("fate", ["deleted", "edited", "moved"])
def test_loops_keep_their_lines_when_the_source(fate, build, code_of, at, tmp_path):
    (folder := tmp_path / "loops").mkdir()
    source = Path(shutil.copy(LOOPS / "named.cpp", folder))
    program, text = build(source, "-O3"), source.read_text()
    source.unlink()
    if fate == "edited":
        source.write_text("\n\n\n" + text)
    if fate == "moved":
        (tmp_path / "named.cpp").write_bytes(text.replace("Small", "Sm\xe5ll").replace("\n", "\r\n").encode("latin-1"))
    code = code_of(program, SearchDir(str(tmp_path), "src"))
    assert [len(loops_at(code, at(mark))) for mark in ("inlined", "members", "library", "macro")] == [1] * 4
    assert bool(loops_at(code, at("goto"))) == (fate == "moved")


def test_fortran_storage_has_its_source_names(build, collect, line_of):
    profile = collect(build("loops/storage.f90", "-fno-inline"), analysis="memory")
    names = {mark: variables_at(profile.code, line_of("storage.f90", mark)) for mark in ("common", "module", "member")}
    assert names == {"common": {"first", "second"}, "module": {"fixed", "grown"}, "member": {"part%density"}}
    assert {"first", "second", "mesh::fixed"} & {each.name for each in profile.accesses.objects[0]} >= {
        "first",
        "second",
    }
    assert [loop.name for loop in loops_at(profile.code, line_of("storage.f90", "loop"))] == ["mesh::advance"]
    assert len(loops_at(profile.code, line_of("storage.f90", "statement"))) == 1


def test_code_beyond_the_budget_is_named_with_the_reason(build, monkeypatch):
    from tui_advisor.collect.codemap import open_module

    module = open_module(build("loops/named.cpp"))
    main = next(start for start in module.function_starts() if module.range_at(start).symbol == "main")
    monkeypatch.setattr(reach, "_UNSAMPLED_BUDGET", (0, 0))
    found = reach.choose_functions({module: {main: 1.0}})[module]
    assert found.decoded == {main}
    assert any("step" in code.symbol and "too little time" in why for code, why in found.named.items())


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_ZN5field4stepERNS_4GridE.isra.0.cold", "field::step(field::Grid&)"),
        ("solve.constprop.3.lto_priv.0", "solve"),
        ("solve._omp_fn.2", "solve"),
        ("__mesh_MOD_advance", "mesh::advance"),
        ("mesh_mp_advance_", "mesh::advance"),
        ("memcpy@GLIBC_2.14", "memcpy"),
        ("_Znonsense", "_Znonsense"),
    ],
)
def test_demangling(symbol, name):
    assert demangle(symbol) == name


def test_arrays_shared_with_a_fortran_parallel_region(build, code_of, tmp_path):
    source = tmp_path / "shared.f90"
    source.write_text(
        "subroutine scale(n, old, new)\n"
        "  integer :: n, i\n"
        "  real(8) :: old(n), new(n)\n"
        "  !$omp parallel do\n"
        "  do i = 1, n\n"
        "    new(i) = 0.5 * (old(i) + old(i + 1))\n"
        "  end do\n"
        "end subroutine\n"
    )
    code = code_of(build(source, "-fopenmp", "-shared", "-fPIC"))
    assert set(code.instructions.variable[code.instructions.loop > 0]) == {"", "old", "new"}
    assert code.loops.factor.tolist() == [1]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_an_array_is_not_named_after_a_neighbour_or_another_scope(build, code_of, line_of, compiler):
    code = code_of(build("loops/neighbours.c", "-O3", "-mavx2", "-mfma", "-lm", compiler=compiler))
    sweep, shift, multiply = (
        variables_at(code, line_of("neighbours.c", mark)) for mark in ("sweep", "shift", "multiply")
    )
    assert sweep == {"grid"}
    assert shift <= {"cells", "grid"}
    assert multiply and multiply <= {"left", "right", "product", "before", "grid"}
    lines = {row.line for row in code.instructions.rows() if row.variable in ("waves", "angles")}
    assert lines - {0} == {line_of("neighbours.c", "wave")}
