/* The assignment step of k-means: each thread reads its own row again for every centre. */
#include "../case.h"

#define N 500000
#define K 50
#define DIMS 20

static void assign(int n, int k, int dims, const float *point, const float *centre, int *label)
{
    for (int i = 0; i < n; i++) { /* @region */ /* @kernel */
        float best = 1e30f;
        int nearest = 0;
        for (int c = 0; c < k; c++) {
            float distance = 0;
            for (int d = 0; d < dims; d++) {
                float gap = point[i * dims + d] - centre[c * dims + d];
                distance += gap * gap;
            }
            if (distance < best) {
                best = distance;
                nearest = c;
            }
        }
        label[i] = nearest;
    }
}

int main(void)
{
    float *point = (float *)malloc(N * DIMS * sizeof *point);
    float *centre = (float *)malloc(K * DIMS * sizeof *centre);
    int *label = (int *)malloc(N * sizeof *label);
    for (int i = 0; i < N * DIMS; i++)
        point[i] = rnd();
    for (int i = 0; i < K * DIMS; i++)
        centre[i] = rnd();
    for (int i = 0; i < N; i++)
        label[i] = -1;

    double start = now();
    assign(N, K, DIMS, point, centre, label);
    double elapsed = now() - start;

    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += label[i] * (1 + i % 8);
    report(sum, elapsed);
    free(point);
    free(centre);
    free(label);
    return 0;
}
