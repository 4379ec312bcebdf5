// Prints the seconds that THREADS threads take to make the same calls, for scripts/bench-targets.
//
// Usage: crowd meet|free|multicast THREADS
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string_view>
#include <uma/uma.hpp>
#include <vector>

namespace {

using uma::check;

constexpr uint64_t kRounds = 10;
constexpr size_t kCopyBytes = size_t{128} << 10;

// The median of five launches, in which each thread calls `step` with the numbers from 1 on.
template <class Step>
double time_crowd(unsigned threads, const Step& step) {
  const uma::Stream stream;
  std::vector<double> seconds;
  for (uint64_t launch = 0; launch < 5; ++launch) {
    const auto start = std::chrono::steady_clock::now();
    stream.launch_cooperative({threads}, [&](const uma_block& block) {
      for (uint64_t round = 1; round <= kRounds; ++round) step(block, launch * kRounds + round);
    });
    stream.synchronize();
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2];
}

double meet(unsigned threads) {
  const uma::Allocation<uint64_t> word(1, 1);
  return time_crowd(threads, [&](const uma_block& block, uint64_t round) {
    check(uma_grid_sync(&block));
    check(uma_fetch_add_u64(word.data(), 1, nullptr));
    check(uma_wait_u64(word.data(), UMA_GE, round * threads, UMA_FOREVER, nullptr));
  });
}

double allocate_and_free(unsigned threads) {
  return time_crowd(threads, [](const uma_block& block, uint64_t /*round*/) {
    const uma::Allocation<uint64_t> word(static_cast<int>(block.number % 2), 1);
    check(uma_fetch_add_u64(word.data(), 1, nullptr));
  });
}

double copy_from_multicast(unsigned threads) {
  void* own = nullptr;
  void* all = nullptr;
  check(uma_multicast_alloc(UMA_WORLD, kCopyBytes, &own, &all));
  const uma::Allocation<char> to(0, 16 * kCopyBytes);
  return time_crowd(threads, [&](const uma_block& block, uint64_t /*round*/) {
    check(uma_copy(&to[block.number % 16 * kCopyBytes], all, kCopyBytes));
  });
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: crowd meet|free|multicast THREADS");
  const std::string_view work = argv[1];
  const auto run = work == "meet" ? meet : work == "free" ? allocate_and_free : copy_from_multicast;
  const uma::Context context;
  std::printf("%.4f\n", run(static_cast<unsigned>(std::stoul(argv[2]))));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "crowd: %s\n", error.what());
  return 1;
}
