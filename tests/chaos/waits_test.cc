// What `uma status --waits` says of a job that hangs.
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

  const auto survey =
      nlohmann::json::parse(run_uma({"status", "--waits", "--json"}, fabric.environment()).out);
  EXPECT_EQ(survey["ranks"][0]["pid"], cast.pid(0));
  EXPECT_EQ(survey["ranks"][0]["waits"].size(), 1U);
  EXPECT_EQ(survey["ranks"][1]["in_collective"], true);

  kill(fabric.pid("node-4"), SIGSTOP);
  EXPECT_TRUE(comes_to_say(fabric, {"for node 4 to answer", "\nnode 4 does not answer"}));
  kill(fabric.pid("node-4"), SIGCONT);
}

}  // namespace
}  // namespace uma::test
