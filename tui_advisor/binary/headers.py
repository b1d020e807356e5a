"""An ELF file's section and segment headers alone. pyelftools' own iterators also parse its hash tables, each time."""

from typing import Any

from elftools.common.utils import struct_parse
from elftools.elf.elffile import ELFFile


def segment_headers(elf: ELFFile) -> list[Any]:
    places = (elf["e_phoff"] + number * elf["e_phentsize"] for number in range(elf.num_segments()))
    return [struct_parse(elf.structs.Elf_Phdr, elf.stream, place) for place in places]


def section_headers(elf: ELFFile) -> list[tuple[str, Any]]:
    """With their names."""
    places = (elf["e_shoff"] + number * elf["e_shentsize"] for number in range(elf.num_sections()))
    headers = [struct_parse(elf.structs.Elf_Shdr, elf.stream, place) for place in places]
    names: Any = elf.get_section(elf.get_shstrndx()) if headers else None
    return [(names.get_string(header.sh_name), header) for header in headers]
