// Library containers and iterators. A function's name begins with the verdict on its outermost loop.
#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdio>
#include <list>
#include <map>
#include <random>
#include <stdexcept>
#include <vector>

#define CASE __attribute__((noinline))
using Values = std::vector<double>;

struct Point {
  double x, y, z;
  Point operator+(const Point &other) const { return {x + other.x, y + other.y, z + other.z}; }
};
struct Shape {
  virtual double area(double scale) const = 0;
};
struct Square : Shape {
  double area(double scale) const override { return scale * scale; }
};
struct Disc : Shape {
  double area(double scale) const override { return 3 * scale * scale; }
};

CASE void none_range_for(Values &values) {
  for (double &value : values) value = value * 0.5 + 1;
}
CASE void none_iterators(Values &to, const Values &from) {
  for (auto at = to.begin(); at != to.end(); ++at) *at = from[at - to.begin()];
}
CASE void none_checked(Values &to, const Values &from) {
  for (std::size_t i = 0; i < to.size(); i++) to.at(i) = std::max(from.at(i), 3.0);
}
CASE void none_own_vector(Values &to, const Values &from) {
  for (std::size_t i = 0; i < to.size() / 8; i++) {
    Values window(from.begin() + i, from.begin() + i + 6);
    std::sort(window.begin(), window.end());
    to[i] = window[3];
  }
}
CASE void none_points(std::vector<Point> &points, Point shift) {
  for (std::size_t i = 0; i < points.size(); i++) points[i] = points[i] + shift;
}
CASE void none_complex(std::vector<std::complex<double>> &values, std::complex<double> turn) {
  for (std::size_t i = 0; i < values.size(); i++) values[i] *= turn;
}
CASE void none_look_ups(Values &to, const std::map<int, double> &table) {
  for (std::size_t i = 0; i < to.size() / 4; i++) to[i] = table.find(i % 16)->second;
}
CASE double reduction_virtual(const std::vector<const Shape *> &shapes) {
  double sum = 0;
  for (std::size_t i = 0; i < shapes.size(); i++) sum += shapes[i]->area(i);
  return sum;
}
CASE double reduction_centre(const std::vector<Point> &points) {
  Point sum{0, 0, 0};
  for (const Point &point : points) sum.x += point.x, sum.y += point.y, sum.z += point.z;
  return sum.x + sum.y * sum.z;
}
CASE double reduction_greatest(const Values &values) {
  double best = 0;
  for (double value : values) best = std::max(best, std::abs(value));
  return best;
}
struct Tally {
  double sum = 0;
  long count = 0;
  CASE void reduction_members(const Values &values) {
    for (double value : values)
      if (value > 5) sum += value, count++;
  }
};
CASE void carried_push_back(Values &to, const Values &from) {
  to.clear();
  for (double value : from)
    if (value > 9) to.push_back(value);
}
CASE double carried_linked(const std::list<double> &values) {
  double sum = 0;
  for (double value : values) sum += value;
  return sum;
}
CASE void carried_engine(Values &to, std::mt19937 &engine) {
  for (double &value : to) value = engine();
}
CASE void carried_swaps(Values &now, Values &next) {
  for (int step = 0; step < 4; step++) {
    for (std::size_t i = 1; i < now.size(); i++) next[i] = 0.5 * (now[i] + now[i - 1]);
    std::swap(now, next);
  }
}

static volatile int length = 1000;

int main() {
  const int n = length;
  Values from(n), to(n), other(n), kept;
  std::vector<Point> points(n);
  std::vector<std::complex<double>> phases(n, 1);
  std::map<int, double> table;
  std::vector<const Shape *> shapes;
  Square square;
  Disc disc;
  for (int i = 0; i < n; i++) {
    from[i] = table[i % 16] = i * 37 % 101;
    shapes.push_back(i % 3 ? static_cast<Shape *>(&square) : &disc);
  }
  std::list<double> linked(from.begin(), from.end());
  std::mt19937 engine;
  Tally tally;
  double s = 0;
#ifdef __OPTIMIZE__
  const int rounds = 3000;
#else
  const int rounds = 200;
#endif
  for (int r = 0; r < rounds; r++) {
    none_range_for(to), none_iterators(to, from), none_checked(to, from), none_own_vector(to, from);
    none_points(points, {1, 2, double(r)}), none_complex(phases, {0, 1}), none_look_ups(to, table);
    s += reduction_virtual(shapes) + reduction_centre(points) + reduction_greatest(to), tally.reduction_members(to);
    carried_push_back(kept, from), s += carried_linked(linked), carried_engine(to, engine), carried_swaps(to, other);
  }
  std::printf("%g\n", s + tally.sum + tally.count + phases[3].real() + kept[2]);
}
