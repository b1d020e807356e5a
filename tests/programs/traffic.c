/* Kernels whose cache traffic is hard to guess. Usage: traffic REPEATS */
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline, noclone)) static void

KERNEL triad(int n, double *restrict a, const double *b, const double *c) {
    for (int i = 0; i < n; i++)
        a[i] = b[i] + 3 * c[i];
}

KERNEL stencil(int n, double *restrict out, const double *in) {
    for (int z = 1; z < n - 1; z++)
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++) {
                long at = ((long)z * n + y) * n + x;
                out[at] = in[at - 1] + in[at + 1] + in[at - n] + in[at + n] + in[at - n * n] + in[at + n * n];
            }
}

KERNEL columns(int n, double *restrict out, const double *in) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            out[i * n + j] = in[j * n + i];
}

KERNEL conflicts(int n, double *restrict out, const double *in) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            out[i * n + j] = 2 * in[j * n + i];
}

KERNEL multiply(int n, double *restrict c, const double *a, const double *b) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}

KERNEL tiled(int n, int tile, double *restrict out, const double *in) {
    for (int top = 0; top < n; top += tile)
        for (int left = 0; left < n; left += tile)
            for (int i = top; i < top + tile; i++)
                for (int j = left; j < left + tile; j++)
                    out[i * n + j] = in[j * n + i];
}

KERNEL fields(int n, double *particles) {
    for (int i = 0; i < n; i++)
        particles[20 * i] += particles[20 * i + 1];
}

KERNEL lookup(int n, double *restrict out, const double *table, const int *index) {
    for (int i = 0; i < n; i++)
        out[i] = table[index[i]];
}

KERNEL sparse(int rows, double *restrict y, const double *x, const double *value, const int *start, const int *column) {
    for (int row = 0; row < rows; row++) {
        double sum = 0;
        for (int at = start[row]; at < start[row + 1]; at++)
            sum += value[at] * x[column[at]];
        y[row] = sum;
    }
}

/* The second loop finds the row that the first has just read. */
KERNEL twice(int n, double *restrict y, const double *a, const double *x) {
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int j = 0; j < n; j++)
            sum += a[i * n + j] * x[j];
        for (int j = 0; j < n; j++)
            y[j] += a[i * n + j] * sum;
    }
}

/* The early rows of a triangle fit in a cache, and the late ones do not. */
KERNEL triangle(int n, double *restrict out, const double *in) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++)
            out[j] += in[j];
}

static double *numbers(int n) {
    double *values = aligned_alloc(64, n * sizeof *values);
    for (int i = 0; i < n; i++)
        values[i] = i % 7;
    return values;
}

int main(int argc, char **argv) {
    int one = argc - 1, n = one * 1000000, rows = n / 10;
    double *a = numbers(n), *b = numbers(n), *c = numbers(n), *table = numbers(n / 8), *x = numbers(rows + 64);
    int *index = malloc(n * sizeof *index), *column = malloc(n * sizeof *column);
    int *start = malloc((rows + 1) * sizeof *start);
    unsigned random = 1;
    for (int i = 0; i < n; i++)
        index[i] = ((random = random * 1664525 + 1013904223) >> 8) % (n / 8);
    start[0] = 0;
    for (int row = 0; row < rows; row++) {
        start[row + 1] = start[row] + 8 + row % 5;
        for (int at = start[row]; at < start[row + 1]; at++)
            column[at] = row + index[at] % 64;
    }
    for (int repeat = atoi(argv[1]); repeat > 0; repeat--) {
        triad(n, a, b, c);
        stencil(one * 100, a, b);
        columns(one * 1000, c, b);
        conflicts(one * 256, a, b);
        multiply(one * 200, c, a, b);
        tiled(one * 1000, one * 40, a, b);
        fields(n / 20, c);
        lookup(n, a, table, index);
        sparse(rows, c, x, b, start, column);
        twice(one * 1000, table, b, x);
        triangle(one * 3000, a, b);
    }
    printf("%g\n", a[5] + c[5]);
    return 0;
}
