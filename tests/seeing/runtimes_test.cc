// What another runtime tells libuma of its kernels and waits, as the tools show it.
#include "tests/seeing/mover.h"
#include "tests/seeing/support.h"

namespace uma::test {
namespace {

TEST(Seeing, AKernelsNameStaysText) {
  const Fabric fabric;
  ASSERT_TRUE(fabric.run(2, {program("mover"), "kernels", kAwkwardName, "3"}).ok());
  const Json kernels = fabric.status().at("profile").at("kernels");
  ASSERT_EQ(kernels.size(), 1U);
  EXPECT_EQ(kernels.front().at("/src/k.cu:3"), (Json{{"bytes_read", 12}, {"bytes_written", 2}}));

  const std::string top = run_uma({"top", "--once", "--interval", "0.1"}, fabric.environment()).out;
  EXPECT_TRUE(has(top, "k.cu:3"));
  EXPECT_FALSE(has(top, "\x1b"));
  const std::string page = run_uma({"report", "-o", "-"}, fabric.environment()).out;
  EXPECT_TRUE(has(page, "<b>k.cu:3</b>"));
  EXPECT_FALSE(has(page, "<img"));
}

TEST(Seeing, LinesBeyondTheLimitsKeepTheirBytes) {
  constexpr uint64_t kLines = 1500;
  const Fabric fabric;
  const std::string name(1000, 'k');
  ASSERT_TRUE(fabric.run(2, {program("mover"), "kernels", name, std::to_string(kLines)}).ok());
  const Json kernels = fabric.status().at("profile").at("kernels");
  const Json& kept = kernels.at(name.substr(0, 200));
  EXPECT_LE(kept.size(), 512U);
  EXPECT_TRUE(kept.contains("/src/k.cu:1023"));
  uint64_t read = kernels.at("(others)").at("").at("bytes_read");
  for (const Json& line : kept) read += line.at("bytes_read").get<uint64_t>();
  EXPECT_EQ(read, 2 * kLines * (kLines + 1));
}

TEST(Seeing, EveryWaitNoteIsShown) {
  const Fabric fabric;
  Process job(fabric.job(1, {program("mover"), "notes"}), fabric.environment());
  ASSERT_TRUE(job.wait_for_output("noted"));
  const std::string waits = run_uma({"status", "--waits"}, fabric.environment()).out;
  for (size_t note = 1; note <= kNotes; ++note)
    EXPECT_TRUE(has(waits, " s for thing " + std::to_string(note) + "."));
  EXPECT_FALSE(has(waits, "at first"));
}

}  // namespace
}  // namespace uma::test
