// `uma run --check`, `--shake` and `--repeat` on real programs.
#include <algorithm>
#include <csignal>
#include <nlohmann/json.hpp>

#include "tests/support/fabric.h"
#include "tools/launch/files.h"

namespace uma::test {
namespace {

using nlohmann::json;

constexpr int kFindings = 66;

class Check : public testing::Test {
 protected:
  Words command(Words options, const std::string& name) const {
    options.insert(options.begin(), "run");
    options.insert(options.end(), {"--deadline", "60", "-n", "2", "--", program("check_cases"),
                                   name, scratch_.file("a link")});
    return options;
  }

  // The one finding that the case gives.
  json finding(const std::string& name, Words options = {}) {
    const std::string file = scratch_.file("findings.json");
    options.insert(options.end(), {"--check", "--json-file=" + file});
    result_ = run_uma(command(options, name));
    json all = json::parse(tools::read_file(file).value()).at("findings");
    EXPECT_EQ(all.size(), 1U) << result_.err;
    return all.at(0);
  }

  static int line_of(const std::string& comment) {
    const std::string source = tools::read_file(source_path("tests/check/cases.c")).value();
    const std::string before = source.substr(0, source.find("/* " + comment + " */"));
    return 1 + static_cast<int>(std::ranges::count(before, '\n'));
  }

  Scratch scratch_;
  Result result_;
};

TEST_F(Check, NamesBothSidesOfAMissingFence) {
  for (const char* topology : {"--nodes=2", "--topology=dgx-h100"}) {
    json found = finding("missing_fence", {topology});
    EXPECT_EQ(found["kind"], "missing_fence");
    EXPECT_EQ(found["allocation"]["offset"], 56);
    EXPECT_EQ(found["allocation"]["mode"], "posted");
    json& steps = found["steps"];
    ASSERT_EQ(steps.size(), 3U);
    EXPECT_EQ(steps[0]["rank"], 1);
    EXPECT_EQ(steps[0]["function"], "missing_fence");
    EXPECT_EQ(steps[0]["line"], line_of("fence: write"));
    EXPECT_EQ(steps[1]["action"], "flag");
    EXPECT_EQ(steps[2]["rank"], 0);
    EXPECT_EQ(steps[2]["line"], line_of("fence: read"));
    EXPECT_TRUE(result_.ended(kFindings, "cases.c:" + std::to_string(line_of("fence: read"))));
  }
}

TEST_F(Check, FindsEachKind) {
  const std::pair<const char*, const char*> kCases[] = {
      {"fence_to_another_gpu", "missing_fence"}, {"missing_release", "missing_release"},
      {"missing_acquire", "missing_acquire"},    {"lost_update", "write_race"},
      {"put_after_free", "use_after_free"},      {"remote_overrun", "out_of_bounds"},
  };
  for (const auto& [name, kind] : kCases) {
    EXPECT_EQ(finding(name)["kind"], kind) << name;
    EXPECT_EQ(result_.status, kFindings) << name;
  }
}

TEST_F(Check, GivesTheLine) {
  const std::tuple<const char*, const char*, size_t, const char*> kCases[] = {
      {"write_race", "write_race", 1, "race: write"},
      {"race_in_a_stream", "write_race", 1, "stream: write"},
      {"local_overrun", "out_of_bounds", 0, "overrun: write"},
      {"forgotten_import", "forgotten_import", 0, "leak: import"},
  };
  for (const auto& [name, kind, step, comment] : kCases) {
    json found = finding(name);
    EXPECT_EQ(found["kind"], kind);
    EXPECT_EQ(found["steps"][step]["line"], line_of(comment)) << result_.err;
  }
  EXPECT_TRUE(result_.ended(kFindings, "rank 1 holds the import"));
}

TEST_F(Check, ReportsAfterACrash) {
  json found = finding("use_after_free");
  EXPECT_EQ(found["kind"], "use_after_free");
  EXPECT_EQ(found["steps"][1]["line"], line_of("freed: access"));
  EXPECT_EQ(result_.status, 128 + SIGSEGV);
}

TEST_F(Check, AWarningDoesNotFailTheRun) {
  EXPECT_EQ(finding("plain_multicast")["severity"], "warning");
  EXPECT_TRUE(result_.ended(0, "0 errors, 1 warning"));
}

TEST_F(Check, CorrectProgramsPass) {
  EXPECT_TRUE(
      run_uma(command({"--check"}, "correct"), {{"UMA_TRAP", "sigsegv"}}).ended(0, "no findings"));
  EXPECT_TRUE(run_uma(command({"--check", "--repeat=2", "--topology=dgx-h100"}, "correct"))
                  .ended(0, "2 seeds passed"));
  EXPECT_TRUE(run_uma(command({"--repeat=2"}, "correct")).ok());
}

TEST_F(Check, HeldWritesOutliveExitsAndForks) {
  Words vanish = command({"--shake=1"}, "put_and_vanish");
  EXPECT_TRUE(run_uma(vanish).ok());
  vanish.back() = "quickly";
  EXPECT_TRUE(run_uma(vanish).ok());
  EXPECT_TRUE(run_uma(command({"--shake=1"}, "put_and_fork")).ok());
}

TEST_F(Check, ManySeedsPrintOneDocument) {
  const Result result = run_uma(command({"--check", "--json", "--repeat=2"}, "plain_multicast"));
  EXPECT_EQ(json::parse(result.out)["warnings"], 1);
}

TEST_F(Check, AFullLogIsNoPass) {
  EXPECT_TRUE(run_uma(command({"--check", "--check-limit=4KiB"}, "correct"))
                  .ended(kFindings, "raise --check-limit"));
}

TEST_F(Check, ShakingAloneBreaksWrongPrograms) {
  for (const char* name : {"missing_fence", "last_byte_first", "missing_acquire"}) {
    EXPECT_TRUE(run_uma(command({"--topology=dgx-h100", "--repeat=50"}, name))
                    .ended(1, "saw a wrong value"))
        << name;
  }
}

TEST_F(Check, RepeatPrintsACommandThatFailsAgain) {
  const Result first = run_uma(command({"--repeat", "3", "--check", "--shake=7"}, "write_race"));
  ASSERT_TRUE(first.ended(kFindings, " run --shake 7 --check --deadline 60 "));
  const std::string again = first.err.substr(first.err.rfind("again:\n") + 7);
  EXPECT_EQ(again.find("--repeat"), std::string::npos);
  EXPECT_TRUE(run({"sh", "-c", again}).ended(kFindings, "write race"));
}

TEST_F(Check, WorksOnAStandingFabricWhoseGpusAreIsolated) {
  const Words job = command({"--attach", "--check"}, "write_race");
  const Fabric isolated({"--nodes=1", "--gpus-per-node=2", "--isolate-gpus"});
  EXPECT_TRUE(run_uma(job, isolated.environment()).ended(kFindings, "write race"));
  const Fabric shared({"--nodes=1", "--gpus-per-node=2"});
  EXPECT_TRUE(run_uma(job, shared.environment()).ended(1, "--isolate-gpus"));
}

TEST_F(Check, RefusesWhatCannotWork) {
  EXPECT_TRUE(run_uma({"run", "--shake", "./a.out", "x"}).ended(2, "takes a seed"));
  EXPECT_TRUE(run_uma({"run", "--json", "true"}).ended(1, "--check"));
  EXPECT_TRUE(run_uma({"wrap", "--repeat=2", "true"}).ended(1, "`uma run`"));
  EXPECT_TRUE(run_uma({"up", "--check"}).ended(1, "uma run --attach"));
}

}  // namespace
}  // namespace uma::test
