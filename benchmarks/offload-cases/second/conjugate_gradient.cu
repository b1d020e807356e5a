// Direct port of conjugate_gradient.c.
#define TOLERANCE 1e-6
#include "../port.h"

#define W 1300
#define N (W * W)
#define STEPS 100

__global__ void apply(int n, int w, const double *p, double *q)
{
    int t = thread_index();
    if (t >= n - 2 * w)
        return;
    int i = w + t;
    q[i] = 4.01 * p[i] - p[i - 1] - p[i + 1] - p[i - w] - p[i + w];
}

__global__ void dot(int n, const double *a, const double *b, double *total)
{
    int i = thread_index();
    double own = 0;
    if (i < n) {
        own = a[i] * b[i];
    }
    reduce_add(total, own);
}

__global__ void update(int n, double alpha, const double *p, const double *q, double *x, double *r)
{
    int i = thread_index();
    if (i >= n)
        return;
    x[i] += alpha * p[i];
    r[i] -= alpha * q[i];
}

__global__ void norm(int n, const double *a, double *total)
{
    int i = thread_index();
    double own = 0;
    if (i < n) {
        own = a[i] * a[i];
    }
    reduce_add(total, own);
}

__global__ void turn(int n, double beta, const double *r, double *p)
{
    int i = thread_index();
    if (i >= n)
        return;
    p[i] = r[i] + beta * p[i];
}

static double run()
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

    double *d_r = device_array<double>(N);
    double *d_p = device_array<double>(N);
    double *d_q = device_array<double>(N);
    double *d_x = device_array<double>(N);
    double *d_total = device_array<double>(1);

    region_begin();
    copy_in(d_r, r, N);
    copy_in(d_p, p, N);
    copy_in(d_q, q, N);
    copy_in(d_x, x, N);
    for (int step = 0; step < STEPS; step++) {
        LAUNCH(apply, N - 2 * W, N, W, d_p, d_q);
        double total = 0, next = 0;
        copy_in(d_total, &total, 1);
        LAUNCH(dot, N, N, d_p, d_q, d_total);
        copy_out(&total, d_total, 1);
        LAUNCH(update, N, N, rho / total, d_p, d_q, d_x, d_r);
        copy_in(d_total, &next, 1);
        LAUNCH(norm, N, N, d_r, d_total);
        copy_out(&next, d_total, 1);
        LAUNCH(turn, N, N, next / rho, d_r, d_p);
        rho = next;
    }
    copy_out(x, d_x, N);
    region_end();

    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += x[i] * (1 + i % 8);
    free(r);
    free(p);
    free(q);
    free(x);
    return sum;
}
