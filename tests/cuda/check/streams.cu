// Work that lacks one of the edges that CUDA's streams give.
#include <cuda.h>
#include <uma/uma.h>

#include <atomic>
#include <thread>

#include "tests/cuda/check/cases.h"

namespace {

__global__ void write(int* data) { data[threadIdx.x] = 1; }
__global__ void read(const int* data, int* out) { out[threadIdx.x] = data[threadIdx.x]; }

struct Pair {
  explicit Pair(unsigned flags = cudaStreamNonBlocking) {
    must(cudaStreamCreateWithFlags(&one, flags));
    must(cudaStreamCreateWithFlags(&other, flags));
    must(cudaEventCreate(&event));
  }
  void write_in(cudaStream_t stream) const { write<<<1, 32, 0, stream>>>(data); }
  void read_in(cudaStream_t stream) const { read<<<1, 32, 0, stream>>>(data, out); }

  int* data = zeros(32);
  int* out = unwritten(32);
  cudaStream_t one = nullptr;
  cudaStream_t other = nullptr;
  cudaEvent_t event = nullptr;
};

// The checker sees no order in this, though the work is done.
void let_finish(cudaStream_t stream) {
  std::atomic<bool> is_done{false};
  must(cudaLaunchHostFunc(
      stream, [](void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; }, &is_done));
  while (!is_done) std::this_thread::yield();
}

CASE(destroyed_stream) {
  const Pair pair;
  pair.write_in(pair.one);
  let_finish(pair.one);
  must(cudaStreamDestroy(pair.one));
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
  cudaStream_t next = nullptr;
  must(cudaStreamCreateWithFlags(&next, cudaStreamNonBlocking));
  if (fixed) must(cudaDeviceSynchronize());
  pair.read_in(fixed ? pair.other : next);
}

CASE(early_event) {
  const Pair pair;
  if (fixed) pair.write_in(pair.one);
  must(cudaEventRecord(pair.event, pair.one));
  if (!fixed) pair.write_in(pair.one);
  let_finish(pair.one);
  must(cudaStreamWaitEvent(pair.other, pair.event));
  pair.read_in(pair.other);
}

CASE(nonblocking_stream) {
  const Pair pair(fixed ? cudaStreamDefault : cudaStreamNonBlocking);
  pair.write_in(pair.one);
  pair.read_in(nullptr);
  pair.write_in(pair.one);
}

CASE(unawaited_stream) {
  const Pair pair;
  int copy[32];
  pair.write_in(pair.one);
  while (fixed && cudaStreamQuery(pair.one) == cudaErrorNotReady) continue;
  must(cudaMemcpy(copy, pair.data, sizeof copy, cudaMemcpyDeviceToHost));
  if (!fixed) return;
  pair.write_in(pair.other);
  must(cudaEventRecord(pair.event, pair.other));
  while (cudaEventQuery(pair.event) == cudaErrorNotReady) continue;
  pair.read_in(pair.one);
  must(cudaFree(unwritten(1)));
  pair.write_in(pair.other);
}

CASE(graph_branches) {
  const Pair pair;
  int* copy = unwritten(32);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  must(cudaStreamBeginCapture(pair.one, cudaStreamCaptureModeGlobal));
  if (fixed) pair.write_in(pair.one);
  must(cudaEventRecord(pair.event, pair.one));
  must(cudaStreamWaitEvent(pair.other, pair.event));
  fixed ? pair.read_in(pair.one) : pair.write_in(pair.one);
  must(cudaMemcpyAsync(copy, pair.data, 128, cudaMemcpyDeviceToDevice, pair.other));
  must(cudaEventRecord(pair.event, pair.other));
  must(cudaStreamWaitEvent(pair.one, pair.event));
  must(cudaStreamEndCapture(pair.one, &graph));
  must(cudaGraphInstantiate(&ready, graph));
  for (cudaStream_t stream : {pair.one, pair.other}) must(cudaGraphLaunch(ready, stream));
}

CASE(managed_host_function) {
  const Pair pair;
  int* data = nullptr;
  must(cudaMallocManaged(&data, 32 * sizeof(int)));
  for (int index = 0; index < 32; ++index) data[index] = 0;
  write<<<1, 32, 0, pair.one>>>(data);
  const auto look = [](void* words) { static_cast<volatile int*>(words)[1] = 2; };
  must(cudaLaunchHostFunc(fixed ? pair.one : pair.other, look, data));
  must(cudaDeviceSynchronize());
  require(data[0] == 1);
}

CASE(pinned_copy) {
  const Pair pair;
  int* pinned = nullptr;
  must(cudaMallocHost(&pinned, 32 * sizeof(int)));
  write<<<1, 32, 0, pair.one>>>(pinned);
  must(cudaMemcpyAsync(pair.data, pinned, 128, cudaMemcpyDefault, fixed ? pair.one : pair.other));
  must(cudaFreeHost(pinned));
}

CASE(early_value) {
  int* pinned = nullptr;
  must(cudaMallocHost(&pinned, sizeof(int)));
  *pinned = 0;
  for (const int* word : {zeros(1), pinned}) {
    const Pair pair;
    const auto flag = reinterpret_cast<CUdeviceptr>(word);
    if (fixed) pair.write_in(pair.one);
    must(cuStreamWriteValue32(pair.one, flag, 1, 0));
    if (!fixed) pair.write_in(pair.one);
    must(cuStreamWaitValue32(pair.other, flag, 1, CU_STREAM_WAIT_VALUE_EQ));
    pair.read_in(pair.other);
  }
}

CASE(early_async_free) {
  const Pair pair;
  int* data = nullptr;
  must(cudaMallocAsync(&data, 32 * sizeof(int), pair.one));
  if (fixed) write<<<1, 32, 0, pair.one>>>(data);
  must(cudaFreeAsync(data, pair.one));
  must(cudaStreamSynchronize(pair.one));
  if (!fixed) write<<<1, 32, 0, pair.other>>>(data);
}

// With one rank, there is nobody to share with.
CASE(early_ipc_event) {
  struct Handles {
    cudaIpcMemHandle_t memory;
    cudaIpcEventHandle_t event;
  } own{}, all[2];
  Pair pair;
  if (uma_size() != 2) return;
  must(cudaEventCreateWithFlags(&pair.event, cudaEventInterprocess | cudaEventDisableTiming));
  must(cudaIpcGetMemHandle(&own.memory, pair.data));
  must(cudaIpcGetEventHandle(&own.event, pair.event));
  if (uma_rank() == 0) {
    if (fixed) pair.write_in(pair.one);
    must(cudaEventRecord(pair.event, pair.one));
    if (!fixed) pair.write_in(pair.one);
  }
  must(uma_allgather(UMA_WORLD, all, &own, sizeof own));
  if (uma_rank() == 1) {
    must(cudaIpcOpenMemHandle(reinterpret_cast<void**>(&pair.data), all[0].memory,
                              cudaIpcMemLazyEnablePeerAccess));
    must(cudaIpcOpenEventHandle(&pair.event, all[0].event));
    must(cudaStreamWaitEvent(pair.one, pair.event));
    pair.read_in(pair.one);
    must(cudaDeviceSynchronize());
    must(cudaIpcCloseMemHandle(pair.data));
    must(cudaEventDestroy(pair.event));
  }
  must(uma_barrier(UMA_WORLD));
}

}  // namespace
