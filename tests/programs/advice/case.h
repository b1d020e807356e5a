/* Each case is compiled twice, as it is and with -DMENDED, and RUN names its entry. Its first lines are read by
   cases.py: the advice it earns, its flags, the flags of its mended twin, and repeats that take about 0.1 s. */
#include <math.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline, noclone)) static
/* Keeps the compiler from merging or dropping repeats. */
#define USED(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

/* Zeroed and already paged in, with a length that the compiler cannot see. */
void *array(size_t bytes);
int opaque(int value);
void start_clock(void);
