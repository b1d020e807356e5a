// Direct port of convolution.c.
#define TOLERANCE 1e-5
#include "../port.h"

#define H 2000
#define W 3000
#define SIZE 9

__global__ void blur(int h, int w, int size, const float *weight, const uint8_t *image, float *blurred)
{
    int t = thread_index();
    if (t >= h * w)
        return;
    int y = t / w, x = t % w;
    float total = 0;
    for (int dy = 0; dy < size; dy++)
        for (int dx = 0; dx < size; dx++)
            total += weight[dy * size + dx] * image[(y + dy) * (w + size) + x + dx];
    blurred[y * w + x] = total;
}

static double run()
{
    uint8_t *image = (uint8_t *)malloc((H + SIZE) * (W + SIZE) * sizeof *image);
    float *weight = (float *)malloc(SIZE * SIZE * sizeof *weight);
    float *blurred = (float *)malloc(H * W * sizeof *blurred);
    for (int i = 0; i < (H + SIZE) * (W + SIZE); i++)
        image[i] = 256 * rnd();
    for (int i = 0; i < SIZE * SIZE; i++)
        weight[i] = rnd();
    for (int i = 0; i < H * W; i++)
        blurred[i] = -1;

    uint8_t *d_image = device_array<uint8_t>((H + SIZE) * (W + SIZE));
    float *d_weight = device_array<float>(SIZE * SIZE);
    float *d_blurred = device_array<float>(H * W);

    region_begin();
    copy_in(d_image, image, (H + SIZE) * (W + SIZE));
    copy_in(d_weight, weight, SIZE * SIZE);
    LAUNCH(blur, H * W, H, W, SIZE, d_weight, d_image, d_blurred);
    copy_out(blurred, d_blurred, H * W);
    region_end();

    double sum = 0;
    for (int i = 0; i < H * W; i++)
        sum += (double)blurred[i] * (1 + i % 8);
    free(image);
    free(weight);
    free(blurred);
    return sum;
}
