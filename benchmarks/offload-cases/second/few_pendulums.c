/* Low occupancy: 1,500 independent pendulums, each a long chain of steps. */
#include "../case.h"

#define N 1500
#define STEPS 15000

static void swing(int n, int steps, const double *stiffness, double *angle)
{
    for (int i = 0; i < n; i++) { /* @region */ /* @kernel */
        double x = angle[i], v = 0;
        for (int step = 0; step < steps; step++) {
            v -= 0.001 * (stiffness[i] * sin(x) + 0.01 * v);
            x += 0.001 * v;
        }
        angle[i] = x;
    }
}

int main(void)
{
    double *stiffness = (double *)malloc(N * sizeof *stiffness);
    double *angle = (double *)malloc(N * sizeof *angle);
    for (int i = 0; i < N; i++)
        stiffness[i] = 5 + 5 * rnd();
    for (int i = 0; i < N; i++)
        angle[i] = 2 * rnd();

    double start = now();
    swing(N, STEPS, stiffness, angle);
    double elapsed = now() - start;

    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += fabs(angle[i]) * (1 + i % 8);
    report(sum, elapsed);
    free(stiffness);
    free(angle);
    return 0;
}
