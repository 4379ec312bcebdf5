// Each CUDA case gives its finding under `uma run --check`, and no fixed form gives any.
#include <nlohmann/json.hpp>

#include "tests/support/fabric.h"
#include "tools/launch/files.h"

namespace uma::test {
namespace {

using nlohmann::json;

struct Expected {
  const char* name;
  const char* kind;
};

class CudaCheck : public testing::Test {
 protected:
  json findings(const Words& command, int ranks, const Environment& variables = {}) {
    const std::string file = scratch_.file("findings.json");
    Words words{"run",
                "--check",
                "--json-file=" + file,
                "--deadline=90",
                "--nodes=1",
                "--gpus-per-node=2",
                "-n",
                std::to_string(ranks),
                "--"};
    words.insert(words.end(), command.begin(), command.end());
    result_ = run_uma(words, variables);
    return json::parse(tools::read_file(file).value()).at("findings");
  }

  // The first finding must be of that kind, with the lines that the case marks.
  void expect(const std::string& source, std::initializer_list<Expected> cases, int ranks = 1) {
    const std::string text = tools::read_file(source_path("tests/cuda/check/" + source)).value();
    const auto path = program(source == "nvshmem.cu" ? "nvshmem_check_cases" : "cuda_check_cases");
    for (const auto& [name, kind] : cases) {
      const json all = findings({path, name}, ranks);
      SCOPED_TRACE(std::string(name) + ":\n" + result_.err);
      EXPECT_EQ(result_.status, 66);
      if (all.empty()) continue;
      EXPECT_TRUE(all[0]["kind"].get<std::string>().ends_with(kind));
      const json& steps = all[0]["steps"];
      for (const auto& [role, where] :
           {std::pair{"first", steps.front()}, {"last", steps.back()}, {"any", steps}}) {
        const size_t mark = text.find(" " + std::string(name) + ": " + role);
        if (mark == text.npos) continue;
        const auto line = 1 + std::ranges::count(text.substr(0, mark), '\n');
        EXPECT_NE(where.dump().find("\"line\":" + std::to_string(line)), text.npos) << role << line;
      }
    }
  }

  Scratch scratch_;
  Result result_;
};

TEST_F(CudaCheck, Barriers) {
  expect("kernels.cu", {{"shared_race", "read_write_race"},
                        {"blocks_overlap", "write_race"},
                        {"named_barrier", "read_write_race"},
                        {"relaxed_cluster_barrier", "read_write_race"},
                        {"divergent_warps", "divergent_barrier"},
                        {"divergent_lanes", "divergent_barrier"},
                        {"barrier_hang", "divergent_barrier"},
                        {"missing_grid_sync", "read_write_race"}});
}

TEST_F(CudaCheck, Flags) {
  expect("kernels.cu", {{"missing_release", "missing_release"},
                        {"missing_acquire", "missing_acquire"},
                        {"block_scope", "wrong_scope"},
                        {"gpu_scope", "wrong_scope"},
                        {"atomic_scope", "wrong_scope"},
                        {"unfenced_unlock", "missing_release"},
                        {"short_count", "stale_signal"},
                        {"selected_read", "read_write_race"},
                        {"multimem_race", "read_write_race"}});
}

TEST_F(CudaCheck, AsynchronousCopies) {
  expect("kernels.cu", {{"early_read", "unfinished_copy"},
                        {"unawaited_bulk_copy", "unfinished_copy"},
                        {"async_proxy", "missing_proxy_fence"},
                        {"early_arrival", "read_write_race"}});
}

TEST_F(CudaCheck, BoundsAndLifetimes) {
  expect("kernels.cu", {{"overrun", "out_of_bounds"},
                        {"pinned_overrun", "out_of_bounds"},
                        {"variable_overrun", "out_of_bounds"},
                        {"shared_overrun", "out_of_bounds"},
                        {"heap_overrun", "out_of_bounds"},
                        {"freed", "use_after_free"},
                        {"unwritten_read", "uninitialized_read"},
                        {"unwritten_shared", "uninitialized_read"}});
}

TEST_F(CudaCheck, Streams) {
  expect("streams.cu", {{"early_event", "read_write_race"},
                        {"destroyed_stream", "read_write_race"},
                        {"nonblocking_stream", "read_write_race"},
                        {"unawaited_stream", "read_write_race"},
                        {"graph_branches", "read_write_race"},
                        {"managed_host_function", "write_race"},
                        {"pinned_copy", "read_write_race"},
                        {"early_value", "read_write_race"},
                        {"early_async_free", "use_after_free"}});
  expect("streams.cu", {{"early_ipc_event", "read_write_race"}}, 2);
}

TEST_F(CudaCheck, Nvshmem) {
  expect("nvshmem.cu",
         {{"put_nbi", "unfinished_copy"},
          {"get_nbi", "unfinished_copy"},
          {"sync", "unfinished_copy"},
          {"unfenced_signal", "unfinished_copy"}},
         2);
}

TEST_F(CudaCheck, FixedFormsAreClean) {
  for (const char* name : {"cuda_check_cases", "nvshmem_check_cases"}) {
    EXPECT_EQ(findings({program(name)}, 2), json::array()) << result_.err;
    EXPECT_TRUE(result_.ended(0, "no findings"));
    EXPECT_NE(result_.out.find("fixed forms ran"), std::string::npos);
  }
}

}  // namespace
}  // namespace uma::test
