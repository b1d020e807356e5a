"""Where a program's kernels go: noticing that they go to a GPU, and holding them to the CPU instead."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from tui_advisor.addresses import OFFSET_MASK, stable_id
from tui_advisor.collect.generated import JIT_LIBRARY
from tui_advisor.collect.options import Options
from tui_advisor.errors import AdvisorError
from tui_advisor.libraries import Role
from tui_advisor.project.files import replace_file, writing
from tui_advisor.project.gpu import GpuUse
from tui_advisor.project.result import Result
from tui_advisor.project.survey import SurveyShard

_GPU_DRIVERS = r"lib(cuda\.|nvidia-opencl|amdhip64|amdocl|igdrcl|ze_intel_gpu|RusticlOpenCL|MesaOpenCL)"
_CPU_DRIVERS = r"lib(pocl|intelocl)"
_LEAST_SAMPLES = 3

_ON_CPU = {
    "OMP_TARGET_OFFLOAD": "DISABLED",
    "ACC_DEVICE_TYPE": "host",
    "ONEAPI_DEVICE_SELECTOR": "opencl:cpu",
    "CUDA_VISIBLE_DEVICES": "",
    "HIP_VISIBLE_DEVICES": "-1",
}
# Intel Advisor's guide asks for these, though current runtimes ignore some.
_ASKING_FOR_CPU = {
    "OMP_TARGET_OFFLOAD": "DISABLED",
    "LIBOMPTARGET_DEVICETYPE": "CPU",
    "SYCL_DEVICE_TYPE": "CPU",
    "SYCL_BE": "PI_OPENCL",
}
# Runtimes then keep source lines, and report the code that they generate.
_NAMING_KERNELS = {
    "POCL_LEAVE_KERNEL_COMPILER_TEMP_FILES": "1",
    "CL_CONFIG_USE_VTUNE": "True",
    "NUMBA_ENABLE_PROFILING": "1",
    "INTEL_JIT_PROFILER64": str(JIT_LIBRARY),
    "INTEL_JIT_BACKWARD_COMPATIBILITY": "1",
}


def asks_for_cpu(environment: Mapping[str, str]) -> bool:
    return any(environment.get(name, "").upper() == value for name, value in _ASKING_FOR_CPU.items())


def kernel_variables(options: Options, environment: Mapping[str, str]) -> dict[str, str]:
    """What --force-cpu and --profile-jit set, in every pass."""
    variables = _ON_CPU | _cpu_vendors(environment) | _cpu_filenames(environment) if options.force_cpu else {}
    if options.force_cpu or options.profile_jit:
        flags = f"{environment.get('POCL_EXTRA_BUILD_FLAGS', '')} -g".strip()
        variables |= _NAMING_KERNELS | {"POCL_EXTRA_BUILD_FLAGS": flags}
    return variables


def overrides(variables: Mapping[str, str], environment: Mapping[str, str]) -> str:
    """A sentence on those of the user's settings that give way, if any do."""
    changed = [
        f"{name}={value}" for name, value in variables.items() if environment.get(name, value).upper() != value.upper()
    ]
    return f"These take the place of your own settings: {' '.join(changed)}" if changed else ""


def _cpu_vendors(environment: Mapping[str, str]) -> dict[str, str]:
    """Hides OpenCL's other drivers from its loader."""
    drivers = {}
    for file in sorted(Path(environment.get("OCL_ICD_VENDORS") or "/etc/OpenCL/vendors").glob("*.icd")):
        if file.is_file():
            drivers[file.name] = file.read_bytes()
    kept = {name: text for name, text in drivers.items() if re.search(_CPU_DRIVERS.encode(), text)}
    if kept == drivers:
        return {}
    folder = user_cache_path("tui-advisor") / f"opencl-vendors-{stable_id(kept):x}"
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in kept.items():
            replace_file(folder / name, text)
    return {"OCL_ICD_VENDORS": f"{folder}/"}  # older Khronos loaders, as CUDA's is, add no slash of their own


def _cpu_filenames(environment: Mapping[str, str]) -> dict[str, str]:
    """Khronos's loader takes the drivers that this lists as well."""
    listed = environment.get("OCL_ICD_FILENAMES", "")
    kept = ":".join(name for name in listed.split(":") if re.search(_CPU_DRIVERS, name))
    return {} if kept == listed else {"OCL_ICD_FILENAMES": kept}


def worth_tracing(result: Result) -> bool:
    """Whether the survey met a device's driver. MPI libraries probe for devices by themselves, which does not count."""
    modules = result.code.modules
    tags = [row.tag for row in modules.rows() if re.match(f"{_GPU_DRIVERS}|{_CPU_DRIVERS}", Path(row.path).name)]
    samples = 0
    for _, shard in result.shards("survey", SurveyShard) if tags else ():
        module = shard.frames.address & ~OFFSET_MASK
        driven, probed = np.isin(module, tags).tolist(), np.isin(module, modules.tag[modules.role == Role.MPI]).tolist()
        for row, parent in enumerate(shard.frames.parent.tolist()):
            if parent >= 0:
                driven[row] |= driven[parent]
                probed[row] = probed[parent] if driven[parent] else probed[row] or probed[parent]
        samples += int(shard.frames.samples[np.array(driven, bool) & ~np.array(probed, bool)].sum())
    return samples >= _LEAST_SAMPLES


def ran_on_device(result: Result, options: Options) -> bool:
    """Whether the trace shows that the host's time is that of waiting for kernels, which must not be projected."""
    use = result.document("gpu-use", GpuUse)
    if use and use.gpus and options.force_cpu:
        raise AdvisorError(
            f"Kernels still ran on {use.gpus[0]}, in spite of --force-cpu. Their trace is kept as {result.name}.",
            "The program chooses its device itself: make it choose the CPU.",
        )
    return bool(use and (use.gpus if options.force_cpu or options.profile_jit else use.likely))
