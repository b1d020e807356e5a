"""However the debug information is stored, the code map is the same."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from tui_advisor.binary.dwarf.info import DebugInfo
from tui_advisor.binary.elf import Module
from tui_advisor.collect import codemap
from tui_advisor.project.settings import SearchDir

SOURCE = Path(__file__).parents[1] / "programs" / "loops" / "named.cpp"


def facts(code):
    regions = {(row.kind, row.name, row.file, row.line) for row in code.regions.rows() if row.file}
    return regions, {(row.file, row.line, row.variable) for row in code.instructions.rows()}


def notes(code):
    return "".join(code.modules.debug_note)


def run(*command, cwd):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    subprocess.run(command, cwd=cwd, check=True)


@pytest.fixture(scope="module")
def plain(build):
    return build(SOURCE)


@pytest.fixture
def copy(plain, tmp_path):
    return Path(shutil.copy(plain, tmp_path / "app"))


@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf64", "-gsplit-dwarf", "-gdwarf-4 -gsplit-dwarf"])
def test_versions_and_split_units(flags, plain, build, code_of):
    assert facts(code_of(build(SOURCE, *flags.split()))) == facts(code_of(plain))


def test_clang_with_a_split_unit(build, code_of, tmp_path):
    run("clang++", "-O2", "-g", "-gsplit-dwarf", "-c", SOURCE, cwd=tmp_path)
    run("clang++", "named.o", "-o", "app", cwd=tmp_path)
    assert facts(code_of(tmp_path / "app")) == facts(code_of(build(SOURCE, compiler="clang++")))


def test_split_units_in_a_package_or_missing(plain, code_of, tmp_path):
    run("g++", "-O2", "-gdwarf-4", "-gsplit-dwarf", "-c", SOURCE, cwd=tmp_path)
    run("g++", "named.o", "-o", "app", cwd=tmp_path)
    (tmp_path / "packages").mkdir()
    run("dwp", "named.dwo", "-o", "packages/app.dwp", cwd=tmp_path)
    (tmp_path / "named.dwo").unlink()
    without = code_of(tmp_path / "app")
    assert "named.dwo" in notes(without)
    assert str(SOURCE) in without.instructions.file
    assert facts(code_of(tmp_path / "app", SearchDir(str(tmp_path / "packages")))) == facts(code_of(plain))


@pytest.mark.parametrize("format", ["zlib", "zlib-gnu", "zstd"])
def test_compressed(format, plain, copy, code_of):
    if subprocess.run(["objcopy", f"--compress-debug-sections={format}", copy]).returncode:
        pytest.skip(f"objcopy cannot write {format}")
    assert facts(code_of(copy)) == facts(code_of(plain))


@pytest.mark.parametrize("found_by", ["link", "build ID", "name"])
def test_separate_file(found_by, plain, copy, code_of, tmp_path):
    key = Module(plain).key
    name = {"link": "symbols", "build ID": f"far/.build-id/{key[:2]}/{key[2:]}.debug", "name": "far/a/b/app.debug"}
    debug = tmp_path / name[found_by]
    debug.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", copy, debug, cwd=tmp_path)
    run("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug}"] * (found_by == "link"), copy, cwd=tmp_path)
    code = code_of(copy, SearchDir(str(tmp_path / "far"), "sym", recursive=found_by == "name"))
    assert facts(code) == facts(code_of(plain))
    assert "main" in code.functions.symbol


def test_stripped_and_with_another_builds_debug_file(copy, build, code_of, tmp_path):
    shutil.copy(build(SOURCE, "-gdwarf-4", "-O1"), tmp_path / "app.debug")
    run("strip", copy, cwd=tmp_path)
    code = code_of(copy)
    assert "-g" in notes(code)
    assert set(code.regions.file) == {""}
    assert all(name.startswith("app+0x") for name in code.regions.name[code.regions.kind == "loop"])
    assert len(set(code.loops.scope)) == len(code.loops) > 5


def test_lines_are_those_that_pyelftools_reads(plain):
    with plain.open("rb") as file:
        dwarf = ELFFile(file).get_dwarf_info()
        entries = dwarf.line_program_for_CU(next(dwarf.iter_CUs())).get_entries()
        states = [entry.state for entry in entries if entry.state]
    ends = {state.address for state in states if state.end_sequence}
    expected = [(s.address, s.line, s.column, bool(s.is_stmt)) for s in states if s.address not in ends]
    rows = next(DebugInfo(plain).units()).lines.between(0, 1 << 32)
    assert sorted(expected) == sorted((row.address, *row[2:]) for row in rows if row.address not in ends)


def test_damage_loses_names_but_no_code(plain, code_of, tmp_path):
    with plain.open("rb") as file:
        sections = [each.header for each in ELFFile(file).iter_sections() if each.name.startswith(".debug")]
    intact, dice, noted = code_of(plain), random.Random(1), set()
    for attempt, section in enumerate(sections * 3):
        data = bytearray(plain.read_bytes())
        for _ in range(10 ** (attempt // len(sections))):
            data[section.sh_offset + dice.randrange(section.sh_size)] = dice.randrange(256)
        (damaged := tmp_path / f"app{attempt}").write_bytes(data)
        code = code_of(damaged)
        assert code.instructions.address.tolist() == intact.instructions.address.tolist()
        noted.add(notes(code))
    assert any("damaged" in note for note in noted)


def test_a_fault_of_our_own_is_not_blamed_on_the_debug_information(build, code_of, monkeypatch):
    monkeypatch.setattr("tui_advisor.binary.source.text.Text.trips", lambda *_: {}["trips"])
    code = code_of(build(SOURCE, "-O1"))
    assert "a fault in tui-advisor" in notes(code) and "KeyError('trips')" in notes(code)
    assert "damaged" not in notes(code)
    assert len(code.loops)


def test_the_cache_gives_the_same_map_until_the_source_changes(build, code_of, tmp_path, monkeypatch):
    monkeypatch.setattr(codemap, "_WORTH_CACHING", 0)
    source = Path(shutil.copy(SOURCE, tmp_path))
    program = build(source)
    first = facts(code_of(program))
    with monkeypatch.context() as patch:
        patch.setattr(codemap, "FunctionMap", None)
        assert facts(code_of(program)) == first
    source.unlink()
    assert facts(code_of(program)) != first
