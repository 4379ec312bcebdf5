// The analysis of kernels, by PTX's memory model.
#include <gtest/gtest.h>

#include <bitset>
#include <random>

#include "tests/check/recording.h"

namespace uma::check {
namespace {

constexpr uint64_t kBuffer = kGpu0;
constexpr uint64_t kSignal = kGpu0 + 4096;

// Keeps the set of all events before each warp, and has none of the analysis's shortcuts. There are
// two GPUs of two blocks of two warps, and each warp has a flag.
class Oracle {
 public:
  static constexpr size_t kEvents = 128;
  static constexpr unsigned kWarps = 8;
  using Set = std::bitset<kEvents>;

  explicit Oracle(unsigned seed) : random_(seed) {
    log.launch(2);
    while (log.events.size() < kEvents) step(pick(kWarps));
  }

  Recording log;
  std::set<std::pair<uint64_t, uint64_t>> races;  // by the events' stacks
  size_t ordered = 0;                             // pairs of two warps

 private:
  struct Warp {
    Set past;
    ByScope<Set> released;
    ByScope<Set> pending;
    ByScope<Set> on_flag;
    uint64_t flag = 0;
  };
  struct Touch {
    size_t event;
    unsigned warp;
    bool writes;
  };

  unsigned pick(unsigned count) { return random_() % count; }
  static Who who(unsigned number) { return warp(number / 4, number / 2 % 2, number % 2); }
  static Scope distance(unsigned one, unsigned other) {
    if (one / 2 == other / 2) return Scope::kBlock;
    return one / 4 == other / 4 ? Scope::kGpu : Scope::kSystem;
  }

  void step(unsigned number) {
    Warp& self = warps_[number];
    const Scope scope = pick(2) == 0 ? Scope::kSystem : kScopes[pick(4)];
    const bool orders = pick(3) != 0;
    const auto each_reached = [&](const auto& act) {
      for (const Scope narrower : kScopes) {
        if (reaches(scope, narrower)) act(narrower);
      }
    };
    const unsigned choice = pick(20);
    if (choice < 2) return touch(number);
    if (choice < 5) {
      log.fence(who(number)).scope = scope;
      each_reached([&](Scope each) { self.past |= self.pending[each]; });
      each_reached([&](Scope each) { self.released[each] = self.past; });
    } else if (choice < 11) {
      log.raise(who(number), kSignal + 8 * uint64_t{number}, ++self.flag, orders ? kReleases : 0U)
          .scope = scope;
      each_reached(
          [&](Scope each) { self.on_flag[each] |= orders ? self.past : self.released[each]; });
    } else if (choice < 19) {
      const unsigned other = pick(kWarps);
      log.see(who(number), kSignal + 8 * uint64_t{other}, warps_[other].flag,
              orders ? kAcquires : 0U)
          .scope = scope;
      each_reached([&](Scope each) {
        if (!reaches(each, distance(number, other))) return;
        (orders ? self.past : self.pending[each]) |= warps_[other].on_flag[each];
      });
    } else {
      log.add(who(number), Kind::kBlockSync);
      Warp& mate = warps_[number ^ 1];
      self.past = mate.past |= self.past;
      for (const Scope each : kScopes)
        self.released[each] = mate.released[each] |= self.released[each];
    }
  }

  void touch(unsigned number) {
    const unsigned buffer = pick(touches_.size());
    const Touch now{log.events.size(), number, pick(2) == 0};
    log.add(who(number), now.writes ? Kind::kWrite : Kind::kRead, kBuffer + 64 * uint64_t{buffer},
            64);
    for (const Touch& earlier : touches_[buffer]) {
      if (earlier.warp == number || (!earlier.writes && !now.writes)) continue;
      if (warps_[number].past[earlier.event]) {
        ++ordered;
      } else {
        races.emplace(earlier.event + 1, now.event + 1);
      }
    }
    touches_[buffer].push_back(now);
    warps_[number].past.set(now.event);
  }

  std::mt19937 random_;
  std::array<Warp, kWarps> warps_;
  std::array<std::vector<Touch>, 8> touches_;
};

TEST(Warps, EveryFindingIsARaceAndEveryRacyBufferHasAFinding) {
  size_t races = 0;
  size_t ordered = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    const Oracle oracle(seed);
    std::set<uint64_t> found;
    for (const Finding& finding : oracle.log.findings()) {
      if (finding.address >= kSignal) continue;
      found.insert(finding.address);
      ASSERT_TRUE(oracle.races.contains({finding.steps[0].stack[0], finding.steps.back().stack[0]}))
          << "seed " << seed;
    }
    std::set<uint64_t> racy;
    for (const auto& [first, second] : oracle.races)
      racy.insert(oracle.log.events[first - 1].place);
    ASSERT_EQ(found, racy) << "seed " << seed;
    races += oracle.races.size();
    ordered += oracle.ordered;
  }
  EXPECT_GT(races, 1000U);
  EXPECT_GT(ordered, 500U);
}

// Two blocks of four warps, with barriers and a flag.
Recording random_stripes(unsigned seed, bool joins) {
  std::mt19937 random(seed);
  const auto pick = [&](unsigned count) { return static_cast<uint32_t>(random() % count); };
  Recording log;
  log.launch(1);
  for (uint64_t step = 1, flag = 0; step <= 12; ++step) {
    const uint32_t block = pick(8) == 0;
    const unsigned first = pick(4) == 0 ? pick(4) : 0;
    const unsigned choice = pick(8);
    if (choice < 2) log.add(warp(0, block), Kind::kBlockSync);
    if (choice == 2) log.raise(warp(0, block, first), kSignal, ++flag, kReleases);
    if (choice == 3) log.see(warp(0, block, first), kSignal, flag, kAcquires);
    if (choice < 4) continue;
    const Kind kind = pick(2) == 0 ? Kind::kRead : Kind::kWrite;
    const uint64_t stripe = pick(4) == 0 ? 64 : 128;
    const uint64_t place = kBuffer + (pick(4) == 0 ? pick(4) : 0) * stripe;
    const unsigned warps = pick(4) == 0 ? 1 : 4 - first;
    for (unsigned each = 0; each < (joins ? 1 : warps); ++each) {
      const bool is_striped = joins && warps > 1;
      Event& event = log.add(warp(0, block, first + each), kind, place + each * stripe,
                             (joins ? warps : 1) * stripe, is_striped ? kStriped : 0U);
      event.word = is_striped ? stripe : 0;
      event.stack = {100 + step};
    }
  }
  return log;
}

// The two may keep different earlier reads, so only the later accesses must be the same.
TEST(Warps, AStripedAccessIsJudgedAsItsPartsAre) {
  size_t clean = 0;
  for (unsigned seed = 0; seed < 2000; ++seed) {
    const Recording apart = random_stripes(seed, false);
    const auto is_one_warps = [&](const Step& step) {
      return std::ranges::any_of(apart.events, [&](const Event& event) {
        return event.stack == step.stack && event.warp == step.warp &&
               event.address == step.address && event.bytes == step.bytes;
      });
    };
    const auto racing_in = [&](const Recording& log) {
      std::set<uint64_t> lines;
      for (const Finding& finding : log.findings()) {
        if (finding.address >= kSignal) continue;
        EXPECT_TRUE(is_one_warps(finding.steps.front()) && is_one_warps(finding.steps.back()));
        lines.insert(finding.steps.back().stack[0]);
      }
      return lines;
    };
    const std::set<uint64_t> racing = racing_in(apart);
    ASSERT_EQ(racing_in(random_stripes(seed, true)), racing) << "seed " << seed;
    clean += racing.empty();
  }
  EXPECT_GT(clean, 200U);
  EXPECT_LT(clean, 1800U);
}

TEST(Warps, AFindingNamesTheMissingEdge) {
  const auto pass = [](std::optional<Scope> release, std::optional<Scope> acquire) {
    Recording log;
    log.launch(2);
    log.write(warp(0, 0), kBuffer);
    if (release) log.fence(warp(0, 0)).scope = *release;
    log.raise(warp(0, 0), kSignal, 1);
    log.see(warp(1, 0), kSignal, 1);
    if (acquire) log.fence(warp(1, 0)).scope = *acquire;
    log.add(warp(1, 0), Kind::kBlockSync);
    log.read(warp(1, 0, 1), kBuffer);
    return log.kinds();
  };
  EXPECT_EQ(pass(Scope::kSystem, Scope::kSystem), Kinds{});
  EXPECT_EQ(pass({}, Scope::kSystem), Kinds{Finding::kMissingRelease});
  EXPECT_EQ(pass(Scope::kSystem, {}), Kinds{Finding::kMissingAcquire});
  EXPECT_EQ(pass(Scope::kGpu, Scope::kSystem), Kinds{Finding::kWrongScope});
  EXPECT_EQ(pass(Scope::kSystem, Scope::kGpu), Kinds{Finding::kWrongScope});
}

TEST(Warps, AReleaseGoesOnThroughAtomicsButNotThroughAnothersStore) {
  for (const Operation operation : {Operation::kAdd, Operation::kSet}) {
    Recording log;
    log.launch(1);
    log.write(warp(0, 0), kBuffer);
    log.raise(warp(0, 0), kSignal, 1, kReleases);
    log.raise(warp(0, 1), kSignal, 2).operation = operation;
    log.see(warp(0, 2), kSignal, operation == Operation::kAdd ? 3 : 2, kAcquires);
    log.read(warp(0, 2), kBuffer);
    EXPECT_EQ(log.findings().size(), operation == Operation::kAdd ? 0U : 1U);
  }
}

TEST(Warps, AKernelsEndOrdersAllOfItsBlocks) {
  Recording log;
  for (uint32_t kernel = 0; kernel < 3; ++kernel) {
    log.launch(1);
    for (uint32_t block = 0; block < 20; ++block) {
      log.write(warp(0, block), kBuffer + 64 * uint64_t{(block + kernel) % 20});
      log.add(warp(0, block), Kind::kBlockEnd);
    }
    log.add(stream(0), Kind::kKernelEnd);
  }
  log.read(stream(0), kBuffer);
  EXPECT_EQ(log.kinds(), Kinds{});
  log.read(host(0), kBuffer);
  EXPECT_EQ(log.kinds(), Kinds{Finding::kReadWriteRace});
}

TEST(Warps, ABulkCopyNeedsAProxyFenceBeforeItAndAWaitAfterIt) {
  const auto copy = [](bool fences, bool waits) {
    Recording log;
    log.launch(1);
    log.write(warp(0, 0, 1), 0).space = Space::kShared;
    if (fences) log.add(warp(0, 0, 1), Kind::kProxyFence, 0, 0, kAsyncProxy);
    log.add(warp(0, 0), Kind::kBlockSync);
    log.read(warp(0, 0), 0, kAsync | kAsyncProxy).space = Space::kShared;
    log.add(warp(0, 0), Kind::kCommitGroup, 1);
    log.add(warp(0, 0), Kind::kWaitGroups, 1, 0, 0, waits ? 0 : 1);
    log.add(warp(0, 0), Kind::kBlockSync);
    log.write(warp(0, 0, 1), 0).space = Space::kShared;
    return log.kinds();
  };
  EXPECT_EQ(copy(true, true), Kinds{});
  EXPECT_EQ(copy(false, true), Kinds{Finding::kMissingProxyFence});
  EXPECT_EQ(copy(true, false), Kinds{Finding::kUnfinishedCopy});
}

TEST(Warps, ArrivingAtANamedBarrierOrdersOnlyWhatCameBefore) {
  Recording log;
  log.launch(1);
  log.write(warp(0, 0, 0), kBuffer);
  log.add(warp(0, 0, 0), Kind::kBarrierArrive, 1);
  log.write(warp(0, 0, 0), kBuffer + 64);
  for (const Kind kind : {Kind::kBarrierArrive, Kind::kBarrierComplete, Kind::kBarrierLeave}) {
    log.add(warp(0, 0, 1), kind, 1);
  }
  log.add(warp(0, 0, 1), Kind::kRead, kBuffer, 128);
  const std::vector<Finding> findings = log.findings();
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].address, kBuffer + 64);
}

}  // namespace
}  // namespace uma::check
