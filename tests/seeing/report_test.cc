// Stored traces, damaged ones, and the arithmetic and quoting behind every view.
#include <fcntl.h>
#include <poll.h>

#include <filesystem>
#include <random>

#include "base/failure.h"
#include "base/fd.h"
#include "protocol/profile/latency.h"
#include "protocol/profile/sampling.h"
#include "tests/seeing/support.h"
#include "tools/report/page.h"
#include "tools/report/recording.h"
#include "tools/report/snapshot.h"
#include "tools/symbols/symbolizer.h"
#include "tools/text/text.h"

namespace uma::test {
namespace {

// From the first release that had --trace, with most events cut. It must never be written anew.
std::string stored_trace() { return source_path("tests/seeing/format-1.json"); }

Result report_on(const std::string& text) {
  const Scratch files;
  return run_uma({"report", files.write("t.json", text), "-o", "-"});
}

TEST(StoredTrace, OfFormatOneOpens) {
  const Result report = run_uma({"report", stored_trace(), "-o", "-"});
  ASSERT_TRUE(report.ok());
  EXPECT_EQ(total_in(report.out, "data-bytes"), 662'373U);
  EXPECT_TRUE(has(report.out, "<b>mover.cc:"));
  EXPECT_EQ(report_on("\xEF\xBB\xBF" + Json::parse(contents(stored_trace())).dump(2) + "\r\n").out,
            report.out);
}

TEST(StoredTrace, ThatCannotBeUsedSaysWhy) {
  const std::string text = contents(stored_trace());
  Json later = Json::parse(text);
  later["metadata"]["uma"]["format"] = 2;
  EXPECT_TRUE(report_on(later.dump()).ended(1, "format 2, from a later UMA"));
  EXPECT_TRUE(report_on(text.substr(0, text.size() / 2)).ended(1, "it is cut short"));
  EXPECT_TRUE(report_on(R"({"traceEvents": []})").ended(1, "not written by --trace"));
  EXPECT_TRUE(report_on(std::string(100000, '[')).ended(1, "nested too deeply"));

  const Scratch files;
  const std::string own = files.write("t.json", text);
  EXPECT_TRUE(run_uma({"report", files.path(), "-o", "-"}).ended(1, "Is a directory"));
  EXPECT_TRUE(run_uma({"report", own, "-o", own}).ended(1, "would replace its trace"));
  EXPECT_TRUE(run_uma({"report", own, "-o", "/dev/full"}).ended(1, "No space left"));
  EXPECT_EQ(contents(own), text);
}

TEST(StoredTrace, ReportedToStandardOutputAddsToItsFile) {
  const Scratch files;
  const std::string log = files.write("log", "earlier\n");
  ASSERT_TRUE(run({"sh", "-c", R"("$0" report "$1" -o /dev/stdout >>"$2")", program("uma"),
                   stored_trace(), log})
                  .ok());
  EXPECT_TRUE(contents(log).starts_with("earlier\n<!doctype html>"));
}

TEST(StoredTrace, WithAnyValueChangedIsRefusedOrStaysText) {
  const tools::Recording whole = tools::Recording::load(stored_trace());
  const Json leaves = whole.status.flatten();
  const std::array<Json, 7> values{"<img src=x>", 0,   -1,     4'000'000'000U,
                                   ~uint64_t{0},  0.5, nullptr};
  std::mt19937 random(1);
  size_t rendered = 0;
  for (const auto& leaf : leaves.items()) {
    for (const Json& value : {values[0], values[1 + random() % (values.size() - 1)]}) {
      tools::Recording changed = whole;
      changed.status[Json::json_pointer(leaf.key())] = value;
      try {
        const tools::Snapshot checked(changed.status);
      } catch (const std::exception&) {
        continue;
      }
      EXPECT_EQ(tools::render_report(changed).find("<img"), std::string::npos) << leaf.key();
      ++rendered;
    }
  }
  EXPECT_GT(rendered, leaves.size() / 2);
}

TEST(Text, OfAnyBytesIsValidShortAndInert) {
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string text(random() % 24, '\0');
    for (char& byte : text)
      byte = static_cast<char>(random() % 3 == 0 ? 0x80 + random() % 64 : random());
    const size_t limit = 1 + random() % 60;
    const std::string shown = tools::printable(text, limit);
    ASSERT_NO_THROW(Json(shown).dump());
    ASSERT_LE(tools::columns_of(shown), limit);
    ASSERT_TRUE(std::ranges::none_of(
        shown, [](unsigned char byte) { return byte < 0x20 || byte == 0x7F; }));
    ASSERT_EQ(tools::printable(shown, limit), shown);
    ASSERT_EQ(tools::html(text).find_first_of("<>\"'"), std::string::npos);
  }
  EXPECT_EQ(tools::printable("größe 大小"), "größe 大小");
  EXPECT_EQ(tools::show_bytes(1536), "1.50 KiB");
  EXPECT_EQ(tools::show_count(999'800), "1.00 M");
  EXPECT_EQ(tools::show_seconds(48e-6), "48.0 µs");
}

TEST(Sampling, IsFairToEveryStepOfALoop) {
  constexpr uint64_t kTurns = 20'000;
  for (uint64_t steps = 1; steps <= 32; ++steps) {
    std::vector<uint64_t> estimates(steps);
    for (uint64_t number = 0; number < steps * kTurns; ++number) {
      estimates[number % steps] += profile::sample_weight(number);
    }
    for (const uint64_t estimate : estimates) ASSERT_NEAR(estimate, kTurns, kTurns / 20.0) << steps;
  }
}

TEST(Latency, QuantilesLieInTheirBuckets) {
  for (const double seconds : {1.2e-6, 47e-6, 3e-3, 2.0}) {
    const size_t bucket = profile::latency_bucket(seconds);
    EXPECT_LE(seconds, profile::latency_bound(bucket));
    EXPECT_GT(seconds, profile::latency_bound(bucket - 1));
    tools::Snapshot::Operation operation{.latency = std::vector<uint64_t>(bucket + 2)};
    operation.latency[bucket] = 98;
    operation.latency[bucket + 1] = 2;
    EXPECT_EQ(profile::latency_bucket(operation.quantile(0.5)), bucket);
    EXPECT_EQ(profile::latency_bucket(operation.quantile(0.99)), bucket + 1);
  }
}

TEST(Symbolizer, OpensNoDevice) {
  const Fd terminal(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  ASSERT_EQ(unlockpt(terminal.get()), 0);
  const std::string device = ptsname(terminal.get());
  // A terminal hangs up once its other end has been opened and closed.
  pollfd hangup{terminal.get(), 0, 0};
  tools::Symbolizer().find(device, 0);
  EXPECT_EQ(poll(&hangup, 1, 0), 0);
  ASSERT_TRUE(Fd(open(device.c_str(), O_RDONLY | O_NOCTTY | O_CLOEXEC)));
  EXPECT_EQ(poll(&hangup, 1, 0), 1);
}

TEST(Symbolizer, FollowsARebuiltProgramAndKeepsFewOpen) {
  namespace fs = std::filesystem;
  const Scratch files;
  tools::Symbolizer symbolizer;
  const uint64_t bytes = fs::file_size(program("mover"));
  uint64_t offset = 0;
  while (offset < bytes && symbolizer.find(program("mover"), offset).function != "main") {
    offset += 16;
  }
  const std::string path = files.write("program", "not built yet");
  EXPECT_EQ(symbolizer.find(path, offset).function, "");
  fs::copy_file(program("mover"), path, fs::copy_options::overwrite_existing);
  EXPECT_EQ(symbolizer.find(path, offset).function, "main");

  for (int i = 0; i < 300; ++i) {
    fs::create_symlink(path, path + std::to_string(i));
    symbolizer.find(path + std::to_string(i), 0);
  }
  EXPECT_LT(std::distance(fs::directory_iterator("/proc/self/fd"), {}), 200);
}

TEST(Symbolizer, KnowsNothingOfWhatIsNoProgram) {
  const Scratch files;
  ASSERT_TRUE(run({"mkfifo", files.file("pipe")}).ok());
  tools::Symbolizer symbolizer;
  for (const std::string& module : {files.file("pipe"), files.file("missing"), files.path(),
                                    files.write("text", "text"), program("mover")}) {
    const tools::SourceLine source = symbolizer.find(module, uint64_t{1} << 40);
    EXPECT_EQ(tools::describe(source, module, 16), module + "+0x10");
  }
}

}  // namespace
}  // namespace uma::test
