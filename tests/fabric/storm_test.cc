// Seeded storms of faults on the simulated fabric. UMA_SEED=N replays one and prints its timeline;
// UMA_SEEDS=N sets how many of each kind are run, from UMA_FIRST_SEED on.
#include "tests/fabric/simulation/storm.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/log/log.h"

namespace uma::sim {
namespace {

// The daemons' warnings are the storms' doing, so they are shown only if UMA_LOG asks.
struct QuietLog : testing::Environment {
  void SetUp() override {
    setenv("UMA_LOG", "off", 0);
    log::start("simulation");
  }
};
const auto* const kQuietLog = testing::AddGlobalTestEnvironment(new QuietLog);

// An assertion in the code under test ends the process, and the seed must be told then too.
std::string replay_hint;

void print_replay_hint(int /*signal*/) {
  std::ignore = write(STDERR_FILENO, replay_hint.data(), replay_hint.size());
}

std::optional<uint64_t> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::optional(std::stoull(text)) : std::nullopt;
}

struct Storms : testing::TestWithParam<StormKind> {
  Storms() { std::signal(SIGABRT, print_replay_hint); }
  ~Storms() override { std::signal(SIGABRT, SIG_DFL); }
};

TEST_P(Storms, BreakNoPromise) {
  constexpr int kMostReported = 5;
  const std::optional<uint64_t> only = number_in("UMA_SEED");
  const uint64_t first = only.value_or(number_in("UMA_FIRST_SEED").value_or(0));
  const uint64_t count = only ? 1 : number_in("UMA_SEEDS").value_or(quick_seed_count());
  uint64_t replays = 0;
  uint64_t failures = 0;
  uint64_t start_overs = 0;
  uint64_t reuses = 0;
  int broken = 0;
  // Few storms make a node start over, so a short run goes on until one has.
  const auto wants_more = [&](uint64_t done) {
    return done < count || (count >= quick_seed_count() && done < 10 * count &&
                            GetParam().kills_nodes && (failures == 0 || start_overs == 0));
  };
  for (uint64_t seed = first; wants_more(seed - first) && broken < kMostReported; ++seed) {
    replay_hint = fmt::format("replay it with: UMA_SEED={} fabric_test --gtest_filter='*/{}'\n",
                              seed, GetParam().name);
    Storm storm(GetParam(), seed);
    try {
      storm.run();
    } catch (const std::exception& failure) {
      ADD_FAILURE() << failure.what() << "\n" << storm.timeline() << replay_hint;
      ++broken;
      continue;
    }
    if (only) fmt::print("{}", storm.timeline());
    for (NodeId node = 0; node < Storm::kNodes; ++node) {
      replays += storm.simulation().transport(node).home().replays();
    }
    failures += storm.requests().failures();
    start_overs += storm.simulation().start_overs();
    reuses += storm.allocations().reuses();
  }
  if (count < quick_seed_count() || broken != 0) return;
  EXPECT_GT(replays, 0U) << "no storm made a request arrive twice";
  EXPECT_GT(reuses, 0U) << "no storm wrapped the window";
  EXPECT_EQ(failures > 0 && start_overs > 0, GetParam().kills_nodes);
}

INSTANTIATE_TEST_SUITE_P(Simulation, Storms,
                         testing::Values(kBrief, kHalfTheTimeout, kOneVictim, kAnything),
                         [](const auto& run) { return run.param.name; });

// In these, a node's first frames to the manager are lost after it has dialed again.
TEST(Simulation, ANodeThatRedialsOnALossyPathIsNotGivenUp) {
  for (const uint64_t seed : {2176, 2676, 2790, 3250, 3300}) {
    EXPECT_NO_THROW(Storm(kBrief, seed).run()) << "seed " << seed;
  }
}

TEST(Simulation, ASeedGivesTheSameStormTwice) {
  for (uint64_t seed = 0; seed < 6; ++seed) {
    Storm first(kAnything, seed);
    Storm second(kAnything, seed);
    first.run();
    second.run();
    EXPECT_EQ(first.timeline(), second.timeline());
    EXPECT_EQ(first.simulation().network().now(), second.simulation().network().now());
    EXPECT_EQ(first.simulation().network().digest(), second.simulation().network().digest());
  }
}

TEST(Simulation, FindsAHomeThatAppliesReplays) {
  std::string verdict;
  for (uint64_t seed = 0; seed < 100 && verdict.empty(); ++seed) {
    Storm storm(kBrief, seed);
    storm.simulation().transport(0).home().set_reapply_replays(true);
    try {
      storm.run();
    } catch (const Failure& failure) {
      verdict = failure.what();
    }
  }
  EXPECT_TRUE(verdict.ends_with("to node 0, was applied twice")) << verdict;
}

}  // namespace
}  // namespace uma::sim
