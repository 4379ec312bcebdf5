// The benchmarks of single words: latency, the rate of puts, and latency beside a stream.
#include <fmt/core.h>

#include "tools/bench/peers/scatter.h"
#include "tools/bench/ranks/unicast.h"
#include "tools/bench/timing.h"

namespace uma::bench {
namespace {

void judge_latency(Bench& bench, const Medians& seconds) {
  const Plan& plan = bench.plan;
  Report& report = bench.report;
  const double floor = best_floor(seconds);
  const double trap = seconds["bare trap"];
  const double round_trip = std::max(seconds["uma_copy load"], seconds["uma_fetch_add"]);
  if (plan.paced_seconds > 0) {
    return judge_pacing(report, "paced latency", seconds["uma_copy load"], plan.paced_seconds);
  }
  if (!plan.peers || !plan.one_host) return;
  const std::string what = fmt::format("explicit round trip on {} / floor", plan.medium);
  report.at_most(Level::kGoal, what, round_trip / floor, 1.2);
  if (!plan.on_local_tcp()) return;
  report.at_most(Level::kTarget, what, round_trip / floor, 1.5);
  report.at_most(Level::kTarget, "trapped load / (1.5 floors + 2 bare traps)",
                 seconds["trapped load"] / (1.5 * floor + 2 * trap), 1);
  for (const std::string name : {"trapped load", "trapped store", "trapped atomic"}) {
    report.at_most(Level::kGoal, name + " / (floor + bare trap)", seconds[name] / (floor + trap),
                   1.3);
  }
}

// The time of one remote atomic, below which `share` of them lie.
double percentile(double seconds, uint64_t* word, double share) {
  std::vector<double> times;
  uint64_t expected = 0;
  require(uma_store_release_u64(word, 0));
  seconds_each(seconds, [&] {
    uint64_t old = 0;
    const TimePoint start = Clock::now();
    require(uma_fetch_add_u64(word, 1, &old));
    times.push_back(to_seconds(Clock::now() - start));
    if (old != expected++) expect_right(false, "an atomic");
  });
  std::ranges::sort(times);
  return times[static_cast<size_t>(share * static_cast<double>(times.size()))];
}

}  // namespace

void measure_latency(Bench& bench) {
  const Plan& plan = bench.plan;
  const Memory memory(remote_device(), kPageBytes);
  uint64_t* word = memory.data();
  volatile uint64_t& plain = *word;
  uint64_t value = 0;  // What the word holds.
  // An access returns what it saw, or for a store, what it replaced.
  const auto entry = [&](const char* name, uint64_t step, auto access) {
    return Entry{name, [&, name, step, access] {
                   bool right = true;
                   require(uma_store_release_u64(word, ++value));
                   const double each = warm_seconds_each(plan.sample_seconds, [&] {
                     right &= access() == value;
                     value += step;
                   });
                   expect_right(right && plain == value, name);
                   return each;
                 }};
  };
  uint64_t seen = 0;
  std::vector<Entry> entries = {
      entry("uma_copy load", 0, [&] { return require(uma_copy(&seen, word, sizeof seen)), seen; }),
      entry("uma_fetch_add", 1, [&] { return require(uma_fetch_add_u64(word, 1, &seen)), seen; }),
      entry("trapped load", 0, [&] { return uint64_t{plain}; }),
      entry("trapped store", 1, [&] { return plain = value + 1, value; }),
      entry("trapped atomic", 1, [&] { return __atomic_fetch_add(word, 1, __ATOMIC_SEQ_CST); })};
  if (compares_with_floors(plan)) {
    std::ranges::move(wire_floors(bench, "chain"), std::back_inserter(entries));
    entries.push_back({"bare trap", [&] { return run_floor(plan, {"trap", uma_trap_backend()}); }});
  }
  bench.report.begin_table("latency", "8 bytes, there and back", {{"what", -22}, {"time_us"}});
  const Medians seconds = alternate(bench, "latency", entries);
  add_rows(bench, entries, seconds, [](double each) { return std::vector<Cell>{each * 1e6}; });
  judge_latency(bench, seconds);
}

void measure_rate(Bench& bench) {
  const Plan& plan = bench.plan;
  std::vector<uint64_t> copy(kScatterWords);
  const size_t bytes = copy.size() * sizeof(uint64_t);
  const Memory table(remote_device(), bytes);
  uint64_t puts = 0;
  const auto scatter = [&] {
    for (size_t i = 0; i < kScatterWords; ++i, ++puts) {
      require(uma_put(table.data() + scatter_place(i), &puts, sizeof puts));
    }
    require(uma_quiet());
  };
  const auto sample = [&] {
    const double each = warm_seconds_each(plan.sample_seconds, scatter) / double{kScatterWords};
    copy_explicitly(copy.data(), table.data(), bytes);
    for (size_t i = 0; i < kScatterWords; ++i) {
      expect_right(copy[scatter_place(i)] == puts - kScatterWords + i, "puts");
    }
    return each;
  };
  std::vector<Entry> entries = {{"uma_put", sample}};
  const char* peer = "OpenSHMEM on UCX TCP";
  if (compares_with_floors(plan)) entries.push_back({peer, [&] { return run_shmem(plan); }});
  bench.report.begin_table("rate", "scattered 8-byte puts", {{"what", -22}, {"M_per_s", 10, 3}});
  const Medians seconds = alternate(bench, "rate", entries);
  add_rows(bench, entries, seconds, [](double each) { return std::vector<Cell>{1e-6 / each}; });
  if (!plan.peers || !plan.on_local_tcp()) return;
  const double ratio = seconds[peer] / seconds["uma_put"];
  bench.report.at_least(Level::kTarget, "puts / OpenSHMEM's, in rate", ratio, 30);
  bench.report.at_least(Level::kGoal, "puts / OpenSHMEM's, in rate", ratio, 100);
}

void measure_contention(Bench& bench) {
  if (bench.leaders.size() < 4) throw Unavailable("it needs ranks on four nodes");
  const size_t bytes = fitting(bench, kStreamCopyBytes);
  const Memory own(uma_device(), bytes);
  const std::vector<uint64_t*> memory = share_pointers(bench, own);
  const auto sample = [&](bool loaded, double share) {
    const double seconds = bench.plan.sample_seconds;
    double time = 0;
    require(uma_barrier(UMA_WORLD));
    if (bench.rank == 0) time = percentile(seconds, memory[bench.leaders[1]], share);
    if (bench.rank == bench.leaders[2] && loaded) {
      // Longer than the other, which may overrun by an eighth.
      seconds_each(1.25 * seconds,
                   [&] { copy_explicitly(memory[bench.leaders[3]], own.data(), bytes); });
    }
    return largest_of_ranks(time);
  };
  const std::vector<Entry> entries = {{"idle, median", [&] { return sample(false, 0.5); }},
                                      {"idle, 99%", [&] { return sample(false, 0.99); }},
                                      {"loaded, median", [&] { return sample(true, 0.5); }},
                                      {"loaded, 99%", [&] { return sample(true, 0.99); }}};
  bench.report.begin_table("contention", "an atomic, while two other nodes stream",
                           {{"what", -22}, {"time_us"}});
  const Medians seconds = alternate(bench, "contention", entries);
  add_rows(bench, entries, seconds, [](double each) { return std::vector<Cell>{each * 1e6}; });
  if (!bench.plan.on_local_tcp()) return;
  bench.report.at_most(Level::kGoal, "99th percentile beside a stream / idle median",
                       seconds["loaded, 99%"] / seconds["idle, median"], 10);
}

}  // namespace uma::bench
