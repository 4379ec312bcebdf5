// Collectives seen from outside: what crosses the switch, and what ranks are told when parts fail.
#include "tests/support/fabric.h"

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

namespace uma::test {
namespace {

size_t occurrences(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

class CollectiveFabric : public testing::Test {
 protected:
  void start(unsigned nodes, Words options = {}) {
    options.insert(options.end(), {"--nodes", std::to_string(nodes), "--gpus-per-node", "1"});
    fabric_.emplace(options);
  }
  const Fabric& fabric() const { return *fabric_; }

  Words scenario(const std::string& name) const {
    return {program("collective_scenario"), name, scratch_.file("cue")};
  }
  Result run(unsigned ranks, const std::string& name, const Environment& variables = {}) const {
    return fabric().run(ranks, scenario(name), variables);
  }
  // Returns once the scenario is ready.
  Process& begin(unsigned ranks, const std::string& name) {
    job_.emplace(fabric().job(ranks, scenario(name)), fabric().environment());
    EXPECT_TRUE(job_->wait_for_output("ready")) << job_->out() << job_->err();
    return *job_;
  }
  Result finish() {
    scratch_.write("cue", "");
    return job_->wait();
  }

  void inflict(Words fault) const {
    fault.insert(fault.begin(), "chaos");
    fault.emplace_back("--detach");
    EXPECT_TRUE(run_uma(fault, fabric().environment()).ok());
  }
  void poison(const std::string& node, const std::string& offset) const {
    inflict({"poison", node, "--gpu", "0", "--offset", offset});
  }

  uint64_t port_bytes(size_t node, const char* direction) const {
    uint64_t bytes = 0;
    const nlohmann::json status = fabric().status();
    for (const auto& plane : status.at("switches")) {
      bytes += plane.at("ports").at(node).at(direction).get<uint64_t>();
    }
    return bytes;
  }
  void await_traffic() const {
    const uint64_t before = fabric().bytes_forwarded();
    EXPECT_TRUE(eventually([&] { return fabric().bytes_forwarded() > before + 4 * kMiB; }));
  }

 private:
  Scratch scratch_;
  std::optional<Fabric> fabric_;
  std::optional<Process> job_;
};

TEST_F(CollectiveFabric, AMulticastLeavesItsSourceOnce) {
  start(4);
  ASSERT_TRUE(run(4, "store_a_mebibyte").ok());
  EXPECT_EQ(port_bytes(0, "bytes_in") / kMiB, 1U);
  for (size_t node = 1; node < 4; ++node) {
    EXPECT_LT(port_bytes(node, "bytes_in"), 16 * kKiB);
    EXPECT_EQ(port_bytes(node, "bytes_out") / kMiB, 1U);
  }
}

TEST_F(CollectiveFabric, AnAllReduceIsStripedAndSendsAtMostThreeFifthsOfTheRingsBytes) {
  start(8, {"--planes", "2"});
  ASSERT_TRUE(run(8, "reduce_a_mebibyte").ok());
  const uint64_t sent = port_bytes(3, "bytes_in");
  const uint64_t forwarded = fabric().bytes_forwarded();
  const nlohmann::json status = fabric().status();
  for (const auto& plane : status.at("switches")) EXPECT_GE(plane.at("bytes_forwarded"), 4 * kMiB);

  ASSERT_TRUE(run(8, "reduce_a_mebibyte", {{"UMA_ALLREDUCE", "ring"}}).ok());
  EXPECT_LE(sent * 5, (port_bytes(3, "bytes_in") - sent) * 3);
  EXPECT_LE(forwarded * 5, (fabric().bytes_forwarded() - forwarded) * 3);
}

TEST_F(CollectiveFabric, ARankThatExitsOrDiesIsNamedToEveryOther) {
  start(2);
  for (const char* name : {"exit_before_joining", "die_between_collectives", "die_before_adding"}) {
    const Result result = run(4, name);
    EXPECT_EQ(occurrences(result.out, "UMA_ERROR_RANK_LOST"), 3U) << result.out << result.err;
    EXPECT_EQ(occurrences(result.out, "rank 3, on node 1, exited"), 3U) << result.out;
  }
  // A put to the dead rank may fail before the news of its death has come.
  for (const char* name : {"die_in_a_ring", "die_in_an_alltoall"}) {
    const Result result = run(4, name);
    EXPECT_EQ(occurrences(result.out, "UMA_ERROR_"), 3U) << result.out << result.err;
  }
  EXPECT_TRUE(eventually([&] { return fabric().status().at("nodes").at(0).at("teams") == 0; }));
}

TEST_F(CollectiveFabric, ARankThatHasDoneItsPartMayExitEvenIfTheSwitchThenRestarts) {
  start(3);
  begin(3, "arrive_and_exit");
  fabric().kill("switch-0");
  fabric().repair();
  EXPECT_TRUE(finish().ok());
}

TEST_F(CollectiveFabric, ProgramsMayFollowEachOtherUnderOneJobName) {
  start(2);
  const std::string script = R"("$0" nothing && "$0" start_twice && "$0" start_twice)";
  EXPECT_TRUE(fabric().run(4, {"sh", "-c", script, program("collective_scenario")}).ok());
}

class LateRank : public CollectiveFabric, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Collective, LateRank, testing::Values("be_late", "be_late_at_first"));

TEST_P(LateRank, IsLoggedAndWaitedFor) {
  start(2, {"--peer-timeout", "2"});
  Process& job = begin(3, GetParam());
  EXPECT_TRUE(job.wait_for_output(": rank 2 has not arrived")) << job.err();
  EXPECT_TRUE(finish().ok());
}

TEST_P(LateRank, IsWaitedForAcrossARestartOfTheManager) {
  start(3);
  begin(3, GetParam());
  fabric().kill("manager");
  fabric().repair();
  EXPECT_TRUE(finish().ok());
}

TEST_F(CollectiveFabric, TheDeadlineSaysWhoHasNotArrived) {
  Words command = {"run", "--nodes", "2", "--deadline", "3", "--peer-timeout",
                   "60",  "-n",      "2", "--"};
  for (const std::string& word : scenario("be_late")) command.push_back(word);
  EXPECT_TRUE(run_uma(command).ended(124, "rank 1 has not arrived"));
}

TEST_F(CollectiveFabric, SwitchesAndTheManagerMayDieInTheMiddleOfReductions) {
  start(4, {"--planes", "2", "--medium", "tcp", "--set", "multicast_groups=1"});
  begin(4, "keep_reducing");
  for (const Words& victims :
       {Words{"switch-0"}, {"switch-1", "manager"}, {"switch-0", "switch-1"}}) {
    await_traffic();
    for (const std::string& victim : victims) fabric().kill(victim);
    if (victims.size() == 1) await_traffic();
    fabric().repair();
  }
  await_traffic();
  EXPECT_TRUE(finish().ok());
}

TEST_F(CollectiveFabric, ALostNodeIsNamed) {
  start(3);
  Process& job = begin(3, "be_late");
  fabric().kill("node-2");
  EXPECT_TRUE(eventually([&] { return occurrences(job.out(), "node 2 is lost, and rank 2") == 2; }))
      << job.out();
  EXPECT_EQ(occurrences(finish().out, "UMA_ERROR_NODE_LOST"), 2U);
}

TEST_F(CollectiveFabric, WithNoSwitchLeftACollectiveFails) {
  start(2, {"--peer-timeout", "2"});
  begin(2, "be_late");
  fabric().kill("switch-0");
  EXPECT_EQ(occurrences(finish().out, "UMA_ERROR_SWITCH_LOST"), 2U);
}

TEST_F(CollectiveFabric, WithNoSwitchLeftARingFails) {
  start(4, {"--peer-timeout", "2"});
  begin(4, "keep_ringing");
  await_traffic();
  fabric().kill("switch-0");
  EXPECT_EQ(occurrences(finish().out, "UMA_ERROR_"), 4U);
}

TEST_F(CollectiveFabric, ARankThatDiesDuringALongOutageIsNamedAfterIt) {
  start(2, {"--peer-timeout", "2"});
  const pid_t last = std::stoi(begin(2, "outlive_the_last").out().substr(sizeof "ready"));
  fabric().kill("switch-0");
  ASSERT_EQ(kill(last, SIGKILL), 0);
  // Longer than a node keeps a team whose ranks have gone.
  std::this_thread::sleep_for(5s);
  fabric().repair();
  EXPECT_EQ(occurrences(finish().out, "rank 1, on node 1, exited"), 1U);
}

TEST_F(CollectiveFabric, ACounterReportsTheLossOfItsSwitch) {
  start(1);
  begin(1, "wait_on_a_counter");
  fabric().kill("switch-0");
  fabric().repair();
  EXPECT_TRUE(finish().ended(1, "UMA_ERROR_SWITCH_LOST"));
}

TEST_F(CollectiveFabric, ARankWhoseSourceIsLostFailsTheTeamAndSurvivesItsShrink) {
  start(4);
  begin(3, "reduce_from_afar");
  fabric().kill("node-3");
  EXPECT_TRUE(finish().ok());
}

TEST_F(CollectiveFabric, ARankWhoseSourceFailsHalfWayFailsTheTeamAndSurvivesItsShrink) {
  start(4);
  begin(3, "reduce_from_afar");
  poison("node-3", "512KiB");
  EXPECT_TRUE(finish().ok());
}

TEST_F(CollectiveFabric, NoRankPassesABarrierWhoseWritesHaveTimedOut) {
  start(3, {"--peer-timeout", "2"});
  begin(2, "write_afar_and_meet");
  inflict({"black-hole", "node-2", "--for", "100s"});
  EXPECT_TRUE(finish().ok());
}

TEST_F(CollectiveFabric, ARingFailsAtEveryRankIfOnlyOneStepIsLost) {
  start(3);
  begin(3, "ring_twice");
  poison("node-1", "0");
  EXPECT_TRUE(finish().ok());
}

TEST_F(CollectiveFabric, ACountedPutCountsOnlyWhatHasLanded) {
  start(2);
  begin(1, "put_counted_afar");
  poison("node-1", "64KiB");
  EXPECT_TRUE(finish().ok());
}

TEST_F(CollectiveFabric, NoWriteOfADeadRankLandsAfterAShrink) {
  start(3);
  begin(3, "write_and_die");
  inflict({"delay", "link-2-0", "--by", "400ms"});
  EXPECT_TRUE(finish().ended(128 + SIGKILL, "the word is 1"));
}

TEST_F(CollectiveFabric, ARankThatEndsBeforeItAttachesIsMissedAndLeftBehind) {
  start(2);
  const std::string script = R"([ "$UMA_RANK" = 1 ] || exec "$0" miss_one)";
  EXPECT_TRUE(fabric().run(3, {"sh", "-c", script, program("collective_scenario")}).ok());
}

TEST_F(CollectiveFabric, TheTeamTableIsFinite) {
  start(2, {"--set", "teams=4"});
  const Result result = run(2, "split_until_refused");
  EXPECT_EQ(occurrences(result.out, "destroyed teams do not count"), 2U) << result.out;
  EXPECT_EQ(occurrences(result.out, "is in 4 teams already"), 2U) << result.out;
}

TEST_F(CollectiveFabric, ATeamDoesNotSpanPartitions) {
  const Scratch scratch;
  const std::string topology = scratch.write(
      "two.json", R"({"nodes": [{"gpus": 1, "partition": 0}, {"gpus": 1, "partition": 1}]})");
  const Fabric split({"--topology", topology});
  EXPECT_TRUE(split.run(2, scenario("reduce_a_mebibyte")).ended(1, "UMA_ERROR_NO_ROUTE"));
}

}  // namespace
}  // namespace uma::test
