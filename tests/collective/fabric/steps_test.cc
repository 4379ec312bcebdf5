// Kills a rank, and a node, at each step of every blocking call. All survivors must recover.
#include <list>

#include "tests/support/fabric.h"

namespace uma::test {
namespace {

// The routine, and the victim's rank. Rank 0 is the root, creator or owner where there is one.
using Stricken = std::pair<std::string, int>;

class KilledAtEachStep : public testing::TestWithParam<Stricken> {
 protected:
  // Starts a job for each step, until the victim gets to the end. The jobs run side by side, so
  // that one node's death strikes at every step.
  void start_jobs(const Fabric& fabric, const std::string& target, std::list<Process>& jobs) const {
    const auto& [routine, victim] = GetParam();
    for (int step = 0;; ++step) {
      // The program has a libuma of its own.
      Process& job = jobs.emplace_back(fabric.job(
          3, {"env", "-u", "LD_PRELOAD", program("collective_steps"), routine,
              std::to_string(victim), std::to_string(step), target, scratch_.file("cue")}));
      ASSERT_TRUE(job.wait_for_output("the victim stops")) << job.out() << job.err();
      if (job.out().find("the victim stops after") != std::string::npos) return;
    }
  }

  static void expect_recovery(std::list<Process>& jobs, bool victim_lives) {
    int step = 0;
    for (Process& job : jobs) {
      const Result result = job.wait(40s);
      const std::string line = "a survivor has recovered";
      ASSERT_TRUE(result.status != -1 && result.out.find(line) != result.out.rfind(line))
          << (victim_lives ? "node" : "rank") << " killed at step " << step << "\n"
          << result.out << result.err;
      if (victim_lives) {
        EXPECT_TRUE(result.ended(0, "the victim has no fabric")) << step;
      }
      ++step;
    }
  }

  Scratch scratch_;
};

INSTANTIATE_TEST_SUITE_P(Collective, KilledAtEachStep,
                         testing::ValuesIn(std::vector<Stricken>{{"first", 2},
                                                                 {"first_shrink", 0},
                                                                 {"shrink", 2},
                                                                 {"barriers", 2},
                                                                 {"allreduce", 0},
                                                                 {"ring", 2},
                                                                 {"rooted", 0},
                                                                 {"gather_and_scatter", 2},
                                                                 {"alltoall", 2},
                                                                 {"alltoallv", 0},
                                                                 {"split", 2},
                                                                 {"create", 0},
                                                                 {"symmetric", 0},
                                                                 {"contiguous", 2},
                                                                 {"cached", 0},
                                                                 {"managed", 0},
                                                                 {"managed", 2},
                                                                 {"imports", 0},
                                                                 {"multicast", 0},
                                                                 {"multicast_by_steps", 0},
                                                                 {"multicast_by_steps", 2},
                                                                 {"counter", 0}}),
                         [](const testing::TestParamInfo<Stricken>& stricken) {
                           return stricken.param.first + "_" +
                                  std::to_string(stricken.param.second);
                         });

TEST_P(KilledAtEachStep, TheRestRecover) {
  // A bind waits that long for a rank that never held its object.
  const char* timeout = GetParam().first == "multicast_by_steps" ? "3" : "30";
  const Fabric fabric({"--nodes", "3", "--gpus-per-node", "2", "--peer-timeout", timeout});
  std::list<Process> without_a_rank;
  std::list<Process> without_a_node;
  ASSERT_NO_FATAL_FAILURE(start_jobs(fabric, "rank", without_a_rank));
  ASSERT_NO_FATAL_FAILURE(expect_recovery(without_a_rank, false));
  ASSERT_NO_FATAL_FAILURE(start_jobs(fabric, "node", without_a_node));
  fabric.kill("node-2");
  scratch_.write("cue", "");
  expect_recovery(without_a_node, true);
  EXPECT_GE(without_a_node.size(), 3U);
}

}  // namespace
}  // namespace uma::test
