"""Checks that a command can be analysed, before anything is run."""

import errno
import hashlib
import os
import platform
import shutil
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path

from tui_advisor.binary.elf import Module
from tui_advisor.errors import AdvisorError
from tui_advisor.project.manifest import Program

_MACHINES = {3: "32-bit x86", 8: "MIPS", 21: "POWER", 22: "IBM Z", 40: "32-bit Arm", 183: "64-bit Arm", 243: "RISC-V"}
_X86_64 = 62
_OTHER_SYSTEMS = {b"MZ": "a Windows program", b"\xcf\xfa\xed\xfe": "a macOS program"}
_REBUILD = "Build it for x86-64 Linux, on this machine or one like it."


def describe_program(command: Sequence[str], cwd: str, environment: Mapping[str, str]) -> Program:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise AdvisorError(
            f"Programs can be analysed only on x86-64 Linux, and this is {platform.machine()} {platform.system()}.",
            "Collect there; its project or snapshot opens here.",
        )
    if not os.path.isdir(cwd):
        raise AdvisorError(f"The working directory {cwd} does not exist.", "Name another with --cwd.")
    return Program(list(command), cwd, _checked_key(command[0], _locate(command[0], cwd, environment)))


def _locate(name: str, cwd: str, environment: Mapping[str, str]) -> Path:
    path = Path(cwd, name)
    if "/" not in name:
        folders = os.pathsep.join(os.path.join(cwd, folder) for folder in os.get_exec_path(environment))
        if found := shutil.which(name, path=folders):
            return Path(found)
        if os.path.isfile(path):
            raise AdvisorError(f"{name} is not on the PATH.", f"Write ./{name} for the one in this directory.")
    if not os.path.exists(path) or not name:
        cure = "Check the name, or build the program first."
        raise AdvisorError(
            f"Cannot find {name}.", "Give the command without quotes around it." if " " in name else cure
        )
    if not path.is_file():
        raise AdvisorError(f"{name} is {'a directory' if path.is_dir() else 'not a file'}.", "Name the executable.")
    return path


def _checked_key(name: str, path: Path) -> str:
    if not os.access(path, os.R_OK):
        raise AdvisorError(f"{name} cannot be read, so its code cannot be analysed.", f"Run: chmod +r {name}")
    with path.open("rb") as file:
        head = file.read(256)
    is_elf, is_script = head.startswith(b"\x7fELF"), head.startswith(b"#!")
    for magic, kind in _OTHER_SYSTEMS.items():
        if head.startswith(magic):
            raise AdvisorError(f"{name} is {kind}.", _REBUILD)
    key = _checked_module(name, path, head).key if is_elf else ""
    if not os.access(path, os.X_OK):
        cure = f"Run: chmod +x {name}" if is_elf or is_script else "Name the compiled program, not its source or input."
        raise AdvisorError(f"{name} is not executable.", cure)
    if is_script and head.partition(b"\n")[0].endswith(b"\r"):
        raise AdvisorError(f"{name} has Windows line ends, so its #! line cannot work.", f"Run: dos2unix {name}")
    return key or hashlib.sha1(path.read_bytes()).hexdigest()


def _checked_module(name: str, path: Path, head: bytes) -> Module:
    machine = int.from_bytes(head[18:20], "big" if head[5:6] == b"\2" else "little")
    if len(head) >= 20 and (machine != _X86_64 or head[4] != 2):
        kind = "32-bit x32" if machine == _X86_64 else _MACHINES.get(machine, f"foreign (ELF machine {machine})")
        raise AdvisorError(
            f"{name} is a {kind} program; only 64-bit x86 can be analysed.",
            "Build it without -m32." if machine == 3 else _REBUILD,
        )
    try:
        module = Module(path)
    except AdvisorError as error:
        raise AdvisorError(error.cause, "Build or copy it again.") from None
    if not any(segment.p_type == "PT_INTERP" for segment in module.segments):
        if not module.elf["e_entry"] or ".so" in path.suffixes:
            raise AdvisorError(f"{name} is a library or an object file.", "Name a program that uses it.")
        raise AdvisorError(f"{name} is statically linked, so the agent cannot be loaded.", "Link it without -static.")
    status = path.stat()
    if (status.st_mode & stat.S_ISUID and status.st_uid != os.getuid()) or (
        status.st_mode & stat.S_ISGID and status.st_gid != os.getgid()
    ):
        raise AdvisorError(f"{name} is set-uid or set-gid, so the agent cannot be loaded.", "Analyse a plain copy.")
    return module


def cannot_start(name: str, error: OSError) -> AdvisorError:
    if error.errno == errno.ENOENT:
        return AdvisorError(
            f"Cannot start {name}: the interpreter or loader that it names does not exist.",
            "Mend its #! line, or build it on this machine.",
        )
    if error.errno == errno.ENOEXEC:
        return AdvisorError(f"{name} is neither a program nor a script with a #! line.", "Name the executable.")
    return AdvisorError(f"Cannot start {name}: {error.strerror}.", "Check that it runs alone.")
