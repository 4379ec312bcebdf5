// Whole NVSHMEM jobs: their starts, ends and errors.
#include <fstream>

#include "tests/support/fabric.h"

namespace uma::test {
namespace {

Words scenario(Words words) {
  words.insert(words.begin(), program("nvshmem_scenario"));
  return words;
}

TEST(NvshmemJob, StartsAgainWithAUniqueId) {
  const Fabric fabric({"--nodes", "3"});
  const Result result = fabric.run(3, scenario({"again"}));
  for (const char* text :
       {"PE 0 of 3 has 3", "started again", "is not from nvshmemx_get_uniqueid", "flags is 64"}) {
    EXPECT_TRUE(result.ended(0, text));
  }
  EXPECT_GT(fabric.bytes_forwarded(), 0U);
}

TEST(NvshmemJob, AStartByIdFailsWhenAPeEndsInIt) {
  const Fabric fabric;
  const Scratch scratch;
  Process job(fabric.job(2, scenario({"short", scratch.file("end")})), fabric.environment());
  ASSERT_TRUE(eventually([&] {
    return run_uma({"status", "--waits"}, fabric.environment()).out.find("for 1 of the 3") !=
           std::string::npos;
  }));
  std::ofstream(scratch.file("end")).put('\n');
  EXPECT_TRUE(job.wait().ended(0, "nvshmemx_init_attr: rank 1 has gone"));
}

TEST(NvshmemJob, GoesOnAfterItsLimits) {
  const Result result = Fabric().run(2, scenario({"limits"}), {{"NVSHMEM_DISABLE_NVLS", "1"}});
  EXPECT_TRUE(result.ended(0, "253 teams were made"));
  EXPECT_TRUE(result.ended(0, "a PE has at most 256 teams"));
}

TEST(NvshmemJob, ThreadsSplitDifferentTeamsAtOnce) {
  EXPECT_TRUE(Fabric().run(2, scenario({"splits"})).ended(0, ""));
}

TEST(NvshmemJob, AnyThreadsFinalizeWaitsForThePesGpu) {
  const Fabric fabric;
  EXPECT_TRUE(fabric.run(2, scenario({"finalize"})).ended(0, ""));
  EXPECT_TRUE(fabric.run(2, scenario({"finalize", "fault"}))
                  .ended(1, "nvshmem_finalize: cudaErrorIllegalAddress"));
}

TEST(NvshmemJob, MisuseEndsEveryPeWithTheCause) {
  const char* in_kernels[] = {
      "PE 0: nvshmem_int_p: in block (0,0,0), thread (3,0,0) of a kernel: there is no PE 2",
      "is not symmetric",
      "past the end of the symmetric heap",
      "is not aligned",
      "9 is no team",
      "cmp is 17",
      "sig_op is 5",
      "overlaps source"};
  const Fabric fabric;
  int which = 0;
  for (const char* text : in_kernels) {
    EXPECT_TRUE(fabric.run(2, scenario({"kernel", std::to_string(which++)})).ended(1, text));
  }
  EXPECT_TRUE(fabric.run(2, scenario({"host"})).ended(1, "it is not from nvshmem_malloc"));
  EXPECT_TRUE(
      fabric.run(2, scenario({"stream"})).ended(1, "nvshmemx_int_p_on_stream: there is no PE -1"));
  EXPECT_TRUE(fabric.run(1, scenario({"no_heap"})).ended(1, "there is no symmetric heap yet"));
  EXPECT_TRUE(fabric.run(1, scenario({"early"})).ended(1, "call nvshmem_init first"));
  EXPECT_TRUE(fabric.run(1, scenario({"again"}), {{"NVSHMEM_SYMMETRIC_SIZE", "big"}})
                  .ended(1, "NVSHMEM_SYMMETRIC_SIZE is \"big\""));
}

TEST(NvshmemJob, AnExitOrAFaultEndsKernelsThatWait) {
  const Fabric fabric;
  EXPECT_TRUE(fabric.run(2, scenario({"exit"})).ended(7, ""));
  EXPECT_TRUE(fabric.run(2, scenario({"kernel", "8"})).ended(6, ""));
  EXPECT_TRUE(fabric.run(2, scenario({"kernel", "9"}))
                  .ended(1, "nvshmem_finalize: cudaErrorIllegalAddress"));
}

TEST(NvshmemJob, NoKernelWaitsForEverForAPeThatIsGone) {
  EXPECT_TRUE(Fabric().run(2, scenario({"vanish"})).ended(1, "the job cannot go on: "));
}

TEST(NvshmemJob, NoKernelWaitsForEverForALostNode) {
  const Fabric fabric;
  Process job(fabric.job(2, scenario({"wait"})), fabric.environment());
  ASSERT_TRUE(job.wait_for_output("PE 0 waits") && job.wait_for_output("PE 1 waits"));
  fabric.kill("node-1");
  EXPECT_TRUE(job.wait().ended(1, "the job cannot go on: "));
}

TEST(NvshmemJob, ALostNodeEndsKernelsAndStreamsThatUseIt) {
  const Fabric fabric({"--nodes", "3"});
  Process job(fabric.job(3, scenario({"work"})), fabric.environment());
  for (const char* text : {"PE 0 works", "PE 1 works", "PE 2 works"})
    ASSERT_TRUE(job.wait_for_output(text));
  fabric.kill("node-1");
  EXPECT_TRUE(job.wait().ended(1, "uma: PE "));
}

}  // namespace
}  // namespace uma::test
