/* At -O3 the compiler traces `width`, unrolls the innermost loop and hoists its loads. A kernel's cannot. */
#include <stdio.h>
#include <stdlib.h>

static void nearest(int n, int kinds, int width, const float *row, const float *kind, float *distance) {
    for (int i = 0; i < n; i++) { /* @nearest */
        float least = 1e30f;
        for (int k = 0; k < kinds; k++) {
            float sum = 0;
            for (int d = 0; d < width; d++)
                sum += row[i * width + d] * kind[k * width + d];
            least = sum < least ? sum : least;
        }
        distance[i] = least;
    }
}

__attribute__((noinline)) void spread(int n, const int *cell, double *field) {
    for (int i = 0; i < n; i++) { /* @spread */
        int at = cell[i];
        field[at] += 0.25;
        field[at + 1] += 0.75;
    }
}

int main(int argc, char **argv) {
    int n = 200000 * argc, *cell = malloc(n * sizeof *cell);
    float *row = calloc(12 * n, sizeof *row), *kind = calloc(12 * 100, sizeof *kind), *distance = malloc(n * 4);
    double *field = calloc(1001, sizeof *field);
    for (int i = 0; i < n; i++)
        row[12 * i] = kind[i % 1200] = cell[i] = i * 37 % 1000;
    nearest(n, 100, 12, row, kind, distance);
    for (int step = 0; step < 200; step++)
        spread(n, cell, field);
    printf("%g %g\n", distance[n / 2], field[7]);
}
