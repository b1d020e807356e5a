/* One region for each rule of the direct port. The tests find loops by their @names. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 501
#define STEPS 100
#define LONG 300000
#define BINS 256

static void __attribute__((noinline)) relax(int n, const double *u, double *v)
{
    int i, j;
    double around;
    for (i = 1; i < n - 1; i++) /* @relax */
        for (j = 1; j < n - 1; j++) {
            around = u[i * n + j - 1] + u[i * n + j + 1] + u[(i - 1) * n + j] + u[(i + 1) * n + j];
            v[i * n + j] = 0.2 * (around + u[i * n + j]);
        }
}

static double __attribute__((noinline)) stencil(void)
{
    double *u = malloc(N * N * sizeof *u);
    double *v = malloc(N * N * sizeof *v);
    for (int i = 0; i < N * N; i++)
        u[i] = v[i] = i % 17;
    for (int step = 0; step < 4 * STEPS; step++) { /* @steps */
        relax(N, u, v);
        double *old = u;
        u = v;
        v = old;
    }
    double mixed = 0;
    for (int i = 0; i < N * N; i++) /* @serial */
        mixed = 0.99 * mixed + u[i];
    return mixed;
}

static double __attribute__((noinline)) with_host_code(void)
{
    double *heat = malloc(LONG * sizeof *heat);
    double *rate = malloc(LONG * sizeof *rate);
    for (int i = 0; i < LONG; i++)
        heat[i] = 1 + i % 5;
    double last = 0;
    for (int step = 0; step < 20; step++) { /* @exchange */
        for (int i = 0; i < LONG; i++) /* @react */
            rate[i] = exp(-1 / heat[i]);
        for (int i = 1; i < LONG; i++) /* @sweep */
            rate[i] = 0.5 * (rate[i] + rate[i - 1]);
        double total = 0;
        for (int i = 0; i < LONG; i++) { /* @warm */
            heat[i] += 0.01 * rate[i];
            total += heat[i];
        }
        last = 0.5 * last + total;
    }
    return last;
}

static double __attribute__((noinline)) walks(int n)
{
    float *matrix = malloc(n * n * sizeof *matrix);
    float *by_row = calloc(n, sizeof *by_row);
    float *by_column = calloc(n, sizeof *by_column);
    for (int i = 0; i < n * n; i++)
        matrix[i] = i % 3;
    for (int step = 0; step < 10; step++) {
        for (int i = 0; i < n; i++) { /* @rows */
            float total = 0.5f * by_row[i];
            for (int j = 0; j < n; j++)
                total += matrix[i * n + j];
            by_row[i] = total;
        }
        for (int j = 0; j < n; j++) { /* @columns */
            float total = 0.5f * by_column[j];
            for (int i = 0; i < n; i++)
                total += matrix[i * n + j];
            by_column[j] = total;
        }
    }
    return by_row[7] + by_column[9];
}

static double __attribute__((noinline)) histogram(int bins)
{
    unsigned *key = malloc(LONG * sizeof *key);
    int *count = malloc(bins * sizeof *count);
    for (int i = 0; i < LONG; i++)
        key[i] = i * 2654435761u;
    for (int step = 0; step < STEPS; step++) { /* @rounds */
        memset(count, 0, bins * sizeof *count);
        for (int i = 0; i < LONG; i++) { /* @bin */
            key[i] = (key[i] ^ key[i] >> 15) * 0x85ebca6bu;
            count[(key[i] >> 8) % bins] += 1;
        }
    }
    return count[3];
}

static double __attribute__((noinline)) tiny(int n)
{
    double *x = calloc(n, sizeof *x);
    for (int step = 0; step < 1000000; step++) { /* @tiny */
        for (int i = 0; i < n; i++)
            x[i] = 0.999 * x[i] + i;
        __asm__ volatile("" ::: "memory");
    }
    return x[n - 1];
}

int main(int argc, char **argv)
{
    (void)argv;
    printf("%.8e %.8e %.6e %.0f %.8e\n", stencil(), with_host_code(), walks(2047 + argc), histogram(BINS * argc),
           tiny(100 * argc));
    return 0;
}
