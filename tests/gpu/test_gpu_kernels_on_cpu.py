"""Offload code that runs on the CPU, and code that is generated at run time."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tui_advisor
from tui_advisor.collect.gpu import routing
from tui_advisor.collect.options import Options

DEMOS = Path(tui_advisor.__file__).with_name("demo_projects")
PROGRAMS = Path(__file__).parents[1] / "programs/gpu"


def hottest(profile, module=None):
    regions = (region for region in profile.regions.values() if module in (None, Path(region.module).name))
    return max(regions, key=lambda region: region.self_s)


def test_an_opencl_kernel_is_modelled_with_its_whole_work_size(collect, build, habits, replay):
    program = build(DEMOS / "opencl/heat.c", "-lOpenCL", "-lm")
    # A survey of the kernel's compilation would take long to read.
    subprocess.run([program, "1"], env=os.environ | routing.kernel_variables(Options(force_cpu=True), {}), check=True)
    profile = collect(program, 20, analysis="offload", force_cpu=True)
    assert hottest(profile, "diffuse.so").name == "diffuse"
    estimates = profile.offload().estimates
    costs = [
        estimates[key].cost for key, region in profile.regions.items() if region.name == "diffuse" and key in estimates
    ]
    [kernel] = next(filter(None, costs)).kernels
    assert (kernel.launches, kernel.threads) == (80, 1024 * 1024)
    [on_h100] = replay("opencl").gpu.summary.kernels
    assert 1 / 3 < (kernel.kernel_s / kernel.launches) / (on_h100.total_s / on_h100.launches) < 3


def test_a_kernel_with_barriers_is_one_kernel(collect, build, habits, replay):
    program = build("gpu/barriers.c", "-lOpenCL")
    collect(program, "sums", 1, analysis="gpu", force_cpu=True)  # compiles it
    profile = collect(program, "sums", 3, analysis="offload", force_cpu=True)
    own = (each for key, each in profile.offload().estimates.items() if profile.regions[key].name == "sums")
    [estimate] = (each for each in own if each.cost)
    [kernel] = estimate.cost.kernels
    assert (kernel.launches, kernel.threads) == (3, 1 << 23)
    assert "barriers" in estimate.assumptions[0]
    on_h100 = replay("barriers-sums").gpu.summary
    assert on_h100.verdict == "gpu-bound"  # though its first launch took 19 ms
    assert 1 / 2 < (kernel.kernel_s / kernel.launches) / (on_h100.kernel_s / on_h100.kernels[0].launches) < 2


def test_a_target_region_is_one_parallel_region(collect, build):
    program = build(DEMOS / "iso3dfd_target/iso3dfd_target.c", "-fopenmp", "-foffload=disable", "-lm")
    environment = {"LIBOMPTARGET_DEVICETYPE": "cpu", "OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    profile = collect(program, 96, 12, analysis="offload", env=environment)
    assert profile.result.main_pass.options["force_cpu"]
    kernel = max(profile.offload().program.cost.kernels, key=lambda kernel: kernel.kernel_s)
    assert (kernel.launches, kernel.threads) == (12, 80**3)


def test_overridden_settings_are_named_and_gpu_drivers_hidden(tmp_path):
    (tmp_path / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
    (tmp_path / "pocl.icd").write_text("libpocl.so.2\n")
    own = {"OCL_ICD_VENDORS": str(tmp_path), "CUDA_VISIBLE_DEVICES": "0", "OMP_TARGET_OFFLOAD": "disabled"}
    own["OCL_ICD_FILENAMES"] = "libnvidia-opencl.so.1:libpocl.so.2"
    variables = routing.kernel_variables(Options(force_cpu=True), own)
    assert variables["OCL_ICD_FILENAMES"] == "libpocl.so.2"
    assert [file.name for file in Path(variables["OCL_ICD_VENDORS"]).iterdir()] == ["pocl.icd"]
    assert "CUDA_VISIBLE_DEVICES" in routing.overrides(variables, own)
    assert "OMP_TARGET_OFFLOAD" not in routing.overrides(variables, own)
    assert not routing.kernel_variables(Options(), own)


def test_generated_code_gets_its_name_lines_counts_and_verdict(collect, build):
    program = build("gpu/jit.c", "-ldl")
    assert any("--profile-jit" in event.text for event in collect(program).result.main_pass.events)
    profile = collect(program, analysis="offload", profile_jit=True)
    loop = hottest(profile)
    assert (loop.kind, loop.name, loop.file, loop.line) == ("loop", "main::Product", "product.dsl", 4)
    assert (loop.iterations, loop.self_flop) == (80_000_000, 0)
    assert profile.dependences[loop.id].verdict == "carried"
    assert profile.offload().settings.hide_taxes


def test_numba(collect, marked):
    pytest.importorskip("numba")
    profile = collect(sys.executable, PROGRAMS / "jitted.py", analysis="offload", profile_jit=True)
    loop = hottest(profile, "[generated code]")
    assert "settle" in loop.name
    assert (loop.kind, Path(loop.file).name, loop.line) == ("loop", "jitted.py", marked("jitted.py", "loop"))
    assert (loop.iterations, loop.self_flop) == (400_000_000, 800_000_000)
    assert profile.dependences[loop.id].verdict == "carried"


@pytest.mark.skipif(not shutil.which("icpx"), reason="DPC++ is not installed")
def test_sycl(collect, build, marked):
    prefix = Path(shutil.which("icpx")).parents[1]
    program = build("gpu/saxpy.cpp", "-fsycl", f"-Wl,-rpath,{prefix}/lib", compiler="icpx")
    profile = collect(
        program, analysis="offload", force_cpu=True, env={"OCL_ICD_VENDORS": f"{prefix}/etc/OpenCL/vendors"}
    )
    loop = hottest(profile, "[generated code]")
    assert "Saxpy" in loop.name
    assert (loop.kind, loop.line) == ("loop", marked("saxpy.cpp", "loop"))
    assert (loop.calls, loop.iterations) == (1 << 16, 20_000 << 16)
    assert profile.regions[loop.parent].iterations == 1 << 16  # the work-items
    summary = profile.gpu.summary
    assert (summary.kernels[0].launches, summary.to_device_bytes, summary.from_device_bytes) == (1, 4 << 16, 2 << 16)
    kernels = profile.offload().program.cost.kernels
    assert [kernel.threads for kernel in kernels] == pytest.approx([1 << 16] * len(kernels))
    assert sum(kernel.launches for kernel in kernels) == pytest.approx(1)
