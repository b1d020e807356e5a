/* Loops whose variables need copies that start or end in different ways. Each is marked with its clauses. */
#include <math.h>
#include <stdio.h>

#define N 200000
#define ALONE __attribute__((noinline, noclone)) static double
double a[N], b[N], shared;

ALONE array_read_later(int n) {
    double w[8];
    for (int i = 0; i < n; i++) { /* firstprivate(w) lastprivate(w) */
        for (int k = 0; k < 8; k++)
            w[k] = sqrt(a[i] + k);
        b[i] = w[i * 3 & 7];
    }
    return w[3];
}

ALONE array_in_registers(int n) {
    double w[3] = {0, 0, 5};
    for (int i = 0; i < n; i++) { /* firstprivate(w) */
        w[0] = sin(a[i]);
        w[1] = w[0] * 2;
        b[i] = w[0] * w[1] + w[2];
    }
    return 0;
}

ALONE structure(int n) {
    struct { double x, y; } p = {0, 3};
    for (int i = 0; i < n; i++) { /* firstprivate(p) lastprivate(p) */
        p.x = cos(a[i]);
        b[i] = exp(p.x * p.y);
    }
    return p.x;
}

ALONE scalars_read_later(int n) {
    double t = 0, u;
    int i, j;
    for (i = 0; i < n / 100; i++) /* private(u) lastprivate(j, t, i) */
        for (j = 0; j < 100; j++) {
            u = sin(a[i] + j);
            b[i * 100 + j] = t = u * u;
        }
    return t + i + j;
}

ALONE global(int n) {
    for (int i = 0; i < n; i++) { /* lastprivate(shared) */
        shared = cos(a[i]);
        b[i] = shared * exp(shared);
    }
    return 0;
}

ALONE never_set(int n, int mode) {
    double scale = 2;
    for (int i = 0; i < n; i++) { /* firstprivate(scale) lastprivate(scale) */
        if (mode)
            scale = a[i];
        b[i] = exp(scale * a[i] * 1e-6);
    }
    return 0;
}

static void show(double result) {
    double sum = 0;
    for (int i = 0; i < N; i++)
        sum = 0.999 * sum + b[i];
    printf("%.10g %.10g %.10g\n", result, sum, shared);
}

int main(int count, char **arguments) {
    int n = N + 1 - count;
    for (int i = 0; i < N; i++)
        a[i] = i * 0.37;
    for (int repeat = 0; repeat < 8; repeat++) {
        show(array_read_later(n)), show(array_in_registers(n)), show(structure(n));
        show(scalars_read_later(n)), show(global(n)), show(never_set(n, count - 1));
    }
}
