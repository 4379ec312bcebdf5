// Channels, clusters, cliques and programs that misbehave: none can harm or reach another.
#include <random>

#include "base/mapping.h"
#include "protocol/program/messages.h"
#include "tests/faults/attached.h"

namespace uma::test {
namespace {

TEST(Isolation, AnotherChannelOrClusterCannotOpenThePointerOrTheHandle) {
  const Fabric fabric;
  const Fabric other;
  const Attached attached(fabric);
  const Allocation<uint64_t> word(0, 1);
  const uma_handle handle = word.share();
  void* pointer = nullptr;
  for (const int device : {0, 1}) {
    const auto stranger = [&] {
      EXPECT_TRUE(refused(add_one(word.data()), UMA_ERROR_ACCESS_DENIED, "another channel"));
      EXPECT_EQ(uma_import(&handle, 0, &pointer), UMA_ERROR_ACCESS_DENIED);
    };
    EXPECT_TRUE(in_other_program(fabric, device, stranger, "other"));
    EXPECT_EQ(add_one(word.data()), UMA_OK);
  }
  EXPECT_TRUE(in_other_program(
      other, 0, [&] { EXPECT_EQ(uma_import(&handle, 0, &pointer), UMA_ERROR_WRONG_CLUSTER); }));
  EXPECT_EQ(word[0], 2U);
}

TEST(Isolation, ANamedChannelRefusesOtherUsers) {
  const Scratch scratch;
  const Fabric fabric(
      {"--topology",
       scratch.write("lab.json", R"({"channels": [{"name": "lab", "users": [54321]}]})")});
  aim_at(fabric.dir(), 0, "lab");
  EXPECT_TRUE(refused(uma_init(), UMA_ERROR_ACCESS_DENIED, "does not admit"));
  EXPECT_NO_THROW(Attached{fabric});
}

TEST(Isolation, OnlyATrunkJoinsRacksAndNothingJoinsCliques) {
  const Scratch scratch;
  const std::string topology = scratch.write("racks.json", R"({
    "nodes": [{}, {"rack": 1}, {"rack": 2}, {"clique": 1}, {"partition": 1}],
    "trunks": [{"racks": [0, 1]}], "planes": 2, "medium": "tcp", "peer_timeout": "60 s"})");
  const Fabric fabric({"--topology", topology});
  const Attached attached(fabric);
  void* pointer = nullptr;
  int can = -1;
  for (const auto& [device, reason] : {std::pair{2, "rack"}, {3, "clique"}, {4, "partition"}}) {
    EXPECT_TRUE(refused(uma_alloc(device, 8, 0, &pointer), UMA_ERROR_NO_ROUTE, reason));
    EXPECT_TRUE(refused(uma_can_access_peer(0, device, &can), UMA_OK, reason));
    EXPECT_EQ(can, 0);
  }
  check(uma_can_access_peer(0, 1, &can));
  EXPECT_EQ(can, 1);

  constexpr size_t kWords = size_t{1} << 20;
  const Allocation<uint64_t> across(1, kWords);
  EXPECT_TRUE(
      in_other_program(fabric, 4, [&] { EXPECT_EQ(add_one(across.data()), UMA_ERROR_NO_ROUTE); }));
  const std::vector<uint64_t> sent(kWords, 5);
  check(uma_copy(across.data(), sent.data(), kWords * sizeof(uint64_t)));
  const nlohmann::json switches = fabric.status()["switches"];
  EXPECT_GT(
      switches[2]["bytes_forwarded"].get<size_t>() + switches[3]["bytes_forwarded"].get<size_t>(),
      kWords * 8);
  for (const char* far_switch : {"switch-2", "switch-3"}) {
    fabric.kill(far_switch);
    EXPECT_EQ(across[kWords - 1], 5U);
    fabric.repair();
  }
}

TEST(Lifetime, ADeadProgramsWritesLandAndItsReferencesGo) {
  const Fabric fabric({"--nodes", "3"});
  const Attached attached(fabric);
  constexpr size_t kWords = 50000;
  const Allocation<uint64_t> inbox(0, kWords);
  EXPECT_TRUE(in_other_program(fabric, 1, [&] {
    void* leaked = nullptr;
    check(uma_alloc(1, 1, UMA_PRIVATE, &leaked));
    check(uma_alloc(2, 1, 0, &leaked));
    for (uint64_t i = 0; i < kWords; ++i) check(uma_put(&inbox[i], &i, sizeof i));
  }));
  EXPECT_EQ(uma_wait_u64(&inbox[kWords - 1], UMA_EQ, kWords - 1, 60'000'000'000, nullptr), UMA_OK);
  EXPECT_TRUE(eventually([&] { return used_bytes(fabric, 1) + used_bytes(fabric, 2) == 0; }));
}

TEST(Lifetime, AddressesAreReusedOnlyWhenTheWindowWraps) {
  const Fabric fabric({"--window", "64MiB@0x200000000000"});
  const Attached attached(fabric);
  const Allocation<char> kept(1, 1);
  kept[0] = 'k';
  size_t wraps = 0;
  const char* last = nullptr;
  for (int round = 0; round < 40; ++round) {
    const Allocation<char> memory(round % 2, size_t{5} << 20);
    EXPECT_EQ(std::exchange(memory[0], 'x'), 0);
    wraps += memory.data() <= std::exchange(last, memory.data());
  }
  EXPECT_EQ(wraps, 3U);
  EXPECT_EQ(kept[0], 'k');
  void* pointer = nullptr;
  EXPECT_TRUE(
      refused(uma_alloc(0, size_t{64} << 20, 0, &pointer), UMA_ERROR_OUT_OF_MEMORY, "window"));
}

// Attaches without libuma, writes seeded records that are wrong in some way, and leaves.
void scribble(const std::string& dir, uint64_t seed, FabricAddress victim) {
  const Fd socket = connect_unix(dir + "/" + program::socket_name(0));
  ASSERT_TRUE(
      send_message(socket.get(), bytes_of(program::Hello{program::kVersion, program::Hello::kAttach,
                                                         0, 0, 1, 0, "scribbler", "other"})));
  std::vector<std::byte> welcome(4096);
  std::vector<Fd> fds;
  ASSERT_GT(receive_message(socket.get(), welcome, &fds), 0);
  ASSERT_EQ(fds.size(), 2U);
  const Mapping mapping(fds[0].get(), sizeof(program::Segment));
  auto& segment = *reinterpret_cast<program::Segment*>(mapping.data());
  RingWriter ring(segment.ring_states[0], segment.rings[0]);

  std::mt19937_64 random(seed);
  for (program::SlotIndex slot = 0; slot < 20; ++slot) {
    std::array<uint64_t, 16> body{};
    for (uint64_t& word : body)
      word = std::array{random(), random() % 9, victim.value, uint64_t{0}}[random() % 4];
    const size_t bytes = 8 * (random() % 8);
    const program::RecordHeader header{program::RecordKind(random() % 40),
                                       random() % 8 == 0 ? program::kNoSlot : slot};
    std::byte* record = ring.append(sizeof header + bytes);
    std::memcpy(record, &header, sizeof header);
    std::memcpy(record + sizeof header, body.data(), bytes);
  }
  if (seed % 16 == 0) segment.rings[0][random() % 8] = std::byte{0xFF};
  std::ignore = ring.publish();
  if (seed % 16 == 1) segment.ring_states[0].written = static_cast<uint32_t>(random());
  ring_doorbell(fds[1].get());
}

TEST(Isolation, ANodeSurvivesWhateverIsWrittenInARing) {
  const Fabric fabric;
  const Attached attached(fabric);
  const Allocation<uint64_t> word(1, 1);
  for (uint64_t seed = 0; seed < 1500; ++seed)
    scribble(fabric.dir(), seed, {query(word.data()).fabric_address});
  EXPECT_TRUE(eventually([&] { return fabric.status()["nodes"][0]["programs"] == 1; }));
  EXPECT_EQ(word[0], 0U);
  EXPECT_NE(fabric.log("node-0").find("ring is corrupt"), std::string::npos);
}

}  // namespace
}  // namespace uma::test
