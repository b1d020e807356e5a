/* A 9 x 9 filter over an image of bytes. */
#include "../case.h"

#define H 2000
#define W 3000
#define SIZE 9

static void blur(int h, int w, int size, const float *weight, const uint8_t *image, float *blurred)
{
    for (int y = 0; y < h; y++) /* @region */ /* @kernel */
        for (int x = 0; x < w; x++) {
            float total = 0;
            for (int dy = 0; dy < size; dy++)
                for (int dx = 0; dx < size; dx++)
                    total += weight[dy * size + dx] * image[(y + dy) * (w + size) + x + dx];
            blurred[y * w + x] = total;
        }
}

int main(void)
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

    double start = now();
    blur(H, W, SIZE, weight, image, blurred);
    double elapsed = now() - start;

    double sum = 0;
    for (int i = 0; i < H * W; i++)
        sum += (double)blurred[i] * (1 + i % 8);
    report(sum, elapsed);
    free(image);
    free(weight);
    free(blurred);
    return 0;
}
