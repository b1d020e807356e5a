/* Step N of the time loop makes 2,000 N sweeps, so the counts tell which steps were recorded. */
#include <stdio.h>

static double field[1000];
static int step;

__attribute__((noinline)) void advance(void) {
  step++;
  for (int sweep = 0; sweep < 2000 * step; sweep++)
    for (int cell = 0; cell < 1000; cell++)
      field[cell] = field[cell] / 3 + cell;
}

int main(int count, char **arguments) {
  for (int cell = 0; cell < 1000 * count; cell++) /* runs before any window opens */
    field[cell] = cell % 7;
  puts("started");
  for (int time = 0; time < 19 * count; time++) {
    advance();
  }
  printf("finished %.1f\n", field[7]);
}
