// The address window suits launchers and debugging tools, with no option.
#include <gtest/gtest.h>

#include <set>

#include "tests/support/process.h"
#include "tests/support/scratch.h"
#include "topology/topology.h"

namespace uma::test {
namespace {

// Where PMIx puts a segment: in the middle of the launcher's largest free range.
uint64_t place_segment(std::set<uint64_t>& mapped) {
  uint64_t start = 0;
  uint64_t length = 0;
  for (uint64_t last = 0; const uint64_t next : mapped) {
    if (next - last > length) std::tie(start, length) = std::pair(last, next - last);
    last = next;
  }
  return *mapped.insert(start + length / 2).first;
}

TEST(DefaultWindow, MissesTheShadowOfAsanAndTheSegmentsOfPmix) {
  const WindowSpec window;
  const uint64_t end = window.base + window.bytes + window.bytes / 4;
  EXPECT_GE(window.base, 0x1000'8000'0000U);
  // A program at a fixed address, and the ends of 28 and 32 bits of randomization.
  for (const uint64_t program :
       {0x40'0000UL, 0x5555'5555'4000UL, 0x5655'5555'4000UL, 0x6555'5555'4000UL}) {
    for (const uint64_t libraries : {0x6fff'0000'0000UL, 0x7fff'0000'0000UL}) {
      std::set<uint64_t> mapped{program, libraries};
      for (int segment = 0; segment < 7; ++segment) {
        const uint64_t address = place_segment(mapped);
        EXPECT_TRUE(address + kGiB < window.base || address >= end) << std::hex << address;
      }
    }
  }
}

Result window_of(const Words& command) {
  Words words = command;
  words.insert(words.end(), {"--", "sh", "-c", R"(grep '"window"' "$UMA_DIR"/topology.json)"});
  return run_uma(words);
}

TEST(ChosenWindow, IsWideOnlyWhereUmaStartsTheLauncher) {
  EXPECT_TRUE(window_of({"run"}).ended(0, "32 TiB"));
  EXPECT_TRUE(window_of({"wrap"}).ended(0, "4 TiB"));
  EXPECT_TRUE(window_of({"run", "--window", "4TiB"}).ended(0, "4 TiB"));
  EXPECT_TRUE(window_of({"run", "--window", "1TiB"}).ended(0, "1 TiB"));
  EXPECT_TRUE(run_uma({"run", "--", "env"}).ended(0, "PMIX_MCA_gds=hash"));
}

#ifndef __SANITIZE_ADDRESS__  // Neither tool can run with a sanitized libuma.
TEST(ChosenWindow, SuitsValgrind) {
  if (!tools::find_program("valgrind")) GTEST_SKIP() << "valgrind is not installed";
  EXPECT_TRUE(run_uma({"run", "--nodes", "1", "--gpus-per-node", "2", "-n", "2", "--", "valgrind",
                       "-q", "--error-exitcode=9", program("guest")})
                  .ended(0, "2 ranks counted 400"));
}

TEST(ChosenWindow, SuitsThreadSanitizer) {
  const Scratch files;
  const std::string guest = files.file("guest");
  const std::string libraries = program("uma").substr(0, program("uma").rfind("/bin/")) + "/lib";
  ASSERT_TRUE(
      run({"cc", "-fsanitize=thread", "-I", source_path("libuma/include"), "-I", source_path(""),
           source_path("tests/deploy/guest.c"), "-L", libraries, "-luma", "-o", guest})
          .ok());
  // GCC 12's TSan cannot cope with 32 bits of randomization.
  if (!run({"setarch", "-R", "true"}).ok()) GTEST_SKIP() << "randomization cannot be turned off";
  EXPECT_TRUE(
      run_uma({"run", "-n", "2", "--", "setarch", "-R", guest}).ended(0, "2 ranks counted 400"));
}
#endif

}  // namespace
}  // namespace uma::test
