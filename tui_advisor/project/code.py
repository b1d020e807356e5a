"""The code map: what is known of the program's functions without running them.

Made after the survey, for the sampled functions and those they can reach. Later passes instrument the same functions.
Addresses and ids are those of `tui_advisor.addresses`; 0 means none. Each table is sorted by its first column.
"""

from dataclasses import dataclass

from tui_advisor.project.tables import Bool, Float, Int, Table, Tables, Text, added_later

STUBS = "[PLT stubs]"  # the name of the region that holds a module's jumps to other modules
AMOUNT = -1  # in a tally: an instruction's active lanes, or the bytes that its call stored


@dataclass
class Modules(Table):
    tag: Int
    key: Text  # build ID, or a hash of the file
    path: Text
    role: Text  # a `libraries.Role`
    debug_note: Text  # what debug information is missing, or ""


@dataclass
class Functions(Table):
    """Machine functions. A `.cold` part belongs to its function."""

    address: Int
    symbol: Text
    scope: Int
    decoded: Bool  # has rows in `Instructions`; otherwise its one row there stands for all its bytes
    obstacle: Text  # why it cannot be instrumented, or ""


@dataclass
class Regions(Table):
    """Source loops and functions, however many times they were compiled."""

    id: Int
    parent: Int  # lexical
    kind: Text  # "loop" or "function"
    name: Text  # the function's whole demangled name; for a loop, that of the function or lambda it is named after
    module: Int
    file: Text
    line: Int
    end_line: Int
    explicit: Bool  # an OpenMP work-sharing loop


@dataclass
class Scopes(Table):
    """A region's place in one machine function: the function, a source loop, or an inlined function with loops."""

    id: Int
    parent: Int  # 0 for the machine function
    region: Int


@dataclass
class Instructions(Table):
    address: Int
    length: Int
    function: Int
    block: Int
    loop: Int  # header of the innermost machine loop
    scope: Int
    file: Text
    line: Int
    text: Text
    operation: Text  # an `isa.Operation`
    element: Text  # "f32", "f64", "i8" to "i64", or ""
    lanes: Int
    isa: Text  # "" for scalar integer code, else "SSE", "AVX", "AVX2" or "AVX-512"
    flop: Int  # with every lane active
    integer_ops: Int
    loaded: Int  # bytes
    stored: Int
    frame_slot: Bool  # the access is to a fixed place in the function's own frame: a spill or a local scalar
    callee: Int  # of a direct call or tail call within the module
    callee_symbol: Text  # also set for calls to other modules
    variable: Text  # the source's name for the memory it uses, or for what receives a call's result; or ""
    reads: Int  # registers, as a bit mask
    writes: Int


@dataclass
class Loops(Table):
    """Machine loops: the parts of source loops."""

    header: Int
    parent: Int
    scope: Int
    part: Text  # "body", "peel", "remainder" or "version"
    factor: Float  # source iterations in one trip


@dataclass
class Tallies(Table):
    """A scope's calls and iterations, as weighted sums of how often blocks and edges ran. NaN is unknown.

    Rows with a `doubt` say instead how far these figures may be off: by the least of the doubt's sums.
    """

    scope: Int  # or a region, for a copy of it that was unrolled completely and has no scope
    source: Int  # block
    target: Int  # block; 0 counts the block `source` and not an edge, and AMOUNT makes `source` an instruction
    calls: Float
    iterations: Float
    doubt: Int = added_later(0)  # numbered from 1 in each scope
    sum: Int = added_later(0)  # numbered from 0 in each doubt


@dataclass
class Recurrences(Table):
    """Registers and frame slots whose value passes from one trip of a machine loop to the next."""

    loop: Int
    kind: Text  # a `recurrences.Kind`
    operator: Text  # of a reduction
    write: Int  # instruction
    read: Int
    variable: Text


@dataclass
class Roles(Table):
    """Loads and stores whose conflicts mean something other than they seem to."""

    instruction: Int
    # A `recurrences.Role`; "update" for `memory = memory OP x`; and, for one machine loop, "partial" for a store of its
    # reduction's partial results, or "reload" for a load whose value its next trip uses. "lanes" is a vector load of
    # which only some bytes are used: its operator has a 1 or a 0 for each.
    role: Text
    operator: Text
    loop: Int


@dataclass
class InlinedCalls(Table):
    """Stretches of code that came from a call which the compiler inlined. They nest as the calls do."""

    start: Int
    end: Int
    file: Text  # of the call; never a library's header
    line: Int


@dataclass
class CodeMap(Tables):
    modules: Modules
    functions: Functions
    regions: Regions
    scopes: Scopes
    instructions: Instructions
    loops: Loops
    tallies: Tallies
    recurrences: Recurrences
    roles: Roles
    inlined_calls: InlinedCalls
