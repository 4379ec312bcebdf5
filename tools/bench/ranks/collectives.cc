// Sweeps each collective over its sizes, with every contender taking turns in the same ranks.
#include <fmt/core.h>

#include <cmath>
#include <optional>

#include "base/clock.h"
#include "base/failure.h"
#include "tools/bench/ranks/contenders.h"
#include "tools/bench/ranks/workload.h"

namespace uma::bench {
namespace {

constexpr size_t kMaxBufferBytes = 4 * kGiB;   // MPI counts in an int.
constexpr size_t kMaxSweepBytes = 256 * kMiB;  // Of all ranks together, unless sizes are given.
constexpr double kMinCalls = 2;
constexpr double kMaxCalls = 100'000;
constexpr BenchCall kBarrierCall{kBarrier};

using Run = std::function<void(const BenchCall&)>;

struct Contender {
  std::string name;
  const Workload* workload;
  Run run;
  // Open MPI moves data only inside its own calls, so its ranks must not wait in UMA's barrier.
  Run barrier = run_on_fabric;
  uma_algorithm algorithm = UMA_ALGORITHM_SWITCH;
  std::string note;
  double last_seconds = 0;  // For one call; the same on every rank.
  uint64_t wrong = 0;
};

// The slowest rank's seconds for one call.
double time_calls(Contender& contender, double seconds) {
  const double fit = contender.last_seconds > 0 ? seconds / contender.last_seconds : 0;
  const auto calls = static_cast<int>(std::clamp(fit, seconds > 0 ? kMinCalls : 1, kMaxCalls));
  require(uma_team_set_allreduce(UMA_WORLD, contender.algorithm));
  contender.barrier(kBarrierCall);
  const TimePoint start = Clock::now();
  for (int i = 0; i < calls; ++i) contender.run(contender.workload->call());
  const double elapsed = to_seconds(Clock::now() - start);
  contender.barrier(kBarrierCall);
  require(uma_team_set_allreduce(UMA_WORLD, UMA_ALGORITHM_SWITCH));
  return contender.last_seconds = largest_of_ranks(elapsed / calls);
}

// The first call opens connections, and the next ones tell how many fit a sample.
void warm_up(Contender& contender, double seconds) {
  time_calls(contender, 0);
  if (contender.last_seconds < seconds) time_calls(contender, seconds / 8);
}

double sample(Contender& contender, double seconds) {
  contender.workload->clear();
  require(uma_barrier(UMA_WORLD));
  const double each = time_calls(contender, seconds);
  uint64_t wrong = contender.workload->count_wrong();
  require(uma_allreduce(UMA_WORLD, &wrong, &wrong, 1, UMA_U64, UMA_SUM));
  contender.wrong += wrong;
  return each;
}

// Tries each of Open MPI's algorithms, and keeps the fastest. False if none can be chosen.
bool tune(const BenchMpi& mpi, Contender& contender, double seconds) {
  const BenchCollective collective = contender.workload->call().collective;
  int best = -1;
  double best_seconds = HUGE_VAL;
  for (int algorithm = 0;; ++algorithm) {
    const char* name = mpi.tune(collective, algorithm);
    if (name == nullptr) break;
    if (*name == '\0') continue;
    time_calls(contender, 0);
    const bool hopeless = contender.last_seconds > std::max(seconds, 2 * best_seconds);
    if (hopeless || time_calls(contender, seconds / 2) >= best_seconds) continue;
    best = algorithm;
    best_seconds = contender.last_seconds;
  }
  if (best >= 0) contender.note = mpi.tune(collective, best);
  return best >= 0;
}

// Rank 0 runs a floor's processes, while the other ranks sleep.
Entry on_first_rank(const Bench& bench, const Entry& floor) {
  return {floor.name, [&bench, floor] {
            std::string reason;
            double seconds = 0;
            try {
              if (bench.rank == 0) seconds = floor.sample();
            } catch (const Unavailable& unavailable) {
              reason = unavailable.what();
            }
            seconds = largest_of_ranks(seconds);
            if (seconds == 0) throw Unavailable(reason);
            return seconds;
          }};
}

// What nccl-tests multiplies by, to give the rate on a link.
double bus_factor(BenchCollective collective, double ranks) {
  if (collective < kAllreduce) return 1;
  return (collective == kAllreduce ? 2 : 1) * (ranks - 1) / ranks;
}

// The most blocks that leave one node in an all-to-all.
double blocks_leaving(const Bench& bench) {
  double most = 0;
  for (const int leader : bench.leaders) {
    const auto here = std::ranges::count(bench.node_of, bench.node_of[leader]);
    most = std::max(most, static_cast<double>(here * (bench.ranks - here)));
  }
  return most;
}

void judge(Bench& bench, BenchCollective collective, size_t block, const Medians& seconds) {
  const Plan& plan = bench.plan;
  const size_t nodes = bench.leaders.size();
  if (!plan.peers || plan.medium != "tcp" || std::ssize(bench.leaders) != bench.ranks) return;
  const std::string what =
      (block > 0 ? size_name(block) + " " : "") + std::string(kCollectiveNames[collective]);
  const auto faster = [&](Level level, const std::string& peer, double bound) {
    // A trial that noise misled must not make the tuned peer easier to beat than the default.
    const double bound_by_default = peer == "Open MPI, tuned" ? seconds["Open MPI"] : HUGE_VAL;
    bench.report.at_least(level, fmt::format("{} / {}, in speed", what, peer),
                          std::min(seconds[peer], bound_by_default) / seconds["uma"], bound);
  };
  const auto is = [&](BenchCollective kind, size_t bytes) {
    return collective == kind && block == bytes;
  };
  if (!plan.one_host && nodes == 4) {
    if (is(kAllreduce, 16 * kMiB) && plan.planes == 1)
      faster(Level::kTarget, "Open MPI, tuned", 1.35);
    if (is(kAlltoall, kMiB) && plan.planes == nodes) {
      faster(Level::kTarget, "bare TCP mesh", 0.9);
      faster(Level::kGoal, "bare TCP mesh", 0.97);
    }
  }
  if (!plan.on_local_tcp() || nodes != 32) return;
  if (is(kBarrier, 0) || is(kAllreduce, 8)) {
    faster(Level::kTarget, "Open MPI", 2);
    faster(Level::kGoal, "Open MPI, tuned", 1);
    bench.report.at_most(Level::kGoal, what + " / floor", seconds["uma"] / best_floor(seconds),
                         1.2);
  } else if (is(kAlltoall, kKiB)) {
    faster(Level::kTarget, "Open MPI", 4);
    faster(Level::kGoal, "Open MPI, tuned", 3);
  } else if (is(kAllreduce, 4 * kMiB)) {
    faster(Level::kTarget, "Open MPI", 1 / 1.25);
    faster(Level::kGoal, "Open MPI, tuned", 1);
  }
}

class Sweeps {
 public:
  explicit Sweeps(Bench& bench) : bench_(bench), plan_(bench.plan) {
    if (!plan_.peers || bench.ranks == 1) return;
    unless_unavailable(bench, "Open MPI", [&] { mpi_ = &start_mpi(bench); });
    if (!plan_.wants("alltoall")) return;
    unless_unavailable(bench, "bare TCP mesh", [&] { mesh_ = connect_mesh(bench); });
  }

  void sweep(BenchCollective collective) {
    bench_.report.begin_table(
        std::string(kCollectiveNames[collective]),
        fmt::format("{} ranks on {} nodes", bench_.ranks, bench_.leaders.size()),
        {{"by", -15},
         {"block", 9},
         {"size"},
         {"time_us", 10, 1},
         {"algbw_GBps", 10, 3},
         {"busbw_GBps", 10, 3},
         {"wrong", 5},
         {"vs_uma", 6},
         {"line_share"},
         {"algorithm", -1}});
    for (const size_t block : sizes(collective)) measure(collective, block);
  }

  // Returns the number of wrong elements.
  uint64_t finish() const {
    if (mpi_ != nullptr) mpi_->finish();
    return wrong_;
  }

 private:
  std::vector<size_t> sizes(BenchCollective collective) const {
    if (collective == kBarrier) return {0};
    std::vector<size_t> blocks = {8, 128, kKiB, 8 * kKiB, 64 * kKiB, 256 * kKiB, kMiB, 4 * kMiB};
    const size_t factor = Workload::blocks(collective, bench_.ranks);
    const size_t room = std::min<size_t>(kMaxSweepBytes / bench_.ranks, bench_.hbm_for_rank / 4);
    while (blocks.size() > 1 && blocks.back() * factor > room) blocks.pop_back();
    blocks = plan_.sizes_or(blocks);
    if (std::ranges::max(blocks) * factor <= kMaxBufferBytes) return blocks;
    throw Failure(UMA_ERROR_LIMIT, fmt::format("a rank's {} blocks may take {} at most", factor,
                                               size_name(kMaxBufferBytes)));
  }

  // UMA works on HBM, and the others on ordinary memory.
  std::vector<Contender> gather(const Workload& hbm, std::optional<Workload>& ordinary) {
    const BenchCollective collective = hbm.call().collective;
    std::vector<Contender> all = {{"uma", &hbm, run_on_fabric}};
    if (!plan_.peers) return all;
    if (collective == kAllreduce) {
      all.push_back({"uma, ring", &hbm, run_on_fabric, run_on_fabric, UMA_ALGORITHM_RING});
    }
    ordinary.emplace(bench_, collective, hbm.call().count * sizeof(float), Memory::kOrdinary);
    if (mesh_ && collective == kAlltoall) all.push_back({"bare TCP mesh", &*ordinary, mesh_});
    if (mpi_ == nullptr) return all;
    const Run as_it_comes = [this](const BenchCall& call) { mpi_->run(&call, 0); };
    all.push_back({"Open MPI", &*ordinary, as_it_comes, as_it_comes});
    all.push_back({"Open MPI, tuned", &*ordinary,
                   [this](const BenchCall& call) { mpi_->run(&call, 1); }, as_it_comes});
    bench_.report.progress("trying Open MPI's algorithms");
    if (!tune(*mpi_, all.back(), plan_.sample_seconds)) {
      bench_.report.skip(all.back().name, "this Open MPI does not let its algorithms be chosen");
      all.pop_back();
    }
    return all;
  }

  bool has_floor(BenchCollective collective, size_t block) const {
    return plan_.peers && plan_.one_host && std::ssize(bench_.leaders) == bench_.ranks &&
           (collective == kBarrier || (collective == kAllreduce && block == 8));
  }

  void measure(BenchCollective collective, size_t block) {
    const Workload hbm(bench_, collective, block, uma_device());
    std::optional<Workload> ordinary;
    std::vector<Contender> contenders = gather(hbm, ordinary);
    std::vector<Entry> entries;
    for (Contender& contender : contenders) {
      warm_up(contender, plan_.sample_seconds);
      entries.push_back({contender.name, [&] { return sample(contender, plan_.sample_seconds); }});
    }
    if (has_floor(collective, block)) {
      for (const Entry& floor : wire_floors(bench_, "star")) {
        entries.push_back(on_first_rank(bench_, floor));
      }
    }
    const std::string what =
        fmt::format("{} of {}", kCollectiveNames[collective], size_name(block));
    const Medians seconds = alternate(bench_, what, entries);
    if (!std::isnan(best_floor(seconds))) contenders.push_back({"floor"});
    for (const Contender& contender : contenders) {
      const double each = contender.run ? seconds[contender.name] : best_floor(seconds);
      add_row(collective, block, contender, each, seconds["uma"]);
      wrong_ += contender.wrong;
    }
    judge(bench_, collective, block, seconds);
  }

  void add_row(BenchCollective collective, size_t block, const Contender& contender, double seconds,
               double uma_seconds) {
    const size_t size = block * Workload::blocks(collective, bench_.ranks);
    const double rate = static_cast<double>(size) / seconds / 1e9;
    const double leaving = blocks_leaving(bench_) * static_cast<double>(block) / seconds;
    const bool on_line = collective >= kAlltoall && plan_.line_rate > 0;
    bench_.report.add_row({contender.name, block, size, seconds * 1e6, rate,
                           rate * bus_factor(collective, bench_.ranks), contender.wrong,
                           seconds / uma_seconds, on_line ? leaving / plan_.line_rate : kMissing,
                           contender.note});
  }

  Bench& bench_;
  const Plan& plan_;
  const BenchMpi* mpi_ = nullptr;
  Run mesh_;
  uint64_t wrong_ = 0;
};

}  // namespace

uint64_t measure_collectives(Bench& bench) {
  std::optional<Sweeps> sweeps;
  for (size_t index = 0; index < std::size(kCollectiveNames); ++index) {
    if (!bench.plan.wants(kCollectiveNames[index])) continue;
    if (!sweeps) sweeps.emplace(bench);
    sweeps->sweep(static_cast<BenchCollective>(index));
  }
  return sweeps ? sweeps->finish() : 0;
}

}  // namespace uma::bench
