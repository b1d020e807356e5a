/* Marker in the source: </script><script>document.title = "ran"</script> [bold]
 * Usage: relax [STATUS]
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define N 20000
static double field[N];

__attribute__((noinline)) static void smooth(void)
{
    for (int i = 0; i < N; i++) { /* @parallel */
        double x = field[i] + i;
        for (int k = 0; k < 1000; k++)
            x = 0.5 * (x + 2.0 / (x + 1.0));
        field[i] = x;
    }
}

__attribute__((noinline)) static double chain(double x)
{
    for (long step = 0; step < 25000000; step++) /* @serial */
        x = 3.7 * x * (1.0 - x);
    return x;
}

int main(int argc, char **argv)
{
    smooth();
    printf("marker in the output \033[2J %.3f\n", chain(field[7] / 4));
    return argc > 1 ? atoi(argv[1]) : 0;
}
