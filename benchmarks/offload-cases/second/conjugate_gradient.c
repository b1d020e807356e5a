/* Matrix-free conjugate gradients: five kernels a step, two of them reductions that the host needs. */
#include "../case.h"

#define W 1300
#define N (W * W)
#define STEPS 100

static void apply(int n, int w, const double *p, double *q)
{
    for (int i = w; i < n - w; i++) /* @kernel */
        q[i] = 4.01 * p[i] - p[i - 1] - p[i + 1] - p[i - w] - p[i + w];
}

static double dot(int n, const double *a, const double *b)
{
    double total = 0;
    for (int i = 0; i < n; i++) /* @kernel */
        total += a[i] * b[i];
    return total;
}

static void update(int n, double alpha, const double *p, const double *q, double *x, double *r)
{
    for (int i = 0; i < n; i++) { /* @kernel */
        x[i] += alpha * p[i];
        r[i] -= alpha * q[i];
    }
}

static double norm(int n, const double *a)
{
    double total = 0;
    for (int i = 0; i < n; i++) /* @kernel */
        total += a[i] * a[i];
    return total;
}

static void turn(int n, double beta, const double *r, double *p)
{
    for (int i = 0; i < n; i++) /* @kernel */
        p[i] = r[i] + beta * p[i];
}

int main(void)
{
    double *r = (double *)malloc(N * sizeof *r);
    double *p = (double *)malloc(N * sizeof *p);
    double *q = (double *)malloc(N * sizeof *q);
    double *x = (double *)malloc(N * sizeof *x);
    for (int i = 0; i < N; i++)
        r[i] = i < W || i >= N - W ? 0 : rnd();
    for (int i = 0; i < N; i++)
        p[i] = r[i];
    for (int i = 0; i < N; i++)
        q[i] = 0;
    for (int i = 0; i < N; i++)
        x[i] = 0;
    double rho = 0;
    for (int i = 0; i < N; i++)
        rho += r[i] * r[i];

    double start = now();
    for (int step = 0; step < STEPS; step++) { /* @region */
        apply(N, W, p, q);
        double alpha = rho / dot(N, p, q);
        update(N, alpha, p, q, x, r);
        double next = norm(N, r);
        turn(N, next / rho, r, p);
        rho = next;
    }
    double elapsed = now() - start;

    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += x[i] * (1 + i % 8);
    report(sum, elapsed);
    free(r);
    free(p);
    free(q);
    free(x);
    return 0;
}
