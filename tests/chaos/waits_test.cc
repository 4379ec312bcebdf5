// What `uma status --waits` says of a job that hangs, and failures of the same causes.
#include <sys/socket.h>

#include <csignal>

#include "tests/chaos/support.h"

namespace uma::test {
namespace {

testing::AssertionResult comes_to_say(const Fabric& fabric, const Words& phrases) {
  std::string said;
  const bool all = eventually([&] {
    said = run_uma({"status", "--waits"}, fabric.environment()).out;
    return std::ranges::all_of(
        phrases, [&](const std::string& phrase) { return said.find(phrase) != std::string::npos; });
  });
  return testing::AssertionResult(all) << said;
}

bool says(const Fabric& fabric, const std::string& phrase) {
  return run_uma({"status", "--waits"}, fabric.environment()).out.find(phrase) != std::string::npos;
}

// A job of chaos_stuck.
class Stuck {
 public:
  // `prefix` is given to a shell before each rank's command.
  Stuck(const Fabric& fabric, const std::string& options, const std::string& part,
        const std::string& prefix = "")
      : job_(command(options, part, prefix), fabric.environment()) {}

  Process* operator->() { return &job_; }
  void await_ready(unsigned ranks) {
    for (unsigned rank = 0; rank < ranks; ++rank)
      EXPECT_TRUE(job_.wait_for_output("rank " + std::to_string(rank) + " is ready")) << job_.err();
  }
  void cue() const { scratch_.write("cue", ""); }

 private:
  Words command(const std::string& options, const std::string& part,
                const std::string& prefix) const {
    Words words = uma_command(words_of("run --attach --keep-going " + options + " -- sh -c"));
    words.insert(words.end(), {prefix + R"( exec "$0" "$@")", program("chaos_stuck"), part,
                               scratch_.file("cue")});
    return words;
  }

  Scratch scratch_;
  Process job_;
};

nlohmann::json survey_of(const Fabric& fabric) {
  return nlohmann::json::parse(run_uma({"status", "--waits", "--json"}, fabric.environment()).out);
}

TEST(Waits, NameWhatEachRankWaitsForAndWhoHasNotArrived) {
  const Fabric fabric({"--nodes", "6", "--peer-timeout", "600"});
  EXPECT_TRUE(comes_to_say(fabric, {"no rank is waiting"}));
  const Cast cast(fabric, 6, "hang");
  kill(cast.pid(5), SIGSTOP);
  EXPECT_TRUE(comes_to_say(
      fabric, {"to be >= 7; it is 3", "waits in uma_barrier: ranks 0, 2-5 have not arrived",
               "for a switch counter to reach 9", "through a pointer", "rank 4 of job",
               "is running, or waiting outside", std::to_string(cast.pid(5)) + ") is stopped"}));
  kill(cast.pid(5), SIGCONT);

  const auto survey = survey_of(fabric);
  EXPECT_EQ(survey["ranks"][0]["pid"], cast.pid(0));
  EXPECT_EQ(survey["ranks"][0]["waits"].size(), 1U);
  EXPECT_EQ(survey["ranks"][1]["in_collective"], true);

  kill(fabric.pid("node-4"), SIGSTOP);
  EXPECT_TRUE(comes_to_say(fabric, {"for node 4 to answer", "\nnode 4 does not answer"}));
  kill(fabric.pid("node-4"), SIGCONT);

  kill(cast.pid(4), SIGKILL);
  EXPECT_TRUE(comes_to_say(fabric, {"\" has died"}));
  EXPECT_TRUE(eventually([&] {
    return std::ranges::any_of(survey_of(fabric)["ended"],
                               [&](const auto& rank) { return rank["pid"] == cast.pid(4); });
  }));
  fabric.kill("node-5");
  EXPECT_TRUE(comes_to_say(fabric, {"\nnode 5 "}));
}

TEST(Waits, ListPostedWritesThatFailedUntilAQuietCollectsThem) {
  const Fabric fabric({"--nodes", "3", "--peer-timeout", "3"});
  Stuck job(fabric, "-n 3", "lose_signals");
  job.await_ready(3);
  ASSERT_TRUE(chaos(fabric, "black-hole node-2 --for 10min --detach").ok());
  job.cue();
  ASSERT_TRUE(eventually([&] { return survey_of(fabric)["lost_writes"].size() == 2; }));
  EXPECT_TRUE(comes_to_say(fabric, {"has a failure that no quiet has collected", "a posted write",
                                    "node 2 has not answered", "dropped until uma_quiet"}));
  const auto survey = survey_of(fabric);
  EXPECT_EQ(survey["lost_writes"][1]["rank"], 1) << "a rank that has gone is not forgotten";
  EXPECT_EQ(survey["lost_writes"][1]["dropping"], false);
  kill(survey["lost_writes"][0]["pid"], SIGUSR1);
  ASSERT_TRUE(job->wait_for_output("the quiet gives UMA_ERROR_TIMEOUT"));
  EXPECT_EQ(survey_of(fabric)["lost_writes"].size(), 1U);
}

TEST(Waits, SayWhyRanksOfOneJobCannotMeet) {
  const Fabric fabric;
  Stuck channels(fabric, "-n 3", "meet", "[ $UMA_RANK = 0 ] || export UMA_CHANNEL=blue;");
  Stuck sizes(fabric, "-n 2", "meet", "UMA_SIZE=$((UMA_RANK + 2))");
  Stuck attachments(fabric, "-n 2", "start_again_and_meet", "UMA_JOB=twice");
  EXPECT_TRUE(
      comes_to_say(fabric, {R"(different channels: ranks 1-2 on "blue", rank 0 on the default one)",
                            "disagree on its size: rank 0 with 2, rank 1 with 3",
                            "rank 0 in uma_init number 1, rank 1 in uma_init number 2"}));
}

TEST(Waits, NameEachCallThatWaitsForTheManagerEvenIfItIsFrozen) {
  const Fabric fabric({"--nodes", "2", "--peer-timeout", "600"});
  Stuck job(fabric, "-n 2", "need_the_manager", "[ $UMA_RANK = 0 ] || exec sleep 600;");
  job.await_ready(1);
  ASSERT_TRUE(chaos(fabric, "stall manager --for 10min --detach").ok());
  job.cue();
  Words phrases;
  for (const std::string& call : words_of(
           "uma_alloc uma_free uma_import uma_set_name uma_memory_query uma_pool_list "
           "uma_mem_create uma_multicast_create uma_multicast_add_device uma_barrier uma_copy")) {
    phrases.push_back("rank 0 waits for the manager in " + call + " (");
  }
  phrases.emplace_back("the manager is stalled");
  EXPECT_TRUE(comes_to_say(fabric, phrases));

  kill(fabric.pid("manager"), SIGSTOP);
  phrases.back() = "the manager does not answer";
  EXPECT_TRUE(comes_to_say(fabric, phrases));
  kill(fabric.pid("manager"), SIGCONT);

  ASSERT_TRUE(chaos(fabric, "heal").ok());
  EXPECT_TRUE(eventually([&] { return !says(fabric, "manager"); }));
  EXPECT_TRUE(comes_to_say(fabric, {"first collective: rank 1 has not arrived"}));
}

TEST(Waits, SuggestCheckForASpinOnLocalMemoryAndThenGiveItsLine) {
  const Fabric fabric;
  {
    Stuck job(fabric, "-n 1", "spin");
    EXPECT_TRUE(comes_to_say(fabric, {"no rank is waiting", "with --check"}));
  }
  Stuck job(fabric, "-n 1 --check", "spin");
  ASSERT_TRUE(job->wait_for_output("\n"));
  const std::string line = words_of(job->out()).back();
  EXPECT_TRUE(
      comes_to_say(fabric, {"it holds 305419896 (0x12345678), at offset 4 of the allocation",
                            "it holds 0 (0x0), at offset 0 of the allocation",
                            "(8 bytes of posted memory on device 0)", line + ")"}));
  EXPECT_FALSE(says(fabric, "with --check"));
}

TEST(Waits, ShowLocksAndFutexesInFabricMemory) {
  const Fabric fabric;
  Stuck job(fabric, "-n 2", "wait_for_locks");
  EXPECT_TRUE(comes_to_say(fabric, {"for the mutex whose word at 0x", "for the futex whose word",
                                    "holds 77", "through a pointer; it holds 55"}));
  // A futex's wait ends and begins again ten times a second.
  EXPECT_TRUE(
      eventually([&] { return survey_of(fabric)["ranks"][0]["waits"][0]["seconds"] > 0.5; }));
  job.cue();
  ASSERT_TRUE(job->wait_for_output("the mutex is free"));
  EXPECT_TRUE(comes_to_say(fabric, {"for the semaphore whose word"}));
  EXPECT_TRUE(eventually([&] { return !says(fabric, "mutex"); }));
}

testing::AssertionResult fails_with(uma_status status, const std::string& phrase) {
  const std::string sentence = uma_last_error();
  return testing::AssertionResult(status != UMA_OK && sentence.find(phrase) != std::string::npos)
         << uma_status_name(status) << ": " << sentence;
}

TEST(Waits, AndFailedAllocationsSayWhoImportsFreedMemory) {
  const Fabric fabric({"--nodes", "2", "--hbm", "8MiB"});
  const Attached attached(fabric, 1);
  void* memory = nullptr;
  check(uma_alloc(0, 6 * kMiB, UMA_DIRECT, &memory));
  uma_handle handle;
  check(uma_export(memory, &handle));
  void* import = nullptr;
  check(uma_import(&handle, 0, &import));
  void* more = nullptr;
  EXPECT_FALSE(fails_with(uma_alloc(0, 4 * kMiB, UMA_DIRECT, &more), "import"));
  EXPECT_FALSE(says(fabric, "import"));

  check(uma_free(memory));
  const std::string clause =
      "6291456 bytes have been freed by their owner, and are still imported by ";
  const std::string importer = "rank 0 (node 1, pid " + std::to_string(getpid()) + ")";
  EXPECT_TRUE(fails_with(uma_alloc(0, 4 * kMiB, UMA_DIRECT, &more), clause + importer));
  EXPECT_TRUE(
      says(fabric, "GPU 0 of node 0 has 2097152 of its 8388608 bytes free; " + clause + importer));
  EXPECT_TRUE(in_other_program(
      fabric, 0,
      [&] {
        EXPECT_TRUE(
            fails_with(uma_alloc(0, 4 * kMiB, UMA_DIRECT, &more), clause + "another channel"));
      },
      "other"));

  check(uma_free(import));
  EXPECT_FALSE(says(fabric, "import"));
}

// The owner is rank 5 of its job, and ends as it is told to.
class Owner {
 public:
  struct Shared {
    uint64_t* small;
    uint64_t* large;  // its addresses go back to the manager with it
    uma_handle handle;
  };

  Owner(const Fabric& fabric, int device) {
    std::array<int, 2> ends{};
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()), 0);
    socket_.reset(ends[0]);
    const Fd far(ends[1]);
    pid_ = fork();
    if (pid_ == 0) serve(fabric, device, far.get());
    EXPECT_GT(receive_message(socket_.get(), writable_bytes_of(shared)), 0);
  }

  void end(bool dies) {
    if (dies) kill(pid_, SIGKILL);
    socket_.reset();
    waitpid(pid_, nullptr, 0);
  }

  Shared shared{};

 private:
  [[noreturn]] void serve(const Fabric& fabric, int device, int socket) {
    socket_.reset();
    setenv("UMA_JOB", "owners", 1);
    setenv("UMA_RANK", "5", 1);
    setenv("UMA_SIZE", "6", 1);
    aim_at(fabric.dir(), device);
    uma_init();
    uma_alloc(device, 4 * kMiB, UMA_DIRECT, reinterpret_cast<void**>(&shared.large));
    uma_alloc(device, 8, UMA_DIRECT, reinterpret_cast<void**>(&shared.small));
    uma_export(shared.small, &shared.handle);
    send_message(socket, bytes_of(shared));
    receive_message(socket, writable_bytes_of(shared));
    _exit(uma_finalize());
  }

  Fd socket_;
  pid_t pid_ = 0;
};

TEST(EndedOwner, IsNamedToWhoeverUsesItsMemoryLater) {
  const Fabric fabric;
  const Attached attached(fabric, 0);
  for (const int device : {1, 0}) {
    const bool dies = device == 1;
    const std::string words = std::string("when rank 5, the owner, ") + (dies ? "died" : "exited");
    Owner owner(fabric, device);
    check(add_one(owner.shared.small));
    owner.end(dies);
    uma_status status = UMA_OK;
    ASSERT_TRUE(eventually([&] { return (status = add_one(owner.shared.small)) != UMA_OK; }));
    EXPECT_TRUE(fails_with(status, words));
    ASSERT_TRUE(eventually([&] { return used_bytes(fabric, device) == 0; }));
    EXPECT_TRUE(fails_with(add_one(owner.shared.large + 1000), words));
    void* import = nullptr;
    EXPECT_TRUE(fails_with(uma_import(&owner.shared.handle, 0, &import), words));
  }
  void* freed = nullptr;
  check(uma_alloc(1, 8, UMA_DIRECT, &freed));
  check(uma_free(freed));
  EXPECT_TRUE(fails_with(add_one(freed), "it was freed, or is out of bounds"));
}

// While the manager is stalled, no revocation overtakes the packet.
TEST(EndedOwner, IsNamedInTheRefusalOfAPacket) {
  const Fabric fabric({"--nodes", "2", "--peer-timeout", "600"});
  const Attached attached(fabric, 0);
  Owner owner(fabric, 1);
  check(add_one(owner.shared.small));
  ASSERT_TRUE(chaos(fabric, "stall manager --for 10min --detach").ok());
  owner.end(true);
  uma_status status = UMA_OK;
  ASSERT_TRUE(eventually([&] { return (status = add_one(owner.shared.small)) != UMA_OK; }));
  EXPECT_TRUE(fails_with(status, "the memory was freed when rank 5, the owner, died"));
  EXPECT_TRUE(chaos(fabric, "heal").ok());
}

}  // namespace
}  // namespace uma::test
