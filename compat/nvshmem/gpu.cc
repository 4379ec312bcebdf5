#include "compat/nvshmem/gpu.h"

#include <cuda.h>
#include <cuda_runtime.h>
#include <uma/fabric.h>
#include <uma_cuda.h>

#include <string>

#include "base/bytes.h"
#include "compat/nvshmem/team_table.h"
#include "compat/shmem/src/operations.h"
#include "compat/shmem/src/runtime.h"

namespace uma::nvshmem {
namespace {

// For the teams' barriers, and for what the alignment of blocks wastes.
constexpr size_t kExtraHeapBytes = 2 * kMiB;

constinit int own_gpu = -1;
constinit CUcontext own_context = nullptr;

// Makes the PE's context current for a while, unless there is none yet or it has been destroyed.
class InOwnContext {
 public:
  InOwnContext()
      : is_pushed_(own_context != nullptr && cuCtxPushCurrent(own_context) == CUDA_SUCCESS) {}
  ~InOwnContext() {
    if (is_pushed_) cuCtxPopCurrent(nullptr);
  }
  InOwnContext(const InOwnContext&) = delete;
  InOwnContext& operator=(const InOwnContext&) = delete;

 private:
  bool is_pushed_;
};

int current_gpu(const Call& call) {
  int gpu = -1;
  check(call, umaCudaGetCurrentDevice(&gpu));
  return gpu;
}

void expose_heaps(const Call& call, const shmem::Runtime& job) {
  const shmem::Range range = job.heap.range();
  auto* own = reinterpret_cast<char*>(range.begin);
  for (int pe = 0; pe < job.size; ++pe) {
    shared.heaps[pe] = reinterpret_cast<char*>(job.heap.find(own, 1, pe));
    const std::string name = "the symmetric heap of PE " + std::to_string(pe);
    check(call, umaCudaExpose(shared.heaps[pe], range.bytes, name.c_str()));
  }
  shared.state.heap = own;
  shared.state.heap_bytes = range.bytes;
}

}  // namespace

void open_heap(const Call& call, Opening when) {
  shmem::Runtime& job = shmem::runtime(call);
  if (own_gpu >= 0) return;
  const Turn turn = await_turn(call, NVSHMEM_TEAM_WORLD);
  if (when == Opening::kNow && current_gpu(call) < 0) {
    int device = 0;
    check(call, cudaGetDevice(&device));
    check(call, cudaSetDevice(device));
  }
  const int gpu = current_gpu(call);
  int lowest = 0;
  call.check(uma_allreduce(job.world, &lowest, &gpu, 1, UMA_I32, UMA_MIN));
  if (lowest < 0) return;

  own_gpu = gpu;
  cuCtxGetCurrent(&own_context);
  const OnGpu on_gpu(call);
  try {
    job.heap.open(kExtraHeapBytes);
  } catch (const std::exception& error) {
    call.fail("%s", error.what());
  }
  job.heap.take(call, kMaxTeams * sizeof(uma_nvshmem::Barrier), 1, true);
  expose_heaps(call, job);
  map_all_multicast(call);
  shmem::barrier(call);
}

void close_heap() {
  if (own_gpu < 0) return;
  own_gpu = -1;
  own_context = nullptr;
  shared.state.heap_bytes = 0;
  for (int pe = 0; pe < shared.state.size; ++pe) umaCudaWithdraw(shared.heaps[pe]);
}

void require_sound_gpu(const Call& call) {
  const InOwnContext in_context;
  current_gpu(call);
}

void drain_gpus(const Call& call) {
  const auto drain_current = [&] {
    if (current_gpu(call) >= 0) check(call, cudaDeviceSynchronize());
  };
  drain_current();
  const InOwnContext in_context;
  drain_current();
}

void check(const Call& call, cudaError_t error) {
  if (error != cudaSuccess) call.fail("%s: %s", cudaGetErrorName(error), cudaGetErrorString(error));
}

OnGpu::OnGpu(const Call& call) {
  shmem::runtime(call);
  if (own_gpu < 0 || uma_device() == own_gpu) return;
  before_ = uma_device();
  call.check(uma_set_device(own_gpu));
}

OnGpu::~OnGpu() {
  if (before_ >= 0) uma_set_device(before_);
}

}  // namespace uma::nvshmem
