// What a program sees when switches, nodes and the manager stop, die and come back.
#include <sys/stat.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <future>
#include <thread>

#include "tests/faults/attached.h"
#include "tests/faults/stopped.h"
#include "tests/faults/switch_deaths.h"

namespace uma::test {
namespace {

class OnEachMedium : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Recovery, OnEachMedium, testing::Values("shm", "tcp"),
                         [](const auto& medium) { return medium.param; });

TEST_P(OnEachMedium, StoppingTheSwitchStopsRemoteAccessesOnly) {
  const Fabric fabric({"--medium", GetParam(), "--peer-timeout", "60"});
  const Attached attached(fabric);
  const Allocation<uint64_t> own(0, 1);
  const Allocation<uint64_t> remote(1, 1);
  remote[0] = 7;
  std::future<uint64_t> load;
  {
    const Stopped stopped(fabric, "switch-0");
    load = std::async(std::launch::async, [&] { return remote[0]; });
    EXPECT_EQ(load.wait_for(300ms), std::future_status::timeout);
    EXPECT_EQ(add_one(own.data()), UMA_OK);
  }
  EXPECT_EQ(load.get(), 7U);
}

TEST_P(OnEachMedium, TheSwitchCountsExactlyWhatTheNodesSent) {
  const Fabric fabric({"--medium", GetParam(), "--drop", "2%", "--corrupt", "2%"});
  const Attached attached(fabric);
  constexpr size_t kPackets = 400;
  constexpr size_t kBytes = kPackets << 16;
  const Allocation<char> own(0, kBytes);
  const Allocation<char> remote(1, kBytes);
  check(uma_copy(remote.data(), own.data(), kBytes));

  // Each packet has 80 bytes of headers and a reply of 48, and one of 56 settles the last replies.
  constexpr size_t kExpected = kBytes + kPackets * (80 + 48) + 56;
  EXPECT_TRUE(eventually([&] { return fabric.bytes_forwarded() >= kExpected; }));
  const nlohmann::json status = fabric.status();
  const nlohmann::json& plane = status["switches"][0];
  EXPECT_EQ(plane["bytes_forwarded"], status["nodes"][0]["bytes_sent"].get<size_t>() +
                                          status["nodes"][1]["bytes_sent"].get<size_t>());
  EXPECT_EQ(plane["ports"][0]["bytes_in"], status["nodes"][0]["bytes_sent"]);
  EXPECT_EQ(plane["ports"][1]["bytes_out"], plane["ports"][0]["bytes_in"]);
  EXPECT_GT(status["nodes"][0]["links"][0]["retransmits"], 0);
  // A stall of over a second would add replays, which the home counts.
  if (status["nodes"][1]["replays_suppressed"] == 0) {
    EXPECT_EQ(plane["bytes_forwarded"], kExpected);
  }
}

TEST_P(OnEachMedium, SwitchesMayDieUnderLoadAndNoAtomicIsLostOrRepeated) {
  const Fabric fabric({"--medium", GetParam(), "--planes", "2", "--peer-timeout", "60"});
  const Attached attached(fabric);
  const Allocation<uint64_t> word(1, 1);
  std::atomic<uint64_t> adds{0};
  std::jthread adder([&](const std::stop_token& stop) {
    for (uint64_t old = 0; !stop.stop_requested(); ++adds) {
      ASSERT_EQ(uma_fetch_add_u64(word.data(), 1, &old), UMA_OK) << uma_last_error();
      ASSERT_EQ(old, adds);
    }
  });
  kill_switches_under_load(fabric, adds, 10);
}

TEST(Recovery, WithoutASwitchAnAccessFailsAtThePeerTimeoutAndWorksAgainLater) {
  const Fabric fabric({"--peer-timeout", "2"});
  const Attached attached(fabric);
  const Allocation<uint64_t> word(1, 1);
  fabric.kill("switch-0");
  EXPECT_TRUE(refused(add_one(word.data()), UMA_ERROR_TIMEOUT, "no switch reaches it"));
  fabric.repair();
  EXPECT_EQ(add_one(word.data()), UMA_OK);
  EXPECT_EQ(word[0], 1U);
}

TEST(Recovery, ADeadNodeFailsOnlyItsMemoryAndNeverServesOldPointersAgain) {
  const Fabric fabric({"--nodes", "3", "--peer-timeout", "60"});
  const Attached attached(fabric);
  const Allocation<uint64_t> doomed(1, 1);
  const Allocation<uint64_t> safe(2, 1);
  const uma_handle handle = doomed.share();
  fabric.kill("node-1");
  EXPECT_TRUE(refused(add_one(doomed.data()), UMA_ERROR_NODE_LOST, "node 1 is lost"));
  void* pointer = nullptr;
  EXPECT_EQ(uma_alloc(1, 8, 0, &pointer), UMA_ERROR_NODE_LOST);
  EXPECT_EQ(add_one(safe.data()), UMA_OK);

  fabric.repair();
  const Allocation<uint64_t> fresh(1, 1);
  EXPECT_GT(fresh.data(), doomed.data());
  EXPECT_EQ(query(fresh.data()).fabric_address, query(doomed.data()).fabric_address);
  EXPECT_TRUE(refused(add_one(doomed.data()), UMA_ERROR_NOT_MAPPED, "restarted"));
  EXPECT_EQ(uma_import(&handle, 0, &pointer), UMA_ERROR_STALE_HANDLE);
  EXPECT_EQ(fresh[0], 0U);
}

TEST(Recovery, AFrozenNodeIsGivenUpAndStartsOverWhenItThaws) {
  const Fabric fabric({"--peer-timeout", "2"});
  const Attached attached(fabric);
  const Allocation<uint64_t> word(1, 1);
  const auto node = [&] { return fabric.status()["nodes"][1]; };
  const auto epoch = node()["epoch"];
  {
    const Stopped stopped(fabric, "node-1");
    EXPECT_NE(add_one(word.data()), UMA_OK);
    ASSERT_TRUE(eventually([&] { return node()["state"] == "lost"; }));
    EXPECT_EQ(node()["reason"], "node 1 is lost: it was silent for 2 s");
  }
  ASSERT_TRUE(eventually([&] { return node()["state"] == "up"; }));
  EXPECT_NE(node()["epoch"], epoch);
  EXPECT_EQ(add_one(word.data()), UMA_ERROR_NOT_MAPPED);
  EXPECT_EQ(add_one(Allocation<uint64_t>(1, 1).data()), UMA_OK);
}

TEST(Recovery, ANodeThatANewManagerGaveUpOnStartsOver) {
  const Fabric fabric({"--peer-timeout", "2"});
  const Attached attached(fabric);
  const Allocation<uint64_t> word(1, 1);
  std::future<void> repair;
  {
    fabric.kill("manager");
    const Stopped stopped(fabric, "node-1");
    repair = std::async(std::launch::async, [&] { fabric.repair(); });
    EXPECT_TRUE(eventually([&] { return add_one(word.data()) == UMA_ERROR_NODE_LOST; }));
  }
  repair.get();
  EXPECT_TRUE(eventually([&] { return add_one(word.data()) == UMA_ERROR_NOT_MAPPED; }));
}

TEST(Recovery, ANodeThatTheLastManagerGaveUpOnStartsOver) {
  const Fabric fabric({"--peer-timeout", "2"});
  const Attached attached(fabric);
  const Allocation<uint64_t> word(1, 1);
  {
    const Stopped stopped(fabric, "node-1");
    EXPECT_TRUE(eventually([&] { return add_one(word.data()) == UMA_ERROR_NODE_LOST; }));
    fabric.kill("manager");
  }
  fabric.repair();
  EXPECT_TRUE(eventually([&] { return add_one(word.data()) == UMA_ERROR_NOT_MAPPED; }));
}

TEST(Recovery, ANewManagerThatNoNodeReachesInTimeMakesNoneStartOver) {
  const Fabric fabric({"--peer-timeout", "1"});
  const auto epoch = [&] { return fabric.status()["nodes"][1]["epoch"]; };
  const auto before = epoch();
  fabric.kill("manager");
  std::future<void> repair;
  {
    const Stopped first(fabric, "node-0");
    const Stopped second(fabric, "node-1");
    repair = std::async(std::launch::async, [&] { fabric.repair(); });
    std::this_thread::sleep_for(3s);
  }
  repair.get();
  EXPECT_EQ(epoch(), before);
}

TEST(Recovery, AThawedNodeDropsWhatAProgramHasGivenUpOn) {
  // With no manager, nothing makes the node start over.
  const Fabric fabric({"--gpus-per-node", "2", "--isolate-gpus", "--peer-timeout", "1"});
  const Attached attached(fabric);
  const Allocation<uint64_t> word(1, 1);
  fabric.kill("manager");
  {
    const Stopped stopped(fabric, "node-0");
    EXPECT_EQ(add_one(word.data()), UMA_ERROR_NO_FABRIC);
  }
  EXPECT_TRUE(eventually(
      [&] { return fabric.log("node-0").find("gave this node up") != std::string::npos; }));
  EXPECT_TRUE(in_other_program(fabric, 0, [&] {
    uint64_t seen = 1;
    EXPECT_TRUE(eventually([&] { return uma_load_acquire_u64(word.data(), &seen) == UMA_OK; }));
    EXPECT_EQ(seen, 0U);
  }));
}

TEST(Recovery, ACopyToAFrozenNodeHoldsUpNoOtherMemorysRelease) {
  const Fabric fabric({"--peer-timeout", "600"});
  const Attached attached(fabric);
  const Allocation<char> source(0, 8);
  const Allocation<char> frozen(1, 8);
  Allocation<char> other(0, 8);
  std::future<uma_status> copy;
  {
    const Stopped stopped(fabric, "node-1");
    copy = std::async(std::launch::async, uma_copy, frozen.data(), source.data(), 8);
    EXPECT_EQ(copy.wait_for(300ms), std::future_status::timeout);
    other.reset();
    EXPECT_EQ(copy.wait_for(0s), std::future_status::timeout);
  }
  EXPECT_EQ(copy.get(), UMA_OK);
}

TEST(Recovery, AHugePutGivesUpAfterOneFailure) {
  // A packet at a time, either source would take minutes to fail, and the first would touch 64 GiB.
  const Fabric fabric({"--nodes", "3", "--peer-timeout", "1"});
  const Attached attached(fabric);
  constexpr size_t kBytes = size_t{64} << 30;
  const Allocation<char> own(0, kBytes);
  const Allocation<char> dead(1, kBytes);
  const Allocation<char> silent(2, kBytes);
  fabric.kill("node-1");
  ASSERT_EQ(add_one(dead.data()), UMA_ERROR_NODE_LOST);
  EXPECT_EQ(uma_put(dead.data(), own.data(), kBytes), UMA_OK);
  EXPECT_EQ(uma_quiet(), UMA_ERROR_NODE_LOST);

  fabric.kill("switch-0");
  const std::vector<char> ordinary(size_t{256} << 20);
  for (const char* source : {ordinary.data(), static_cast<const char*>(own.data())}) {
    EXPECT_EQ(uma_put(silent.data(), source, ordinary.size()), UMA_OK);
    EXPECT_EQ(uma_quiet(), UMA_ERROR_TIMEOUT);
  }
  fabric.repair();
  EXPECT_EQ(uma_put(silent.data(), "x", 1), UMA_OK);
  EXPECT_EQ(silent[0], 'x');
}

TEST(Recovery, EveryQuietThatCoversADroppedWriteFails) {
  // With no manager, nodes fail by the requester's timeout alone: node 1 at 2 s, and node 2 at 3 s.
  const Fabric fabric({"--nodes", "3", "--peer-timeout", "2"});
  const Attached attached(fabric);
  const Allocation<char> first(1, 1);
  const Allocation<char> second(2, 1);
  fabric.kill("manager");
  fabric.kill("switch-0");
  check(uma_put(first.data(), "x", 1));
  std::this_thread::sleep_for(1s);
  check(uma_put(second.data(), "x", 1));
  std::future<uma_status> earlier = std::async(std::launch::async, uma_quiet);
  // It times out with the first put, while that quiet still waits for the second.
  EXPECT_EQ(add_one(first.data()), UMA_ERROR_TIMEOUT);
  check(uma_put(first.data(), "y", 1));
  EXPECT_EQ(uma_quiet(), UMA_ERROR_TIMEOUT);
  EXPECT_EQ(earlier.get(), UMA_ERROR_TIMEOUT);
}

TEST(Recovery, AThreadThatPostsToAFrozenNodeHoldsUpNoOther) {
  const Fabric fabric({"--nodes", "3", "--peer-timeout", "600"});
  const Attached attached(fabric);
  const std::vector<char> ones(size_t{32} << 20, 1);
  const Allocation<char> frozen(1, ones.size());
  const Allocation<uint64_t> healthy(2, 1);
  std::future<uma_status> put;
  {
    const Stopped stopped(fabric, "node-1");
    put = std::async(std::launch::async, uma_put, frozen.data(), ones.data(), ones.size());
    EXPECT_EQ(put.wait_for(300ms), std::future_status::timeout);
    EXPECT_EQ(add_one(healthy.data()), UMA_OK);
  }
  EXPECT_EQ(put.get(), UMA_OK);
  EXPECT_EQ(frozen[ones.size() - 1], 1);
}

// A profiler's timer, say, which keeps cutting every sleep short.
class Ticking {
 public:
  Ticking() {
    std::signal(SIGALRM, [](int) {});
    ualarm(20'000, 20'000);
  }
  ~Ticking() { ualarm(0, 0); }
};

TEST(Recovery, AProgramWhoseNodeStopsOrDiesFailsAndMayAttachAgain) {
  const Fabric fabric({"--peer-timeout", "2"});
  for (const bool dies : {true, false}) {
    const Attached attached(fabric);
    const Allocation<uint64_t> word(1, 1);
    std::optional<Stopped> stopped;
    dies ? fabric.kill("node-0") : void(stopped.emplace(fabric, "node-0"));
    {
      const Ticking ticking;
      EXPECT_TRUE(refused(add_one(word.data()), UMA_ERROR_NO_FABRIC, "own node 0"));
    }
    EXPECT_TRUE(eventually([&] { return used_bytes(fabric, 1) == 0; }));
    if (dies) fabric.repair();
  }
}

TEST(Recovery, MappingsOutliveTheManagerAndANewOneGoesOnFromThem) {
  const Fabric fabric({"--peer-timeout", "2"});
  const Attached attached(fabric);
  const Allocation<uint64_t> word(1, 1);
  Allocation<uint64_t> dropped(1, size_t{1} << 20);
  const uint64_t* highest = dropped.data();
  fabric.kill("manager");
  EXPECT_EQ(add_one(word.data()), UMA_OK);
  void* pointer = nullptr;
  EXPECT_TRUE(refused(uma_alloc(1, 8, 0, &pointer), UMA_ERROR_NO_MANAGER, "manager"));
  dropped.reset();

  fabric.repair();
  EXPECT_TRUE(eventually([&] { return used_bytes(fabric, 1) == 4096; }));
  EXPECT_GT(Allocation<uint64_t>(0, 1).data(), highest);
  EXPECT_TRUE(in_other_program(fabric, 0, [&] { EXPECT_EQ(word[0], 1U); }));
}

TEST(Recovery, DaemonsStartInAnyOrderAndTheProbeFollowsThem) {
  const Scratch scratch;
  const std::string key = scratch.write("key", std::string(64, 'a'));
  chmod(key.c_str(), 0600);
  const auto daemon = [&](const char* name, const char* option, const char* number) {
    return Words{program(name), option,         number,           "--key-file",           key,
                 "--dir",       scratch.path(), "--manager-file", scratch.file("address")};
  };
  const auto probe_is = [](uma_probe_state state) {
    uma_probe_info probe{.size = sizeof probe};
    return eventually([&] { return uma_probe(&probe) == UMA_OK && probe.state == state; });
  };
  aim_at(scratch.path(), 0);
  EXPECT_TRUE(refused(uma_init(), UMA_ERROR_NO_FABRIC, "no fabric is running"));
  EXPECT_TRUE(refused(add_one(&key), UMA_ERROR_NOT_INITIALIZED, "uma_init"));

  std::optional<Process> stranger(daemon("uma-node", "--node", "7"));
  EXPECT_TRUE(probe_is(UMA_PROBE_NOT_STARTED));
  const Process manager({program("uma-fabricd"), "--topology", scratch.write("topology", "{}"),
                         "--key-file", key, "--listen", "localhost:0", "--address-file",
                         scratch.file("address")});
  EXPECT_TRUE(probe_is(UMA_PROBE_UNSUPPORTED));
  stranger->signal(SIGTERM);
  EXPECT_TRUE(stranger->wait().ended(0, "no node 7"));

  const Process first(daemon("uma-node", "--node", "0"));
  EXPECT_TRUE(probe_is(UMA_PROBE_IN_PROGRESS));
  const Process plane(daemon("uma-switchd", "--plane", "0"));
  EXPECT_TRUE(probe_is(UMA_PROBE_DONE));
  const Context context;
  Process second(daemon("uma-node", "--node", "1"));
  const Allocation<uint64_t> word(1, 1);
  EXPECT_EQ(add_one(word.data()), UMA_OK);
  second.signal(SIGTERM);
  EXPECT_TRUE(second.wait().ok());
  EXPECT_TRUE(refused(add_one(word.data()), UMA_ERROR_NODE_LOST, "node 1 has left"));
}

}  // namespace
}  // namespace uma::test
