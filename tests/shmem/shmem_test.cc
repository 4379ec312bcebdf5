// Whole OpenSHMEM jobs: their commands, settings, ends and errors.
#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "tests/support/fabric.h"

namespace uma::test {
namespace {

Result oshrun(Words words, const Words& scenario, const Environment& variables = {}) {
  words.insert(words.begin(), {program("uma-oshrun"), "--deadline", "60"});
  words.push_back(program("shmem_scenario"));
  words.insert(words.end(), scenario.begin(), scenario.end());
  return run(words, variables);
}

Result play(const Words& scenario, const Environment& variables = {}) {
  return oshrun({"-np", "2"}, scenario, variables);
}

TEST(ShmemJob, AProfilerSeesTheProgramsCallsOnly) {
  EXPECT_TRUE(play({}).ended(0, "PE 1 of 2 has 7 after 1 put"));
}

TEST(ShmemJob, MisuseEndsEveryPeWithTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"stack", "is not symmetric"},
      {"constant", "is a constant"},
      {"pe", "PE 0: shmem_long_p: there is no PE 2; the team has PEs 0 to 1"},
      {"overrun", "past the end of the symmetric heap"},
      {"overflow", "more than any memory holds"},
      {"misaligned", "not aligned to 8"},
      {"sizes", "from 64 to 65 bytes"},
      {"mismatch", "shmem_long_sum_reduce"},
      {"double-free", "has been freed"},
      {"team", "has been destroyed"},
      {"context", "the context or its team has been destroyed"},
      {"active-set", "not in the active set"},
      {"comparison", "cmp is 9"},
      {"unlock", "does not hold the lock"}};
  const Fabric fabric;
  for (const auto& [name, text] : cases) {
    EXPECT_TRUE(fabric.run(2, {program("shmem_scenario"), "misuse", name}).ended(1, text)) << name;
  }
  EXPECT_TRUE(play({"early"}).ended(1, "call shmem_init first"));
  EXPECT_TRUE(play({"late"}).ended(1, "after shmem_finalize"));
}

TEST(ShmemJob, GlobalExitEndsPesWhateverTheyDo) {
  for (const int status : {0, 3}) {
    const Result result =
        oshrun({"-np", "4", "--keep-going"}, {"global-exit", std::to_string(status)});
    for (const char* text : {"handler ran", "unflushed 1", "unflushed 2", "unflushed 3"}) {
      EXPECT_TRUE(result.ended(status, text));
    }
    EXPECT_EQ(result.err.find("shmem_barrier_all"), std::string::npos) << result.err;
  }
}

TEST(ShmemJob, OnlyAGoodExitWaitsForTheOthers) {
  EXPECT_TRUE(play({"old"}).ended(0, "read 40 of 2 PEs"));
  const Result result = oshrun({"-np", "2", "--keep-going"}, {"crash"});
  EXPECT_TRUE(result.ended(result.status == 5 ? 5 : 1, "uma: PE 0: shmem_"));
}

TEST(ShmemJob, NoPeWaitsForEverForTheSignalOfOneThatIsGone) {
  EXPECT_TRUE(oshrun({"-np", "2"}, {"vanish"}).ended(1, "the job cannot go on: "));
}

// The PE on that node has its variables, and with them its table of imported functions, in its HBM.
TEST(ShmemJob, ALostNodeEndsEveryPeWithTheCause) {
  for (const int signal : {SIGKILL, SIGTERM}) {
    const Fabric fabric;
    Process job(fabric.job(2, {program("shmem_scenario"), "forever"}), fabric.environment());
    ASSERT_TRUE(job.wait_for_output("started\nstarted"));
    kill(fabric.pid("node-1"), signal);
    const Result result = job.wait();
    EXPECT_TRUE(result.ended(1, "uma: PE 0: shmem_barrier_all: "));
    EXPECT_TRUE(result.ended(1, "uma: PE 1: shmem_barrier_all: "));
  }
}

TEST(ShmemJob, PesThatWatchTheirOwnWordsNoticeALostNode) {
  // One PE at a time: the first to notice ends the others before they can.
  for (const auto& [scenario, call] : {std::pair{"wait", "PE 0: shmem_long_wait_until_any: "},
                                       {"test", "PE 0: shmem_long_test: "}}) {
    const Fabric fabric({"--nodes", "1"});
    Process job(fabric.job(1, {program("shmem_scenario"), scenario}), fabric.environment());
    ASSERT_TRUE(job.wait_for_output("started"));
    kill(fabric.pid("node-0"), SIGKILL);
    EXPECT_TRUE(job.wait().ended(1, call));
  }
}

TEST(ShmemJob, AChildIsNoPeAndLeavesItsParentAlone) {
  const Result result = oshrun({}, {"fork"}, {{"LSAN_OPTIONS", "detect_leaks=0"}});
  EXPECT_TRUE(result.ended(0, "children 0 1, word 0, sparse 1"));
  EXPECT_TRUE(result.ended(0, "a forked child is not a PE"));
}

TEST(ShmemJob, FinalizeEndsAnOverlay) { EXPECT_TRUE(play({"overlay"}).ended(0, "kept")); }

TEST(ShmemJob, ReadsItsVariables) {
  const Fabric fabric({"--hbm", "512MiB"});
  const auto with = [&](const Environment& variables, const char* scenario = "") {
    return fabric.run(1, {program("shmem_scenario"), scenario}, variables);
  };
  const std::pair<const char*, const char*> sizes[] = {{"20kk", "20480"},
                                                       {".5m", "524288"},
                                                       {" 2 MiB\r", "2097152"},
                                                       {"3.1M", "3250624"},
                                                       {"", "134217728"}};
  for (const auto& [text, bytes] : sizes) {
    EXPECT_TRUE(with({{"SMA_INFO", ""}, {"SHMEM_SYMMETRIC_SIZE", text}})
                    .ended(0, std::string("(now ") + bytes + ")"));
  }
  for (const char* text : {"much", "-1", "4x", "1,5G", "nan", "1e40"}) {
    EXPECT_TRUE(with({{"SMA_SYMMETRIC_SIZE", text}}).ended(1, "SMA_SYMMETRIC_SIZE is")) << text;
  }
  EXPECT_TRUE(with({{"SHMEM_SYMMETRIC_SIZE", "1G"}}).ended(1, "no room for a symmetric heap"));
  EXPECT_TRUE(with({{"SHMEM_VERSION", "1"}}).ended(0, "OpenSHMEM 1.5"));
  EXPECT_TRUE(with({{"SHMEM_DEBUG", "1"}}).ended(0, "bytes of variables"));
  const Result full = with({{"SHMEM_SYMMETRIC_SIZE", "1M"}, {"SMA_SYMMETRIC_SIZE", "9M"}}, "heap");
  EXPECT_TRUE(full.ended(0, "refused 1, kept a"));
  EXPECT_TRUE(full.ended(0, "raise SHMEM_SYMMETRIC_SIZE"));
}

TEST(ShmemJob, AFullTeamTableFailsOnlyTheSplit) {
  EXPECT_TRUE(oshrun({"-np", "2", "--set", "teams=8"}, {"teams"}).ended(0, "then 0"));
}

TEST(ShmemJob, TheSwitchReducesForAnActiveSet) {
  const Fabric fabric({"--nodes", "4"});
  ASSERT_TRUE(fabric.run(4, {program("shmem_scenario"), "reduce", "300"}).ok());
  const auto count = [&](const char* operation) {
    const nlohmann::json all = fabric.status()["nodes"][0]["operations"];
    return all.contains(operation) ? all[operation]["count"].get<int>() : 0;
  };
  EXPECT_TRUE(eventually([&] { return count("collective") >= 300; }));
  EXPECT_LT(count("load") + count("store") + count("atomic"), 30);
}

TEST(ShmemCommands, RunPassesOptionsAndArguments) {
  const std::string oshrun = program("uma-oshrun");
  EXPECT_TRUE(run({oshrun, "--medium", "tcp", "-np", "3", "-x", "A=b c", "--isolate-gpus", "sh",
                   "-c", "echo \"$UMA_SIZE $A $0 $1\"", "-np", "$x"})
                  .ended(0, "3 b c -np $x"));
  EXPECT_TRUE(run({oshrun, "-np", "0", "true"}).ended(2, "takes a number"));
  EXPECT_TRUE(run({oshrun, "-np", "2"}).ended(2, "name a program"));
  EXPECT_TRUE(run({oshrun, "--node", "2", "true"}).ended(2, "--nodes"));
}

TEST(ShmemCommands, CompilersBuildForAnyAddressAndStandard) {
  const Scratch scratch;
  const std::string source = scratch.write("a b.c", R"(
#include <shmem.h>
#include <shmemx.h>
long word = 1;
int main(void) {
  shmem_init();
  shmem_long_atomic_inc(&word, 0);
  shmem_barrier_all();
  return shmem_long_g(&word, 0) != 3;
}
)");
  const Environment compilers{{"UMA_CC", UMA_TEST_CC}, {"UMA_CXX", UMA_TEST_CXX}};
  const std::string cc = scratch.file("oshcc");
  std::filesystem::create_symlink(program("uma-oshcc"), cc);
  const std::string object = scratch.file("a.o");
  const std::string built = scratch.file("built");
  ASSERT_TRUE(
      run({cc, "-std=c99", "-pedantic", "-Wall", "-Werror", "-fPIE", "-c", source, "-o", object},
          compilers)
          .ok());
  for (Words command :
       {Words{cc, "-pie", "-Wl,-z,now", object},
        {cc, "-no-pie", "-Wl,-z,norelro", object},
        {program("uma-oshc++"), "-std=c++11", "-pedantic", "-Werror", "-x", "c++", source}}) {
    command.insert(command.end(), {"-o", built});
    ASSERT_TRUE(run(command, compilers).ok());
    EXPECT_TRUE(run({program("uma-oshrun"), "-np", "2", built}).ok()) << command[1];
  }
  EXPECT_TRUE(run({cc, "--showme"}).ended(0, "-luma_shmem"));
  EXPECT_TRUE(run({cc, "-v"}).ok());
}

}  // namespace
}  // namespace uma::test
