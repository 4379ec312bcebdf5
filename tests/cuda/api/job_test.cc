// CUDA programs seen from outside: their environment, their waits, and the loss of a node.

#include "tests/support/fabric.h"

namespace uma::test {
namespace {

Words cuda_ranks(const std::string& test) {
  return {program("cuda_api_ranks"), "--gtest_filter=" + test};
}

TEST(CudaJob, VisibleDevicesChooseAndOrderANodesGpus) {
  const Fabric fabric({"--nodes", "1", "--gpus-per-node", "4"});
  const Words listing = cuda_ranks("JobDevices.AreListed");
  EXPECT_TRUE(fabric.run(1, listing).ended(0, "cudaSuccess: 0 1 2 3."));
  for (const auto& [list, expected] : {std::pair{"3,1", "cudaSuccess: 3 1."},
                                       {"2,9,0", "cudaSuccess: 2."},
                                       {"", "cudaErrorNoDevice:."},
                                       {"-1", "cudaErrorNoDevice:."},
                                       {"1,1", "cudaErrorInvalidDevice:."}}) {
    Words command{"env", std::string("CUDA_VISIBLE_DEVICES=") + list};
    command.insert(command.end(), listing.begin(), listing.end());
    EXPECT_TRUE(fabric.run(1, command).ended(0, expected)) << list;
  }
}

TEST(CudaJob, TheEnvironmentMakesLaunchesBlockAndGpusSmaller) {
  const Fabric fabric({"--nodes", "1", "--gpus-per-node", "1"});
  const Words listing = cuda_ranks("JobDevices.AreListed");
  EXPECT_TRUE(fabric.run(1, listing, {{"UMA_CUDA_SMS", "3"}}).ended(0, "cudaSuccess: 0."));
  EXPECT_TRUE(fabric.run(1, listing, {{"UMA_CUDA_SMS", "0"}}).ended(0, "it can be 1 to 132"));
  EXPECT_TRUE(fabric
                  .run(1, cuda_ranks("Job.ALaunchReturnsTheFaultOfItsKernel"),
                       {{"CUDA_LAUNCH_BLOCKING", "1"}})
                  .ended(0, "null pointer"));
}

TEST(CudaJob, AKernelEndsWithAnErrorWhenAPeersNodeIsKilled) {
  const Fabric fabric({"--nodes", "2", "--gpus-per-node", "1"});
  Process job(fabric.job(2, cuda_ranks("Job.RankZeroSpinsOnAnotherNodesMemory")),
              fabric.environment());
  ASSERT_TRUE(job.wait_for_output("launched")) << job.err();
  fabric.kill("node-1");
  ASSERT_TRUE(job.wait_for_output("ended with")) << job.err();
  for (const char* part : {"cudaErrorNvlinkUncorrectable, then cudaErrorNvlinkUncorrectable",
                           "kernel await", "node 1"})
    EXPECT_PRED_FORMAT2(testing::IsSubstring, part, job.err());
}

TEST(CudaJob, AStreamsWaitIsShownAndEndsWithItsNode) {
  const Fabric fabric({"--nodes", "1", "--gpus-per-node", "1"});
  Process job(fabric.job(1, cuda_ranks("Job.AStreamWaitsForEver")), fabric.environment());
  std::string waits;
  EXPECT_TRUE(eventually([&] {
    waits = run_uma({"status", "--waits"}, fabric.environment()).out;
    return waits.find("in cudaDeviceSynchronize for the default stream of device 0") !=
               std::string::npos &&
           waits.find("== 77; the word is 0") != std::string::npos;
  })) << waits;
  fabric.kill("node-0");
  EXPECT_TRUE(job.wait_for_output("ended with cudaErrorDevicesUnavailable")) << job.err();
}

TEST(CudaJob, AWaitForAnEventEndsWhenItsRecorderVanishes) {
  const Fabric fabric({"--nodes", "1", "--gpus-per-node", "2"});
  Process job(fabric.job(2, cuda_ranks("Job.RankZeroVanishesBeforeItsEventIsDone")),
              fabric.environment());
  EXPECT_TRUE(job.wait_for_output("ended with cudaErrorLaunchFailure")) << job.err();
}

TEST(CudaJob, AKernelDoesNotKeepAProcessFromExiting) {
  const Fabric fabric({"--nodes", "1", "--gpus-per-node", "1"});
  const Result result = fabric.run(1, cuda_ranks("Job.TheProcessExitsWhileAKernelSpins"));
  EXPECT_TRUE(result.ok());
  EXPECT_EQ(result.err, "");
}

}  // namespace
}  // namespace uma::test
