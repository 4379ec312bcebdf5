// The work that CUDA kernels, PoCL and host code each do, and the results that they must give.
#pragma once

#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#ifdef __CUDACC__
#define UMA_HOST_AND_DEVICE __host__ __device__
#else
#define UMA_HOST_AND_DEVICE
#endif

namespace uma::bench {

inline constexpr unsigned kLoopSteps = 256;
inline constexpr float kSaxpyFactor = 2;

// Each step needs the last, and has a multiplication, an addition, a shift and an exclusive or.
UMA_HOST_AND_DEVICE inline uint32_t stir(uint32_t value, unsigned steps) {
  for (unsigned step = 0; step < steps; ++step) {
    value = value * 1664525 + 1013904223;
    value ^= value >> 13;
  }
  return value;
}

// The index of a word among `words`, far from the last one's.
UMA_HOST_AND_DEVICE inline uint32_t scattered(uint32_t number, uint32_t words) {
  const uint32_t fraction = number * 2654435761U;
  return static_cast<uint32_t>(uint64_t{fraction} * words >> 32);
}

// One of "copy", "loop" and "saxpy", each of which takes an element of x to the same one of y.
struct ArrayWork {
  ArrayWork(const std::string& work, size_t bytes)
      : name(work), count(static_cast<unsigned>(bytes / (work == "loop" ? 256 : 4)) + 1) {
    x.resize(count);
    y.resize(count, 1);
    for (unsigned i = 0; i < count; ++i) x[i] = static_cast<float>(i % 1000);
  }

  size_t bytes() const { return count * sizeof(float); }

  // Call it after one run, since saxpy adds to y each time.
  void check() const {
    for (unsigned i = 0; i < count; ++i) {
      const float expected = name == "copy"    ? x[i]
                             : name == "saxpy" ? kSaxpyFactor * x[i] + 1
                                               : static_cast<float>(stir(i, kLoopSteps) >> 8);
      if (y[i] != expected) throw std::runtime_error("wrong data after " + name);
    }
  }

  std::string name;
  unsigned count;
  std::vector<float> x;
  std::vector<float> y;
};

// The frame of a helper whose arguments are WHAT SECONDS BYTES, and perhaps more.
template <class Measure>
int print_result(int argc, char** argv, Measure measure) {
  try {
    if (argc < 4) throw std::runtime_error("this program is a part of `uma bench`");
    std::printf("result %g\n", measure(argv[1], std::stod(argv[2]), std::stoull(argv[3])));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace uma::bench
