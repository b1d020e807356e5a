/* Three hot loops that look alike in a time profile, and that a GPU would treat very differently. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define CHARGES 2048
#define PROBES 65536
#define SAMPLES (1 << 17)
#define BATCHES 12000
#define ORBIT_STEPS 60000000L

/* Worth offloading: thousands of operations for each byte that has to cross to the device. */
__attribute__((noinline)) static void potential(float *restrict volts, const float *restrict place,
                                                const float *restrict charge)
{
    for (int probe = 0; probe < PROBES; probe++) {
        float x = (float)probe / PROBES, sum = 0.0f;
        for (int i = 0; i < CHARGES; i++) {
            float distance = x - place[i];
            sum += charge[i] / sqrtf(distance * distance + 1e-4f);
        }
        volts[probe] = sum;
    }
}

/* Ruined by transfers: parallel, but every batch must reach the device and come back for two operations a sample. */
__attribute__((noinline)) static void calibrate(float *samples, float gain, float offset)
{
    for (int i = 0; i < SAMPLES; i++)
        samples[i] = samples[i] * gain + offset;
}

/* A true dependence: each step needs the one before. */
__attribute__((noinline)) static double orbit(double x, double rate)
{
    for (long step = 0; step < ORBIT_STEPS; step++)
        x = rate * x * (1.0 - x);
    return x;
}

int main(int argc, char **argv)
{
    float *place = malloc(CHARGES * sizeof *place);
    float *charge = malloc(CHARGES * sizeof *charge);
    float *volts = malloc(PROBES * sizeof *volts);
    float *samples = malloc(SAMPLES * sizeof *samples);
    FILE *sensor = fopen("/dev/zero", "r"), *archive = fopen("/dev/null", "w"); /* stand-ins for real streams */
    if (!place || !charge || !volts || !samples || !sensor || !archive) {
        perror("three_loops");
        return 1;
    }
    for (int i = 0; i < CHARGES; i++) {
        place[i] = (float)(i * 773 % CHARGES) / CHARGES;
        charge[i] = i % 3 ? 1.0f : -1.0f;
    }

    potential(volts, place, charge);
    double mean = 0.0;
    for (int probe = 0; probe < PROBES; probe++)
        mean += volts[probe] / PROBES;

    for (int batch = 0; batch < BATCHES && fread(samples, sizeof *samples, SAMPLES, sensor) == SAMPLES; batch++) {
        calibrate(samples, 0.5f, 0.25f * batch);
        fwrite(samples, sizeof *samples, SAMPLES, archive);
    }

    double x = orbit(0.3, argc > 1 ? atof(argv[1]) : 3.7);

    printf("mean potential %.2f, last sample %.2f, orbit ends at %.4f\n", mean, samples[SAMPLES - 1], x);
    fclose(sensor);
    fclose(archive);
    free(place);
    free(charge);
    free(volts);
    free(samples);
    return 0;
}
