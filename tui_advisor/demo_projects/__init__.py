"""Small programs to try the tool on. Each has a folder of sources here, named after it."""

import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tui_advisor.errors import AdvisorError

HERE = Path(__file__).parent
DEFAULT_DEMO = "iso3dfd"


@dataclass(frozen=True)
class Demo:
    name: str
    summary: str
    arguments: tuple[str, ...]  # of the C compiler, run in a copy of the demo's folder
    analyses: tuple[str, ...] = ("offload",)  # as `collect` names them
    sources: str = ""  # its folder, if it shares one
    perspective: str | None = None  # of the explorer, where its passes would not choose it

    @property
    def snapshot(self) -> Path:
        """A result recorded by scripts/record_demos.py, for machines that cannot build or run the demo."""
        return HERE / f"{self.name}.tuiadvisor"


DEMOS = {
    demo.name: demo
    for demo in (
        Demo(
            "iso3dfd", "A 3-D acoustic wave stencil: a clear win on a GPU", ("-O3", "-march=native", "iso3dfd.c", "-lm")
        ),
        Demo(
            "roofline",
            "One kernel in four stages, from a poor layout to the compute roof",
            ("-O3", "-march=native", "roofline.c"),
            perspective="roofline",
        ),
        Demo(
            "three_loops",
            "One loop worth offloading, one ruined by transfers, one with a true dependence",
            ("-O3", "-march=native", "three_loops.c", "-lm"),
        ),
        Demo(
            "threading",
            "A serial program with annotations: a race to mend, an uneven loop, and what OpenMP would gain",
            ("-O2", f"-I{HERE.parent / 'include'}", "threading.c", "-lm"),
            ("suitability",),
        ),
        Demo(
            "iso3dfd-naive",
            "The stencil ported with OpenMP target, copying its fields at every step",
            ("-O2", "-fopenmp", "iso3dfd_target.c", "-lm"),
            sources="iso3dfd_target",
        ),
        Demo(
            "iso3dfd-tuned",
            "The same port, with the fields kept on the device",
            ("-O2", "-fopenmp", "-DRESIDENT", "iso3dfd_target.c", "-lm"),
            sources="iso3dfd_target",
        ),
        Demo(
            "opencl",
            "Heat flow in OpenCL, held up by its own host code: the GPU timeline (needs OpenCL; PoCL will do)",
            ("-O2", "heat.c", "-lOpenCL", "-lm"),
            ("gpu",),
        ),
    )
}


def compiler() -> list[str] | None:
    """$CC, or cc, if it is installed."""
    command = shlex.split(os.environ.get("CC", "")) or ["cc"]
    return command if shutil.which(command[0]) else None


def build_demo(name: str, project: Path) -> list[str]:
    """Compiles the demo inside the project directory, and returns the command that runs it.

    Sources that are already there are kept, so that a user can edit them and run the demo again.
    """
    command = compiler()
    if not command:
        raise AdvisorError(
            "The demo needs a C compiler, and neither $CC nor cc was found.",
            f"Install gcc, or open the recorded result with: tui-advisor demo {name} --recorded",
        )
    folder = project.absolute() / "demo" / name
    folder.mkdir(parents=True, exist_ok=True)
    for source in (HERE / (DEMOS[name].sources or name)).iterdir():
        if not (folder / source.name).exists():
            shutil.copyfile(source, folder / source.name)
    command += ["-g", "-o", name, *DEMOS[name].arguments]
    built = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if built.returncode:
        lines = built.stderr.splitlines() or [f"status {built.returncode}"]
        reason = next((line for line in lines if "error" in line), lines[-1])
        raise AdvisorError(f"The demo did not compile: {reason}", f"See why with: cd {folder} && {shlex.join(command)}")
    return [str(folder / name)]
