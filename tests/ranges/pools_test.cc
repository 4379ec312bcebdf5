// Pools that join and leave a standing fabric, fill up, and die.
#include <thread>

#include "tests/faults/attached.h"
#include "tests/ranges/support.h"

namespace uma::test {
namespace {

constexpr size_t kStripe = 64 * kKiB;

Result pool_command(const Fabric& fabric, Words words) {
  words.insert(words.begin(), "pool");
  return run_uma(words, fabric.environment());
}

TEST(Pools, JoinARunningProgramAndOutliveTheManager) {
  const Fabric fabric({"--medium", "tcp", "--set", "pool_bays=2"});
  const Attached attached(fabric);
  EXPECT_EQ(fabric.status()["nodes"].size(), 2U);
  EXPECT_TRUE(pool_command(fabric, {"list"}).ended(0, "no pool"));
  void* none = nullptr;
  EXPECT_TRUE(refused(uma_alloc_interleaved(nullptr, 0, 0, 1, 0, &none), UMA_ERROR_UNKNOWN_DEVICE,
                      "uma pool add"));

  EXPECT_TRUE(pool_command(fabric, {"add", "16MiB"}).ended(0, "Pool 2 is up with 16 MiB"));
  EXPECT_TRUE(pool_command(fabric, {"add", "1 GB", "--quota", "8MiB"}).ended(0, "Pool 3"));
  EXPECT_TRUE(pool_command(fabric, {"add", "1GB"}).ended(1, "no bay is free"));
  EXPECT_EQ(uma_device_count(), 2);
  std::vector<char> model(6 * kStripe);
  char* memory = interleave(kStripe, model.size());
  scribble(memory, model, kStripe, 1);
  EXPECT_TRUE(run_uma({"status"}, fabric.environment()).ended(0, "1 GiB   192 KiB  8 MiB"));

  fabric.kill("manager");
  scribble(memory, model, kStripe, 2);
  fabric.repair();
  EXPECT_TRUE(in_other_program(fabric, 1, [&] {
    EXPECT_EQ(pool_list(), (std::vector{UMA_POOL_DEVICE(2), UMA_POOL_DEVICE(3)}));
    EXPECT_TRUE(read_all(memory, model.size()) == model);
  }));
  EXPECT_EQ(memory_of(UMA_POOL_DEVICE(3)).quota, 8 * kMiB);

  EXPECT_TRUE(pool_command(fabric, {"remove", "3"}).ended(1, "still holds 192 KiB"));
  check(uma_free(memory));
  EXPECT_TRUE(pool_command(fabric, {"remove", "2"}).ok());
  EXPECT_EQ(pool_list(), std::vector{UMA_POOL_DEVICE(3)});
  EXPECT_TRUE(run_uma({"status", "--check", "all"}, fabric.environment()).ok());
  EXPECT_TRUE(pool_command(fabric, {"add", "4MiB"}).ended(0, "Pool 2"));
  memory = allocate_on(UMA_POOL_DEVICE(2), 4 * kMiB);
  poke(memory, 5);
  EXPECT_EQ(peek(memory), 5U);
  EXPECT_TRUE(pool_command(fabric, {"remove", "2", "--force"}).ok());
  EXPECT_EQ(try_peek(memory), UMA_ERROR_NODE_LOST);
}

TEST(Pools, RemovalLosesNoAllocationThatRacesWithIt) {
  const Fabric fabric;
  const Attached attached(fabric);
  ASSERT_TRUE(pool_command(fabric, {"add", "16MiB"}).ended(0, "Pool 2"));
  const std::jthread user([](const std::stop_token& stop) {
    void* memory = nullptr;
    while (!stop.stop_requested() && uma_alloc(UMA_POOL_DEVICE(2), 8, 0, &memory) == UMA_OK) {
      EXPECT_EQ(try_peek(static_cast<char*>(memory)), UMA_OK);
      EXPECT_EQ(uma_free(memory), UMA_OK);
      std::this_thread::sleep_for(1ms);
    }
  });
  EXPECT_TRUE(eventually([&] { return pool_command(fabric, {"remove", "2"}).ok(); }));
}

TEST(Pools, RepairWaitsForOneThatWasAdded) {
  const Fabric fabric;
  const Attached attached(fabric);
  ASSERT_TRUE(pool_command(fabric, {"add", "16MiB"}).ended(0, "Pool 2"));
  fabric.kill("node-2");
  ASSERT_TRUE(run_uma({"up", "--repair"}, fabric.environment()).ended(0, "Restarted node-2"));
  EXPECT_EQ(pool_list(), std::vector{UMA_POOL_DEVICE(2)});
  EXPECT_EQ(fabric.status()["nodes"][2]["state"], "up");
}

TEST(Pools, TheCommandNamesWhatIsWrong) {
  const Fabric fabric({"--pool", "8MiB", "--host-memory", "0"});
  const std::pair<Words, std::string> cases[] = {
      {{"add"}, "give the pool's size"},
      {{"add", "lots"}, R"(a size from "1 MiB" to "448 GiB", not "lots")"},
      {{"add", "1GB", "--quota", "12"}, "--quota"},
      {{"add", "1GB", "--beside", "7"}, "no node 7"},
      {{"remove"}, "give the pool's number"},
      {{"remove", "0"}, "not a pool that"},
      {{"remove", "2"}, "not a pool that"},
      {{"remove", "3"}, "not a pool that"},
  };
  for (const auto& [words, text] : cases) EXPECT_TRUE(pool_command(fabric, words).ended(1, text));
  EXPECT_TRUE(run_uma({"status", "--check", "all"}, fabric.environment()).ok());
  const Attached attached(fabric);
  void* pointer = nullptr;
  EXPECT_TRUE(refused(uma_alloc(uma_host_device(), 1, 0, &pointer), UMA_ERROR_UNKNOWN_DEVICE,
                      "has no host memory"));
}

TEST(Pools, AQuotaHoldsForEachChannel) {
  const Fabric fabric({"--pool", "16MiB", "--set", "pool_quota=10MiB"});
  const Attached attached(fabric);
  constexpr int kPool = UMA_POOL_DEVICE(2);
  char* memory = allocate_on(kPool, 8 * kMiB);
  poke(memory, 3);
  void* more = nullptr;
  EXPECT_TRUE(refused(uma_alloc(kPool, 4 * kMiB, 0, &more), UMA_ERROR_OUT_OF_MEMORY,
                      "a quota of 10485760 bytes for each channel, and this one has 2097152 left"));
  EXPECT_EQ(memory_of(kPool).available, 2 * kMiB);
  const auto stranger = [&] {
    EXPECT_EQ(try_peek(memory), UMA_ERROR_ACCESS_DENIED);
    allocate_on(kPool, 8 * kMiB);
    EXPECT_TRUE(refused(uma_alloc(kPool, 1, 0, &more), UMA_ERROR_OUT_OF_MEMORY,
                        "pool 2 is out of memory: 0 of its 16777216 bytes are free"));
  };
  EXPECT_TRUE(in_other_program(fabric, 1, stranger, "other"));
  EXPECT_TRUE(eventually([] { return memory_of(kPool).used == 8 * kMiB; }));
  EXPECT_EQ(peek(memory), 3U);
  check(uma_free(memory));
  EXPECT_EQ(memory_of(kPool).available, 10 * kMiB);
}

TEST(Pools, ALostOneTakesOnlyItsStripes) {
  for (const size_t lost : {0, 1}) {
    const Fabric fabric({"--pool", "8MiB", "--pool", "8MiB"});
    const Attached attached(fabric);
    char* memory = interleave(kStripe, 4 * kStripe);
    uma_handle handle{};
    check(uma_export(memory, &handle));
    check(uma_memset(memory, 1, 4 * kStripe));
    const char* dead = memory + lost * kStripe;
    const char* alive = memory + (1 - lost) * kStripe;
    fabric.kill("node-" + std::to_string(2 + lost));
    EXPECT_TRUE(refused(try_peek(dead), UMA_ERROR_NODE_LOST, lost == 0 ? "node 2" : "node 3"));
    EXPECT_EQ(uma_memset(memory, 1, 4 * kStripe), UMA_ERROR_NODE_LOST);
    EXPECT_EQ(peek(alive), 0x0101'0101'0101'0101U);
    EXPECT_EQ(pool_list().size(), 1U);
    EXPECT_TRUE(in_other_program(fabric, 1, [&] {
      void* imported = nullptr;
      // The first pool keeps the layout.
      EXPECT_EQ(uma_import(&handle, 0, &imported), lost == 0 ? UMA_ERROR_NODE_LOST : UMA_OK);
      if (imported != nullptr) {
        EXPECT_EQ(peek(alive), 0x0101'0101'0101'0101U);
      }
      EXPECT_EQ(try_peek(dead), UMA_ERROR_NODE_LOST);
    }));

    fabric.repair();
    char* fresh = interleave(kStripe, 4 * kStripe);
    EXPECT_EQ(peek(fresh + lost * kStripe), 0U);
    EXPECT_NE(try_peek(dead), UMA_OK);
    for (char* each : {memory, fresh}) check(uma_free(each));
    for (const int pool : pool_list())
      EXPECT_TRUE(eventually([pool] { return memory_of(pool).used == 0; }));
  }
}

TEST(Pools, TheirMemoryOutlivesTheNodeThatAllocatedIt) {
  const Fabric fabric({"--pool", "8MiB", "--pool", "8MiB"});
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  const Fd from_owner(ends[0]);
  const Fd to_test(ends[1]);
  const Attached attached(fabric);
  bool owner_ended_well = false;
  std::jthread owner([&] {
    owner_ended_well = in_other_program(fabric, 1, [&] {
      uma_handle handle{};
      char* memory = interleave(kStripe, 2 * kStripe);
      check(uma_memset(memory, 2, 2 * kStripe));
      check(uma_export(memory, &handle));
      // It is never freed, and nobody else has it.
      interleave(kStripe, 4 * kStripe);
      EXPECT_EQ(write(to_test.get(), &handle, sizeof handle), 64);
      EXPECT_TRUE(eventually([&] { return uma_memset(memory, 2, 1) != UMA_OK; }));
    });
  });
  uma_handle handle{};
  ASSERT_EQ(read(from_owner.get(), &handle, sizeof handle), 64);
  void* memory = nullptr;
  check(uma_import(&handle, 0, &memory));
  fabric.kill("node-1");
  owner.join();
  EXPECT_TRUE(owner_ended_well);
  for (const int pool : pool_list())
    EXPECT_TRUE(eventually([pool] { return memory_of(pool).used == kStripe; }));
  EXPECT_TRUE(read_all(memory, 2 * kStripe) == std::vector<char>(2 * kStripe, 2));
}

TEST(Pools, ArePacedByTheirOwnTierAsHostMemoryIs) {
  const Fabric fabric({"--pool", "8MiB", "--dilate", "1000", "--set", "profile.pool.latency=100us",
                       "--set", "profile.remote_host_memory.latency=50us"});
  const Attached attached(fabric);
  for (const auto& [device, least] :
       {std::pair(UMA_POOL_DEVICE(2), 99ms), {UMA_HOST_DEVICE(1), 49ms}}) {
    const char* memory = allocate_on(device, 8);
    const TimePoint start = Clock::now();
    EXPECT_EQ(peek(memory), 0U);
    EXPECT_GE(Clock::now() - start, least);
  }
}

TEST(Pools, AreReachedOnlyFromTheirPartition) {
  const Scratch scratch;
  const Fabric fabric(
      {"--topology", scratch.write("two.json", R"({"nodes": [{}, {"partition": 1}]})")});
  EXPECT_TRUE(pool_command(fabric, {"add", "8MiB", "--beside", "1"}).ended(0, "Pool 3"));
  EXPECT_TRUE(in_other_program(fabric, 1, [] { poke(interleave(0, 8), 1); }));
  const Attached attached(fabric);
  EXPECT_TRUE(pool_list().empty());
  void* pointer = nullptr;
  EXPECT_TRUE(
      refused(uma_alloc(UMA_POOL_DEVICE(3), 1, 0, &pointer), UMA_ERROR_NO_ROUTE, "partition"));

  fabric.kill("node-3");
  EXPECT_TRUE(eventually([&] { return fabric.status()["nodes"][2]["state"] == "lost"; }));
  EXPECT_TRUE(pool_command(fabric, {"remove", "3"}).ok());
  EXPECT_EQ(fabric.status()["nodes"].size(), 2U);
}

}  // namespace
}  // namespace uma::test
