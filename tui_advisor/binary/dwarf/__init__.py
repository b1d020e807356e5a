"""A reader of DWARF 2 to 5 that parses only the units and entries asked for.

pyelftools builds an object for every line row and entry, which alone would use up a command's time on one C++ file.
"""
