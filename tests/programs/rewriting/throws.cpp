// Exceptions that cross, and are caught inside, hot loops.
#include <cstdio>
#include <stdexcept>
#include <string>

static volatile long many = 20000;
static long destroyed;

struct Guard {
  ~Guard() { destroyed++; }
};

__attribute__((noinline)) unsigned long mix(unsigned long state, long i) {
  if (i == 999)
    throw std::range_error("far");
  return (state ^ i) * 0x9e3779b97f4a7c15ul >> 3;
}

__attribute__((noinline)) void digest(long n, unsigned long &state) {
  Guard guard;
  for (long i = 0; i < n; i++)
    state = mix(state, i);
}

__attribute__((noinline)) void rethrow(long n, unsigned long &state) {
  try {
    std::string held(40, 'x');
    digest(n, state);
  } catch (...) {
    state++;
    throw;
  }
}

int main() {
  unsigned long state = 1, caught = 0;
  for (long round = 0, rounds = many; round < rounds; round++) {
    try {
      rethrow(round % 4 ? 500 : 2000, state);
    } catch (const std::runtime_error &) {
      caught++;
    }
  }
  std::printf("%lx %lu %ld\n", state, caught, destroyed);
}
