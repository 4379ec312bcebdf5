// Replays, fairness and bounded queues in the simulated fabric, and what a home runs.
#include <gtest/gtest.h>

#include <algorithm>

#include "tests/fabric/client.h"
#include "tests/fabric/simulation/storm.h"

namespace uma::sim {
namespace {

// One grant that covers the whole of a GPU.
struct FlatMemory : Memory {
  static constexpr GrantKey kKey{77};

  uma_status open(ChannelId /*channel*/, FabricAddress address, GrantKey key, uint64_t size,
                  Access /*access*/, std::byte*& data) override {
    if (key != kKey) return UMA_ERROR_NOT_MAPPED;
    if (address.offset().value + size > bytes.size()) return UMA_ERROR_OUT_OF_BOUNDS;
    data = bytes.data() + address.offset().value;
    return UMA_OK;
  }

  std::vector<std::byte> bytes = std::vector<std::byte>(72 * kKiB);
};

Operation at(NodeId node, uint64_t offset, Opcode opcode, size_t bytes) {
  return {FabricAddress::of(PortId::of(node), {offset}), FlatMemory::kKey,
          static_cast<uint32_t>(bytes), opcode};
}

constexpr uint64_t kOne = 1;

// One whole plane is enough, and no timer is: every loss must have been announced.
TEST(Delivery, ARouteChangeAloneBringsAReplay) {
  for (uint64_t seed = 0; seed < std::min<uint64_t>(200, 2 * quick_seed_count()); ++seed) {
    const unsigned planes = 1 + seed % 3;
    Simulation simulation(fabric_of(3, planes), seed);
    Network& network = simulation.network();
    Verdict verdict;
    Allocations allocations(simulation, verdict, false);
    Requests requests(simulation, verdict, allocations);
    ASSERT_TRUE(simulation.run_until([&] { return requests.prepare(); }));
    for (int step = 0; step < 100; ++step) {
      const auto node = static_cast<NodeId>(network.pick(3));
      const Host plane = simulation.switch_host(static_cast<Plane>(network.pick(planes)));
      const size_t event = network.pick(100);
      if (event < 50) requests.send(node, static_cast<NodeId>(network.pick(3)), Opcode::kAtomic);
      if (event > 95) network.reset(node, plane);
      if (event == 99) simulation.start(plane);
      if (event == 98 && plane != simulation.switch_host(0)) simulation.kill(plane);
      simulation.run_for(20us);
    }
    ASSERT_TRUE(simulation.run_until([&] { return simulation.programs_idle(); }, 1s))
        << "seed " << seed;
    ASSERT_NO_THROW(verdict.throw_if_broken()) << "seed " << seed;
  }
}

TEST(Delivery, AHomeDropsItsAnswersOnceTrafficStops) {
  Simulation simulation(fabric_of(2, 1), 1);
  const Client client(simulation, 0, 1);
  const Home& home = simulation.transport(1).home();
  bool answered = false;
  client.send(Opcode::kLoad, kMaxPayloadBytes, [&](const Result&) { answered = true; });
  ASSERT_TRUE(simulation.run_until([&] { return answered; }));
  EXPECT_GE(home.retained_bytes(), kMaxPayloadBytes);
  EXPECT_TRUE(simulation.run_until([&] { return home.retained_bytes() == 0; }, 1s));
}

TEST(Delivery, AFrozenNodeStallsOnlyItsOwnTrafficAndFillsNoQueue) {
  Simulation simulation(fabric_of(3, 1), 1);
  const Client to_frozen(simulation, 0, 2);
  const Client to_sound(simulation, 0, 1);
  simulation.set_frozen(2, true);
  size_t failed = 0;
  size_t landed = 0;
  for (int i = 0; i < 200; ++i) {
    to_frozen.send(Opcode::kStore, kMaxPayloadBytes, [&](const Result& result) {
      failed += result.status == UMA_ERROR_TIMEOUT || result.status == UMA_ERROR_NODE_LOST;
    });
    to_sound.send(Opcode::kStore, kMaxPayloadBytes,
                  [&](const Result& result) { landed += result.status == UMA_OK; });
  }
  ASSERT_TRUE(simulation.run_until([&] { return landed == 200; }, 1s));
  EXPECT_EQ(failed, 0U);
  simulation.run_for(4s);
  EXPECT_LE(simulation.plane(0).queued_bytes(2), kLaneWindowBytes);
  // The requester's timeout and the manager's fall due together.
  EXPECT_TRUE(simulation.run_until([&] { return failed == 200; }, 2s));
}

TEST(Delivery, AHomeStepsOverRequestsThatTimedOut) {
  Simulation simulation(fabric_of(3, 1), 1);
  const Client client(simulation, 0, 2);
  simulation.network().set_blocked(simulation.switch_host(0), 2, true);
  size_t timeouts = 0;
  for (int i = 0; i < 200; ++i) {
    client.send(Opcode::kStore, kMaxPayloadBytes,
                [&](const Result& result) { timeouts += result.status == UMA_ERROR_TIMEOUT; });
  }
  ASSERT_TRUE(simulation.run_until([&] { return timeouts == 200; }, 6s));
  simulation.heal();
  std::optional<uma_status> status;
  client.send(Opcode::kLoad, 8, [&](const Result& result) { status = result.status; });
  ASSERT_TRUE(simulation.run_until([&] { return status.has_value(); }));
  EXPECT_EQ(status, UMA_OK);
}

TEST(Delivery, SourcesShareACrowdedPortEvenly) {
  constexpr NodeId kSources = 6;
  Simulation simulation(fabric_of(kSources + 1, 1), 1);
  std::vector<Client> clients;
  clients.reserve(kSources);
  for (NodeId from = 0; from < kSources; ++from) clients.emplace_back(simulation, from, kSources);
  size_t landed[kSources]{};
  for (NodeId from = 0; from < kSources; ++from) {
    for (int i = 0; i < 100; ++i) {
      clients[from].send(Opcode::kStore, kMaxPayloadBytes,
                         [&landed, from](const Result&) { ++landed[from]; });
    }
  }
  ASSERT_TRUE(simulation.run_until([&] { return std::ranges::max(landed) == 100; }));
  EXPECT_GE(std::ranges::min(landed), 90U);
}

TEST(Delivery, BulkIsStripedAndSmallRequestsKeepToOnePlane) {
  for (const size_t bytes : {size_t{8}, kMaxPayloadBytes}) {
    Simulation simulation(fabric_of(2, 3), 1);
    const Client client(simulation, 0, 1);
    size_t landed = 0;
    for (int i = 0; i < 30; ++i)
      client.send(Opcode::kStore, bytes, [&](const Result&) { ++landed; });
    ASSERT_TRUE(simulation.run_until([&] { return landed == 30; }));
    std::multiset<uint64_t> packets;
    for (Plane plane = 0; plane < 3; ++plane) {
      packets.insert(simulation.plane(plane).counters(0).in.packets);
    }
    EXPECT_EQ(packets, (bytes == 8 ? std::multiset<uint64_t>{0, 0, 30}
                                   : std::multiset<uint64_t>{10, 10, 10}));
  }
}

TEST(Switch, RefusesForgedSourcesAndOtherPartitions) {
  Topology topology = fabric_of(3, 1);
  topology.nodes[2].partition = 1;
  Simulation simulation(topology, 1);
  const auto send = [&](NodeId claimed, NodeId destination) {
    simulation.transport(0).planes().send(
        0, Buffer::copy_of(bytes_of(PacketHeader{PortId::of(destination), PortId::of(claimed),
                                                 TrafficClass::kRequest, PacketKind::kRequest})));
    simulation.run_for(10ms);
  };
  send(1, 1);
  send(0, 2);
  send(0, 9);
  EXPECT_EQ(simulation.plane(0).counters().refused, 3U);
  EXPECT_EQ(simulation.plane(0).counters().forwarded.packets, 0U);
  send(0, 1);
  EXPECT_EQ(simulation.plane(0).counters().forwarded.packets, 1U);
}

TEST(Execute, RandomBytesStayInBoundsAndLeakNoOldAnswer) {
  std::mt19937_64 random(5);
  FlatMemory memory;
  size_t succeeded = 0;
  for (int round = 0; round < 20000; ++round) {
    Operation operation =
        at(0, memory.bytes.size() - random() % 128, Opcode(random() % 7), random() % 80);
    operation.argument = random() % 13;
    std::vector<std::byte> request(sizeof operation + 8 * (random() % 12));
    std::memcpy(request.data(), &operation, sizeof operation);
    std::vector<std::byte> answer(random() % 64, std::byte{0xEE});
    succeeded += execute(memory, {}, request, answer).status == UMA_OK;
    ASSERT_EQ(std::ranges::count(answer, std::byte{0xEE}), 0) << "round " << round;
  }
  EXPECT_GT(succeeded, 100U);
}

TEST(Execute, ARefusedWriteStopsOnlyWhatIsChainedToIt) {
  FlatMemory memory;
  Buffer request = Buffer::with_capacity(256);
  Operation signal = at(0, 0, Opcode::kAtomic, 8);
  signal.chained = 1;
  const Operation outside = at(0, memory.bytes.size(), Opcode::kStore, 8);
  for (const Operation& operation : {outside, signal, at(0, 8, Opcode::kStore, 8)}) {
    request.append(bytes_of(operation));
    request.append(bytes_of(kOne));
  }
  const Outcome outcome = execute(memory, {}, request.bytes(), {});
  EXPECT_EQ(outcome.status, UMA_ERROR_OUT_OF_BOUNDS);
  EXPECT_EQ(outcome.failed_address, outside.address);
  EXPECT_EQ(memory.bytes[0], std::byte{0});
  EXPECT_EQ(memory.bytes[8], std::byte{1});
}

}  // namespace
}  // namespace uma::sim
