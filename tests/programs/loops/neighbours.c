// Static arrays side by side, reached through addresses outside them and through registers that others use too.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#define N 400
double before[N][N], grid[N][N], after[N][N];

void sweep(int n, int colour) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1 + (i + colour) % 2; j < n - 1; j += 2)
            grid[i][j] = grid[i - 1][j] + grid[i + 1][j] + grid[i][j - 1] + grid[i][j + 1];  // @sweep
}

void shift(double *cells, int n) {
    for (int i = 0; i < n - 1; i++) cells[i] = 0.5 * (cells[i] + cells[i + 1]);  // @shift
}

void wave(float *restrict waves, const float *restrict angles, int n) {
    for (int i = 0; i < n; i++) waves[i] = expf(-angles[i]) * sinf(angles[i]);  // @wave
}

void multiply(int n, double *left, double *right, double *product) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) product[i * n + j] += left[i * n + k] * right[k * n + j];  // @multiply
}

int main(void) {
    float *in = calloc(N * N, 4), *out = malloc(4 * N * N);
    double *product = calloc(N * N, 8);
    for (int t = 0; t < 30; t++) {
        shift(&grid[0][0], N * N);
        wave(out, in, N * N);
        if (t % 10 == 0) fwrite(before, 8, N * N, stdout);
    }
    multiply(N, &before[0][0], &grid[0][0], product);
    for (int i = 0; i < N; i++) printf("%g %g\n", out[i], product[i]);
}
