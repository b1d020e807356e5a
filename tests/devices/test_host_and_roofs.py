import json
import platform
from dataclasses import replace

import pytest

from tui_advisor.devices import benchmark
from tui_advisor.devices.host import Cache, describe_host, spare_memory
from tui_advisor.devices.roofs import Machine

MIB = 1 << 20


@pytest.fixture
def server(tmp_path):
    """Two sockets, each of two cores with two threads."""

    def write(path, text):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(f"{text}\n")

    write("proc/cpuinfo", "model\t\t: 85\nmodel name\t: Xeon 9000\nflags\t\t: sse2 avx avx2 fma avx512f avx512bw")
    write("proc/meminfo", "MemTotal: 9000000 kB\nMemAvailable:   8000000 kB")
    write("proc/driver/nvidia/gpus/0000:01:00.0/information", "Model: \t\t NVIDIA H100 80GB HBM3\nIRQ: 16")
    for cpu in range(8):
        folder, core, socket = f"sys/devices/system/cpu/cpu{cpu}", cpu // 2, cpu // 4
        write(f"{folder}/topology/thread_siblings_list", core)
        caches = [
            (1, "Data", 32, core),
            (1, "Instruction", 32, core),
            (2, "Unified", 1024, core),
            (3, "Unified", 65536, socket),
        ]
        for index, (level, kind, size, sharers) in enumerate(caches):
            for name, value in {"level": level, "type": kind, "size": f"{size}K", "shared_cpu_list": sharers}.items():
                write(f"{folder}/cache/index{index}/{name}", value)
    return tmp_path, write


def test_facts_follow_the_affinity(server):
    root, _ = server
    host = describe_host(root, set(range(8)))
    assert (host.cpu, host.threads, host.cores, host.isa) == ("Xeon 9000", 8, 4, "AVX-512")
    assert host.caches == (Cache(1, 32 << 10, 64, 4), Cache(2, MIB, 64, 4), Cache(3, 64 * MIB, 64, 2))
    assert host.gpus == ("NVIDIA H100 80GB HBM3",)
    one_core = describe_host(root, {2, 3})
    assert (one_core.threads, one_core.cores, one_core.caches[2].instances) == (2, 1, 1)


def test_cgroup_limits_of_both_versions(server):
    root, write = server
    write("proc/self/cgroup", "0::/job/step")
    write("sys/fs/cgroup/job/step/cpu.max", "max 100000")
    write("sys/fs/cgroup/job/cpu.max", "250000 100000")
    write("sys/fs/cgroup/job/memory.max", 512 * MIB)
    assert (describe_host(root, set(range(8))).threads, spare_memory(root)) == (3, 512 * MIB)
    write("proc/self/cgroup", "3:cpu,cpuacct:/docker/unseen")
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", 200000)
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", 100000)
    assert describe_host(root, set(range(8))).threads == 2


def test_working_sets_fit_their_own_level_alone(server, monkeypatch):
    monkeypatch.setattr(benchmark, "spare_memory", lambda: 64 << 30)
    sizes = benchmark.working_sets(describe_host(server[0], set(range(8))), 8)
    assert 2 * sizes["L1"] < 32 << 10 < 2 * sizes["L2"] < MIB < 2 * sizes["L3"] < 32 * MIB
    assert 4 * sizes["DRAM"] >= 4 * 64 * MIB


@pytest.fixture
def machine(can_collect):
    return benchmark.this_machine()


def test_measured_roofs(machine):
    roofs = {roof.name: roof for roof in machine.at(1)}
    assert {"DRAM", "Scalar Add", "DP Vector Add", "SP Vector Add", "Int32 Vector Add"} <= set(roofs)
    assert ("DP Vector FMA" in roofs) == (machine.host.isa in ("AVX2", "AVX-512"))
    assert all(1e8 < roof.value < 1e13 for roof in roofs.values())
    assert 0 < roofs["DRAM"].read_only <= roofs["DRAM"].value
    assert (
        machine.peak("f64", 1) <= machine.peak("f64", 10_000) <= 1.001 * machine.host.threads * machine.peak("f64", 1)
    )
    assert Machine.from_json(json.loads(json.dumps(machine.to_json()))) == machine


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the kernels are x86-64")
def test_kernels_of_each_narrower_instruction_set_run(machine):
    names = ["SSE", "AVX", "AVX2", "AVX-512"]
    for isa in names[: names.index(machine.host.isa) + 1]:
        bench = benchmark.Bench(replace(machine.host, isa=isa), 1)
        assert all(bench.rate(kernel, 4096, slices=1) > 0 for kernel in ("load", "load4", "update", "axpy", "add_i8"))
        assert (bench.rate("fma_f32", slices=1) > 0) == (isa in names[2:])


def test_only_a_quiet_measurement_is_cached(machine, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    measurements = [replace(machine, under_load=loaded) for loaded in (False, False, True)]
    monkeypatch.setattr(benchmark, "measure_machine", lambda host: measurements.pop())
    assert [benchmark.this_machine().under_load for _ in range(3)] == [True, False, False]
    assert len(measurements) == 1
    next(tmp_path.rglob("roofs-*.json")).write_text('{"host": 3')
    assert benchmark.this_machine().roofs == machine.roofs
    assert not measurements
