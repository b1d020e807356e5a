"""The compiled libraries must load on the glibc 2.28 of RHEL 8 clusters, wherever they were built."""

from pathlib import Path

from elftools.elf.elffile import ELFFile

import tui_advisor

PART_OF_GLIBC = {"libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1", "ld-linux-x86-64.so.2"}


def test_the_libraries_need_only_glibc_2_28(can_collect):
    libraries = list(Path(tui_advisor.__file__).parent.rglob("*.so"))
    assert libraries
    faults = []
    for library in libraries:
        with library.open("rb") as file:
            elf = ELFFile(file)
            needed = {tag.needed for tag in elf.get_section_by_name(".dynamic").iter_tags("DT_NEEDED")}
            faults += [(library.name, name) for name in needed - PART_OF_GLIBC]
            for _, versions in elf.get_section_by_name(".gnu.version_r").iter_versions():
                for version in versions:
                    number = version.name.removeprefix("GLIBC_").split(".")
                    if not number[0].isdecimal() or tuple(map(int, number)) > (2, 28):
                        faults.append((library.name, version.name))
    assert not faults
