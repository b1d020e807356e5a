"""Figures of the model that no data sheet gives. All come from benchmarks/offload-cases/micro.cu on an H100.

benchmarks/offload_fit.py reports how well they fit those microbenchmarks, and can fit them again.
"""

SECTOR, CHUNK, LINE, PAGE = 32, 64, 128, 256  # bytes: a cache's fetch, a memory burst, a cache's tag, a memory stripe

# Read straight off one microbenchmark each.
EMPTY_KERNEL_S = 0.83e-6
KERNEL_GAP_S = 1.0e-6  # between kernels that are already queued
STAGING_BYTES = 1 << 20  # of a copy to pageable memory: this much crosses before the host starts to unpack it
DISPATCH_CLOCKS = 158  # for a unit to start one block
LINES_PER_L1_CLOCK = 4
L2_LINE_CLOCKS = 2  # for a unit to ask for any part of a line
L2_STORE_LINE_CLOCKS = 3.9
L2_FULL, L2_SPENT = 0.66, 0.95  # working set over capacity: where misses begin, and where all accesses miss
ATOMIC_CLOCKS = 3.05  # for a unit to send one update
ATOMIC_WORD_CLOCKS = {True: 3.47, False: 1.45}  # between updates of one word: real, and integer
ATOMIC_LINE_CLOCKS = 5.6  # between updates of one line among many
ATOMIC_FEW_LINES_CLOCKS = 0.52  # between any two updates, where only a few lines are in use

# Fitted together.
OVERLAP = 2.46  # the bounds combine as a norm of this order: 1 would be their sum, and infinity the largest
TURNOVER_CLOCKS = 425.0  # between the end of a block and the start of the one that takes its place
START_CLOCKS = 259.0
THREAD_SLOTS = 33.0  # to find a thread's index and test it
ADDRESS_SLOTS = 0.6
TRIP_SLOTS = 1.4
LOOP_SLOTS = 41.0  # to enter a pipelined loop and finish its odd trips
LOOP_WAITS = 1.4  # the waits for loads that those odd trips add
WORDS_IN_FLIGHT = 12.6  # that a thread loads ahead in a pipelined loop
L1_FULL, L1_SPENT = 1.0, 3.3
BLOCK_SHARING = 0.74  # of the lines that blocks on one unit have in common, the share fetched only once
L2_RANDOM = 0.52  # the share of the last level that serves random accesses
L2_STORE_COST = 2.5  # of a sector, over a load's
PIECEMEAL_COST = 0.5  # more for a store that fills part of a sector which is not yet in the last level
READ_PAGE_BYTES = 101.0  # the bandwidth that a lone read uses up
WRITE_LINE_BYTES = 86.0
WRITE_PAGE_BYTES = 224.0
