// Direct port of collatz.c.
#define TOLERANCE 1e-9
#include "../port.h"

#define N 1200000

__global__ void orbits(int n, const uint64_t *first, int *length)
{
    int i = thread_index();
    if (i >= n)
        return;
    uint64_t x = first[i];
    int count = 0;
    while (x != 1) {
        x = x & 1 ? 3 * x + 1 : x >> 1;
        count++;
    }
    length[i] = count;
}

static double run()
{
    uint64_t *first = (uint64_t *)malloc(N * sizeof *first);
    int *length = (int *)malloc(N * sizeof *length);
    for (int i = 0; i < N; i++)
        first[i] = 2 + 1e9 * rnd();
    for (int i = 0; i < N; i++)
        length[i] = -1;

    uint64_t *d_first = device_array<uint64_t>(N);
    int *d_length = device_array<int>(N);

    region_begin();
    copy_in(d_first, first, N);
    LAUNCH(orbits, N, N, d_first, d_length);
    copy_out(length, d_length, N);
    region_end();

    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += length[i] * (1 + i % 8);
    free(first);
    free(length);
    return sum;
}
