/* A 25-point fp32 wave stencil with a field of speeds. */
#include "../case.h"

#define N 240
#define STEPS 10

static void advance(int n, const float *speed, const float *u, float *v)
{
    for (int k = 4; k < n - 4; k++) /* @kernel */
        for (int j = 4; j < n - 4; j++)
            for (int i = 4; i < n - 4; i++) {
                int c = (k * n + j) * n + i;
                float lap = -8.54f * u[c];
                lap += 1.6f * (u[c - 1] + u[c + 1] + u[c - 1 * n] + u[c + 1 * n] + u[c - 1 * n * n] + u[c + 1 * n * n]);
                lap += -0.2f * (u[c - 2] + u[c + 2] + u[c - 2 * n] + u[c + 2 * n] + u[c - 2 * n * n] + u[c + 2 * n * n]);
                lap += 0.0254f * (u[c - 3] + u[c + 3] + u[c - 3 * n] + u[c + 3 * n] + u[c - 3 * n * n] + u[c + 3 * n * n]);
                lap += -0.00179f * (u[c - 4] + u[c + 4] + u[c - 4 * n] + u[c + 4 * n] + u[c - 4 * n * n] + u[c + 4 * n * n]);
                v[c] = 2 * u[c] - v[c] + speed[c] * lap;
            }
}

int main(void)
{
    float *u = (float *)malloc(N * N * N * sizeof *u);
    float *v = (float *)malloc(N * N * N * sizeof *v);
    float *speed = (float *)malloc(N * N * N * sizeof *speed);
    for (int i = 0; i < N * N * N; i++)
        u[i] = rnd();
    for (int i = 0; i < N * N * N; i++)
        v[i] = u[i];
    for (int i = 0; i < N * N * N; i++)
        speed[i] = 0.02 + 0.02 * rnd();

    double start = now();
    for (int step = 0; step < STEPS; step++) { /* @region */
        advance(N, speed, u, v);
        float *old = u;
        u = v;
        v = old;
    }
    double elapsed = now() - start;

    double sum = 0;
    for (int i = 0; i < N * N * N; i++)
        sum += (double)u[i] * u[i] * (1 + i % 8);
    report(sum, elapsed);
    free(u);
    free(v);
    free(speed);
    return 0;
}
