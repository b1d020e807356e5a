"""Compiles the C parts. They are plain shared libraries, loaded by LD_PRELOAD or ctypes and never imported."""

import platform
import runpy
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext

AGENT = Path("tui_advisor/collect/agent")
AGENT_SOURCES = runpy.run_path("tui_advisor/collect/agent_sources.py")
FLAGS = ["-std=gnu11", "-O2", "-g0", "-Wall", "-Wextra", "-D_GNU_SOURCE", "-fvisibility=hidden"]
# Bound at once, since signal handlers must not enter the loader. Before glibc 2.34, threads are a library apart.
LINK_FLAGS = ["-Wl,-z,now", "-Wl,--no-as-needed", "-l:libpthread.so.0", "-l:libdl.so.2"]


def library(name, parts, flags=()):
    """Each part is a folder or a file."""
    paths = [path for part in map(Path, parts) for path in (part, *part.glob("*"))]

    def files(pattern):
        return sorted(str(path) for path in paths if path.match(pattern))

    return Extension(
        name, files("*.c"), depends=files("*.h"), extra_compile_args=[*FLAGS, *flags], extra_link_args=LINK_FLAGS
    )


def agent(name, shared=("common",), flags=()):
    extension = library(f"tui_advisor.collect.agent.lib{name}", [AGENT / part for part in (*shared, name)], flags)
    extension.define_macros = [("SOURCES_DIGEST", f'"{AGENT_SOURCES["digest"]()}"')]
    extension.depends = list(map(str, AGENT_SOURCES["SOURCES"]))
    return extension


class AnyPythonWheel(bdist_wheel):
    def get_tag(self):
        return "py3", "none", super().get_tag()[2]


class BuildLibraries(build_ext):
    def build_extensions(self):
        # Python's own link flags may hold a search path into its installation, which programs must not inherit.
        self.compiler.linker_so = [word for word in self.compiler.linker_so if "-rpath" not in word]
        super().build_extensions()

    def get_ext_filename(self, name):
        return name.replace(".", "/") + ".so"


LIBRARIES = [
    library("tui_advisor.devices.libroofs", ["tui_advisor/devices/kernels"], ["-pthread"]),
    library("tui_advisor.devices.liboverheads", ["tui_advisor/devices/openmp"]),
    agent("survey", ("common", "stacks")),
    agent("counts", ("common", "loader")),
    # The tracer runs between two instructions of the program, and keeps only the general registers and the flags.
    agent("trace", ("common", "loader", "marks"), ["-mgeneral-regs-only", "-fno-builtin"]),
    agent("suitability", ("common", "loader", "marks"), ["-mgeneral-regs-only", "-fno-builtin"]),
    agent("jit", ()),
    agent("gpu", ("common", "stacks", "opencl")),
    agent("stand_in", ("common/symbols.c", "opencl")),
]

setup(
    ext_modules=LIBRARIES if platform.machine() == "x86_64" else [],
    cmdclass={"build_ext": BuildLibraries, "bdist_wheel": AnyPythonWheel},
)
