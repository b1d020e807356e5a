/* 32-bit integer work: many rounds of mixing for each key. */
#include "../case.h"

#define N 2000000
#define ROUNDS 100

static void stretch(int n, int rounds, const uint32_t *key, uint32_t *digest)
{
    for (int i = 0; i < n; i++) { /* @region */ /* @kernel */
        uint32_t h = key[i];
        for (int r = 0; r < rounds; r++) {
            h = (h ^ h >> 16) * 0x85ebca6bu;
            h = (h ^ h >> 13) * 0xc2b2ae35u + r;
        }
        digest[i] = h;
    }
}

int main(void)
{
    uint32_t *key = (uint32_t *)malloc(N * sizeof *key);
    uint32_t *digest = (uint32_t *)malloc(N * sizeof *digest);
    for (int i = 0; i < N; i++)
        key[i] = 4e9 * rnd();
    for (int i = 0; i < N; i++)
        digest[i] = 1;

    double start = now();
    stretch(N, ROUNDS, key, digest);
    double elapsed = now() - start;

    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += (double)digest[i] * (1 + i % 8);
    report(sum, elapsed);
    free(key);
    free(digest);
    return 0;
}
