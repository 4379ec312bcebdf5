// Scenarios, targets and verdicts, and the bank.
#include <fstream>

#include "tests/chaos/audit.h"
#include "tests/chaos/support.h"

namespace uma::test {
namespace {

class Chaos : public testing::Test {
 protected:
  std::string scenario(const std::string& events, const std::string& more = "") const {
    return scratch_.write("scenario.json", "{" + more + R"("events": [)" + events + "]}");
  }
  static Result plan(const std::string& file, const std::string& options = "") {
    return run_uma(words_of("chaos plan --nodes 4 --planes 2 " + options + " " + file));
  }
  static Result run_job(const std::string& file, const std::string& options, const Words& command) {
    Words words = words_of("run --deadline 60 --nodes 4 --chaos " + file + " " + options + " --");
    words.insert(words.end(), command.begin(), command.end());
    return run_uma(words);
  }
  Result run_bank(const std::string& file, const std::string& options) const {
    const Scratch journals;
    return run_job(file, "-n 4 --planes 2 " + options, {program("chaos_bank"), journals.path()});
  }

  Scratch scratch_;
};

TEST_F(Chaos, ASeedFixesThePlan) {
  const std::string file = source_path("tests/chaos/bank.json");
  const Result first = plan(file, "--seed 7");
  EXPECT_TRUE(first.ended(0, "reset link-"));
  EXPECT_EQ(plan(file, "--seed 7").out, first.out);
  EXPECT_NE(plan(file, "--seed 8").out, first.out);
}

TEST_F(Chaos, ReadsAScenarioAsPeopleSaveIt) {
  const std::string file = scratch_.write(
      "saved.json",
      "\xEF\xBB\xBF{ // two nodes\r\n \"events\": [{\"at\": \"1.5 s\", \"fault\": \"freeze\", "
      "\"for\": 2,\r\n"
      "\"target\": [\"node-1\", \"node-3\"], \"times\": 2, \"every\": \"1min\"},],}\r\n");
  EXPECT_EQ(plan(file).out,
            "   1.500 s  freeze node-1 for 2 s\n   1.500 s  freeze node-3 for 2 s\n"
            "  61.500 s  freeze node-1 for 2 s\n  61.500 s  freeze node-3 for 2 s\n");
}

TEST_F(Chaos, NamesWhatIsWrongInAScenario) {
  const std::pair<const char*, const char*> mistakes[] = {
      {R"("fault": "kil")", R"(scenario.json:1:23: "fault" cannot be "kil"; did you mean "kill")"},
      {R"("fault": "kill")", "kill needs a target"},
      {R"("fault": "kill", "target": "node-4", "chance": 0)", "no node 4; the last is 3"},
      {R"("fault": "kill", "target": "link-0-0")", "cannot be the target of kill"},
      {R"("fault": "kill", "target": "rank-any")", "needs the number of ranks"},
      {R"("fault": "kill", "target": "node-0", "for": 1)", R"(kill takes no "for")"},
      {R"("fault": "freeze", "target": "node-0")", R"(freeze needs "for")"},
      {R"("fault": "drop", "target": "node-0", "rate": 5)", "from 0 to 1"},
      {R"("fault": "heal", "at": "100..200ms")", "or a range"},
      {R"("fault": "heal", "at": "2s..1s")", "or a range"},
      {R"("fault": "heal", "times": 2)", "go together"},
      {R"("fault": "heal", "times": 100000, "every": 1)", "more than 100000 orders"}};
  for (const auto& [event, sentence] : mistakes) {
    EXPECT_TRUE(plan(scenario(std::string("{") + event + "}")).ended(1, sentence)) << event;
  }
  EXPECT_TRUE(plan(scenario("", R"("version": 2, "new": 1,)")).ended(1, "that this release reads"));
}

TEST_F(Chaos, FailsTheNextImportsAndBindsOfChosenRanks) {
  const Result result =
      run_job(scenario(R"({"fault": "fail-import", "target": "rank-0, rank-2", "count": 2},
                                            {"fault": "fail-bind", "target": "rank-2"})"),
              "-n 3", {program("chaos_actor"), "import_and_bind", "-"});
  EXPECT_TRUE(result.ended(0, "rank 0: 3 imports, 1 binds"));
  EXPECT_TRUE(result.ended(0, "rank 1: 1 imports, 1 binds"));
  EXPECT_TRUE(result.ended(0, "rank 2: 3 imports, 2 binds"));
}

TEST_F(Chaos, ANameStrikesOnlyAttachedProgramsThatBearIt) {
  const Fabric fabric;
  Cast prefill(fabric, 2, "meet", {{"UMA_NAME", "prefill"}});
  Cast decode(fabric, 1, "meet", {{"UMA_NAME", "decode"}});
  Process bystander({"sleep", "100"}, {{"UMA_NAME", "prefill"}});
  EXPECT_TRUE(chaos(fabric, "kill process:sleep").ended(1, "no such program is attached"));
  EXPECT_TRUE(chaos(fabric, "kill process:prefill").ok());
  EXPECT_EQ(prefill.finish().status, 137);
  EXPECT_TRUE(bystander.running());

  EXPECT_TRUE(chaos(fabric, "freeze process:chaos_actor").ok());
  EXPECT_TRUE(eventually([&] {
    std::string state;
    std::getline(std::ifstream("/proc/" + std::to_string(decode.pid(0)) + "/stat"), state);
    return state.find(") T ") != std::string::npos;
  }));
  EXPECT_TRUE(chaos(fabric, "heal").ok());
  EXPECT_TRUE(decode.finish().ok());
}

TEST_F(Chaos, AFrozenRankThawsWhenItsNodeIsKilled) {
  const Fabric fabric;
  Cast cast(fabric, 2, "meet");
  EXPECT_TRUE(chaos(fabric, "freeze rank-1").ok());
  EXPECT_TRUE(chaos(fabric, "kill node-1").ok());
  EXPECT_TRUE(cast.finish().ended(1, "own node 1 has died"));
}

TEST_F(Chaos, TheVerdictFailsAFabricThatDoesNotHeal) {
  const Fabric fabric({"--peer-timeout", "60"});
  const std::string file =
      scenario(R"({"fault": "reset", "target": "link-1-0"})", R"("settle": 1,)");
  EXPECT_TRUE(chaos(fabric, "black-hole link-1-0 --for 1h --detach").ok());
  EXPECT_TRUE(chaos(fabric, "play " + file).ended(1, "FAIL: 1 s after the last fault, "));
  EXPECT_TRUE(chaos(fabric, "heal").ended(0, "PASS"));
}

TEST_F(Chaos, TheVerdictExcusesOnlyTheRanksThatWereStruck) {
  const std::string file =
      scenario(R"({"fault": "kill", "target": "rank-1"})", R"("start": {"programs": 2},)");
  const Words script = {"sh", "-c", R"("$0" meet "$UMA_CHAOS_DONE")", program("chaos_actor")};
  EXPECT_TRUE(run_job(file, "-n 2", script).ended(1, "FAIL: rank 0 exited with status 1"));
}

TEST_F(Chaos, AKillIsNotForgottenWithTheManagerThatPassedItOn) {
  const std::string file = scenario(R"({"fault": "kill", "target": "rank-1"},
      {"fault": "restart", "target": "manager"}, {"fault": "kill", "target": "rank-2"})",
                                    R"("start": {"programs": 2},)");
  // The victims wait for rank 0, which never attaches.
  const Words script = {"sh", "-c", R"([ "$UMA_RANK" = 0 ] || exec "$0" meet /
      until [ -e "$UMA_CHAOS_DONE" ]; do sleep 0.05; done)",
                        program("chaos_actor")};
  EXPECT_TRUE(run_job(file, "-n 3", script).ended(0, "without the 2 ranks that it lost"));
}

TEST_F(Chaos, TheExampleSurvivesTheLossOfANode) {
  for (const char* seed : {"1", "2"}) {
    const Result result = run_job(source_path("examples/lose_a_node.json"),
                                  std::string("-n 4 --seed ") + seed, {program("survivor")});
    EXPECT_TRUE(result.ended(0, "78498 primes below 1000000, with 3 of 4 ranks left"));
    EXPECT_TRUE(result.ended(0, "PASS: the job succeeded without the 1 rank that it lost"));
  }
}

class Bank : public Chaos, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(Seeds, Bank, testing::Range(1, 5));

TEST_P(Bank, Balances) {
  const std::string options = "--peer-timeout 2 --seed " + std::to_string(GetParam()) +
                              (GetParam() % 2 == 0 ? " --medium shm" : " --medium tcp");
  EXPECT_TRUE(
      run_bank(source_path("tests/chaos/bank.json"), options).ended(0, "account 0: balanced"));
}

class Teamwork : public Chaos, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(Seeds, Teamwork, testing::Range(1, 5));

TEST_P(Teamwork, HasNoWrongResultAndRecovers) {
  const std::string seed = std::to_string(GetParam());
  const Result result = run_job(
      source_path("tests/chaos/teamwork.json"),
      "-n 5 --gpus-per-node 2 --planes 2 --peer-timeout 2 --set multicast_groups=4 --seed " + seed +
          (GetParam() % 2 == 0 ? " --medium shm" : " --medium tcp"),
      {program("chaos_teamwork"), seed});
  EXPECT_TRUE(result.ended(0, "rank 0 is done"));
  EXPECT_EQ(result.out.find("WRONG"), std::string::npos) << result.out << result.err;
}

TEST_F(Chaos, TheBankFailsWithoutDuplicateSuppression) {
  // The delay keeps replies in flight, for the resets to lose.
  const std::string losses = R"({"fault": "delay", "target": "link-all", "by": "3ms"},
      {"fault": "reset", "target": "link-any", "times": 40, "every": "15ms"})";
  const std::string start = R"("start": {"programs": 4, "traffic": "32KB"},)";
  EXPECT_TRUE(run_bank(scenario(losses, start), "").ended(0, "account 0: balanced"));
  const std::string bug = R"({"fault": "reapply-replays", "target": "node-all"},)";
  EXPECT_TRUE(run_bank(scenario(bug + losses, start), "").ended(1, "a posting was applied twice"));
}

TEST(Audit, AllowsOnlyWhatTheJournalsDo) {
  using bank::Entry;
  const Entry entries[] = {{Entry::kPosting, 1, 0, 0, 100, 0},
                           {Entry::kPosting, 0, 1, 0, -7, 0},
                           {Entry::kReceipt, 1, 0, 0, 5, 0},
                           {Entry::kReceipt, 0, 0, 0, 6, 0}};
  const auto audit = [&](uint64_t postings, int change, uint64_t receipt) {
    return bank::audit({postings << 32 | (bank::kOpeningBalance + change), {receipt}}, entries);
  };
  EXPECT_EQ(audit(1, 100, 5), "");
  EXPECT_EQ(audit(2, 93, 6), "");
  EXPECT_EQ(audit(0, 0, 5), "an acknowledged posting was lost");
  EXPECT_EQ(audit(3, 86, 5), "a posting was applied twice");
  EXPECT_EQ(audit(2, 200, 5), "no choice of the postings in doubt gives the balance");
  EXPECT_EQ(audit(1, 100, 4), "an acknowledged write was lost");
}

}  // namespace
}  // namespace uma::test
