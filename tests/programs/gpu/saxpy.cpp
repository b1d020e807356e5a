#include <sycl/sycl.hpp>

int main() {
  sycl::queue queue;
  constexpr int count = 1 << 16;
  float *data = sycl::malloc_shared<float>(count, queue);
  queue.fill(data, 1.0f, count).wait();
  queue.parallel_for<class Saxpy>(count, [=](sycl::id<1> at) {
    float value = data[at];
    for (int round = 0; round < 20000; round++) // @loop
      value = sycl::sqrt(value * 0.999f + round);
    data[at] = value;
  }).wait();
  return !(data[0] > 0);
}
