// Particular orders of faults that the simulated fabric must come through.
#include <gtest/gtest.h>

#include "fabricd/core/membership.h"
#include "tests/fabric/client.h"

namespace uma::sim {
namespace {

// The daemons hang up on it for its silence, which it must not take for theirs.
TEST(Recovery, AStalledManagerCostsNoNode) {
  Simulation simulation(fabric_of(3, 2), 1);
  const Duration timeout = simulation.topology().peer_timeout;
  simulation.set_frozen(simulation.manager_host(), true);
  simulation.run_for(3 * timeout);
  simulation.heal();
  simulation.run_for(2 * timeout);
  EXPECT_TRUE(simulation.ready());
  EXPECT_EQ(simulation.start_overs(), 0U);
}

// Node 0 alone knows that it has the window's start, and is frozen when a new manager starts.
struct LateNode : testing::Test {
  LateNode() {
    const Host manager = simulation.manager_host();
    for (const NodeId deaf : {1, 2}) simulation.network().set_blocked(manager, deaf, true);
    first.emplace(simulation, 0, 0, kMiB);
    simulation.start(manager);
    simulation.heal();
    simulation.set_frozen(0, true);
  }

  void expect_to_start_over() {
    simulation.heal();
    ASSERT_TRUE(simulation.run_until([&] { return simulation.ready(); }));
    EXPECT_FALSE(simulation.is_allocated(first->extent));
    EXPECT_EQ(simulation.start_overs(), 1U);
  }

  Simulation simulation{fabric_of(3, 1), 0};
  std::optional<Client> first;
};

TEST_F(LateNode, KeepsItsAddressesWhileOthersWaitForNewOnes) {
  simulation.run_for(fabricd::Membership::kStartGrace + 10ms);
  const auto program = simulation.attach(1).lock();
  std::optional<program::Extent> second;
  program->allocate(1, kMiB, [&](const Result& result) {
    ASSERT_EQ(result.status, UMA_OK) << result.sentence();
    second = result.extent();
  });
  simulation.run_for(1s);
  simulation.heal();
  ASSERT_TRUE(simulation.run_until([&] { return second.has_value(); }));
  EXPECT_GE(second->base, first->extent.end());
  EXPECT_TRUE(simulation.is_allocated(first->extent));
  EXPECT_EQ(simulation.start_overs(), 0U);
}

TEST_F(LateNode, IsGivenUpWithoutFailingAnAllocation) {
  const Client second(simulation, 1, 1, kMiB);
  expect_to_start_over();
}

// Nothing tells this manager that there was one before it, so it leases after a short wait.
TEST_F(LateNode, StartsOverIfAFreshFabricHasLeasedMeanwhile) {
  for (const Host host : {Host{1}, Host{2}, simulation.switch_host(0)}) simulation.start(host);
  simulation.run_for(fabricd::Membership::kStartGrace + 10ms);
  const TimePoint asked = simulation.network().now();
  const Client second(simulation, 1, 1, kMiB);
  EXPECT_LT(simulation.network().now() - asked, 100ms);
  ASSERT_EQ(second.extent.base, first->extent.base);
  simulation.exit(second.program);
  simulation.run_for(10ms);
  expect_to_start_over();
}

// The others hear of the node, but it misses its admission, and a new manager then gives it up.
TEST(Recovery, ANodeThatMissedItsAdmissionIsNotLeftOutForEver) {
  uint64_t start_overs = 0;
  for (Duration delay = 0us; delay < 300us; delay += 10us) {
    Simulation simulation(fabric_of(3, 1), 1);
    const Host manager = simulation.manager_host();
    simulation.start(0);
    simulation.run_for(delay);
    simulation.network().set_blocked(manager, 0, true);
    simulation.run_for(100ms);
    simulation.start(manager);
    simulation.run_for(2 * simulation.topology().peer_timeout);
    simulation.heal();
    ASSERT_TRUE(simulation.run_until([&] { return simulation.ready(); })) << delay / 1us << " us";
    start_overs += simulation.start_overs();
  }
  EXPECT_GT(start_overs, 0U);
}

// Node 0 is deaf to the manager, so it hears neither of the restart nor of the allocation.
TEST(Recovery, AnUnansweredAllocationIsReleasedAtAHomeThatWasTakenForLost) {
  Simulation simulation(fabric_of(2, 1), 1);
  const Host manager = simulation.manager_host();
  const Duration timeout = simulation.topology().peer_timeout;
  simulation.kill(1);
  simulation.run_for(timeout / 2);
  simulation.network().set_blocked(manager, 0, true);
  simulation.start(1);
  simulation.run_for(100ms);
  simulation.attach(0).lock()->allocate(
      1, kMiB, [](const Result& result) { EXPECT_NE(result.status, UMA_OK); });
  simulation.run_for(100ms);
  ASSERT_NE(simulation.used_bytes(1), 0U);
  simulation.kill(manager);
  simulation.run_for(3 * timeout);
  simulation.heal();
  EXPECT_TRUE(simulation.run_until([&] { return simulation.used_bytes(1) == 0; }));
}

// A call gives up on the home sooner than a new manager does.
TEST(Recovery, AHomeThatComesBackLateStillFreesWhatWasReleased) {
  Simulation simulation(fabric_of(2, 1), 1);
  const Client client(simulation, 0, 1);
  simulation.set_frozen(1, true);
  simulation.start(simulation.manager_host());
  simulation.exit(client.program);
  simulation.run_for(simulation.topology().peer_timeout + fabricd::Membership::kStartGrace / 2);
  ASSERT_NE(simulation.used_bytes(1), 0U);

  simulation.heal();
  EXPECT_TRUE(simulation.run_until([&] { return simulation.used_bytes(1) == 0; }));
  EXPECT_EQ(simulation.start_overs(), 0U);
}

}  // namespace
}  // namespace uma::sim
