// From the analysis's findings to text, JSON and SARIF, and the suppression file.
#include "tools/check/report.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/failure.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

namespace uma::test {
namespace {

using check::Actor;
using check::Finding;
using check::Step;
using nlohmann::json;

testing::AssertionResult holds(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "\"" << part << "\" is not in:\n" << text;
}

class Findings : public testing::Test {
 protected:
  Findings() {
    for (const int rank : {0, 1}) run_.processes[rank].rank = rank;
  }

  uint64_t label(const std::string& name, const std::string& file = "", uint32_t line = 0) {
    check::Label label{.line = line, .number = ++labels_};
    name.copy(label.name, sizeof label.name);
    file.copy(label.file, sizeof label.file);
    for (auto& [number, process] : run_.processes) process.labels[label.number] = label;
    return label.number;
  }

  Step warp(Step::Role role, uint32_t rank, uint32_t line) {
    return {.role = role,
            .process = rank,
            .address = 0x2000,
            .bytes = 4,
            .stack = {label("_Z4sendPi", source_, line)},
            .actor = Actor::kWarp,
            .agent = 1,
            .block = 2,
            .warp = 3};
  }

  // At an offset in a library that has no file.
  Step host(Step::Role role, uint32_t rank, uint64_t offset, const std::string& module = "/app") {
    std::vector<check::Module>& modules = run_.processes[rank].modules;
    const uint64_t start = (modules.size() + 1) << 20;
    modules.push_back({.process = rank, .start = start, .end = start + 4096});
    module.copy(modules.back().path, sizeof modules.back().path - 1);
    return {
        .role = role, .process = rank, .address = 0x2000, .bytes = 8, .stack = {start + offset}};
  }

  Finding& add(Finding::Kind kind, std::vector<Step> steps, uint64_t buffer = 1) {
    const check::Allocation allocation{.made = host(Step::kAllocate, 0, buffer), .place = buffer};
    return run_.verdict.findings.emplace_back(
        Finding{.kind = kind, .steps = std::move(steps), .allocation = allocation});
  }

  Finding& add_race(uint32_t write, uint32_t read, uint64_t buffer = 1) {
    return add(Finding::kReadWriteRace, {warp(Step::kWrite, 0, write), warp(Step::kRead, 1, read)},
               buffer);
  }

  Finding& add_flagged(Finding::Kind kind, uint32_t write, uint32_t flag, uint64_t buffer = 1) {
    return add(kind,
               {warp(Step::kWrite, 0, write), warp(Step::kFlag, 0, flag), warp(Step::kPoll, 1, 80),
                warp(Step::kRead, 1, 90)},
               buffer);
  }

  tools::CheckReport report() const {
    return tools::make_check_report(run_, tools::parse_suppressions(suppressions_, "known.txt"));
  }
  std::string text() const { return to_text(report()); }
  json whole() const { return json::parse(to_json(report())); }
  json sarif(const std::string& folder) const {
    return json::parse(to_sarif(report(), folder))["runs"][0];
  }

  // Each kind in the JSON's order, with its cause's index.
  std::string outline() const {
    std::string kinds;
    for (const json& finding : json(whole()["findings"])) {
      kinds += (kinds.empty() ? "" : " ") + finding["kind"].get<std::string>();
      if (finding.contains("cause")) kinds += "<" + finding["cause"].dump();
    }
    return kinds;
  }

  std::string refusal(const std::string& file) {
    suppressions_ = file;
    try {
      report();
    } catch (const Failure& failure) {
      return failure.what();
    }
    return "it was accepted";
  }

  tools::CheckedRun run_;
  std::string source_ = "/src/ring.cu";
  std::string suppressions_;
  uint64_t labels_ = 0;
};

TEST_F(Findings, NameTheAgentsTheBufferAndTheMissingEdge) {
  Finding& finding = add_flagged(Finding::kMissingRelease, 10, 12);
  finding.steps[1].flags = check::kAtomic;
  finding.allocation->name = label("inbox");
  for (const char* part :
       {"of \"inbox\"",
        "rank 0 (stream 1, kernel send, block 2, warp 3) writes 4 bytes in /src/ring.cu:10",
        "the flag at 0x2000 with .relaxed.sys",
        "missing: a release between the write at ring.cu:10 and the flag at ring.cu:12",
        "st.release.sys"}) {
    EXPECT_TRUE(holds(text(), part));
  }
  json found = whole()["findings"][0];
  EXPECT_EQ(found["allocation"]["name"], "inbox");
  EXPECT_EQ(found["steps"][1]["ordering"], "relaxed");
  EXPECT_EQ(found["steps"][3]["kernel"], "send");
}

TEST_F(Findings, PreferTheUsersLine) {
  const uint64_t own = label("helper", "/src/include/cuda/helper.cuh", 5);
  const uint64_t kernel = label("_ZN2ns4ringILi4EEEvPi", source_, 40);
  Finding& race = add_race(1, 2);
  for (const char* header :
       {"/opt/lib/uma/cuda/include/uma_cuda/atomics.h", "/x/include/cuda/std/__atomic/a.h"}) {
    race.steps[0].stack = {label("atomicAdd", header, 99), own, kernel};
    EXPECT_TRUE(holds(text(),
                      "kernel ns::ring, block 2, warp 3) writes 4 bytes in helper "
                      "(/src/include/cuda/helper.cuh:5), called from ring.cu:40"));
  }
}

TEST_F(Findings, SayWhichScopeIsTooNarrow) {
  Finding& finding = add_flagged(Finding::kWrongScope, 10, 12);
  finding.steps[1].flags = finding.steps[2].flags = check::kAtomic;
  EXPECT_TRUE(holds(text(), "the scope .sys on the fences between"));
  finding.steps[1].scope = check::Scope::kGpu;
  EXPECT_TRUE(holds(text(), "the scope .sys, where the flag at ring.cu:12 has .gpu\n"));
}

TEST_F(Findings, AdviseInTheInterfacesTerms) {
  const std::pair<const char*, const char*> kCases[] = {
      {"/lib/libuma.so.0", "uma_quiet"},
      {"/lib/libuma_shmem.so.0", "call shmem_quiet"},
      {"/lib/uma/mpi-openmpi.so", "MPI_Win_sync"},
      {"/lib/libuma_cuda.so.0", "cudaStreamSynchronize"},
      {"/lib/libuma_nvshmem.so.0", "nvshmem_quiet"}};
  for (const auto& [library, call] : kCases) {
    run_.verdict.findings.clear();
    run_.processes[0].modules.clear();
    host(Step::kWrite, 0, 0, library);
    add(Finding::kMissingFence, {host(Step::kWrite, 0, 1), host(Step::kRead, 1, 2)});
    EXPECT_TRUE(holds(text(), call));
  }
}

TEST_F(Findings, AdviseByHowFarApartTheSidesAre) {
  Step& read = add_race(1, 2).steps[1];
  EXPECT_TRUE(holds(text(), "st.release.sys"));
  read.process = 0;
  EXPECT_TRUE(holds(text(), "__syncthreads()"));
  ++read.block;
  EXPECT_TRUE(holds(text(), "a grid or cluster sync"));
  ++read.agent;
  EXPECT_TRUE(holds(text(), "cudaStreamWaitEvent"));
}

TEST_F(Findings, AreMergedByTheirLines) {
  add_race(1, 2).count = 3;
  add(Finding::kReadWriteRace, {warp(Step::kRead, 0, 2), warp(Step::kWrite, 1, 1)});
  EXPECT_EQ(outline(), "read_write_race");
  EXPECT_TRUE(holds(text(), "seen 4 times, with ranks 0, 1"));
}

TEST_F(Findings, FoldUnderTheirCause) {
  add(Finding::kUninitializedRead, {warp(Step::kRead, 1, 90)});
  add_flagged(Finding::kMissingRelease, 10, 12);
  add_flagged(Finding::kMissingRelease, 11, 12, 2);  // the same flag, for another buffer
  add_race(20, 21);
  EXPECT_EQ(outline(), "missing_release missing_release<0 read_write_race<0 uninitialized_read<0");
  EXPECT_TRUE(
      holds(text(), "    read_write_race: the write at ring.cu:20 and the read at ring.cu:21"));
  EXPECT_TRUE(holds(text(), "4 errors, 0 warnings in 0 events, from 1 cause\n"));
  EXPECT_EQ(sarif("/src")["results"].size(), 1U);
}

TEST_F(Findings, ThatNeedTheirOwnFixStayApart) {
  add_race(20, 21);  // earlier than all that could explain it
  add_flagged(Finding::kMissingRelease, 10, 12);
  add_flagged(Finding::kMissingAcquire, 10, 12);
  add_flagged(Finding::kMissingRelease, 13, 14);
  add_race(30, 31, 2);
  EXPECT_EQ(outline(),
            "read_write_race missing_release missing_acquire missing_release read_write_race");
}

TEST_F(Findings, NoErrorHidesUnderAWarning) {
  add_flagged(Finding::kMissingRelease, 10, 12).is_within_process = true;
  add_race(10, 90);
  EXPECT_EQ(outline(), "read_write_race missing_release");
}

TEST_F(Findings, AFirstTryPollIsDroppedIfItsLinePollsElsewhere) {
  add(Finding::kMissingFence, {host(Step::kWrite, 0, 1), host(Step::kRead, 1, 2)}).may_be_poll =
      true;
  run_.verdict.polls = {host(Step::kRead, 0, 3), Step{}};
  EXPECT_TRUE(holds(text(), "a poll that succeeded at the first try"));
  run_.verdict.polls.push_back(host(Step::kRead, 0, 2));
  EXPECT_EQ(outline(), "");
  run_.verdict.findings[0].may_be_poll = false;
  EXPECT_EQ(outline(), "missing_fence");
}

TEST_F(Findings, EveryKindIsWordedWithLittleToGoOn) {
  for (uint8_t kind = 0; kind <= Finding::kStaleMapping; ++kind) {
    run_.verdict.findings = {{.kind = static_cast<Finding::Kind>(kind), .steps = {{.process = 9}}}};
    json found = whole()["findings"][0];
    EXPECT_TRUE(holds(text(), found["advice"].at(0)));
    json log = sarif("/src");
    EXPECT_EQ(log["tool"]["driver"]["rules"][kind]["id"], found["kind"]);
    EXPECT_EQ(log["results"][0]["ruleIndex"], kind);
  }
}

TEST_F(Findings, UsersTextStaysText) {
  source_ = "/src/a\x1b[2J\n#b%\xff.cu";
  add_race(1, 2).allocation->name = label("[x](1) {0}\r\numa: error" + std::string(600, 'n'));
  EXPECT_EQ(text().find_first_of("\x1b\r\xff"), std::string::npos);
  EXPECT_EQ(text().find("\numa: error"), std::string::npos);
  EXPECT_TRUE(holds(whole()["findings"][0]["allocation"]["name"], "[x](1) {0}\r\n"));
  json result = sarif("/src")["results"][0];
  EXPECT_TRUE(holds(result["message"]["text"], "\\[x\\](1) {{0}}"));
  EXPECT_EQ(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
            "a%1B%5B2J%0A%23b%25%FF.cu");
}

TEST_F(Findings, SarifPointsIntoTheRepositoryAtTheLineToFix) {
  const Scratch scratch;
  for (const char* folder : {"repo/.git", "repo/build", "elsewhere"}) {
    std::filesystem::create_directories(scratch.file(folder));
  }
  std::filesystem::create_directory_symlink("repo", scratch.file("link"));
  source_ = scratch.file("link/build/../my src/ring.cu");
  Finding& finding = add_flagged(Finding::kMissingRelease, 10, 12);
  const auto place = [&](const char* folder) {
    return json(sarif(scratch.file(folder))["results"][0]["locations"][0]["physicalLocation"]);
  };
  for (const char* folder : {"repo", "link/build", "elsewhere"}) {
    EXPECT_EQ(place(folder)["artifactLocation"]["uri"], "my%20src/ring.cu") << folder;
    EXPECT_EQ(place(folder)["region"]["startLine"], 12);
  }
  finding.steps[1].stack = {label("post", "/opt/library/post.cuh", 7)};
  EXPECT_EQ(place("repo")["region"]["startLine"], 90);
}

TEST_F(Findings, SarifOfACutRunIsNoSuccess) {
  EXPECT_EQ(sarif("/")["invocations"][0]["executionSuccessful"], true);
  run_.why_cut = "it was cut";
  EXPECT_EQ(sarif("/")["invocations"][0]["executionSuccessful"], false);
}

TEST_F(Findings, SuppressionsMatchEitherSide) {
  Step read = warp(Step::kRead, 1, 2);
  read.stack = {label("_ZN2ns4loadILi4EEEvPii", "/src/lib/prims.h", 7), read.stack[0]};
  add(Finding::kReadWriteRace, {host(Step::kWrite, 0, 1, "/lib/libold.so.2"), read});
  for (const char* line :
       {"read_write_race ring.cu", "* ring.cu:2", "* lib/*.h", "* /src/lib/prims.h", "* ns::load",
        "* \"void ns::load<4>(int*, int)\"", "* send libold.so*", "* libold.so.2 send", "* *"}) {
    suppressions_ = line;
    EXPECT_EQ(outline(), "") << line;
  }
  for (const char* line : {"write_race ring.cu", "* ing.cu", "* ring.cu:3", "* load", "* \"\"",
                           "* send ring.cu", "# * *", ""}) {
    suppressions_ = line;
    EXPECT_EQ(outline(), "read_write_race") << line;
  }
}

TEST_F(Findings, SuppressedOnesAreCountedAndHideNoOthers) {
  add_flagged(Finding::kMissingRelease, 10, 12);
  add_flagged(Finding::kMissingRelease, 10, 12);
  add_race(20, 21);
  suppressions_ =
      "\xEF\xBB\xBF# known\r\n\r\n\tmissing_release  ring.cu # why\r\nout_of_bounds x\r\n";
  EXPECT_EQ(outline(), "read_write_race");
  EXPECT_TRUE(holds(text(), "known.txt:3 suppressed 1 finding\n"));
  EXPECT_TRUE(holds(text(), "1 error, 0 warnings in 0 events; 1 suppressed\n"));
  EXPECT_EQ(whole()["suppressions"][1]["findings"], 0);
}

TEST_F(Findings, ABadSuppressionNamesItsLine) {
  EXPECT_TRUE(holds(refusal("\r\nrace:a.cu"), "known.txt:2: \"race:a.cu\" is no kind"));
  EXPECT_TRUE(holds(refusal("* a\nwrite_race # a"), "known.txt:2: the pattern is missing"));
  EXPECT_TRUE(holds(refusal("* f(int, int) g"), "known.txt:1: there are more than two"));
  EXPECT_TRUE(holds(refusal("* \"f(int"), "known.txt:1: a quotation mark"));
  EXPECT_TRUE(holds(refusal("* a\x1b"), "known.txt:1: \"a\\x1b\" has a character"));
  EXPECT_TRUE(holds(refusal(std::string(2 << 20, '#')), "known.txt: the file is larger"));
}

TEST(Suppressions, TheShippedFilesLoad) {
  for (const std::string name : {"nccl.supp", "nvbandwidth.supp"})
    EXPECT_FALSE(tools::load_suppressions(build_path("share/uma/" + name)).empty()) << name;
}

TEST(CheckReportOptions, WriteSarifAndSuppress) {
  const Scratch scratch;
  const std::string sarif = scratch.file("out.sarif");
  const auto check = [&](const std::string& suppressions) {
    return run_uma({"run", "--check", "--deadline=60", "--sarif", sarif, "--suppress",
                    scratch.write("empty", ""), "--suppress", scratch.write("known", suppressions),
                    "-n", "2", "--", program("check_cases"), "write_race", scratch.file("link")});
  };
  const auto results = [&] { return json::parse(std::ifstream(sarif))["runs"][0]["results"]; };
  EXPECT_TRUE(check("write_race other.c").ended(66, "write race"));
  EXPECT_TRUE(holds(results().at(0)["locations"].dump(), "tests/check/cases.c"));
  EXPECT_TRUE(check("write_race check/cases.c").ended(0, "; 1 suppressed"));
  EXPECT_EQ(results(), json::array());
  EXPECT_TRUE(check("nonsense *").ended(2, "known:1: "));
}

TEST(CheckReportOptions, AreRefusedBeforeTheJobRuns) {
  EXPECT_TRUE(run_uma({"run", "--sarif=x", "true"}).ended(1, "--check"));
  EXPECT_TRUE(run_uma({"run", "--suppress=/dev/null", "true"}).ended(1, "--check"));
  EXPECT_TRUE(run_uma({"run", "--check", "--suppress=/no/file", "true"}).ended(2, "cannot read"));
  EXPECT_TRUE(run_uma({"run", "--check", "--sarif=/no/file", "true"}).ended(1, "cannot write"));
}

}  // namespace
}  // namespace uma::test
