// Graphs that are captured or built, and their replay.
#include <thread>

#include "tests/cuda/api/fixture.h"

namespace uma::test {
namespace {

class Graphs : public CudaTest {
 protected:
  static cudaGraph_t end_capture(cudaStream_t stream) {
    cudaGraph_t graph = nullptr;
    OK(cudaStreamEndCapture(stream, &graph));
    return graph;
  }

  static cudaGraphExec_t instantiate(cudaGraph_t graph) {
    cudaGraphExec_t executable = nullptr;
    OK(cudaGraphInstantiate(&executable, graph));
    return executable;
  }
};

TEST_F(Graphs, ACaptureWithABranchRunsOnlyWhenLaunched) {
  uint32_t* sum = allocate();
  uint32_t* part = allocate();
  cudaStream_t stream = new_stream();
  cudaStream_t branch = new_stream();
  cudaEvent_t event = new_event();
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(cudaMemsetAsync(part, 0, kBytes, stream));
  OK(cudaEventRecord(event, stream));
  OK(cudaStreamWaitEvent(branch, event));
  // This ends only if the branch runs beside it.
  OK(launch("await", part, 1, stream));
  OK(launch("count", part, 1, branch));
  OK(cudaEventRecord(event, branch));
  OK(cudaStreamWaitEvent(stream, event));
  OK(launch("add", sum, address(part), stream));
  cudaGraph_t graph = end_capture(stream);
  size_t count = 0;
  OK(cudaGraphGetNodes(graph, nullptr, &count));
  EXPECT_EQ(count, 4U);
  OK(cudaGraphGetEdges(graph, nullptr, nullptr, &count));
  EXPECT_EQ(count, 4U);
  EXPECT_EQ(read(sum), Values(kWords));
  cudaGraphExec_t executable = instantiate(graph);
  OK(cudaGraphDestroy(graph));
  for (cudaStream_t where : {stream, branch, stream}) OK(cudaGraphLaunch(executable, where));
  OK(cudaGraphExecDestroy(executable));
  EXPECT_EQ(read(sum), counting(3, 3));
}

TEST_F(Graphs, WhatAReplayWouldMissSpoilsTheCapture) {
  uint32_t* memory = allocate();
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = nullptr;
  const auto spoils = [&](const auto& call, cudaError_t expected) {
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    EXPECT_EQ(call(), expected);
    EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
  };
  spoils([&] { return cudaStreamSynchronize(stream); }, cudaErrorStreamCaptureUnsupported);
  spoils([&] { return cudaFree(memory); }, cudaErrorStreamCaptureUnsupported);
  spoils([&] { return cudaMemset(memory, 0, kBytes); }, cudaErrorStreamCaptureImplicit);
  EXPECT_EQ(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal),
            cudaErrorStreamCaptureUnsupported);

  cudaStream_t branch = new_stream();
  cudaEvent_t event = new_event();
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  OK(cudaEventRecord(event, stream));
  OK(cudaStreamWaitEvent(branch, event));
  OK(launch("count", memory, 1, branch));
  EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureUnjoined);
  EXPECT_EQ(read(memory), Values(kWords));
}

TEST_F(Graphs, NodesAreBuiltClonedNestedAndChanged) {
  uint32_t* memory = allocate();
  uint64_t first = 1;
  void* arguments[] = {static_cast<void*>(&memory), &first};
  const cudaKernelNodeParams count{kernel("count"), 1, kWords, 0, arguments, nullptr};
  Values result(kWords);
  cudaGraph_t child = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t copy = nullptr;
  cudaGraphNode_t nested = nullptr;
  cudaGraphNode_t counter = nullptr;
  OK(cudaGraphCreate(&child, 0));
  OK(cudaGraphAddMemcpyNode1D(&copy, child, nullptr, 0, result.data(), memory, kBytes,
                              cudaMemcpyDeviceToHost));
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddChildGraphNode(&nested, graph, nullptr, 0, child));
  OK(cudaGraphAddKernelNode(&counter, graph, nullptr, 0, &count));
  OK(cudaGraphAddDependencies(graph, &counter, &nested, 1));
  EXPECT_EQ(cudaGraphAddDependencies(graph, &copy, &nested, 1), cudaErrorInvalidValue);
  const auto run = [&](cudaGraphExec_t executable) {
    OK(cudaGraphLaunch(executable, nullptr));
    OK(cudaDeviceSynchronize());
    return result;
  };
  cudaGraph_t clone = nullptr;
  OK(cudaGraphClone(&clone, graph));
  cudaGraphExec_t executable = instantiate(graph);
  first = 20;
  EXPECT_EQ(run(executable), counting(1));
  OK(cudaGraphExecKernelNodeSetParams(executable, counter, &count));
  EXPECT_EQ(run(executable), counting(20));
  EXPECT_EQ(cudaGraphExecMemcpyNodeSetParams1D(executable, counter, result.data(), memory, 4,
                                               cudaMemcpyDefault),
            cudaErrorInvalidValue);
  OK(cudaGraphExecMemcpyNodeSetParams1D(executable, copy, result.data(), memory + 1, 4,
                                        cudaMemcpyDefault));
  EXPECT_EQ(run(executable)[0], 21U);
  cudaGraphExecUpdateResultInfo update{};
  OK(cudaGraphExecUpdate(executable, clone, &update));
  EXPECT_EQ(run(executable), counting(1));
  EXPECT_EQ(cudaGraphExecUpdate(executable, child, &update), cudaErrorGraphExecUpdateFailure);
  OK(cudaGraphAddDependencies(graph, &nested, &counter, 1));
  EXPECT_EQ(cudaGraphInstantiate(&executable, graph), cudaErrorInvalidValue);
}

TEST_F(Graphs, AfterAFaultTheDeviceStillWaitsForABranch) {
  struct Progress {
    std::atomic<bool> has_begun{false};
    std::atomic<bool> has_ended{false};
  } progress;
  const cudaHostNodeParams hold{
      [](void* its) { static_cast<Progress*>(its)->has_begun.wait(false); }, &progress};
  const cudaHostNodeParams linger{[](void* its) {
                                    auto& shared = *static_cast<Progress*>(its);
                                    shared.has_begun = true;
                                    shared.has_begun.notify_all();
                                    std::this_thread::sleep_for(std::chrono::milliseconds(400));
                                    shared.has_ended = true;
                                  },
                                  &progress};
  uint64_t null = 0;
  void* arguments[] = {&null, &null};
  const cudaKernelNodeParams fault{kernel("count"), 1, 1, 0, arguments, nullptr};
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t first = nullptr;
  cudaGraphNode_t node = nullptr;
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddHostNode(&first, graph, nullptr, 0, &hold));
  OK(cudaGraphAddKernelNode(&node, graph, &first, 1, &fault));
  OK(cudaGraphAddHostNode(&node, graph, nullptr, 0, &linger));
  begin_listening();
  OK(cudaGraphLaunch(instantiate(graph), nullptr));
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
  EXPECT_HAS(heard(), "kernel count");
  EXPECT_TRUE(progress.has_ended);
}

TEST_F(Graphs, AGraphHasMemoryOfItsOwn) {
  uint32_t* sum = allocate();
  uint32_t* part = nullptr;
  cudaStream_t stream = new_stream();
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(cudaMallocAsync(&part, kBytes, stream));
  OK(launch("count", part, 1, stream));
  OK(launch("add", sum, address(part), stream));
  OK(cudaFreeAsync(part, stream));
  cudaGraph_t graph = end_capture(stream);
  cudaGraphExec_t executable = instantiate(graph);
  for (int each = 0; each < 2; ++each) OK(cudaGraphLaunch(executable, stream));
  EXPECT_EQ(read(sum), counting(2, 2));
  OK(cudaGraphDestroy(graph));
  OK(cudaGraphExecDestroy(executable));
  EXPECT_EQ(cuMemGetAddressRange(nullptr, nullptr, address(part)), CUDA_ERROR_NOT_FOUND);
}

TEST_F(Graphs, AnAllocationIsTheProgramsOnlyAfterALaunch) {
  cudaStream_t stream = new_stream();
  for (const bool is_launched : {false, true}) {
    void* memory = nullptr;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&memory, kBytes, stream));
    cudaGraph_t graph = end_capture(stream);
    cudaGraphExec_t executable = instantiate(graph);
    if (is_launched) {
      OK(cudaGraphLaunch(executable, stream));
    }
    OK(cudaStreamSynchronize(stream));
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));
    EXPECT_EQ(cudaFree(memory), is_launched ? cudaSuccess : cudaErrorInvalidValue);
    EXPECT_EQ(cuMemGetAddressRange(nullptr, nullptr, address(memory)), CUDA_ERROR_NOT_FOUND);
  }
}

TEST_F(Graphs, AUserObjectLivesUntilTheLastLaunchEnds) {
  std::atomic<int> destroyed{0};
  cudaUserObject_t object = nullptr;
  cudaGraph_t graph = nullptr;
  OK(cudaUserObjectCreate(
      &object, &destroyed, [](void* count) { ++*static_cast<std::atomic<int>*>(count); }, 1,
      cudaUserObjectNoDestructorSync));
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
  cudaGraphExec_t executable = instantiate(graph);
  Gate gate(nullptr);
  OK(cudaGraphLaunch(executable, nullptr));
  OK(cudaGraphDestroy(graph));
  OK(cudaGraphExecDestroy(executable));
  EXPECT_EQ(destroyed, 0);
  gate.open();
  OK(cudaDeviceSynchronize());
  EXPECT_EQ(destroyed, 1);
  EXPECT_EQ(cudaUserObjectRetain(object), cudaErrorInvalidValue);
}

}  // namespace
}  // namespace uma::test
