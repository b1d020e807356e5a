#include <sycl/sycl.hpp>
#include <vector>

int main() {
  sycl::queue queue;
  constexpr int count = 1 << 16;
  std::vector<float> host(count, 1.0f);
  float *data = sycl::malloc_device<float>(count, queue);
  queue.copy(host.data(), data, count).wait();
  queue.parallel_for<class Saxpy>(count, [=](sycl::id<1> at) {
    float value = data[at];
    for (int round = 0; round < 20000; round++) // @loop
      value = sycl::sqrt(value * 0.999f + round);
    data[at] = value;
  }).wait();
  queue.copy(data, host.data(), count / 2).wait();
  return !(host[0] > 1);
}
