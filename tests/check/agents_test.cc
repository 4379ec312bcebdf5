// What host code records for `uma run --check`: each bug is found, and each fixed form is clean.
#include <nlohmann/json.hpp>
#include <set>

#include "tests/support/fabric.h"
#include "tools/launch/files.h"

namespace uma::test {
namespace {

using nlohmann::json;

// A case, and the kinds of finding that its bug may be reported as. With none, it has no bug.
struct Case {
  std::string name;
  std::set<std::string> kinds{};
};

class Agents : public testing::Test {
 protected:
  Result run_cases(const std::string& name, Words options, const Words& arguments) {
    options.insert(options.begin(), "run");
    options.insert(options.end(), {"--deadline", "60", "-n", "2", "--", program(name)});
    options.insert(options.end(), arguments.begin(), arguments.end());
    Environment variables{{"CASE_LINK", scratch_.file(std::to_string(++runs_))}};
    if (name == "check_agents") variables["UMA_ALLREDUCE"] = "ring";
    return run_uma(options, variables);
  }

  json findings(const std::string& name, Words options, const Words& arguments) {
    const std::string file = scratch_.file("findings.json");
    options.insert(options.end(), {"--check", "--json-file=" + file});
    result_ = run_cases(name, options, arguments);
    return json::parse(tools::read_file(file).value()).at("findings");
  }

  void expect_pairs(const std::string& name, const Words& options, const std::vector<Case>& cases) {
    Words fixed{"fixed"};
    for (const Case& one : cases) {
      fixed.push_back(one.name);
      if (one.kinds.empty()) continue;
      const json all = findings(name, options, {"broken", one.name});
      EXPECT_FALSE(all.empty()) << one.name << "\n" << result_.err;
      for (const json& found : all)
        EXPECT_TRUE(one.kinds.contains(found["kind"])) << one.name << "\n" << result_.err;
    }
    findings(name, options, fixed);
    EXPECT_TRUE(result_.ended(0, "no findings"));
  }

  Scratch scratch_;
  Result result_;
  int runs_ = 0;
};

const std::set<std::string> kRace{"read_write_race"};

TEST_F(Agents, StreamsBlocksAndQueuesAreOrderedOnlyByTheirCalls) {
  expect_pairs("check_agents", {},
               {{"two_streams", kRace},
                {"stream_and_thread", kRace},
                {"two_blocks", kRace},
                {"gather_in_flight", kRace},
                {"free_after_a_stream"}});
}

TEST_F(Agents, ThreadsAreOrderedByTheirOwnLocksAndNotByLibumas) {
  expect_pairs("check_agents", {}, {{"two_threads", kRace}});
}

TEST_F(Agents, ThreadsWorkInConstructorsAndWithFlagsInFabricMemory) {
  expect_pairs("check_agents", {}, {{"threads_in_a_constructor"}, {"once_in_fabric_memory"}});
}

TEST_F(Agents, WhatOrdinaryMemoryMayOrderIsOnlyAWarning) {
  const Words command{"broken", "kernel_tells_by_ordinary_memory"};
  findings("check_agents", {}, command);
  EXPECT_TRUE(result_.ended(0, "0 errors, 1 warning"));
  findings("check_agents", {"--strict"}, command);
  EXPECT_TRUE(result_.ended(66, "1 error"));
}

TEST_F(Agents, OpenMpOrdersItsThreads) {
  if (!UMA_HAS_OPENMP) GTEST_SKIP() << "the compiler has no OpenMP";
  expect_pairs("check_agents", {}, {{"openmp_team", kRace}});
}

TEST_F(Agents, AWaitIsOrderedOnlyAfterWhatItAsksFor) {
  expect_pairs(
      "check_agents", {},
      {{"reused_buffer", kRace}, {"stale_generation", {"stale_signal", "read_write_race"}}});
}

TEST_F(Agents, AllMemoryHasALifetime) {
  const Words pools{"--pool=4MiB", "--pool=4MiB"};
  expect_pairs("check_agents", pools,
               {{"early_free", {"use_after_free"}},
                {"stale_mapping", {"stale_mapping"}},
                {"interleaved_overrun", {"out_of_bounds"}}});
  findings("check_agents", pools, {"broken", "interleaved_overrun"});
  EXPECT_TRUE(result_.ended(66, "stripes"));
}

TEST_F(Agents, StrictHoldsCallsToTheirPtx) {
  expect_pairs("check_agents", {"--strict"},
               {{"relaxed_flag", {"missing_release"}},
                {"relaxed_poll", {"missing_acquire"}},
                {"relaxed_multimem", {"missing_fence"}},
                {"large_collectives"},
                {"two_blocks"},
                {"two_threads"}});
  findings("check_agents", {},
           {"broken", "relaxed_flag", "relaxed_poll", "relaxed_multimem", "large_collectives"});
  EXPECT_TRUE(result_.ended(0, "no findings"));
}

TEST_F(Agents, StrictNamesTheAllocationBehindAPrivateAddress) {
  const json all = findings("check_agents", {"--strict"}, {"broken", "relaxed_flag"});
  EXPECT_EQ(all.at(0).at("allocation")["made"]["function"], "renew_boxes") << result_.err;
}

TEST_F(Agents, StrictMemoryHoldsJunkUnlessZerosArePromised) {
  const std::set<std::string> unwritten{"uninitialized_read"};
  expect_pairs("check_agents", {"--strict"},
               {{"new_physical_memory", unwritten}, {"new_uninitialized_memory", unwritten}});
  expect_pairs("check_shmem", {"--strict"},
               {{"new_block_is_read", unwritten}, {"answered_puts"}, {"fenced_puts"}});
  EXPECT_TRUE(run_cases("check_agents", {"--strict"},
                        {"broken", "new_physical_memory", "new_uninitialized_memory"})
                  .ok());
  EXPECT_TRUE(
      run_cases("check_agents", {}, {"broken", "new_physical_memory"}).ended(1, "wrong value"));
}

TEST_F(Agents, OpenShmemPromisesNoMoreThanItsSpecification) {
  expect_pairs("check_shmem", {},
               {{"early_use_of_a_get", kRace},
                {"early_use_of_an_atomic", kRace},
                {"early_reuse_of_a_source", kRace},
                {"sync_for_a_barrier", {"missing_fence"}},
                {"answered_puts"},
                {"fenced_puts"}});
}

TEST_F(Agents, AHeapsBlocksHaveBoundsAndLifetimes) {
  expect_pairs("check_shmem", {},
               {{"block_overrun", {"out_of_bounds"}}, {"freed_block", {"use_after_free"}}});
  const json allocation =
      findings("check_shmem", {}, {"broken", "block_overrun"}).at(0)["allocation"];
  EXPECT_EQ(allocation["bytes"], 256);
  EXPECT_EQ(allocation["made"]["function"], "block_overrun");
}

TEST_F(Agents, ShakingDelaysNonBlockingRoutines) {
  Words fixed{"fixed", "answered_puts", "fenced_puts"};
  for (const char* name :
       {"early_use_of_a_get", "early_use_of_an_atomic", "early_reuse_of_a_source"}) {
    EXPECT_TRUE(run_cases("check_shmem", {"--repeat=10"}, {"broken", name}).ended(1, "wrong value"))
        << name;
    fixed.emplace_back(name);
  }
  EXPECT_TRUE(run_cases("check_shmem", {"--check", "--shake=1"}, fixed).ended(0, "no findings"));
}

#ifndef __SANITIZE_ADDRESS__  // TSan cannot run with a sanitized libuma.
TEST_F(Agents, ThreadSanitizerSeesTheOrderOfStreamsAndEvents) {
  const std::string guest = scratch_.file("guest");
  const std::string libraries = program("uma").substr(0, program("uma").rfind("/bin/")) + "/lib";
  ASSERT_TRUE(
      run({"cc", "-fsanitize=thread", "-I", source_path("libuma/include"), "-I", source_path(""),
           source_path("tests/check/sanitized.c"), "-L", libraries, "-luma", "-o", guest})
          .ok());
  // GCC 12's TSan cannot cope with 32 bits of randomization.
  if (!run({"setarch", "-R", "true"}).ok()) GTEST_SKIP() << "randomization cannot be turned off";
  Words command{"run", "--deadline", "60", "-n", "1", "--", "setarch", "-R", guest};
  EXPECT_TRUE(run_uma(command).ok());
  command.emplace_back("unordered");
  EXPECT_TRUE(run_uma(command).ended(66, "data race"));
}
#endif

}  // namespace
}  // namespace uma::test
