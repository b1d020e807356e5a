/* libc calls `prepare`, and then main from further down the stack, as it does for any C++ program with <iostream>. */
#include <stdio.h>

enum { CELLS = 100000 };
static double field[CELLS];

__attribute__((constructor)) static void prepare(void) {
  for (int pass = 0; pass < 200; pass++)
    for (int cell = 0; cell < CELLS; cell++)
      field[cell] = field[cell] / 3 + cell;
}

int main(void) {
  for (int pass = 0; pass < 1000; pass++)
    for (int cell = 0; cell < CELLS; cell++)
      field[cell] = field[cell] / 7 + 1;
  printf("%f\n", field[7]);
}
