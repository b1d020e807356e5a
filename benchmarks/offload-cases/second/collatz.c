/* 64-bit integer work with very uneven trip counts. */
#include "../case.h"

#define N 1200000

static void orbits(int n, const uint64_t *first, int *length)
{
    for (int i = 0; i < n; i++) { /* @region */ /* @kernel */
        uint64_t x = first[i];
        int count = 0;
        while (x != 1) {
            x = x & 1 ? 3 * x + 1 : x >> 1;
            count++;
        }
        length[i] = count;
    }
}

int main(void)
{
    uint64_t *first = (uint64_t *)malloc(N * sizeof *first);
    int *length = (int *)malloc(N * sizeof *length);
    for (int i = 0; i < N; i++)
        first[i] = 2 + 1e9 * rnd();
    for (int i = 0; i < N; i++)
        length[i] = -1;

    double start = now();
    orbits(N, first, length);
    double elapsed = now() - start;

    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += length[i] * (1 + i % 8);
    report(sum, elapsed);
    free(first);
    free(length);
    return 0;
}
