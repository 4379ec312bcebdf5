// Streams, events, host functions and streams' memory operations.
#include <thread>

#include "tests/cuda/api/fixture.h"

namespace uma::test {
namespace {

using Streams = CudaTest;

extern "C" cudaError_t cudaStreamQuery_ptsz(cudaStream_t stream);

TEST_F(Streams, WorkRunsLaterAndInOrder) {
  uint32_t* sum = allocate();
  uint32_t* part = allocate();
  cudaStream_t stream = new_stream(cudaStreamNonBlocking);
  Gate gate(stream);
  OK(launch("count", part, 5, stream));
  OK(launch("add", sum, address(part), stream));
  OK(launch("add", sum, address(part), stream));
  OK(cudaMemsetAsync(part, 0, kBytes, stream));
  EXPECT_EQ(cudaStreamQuery(stream), cudaErrorNotReady);
  OK(cudaGetLastError());
  EXPECT_EQ(read(sum), Values(kWords));
  gate.open();
  OK(cudaStreamSynchronize(stream));
  EXPECT_EQ(read(sum), counting(10, 2));
  EXPECT_EQ(read(part), Values(kWords));
}

TEST_F(Streams, TheLegacyStreamAndBlockingStreamsWaitForEachOther) {
  uint32_t* sum = allocate();
  uint32_t* part = allocate();
  cudaStream_t first = new_stream();
  cudaStream_t last = new_stream();
  cudaStream_t apart = new_stream(cudaStreamNonBlocking);
  Gate gate(first);
  OK(launch("count", part, 1, first));
  OK(launch("add", sum, address(part)));
  OK(launch("add", sum, address(sum), last));
  OK(launch("await", part, 0, apart));
  OK(cudaStreamSynchronize(apart));
  EXPECT_EQ(cudaStreamQuery(nullptr), cudaErrorNotReady);
  EXPECT_EQ(cudaStreamQuery(last), cudaErrorNotReady);
  gate.open();
  OK(cudaStreamSynchronize(last));
  EXPECT_EQ(read(sum), counting(2, 2));
}

TEST_F(Streams, EachThreadCanHaveADefaultStreamOfItsOwn) {
  const Gate gate(cudaStreamPerThread);
  EXPECT_EQ(cudaStreamQuery_ptsz(nullptr), cudaErrorNotReady);
  std::thread([] {
    OK(cudaStreamQuery_ptsz(nullptr));
    EXPECT_EQ(cudaStreamQuery(nullptr), cudaErrorNotReady);
  }).join();
}

TEST_F(Streams, KernelsOfTwoStreamsRunAtOnce) {
  uint32_t* flag = allocate();
  OK(launch("await", flag, 3, new_stream()));
  OK(launch("count", flag, 3, new_stream()));
  OK(cudaDeviceSynchronize());
}

TEST_F(Streams, AnEventOrdersStreamsOfTwoDevices) {
  uint32_t* memory = nullptr;
  OK(cudaMallocManaged(&memory, kBytes));
  cudaStream_t writer = new_stream();
  cudaEvent_t start = new_event();
  cudaEvent_t written = new_event();
  OK(cudaEventQuery(written));
  OK(cudaEventRecord(start, writer));
  Gate gate(writer);
  OK(launch("count", memory, 1, writer));
  OK(cudaEventRecord(written, writer));
  OK(cudaSetDevice(1));
  cudaStream_t reader = new_stream();
  EXPECT_EQ(cudaEventRecord(written, reader), cudaErrorInvalidResourceHandle);
  OK(cudaStreamWaitEvent(reader, written));
  OK(launch("add", memory, address(memory), reader));
  float milliseconds = -1;
  EXPECT_EQ(cudaEventElapsedTime(&milliseconds, start, written), cudaErrorNotReady);
  EXPECT_EQ(cudaStreamQuery(reader), cudaErrorNotReady);
  gate.open();
  OK(cudaStreamSynchronize(reader));
  EXPECT_EQ(Values(memory, memory + kWords), counting(2, 2));
  OK(cudaEventElapsedTime(&milliseconds, start, written));
  EXPECT_GT(milliseconds, 0);
  EXPECT_EQ(cudaEventElapsedTime(&milliseconds, start, new_event()),
            cudaErrorInvalidResourceHandle);
}

TEST_F(Streams, WorkOutlivesItsStreamAndEvent) {
  uint32_t* memory = allocate();
  cudaStream_t stream = new_stream(cudaStreamNonBlocking);
  cudaEvent_t event = new_event();
  Gate gate(stream);
  OK(launch("count", memory, 4, stream));
  OK(cudaEventRecord(event, stream));
  OK(cudaStreamWaitEvent(nullptr, event));
  OK(cudaEventDestroy(event));
  OK(cudaStreamDestroy(stream));
  EXPECT_EQ(cudaStreamQuery(stream), cudaErrorInvalidResourceHandle);
  EXPECT_EQ(cudaEventQuery(event), cudaErrorInvalidResourceHandle);
  gate.open();
  EXPECT_EQ(read(memory), counting(4));
}

TEST_F(Streams, AHostFunctionMayNotWaitForAGpu) {
  cudaError_t inside = cudaSuccess;
  OK(cudaLaunchHostFunc(
      nullptr, [](void* error) { *static_cast<cudaError_t*>(error) = cudaDeviceSynchronize(); },
      &inside));
  OK(cudaDeviceSynchronize());
  EXPECT_EQ(inside, cudaErrorNotPermitted);
}

TEST_F(Streams, ACallbackIsToldOfAFaultAndAHostFunctionIsSkipped) {
  cudaError_t told = cudaSuccess;
  bool has_run = false;
  begin_listening();
  Gate gate(nullptr);
  OK(launch("count", nullptr, 0));
  OK(cudaLaunchHostFunc(nullptr, [](void* flag) { *static_cast<bool*>(flag) = true; }, &has_run));
  const auto tell = [](cudaStream_t, cudaError_t error, void* place) {
    *static_cast<cudaError_t*>(place) = error;
  };
  OK(cudaStreamAddCallback(nullptr, tell, &told, 0));
  gate.open();
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
  EXPECT_HAS(heard(), "null pointer");
  EXPECT_EQ(told, cudaErrorIllegalAddress);
  EXPECT_FALSE(has_run);
}

TEST_F(Streams, WaitForAWordAndWriteOne) {
  uint32_t* memory = allocate();
  cudaStream_t waiter = new_stream();
  cudaStream_t writer = new_stream();
  OK(cuStreamWaitValue32(waiter, address(memory), 5, CU_STREAM_WAIT_VALUE_GEQ));
  OK(cuStreamWriteValue64(waiter, address(memory + 2), 0x2'0000'0001, 0));
  OK(cuStreamWriteValue32(writer, address(memory), 4, 0));
  OK(cudaStreamSynchronize(writer));
  EXPECT_EQ(cudaStreamQuery(waiter), cudaErrorNotReady);
  OK(cuStreamWriteValue32(writer, address(memory), 6, 0));
  const Values values = read(memory);
  EXPECT_EQ(Values(values.begin(), values.begin() + 4), (Values{6, 0, 1, 2}));
  EXPECT_EQ(cuStreamWriteValue64(writer, address(memory + 1), 0, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuStreamWaitValue32(writer, address(values.data()), 0, 0), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Streams, MoreWorkThanAQueueHoldsAllRuns) {
  int count = 0;
  for (int each = 0; each < 10'000; ++each)
    OK(cudaLaunchHostFunc(nullptr, [](void* sum) { ++*static_cast<int*>(sum); }, &count));
  OK(cudaDeviceSynchronize());
  EXPECT_EQ(count, 10'000);
}

TEST_F(Streams, AResetFinishesTheWorkThatIsQueued) {
  uint32_t* flag = allocate();
  cudaStream_t stream = new_stream();
  bool has_run = false;
  OK(cudaLaunchHostFunc(
      stream, [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(50)); }, nullptr));
  OK(cudaLaunchHostFunc(stream, [](void* its) { *static_cast<bool*>(its) = true; }, &has_run));
  OK(cudaDeviceReset());
  EXPECT_TRUE(has_run);
  EXPECT_EQ(cudaStreamQuery(stream), cudaErrorInvalidResourceHandle);
  EXPECT_EQ(cudaFree(flag), cudaErrorInvalidValue);
}

TEST_F(Streams, AFaultEndsWorkThatWouldNeverEnd) {
  uint32_t* flag = allocate();
  OK(launch("await", flag, 1, new_stream(cudaStreamNonBlocking)));
  OK(cuStreamWaitValue32(new_stream(cudaStreamNonBlocking), address(flag), 1,
                         CU_STREAM_WAIT_VALUE_EQ));
  EXPECT_HAS(fault_of("count", nullptr, 0), "null pointer");
}

}  // namespace
}  // namespace uma::test
