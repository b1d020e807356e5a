/* gcc keeps x and y in half of a vector register. */
#include <stdio.h>

struct point {
  float x, y;
} points[1000], sum;

__attribute__((noinline)) void pull(int n, struct point centre) {
  float x = 0, y = 0;
  for (int i = 0; i < n; i++) {
    x += (points[i].x - centre.x) * points[i].x;
    y += (points[i].y - centre.y) * points[i].y;
  }
  sum = (struct point){x, y};
}

int main(int count, char **arguments) {
  for (int round = 0; round < 100000; round++)
    pull(999 + count, sum);
  printf("%s %g\n", *arguments, sum.x);
}
