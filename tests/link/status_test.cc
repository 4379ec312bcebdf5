// Which links of a real fabric on one host are plain, as `uma status` shows it.
#include <nlohmann/json.hpp>

#include "tests/support/fabric.h"

namespace uma::test {
namespace {

TEST(LinkStatus, LinksAndTrunksWithinAHostArePlain) {
  const Scratch scratch;
  const std::string racks = scratch.write(
      "racks.json", R"({"nodes": [{"rack": 0}, {"rack": 1}], "trunks": [{"racks": [0, 1]}]})");
  for (const char* medium : {"shm", "tcp"}) {
    const Fabric fabric({"--topology", racks, "--medium", medium});
    ASSERT_TRUE(eventually([&] { return !fabric.status()["switches"][0]["trunks"].empty(); }));
    EXPECT_TRUE(
        run_uma({"status"}, fabric.environment())
            .ended(0, "3 data links plain (same host): link-0-0, link-1-0, switch-0 to rack 1\n"));
  }
}

}  // namespace
}  // namespace uma::test
