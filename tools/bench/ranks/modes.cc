// Rank 0 reads what a rank on another node has written, while the others wait.
#include "tools/bench/ranks/modes.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <fstream>
#include <numeric>
#include <optional>

#include "base/failure.h"
#include "tools/bench/ranks/unicast.h"
#include "tools/bench/timing.h"

namespace uma::bench {
namespace {

// Words that count upward, which one rank writes on its own GPU.
class Numbers {
 public:
  Numbers(const Bench& bench, size_t bytes, unsigned mode) : owns_(bench.rank == bench.leaders[1]) {
    if (owns_) {
      require(uma_alloc(uma_device(), bytes, mode, &memory_));
      std::iota(data(), data() + bytes / sizeof(uint64_t), uint64_t{0});
    }
    require(uma_broadcast(UMA_WORLD, static_cast<void*>(&memory_), static_cast<void*>(&memory_),
                          sizeof memory_, bench.leaders[1]));
    require(uma_barrier(UMA_WORLD));
  }
  Numbers(const Numbers&) = delete;
  Numbers& operator=(const Numbers&) = delete;
  // The barrier empties the cache, and keeps the freeing out of the next sample.
  ~Numbers() {
    if (std::uncaught_exceptions() != 0) return;
    uma_barrier(UMA_WORLD);
    if (owns_) uma_free(memory_);
    uma_barrier(UMA_WORLD);
  }

  uint64_t* data() const { return static_cast<uint64_t*>(memory_); }

 private:
  bool owns_;
  void* memory_ = nullptr;
};

// Ordinary memory that has never been touched.
class Fresh {
 public:
  explicit Fresh(size_t bytes)
      : bytes_(bytes),
        data_(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (data_ == MAP_FAILED) throw_errno("cannot allocate " + size_name(bytes));
  }
  Fresh(const Fresh&) = delete;
  Fresh& operator=(const Fresh&) = delete;
  ~Fresh() { munmap(data_, bytes_); }

  uint64_t* data() const { return static_cast<uint64_t*>(data_); }

 private:
  size_t bytes_;
  void* data_;
};

// One copy of the loop serves all kinds of memory.
[[gnu::noinline]] void pass_over(const uint64_t* words, size_t bytes) {
  const uint64_t count = bytes / sizeof *words;
  uint64_t wrong = 0;
  for (uint64_t i = 0; i < count; ++i) wrong |= words[i] ^ i;
  expect_right(wrong == 0, "a pass over memory");
}

// Repeats rank 0's work for this long, and at least once.
double time_reader(const Bench& bench, double seconds, const std::function<void()>& work) {
  return largest_of_ranks(bench.rank == 0 ? seconds_each(seconds, work) : 0);
}

std::vector<size_t> prepare(const Bench& bench, const std::vector<size_t>& default_sizes) {
  if (bench.leaders.size() < 2) throw Unavailable("it needs ranks on two nodes");
  std::vector<size_t> sizes = bench.plan.sizes_or(default_sizes);
  std::ranges::sort(sizes);
  if (sizes.back() > bench.hbm_for_rank)
    throw Unavailable("it needs " + size_name(sizes.back()) + " of HBM for a rank");
  require(uma_cache_set_limit(sizes.back() + UMA_CACHE_MIN_BYTES));
  return sizes;
}

// With this process's page tables.
double resident_bytes() {
  std::ifstream status("/proc/self/status");
  double kib = 0;
  for (std::string word; status >> word;) {
    if ((word == "RssAnon:" || word == "RssShmem:" || word == "VmPTE:") && status >> word)
      kib += std::stod(word);
  }
  return kib * kKiB;
}

}  // namespace

void measure_passes(Bench& bench, const std::string& name, unsigned mode) {
  const std::vector<size_t> sizes = prepare(bench, {kGiB});
  bench.report.begin_table(name, "sequential passes over another node's memory",
                           {{"what", -26}, {"size", 11}, {"time_ms", 10, 2}, {"GBps", 8, 3}});
  for (const size_t bytes : sizes) {
    std::optional<Fresh> local;
    std::optional<Numbers> remote;
    const auto pass = [&](const uint64_t* words, double seconds) {
      return time_reader(bench, seconds, [&] { pass_over(words, bytes); });
    };
    const auto copy = [&] {
      remote.reset();
      const Numbers source(bench, bytes, UMA_DIRECT);
      local.emplace(bytes);
      return time_reader(bench, 0, [&] { copy_explicitly(local->data(), source.data(), bytes); });
    };
    const double seconds = bench.plan.sample_seconds;
    const std::vector<Entry> entries = {
        {"uma_copy into fresh memory", copy},
        {"first pass", [&] { return pass(remote.emplace(bench, bytes, mode).data(), 0); }},
        {"pass over local memory", [&] { return pass(local->data(), seconds); }},
        {"second pass", [&] { return pass(remote->data(), seconds); }}};
    const Medians medians = alternate(bench, name, entries);
    add_rows(bench, entries, medians, [&](double each) {
      return std::vector<Cell>{bytes, each * 1e3, static_cast<double>(bytes) / each / 1e9};
    });
    if (bytes < kGiB || !bench.plan.on_local_tcp()) continue;
    const auto speed = [&](size_t entry) {
      return medians[entries[entry - 1].name] / medians[entries[entry].name];
    };
    bench.report.at_least(Level::kTarget, name + " first pass / uma_copy, in bandwidth", speed(1),
                          0.5);
    bench.report.at_least(Level::kTarget, name + " second pass / local memory, in bandwidth",
                          speed(3), 0.9);
  }
}

void measure_growth(Bench& bench, const std::string& name, unsigned mode) {
  const std::vector<size_t> sizes = prepare(bench, {400 * kMiB, 4 * kGiB});
  bench.report.begin_table(
      name, "a first pass, and what the reader then holds beside the data",
      {{"size", 11}, {"time_ms", 10, 2}, {"GBps", 8, 3}, {"metadata_KiB", 12, 0}});
  const auto first_pass = [&](size_t bytes, double& resident) {
    const Numbers numbers(bench, bytes, mode);
    const double seconds = time_reader(bench, 0, [&] { pass_over(numbers.data(), bytes); });
    if (resident == 0) resident = resident_bytes() - static_cast<double>(bytes);
    return seconds;
  };
  // Bookkeeping is kept for reuse, so each size counts only the first time, in rising order, and
  // from a small pass that has touched the buffers.
  double baseline = 0;
  first_pass(std::min(sizes.front() / 2, 16 * kMiB) + sizeof(uint64_t), baseline);
  std::vector<double> resident(sizes.size());
  std::vector<Entry> entries;
  entries.reserve(sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i)
    entries.push_back({size_name(sizes[i]), [&, i] { return first_pass(sizes[i], resident[i]); }});
  const Medians medians = alternate(bench, name, entries);
  const auto seconds = [&](size_t i) { return medians[entries[i].name]; };
  const auto metadata = [&](size_t i) { return resident[i] - baseline; };
  for (size_t i = 0; i < sizes.size(); ++i) {
    bench.report.add_row({sizes[i], seconds(i) * 1e3,
                          static_cast<double>(sizes[i]) / seconds(i) / 1e9, metadata(i) / kKiB});
  }
  if (!bench.plan.sizes.empty()) return;
  const double growth = static_cast<double>(sizes[1]) / static_cast<double>(sizes[0]);
  const auto judge = [&](const char* what, double ratio) {
    bench.report.at_most(
        Level::kTarget,
        fmt::format("{}: {} per byte at {} / at {}", name, what, entries[1].name, entries[0].name),
        ratio / growth, kLinearTolerance);
  };
  judge("time", seconds(1) / seconds(0));
  judge("metadata", metadata(1) / metadata(0));
}

}  // namespace uma::bench
