"""What can be read from a program's files: ELF, DWARF, control flow and loop nests."""
