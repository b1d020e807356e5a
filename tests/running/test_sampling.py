"""The survey's stacks and times, read from its shards."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

from tui_advisor import collect as collect_package
from tui_advisor.project.survey import SurveyShard


class Stacks:
    def __init__(self, profile):
        code = profile.result.code
        self.result, self.regions = profile.result, profile.regions
        self.rows = []
        for _, shard in self.result.shards("survey", SurveyShard):
            rows = code.instructions.address.searchsorted(shard.frames.address, "right") - 1
            symbols = code.functions.symbol[code.functions.address.searchsorted(code.instructions.function[rows])]
            paths = []
            for frame, symbol in zip(shard.frames.rows(), symbols, strict=True):
                name = symbol.partition(".")[0] if frame.address else "?"
                paths.append([*(paths[frame.parent] if frame.parent >= 0 else []), name])
                self.rows.append((paths[-1], frame))

    def total(self, *path, of="cpu_s"):
        """Over the stacks that have these functions in this order."""

        def has(stack):
            names = iter(stack)
            return all(name in names for name in path)

        return sum(getattr(frame, of) for stack, frame in self.rows if has(stack))


@pytest.fixture(scope="module")
def hard_stacks(build, collect):
    plugins = [build("running/plugin.c", "-shared", "-fPIC", f"-DNAME={n}_plugin") for n in ("first", "second")]
    return Stacks(collect(build("running/stacks.c", "-Wl,-z,now"), *plugins))


@pytest.mark.parametrize(
    "path",
    [
        "main descend below_recursion",
        "main branch",
        "main realign below_alignment",
        "main call_for_a_while without_tables",
        "main call_for_a_while only_a_label",
        "main call_for_a_while with_large_frame",
        "main call_generated call_for_a_while ?",
        "main signal_self on_signal in_handler",
        "in_coroutine",
        "main call_plugin first_plugin",
        "main call_plugin second_plugin",
    ],
)
def test_time_is_under_the_right_callers(hard_stacks, path):
    assert hard_stacks.total(*path.split()) == approx(0.05, abs=0.025)


def test_long_system_calls_are_charged_to_their_caller(hard_stacks):
    assert hard_stacks.total("main", "in_kernel") > 0.08


def test_short_system_calls_are_not_charged_to_the_code_after_them(hard_stacks):
    assert hard_stacks.total("short_calls") > 0.25 * hard_stacks.total("alternate") > 0.04


def test_page_faults_are_not_charged_to_the_code_after_them(hard_stacks):
    assert hard_stacks.total("faults") > 0.7 * hard_stacks.total("after_faults") > 0.05  # truly 1.3 or more


def test_code_behind_a_jump_that_cannot_be_followed_keeps_its_time(hard_stacks):
    assert sum(each.self_s for each in hard_stacks.regions.values() if each.name == "interprets") > 0.025


def test_recursion_is_folded(hard_stacks):
    assert max(len(stack) for stack, _ in hard_stacks.rows if {"descend", "branch"} & set(stack)) < 16


@pytest.mark.parametrize("env", [{}, {"TUI_ADVISOR_NO_PERF": "1"}], ids=["perf", "timers"])
def test_the_program_sees_nothing_of_the_sampler(build, collect, env):
    program = build("running/observant.c")
    stacks = Stacks(collect(program, env=env))
    assert stacks.result.main_pass.output == subprocess.run(program, capture_output=True, text=True).stdout
    for function in ("after_closing", "while_blocked", "with_own_handlers"):
        assert stacks.total("main", function) > 0.01
    assert stacks.total(of="elapsed_s") < stacks.result.main_pass.elapsed_s - 0.09  # its sleeps are no one's


def test_many_threads_and_short_ones(build, collect):
    stacks = Stacks(collect(build("running/threads.c", "-pthread"), 2000))
    assert stacks.result.main_pass.output == "status 7\n"
    assert stacks.total("live") >= 0.9 * 256 * 0.001
    assert stacks.total("brief", "in_short_thread") >= 0.5 * 2000 * 0.0001
    assert stacks.total("c11", "in_c11_thread") == approx(0.05, abs=0.025)
    assert max(frame.thread for _, frame in stacks.rows) == 256


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_openmp_workers_hang_under_the_forking_call(build, collect, compiler):
    spinning = {"OMP_WAIT_POLICY": "active", "KMP_USE_YIELD": "0", "OMP_NUM_THREADS": "2"}
    profile = collect(build("running/regions.c", "-fopenmp", compiler=compiler), env=spinning)
    stacks = Stacks(profile)
    assert stacks.result.main_pass.output == "30\n30\n"
    assert stacks.total("main", "light_caller", "region", "share") == approx(0.06, abs=0.025)
    assert stacks.total("main", "heavy_caller", "region", "share") == approx(0.18, abs=0.025)
    assert stacks.total("main", "unbalanced") > stacks.total("slow_thread") + 0.01
    assert profile.imbalance_s > 0.01
    # The spinning worker takes none of their wall time.
    for function in ("slow_thread", "serial_part"):
        assert stacks.total(function, of="elapsed_s") > 0.8 * stacks.total(function)


def test_an_openmp_extension_under_python(build, collect):
    extension = build("running/regions.c", "-fopenmp", "-shared", "-fPIC", name="regions.so")
    script = f"import ctypes; ctypes.CDLL({str(extension)!r}).in_a_window()"
    stacks = Stacks(collect(sys.executable, "-Sc", script, start_paused=True))
    assert stacks.result.main_pass.output == "30\n"
    assert stacks.total("heavy_caller", "region", "share") == approx(0.18, abs=0.025)


def test_each_process_image_has_a_shard(build, collect):
    job = build("running/job.c")
    stacks = Stacks(collect("sh", "-c", f"{job} fork exec {job}; exit 0"))
    images = [image for image in stacks.result.main_pass.images if image.executable == str(job)]
    assert len(images) == 3 and len({image.pid for image in images}) == 2
    assert stacks.result.complete and all(image.complete for image in images)
    assert stacks.total("main", "more_work") > 0.02


def test_the_users_own_preloads_and_sanitizers_still_load(build, collect):
    preload = build("running/plugin.c", "-shared", "-fPIC", "-DNAME=first_plugin")
    result = collect(build("running/job.c", "-fsanitize=address"), env={"LD_PRELOAD": str(preload)}).result
    assert result.main_pass.exit_status == 0
    assert str(preload) in result.document("sampling", dict)["modules"]


def test_the_agents_need_no_more_than_glibc_2_28(can_collect):
    agents = list(Path(collect_package.__file__).with_name("agent").glob("lib*.so"))
    table = subprocess.run(["objdump", "-T", *agents], capture_output=True, text=True, check=True).stdout
    assert not [found for found in re.findall(r"GLIBC_2\.(\d+)\S*\s+(\S+)", table) if int(found[0]) > 28]
