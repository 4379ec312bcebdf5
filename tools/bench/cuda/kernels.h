// Launches the benchmarks' kernels on the default stream.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace uma::bench {

void launch_nothing();
// `name` is that of an ArrayWork.
void launch_array_work(std::string_view name, float* y, const float* x, unsigned count);
// Each thread loads one of the `words`.
void launch_gather(uint64_t* to, unsigned count, const uint64_t* from, unsigned words);
// Each thread moves 16 bytes.
void launch_stream(void* to, const void* from, size_t bytes);

struct AllReduce {
  static constexpr unsigned kCount = 1024;

  float input[kCount];
  float output[kCount];
  unsigned arrivals;
};
// `every` is the multicast address of all ranks' `own`.
void launch_allreduce(AllReduce* own, AllReduce* every, unsigned ranks, unsigned round);

}  // namespace uma::bench
