"""Programs behave under the instrumented passes as they do alone, and are still counted."""

import subprocess
import sys

import pytest


def run_all_passes(collect, *command):
    alone = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    profile = collect(*command, analysis="offload")
    for name in ("tripcounts", "memory"):
        assert (name, profile.result.passes[name].exit_status, profile.result.passes[name].output) == (name, 0, alone)
    return profile


def function(profile, name):
    [found] = (each for each in profile.regions.values() if each.kind == "function" and each.name.split("(")[0] == name)
    return found


def iterations(profile, name):
    parent = function(profile, name).id
    return sum(each.iterations for each in profile.regions.values() if each.kind == "loop" and each.parent == parent)


@pytest.fixture(
    scope="module",
    params=[
        ("gcc", "-fexceptions"),
        ("clang", "-DOWN_ALLOCATOR", "-fcf-protection"),
        ("gcc", "-DFAR_DATA", "-mcmodel=medium", "-fno-pie", "-no-pie"),
    ],
    ids=" ".join,
)
def hazards(request, build, collect):
    compiler, *flags = request.param
    return run_all_passes(collect, build("rewriting/hazards.c", "-pthread", *flags, compiler=compiler))


def test_loops_are_counted_through_hazards(hazards):
    expected = {"churn": 30e6, "carry_chain": 5e6, "coroutines": 1e4, "under_signals": 10e6, "sorted": 1e5}
    assert {name: iterations(hazards, name) for name in expected} == expected
    assert function(hazards, "descend").calls == 1001


def test_copies_are_charged_their_bytes(hazards):
    work = function(hazards, "copies").total_work
    assert work.loaded == pytest.approx(10_000, abs=100)
    assert work.stored == pytest.approx(20_000, abs=100)


@pytest.mark.parametrize(("name", "cause"), [("undecodable", "cannot be moved"), ("threaded", "indirect jump")])
def test_code_that_cannot_be_copied_is_named_and_unknown(hazards, name, cause):
    functions = hazards.code.functions
    assert cause in functions.obstacle[functions.symbol == name][0]
    assert function(hazards, name).total_s > 0
    assert function(hazards, name).self_flop is None


@pytest.mark.parametrize(
    "flags", [("g++",), ("clang++",), ("g++", "-static-libgcc", "-static-libstdc++")], ids=" ".join
)
def test_exceptions_cross_copies(build, collect, flags):
    profile = run_all_passes(collect, build("rewriting/throws.cpp", *flags[1:], compiler=flags[0]))
    assert iterations(profile, "digest") == 15_000 * 500 + 5_000 * 1000
    assert iterations(profile, "main") == 20_000


def test_a_library_finds_and_reloads_its_plugin(build, collect):
    source = "rewriting/plugins.c"
    plugin = build(source, "-DPLUGIN", "-shared", "-fPIC", name="libplugin.so")
    library = build(
        source, "-DLIBRARY", "-shared", "-fPIC", f"-Wl,--enable-new-dtags,-rpath,{plugin.parent}", name="libhost.so"
    )
    profile = run_all_passes(collect, build(source, str(library)))
    assert iterations(profile, "work") == 40_000_000
    assert function(profile, "work").calls == 40


def test_a_library_under_python(build, collect):
    plugin = build("rewriting/plugins.c", "-DPLUGIN", "-shared", "-fPIC", name="libplugin.so")
    script = f"import ctypes; print(ctypes.CDLL({str(plugin)!r}).work(150_000_000, 1))"
    profile = run_all_passes(collect, sys.executable, "-S", "-c", script)
    assert iterations(profile, "work") == 150_000_000
