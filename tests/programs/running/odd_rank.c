/* Only in rank 4 does an iteration read what the one before it wrote. */
#include <stdlib.h>

enum { COUNT = 20000 };
static double cells[2 * COUNT];
static int from[COUNT];

__attribute__((noinline)) static void scatter(void) {
  for (int at = 1; at < COUNT; at++) cells[at] = 1 / (2 + cells[from[at]]);
}

int main(void) {
  int odd = atoi(getenv("PMI_RANK")) == 4;
  for (int at = 1; at < COUNT; at++) from[at] = odd ? at - 1 : COUNT + at;
  for (int round = 0; round < 800; round++) scatter();
  return cells[COUNT - 1] > 1;
}
