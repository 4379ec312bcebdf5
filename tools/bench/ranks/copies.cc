// The benchmarks of copies: each way to one GPU, and between every pair of nodes.
#include <dlfcn.h>
#include <fmt/core.h>
#include <gnu/lib-names.h>

#include <numeric>
#include <utility>

#include "tools/bench/ranks/unicast.h"
#include "tools/bench/timing.h"

namespace uma::bench {
namespace {

constexpr size_t kLargeCopyBytes = 32 * kMiB;
constexpr size_t kMaxPairNodes = 32;

using Memcpy = void* (*)(void*, const void*, size_t);
using Copy = void (*)(void*, const void*, size_t);

void copy_with_libc(void* dst, const void* src, size_t bytes) { std::memcpy(dst, src, bytes); }

// Times copies of fresh data from `src` to `dst`, either of which may be remote, and checks them.
double sample_copy(double seconds, Copy copy, uint64_t* dst, uint64_t* src, size_t bytes) {
  static uint64_t next = 0;
  static std::vector<uint64_t> words;
  words.resize(bytes / sizeof(uint64_t));
  const uint64_t first = std::exchange(next, next + words.size());
  std::iota(words.begin(), words.end(), first);
  copy_explicitly(src, words.data(), bytes);
  const double each = seconds_each(seconds, [&] { copy(dst, src, bytes); });
  std::ranges::fill(words, 0);
  copy_explicitly(words.data(), dst, bytes);
  uint64_t expected = first;
  expect_right(std::ranges::all_of(words, [&](uint64_t word) { return word == expected++; }),
               "a copy");
  return each;
}

void measure_copies(Bench& bench, size_t bytes) {
  const Plan& plan = bench.plan;
  const Memory peer(remote_device(), bytes);
  const Memory hbm(uma_device(), bytes);
  const Memory heap(Memory::kOrdinary, bytes);
  const auto entry = [&](const char* name, Copy copy, const Memory& dst, const Memory& src) {
    return Entry{name, [&, copy] {
                   return sample_copy(plan.sample_seconds, copy, dst.data(), src.data(), bytes);
                 }};
  };
  const std::vector<Entry> copies = {entry("uma_copy HBM to peer", copy_explicitly, peer, hbm),
                                     entry("uma_copy peer to HBM", copy_explicitly, hbm, peer),
                                     entry("memcpy heap to peer", copy_with_libc, peer, heap),
                                     entry("memcpy peer to heap", copy_with_libc, heap, peer)};
  std::vector<Entry> entries = copies;
  if (compares_with_floors(plan)) {
    entries.push_back(
        {"bare TCP relay", [&] { return run_floor(plan, {"relay", std::to_string(bytes)}); }});
  }
  const Medians seconds = alternate(bench, "bandwidth", entries);
  const auto size = static_cast<double>(bytes);
  add_rows(bench, entries, seconds,
           [&](double each) { return std::vector<Cell>{bytes, each * 1e6, size / each / 1e9}; });
  if (bytes < kLargeCopyBytes) return;
  for (const Entry& copy : copies) {
    const double each = seconds[copy.name];
    if (plan.paced_rate > 0) {
      judge_pacing(bench.report, "paced " + copy.name, size / each, plan.paced_rate);
    } else if (plan.peers && plan.on_local_tcp()) {
      const std::string what = copy.name + " / bare relay, in bandwidth";
      bench.report.at_least(Level::kTarget, what, seconds["bare TCP relay"] / each, 0.6);
      bench.report.at_least(Level::kGoal, what, seconds["bare TCP relay"] / each, 0.85);
    }
  }
}

// What libuma's wrapper costs a program's other copies.
void measure_local_memcpy(Bench& bench) {
  constexpr size_t kBytes = 64;
  const Memory dst(Memory::kOrdinary, kBytes);
  const Memory src(Memory::kOrdinary, kBytes);
  const auto entry = [&](const char* name, void* library) {
    return Entry{name, [&, copy = reinterpret_cast<Memcpy>(dlsym(library, "memcpy"))] {
                   ++*src.data();
                   const double each = seconds_each(bench.plan.sample_seconds / 4,
                                                    [&] { copy(dst.data(), src.data(), kBytes); });
                   expect_right(*dst.data() == *src.data(), "a local copy");
                   return each;
                 }};
  };
  const std::vector<Entry> entries = {
      entry("local memcpy, libuma", RTLD_DEFAULT),
      entry("local memcpy, libc", dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD))};
  const Medians seconds = alternate(bench, "bandwidth", entries);
  add_rows(bench, entries, seconds,
           [&](double each) { return std::vector<Cell>{kBytes, each * 1e6, kBytes / each / 1e9}; });
  const double bare = seconds[entries[1].name];
  bench.report.at_most(Level::kGoal, "local memcpy / the larger of 1.1 libc and libc + 2 ns",
                       seconds[entries[0].name] / std::max(1.1 * bare, bare + 2e-9), 1);
}

}  // namespace

void measure_bandwidth(Bench& bench) {
  bench.report.begin_table("bandwidth", "one copy at a time",
                           {{"what", -22}, {"size"}, {"time_us", 12, 3}, {"GBps", 8, 3}});
  for (const size_t bytes : bench.plan.sizes_or({fitting(bench, kLargeCopyBytes)})) {
    measure_copies(bench, bytes);
  }
  if (compares_with_floors(bench.plan)) measure_local_memcpy(bench);
}

void measure_pairs(Bench& bench) {
  if (bench.leaders.size() < 2) throw Unavailable("it needs ranks on two nodes");
  if (bench.leaders.size() > kMaxPairNodes) {
    bench.report.skip("pairs", fmt::format("those beyond the first {} nodes", kMaxPairNodes));
  }
  const auto leaders =
      std::span(bench.leaders).first(std::min(bench.leaders.size(), kMaxPairNodes));
  const size_t bytes = fitting(bench, kStreamCopyBytes);
  const Memory own(uma_device(), bytes);
  const std::vector<uint64_t*> memory = share_pointers(bench, own);
  std::vector<int> nodes;
  std::vector<double> rates;
  for (const int from : leaders) {
    nodes.push_back(bench.node_of[from]);
    for (const int to : leaders) {
      const auto sample = [&] {
        if (bench.rank != from) return largest_of_ranks(0);
        return largest_of_ranks(sample_copy(0, copy_explicitly, memory[to], own.data(), bytes));
      };
      const std::string name = fmt::format("{} to {}", nodes.back(), bench.node_of[to]);
      const double each = from == to ? kMissing : alternate(bench, "pairs", {{name, sample}})[name];
      rates.push_back(static_cast<double>(bytes) / each / 1e9);
    }
  }
  bench.report.add_matrix(nodes, rates);
}

}  // namespace uma::bench
