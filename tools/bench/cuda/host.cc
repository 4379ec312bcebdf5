// The floors of the CUDA kernels: the same work in a loop on one thread, or in PoCL.
//
// Usage: bench-host copy|loop|saxpy SECONDS BYTES [pocl]
#include "tools/bench/cuda/pocl.h"
#include "tools/bench/timing.h"

namespace uma::bench {
namespace {

// As kernels are, these are compiled without knowing their arguments.
[[gnu::noipa]] void copy(float* y, const float* x, unsigned count) {
  for (unsigned i = 0; i < count; ++i) y[i] = x[i];
}

[[gnu::noipa]] void loop(float* y, unsigned steps, unsigned count) {
  for (unsigned i = 0; i < count; ++i) y[i] = static_cast<float>(stir(i, steps) >> 8);
}

[[gnu::noipa]] void saxpy(float* y, const float* x, float factor, unsigned count) {
  for (unsigned i = 0; i < count; ++i) y[i] += factor * x[i];
}

double time_on_host(ArrayWork& work, double seconds) {
  const auto run = [&] {
    if (work.name == "copy") copy(work.y.data(), work.x.data(), work.count);
    if (work.name == "loop") loop(work.y.data(), kLoopSteps, work.count);
    if (work.name == "saxpy") saxpy(work.y.data(), work.x.data(), kSaxpyFactor, work.count);
  };
  run();
  work.check();
  return seconds_each(seconds, run);
}

}  // namespace
}  // namespace uma::bench

int main(int argc, char** argv) {
  using namespace uma::bench;
  return print_result(argc, argv, [&](const std::string& what, double seconds, size_t bytes) {
    ArrayWork work(what, bytes);
    return argc > 4 ? time_in_pocl(work, seconds) : time_on_host(work, seconds);
  });
}
