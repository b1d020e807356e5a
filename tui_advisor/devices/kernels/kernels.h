#ifndef KERNELS_H
#define KERNELS_H
#include <stddef.h>

/* Goes `repeats` times over a block whose size is a multiple of 2 KiB. Returns the operations done or bytes moved. */
typedef double kernel(char *block, size_t bytes, long repeats);

/* NULL if there is no such kernel in that instruction set. */
kernel *find_kernel(const char *isa, const char *name);
#endif
