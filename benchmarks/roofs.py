"""Our roofs beside likwid-bench's kernels of the same kind, at the same working sets, on one thread and on all."""

import re
import subprocess
import time

from tui_advisor.devices.benchmark import this_machine, working_sets

SUFFIXES = {"SSE": "sse", "AVX": "avx", "AVX2": "avx", "AVX-512": "avx512"}


def likwid(kernel, size, threads, unit):
    """The better of two runs."""
    passes = max(4, (4 << 30) // size // (8 if unit == "MFlops" else 1))
    command = ["likwid-bench", "-t", kernel, "-W", f"N:{size * threads}B:{threads}", "-i", str(passes)]
    outputs = (subprocess.run(command, capture_output=True, text=True, check=True).stdout for _ in range(2))
    return max(float(re.search(rf"^{unit}/s:\s*([\d.]+)", output, re.MULTILINE)[1]) for output in outputs) * 1e6


start = time.perf_counter()
machine = this_machine(measure_again=True)
host, isa = machine.host, SUFFIXES[machine.host.isa]
print(f"{host.cpu}, {host.isa}: measured in {time.perf_counter() - start:.1f} s", "under load" * machine.under_load)
print(f"{'Roof':20}{'Threads':>8}{'Ours, G/s':>11}{'likwid':>9}{'Ratio':>7}  Kernel")
for threads in sorted({1, host.threads}):
    roofs, sizes = {roof.name: roof for roof in machine.at(threads)}, working_sets(host, threads)
    rows = [(f"{level} loads", roofs[level].read_only, f"load_{isa}", size, "MByte") for level, size in sizes.items()]
    rows += [(level, roofs[level].value, f"update_{isa}", size, "MByte") for level, size in sizes.items()]
    for name, kernel in (("DP Vector FMA", f"peakflops_{isa}_fma"), ("SP Vector FMA", f"peakflops_sp_{isa}_fma")):
        if name in roofs:
            rows.append((name, roofs[name].value, kernel, sizes["L1"], "MFlops"))
    for name, ours, kernel, size, unit in rows:
        theirs = likwid(kernel, size, threads, unit)
        print(f"{name:20}{threads:8}{ours / 1e9:11.1f}{theirs / 1e9:9.1f}{ours / theirs:7.2f}  {kernel}", flush=True)
