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

// Node 0 alone knows that it has the window's start, and is too late to tell the new manager.
void give_addresses_away(bool and_free_them) {
  Simulation simulation(fabric_of(3, 1), 0);
  const Host manager = simulation.manager_host();
  for (const NodeId deaf : {1, 2}) simulation.network().set_blocked(manager, deaf, true);
  const Client first(simulation, 0, 0, kMiB);
  simulation.start(manager);
  simulation.heal();
  simulation.set_frozen(0, true);
  simulation.run_for(fabricd::Membership::kStartGrace + 10ms);
  const Client second(simulation, 1, 1, kMiB);
  ASSERT_EQ(second.extent.base, first.extent.base);
  if (and_free_them) simulation.exit(second.program);
  simulation.run_for(10ms);

  simulation.heal();
  ASSERT_TRUE(simulation.run_until([&] { return simulation.ready(); }));
  EXPECT_FALSE(simulation.is_allocated(first.extent));
  EXPECT_EQ(simulation.start_overs(), 1U);
}

TEST(Recovery, ANodeWhoseAddressesWereGivenAwayStartsOver) { give_addresses_away(false); }

// Meanwhile, a pointer to its memory has reached another's.
TEST(Recovery, ItStartsOverEvenIfTheyAreFreeAgain) { give_addresses_away(true); }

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
