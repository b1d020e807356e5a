// Small enough to build in many ways. A comment with @ marks a line that the tests look for.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define KERNEL __attribute__((noinline)) void
#define EACH(i, n) for (int i = 0; i < n; i++)

namespace field {
struct Grid {
  int n;
  double *u;
  std::vector<double> v;
};
static double table[4096];

static inline void damp(int n, double *values) {
  for (int i = 0; i < n; i++) // @inlined
    values[i] = values[i] * 0.5 + table[i]; // @static
}

KERNEL step(Grid &grid) {
  damp(grid.n, grid.u);
  for (int i = 0; i < grid.n; i++) // @members
    grid.v[i] += grid.u[i]; // @member
}
} // namespace field

template <typename Body> KERNEL parallel_for(int n, Body body) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) // @template
    body(i);
}

KERNEL uses(int n, double *a, double *b) {
  parallel_for(n, [=](int i) { a[i] = b[i] * 3; }); // @first
  parallel_for(n, [=](int i) { b[i] = a[i] / 7; }); // @second
  std::transform(a, a + n, b, // @library
                 [](double x) { return x * x + 1; }); // @callback
}

KERNEL planes(int n, double *a) {
#pragma omp parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) // @collapsed
      a[i * n + j] *= 3;
}

KERNEL hidden(int n, double *a) {
  EACH(i, n) { // @macro
    a[i] = a[i] / 3;
    a[i + n] += 1;
  }
  int k = 0;
again: // @goto
  a[k] = a[k + 1] / 5;
  if (++k < n)
    goto again;
}

int main(int count, char **) {
  int n = count * 50;
  double *heap = static_cast<double *>(std::calloc(n * n, sizeof(double))); // @allocation
  field::table[count] = 1;
  field::Grid grid{n, heap, std::vector<double>(n)};
  field::step(grid);
  uses(n, heap, grid.v.data());
  planes(n, heap);
  hidden(n, heap);
  std::printf("%g\n", heap[3]);
}
