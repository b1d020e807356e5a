"""What the memory pass saw in one thread of one process image.

The pass follows some iterations access by access and lets the others run at full speed: a *gap*. The first iteration
of a loop entry is always followed, so only gaps in enclosing loops hide entries. Trips and steps are those of machine
loops: divide a step by the loop's `factor` for the step of one source iteration. Columns named after a table hold
its rows, or -1.
"""

from dataclasses import dataclass

from tui_advisor.project.tables import Bool, Int, Table, Tables, Text, added_later


@dataclass
class Contexts(Table):
    """The tree of calls and machine loops. Row 0 is the thread's root, and parents come first."""

    parent: Int
    address: Int  # function, or loop header
    site: Int  # the calling instruction in the parent; for a callback, the call into the library; 0 for a loop
    is_loop: Bool
    entries: Int  # that were seen
    trips: Int  # of those entries, gaps included
    least_trips: Int
    most_trips: Int
    followed: Int  # trips that were followed, at least in part
    whole: Int  # trips with no gap inside
    whole_pairs: Int  # whole trips that directly followed a whole trip
    whole_entries: Int  # entries with no gap at all


@dataclass
class Accesses(Table):
    """An instruction's reads, or its writes, in one context. Calls to memcpy, fwrite and their kin are accesses too."""

    context: Int
    instruction: Int
    write: Bool
    size: Int  # bytes; one element of a gather, and the last length of a call
    seen: Int
    last: Int  # the last data address seen
    last_object: Int
    time: Int = added_later(0)  # orders the accesses by when they were last seen


@dataclass
class Steps(Table):
    """How an access's first address in a trip moves from trip to trip, for each loop around it, callers' too."""

    access: Int
    context: Int
    step: Int  # bytes; the commonest
    agreeing: Int  # moves of that size
    differing: Int  # other moves. Both are 0 where no move was seen
    last_trip: Int  # the trip, from 0, in which the access's `last` address was seen
    last_entry: Int  # and a stamp of that entry, equal for accesses seen in the same one


@dataclass
class Objects(Table):
    kind: Text  # "heap", "static", "stack", "mapped", or "other": small heap blocks and thread-local data
    name: Text  # in the source, where it is known
    site: Int  # the allocating call; for a stack frame, its function
    context: Int  # of the allocation
    size: Int  # bytes; the most that were live at once
    blocks: Int  # above 1, a pool of many blocks from one site, in which offsets mean nothing


@dataclass
class Touches(Table):
    """The objects that an access was seen in. Frame slots have none."""

    access: Int
    object: Int
    low: Int  # offsets of the first byte seen and of the one past the last; gaps may have gone further
    high: Int
    seen: Int


@dataclass
class Flows(Table):
    """An object was written in one context and, with no other write to it between, was touched in another."""

    object: Int
    writer: Int  # context; -1 where nothing was seen to write it since it was allocated or loaded
    toucher: Int  # context
    write: Bool  # the toucher wrote; whether it replaced all of the object is not judged here
    common: Int  # innermost context that stayed entered from the write to the touch
    count: Int  # followed trips (or calls) of `common` in which it happened


@dataclass
class Conflicts(Table):
    """Two trips of one entry of a loop used the same bytes, and private copies would not have kept them apart."""

    context: Int
    # "raw", "war", "waw"; "reduction" for updates by one operator; "private" for reused scratch storage. "within" is
    # between the lanes of one trip, and "beside" between an innermost loop and code beside it, in the context around.
    kind: Text
    earlier: Int  # instruction
    later: Int
    object: Int
    offset: Int
    distance: Int  # least trips between the two; 0 if unknown
    count: Int
    certain: Bool  # seen at least once with no gap that could have hidden a write which makes it harmless


@dataclass
class AddressSamples(Table):
    """Consecutive addresses of irregular accesses, in runs of up to 1,024, in the order they were made."""

    access: Int
    address: Int
    trip: Int  # of the innermost loop
    outer_trip: Int  # of the loop around that


@dataclass
class TripSamples(Table):
    """Trip counts of consecutive entries of a loop, in runs. Those of a loop that varies are spread over the run."""

    context: Int
    trips: Int
    outer_trip: Int


@dataclass
class Covered(Table):
    """The blocks that were followed at least once in each context."""

    context: Int
    block: Int


@dataclass
class TraceShard(Tables):
    contexts: Contexts
    accesses: Accesses
    steps: Steps
    objects: Objects
    touches: Touches
    flows: Flows
    conflicts: Conflicts
    address_samples: AddressSamples
    trip_samples: TripSamples
    covered: Covered
