// What a program sees of each fault, and how it goes on.
#include <sys/mman.h>
#include <sys/ptrace.h>

#include <cfenv>
#include <csignal>
#include <filesystem>
#include <mutex>
#include <thread>

#include "tests/chaos/support.h"

namespace uma::test {
namespace {

class Listening {
 public:
  Listening() {
    const auto note = [](const uma_fabric_event* event, void* argument) {
      auto& self = *static_cast<Listening*>(argument);
      const std::lock_guard lock(self.mutex_);
      self.events_.push_back(*event);
    };
    check(uma_set_fabric_callback(note, this));
  }
  ~Listening() { uma_set_fabric_callback(nullptr, nullptr); }

  std::vector<uma_fabric_event> all() {
    const std::lock_guard lock(mutex_);
    return events_;
  }
  // The first of that kind, or one of no kind at the deadline.
  uma_fabric_event await(uma_fabric_event_kind kind) {
    uma_fabric_event found{};
    eventually([&] {
      return std::ranges::any_of(all(), [&](const uma_fabric_event& event) {
        if (event.kind == kind) found = event;
        return event.kind == kind;
      });
    });
    return found;
  }

 private:
  std::mutex mutex_;
  std::vector<uma_fabric_event> events_;
};

// Counts on a remote word until it ends, and checks every old value.
std::jthread keep_counting(uint64_t* word) {
  return std::jthread([word](const std::stop_token& stop) {
    for (uint64_t count = 0, old = 0; !stop.stop_requested(); ++count) {
      ASSERT_EQ(uma_fetch_add_u64(word, 1, &old), UMA_OK) << uma_last_error();
      ASSERT_EQ(old, count);
    }
  });
}

class Unnoticed : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Promise, Unnoticed, testing::Values("shm", "tcp"));

TEST_P(Unnoticed, NoiseResetsAndShortOutages) {
  const Fabric fabric({"--medium", GetParam(), "--peer-timeout", "60"});
  const Attached attached(fabric);
  const Allocation<uint64_t> word(1, 1);
  const auto link = [&] { return fabric.status()["nodes"][0]["links"][0]; };
  const std::jthread counter = keep_counting(word.data());

  ASSERT_TRUE(chaos(fabric, "drop link-0-0 --rate 10% --direction out").ok());
  EXPECT_TRUE(eventually([&] { return link()["retransmits"] > 0; }));
  EXPECT_EQ(link()["crc_errors"], 0);
  ASSERT_TRUE(chaos(fabric, "corrupt switch-0 --rate 10% --direction out").ok());
  EXPECT_TRUE(eventually([&] { return link()["crc_errors"] > 0; }));
  for (const char* line :
       {"duplicate node-all --rate 30%", "delay link-all --rate 20% --by 2ms", "reset link-all",
        "partition node-1 --for 100ms --direction in", "black-hole switch-0 --for 100ms", "heal",
        "partition manager --for 100ms", "freeze node-1 --for 100ms", "freeze manager --for 100ms",
        "restart switch-0 --for 50ms", "restart manager"}) {
    EXPECT_TRUE(chaos(fabric, line).ended(0, "PASS")) << line;
    const uint64_t before = word[0];
    EXPECT_TRUE(eventually([&] { return word[0] > before + 10; })) << line;
  }
}

// Load can only make these longer.
TEST(Promise, DelayThrottleAndStallOnlyTakeTime) {
  const Fabric fabric({"--peer-timeout", "60"});
  const Attached attached(fabric);
  const Allocation<char> remote(1, 200'000);
  const auto takes_at_least = [&](Duration least, const std::string& line, const auto& call) {
    ASSERT_TRUE(chaos(fabric, line + " --detach").ok());
    const TimePoint start = Clock::now();
    EXPECT_EQ(call(), UMA_OK);
    EXPECT_GE(Clock::now() - start, least) << line;
    ASSERT_TRUE(chaos(fabric, "heal").ok());
  };
  takes_at_least(100ms, "delay node-1 --by 50ms", [&] { return add_one(remote.data()); });
  const std::vector<char> data(remote.size());
  takes_at_least(190ms, "throttle link-0-0 --to 1MB/s",
                 [&] { return uma_copy(remote.data(), data.data(), data.size()); });

  ASSERT_TRUE(chaos(fabric, "stall manager --for 1h --detach").ok());
  std::atomic<bool> allocated = false;
  const std::jthread caller([&] { allocated = Allocation<char>(1, 1).data() != nullptr; });
  EXPECT_EQ(add_one(remote.data()), UMA_OK);
  EXPECT_FALSE(eventually([&] { return allocated.load(); }, 200ms));
  ASSERT_TRUE(chaos(fabric, "heal").ok());
  EXPECT_TRUE(eventually([&] { return allocated.load(); }));
}

class CutOff : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Promise, CutOff, testing::Values("both", "in", "out"));

TEST_P(CutOff, ANodeFailsAloneAndReturnsWithANewEpoch) {
  const Fabric fabric({"--nodes", "3", "--peer-timeout", "3", "--medium", "tcp"});
  const Attached attached(fabric);
  Listening listening;
  const Allocation<uint64_t> doomed(1, 1);
  const Allocation<uint64_t> safe(2, 1);
  const uma_handle handle = doomed.share();
  const std::jthread counter = keep_counting(safe.data());
  Process cut(uma_command(words_of(std::string("chaos partition node-1 --for 5 --direction ") +
                                   GetParam())),
              fabric.environment());

  EXPECT_EQ(listening.await(UMA_FABRIC_NODE_LOST).node, 1);
  EXPECT_NE(attempt([&] { doomed[0] = 1; }), UMA_OK);
  EXPECT_EQ(listening.await(UMA_FABRIC_NODE_JOINED).node, 1);
  EXPECT_TRUE(cut.wait().ended(0, "node-1 is up, with a new epoch"));
  const Allocation<uint64_t> fresh(1, 1);
  const Allocation<uint64_t> imported(fresh.share());
  EXPECT_EQ(attempt([&] { doomed[0] = 1; }), UMA_ERROR_NOT_MAPPED);
  void* pointer = nullptr;
  EXPECT_EQ(uma_import(&handle, 0, &pointer), UMA_ERROR_STALE_HANDLE);
  EXPECT_EQ(imported[0], 0U);
}

TEST(Events, TellOfPlanesAndOfTheProgramsOwnNode) {
  const Fabric fabric({"--planes", "2"});
  const Attached attached(fabric);
  Listening listening;
  ASSERT_TRUE(chaos(fabric, "kill switch-1").ended(0, "switch 1 is lost"));
  EXPECT_EQ(listening.await(UMA_FABRIC_PLANE_DOWN).plane, 1);
  ASSERT_TRUE(chaos(fabric, "restart switch-1").ended(0, "switch-1 is up"));
  EXPECT_EQ(listening.await(UMA_FABRIC_PLANE_UP).plane, 1);
  ASSERT_TRUE(chaos(fabric, "kill node-0 --detach").ok());
  EXPECT_EQ(listening.await(UMA_FABRIC_DETACHED).kind, UMA_FABRIC_DETACHED);
  EXPECT_EQ(listening.all().size(), 3U);
}

TEST(Events, ACallbackThatRunsDuringFinalizeFindsItsStreams) {
  struct Shared {
    std::atomic<uma_stream> stream{nullptr};
    std::atomic<bool> entered{false};
    uma_status status = UMA_ERROR_NOT_READY;
  } shared;
  const auto callback = [](const uma_fabric_event* /*event*/, void* argument) {
    Shared& own = *static_cast<Shared*>(argument);
    own.entered = true;
    std::this_thread::sleep_for(300ms);
    own.status = uma_stream_synchronize(own.stream);
  };
  const Fabric fabric({"--planes", "2"});
  {
    const Attached attached(fabric);
    check(uma_set_fabric_callback(callback, &shared));
    uma_stream stream = nullptr;
    check(uma_stream_create(&stream));
    shared.stream = stream;
    fabric.kill("switch-1");
    ASSERT_TRUE(eventually([&] { return shared.entered.load(); }));
  }
  EXPECT_EQ(shared.status, UMA_OK);
}

// The source of its last put runs into a guard page, and the fault kills it inside the ring's copy.
[[noreturn]] void die_in_a_ring_write(char* inbox) {
  constexpr size_t kPage = 4096;
  auto* source = static_cast<char*>(
      mmap(nullptr, 3 * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::memset(source, 'x', 3 * kPage);
  check(uma_put(inbox, source, 1));
  mprotect(source + kPage, kPage, PROT_NONE);
  std::signal(SIGSEGV, [](int) { raise(SIGKILL); });
  uma_put(inbox + kPage, source, 3 * kPage);
  _exit(0);
}

TEST(Promise, AProgramKilledInARingWriteLeavesNoTraceOfItAndItsImportersHear) {
  const Fabric fabric({"--nodes", "3", "--set", "multicast_groups=1"});
  const Attached attached(fabric);
  struct Mail {
    uma_handle handle;
    uint64_t sent;
    uint64_t taken;
  };
  const Allocation<Mail> mail(0, 1);
  const Allocation<char> inbox(0, 16'384);
  const pid_t owner = fork();
  if (owner == 0) {
    aim_at(fabric.dir(), 1);
    check(uma_init());
    const Allocation<uint64_t> kept(2, 1);
    const Allocation<uint64_t> unshared(1, 1);
    uma_multicast group = 0;
    check(uma_multicast_create(1, 64, &group));
    kept[0] = 42;
    mail[0].handle = kept.share();
    check(uma_store_release_u64(&mail[0].sent, 1));
    check(uma_wait_u64(&mail[0].taken, UMA_EQ, 1, kDeadline / 1ns, nullptr));
    die_in_a_ring_write(inbox.data());
  }
  Listening listening;
  check(uma_wait_u64(&mail[0].sent, UMA_EQ, 1, kDeadline / 1ns, nullptr));
  Allocation<uint64_t> imported(mail[0].handle);
  check(uma_store_release_u64(&mail[0].taken, 1));
  int status = 0;
  waitpid(owner, &status, 0);
  ASSERT_EQ(tools::shell_status(status), 128 + SIGKILL);

  const uma_fabric_event event = listening.await(UMA_FABRIC_OWNER_GONE);
  EXPECT_EQ(event.base, imported.data());
  EXPECT_EQ(event.bytes, sizeof(uint64_t));
  EXPECT_EQ(event.node, 2);
  EXPECT_EQ(imported[0], 42U);
  uma_multicast group = 0;
  EXPECT_TRUE(eventually([&] { return uma_multicast_create(1, 64, &group) == UMA_OK; }));
  imported.reset();
  EXPECT_TRUE(eventually([&] { return used_bytes(fabric, 1) + used_bytes(fabric, 2) == 0; }));
  EXPECT_TRUE(eventually([&] { return std::atomic_ref(inbox[0]).load() == 'x'; }));
  EXPECT_EQ(std::ranges::count(inbox, 'x'), 1);
}

TEST(Promise, AProgramInADebuggerIsWaitedForAndNamed) {
  const Fabric fabric({"--peer-timeout", "2"});
  Cast cast(fabric, 2, "meet");
  std::vector<pid_t> threads;
  for (const auto& task :
       std::filesystem::directory_iterator("/proc/" + std::to_string(cast.pid(1)) + "/task")) {
    const pid_t thread = threads.emplace_back(std::stoi(task.path().filename()));
    if (ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0) GTEST_SKIP() << "ptrace is forbidden";
    ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
    ASSERT_EQ(waitpid(thread, nullptr, __WALL), thread);
  }
  cast.cue();
  EXPECT_TRUE(cast.says("after 4 s, rank 0"));
  for (const pid_t thread : threads) ptrace(PTRACE_DETACH, thread, nullptr, nullptr);
  EXPECT_TRUE(cast.finish().ended(0, "rank 1 has not arrived"));
}

TEST(Try, TurnsPoisonIntoAStatusAndKeepsTheRestUsable) {
  const Fabric fabric;
  const Attached attached(fabric);
  const Allocation<uint64_t> words(1, 1024);
  std::ostringstream line;
  line << "poison --size 16 --address " << &words[10];
  ASSERT_TRUE(chaos(fabric, line.str()).ended(0, "1 in force until a heal"));

  volatile int reached = 0;
  const auto touch = [&](size_t index) {
    return attempt([&] {
      *static_cast<volatile uint64_t*>(&words[index]) = 1;
      reached = reached + 1;
    });
  };
  fesetround(FE_UPWARD);
  EXPECT_TRUE(refused(touch(11), UMA_ERROR_POISONED, "node 1 is poisoned"));
  EXPECT_EQ(fegetround(), FE_UPWARD);
  fesetround(FE_TONEAREST);
  EXPECT_EQ(reached, 0);
  EXPECT_EQ(touch(9), UMA_OK);
  EXPECT_EQ(touch(12), UMA_OK);

  std::vector<uint64_t> copy(words.size());
  EXPECT_EQ(attempt([&] {
              EXPECT_EQ(touch(10), UMA_ERROR_POISONED);
              reached = -1;
              std::memcpy(copy.data(), words.data(), copy.size() * sizeof(uint64_t));
            }),
            UMA_ERROR_POISONED);
  EXPECT_EQ(reached, -1);
  EXPECT_THROW(std::ignore = attempt([] { throw std::range_error(""); }), std::range_error);
  EXPECT_FALSE(in_other_program(fabric, 0, [&] {
    std::signal(SIGBUS, SIG_DFL);  // not a sanitizer's
    words[10] = 1;
  }));

  ASSERT_TRUE(chaos(fabric, "heal").ok());
  EXPECT_EQ(touch(10), UMA_OK);
}

TEST(Team, LosesARankThatHasGivenItsFrozenNodeUp) {
  // With no manager, nothing makes the node start over.
  const Fabric fabric({"--peer-timeout", "1"});
  Cast cast(fabric, 2, "linger");
  fabric.kill("manager");
  kill(fabric.pid("node-0"), SIGSTOP);
  cast.cue();
  EXPECT_TRUE(cast.says("rank 0 gets UMA_ERROR_NO_FABRIC"));
  kill(fabric.pid("node-0"), SIGCONT);
  EXPECT_TRUE(cast.says("rank 1 gets UMA_ERROR_RANK_LOST"));
}

class Shrink : public testing::TestWithParam<std::pair<const char*, const char*>> {};
INSTANTIATE_TEST_SUITE_P(Team, Shrink,
                         testing::Values(std::pair{"restart manager", "rank 3 is 3 in the set 15"},
                                         std::pair{"kill rank-1", "rank 3 is 2 in the set 13"},
                                         std::pair{"kill rank-3", "rank 2 is 2 in the set 7"},
                                         std::pair{"kill rank-0,rank-1,rank-2",
                                                   "rank 3 is 0 in the set 8"},
                                         std::pair{"kill node-0", "rank 3 is 1 in the set 12"},
                                         std::pair{"restart node-1", "rank 1 is 1 in the set 3"}));

TEST_P(Shrink, AgreesOnTheSurvivorsOfAFaultInItsMiddle) {
  const Fabric fabric({"--nodes", "2", "--gpus-per-node", "2"});
  Cast cast(fabric, 4, "shrink");
  for (const char* rank : {"0", "1", "2"})
    ASSERT_TRUE(cast.says(std::string("rank ") + rank + " shrinks"));
  EXPECT_TRUE(chaos(fabric, GetParam().first).ok());
  const Result result = cast.finish();
  const std::string wanted = GetParam().second;
  EXPECT_NE(result.out.find(wanted), std::string::npos) << result.out << result.err;
  std::istringstream lines(result.out);
  for (std::string line; std::getline(lines, line);) {
    if (line.find("the set") == std::string::npos) continue;
    EXPECT_TRUE(line.ends_with(wanted.substr(wanted.find("the set")))) << result.out;
  }
}

}  // namespace
}  // namespace uma::test
