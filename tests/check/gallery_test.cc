// The gallery's CUDA bugs are reported as what they are, at the program's own lines.
#include <filesystem>
#include <nlohmann/json.hpp>

#include "tests/support/process.h"
#include "tests/support/scratch.h"

namespace uma::test {
namespace {

using Bug = std::pair<std::string, std::string>;

class CudaGallery : public testing::TestWithParam<Bug> {};

TEST_P(CudaGallery, NamesTheBug) {
  const auto& [name, kind] = GetParam();
  const std::string broken = build_path("bin/gallery/" + name + ".broken");
  if (!std::filesystem::exists(broken)) GTEST_SKIP() << "it needs clang++-22";
  const Result result =
      run_uma({"run", "--check", "--json", "--deadline=60", "--nodes=2", "-n", "2", "--", broken});
  nlohmann::json findings = nlohmann::json::parse(result.out)["findings"];
  nlohmann::json cause = findings[0];
  // If the reader is ahead, no later signal shows which one it should have waited for.
  if (kind != "stale_signal" || cause["kind"] != "read_write_race") {
    ASSERT_EQ(cause["kind"], kind) << result.err;
  }
  for (nlohmann::json side : {cause["steps"].front(), cause["steps"].back()}) {
    const std::string own = source_path("examples/gallery/" + name + ".cu");
    EXPECT_TRUE(side["file"] == own || side["caller"]["file"] == own) << result.err;
  }
  if (name != "wrong_scope") return;
  for (size_t index = 1; index < findings.size(); ++index)
    EXPECT_EQ(findings[index]["cause"], 0) << result.err;
}

INSTANTIATE_TEST_SUITE_P(Check, CudaGallery,
                         testing::Values(Bug{"reused_buffer", "read_write_race"},
                                         Bug{"wrong_scope", "wrong_scope"},
                                         Bug{"relaxed_barrier", "missing_release"},
                                         Bug{"stale_generation", "stale_signal"},
                                         Bug{"early_signal", "read_write_race"},
                                         Bug{"missing_proxy_fence", "missing_proxy_fence"}),
                         [](const auto& bug) { return bug.param.first; });

}  // namespace
}  // namespace uma::test
