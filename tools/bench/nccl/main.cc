// Times ncclAllReduce and uma_allreduce in turns, on the same buffers, as one rank of a job.
//
// Usage: bench-nccl ROUNDS SECONDS BYTES...
// For each size it prints "result", both medians in seconds, the wrong elements and which NCCL ran.
#include <dlfcn.h>
#include <nccl.h>
#include <uma/uma.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/clock.h"

namespace uma::bench {
namespace {

void check(uma_status status) {
  if (status != UMA_OK) throw std::runtime_error(uma_last_error());
}

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

void check(ncclResult_t result) {
  if (result != ncclSuccess) throw std::runtime_error(ncclGetLastError(nullptr));
}

double over_ranks(double value, uma_op op) {
  check(uma_allreduce(UMA_WORLD, &value, &value, 1, UMA_F64, op));
  return value;
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

// The slowest rank's seconds for one call.
double time_calls(int calls, const std::function<void()>& all_reduce) {
  check(uma_barrier(UMA_WORLD));
  const TimePoint start = Clock::now();
  for (int i = 0; i < calls; ++i) all_reduce();
  return over_ranks(to_seconds(Clock::now() - start) / calls, UMA_MAX);
}

class Buffers {
 public:
  explicit Buffers(size_t size) : bytes(size), count(size / sizeof(float)) {
    check(cudaMalloc(&from, bytes));
    check(cudaMalloc(&to, bytes));
    std::vector<float> values(count);
    for (size_t i = 0; i < count; ++i) values[i] = static_cast<float>(i % kPeriod + uma_rank());
    check(cudaMemcpy(from, values.data(), bytes, cudaMemcpyDefault));
  }
  Buffers(const Buffers&) = delete;
  Buffers& operator=(const Buffers&) = delete;
  ~Buffers() {
    cudaFree(from);
    cudaFree(to);
  }

  void clear() const {
    check(cudaMemset(to, 0xff, bytes));
    check(cudaDeviceSynchronize());
  }

  size_t count_wrong() const {
    std::vector<float> sums(count);
    check(cudaMemcpy(sums.data(), to, bytes, cudaMemcpyDefault));
    const size_t ranks = uma_size();
    const size_t of_ranks = ranks * (ranks - 1) / 2;
    size_t wrong = 0;
    for (size_t i = 0; i < count; ++i)
      wrong += sums[i] != static_cast<float>(i % kPeriod * ranks + of_ranks) ? 1 : 0;
    return wrong;
  }

  const size_t bytes;
  const size_t count;
  float* from = nullptr;
  float* to = nullptr;

 private:
  static constexpr size_t kPeriod = 1021;  // Sums stay exact.
};

void measure(ncclComm_t comm, cudaStream_t stream, int rounds, double seconds, size_t bytes) {
  const Buffers data(bytes);
  const std::function<void()> ways[] = {
      [&] {
        check(ncclAllReduce(data.from, data.to, data.count, ncclFloat, ncclSum, comm, stream));
        check(cudaStreamSynchronize(stream));
      },
      [&] { check(uma_allreduce(UMA_WORLD, data.to, data.from, data.count, UMA_F32, UMA_SUM)); }};
  std::vector<double> samples[2];
  double latest[2] = {};
  size_t wrong = 0;
  // The first round opens connections, and tells how many calls fit a sample.
  for (int round = 0; round <= rounds; ++round) {
    for (const int way : {0, 1}) {
      data.clear();
      const double calls = round == 0 ? 2 : std::clamp(seconds / latest[way], 2.0, 1e5);
      latest[way] = time_calls(static_cast<int>(calls), ways[way]);
      if (round != 0) samples[way].push_back(latest[way]);
      wrong += data.count_wrong();
    }
  }
  const bool is_real = dlopen("libnccl.so.2", RTLD_LAZY | RTLD_NOLOAD) != nullptr;
  std::printf("result %g %g %.0f %s\n", median(samples[0]), median(samples[1]),
              over_ranks(static_cast<double>(wrong), UMA_SUM), is_real ? "real" : "built-in");
}

void run(const std::vector<std::string>& words) {
  if (words.size() < 3) throw std::runtime_error("usage: bench-nccl ROUNDS SECONDS BYTES...");
  check(uma_init());
  uma_device_info own{.size = sizeof own};
  check(uma_device_query(uma_device(), &own));
  check(cudaSetDevice(own.index));
  ncclUniqueId id{};
  if (uma_rank() == 0) check(ncclGetUniqueId(&id));
  check(uma_broadcast(UMA_WORLD, &id, &id, sizeof id, 0));
  ncclComm_t comm = nullptr;
  cudaStream_t stream = nullptr;
  check(ncclCommInitRank(&comm, uma_size(), id, uma_rank()));
  check(cudaStreamCreate(&stream));
  for (size_t i = 2; i < words.size(); ++i)
    measure(comm, stream, std::stoi(words[0]), std::stod(words[1]), std::stoull(words[i]));
  check(ncclCommDestroy(comm));
  check(cudaStreamDestroy(stream));
}

}  // namespace
}  // namespace uma::bench

int main(int argc, char** argv) try {
  uma::bench::run({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
