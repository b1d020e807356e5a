// Direct port of nearest_centre.c.
#define TOLERANCE 1e-4
#include "../port.h"

#define N 500000
#define K 50
#define DIMS 20

__global__ void assign(int n, int k, int dims, const float *point, const float *centre, int *label)
{
    int i = thread_index();
    if (i >= n)
        return;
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

static double run()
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

    float *d_point = device_array<float>(N * DIMS);
    float *d_centre = device_array<float>(K * DIMS);
    int *d_label = device_array<int>(N);

    region_begin();
    copy_in(d_point, point, N * DIMS);
    copy_in(d_centre, centre, K * DIMS);
    LAUNCH(assign, N, N, K, DIMS, d_point, d_centre, d_label);
    copy_out(label, d_label, N);
    region_end();

    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += label[i] * (1 + i % 8);
    free(point);
    free(centre);
    free(label);
    return sum;
}
