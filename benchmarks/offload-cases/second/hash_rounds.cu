// Direct port of hash_rounds.c.
#define TOLERANCE 1e-9
#include "../port.h"

#define N 2000000
#define ROUNDS 100

__global__ void stretch(int n, int rounds, const uint32_t *key, uint32_t *digest)
{
    int i = thread_index();
    if (i >= n)
        return;
    uint32_t h = key[i];
    for (int r = 0; r < rounds; r++) {
        h = (h ^ h >> 16) * 0x85ebca6bu;
        h = (h ^ h >> 13) * 0xc2b2ae35u + r;
    }
    digest[i] = h;
}

static double run()
{
    uint32_t *key = (uint32_t *)malloc(N * sizeof *key);
    uint32_t *digest = (uint32_t *)malloc(N * sizeof *digest);
    for (int i = 0; i < N; i++)
        key[i] = 4e9 * rnd();
    for (int i = 0; i < N; i++)
        digest[i] = 1;

    uint32_t *d_key = device_array<uint32_t>(N);
    uint32_t *d_digest = device_array<uint32_t>(N);

    region_begin();
    copy_in(d_key, key, N);
    LAUNCH(stretch, N, N, ROUNDS, d_key, d_digest);
    copy_out(digest, d_digest, N);
    region_end();

    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += (double)digest[i] * (1 + i % 8);
    free(key);
    free(digest);
    return sum;
}
