/* [bold]Not markup[/2]. A loop worth offloading, one with a true dependence, and a strided one. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PROBES 524288 /* so that potential() outweighs columns() tenfold, whatever the CPU */
#define SIDE 512
float volts[PROBES], place[1024], grid[SIDE][SIDE];

__attribute__((noinline)) void potential(void)
{
    for (int probe = 0; probe < PROBES; probe++) {
        float sum = 0;
        for (int i = 0; i < 1024; i++)
            sum += 1 / sqrtf(place[i] * probe + 1);
        volts[probe] = sum;
    }
}

__attribute__((noinline)) double orbit(double x)
{
    for (long step = 0; step < 15000000; step++)
        x = 3.7 * x * (1 - x);
    return x;
}

__attribute__((noinline)) void columns(void)
{
    for (int j = 0; j < SIDE; j++)
        for (int i = 0; i < SIDE; i++)
            grid[i][j] = grid[i][j] * 0.5f + j;
}

int main(int argc, char **argv)
{
    printf("[red]starting[/red] \033[2J\n");
    fflush(stdout);
    if (argc > 1)
        sleep(atoi(argv[1]));
    for (int i = 0; i < 1024; i++)
        place[i] = i;
    potential();
    for (int pass = 0; pass < 40; pass++)
        columns();
    printf("%f %f %f\n", volts[7], orbit(argc * 0.1), grid[3][3]);
}
