// Loops behind iterators, templates and lambdas. Each header ends its line with a brace, for the tests' counters.
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdio>
#include <list>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#define KERNEL __attribute__((noinline)) void

static double total;

struct Particle {
  double x, y, z, mass;
};

class Grid {
  int rows_, columns_;
  std::vector<float> cells_;

public:
  Grid(int rows, int columns) : rows_(rows), columns_(columns), cells_(rows * columns, 1.f) {}
  float &operator()(int i, int j) { return cells_[i * columns_ + j]; }
  KERNEL relax(Grid &from) {
    for (int i = 1; i < rows_ - 1; i++) {
      for (int j = 1; j < columns_ - 1; j++) {
        (*this)(i, j) = 0.25f * (from(i - 1, j) + from(i + 1, j) + from(i, j - 1) + from(i, j + 1));
      }
    }
  }
};

template <typename Body> void parallel_for(int n, Body body) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    body(i);
  }
}

KERNEL two_uses(std::vector<double> &y, const std::vector<double> &x) {
  parallel_for(y.size(), [&](int i) { y[i] = x[i] * 2; });
  parallel_for(y.size() / 2, [&](int i) {
    double sum = 0;
    for (int k = 0; k <= i % 9; k++) {
      sum += x[k] * x[i];
    }
    y[i] = sum;
  });
}

KERNEL scale(std::vector<float> &values, float by) {
  for (auto &value : values) {
    value *= by;
  }
}

KERNEL iterate(std::vector<int> &values) {
  for (auto it = values.begin(); it != values.end(); ++it) {
    *it = *it * 3 % 1024;
  }
}

KERNEL by_size(std::vector<double> &y, const std::vector<double> &x) {
  for (std::size_t i = 0; i < y.size(); ++i) {
    y[i] = std::max(x[i], 0.5 * y[i]);
  }
}

KERNEL checked(const std::vector<double> &x, int n) {
  for (int i = 0; i < n; i++) {
    total += x.at(i);
  }
}

KERNEL move(std::vector<Particle> &particles, double dt) {
  for (auto &p : particles) {
    p.x += dt * p.mass;
    p.y -= dt * p.mass;
    p.z += dt;
  }
}

KERNEL spin(std::vector<std::complex<float>> &z) {
  for (auto &value : z) {
    value = value * 0.5f + std::complex<float>(1, 2);
  }
}

KERNEL containers(const std::list<int> &list, const std::map<int, double> &map) {
  for (int value : list) {
    total += value;
  }
  for (const auto &entry : map) {
    total += entry.second;
  }
}

KERNEL grow(int n) {
  std::vector<int> values;
  for (int i = 0; i < n; i++) {
    if (i % 3)
      values.push_back(i);
  }
  total += values.size();
}

KERNEL letters(const std::string &text) {
  unsigned hash = 0;
  for (char letter : text) {
    hash = hash * 31 + letter;
  }
  total += hash;
}

KERNEL fixed(std::array<float, 512> &values) {
  for (float &value : values) {
    value = value * 0.5f + 1;
  }
}

KERNEL rows(std::vector<std::vector<double>> &table, const std::vector<double> &x) {
  for (auto &row : table) {
    total += std::inner_product(row.begin(), row.end(), x.begin(), 0.0);
    std::transform(row.begin(), row.end(), row.begin(), [](double value) { return value * 0.5 + 1; });
  }
}

static volatile int rounds = 120, patience = 20000000;

int main() {
  std::array<float, 512> array{};
  for (int r = 0; r < rounds; r++) {
    int n = r % 5 ? r % 41 : r * 5 + 1;
    std::vector<double> x(n, 1), y(n, 2);
    std::vector<float> floats(n, 1);
    std::vector<int> integers(n, 3);
    std::vector<Particle> particles(n);
    std::vector<std::complex<float>> z(n);
    std::vector<std::vector<double>> table(r % 4, x);
    Grid a(r % 7 + 2, n + 3), b(r % 7 + 2, n + 3);
    a.relax(b);
    two_uses(y, x);
    scale(floats, r);
    iterate(integers);
    by_size(y, x);
    checked(x, n);
    move(particles, r);
    spin(z);
    containers(std::list<int>(r % 6, 1), {{r % 3, 1}, {r % 2, 2}, {1, 3}});
    grow(n);
    letters(std::string(n, 'a'));
    fixed(array);
    rows(table, x);
  }
  letters(std::string(patience, 'b'));
  letters(std::string(patience, 'c'));
  std::printf("%d\n", total > 0);
}
