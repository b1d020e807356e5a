"""What the counting pass saw in one process image, summed over its threads."""

from dataclasses import dataclass

from tui_advisor.project.tables import Int, Table, Tables


@dataclass
class Copies(Table):
    """Instrumented copies. A function has one shared copy, and private ones that each serve a single call path."""

    function: Int
    caller: Int  # row of the copy that this one is private to; -1 for the shared copy
    entries: Int


@dataclass
class Calls(Table):
    """Direct calls and tail calls between copies.

    A shared copy's entries beyond these came through pointers, from other modules or from uninstrumented code.
    A recursive call leads back to a copy on its own path.
    """

    copy: Int
    site: Int  # instruction
    callee: Int  # row of a copy
    count: Int


@dataclass
class Runs(Table):
    """How often each block and edge ran. Zeros are left out."""

    copy: Int
    source: Int  # block
    target: Int  # block; 0 where the row counts the block `source` and not an edge
    count: Int


@dataclass
class Amounts(Table):
    """Work that varies from one run of an instruction to the next, summed over its runs."""

    copy: Int
    instruction: Int
    lanes: Int  # active lanes of a masked instruction; -1 for any other
    loaded: Int  # bytes read by a string instruction, or by a call to memcpy and its kin
    stored: Int


@dataclass
class CountsShard(Tables):
    copies: Copies
    calls: Calls
    runs: Runs
    amounts: Amounts
